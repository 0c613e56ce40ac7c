use rowjet_runtime::__private::compile_cuda;

use crate::support::*;

include_programs!();

/// Only a build script can run this.
fn build_script() -> Outcome {
    example!("cuda_template");
    Ok(())
}

#[test]
#[ignore = "needs NVRTC"]
fn the_outline_of_a_header_fits_the_real_one() -> Outcome {
    let outline = text!("struct Order2").replace("namespace rowjet::weibull", "namespace outline");
    let comparison = "
        static_assert(sizeof(outline::Order2) == sizeof(rowjet::weibull::Order2), \"\");
        template <class Order2>
        __device__ double use(Order2 (*order2)(double, double, double, double), const char* (*message)(unsigned)) {
            const Order2 out = order2(0, 0, 0, 0);
            const double stored = out.value + out.gradient[1] + out.hessian[2];
            return stored + out.gradient_at(1) + out.hessian_at(1, 1) + *message(out.refused);
        }
        using Outlined = decltype(use(outline::order2, outline::message));
        __global__ void kernel(Outlined* out) { *out = use(rowjet::weibull::order2, rowjet::weibull::message); }";
    compile_cuda(&(header(text!("language.md: pub fn weibull"))? + &outline + comparison), "sm_90")?;
    Ok(())
}

#[test]
#[ignore = "needs NVRTC"]
fn a_result_of_run_time_shape() -> Outcome {
    let kernel = format!(
        "__global__ void kernel(const double* w, int w_len, const double* x, int x_len, double y, double* gradient_w) {{
            {}
        }}",
        text!("gradient_w has")
    );
    compile_cuda(&(header(text!("derivatives.md: pub fn logistic"))? + &kernel), "sm_90")?;
    Ok(())
}

#[test]
#[ignore = "needs NVRTC"]
fn the_template_compiles() -> Outcome {
    let (_, log) = compile_cuda(SLOPES_CU.source(), "sm_90")?;
    assert!(log.contains("slopes"), "{log}");
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn the_template_is_launched() -> Outcome {
    let device = gpu();
    let n = 2;
    let eta = device.upload(&[0.0, 0.5])?;
    let mut slope = device.upload(&[0.0_f64; 2])?;
    example!("SLOPES_CU.launch");
    assert_eq!(slope.to_host()?[1], weibull::row::order1(0.5, 0.1, 0.3, 1.0)?.gradient[0]);
    Ok(())
}

fn header(declarations: &str) -> Result<String, rowjet_codegen::Error> {
    Ok(rowjet_codegen::Declarations::parse([("programs.rs", declarations)])?.emit(rowjet_codegen::Target::CudaHeader))
}
