//! The files that VNN-COMP's scoring reads, written as a run goes.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::attempt::{Answer, Attempt};
use super::benchmark::Instance;
use crate::cli::failure::Failure;
use crate::cli::output;

/// The list of a whole run, and its name until then.
const WHOLE: &str = "results.csv";
const PARTIAL: &str = "results.csv.partial";

/// A folder with `results.csv`, and a subfolder of counterexamples for each category.
pub struct Results {
    list: PathBuf,
    rows: csv::Writer<File>,
}

impl Results {
    /// Starts an empty list in `folder`, in place of that of an earlier run.
    pub fn create(folder: &Path) -> Result<Self, Failure> {
        fs::create_dir_all(folder).map_err(Failure::at(folder))?;
        let list = folder.join(PARTIAL);
        let rows = csv::Writer::from_writer(File::create(&list).map_err(Failure::at(&list))?);
        remove(&folder.join(WHOLE))?;
        Ok(Self { list, rows })
    }

    /// Ends the list and returns its path.
    pub fn close(self, is_whole: bool) -> Result<PathBuf, Failure> {
        let path = self.list.with_file_name(if is_whole { WHOLE } else { PARTIAL });
        // A network file system may report a full disk only when it is made to write.
        let synced = self.rows.get_ref().sync_data();
        synced.and_then(|()| fs::rename(&self.list, &path)).map_err(Failure::at(&path))?;
        Ok(path)
    }

    /// Adds the row of `attempt`, after its counterexample.
    pub fn record(&mut self, instance: &Instance, attempt: &Attempt) -> Result<(), Failure> {
        let folder = self.list.with_file_name(&instance.category);
        let file = folder.join(format!("{}.counterexample", instance.name));
        if attempt.answer != Answer::Sat {
            remove(&file)?;
        } else if !fs::read(&file).is_ok_and(|old| old == attempt.detail.as_bytes()) {
            // Replacing a file is slow, and a resumed run has most of them already.
            fs::create_dir_all(&folder).map_err(Failure::at(&folder))?;
            output::save(&file, |out| out.write_all(attempt.detail.as_bytes()))?;
        }
        let row = [
            inert(&instance.category),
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

/// Removes the file at `path`, if there is one.
pub fn remove(path: &Path) -> Result<(), Failure> {
    fs::remove_file(path).or_else(|error| match error.kind() {
        ErrorKind::NotFound | ErrorKind::InvalidFilename => Ok(()),
        _ => Err(Failure::at(path)(error)),
    })
}

/// The same path, spelt so that no spreadsheet takes it for a formula.
fn inert(path: &str) -> String {
    let is_formula =
        path.starts_with(['\t', '\r']) || path.trim_start().starts_with(['=', '+', '-', '@']);
    format!("{}{path}", if is_formula { "./" } else { "" })
}
