//! Remedies that change the job.

use std::collections::BTreeSet;
use std::time::Duration;

use kuota_engine::{Amount, Blocker, Obstacle};
use kuota_lifecycle::record::{ClassReference, Ownership};

use super::bench::Bench;
use super::edit::Edit;
use super::needs::Needs;
use super::search::least;
use crate::audience::Audience;

/// A pod is of no use with less than this part of what it asks for.
const SMALLEST_PART: i128 = 4;

/// A limit within the queue's ceiling, or one that ends before a reservation. That is in whole minutes, since the
/// reservation draws nearer while the job is being edited.
pub(super) fn shorter_limit(bench: &mut Bench<'_>, _: &Needs) -> Vec<Vec<Edit>> {
    let limit = bench.blockers.iter().find_map(|blocker| match blocker {
        Blocker::TimeLimitTooLong { longest } => Some(*longest),
        Blocker::KeptFor { from: Some(from), .. } => {
            Some(Duration::from_mins(from.since(bench.base.now).as_secs().saturating_sub(1) / 60))
        }
        _ => None,
    });
    let edits = limit.filter(|limit| !limit.is_zero()).map(|limit| vec![Edit::TimeLimit(limit)]);
    Vec::from_iter(edits.filter(|edits| bench.starts(edits)))
}

/// The most pods that start, for each pod set.
pub(super) fn fewer_pods(bench: &mut Bench<'_>, _: &Needs) -> Vec<Vec<Edit>> {
    let mut found = Vec::new();
    for (pod_set, shape) in bench.entry.shape.pod_sets.iter().enumerate().filter(|(_, shape)| shape.count > 1) {
        let edits = |cut: i128| vec![Edit::Count { pod_set, to: shape.count - u32::try_from(cut).unwrap_or(0) }];
        // A job that waits to grow has some already.
        let held = bench.entry.shape.replaces.iter().flat_map(|old| &old.pod_sets).find(|it| it.name == shape.name);
        let top = i128::from(shape.count - 1) - i128::from(held.map_or(0, |held| held.count));
        if top > 0 && bench.starts(&edits(top)) {
            found.push(edits(least(top, |most| (1..top).take(most).collect(), |cut| bench.attempt(&edits(cut)))));
        }
    }
    found
}

/// The largest request that starts, for each pod set and resource.
pub(super) fn smaller_requests(bench: &mut Bench<'_>, needs: &Needs) -> Vec<Vec<Edit>> {
    let mut found = Vec::new();
    let supplies = || needs.ways.iter().flatten().map(|(_, supply)| supply);
    for (pod_set, shape) in bench.entry.shape.pod_sets.iter().enumerate() {
        for (resource, each) in shape.requests.iter().filter(|(name, _)| supplies().any(|it| it.resource == *name)) {
            let edits = |cut: i128| {
                vec![Edit::Request { pod_set, resource: resource.clone(), to: Amount::request(each.units() - cut) }]
            };
            let top = each.units() - (each.units() + SMALLEST_PART - 1) / SMALLEST_PART;
            if top == 0 || !bench.starts(&edits(top)) {
                continue;
            }
            let pods = i128::from(shape.min_count.unwrap_or(shape.count).max(1));
            let own = supplies().filter(|supply| supply.resource == *resource);
            let seeds: Vec<i128> = own.map(|supply| (supply.needed - supply.free).units()).collect();
            let likely = |most| {
                let totals = needs.thresholds(resource, &seeds, each.times(shape.count).units(), most);
                totals.into_iter().map(|total| (total + pods - 1) / pods).collect()
            };
            found.push(edits(least(top, likely, |cut| bench.attempt(&edits(cut)))));
        }
    }
    found
}

/// For each flavor that the pods rule out, all that they would have to accept.
pub(super) fn other_nodes(bench: &mut Bench<'_>, needs: &Needs) -> Vec<Vec<Edit>> {
    let offers = || needs.choices.iter().flat_map(|choice| &choice.offers).filter(|it| !it.obstacles.is_empty());
    let mut found = Vec::new();
    for flavor in offers().map(|offer| &offer.flavor).collect::<BTreeSet<_>>() {
        let obstacles = offers().filter(|offer| offer.flavor == *flavor).flat_map(|offer| &offer.obstacles);
        let mut edits: Vec<Edit> = Vec::new();
        for (pod_set, obstacle) in obstacles.cloned() {
            let edit = match obstacle {
                Obstacle::Topology(_) => continue,
                Obstacle::Taint(taint) => Edit::Tolerate { pod_set, taint },
                _ => Edit::AnyNode { pod_set },
            };
            edits.extend(Some(edit).filter(|edit| !edits.contains(edit)));
        }
        if !edits.is_empty() && bench.starts(&edits) {
            // Not every pod set may have to move.
            for spared in edits.clone() {
                let rest: Vec<Edit> = edits.iter().filter(|edit| **edit != spared).cloned().collect();
                if !rest.is_empty() && bench.starts(&rest) {
                    edits = rest;
                }
            }
            found.push(edits);
        }
    }
    found
}

/// A job takes its priority from a class. A bare Workload has a number, but the least one tells of others' priorities.
pub(super) fn higher_priority(bench: &mut Bench<'_>, _: &Needs) -> Vec<Vec<Edit>> {
    let (workload, own) = (&bench.case.workload, bench.entry.standing.priority);
    if workload.ownership == Ownership::None && bench.names.audience == Audience::Admin {
        let others = bench.base.workloads.iter().map(|open| i128::from(open.standing.priority) - i128::from(own));
        let likely: BTreeSet<i128> = others.flat_map(|above| [above, above + 1]).collect();
        let edits =
            |by| vec![Edit::Priority { to: i32::try_from(i128::from(own) + by).unwrap_or(i32::MAX), class: None }];
        let top = likely.last().copied().filter(|top| bench.starts(&edits(*top)));
        return Vec::from_iter(top.map(|top| edits(least(top, |_| likely.clone(), |by| bench.attempt(&edits(by))))));
    }
    if matches!(workload.priority.class, Some(ClassReference::Pod(_))) {
        return Vec::new();
    }
    let classes: BTreeSet<_> = bench.case.classes.iter().filter(|(priority, _)| *priority > own).collect();
    let mut edits = classes.into_iter().map(|(to, name)| vec![Edit::Priority { to: *to, class: Some(name.clone()) }]);
    Vec::from_iter(edits.find(|edits| bench.starts(edits)))
}
