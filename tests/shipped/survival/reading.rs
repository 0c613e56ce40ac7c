//! The example's CSV reader, on files as people save them.

use crate::reader;

const HEADER: &str = "q0,q1,qd,slope,weight,event,z,cov";
const ROW: &str = "-inf,0.5,1e-3,0,1,1,-2,1";

/// The rows and their lines.
fn read(text: &str) -> Result<(Vec<[f64; 8]>, Vec<u64>), String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let (cohort, lines) = reader::read(file.path())?;
    Ok(((0..cohort.len()).map(|row| cohort.0.each_ref().map(|column| column[row])).collect(), lines))
}

#[test]
fn variants_give_the_clean_result() {
    let want = vec![[f64::NEG_INFINITY, 0.5, 1e-3, 0.0, 1.0, 1.0, -2.0, 1.0]];
    let clean = format!("{HEADER}\n{ROW}\n");
    let variants = [
        (clean.clone(), 2),
        (format!("\u{feff}{}", clean.replace('\n', "\r\n")), 2),
        (clean.replace(',', ";"), 2),
        (clean.replace(',', "\t"), 2),
        (clean.replace(',', " , ").to_uppercase(), 2),
        (format!("A title\n\n{HEADER}\r\n\r\n,,,\n{ROW},\n\n"), 6),
        ("\"\",\"cov\",q0,q1,qd,slope,weight,event,z\n\"1\",1,-Inf,0.5,1e-3,0,1,1,-2".into(), 2),
    ];
    for (text, line) in variants {
        assert_eq!(read(&text), Ok((want.clone(), vec![line])), "{text:?}");
    }
}

#[test]
fn errors_name_the_cause() {
    let error = |text: String| read(&text).unwrap_err();
    let lacking = "line 1: the header has no column `z`; it has q0, q1, qd, slope, weight, event, score, cov";
    assert_eq!(error(HEADER.replace(",z,", ",score,")), lacking);
    assert_eq!(error(format!("{HEADER},z")), "line 1: the header names the column `z` twice");
    assert_eq!(error(format!("{HEADER}\n{ROW},5")), "line 2: it has 9 cells, and the header has 8");
    for missing in ["NA", "NaN", ""] {
        let cause = format!("line 2: `q1` is {missing:?}: missing, or not a number");
        assert_eq!(error(format!("{HEADER}\n{}", ROW.replace("0.5", missing))), cause);
    }
}
