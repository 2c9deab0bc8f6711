//! A CSV file with a row per sample, as an editor or a spreadsheet saves it.

use csv::StringRecord;

use super::array::{Array, count};
use super::error::{DataProblem, Result, damaged};

/// Of two that fit equally well, the later is taken. Commas may be decimal commas.
const SEPARATORS: [u8; 5] = [b' ', b',', b'|', b';', b'\t'];
/// The separator is told from this many rows.
const FIRST_ROWS: usize = 50;
/// The most rows above the first sample.
const MOST_TITLES: usize = 10_000;
const LABEL_NAMES: [&str; 8] =
    ["label", "labels", "class", "target", "y", "category", "digit", "species"];
/// Columns that number the rows. pandas writes its index under no name, or under the last one.
const INDEX_NAMES: [&str; 4] = ["", "id", "index", "unnamed: 0"];

const LACK: &str = "holds a label and values, all as numbers";

/// The samples and their labels. `label_column` is a name in the header or a position from 1.
pub(super) fn read(bytes: &[u8], label_column: Option<&str>) -> Result<(Array, Array)> {
    let text = str::from_utf8(bytes).map_err(damaged("UTF-8 text"))?;
    let numbers_found = |separator: &u8| {
        let sheet = Sheet { text, separator: *separator };
        let rows = sheet.rows().take(FIRST_ROWS).filter(|row| sheet.is_data(row));
        rows.map(|row| row.iter().filter_map(|cell| sheet.number(cell)).count()).sum::<usize>()
    };
    let separator = SEPARATORS.into_iter().max_by_key(numbers_found).unwrap_or(b',');
    let sheet = Sheet { text, separator };

    let mut rows = sheet.rows().peekable();
    let mut above = Vec::new();
    while let Some(row) = rows.next_if(|row| !sheet.is_data(row) || is_header(row)) {
        if above.len() == MOST_TITLES {
            let message = format!("none of the first {MOST_TITLES} rows {LACK}");
            return Err(sheet.fault(&above[1], message));
        }
        above.push(row);
    }
    let Some(first) = rows.peek() else {
        let row = above.get(1).ok_or(DataProblem::Empty)?;
        return Err(sheet.fault(row, format!("no row {LACK}")));
    };
    // What stands above the header is a title. A row with a number in it is a faulty sample.
    let first_width = filled(first);
    if let Some(row) = above.iter().find(|row| sheet.is_faulty_data(row, first_width)) {
        let cell = row.iter().find(|cell| sheet.number(cell).is_none()).unwrap_or_default();
        return Err(sheet.fault(row, format!("{cell:?} is not a number")));
    }
    let header = above.pop().filter(|row| filled(row) > 1).unwrap_or_default();
    let names: Vec<String> = header.iter().map(|name| tidy(name).to_lowercase()).collect();
    let width = first_width.max(filled(&header));
    let is_index = |at: &usize| names.get(*at).is_some_and(|it| INDEX_NAMES.contains(&it.as_str()));
    let is_blank = |row: &StringRecord, at: usize| row.get(at).is_none_or(|it| tidy(it).is_empty());
    // A column that is empty in the first sample is left out, and must be empty in all.
    let (unused, mut columns): (Vec<_>, Vec<_>) =
        (0..width).skip_while(is_index).partition(|&at| is_blank(first, at));
    let first = first.clone();
    let label = match label_column {
        Some(wanted) => Some(position(wanted, &names, width)?),
        None => names.iter().position(|name| LABEL_NAMES.contains(&name.as_str())),
    };
    if let Some(label) = label.filter(|label| !columns.contains(label)) {
        columns.insert(0, label);
    }
    if columns.len() < 2 {
        return Err(DataProblem::Empty);
    }

    let (mut values, mut marks) = (Vec::new(), Marks::default());
    for row in rows {
        let mut present = unused.iter().take_while(|&&at| at < row.len());
        if let Some(at) = present.find(|&&at| !is_blank(&row, at)) {
            return Err(sheet.fault(&first, format!("the cell in column {} is empty", at + 1)));
        }
        if filled(&row) > width || columns.iter().any(|&at| at >= row.len()) {
            let message = format!("the row has {} cells, but {width} are expected", filled(&row));
            return Err(sheet.fault(&row, message));
        }
        count(&[values.len() + columns.len()])?;
        for &at in &columns {
            let fault = || {
                let message = format!("{:?} in column {} is not a number", &row[at], at + 1);
                sheet.fault(&row, message)
            };
            values.push(sheet.number(&row[at]).ok_or_else(fault)?);
        }
        marks.check(&row, &columns).map_err(|message| sheet.fault(&row, message))?;
    }
    let label = match label {
        Some(label) => columns.iter().position(|&at| at == label).expect("it has been put there"),
        None => guess_label(&values, columns.len())?,
    };
    Ok(take_column(values, columns.len(), label))
}

/// The first number with a point, and the first with a comma.
#[derive(Default)]
struct Marks([Option<String>; 2]);

impl Marks {
    /// Refuses a table that has both: beside `0,5`, the number `12.000` may be twelve thousand.
    fn check(&mut self, row: &StringRecord, columns: &[usize]) -> std::result::Result<(), String> {
        for (mark, first) in ['.', ','].into_iter().zip(&mut self.0) {
            if first.is_none() && row.as_slice().contains(mark) {
                let mut cells = columns.iter().map(|&at| &row[at]);
                *first = cells.find(|cell| cell.contains(mark)).map(str::to_owned);
            }
        }
        let [Some(point), Some(comma)] = &self.0 else { return Ok(()) };
        Err(format!("{point:?} has a point and {comma:?} a comma; use one, for decimals only"))
    }
}

