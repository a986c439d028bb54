//! Who uses each ClusterQueue, and what waits in it.

use std::collections::{BTreeMap, BTreeSet};

use kuota_engine::{Name, Uid};
use kuota_lifecycle::record::{ConditionType, Stored, Workload};
use kuota_lifecycle::{Lifecycle, LineOf};
use kuota_snapshot::Snapshot;

use super::{Counts, User, Waiter};
use crate::{Job, Resources};

pub(super) const MOST_IN_LINE: usize = 20;

/// By ClusterQueue, the heaviest first.
pub(super) fn users(lifecycle: &Lifecycle) -> BTreeMap<Name, Vec<User>> {
    let mut queues: BTreeMap<&Name, BTreeMap<(&Name, Name), User>> = BTreeMap::new();
    for stake in lifecycle.stakes() {
        let (namespace, local_queue) =
            (&stake.workload.meta.namespace, stake.workload.queue.clone().unwrap_or_default());
        let user =
            queues.entry(stake.queue).or_default().entry((namespace, local_queue.clone())).or_insert_with(|| User {
                namespace: namespace.to_string(),
                local_queue: local_queue.to_string(),
                ..User::default()
            });
        user.counts += Counts {
            pending_workloads: stake.charges.is_none().into(),
            reserving_workloads: stake.charges.is_some().into(),
            admitted_workloads: stake.is_admitted.into(),
        };
        match stake.charges {
            Some(charges) => charges.iter().for_each(|charge| user.uses.add(&charge.resource, charge.amount)),
            None => user.waits_for.add_all(&needs(lifecycle, stake.workload)),
        }
    }
    queues.into_iter().map(|(queue, users)| (queue.clone(), heaviest_first(users.into_values().collect()))).collect()
}

fn heaviest_first(mut users: Vec<User>) -> Vec<User> {
    let mut whole = Resources::default();
    users.iter().for_each(|user| whole.add_all(&user.uses));
    users.sort_by(|left, right| {
        let by_use = right.uses.part_of(&whole).total_cmp(&left.uses.part_of(&whole));
        by_use.then(right.counts.pending_workloads.cmp(&left.counts.pending_workloads))
    });
    users
}

pub(super) fn first_in_line(
    snapshot: &Snapshot,
    lifecycle: &Lifecycle,
    queue: &str,
    only: Option<&str>,
) -> Vec<Waiter> {
    let depth = if only.is_some() { usize::MAX } else { MOST_IN_LINE };
    let line = lifecycle.line(LineOf::ClusterQueue(queue), 0, depth).unwrap_or_default();
    let shown = line.into_iter().filter(|place| only.is_none_or(|namespace| place.namespace == namespace));
    let waiters = shown.take(MOST_IN_LINE).filter_map(|place| {
        let workload = snapshot.workload(&place.namespace, &place.name)?;
        let since = workload.status.condition(ConditionType::Requeued).map_or(workload.created_at, |it| it.since);
        let excuse = workload.status.when_false(ConditionType::QuotaReserved);
        Some(Waiter {
            place: place.in_cluster_queue + 1,
            job: Job::of(workload),
            priority: place.priority,
            since: jiff::Timestamp::from_second(since.seconds()).unwrap_or_default(),
            needs: needs(lifecycle, workload),
            reason: excuse.map(|excuse| excuse.message.to_string()).unwrap_or_default(),
        })
    });
    waiters.collect()
}

/// The controller's own figures come first, since it knows its Configuration.
pub fn needs(lifecycle: &Lifecycle, workload: &Stored<Workload>) -> Resources {
    let mut needs = Resources::default();
    if let Some(stored) = &workload.status.requests {
        stored.iter().flat_map(|set| &set.resources).for_each(|(resource, amount)| needs.add(resource, *amount));
    } else if let Some(waiting) = lifecycle.as_waiting(workload) {
        for set in &waiting.shape.pod_sets {
            set.requests.iter().for_each(|(resource, each)| needs.add(resource, each.times(set.count)));
        }
    }
    needs
}

/// How many want quota from a queue that does not count them.
pub(super) fn strays(lifecycle: &Lifecycle, exists: impl Fn(&str) -> bool, only: Option<&str>) -> usize {
    let counted = lifecycle.stakes().filter(|stake| stake.charges.is_some() || exists(stake.queue));
    let counted: BTreeSet<Uid> = counted.map(|stake| stake.workload.meta.uid).collect();
    let is_stray = |workload: &&Stored<Workload>| {
        only.is_none_or(|namespace| workload.meta.namespace == namespace)
            && !(workload.deactivated || workload.meta.deleting || workload.status.is(ConditionType::Finished))
            && !counted.contains(&workload.meta.uid)
            && lifecycle.entry_of(workload).is_err()
            && lifecycle.device_trouble(workload).is_none()
    };
    lifecycle.workloads().filter(is_stray).count()
}
