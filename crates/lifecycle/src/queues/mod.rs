//! Queues and cohorts: whether they are active, what they hold, and what their status says.

mod activity;
mod line;
mod status;
mod tally;
mod usage_history;

use std::collections::BTreeMap;

use kuota_engine::Name;

use crate::agenda::Key;
use crate::record::Kind;
use crate::store::Index;
use activity::Inactivity;
pub use line::{KnownOwner, LineOf, PlaceInLine};
use status::Pace;
use tally::Tally;
pub(crate) use tally::{Share, Stage};
pub use usage_history::{LocalUsage, UsageHistory};

/// Namespace and name.
pub(crate) type LocalQueueKey = (Name, Name);

/// What is derived from the records of queues and from the workloads in them.
#[derive(Debug, Default)]
pub(crate) struct Queues {
    inactive: BTreeMap<Name, Inactivity>,
    /// The ClusterQueues that name each flavor and each check.
    users: Index<(Kind, Name), Name>,
    /// The ClusterQueues and Cohorts directly below each cohort.
    members: Index<Name, (Kind, Name)>,
    /// The LocalQueues of each ClusterQueue.
    feeders: Index<Name, LocalQueueKey>,
    cluster_tallies: BTreeMap<Name, Tally>,
    /// By ClusterQueue too: a LocalQueue that is made anew to point elsewhere does not inherit what still runs.
    local_tallies: BTreeMap<(LocalQueueKey, Name), Tally>,
    /// Workloads that have quota and whose pods are not all ready.
    unready: usize,
    histories: BTreeMap<LocalQueueKey, UsageHistory>,
    paces: BTreeMap<Key, Pace>,
}

fn local_queue_key((namespace, name): &LocalQueueKey) -> Key {
    Key::Named(Kind::LocalQueue, namespace.clone(), name.clone())
}
