//! How long a workload is likely to run.

use std::time::Duration;

use kuota_engine::{Rules, TimeLimit};

use crate::{OpenWorkload, Outset, Situation};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Expectation {
    /// Of a whole run, the part that is over included.
    pub run_time: Duration,
    pub basis: Basis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// Its maximum execution time.
    Declared,
    /// The median of this many finished workloads of its ClusterQueue.
    Seen { count: usize },
}

impl Expectation {
    /// Its own limit, or else the median of those in its queue that ran at least as long as it already has, within
    /// any limit that its queue sets.
    pub fn of(workload: &OpenWorkload, outset: &Outset) -> Option<Self> {
        if let Some(run_time) = workload.limit {
            return Some(Self { run_time, basis: Basis::Declared });
        }
        let so_far = match workload.situation {
            Situation::Holding { started_at: Some(started_at), .. } => outset.now.since(started_at),
            _ => Duration::ZERO,
        };
        let seen = outset.run_times.get(&workload.standing.queue).map_or(&[][..], Vec::as_slice);
        let longer = &seen[seen.partition_point(|time| *time < so_far)..];
        let median =
            longer.get(longer.len() / 2).map(|&run_time| Self { run_time, basis: Basis::Seen { count: longer.len() } });
        let default = || outset.engine.rules_of(&workload.standing.queue).map(Rules::imposed_time_limit);
        let imposed =
            outset.engine.run_of(workload.uid).map(|run| run.time_limit).or_else(default).and_then(TimeLimit::get);
        let imposed = imposed.map(|run_time| Self { run_time, basis: Basis::Declared });
        median.into_iter().chain(imposed).min_by_key(|expected| expected.run_time)
    }
}
