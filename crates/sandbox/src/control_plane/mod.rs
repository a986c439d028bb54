//! etcd, the API server and whatever else is started beside them, in one private folder.

mod credentials;
mod flags;
mod process;

use std::ffi::OsString;
use std::fs::Permissions;
use std::io::ErrorKind;
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Duration;

pub use rustix::process::Signal;
use serde_json::json;
use tokio::time::{Instant, sleep, timeout_at};

use crate::api::{Api, KUEUE};
use crate::error::Error;
use crate::object::holds;
use crate::programs::{Program, Programs};
use credentials::Credentials;
pub use flags::WORKLOAD_CONTROLLERS;
use process::{Janitor, Process};

/// The name of the API server's process.
pub const API_SERVER: &str = Program::ApiServer.name();

const STARTUP_LIMIT: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(100);

/// How to start a control plane.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// The API server's port; a free one if `None`.
    pub port: Option<u16>,
    /// Leave the folder, with each process's log, behind.
    pub keep_logs: bool,
    /// They come after the usual ones.
    pub api_server_flags: Vec<String>,
}

/// A running control plane. Its processes end when it is dropped, or when this process dies.
pub struct ControlPlane {
    members: Vec<Member>,
    folder: PathBuf,
    programs: Programs,
    api: Api,
    _janitor: Janitor,
}

struct Member {
    name: String,
    command: Vec<OsString>,
    in_folder: bool,
    /// `None` once it has been stopped on purpose.
    process: Option<Process>,
}

impl ControlPlane {
    /// Starts etcd and the API server, and returns when they are ready.
    pub async fn start(programs: &Programs, options: &Options) -> Result<Self, Error> {
        let mut retries = if options.port.is_some() { 0 } else { 3 };
        loop {
            match Self::start_on(free_port(options.port)?, programs, options).await {
                // Another process took the port between our look and the API server's start.
                Err(Error::PortInUse(_)) if retries > 0 => retries -= 1,
                outcome => return outcome,
            }
        }
    }

