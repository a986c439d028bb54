//! The jobs to be simulated, wherever they came from. Nothing here depends on a configuration.

use std::time::Duration;

use kuota_engine::{Name, Shared, Span, Timestamp};
use kuota_lifecycle::record::PodSet;

/// A time before this (in 1973) counts from the start of the simulation, and a later one is a date.
pub(crate) const FIRST_DATE: Timestamp = Timestamp::from_seconds(100_000_000);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trace {
    pub jobs: Vec<Job>,
    /// What was left out or assumed in reading them.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    pub name: Box<str>,
    pub submitted: Timestamp,
    /// With `None`, it never ends by itself.
    pub run_time: Option<Duration>,
    pub limit: Option<Duration>,
    pub sender: Shared<Sender>,
    pub demand: Shared<Demand>,
    /// Of those that share this number, the first is a job and the others are its later sizes.
    pub elastic: Option<u32>,
}

/// What decides a job's queue and its place in line.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sender {
    pub namespace: Option<Name>,
    pub queue: Option<Name>,
    pub priority: Priority,
    /// A log's names need not be those of LocalQueues.
    pub is_from_log: bool,
    pub requeues: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Priority {
    pub workload_class: Option<Name>,
    /// It counts if there is no such `workload_class`.
    pub pod_class: Option<Name>,
    /// It counts if there is neither class.
    pub value: Option<i32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Demand {
    /// Equal pods, and what each asks for in billionths. A million different pod sets would take too much memory.
    Pods {
        count: u32,
        requests: Vec<(Name, i128)>,
        span: Option<Shared<Span>>,
    },
    PodSets {
        sets: Shared<Vec<PodSet>>,
        defect: Option<Name>,
    },
}

impl Job {
    pub(crate) fn full_name(&self) -> String {
        self.sender.namespace.as_ref().map_or_else(|| self.name.to_string(), |it| format!("{it}/{}", self.name))
    }
}

impl Trace {
    /// Sorts the jobs by time. Those without a date count from the earliest that has one.
    pub fn align(&mut self) {
        let dated = self.jobs.iter().map(|job| job.submitted).filter(|at| *at >= FIRST_DATE);
        let first = dated.min().unwrap_or_default().whole_seconds();
        for job in self.jobs.iter_mut().filter(|job| job.submitted < FIRST_DATE) {
            job.submitted = first.plus(job.submitted.since(Timestamp::default()));
        }
        self.jobs.sort_by_key(|job| job.submitted);
    }
}

/// Things that are left out for one reason, to be told in one warning.
#[derive(Default)]
pub(crate) struct LeftOut {
    count: usize,
    first: String,
}

impl LeftOut {
    pub fn add(&mut self, place: impl FnOnce() -> String) {
        if self.count == 0 {
            self.first = place();
        }
        self.count += 1;
    }

    pub fn warning(&self, why: &str) -> Option<String> {
        match self.count {
            0 => None,
            1 => Some(format!("{}: this job is left out, as {why}", self.first)),
            count => Some(format!("{}: this job and {} more are left out, as {why}", self.first, count - 1)),
        }
    }
}
