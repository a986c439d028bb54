//! MultiKueue: the admission check that has a job run in the first worker cluster to admit it.
//!
//! A Workload that has quota here is copied to the nominated workers. The first to admit it is stored as its cluster,
//! and only then gets its *cargo*: the job, the pods or the set. A job starts there only under an admitted copy, so a
//! worker that has lost its copy runs nothing new, whichever of our writes may still reach it.
//!
//! The Workload's status follows the workers in the Workload's own plan. Each object in each worker has a plan of its
//! own, and each worker a line of its own, so that no worker waits for another.

mod checks;
mod consignment;
mod errands;
mod mirror;
mod news;
mod nomination;
mod outline;
mod patience;
mod presence;
mod reach;
mod ruling;
mod sending;
mod worker;

use std::collections::{BTreeMap, BTreeSet};

use kuota_engine::{Name, Uid};

use self::consignment::Consignment;
pub use self::errands::{Answer, Errand, Label, Task};
pub use self::news::WorkerNews;
pub use self::outline::{Dispatch, WorkerSays};
pub(crate) use self::ruling::Ruling;
use self::worker::Worker;
use crate::record::{Kind, Meta};

/// Names an object, here and in every worker.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub kind: Kind,
    pub namespace: Name,
    pub name: Name,
}

impl Place {
    pub(crate) fn of(kind: Kind, meta: &Meta) -> Self {
        Self { kind, namespace: meta.namespace.clone(), name: meta.name.clone() }
    }
}

/// Empty until this replica leads.
#[derive(Debug, Default)]
pub(crate) struct Fleet {
    /// One for each name that a MultiKueueCluster has or a MultiKueueConfig lists.
    workers: BTreeMap<Name, Worker>,
    /// By Workload.
    consignments: BTreeMap<Uid, Consignment>,
    /// Each place with a Workload that has a say over it, and with the original.
    consignors: BTreeSet<(Place, Uid, Uid)>,
}

impl Fleet {
    /// Each Workload, with the original. There are several for the groups of a set, and for the slices of a job.
    fn consignors(&self, place: &Place) -> impl Iterator<Item = (Uid, Uid)> + use<'_> {
        let [first, last] = [0, u128::MAX].map(|end| (place.clone(), Uid::new(end), Uid::new(end)));
        self.consignors.range(first..=last).map(|(_, workload, original)| (*workload, *original))
    }
}
