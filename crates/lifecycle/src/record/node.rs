//! Nodes, and how the pods of a set are to be arranged on them.

use kuota_engine::{Name, NodeSpec, TopologyRequest};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    pub spec: NodeSpec,
    /// `None` if it has no Ready condition.
    pub is_ready: Option<bool>,
}

/// A pod set's `topologyRequest`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Arrangement {
    /// `None` if it only says how its pods are ranked.
    pub request: Option<TopologyRequest>,
    /// It has one of `required`, `preferred` and `unconstrained`.
    pub names_span: bool,
    /// The pod label that holds a pod's index.
    pub index_label: Option<Name>,
    /// If the set is several jobs that each count from zero: the label that holds a job's index, and their number.
    pub sub_groups: Option<(Name, u32)>,
}
