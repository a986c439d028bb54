//! Who holds the quota that a workload is short of.

use std::cmp::Reverse;

use kuota_engine::{Amount, Blocker, Name, Obstacle};
use kuota_forecast::{OpenWorkload, Outset, Situation};

use crate::answer::Holder;
use crate::audience::Names;
use crate::units::quantity;

/// For each flavor and resource. The rest are added up.
const MOST_NAMED: usize = 5;

pub(crate) fn holders(blockers: &[Blocker], queue: &Name, outset: &Outset, names: Names<'_>) -> Vec<Holder> {
    let mut short: Vec<(&Name, &Name)> = Vec::new();
    for blocker in blockers {
        if let Blocker::Flavor { flavor, obstacle: Obstacle::Quota { resource, .. }, .. } = blocker
            && !short.contains(&(flavor, resource))
        {
            short.push((flavor, resource));
        }
    }
    short.into_iter().flat_map(|pair| holders_of(pair, queue, outset, names)).collect()
}

pub(crate) fn held(workload: &OpenWorkload, (flavor, resource): (&Name, &Name)) -> Amount {
    let Situation::Holding { charges, .. } = &workload.situation else { return Amount::ZERO };
    charges.iter().filter(|it| it.flavor == *flavor && it.resource == *resource).map(|it| it.amount).sum()
}

/// The largest first.
fn holders_of(
    pair @ (flavor, resource): (&Name, &Name),
    queue: &Name,
    outset: &Outset,
    names: Names<'_>,
) -> Vec<Holder> {
    let tree = outset.engine.companions(queue);
    let members = outset.workloads.iter().filter(|it| tree.contains(&it.standing.queue));
    let mut shares: Vec<_> = members.map(|it| (held(it, pair), it)).collect();
    shares.retain(|(amount, _)| *amount > Amount::ZERO);
    shares.sort_by_key(|(amount, it)| (Reverse(*amount), it.standing.queued_at, it.uid));
    let row = |amount, workloads, owner, cluster_queue: Option<&Name>| Holder {
        flavor: flavor.to_string(),
        resource: resource.to_string(),
        amount: quantity(resource, amount),
        workloads,
        owner,
        cluster_queue: cluster_queue.map(ToString::to_string),
    };
    let mut rows = Vec::new();
    let (mut in_queue, mut elsewhere) = ((Amount::ZERO, 0), (Amount::ZERO, 0));
    for (amount, workload) in shares {
        let is_in_queue = workload.standing.queue == *queue;
        if let Some(owner) = (rows.len() < MOST_NAMED).then(|| names.of(workload.uid)).flatten() {
            rows.push(row(amount, 1, Some(owner), Some(&workload.standing.queue)));
        } else {
            let total = if is_in_queue { &mut in_queue } else { &mut elsewhere };
            *total = (total.0 + amount, total.1 + 1);
        }
    }
    let totals = [(in_queue, Some(queue)), (elsewhere, None)].into_iter().filter(|((_, count), _)| *count > 0);
    rows.extend(totals.map(|((amount, count), queue)| row(amount, count, None, queue)));
    rows
}
