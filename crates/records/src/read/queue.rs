//! ClusterQueues, LocalQueues and Cohorts.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kuota_api::{Quantity, v1beta2 as wire};
use kuota_engine::{
    Amount, BorrowWithinCohort, CohortSpec, FlavorPreference, FlavorQuotas, FlavorSearch, Fungibility, Limit, Name,
    Operator, PreemptionPolicy, QueueSpec, QueueingStrategy, Requirement, ResourceGroup, ResourceQuota, Selector,
    Victims,
};
use kuota_lifecycle::record::{CheckRule, ClusterQueue, Cohort, LocalQueue, QueueStatus, StopPolicy};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::pod::operator;
use super::status::{queue_status, steps};

pub(super) fn cluster_queue(object: &Value) -> Result<ClusterQueue, String> {
    let spec: wire::ClusterQueueSpec = spec_of(object)?;
    let rules = spec.admission_checks_strategy.iter().flat_map(|strategy| &strategy.admission_checks);
    let by_usage =
        |scope: &wire::AdmissionScope| scope.admission_mode == wire::AdmissionMode::UsageBasedAdmissionFairSharing;
    Ok(ClusterQueue {
        spec: QueueSpec {
            placed_late: Vec::new(),
            rules: Default::default(),
            cohort: given(spec.cohort_name.as_deref()),
            resource_groups: spec.resource_groups.iter().map(resource_group).collect(),
            strategy: match spec.queueing_strategy {
                wire::QueueingStrategy::StrictFifo => QueueingStrategy::StrictFifo,
                _ => QueueingStrategy::BestEffortFifo,
            },
            namespace_selector: spec.namespace_selector.as_ref().map(label_selector),
            fungibility: fungibility(&spec.flavor_fungibility),
            preemption: preemption(&spec.preemption),
            weight: weight(spec.fair_sharing.as_ref()),
            orders_by_usage: spec.admission_scope.as_ref().is_some_and(by_usage),
        },
        labels: crate::json::labels(&object["metadata"]["labels"]),
        stop_policy: stop_policy(&spec.stop_policy),
        checks: rules
            .map(|rule| CheckRule { check: rule.name.as_str().into(), on_flavors: names(&rule.on_flavors) })
            .collect(),
        status: queue_status(&object["status"]),
    })
}

pub(super) fn local_queue(object: &Value) -> Result<LocalQueue, String> {
    let spec: wire::LocalQueueSpec = spec_of(object)?;
    Ok(LocalQueue {
        cluster_queue: spec.cluster_queue.into(),
        labels: crate::json::labels(&object["metadata"]["labels"]),
        stop_policy: stop_policy(&spec.stop_policy),
        weight: weight(spec.fair_sharing.as_ref()),
        status: QueueStatus { weighted_share: None, ..queue_status(&object["status"]) },
    })
}

pub(super) fn cohort(object: &Value) -> Result<Cohort, String> {
    let spec: wire::CohortSpec = spec_of(object)?;
    Ok(Cohort {
        spec: CohortSpec {
            parent: given(spec.parent_name.as_deref()),
            resource_groups: spec.resource_groups.iter().map(resource_group).collect(),
            weight: weight(spec.fair_sharing.as_ref()),
        },
        weighted_share: object["status"]["fairSharing"]["weightedShare"].as_i64(),
    })
}

pub(crate) fn label_selector(selector: &LabelSelector) -> Selector {
    let exact = selector.match_labels.iter().flatten().map(|(key, value)| Requirement {
        key: key.as_str().into(),
        operator: Operator::In,
        values: vec![value.as_str().into()],
    });
    let expressions = selector.match_expressions.iter().flatten().map(|expression| Requirement {
        key: expression.key.as_str().into(),
        operator: operator(&expression.operator),
        values: names(expression.values.as_deref().unwrap_or_default()),
    });
    Selector(exact.chain(expressions).collect())
}

