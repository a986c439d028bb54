//! What the engine knows of a workload: what it asks for while it waits, and what it holds afterwards.

use std::hash::{Hash, Hasher};

use crate::{
    Amount, Amounts, Name, NodeConstraints, Occupancy, Predecessor, Run, Shared, TimeLimit, Timestamp, TopologyRequest,
};

/// Where a workload stands in line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Standing {
    pub queue: Name,
    pub namespace: Name,
    pub local_queue: Name,
    pub priority: i32,
    /// Its creation, or its eviction where that sends it to the back of the line.
    pub queued_at: Timestamp,
    /// Its own maximum execution time, less its earlier runs.
    pub time_limit: TimeLimit,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PodSetShape {
    pub name: Name,
    /// Pods still to run: those that the job has given back are left out.
    pub count: u32,
    pub min_count: Option<u32>,
    /// What one pod asks for, sorted by resource. The engine adds `pods` where the queue covers it.
    pub requests: Vec<(Name, Amount)>,
    pub constraints: NodeConstraints,
    /// Pod sets of one group take their flavors together.
    pub group: Option<Name>,
    pub topology: Option<TopologyRequest>,
    /// What one pod takes of a node, where that is not what it takes of quota.
    pub on_node: Option<Amounts>,
}

impl PodSetShape {
    /// What one pod takes of a node, other than one of its `pods`.
    pub fn footprint(&self) -> &[(Name, Amount)] {
        self.on_node.as_ref().unwrap_or(&self.requests)
    }
}

/// Everything about a workload's pods that bears on admission. Workloads of equal shape are judged once.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shape {
    pub pod_sets: Vec<PodSetShape>,
    /// Why these pods can never be created, such as a request above its limit. Such a workload keeps its place in
    /// line and is refused.
    pub defect: Option<Name>,
    /// For a slice of an elastic job: the one whose quota it builds on.
    pub replaces: Option<Box<Predecessor>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Waiting {
    pub standing: Standing,
    pub shape: Shared<Shape>,
}

impl Waiting {
    /// Workloads with the same key have the same [lasting refusal](crate::Engine::lasting_refusal).
    pub fn prospect_key(&self) -> impl Eq + Hash + use<> {
        (self.standing.queue.clone(), self.standing.namespace.clone(), self.standing.time_limit, self.shape.clone())
    }
}

/// An amount of one resource on one flavor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Charge {
    pub flavor: Name,
    pub resource: Name,
    pub amount: Amount,
}

impl Hash for Charge {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.flavor.hash_address(state);
        self.resource.hash_address(state);
        self.amount.hash(state);
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Holding {
    pub standing: Standing,
    /// In any order. A flavor and resource may appear more than once.
    pub charges: Shared<Vec<Charge>>,
    /// In any order. A pod set may appear more than once.
    pub occupancies: Vec<Occupancy>,
    pub reserved_at: Timestamp,
    pub run: Run,
    /// Its eviction has been decided, and its quota will come back once its pods are gone.
    pub evicted: bool,
}
