/*@summary*/
pub mod /*@name*/ {
    use super::rt::select;
    use super::{math, rt};

    #[derive(Debug)]
    pub struct Code;

    /*@code*/

    static KERNEL: rt::Kernel = rt::Kernel {
        name: /*@path*/,
        inputs: /*@inputs*/,
        tables: /*@tables*/,
        outputs: /*@outputs*/,
        updates: /*@updates*/,
        checks: /*@checks*/,
        cost: /*@cost*/,
        memory: /*@memory*/,
        cpu: rt::CpuCode::of::<Code, /*@lanes*/, /*@narrow_lanes*/>(),
        block: /*@block*/,
        cuda: /*@cuda*/,
        ptx: /*@ptx*/,
    };
}
