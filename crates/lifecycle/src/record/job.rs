//! A job of any kind.

use kuota_engine::{Name, Shared, Timestamp, Uid};

use super::{Digests, Elastic, ManagedBy, PodSetSize, Verbatim};

/// A position in the caller's list of job kinds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct JobKind(pub u8);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Job {
    pub kind: JobKind,
    /// The name that its Workload has, or will have.
    pub workload_name: Name,
    /// Someone else makes that Workload.
    pub prebuilt: bool,
    /// It is resized by slices, and `workload_name` is that of the next.
    pub elastic: Option<Box<Elastic>>,
    /// Another controller queues it, or it needs no quota. It is known here only as a possible parent.
    pub external: bool,
    pub managed_by: ManagedBy,
    /// For one that may be sent to a worker: a JSON patch of the fields that follow it there while it runs.
    pub live_spec: Option<Verbatim>,
    /// It has been deleted, and its operator still runs pods to clean up after it.
    pub cleans_up: bool,
    pub created_at: Timestamp,
    /// Its controller, if that is of a kind that can be queued.
    pub parent: Option<Uid>,
    /// Only queued pods are watched, so such a parent that has not been seen is not queued.
    pub parent_is_pod: bool,
    /// It needs no quota for now, and keeps its Workload.
    pub on_hold: bool,
    pub queue: Option<Name>,
    pub priority_class: Option<Name>,
    pub pod_priority_class: Option<Name>,
    pub max_execution_seconds: Option<i32>,
    pub gates: Option<Name>,
    pub pod_sets: Shared<Vec<PodSetSize>>,
    pub digests: Digests,
    /// Why no Workload can be made for it.
    pub defect: Option<Name>,
    /// While it waits, all that its start needs of it, if its kind can tell.
    pub outline: Option<Verbatim>,
    pub phase: Phase,
    /// Its status still says when it last started, and its pod templates cannot change until that is cleared.
    pub has_start_time: bool,
    /// Its pod templates cannot be restored while it has active pods.
    pub restores_when_idle: bool,
    pub has_active_pods: bool,
    pub pods_ready: bool,
    /// The pods that it no longer needs, by pod set. Sets with none are left out.
    pub reclaimable: Vec<(Name, u32)>,
    pub ending: Option<Ending>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Phase {
    #[default]
    Suspended,
    Running,
    /// Suspended by a stop that has not yet restored its pod templates.
    Stopping,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ending {
    pub succeeded: bool,
    pub message: Name,
}
