//! The next thing to do to one object in one worker.

use kuota_engine::{Name, Timestamp, Uid};

use super::Place;
use super::consignment::{Form, Stage};
use super::worker::{Held, Worker};
use crate::record::{
    Kind, Phase, PodCounts, Priority, Remote, RemoteProgress, RemoteWorkload, ReservationMark, Verbatim,
};
use crate::slices::counts_of;
use crate::workloads::WorkloadEntry;
use crate::{Lifecycle, Target};

/// A request to a worker. Every one must be resolved.
#[derive(Clone, Debug, PartialEq)]
pub struct Errand {
    pub worker: Name,
    pub place: Place,
    pub task: Task,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Task {
    /// Creates a copy of the original, which is read here first.
    Send {
        original: Target,
        label: Label,
    },
    /// Asks whether the worker would take that copy by now.
    Rehearse {
        original: Target,
        label: Label,
    },
    AmendWorkload {
        uid: Uid,
        priority: Priority,
        counts: PodCounts,
    },
    AmendJob {
        uid: Uid,
        workload: Option<Name>,
        live_spec: Option<Verbatim>,
    },
    /// Reads it as it is now.
    Look,
    /// With `after_its_pods`, it stays until they have gone.
    Remove {
        uid: Uid,
        after_its_pods: bool,
    },
    /// Takes the finalizer off a pod that has been removed. Kueue would leave it there once its Workload has gone.
    Release {
        uid: Uid,
    },
}

/// What a copy belongs to.
#[derive(Clone, Debug, PartialEq)]
pub enum Label {
    Reservation(ReservationMark),
    Workload(Name),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Stored(Remote),
    /// For a removal, a release or a rehearsal.
    Done,
    /// The worker has no such object of ours.
    Absent,
    /// The worker will not take the request as it is.
    Refused(String),
    /// It may have been done, or be done yet. Without a reason, the worker is not to blame.
    Failed(Option<String>),
}

pub(super) enum Next {
    Nothing,
    Do(Task),
    LookAgainAt(Timestamp),
}

impl Lifecycle {
    pub(super) fn plan_abroad(&self, name: &Name, worker: &Worker, place: &Place) -> Next {
        match worker.held(place) {
            _ if !worker.is_up() || !self.knows_fleet() => Next::Nothing,
            Some(held @ Held { leaving_since: Some(_), remote, .. })
                if remote.meta.has_finalizer && !self.keeps_cargo(name, place, held) =>
            {
                Next::Do(Task::Release { uid: remote.meta.uid })
            }
            Some(held) if held.leaving_since.is_some() => held
                .given_up_at(self.settings.fleet.lost_after)
                .filter(|at| *at > self.now)
                .map_or(Next::Nothing, Next::LookAgainAt),
            Some(held) if self.fleet.consignors(place).next().is_none() => self.plan_stray_copy(place, held),
            held => {
                let plan = if place.kind == Kind::Workload { Self::plan_copy } else { Self::plan_cargo };
                let look = || worker.unseen.contains(place).then_some(Task::Look);
                plan(self, name, worker, place, held).or_else(look).map_or(Next::Nothing, Next::Do)
            }
        }
    }

    fn plan_stray_copy(&self, place: &Place, held: &Held) -> Next {
        // A job of a kind that cannot be listed here is not known to be gone.
        let patience = self.settings.fleet.collect_after.filter(|_| self.is_listed(place.kind));
        match patience.map(|patience| held.seen_at.plus(patience)) {
            _ if held.was_consigned => Next::Do(removal(held)),
            Some(at) if at <= self.now => Next::Do(removal(held)),
            Some(at) => Next::LookAgainAt(at),
            None => Next::Nothing,
        }
    }

    fn plan_copy(&self, name: &Name, worker: &Worker, place: &Place, held: Option<&Held>) -> Option<Task> {
        let due_in = |name: &Name, worker: &Worker| {
            let mut consignors = self.fleet.consignors(place).filter_map(|(uid, _)| self.workloads.get(uid));
            consignors.find(|entry| self.is_due_in(name, worker, entry))
        };
        let Some(entry) = due_in(name, worker) else {
            let is_own =
                |held: &&Held| !self.is_anothers(name, place, held, |name, other| due_in(name, other).is_some());
            return held.filter(is_own).map(removal);
        };
        let (workload, stage) = (&entry.stored, self.stage(entry));
        let Some(held) = held else {
            let grows = || self.cargo(entry).any(|(_, original)| original.job.phase == Phase::Running);
            let is_due = match stage {
                Stage::Offered => self.remnants(name, worker, entry).next().is_none(),
                Stage::At(_) => !self.is_delivered(entry) && grows(),
                Stage::Home => false,
            };
            let is_able = self.cargo(entry).next().is_some_and(|(place, _)| worker.serves(place.kind))
                && self.cargo(entry).all(|(place, _)| worker.refusal(place).is_none());
            let label = Label::Reservation(workload.status.reservation_mark());
            return (is_due && is_able)
                .then(|| Task::Send { original: Target::new(Kind::Workload, &workload.meta), label });
        };
        match self.copy_in(worker, entry) {
            None => Some(removal(held)),
            // No job is there whose end would give that quota back, and none could be sent to use it.
            Some(RemoteWorkload { progress: RemoteProgress::Evicted(_), .. }) if stage == Stage::Offered => {
                Some(removal(held))
            }
            Some(_) if stage == Stage::Offered && self.obstacle_in(worker, entry).is_some() => Some(removal(held)),
            Some(RemoteWorkload { progress: RemoteProgress::Finished { .. }, .. }) => {
                (stage == Stage::Offered && self.front_runner(entry).is_none()).then(|| removal(held))
            }
            Some(copy) => {
                let (priority, counts) = (workload.priority.clone(), counts_of(workload));
                let uid = held.remote.meta.uid;
                (copy.priority != priority || copy.counts != counts).then_some(Task::AmendWorkload {
                    uid,
                    priority,
                    counts,
                })
            }
        }
    }

