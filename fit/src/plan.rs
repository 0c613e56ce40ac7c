//! Choosing a method, and the work that it does once for a fit.

use std::sync::Arc;

use rowjet_runtime::Model;
use rowjet_runtime::model::{MAX_COEFFICIENTS, MAX_WIDTH};

use crate::curvature::{Analysis, MOST_ENTRIES};
use crate::error::expect_shape;
use crate::objective::Source;
use crate::symmetric::{Pattern, Sparse};
use crate::{Error, Method, Objective};

/// A dense Hessian of this size takes 2 GiB.
const MOST_DENSE: usize = 1 << 14;
/// Up to this many coefficients, a sparse model's Hessian is taken as dense, which gives the whole covariance.
const FEW: usize = 256;

pub(crate) enum Plan {
    Dense,
    Sparse(SparsePlan),
    Products,
    Gradients,
}

pub(crate) struct SparsePlan {
    /// That of the model's Hessian and the penalties together.
    pattern: Arc<Pattern>,
    /// The position there of each of the model's entries, unless the penalties add none.
    positions: Option<Vec<usize>>,
    pub analysis: Analysis,
}

impl Plan {
    /// Refuses a number of coefficients for which nothing should be allocated.
    pub fn check_size(method: Method, objective: &Objective<'_>) -> Result<(), Error> {
        let limit = match objective.source {
            Source::Hessians(_) => MOST_DENSE,
            Source::Models(_) if method == Method::Dense => MAX_WIDTH,
            _ => MAX_COEFFICIENTS,
        };
        match objective.coefficients {
            coefficients if coefficients > limit => Err(Error::TooManyCoefficients { coefficients, limit }),
            _ => Ok(()),
        }
    }

    pub fn new(method: Method, objective: &Objective<'_>, penalty: &Sparse) -> Result<Self, Error> {
        let size = objective.coefficients;
        let models = objective.models();
        for part in models {
            expect_shape("a part's gradient", &[part.coefficients()], &[size])?;
        }
        let has_hessian = match objective.source {
            Source::Models(_) => objective.has_products(),
            Source::Hessians(_) => true,
            Source::Gradients { .. } => false,
        };
        let refuse = |cause: &str| Err(Error::Method { method, cause: cause.into() });
        match method {
            Method::Dense | Method::Sparse if !has_hessian => refuse("it needs a Hessian"),
            Method::Products if !objective.has_products() => refuse("it needs Hessian-vector products"),
            Method::Dense => Ok(Self::Dense),
            Method::Products => Ok(Self::Products),
            Method::Gradients => Ok(Self::Gradients),
            Method::Sparse => match models {
                [] => refuse("it needs a model"),
                _ => SparsePlan::new(models, penalty).map(Self::Sparse),
            },
            Method::Auto if !has_hessian => Ok(if objective.has_products() { Self::Products } else { Self::Gradients }),
            Method::Auto if size <= FEW || !models.iter().any(Model::is_sparse) => Ok(Self::Dense),
            Method::Auto => match Self::new(Method::Sparse, objective, penalty) {
                Err(Error::Method { .. }) => Ok(if size <= MAX_WIDTH { Self::Dense } else { Self::Products }),
                other => other,
            },
        }
    }

    pub fn method(&self) -> Method {
        match self {
            Self::Dense => Method::Dense,
            Self::Sparse(_) => Method::Sparse,
            Self::Products => Method::Products,
            Self::Gradients => Method::Gradients,
        }
    }
}

impl SparsePlan {
    fn new(parts: &[Model<'_>], penalty: &Sparse) -> Result<Self, Error> {
        let refusal = |cause| Error::Method { method: Method::Sparse, cause };
        let pattern_of = |part: &Model<'_>| match part.hessian_pattern() {
            Ok(own) => Ok(Pattern { offsets: own.offsets.clone(), rows: own.rows.clone() }),
            Err(error @ rowjet_runtime::Error::ModelTooWide { .. }) => Err(refusal(error.to_string())),
            Err(error) => Err(error.into()),
        };
        let mut pattern = pattern_of(&parts[0])?;
        for part in &parts[1..] {
            pattern = pattern.union(&pattern_of(part)?);
        }
        let mut positions = None;
        if penalty.pattern.positions().any(|(row, column)| pattern.position(row, column).is_none()) {
            let both = pattern.union(&penalty.pattern);
            positions = pattern.positions().map(|(row, column)| both.position(row, column)).collect();
            pattern = both;
        }
        let too_large = || refusal(format!("the Hessian's factor would have over {MOST_ENTRIES} entries"));
        let analysis = Analysis::new(&pattern).ok_or_else(too_large)?;
        Ok(Self { pattern: Arc::new(pattern), positions, analysis })
    }

    /// The model's Hessian, with room for the penalties.
    pub fn hessian(&self, values: Vec<f64>) -> Sparse {
        let pattern = self.pattern.clone();
        let Some(positions) = &self.positions else { return Sparse { pattern, values } };
        let mut spread = vec![0.0; pattern.rows.len()];
        for (&position, value) in positions.iter().zip(values) {
            spread[position] = value;
        }
        Sparse { pattern, values: spread }
    }
}
