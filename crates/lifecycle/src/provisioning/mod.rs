//! The admission check that asks the cluster autoscaler for nodes.
//!
//! A Workload's status follows its requests in the Workload's own plan. The requests and their PodTemplates are made
//! and deleted in a second plan, one write at a time, each chosen by what is stored.

mod checks;
mod inputs;
mod names;
mod outline;
mod plan;
mod progress;
mod ruling;

use std::collections::BTreeMap;

use kuota_engine::{Name, Timestamp, Uid};

pub use self::outline::{Provisioning, ProvisioningRules, ProvisioningStage, Requisites};
use crate::record::Kind;
use crate::store::Index;

/// They are watched only while a provisioning check exists.
const KINDS: [Kind; 3] = [Kind::ProvisioningConfig, Kind::ProvisioningRequest, Kind::PodTemplate];

#[derive(Debug, Default)]
pub(crate) struct Provisions {
    /// The requests and PodTemplates that each Workload controls.
    owned: Index<Uid, (Kind, Name)>,
    /// For each Workload that holds quota behind a provisioning check.
    dealings: BTreeMap<Uid, Dealings>,
    /// By namespace and name: the Workloads that need an object of that name, whoever has it now.
    awaited: Index<(Name, Name), Uid>,
    /// Why a kind cannot be followed.
    unserved: BTreeMap<Kind, Name>,
}

/// What no stored object says of one reservation. A restart finds it all out again.
#[derive(Debug, Default)]
struct Dealings {
    stamp: Name,
    awaited: Vec<(Name, Name)>,
    trouble: Option<Trouble>,
    /// Writes in a row whose outcome is unknown.
    doubts: u32,
    /// PodTemplates whose request is known to be gone, and not merely unseen.
    orphans: Vec<Uid>,
    /// Since when something has kept a request from being made.
    stuck_since: Option<Timestamp>,
}

/// Why the API server did not create a request or one of its PodTemplates.
#[derive(Debug)]
struct Trouble {
    request: Name,
    why: String,
    at: Timestamp,
}
