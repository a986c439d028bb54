//! Notices a job that is in both workers at once.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use kuota_sandbox::{Api, Change};
use serde_json::Value;
use tokio::task::JoinSet;

/// Each with what the jobs of `team.rs` are called there. A Job that is being deleted stays until its pods have gone.
const COLLECTIONS: [(&str, &str, &str); 3] = [
    ("/apis/batch/v1", "jobs", "job"),
    ("/apis/jobset.x-k8s.io/v1alpha2", "jobsets", "set"),
    ("/api/v1", "pods", "group"),
];

#[derive(Default)]
pub struct Findings {
    /// `namespace/name` of every job that a worker was sent.
    pub sent: BTreeSet<String>,
    pub doubled: BTreeSet<String>,
}

pub struct Auditor {
    pub findings: Arc<Mutex<Findings>>,
    _tasks: JoinSet<()>,
}

impl Auditor {
    pub fn start([east, west]: [&Api; 2]) -> Self {
        let (findings, mut tasks) = (Arc::default(), JoinSet::new());
        for (own, other) in [(east, west), (west, east)] {
            for collection in COLLECTIONS {
                tasks.spawn(follow([own.clone(), other.clone()], collection, Arc::clone(&findings)));
            }
        }
        Self { findings, _tasks: tasks }
    }
}

/// Two watches have no common order. So an arrival counts if the other worker has the job, and this one still has it after.
async fn follow([own, other]: [Api; 2], (root, plural, name): (&str, &str, &str), findings: Arc<Mutex<Findings>>) {
    let selector = format!("?labelSelector=kueue.x-k8s.io/multikueue-origin%3Dmultikueue,job%3D{name}");
    let (mut watch, mut seen) = (own.watch(&format!("{root}/{plural}")), BTreeSet::new());
    loop {
        let Change::Stored(Value::Object(object)) = watch.next().await else { continue };
        let (uid, labels) = (&object["metadata"]["uid"], &object["metadata"]["labels"]);
        if labels["job"] != name
            || labels["kueue.x-k8s.io/multikueue-origin"].is_null()
            || !seen.insert(uid.to_string())
        {
            continue;
        }
        let namespace = object["metadata"]["namespace"].as_str().expect("a namespace");
        let path = format!("{root}/namespaces/{namespace}/{plural}{selector}");
        let list = async |api: &Api| api.get(&path).await.ok().and_then(|list| list["items"].as_array().cloned());
        let is_doubled = list(&other).await.is_some_and(|items| !items.is_empty())
            && list(&own).await.into_iter().flatten().any(|item| item["metadata"]["uid"] == *uid);
        let (title, mut findings) = (format!("{namespace}/{name}"), findings.lock().expect("no holder panics"));
        findings.doubled.extend(is_doubled.then(|| title.clone()));
        findings.sent.insert(title);
    }
}
