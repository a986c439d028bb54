//! Elastic jobs. A job keeps one UID at every size, and its next slice has another only while that waits.

use std::time::Duration;

use kuota_engine::{
    Amount, Assignment, Charge, Holding, PodSetAssignment, Predecessor, Run, Shape, Shared, Standing, Uid, Waiting,
};

use super::{Forecast, NOT_YET};
use crate::{Change, OpenWorkload, Situation};

/// The size that a job waits for.
#[derive(Clone)]
pub(super) struct Growth {
    pub slice: Uid,
    shape: Shared<Shape>,
    run_time: Option<Duration>,
}

impl Forecast {
    /// From now the job asks for `shape`, at which a whole run would take `run_time`. If it has to wait to grow, it
    /// does so under the UID `slice`. A job that has ended, or that ran before the forecast began, is left as it is.
    pub fn resize(&mut self, job: Uid, slice: Uid, shape: Shared<Shape>, run_time: Option<Duration>) {
        let queued_at = self.entries.get(&job).and_then(|entry| self.engine.waiting(entry.growth.as_ref()?.slice));
        let queued_at = queued_at.map_or(self.now.whole_seconds(), |waiting| waiting.standing.queued_at);
        let Some(entry) = self.entries.get_mut(&job) else { return };
        if let Some(earlier) = entry.growth.take() {
            self.slices.remove(&earlier.slice);
            self.engine.remove(earlier.slice);
        }
        let Some(held) = entry.assignment.clone() else {
            (entry.submission.waiting.shape, entry.submission.run_time) = (shape, run_time);
            if self.engine.waiting(job).is_some() {
                self.requeue(job);
            }
            return;
        };
        let growth = Growth { slice, shape: shape.clone(), run_time };
        if let Some(smaller) = shrunk(&held, &shape) {
            return self.take_size(job, growth, Shared::new(smaller));
        }
        let standing = Standing {
            queued_at,
            time_limit: entry.submission.limit.into(),
            ..entry.submission.waiting.standing.clone()
        };
        let shape = Shape { replaces: Some(Box::new(Predecessor::of(job, &held))), ..Shape::clone(&shape) };
        entry.growth = Some(Box::new(growth));
        self.slices.insert(slice, job);
        self.engine.enqueue(slice, Waiting { standing, shape: Shared::new(shape) });
    }

    /// For a workload that names a predecessor, once all others have been adopted.
    pub(super) fn adopt_slice(&mut self, open: OpenWorkload, run_time: Option<Duration>) {
        let counts_on = |old: &&Predecessor| old.charges().any(|charge| charge.amount > Amount::ZERO);
        let job = open.shape.replaces.as_deref().filter(counts_on).map(|old| old.workload);
        let Some(job) = job.filter(|_| open.situation == Situation::Waiting) else { return self.adopt(open, run_time) };
        let Some(entry) = self.entries.get_mut(&job) else { return self.engine.remove(open.uid) };
        let shape = Shared::new(Shape { replaces: None, ..Shape::clone(&open.shape) });
        entry.growth = Some(Box::new(Growth { slice: open.uid, shape, run_time: entry.submission.run_time }));
        self.slices.insert(open.uid, job);
        if self.stopping.iter().any(|(_, uid)| *uid == job) {
            self.stop_growing(job);
        }
    }

    pub(super) fn grow(&mut self, slice: Uid, assignment: Shared<Assignment>) {
        let Some(job) = self.slices.remove(&slice) else { return };
        self.engine.remove(slice);
        if let Some(entry) = self.entries.get_mut(&job)
            && let Some(growth) = entry.growth.take()
        {
            entry.reserved_at = self.now;
            self.take_size(job, *growth, assignment.clone());
            self.tell(slice, Change::Started(assignment));
        }
    }

    /// Takes the job's slice out of line. If the job comes back, it is at the size that it was waiting for.
    pub(super) fn stop_growing(&mut self, job: Uid) {
        let Some(entry) = self.entries.get_mut(&job) else { return };
        let Some(growth) = &entry.growth else { return };
        self.slices.remove(&growth.slice);
        self.engine.remove(growth.slice);
        (entry.submission.waiting.shape, entry.submission.run_time) = (growth.shape.clone(), growth.run_time);
    }

    fn take_size(&mut self, job: Uid, Growth { shape, run_time, .. }: Growth, assignment: Shared<Assignment>) {
        let Some(entry) = self.entries.get_mut(&job) else { return };
        let charges: Vec<Charge> = assignment.pod_sets.iter().flat_map(|set| &set.charges).cloned().collect();
        let charges = Shared::new(charges);
        if let Some(account) = entry.account {
            entry.charges.replace(charges.clone()).inspect(|old| self.usage.release(account, old));
            self.usage.hold(account, &charges);
        }
        let (standing, occupancies) = (entry.submission.waiting.standing.clone(), assignment.occupancies(None));
        let reserved_at = entry.reserved_at.whole_seconds();
        let run = self.engine.run_of(job).unwrap_or_default();
        let run = Run { over_budget: run.over_budget || assignment.proviso.over_budget, ..run };
        self.engine.hold(job, Holding { standing, charges, occupancies, reserved_at, run, evicted: false });

        // What is left of its work goes faster or slower, as a whole run would.
        let pace = run_time.zip(entry.submission.run_time.filter(|old| !old.is_zero()));
        if let Some((at, (new, old))) = entry.finishes_at.as_mut().zip(pace) {
            let left = at.since(self.now).as_secs_f64() * new.div_duration_f64(old);
            *at = self.now.plus(Duration::try_from_secs_f64(left).unwrap_or(Duration::MAX));
        }
        (entry.submission.waiting.shape, entry.submission.run_time) = (shape, run_time);
        entry.assignment = Some(assignment.clone());
        if entry.started_at != NOT_YET {
            self.set_end(job);
        }
        self.tell(job, Change::Resized(assignment));
    }
}

/// `None` if any pod set is larger. As in a cluster, the room on the nodes stays booked.
fn shrunk(held: &Assignment, shape: &Shape) -> Option<Assignment> {
    let cut = |set: &PodSetAssignment| {
        let count = shape.pod_sets.iter().find(|own| own.name == set.name).map_or(0, |own| own.count);
        let part = |charge: &Charge| Charge {
            amount: Amount::request(charge.amount.units() / i128::from(set.count.max(1))).times(count),
            ..charge.clone()
        };
        (count <= set.count).then(|| PodSetAssignment {
            count,
            charges: set.charges.iter().map(part).collect(),
            ..set.clone()
        })
    };
    Some(Assignment { pod_sets: held.pod_sets.iter().map(cut).collect::<Option<_>>()?, proviso: held.proviso })
}
