//! QueuePolicies. The CRD refuses invalid ones, and so does this, for those that come from files.

use std::collections::BTreeMap;
use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kuota_api::queue_policy::LONGEST_WAIT_SECONDS;
use kuota_api::{Quantity, validation};
use kuota_engine::{Budget, Name, Period, Rules, WhenSpent};
use kuota_lifecycle::record::{PolicyStatus, QueuePolicy, nanos_per_step};
use serde::Deserialize;
use serde_json::Value;

use super::queue::{label_selector, names, spec_of};
use super::status::condition;
use crate::json::{items, name, timestamp};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    cluster_queues: Vec<String>,
    cluster_queue_selector: Option<LabelSelector>,
    minimum_run_time: MinimumRunTime,
    backfill: Option<Backfill>,
    execution_time: ExecutionTime,
    budget: Option<BudgetSpec>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct MinimumRunTime {
    within_queue_seconds: u32,
    reclaim_seconds: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Backfill {
    reserve_after_seconds: u32,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ExecutionTime {
    default_seconds: Option<u32>,
    maximum_seconds: Option<u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct BudgetSpec {
    period: String,
    hours: BTreeMap<String, Quantity>,
    when_spent: Option<String>,
}

pub(super) fn policy(object: &Value) -> Result<QueuePolicy, String> {
    let spec: Spec = spec_of(object)?;
    if spec.cluster_queues.is_empty() && spec.cluster_queue_selector.is_none() {
        return Err("spec.clusterQueues: name some ClusterQueues, or set clusterQueueSelector".to_owned());
    }
    let path = validation::Path::new("spec.clusterQueueSelector");
    if let Some(error) = spec.cluster_queue_selector.iter().flat_map(|it| validation::label_selector(it, &path)).next()
    {
        return Err(error.to_string());
    }
    Ok(QueuePolicy {
        created_at: timestamp(&object["metadata"]["creationTimestamp"]).unwrap_or_default(),
        queues: names(&spec.cluster_queues),
        selector: spec.cluster_queue_selector.as_ref().map(label_selector),
        rules: rules(spec)?,
        status: status(&object["status"]),
    })
}

fn rules(
    Spec { minimum_run_time: minimum, backfill, execution_time: limits, budget, .. }: Spec,
) -> Result<Rules, String> {
    let within = |field: &str, seconds: u32, least: u32, most: u32| match (least..=most).contains(&seconds) {
        true => Ok(Duration::from_secs(seconds.into())),
        false => Err(format!("spec.{field}: must be from {least} to {most}")),
    };
    let wait = |field, seconds| within(field, seconds, 0, LONGEST_WAIT_SECONDS);
    let longest = i32::MAX.unsigned_abs();
    let limit = |field, seconds: Option<u32>, most| seconds.map(|it| within(field, it, 1, most)).transpose();
    Ok(Rules {
        safe_within_queue: wait("minimumRunTime.withinQueueSeconds", minimum.within_queue_seconds)?,
        safe_from_reclaim: wait("minimumRunTime.reclaimSeconds", minimum.reclaim_seconds)?,
        reserve_after: backfill.map(|it| wait("backfill.reserveAfterSeconds", it.reserve_after_seconds)).transpose()?,
        longest_time_limit: limit("executionTime.maximumSeconds", limits.maximum_seconds, longest)?,
        default_time_limit: limit(
            "executionTime.defaultSeconds",
            limits.default_seconds,
            limits.maximum_seconds.unwrap_or(longest),
        )?,
        budget: budget.map(budget_of).transpose()?,
    })
}

fn budget_of(spec: BudgetSpec) -> Result<Budget, String> {
    let allowance = |(resource, hours): (&String, &Quantity)| match hours.nanos() {
        nanos @ 0.. => Ok((Name::from(resource.as_str()), nanos.saturating_mul(3600) / nanos_per_step(resource))),
        _ => Err(format!("spec.budget.hours[{resource}]: must not be negative")),
    };
    if spec.hours.is_empty() {
        return Err("spec.budget.hours: must name a resource".to_owned());
    }
    let period = Period::ALL.into_iter().find(|period| format!("{period:?}") == spec.period);
    Ok(Budget {
        period: period.ok_or("spec.budget.period: must be Day, Week or Month")?,
        allowances: spec.hours.iter().map(allowance).collect::<Result<_, _>>()?,
        when_spent: match spec.when_spent.as_deref() {
            None | Some("Wait") => WhenSpent::Wait,
            Some("Preemptible") => WhenSpent::Preemptible,
            Some(_) => return Err("spec.budget.whenSpent: must be Wait or Preemptible".to_owned()),
        },
    })
}

fn status(status: &Value) -> PolicyStatus {
    PolicyStatus {
        active: items(&status["conditions"]).iter().find(|it| it["type"] == "Active").map(condition),
        governed: items(&status["clusterQueues"]).iter().map(name).collect(),
        overruled: items(&status["overruled"]).iter().map(|it| (name(&it["clusterQueue"]), name(&it["by"]))).collect(),
    }
}
