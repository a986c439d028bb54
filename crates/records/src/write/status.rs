//! Statuses as the API spells them.

use kuota_api::{Quantity, QuantityFormat};
use kuota_engine::{Amount, Name, Placement};
use kuota_lifecycle::record::{
    Admission, CheckStatus, Condition, FlavorUsage, Kind, PolicyStatus, QueueStatus, WorkloadStatus,
    is_counted_in_bytes,
};
use serde_json::{Map, Value, json};

use crate::json::{compact, from_verbatim, is_empty, items, timestamp_text};
use crate::placement;
use crate::read::{CONDITION_TYPES, WAITING_FOR_REPLACEMENTS};

/// Every field that the admission manager owns.
pub(super) fn of_workload(status: &WorkloadStatus) -> Value {
    let named =
        |(kind, own): &(_, Condition)| Some(condition(CONDITION_TYPES.iter().find(|(known, _)| known == kind)?.1, own));
    let requeue = compact! {"count": status.requeue_count, "requeueAt": status.requeue_at.map(timestamp_text)};
    let evictions = status.evictions.iter().map(|counted| {
        json!({"reason": counted.reason.as_str(), "underlyingCause": counted.cause.as_str(), "count": counted.count})
    });
    let requests = status
        .requests
        .iter()
        .flat_map(|sets| sets.iter())
        .map(|set| compact! {"name": set.name.as_str(), "resources": quantities(&set.resources)});
    let unhealthy = status.unhealthy_nodes.iter().flat_map(|hosts| hosts.iter());
    compact! {
        "conditions": status.conditions.iter().filter_map(named).collect::<Value>(),
        "admission": status.admission.as_deref().map(admission),
        "admissionChecks": status.checks.iter().map(check).collect::<Value>(),
        "requeueState": (requeue != json!({})).then_some(requeue),
        "accumulatedPastExecutionTimeSeconds": status.past_execution_seconds,
        "schedulingStats": (!status.evictions.is_empty()).then(|| json!({"evictions": evictions.collect::<Value>()})),
        "resourceRequests": requests.collect::<Value>(),
        "unhealthyNodes": unhealthy.map(|host| json!({"name": host.as_str()})).collect::<Value>(),
        "clusterName": status.cluster.as_deref(),
        "nominatedClusterNames": status.nominees().iter().map(Name::as_str).collect::<Value>(),
    }
}

pub(super) fn reclaimable(pods: &[(Name, u32)]) -> Value {
    compact! {"reclaimablePods": pods.iter().map(|(name, count)| json!({"name": name.as_str(), "count": count})).collect::<Value>()}
}

pub(super) fn replacement(waits: &Condition) -> Value {
    json!({"conditions": [condition(WAITING_FOR_REPLACEMENTS, waits)]})
}

/// A merge patch that removes what `stored` still has and `applied` left out.
pub(super) fn leftovers(applied: &Value, stored: &Value) -> Option<Value> {
    let mut patch = Map::new();
    let whole = ["admission", "requeueState", "accumulatedPastExecutionTimeSeconds", "resourceRequests"];
    for field in whole.into_iter().chain(["clusterName", "nominatedClusterNames"]) {
        if applied[field].is_null() && !is_empty(&stored[field]) {
            patch.insert(field.to_owned(), Value::Null);
        }
    }
    if items(&stored["unhealthyNodes"]).len() > items(&applied["unhealthyNodes"]).len() {
        patch.insert("unhealthyNodes".to_owned(), applied["unhealthyNodes"].clone());
    }
    let (requeue, stored_requeue) = (&applied["requeueState"], &stored["requeueState"]);
    if !requeue.is_null() && requeue != stored_requeue {
        patch.insert("requeueState".to_owned(), json!({"count": requeue["count"], "requeueAt": requeue["requeueAt"]}));
    }
    let is_applied = |list: &str, key: &str, item: &Value| {
        let keeps_all_of = |own: &Value| {
            item.as_object().into_iter().flatten().all(|(field, value)| is_empty(value) || !own[field].is_null())
        };
        items(&applied[list]).iter().any(|own| own[key] == item[key] && (list == "conditions" || keeps_all_of(own)))
    };
    if !items(&stored["admissionChecks"]).iter().all(|check| is_applied("admissionChecks", "name", check)) {
        patch.insert("admissionChecks".to_owned(), applied["admissionChecks"].clone());
    }
    let stays = |condition: &&Value| {
        is_applied("conditions", "type", condition)
            || !CONDITION_TYPES.iter().any(|(_, name)| condition["type"] == *name)
    };
    if !items(&stored["conditions"]).iter().all(|condition| stays(&condition)) {
        patch.insert("conditions".to_owned(), items(&stored["conditions"]).iter().filter(stays).cloned().collect());
    }
    (!patch.is_empty()).then(|| patch.into())
}

pub(super) fn leftover_reclaimable(applied: &Value, stored: &Value) -> Option<Value> {
    let [applied, stored] = [applied, stored].map(|status| &status["reclaimablePods"]);
    (items(stored).len() > items(applied).len()).then(|| json!({"reclaimablePods": applied}))
}

