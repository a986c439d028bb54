//! How many pods of a kind each leaf has room for. The latest tallies are kept, and catch up with changes to sites, so
//! that trying one more victim or one more workload does not count every node again.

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
        match &leaf.node {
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

    fn access(&self, leaf: &Leaf, tolerated: &[Toleration]) -> Access {
        let bars_leader = || self.leader.as_ref().is_some_and(|leader| leader.access(leaf, tolerated) != Access::Open);
        match self.worker.access(leaf, tolerated) {
            Access::Open if bars_leader() => Access::WorkersOnly,
            access => access,
        }
    }

    fn count(&self, site: &Site, access: Access) -> Count {
        if matches!(access, Access::Tainted | Access::Unselected) {
            return Count { access, alone: 0, led: self.leader.is_none().then_some(0) };
        }
        let free = |resource: &Name| site.free(resource, self.horizon);
        let alone = self.worker.times_in(free);
        let led = self.leader.as_ref().map_or(Some(alone), |leader| {
            let fits = access == Access::Open && leader.times_in(free) > 0;
            fits.then(|| self.worker.times_in(|resource| free(resource) - leader.takes_of(resource)))
        });
        Count { access, alone, led }
    }
}

/// The workers that a leaf has room for.
#[derive(Clone, Copy)]
pub(super) struct Count {
    pub access: Access,
    pub alone: u32,
    /// Beside the leader, if there is room for that. Without a leader, the same as `alone`.
    pub led: Option<u32>,
}

#[derive(Clone)]
struct Tally {
    question: Question,
    counts: Vec<Count>,
    /// See [`Sites::changes`].
    as_of: u64,
}

/// The one last used comes last.
#[derive(Clone, Default)]
pub(super) struct Tallies(Vec<Tally>);

impl Layout {
    /// Brings the answer up to date, for [`counts`](Self::counts) to give.
    pub fn tally(&mut self, question: &Question, sites: &Sites, tolerated: &[Toleration]) {
        let known = self.tallies.0.iter().position(|tally| tally.question == *question);
        let count = |leaf: &Leaf, access| question.count(sites.get(leaf.site), access);
        let mut tally = match known.map(|at| self.tallies.0.remove(at)) {
            Some(tally) => tally,
            None => {
                let counts = self.leaves.iter().map(|leaf| count(leaf, question.access(leaf, tolerated))).collect();
                Tally { question: question.clone(), counts, as_of: sites.changes() }
            }
        };
        let mut recount = |at: usize| tally.counts[at] = count(&self.leaves[at], tally.counts[at].access);
        match sites.changed_since(tally.as_of) {
            Some(changed) => changed.filter_map(|site| self.leaf_of(site)).for_each(recount),
            None => (0..self.leaves.len()).for_each(&mut recount),
        }
        tally.as_of = sites.changes();
        if self.tallies.0.len() == KEPT {
            self.tallies.0.remove(0);
        }
        self.tallies.0.push(tally);
    }

    pub fn counts(&self) -> &[Count] {
        self.tallies.0.last().map_or(&[], |tally| &tally.counts)
    }
}
