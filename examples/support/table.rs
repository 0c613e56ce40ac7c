//! Finding named columns in a CSV file.

use std::path::Path;

use csv::StringRecord;

/// Calls `visit` with the line and the named cells of each row. A row that ends early gives `None` for the rest.
///
/// Columns may come in any order, among others. Blank rows and a few above the header are skipped.
pub fn read(
    path: &Path,
    names: &[&str],
    mut visit: impl FnMut(u64, &[Option<&str>]) -> Result<(), String>,
) -> Result<(), String> {
    let bytes = std::fs::read(path).map_err(|error| error.to_string())?;
    // The reader ends a row at a lone CR too, but counts only LFs as lines.
    let text = encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n");
    drop(bytes);
    let (separator, positions, header) = find_header(&text, names)?;
    let mut records = records(&text, separator).skip(header);
    let width = records.next().and_then(Result::ok).map_or(0, |(_, header)| header.len());
    let row_names = usize::from(has_row_names(&text, separator, header, width)?);
    // Where semicolons separate cells, a point may group thousands, unless some number in its column shows otherwise.
    let mut points = vec![(separator != b';', None); names.len()];
    for record in records {
        let (line, record) = record?;
        if holds_rows(&record, separator, width) {
            return Err(format!("line {line}: a quote is not closed on this line, and takes in the rows after it"));
        }
        if record.iter().skip(row_names + width).any(|cell| !cell.is_empty()) {
            return Err(format!("line {line} has {} cells, and the header has {width}", record.len()));
        }
        let cells: Vec<_> = positions.iter().map(|&position| record.get(row_names + position).map(unquoted)).collect();
        for (cell, (decimal, doubt)) in cells.iter().zip(&mut points) {
            if let Some(cell) = cell.filter(|cell| !*decimal && cell.contains('.')) {
                *decimal = !may_be_grouped(cell);
                doubt.get_or_insert_with(|| (line, cell.to_string()));
            }
        }
        visit(line, &cells)?;
    }
    match points.into_iter().find_map(|(decimal, doubt)| doubt.filter(|_| !decimal)) {
        Some((line, cell)) => Err(format!(
            "line {line}: the point in {cell:?} may mark decimals or thousands; \
             separate the cells by commas, and do not group digits"
        )),
        None => Ok(()),
    }
}

/// Whether each row begins with a name that the header leaves out, as R's `write.table` has it.
///
/// If the last cells are empty, rows that merely end in a separator have the same shape.
fn has_row_names(text: &str, separator: u8, header: usize, width: usize) -> Result<bool, String> {
    let rows = || records(text, separator).skip(header + 1).flatten();
    let Some((line, first)) = rows().next().filter(|_| rows().all(|(_, row)| row.len() == width + 1)) else {
        return Ok(false);
    };
    let is_quoted = text.lines().nth(line as usize - 1).is_some_and(|line| line.starts_with('"'));
    let numbers = || rows().map(|(_, row)| row[0].parse::<u64>().ok());
    let are_numbered = numbers().all(|number| number.is_some()) && numbers().is_sorted_by(|a, b| a < b);
    if is_quoted && (are_numbered || rows().any(|(_, row)| !row[width].is_empty())) {
        Ok(true)
    } else if are_numbered || first[0].parse::<f64>().is_err() {
        Err("each row has one more cell than the header: name the first column if it has row names, \
             or else remove the separator at the end of each row"
            .into())
    } else {
        Ok(false)
    }
}

/// The reader takes a quote that follows a space for text.
fn unquoted(cell: &str) -> &str {
    cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell)
}

/// Whether a quoted cell joins two lines that each have the cells of a whole row.
fn holds_rows(record: &StringRecord, separator: u8, width: usize) -> bool {
    record.as_slice().contains('\n') && {
        let text = record.iter().collect::<Vec<_>>().join(&char::from(separator).to_string());
        let lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).take(2).collect();
        lines.len() == 2 && lines.iter().all(|line| line.split(char::from(separator)).count() >= width)
    }
}

fn may_be_grouped(number: &str) -> bool {
    let (high, low) = number.trim_start_matches(['-', '+']).split_once('.').unwrap_or_default();
    let digits = high.bytes().chain(low.bytes()).all(|byte| byte.is_ascii_digit());
    digits && (1..=3).contains(&high.len()) && !high.starts_with('0') && low.len() == 3
}

/// The separator, the position of each column, and how many records come before the header.
fn find_header(text: &str, names: &[&str]) -> Result<(u8, Vec<usize>, usize), String> {
    const TITLE_ROWS: usize = 20;
    let mut nearest: Option<(u64, Vec<&str>, StringRecord)> = None;
    for separator in *b",;\t|" {
        for (before, (line, header)) in records(text, separator).take(TITLE_ROWS).flatten().enumerate() {
            let found: Vec<Vec<usize>> = names.iter().map(|name| places(&header, name)).collect();
            let named = || names.iter().copied().zip(&found);
            let absent: Vec<&str> = named().filter(|(_, places)| places.is_empty()).map(|(name, _)| name).collect();
            if absent.is_empty() {
                return match named().find(|(_, places)| places.len() > 1) {
                    Some((name, _)) => Err(format!("line {line} names the column `{name}` twice")),
                    None => Ok((separator, found.iter().map(|places| places[0]).collect(), before)),
                };
            }
            // If no name tells which line is the header, a title or the wrong separator gives only one cell.
            let is_nearer = |missing: &[&str], other: &StringRecord| {
                absent.len() < missing.len() || absent.len() == missing.len() && other.len() == 1 && header.len() > 1
            };
            if nearest.as_ref().is_none_or(|(_, missing, other)| is_nearer(missing, other)) {
                nearest = Some((line, absent, header));
            }
        }
    }
    let (line, missing, header) = nearest.ok_or("the file is empty")?;
    let present: String = header.iter().collect::<Vec<_>>().join(", ").escape_debug().take(400).collect();
    Err(format!("line {line}: the header has no column `{}`; it has {present}", missing.join("` or `")))
}

/// The cells that are `name`, or if none is, those that differ from it only in case.
fn places(header: &StringRecord, name: &str) -> Vec<usize> {
    let exact = header.iter().any(|cell| unquoted(cell) == name);
    let matches = |cell: &str| if exact { cell == name } else { cell.eq_ignore_ascii_case(name) };
    (0..header.len()).filter(|&at| matches(unquoted(&header[at]))).collect()
}

/// The records that are not blank, each with its line.
fn records(text: &str, separator: u8) -> impl Iterator<Item = Result<(u64, StringRecord), String>> {
    let mut builder = csv::ReaderBuilder::new();
    let reader = builder.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
    let located = |record: StringRecord| {
        // A record's position is before the line ends that the reader skipped to reach it.
        let (byte, line) = record.position().map_or((0, 0), |at| (at.byte() as usize, at.line()));
        let skipped = text.as_bytes()[byte..].iter().take_while(|&&byte| byte == b'\n');
        (line + skipped.count() as u64, record)
    };
    let records = reader.from_reader(text.as_bytes()).into_records();
    records
        .filter(|record| !record.as_ref().is_ok_and(|record| record.iter().all(str::is_empty)))
        .map(move |record| record.map(located).map_err(|error| error.to_string()))
}
