//! A determinant by expansion by minors. A row is one path down the expansion, as far as a minor of five by five.

use rowjet_runtime::prelude::*;

/// The columns that are still to be chosen, in ascending order, with four bits for each.
const ALL_COLUMNS: u64 = 0xfedc_ba98_7654_3210;

/// One term of the determinant of a row-major matrix with 5 to 16 rows. The digits of `path` choose a column in each row.
#[row(wrt(matrix), uniform(size))]
pub fn expansion_term(path: u64, size: usize, matrix: &[f64]) -> f64 {
    let mut columns = ALL_COLUMNS;
    let mut digits = path;
    let mut product = 1.0;
    for row in 0..size - 5 {
        let choices = (size - row) as u64;
        let choice = digits % choices;
        digits /= choices;
        let entry = matrix[row * size + column(columns, choice)];
        product *= if choice % 2 == 0 { entry } else { -entry };
        let earlier = (1 << (4 * choice)) - 1;
        columns = (columns & earlier) | ((columns >> 4) & !earlier);
    }

    let mut minor = [[0.0; 5]; 5];
    for i in 0..5 {
        for j in 0..5 {
            minor[i][j] = matrix[(size - 5 + i) * size + column(columns, j as u64)];
        }
    }
    product * determinant5(minor)
}

fn column(columns: u64, position: u64) -> usize {
    ((columns >> (4 * position)) & 15) as usize
}

fn determinant5(m: [[f64; 5]; 5]) -> f64 {
    m[0][0] * minor4(m, 1, 2, 3, 4) - m[0][1] * minor4(m, 0, 2, 3, 4) + m[0][2] * minor4(m, 0, 1, 3, 4)
        - m[0][3] * minor4(m, 0, 1, 2, 4)
        + m[0][4] * minor4(m, 0, 1, 2, 3)
}

/// The determinant of the last four rows, in these columns.
fn minor4(m: [[f64; 5]; 5], a: usize, b: usize, c: usize, d: usize) -> f64 {
    m[1][a] * minor3(m, b, c, d) - m[1][b] * minor3(m, a, c, d) + m[1][c] * minor3(m, a, b, d)
        - m[1][d] * minor3(m, a, b, c)
}

fn minor3(m: [[f64; 5]; 5], a: usize, b: usize, c: usize) -> f64 {
    m[2][a] * minor2(m, b, c) - m[2][b] * minor2(m, a, c) + m[2][c] * minor2(m, a, b)
}

fn minor2(m: [[f64; 5]; 5], a: usize, b: usize) -> f64 {
    m[3][a] * m[4][b] - m[3][b] * m[4][a]
}
