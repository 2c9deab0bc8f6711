//! A CSV list of instances, as an editor or a spreadsheet saves it.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::cli::failure::Failure;
use crate::cli::output;

/// Room for about a million instances.
const MOST_MEGABYTES: u64 = 128;
/// Of two that fit equally well, the later is taken.
const SEPARATORS: [u8; 4] = [b'|', b'\t', b';', b','];

/// One instance's line, with its cells in the order asked for. A missing cell is empty.
pub struct Row<const N: usize> {
    pub line: usize,
    pub cells: [String; N],
}

/// Reads `columns`, each given by the names that a header may call it.
///
/// The list starts at the first row that names a model or a property. A header above it places
/// the columns; without one the filled cells come in order, and the last column takes the rest.
pub fn read<const N: usize>(path: &Path, columns: [&[&str]; N]) -> Result<Vec<Row<N>>, Failure> {
    let text = read_text(path).map_err(Failure::at(path))?;
    let width = |separator: &u8| {
        records(&text, *separator).find(|(_, cells)| names_a_file(cells)).map(|row| row.1.len())
    };
    let separator = SEPARATORS.into_iter().max_by_key(width).unwrap_or(b',');

    let mut records = records(&text, separator).peekable();
    let mut places = None;
    while let Some((line, cells)) = records.next_if(|(_, cells)| !names_a_file(cells)) {
        let header = columns.map(|names| {
            cells.iter().position(|cell| names.iter().any(|name| has_word(cell, name)))
        });
        if header[0].is_some() && header[1].is_some() && header[0] != header[1] {
            places = Some(header);
        } else {
            output::note(format_args!("{}: line {line} is taken as a title", path.display()));
        }
    }
    let rows: Vec<_> = records
        .map(|(line, mut cells)| {
            cells.retain(|cell| places.is_some() || !cell.is_empty());
            let cell = |column: usize| match places {
                Some(places) => places[column].and_then(|place| cells.get(place)).cloned(),
                None if column + 1 == N => cells.get(column..).map(|rest| rest.join(",")),
                None => cells.get(column).cloned(),
            };
            Row { line, cells: std::array::from_fn(|column| cell(column).unwrap_or_default()) }
        })
        .collect();
    if rows.is_empty() {
        let problem = io::Error::other("no row names an .onnx, .nnet or .vnnlib file");
        return Err(Failure::at(path)(problem));
    }
    Ok(rows)
}

/// Blames `problem` on a line of the file at `path`.
pub fn fault(path: &Path, line: usize, problem: impl Display) -> Failure {
    Failure::Line { path: path.to_owned(), line, problem: problem.to_string() }
}

fn read_text(path: &Path) -> io::Result<String> {
    let most_bytes = MOST_MEGABYTES << 20;
    let text = io::read_to_string(File::open(path)?.take(most_bytes + 1))?;
    if text.len() as u64 > most_bytes {
        return Err(io::Error::other(format!("larger than the limit of {MOST_MEGABYTES} MB")));
    }
    Ok(text)
}

/// The rows that hold something, with their line numbers and without trailing empty cells.
fn records(text: &str, separator: u8) -> impl Iterator<Item = (usize, Vec<String>)> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true);
    // Valid text in memory, in rows of any length, leaves the reader nothing to fail on.
    builder.from_reader(text.as_bytes()).into_records().flatten().filter_map(|record| {
        // The reader's position is that of the blank lines before the row.
        let position = record.position()?;
        let blanks = text[position.byte() as usize..].bytes().take_while(|c| b"\r\n".contains(c));
        let line = position.line() as usize + blanks.filter(|&c| c == b'\n').count();
        let tidy = |cell: &str| cell.trim().trim_matches('"').to_owned();
        let mut cells: Vec<String> = record.iter().map(tidy).collect();
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        (!cells.first()?.starts_with('#')).then_some((line, cells))
    })
}

fn names_a_file(cells: &[String]) -> bool {
    cells.iter().any(|cell| {
        let name = cell.to_ascii_lowercase();
        let name = name.trim_end_matches(".gz");
        [".onnx", ".nnet", ".vnnlib"].iter().any(|extension| name.ends_with(extension))
    })
}

fn has_word(cell: &str, word: &str) -> bool {
    cell.split(|c: char| !c.is_alphanumeric()).any(|part| part.eq_ignore_ascii_case(word))
}
