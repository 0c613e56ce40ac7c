//! Finding named columns in a CSV file.

use std::collections::BTreeMap;
use std::mem::replace;
use std::path::Path;

use csv::StringRecord;
use encoding_rs::UTF_8;

const SEPARATORS: [u8; 4] = *b",;\t|";
/// The header is among this many rows at the top.
const TOP_ROWS: usize = 20;
const ROW_NAMES: &str = "each row has one more cell than the header: name the first column if it has row names, \
                         as R does with `col.names = NA`, or else remove the separator at the end of each row";
const POINT: &str = "may mark decimals or thousands; separate the cells by commas, and do not group digits";

/// Nothing, or the cause of a refusal.
type Checked = Result<(), String>;

/// Calls `visit` with the line and the named cells of each row. Columns may come in any order, among others.
pub fn read(path: &Path, names: &[&str], mut visit: impl FnMut(u64, &[&str]) -> Checked) -> Checked {
    // The reader counts only LFs as lines. It would pass over an empty line unseen, so each ends in a space.
    let decode = |bytes: Vec<u8>| UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace(['\r', '\n'], " \n");
    let text = std::fs::read(path).map(decode).map_err(|error| error.to_string())?;
    let absent = |row: &StringRecord| names.iter().filter(|name| position(row, name).is_err()).count();
    let top_rows = |separator| rows(&text, separator).take(TOP_ROWS).map(move |(line, row)| (separator, line, row));
    // A title or the wrong separator gives only one cell.
    let nearest = SEPARATORS.into_iter().flat_map(top_rows).min_by_key(|(_, _, row)| (absent(row), row.len() == 1));
    let (separator, header_line, header) = nearest.ok_or("the file is empty")?;
    let positions: Result<Vec<usize>, String> = names.iter().map(|name| position(&header, name)).collect();
    let positions = positions.map_err(|cause| format!("line {header_line}: {cause}"))?;

    let body = || rows(&text, separator).skip_while(|(line, _)| *line <= header_line);
    if may_have_row_names(body().map(|(_, row)| row), header.len()) {
        return Err(ROW_NAMES.into());
    }
    // Where semicolons separate cells, a point may group thousands, unless some number in its column shows otherwise.
    let mut doubts = BTreeMap::new();
    for (line, row) in body() {
        let located = |cause: String| format!("line {line}: {cause}");
        check_width(&row, separator, header.len()).map_err(located)?;
        let mut cells = Vec::with_capacity(names.len());
        for (&position, name) in positions.iter().zip(names) {
            let cell = row.get(position).ok_or_else(|| located(format!("`{name}` is past the end of the row")))?;
            if separator == b';' && cell.contains('.') {
                let doubt = || Some(located(format!("the point in {cell:?} {POINT}")));
                doubts.entry(position).or_insert_with(doubt).take_if(|_| !may_be_grouped(cell));
            }
            cells.push(cell);
        }
        visit(line, &cells).map_err(located)?;
    }
    doubts.into_values().flatten().next().map_or(Ok(()), Err)
}

/// The rows that are not blank, each with its line. Reading text from memory cannot fail.
fn rows(text: &str, separator: u8) -> impl Iterator<Item = (u64, StringRecord)> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
    let rows = builder.from_reader(text.as_bytes()).into_records().flatten();
    rows.filter(|row| !row.as_slice().is_empty()).filter_map(|row| Some((row.position()?.line(), row)))
}

/// The cell that is `name`, or if none is, the one that differs from it only in case.
fn position(header: &StringRecord, name: &str) -> Result<usize, String> {
    let is_exact = header.iter().any(|cell| cell == name);
    let matches = |&at: &usize| if is_exact { &header[at] == name } else { header[at].eq_ignore_ascii_case(name) };
    match (0..header.len()).filter(matches).collect::<Vec<_>>()[..] {
        [position] => Ok(position),
        [] => Err(format!("the header has no column `{name}`; it has {:.400}", Vec::from_iter(header).join(", "))),
        _ => Err(format!("the header names the column `{name}` twice")),
    }
}

/// Whether each row has one cell too many, and begins with text or a rising count, as those of R's `write.table` do.
fn may_have_row_names(rows: impl Iterator<Item = StringRecord>, width: usize) -> bool {
    let mut last = 0.0;
    let mut is_name = |cell: &str| cell.parse().map_or(true, |it: f64| it % 1.0 == 0.0 && it > replace(&mut last, it));
    let mut rows = rows.peekable();
    rows.peek().is_some() && rows.all(|row| row.len() == width + 1 && is_name(&row[0]))
}

/// Refuses a row with too many cells, or with a quoted cell that joins two lines which each have those of a whole row.
fn check_width(row: &StringRecord, separator: u8, width: usize) -> Checked {
    if row.as_slice().contains('\n') {
        let text = Vec::from_iter(row).join(&char::from(separator).to_string());
        let lines = text.lines().filter(|line| !line.trim().is_empty()).take(2);
        if lines.filter(|line| line.split(char::from(separator)).count() >= width).count() == 2 {
            return Err("a quote is not closed on this line, and takes in the rows after it".into());
        }
    }
    match row.iter().skip(width).all(str::is_empty) {
        true => Ok(()),
        false => Err(format!("it has {} cells, and the header has {width}", row.len())),
    }
}

fn may_be_grouped(number: &str) -> bool {
    let (high, low) = number.trim_start_matches(['-', '+']).split_once('.').unwrap_or_default();
    let digits = high.bytes().chain(low.bytes()).all(|byte| byte.is_ascii_digit());
    digits && (1..=3).contains(&high.len()) && !high.starts_with('0') && low.len() == 3
}
