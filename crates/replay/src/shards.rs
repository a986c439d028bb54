//! No island of queues bears on another, so groups of them run side by side, each in a forecast of its own.
//!
//! The groups do not depend on the number of cores, and neither does any result.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Mutex;
use std::time::Duration;

use kuota_engine::{Name, Timestamp, Uid};
use kuota_forecast::{Change, Forecast, Halt, Happening, Outset, Submission};
use kuota_lifecycle::ProvisioningRules;

const MOST_SHARDS: usize = 32;

pub(crate) struct Shards {
    shards: Vec<Shard>,
    /// By ClusterQueue.
    homes: BTreeMap<Name, usize>,
    threads: usize,
}

pub(crate) struct Step {
    pub at: Timestamp,
    pub job: usize,
    /// `None` for its arrival.
    pub change: Option<Change>,
    /// The arrival at this instant that it follows, if any.
    after: Option<usize>,
}

pub(crate) struct Arrival {
    pub at: Timestamp,
    pub job: usize,
    pub submission: Submission,
    /// The job of which it is only another size.
    pub resizes: Option<usize>,
}

struct Shard {
    forecast: Forecast,
    arrivals: Vec<Arrival>,
    steps: Vec<Step>,
    is_idle: bool,
}

/// They rise, so that the order of arrival breaks ties in a line.
fn uid_of(job: usize) -> Uid {
    Uid::new(job as u128)
}

pub(crate) fn job_of(uid: Uid) -> usize {
    uid.value() as usize
}

impl Shards {
    /// `islands` has the ClusterQueues of each.
    pub fn new(outset: &Outset, islands: Vec<Vec<Name>>, stop_delay: Duration) -> Self {
        let count = islands.len().min(MOST_SHARDS);
        let homes = (0..count).cycle().zip(islands);
        let homes: BTreeMap<_, _> =
            homes.flat_map(|(home, island)| island.into_iter().map(move |queue| (queue, home))).collect();
        let shard = |own| {
            let mut outset = outset.clone();
            homes.iter().filter(|(_, home)| **home != own).for_each(|(queue, _)| outset.engine.remove_queue(queue));
            let mut forecast = Forecast::new(outset, |_, _| None);
            forecast.set_stop_delay(stop_delay);
            Shard { forecast, arrivals: Vec::new(), steps: Vec::new(), is_idle: true }
        };
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(count);
        Self { shards: (0..count).map(shard).collect(), homes, threads }
    }

    pub fn set_provisioning(&mut self, rules: &ProvisioningRules, delay: Duration) {
        self.shards.iter_mut().for_each(|shard| shard.forecast.set_provisioning(rules.clone(), delay));
    }

    /// Jobs must come in order of time.
    pub fn submit(&mut self, queue: &Name, arrival: Arrival) {
        self.shards[self.homes[queue]].arrivals.push(arrival);
    }

    /// All that happens up to `until`, in order. No job that has been submitted may arrive later.
    pub fn run_until(&mut self, until: Timestamp) -> Vec<Step> {
        let unplayed = Mutex::new(self.shards.iter_mut());
        let next = || unplayed.lock().ok()?.next();
        let work = || std::iter::from_fn(&next).for_each(|shard| shard.run_until(until));
        std::thread::scope(|scope| {
            for _ in 1..self.threads {
                // If no thread can be had, this one does it all.
                let _ = std::thread::Builder::new().spawn_scoped(scope, work);
            }
            work();
        });
        let mut steps: Vec<_> = self.shards.iter_mut().flat_map(|shard| std::mem::take(&mut shard.steps)).collect();
        steps.sort_by_key(|step| (step.at, step.after));
        steps
    }

    /// Whether nothing more will happen unless a job arrives.
    pub fn are_idle(&self) -> bool {
        self.shards.iter().all(|shard| shard.is_idle)
    }
}

impl Shard {
    fn run_until(&mut self, until: Timestamp) {
        for Arrival { at, job, submission, resizes } in std::mem::take(&mut self.arrivals) {
            self.advance(at);
            if let Some(first) = resizes {
                self.forecast.resize(uid_of(first), uid_of(job), submission.waiting.shape, submission.run_time);
                continue;
            }
            self.steps.push(Step { at, job, change: None, after: Some(job) });
            self.forecast.submit(uid_of(job), submission);
        }
        self.advance(until);
    }

    fn advance(&mut self, until: Timestamp) {
        let halt = self.forecast.run_until(until, &mut |Happening { at, workload, change }| {
            let after = self.steps.last().filter(|last| last.at == at).and_then(|last| last.after);
            self.steps.push(Step { at, job: job_of(workload), change: Some(change), after });
            ControlFlow::Continue(())
        });
        self.is_idle = halt == Halt::Idle;
    }
}
