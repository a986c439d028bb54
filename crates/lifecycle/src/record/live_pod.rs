//! A pod of any origin: what it takes of its node, and what it is to a Workload.

use kuota_engine::{Amount, Labels, Name, Shared, Timestamp, Uid};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LivePod {
    /// The name of the node that it is bound to.
    pub node: Option<Name>,
    pub phase: PodPhase,
    /// Sorted by resource.
    pub requests: Shared<Vec<(Name, Amount)>>,
    /// `None` unless it names a Workload.
    pub post: Option<Box<Post>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PodPhase {
    #[default]
    Pending,
    Running,
    Succeeded,
    Failed,
}

/// What a pod is to the Workload that it names.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Post {
    /// The name of that Workload or, for an elastic job, of its first slice.
    pub crew: Name,
    pub pod_set: Name,
    /// Its controller.
    pub owner: Option<Uid>,
    pub created_at: Timestamp,
    /// The names of all its scheduling gates, in order.
    pub gates: Shared<Vec<Name>>,
    pub node_selector: Shared<Labels>,
    /// It has a topology annotation, so its room on a node is part of its Workload's placement.
    pub is_placed: bool,
    /// Its labels that are whole numbers. Its pod set says which of them give its rank.
    pub indexes: Shared<Vec<(Name, u32)>>,
    /// The index of the first pod of its set. `None` if that annotation is not a number.
    pub index_offset: Option<i32>,
}

/// Scheduling gates, by what lifts them.
pub mod gate {
    pub const ADMISSION: &str = "kueue.x-k8s.io/admission";
    pub const TOPOLOGY: &str = "kueue.x-k8s.io/topology";
    pub const ELASTIC_JOB: &str = "kueue.x-k8s.io/elastic-job";
}

impl LivePod {
    pub fn has_ended(&self) -> bool {
        matches!(self.phase, PodPhase::Succeeded | PodPhase::Failed)
    }

    /// The node on which it takes room that no placement accounts for.
    pub fn lodging(&self) -> Option<&Name> {
        self.node.as_ref().filter(|_| !self.has_ended() && !self.post.as_ref().is_some_and(|post| post.is_placed))
    }
}

impl Post {
    pub fn has_gate(&self, gate: &str) -> bool {
        self.gates.iter().any(|own| own == gate)
    }
}