pub(super) fn spec_of<T: DeserializeOwned>(object: &Value) -> Result<T, String> {
    let spec: Result<Option<T>, _> = serde_path_to_error::deserialize(&object["spec"]);
    match spec.map_err(|error| format!("spec.{error}"))? {
        Some(spec) => Ok(spec),
        None => serde_json::from_str("{}").map_err(|error| format!("spec: {error}")),
    }
}

fn given(text: Option<&str>) -> Option<Name> {
    text.filter(|text| !text.is_empty()).map(Name::from)
}

pub(super) fn names(texts: &[String]) -> Vec<Name> {
    texts.iter().map(|text| text.as_str().into()).collect()
}

fn weight(sharing: Option<&wire::FairSharing>) -> f64 {
    sharing.map_or(1.0, |sharing| sharing.weight.as_f64().max(0.0))
}

fn stop_policy(policy: &wire::StopPolicy) -> StopPolicy {
    match policy {
        wire::StopPolicy::None => StopPolicy::None,
        wire::StopPolicy::HoldAndDrain => StopPolicy::HoldAndDrain,
        _ => StopPolicy::Hold,
    }
}

fn resource_group(group: &wire::ResourceGroup) -> ResourceGroup {
    let quota = |quota: &wire::ResourceQuota| {
        let amount = |quantity: &Quantity| Amount::quota(steps(&quota.name, quantity));
        let limit =
            |limit: &Option<Quantity>| limit.as_ref().map_or(Limit::Unlimited, |most| Limit::AtMost(amount(most)));
        ResourceQuota {
            resource: quota.name.as_str().into(),
            nominal: amount(&quota.nominal_quota),
            borrowing_limit: limit(&quota.borrowing_limit),
            lending_limit: limit(&quota.lending_limit),
        }
    };
    let flavor = |flavor: &wire::FlavorQuotas| FlavorQuotas {
        flavor: flavor.name.as_str().into(),
        quotas: flavor.resources.iter().map(quota).collect(),
    };
    ResourceGroup { resources: names(&group.covered_resources), flavors: group.flavors.iter().map(flavor).collect() }
}

fn fungibility(stored: &wire::FlavorFungibility) -> Fungibility {
    let search = |policy: &wire::FlavorFungibilityPolicy| match policy {
        wire::FlavorFungibilityPolicy::TryNextFlavor => FlavorSearch::TryNext,
        _ => FlavorSearch::MayStop,
    };
    Fungibility {
        when_can_borrow: search(&stored.when_can_borrow),
        when_can_preempt: search(&stored.when_can_preempt),
        preference: match stored.preference {
            Some(wire::FlavorFungibilityPreference::PreemptionOverBorrowing) => {
                FlavorPreference::PreemptionOverBorrowing
            }
            _ => FlavorPreference::BorrowingOverPreemption,
        },
    }
}

fn preemption(stored: &wire::ClusterQueuePreemption) -> PreemptionPolicy {
    PreemptionPolicy {
        within_queue: match stored.within_cluster_queue {
            wire::WithinClusterQueuePolicy::LowerPriority => Victims::LowerPriority,
            wire::WithinClusterQueuePolicy::LowerOrNewerEqualPriority => Victims::LowerOrNewerEqualPriority,
            _ => Victims::Never,
        },
        reclaim_within_cohort: match stored.reclaim_within_cohort {
            wire::ReclaimWithinCohortPolicy::LowerPriority => Victims::LowerPriority,
            wire::ReclaimWithinCohortPolicy::Any => Victims::Any,
            _ => Victims::Never,
        },
        borrow_within_cohort: match stored.borrow_within_cohort.policy {
            wire::BorrowWithinCohortPolicy::LowerPriority => {
                BorrowWithinCohort::LowerPriority { max_priority: stored.borrow_within_cohort.max_priority_threshold }
            }
            _ => BorrowWithinCohort::Never,
        },
    }
}
