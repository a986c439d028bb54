//! QueuePolicies: which one governs each ClusterQueue, and the count of what those queues consume.

mod governance;
mod metering;
pub(crate) mod wording;

use std::collections::BTreeMap;

use kuota_engine::{Name, Uid};

use metering::Account;
pub use metering::QueueUsage;

#[derive(Debug, Default)]
pub(crate) struct Policies {
    /// By ClusterQueue.
    governing: BTreeMap<Name, Name>,
    /// One for each governed ClusterQueue, by the name of its logbook.
    accounts: BTreeMap<Name, Account>,
    /// The account in which each workload has an open spell.
    metered: BTreeMap<Uid, Name>,
    /// Why the logbooks cannot be listed.
    hindrance: Option<Name>,
}
