//! Workloads come, go, and move between waiting and holding.

use std::cmp::Reverse;

use super::Engine;
use super::reviews::Told;
use crate::land::Touched;
use crate::line::{ClassId, Rank};
use crate::queue::{Holder, QueueId, Tenure};
use crate::{Amount, Assignment, Holding, Proviso, Run, TimeLimit, Timestamp, Uid, Waiting, beyond};

#[derive(Clone)]
pub(super) struct Record {
    pub queue: QueueId,
    pub state: State,
}

#[derive(Clone)]
pub(super) enum State {
    Waiting(Waiter),
    Holding(Tenure),
}

#[derive(Clone)]
pub(super) struct Waiter {
    pub waiting: Waiting,
    /// The class that it was last sorted into.
    pub class: Option<ClassId>,
    pub told: Option<Told>,
    /// As it was last sorted.
    pub over_budget: bool,
}

impl Waiter {
    pub fn rank(&self, uid: Uid) -> Rank {
        let rank = Rank::new(uid, &self.waiting.standing);
        if self.over_budget { Rank { priority: Reverse(i32::MIN), ..rank } } else { rank }
    }
}

impl Record {
    pub fn tenure(&self) -> Option<&Tenure> {
        match &self.state {
            State::Waiting(_) => None,
            State::Holding(tenure) => Some(tenure),
        }
    }

    pub fn waiter(&self) -> Option<&Waiter> {
        match &self.state {
            State::Waiting(waiter) => Some(waiter),
            State::Holding(_) => None,
        }
    }

    pub fn waiter_mut(&mut self) -> Option<&mut Waiter> {
        match &mut self.state {
            State::Waiting(waiter) => Some(waiter),
            State::Holding(_) => None,
        }
    }
}

impl Engine {
    /// Puts a workload in line, in place of whatever it was before. Its queue need not exist yet.
    pub fn enqueue(&mut self, workload: Uid, waiting: Waiting) {
        let former = self.workloads.get(&workload).map(Box::as_ref);
        if former.and_then(Record::waiter).is_some_and(|waiter| waiter.waiting == waiting) {
            return;
        }
        let returning = former.is_some_and(|former| former.waiter().is_none());
        let id = self.queue_named(&waiting.standing.queue);
        let was_preemptor = self.queues[id].line.preemptor == Some(workload);
        let former_queue = self.take_out(workload);

        let returning = returning && former_queue == Some(id);
        let queue = &mut self.queues[id];
        queue.line.add(Rank::new(workload, &waiting.standing), returning);
        if was_preemptor {
            queue.line.preemptor = Some(workload);
        }
        if let Some(place) = queue.place.filter(|_| queue.active && !returning) {
            self.forest.agenda(place.tree).newcomers = true;
        }
        self.namespaces.join(&waiting.standing.namespace, id);
        let state = State::Waiting(Waiter { waiting, class: None, told: None, over_budget: false });
        self.workloads.insert(workload, Box::new(Record { queue: id, state }));
        self.line_changed(id);
        former_queue.into_iter().for_each(|former| self.drop_if_unused(former));
    }

    /// Charges a workload, in place of whatever it was before, whether or not it fits. Its queue need not exist yet.
    pub fn hold(&mut self, workload: Uid, holding: Holding) {
        let id = self.queue_named(&holding.standing.queue);
        let queue = &mut self.queues[id];
        let slots = queue.accounts().len();
        let holder =
            Holder::new(holding.standing, queue.uses_of(holding.charges.iter()), holding.occupancies, holding.run);
        if queue.accounts().len() > slots {
            self.forest.fell(queue.place, &mut self.queues);
        }
        let (staying, priority) = (!holding.evicted, holder.priority());
        let tenure = Tenure { staying, priority, reserved_at: Reverse(holding.reserved_at), uid: workload };

        if let Some(Record { queue, state: State::Holding(former) }) = self.workloads.get(&workload).map(Box::as_ref)
            && (*queue, former.staying) == (id, staying)
            && self.queues[id].holders.get(former).is_some_and(|former| former.holds_like(&holder))
        {
            self.set_run(workload, holder.run);
            return self.retenure(workload, |former| *former = tenure);
        }
        let former_queue = self.take_out(workload);
        self.put_in(id, tenure, holder);
        self.workloads.insert(workload, Box::new(Record { queue: id, state: State::Holding(tenure) }));
        former_queue.into_iter().for_each(|former| self.drop_if_unused(former));
    }

    /// A holder has been admitted, some time after it got its quota.
    pub fn set_start(&mut self, workload: Uid, at: Timestamp) {
        if let Some(run) = self.run_of(workload) {
            self.set_run(workload, Run { started_at: at.whole_seconds(), ..run });
        }
    }

    /// It wakes only a tree whose rules could care, since any other decides as Kueue does.
    fn set_run(&mut self, workload: Uid, run: Run) {
        let Some(record) = self.workloads.get(&workload) else { return };
        let (id, queue) = (record.queue, &mut self.queues[record.queue]);
        let Some(holder) = record.tenure().and_then(|tenure| queue.holders.get_mut(tenure)) else { return };
        if std::mem::replace(&mut holder.run, run) == run {
            return;
        }
        if let Some(place) = queue.place
            && (queue.spec.rules.guarantees() || !self.forest.trees[place.tree].backfilling.is_empty())
        {
            self.forest.agenda(place.tree).free();
        }
        self.remind_of_guarantee(id, run);
    }

