//! Topologies and nodes come and go, and wake the workloads that wait for room.

use std::time::Duration;

use super::Engine;
use crate::forest::TreeId;
use crate::land::Touched;
use crate::{Amounts, Chart, Name, NodeSpec, Timestamp};

/// Other pods end all the time in a large cluster, so they wake a line at most this often.
const HUSH: Duration = Duration::from_secs(1);
/// Trees whose preemptors keep changing their minds could wake each other for ever. Beyond this many such wakes without
/// a rest, they are hushed too.
const MOST_ECHOES: u32 = 32;

/// Flavors whose users have yet to hear of a change.
#[derive(Clone, Default)]
pub(super) struct Tidings {
    reshaped: Touched,
    /// Other pods, or preemptors, have left them room.
    eased: Touched,
    hushed_until: Option<Timestamp>,
    /// Wakes by preemptors since the engine was last at rest.
    pub echoes: u32,
}

impl Tidings {
    pub fn are_due(&self) -> bool {
        !self.reshaped.is_empty() || (!self.eased.is_empty() && self.hushed_until.is_none())
    }

    pub fn alarm(&self) -> Option<Timestamp> {
        self.hushed_until.filter(|_| !self.eased.is_empty())
    }
}

impl Engine {
    /// `levels` are node labels, the widest first.
    pub fn set_topology(&mut self, name: &Name, levels: Vec<Name>) {
        self.land.set_topology(name, Some(levels)).iter().for_each(|flavor| self.unsort_users_of(flavor));
    }

    pub fn remove_topology(&mut self, name: &Name) {
        self.land.set_topology(name, None).iter().for_each(|flavor| self.unsort_users_of(flavor));
    }

    pub fn set_node(&mut self, name: &Name, node: NodeSpec) {
        self.tidings.reshaped.extend(self.land.set_node(name, Some(node)));
    }

    /// What is placed on it stays booked, and counts again if it comes back.
    pub fn remove_node(&mut self, name: &Name) {
        self.tidings.reshaped.extend(self.land.set_node(name, None));
    }

    /// What the pods on a node take in all, `pods` included, other than those of placed workloads. The node need not
    /// be known.
    pub fn set_other_pods(&mut self, node: &Name, taken: Amounts) {
        self.tidings.eased.extend(self.land.set_others(node, taken));
    }

    pub fn node_count(&self) -> usize {
        self.land.node_count()
    }

    /// One for each flavor whose topology exists.
    pub fn charts(&self) -> Vec<Chart> {
        self.land.charts()
    }

    pub(super) fn spread_tidings(&mut self, now: Timestamp) {
        self.tidings.hushed_until.take_if(|until| *until <= now);
        if !self.tidings.are_due() {
            return;
        }
        let (reshaped, mut all) = (std::mem::take(&mut self.tidings.reshaped), std::mem::take(&mut self.tidings.eased));
        if !all.is_empty() {
            self.tidings.hushed_until = Some(now.plus(HUSH));
        }
        for &id in reshaped.iter().filter_map(|flavor| self.flavor_users.get(flavor)).flatten() {
            self.queues[id].line.doubt_all();
        }
        all.extend(reshaped);
        self.wake_users(&all, None);
    }

    /// A preemptor of this tree no longer wants some room on these flavors.
    pub(super) fn pass_on_room(&mut self, flavors: Touched, tree: Option<TreeId>) {
        if self.tidings.echoes < MOST_ECHOES {
            self.tidings.echoes += 1;
            self.wake_users(&flavors, tree);
        } else {
            self.tidings.eased.extend(flavors);
        }
    }

    pub(super) fn wake_users(&mut self, flavors: &Touched, except: Option<TreeId>) {
        let users = flavors.iter().filter_map(|flavor| self.flavor_users.get(flavor)).flatten();
        let waiting = users.map(|&id| &self.queues[id]).filter(|queue| queue.active && !queue.line.is_empty());
        for place in waiting.filter_map(|queue| queue.place).filter(|place| Some(place.tree) != except) {
            self.forest.agenda(place.tree).free();
        }
    }
}
