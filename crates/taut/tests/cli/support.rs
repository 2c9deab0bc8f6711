//! A scratch folder with small queries in it, and `taut` running there.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use tempfile::TempDir;

/// y = |x|. Normalised, it is 10·|(x - 1) / 2| + 100.
pub const ABSOLUTE: &str =
    "2,1,1,2,\n1,2,1,\n0,\n-9,\n9,\n1,100,\n2,10,\n1,\n-1,\n0,\n0,\n1,1,\n0,\n";

/// What a finished process left.
pub struct Finished {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Finished {
    fn from(output: Output) -> Self {
        Self {
            status: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Finished {
    /// Asserts the exit status.
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that standard error holds each of `phrases`.
    #[track_caller]
    pub fn says(self, phrases: &[&str]) -> Self {
        for phrase in phrases {
            assert!(self.stderr.contains(phrase), "no `{phrase}` in: {}", self.stderr);
        }
        self
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

pub struct Scratch(TempDir);

impl Scratch {
    /// A folder with `abs.nnet`, `holds.vnnlib` and `fails.vnnlib`.
    pub fn new() -> Self {
        let scratch = Self(TempDir::new().unwrap());
        scratch.write("abs.nnet", ABSOLUTE);
        scratch.write("holds.vnnlib", property(1, "(>= Y_0 1.5)"));
        scratch.write("fails.vnnlib", property(1, "(>= Y_0 0.5)"));
        scratch
    }

    /// Adds `hard.nnet` and `hard.vnnlib`: a true property that no search settles in a test's time.
    pub fn with_hard_query(self) -> Self {
        const WIDTH: usize = 60;
        const LAYERS: usize = 8;
        let line = |value: &str, count: usize| format!("{value},").repeat(count) + "\n";
        let mut text = format!("{LAYERS},{WIDTH},{WIDTH},{WIDTH},\n");
        text += &(line(&WIDTH.to_string(), LAYERS + 1) + "0,\n");
        text += &(line("-1", WIDTH) + &line("1", WIDTH));
        text += &(line("0", WIDTH + 1) + &line("1", WIDTH + 1));
        let mut weights =
            (1u64..).map(|index| format!("{:.3},", ((index * index) as f64).sin() / 4.0));
        for _ in 0..LAYERS {
            for _ in 0..WIDTH {
                text.extend(weights.by_ref().take(WIDTH));
                text.push('\n');
            }
            text += &"0,\n".repeat(WIDTH);
        }
        self.write("hard.nnet", text);
        self.write("hard.vnnlib", property(WIDTH, "(>= Y_0 30)"));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The command `taut LINE`, split at spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_taut"));
        command.args(line.split_whitespace()).current_dir(&self.0);
        command
    }

    pub fn taut(&self, line: &str) -> Finished {
        self.command(line).output().unwrap().into()
    }

    /// Starts `taut LINE` with `stuck.nnet` a pipe, and sends Ctrl-C once it is reading from that.
    #[cfg(unix)]
    pub fn interrupt_while_loading(&self, line: &str) -> Finished {
        use std::process::Stdio;

        self.make_pipe("stuck.nnet");
        let child =
            self.command(line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // Opening a pipe returns when its other end has been opened too.
        let _writer = fs::File::create(self.path("stuck.nnet")).unwrap();
        let signal = format!("kill -INT {}", child.id());
        assert!(Command::new("sh").args(["-c", &signal]).status().unwrap().success());
        child.wait_with_output().unwrap().into()
    }

    /// Makes a file whose reader waits for ever.
    #[cfg(unix)]
    pub fn make_pipe(&self, name: &str) {
        assert!(Command::new("mkfifo").arg(self.path(name)).status().unwrap().success());
    }
}

/// `size` inputs in [-1, 1], as many outputs, and one more assert.
pub fn property(size: usize, unsafe_set: &str) -> String {
    let variables = (0..size).map(|i| {
        format!(
            "(declare-const X_{i} Real) (declare-const Y_{i} Real)\n\
             (assert (>= X_{i} -1)) (assert (<= X_{i} 1))\n"
        )
    });
    variables.collect::<String>() + &format!("(assert {unsafe_set})\n")
}
