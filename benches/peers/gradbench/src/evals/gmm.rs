use rowjet_runtime::ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, ShapeBuilder};
use rowjet_runtime::{Device, Reduce};
use serde_json::{Value, json};

use super::{list, lists};
use crate::programs::{diagonal_entry, log_component, log_mixture, log_prior};
use crate::request::{Request, Result};

pub fn evaluate(request: &mut Request<'_>, device: &Device) -> Result<Value> {
    let mixture = Mixture::new(request)?;
    let Mixture { x, alpha, q, l, .. } = &mixture;
    let prior = log_prior::Inputs {
        points: x.nrows() as f64,
        m: request.get::<f64>("/m")?,
        gamma: request.get::<f64>("/gamma")?,
        alpha,
        q: q.flatten(),
        l: l.flatten(),
    };
    let mut forward =
        Forward { diagonal: Array2::zeros(q.dim()), components: Array2::zeros((x.nrows(), alpha.len()).f()) };

    match request.function {
        "objective" => request.time(|| {
            mixture.forward(device, &mut forward)?;
            let points = log_mixture::Inputs { components: &forward.components, alpha };
            Ok(json!(points.order0_reduced(device, Reduce::SUM)?.value[[]] + prior.order0(device)?.value[[]]))
        }),
        "jacobian" => {
            let mut of_mixture = log_mixture::Order1::zeros(&[x.nrows()], alpha.len(), alpha.len())?;
            let mut total = log_prior::Order1::zeros(&[], alpha.len(), q.len(), l.len())?;
            let by_mu = request.time(|| {
                mixture.forward(device, &mut forward)?;
                log_mixture::Inputs { components: &forward.components, alpha }.order1_into(device, &mut of_mixture)?;
                let cotangents = of_mixture.gradient_components.view().into_dimensionality()?;
                let Gradient { mu, q, l } = mixture.backward(device, &forward, cotangents)?;

                prior.order1_into(device, &mut total)?;
                total.gradient_alpha += &of_mixture.gradient_alpha;
                total.gradient_q += &q.flatten();
                total.gradient_l += &l.flatten();
                Ok(mu)
            })?;
            Ok(json!({
                "alpha": list(&total.gradient_alpha),
                "mu": lists(&by_mu.into_dyn(), alpha.len()),
                "q": lists(&total.gradient_q, alpha.len()),
                "l": lists(&total.gradient_l, alpha.len()),
            }))
        }
        _ => request.unknown_function(),
    }
}

/// The points, and the parameters with a row for each component.
struct Mixture {
    x: Array2<f64>,
    alpha: Vec<f64>,
    mu: Array2<f64>,
    q: Array2<f64>,
    l: Array2<f64>,
}

/// The results of the first two stages.
struct Forward {
    diagonal: Array2<f64>,
    /// Each point's log density in each component.
    components: Array2<f64>,
}

/// The likelihood's gradient by the components' parameters.
struct Gradient {
    mu: Array2<f64>,
    q: Array2<f64>,
    l: Array2<f64>,
}

type Row<'a> = ArrayView1<'a, f64>;
type Component<'a> = log_component::Inputs<&'a Array2<f64>, Row<'a>, Row<'a>, Row<'a>, Row<'a>>;

impl Mixture {
    fn new(request: &Request<'_>) -> Result<Mixture> {
        let alpha: Vec<f64> = request.get("/alpha")?;
        let by_component = |pointer| -> Result<Array2<f64>> {
            let numbers = request.flat(pointer)?;
            Ok(Array2::from_shape_vec((alpha.len(), numbers.len() / alpha.len().max(1)), numbers)?)
        };
        Ok(Mixture {
            x: request.matrix("/x")?,
            mu: by_component("/mu")?,
            q: by_component("/q")?,
            l: by_component("/l")?,
            alpha,
        })
    }

    fn component<'a>(&'a self, k: usize, diagonal: &'a Array2<f64>) -> Component<'a> {
        log_component::Inputs {
            x: &self.x,
            mu: self.mu.row(k),
            q: self.q.row(k),
            diagonal: diagonal.row(k),
            l: self.l.row(k),
        }
    }

    fn forward(&self, device: &Device, Forward { diagonal, components }: &mut Forward) -> Result<()> {
        diagonal_entry::Inputs { q: &self.q }
            .order0_into(device, &mut diagonal_entry::Order0 { value: &mut *diagonal })?;
        for (k, value) in components.axis_iter_mut(Axis(1)).enumerate() {
            self.component(k, diagonal).order0_into(device, &mut log_component::Order0 { value })?;
        }
        Ok(())
    }

    /// Takes the cotangents of `forward.components` back through both stages.
    fn backward(&self, device: &Device, forward: &Forward, cotangents: ArrayView2<'_, f64>) -> Result<Gradient> {
        let [mut mu, mut q, mut by_diagonal, mut l] =
            [&self.mu, &self.q, &self.q, &self.l].map(|parameters| Array2::zeros(parameters.dim()));
        let mut value = Array1::zeros(self.x.nrows());
        for (k, cotangent) in cotangents.axis_iter(Axis(1)).enumerate() {
            let mut out = log_component::VectorJacobian {
                value: &mut value,
                product_mu: mu.row_mut(k),
                product_q: q.row_mut(k),
                product_diagonal: by_diagonal.row_mut(k),
                product_l: l.row_mut(k),
            };
            self.component(k, &forward.diagonal).vector_jacobian_into(device, cotangent, &mut out)?;
        }
        q += &diagonal_entry::Inputs { q: &self.q }.vector_jacobian(device, &by_diagonal)?.product_q;
        Ok(Gradient { mu, q, l })
    }
}
