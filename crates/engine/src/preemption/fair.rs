//! Preemption under fair sharing: whoever has the highest share yields first.

use std::cmp::Reverse;

use super::{Candidate, Candidates, Demand, Target};
use crate::judge::Judge;
use crate::land::Land;
use crate::ledger::{Ledger, NodeId, ROOT, Share};
use crate::queue::Tenure;
use crate::{Amount, FairSharingStrategy, PreemptionRule, Victims};

/// What the search knows of one node.
#[derive(Clone, Copy, Default)]
struct Standing {
    /// It may still yield a victim.
    open: bool,
    /// It is the applicant's queue or above it, and so is searched even if it does not borrow.
    applicants: bool,
    /// Whether it borrows, and its share. `None` after a change below it.
    measured: Option<(bool, Share)>,
    /// A queue's next candidate.
    next: Option<Tenure>,
}

struct Search<'a, 'd, 'l> {
    ledger: &'l mut Ledger,
    land: &'l mut Land,
    demand: &'d Demand<'a>,
    nodes: Vec<Standing>,
    targets: Vec<Target<'a>>,
}

impl<'a> Judge<'a, '_> {
    pub(super) fn fair_targets(
        &mut self,
        demand: &Demand<'a>,
        strategies: &[FairSharingStrategy],
    ) -> Option<Vec<Target<'a>>> {
        let own = demand.applicant.node;
        let mut streams: Vec<(NodeId, Candidates)> = Vec::new();
        if demand.applicant.queue.spec.preemption.reclaim_within_cohort != Victims::Never {
            let nodes = self.ledger.queues().map(|(node, _)| node);
            let nodes = nodes.filter(|&node| node == own || self.ledger.borrows_any_of(node, &demand.pairs));
            streams.extend(nodes.filter_map(|node| Some((node, self.candidates(demand, node, i32::MAX)?))));
        }
        if streams.iter().all(|&(node, _)| node == own) {
            return self.own_targets(demand);
        }

        let mut search = Search::new(self.ledger, self.land, demand);
        let first = strategies.first().copied().unwrap_or(FairSharingStrategy::LessThanOrEqualToFinalShare);
        let met = match search.by_first_strategy(streams, first) {
            Ok(()) => true,
            Err(passed_over) => strategies.len() != 1 && search.by_initial_share(&passed_over),
        };
        search.count_applicant(false);
        met.then(|| demand.spare_needless((search.ledger, search.land), search.targets, true))
    }
}

impl<'a, 'd, 'l> Search<'a, 'd, 'l> {
    /// Shares are measured as if the applicant were admitted.
    fn new(ledger: &'l mut Ledger, land: &'l mut Land, demand: &'d Demand<'a>) -> Self {
        let mut nodes = vec![Standing::default(); ledger.node_count()];
        ledger.path(demand.applicant.node).for_each(|node| nodes[node].applicants = true);
        let mut search = Self { ledger, land, demand, nodes, targets: Vec::new() };
        search.count_applicant(true);
        search
    }

    fn count_applicant(&mut self, counted: bool) {
        for &(cell, amount) in &self.demand.claims.0 {
            self.ledger.adjust(cell, if counted { amount } else { -amount });
        }
    }

    /// On failure, returns the first candidate of each queue that the strategy protected. `streams` is sorted by node.
    fn by_first_strategy(
        &mut self,
        mut streams: Vec<(NodeId, Candidates<'a>)>,
        strategy: FairSharingStrategy,
    ) -> Result<(), Vec<(NodeId, Candidate<'a>)>> {
        let within_quota = self.demand.short.iter().all(|&cell| !self.ledger.cell(cell).borrows_with(Amount::ZERO));
        let mut passed_over = vec![None; streams.len()];
        streams.iter_mut().for_each(|(node, candidates)| self.offer(*node, candidates.peek()));
        while let Some(node) = self.next_queue() {
            let index = streams.partition_point(|&(other, _)| other < node);
            let candidates = &mut streams[index].1;
            let target = if node == self.demand.applicant.node {
                candidates.next().map(|candidate| Target::new(node, candidate, PreemptionRule::InClusterQueue))
            } else if within_quota {
                candidates.next().map(|candidate| Target::new(node, candidate, PreemptionRule::InCohortReclamation))
            } else {
                self.first_fair_target(node, candidates, strategy, &mut passed_over[index])
            };
            self.nodes[node].next = target.and_then(|_| candidates.peek()).map(|(&tenure, _)| tenure);
            if target.is_some_and(|target| self.evict(target)) {
                return Ok(());
            }
        }
        Err(streams.iter().zip(passed_over).filter_map(|(&(node, _), first)| Some((node, first?))).collect())
    }

    fn first_fair_target(
        &mut self,
        node: NodeId,
        candidates: &mut Candidates<'a>,
        strategy: FairSharingStrategy,
        passed_over: &mut Option<Candidate<'a>>,
    ) -> Option<Target<'a>> {
        let (ours, theirs) = self.sides(node);
        let (our_share, their_share) = (self.measure(ours).1, self.measure(theirs).1);
        for candidate in candidates {
            let target = Target::new(node, candidate, PreemptionRule::InCohortFairSharing);
            let by_final_share = strategy == FairSharingStrategy::LessThanOrEqualToFinalShare;
            // An eviction never raises a share, so these rule out the whole queue.
            let hopeless = if by_final_share { our_share > their_share } else { our_share >= their_share };
            if !hopeless && (!by_final_share || our_share <= self.share_without(theirs, target)) {
                return Some(target);
            }
            passed_over.get_or_insert(candidate);
            if hopeless {
                break;
            }
        }
        None
    }

