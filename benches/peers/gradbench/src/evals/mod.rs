//! The host's part of each eval: from JSON to arrays, the calls, and back. The arithmetic is in `programs/`.

mod ba;
mod det;
mod gmm;
mod hello;
mod ht;
mod kmeans;
mod llsq;
mod lse;
mod lstm;
mod ode;
mod particle;
mod saddle;

use rowjet_runtime::Device;
use rowjet_runtime::ndarray::ArrayD;
use serde_json::Value;

use crate::request::{Request, Result};

/// Gives the output of the function that a request names.
pub type Eval = fn(&mut Request<'_>, &Device) -> Result<Value>;

pub fn find(name: &str) -> Option<Eval> {
    Some(match name {
        "ba" => ba::evaluate,
        "det" => det::evaluate,
        "gmm" => gmm::evaluate,
        "hello" => hello::evaluate,
        "ht" => ht::evaluate,
        "kmeans" => kmeans::evaluate,
        "llsq" => llsq::evaluate,
        "lse" => lse::evaluate,
        "lstm" => lstm::evaluate,
        "ode" => ode::evaluate,
        "particle" => particle::evaluate,
        "saddle" => saddle::evaluate,
        _ => return None,
    })
}

/// An array's numbers in row-major order.
fn list(array: &ArrayD<f64>) -> Vec<f64> {
    array.iter().copied().collect()
}

/// The same as `count` lists of one length.
fn lists(array: &ArrayD<f64>, count: usize) -> Vec<Vec<f64>> {
    let numbers = list(array);
    let width = numbers.len() / count.max(1);
    (0..count).map(|row| numbers[row * width..][..width].to_vec()).collect()
}
