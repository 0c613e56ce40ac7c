//! Chooses between two files' names in both ways.

use rowjet_runtime::prelude::*;

use crate::feet;
use crate::metres::unit;

#[row]
pub fn units(x: f64) -> [f64; 2] {
    [x * unit(), x * feet::unit()]
}
