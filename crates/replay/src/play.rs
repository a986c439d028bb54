//! Plays the jobs against one configuration, and keeps the books.

use std::collections::HashMap;
use std::time::Duration;

use kuota_engine::{Assignment, Name, Shared, Timestamp, Uid};
use kuota_forecast::{Change, Ending, Submission};
use kuota_lifecycle::UsageHistory;
use kuota_lifecycle::record::Kind;
use kuota_snapshot::Snapshot;

use crate::books::{Books, Stretch};
use crate::events::{Event, Events};
use crate::intake::{Intake, Routes};
use crate::progress::Progress;
use crate::setup::{islands, quotas};
use crate::shards::{Arrival, Shards, Step, job_of};
use crate::troubles::Troubles;
use crate::{Job, Queue, Run, Trouble};

/// Its arrival and its end.
pub(crate) const STEPS_PER_JOB: u64 = 2;
/// About how many arrivals, or steps after the last one, are played before the books are brought up to date.
const BATCH: usize = 16_384;
const SHORTEST_STRIDE: Duration = Duration::from_secs(1);

/// What the runs of a simulation share.
pub(crate) struct Stage<'a> {
    /// By time.
    pub jobs: &'a [Job],
    pub routes: &'a Routes,
    pub stop_delay: Duration,
    pub provisioning_delay: Duration,
    pub events: Option<Events>,
    pub progress: Progress,
}

/// What is known of each job so far. Times are milliseconds from the start.
#[derive(Clone, Default)]
struct Career {
    phase: Phase,
    since: u64,
    waited: u64,
    queue: usize,
}

#[derive(Clone, Default)]
enum Phase {
    #[default]
    Absent,
    Waiting,
    /// It holds quota, and still counts as waiting.
    Provisioning(Shared<Assignment>),
    Running(Shared<Assignment>),
}

struct Play<'s, 'a> {
    stage: &'s mut Stage<'a>,
    name: &'static str,
    start: Timestamp,
    latest: u64,
    careers: Vec<Career>,
    /// Of the running jobs that have been resized.
    stretches: HashMap<usize, Vec<Stretch>>,
    /// By name.
    queues: Vec<(Name, Books)>,
    total: Books,
}

impl Stage<'_> {
    pub fn play(&mut self, name: &'static str, snapshot: &Snapshot) -> Run {
        let (jobs, mut intake) = (self.jobs, Intake::new(snapshot, self.routes));
        let start = jobs.first().map(|job| job.submitted).unwrap_or_default();
        let mut outset = intake.lifecycle.outset(start);
        outset.local_usages.iter_mut().for_each(|local| local.history = UsageHistory::blank(start));
        for (queue, _) in quotas(snapshot, Kind::ClusterQueue) {
            outset.engine.set_spending(queue, &Default::default(), start);
        }
        let mut shards = Shards::new(&outset, islands(snapshot), self.stop_delay);
        shards.set_provisioning(&intake.lifecycle.provisioning_rules(), self.provisioning_delay);

        let (mut play, mut not_queued) = (Play::new(self, name, snapshot, start), Troubles::default());
        let (mut now, mut firsts) = (start, HashMap::new());
        for (index, job) in jobs.iter().enumerate() {
            match intake.waiting(job) {
                Ok(waiting) => {
                    play.careers[index].queue = play.queues.partition_point(|(name, _)| *name < waiting.standing.queue);
                    let (run_time, limit, requeues) = (job.run_time, job.limit, job.sender.requeues);
                    let resizes = job.elastic.map(|id| *firsts.entry(id).or_insert(index)).filter(|it| *it != index);
                    let submission = Submission { waiting, run_time, limit, requeues };
                    let (queue, _) = &play.queues[play.careers[resizes.unwrap_or(index)].queue];
                    shards.submit(queue, Arrival { at: job.submitted, job: index, submission, resizes });
                    (0..STEPS_PER_JOB).filter(|_| resizes.is_some()).for_each(|_| play.stage.progress.step());
                }
                Err(reason) => {
                    not_queued.add(&reason, job);
                    (0..STEPS_PER_JOB).for_each(|_| play.stage.progress.step());
                }
            }
            now = job.submitted;
            if (index + 1).is_multiple_of(BATCH) || index + 1 == jobs.len() {
                shards.run_until(now).into_iter().for_each(|step| play.record(step));
            }
        }
        let mut stride = SHORTEST_STRIDE;
        while !shards.are_idle() {
            now = now.plus(stride);
            let steps = shards.run_until(now);
            stride = if steps.len() < BATCH { stride.saturating_mul(2) } else { SHORTEST_STRIDE.max(stride / 2) };
            steps.into_iter().for_each(|step| play.record(step));
        }
        drop(shards);
        let stuck = play.stuck(&mut intake);
        play.close(not_queued.listed(), stuck)
    }
}