/// A merge patch, in which a null removes a field.
pub(super) fn of_queue(status: &QueueStatus, kind: Kind) -> Value {
    let usage = |flavors: &[FlavorUsage]| -> Option<Value> {
        let flavor = |flavor: &FlavorUsage| {
            let resources = flavor.resources.iter().map(|usage| {
                let borrowed = (kind == Kind::ClusterQueue).then(|| quantity(&usage.resource, usage.borrowed));
                compact! {"name": usage.resource.as_str(), "total": quantity(&usage.resource, usage.total), "borrowed": borrowed}
            });
            json!({"name": flavor.flavor.as_str(), "resources": resources.collect::<Value>()})
        };
        (!flavors.is_empty()).then(|| flavors.iter().map(flavor).collect())
    };
    let others = status.other_conditions.as_deref().map(from_verbatim).unwrap_or_default();
    let conditions =
        status.active.iter().map(|active| condition("Active", active)).chain(items(&others).iter().cloned());
    let history = status.consumption.as_ref().map(|consumption| {
        let consumed = consumption.resources.iter().map(|(resource, nanos)| {
            (resource.as_str(), Quantity::from_nanos(*nanos, QuantityFormat::DecimalSi).to_string())
        });
        let history = json!({"consumedResources": consumed.collect::<Value>(), "lastUpdate": timestamp_text(consumption.updated_at)});
        json!({"weightedShare": 0, "admissionFairSharingStatus": history})
    });
    json!({
        "conditions": conditions.collect::<Value>(),
        "pendingWorkloads": status.pending,
        "reservingWorkloads": status.reserving,
        "admittedWorkloads": status.admitted,
        "flavorsReservation": usage(&status.reserved),
        "flavorsUsage": usage(&status.used),
        "fairSharing": history.unwrap_or_else(|| weighted_share(status.weighted_share)),
    })
}

pub(super) fn of_check(active: &Condition, others: Option<&str>) -> Value {
    let others = others.map(from_verbatim).unwrap_or_default();
    json!({"conditions": items(&others).iter().cloned().chain([condition("Active", active)]).collect::<Value>()})
}

pub(super) fn of_policy(status: &PolicyStatus) -> Value {
    let overruled =
        status.overruled.iter().map(|(queue, by)| json!({"clusterQueue": queue.as_str(), "by": by.as_str()}));
    json!({
        "conditions": status.active.iter().map(|active| condition("Active", active)).collect::<Value>(),
        "clusterQueues": status.governed.iter().map(Name::as_str).collect::<Value>(),
        "overruled": overruled.collect::<Value>(),
    })
}

pub(super) fn weighted_share(share: Option<i64>) -> Value {
    share.map_or(Value::Null, |share| json!({"weightedShare": share}))
}

fn condition(kind: &str, condition: &Condition) -> Value {
    compact! {
        "type": kind,
        "status": condition.holds.map_or("Unknown", |holds| if holds { "True" } else { "False" }),
        "reason": condition.reason.as_str(),
        "message": condition.message.as_str(),
        "lastTransitionTime": timestamp_text(condition.since),
        "observedGeneration": (condition.generation > 0).then_some(condition.generation),
    }
}

/// A placement keeps the spelling that it was stored with for as long as it means the same.
fn admission(admission: &Admission) -> Value {
    let mut whole = admission.verbatim.as_deref().map_or_else(|| new_admission(admission), from_verbatim);
    let assignments = whole.get_mut("podSetAssignments").and_then(Value::as_array_mut).into_iter().flatten();
    for (assignment, set) in assignments.zip(&admission.pod_sets).filter(|(assignment, _)| assignment.is_object()) {
        let is_new = |wanted: &&Placement| placement::read(&assignment["topologyAssignment"]).as_ref() != Some(wanted);
        if let Some(new) = set.placement.as_deref().filter(is_new) {
            assignment["topologyAssignment"] = placement::write(new);
        }
        if let Some(delay) = set.delay {
            assignment["delayedTopologyRequest"] = format!("{delay:?}").into();
        }
    }
    whole
}

fn new_admission(admission: &Admission) -> Value {
    let assignments = admission.pod_sets.iter().map(|set| {
        let flavors = set.flavors.iter().map(|(resource, flavor)| (resource.as_str(), flavor.as_str()));
        compact! {
            "name": set.name.as_str(),
            "count": set.count,
            "flavors": (!set.flavors.is_empty()).then(|| flavors.collect::<Value>()),
            "resourceUsage": quantities(&set.usage),
        }
    });
    json!({"clusterQueue": admission.queue.as_str(), "podSetAssignments": assignments.collect::<Value>()})
}

fn check(check: &CheckStatus) -> Value {
    let granted = check.grant.as_deref().map(super::provisioning::pod_set_updates);
    compact! {
        "name": check.name.as_str(),
        "state": format!("{:?}", check.state),
        "message": check.message.as_str(),
        "lastTransitionTime": timestamp_text(check.since),
        "requeueAfterSeconds": check.requeue_after_seconds,
        "retryCount": check.retry_count,
        "podSetUpdates": granted.or_else(|| check.pod_set_updates.as_deref().map(from_verbatim)),
    }
}

fn quantities(amounts: &[(Name, Amount)]) -> Option<Value> {
    let each = amounts.iter().map(|(resource, amount)| (resource.as_str(), quantity(resource, *amount)));
    (!amounts.is_empty()).then(|| each.collect())
}

pub fn quantity(resource: &str, amount: Amount) -> String {
    let units = amount.units();
    if resource == "cpu" {
        return Quantity::from_millis(units, QuantityFormat::DecimalSi).to_string();
    }
    // A reader cuts a binary quantity down to 64 bits, so a larger one is written in decimal.
    let binary = is_counted_in_bytes(resource) && units % 1024 == 0 && units <= i64::MAX.into();
    Quantity::from_units(units, if binary { QuantityFormat::BinarySi } else { QuantityFormat::DecimalSi }).to_string()
}
