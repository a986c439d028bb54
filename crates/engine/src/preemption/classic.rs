//! Preemption without fair sharing: borrowers yield first, then the applicant's own queue.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Candidates, Demand, Target};
use crate::judge::Judge;
use crate::ledger::NodeId;
use crate::{BorrowWithinCohort, PreemptionRule, Victims};

/// How a queue stands to the applicant, in the order in which they yield.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Relation {
    /// It borrows from a subtree whose quota would hold the applicant.
    Debtor,
    /// It borrows, but so would the applicant.
    Rival,
    Own,
}

#[derive(Clone, Copy)]
struct Source {
    node: NodeId,
    relation: Relation,
    /// The lowest node above both it and the applicant's queue.
    common: NodeId,
}

impl<'a> Judge<'a, '_> {
    pub(super) fn classic_targets(&mut self, demand: &Demand<'a>) -> Option<Vec<Target<'a>>> {
        let sources = self.sources(demand);
        let any = |relation| sources.iter().any(|source| source.relation == relation);
        let may_not_borrow = demand.applicant.queue.spec.preemption.borrow_within_cohort == BorrowWithinCohort::Never;
        let at_quota = demand.short.iter().map(|&cell| self.ledger.cell(cell)).any(|cell| cell.usage >= cell.quota);
        let passes: &[bool] = if !(any(Relation::Debtor) || any(Relation::Rival)) || (may_not_borrow && at_quota) {
            &[true]
        } else if may_not_borrow && !any(Relation::Debtor) {
            &[false, true]
        } else {
            &[true, false]
        };
        passes.iter().find_map(|&may_borrow| {
            let marks = (self.ledger.mark(), self.land.mark());
            let targets = self.evict_in_order(demand, &sources, may_borrow);
            self.ledger.undo(marks.0);
            self.land.undo(marks.1);
            targets
        })
    }

    pub(super) fn own_targets(&mut self, demand: &Demand<'a>) -> Option<Vec<Target<'a>>> {
        let node = demand.applicant.node;
        self.evict_in_order(demand, &[Source { node, relation: Relation::Own, common: node }], true)
    }

    /// The applicant's queue, and those with candidates that borrow something short all the way up to it.
    fn sources(&self, demand: &Demand<'a>) -> Vec<Source> {
        let own = demand.applicant.node;
        let mut sources = vec![Source { node: own, relation: Relation::Own, common: own }];
        if demand.applicant.queue.spec.preemption.reclaim_within_cohort == Victims::Never {
            return sources;
        }
        let (mut claims, mut relation, mut below) = (demand.claims.0.clone(), Relation::Rival, own);
        for common in self.ledger.path(own).skip(1) {
            if claims.iter().all(|&(cell, amount)| !self.ledger.cell(cell).borrows_with(amount)) {
                relation = Relation::Debtor;
            }
            for (id, amount) in &mut claims {
                let cell = self.ledger.cell(*id);
                (*id, *amount) = (cell.parent.unwrap_or(*id), cell.passed_up(*amount));
            }
            let mut open: Vec<_> = self.ledger.node(common).children.clone().filter(|&node| node != below).collect();
            while let Some(node) = open.pop() {
                if self.ledger.borrows_any_of(node, &demand.pairs) {
                    open.extend(self.ledger.node(node).children.clone());
                    sources.extend(self.has_candidates(demand, node).then_some(Source { node, relation, common }));
                }
            }
            below = common;
        }
        sources
    }

    fn evict_in_order(&mut self, demand: &Demand<'a>, sources: &[Source], may_borrow: bool) -> Option<Vec<Target<'a>>> {
        // The highest priority that yields to an applicant that borrows.
        let threshold = match demand.applicant.queue.spec.preemption.borrow_within_cohort {
            BorrowWithinCohort::Never => None,
            BorrowWithinCohort::LowerPriority { max_priority } => {
                demand.applicant.rank.priority.0.checked_sub(1).map(|below| below.min(max_priority.unwrap_or(below)))
            }
        };
        let open = |&source: &Source| {
            let max_priority = if may_borrow && source.relation == Relation::Rival { threshold? } else { i32::MAX };
            Some((source, self.candidates(demand, source.node, max_priority)?))
        };
        let mut streams: Vec<(Source, Candidates)> = sources.iter().filter_map(open).collect();
        let turn = |index: usize, (source, candidates): &mut (Source, Candidates)| {
            candidates.peek().map(|(&tenure, _)| Reverse((tenure.staying, source.relation, tenure, index)))
        };
        let mut turns: BinaryHeap<_> = streams.iter_mut().enumerate().filter_map(|(at, it)| turn(at, it)).collect();

        let mut targets = Vec::new();
        while let Some(Reverse((_, relation, tenure, index))) = turns.pop() {
            let (source, candidates) = &mut streams[index];
            let still_borrows = |node| self.ledger.borrows_any_of(node, &demand.pairs);
            if !self.ledger.path(source.node).take_while(|&node| node != source.common).all(still_borrows) {
                continue;
            }
            let rule = match relation {
                Relation::Own => PreemptionRule::InClusterQueue,
                Relation::Rival if Some(tenure.priority) <= threshold => PreemptionRule::InCohortReclaimWhileBorrowing,
                Relation::Rival | Relation::Debtor => PreemptionRule::InCohortReclamation,
            };
            let target = Target::new(source.node, candidates.next()?, rule);
            demand.suppose(&target, false, self.ledger, self.land);
            targets.push(target);
            if demand.is_met(self.ledger, self.land, may_borrow) {
                return Some(demand.spare_needless((self.ledger, self.land), targets, may_borrow));
            }
            turns.extend(turn(index, &mut streams[index]));
        }
        None
    }
}