impl<'s, 'a> Play<'s, 'a> {
    fn new(stage: &'s mut Stage<'a>, name: &'static str, snapshot: &Snapshot, start: Timestamp) -> Self {
        let (mut queues, mut total) = (Vec::new(), Books::default());
        for (name, groups) in quotas(snapshot, Kind::ClusterQueue) {
            let mut books = Books::default();
            books.add_quotas(groups);
            total.add_quotas(groups);
            queues.push((name.clone(), books));
        }
        quotas(snapshot, Kind::Cohort).for_each(|(_, groups)| total.add_quotas(groups));
        Self {
            careers: vec![Career::default(); stage.jobs.len()],
            stretches: HashMap::new(),
            stage,
            name,
            start,
            latest: 0,
            queues,
            total,
        }
    }

    fn record(&mut self, Step { at, job: index, change, .. }: Step) {
        let at = at.millis().abs_diff(self.start.millis());
        self.latest = at;
        let career = &mut self.careers[index];
        let Some(change) = change else {
            (career.since, career.phase) = (at, Phase::Waiting);
            self.enter(index, |books| books.submitted(at));
            self.stage.progress.step();
            return self.tell(index, "submitted", None, None);
        };
        if let (Change::Started(_) | Change::Stopped(_), Phase::Provisioning(assignment)) =
            (&change, career.phase.clone())
        {
            self.end_provisioning(index, at, assignment, matches!(change, Change::Stopped(_)));
        }
        let career = &mut self.careers[index];
        match (change, career.phase.clone()) {
            (Change::Reserved(assignment), _) => {
                career.phase = Phase::Provisioning(assignment.clone());
                self.enter(index, |books| books.hold(at, &assignment, 1));
                self.tell(index, "reserved", Some(&assignment), None);
            }
            (Change::Resized(new), Phase::Running(old) | Phase::Provisioning(old)) => {
                if let Phase::Running(held) | Phase::Provisioning(held) = &mut career.phase {
                    *held = new.clone();
                }
                if matches!(career.phase, Phase::Running(_)) {
                    let ran = at - std::mem::replace(&mut career.since, at);
                    self.stretches.entry(index).or_default().push((ran, old.clone()));
                }
                self.enter(index, |books| books.resized(at, &old, &new));
                self.tell(index, "resized", Some(&new), None);
            }
            // That is the slice with which another job has grown.
            (Change::Started(_), Phase::Absent) => {}
            (Change::Started(assignment), _) => {
                career.waited += at - career.since;
                (career.since, career.phase) = (at, Phase::Running(assignment.clone()));
                self.enter(index, |books| books.started(at, &assignment));
                self.tell(index, "started", Some(&assignment), None);
            }
            (Change::Preempted { by, .. }, _) => self.tell(index, "preempted", None, Some(by)),
            (Change::Stopped(ending), Phase::Running(assignment)) => {
                let (ran, waited, is_over) = (at - career.since, career.waited, ending != Ending::Requeued);
                (career.since, career.phase) = (at, if is_over { Phase::Absent } else { Phase::Waiting });
                let earlier = self.stretches.remove(&index).unwrap_or_default();
                self.enter(index, |books| books.stopped(at, (ran, &assignment), &earlier, ending));
                if is_over {
                    self.enter(index, |books| books.waited(waited));
                    self.stage.progress.step();
                }
                let kind = match ending {
                    Ending::Finished => "finished",
                    Ending::OutOfTime => "outOfTime",
                    Ending::Requeued => "requeued",
                    Ending::Dropped => "dropped",
                };
                self.tell(index, kind, None, None);
            }
            (Change::Resized(_) | Change::Stopped(_), _) => {}
        }
    }

