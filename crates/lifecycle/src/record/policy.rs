//! A QueuePolicy.

use kuota_engine::{Labels, Name, Rules, Selector, Timestamp};

use super::Condition;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct QueuePolicy {
    pub created_at: Timestamp,
    pub queues: Vec<Name>,
    pub selector: Option<Selector>,
    pub rules: Rules,
    pub status: PolicyStatus,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PolicyStatus {
    pub active: Option<Condition>,
    pub governed: Vec<Name>,
    /// Each ClusterQueue with the policy that governs it instead.
    pub overruled: Vec<(Name, Name)>,
}

impl QueuePolicy {
    pub fn selects(&self, queue: &Name, labels: &Labels) -> bool {
        self.queues.contains(queue) || self.selector.as_ref().is_some_and(|selector| selector.matches(labels))
    }
}
