//! Gives the first overdue workload of a queue a reservation, at the earliest moment that time limits allow.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Engine;
use crate::contest::Head;
use crate::forest::TreeId;
use crate::judge::{Applicant, Judge, Nomination};
use crate::land::Horizon;
use crate::ledger::NodeId;
use crate::line::Rank;
use crate::queue::Holder;
use crate::reservation::{Plot, Reservation};
use crate::{Timestamp, Uid};

/// Stands for the end of a run that has no limit.
const NEVER: Timestamp = Timestamp::from_millis(i64::MAX);

/// A holder, and when it will have left.
struct Departure<'a> {
    at: Timestamp,
    uid: Uid,
    node: NodeId,
    holder: &'a Holder,
}

impl Engine {
    /// The moment for which the workload has a reservation. `Some(None)` while it waits for a run without a limit.
    pub fn reservation_of(&self, workload: Uid) -> Option<Option<Timestamp>> {
        let place = self.queues[self.workloads.get(&workload)?.queue].place?;
        self.forest.trees[place.tree].reservations.iter().find(|it| it.rank.uid == workload).map(|it| it.at)
    }

    /// Every workload of the tree must be in a class.
    pub(super) fn plan_reservations(&mut self, id: TreeId) {
        let tree = &mut self.forest.trees[id];
        if std::mem::replace(&mut tree.agenda.planned, true) || tree.backfilling.is_empty() || tree.cyclic {
            return;
        }
        let (former, nodes) = (std::mem::take(&mut tree.reservations), tree.backfilling.clone());
        let planned: Vec<_> = nodes.into_iter().filter_map(|node| self.plan_in(id, node, &former)).collect();
        let tree = &mut self.forest.trees[id];
        if !planned.iter().map(terms).eq(former.iter().map(terms)) {
            tree.agenda.wake = true;
        }
        tree.reservations = planned;
    }

    fn plan_in(&mut self, tree: TreeId, node: NodeId, former: &[Reservation]) -> Option<Reservation> {
        let (queue, now) = (self.queue_at(tree, node), self.now);
        let patience = self.queues[queue].spec.rules.reserve_after.filter(|_| self.queues[queue].active)?;
        let due_at = |rank: Rank| rank.queued_at.plus(patience);
        let (overdue, early): (Vec<_>, Vec<_>) =
            self.queues[queue].line.contenders().partition(|&(rank, _)| due_at(rank) <= now);
        let mut overdue: BinaryHeap<_> = overdue.into_iter().map(Reverse).collect();

        let mut judge = self.judge(tree);
        let departures = if overdue.is_empty() { Vec::new() } else { judge.departures() };
        let reservation = std::iter::from_fn(|| overdue.pop()).find_map(|Reverse(seat)| {
            let applicant = Applicant { may_preempt: false, ..judge.applicant(Head { node, queue, seat }) };
            judge.reserve(applicant, &departures, former.iter().find(|it| it.rank == seat.0))
        });
        let rivals = early.iter().filter(|(rank, _)| reservation.as_ref().is_none_or(|it| *rank < it.rank));
        self.reminders.extend(rivals.map(|&(rank, _)| (due_at(rank), queue)).min());
        reservation
    }
}

fn terms(reservation: &Reservation) -> impl PartialEq {
    (reservation.rank, reservation.at, &reservation.claims.0, &reservation.wanted)
}

impl<'a> Judge<'a, '_> {
    /// Of the whole tree, the soonest first.
    fn departures(&self) -> Vec<Departure<'a>> {
        let (mut departures, queues) = (Vec::new(), self.queues);
        for (node, id) in self.ledger.queues() {
            departures.extend(queues[id].holders.iter().map(|(tenure, holder)| {
                let at = if tenure.staying { holder.run.ends_by().unwrap_or(NEVER) } else { self.now };
                Departure { at: at.max(self.now), uid: tenure.uid, node, holder }
            }));
        }
        departures.sort_by_key(|departure| departure.at);
        departures
    }

    /// `None` if it would not fit even with the tree empty.
    fn reserve(
        &mut self,
        applicant: Applicant<'a>,
        departures: &[Departure<'a>],
        former: Option<&Reservation>,
    ) -> Option<Reservation> {
        if !applicant.form.choices().all(|choice| self.has_capacity_for(applicant, choice)) {
            return None;
        }
        let predecessor = applicant.shape.replaces.as_ref().map(|predecessor| predecessor.workload);
        let mut departures = departures.iter().filter(|it| Some(it.uid) != predecessor).peekable();
        let (marks, mut at, mut gone) = ((self.ledger.mark(), self.land.mark()), self.now, Vec::new());
        let fit = loop {
            while let Some(departure) = departures.next_if(|departure| departure.at <= at) {
                self.suppose_departed(applicant, departure, true);
                gone.push(departure);
            }
            match (self.fit_as_reserved(applicant, former), departures.peek()) {
                (None, Some(next)) => at = next.at,
                (fit, _) => break fit,
            }
        };
        let reservation = fit.map(|Nomination { picks, claims, placed, counts, .. }| {
            let wanted: Vec<_> = placed.iter().map(|(_, occupancy)| occupancy.clone()).collect();
            let plot = Plot { shape: applicant.shape.clone(), revision: self.land.revision(), counts, placed };
            let borrows = claims.0.iter().any(|&(cell, amount)| self.ledger.cell(cell).borrows_with(amount));
            // Any of those without a limit may be the one that it waits for, so no other such run may join them.
            let (ended, endless) = gone.split_at(gone.partition_point(|departure| departure.at < NEVER));
            endless.iter().for_each(|departure| self.suppose_departed(applicant, departure, false));
            let mut future = self.ledger.as_supposed();
            claims.0.iter().for_each(|&(cell, amount)| future.adjust(cell, amount));
            let leaving = ended.iter().filter(|_| !wanted.is_empty()).flat_map(|it| it.holder.occupancies());
            let (rank, node, leaving) = (applicant.rank, applicant.node, leaving.cloned().collect());
            let (at, picks) = ((at < NEVER).then_some(at), picks.into_vec());
            Reservation { rank, node, at, picks, claims, borrows, future, wanted, leaving, plot }
        });
        self.ledger.undo(marks.0);
        self.land.undo(marks.1);
        reservation
    }

    fn suppose_departed(&mut self, applicant: Applicant, Departure { node, holder, .. }: &Departure, departed: bool) {
        for &(slot, amount) in &holder.uses {
            self.ledger.suppose(self.ledger.cell_of(*node, slot), if departed { -amount } else { amount });
        }
        if applicant.form.parts.iter().any(|part| part.is_placed) {
            holder.occupancies().iter().for_each(|occupancy| self.land.suppose(occupancy, !departed, Horizon::Now));
        }
    }
}
