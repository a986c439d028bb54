//! A manager and two workers, set up as `examples/multikueue/` has it.

use std::path::PathBuf;

use futures::future::join_all;
use kuota_sandbox::{Api, Patch};
use serde_json::{Value, json};

use super::auditor::Auditor;
use super::relay::Relay;
use super::team::play;
use crate::cluster::{CONTROLLER, Cluster};
use crate::crds::{self, read_objects};
use crate::frameworks::{Case, Example};
use crate::repository;

pub const JOB_SETS: (&str, &str) = ("jobset.x-k8s.io/v1alpha2", "JobSet");
const BUILT_IN: [&str; 3] = ["garbage-collector-controller", "job-controller", "statefulset-controller"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Worker {
    /// Its kubeconfig is in a Secret. It starts without any framework's CRD.
    East,
    /// Its kubeconfig is a file.
    West,
}

impl Worker {
    pub fn name(self) -> &'static str {
        ["east", "west"][self as usize]
    }

    pub fn other(self) -> Self {
        [Self::West, Self::East][self as usize]
    }
}

pub struct Fleet {
    pub manager: Cluster,
    workers: [Cluster; 2],
    relays: [Relay; 2],
    pub auditor: Auditor,
}

/// With every kind that can be queued. A Widget is queued by a controller of its own.
fn configuration(multi_kueue: &Value) -> Value {
    let kinds = kuota_jobs::kinds().iter().map(|kind| kind.identity().framework).filter(|it| !it.contains("spark"));
    let others = ["pod", "deployment", "statefulset", "leaderworkerset.x-k8s.io/leaderworkerset"];
    json!({"integrations": {"frameworks": kinds.chain(others).collect::<Vec<_>>()}, "multiKueue": multi_kueue})
}

impl Fleet {
    /// The workers have a Job controller and no nodes, so a pod stays until a test ends it.
    pub async fn start() -> Self {
        let mut manager = Cluster::without_kuota().await;
        let (mut east, mut west) = tokio::join!(manager.neighbour(), manager.neighbour());
        let start = async |cluster: &mut Cluster, has_crds: bool| {
            if has_crds {
                let files = Case::all().into_iter().map(|case| case.file).chain(["leaderworkerset".to_owned()]);
                join_all(files.map(async |file| Example::read(&file).install_crds(cluster.api()).await)).await;
                crds::install(cluster.api(), "example.org/v1", "Widget", true).await;
            }
            cluster.start_kuota(CONTROLLER, &configuration(&json!({"gcInterval": "1s"}))).await;
            cluster.start_builtin_controllers(&BUILT_IN).expect("the controllers start");
            cluster.play("default", "- create: [{kind: ResourceFlavor, metadata: {name: main}}]").await;
        };
        tokio::join!(start(&mut manager, true), start(&mut east, false), start(&mut west, true));
        let relay = async |worker: &Cluster| {
            let kubeconfig = worker.portable_kubeconfig().expect("a kubeconfig");
            Relay::to(kubeconfig["clusters"][0]["cluster"]["server"].as_str().expect("a server")).await
        };
        let (relays, auditor) = ([relay(&east).await, relay(&west).await], Auditor::start([east.api(), west.api()]));
        let fleet = Self { manager, workers: [east, west], relays, auditor };
        for worker in [Worker::East, Worker::West] {
            let objects = read_objects(&repository("examples/multikueue/worker.yaml"));
            play(fleet.api(worker), "kueue-system", json!([{"create": objects}])).await;
            fleet.give_credential(worker, "multikueue").await;
        }
        let mut objects = read_objects(&repository("examples/multikueue/manager.yaml"));
        objects[1]["spec"]["clusterSource"]["kubeConfig"]["location"] = json!(fleet.kubeconfig_file());
        play(fleet.manager.api(), "default", json!([{"create": objects}])).await;
        fleet.await_connection(Worker::East, "Active").await;
        fleet.await_connection(Worker::West, "Active").await;
        fleet
    }

    pub fn api(&self, worker: Worker) -> &Api {
        self.workers[worker as usize].api()
    }

    pub fn relay(&self, worker: Worker) -> &Relay {
        &self.relays[worker as usize]
    }

    /// Kills the manager's Kuota, and starts one with this `multiKueue` section.
    pub async fn restart_manager(&mut self, multi_kueue: Value) {
        self.manager.kill(CONTROLLER).expect("it was started");
        self.manager.start_kuota(CONTROLLER, &configuration(&multi_kueue)).await;
    }

    /// The garbage collector would take half a minute to notice a new kind.
    pub fn restart_builtin_controllers(&mut self, worker: Worker) {
        self.workers[worker as usize].start_builtin_controllers(&BUILT_IN).expect("the controllers start");
    }

    /// Leads through the worker's relay.
    pub async fn kubeconfig(&self, worker: Worker, account: &str) -> Value {
        let path = format!("/api/v1/namespaces/kueue-system/serviceaccounts/{account}/token");
        let request = self.api(worker).post(&path, &json!({"spec": {}})).await.expect("a token");
        let mut kubeconfig = self.workers[worker as usize].portable_kubeconfig().expect("a kubeconfig");
        kubeconfig["clusters"][0]["cluster"]["server"] = self.relay(worker).server.as_str().into();
        kubeconfig["users"][0]["user"] = json!({"token": request["status"]["token"]});
        kubeconfig
    }

    pub async fn give_credential(&self, worker: Worker, account: &str) {
        let kubeconfig = self.kubeconfig(worker, account).await;
        match worker {
            Worker::East => self.store_kubeconfig(worker.name(), &kubeconfig).await,
            Worker::West => {
                let draft = self.kubeconfig_file().with_extension("new");
                std::fs::write(&draft, kubeconfig.to_string()).expect("the cluster's folder is writable");
                std::fs::rename(draft, self.kubeconfig_file()).expect("the cluster's folder is writable");
            }
        }
    }

    pub async fn store_kubeconfig(&self, name: &str, kubeconfig: &Value) {
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": {"kubeconfig": kubeconfig.to_string()}});
        let path = format!("/api/v1/namespaces/kueue-system/secrets/{name}?fieldManager=test&force=true");
        self.manager.api().patch(&path, Patch::Apply, &secret).await.expect("a valid Secret");
    }

    /// Waits for the worker's Active condition to have this reason.
    pub async fn await_connection(&self, worker: Worker, reason: &str) {
        let status = if reason == "Active" { "True" } else { "False" };
        let pattern = json!({"status": {"conditions": [{"type": "Active", "status": status, "reason": reason}]}});
        let step = json!({"expect": {"kind": "MultiKueueCluster", "name": worker.name()}, "match": pattern});
        play(self.manager.api(), "default", json!([step])).await;
    }

    fn kubeconfig_file(&self) -> PathBuf {
        self.manager.folder().join("west.kubeconfig")
    }
}
