//! `cargo xtask slurm`: the cluster tests, against a private Slurm of one node on loopback.

use std::ffi::OsString;
use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use crate::process::{Error, probe, run};
use crate::{cli_tests, native};

/// How long a daemon may take to come up, and the last jobs to go.
const PATIENCE: Duration = Duration::from_secs(60);

/// Runs the tests; `arguments` go to the test binary.
pub fn test(arguments: &[OsString]) -> Result<(), Error> {
    native::install_programs(&[
        ("sbatch", "slurm-wlm"),
        ("slurmd", "slurm-wlm"),
        ("munged", "munge"),
    ])?;
    let mut tests = cli_tests("slurm::")?;
    let cluster = Cluster::start()?;
    run(tests.args(arguments).env("SLURM_CONF", cluster.file("slurm.conf")).env("TAUT_SLURM", "1"))
}

/// The daemons and their folder. Dropping it stops them and removes it.
struct Cluster {
    folder: PathBuf,
    daemons: Vec<Child>,
}

impl Cluster {
    fn start() -> Result<Self, Error> {
        // Not under target/: the path of a socket must be short.
        let folder = env::temp_dir().join(format!("taut-slurm-{}", std::process::id()));
        fs::create_dir(&folder).map_err(at(&folder))?;
        let mut cluster = Self { folder, daemons: Vec::new() };
        let configuration = cluster.file("slurm.conf");
        let written = cluster.configuration().and_then(|text| fs::write(&configuration, text));
        written.map_err(at(&configuration))?;

        let folder = cluster.folder.display().to_string();
        let key = format!("--keyfile={folder}/munge.key");
        run(Command::new(program("mungekey")).args(["--create", &key]))?;
        let files =
            ["key-file=@/munge.key", "socket=@/munge", "pid-file=@/munge.pid", "seed-file=@/seed"];
        let files = files.map(|option| format!("--{}", option.replace('@', &folder)));
        cluster.launch(
            "munged",
            Command::new(program("munged"))
                .args(["--foreground", "--origin=127.0.0.1"])
                .args(files),
        )?;
        cluster.wait_until("munged", || cluster.file("munge").exists())?;
        cluster.launch("slurmctld", on_loopback("slurmctld").arg("-D"))?;
        cluster.launch("slurmd", on_loopback("slurmd").args(["-D", "-N", "node"]))?;
        let is_idle =
            || cluster.ask("sinfo", &["--noheader", "--format=%t"]) == Some("idle".into());
        cluster.wait_until("Slurm", is_idle)?;
        Ok(cluster)
    }

    /// Arrays are kept tiny, so that the tests meet their limit.
    fn configuration(&self) -> io::Result<String> {
        let free = [(); 2].map(|()| TcpListener::bind((Ipv4Addr::LOCALHOST, 0)));
        let port = |at: usize| free[at].as_ref().ok()?.local_addr().ok().map(|it| it.port());
        let (controller, node) = port(0).zip(port(1)).ok_or(io::ErrorKind::AddrNotAvailable)?;
        let (folder, user) = (self.folder.display(), probe("id", &["-un"]).unwrap_or_default());
        Ok(format!(
            "ClusterName=taut\n\
             SlurmctldHost=localhost(127.0.0.1)\n\
             SlurmctldPort={controller}\nSlurmdPort={node}\n\
             CommunicationParameters=NoCtldInAddrAny,NoInAddrAny\n\
             SlurmUser={user}\nSlurmdUser={user}\n\
             AuthType=auth/munge\nAuthInfo=socket={folder}/munge\n\
             StateSaveLocation={folder}/state\nSlurmdSpoolDir={folder}/spool\n\
             SlurmctldPidFile={folder}/slurmctld.pid\nSlurmdPidFile={folder}/slurmd.pid\n\
             ProctrackType=proctrack/linuxproc\nTaskPlugin=task/none\nMpiDefault=none\n\
             MailProg=/bin/true\nKillWait=5\nReturnToService=2\nMaxArraySize=2\n\
             SelectType=select/cons_tres\nSelectTypeParameters=CR_CPU\n\
             SchedulerParameters=batch_sched_delay=0,sched_interval=1\n\
             SlurmdParameters=config_overrides\n\
             NodeName=node NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=16\n\
             PartitionName=all Nodes=node Default=YES State=UP\n"
        ))
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    fn launch(&mut self, name: &str, command: &mut Command) -> Result<(), Error> {
        let path = self.file("daemons.log");
        let log = File::options().append(true).create(true).open(&path).map_err(at(&path))?;
        command.env("SLURM_CONF", self.file("slurm.conf")).current_dir(&self.folder);
        let daemon = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log).spawn();
        self.daemons.push(daemon.map_err(|source| Error::Start { command: name.into(), source })?);
        Ok(())
    }

    /// What a command of this cluster prints, if it succeeds.
    fn ask(&self, program: &str, arguments: &[&str]) -> Option<String> {
        let setting = format!("SLURM_CONF={}", self.file("slurm.conf").display());
        probe("env", &[&[&setting, program], arguments].concat())
    }

    fn wait_until(&self, what: &str, is_ready: impl Fn() -> bool) -> Result<(), Error> {
        let start = Instant::now();
        while !is_ready() {
            if start.elapsed() > PATIENCE {
                let log = fs::read_to_string(self.file("daemons.log")).unwrap_or_default();
                return Err(Error::Usage(format!("{what} is not ready. The log:\n{log}")));
            }
            thread::sleep(Duration::from_millis(100));
        }
        Ok(())
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // Jobs would outlive the daemons.
        if self.file("slurm.conf").exists() && self.ask("scancel", &["--partition=all"]).is_some() {
            let is_empty = || self.ask("squeue", &["--noheader"]).is_none_or(|it| it.is_empty());
            self.wait_until("the end of the jobs", is_empty).unwrap_or_else(|it| eprintln!("{it}"));
        }
        for mut daemon in self.daemons.drain(..).rev() {
            // Asked to end, a daemon takes its helpers along.
            if probe("sh", &["-c", &format!("kill {}", daemon.id())]).is_none() {
                let _ = daemon.kill();
            }
            let _ = daemon.wait();
        }
        let _ = fs::remove_dir_all(&self.folder);
    }
}

/// Slurm listens on the address of the host's name. Where that is not loopback, the daemon gets
/// a name of its own, which takes root.
fn on_loopback(daemon: &str) -> Command {
    let host = probe("uname", &["-n"]).unwrap_or_default();
    let addresses = (&*host, 0).to_socket_addrs().map(Vec::from_iter).unwrap_or_default();
    if !addresses.is_empty() && addresses.iter().all(|address| address.ip().is_loopback()) {
        return Command::new(program(daemon));
    }
    let mut command = Command::new("unshare");
    command.args(["--uts", "sh", "-c", "hostname localhost && exec \"$0\" \"$@\""]);
    command.arg(program(daemon));
    command
}

fn program(name: &str) -> PathBuf {
    native::find(name).unwrap_or_else(|| name.into())
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |source| Error::Write { path: path.to_owned(), source }
}
