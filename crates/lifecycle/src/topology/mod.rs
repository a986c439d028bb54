//! Workloads that are placed on nodes: the nodes, their pods' gates, and what follows when a node fails.

mod health;
mod nodes;
mod placed;
mod revision;
mod ungating;
mod whereabouts;

use std::collections::{BTreeMap, BTreeSet};

use kuota_engine::{Amounts, Name, Shared, Uid};

use crate::crews::CrewKey;
use crate::store::Index;
use placed::Placed;
pub(crate) use revision::Course;

#[derive(Debug, Default)]
pub(crate) struct Placements {
    /// The flavors that have a topology.
    flavors: BTreeSet<Name>,
    /// Only in a tool: those of them whose nodes it does not know, so that quota alone decides.
    assumed: Option<BTreeSet<Name>>,
    /// Why Nodes or Pods cannot be listed, if that has lasted.
    hindrance: Option<Name>,
    /// The nodes whose hostname label is not their name, by that label.
    aliases: Index<Name, Name>,
    /// What the pods that no placement accounts for take of each node.
    lodgers: BTreeMap<Name, Shared<Amounts>>,
    /// Counts the changes to nodes and flavors that may make a host unwell.
    upsets: u64,
    workloads: BTreeMap<Uid, Placed>,
    by_crew: Index<CrewKey, Uid>,
    /// Those whose placement is about to change, or waits to.
    unsettled: BTreeSet<Uid>,
    /// Those for which the engine is to find nodes before its next round.
    due: BTreeSet<Uid>,
}

impl Placements {
    pub fn needs_nodes(&self) -> bool {
        !self.flavors.is_empty() || !self.workloads.is_empty()
    }

    pub fn has_work(&self) -> bool {
        !self.due.is_empty()
    }
}
