//! What admins declare: flavors, queues, cohorts and cluster-wide policy.

use crate::{Amount, Labels, Name, Rules, Selector, Taint, Toleration};

/// Settings that hold for every queue.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Policy {
    /// The preemption strategies in the order in which they are tried. With `None`, fair sharing is off.
    pub fair_sharing: Option<Vec<FairSharingStrategy>>,
    /// Whether a request for a resource that the queue does not cover is left uncounted, rather than refused.
    pub ignore_undeclared_resources: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FairSharingStrategy {
    LessThanOrEqualToFinalShare,
    LessThanInitialShare,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FlavorSpec {
    pub node_labels: Labels,
    pub taints: Vec<Taint>,
    pub tolerations: Vec<Toleration>,
    /// With one, the engine places the pods on the nodes that have `node_labels`.
    pub topology: Option<Name>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Limit {
    #[default]
    Unlimited,
    AtMost(Amount),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResourceQuota {
    pub resource: Name,
    pub nominal: Amount,
    pub borrowing_limit: Limit,
    pub lending_limit: Limit,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FlavorQuotas {
    pub flavor: Name,
    pub quotas: Vec<ResourceQuota>,
}

/// Resources that a pod set must take from one flavor, and the flavors in order of preference.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResourceGroup {
    pub resources: Vec<Name>,
    pub flavors: Vec<FlavorQuotas>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CohortSpec {
    pub parent: Option<Name>,
    pub resource_groups: Vec<ResourceGroup>,
    pub weight: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct QueueSpec {
    pub cohort: Option<Name>,
    pub resource_groups: Vec<ResourceGroup>,
    pub strategy: QueueingStrategy,
    /// With `None`, no namespace may use the queue.
    pub namespace_selector: Option<Selector>,
    pub fungibility: Fungibility,
    pub preemption: PreemptionPolicy,
    pub weight: f64,
    /// Whether the recent usage of local queues comes before every other key of the queue's order.
    pub orders_by_usage: bool,
    /// Flavors on which pods are placed only after quota is reserved, since their nodes may not exist before.
    pub placed_late: Vec<Name>,
    pub rules: Rules,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum QueueingStrategy {
    #[default]
    BestEffortFifo,
    StrictFifo,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fungibility {
    pub when_can_borrow: FlavorSearch,
    pub when_can_preempt: FlavorSearch,
    pub preference: FlavorPreference,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlavorSearch {
    MayStop,
    TryNext,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FlavorPreference {
    #[default]
    BorrowingOverPreemption,
    PreemptionOverBorrowing,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PreemptionPolicy {
    pub within_queue: Victims,
    pub reclaim_within_cohort: Victims,
    pub borrow_within_cohort: BorrowWithinCohort,
}

/// Which workloads a preemptor may evict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Victims {
    #[default]
    Never,
    LowerPriority,
    LowerOrNewerEqualPriority,
    Any,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BorrowWithinCohort {
    #[default]
    Never,
    LowerPriority {
        max_priority: Option<i32>,
    },
}

impl Victims {
    /// The highest priority that may have to yield to a preemptor of this one.
    pub(crate) fn highest_priority(self, preemptor: i32) -> Option<i32> {
        match self {
            Self::Never => None,
            Self::LowerPriority => preemptor.checked_sub(1),
            Self::LowerOrNewerEqualPriority => Some(preemptor),
            Self::Any => Some(i32::MAX),
        }
    }
}

impl Default for Fungibility {
    fn default() -> Self {
        Self {
            when_can_borrow: FlavorSearch::MayStop,
            when_can_preempt: FlavorSearch::TryNext,
            preference: FlavorPreference::default(),
        }
    }
}

impl Default for CohortSpec {
    fn default() -> Self {
        Self { parent: None, resource_groups: Vec::new(), weight: 1.0 }
    }
}

impl Default for QueueSpec {
    fn default() -> Self {
        Self {
            cohort: None,
            resource_groups: Vec::new(),
            strategy: QueueingStrategy::default(),
            namespace_selector: None,
            fungibility: Fungibility::default(),
            preemption: PreemptionPolicy::default(),
            weight: 1.0,
            orders_by_usage: false,
            placed_late: Vec::new(),
            rules: Rules::default(),
        }
    }
}
