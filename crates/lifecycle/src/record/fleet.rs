//! Worker clusters, and the copies of Workloads and jobs that they hold.

use kuota_engine::{Name, Timestamp, Uid};

use super::{Condition, Meta, PodCounts, Priority, Verbatim};

/// The controller of the admission check, and the `managedBy` of the jobs that it sends away.
pub const MULTIKUEUE: &str = "kueue.x-k8s.io/multikueue";

/// A MultiKueueCluster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorkerCluster {
    pub source: KubeconfigSource,
    /// Its Active condition.
    pub condition: Option<Condition>,
    /// An array of the conditions that others have set.
    pub other_conditions: Option<Verbatim>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum KubeconfigSource {
    /// In Kuota's own namespace.
    Secret(Name),
    Path(Name),
    ClusterProfile,
}

/// Who makes the pods of a job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ManagedBy {
    /// Its kind has no such setting.
    #[default]
    Unstated,
    Operator,
    MultiKueue,
}

/// An object in a worker cluster that bears this manager's origin.
#[derive(Clone, Debug, PartialEq)]
pub struct Remote {
    pub meta: Meta,
    /// What it is a copy of. Kueue does not say.
    pub original: Option<Uid>,
    pub body: RemoteBody,
}

#[derive(Clone, Debug, PartialEq)]
pub enum RemoteBody {
    Workload(RemoteWorkload),
    Job(RemoteJob),
}

#[derive(Clone, Debug, PartialEq)]
pub struct RemoteWorkload {
    /// The reservation of the original that it was made for. Kueue does not say.
    pub reservation: Option<ReservationMark>,
    pub progress: RemoteProgress,
    pub priority: Priority,
    pub counts: PodCounts,
    /// `None` if the worker does not wait for pods.
    pub pods_ready: Option<bool>,
}

/// Tells the reservations of one Workload apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReservationMark {
    pub since: Timestamp,
    pub evictions: u64,
}

/// Each text is the worker's own reason.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RemoteProgress {
    Waiting(Name),
    Admitted(Timestamp),
    /// It still holds the worker's quota.
    Evicted(Name),
    Finished {
        reason: Name,
        message: Name,
    },
}

impl RemoteProgress {
    /// Whether it has finished although its job has not.
    pub(crate) fn is_abortive(&self) -> bool {
        matches!(self, Self::Finished { reason, .. } if *reason != "Succeeded" && *reason != "Failed")
    }
}

/// A job, a pod or a set.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RemoteJob {
    /// The name of its prebuilt Workload.
    pub workload: Name,
    /// See [`Job::live_spec`](super::Job::live_spec).
    pub live_spec: Option<Verbatim>,
    pub has_ended: bool,
    /// What the original's status is to be, with a digest of it. `None` if there is nothing to pass on.
    pub status: Option<(Verbatim, u64)>,
}