    /// Also forgets whom it has preempted, which is what ends a loop of preemptions. So a victim that goes back in
    /// line is to be passed straight to [`enqueue`](Self::enqueue).
    pub fn remove(&mut self, workload: Uid) {
        self.evictions.forget(workload);
        if let Some(id) = self.take_out(workload) {
            self.drop_if_unused(id);
        }
    }

    /// Returns the queue that it was in.
    fn take_out(&mut self, workload: Uid) -> Option<QueueId> {
        let Record { queue: id, state } = *self.workloads.remove(&workload)?;
        self.set_earmark(workload, None);
        match state {
            State::Waiting(waiter) => {
                self.leave_line(id, workload, &waiter);
                self.line_changed(id);
            }
            State::Holding(tenure) => {
                let holder = self.queues[id].release(&tenure)?;
                self.charge(id, holder.uses.iter().map(|&(slot, amount)| (slot, -amount)));
                self.meter(id, &holder, false);
                if let Some(place) = self.queues[id].place {
                    self.forest.agenda(place.tree).free();
                }
                let mut touched = Touched::new();
                for occupancy in holder.occupancies() {
                    self.land.occupy(occupancy, false);
                    self.land.touch(occupancy, &mut touched);
                }
                self.wake_users(&touched, None);
            }
        }
        Some(id)
    }

    fn leave_line(&mut self, id: QueueId, workload: Uid, waiter: &Waiter) {
        let line = &mut self.queues[id].line;
        line.remove(waiter.rank(workload), waiter.class);
        line.preemptor.take_if(|preemptor| *preemptor == workload);
        line.insistent.take_if(|insistent| *insistent == workload);
        self.namespaces.leave(&waiter.waiting.standing.namespace, id);
    }

    fn put_in(&mut self, id: QueueId, tenure: Tenure, holder: Holder) {
        self.charge(id, holder.uses.iter().copied());
        holder.occupancies().iter().for_each(|occupancy| self.land.occupy(occupancy, true));
        self.meter(id, &holder, true);
        self.remind_of_guarantee(id, holder.run);
        self.queues[id].seat(tenure, holder);
    }

    fn charge(&mut self, id: QueueId, changes: impl Iterator<Item = (usize, Amount)>) {
        let queue = &mut self.queues[id];
        for (slot, change) in changes {
            queue.adjust(slot, change);
            if let Some(place) = queue.place {
                let ledger = &mut self.forest.trees[place.tree].ledger;
                ledger.adjust(ledger.cell_of(place.node, slot), change);
            }
        }
        if let Some(place) = queue.place {
            let agenda = self.forest.agenda(place.tree);
            agenda.stir();
            (agenda.recheck, agenda.planned) = (true, false);
        }
    }

    /// Adds its proviso to the assignment.
    pub(super) fn admit(&mut self, workload: Uid, assignment: &mut Assignment, now: Timestamp) {
        let Some(record) = self.workloads.get_mut(&workload) else { return };
        let Some(priority) = record.waiter().map(|waiter| waiter.rank(workload).priority.0) else { return };
        let tenure = Tenure { staying: true, priority, reserved_at: Reverse(now.whole_seconds()), uid: workload };
        let State::Waiting(waiter) = std::mem::replace(&mut record.state, State::Holding(tenure)) else { return };
        let id = record.queue;
        self.leave_line(id, workload, &waiter);
        let (own, imposed) = (waiter.waiting.standing.time_limit, self.queues[id].spec.rules.imposed_time_limit());
        let time_limit = if own == TimeLimit::NONE { imposed } else { TimeLimit::NONE };
        assignment.proviso = Proviso { time_limit, over_budget: waiter.over_budget };
        let charges = assignment.pod_sets.iter().flat_map(|pod_set| &pod_set.charges);
        let uses = match &waiter.waiting.shape.replaces {
            Some(predecessor) => self.queues[id].uses_of(beyond(charges, predecessor.charges()).iter()),
            None => self.queues[id].uses_of(charges),
        };
        let occupancies = assignment.occupancies(waiter.waiting.shape.replaces.as_deref());
        self.put_in(
            id,
            tenure,
            Holder::new(waiter.waiting.standing, uses, occupancies, assignment.proviso.run(own, now)),
        );
    }

    /// Moves a holder in the order of victims.
    pub(super) fn retenure(&mut self, workload: Uid, change: impl FnOnce(&mut Tenure)) {
        let Some(Record { queue, state: State::Holding(tenure) }) = self.workloads.get_mut(&workload).map(Box::as_mut)
        else {
            return;
        };
        let former = *tenure;
        change(tenure);
        let holders = &mut self.queues[*queue].holders;
        if former != *tenure
            && let Some(holder) = holders.remove(&former)
        {
            holders.insert(*tenure, holder);
        }
    }
}
