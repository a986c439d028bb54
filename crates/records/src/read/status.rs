//! The status of Workloads and queues.

use kuota_api::{Quantity, keys};
use kuota_engine::{Amount, Name, Shared};
use kuota_lifecycle::record::{
    Admission, CheckState, CheckStatus, Condition, ConditionType, Consumption, Delay, EvictionCount, FlavorUsage,
    PodSetAdmission, PodSetRequests, QueueStatus, ResourceUsage, WorkloadStatus,
};
use serde::Deserialize;
use serde_json::Value;

use crate::json::{count, entries, integer, items, name, optional_name, text, timestamp, verbatim};
use crate::placement;

pub(crate) const CONDITION_TYPES: [(ConditionType, &str); 11] = [
    (ConditionType::QuotaReserved, "QuotaReserved"),
    (ConditionType::Admitted, "Admitted"),
    (ConditionType::PodsReady, "PodsReady"),
    (ConditionType::Evicted, "Evicted"),
    (ConditionType::Preempted, "Preempted"),
    (ConditionType::Requeued, "Requeued"),
    (ConditionType::DeactivationTarget, "DeactivationTarget"),
    (ConditionType::Finished, "Finished"),
    (ConditionType::TimeLimited, "kuota.dev/TimeLimited"),
    (ConditionType::OverBudget, "kuota.dev/OverBudget"),
    (ConditionType::Continued, "kuota.dev/Continued"),
];
pub(crate) const WAITING_FOR_REPLACEMENTS: &str = "WaitingForReplacementPods";

pub(super) fn workload_status(
    status: &Value,
    admission: Option<Shared<Admission>>,
    requests: Option<Shared<Vec<PodSetRequests>>>,
) -> WorkloadStatus {
    let managed = |value: &Value| {
        let (kind, _) = CONDITION_TYPES.iter().find(|(_, name)| value["type"] == *name)?;
        Some((*kind, condition(value)))
    };
    let mut conditions: Vec<_> = items(&status["conditions"]).iter().filter_map(managed).collect();
    conditions.shrink_to_fit();
    let eviction = |counted: &Value| EvictionCount {
        reason: name(&counted["reason"]),
        cause: name(&counted["underlyingCause"]),
        count: count(&counted["count"]).unwrap_or(0),
    };
    let nominated: Vec<_> = items(&status["nominatedClusterNames"]).iter().map(name).collect();
    let unhealthy: Vec<_> = items(&status["unhealthyNodes"]).iter().map(|node| name(&node["name"])).collect();
    let reclaimable = |pods: &Value| Some((name(&pods["name"]), count(&pods["count"])?));
    WorkloadStatus {
        conditions,
        admission,
        checks: items(&status["admissionChecks"]).iter().map(check).collect(),
        requeue_count: count(&status["requeueState"]["count"]),
        requeue_at: timestamp(&status["requeueState"]["requeueAt"]),
        past_execution_seconds: integer(&status["accumulatedPastExecutionTimeSeconds"]),
        evictions: items(&status["schedulingStats"]["evictions"]).iter().map(eviction).collect(),
        requests,
        cluster: optional_name(&status["clusterName"]),
        nominated: (!nominated.is_empty()).then(|| Shared::new(nominated)),
        unhealthy_nodes: (!unhealthy.is_empty()).then(|| Shared::new(unhealthy)),
        reclaimable: items(&status["reclaimablePods"]).iter().filter_map(reclaimable).collect(),
        replacement: items(&status["conditions"])
            .iter()
            .find(|own| own["type"] == WAITING_FOR_REPLACEMENTS)
            .map(condition),
    }
}

pub(super) fn is_true(status: &Value, kind: &str) -> bool {
    items(&status["conditions"]).iter().any(|condition| condition["type"] == kind && condition["status"] == "True")
}

pub(super) fn condition(value: &Value) -> Condition {
    Condition {
        holds: match text(&value["status"]) {
            "True" => Some(true),
            "False" => Some(false),
            _ => None,
        },
        reason: name(&value["reason"]),
        message: name(&value["message"]),
        since: timestamp(&value["lastTransitionTime"]).unwrap_or_default(),
        generation: value["observedGeneration"].as_i64().unwrap_or(0),
    }
}

