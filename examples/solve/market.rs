//! Reading a symmetric matrix from a Matrix Market file.

use std::collections::HashSet;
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
    let has_one_triangle = has_one_triangle(lines.next().ok_or("the file is empty")?.1)?;
    let mut lines = lines.filter(|(_, line)| !line.starts_with('%'));
    let (number, line) = lines.next().ok_or("the file ends before the line of sizes")?;
    let size = size(line, lines.clone().count()).map_err(|cause| format!("line {number}: {cause}"))?;

    let mut triplets = TriMat::new((size, size));
    let mut seen = HashSet::new();
    for (number, line) in lines {
        let (i, j, value) = entry(line, size).map_err(|cause| format!("line {number}: {cause}"))?;
        triplets.add_triplet(i - 1, j - 1, value);
        if has_one_triangle && i != j {
            if seen.insert((i, j)) && seen.contains(&(j, i)) {
                return Err(format!("line {number}: ({i}, {j}) mirrors an earlier entry, so the file is `general`"));
            }
            triplets.add_triplet(j - 1, i - 1, value);
        }
    }
    let matrix = triplets.to_csr();
    check_symmetry(&matrix).map(|()| matrix)
}

fn has_one_triangle(banner: &str) -> Result<bool, String> {
    const KINDS: &str = "`matrix coordinate`, `real` or `integer`, `symmetric` or `general`";
    match banner.to_lowercase().split_whitespace().collect::<Vec<_>>()[..] {
        ["%%matrixmarket", "matrix", "coordinate", "real" | "double" | "integer", "general"] => Ok(false),
        ["%%matrixmarket", "matrix", "coordinate", "real" | "double" | "integer", "symmetric"] => Ok(true),
        ["%%matrixmarket", ref kind @ ..] => Err(format!("the file holds a `{}`, and not a {KINDS}", kind.join(" "))),
        _ => Err("it must start with `%%MatrixMarket`; if it is compressed, unpack it first".into()),
    }
}

/// The number of rows, from the line of sizes that comes before so many entries.
fn size(line: &str, entries: usize) -> Result<usize, String> {
    match line.split_whitespace().map(str::parse).collect::<Result<Vec<usize>, _>>().as_deref() {
        Ok(&[rows, columns, _]) if rows != columns => Err(format!("the matrix is {rows} by {columns}, and not square")),
        Ok(&[_, _, count]) if count != entries => Err(format!("{count} entries are promised, and {entries} follow")),
        Ok(&[rows, _, _]) if rows > 2 * entries => Err(format!("{entries} entries in {rows} rows make it singular")),
        Ok(&[rows, _, _]) => Ok(rows),
        _ => Err(format!("{line:?} is not the numbers of rows, columns and entries")),
    }
}

/// A row and a column, which count from 1, and their value.
fn entry(line: &str, size: usize) -> Result<(usize, usize, f64), String> {
    let malformed = || format!("{line:?} is not a row, a column and a value, such as `2 1 -1.5e3`");
    let [i, j, value] = line.split_whitespace().collect::<Vec<_>>()[..] else { return Err(malformed()) };
    let (Ok(i), Ok(j), Ok(value)) = (i.parse(), j.parse(), value.parse::<f64>()) else { return Err(malformed()) };
    if !(1..=size).contains(&i) || !(1..=size).contains(&j) {
        return Err(format!("({i}, {j}) is outside the matrix, whose indices go from 1 to {size}"));
    }
    let fault = if value.is_nan() { "missing" } else { "infinite" };
    value.is_finite().then_some((i, j, value)).ok_or_else(|| format!("the value of ({i}, {j}) is {fault}"))
}

fn check_symmetry(matrix: &CsMat<f64>) -> Result<(), String> {
    let entry = |row, column| matrix.get(row, column).copied().unwrap_or(0.0);
    for (&value, (row, column)) in matrix {
        let mirror = entry(column, row);
        let noise = NOISE * entry(row, row).abs().sqrt() * entry(column, column).abs().sqrt();
        if (value - mirror).abs() > ASYMMETRY * value.abs().max(mirror.abs()) + noise {
            let [i, j] = [row + 1, column + 1];
            return Err(format!("the matrix is not symmetric: ({i}, {j}) is {value}, and ({j}, {i}) is {mirror}"));
        }
    }
    Ok(())
}
