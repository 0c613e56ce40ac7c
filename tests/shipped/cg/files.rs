//! Matrix Market files: as people save them, damaged, and real ones against SciPy.

use rowjet::cg::{Matrix, Solver};
use rowjet::ndarray::array;
use rowjet_test_support::reference_data;
use serde_json::Value;

use crate::market::{parse, read};
use crate::system::{norms, sines};
use crate::{cpu, fingerprints};

const CLEAN: &str = "%%MatrixMarket matrix coordinate real symmetric\n2 2 3\n1 1 4\n2 1 1\n2 2 3\n";

#[test]
fn files_as_people_save_them_are_read() {
    let general = "%%MatrixMarket matrix coordinate real general\n2 2 4\n2 2 3\n1 2 1\n2 1 1.\n1 1 +.4E1";
    let texts = [
        CLEAN.into(),
        general.into(),
        CLEAN.replace("real", "Integer"),
        CLEAN.replace("real", "double"),
        CLEAN.replace("2 1 1", "1 2 1"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace(' ', " \t"),
        CLEAN.replace('\n', " \n\n% a note\n  "),
        format!("\u{feff}{CLEAN}"),
    ];
    let utf16 = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        std::fs::write(&file, bytes).unwrap();
        let x = Solver::new().solve(&cpu(), &read(file.path()).unwrap(), &array![11.0, 22.0]).unwrap().x;
        assert!((x[0] - 1.0).abs() < 1e-14 && (x[1] - 7.0).abs() < 1e-14);
    }
}

#[test]
fn a_bad_file_names_its_cause() {
    let cases = [
        (CLEAN, "", "empty"),
        ("%%MatrixMarket", "Title\n%%MatrixMarket", "must start with"),
        ("real", "pattern", "holds a `matrix coordinate pattern symmetric`"),
        ("2 2 3\n1 1 4\n2 1 1\n2 2 3\n", "", "ends before"),
        ("2 2 3\n1", "2 2\n1", "line 2: \"2 2\" is not"),
        ("2 2 3\n1", "2 3 3\n1", "2 by 3, and not square"),
        ("2 2 3\n1", "2 2 2\n1", "2 entries are promised, and 3 follow"),
        ("2 2 3\n1", "2 2 18446744073709551615\n1", "are promised"),
        ("2 2 3\n1", "99999999999999 99999999999999 3\n1", "singular"),
        ("2 1 1", "3 1 1", "line 4: (3, 1) is outside"),
        ("2 1 1", "2 0 1", "line 4: (2, 0) is outside"),
        ("2 1 1", "2 1 1,5", "line 4: \"2 1 1,5\" is not"),
        ("2 1 1", "2 1 0.1D+01", "line 4: \"2 1 0.1D+01\" is not"),
        ("2 1 1", "2 1", "line 4: \"2 1\" is not"),
        ("2 1 1", "2 1 1 0", "line 4: \"2 1 1 0\" is not"),
        ("2 1 1", "2 1 1e999", "line 4: the value of (2, 1) is infinite"),
        ("2 1 1", "2 1 NaN", "line 4: the value of (2, 1) is missing"),
        ("1 1 4", "1 2 1", "line 4: (2, 1) mirrors"),
        ("symmetric", "general", "not symmetric: (2, 1) is 1, and (1, 2) is 0"),
    ];
    for (from, to, cause) in cases {
        let error = parse(&CLEAN.replace(from, to)).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn either_storage_of_sprs_is_taken() {
    let csr = parse(CLEAN).unwrap();
    let b = sines(2, 2);
    let solve = |matrix| fingerprints(&Solver::new().solve(&cpu(), &Matrix::from_sprs(matrix).unwrap(), &b).unwrap());
    let csc = csr.to_csc();
    assert_eq!(solve(csr.view()), solve(csc.view()));
}

/// Solves each real matrix that SciPy solves in a number of iterations within `effort`.
fn against_scipy(effort: std::ops::Range<u64>) {
    let answers: Value = serde_json::from_slice(&std::fs::read(reference_data("cg.json")).unwrap()).unwrap();
    let mut solves = 0;
    for case in answers["matrices"].as_array().unwrap() {
        let matrix = read(&reference_data(case["file"].as_str().unwrap())).unwrap();
        let want = &case["extra_full_rank_rhs"];
        for (method, jacobi) in [("plain", false), ("jacobi", true)] {
            let iterations = |c: usize| want[method]["iterations"][c].as_u64().unwrap();
            if !effort.contains(&iterations(0)) {
                continue;
            }
            let solution = Solver::new().jacobi(jacobi).solve(&cpu(), &matrix, &sines(matrix.size(), 4)).unwrap();
            assert!(solution.converged());
            for (c, (column, norm)) in solution.columns.iter().zip(norms(&solution.x)).enumerate() {
                let context = format!("{} {method} {c}: {column:?}, norm {norm}", case["file"]);
                assert!((norm / want["direct_solution_norms"][c].as_f64().unwrap() - 1.0).abs() <= 1e-6, "{context}");
                assert!((column.iterations as f64 / iterations(c) as f64 - 1.0).abs() <= 0.05, "{context}");
            }
            solves += 1;
        }
    }
    assert!(solves > 0);
}

#[test]
#[ignore = "needs the data in ROWJET_REFERENCE_DATA"]
fn reference_data_short_solves_match_scipy() {
    against_scipy(0..5000);
}

#[test]
#[ignore = "needs the data in ROWJET_REFERENCE_DATA, and takes minutes without --release"]
fn reference_data_long_solves_match_scipy() {
    against_scipy(5000..u64::MAX);
}