    async fn start_on(port: u16, programs: &Programs, options: &Options) -> Result<Self, Error> {
        let folder = tempfile::Builder::new()
            .prefix("kuota-sandbox-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir()
            .map_err(Error::at("create a folder in", &std::env::temp_dir()))?
            .keep();
        let disposable = if options.keep_logs { folder.join("etcd") } else { folder.clone() };
        let janitor = Janitor::spawn(&disposable).map_err(|cause| Error::system("start /bin/sh", cause))?;
        let server = format!("https://127.0.0.1:{port}");
        let credentials = Credentials::create(&folder)?;
        credentials.write_kubeconfig(&folder, &server)?;
        let api = Api::new(&server, credentials.authority_der, &credentials.token)?;
        let mut plane = Self { members: Vec::new(), folder, programs: programs.clone(), api, _janitor: janitor };
        plane.start_program(Program::Etcd, flags::etcd())?;
        plane
            .start_program(Program::ApiServer, [flags::api_server(port), options.api_server_flags.clone()].concat())?;
        match plane.await_api_server().await {
            Err(Error::Stopped { last_words, .. }) if last_words.contains("address already in use") => {
                Err(Error::PortInUse(port))
            }
            outcome => outcome.map(|()| plane),
        }
    }

    pub fn api(&self) -> &Api {
        &self.api
    }

    /// The private folder. Each process logs to `NAME.log` in it.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The administrator's kubeconfig.
    pub fn kubeconfig(&self) -> PathBuf {
        self.folder.join("kubeconfig")
    }

    /// Starts kube-controller-manager with just these controllers. Install CRDs first: its garbage collector looks
    /// for new kinds only twice a minute.
    pub fn start_builtin_controllers(&mut self, controllers: &[&str]) -> Result<(), Error> {
        self.start_program(Program::ControllerManager, flags::controller_manager(controllers))
    }

    pub fn start_scheduler(&mut self) -> Result<(), Error> {
        self.start_program(Program::Scheduler, flags::scheduler())
    }

    /// Starts `command` with `KUBECONFIG` set, in place of any process of that name.
    pub fn spawn(&mut self, name: &str, command: impl IntoIterator<Item: Into<OsString>>) -> Result<(), Error> {
        self.add(name, command.into_iter().map(Into::into).collect(), false)
    }

    /// The id of a process that has not been stopped.
    pub fn process_id(&mut self, name: &str) -> Result<u32, Error> {
        Ok(self.running(name)?.id())
    }

    /// Ends a process with SIGKILL, and returns when it is gone.
    pub fn kill(&mut self, name: &str) -> Result<(), Error> {
        self.member(name)?.process = None;
        Ok(())
    }

    /// Sends a signal, such as `STOP` or `CONT`. To end a process by a signal, follow with [`Self::await_exit`].
    pub fn signal(&mut self, name: &str, signal: Signal) -> Result<(), Error> {
        self.running(name)?.signal(signal).map_err(|cause| Error::system(format!("signal {name}"), cause))
    }

    /// Waits for a process that is expected to end, so that its end does not count as a failure.
    pub async fn await_exit(&mut self, name: &str) -> Result<ExitStatus, Error> {
        loop {
            if let Some(status) = self.running(name)?.exit_status() {
                return self.kill(name).map(|()| status);
            }
            sleep(POLL).await;
        }
    }

    /// Starts a process again with the same command, killing it first if it still runs.
    pub fn restart(&mut self, name: &str) -> Result<(), Error> {
        let (folder, kubeconfig, log) = (self.folder.clone(), self.kubeconfig(), self.log(name));
        let member = self.member(name)?;
        member.process = None;
        let process = Process::spawn(&member.command, member.in_folder.then_some(&folder), &kubeconfig, &log);
        member.process = Some(process.map_err(|cause| Error::system(format!("start {name}"), cause))?);
        Ok(())
    }

    /// Like [`Self::restart`], with these arguments added from now on.
    pub fn restart_with(&mut self, name: &str, arguments: &[&str]) -> Result<(), Error> {
        self.member(name)?.command.extend(arguments.iter().map(Into::into));
        self.restart(name)
    }

    /// Resolves when a process has ended that was not told to.
    pub async fn failure(&mut self) -> Error {
        loop {
            let mut members = self.members.iter_mut();
            let ended = members.find_map(|member| Some((member.process.as_mut()?.exit_status()?, member.name.clone())));
            if let Some((status, name)) = ended {
                return Error::Stopped { last_words: process::last_words(&name, &self.log(&name)), name, status };
            }
            sleep(POLL).await;
        }
    }

    pub async fn await_api_server(&mut self) -> Result<(), Error> {
        let api = self.api.clone();
        self.poll(API_SERVER, || async {
            // A failing answer lists every check, and only the failed ones are of interest.
            let failed =
                |report: &str| report.lines().filter(|line| !line.starts_with("[+]")).collect::<Vec<_>>().join(", ");
            api.get("/readyz").await.map(drop).map_err(|error| failed(&error.message))
        })
        .await
    }

    /// Returns once a queueing controller, called `name` in errors, has accepted a new ClusterQueue and reported
    /// on it. By then its API and webhooks are in place.
    pub async fn await_controller(&mut self, name: &str) -> Result<(), Error> {
        let api = self.api.clone();
        let probe = format!("probe-{}", credentials::random_hex()?);
        let queues = format!("/apis/{KUEUE}/clusterqueues");
        let path = format!("{queues}/{probe}");
        let queue = json!({"apiVersion": KUEUE, "kind": "ClusterQueue", "metadata": {"name": probe}, "spec": {}});
        self.poll(name, || async {
            let stored = match api.get(&path).await {
                Err(error) if error.code == Some(404) => api.post(&queues, &queue).await,
                outcome => outcome,
            };
            let stored = stored.map_err(|error| format!("a ClusterQueue could not be created ({error})"))?;
            holds(&stored, "Active").ok_or("it did not report on a new ClusterQueue")?;
            api.delete(&path, &json!({})).await.map(drop).map_err(|error| error.message)
        })
        .await
    }

    async fn poll<F>(&mut self, name: &str, attempt: impl Fn() -> F) -> Result<(), Error>
    where
        F: Future<Output = Result<(), String>>,
    {
        let mut cause = "it did not answer".to_owned();
        let attempts = timeout_at(Instant::now() + STARTUP_LIMIT, async {
            while let Err(problem) = attempt().await {
                cause = problem;
                sleep(POLL).await;
            }
        });
        let outcome = tokio::select! {
            error = self.failure() => return Err(error),
            outcome = attempts => outcome,
        };
        outcome.map_err(|_| Error::NotReady { name: name.to_owned(), seconds: STARTUP_LIMIT.as_secs(), cause })
    }

    fn start_program(&mut self, program: Program, flags: Vec<String>) -> Result<(), Error> {
        let path = self.programs.path(program).into();
        self.add(program.name(), std::iter::once(path).chain(flags.into_iter().map(Into::into)).collect(), true)
    }

    fn add(&mut self, name: &str, command: Vec<OsString>, in_folder: bool) -> Result<(), Error> {
        self.members.retain(|member| member.name != name);
        self.members.push(Member { name: name.to_owned(), command, in_folder, process: None });
        self.restart(name)
    }

    fn member(&mut self, name: &str) -> Result<&mut Member, Error> {
        self.members.iter_mut().find(|member| member.name == name).ok_or_else(|| Error::UnknownProcess(name.into()))
    }

    fn running(&mut self, name: &str) -> Result<&mut Process, Error> {
        self.member(name)?.process.as_mut().ok_or_else(|| Error::UnknownProcess(name.into()))
    }

    fn log(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}.log"))
    }
}

impl Drop for ControlPlane {
    fn drop(&mut self) {
        // Clients go before their servers, so that kept logs do not end in connection errors.
        while self.members.pop().is_some() {}
    }
}

fn free_port(wanted: Option<u16>) -> Result<u16, Error> {
    let wanted = wanted.unwrap_or(0);
    match TcpListener::bind((Ipv4Addr::LOCALHOST, wanted)).and_then(|listener| listener.local_addr()) {
        Ok(address) => Ok(address.port()),
        Err(error) if error.kind() == ErrorKind::AddrInUse => Err(Error::PortInUse(wanted)),
        Err(error) => Err(Error::system(format!("listen on port {wanted} of 127.0.0.1"), error)),
    }
}
