//! Tells waiting workloads why they wait, once their tree has settled.

use std::num::NonZeroU64;

use super::Engine;
use super::refusals::Objections;
use super::rounds::SLICE;
use crate::contest::Head;
use crate::forest::TreeId;
use crate::hashing::{HashMap, digest};
use crate::judge::Judge;
use crate::land::Horizon;
use crate::ledger::{NodeId, Peaks};
use crate::line::{Basis, ClassId, Grace, Outlook, Seat, Stall};
use crate::{Blocker, Decision, Refusal, Shared};

/// Digests of a refusal, which take less room than it would.
#[derive(Clone, Copy)]
pub(super) struct Told {
    kind: NonZeroU64,
    whole: u64,
}

pub(super) struct Reason {
    /// Shared only if someone is told, which most are not.
    pub blockers: Vec<Blocker>,
    refusal: Option<Shared<Refusal>>,
    told: Told,
    /// The workload fits, and waits for something else.
    fits: bool,
}

impl Engine {
    /// From now on there is no [`Decision::Wait`], which saves time and, while admissions are open, changes no other.
    pub fn withhold_reasons(&mut self) {
        self.tells_reasons = false;
    }

    pub(super) fn review(&mut self, tree: TreeId, decisions: &mut Vec<Decision>) {
        if !self.tells_reasons {
            self.forest.trees[tree].agenda.telling.clear();
            for node in std::mem::take(&mut self.forest.trees[tree].agenda.to_review) {
                let queue = self.queue_at(tree, node);
                self.queues[queue].line.reasons.untold.clear();
            }
            return;
        }
        for node in std::mem::take(&mut self.forest.trees[tree].agenda.to_review) {
            self.plan_review(tree, node);
            self.forest.trees[tree].agenda.telling.insert(node);
        }
        let mut budget = SLICE;
        while let Some(&node) = self.forest.trees[tree].agenda.telling.first()
            && self.tell(tree, node, &mut budget, decisions)
        {
            self.forest.trees[tree].agenda.telling.remove(&node);
        }
        self.effort += SLICE - budget;
    }

    /// Picks out the few whose reasons may have changed.
    fn plan_review(&mut self, id: TreeId, node: NodeId) {
        let (paused, queue) = (self.is_paused(), self.queue_at(id, node));
        if self.forest.trees[id].cyclic {
            self.queues[queue].line.stall = None;
            self.drop_earmarks_of(queue, None);
        }
        let tree = &self.forest.trees[id];
        let stalled = self.queues[queue].line.stall.map(|stall| stall.seat);
        let outlook = Outlook { ledger: &tree.ledger, node, queue: &self.queues[queue], lowest_borrower: &|| None };
        let held_up =
            if stalled.is_some() && !outlook.queue.is_strict() { outlook.likely_to_fit() } else { Vec::new() };
        let replanted = outlook.queue.line.reasons.replanted;
        let affected = if replanted { outlook.affected(&Basis::of(tree, node, outlook.queue)) } else { Vec::new() };

        let line = &mut self.queues[queue].line;
        (line.reasons.replanted, line.reasons.basis) = (false, None);
        line.reasons.in_doubt.extend(affected);
        let front = line.front(&self.namespaces);
        let reasons = &mut line.reasons;
        reasons.in_doubt.extend(held_up.into_iter().map(|(_, class)| class));
        if stalled.is_none() || paused != reasons.paused {
            reasons.in_doubt.extend(&reasons.fitting);
        }
        reasons.untold.extend([reasons.stalled, stalled, front].into_iter().flatten());
        (reasons.stalled, reasons.paused) = (stalled, paused);
        if paused && !reasons.fitting.is_empty() {
            self.await_resumption(id, node);
        }
    }

