//! How many pods of a kind each leaf has room for. The latest tallies are kept, and catch up with changes to sites, so
//! that trying one more victim or one more workload does not count every node again.

use std::sync::Arc;

use smallvec::SmallVec;

use super::map::{Layout, Leaf};
use super::sites::{Horizon, Site, Sites, with_slot};
use crate::{Amount, Name, NodeConstraints, PodSetShape, Toleration};

const KEPT: usize = 8;

/// Far above any count of pods, and low enough for sums to be exact.
const MOST_PODS: u64 = i32::MAX as u64;

#[derive(Clone, PartialEq, Eq)]
pub(super) struct PodKind {
    pub takes: SmallVec<[(Name, Amount); 4]>,
    constraints: NodeConstraints,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Tainted,
    Unselected,
    WorkersOnly,
    Open,
}

impl PodKind {
    fn of(set: &PodSetShape) -> Self {
        Self { takes: with_slot(set.footprint()), constraints: set.constraints.clone() }
    }

    fn access(&self, leaf: &Leaf, tolerated: &[Toleration]) -> Access {
        match leaf.node.as_deref() {
            Some((_, node)) if node.repels(self.constraints.tolerations.iter().chain(tolerated)) => Access::Tainted,
            Some((name, node)) if !node.is_selected_by(name, &self.constraints) => Access::Unselected,
            _ => Access::Open,
        }
    }

    fn times_in(&self, free: impl Fn(&Name) -> Amount) -> u32 {
        let times = |(resource, each): &(Name, Amount)| free(resource).holds(*each);
        self.takes.iter().map(times).fold(MOST_PODS, u64::min) as u32
    }

    fn takes_of(&self, resource: &Name) -> Amount {
        self.takes.iter().find(|(name, _)| name == resource).map_or(Amount::ZERO, |&(_, amount)| amount)
    }
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Question {
    pub worker: PodKind,
    leader: Option<PodKind>,
    horizon: Horizon,
}

impl Question {
    pub fn new(worker: &PodSetShape, leader: Option<&PodSetShape>, horizon: Horizon) -> Self {
        Self { worker: PodKind::of(worker), leader: leader.map(PodKind::of), horizon }
    }

    fn constraints(&self) -> (&NodeConstraints, Option<&NodeConstraints>) {
        (&self.worker.constraints, self.leader.as_ref().map(|leader| &leader.constraints))
    }

    fn access(&self, leaf: &Leaf, tolerated: &[Toleration]) -> Access {
        let bars_leader = || self.leader.as_ref().is_some_and(|leader| leader.access(leaf, tolerated) != Access::Open);
        match self.worker.access(leaf, tolerated) {
            Access::Open if bars_leader() => Access::WorkersOnly,
            access => access,
        }
    }

    fn count(&self, site: &Site, access: Access) -> Count {
        if matches!(access, Access::Tainted | Access::Unselected) {
            return Count { alone: 0, led: self.leader.is_none().then_some(0) };
        }
        let free = |resource: &Name| site.free(resource, self.horizon);
        let alone = self.worker.times_in(free);
        let led = self.leader.as_ref().map_or(Some(alone), |leader| {
            let fits = access == Access::Open && leader.times_in(free) > 0;
            fits.then(|| self.worker.times_in(|resource| free(resource) - leader.takes_of(resource)))
        });
        Count { alone, led }
    }
}

/// The workers that a leaf has room for.
#[derive(Clone, Copy)]
pub(super) struct Count {
    pub alone: u32,
    /// Beside the leader, if there is room for that. Without a leader, the same as `alone`.
    pub led: Option<u32>,
}

/// The access and the [`Count`] of each leaf, field by field, which takes a third of the room.
#[derive(Clone)]
struct Tally {
    question: Question,
    /// Shared by the tallies whose pods have the same constraints.
    access: Arc<[Access]>,
    alone: Vec<u32>,
    /// Empty without a leader.
    led: Vec<Option<u32>>,
    /// See [`Journal::changes`](super::sites::Journal::changes).
    as_of: Option<u64>,
}

/// The one last used comes last.
#[derive(Clone, Default)]
pub(super) struct Tallies(Vec<Tally>);

impl Layout {
    /// Brings the answer up to date, for [`counts`](Self::counts) to give.
    pub fn tally(&mut self, question: &Question, sites: &Sites, tolerated: &[Toleration]) {
        let known = self.tallies.0.iter().position(|tally| tally.question == *question);
        let mut tally = match known {
            Some(at) => self.tallies.0.remove(at),
            None => self.blank_tally(question, tolerated),
        };
        let mut recount = |at: usize| {
            let count = question.count(sites.get(self.leaves[at].site), tally.access[at]);
            tally.alone[at] = count.alone;
            tally.led.get_mut(at).into_iter().for_each(|led| *led = count.led);
        };
        let journal = sites.journal(question.horizon);
        match tally.as_of.and_then(|changes| journal.changed_since(changes)) {
            Some(changed) => changed.filter_map(|site| self.leaf_of(site)).for_each(recount),
            None => (0..self.leaves.len()).for_each(&mut recount),
        }
        tally.as_of = Some(journal.changes());
        if self.tallies.0.len() == KEPT {
            self.tallies.0.remove(0);
        }
        self.tallies.0.push(tally);
    }

    fn blank_tally(&self, question: &Question, tolerated: &[Toleration]) -> Tally {
        let access = match self.tallies.0.iter().find(|tally| tally.question.constraints() == question.constraints()) {
            Some(alike) => alike.access.clone(),
            None => self.leaves.iter().map(|leaf| question.access(leaf, tolerated)).collect(),
        };
        let led = vec![None; if question.leader.is_some() { access.len() } else { 0 }];
        Tally { question: question.clone(), alone: vec![0; access.len()], led, access, as_of: None }
    }

    pub fn counts(&self) -> Counts<'_> {
        let latest = self.tallies.0.last();
        latest.map(|Tally { access, alone, led, .. }| Counts { access, alone, led }).unwrap_or_default()
    }
}

/// A tally, to be read leaf by leaf.
#[derive(Clone, Copy, Default)]
pub(super) struct Counts<'a> {
    pub access: &'a [Access],
    pub alone: &'a [u32],
    led: &'a [Option<u32>],
}

impl Counts<'_> {
    pub fn of(&self, leaf: usize) -> Count {
        let alone = self.alone[leaf];
        Count { alone, led: *self.led.get(leaf).unwrap_or(&Some(alone)) }
    }
}
