//! What becomes of the workloads of one snapshot, at once and later.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::ControlFlow;

use kuota_engine::{Assignment, Name, Shared, Timestamp, Uid};
use kuota_forecast::{Change, Expectation, Forecast, Halt, Happening, OpenWorkload, Outset, Prospects, Situation};
use kuota_lifecycle::record::ConditionType;
use kuota_lifecycle::{Lifecycle, Requisites};
use kuota_snapshot::Snapshot;

use super::Wait;

/// A start takes about ten.
const MOST_ROUNDS: u64 = 1_000_000;

/// Where things come to rest before any time has passed.
#[derive(Default)]
pub(super) struct AtOnce {
    /// Those that had no quota, and end up with some.
    pub starts: BTreeMap<Uid, Shared<Assignment>>,
    /// Those that had quota and are stopped, each with its preemptor if it has one.
    pub evictions: BTreeMap<Uid, Option<Uid>>,
    pub over_limit: BTreeSet<Name>,
    pub is_cut_short: bool,
}

#[derive(Clone)]
pub(super) enum Obstacle {
    NeverFits(String),
    Held(String),
}

pub(super) struct Future {
    pub now: Timestamp,
    /// Those that hold quota or are in line.
    pub open: BTreeMap<Uid, OpenWorkload>,
    pub at_once: AtOnce,
    pub obstacles: BTreeMap<Uid, Obstacle>,
    /// Of those that hold quota.
    pub requisites: BTreeMap<Uid, Requisites>,
    prospects: Prospects,
    /// How many of `open` have no expected run time.
    pub of_unknown_length: usize,
}

impl AtOnce {
    pub fn of(outset: Outset) -> Self {
        let (now, mut at_once, mut holders) = (outset.now, Self::default(), BTreeSet::new());
        for open in &outset.workloads {
            if let Situation::Holding { evicted, .. } = open.situation {
                holders.insert(open.uid);
                at_once.evictions.extend(evicted.then_some((open.uid, None)));
            }
        }
        let queues: BTreeSet<Name> = outset.workloads.iter().map(|open| open.standing.queue.clone()).collect();
        let mut forecast = Forecast::new(outset, |_, _| None);
        forecast.allow_rounds(MOST_ROUNDS);
        let halt = forecast.run_until(now, &mut |Happening { workload, change, .. }| {
            match (change, holders.contains(&workload)) {
                (Change::Started(assignment), false) => _ = at_once.starts.insert(workload, assignment),
                (Change::Stopped(_), false) => _ = at_once.starts.remove(&workload),
                (Change::Preempted { by, .. }, true) => _ = at_once.evictions.entry(workload).or_insert(Some(by)),
                _ => {}
            }
            ControlFlow::Continue(())
        });
        let engine = forecast.engine();
        let is_over = |queue: &Name| {
            Some(engine.usage(queue)).is_some_and(|usage| !usage.is_empty() && !engine.is_within_limits(queue, &usage))
        };
        Self {
            over_limit: queues.into_iter().filter(is_over).collect(),
            is_cut_short: halt == Halt::OutOfRounds,
            ..at_once
        }
    }
}

impl Future {
    pub fn of(snapshot: &Snapshot) -> Self {
        let (now, mut lifecycle) = (snapshot.now(), snapshot.lifecycle());
        let outset = lifecycle.outset(now);
        let run_time = |open: &OpenWorkload, outset: &Outset| Some(Expectation::of(open, outset)?.run_time);
        Self {
            now,
            open: outset.workloads.iter().map(|open| (open.uid, open.clone())).collect(),
            at_once: AtOnce::of(outset.clone()),
            obstacles: obstacles(snapshot, &mut lifecycle),
            requisites: snapshot
                .workloads()
                .filter_map(|it| Some((it.meta.uid, lifecycle.requisites_of(it)?)))
                .collect(),
            of_unknown_length: outset.workloads.iter().filter(|open| run_time(open, &outset).is_none()).count(),
            prospects: Prospects::of(outset, run_time, MOST_ROUNDS, None),
        }
    }

    /// Until its next start.
    pub fn wait_of(&self, workload: Uid) -> Wait {
        match (self.prospects.start_of(workload), self.obstacles.get(&workload)) {
            (Some(start), _) => Wait::Seconds(start.at.since(self.now).as_millis().div_ceil(1000) as u64),
            (None, Some(Obstacle::NeverFits(_))) => Wait::Never,
            (None, _) => Wait::Unknown,
        }
    }

    pub fn is_cut_short(&self) -> bool {
        self.at_once.is_cut_short || self.prospects.halt == Halt::OutOfRounds
    }
}

/// What would keep each unfinished workload from starting, or from starting again.
fn obstacles(snapshot: &Snapshot, lifecycle: &mut Lifecycle) -> BTreeMap<Uid, Obstacle> {
    let mut judged = HashMap::new();
    let open = snapshot.workloads().filter(|it| !(it.deactivated || it.status.is(ConditionType::Finished)));
    let obstacles = open.filter_map(|workload| {
        // Without its devices, its shape says nothing.
        let waiting = lifecycle.as_waiting(workload).filter(|_| lifecycle.device_trouble(workload).is_none());
        let never_fits = waiting.and_then(|waiting| {
            judged.entry(waiting.prospect_key()).or_insert_with(|| lifecycle.why_never_fits(&waiting)).clone()
        });
        let held = || lifecycle.entry_of(workload).err().map(Obstacle::Held);
        Some((workload.meta.uid, never_fits.map(Obstacle::NeverFits).or_else(held)?))
    });
    obstacles.collect()
}
