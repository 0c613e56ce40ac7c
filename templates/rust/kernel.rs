/*@summary*/
pub mod /*@name*/ {
    use super::rt::{select, vector::*};
    use super::{gpu, math, rt};

    #[derive(Debug)]
    pub struct Code;

    /*@functions*/
    /*@survey_function*/

    rt::vouch! {
        unsafe impl rt::Compiled for Code {
            const STEPS: &'static [rt::Step] = &[/*@steps*/];
            const IS_SHORT: bool = /*@is_short*/;

            type Words = [u64; /*@words*/];

            fn kernel() -> &'static rt::Kernel {
                &KERNEL
            }

            #[inline]
            fn prepare(numbers: &[u64]) -> Self::Words {
                prepare::<OneLane>(numbers)
            }

            #[inline(always)]
            fn tile<S: Simd, const N: usize>(simd: S, tile: &rt::Tile<'_, N>) -> [u32; N] {
                rt::vouch!(unsafe {
                    /*@buffers*/
                    let checks = rows(
                        simd,
                        /*@passed*/
                    );
                    /*@stores*/
                    checks
                })
            }
        }
    }

    pub(super) static KERNEL: rt::Kernel = rt::Kernel {
        name: /*@path*/,
        signature: rt::Signature {
            uniform_numbers: /*@uniform_numbers*/,
            uniform_words: /*@uniform_words*/,
            scratch_bytes: /*@scratch_bytes*/,
            extents: /*@extents*/,
            inputs: /*@inputs*/,
            tables: /*@tables*/,
            outputs: /*@outputs*/,
        },
        checks: /*@checks*/,
        cost: /*@cost*/,
        survey: /*@survey*/,
        prepare: rt::prepare::<Code>,
        cpu: /*@cpu*/,
        cpu_one_lane: /*@cpu_one_lane*/,
        tiles_keep_to_a_row: /*@tiles_keep_to_a_row*/,
        cuda: /*@cuda*/,
        ptx: /*@ptx*/,
    };
}