pub(super) fn requests(list: &Value) -> Option<Shared<Vec<PodSetRequests>>> {
    let of_set = |set: &Value| PodSetRequests { name: name(&set["name"]), resources: amounts(&set["resources"]) };
    (!items(list).is_empty()).then(|| Shared::new(items(list).iter().map(of_set).collect()))
}

pub(super) fn admission(value: &Value) -> Option<Shared<Admission>> {
    value.as_object()?;
    let pod_set = |set: &Value| PodSetAdmission {
        name: set["name"].as_str().unwrap_or(keys::DEFAULT_POD_SET).into(),
        count: count(&set["count"]),
        flavors: entries(&set["flavors"]).map(|(resource, flavor)| (resource, name(flavor))).collect(),
        usage: amounts(&set["resourceUsage"]),
        placement: placement::read(&set["topologyAssignment"]).map(Shared::new),
        delay: match text(&set["delayedTopologyRequest"]) {
            "Pending" => Some(Delay::Pending),
            "Ready" => Some(Delay::Ready),
            _ => None,
        },
    };
    let pod_sets = items(&value["podSetAssignments"]).iter().map(pod_set).collect();
    Some(Shared::new(Admission { queue: name(&value["clusterQueue"]), pod_sets, verbatim: Some(verbatim(value)) }))
}

fn check(value: &Value) -> CheckStatus {
    CheckStatus {
        name: name(&value["name"]),
        state: match text(&value["state"]) {
            "Ready" => CheckState::Ready,
            "Retry" => CheckState::Retry,
            "Rejected" => CheckState::Rejected,
            _ => CheckState::Pending,
        },
        message: name(&value["message"]),
        since: timestamp(&value["lastTransitionTime"]).unwrap_or_default(),
        requeue_after_seconds: count(&value["requeueAfterSeconds"]),
        retry_count: count(&value["retryCount"]),
        pod_set_updates: value.get("podSetUpdates").filter(|updates| !items(updates).is_empty()).map(verbatim),
        grant: None,
    }
}

/// Sorted by resource.
fn amounts(value: &Value) -> Vec<(Name, Amount)> {
    let mut amounts: Vec<_> =
        entries(value).map(|(resource, value)| (resource.clone(), amount(&resource, value))).collect();
    amounts.sort();
    amounts
}

fn amount(resource: &str, value: &Value) -> Amount {
    Quantity::deserialize(value).map_or(Amount::ZERO, |quantity| Amount::request(steps(resource, &quantity)))
}

pub(super) fn steps(resource: &str, quantity: &Quantity) -> i128 {
    if resource == "cpu" { quantity.millis_ceil() } else { quantity.units_ceil() }
}

pub(super) fn queue_status(status: &Value) -> QueueStatus {
    let (active, others): (Vec<&Value>, Vec<&Value>) =
        items(&status["conditions"]).iter().partition(|condition| condition["type"] == "Active");
    let resource = |usage: &Value| {
        let resource = name(&usage["name"]);
        ResourceUsage {
            total: amount(&resource, &usage["total"]),
            borrowed: amount(&resource, &usage["borrowed"]),
            resource,
        }
    };
    let flavor = |usage: &Value| FlavorUsage {
        flavor: name(&usage["name"]),
        resources: items(&usage["resources"]).iter().map(resource).collect(),
    };
    let history = &status["fairSharing"]["admissionFairSharingStatus"];
    let consumed = |(resource, value)| Some((resource, Quantity::deserialize(value).ok()?.nanos()));
    let consumption = timestamp(&history["lastUpdate"]).map(|updated_at| {
        let mut resources: Vec<_> = entries(&history["consumedResources"]).filter_map(consumed).collect();
        resources.sort();
        Consumption { resources, updated_at }
    });
    QueueStatus {
        active: active.first().map(|active| condition(active)),
        other_conditions: (!others.is_empty()).then(|| verbatim(&others.into_iter().cloned().collect())),
        pending: count(&status["pendingWorkloads"]).unwrap_or(0),
        reserving: count(&status["reservingWorkloads"]).unwrap_or(0),
        admitted: count(&status["admittedWorkloads"]).unwrap_or(0),
        reserved: items(&status["flavorsReservation"]).iter().map(flavor).collect(),
        used: items(&status["flavorsUsage"]).iter().map(flavor).collect(),
        weighted_share: status["fairSharing"]["weightedShare"].as_i64(),
        consumption,
    }
}
