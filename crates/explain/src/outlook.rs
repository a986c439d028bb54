//! The reason and the estimated start of every workload in one cohort tree, for those who show a whole line.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use kuota_engine::{Blocker, Engine, Obstacle, Refusal, Timestamp, Uid};
use kuota_forecast::{Expectation, Forecast, Halt, OpenWorkload, Outset, Prospects, Situation};
use kuota_lifecycle::record::{Stored, Workload};
use kuota_lifecycle::{Lifecycle, refusal_text};

use crate::Allowance;
use crate::blockers::{of_impediment, settle};
use crate::findings::ABOUT_TO_BE_ADMITTED;
use crate::remedies::round_cost;

pub struct Outlook {
    /// At rest. A reason is worked out only when it is asked for.
    engine: Mutex<Engine>,
    /// Of each that waited or backed off.
    starts: BTreeMap<Uid, Start>,
}

/// If nothing else arrives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Start {
    At(Timestamp),
    /// Too much has to happen first to work it out.
    Beyond(Timestamp),
    Unknown,
}

impl Outlook {
    /// It may take seconds, so it is not for an async task.
    pub fn new(outset: Outset, is_paused: bool, work: Allowance) -> Self {
        let mut engine = Forecast::new(outset.clone(), |_, _| None).engine().clone();
        settle(&mut engine, is_paused, outset.now);
        let waiting = outset.workloads.iter().filter(|open| !matches!(open.situation, Situation::Holding { .. }));
        let mut starts: BTreeMap<_, _> = waiting.map(|open| (open.uid, Start::Unknown)).collect();
        if !is_paused {
            let rounds = work.estimate / round_cost(engine.declared_queues().len());
            let run_time = |open: &OpenWorkload, outset: &Outset| Some(Expectation::of(open, outset)?.run_time);
            let prospects = Prospects::of(outset, run_time, rounds, None);
            let beyond = (prospects.halt == Halt::OutOfRounds).then_some(Start::Beyond(prospects.horizon));
            for (uid, start) in &mut starts {
                *start = prospects.start_of(*uid).map(|it| Start::At(it.at)).or(beyond).unwrap_or(Start::Unknown);
            }
        }
        Self { engine: Mutex::new(engine), starts }
    }

    /// `None` if it did not wait when this was worked out.
    pub fn start_of(&self, workload: Uid) -> Option<Start> {
        self.starts.get(&workload).copied()
    }

    /// `None` if it was not in line, or the engine has nothing to say.
    pub fn reason_of(&self, workload: Uid) -> Option<String> {
        self.starts.get(&workload)?;
        let mut engine = self.engine.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(entry) = engine.waiting(workload).cloned() else { return Some(ABOUT_TO_BE_ADMITTED.to_owned()) };
        let blockers = engine.blockers_of(workload).filter(|blockers| !blockers.is_empty());
        let mut refusal = Refusal { blockers: blockers.unwrap_or_else(|| engine.objections_to(&entry)) };
        // The flavors that it could never take are the least news.
        let rules_out = |it: &Blocker| {
            matches!(
                it,
                Blocker::Flavor { obstacle: Obstacle::NodeLabels | Obstacle::Taint(_) | Obstacle::Topology(_), .. }
            )
        };
        refusal.blockers.sort_by_key(rules_out);
        let has_pod_sets = entry.shape.pod_sets.len() > 1;
        (!refusal.blockers.is_empty()).then(|| refusal_text(&refusal, &entry.standing.queue, has_pod_sets))
    }
}

/// What keeps a workload out of line, in the words of an explanation.
pub fn why_held(lifecycle: &Lifecycle, workload: &Stored<Workload>) -> String {
    let (impediments, entry) = (lifecycle.impediments_of(workload.meta.uid), lifecycle.as_waiting(workload));
    let messages = impediments.iter().map(|it| of_impediment(it, workload, entry.as_ref()).message);
    messages.collect::<Vec<_>>().join("; ")
}
