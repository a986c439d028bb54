//! What a change does to the workloads that hold quota behind a provisioning check, or come to.

use kuota_lifecycle::record::{CheckState, ConditionType, Kind, ProvisioningRequest};
use kuota_snapshot::Snapshot;

use super::future::Future;
use super::{RequestChange, RequestEffect};
use crate::Job;

pub(super) fn request_changes(cluster: &Snapshot, before: &Future, after: &Future) -> Vec<RequestChange> {
    let mut changes = Vec::new();
    for workload in cluster.workloads().filter(|_| !cluster.lacks(Kind::ProvisioningConfig)) {
        let (uid, status) = (workload.meta.uid, &workload.status);
        let Some((old, new)) = before.requisites.get(&uid).zip(after.requisites.get(&uid)) else { continue };
        if after.at_once.evictions.contains_key(&uid) {
            continue;
        }
        let running = status.is(ConditionType::Admitted);
        let added = new.requests.keys().filter(|check| !old.requests.contains_key(*check));
        for check in old.requests.keys().chain(added) {
            let is_ready = status.checks.iter().any(|own| own.name == *check && own.state == CheckState::Ready);
            let effect = match (old.requests.get(check), new.requests.get(check)) {
                // A request that has been granted stays for as long as its check does.
                (_, None) if is_ready && !new.checks.contains(check) => RequestEffect::Withdrawn,
                _ if is_ready => continue,
                (None, _) => RequestEffect::Made,
                (_, None) => RequestEffect::Withdrawn,
                (Some(old), Some(new)) => {
                    let (class, parameters) = (old.class.clone(), old.parameters.clone());
                    if new.is_met_by(&ProvisioningRequest { class, parameters, ..ProvisioningRequest::default() }) {
                        continue;
                    }
                    RequestEffect::Replaced
                }
            };
            let starts = !running && new.are_met;
            changes.push(RequestChange { job: Job::of(workload), check: check.to_string(), effect, running, starts });
        }
    }
    changes
}
