//! An explanation as the API serves it. Every `message` is for people, and may be reworded in any release.

use kuota_api::{Quantity, Time};
use serde::{Deserialize, Serialize};

pub const API_VERSION: &str = "visibility.kuota.dev/v1alpha1";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Explanation {
    pub api_version: String,
    pub kind: String,
    pub metadata: Metadata,
    pub subject: Reference,
    pub state: State,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<Time>,
    /// It would not fit even if nothing else ran.
    pub can_never_run: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workload: Option<Workload>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<Place>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub assignment: Vec<PodSet>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub eviction: Option<Eviction>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub terms: Option<Terms>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub provisioning: Vec<Provisioning>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dispatch: Option<Dispatch>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub blockers: Vec<Blocker>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub holders: Vec<Holder>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub remedies: Vec<Remedy>,
    /// The search for remedies used up its allowance of work, so there may be more.
    pub search_cut_short: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimate: Option<Estimate>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Metadata {
    pub name: String,
    pub namespace: String,
    /// The moment that it describes.
    pub creation_timestamp: Time,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reference {
    pub kind: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    pub name: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum State {
    /// It has no Workload.
    NotQueued,
    /// It has a Workload, which is not in line.
    Held,
    Pending,
    QuotaReserved,
    Admitted,
    /// It still holds its quota.
    Evicted,
    Finished,
    /// One of a later release.
    #[default]
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Workload {
    pub name: String,
    /// How many the subject has, of which this one has waited longest.
    pub of: usize,
    pub priority: i32,
    /// The Workload under which an elastic job runs while this one waits for the difference.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaces: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub local_queue: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster_queue: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cohort: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Place {
    pub ahead_in_cluster_queue: usize,
    pub ahead_in_local_queue: usize,
    pub waiting_in_cluster_queue: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PodSet {
    pub name: String,
    pub count: u32,
    pub flavors: Vec<String>,
    /// Where its pods have been put, for people.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub placement: Option<String>,
}

/// The request for nodes that one provisioning check has made, or will make.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Provisioning {
    pub check: String,
    pub request: String,
    pub attempt: u32,
    /// The attempt whose failure deactivates the workload.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_attempt: Option<u32>,
    pub state: String,
    pub message: String,
    /// The autoscaler's own words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub silent_since: Option<Time>,
    /// When a silence costs the workload its quota.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gives_up_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_at: Option<Time>,
}

/// How it fares with the worker clusters of a MultiKueue check.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Dispatch {
    pub check: String,
    /// The worker that has been chosen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
    /// That one, or else all that there is something to say of.
    pub workers: Vec<Worker>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Worker {
    pub name: String,
    /// It begins with the name.
    pub message: String,
}

/// Those of its present run, under a QueuePolicy.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Terms {
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub safe_within_queue_until: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub safe_from_reclaim_until: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ends_by: Option<Time>,
    pub over_budget: bool,
}

/// The latest one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Eviction {
    pub reason: String,
    pub message: String,
    /// Not known once it has been admitted again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preemptor: Option<Reference>,
    /// How often it has been evicted, for any reason.
    pub count: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Blocker {
    pub reason: String,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod_set: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flavor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quota: Option<Shortage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub room: Option<Room>,
    /// When a guarantee ends, a reservation begins or a budget is renewed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Time>,
}

/// What a flavor's nodes have for a pod set, in pods.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Room {
    /// The level of which one domain must hold them all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub level: Option<String>,
    /// The domain that `free` is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub roomiest: Option<String>,
    pub needed: u32,
    pub free: u32,
    /// What would be free if no placed workload ran.
    pub capacity: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shortage {
    /// With what its earlier pod sets take from the same flavor.
    pub needed: Quantity,
    /// Borrowing included.
    pub free: Quantity,
    /// What would be free if nothing ran.
    pub capacity: Quantity,
}

/// One workload, or the total of some that are not named.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Holder {
    pub flavor: String,
    pub resource: String,
    pub amount: Quantity,
    pub workloads: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<Reference>,
    /// `None` for a total over the rest of the cohort.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster_queue: Option<String>,
}

/// Changes that together let it start. With none, it starts by itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Remedy {
    pub message: String,
    pub changes: Vec<Change>,
    /// What it would then get.
    pub assignment: Vec<PodSet>,
    /// How many workloads it would preempt.
    pub preempts: usize,
    /// False if the search for a smaller change was cut short.
    pub minimal: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all_fields = "camelCase")]
pub enum Change {
    Activate,
    ResumeLocalQueue,
    ResumeClusterQueue,
    PodCount {
        pod_set: String,
        to: u32,
    },
    /// For each pod.
    Request {
        pod_set: String,
        resource: String,
        to: Quantity,
    },
    Priority {
        to: i32,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        class: Option<String>,
    },
    Tolerate {
        pod_set: String,
        key: String,
        value: String,
        effect: String,
    },
    /// The node selector and the required node affinity go.
    AcceptAnyNode {
        pod_set: String,
    },
    /// In place of the level that it requires.
    Topology {
        pod_set: String,
        level: String,
        /// Or else preferred.
        required: bool,
    },
    /// Of what is left to run.
    MaximumExecutionTime {
        seconds: u64,
    },
    BestEffortFIFO,
    /// `owner` and `to` are left out where they are another tenant's.
    Raise {
        field: Field,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        owner: Option<Reference>,
        flavor: String,
        resource: String,
        by: Quantity,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        to: Option<Quantity>,
    },
    /// These finish or are deleted, and so do `others` that are not named.
    End {
        owners: Vec<Reference>,
        others: usize,
    },
    /// One of a later release.
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Field {
    NominalQuota,
    BorrowingLimit,
    LendingLimit,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Estimate {
    /// `None` if it is unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start: Option<Time>,
    pub message: String,
    /// How many workloads are taken to end before then at their maximum execution time.
    pub declared_limits: usize,
    /// How many are taken to end before then after a run time seen in their queue.
    pub seen_run_times: usize,
    /// How many are taken to run on, since they have neither.
    pub unknown_run_times: usize,
}

impl std::fmt::Display for Reference {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(out, "{} {}{slash}{}", self.kind, self.namespace, self.name)
    }
}

impl Blocker {
    pub(crate) fn plain(reason: &str, message: impl Into<String>) -> Self {
        Self { reason: reason.to_owned(), message: message.into(), ..Self::default() }
    }
}
