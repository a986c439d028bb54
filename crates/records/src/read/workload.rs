//! A Workload's metadata and spec. Each field is read on its own, so that one bad field spoils no other.

use std::borrow::Cow;
use std::hash::BuildHasher;

use kuota_api::{keys, template};
use kuota_engine::{Name, Shared, Uid};
use kuota_lifecycle::record::{ClassReference, Digests, Owner, Ownership, PodSet, PodSetSize, Priority, Workload};
use serde_json::Value;

use super::bulk::Bulk;
use super::member::group_key;
use super::node::{arrangement, constraints_from_checks};
use super::pod::pod;
use super::slice::slice;
use super::status::workload_status;
use crate::Catalog;
use crate::catalog::Role;
use crate::json::{count, integer, items, name, optional_name, text, timestamp};

#[derive(Clone)]
pub(super) struct PodSets {
    each: Shared<Vec<PodSet>>,
    digests: Digests,
    defect: Option<Name>,
}

impl Catalog {
    pub(super) fn pod_sets(&self, list: &Value) -> PodSets {
        let stored_sets = items(list);
        let mut defect = stored_sets.is_empty().then(|| "it has no pod sets that can be read".to_owned());
        let mut pod_set = |set: &Value| {
            let size = size(set);
            let pod = pod(&set["template"]).unwrap_or_else(|problem| {
                defect.get_or_insert(format!("the template of pod set {} cannot be read: {problem}", size.name));
                Default::default()
            });
            let request = &set["topologyRequest"];
            PodSet { size, pod, group: optional_name(&request["podSetGroupName"]), arrangement: arrangement(request) }
        };
        let each = Shared::new(stored_sets.iter().map(&mut pod_set).collect());
        PodSets { each, digests: self.digests(stored_sets), defect: defect.map(Into::into) }
    }

    pub(super) fn workload(&self, object: &Value, Bulk { pod_sets, admission, requests }: Bulk) -> Workload {
        let (metadata, spec) = (&object["metadata"], &object["spec"]);
        let (ownership, group_owners) = match self.group_ownership(metadata) {
            Some((group, owners)) => (Ownership::Job(group), Some(owners)),
            None => (self.ownership(metadata), None),
        };
        Workload {
            created_at: timestamp(&metadata["creationTimestamp"]).unwrap_or_default(),
            ownership,
            group_owners,
            slice: slice(metadata),
            is_copy: !text(&metadata["labels"][keys::label::MULTIKUEUE_ORIGIN]).is_empty(),
            gates: optional_name(&metadata["annotations"][keys::annotation::ADMISSION_GATED_BY]),
            queue: optional_name(&spec["queueName"]),
            priority: priority(spec),
            deactivated: spec["active"] == false,
            max_execution_seconds: integer(&spec["maximumExecutionTimeSeconds"]),
            pod_sets: pod_sets.each,
            digests: pod_sets.digests,
            defect: pod_sets.defect,
            constraints_from_checks: constraints_from_checks(&object["status"]),
            status: workload_status(&object["status"], admission, requests),
        }
    }

    fn ownership(&self, metadata: &Value) -> Ownership {
        let references = items(&metadata["ownerReferences"]);
        let controller = references.iter().find(|reference| reference["controller"] == true);
        let Some(reference) = controller.or(references.first()) else {
            let made_for_job = !text(&metadata["labels"][keys::label::JOB_UID]).is_empty();
            return if made_for_job { Ownership::Orphaned } else { Ownership::None };
        };
        let [api_version, kind_name, name] = ["apiVersion", "kind", "name"].map(|field| name(&reference[field]));
        // No job has the nil UID, so a reference that is not a UUID is to a job that does not exist.
        let uid = Uid::parse(text(&reference["uid"])).unwrap_or_default();
        match controller.and_then(|reference| self.referred_to(reference)) {
            Some((kind, Role::Suspendable(_) | Role::Pod)) => Ownership::Job(Owner { kind, kind_name, name, uid }),
            _ => Ownership::Foreign { api_version, kind: kind_name, name, controller: controller.map(|_| uid) },
        }
    }

    /// For a Workload of a pod group: the group, and the pods and the set that own the Workload.
    fn group_ownership(&self, metadata: &Value) -> Option<(Owner, Vec<Uid>)> {
        let is_group = metadata["annotations"][keys::annotation::IS_GROUP_WORKLOAD] == "true";
        let (kind, _) = self.roles().find(|(_, role)| is_group && matches!(role, Role::Pod))?;
        let ours = |reference: &&Value| matches!(self.referred_to(reference), Some((_, Role::Pod | Role::Set(_))));
        let references = || items(&metadata["ownerReferences"]).iter().filter(ours);
        let (kind_name, name) = match references().find(|reference| reference["kind"] != "Pod") {
            Some(set) => (name(&set["kind"]), name(&set["name"])),
            None => ("pod group".into(), name(&metadata["name"])),
        };
        let mut owners: Vec<Uid> = references().filter_map(|reference| Uid::parse(text(&reference["uid"]))).collect();
        owners.sort_unstable();
        let uid = group_key(text(&metadata["namespace"]), text(&metadata["name"]));
        (!owners.is_empty()).then_some((Owner { kind, kind_name, name, uid }, owners))
    }

    pub(super) fn digests(&self, pod_sets: &[Value]) -> Digests {
        let digest = |fields: &[&str]| {
            let specs = pod_sets.iter().map(|set| &set["template"]["spec"]);
            let lists: Vec<_> = specs.flat_map(|spec| fields.iter().map(move |field| items(&spec[*field]))).collect();
            let meanings = lists.iter().map(|list| list.iter().map(meaning).collect());
            self.recent_digests.recall(&lists, || self.hasher.hash_one(meanings.collect::<Vec<Vec<Value>>>()))
        };
        Digests { containers: digest(&["initContainers", "containers"]), tolerations: digest(&["tolerations"]) }
    }
}

/// The same whether or not its object was skimmed.
fn meaning(item: &Value) -> Value {
    let mut item = Cow::Borrowed(item);
    if item["env"].is_array() {
        kuota_jobs::fold_env(item.to_mut());
    }
    let mut item = template::canonical(&item);
    kuota_jobs::fold_env(&mut item);
    item
}

pub(super) fn priority(spec: &Value) -> Priority {
    let class = &spec["priorityClassRef"];
    let reference =
        if class["kind"] == "WorkloadPriorityClass" { ClassReference::Workload } else { ClassReference::Pod };
    Priority { value: integer(&spec["priority"]).unwrap_or(0), class: optional_name(&class["name"]).map(reference) }
}

pub(super) fn size(pod_set: &Value) -> PodSetSize {
    PodSetSize {
        name: pod_set["name"].as_str().unwrap_or(keys::DEFAULT_POD_SET).into(),
        count: count(&pod_set["count"]).unwrap_or(1),
        min_count: count(&pod_set["minCount"]),
    }
}
