//! The terms on which a workload runs under a QueuePolicy.

use kuota_engine::{Name, Rules, Uid};
use kuota_forecast::Outset;

use crate::answer::Terms;
use crate::units::time;

/// `None` unless it holds quota in a queue that has rules.
pub(crate) fn terms(workload: Uid, queue: &Name, outset: &Outset) -> Option<Terms> {
    let rules = outset.engine.rules_of(queue).filter(|rules| **rules != Rules::default())?;
    let run = outset.engine.run_of(workload)?;
    let [safe_within_queue_until, safe_from_reclaim_until] =
        rules.safe_until(run).map(|until| (until > outset.now).then(|| time(until)));
    let clauses = [
        safe_within_queue_until.map(|until| format!("safe from its own queue until {}", until.0)),
        safe_from_reclaim_until.map(|until| format!("safe from other queues until {}", until.0)),
        run.over_budget.then(|| "over budget, so the first to be preempted".to_owned()),
        run.ends_by().map(|end| format!("stopped at {end} at the latest")),
    ];
    let message = Some(Vec::from_iter(clauses.into_iter().flatten()).join("; ")).filter(|text| !text.is_empty())?;
    let (ends_by, over_budget) = (run.ends_by().map(time), run.over_budget);
    Some(Terms { message, safe_within_queue_until, safe_from_reclaim_until, ends_by, over_budget })
}
