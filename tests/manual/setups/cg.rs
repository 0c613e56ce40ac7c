use crate::support::*;

#[test]
fn a_solve() -> Outcome {
    let device = cpu();
    let csr = sprs::CsMat::new((2, 2), vec![0, 2, 4], vec![0, 1, 0, 1], vec![4.0, 1.0, 1.0, 3.0]);
    let b = array![[6.0], [7.0]];
    example!("Matrix::from_sprs");
    assert_near(solution.x[[1, 0]], 2.0);
    Ok(())
}
