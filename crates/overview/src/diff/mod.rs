//! `kuota diff`: what applying some manifests would do to the jobs in a cluster.

mod changes;
mod command;
mod fields;
mod future;
mod order;
mod predict;
mod provisioning;
mod render;
mod waits;

use kuota_snapshot::Notice;
use serde::Serialize;

pub use changes::Refusal;
pub use command::{Arguments, run};
pub use predict::predict;
pub use render::{render, span};

use crate::{Job, Resources};

/// The lists hold only what would not happen anyway.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diff {
    pub changes: Vec<ObjectChange>,
    pub starts: Vec<Start>,
    pub evictions: Vec<Eviction>,
    /// They would not fit even if nothing else ran.
    pub never_fit: Vec<Blocked>,
    /// Their queue would be stopped, inactive or missing.
    pub held: Vec<Blocked>,
    /// The ProvisioningRequests of jobs that hold quota now.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub provisioning: Vec<RequestChange>,
    /// ClusterQueues that would hold more than their limits or their cohort's, until jobs end.
    pub over_limit: Vec<String>,
    /// Only the queues in which some wait changes.
    pub waits: Vec<QueueWaits>,
    pub notices: Vec<Notice>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ObjectChange {
    pub api_version: String,
    pub kind: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    pub name: String,
    pub created: bool,
    /// For a new object, what differs from the defaults.
    pub fields: Vec<FieldChange>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FieldChange {
    #[serde(flatten)]
    pub field: Field,
    /// `None` stands for unset.
    pub before: Option<String>,
    pub after: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Field {
    /// Only for a field of a quota, as is the next.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub flavor: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub resource: String,
    /// Within the quota, or else within the `v1beta2` object.
    #[serde(rename = "field")]
    pub path: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Start {
    pub job: Job,
    pub cluster_queue: String,
    pub flavors: Vec<String>,
    pub resources: Resources,
    /// It gets its quota, and starts once admission checks pass.
    pub awaits_checks: bool,
    /// It runs already, and `resources` are what it gains.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub grows: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Eviction {
    pub job: Job,
    pub cluster_queue: String,
    /// `None` if its queue is drained.
    pub preempted_by: Option<Job>,
    /// The run that it loses.
    pub ran_seconds: u64,
    /// `None` if it never does, or if that is not known.
    pub restarts_in_seconds: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Blocked {
    pub job: Job,
    /// It goes on, but could not start again.
    pub running: bool,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RequestChange {
    pub job: Job,
    pub check: String,
    pub effect: RequestEffect,
    /// It runs, and goes on doing so.
    pub running: bool,
    /// No check would hold it back any more.
    pub starts: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum RequestEffect {
    Made,
    Replaced,
    Withdrawn,
}

/// How much longer the jobs that wait now would wait, if no others arrived.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct QueueWaits {
    pub cluster_queue: String,
    pub pending_workloads: usize,
    pub median: WaitChange,
    pub longest: WaitChange,
    /// Only those whose wait changes.
    pub jobs: Vec<JobWait>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct JobWait {
    pub job: Job,
    #[serde(flatten)]
    pub wait: WaitChange,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct WaitChange {
    pub before: Wait,
    pub after: Wait,
}

/// It serialises as a number, `"unknown"` or `"never"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wait {
    Seconds(u64),
    /// It waits for a job of unknown length, or for a person.
    Unknown,
    Never,
}

impl Serialize for Wait {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Seconds(seconds) => serializer.serialize_u64(*seconds),
            Self::Unknown => serializer.serialize_str("unknown"),
            Self::Never => serializer.serialize_str("never"),
        }
    }
}
