//! Reading a cohort from a CSV file.

use std::path::Path;

use crate::cohort::{COLUMNS, Cohort};

/// The rows, and the line that each came from. Columns may come in any order, among others.
pub fn read(path: &Path) -> Result<(Cohort, Vec<u64>), String> {
    let text = std::fs::read_to_string(path).map_err(|error| error.to_string())?;
    let (separator, positions, header) = find_header(&text)?;
    let (mut cohort, mut lines) = (Cohort::default(), Vec::new());
    let mut records = records(&text, separator).skip(header);
    let width = records.next().and_then(Result::ok).map_or(0, |(_, header)| header.len());
    for record in records {
        let (line, record) = record?;
        if record.len() > width && record.iter().skip(width).any(|cell| !cell.is_empty()) {
            return Err(format!("line {line} has {} cells, and the header has {width}", record.len()));
        }
        let mut row = [0.0; 8];
        for ((value, position), name) in row.iter_mut().zip(positions).zip(COLUMNS) {
            let cell = record.get(position).unwrap_or_default();
            let error = |_| format!("line {line}: `{name}` is {cell:?}, which is not a number such as -1.5 or -inf");
            *value = cell.parse().map_err(error)?;
        }
        cohort.push(row);
        lines.push(line);
    }
    Ok((cohort, lines))
}

/// The separator, the position of each column, and how many records come before the header.
fn find_header(text: &str) -> Result<(u8, [usize; 8], usize), String> {
    const TITLE_ROWS: usize = 20;
    let mut missing = COLUMNS.to_vec();
    for separator in *b",;\t|" {
        for (before, (line, header)) in records(text, separator).take(TITLE_ROWS).flatten().enumerate() {
            let places = |name| (0..header.len()).filter(|&at| header[at].eq_ignore_ascii_case(name)).collect();
            let found: [Vec<usize>; 8] = COLUMNS.map(places);
            let named = || COLUMNS.into_iter().zip(&found);
            let absent: Vec<&str> = named().filter(|(_, places)| places.is_empty()).map(|(name, _)| name).collect();
            if absent.is_empty() {
                return match named().find(|(_, places)| places.len() > 1) {
                    Some((name, _)) => Err(format!("line {line} names the column `{name}` twice")),
                    None => Ok((separator, found.map(|places| places[0]), before)),
                };
            }
            missing = std::cmp::min_by_key(missing, absent, Vec::len);
        }
    }
    Err(format!("the header lacks the columns {}", missing.join(", ")))
}

/// The records that are not blank, each with its line.
fn records(text: &str, separator: u8) -> impl Iterator<Item = Result<(u64, csv::StringRecord), String>> {
    let mut builder = csv::ReaderBuilder::new();
    let reader = builder.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
    let located = |record: csv::StringRecord| {
        // A record's position is before the line ends that the reader skipped to reach it.
        let (byte, line) = record.position().map_or((0, 0), |at| (at.byte() as usize, at.line()));
        let skipped = text.as_bytes()[byte..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n'));
        (line + skipped.filter(|&&byte| byte == b'\n').count() as u64, record)
    };
    let records = reader.from_reader(text.as_bytes()).into_records();
    records
        .filter(|record| !record.as_ref().is_ok_and(|record| record.iter().all(str::is_empty)))
        .map(move |record| record.map(located).map_err(|error| error.to_string()))
}
