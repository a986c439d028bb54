//! The life of a Workload.

mod case;
mod draft;
mod entries;
mod handover;
mod inputs;
mod line;
mod outset;
mod placement;
mod plan;
mod provisioned;
mod proviso;
mod reclaim;
mod reserved;
mod unreserved;
mod workers;

pub use case::{Case, Impediment, Title};
pub(crate) use entries::{Claim, Comparison, Excuse, Preemption, WorkloadEntry, Workloads};
pub(crate) use line::Bar;
pub use outset::{OpenWorkload, Outset, Situation};

/// The reason for which a workload in line has no quota.
pub(crate) const PENDING: &str = "Pending";
/// The reason for which a workload that needs no quota for now has none.
pub(crate) const ON_HOLD: &str = "OnHold";
/// Well below what a condition may hold, since every waiting workload stores one.
pub(crate) const LONGEST_MESSAGE: usize = 4096;

/// Reasons for eviction.
pub(crate) mod evicted {
    pub const PREEMPTED: &str = "Preempted";
    pub const PODS_READY_TIMEOUT: &str = "PodsReadyTimeout";
    pub const ADMISSION_CHECK: &str = "AdmissionCheck";
    pub const CLUSTER_QUEUE_STOPPED: &str = "ClusterQueueStopped";
    pub const LOCAL_QUEUE_STOPPED: &str = "LocalQueueStopped";
    pub const NODE_FAILURES: &str = "NodeFailures";
    /// Pods that it had given back run again, and their quota has gone to others.
    pub const QUOTA_EXCEEDED: &str = "QuotaExceeded";
    pub const DEACTIVATED: &str = "Deactivated";
    /// Followed by the cause, when it was not a person who deactivated the workload.
    pub const DEACTIVATED_DUE_TO: &str = "DeactivatedDueTo";
}
