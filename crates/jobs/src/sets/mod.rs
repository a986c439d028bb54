//! Kinds that keep groups of pods running. Each group has a Workload, and is queued through its pods' gates.

mod deployment;
mod leader_worker_set;
mod parent;
mod stateful_set;

use kuota_api::config::Configuration;
use kuota_api::keys;
use kuota_api::validation::FieldError;
use serde_json::{Value, json};

pub use parent::{PARENTS, Parent, enabled_parents};

use crate::json::{self, annotation, text};
use crate::workload::owner_reference;
use crate::{Identity, Priority, Queueing, pods};

/// The most groups that one set may have. The webhook refuses more replicas, and those past it get no Workload.
pub const MAX_GROUPS: u32 = 10_000;

const TEMPLATE: &[&str] = &["spec", "template"];

/// What a kind of set says about itself. Every method accepts any JSON.
pub trait SetKind: Send + Sync {
    fn identity(&self) -> &'static Identity;

    /// Whether this kind's webhook marked the set's templates, so that its pods are gated on its behalf.
    fn is_queued(&self, set: &Value) -> bool;

    /// The Workloads that the set should have, by group index. At most [`MAX_GROUPS`].
    fn workload_names(&self, set: &Value) -> Vec<String>;

    /// The name that an older Kueue gave the first group's Workload. The group keeps it while that Workload lasts.
    fn former_workload_name(&self, _set: &Value) -> Option<String> {
        None
    }

    /// Whether the set wants no pods for now, but keeps its Workload.
    fn is_on_hold(&self, set: &Value) -> bool;

    /// See [`JobKind::live_fields`](crate::JobKind::live_fields).
    fn live_fields(&self, _set: &Value) -> Vec<(String, Value)> {
        Vec::new()
    }

    /// The pod sets of each of its groups.
    fn pod_sets(&self, set: &Value) -> Result<Vec<Value>, FieldError>;

    fn new_workload(
        &self,
        set: &Value,
        index: u32,
        priority: Priority<'_>,
        label_keys_to_copy: &[String],
    ) -> Result<Value, FieldError>;

    /// The set's name and the group's index, for a pod that was gated through this kind of parent.
    fn slot_of<'a>(&self, pod: &'a Value) -> Option<(&'a str, u32)>;

    /// Makes one of the set's pods a member of its group. Doing so twice changes nothing.
    /// `former_name` is the group's name, if it goes by [`Self::former_workload_name`].
    fn enlist(&self, set: &Value, former_name: Option<&str>, pod: &mut Value);
}

pub fn kinds() -> &'static [&'static dyn SetKind] {
    &[&stateful_set::StatefulSet, &leader_worker_set::LeaderWorkerSet]
}

/// The kinds of set that `integrations.frameworks` lists.
pub fn enabled(config: &Configuration) -> impl Iterator<Item = &'static dyn SetKind> {
    kinds().iter().copied().filter(|kind| kind.identity().is_listed(config))
}

/// Whether a pod or a pod template is gated on behalf of this kind.
fn is_marked(identity: &Identity, template: &Value) -> bool {
    annotation(template, keys::annotation::POD_SUSPENDING_PARENT) == Some(identity.framework)
}

/// The UID that the names of its Workloads are made from, which for a copy is that of the original.
fn naming_uid(set: &Value) -> &str {
    let original = annotation(set, keys::annotation::MULTIKUEUE_ORIGIN_UID).filter(|_| Queueing::of(set).is_copy);
    original.unwrap_or(text(&set["metadata"]["uid"]))
}

/// A set owns its Workloads without controlling them, since their pods are owners too.
fn owned_by_set(identity: &Identity, set: &Value, mut workload: Value) -> Value {
    let (name, uid) = (text(&set["metadata"]["name"]), text(&set["metadata"]["uid"]));
    let metadata = &mut workload["metadata"];
    metadata["ownerReferences"] = json!([owner_reference(identity, name, uid)]);
    metadata["labels"][keys::label::JOB_UID] = uid.into();
    metadata["annotations"][keys::annotation::JOB_OWNER_NAME] = name.into();
    metadata["annotations"][keys::annotation::JOB_OWNER_GVK] =
        format!("{}, Kind={}", identity.api_version(), identity.kind).into();
    workload
}

/// Puts a pod in the group whose Workload is `group`. A pod that already runs keeps its queue and priority.
fn join(set: &Value, pod: &mut Value, group: &str, size: i32, role: &str, more_annotations: &[(&str, &str)]) {
    if pods::is_gated(pod) {
        add_labels(&queue_labels(set), pod, &[]);
    }
    json::set(pod, &["metadata", "labels", keys::label::MANAGED], "true");
    if pods::Membership::of(pod).is_some_and(|it| it.group == group) {
        return;
    }
    let size = size.max(1).to_string();
    let annotations = [
        (keys::annotation::POD_GROUP_NAME, group),
        (keys::annotation::PREBUILT_WORKLOAD_NAME, group),
        (keys::annotation::POD_GROUP_TOTAL_COUNT, &size),
        (keys::annotation::POD_GROUP_SERVING, "true"),
        (keys::annotation::ROLE_HASH, role),
    ];
    for (key, value) in annotations.iter().chain(more_annotations) {
        json::set(pod, &["metadata", "annotations", key], *value);
    }
}

/// The queue and the priority class that a parent hands down.
fn queue_labels(parent: &Value) -> Vec<(&'static str, String)> {
    let Queueing { queue_name, priority_class, .. } = Queueing::of(parent);
    let labels = [(keys::label::QUEUE_NAME, queue_name), (keys::label::PRIORITY_CLASS, priority_class)];
    labels.into_iter().filter_map(|(key, value)| Some((key, value?.to_owned()))).collect()
}

/// Labels the pod or pod template at `path` within `target`.
fn add_labels(labels: &[(&str, String)], target: &mut Value, path: &[&str]) {
    for (key, value) in labels {
        json::set(target, &[path, &["metadata", "labels", key]].concat(), value.as_str());
    }
}

fn replicas(set: &Value) -> i32 {
    json::count(&set["spec"]["replicas"]).unwrap_or(1)
}
