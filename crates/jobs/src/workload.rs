//! The Workload that stands for a job in its queue.

use kuota_api::keys;
use kuota_api::validation::FieldError;
use serde_json::{Value, json};
use sha1::{Digest, Sha1};

use crate::json::{self, text};
use crate::{Identity, JobKind, Queueing, elastic, pod_sets};

/// An object's name holds 253 bytes, of which the hash and its dash take six.
const MAX_PREFIX_BYTES: usize = 247;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Priority<'a> {
    pub value: i32,
    pub class: Option<PriorityClass<'a>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PriorityClass<'a> {
    /// The name of a WorkloadPriorityClass.
    Workload(&'a str),
    /// The name of a Kubernetes PriorityClass.
    Pod(&'a str),
}

impl PriorityClass<'_> {
    /// The Workload's `spec.priorityClassRef`.
    pub fn reference(self) -> Value {
        match self {
            Self::Workload(name) => json!({"group": keys::GROUP, "kind": "WorkloadPriorityClass", "name": name}),
            Self::Pod(name) => json!({"group": "scheduling.k8s.io", "kind": "PriorityClass", "name": name}),
        }
    }
}

/// The class that a job names: in its label, or else for its pods.
pub fn priority_class<'a>(kind: &dyn JobKind, job: &'a Value) -> Option<PriorityClass<'a>> {
    let own = Queueing::of(job).priority_class.map(PriorityClass::Workload);
    own.or_else(|| kind.pod_priority_class(job).map(PriorityClass::Pod))
}

/// The same name that Kueue gives, so that either controller finds the other's Workloads.
pub fn workload_name(identity: &Identity, job_name: &str, job_uid: &str) -> String {
    hashed_name(identity, job_name, &[job_uid])
}

pub(crate) fn hashed_name(identity: &Identity, job_name: &str, further_parts: &[&str]) -> String {
    let digest = Sha1::digest([&[identity.kind, identity.group, job_name], further_parts].concat().join("\n"));
    let mut prefix = format!("{}-{job_name}", identity.kind.to_lowercase());
    prefix.truncate(prefix.floor_char_boundary(MAX_PREFIX_BYTES));
    // A name cut right after a dot would go on with ".-", which the API server refuses.
    format!("{}-{:02x}{:02x}{:x}", prefix.trim_end_matches('.'), digest[0], digest[1], digest[2] >> 4)
}

/// A whole `v1beta2` Workload to create for a stored job.
pub fn new_workload(
    kind: &dyn JobKind,
    job: &Value,
    priority: Priority<'_>,
    label_keys_to_copy: &[String],
) -> Result<Value, FieldError> {
    let mut workload = owned_workload(kind.identity(), job, pod_sets(kind, job)?, priority, label_keys_to_copy);
    if elastic::is_sliced(kind, job) {
        elastic::begin_chain(kind, job, &mut workload);
    }
    Ok(workload)
}

/// The Workload that a job controls.
pub(crate) fn owned_workload(
    identity: &Identity,
    job: &Value,
    pod_sets: Vec<Value>,
    priority: Priority<'_>,
    label_keys_to_copy: &[String],
) -> Value {
    let (name, uid) = (text(&job["metadata"]["name"]), text(&job["metadata"]["uid"]));
    let mut workload =
        unowned_workload(&workload_name(identity, name, uid), job, pod_sets, priority, label_keys_to_copy);
    let mut owner = owner_reference(identity, name, uid);
    owner["controller"] = true.into();
    owner["blockOwnerDeletion"] = true.into();
    workload["metadata"]["ownerReferences"] = json!([owner]);
    workload["metadata"]["labels"][keys::label::JOB_UID] = uid.into();
    workload
}

pub(crate) fn owner_reference(identity: &Identity, name: &str, uid: &str) -> Value {
    json!({"apiVersion": identity.api_version(), "kind": identity.kind, "name": name, "uid": uid})
}

/// A Workload that is queued as the metadata of `job` says.
pub(crate) fn unowned_workload(
    name: &str,
    job: &Value,
    pod_sets: Vec<Value>,
    priority: Priority<'_>,
    label_keys_to_copy: &[String],
) -> Value {
    let (metadata, queueing) = (&job["metadata"], Queueing::of(job));
    let mut workload = json!({
        "apiVersion": "kueue.x-k8s.io/v1beta2",
        "kind": "Workload",
        "metadata": {"name": name, "namespace": metadata["namespace"], "finalizers": [keys::finalizer::RESOURCE_IN_USE]},
        "spec": {"active": true, "priority": priority.value},
    });
    for (key, value) in json::entries(&metadata["labels"]).filter(|(key, _)| label_keys_to_copy.contains(key)) {
        workload["metadata"]["labels"][key] = value.clone();
    }
    for (key, value) in json::entries(&metadata["annotations"])
        .filter(|(key, _)| key.starts_with(keys::annotation::PROVISIONING_REQUEST_PREFIX))
    {
        workload["metadata"]["annotations"][key] = value.clone();
    }
    if let Some(gates) = queueing.admission_gated_by {
        workload["metadata"]["annotations"][keys::annotation::ADMISSION_GATED_BY] = gates.into();
    }

    let spec = &mut workload["spec"];
    spec["podSets"] = Value::Array(pod_sets);
    if let Some(queue) = queueing.queue_name {
        spec["queueName"] = queue.into();
    }
    if let Some(class) = priority.class {
        spec["priorityClassRef"] = class.reference();
    }
    if let Some(seconds) = queueing.max_exec_time_seconds {
        spec["maximumExecutionTimeSeconds"] = seconds.into();
    }
    workload
}
