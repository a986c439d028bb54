//! ProvisioningRequests, their PodTemplates, and the configuration that they are made from.

use std::time::Duration;

use kuota_engine::{Labels, Name, Timestamp, Uid};

use super::{CheckParameters, Pod, Requirements};

/// What a provisioning check's `spec.parameters` must name.
pub const CONFIG_GROUP_AND_KIND: (&str, &str) = ("kueue.x-k8s.io", "ProvisioningRequestConfig");

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProvisioningConfig {
    pub class: Name,
    pub parameters: Labels,
    /// With none, every pod set is provisioned.
    pub managed_resources: Vec<Name>,
    pub retry_limit: u32,
    pub backoff_base: Duration,
    pub backoff_max: Duration,
    /// Each node label, with the detail of the request that holds its value.
    pub node_selector: Vec<(Name, Name)>,
    pub merge: Option<MergePolicy>,
    /// How long quota is held for a request that gets no answer or cannot be made. With `None`, for ever.
    pub patience: Option<Duration>,
    /// Why a setting of it is ignored.
    pub remark: Option<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MergePolicy {
    SameTemplate,
    SameRequirements,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ProvisioningRequest {
    pub origin: Origin,
    pub class: Name,
    pub parameters: Labels,
    /// The parameters that came from the Workload, and so need not agree with the configuration.
    pub overrides: Vec<Name>,
    /// Each PodTemplate, with its number of pods.
    pub pod_sets: Vec<(Name, u32)>,
    pub answer: Option<Answer>,
    pub details: Labels,
}

/// For whom and when a request or a PodTemplate was made.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    pub holder: Holder,
    /// Names the reservation, since a later one uses the same names. Kueue's objects have none.
    pub stamp: Option<Name>,
    pub created_at: Timestamp,
}

/// An object's controller.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Holder {
    Workload(Uid),
    Request(Uid),
    #[default]
    Other,
}

/// The weightiest of a request's conditions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer {
    pub verdict: Verdict,
    pub message: Name,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The autoscaler has seen it, and has not decided.
    Accepted,
    Provisioned,
    BookingExpired,
    CapacityRevoked,
    Failed,
}

/// The pod set updates with which a check turns Ready.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grant {
    pub request: Name,
    pub class: Name,
    pub pod_sets: Vec<Name>,
    pub node_selector: Labels,
}

impl Default for ProvisioningConfig {
    fn default() -> Self {
        Self {
            class: Name::default(),
            parameters: Labels::new(),
            managed_resources: Vec::new(),
            retry_limit: 3,
            backoff_base: Duration::from_secs(60),
            backoff_max: Duration::from_secs(1800),
            node_selector: Vec::new(),
            merge: None,
            patience: Some(Duration::from_secs(1800)),
            remark: None,
        }
    }
}

impl ProvisioningConfig {
    /// Whether nodes are requested for such pods.
    pub fn manages(&self, pod: &Pod) -> bool {
        let names_one = |Requirements { requests, limits }: &Requirements| {
            requests.keys().chain(limits.keys()).any(|resource| self.managed_resources.contains(resource))
        };
        self.managed_resources.is_empty() || pod.containers.iter().any(|container| names_one(&container.requirements))
    }

    /// Whether the request asks for what this configuration does. It may ask for more.
    pub fn is_met_by(&self, request: &ProvisioningRequest) -> bool {
        let agrees = |(key, value)| request.parameters.get(key) == Some(value) || request.overrides.contains(key);
        request.class == self.class && self.parameters.iter().all(agrees)
    }
}

impl CheckParameters {
    pub fn config(name: &str) -> Self {
        let (group, kind) = CONFIG_GROUP_AND_KIND;
        Self { group: group.into(), kind: kind.into(), name: name.into() }
    }
}
