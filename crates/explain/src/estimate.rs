//! When a workload starts if nothing else arrives.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use kuota_engine::Uid;
use kuota_forecast::{Basis, Change, Ending, Expectation, Forecast, Halt, Happening, Outset, Situation};

use crate::answer::Estimate;
use crate::units::{counted, listed, time};

impl Estimate {
    pub(crate) fn unknown(why: &str) -> Self {
        Self { message: why.to_owned(), ..Self::default() }
    }
}

pub(crate) fn estimate(subject: Uid, outset: Outset, rounds: u64) -> Estimate {
    let expectation = |open| Expectation::of(open, &outset).map(|expected| (open.uid, expected));
    let expected: BTreeMap<Uid, Expectation> = outset.workloads.iter().filter_map(expectation).collect();
    let holders = outset.workloads.iter().filter(|open| matches!(open.situation, Situation::Holding { .. }));
    let mut endless: BTreeSet<Uid> = holders.map(|open| open.uid).filter(|uid| !expected.contains_key(uid)).collect();

    let own = outset.workloads.iter().find(|open| open.uid == subject);
    let (predecessor, mut is_outlasted) = (own.and_then(|own| Some(own.shape.replaces.as_ref()?.workload)), false);

    let mut forecast = Forecast::new(outset, |open, _| Some(expected.get(&open.uid)?.run_time));
    forecast.allow_rounds(rounds);
    let mut estimate = Estimate::default();
    let halt = forecast.run_out(&mut |Happening { at, workload, change }| {
        match (change, expected.get(&workload).map(|it| it.basis)) {
            (Change::Started(_), _) if workload == subject => {
                estimate.start = Some(time(at));
                return ControlFlow::Break(());
            }
            (Change::Stopped(ending), _) if Some(workload) == predecessor && ending != Ending::Requeued => {
                is_outlasted = true;
                return ControlFlow::Break(());
            }
            (Change::Started(_), None) => _ = endless.insert(workload),
            (Change::Stopped(_), None) => _ = endless.remove(&workload),
            (Change::Stopped(Ending::Finished | Ending::OutOfTime), Some(basis)) => match basis {
                Basis::Declared => estimate.declared_limits += 1,
                Basis::Seen { .. } => estimate.seen_run_times += 1,
            },
            _ => {}
        }
        ControlFlow::Continue(())
    });
    estimate.unknown_run_times = endless.len();
    estimate.message = match halt {
        _ if estimate.start.is_some() => basis(&estimate),
        _ if is_outlasted => "the job is expected to end before it can grow".to_owned(),
        Halt::OutOfRounds => "too much has to happen first to work it out".to_owned(),
        _ if endless.is_empty() => "it would still wait after all that runs has ended".to_owned(),
        _ => format!(
            "{} in its way may run for any time, having no declared limit and no like run time seen in the queue",
            counted(endless.len(), "workload")
        ),
    };
    estimate
}

fn basis(estimate: &Estimate) -> String {
    let sources = [
        (estimate.declared_limits, "the declared limits of"),
        (estimate.seen_run_times, "run times seen in the queue for"),
    ];
    let sources = sources.into_iter().filter(|(count, _)| *count > 0);
    let sources: Vec<_> = sources.map(|(count, what)| format!("{what} {}", counted(count, "workload"))).collect();
    match (sources.is_empty(), estimate.unknown_run_times) {
        (true, _) => "nothing has to finish first".to_owned(),
        (false, 0) => format!("going by {}", listed(&sources)),
        (false, count) => format!("going by {}, with {count} of unknown run time running on", listed(&sources)),
    }
}
