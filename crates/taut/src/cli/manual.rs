//! `taut completions` and `taut manpages`, both made from the definition of the command line.

use std::fs;
use std::path::{Path, PathBuf};

use clap::{Args, Command};
use clap_complete::Shell;
use clap_mangen::Man;

use crate::cli::failure::{Failure, Status};
use crate::cli::output;

#[derive(Args)]
pub struct Completions {
    /// The shell that will read the script
    #[arg(value_enum, ignore_case = true)]
    shell: Shell,
}

impl Completions {
    /// Prints the script for `command`.
    pub fn print(&self, mut command: Command) -> Result<Status, Failure> {
        // The generator panics on a failed write, which a buffer never has.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "taut", &mut script);
        output::print(|out| out.write_all(&script))?;
        Ok(Status::Done)
    }
}

#[derive(Args)]
pub struct Manpages {
    /// Where to write them, such as ~/.local/share/man/man1
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl Manpages {
    /// Writes `taut.1`, and `taut-NAME.1` for each subcommand.
    pub fn write(&self, command: Command) -> Result<Status, Failure> {
        fs::create_dir_all(&self.folder).map_err(Failure::at(&self.folder))?;
        let mut command = command.disable_help_subcommand(true);
        command.build();
        write_pages(&command, &self.folder)?;
        Ok(Status::Done)
    }
}

fn write_pages(command: &Command, folder: &Path) -> Result<(), Failure> {
    let page = Man::new(command.clone()).source(concat!("taut ", env!("CARGO_PKG_VERSION")));
    output::save(&folder.join(page.get_filename()), |out| page.render(out))?;
    (command.get_subcommands().filter(|it| !it.is_hide_set()))
        .try_for_each(|subcommand| write_pages(subcommand, folder))
}
