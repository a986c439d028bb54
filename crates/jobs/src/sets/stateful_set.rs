//! `apps/v1` StatefulSet: one group of all its replicas.

use kuota_api::keys;
use kuota_api::validation::FieldError;
use serde_json::Value;

use super::parent::check_same_shape;
use super::{Parent, SetKind, TEMPLATE, is_marked, join, naming_uid, owned_by_set, replicas};
use crate::json::{self, items, text};
use crate::{Identity, PodSetSource, Priority, pods, topology, workload_name};

static IDENTITY: Identity =
    Identity { framework: "statefulset", group: "apps", version: "v1", kind: "StatefulSet", plural: "statefulsets" };

const POD_INDEX: &str = "apps.kubernetes.io/pod-index";

pub(super) static PARENT: Parent = Parent { identity: &IDENTITY, templates: &[TEMPLATE], prepare: |_| {}, check };

pub(super) struct StatefulSet;

impl SetKind for StatefulSet {
    fn identity(&self) -> &'static Identity {
        &IDENTITY
    }

    fn is_queued(&self, set: &Value) -> bool {
        is_marked(&IDENTITY, &set["spec"]["template"])
    }

    fn workload_names(&self, set: &Value) -> Vec<String> {
        vec![group_name(set)]
    }

    fn former_workload_name(&self, set: &Value) -> Option<String> {
        Some(workload_name(&IDENTITY, text(&set["metadata"]["name"]), ""))
    }

    fn is_on_hold(&self, set: &Value) -> bool {
        replicas(set) == 0
    }

    fn pod_sets(&self, set: &Value) -> Result<Vec<Value>, FieldError> {
        Ok(vec![pods::spec_pod_set(&set["spec"]["template"], &source(replicas(set)))?])
    }

    fn new_workload(
        &self,
        set: &Value,
        _: u32,
        priority: Priority<'_>,
        labels: &[String],
    ) -> Result<Value, FieldError> {
        let workload = pods::group_workload(&group_name(set), set, self.pod_sets(set)?, priority, labels);
        Ok(owned_by_set(&IDENTITY, set, workload))
    }

    fn slot_of<'a>(&self, pod: &'a Value) -> Option<(&'a str, u32)> {
        let owner = items(&pod["metadata"]["ownerReferences"]).iter().find(|owner| owner["controller"] == true)?;
        let is_ours = is_marked(&IDENTITY, pod) && owner["kind"] == IDENTITY.kind && owner["apiVersion"] == "apps/v1";
        is_ours.then(|| (text(&owner["name"]), 0))
    }

    fn enlist(&self, set: &Value, former_name: Option<&str>, pod: &mut Value) {
        let more = [
            (keys::annotation::POD_GROUP_FAST_ADMISSION, "true"),
            (keys::annotation::POD_GROUP_POD_INDEX_LABEL, POD_INDEX),
        ];
        join(set, pod, former_name.unwrap_or(&group_name(set)), replicas(set), keys::DEFAULT_POD_SET, &more);
    }
}

fn source(count: i32) -> PodSetSource {
    pods::template_source(keys::DEFAULT_POD_SET, "/spec/template", count, Some(POD_INDEX))
}

fn check(set: &Value, old: Option<&Value>, errors: &mut Vec<FieldError>) {
    let count = if replicas(set) == 0 { i32::MAX } else { replicas(set) };
    topology::validate(&set["spec"]["template"], &source(count), false, errors);
    let Some(old) = old else { return };
    check_same_shape(old, set, TEMPLATE, errors);
    let detail = match (replicas(old), replicas(set)) {
        (_, 0) => return,
        (0, _) if json::count(&set["status"]["replicas"]).is_some_and(|left| left > 0) => {
            "cannot be raised until the pods from before have gone"
        }
        (before, after) if before != 0 && before != after => "can only go to 0 or from 0, since the pods are one group",
        _ => return,
    };
    errors.push(FieldError::forbidden("spec.replicas", detail));
}

fn group_name(set: &Value) -> String {
    workload_name(&IDENTITY, text(&set["metadata"]["name"]), naming_uid(set))
}
