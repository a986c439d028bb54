//! Dynamic resource allocation: what pods claim, and what drivers publish.

use std::sync::Arc;

use kuota_engine::{Name, Shared, Timestamp};
pub use kuota_selectors::{Attribute, Device};

use super::Resources;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum DeviceClaim {
    /// Each pod gets a claim of its own from this ResourceClaimTemplate.
    Template(Name),
    /// A ResourceClaim.
    Existing(Name),
}

pub type ClaimTemplate = Shared<Vec<DeviceRequest>>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DeviceRequest {
    pub name: Name,
    pub class: Name,
    pub wish: DeviceWish,
    /// CEL, all of which a device must match.
    pub selectors: Vec<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DeviceWish {
    Exactly(u64),
    /// Every device, or an allocation mode of a later Kubernetes.
    Uncounted,
    FirstAvailable,
    AdminAccess,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DeviceClass {
    pub created_at: Timestamp,
    /// The resource by which containers can ask for its devices without a claim.
    pub extended_resource: Option<Name>,
    pub selectors: Vec<Name>,
}

/// A ResourceSlice.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DeviceSlice {
    pub driver: Name,
    pub pool: Name,
    pub generation: i64,
    /// How many slices this generation of the pool has.
    pub pool_size: i64,
    pub devices: Arc<[PublishedDevice]>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PublishedDevice {
    pub name: Name,
    pub traits: Device,
    /// By counter, the most that it takes from any one set.
    pub consumption: Resources,
}
