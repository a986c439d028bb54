//! What pods ask for, and the namespace rules that fill in and bound it.

use std::collections::BTreeMap;

use kuota_engine::{Name, NodeConstraints, Shared};

use super::Arrangement;

/// Quantities in billionths of a unit, the finest that Kubernetes keeps. Rounding waits until a pod is summed.
pub type Resources = BTreeMap<Name, i128>;

pub const NANOS_PER_UNIT: i128 = 1_000_000_000;

/// The billionths in one step of an [`Amount`](kuota_engine::Amount) of this resource.
pub fn nanos_per_step(resource: &str) -> i128 {
    if resource == "cpu" { NANOS_PER_UNIT / 1000 } else { NANOS_PER_UNIT }
}

/// Whether people count this resource in bytes.
pub fn is_counted_in_bytes(resource: &str) -> bool {
    matches!(resource, "memory" | "ephemeral-storage") || resource.starts_with("hugepages-")
}

/// Whether people would write this amount with a binary suffix. A device's counter can have any name.
pub fn reads_as_bytes(resource: &str, units: i128) -> bool {
    is_counted_in_bytes(resource) || units % (1 << 20) == 0
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Requirements {
    pub requests: Resources,
    pub limits: Resources,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum ContainerRole {
    Init,
    /// An init container that keeps running.
    Sidecar,
    #[default]
    Main,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Container {
    pub name: Name,
    pub role: ContainerRole,
    pub requirements: Requirements,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pod {
    /// Init containers and sidecars keep their order.
    pub containers: Vec<Container>,
    pub pod_level: Option<Requirements>,
    pub overhead: Resources,
    pub runtime_class: Option<Name>,
    pub claims: Box<[super::DeviceClaim]>,
    pub constraints: NodeConstraints,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PodSet {
    pub size: PodSetSize,
    pub pod: Pod,
    pub group: Option<Name>,
    pub arrangement: Option<Shared<Arrangement>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PodSetSize {
    pub name: Name,
    pub count: u32,
    pub min_count: Option<u32>,
}

/// Hashes of the parts of pod templates by which a job is compared with its Workload. Equal digests mean equal
/// parts; different ones only call for a full comparison.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Digests {
    pub containers: u64,
    pub tolerations: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LimitRange {
    pub container: Vec<Bounds>,
    pub pod: Vec<Bounds>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bounds {
    pub min: Resources,
    pub max: Resources,
    pub defaults: Requirements,
}