    /// Whether the worker is to have a copy of the Workload.
    fn is_due_in(&self, name: &Name, worker: &Worker, entry: &WorkloadEntry) -> bool {
        let status = &entry.stored.status;
        match self.stage(entry) {
            Stage::At(venue) => venue == name,
            Stage::Offered => {
                let listed = self.dispatch_check(status).and_then(|check| self.workers_of(&check.name).ok());
                status.nominees().contains(name) && listed.is_some_and(|listed| listed.contains(name))
            }
            // A slice that has been replaced here covers the pods there, until the worker has replaced it too.
            Stage::Home if entry.stored.is_retired() => {
                let job = entry.stored.controller().and_then(|job| self.jobs.get(job));
                let current = job.and_then(|job| self.workload_of(job));
                current.is_some_and(|current| {
                    let names_it = |(place, _)| {
                        worker.held(place).and_then(Held::job).is_some_and(|job| job.workload == entry.stored.meta.name)
                    };
                    self.stage(current) == Stage::At(name)
                        && (!self.is_delivered(current) || self.cargo(current).any(names_it))
                })
            }
            Stage::Home => false,
        }
    }

    fn plan_cargo(&self, name: &Name, worker: &Worker, place: &Place, held: Option<&Held>) -> Option<Task> {
        let Some((entry, original)) = self.keeper(name, place) else {
            let brings_result =
                self.fleet.consignors(place).any(|(_, original)| self.news_of(place, original).is_some());
            return match held {
                Some(held) if self.keeps_cargo(name, place, held) => None,
                Some(held) => {
                    let is_venue = |name: &Name, _: &Worker| brings_result && self.is_venue_of(name, place);
                    (!is_venue(name, worker) && !self.is_anothers(name, place, held, is_venue)).then(|| removal(held))
                }
                None => self.plan_rehearsal(worker, place),
            };
        };
        let (is_delivered, workload) = (self.is_delivered(entry), &entry.stored.meta.name);
        let Some(held) = held else {
            let is_due = self.stage(entry) == Stage::At(name)
                && self.has_admitted(worker, entry)
                && if is_delivered { original.has_work_left() } else { original.is_part_of_a_run() }
                && original.job.phase != Phase::Running
                && (!is_delivered || original.form == Form::Pod);
            let original = Target::new(place.kind, original.meta);
            return is_due.then(|| Task::Send { original, label: Label::Workload(workload.clone()) });
        };
        if !held.is_copy_of(original.meta.uid) {
            return Some(removal(held));
        }
        if held.is_doubted {
            return Some(Task::Look);
        }
        // An elastic job grows there only once a slice of its size has been admitted there.
        let job = self.bond(entry).job();
        let is_covered = job.is_none_or(|job| self.is_in_step(entry, job) && self.successor(&entry.stored).is_none());
        let slice = Some(workload).filter(|_| original.job.elastic.is_some());
        let remote = held.job()?;
        let differs = remote.live_spec != original.job.live_spec || slice.is_some_and(|it| *it != remote.workload);
        (is_delivered && is_covered && differs && !remote.has_ended && original.has_work_left()).then(|| {
            Task::AmendJob {
                uid: held.remote.meta.uid,
                workload: slice.cloned(),
                live_spec: original.job.live_spec.clone(),
            }
        })
    }

    fn is_venue_of(&self, name: &Name, place: &Place) -> bool {
        let mut consignments = self.fleet.consignors(place).filter_map(|(uid, _)| self.fleet.consignments.get(&uid));
        consignments.any(|own| own.venue.as_ref() == Some(name))
    }

    /// A worker that has refused a job is offered its Workload again only once it would take the job.
    fn plan_rehearsal(&self, worker: &Worker, place: &Place) -> Option<Task> {
        worker.refusal(place)?;
        self.fleet.consignors(place).find_map(|(workload, original)| {
            let entry = self.workloads.get(workload).filter(|entry| self.stage(entry) == Stage::Offered)?;
            let original = Target::new(place.kind, self.original(original)?.meta);
            Some(Task::Rehearse { original, label: Label::Workload(entry.stored.meta.name.clone()) })
        })
    }
}

fn removal(held: &Held) -> Task {
    Task::Remove { uid: held.remote.meta.uid, after_its_pods: held.job().is_some_and(|job| !job.has_ended) }
}
