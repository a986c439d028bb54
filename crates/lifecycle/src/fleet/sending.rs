//! Lines up each worker's errands, one at a time for each object, and takes in how they went.

use std::mem::discriminant;

use kuota_engine::{Name, Timestamp};

use super::errands::Next;
use super::worker::Worker;
use super::{Answer, Errand, Label, Place, Task};
use crate::Lifecycle;
use crate::agenda::Key;
use crate::record::Kind;

impl Lifecycle {
    /// Puts the object in the line of each worker that has an errand due for it. Returns when to look again.
    pub(crate) fn review_abroad(&mut self, place: &Place) -> Option<Timestamp> {
        let plans = self.fleet.workers.iter().map(|(name, worker)| self.due_abroad(name, worker, place));
        let (plans, is_consigned) = (plans.collect::<Vec<_>>(), self.fleet.consignors(place).next().is_some());
        let (mut wake, mut is_given_up) = (None, false);
        for (worker, next) in self.fleet.workers.values_mut().zip(plans) {
            if let Some(held) = worker.held.get_mut(place) {
                held.was_consigned |= is_consigned;
                is_given_up |= held.given_up_at(self.settings.fleet.lost_after).is_some_and(|at| at <= self.now);
            }
            if !is_consigned {
                worker.left_out.remove(place);
            }
            match next {
                _ if worker.in_flight.contains(place) => {}
                Next::Do(task) => {
                    worker.line_up(place, matches!(task, Task::Send { label: Label::Reservation(_), .. }));
                }
                Next::LookAgainAt(at) => wake = Some(wake.map_or(at, |wake: Timestamp| wake.min(at))),
                // A refusal to create the object stands for as long as it might be sent again.
                Next::Nothing if is_consigned && worker.refusal(place).is_some() => {}
                Next::Nothing => _ = worker.pauses.remove(place),
            }
        }
        if is_given_up && self.agenda.is_due(&Key::Abroad(place.clone()), self.now) {
            self.mark_consignors(place);
        }
        wake
    }

    fn due_abroad(&self, name: &Name, worker: &Worker, place: &Place) -> Next {
        match (self.plan_abroad(name, worker, place), worker.pauses.get(place)) {
            (Next::Do(Task::Send { .. }), _) if let Some(until) = worker.exclusion(place, self.now) => {
                Next::LookAgainAt(until)
            }
            (Next::Do(task), Some(pause)) if pause.task == discriminant(&task) && pause.until > self.now => {
                Next::LookAgainAt(pause.until)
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
                    let worker = self.fleet.workers.get_mut(name)?;
                    worker.in_flight.insert(place.clone());
                    if matches!(task, Task::Send { label: Label::Workload(_), .. }) {
                        worker.unseen.insert(place.clone());
                    }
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
        let is_job_refused =
            matches!((&task, &failure), (Task::Send { label: Label::Workload(_), .. }, Some((_, true))));
        let consignments = self.fleet.consignors(&place).filter_map(|(uid, _)| self.fleet.consignments.get(&uid));
        let spoilt: Vec<Place> = consignments.filter(|_| is_job_refused).map(|own| own.place.clone()).collect();
        let Some(worker) = self.fleet.workers.get_mut(&name) else { return };
        worker.in_flight.remove(&place);
        if failure.as_ref().is_none_or(|(_, is_refusal)| *is_refusal) {
            worker.unseen.remove(&place);
        }
        spoilt.iter().for_each(|workload| worker.leave_out(workload, now));
        if let Some(held) = worker.held.get_mut(&place).filter(|_| failure.is_none()) {
            match task {
                Task::Remove { uid, .. } if held.remote.meta.uid == uid => _ = held.leaving_since.get_or_insert(now),
                Task::Look => held.is_doubted = false,
                _ => {}
            }
        }
        let cured = worker.pause_after(place, &task, failure, now);
        cured.into_iter().for_each(|place| self.agenda.mark(Key::Abroad(place)));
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
