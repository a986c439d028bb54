//! `leaderworkerset.x-k8s.io/v1` LeaderWorkerSet: each replica is a group of a leader and its workers.

use kuota_api::keys;
use kuota_api::validation::FieldError;
use serde_json::Value;

use super::parent::check_same_shape;
use super::{
    MAX_GROUPS, Parent, SetKind, add_labels, is_marked, join, naming_uid, owned_by_set, queue_labels, replicas,
};
use crate::json::{self, annotation, label, text};
use crate::{Identity, PodSetSource, Priority, pods, topology, workload_name};

static IDENTITY: Identity = Identity {
    framework: "leaderworkerset.x-k8s.io/leaderworkerset",
    group: "leaderworkerset.x-k8s.io",
    version: "v1",
    kind: "LeaderWorkerSet",
    plural: "leaderworkersets",
};

const KEY_PREFIX: &str = "leaderworkerset.sigs.k8s.io";
const SET_NAME: &str = "leaderworkerset.sigs.k8s.io/name";
const GROUP_INDEX: &str = "leaderworkerset.sigs.k8s.io/group-index";
const WORKER_INDEX: &str = "leaderworkerset.sigs.k8s.io/worker-index";
/// Only workers have this annotation.
const LEADER_NAME: &str = "leaderworkerset.sigs.k8s.io/leader-name";

const LEADER: &str = "leader";
const WORKER: &str = "worker";
const LEADER_TEMPLATE: &str = "/spec/leaderWorkerTemplate/leaderTemplate";
const WORKER_TEMPLATE: &str = "/spec/leaderWorkerTemplate/workerTemplate";
const LEADER_PATH: &[&str] = &["spec", "leaderWorkerTemplate", "leaderTemplate"];
const WORKER_PATH: &[&str] = &["spec", "leaderWorkerTemplate", "workerTemplate"];

pub(super) static PARENT: Parent =
    Parent { identity: &IDENTITY, templates: &[LEADER_PATH, WORKER_PATH], prepare, check };

pub(super) struct LeaderWorkerSet;

impl SetKind for LeaderWorkerSet {
    fn identity(&self) -> &'static Identity {
        &IDENTITY
    }

    fn is_queued(&self, set: &Value) -> bool {
        set.pointer(WORKER_TEMPLATE).is_some_and(|template| is_marked(&IDENTITY, template))
    }

    fn workload_names(&self, set: &Value) -> Vec<String> {
        (0..groups(set).unsigned_abs().min(MAX_GROUPS)).map(|index| group_name(set, index)).collect()
    }

    fn is_on_hold(&self, _: &Value) -> bool {
        false
    }

    fn live_fields(&self, set: &Value) -> Vec<(String, Value)> {
        vec![("/spec/replicas".to_owned(), replicas(set).into())]
    }

    fn pod_sets(&self, set: &Value) -> Result<Vec<Value>, FieldError> {
        let pod_set = |source: &PodSetSource| {
            let mut template = set.pointer(&source.template).cloned().unwrap_or_default();
            for map in ["/metadata/labels", "/metadata/annotations"] {
                if let Some(Value::Object(map)) = template.pointer_mut(map) {
                    map.retain(|key, _| key == SET_NAME || !key.starts_with(KEY_PREFIX));
                }
            }
            pods::template_pod_set(template, source)
        };
        sources(set).iter().map(pod_set).collect()
    }

    fn new_workload(
        &self,
        set: &Value,
        index: u32,
        priority: Priority<'_>,
        labels: &[String],
    ) -> Result<Value, FieldError> {
        let mut workload = pods::group_workload(&group_name(set, index), set, self.pod_sets(set)?, priority, labels);
        workload["metadata"]["annotations"][keys::annotation::COMPONENT_WORKLOAD_INDEX] = index.to_string().into();
        Ok(owned_by_set(&IDENTITY, set, workload))
    }

    fn slot_of<'a>(&self, pod: &'a Value) -> Option<(&'a str, u32)> {
        let slot = (label(pod, SET_NAME)?, label(pod, GROUP_INDEX)?.parse().ok()?);
        is_marked(&IDENTITY, pod).then_some(slot)
    }

    fn enlist(&self, set: &Value, _: Option<&str>, pod: &mut Value) {
        let Some((_, index)) = self.slot_of(pod) else { return };
        let role = match annotation(pod, LEADER_NAME) {
            _ if !has_leader_template(set) => keys::DEFAULT_POD_SET,
            Some(_) => WORKER,
            None => LEADER,
        };
        join(set, pod, &group_name(set, index), size(set), role, &[]);
    }
}