    /// A job that is stopped before it has its nodes counts as one that ran for no time.
    fn end_provisioning(&mut self, index: usize, at: u64, assignment: Shared<Assignment>, is_stopped: bool) {
        self.enter(index, |books| books.hold(at, &assignment, -1));
        if is_stopped {
            self.enter(index, |books| books.started(at, &assignment));
            let career = &mut self.careers[index];
            (career.waited, career.since) = (career.waited + at - career.since, at);
            career.phase = Phase::Running(assignment);
        }
    }

    fn enter(&mut self, index: usize, entry: impl Fn(&mut Books)) {
        entry(&mut self.queues[self.careers[index].queue].1);
        entry(&mut self.total);
    }

    fn tell(&mut self, index: usize, kind: &str, assignment: Option<&Assignment>, preemptor: Option<Uid>) {
        let Some(events) = &mut self.stage.events else { return };
        let (jobs, queue) = (self.stage.jobs, &self.queues[self.careers[index].queue].0);
        let preemptor = preemptor.map(|uid| jobs[job_of(uid)].full_name()).unwrap_or_default();
        let (job, preemptor) = (&jobs[index].full_name(), &preemptor);
        events.write(Event { run: self.name, millis: self.latest, kind, job, queue, assignment, preemptor });
    }

    fn stuck(&self, intake: &mut Intake) -> Vec<Trouble> {
        let (mut stuck, mut reasons) = (Troubles::default(), HashMap::new());
        let last_sizes: HashMap<_, _> = self.stage.jobs.iter().filter_map(|job| Some((job.elastic?, job))).collect();
        let jobs = self.stage.jobs.iter().map(|job| job.elastic.map_or(job, |id| last_sizes[&id])).zip(&self.careers);
        for (job, _) in jobs.filter(|(_, career)| matches!(career.phase, Phase::Waiting)) {
            let reason = reasons.entry((&job.sender, &job.demand, job.limit)).or_insert_with(|| {
                let waiting = intake.waiting(job).ok()?;
                let behind = || "others hold it up for good, as they never end or never start".to_owned();
                let why = intake.lifecycle.why_never_fits(&waiting).unwrap_or_else(behind);
                Some(Name::from(format!("in ClusterQueue {}, {why}", waiting.standing.queue)))
            });
            reason.iter().for_each(|reason| stuck.add(reason, job));
        }
        stuck.listed()
    }

    fn close(mut self, not_queued: Vec<Trouble>, stuck: Vec<Trouble>) -> Run {
        for index in 0..self.careers.len() {
            if let Career { phase: Phase::Running(_), waited, .. } = self.careers[index] {
                self.enter(index, |books| books.waited(waited));
            }
        }
        let (name, end) = (self.name, self.latest);
        let (total, step) = self.total.close(end);
        let queues = self.queues.into_iter();
        let queues =
            queues.map(|(name, books)| Queue { name: name.to_string(), figures: books.close(end).0 }).collect();
        Run { name, seconds: end as f64 / 1000.0, total, queues, not_queued, stuck, step_seconds: step as f64 / 1000.0 }
    }
}
