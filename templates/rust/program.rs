/*@docs*/
#[allow(dead_code, non_snake_case, unreachable_pub, unused_imports, unused_mut, unused_variables, clippy::all, clippy::nursery, clippy::pedantic)]
pub mod /*@name*/ {
    use ::rowjet_runtime::__private as rt;
    use ::rowjet_runtime::half::{bf16, f16};
    use ::rowjet_runtime::ndarray::ArrayD;
    use ::rowjet_runtime::{Block, Device, DeviceArray, Error, Evaluated, Input, Output, Placement, Reduce, Sparsity};

    /*@interface*/

    /*@description*/

    #[doc(hidden)]
    #[allow(unused, unused_comparisons, unconditional_panic, arithmetic_overflow)]
    pub mod kernels {
        use super::rt;

        // Clippy passes over the methods that a macro calls. Otherwise it follows every path from each receiver back
        // through the `let`s, even with its lints allowed, and that takes exponential time.
        macro_rules! arithmetic { () => {

        /*@kernels*/

        mod math {
            use super::rt::{self, select, vector::*};

            /*@math*/
        }

        } }
        arithmetic!();

        mod gpu {
/*@gpu*/
        }
    }
}
