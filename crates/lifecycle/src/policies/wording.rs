//! The rules of a policy, and the waits that they cause, in words.

use kuota_engine::{Blocker, Budget, Rules, WhenSpent};

use crate::record::{reads_as_bytes, resource_hours};
use crate::wording::duration_text;

/// Empty for a blocker that no policy causes.
pub(crate) fn restraint_text(blocker: &Blocker, queue: &str) -> String {
    match blocker {
        Blocker::TimeLimitTooLong { longest } => format!(
            "its maximum execution time is above the {} that ClusterQueue {queue} allows",
            duration_text(*longest)
        ),
        Blocker::BudgetSpent { resource, period, until: Some(until) } => {
            format!(
                "its LocalQueue has spent this {}'s budget of {resource}, which is renewed at {until}",
                period.noun()
            )
        }
        Blocker::BudgetSpent { resource, until: None, .. } => format!("its LocalQueue has a budget of no {resource}"),
        Blocker::VictimsGuaranteed { until } => {
            format!("can preempt at {until}, when the workloads in its way have had their minimum run time")
        }
        Blocker::KeptFor { from: Some(from), .. } => {
            format!("could delay another workload's reservation for {from}, as it may run beyond that")
        }
        Blocker::KeptFor { from: None, .. } => {
            "could delay another workload's reservation, as it has no maximum execution time".to_owned()
        }
        Blocker::AwaitingReservation { at: Some(at) } => format!("has a reservation for {at}"),
        Blocker::AwaitingReservation { at: None } => {
            "has a reservation, for when a workload without a maximum execution time ends".to_owned()
        }
        _ => String::new(),
    }
}

/// Such as "12.5", or "640Gi" for memory.
pub fn hours_text(resource: &str, total: i128) -> String {
    let hours = resource_hours(resource, total);
    let scales = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].into_iter().zip((1..7).map(|power| 1024_f64.powi(power)));
    let is_bytes = reads_as_bytes(resource, 1);
    let (suffix, scale) = scales.rev().find(|(_, scale)| is_bytes && hours >= *scale).unwrap_or(("", 1.0));
    format!("{:.2}", hours / scale).trim_end_matches('0').trim_end_matches('.').to_owned() + suffix
}

/// One clause for each rule that is set.
pub fn rules_text(rules: &Rules) -> Vec<String> {
    let safe = [(rules.safe_within_queue, "its own queue"), (rules.safe_from_reclaim, "other queues")];
    let safe = safe.into_iter().filter(|(span, _)| !span.is_zero());
    let safe = safe.map(|(span, whom)| format!("a run is safe from {whom} for {}", duration_text(span)));
    let others = [
        rules.reserve_after.map(|wait| format!("the first in line gets a reservation after {}", duration_text(wait))),
        rules.default_time_limit.map(|limit| format!("a run without a limit gets {}", duration_text(limit))),
        rules.longest_time_limit.map(|limit| format!("no run may last over {}", duration_text(limit))),
        rules.budget.as_ref().map(budget_text),
    ];
    safe.chain(others.into_iter().flatten()).collect()
}

fn budget_text(Budget { period, allowances, when_spent }: &Budget) -> String {
    let hours =
        allowances.iter().map(|(resource, total)| format!("{} hours of {resource}", hours_text(resource, *total)));
    let then = if *when_spent == WhenSpent::Wait { "waits" } else { "yields first" };
    format!("each LocalQueue has {} a {}, and then {then}", Vec::from_iter(hours).join(" and "), period.noun())
}
