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
    /// The workload fits or could preempt, and waits for something else.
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
        let may_be_held_up = (stalled.is_some() || !tree.reservations.is_empty()) && !outlook.queue.is_strict();
        let held_up = if may_be_held_up { outlook.likely_to_fit() } else { Vec::new() };
        let replanted = outlook.queue.line.reasons.replanted;
        let affected = if replanted { outlook.affected(&Basis::of(tree, node, outlook.queue)) } else { Vec::new() };

        let reserved = tree.reservations.iter().find(|reservation| reservation.node == node);
        let reserved = reserved.and_then(|it| Some((it.rank, self.workloads.get(&it.rank.uid)?.waiter()?.class?)));

        let line = &mut self.queues[queue].line;
        (line.reasons.replanted, line.reasons.basis) = (false, None);
        line.reasons.in_doubt.extend(affected);
        let front = line.front(&self.namespaces);
        let reasons = &mut line.reasons;
        reasons.in_doubt.extend(held_up.into_iter().map(|(_, class)| class));
        if stalled.is_none() || paused != reasons.paused || tree.guarantees || !tree.backfilling.is_empty() {
            reasons.in_doubt.extend(&reasons.fitting);
        }
        reasons.once_reserved = std::mem::replace(&mut reasons.reserved, reserved);
        reasons.untold.extend([reasons.stalled, stalled, front, reasons.once_reserved, reserved].into_iter().flatten());
        (reasons.stalled, reasons.paused) = (stalled, paused);
        if paused && !reasons.fitting.is_empty() {
            self.await_resumption(id, node);
        }
    }

    /// Returns whether the queue has nothing more to tell.
    fn tell(&mut self, tree: TreeId, node: NodeId, budget: &mut usize, decisions: &mut Vec<Decision>) -> bool {
        let queue = self.queue_at(tree, node);
        let line = &self.queues[queue].line;
        let (stall, front, once_reserved) = (line.stall, line.front(&self.namespaces), line.reasons.once_reserved);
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
            let is_own = own_stall.is_some() || self.reservation_of(seat.0.uid).is_some();
            let reason = match is_own {
                true => &mut self.reason(tree, head, own_stall, true),
                false => known.entry(seat.1).or_insert_with(|| self.reason_of_class(tree, head)),
            };
            self.say(seat, reason, is_own || [front, once_reserved].contains(&Some(seat)), decisions);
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
        let reason = self.reason(tree, head, None, false);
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

    /// `own_stall` is given for the stalled head itself. Unless it `is_own`, the reason is for the whole class.
    pub(super) fn reason(&mut self, id: TreeId, head: Head, own_stall: Option<Stall>, is_own: bool) -> Reason {
        let mark = self.suppose_earmarks(|own, _| own == Some(id));
        let is_judged = self.queues[head.queue].line.lane_of(head.seat.1).origin.selected;
        let restraint = if is_judged && !self.forest.trees[id].cyclic { self.restraint(id, head) } else { None };
        let (paused, queue, tree) = (self.is_paused(), &self.queues[head.queue], &mut self.forest.trees[id]);
        let (line, class) = (&queue.line, head.seat.1);
        let only = |blocker: Blocker| Objections {
            lasting: digest(std::mem::discriminant(&blocker)),
            blockers: vec![blocker],
        };
        let barred = line.lane_of(class).origin.bar.as_ref().and_then(|bar| queue.blocker_for(bar));
        let mut is_restrained = false;
        let mut objections = if let Some(blocker) = barred {
            Objections { lasting: digest(&blocker), blockers: vec![blocker] }
        } else if !is_judged {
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
                now: self.now,
                reservations: &[],
                peaks: Peaks::default(),
            };
            is_restrained = restraint.is_some();
            judge.objections(judge.applicant(head), &self.flavors).with(restraint)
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
        let Objections { mut blockers, lasting } = objections;
        let reservation = tree.reservations.iter().find(|reservation| reservation.rank == head.seat.0);
        blockers.extend(reservation.filter(|_| is_own).map(|it| Blocker::AwaitingReservation { at: it.at }));
        let activation = line.reasons.activation;
        let kind = NonZeroU64::new(digest((activation, lasting))).unwrap_or(NonZeroU64::MIN);
        let told = Told { kind, whole: digest((activation, &blockers)) };
        if fits && paused {
            self.await_resumption(id, head.node);
        }
        Reason { blockers, refusal: None, told, fits: fits || is_restrained }
    }
}
