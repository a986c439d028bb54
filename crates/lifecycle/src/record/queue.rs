//! Queues, cohorts, and the flavors and checks that they name.

use kuota_engine::{Amount, CohortSpec, FlavorSpec, Labels, Name, QueueSpec, Timestamp};

use super::{CONFIG_GROUP_AND_KIND, Condition, MULTIKUEUE, Verbatim};

pub const PROVISIONING_CONTROLLER: &str = "kueue.x-k8s.io/provisioning-request";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ClusterQueue {
    pub spec: QueueSpec,
    /// QueuePolicies select by them.
    pub labels: Labels,
    pub stop_policy: StopPolicy,
    pub checks: Vec<CheckRule>,
    pub status: QueueStatus,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LocalQueue {
    pub cluster_queue: Name,
    /// They decide whether it has metrics of its own.
    pub labels: Labels,
    pub stop_policy: StopPolicy,
    pub weight: f64,
    pub status: QueueStatus,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cohort {
    pub spec: CohortSpec,
    pub weighted_share: Option<i64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Flavor {
    pub spec: FlavorSpec,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Check {
    pub controller: Name,
    pub active: bool,
    /// Only for a provisioning or MultiKueue check, whose status is Kuota's to write.
    pub served: Option<Box<ServedCheck>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ServedCheck {
    pub parameters: Option<CheckParameters>,
    /// Its Active condition.
    pub condition: Option<Condition>,
    /// An array of the conditions that others have set.
    pub other_conditions: Option<Verbatim>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CheckParameters {
    pub group: Name,
    pub kind: Name,
    pub name: Name,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StopPolicy {
    #[default]
    None,
    Hold,
    HoldAndDrain,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CheckRule {
    pub check: Name,
    /// With none, every flavor of the queue.
    pub on_flavors: Vec<Name>,
}

/// The status of a ClusterQueue or a LocalQueue.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct QueueStatus {
    pub active: Option<Condition>,
    /// An array of the conditions that others have set.
    pub other_conditions: Option<Verbatim>,
    pub pending: u32,
    pub reserving: u32,
    pub admitted: u32,
    pub reserved: Vec<FlavorUsage>,
    pub used: Vec<FlavorUsage>,
    /// ClusterQueues only.
    pub weighted_share: Option<i64>,
    /// LocalQueues only.
    pub consumption: Option<Consumption>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FlavorUsage {
    pub flavor: Name,
    pub resources: Vec<ResourceUsage>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResourceUsage {
    pub resource: Name,
    pub total: Amount,
    /// Always zero for a LocalQueue.
    pub borrowed: Amount,
}

/// A LocalQueue's decaying average of what it has used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Consumption {
    /// In billionths of a unit, sorted by resource.
    pub resources: Vec<(Name, i128)>,
    pub updated_at: Timestamp,
}

impl ClusterQueue {
    pub fn flavors(&self) -> impl Iterator<Item = &Name> {
        self.spec.resource_groups.iter().flat_map(|group| &group.flavors).map(|quotas| &quotas.flavor)
    }
}

impl Check {
    /// Whether it asks the autoscaler for nodes.
    pub fn is_provisioning(&self) -> bool {
        self.controller == PROVISIONING_CONTROLLER
    }

    /// Whether it sends jobs to worker clusters.
    pub fn dispatches(&self) -> bool {
        self.controller == MULTIKUEUE
    }

    /// The name of the object of this kind that holds its settings, or what is wrong with its parameters.
    pub fn parameters_name(&self, kind: &str) -> Result<&Name, String> {
        let (group, _) = CONFIG_GROUP_AND_KIND;
        match self.served.as_ref().and_then(|own| own.parameters.as_ref()) {
            None => Err(format!("spec.parameters is missing; it must name a {kind}")),
            Some(own) if own.group != group || own.kind != kind => {
                Err(format!("spec.parameters names a {} of {}; it must name a {kind} of {group}", own.kind, own.group))
            }
            Some(own) => Ok(&own.name),
        }
    }
}

impl CheckRule {
    pub fn applies_to(&self, flavor: &Name) -> bool {
        self.on_flavors.is_empty() || self.on_flavors.contains(flavor)
    }
}
