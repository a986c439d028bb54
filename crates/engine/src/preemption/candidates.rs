//! The holders of one queue that an applicant may evict, in the order of eviction.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, btree_map};

use smallvec::SmallVec;

use super::Demand;
use crate::judge::Judge;
use crate::ledger::NodeId;
use crate::line::Rank;
use crate::queue::{Holder, Slot, Tenure};
use crate::{Amount, Rules, Timestamp, Uid, Victims};

pub(super) type Candidate<'a> = (&'a Tenure, &'a Holder);

pub(super) struct Candidates<'a> {
    next: Option<Candidate<'a>>,
    rest: Rest<'a>,
}

enum Rest<'a> {
    Unread(Reader<'a>),
    Sorted(std::vec::IntoIter<Candidate<'a>>),
}

struct Reader<'a> {
    holders: &'a BTreeMap<Tenure, Holder>,
    unread: btree_map::Range<'a, Tenure, Holder>,
    max_priority: i32,
    /// The applicant's place in line, if a victim must stand behind it.
    behind: Option<Rank>,
    immune: Option<&'a BTreeSet<Uid>>,
    /// The slice that the applicant replaces, whose quota it already counts on.
    predecessor: Option<Uid>,
    /// The queue's rules, if they guarantee a run time, with which guarantee counts and the present time.
    guarantee: Option<(&'a Rules, usize, Timestamp)>,
    /// The slots that are short.
    slots: SmallVec<[Slot; 2]>,
}

impl<'a> Iterator for Reader<'a> {
    type Item = Candidate<'a>;

    fn next(&mut self) -> Option<Candidate<'a>> {
        loop {
            let (tenure, holder) = self.unread.next()?;
            if tenure.priority > self.max_priority {
                if tenure.staying {
                    return None;
                }
                self.unread = self.holders.range(Tenure::FIRST_STAYING..);
                continue;
            }
            let outranked =
                |rank: Rank| tenure.priority < rank.priority.0 || holder.standing.queued_at > rank.queued_at;
            let is_safe = self.guarantee.is_some_and(|(rules, kind, now)| now < rules.safe_until(holder.run)[kind]);
            let immune = tenure.staying && (is_safe || self.immune.is_some_and(|immune| immune.contains(&tenure.uid)));
            if !immune
                && self.predecessor != Some(tenure.uid)
                && self.behind.is_none_or(outranked)
                && holder.uses.iter().any(|(slot, _)| self.slots.contains(slot))
            {
                return Some((tenure, holder));
            }
        }
    }
}

impl<'a> Candidates<'a> {
    pub fn peek(&self) -> Option<Candidate<'a>> {
        self.next
    }
}

impl<'a> Iterator for Candidates<'a> {
    type Item = Candidate<'a>;

    fn next(&mut self) -> Option<Candidate<'a>> {
        let current = self.next?;
        self.next = self.rest.next();
        Some(current)
    }
}

impl<'a> Rest<'a> {
    fn next(&mut self) -> Option<Candidate<'a>> {
        match self {
            Self::Unread(reader) => reader.next(),
            Self::Sorted(sorted) => sorted.next(),
        }
    }
}

impl<'a> Judge<'a, '_> {
    /// The holders in one queue, up to a priority, that use something short and that the policy lets the applicant
    /// evict. `None` if there are none.
    pub(super) fn candidates(&self, demand: &Demand<'a>, node: NodeId, max_priority: i32) -> Option<Candidates<'a>> {
        let reader = self.reader(demand, node, max_priority)?;
        let mut rest = if self.queues[self.ledger.node(node).queue?].spec.orders_by_usage {
            let mut sorted: Vec<_> = reader.collect();
            sorted.sort_by_cached_key(|(tenure, Holder { standing, run, .. })| {
                let usage = self.namespaces.usage(&standing.namespace, &standing.local_queue);
                (tenure.staying, !run.over_budget, Reverse(usage.to_bits()))
            });
            Rest::Sorted(sorted.into_iter())
        } else {
            Rest::Unread(reader)
        };
        Some(Candidates { next: Some(rest.next()?), rest })
    }

    pub(super) fn has_candidates(&self, demand: &Demand<'a>, node: NodeId) -> bool {
        self.reader(demand, node, i32::MAX).is_some_and(|mut reader| reader.next().is_some())
    }

    fn reader(&self, demand: &Demand<'a>, node: NodeId, max_priority: i32) -> Option<Reader<'a>> {
        let queue = self.queues.get(self.ledger.node(node).queue?).filter(|queue| queue.active)?;
        let (rank, policy) = (demand.applicant.rank, demand.applicant.queue.spec.preemption);
        let victims = if node == demand.applicant.node { policy.within_queue } else { policy.reclaim_within_cohort };
        let max_priority = max_priority.min(victims.highest_priority(rank.priority.0)?);
        queue.lowest_priority().filter(|&lowest| lowest <= max_priority)?;

        let cells = demand.pairs.iter().filter_map(|&pair| self.ledger.find(node, pair));
        let cells = cells.map(|cell| self.ledger.cell(cell));
        if cells.clone().all(|cell| cell.usage == Amount::ZERO) {
            return None;
        }
        let (rules, is_reclaim) = (&queue.spec.rules, node != demand.applicant.node);
        Some(Reader {
            guarantee: rules.guarantees().then_some((rules, is_reclaim.into(), self.now)),
            holders: &queue.holders,
            unread: queue.holders.range(..),
            max_priority,
            behind: (victims != Victims::Any).then_some(rank),
            immune: demand.applicant.immune,
            predecessor: demand.applicant.shape.replaces.as_ref().map(|predecessor| predecessor.workload),
            slots: cells.filter_map(|cell| cell.slot).collect(),
        })
    }
}
