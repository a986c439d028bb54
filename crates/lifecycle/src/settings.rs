//! The part of the Configuration that the state machines act on.

use std::collections::BTreeMap;
use std::time::Duration;

use kuota_engine::{Name, Policy, Selector, Timestamp};

use crate::record::{JobKind, Resources};

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub policy: Policy,
    /// Kuota's own.
    pub namespace: Name,
    pub manage_jobs_without_queue_name: bool,
    pub managed_namespaces: Selector,
    /// When the settings last came to cover more. A job from before then that runs without a Workload is left alone.
    pub spare_jobs_created_until: Option<Timestamp>,
    /// Kinds that are no longer queued. Those of their jobs that hold quota are seen through.
    pub retiring_kinds: Vec<JobKind>,
    pub pods_ready: Option<PodsReadySettings>,
    pub usage_history: Option<UsageHistorySettings>,
    pub excluded_resource_prefixes: Vec<String>,
    /// By input resource.
    pub transformations: BTreeMap<Name, Transformation>,
    /// By DeviceClass.
    pub device_prices: BTreeMap<Name, DevicePrice>,
    pub keep_finished_for: Option<Duration>,
    pub keep_deactivated_for: Option<Duration>,
    pub metrics: MetricSettings,
    pub fleet: FleetSettings,
}

impl Settings {
    /// Whether a request for this resource is not charged under its own name.
    pub(crate) fn drops(&self, resource: &Name) -> bool {
        self.excluded_resource_prefixes.iter().any(|prefix| resource.starts_with(prefix))
            || self.transformations.get(resource).is_some_and(|rule| rule.replaces_input)
    }
}

/// For MultiKueue.
#[derive(Clone, Debug, Default)]
pub struct FleetSettings {
    pub dispatcher: Dispatcher,
    /// How long a worker may be out of reach before its jobs are queued again.
    pub lost_after: Duration,
    /// How long a copy of nothing is left in a worker. `None` for ever.
    pub collect_after: Option<Duration>,
    /// The group and kind of each external framework whose jobs are sent.
    pub external_kinds: Vec<(Name, Name)>,
}

impl FleetSettings {
    pub(crate) fn sends_external(&self, api_version: &str, kind: &Name) -> bool {
        let group = api_version.rsplit_once('/').map_or("", |(group, _)| group);
        self.external_kinds.iter().any(|(own_group, own_kind)| own_group == group && own_kind == kind)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dispatcher {
    #[default]
    AllAtOnce,
    /// So many more workers in each round.
    Incremental { step: u32 },
    /// Another controller nominates.
    External,
}

#[derive(Clone, Debug, Default)]
pub struct MetricSettings {
    pub cluster_queue_resources: bool,
    /// The LocalQueues that have metrics of their own.
    pub local_queues: Option<Selector>,
}

#[derive(Clone, Debug)]
pub struct PodsReadySettings {
    pub timeout: Duration,
    pub recovery_timeout: Option<Duration>,
    pub block_admission: bool,
    /// Whether a workload that timed out goes to the back of the line, rather than to its old place.
    pub requeue_at_back: bool,
    pub retry_limit: Option<u32>,
    pub backoff_base: Duration,
    pub backoff_max: Duration,
}

/// For admission fair sharing.
#[derive(Clone, Debug)]
pub struct UsageHistorySettings {
    pub half_life: Duration,
    pub sampling_interval: Duration,
    /// A resource that is not listed weighs 1.
    pub weights: BTreeMap<Name, f64>,
}

#[derive(Clone, Debug)]
pub struct Transformation {
    pub replaces_input: bool,
    pub multiply_by: Option<Name>,
    pub outputs: Resources,
}

/// What one device of a class costs.
#[derive(Clone, Debug)]
pub enum DevicePrice {
    /// One of this resource.
    Each(Name),
    Counters(Vec<DeviceCounter>),
}

/// Charges to `resource` what the driver's devices consume of the counter `name`.
#[derive(Clone, Debug)]
pub struct DeviceCounter {
    pub resource: Name,
    pub name: Name,
    pub driver: Name,
    pub selector: Name,
}
