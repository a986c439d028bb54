//! A control plane for one test, with Kuota attached.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::ops::{Deref, DerefMut};
use std::{env, fs, thread};

use kuota_sandbox::{ControlPlane, Options};
use serde_json::{Value, json};
use tokio::net::TcpSocket;
use tokio::sync::SemaphorePermit;

use crate::KUOTA;
use crate::machine::slot;
pub use crate::machine::{programs, reserve_port};
use crate::scenario::Player;

/// The process name of the Kuota that [`Cluster::start`] starts.
pub const CONTROLLER: &str = "kuota";

/// A `leaderElection` whose lease outlasts any stall and any wait of a test, so it moves only if it is handed over.
pub fn long_lease() -> Value {
    json!({"leaderElect": true, "leaseDuration": "10m", "renewDeadline": "9m"})
}

/// Dereferences to its [`ControlPlane`], which kills, signals and restarts processes by name.
pub struct Cluster {
    plane: ControlPlane,
    controllers: BTreeSet<String>,
    /// Keeps the API server's port while it is down.
    _reservation: TcpSocket,
    _slot: Option<SemaphorePermit<'static>>,
}

impl Cluster {
    /// A cluster in which Kuota is serving with `config`, the body of a Configuration. As in every scenario,
    /// only the garbage collector and role aggregation run beside it.
    pub async fn start(config: &Value) -> Self {
        let mut cluster = Self::without_kuota().await;
        cluster.start_kuota(CONTROLLER, config).await;
        cluster.start_housekeeping();
        cluster
    }

    /// Just etcd and the API server.
    pub async fn without_kuota() -> Self {
        Self::with_flags(Vec::new()).await
    }

    /// The same, with more flags for the API server.
    pub async fn with_flags(api_server_flags: Vec<String>) -> Self {
        Self::in_slot(Some(slot().await), api_server_flags).await
    }

    /// Just etcd and an API server, which share this one's slot: a test that waited for more could wait for ever.
    pub async fn neighbour(&self) -> Self {
        Self::in_slot(None, Vec::new()).await
    }

    async fn in_slot(slot: Option<SemaphorePermit<'static>>, api_server_flags: Vec<String>) -> Self {
        let (programs, (port, reservation)) = (programs().await, reserve_port());
        let keep_logs = env::var_os("KUOTA_E2E_KEEP_LOGS").is_some();
        let options = Options { port: Some(port), keep_logs, api_server_flags };
        let plane = ControlPlane::start(&programs, &options).await.unwrap_or_else(|error| panic!("{error}"));
        if options.keep_logs {
            println!("Logs are kept in {}", plane.folder().display());
        }
        Self { plane, controllers: BTreeSet::new(), _reservation: reservation, _slot: slot }
    }

    /// Starts a Kuota as the process `name`, and waits until the cluster is served, be it by another of them.
    /// Leader election is off unless `config` has `leaderElection`.
    pub async fn start_kuota(&mut self, name: &str, config: &Value) {
        self.start_kuota_with(name, config, &[]).await;
    }

    pub async fn start_kuota_with(&mut self, name: &str, config: &Value, arguments: &[&OsStr]) {
        let mut full = json!({
            "apiVersion": "config.kueue.x-k8s.io/v1beta2",
            "kind": "Configuration",
            "integrations": {"frameworks": ["batch/job"]},
            "leaderElection": {"leaderElect": false},
        });
        for (key, value) in config.as_object().expect("the body of a Configuration") {
            full[key] = value.clone();
        }
        let file = self.folder().join(format!("{name}.yaml"));
        fs::write(&file, full.to_string()).expect("the cluster's folder is writable");
        let command = [KUOTA, "run", "--standalone", "--config"].map(OsStr::new).into_iter().chain([file.as_os_str()]);
        self.spawn(name, command.chain(arguments.iter().copied())).unwrap_or_else(|error| panic!("{error}"));
        self.controllers.insert(name.to_owned());
        self.await_controller(name).await.unwrap_or_else(|error| panic!("{error}"));
    }

    pub fn start_housekeeping(&mut self) {
        let controllers = ["garbage-collector-controller", "clusterrole-aggregation-controller"];
        self.start_builtin_controllers(&controllers).unwrap_or_else(|error| panic!("{error}"));
    }

    /// Performs `steps`, a YAML list in the scenario format in which `${id}` and the default namespace are `id`.
    pub async fn play(&mut self, id: &str, steps: &str) {
        let steps: Vec<Value> = crate::scenario::parse_yaml(steps).unwrap_or_else(|error| panic!("{error}"));
        let player = Player::new(self.api().clone(), id);
        tokio::select! {
            outcome = player.play(&steps) => outcome.unwrap_or_else(|failure| panic!("{failure}")),
            error = self.failure() => panic!("{error}"),
        }
    }

    /// Shows the end of each Kuota's log among the test's output.
    pub fn print_logs(&self) {
        for name in &self.controllers {
            let log = fs::read_to_string(self.folder().join(format!("{name}.log"))).unwrap_or_default();
            let lines: Vec<_> = log.lines().collect();
            println!("The end of {name}.log:\n{}", lines[lines.len().saturating_sub(30)..].join("\n"));
        }
    }
}

impl Deref for Cluster {
    type Target = ControlPlane;

    fn deref(&self) -> &ControlPlane {
        &self.plane
    }
}

impl DerefMut for Cluster {
    fn deref_mut(&mut self) -> &mut ControlPlane {
        &mut self.plane
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if thread::panicking() {
            self.print_logs();
        }
    }
}