    fn by_initial_share(&mut self, passed_over: &[(NodeId, Candidate<'a>)]) -> bool {
        self.nodes.iter_mut().for_each(|node| node.open = false);
        passed_over.iter().for_each(|&(node, candidate)| self.offer(node, Some(candidate)));
        while let Some(node) = self.next_queue() {
            self.nodes[node].next = None;
            let (_, candidate) = passed_over[passed_over.partition_point(|&(other, _)| other < node)];
            let (ours, theirs) = self.sides(node);
            if self.measure(ours).1 < self.measure(theirs).1
                && self.evict(Target::new(node, candidate, PreemptionRule::InCohortFairSharing))
            {
                return true;
            }
        }
        false
    }

    fn offer(&mut self, queue: NodeId, candidate: Option<Candidate>) {
        self.nodes[queue].next = candidate.map(|(&tenure, _)| tenure);
        for node in self.ledger.path(queue) {
            if std::mem::replace(&mut self.nodes[node].open, true) {
                break;
            }
        }
    }

    /// Returns whether that meets the demand.
    fn evict(&mut self, target: Target<'a>) -> bool {
        self.demand.suppose(&target, false, self.ledger, self.land);
        self.ledger.path(target.node).for_each(|node| self.nodes[node].measured = None);
        self.targets.push(target);
        self.count_applicant(false);
        let met = self.demand.is_met(self.ledger, self.land, true);
        self.count_applicant(true);
        met
    }

    fn measure(&mut self, node: NodeId) -> (bool, Share) {
        *self.nodes[node].measured.get_or_insert_with(|| (self.ledger.borrows(node), self.ledger.share(node)))
    }

    fn share_without(&mut self, node: NodeId, target: Target) -> Share {
        let mark = self.ledger.mark();
        target.suppose_gone(self.ledger);
        let share = self.ledger.share(node);
        self.ledger.undo(mark);
        share
    }

    /// The two children of the lowest cohort above both the applicant's queue and another.
    fn sides(&self, other: NodeId) -> (NodeId, NodeId) {
        let own = self.demand.applicant.node;
        let theirs = self.ledger.path(other).take_while(|&node| !self.nodes[node].applicants).last().unwrap_or(other);
        let common = self.ledger.node(theirs).parent;
        (self.ledger.path(own).find(|&node| self.ledger.node(node).parent == common).unwrap_or(own), theirs)
    }

    /// Descends from the root by the highest share. Among equals a cohort goes first, then the cheaper victim.
    fn next_queue(&mut self) -> Option<NodeId> {
        let mut at = ROOT;
        while self.ledger.node(at).queue.is_none() {
            let mut best = None;
            for child in self.ledger.node(at).children.clone() {
                let Standing { open: true, applicants, next, .. } = self.nodes[child] else { continue };
                let (borrows, share) = self.measure(child);
                if (borrows || applicants) && (next.is_some() || self.ledger.node(child).queue.is_none()) {
                    best = best.max(Some((share, Reverse((next.map(|next| (next.staying, applicants, next)), child)))));
                } else {
                    self.nodes[child].open = false;
                }
            }
            match best {
                Some((_, Reverse((_, child)))) => at = child,
                None => {
                    self.nodes[at].open = false;
                    at = self.ledger.node(at).parent?;
                }
            }
        }
        Some(at)
    }
}
