//! Reading a symmetric matrix from a Matrix Market file.
//!
//! `sprs` parses it. That parser trusts the sizes and indices and does not say where it failed, so those are checked
//! here first.

use std::path::Path;

use rowjet::cg::Matrix;
use sprs::{CsMat, TriMat};

/// How far mirrored entries of a general file may differ, relative to their size: about six printed digits.
const ASYMMETRY: f64 = 1e-5;

/// A difference this small beside the diagonal is rounding left from assembly, however small the entries.
const NOISE: f64 = 1e-13;

pub fn read(path: &Path) -> Result<Matrix, String> {
    let bytes = std::fs::read(path).map_err(|error| error.to_string())?;
    let matrix = parse(&encoding_rs::UTF_8.decode(&bytes).0)?;
    Matrix::from_sprs(matrix.view()).map_err(|error| error.to_string())
}

pub fn parse(text: &str) -> Result<CsMat<f64>, String> {
    let lines = (1..).zip(text.lines().flat_map(|line| line.split('\r')).map(str::trim));
    let mut lines = lines.filter(|(_, line)| !line.is_empty());
    let symmetry = symmetry(lines.next().ok_or("the file is empty")?.1)?;
    let lines: Vec<(usize, &str)> = lines.filter(|(_, line)| !line.starts_with('%')).collect();
    check_positions(&lines, symmetry == "symmetric")?;

    let mut plain = format!("%%MatrixMarket matrix coordinate real {symmetry}\n");
    plain.extend(lines.iter().flat_map(|(_, line)| [line, "\n"]));
    let mut unread = plain.as_bytes();
    let triplets: TriMat<f64> = sprs::io::read_matrix_market_from_bufread(&mut unread).map_err(|_| {
        let after = unread.iter().filter(|&&byte| byte == b'\n').count();
        not_an_entry(lines[(lines.len() - 1).saturating_sub(after)])
    })?;
    let matrix = triplets.to_csr();
    check_values(&matrix)?;
    Ok(matrix)
}

fn symmetry(banner: &str) -> Result<&'static str, String> {
    match banner.to_lowercase().split_whitespace().collect::<Vec<_>>()[..] {
        ["%%matrixmarket", "matrix", "coordinate", "real" | "integer", "general"] => Ok("general"),
        ["%%matrixmarket", "matrix", "coordinate", "real" | "integer", "symmetric"] => Ok("symmetric"),
        ["%%matrixmarket", ref kind @ ..] => Err(format!(
            "the file holds a `{}`, and must hold a `matrix coordinate`, `real` or `integer`, `symmetric` or `general`",
            kind.join(" ")
        )),
        _ => Err("it must start with a line such as `%%MatrixMarket matrix coordinate real symmetric`; \
                  if it is compressed, unpack it first"
            .into()),
    }
}

fn check_positions(lines: &[(usize, &str)], one_triangle: bool) -> Result<(), String> {
    let (&(number, sizes), entries) = lines.split_first().ok_or("the file ends before the line of sizes")?;
    let Ok(&[rows, columns, count]) =
        sizes.split_whitespace().map(str::parse).collect::<Result<Vec<usize>, _>>().as_deref()
    else {
        return Err(format!("line {number} is {sizes:?}, but must be the numbers of rows, columns and entries"));
    };
    if rows != columns {
        return Err(format!("the matrix has {rows} rows and {columns} columns, but must be square"));
    }
    let mut seen = std::collections::HashSet::new();
    for &(number, line) in entries {
        let mut indices = line.split_whitespace().map(str::parse::<usize>);
        let (Some(Ok(i)), Some(Ok(j))) = (indices.next(), indices.next()) else {
            return Err(not_an_entry((number, line)));
        };
        if i.min(j) < 1 || i.max(j) > rows {
            return Err(format!("line {number}: ({i}, {j}) is outside the matrix, whose indices go from 1 to {rows}"));
        }
        if one_triangle && i != j && seen.insert((i, j)) && seen.contains(&(j, i)) {
            return Err(format!("line {number}: ({i}, {j}) mirrors an earlier entry; a file with both is `general`"));
        }
    }
    if entries.len() != count {
        return Err(format!("line {number} promises {count} entries, but the file has {}", entries.len()));
    }
    if rows > 2 * count {
        return Err(format!("the matrix is singular: {count} entries leave some of its {rows} rows empty"));
    }
    Ok(())
}

fn not_an_entry((number, line): (usize, &str)) -> String {
    format!("line {number} is {line:?}, but must be a row, a column and a value, such as `2 1 -1.5e3`")
}

fn check_values(matrix: &CsMat<f64>) -> Result<(), String> {
    let entry = |row, column| matrix.get(row, column).copied().unwrap_or(0.0);
    for (&value, (row, column)) in matrix {
        let mirror = entry(column, row);
        let i = row + 1;
        let j = column + 1;
        let noise = NOISE * entry(row, row).abs().sqrt() * entry(column, column).abs().sqrt();
        if !value.is_finite() {
            return Err(format!("entry ({i}, {j}) is {value}"));
        }
        if (value - mirror).abs() > ASYMMETRY * value.abs().max(mirror.abs()) + noise {
            return Err(format!(
                "the matrix is not symmetric: entry ({i}, {j}) is {value}, and ({j}, {i}) is {mirror}"
            ));
        }
    }
    Ok(())
}
