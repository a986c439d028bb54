//! Lines up each worker's errands, one at a time for each object, and takes in how they went.

use std::mem::discriminant;
use std::time::Duration;

use kuota_engine::{Name, Timestamp};

use super::errands::Next;
use super::worker::{Setback, Worker};
use super::{Answer, Errand, Label, Place, Task};
use crate::Lifecycle;
use crate::agenda::{FIRST_RETRY, Key, doubled};
use crate::record::Kind;

const LONGEST_WAIT_AFTER_FAULT: Duration = Duration::from_secs(5);
const LONGEST_WAIT_AFTER_REFUSAL: Duration = Duration::from_secs(30);

impl Lifecycle {
    /// Puts the object in the line of each worker that has an errand due for it. Returns when to look again.
    pub(crate) fn review_abroad(&mut self, place: &Place) -> Option<Timestamp> {
        let plans = self.fleet.workers.iter().map(|(name, worker)| self.due_abroad(name, worker, place));
        let (plans, is_consigned) = (plans.collect::<Vec<_>>(), self.fleet.consignors(place).next().is_some());
        let (mut wake, mut is_given_up) = (None, false);
        for (worker, next) in self.fleet.workers.values_mut().zip(plans) {
            if let Some(held) = worker.held.get_mut(place) {
                held.was_consigned |= is_consigned;
                is_given_up |= held.leaving_since.is_some_and(|at| at.plus(self.settings.fleet.lost_after) <= self.now);
            }
            match next {
                _ if worker.in_flight.contains(place) => {}
                Next::Do(task) => {
                    worker.line_up(place, matches!(task, Task::Send { label: Label::Reservation(_), .. }));
                }
                Next::LookAgainAt(at) => wake = Some(wake.map_or(at, |wake: Timestamp| wake.min(at))),
                // A refusal to create the object stands for as long as it might be sent again.
                Next::Nothing if is_consigned && worker.refusal(place).is_some() => {}
                Next::Nothing => _ = worker.setbacks.remove(place),
            }
        }
        if is_given_up && self.agenda.is_due(&Key::Abroad(place.clone()), self.now) {
            self.mark_consignors(place);
        }
        wake
    }

    fn due_abroad(&self, name: &Name, worker: &Worker, place: &Place) -> Next {
        match (self.plan_abroad(name, worker, place), worker.setbacks.get(place)) {
            (Next::Do(task), Some(setback)) if setback.task == discriminant(&task) && setback.until > self.now => {
                Next::LookAgainAt(setback.until)
            }
            (next, _) => next,
        }
    }

    /// The worker's most urgent errand, derived from the state as it is now. Call it only when that can go at once.
    pub fn next_errand(&mut self, name: &Name, now: Timestamp) -> Option<Errand> {
        self.catch_up(now);
        loop {
            let place = self.fleet.workers.get_mut(name)?.next_in_line()?;
            let worker = self.fleet.workers.get(name)?;
            match self.due_abroad(name, worker, &place) {
                _ if worker.in_flight.contains(&place) => {}
                Next::Do(task) => {
                    self.fleet.workers.get_mut(name)?.in_flight.insert(place.clone());
                    return Some(Errand { worker: name.clone(), place, task });
                }
                _ => self.agenda.mark(Key::Abroad(place)),
            }
        }
    }

    pub fn resolve_errand(&mut self, Errand { worker: name, place, task }: Errand, answer: Answer, now: Timestamp) {
        self.now = self.now.max(now);
        if let (Task::Send { original, label: Label::Reservation(_) }, Answer::Stored(_)) = (&task, &answer) {
            self.observe_offer(original.uid, &name);
        }
        let failure = match answer {
            Answer::Refused(why) => Some((Some(why), true)),
            Answer::Failed(why) => Some((why, false)),
            Answer::Stored(remote) => {
                self.take_in_remote(&name, place.kind, remote, true);
                None
            }
            Answer::Absent if task == Task::Look => {
                self.drop_remote(&name, &place);
                None
            }
            Answer::Done | Answer::Absent => None,
        };
        self.mark_around(&place);
        let Some(worker) = self.fleet.workers.get_mut(&name) else { return };
        worker.in_flight.remove(&place);
        if let Some(held) = worker.held.get_mut(&place).filter(|_| failure.is_none()) {
            match task {
                Task::Remove { uid, .. } if held.remote.meta.uid == uid => _ = held.leaving_since.get_or_insert(now),
                Task::Look => held.is_doubted = false,
                _ => {}
            }
        }
        let old = worker.setbacks.remove(&place);
        let (mut why, mut is_refusal) = failure.clone().map_or((None, false), |(why, is)| (why.map(Name::from), is));
        // A rehearsal that went unanswered does not take a refusal back.
        if let Some(old) =
            old.as_ref().filter(|_| matches!((&task, &failure), (Task::Rehearse { .. }, Some((_, false)))))
        {
            (why, is_refusal) = (old.why.clone(), old.is_refusal);
        }
        // Even a task that was done waits, since one that changes nothing would otherwise be sent in a loop.
        let same = old.filter(|old| old.task == discriminant(&task));
        let (since, streak) = same.map_or((now, 1), |same| (same.since, same.streak.saturating_add(1)));
        let is_fault = failure.is_some() && !is_refusal;
        let longest = if is_fault { LONGEST_WAIT_AFTER_FAULT } else { LONGEST_WAIT_AFTER_REFUSAL };
        let until = now.plus(doubled(FIRST_RETRY, streak, longest));
        worker.setbacks.insert(place, Setback { task: discriminant(&task), since, until, streak, why, is_refusal });
    }

    /// Marks whatever depends on what a worker has in this place.
    pub(super) fn mark_around(&mut self, place: &Place) {
        self.agenda.mark(Key::Abroad(place.clone()));
        self.mark_consignors(place);
        for (workload, original) in self.fleet.consignors(place).collect::<Vec<_>>() {
            match place.kind {
                Kind::Workload => self.mark_cargo(workload),
                _ if self.pods.get(original).is_some() => self.agenda.mark(Key::Pod(original)),
                _ => self.agenda.mark(Key::Job(original)),
            }
        }
    }

    fn mark_consignors(&mut self, place: &Place) {
        self.fleet.consignors(place).for_each(|(workload, _)| self.agenda.mark(Key::Workload(workload)));
    }
}
