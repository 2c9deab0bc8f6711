//! Each way to install taut, tried as a user would in a folder outside the checkout.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use super::{Packer, Profile, capture, copy_into, z3_of};
use crate::process::{Error, run};
use crate::python::Environment;
use crate::{cargo, root};

const MODEL: &str = "cruise.nnet";
const QUERY: &str = "brakes-within-20m.vnnlib";

type Way = fn(Profile, &Path) -> Result<(), Error>;
const WAYS: [(&str, Way); 3] = [("cargo", with_cargo), ("archive", archive), ("wheel", wheel)];

/// Tries the ways named in `arguments`, or all.
pub fn check(arguments: &[OsString]) -> Result<(), Error> {
    let (profile, names) = Profile::take(arguments);
    if !names.iter().all(|name| WAYS.iter().any(|way| name == way.0)) {
        return Err(Error::Usage("check-install takes [--debug] [cargo] [archive] [wheel]".into()));
    }
    for (name, way) in WAYS {
        if names.is_empty() || names.iter().any(|it| it == name) {
            let folder = tempfile::tempdir()
                .map_err(|source| Error::Write { path: std::env::temp_dir(), source })?;
            way(profile, folder.path())?;
            println!("{name}: the example is verified");
        }
    }
    Ok(())
}

/// Installs the last commit, as that is what `--git` sees.
fn with_cargo(profile: Profile, folder: &Path) -> Result<(), Error> {
    let mut install = cargo("install");
    install.current_dir(folder).arg("--git").arg(format!("file://{}", root().display()));
    // Cargo takes a git checkout to be unchanging, so it would reuse the build of an older commit.
    install.args(["--locked", "taut", "--root", ".", "--target-dir", "build"]);
    if profile == Profile::Debug {
        let quick = ["dev.opt-level=0", "dev.debug=false", "dev.incremental=false"];
        install.arg("--debug").args(quick.map(|it| format!("--config=profile.{it}")));
    }
    run(&mut install)?;
    copy_example(folder)?;
    verifies(&folder.join("bin/taut"), folder, &["auto"])
}

fn archive(profile: Profile, folder: &Path) -> Result<(), Error> {
    let file = Packer::new(profile)?.archive()?;
    run(outside("tar", folder).args(["--strip-components=1", "-xzf"]).arg(file))?;
    let binary = folder.join("bin/taut");
    has_its_own_z3(&binary, folder)?;
    verifies(&binary, &folder.join("specs"), &["auto", "milp", "smt"])
}

fn wheel(profile: Profile, folder: &Path) -> Result<(), Error> {
    let file = Packer::new(profile)?.wheel()?;
    let environment = Environment::new(folder.join("venv"), &[])?;
    run(environment.pip_install().current_dir(folder).arg(file))?;
    copy_example(folder)?;
    let script = format!(
        "import taut\n\
         assert 'HiGHS' in taut.verify('{MODEL}', '{QUERY}', backend='milp').backend\n\
         assert taut.verify('{MODEL}', '{QUERY}', backend='smt').holds\n\
         print(taut._native.__file__)"
    );
    let module = capture(outside(environment.program("python"), folder).args(["-c", &script]))?;
    has_its_own_z3(Path::new(module.trim_end()), folder)?;
    verifies(&environment.program("taut"), folder, &["auto", "milp", "smt"])
}

fn copy_example(folder: &Path) -> Result<(), Error> {
    let specs = root().join("specs");
    [MODEL, QUERY].iter().try_for_each(|name| copy_into(folder, &specs.join(name)).map(drop))
}

fn verifies(taut: &Path, folder: &Path, backends: &[&str]) -> Result<(), Error> {
    let words = ["verify", QUERY, "--network", MODEL, "--expect", "unsat", "--backend"];
    backends.iter().try_for_each(|backend| run(outside(taut, folder).args(words).arg(backend)))
}

/// Fails unless the loader takes libz3 from within `folder`.
fn has_its_own_z3(binary: &Path, folder: &Path) -> Result<(), Error> {
    let library = z3_of(binary)?;
    println!("{} loads {}", binary.display(), library.display());
    let is_inside = matches!(
        (library.canonicalize(), folder.canonicalize()),
        (Ok(library), Ok(folder)) if library.starts_with(&folder)
    );
    is_inside.then_some(()).ok_or_else(|| Error::Usage("that is not the bundled libz3".into()))
}

/// A run in `folder` that gets no libraries or modules from the checkout.
fn outside(program: impl AsRef<Path>, folder: &Path) -> Command {
    let mut command = Command::new(program.as_ref());
    command.current_dir(folder).env_remove("LD_LIBRARY_PATH").env_remove("PYTHONPATH");
    command
}
