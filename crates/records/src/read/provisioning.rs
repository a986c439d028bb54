//! AdmissionChecks, ProvisioningRequestConfigs, ProvisioningRequests and PodTemplates.

use std::time::Duration;

use kuota_engine::{Name, Uid};
use kuota_lifecycle::record::{
    Answer, Check, CheckParameters, Holder, MergePolicy, Origin, ProvisioningConfig, ProvisioningRequest, QueueStatus,
    ServedCheck, Verdict,
};
use serde_json::Value;

use super::status::{is_true, queue_status};
use crate::json::{count, items, labels, name, optional_name, text, timestamp};

/// On a ProvisioningRequestConfig: how long quota is held for a request that gets no answer. Zero is for ever.
pub const ANSWER_TIMEOUT: &str = "kuota.dev/answer-timeout-seconds";
pub(crate) const STAMP: &str = "kuota.dev/reservation";
pub(crate) const OVERRIDES: &str = "kuota.dev/workload-parameters";

pub(super) fn check(object: &Value) -> Check {
    let (spec, status) = (&object["spec"], &object["status"]);
    let mut check =
        Check { controller: name(&spec["controllerName"]), active: is_true(status, "Active"), served: None };
    if check.is_provisioning() || check.dispatches() {
        let parameters = spec.get("parameters").filter(|own| own.is_object()).map(|own| {
            let [group, kind, name] = ["apiGroup", "kind", "name"].map(|field| name(&own[field]));
            CheckParameters { group, kind, name }
        });
        let QueueStatus { active: condition, other_conditions, .. } = queue_status(status);
        check.served = Some(Box::new(ServedCheck { parameters, condition, other_conditions }));
    }
    check
}

pub(super) fn config(object: &Value) -> ProvisioningConfig {
    let (spec, defaults) = (&object["spec"], ProvisioningConfig::default());
    let retries = &spec["retryStrategy"];
    let seconds = |field: &str| count(&retries[field]).map(|count| Duration::from_secs(count.into()));
    let timeout = object["metadata"]["annotations"][ANSWER_TIMEOUT].as_str();
    let (patience, remark) = match timeout.map(|written| written.parse::<u32>().map_err(|_| written)) {
        None => (defaults.patience, None),
        Some(Ok(seconds)) => ((seconds > 0).then(|| Duration::from_secs(seconds.into())), None),
        Some(Err(written)) => {
            let written = &written[..written.floor_char_boundary(40)];
            let remark = format!("{ANSWER_TIMEOUT} is ignored, as {written:?} is not a whole number of seconds");
            (defaults.patience, Some(remark.into()))
        }
    };
    let selectors = items(&spec["podSetUpdates"]["nodeSelector"]).iter();
    ProvisioningConfig {
        class: name(&spec["provisioningClassName"]),
        parameters: labels(&spec["parameters"]),
        managed_resources: items(&spec["managedResources"]).iter().map(name).collect(),
        retry_limit: count(&retries["backoffLimitCount"]).unwrap_or(defaults.retry_limit),
        backoff_base: seconds("backoffBaseSeconds").unwrap_or(defaults.backoff_base),
        backoff_max: seconds("backoffMaxSeconds").unwrap_or(defaults.backoff_max),
        node_selector: selectors.map(|it| (name(&it["key"]), name(&it["valueFromProvisioningClassDetail"]))).collect(),
        merge: match text(&spec["podSetMergePolicy"]) {
            "IdenticalPodTemplates" => Some(MergePolicy::SameTemplate),
            "IdenticalWorkloadSchedulingRequirements" => Some(MergePolicy::SameRequirements),
            _ => None,
        },
        patience,
        remark,
    }
}

pub fn request(object: &Value) -> ProvisioningRequest {
    let (spec, status) = (&object["spec"], &object["status"]);
    let overrides = text(&object["metadata"]["annotations"][OVERRIDES]).split_terminator(',');
    let pod_set = |set: &Value| (name(&set["podTemplateRef"]["name"]), count(&set["count"]).unwrap_or(0));
    ProvisioningRequest {
        origin: origin(object),
        class: name(&spec["provisioningClassName"]),
        parameters: labels(&spec["parameters"]),
        overrides: overrides.map(Name::from).collect(),
        pod_sets: items(&spec["podSets"]).iter().map(pod_set).collect(),
        answer: answer(status),
        details: labels(&status["provisioningClassDetails"]),
    }
}

fn answer(status: &Value) -> Option<Answer> {
    let conditions = Some(items(&status["conditions"])).filter(|conditions| !conditions.is_empty())?;
    let by_weight = [
        ("Failed", Verdict::Failed),
        ("CapacityRevoked", Verdict::CapacityRevoked),
        ("BookingExpired", Verdict::BookingExpired),
        ("Provisioned", Verdict::Provisioned),
    ];
    // While it waits, a false Provisioned says how long that may take.
    let undecided = ("Provisioned", Verdict::Accepted);
    let (kind, verdict) = by_weight.into_iter().find(|(kind, _)| is_true(status, kind)).unwrap_or(undecided);
    let condition = conditions.iter().find(|condition| condition["type"] == kind);
    Some(Answer { verdict, message: condition.map(|condition| name(&condition["message"])).unwrap_or_default() })
}

pub(super) fn origin(object: &Value) -> Origin {
    let metadata = &object["metadata"];
    let controller = items(&metadata["ownerReferences"]).iter().find(|reference| reference["controller"] == true);
    let holder = controller.and_then(|reference| {
        let (group, _) = text(&reference["apiVersion"]).split_once('/')?;
        match (group, text(&reference["kind"]), Uid::parse(text(&reference["uid"]))?) {
            (kuota_api::keys::GROUP, "Workload", uid) => Some(Holder::Workload(uid)),
            ("autoscaling.x-k8s.io", "ProvisioningRequest", uid) => Some(Holder::Request(uid)),
            _ => None,
        }
    });
    Origin {
        holder: holder.unwrap_or_default(),
        stamp: optional_name(&metadata["annotations"][STAMP]),
        created_at: timestamp(&metadata["creationTimestamp"]).unwrap_or_default(),
    }
}