    /// Returns whether the queue has nothing more to tell.
    fn tell(&mut self, tree: TreeId, node: NodeId, budget: &mut usize, decisions: &mut Vec<Decision>) -> bool {
        let queue = self.queue_at(tree, node);
        let line = &self.queues[queue].line;
        let (stall, front) = (line.stall, line.front(&self.namespaces));
        let mut known: HashMap<ClassId, Reason> = HashMap::default();
        while *budget > 0 {
            *budget -= 1;
            let line = &mut self.queues[queue].line;
            if let Some(class) = line.reasons.in_doubt.pop_first() {
                let seat = line.first_of(class);
                known.insert(class, self.reason_of_class(tree, Head { node, queue, seat }));
                continue;
            }
            let Some(seat) = line.reasons.untold.pop_first() else { return true };
            let head = Head { node, queue, seat };
            let own_stall = stall.filter(|stall| stall.seat == seat);
            let reason = match own_stall {
                Some(_) => &mut self.reason(tree, head, own_stall),
                None => known.entry(seat.1).or_insert_with(|| self.reason_of_class(tree, head)),
            };
            self.say(seat, reason, own_stall.is_some() || front == Some(seat), decisions);
        }
        false
    }

    fn say(&mut self, (rank, _): Seat, reason: &mut Reason, first_in_line: bool, decisions: &mut Vec<Decision>) {
        let Some(waiter) = self.workloads.get_mut(&rank.uid).and_then(|it| it.waiter_mut()) else { return };
        let is_news = |told: Told| told.whole != reason.told.whole && (first_in_line || told.kind != reason.told.kind);
        if waiter.told.is_none_or(is_news) {
            waiter.told = Some(reason.told);
            let share = || Shared::new(Refusal { blockers: std::mem::take(&mut reason.blockers) });
            let refusal = reason.refusal.get_or_insert_with(share).clone();
            decisions.push(Decision::Wait { workload: rank.uid, refusal });
        }
    }

    /// If it is of a new kind, the whole class is to be told.
    fn reason_of_class(&mut self, tree: TreeId, head: Head) -> Reason {
        let reason = self.reason(tree, head, None);
        let (line, class) = (&mut self.queues[head.queue].line, head.seat.1);
        if line.class_mut(class).told.replace(reason.told.kind).is_some_and(|former| former != reason.told.kind) {
            line.retell(class);
        }
        if reason.fits {
            line.reasons.fitting.insert(class);
        } else {
            line.reasons.fitting.remove(&class);
        }
        reason
    }

    /// `own_stall` is given for the stalled head itself.
    pub(super) fn reason(&mut self, id: TreeId, head: Head, own_stall: Option<Stall>) -> Reason {
        let mark = self.suppose_earmarks(|own, _| own == Some(id));
        let (paused, queue, tree) = (self.is_paused(), &self.queues[head.queue], &mut self.forest.trees[id]);
        let (line, class) = (&queue.line, head.seat.1);
        let only = |blocker: Blocker| Objections {
            lasting: digest(std::mem::discriminant(&blocker)),
            blockers: vec![blocker],
        };
        let mut objections = if !line.lane_of(class).origin.selected {
            only(Blocker::NamespaceNotSelected)
        } else if tree.cyclic {
            only(Blocker::CohortCycle)
        } else if let Some(count) = own_stall.and_then(|stall| stall.awaited_victims) {
            only(Blocker::AwaitingVictims { count })
        } else if queue.is_strict() && own_stall.is_none() {
            only(Blocker::BehindEarlierWorkload)
        } else {
            let (ledger, queues, namespaces) = (&mut tree.ledger, &self.queues, &self.namespaces);
            let mut judge = Judge {
                ledger,
                land: &mut self.land,
                horizon: Horizon::Now,
                queues,
                namespaces,
                policy: &self.policy,
                evictions: &self.evictions,
                peaks: Peaks::default(),
            };
            judge.objections(judge.applicant(head), &self.flavors)
        };
        self.land.undo(mark);
        let fits = objections.blockers.is_empty();
        if fits {
            let overlooked = line.overlooked.contains(&class);
            objections = only(if paused {
                Blocker::AdmissionsPaused
            } else if overlooked && line.grace != Grace::Over {
                Blocker::FlavorPassedOver
            } else if !overlooked && own_stall.is_none() && line.stall.is_some() {
                Blocker::BehindEarlierWorkload
            } else {
                Blocker::QuotaClaimedByAnother
            });
        }
        let Objections { blockers, lasting } = objections;
        let activation = line.reasons.activation;
        let kind = NonZeroU64::new(digest((activation, lasting))).unwrap_or(NonZeroU64::MIN);
        let told = Told { kind, whole: digest((activation, &blockers)) };
        if fits && paused {
            self.await_resumption(id, head.node);
        }
        Reason { blockers, refusal: None, told, fits }
    }
}
