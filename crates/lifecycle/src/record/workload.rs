//! A Workload's identity and spec.

use kuota_engine::{Name, NodeConstraints, Shared, Timestamp, Uid};

use super::{ConditionType, Digests, JobKind, OUT_OF_SYNC, PodSet, SLICE_REPLACED, Slice, WorkloadStatus};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Workload {
    pub created_at: Timestamp,
    pub ownership: Ownership,
    /// For a pod group: the pods and the set that own it, sorted. Its owner in `ownership` is then the group.
    pub group_owners: Option<Vec<Uid>>,
    pub slice: Option<Box<Slice>>,
    /// A manager cluster has sent it here.
    pub is_copy: bool,
    /// The value of the `admission-gated-by` annotation.
    pub gates: Option<Name>,
    pub queue: Option<Name>,
    pub priority: Priority,
    pub deactivated: bool,
    pub max_execution_seconds: Option<i32>,
    pub pod_sets: Shared<Vec<PodSet>>,
    pub digests: Digests,
    /// Why its spec cannot be read. It is never admitted, but is charged for an admission that it has.
    pub defect: Option<Name>,
    pub status: WorkloadStatus,
    /// What the `podSetUpdates` in its status ask of nodes, by pod set.
    pub constraints_from_checks: Option<Shared<Vec<(Name, NodeConstraints)>>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Ownership {
    /// It was created on its own.
    #[default]
    None,
    /// It was made for a job, and its owner reference has since been removed.
    Orphaned,
    /// Another controller starts and stops its pods, and gives its quota back.
    Foreign {
        api_version: Name,
        kind: Name,
        name: Name,
        /// `None` if none of its owners is its controller.
        controller: Option<Uid>,
    },
    Job(Owner),
}

/// A job of a kind that Kuota starts and stops.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Owner {
    pub kind: JobKind,
    pub kind_name: Name,
    pub name: Name,
    pub uid: Uid,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Priority {
    pub value: i32,
    pub class: Option<ClassReference>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClassReference {
    Workload(Name),
    Pod(Name),
}

impl Workload {
    /// The job that it stands for, whoever starts that job.
    pub fn controller(&self) -> Option<Uid> {
        match &self.ownership {
            Ownership::Job(owner) => Some(owner.uid),
            Ownership::Foreign { controller, .. } => *controller,
            Ownership::None | Ownership::Orphaned => None,
        }
    }

    /// Whether a job may take it as its prebuilt Workload.
    pub fn is_adoptable(&self) -> bool {
        matches!(self.ownership, Ownership::None | Ownership::Foreign { controller: None, .. })
    }

    /// The name of the slice whose place it takes.
    pub fn replaces(&self) -> Option<&Name> {
        self.slice.as_ref()?.replaces.as_ref()
    }

    /// Whether it is a slice that has ended while its job went on.
    pub fn is_retired(&self) -> bool {
        let end = self.status.when_true(ConditionType::Finished);
        self.slice.is_some() && end.is_some_and(|end| end.reason == SLICE_REPLACED || end.reason == OUT_OF_SYNC)
    }

    pub fn owner(&self) -> Option<&Owner> {
        match &self.ownership {
            Ownership::Job(owner) => Some(owner),
            _ => None,
        }
    }
}
