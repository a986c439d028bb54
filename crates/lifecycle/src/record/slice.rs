//! What elastic jobs and their slices have beyond other jobs and Workloads.

use kuota_engine::Name;

/// The reasons for which a slice is finished while its job goes on.
pub const SLICE_REPLACED: &str = "WorkloadSliceReplaced";
pub const OUT_OF_SYNC: &str = "OutOfSync";

/// By pod set, in the order of the job's.
pub type PodCounts = Vec<(Name, u32)>;

/// A Workload for one size of an elastic job.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Slice {
    /// The name of the job's first slice, which its pods carry.
    pub first: Name,
    /// The name of the slice whose place it takes, in the same namespace.
    pub replaces: Option<Name>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Elastic {
    /// `None` if its kind tells only whether all are.
    pub ready_pods: Option<u32>,
    /// No resize adds to the pods that it has yet to run.
    pub has_fixed_work: bool,
    /// For a job whose operator runs a cluster for it.
    pub cluster: Option<ClusterLink>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ClusterLink {
    /// The name of one of the job's children. `None` until there is one.
    pub name: Option<Name>,
    /// The pod counts that matter are then that child's.
    pub autoscales: bool,
    /// What the job's annotations say.
    pub noted: Option<ClusterNote>,
}

/// The name of a job's next slice depends on this, since the job itself does not change when its cluster does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClusterNote {
    pub generation: Option<i64>,
    pub counts: PodCounts,
}
