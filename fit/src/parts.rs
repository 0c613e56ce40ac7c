//! The passes of a model whose rows may be in parts.

use rowjet_runtime::model::{HessianVector, Joinable, Order1, Order2, Share, SparseOrder2, shares};
use rowjet_runtime::ndarray::ArrayView1;
use rowjet_runtime::{Device, Error, Evaluated, Model, Part, Placement};

pub(crate) struct Parts<'a> {
    pub models: &'a [Model<'a>],
    /// Those of several parts, which the first pass makes.
    shares: Vec<Share<'a>>,
}

/// The sums over all the rows, and where the first part's pass ran.
type Summed<S> = Result<(S, Option<Placement>), Error>;

impl<'a> Parts<'a> {
    /// There must be a model by the first pass.
    pub fn new(models: &'a [Model<'a>]) -> Self {
        Self { models, shares: Vec::new() }
    }

    pub fn order1(&mut self, device: &Device, at: ArrayView1<'_, f64>) -> Summed<Order1> {
        self.sum(|whole| whole.order1(device, &at), |share| share.order1(device, &at))
    }

    pub fn order2(&mut self, device: &Device, at: ArrayView1<'_, f64>) -> Summed<Order2> {
        self.sum(|whole| whole.order2(device, &at), |share| share.order2(device, &at))
    }

    pub fn order2_sparse(&mut self, device: &Device, at: ArrayView1<'_, f64>) -> Summed<SparseOrder2> {
        self.sum(|whole| whole.order2_sparse(device, &at), |share| share.order2_sparse(device, &at))
    }

    pub fn hessian_vector(
        &mut self,
        device: &Device,
        at: ArrayView1<'_, f64>,
        u: ArrayView1<'_, f64>,
    ) -> Summed<HessianVector> {
        self.sum(|whole| whole.hessian_vector(device, &at, &u), |share| share.hessian_vector(device, &at, &u))
    }

    fn sum<S: Joinable>(
        &mut self,
        of_whole: impl Fn(&Model<'_>) -> Result<Evaluated<S>, Error>,
        of_share: impl Fn(&Share<'_>) -> Result<Evaluated<Part>, Error>,
    ) -> Summed<S> {
        if let [whole] = self.models {
            let sums = of_whole(whole)?;
            let placement = sums.placement();
            return Ok((sums.into_inner(), Some(placement)));
        }
        if self.shares.is_empty() {
            self.shares = shares(self.models)?;
        }
        let first = of_share(&self.shares[0])?;
        let placement = first.placement();
        let mut joined = first.into_inner();
        for share in &self.shares[1..] {
            joined.join(of_share(share)?.into_inner())?;
        }
        Ok((joined.finish(self.shares[0].total_rows())?.sums()?, Some(placement)))
    }
}
