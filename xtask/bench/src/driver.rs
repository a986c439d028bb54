//! What the benchmarks' users do: make queues, submit Jobs and end them.

use std::time::{Duration, Instant};

use kuota_sandbox::{Api, Patch};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::client::Client;
use crate::rig::Rig;
use crate::sightings::Sightings;

/// How long anything may stand still before a run is given up.
pub const PATIENCE: Duration = Duration::from_secs(600);

/// The queue that always has room.
pub const ROOMY: &str = "roomy";

pub const CLUSTER_QUEUES: &str = "/apis/kueue.x-k8s.io/v1beta2/clusterqueues";
pub const LOCAL_QUEUES: &str = "/apis/kueue.x-k8s.io/v1beta2/namespaces/load/localqueues";
pub const WORKLOADS: &str = "/apis/kueue.x-k8s.io/v1beta2/namespaces/load/workloads";
pub const FLAVORS: &str = "/apis/kueue.x-k8s.io/v1beta2/resourceflavors";
pub const JOBS: &str = "/apis/batch/v1/namespaces/load/jobs";

pub struct Driver {
    pub api: Api,
    pub client: Client,
    pub starts: Sightings,
    /// A Job's JSON, with NAME and QUEUE still to fill in.
    job: String,
}

impl Driver {
    pub async fn start(rig: &Rig) -> anyhow::Result<Self> {
        let (api, client) = (rig.plane.api().clone(), rig.client.clone());
        api.post("/api/v1/namespaces", &json!({"metadata": {"name": "load"}})).await?;
        api.post(FLAVORS, &object("ResourceFlavor", "main", json!({"nodeLabels": {"pool": "main"}}))).await?;
        let starts = Sightings::start(client.clone(), format!("{JOBS}?watch=1"), r#""suspend":false"#);
        Ok(Self { api, client, starts, job: job().to_string() })
    }

    pub async fn add_queue(&self, name: &str, slots: usize) -> anyhow::Result<()> {
        let spec = json!({"namespaceSelector": {}, "resourceGroups": resource_groups(slots)});
        self.api.post(CLUSTER_QUEUES, &object("ClusterQueue", name, spec)).await?;
        self.api.post(LOCAL_QUEUES, &object("LocalQueue", name, json!({"clusterQueue": name}))).await?;
        Ok(())
    }

    pub async fn set_quota(&self, name: &str, slots: usize) -> anyhow::Result<()> {
        let (path, patch) =
            (format!("{CLUSTER_QUEUES}/{name}"), json!({"spec": {"resourceGroups": resource_groups(slots)}}));
        retry(name, async || Ok(self.api.patch(&path, Patch::Merge, &patch).await.map(drop)?)).await
    }

    /// Tries until the Job is stored, as a user would while the webhooks are down.
    pub async fn submit(&self, name: &str, queue: &str) -> anyhow::Result<()> {
        retry(name, async || self.client.create(JOBS, self.job.replace("NAME", name).replace("QUEUE", queue)).await)
            .await
    }

    /// Submits a Job to the queue with room, and returns how long after `begin` it started.
    pub async fn time_start(&self, name: &str, begin: Instant) -> anyhow::Result<Duration> {
        self.submit(name, ROOMY).await?;
        Ok(self.starts.of(name).await? - begin)
    }

    pub async fn complete(&self, name: &str) -> anyhow::Result<()> {
        let now = format!("{:.0}", jiff::Timestamp::now());
        let conditions = ["SuccessCriteriaMet", "Complete"].map(|kind| json!({"type": kind, "status": "True"}));
        let status = json!({"succeeded": 1, "startTime": now, "completionTime": now, "conditions": conditions});
        self.api.patch(&format!("{JOBS}/{name}/status"), Patch::Merge, &json!({"status": status})).await?;
        Ok(())
    }
}

pub async fn retry<T>(what: &str, attempt: impl AsyncFn() -> anyhow::Result<T>) -> anyhow::Result<T> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match attempt().await {
            Err(_) if Instant::now() < deadline => sleep(Duration::from_millis(100)).await,
            outcome => return outcome.map_err(|error| error.context(format!("{what}: not within {PATIENCE:?}"))),
        }
    }
}

pub fn object(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": kuota_sandbox::KUEUE, "kind": kind, "metadata": {"name": name}, "spec": spec})
}

fn resource_groups(slots: usize) -> Value {
    let amounts =
        json!([{"name": "cpu", "nominalQuota": slots}, {"name": "memory", "nominalQuota": format!("{slots}Gi")}]);
    json!([{"coveredResources": ["cpu", "memory"], "flavors": [{"name": "main", "resources": amounts}]}])
}

fn job() -> Value {
    let setting = |index| json!({"name": format!("SETTING_{index}"), "value": format!("NAME-value-{index}")});
    let container = json!({
        "name": "train",
        "image": "registry.example.com/team/trainer:1.4.2",
        "command": ["python", "-m", "train", "--run=NAME"],
        "env": (0..20).map(setting).collect::<Value>(),
        "resources": {"requests": {"cpu": "1", "memory": "1Gi"}},
    });
    json!({
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": "NAME", "labels": {"kueue.x-k8s.io/queue-name": "QUEUE"}},
        "spec": {"template": {"spec": {"restartPolicy": "Never", "containers": [container]}}},
    })
}
