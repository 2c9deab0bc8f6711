//! The files that VNN-COMP's scoring reads, written as a run goes.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::attempt::{Answer, Attempt};
use super::benchmark::Instance;
use crate::cli::failure::Failure;
use crate::cli::output;

/// A folder with `results.csv`, and a subfolder of counterexamples for each category.
pub struct Results {
    list: PathBuf,
    rows: csv::Writer<File>,
}

impl Results {
    /// Starts an empty list in `folder`.
    pub fn create(folder: &Path) -> Result<Self, Failure> {
        fs::create_dir_all(folder).map_err(Failure::at(folder))?;
        let list = folder.join("results.csv");
        let rows = csv::Writer::from_writer(File::create(&list).map_err(Failure::at(&list))?);
        Ok(Self { list, rows })
    }

    /// The path of `results.csv`.
    pub fn path(&self) -> &Path {
        &self.list
    }

    /// Adds the row of `attempt`, after its counterexample.
    pub fn record(
        &mut self,
        category: &str,
        instance: &Instance,
        attempt: &Attempt,
    ) -> Result<(), Failure> {
        let folder = self.list.with_file_name(category);
        let file = folder.join(format!("{}.counterexample", instance.name));
        if attempt.answer == Answer::Sat {
            fs::create_dir_all(&folder).map_err(Failure::at(&folder))?;
            output::save(&file, |out| out.write_all(attempt.detail.as_bytes()))?;
        } else if let Err(error) = fs::remove_file(&file)
            && !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::InvalidFilename)
        {
            return Err(Failure::at(&file)(error));
        }
        let row = [
            inert(category),
            inert(&instance.models.to_string()),
            inert(&instance.query.to_string_lossy()),
            "0.0".to_owned(),
            attempt.answer.word().to_owned(),
            format!("{:.6}", attempt.seconds),
        ];
        let written = self.rows.write_record(row).map_err(io::Error::from);
        written.and_then(|()| self.rows.flush()).map_err(Failure::at(&self.list))
    }
}

/// The same path, spelt so that no spreadsheet takes it for a formula.
fn inert(path: &str) -> String {
    let is_formula = path.trim_start().starts_with(['=', '+', '-', '@']);
    format!("{}{path}", if is_formula { "./" } else { "" })
}
