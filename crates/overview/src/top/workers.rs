//! Where the jobs of each ClusterQueue have been sent, and which are still looking for a worker.

use std::collections::BTreeMap;

use kuota_engine::Name;
use kuota_lifecycle::Lifecycle;
use kuota_lifecycle::record::ConditionType;

use super::{Seeker, Worker};
use crate::Job;

#[derive(Default)]
pub(super) struct Abroad {
    pub workers: Vec<Worker>,
    pub seekers: Vec<Seeker>,
}

/// By ClusterQueue.
pub(super) fn abroad(lifecycle: &Lifecycle) -> BTreeMap<Name, Abroad> {
    let mut queues: BTreeMap<Name, Abroad> = BTreeMap::new();
    for stake in lifecycle.stakes() {
        let Some(charges) = stake.charges else { continue };
        let Some(dispatch) = lifecycle.dispatch_of(stake.workload) else { continue };
        let Abroad { workers, seekers } = queues.entry(stake.queue.clone()).or_default();
        if let Some(name) = dispatch.cluster.as_ref().filter(|_| stake.is_admitted) {
            let at = workers.binary_search_by_key(&name.as_str(), |worker| &worker.name).unwrap_or_else(|at| {
                workers.insert(at, Worker { name: name.to_string(), ..Worker::default() });
                at
            });
            workers[at].admitted_workloads += 1;
            charges.iter().for_each(|charge| workers[at].uses.add(&charge.resource, charge.amount));
        } else if let Some(reserved) = stake.workload.status.when_true(ConditionType::QuotaReserved) {
            seekers.push(Seeker {
                job: Job::of(stake.workload),
                since: jiff::Timestamp::from_second(reserved.since.seconds()).unwrap_or_default(),
                reasons: dispatch.workers.iter().map(ToString::to_string).collect(),
            });
        }
    }
    queues.values_mut().for_each(|queue| queue.seekers.sort_by_key(|seeker| seeker.since));
    queues
}