struct Sheet<'a> {
    text: &'a str,
    separator: u8,
}

impl Sheet<'_> {
    /// The rows that hold something other than a comment.
    fn rows(&self) -> impl Iterator<Item = StringRecord> {
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(self.separator).has_headers(false).flexible(true);
        // Valid text in memory, in rows of any length, leaves the reader nothing to fail on.
        let rows = builder.from_reader(self.text.as_bytes()).into_records().flatten();
        // A spreadsheet's error, such as #N/A, starts no comment.
        rows.filter(|row| {
            filled(row) > 0 && !(tidy(&row[0]).starts_with('#') && self.numbers(row) == 0)
        })
    }

    fn number(&self, cell: &str) -> Option<f32> {
        let cell = tidy(cell);
        let respelt = || {
            // 1,234 may as well be a thousand, unless the separator shows a decimal comma in use.
            let is_ambiguous = self.separator != b';'
                && cell
                    .split_once(',')
                    .is_some_and(|(whole, rest)| rest.len() == 3 && whole != "0");
            cell.replace(',', ".").replace('\u{2212}', "-").parse().ok().filter(|_| !is_ambiguous)
        };
        cell.parse().ok().or_else(respelt).filter(|value: &f32| value.is_finite())
    }

    /// Whether the row has two numbers or more, and no more text than numbers.
    fn is_data(&self, row: &StringRecord) -> bool {
        let cells = row.iter().filter(|cell| !tidy(cell).is_empty()).count();
        self.numbers(row) >= cells.div_ceil(2).max(2)
    }

    /// Whether a row that is no sample is as wide as one, and half numbers.
    fn is_faulty_data(&self, row: &StringRecord, width: usize) -> bool {
        !is_header(row) && filled(row) == width && 2 * self.numbers(row) >= width
    }

    fn numbers(&self, row: &StringRecord) -> usize {
        row.iter().filter_map(|cell| self.number(cell)).count()
    }

    fn fault(&self, row: &StringRecord, message: String) -> DataProblem {
        // The reader's position is that of the blank lines before the row.
        let line = row.position().map_or(0, |position| {
            let rest = self.text.bytes().skip(position.byte() as usize);
            let blanks = rest.take_while(|byte| b"\r\n".contains(byte));
            position.line() + blanks.filter(|&byte| byte == b'\n').count() as u64
        });
        DataProblem::Line { line, message }
    }
}

fn tidy(cell: &str) -> &str {
    cell.trim().trim_matches('"').trim()
}

/// The number of cells up to the last that holds something.
fn filled(row: &StringRecord) -> usize {
    row.len() - row.iter().rev().take_while(|cell| tidy(cell).is_empty()).count()
}

/// Whether the row names a label, or is `0,1,2,…` as pandas calls unnamed columns.
fn is_header(row: &StringRecord) -> bool {
    let cells = Vec::from_iter(row.iter().map(tidy).filter(|cell| !cell.is_empty()));
    let counts_up = cells.iter().enumerate().all(|(at, cell)| cell.parse() == Ok(at));
    // A short row may count up by chance, unless it starts with the blank above pandas's index.
    (counts_up && (cells.len() > 8 || tidy(&row[0]).is_empty()))
        || cells.iter().any(|cell| LABEL_NAMES.contains(&cell.to_lowercase().as_str()))
}

fn position(wanted: &str, names: &[String], width: usize) -> Result<usize> {
    let numbered = wanted.parse::<usize>().ok().filter(|at| (1..=width).contains(at));
    let named = || names.iter().position(|name| *name == wanted.to_lowercase());
    (numbered.map(|at| at - 1).or_else(named))
        .ok_or_else(|| DataProblem::LabelColumn(format!("there is no column {wanted:?}")))
}

/// The first or the last column, if just one of them holds whole numbers that differ.
fn guess_label(values: &[f32], width: usize) -> Result<usize> {
    let fits = |at: usize| {
        let column = || values.iter().skip(at).step_by(width);
        column().all(|value| value.fract() == 0.0) && column().any(|&value| value != values[at])
    };
    // An image's corner is a whole number too, but rarely a small one throughout.
    let is_small = |at: usize| values.iter().skip(at).step_by(width).all(|&value| value < 100.0);
    let is_pixel = |at: usize, other: usize| width > 64 && !is_small(at) && is_small(other);
    let last = width - 1;
    match [(0, last), (last, 0)]
        .map(|(at, other)| fits(at) && !(fits(other) && is_pixel(at, other)))
    {
        [true, false] => Ok(0),
        [false, true] => Ok(last),
        [true, true] => Err(DataProblem::LabelColumn(
            "both the first and the last column could hold the labels".into(),
        )),
        [false, false] => Err(DataProblem::LabelColumn(
            "neither the first nor the last column holds whole numbers that differ".into(),
        )),
    }
}

/// The table without `column`, and that column.
fn take_column(mut values: Vec<f32>, width: usize, column: usize) -> (Array, Array) {
    let labels: Vec<f32> = values.iter().skip(column).step_by(width).copied().collect();
    let mut columns = (0..width).cycle();
    values.retain(|_| columns.next() != Some(column));
    (Array::new(vec![labels.len(), width - 1], values), Array::new(vec![labels.len()], labels))
}
