//! What becomes of the workloads that are there now, if no others arrive.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::time::Duration;

use kuota_engine::{Assignment, PreemptionRule, Shared, Timestamp, Uid};

use crate::{Change, Forecast, Halt, Happening, OpenWorkload, Outset};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prospects {
    /// Only those that start or are preempted.
    pub workloads: BTreeMap<Uid, Prospect>,
    /// After [`Halt::Idle`], the others start only once a workload of unknown run time ends, or never.
    pub halt: Halt,
    /// How far it looked.
    pub horizon: Timestamp,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Prospect {
    /// Its next start. For one that runs now, that follows an eviction.
    pub start: Option<Start>,
    /// Its next preemption.
    pub preemption: Option<Preemption>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Start {
    pub at: Timestamp,
    pub assignment: Shared<Assignment>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Preemption {
    pub at: Timestamp,
    pub by: Uid,
    pub rule: PreemptionRule,
}

impl Prospects {
    /// Plays at most `rounds` rounds, of which a start takes about ten, and ends early once `awaited` has started.
    /// See [`Forecast::new`] for `run_time`.
    pub fn of(
        outset: Outset,
        run_time: impl FnMut(&OpenWorkload, &Outset) -> Option<Duration>,
        rounds: u64,
        awaited: Option<Uid>,
    ) -> Self {
        let mut forecast = Forecast::new(outset, run_time);
        forecast.allow_rounds(rounds);
        let mut workloads = BTreeMap::<Uid, Prospect>::new();
        let halt = forecast.run_out(&mut |Happening { at, workload, change }| {
            match change {
                Change::Started(assignment) => {
                    workloads.entry(workload).or_default().start.get_or_insert(Start { at, assignment });
                    if awaited == Some(workload) {
                        return ControlFlow::Break(());
                    }
                }
                Change::Preempted { by, rule } => {
                    workloads.entry(workload).or_default().preemption.get_or_insert(Preemption { at, by, rule });
                }
                Change::Reserved(_) | Change::Resized(_) | Change::Stopped(_) => {}
            }
            ControlFlow::Continue(())
        });
        Self { workloads, halt, horizon: forecast.now() }
    }

    pub fn start_of(&self, workload: Uid) -> Option<&Start> {
        self.workloads.get(&workload)?.start.as_ref()
    }
}