fn prepare(set: &mut Value) {
    let (labels, has_leader) = (queue_labels(set), has_leader_template(set));
    let annotate = |set: &mut Value, path: &[&str], key, value: &str| {
        json::set(set, &[path, &["metadata", "annotations", key]].concat(), value);
    };
    for path in has_leader.then_some(LEADER_PATH).into_iter().chain([WORKER_PATH]) {
        add_labels(&labels, set, path);
        annotate(set, path, keys::annotation::POD_GROUP_SERVING, "true");
    }
    // The leader is worker 0. In a pod set group, ranks already run across both pod sets.
    if has_leader && annotation(json::at(set, WORKER_PATH), keys::annotation::POD_SET_GROUP_NAME).is_none() {
        annotate(set, WORKER_PATH, keys::annotation::POD_INDEX_OFFSET, "1");
    }
}

fn check(set: &Value, old: Option<&Value>, errors: &mut Vec<FieldError>) {
    let wanted = set["spec"]["replicas"].as_i64().unwrap_or(1);
    if !(0..=i64::from(MAX_GROUPS)).contains(&wanted) {
        errors.push(FieldError::invalid("spec.replicas", wanted, format!("must be from 0 to {MAX_GROUPS}")));
    }
    for source in sources(set) {
        topology::validate(crate::pod_set::template(set, &source), &source, false, errors);
    }
    errors.extend(topology::validate_groups(set, &sources(set)));
    let Some(old) = old else { return };
    let mut forbid = |path: &str, detail| errors.push(FieldError::forbidden(path, detail));
    if size(old) != size(set) {
        forbid("spec.leaderWorkerTemplate.size", "is immutable, since the groups were queued with it");
    }
    if has_leader_template(old) == has_leader_template(set) {
        check_same_shape(old, set, LEADER_PATH, errors);
    } else {
        forbid(&LEADER_PATH.join("."), "cannot be added or removed, since the groups were queued as they are");
    }
    check_same_shape(old, set, WORKER_PATH, errors);
}

fn sources(set: &Value) -> Vec<PodSetSource> {
    if has_leader_template(set) {
        vec![
            pods::template_source(LEADER, LEADER_TEMPLATE, 1, None),
            pods::template_source(WORKER, WORKER_TEMPLATE, (size(set) - 1).max(0), Some(WORKER_INDEX)),
        ]
    } else {
        vec![pods::template_source(keys::DEFAULT_POD_SET, WORKER_TEMPLATE, size(set), Some(WORKER_INDEX))]
    }
}

fn has_leader_template(set: &Value) -> bool {
    set.pointer(LEADER_TEMPLATE).is_some_and(Value::is_object)
}

fn size(set: &Value) -> i32 {
    json::count(&set["spec"]["leaderWorkerTemplate"]["size"]).unwrap_or(1)
}

/// The replicas, and during a rolling update the extra groups that it has made.
fn groups(set: &Value) -> i32 {
    let status = |field| json::count(&set["status"][field]).unwrap_or(0);
    let surge = &set["spec"]["rolloutStrategy"]["rollingUpdateConfiguration"]["maxSurge"];
    let surge = surge.as_i64().or_else(|| text(surge).trim_end_matches('%').parse().ok());
    let is_surging = surge.is_some_and(|surge| surge > 0) && status("updatedReplicas") < replicas(set);
    if is_surging { replicas(set).max(status("replicas")) } else { replicas(set) }
}

fn group_name(set: &Value, index: u32) -> String {
    workload_name(&IDENTITY, &format!("{}-{index}", text(&set["metadata"]["name"])), naming_uid(set))
}
