//! The writes to pods, and to the Workloads that pods or prebuilt jobs own.

use std::collections::BTreeSet;

use kuota_api::keys;
use kuota_engine::{Labels, Name, Timestamp};
use kuota_jobs::pods;
use kuota_lifecycle::record::Verbatim;
use kuota_lifecycle::{Blueprint, GroupSource, Outcome, Start, Target};
use serde_json::{Value, json};

use super::job::placement;
use super::{Call, Prepared, job_priority};
use crate::Catalog;
use crate::catalog::Role;
use crate::json::{entries, from_verbatim, items, merge_patch, text, timestamp_text};
use crate::read::TERMINATION_TARGET;

impl Catalog {
    /// `inputs` are the set, or one pod for each role.
    pub(super) fn group_workload(&self, blueprint: &Blueprint, inputs: &[Value]) -> Result<Value, String> {
        let (priority, copied) = (job_priority(&blueprint.priority), &self.label_keys_to_copy);
        let made = match &blueprint.source {
            GroupSource::Set { set, index } => match (self.role_of(set.kind), inputs.first()) {
                (Some(Role::Set(kind)), Some(set)) => kind.new_workload(set, *index, priority, copied),
                _ => return Err("the object is not a set".to_owned()),
            },
            GroupSource::Pods { roles, owners } => {
                let roles: Vec<_> =
                    roles.iter().zip(inputs).map(|((size, _), pod)| (size.name.as_str(), size.count, pod)).collect();
                let owners: Vec<_> = owners.iter().map(|pod| (pod.name.as_str(), pod.uid.to_string())).collect();
                pods::new_group_workload(&blueprint.name, &roles, &owners, priority, copied)
            }
        };
        made.map_err(|error| error.to_string())
    }

    pub(super) fn ungate_pod(&self, target: &Target, pod: &Value, start: &Start) -> Prepared {
        let mut started = pod.clone();
        let placed = start
            .pod_sets
            .first()
            .ok_or_else(|| "its role was not admitted".to_owned())
            .and_then(|set| placement(start, set));
        match placed.and_then(|placement| {
            pods::ungate(&mut started, &placement).map_err(|conflict| format!("in pod {}, {conflict}", target.name))
        }) {
            Ok(()) => Prepared::Write(self.patch(target, "", merge_patch(pod, &started))),
            Err(why) => Prepared::Settled(Outcome::Contradiction(why)),
        }
    }

    pub(super) fn leave_gates(
        &self,
        target: &Target,
        gates: &[Name],
        node_selector: &Labels,
        check_updates: &[(Name, Verbatim)],
    ) -> Call {
        let gates: Vec<Value> = gates.iter().map(|gate| json!({"name": gate.as_str()})).collect();
        let mut spec = json!({"schedulingGates": (!gates.is_empty()).then_some(gates)});
        for (key, value) in node_selector {
            spec["nodeSelector"][key.as_str()] = value.as_str().into();
        }
        let mut patch = json!({"spec": spec});
        for (pod_set, updates) in check_updates {
            let updates = from_verbatim(updates);
            let own = items(&updates).iter().filter(|update| update["name"] == pod_set.as_str());
            for (key, value) in own.flat_map(|update| entries(&update["annotations"])) {
                patch["metadata"]["annotations"][key.as_str()] = value.clone();
            }
        }
        self.patch(target, "", patch)
    }

    pub(super) fn mark_pod(&self, target: &Target, pod: &Value, reason: &str, message: &str, at: Timestamp) -> Call {
        let conditions = with_condition(pod, TERMINATION_TARGET, reason, message, at);
        self.patch(target, "/status", json!({"status": {"conditions": conditions}}))
    }

    /// The condition is Kueue's, which a Job's `podFailurePolicy` may name.
    pub(super) fn fail_pod(&self, target: &Target, pod: &Value, message: &str, at: Timestamp) -> Call {
        let conditions = with_condition(pod, "TerminatedByKueue", "UnschedulableOnAssignedNode", message, at);
        self.patch(target, "/status", json!({"status": {"phase": "Failed", "conditions": conditions}}))
    }

    pub(super) fn enlist_pod(
        &self,
        target: &Target,
        pod: &Value,
        set_target: &Target,
        set: &Value,
        former_name: Option<&str>,
    ) -> Call {
        let mut enlisted = pod.clone();
        if let Some(Role::Set(kind)) = self.role_of(set_target.kind) {
            kind.enlist(set, former_name, &mut enlisted);
        }
        self.patch(target, "", merge_patch(pod, &enlisted))
    }

    pub(super) fn adopt(&self, target: &Target, workload: &Value, job: &Target) -> Call {
        let mut reference = self.reference_to(job);
        (reference["controller"], reference["blockOwnerDeletion"]) = (true.into(), true.into());
        let labels = json!({keys::label::JOB_UID: job.uid.to_string()});
        self.patch(
            target,
            "",
            json!({"metadata": {"ownerReferences": with_owners(workload, vec![reference]), "labels": labels}}),
        )
    }

    pub(super) fn add_owners(&self, target: &Target, workload: &Value, pods: &[Target]) -> Call {
        let owners = with_owners(workload, pods.iter().map(|pod| self.reference_to(pod)).collect());
        let annotations = json!({keys::annotation::IS_GROUP_WORKLOAD: "true"});
        self.patch(target, "", json!({"metadata": {"ownerReferences": owners, "annotations": annotations}}))
    }

    pub(super) fn reference_to(&self, owner: &Target) -> Value {
        let resource = self.resource(owner.kind);
        json!({"apiVersion": resource.api_version, "kind": resource.kind, "name": owner.name.as_str(), "uid": owner.uid.to_string()})
    }
}

fn with_condition(pod: &Value, kind: &str, reason: &str, message: &str, at: Timestamp) -> Value {
    let others = items(&pod["status"]["conditions"]).iter().filter(|condition| condition["type"] != kind);
    let own = json!({"type": kind, "status": "True", "reason": reason, "message": message, "lastTransitionTime": timestamp_text(at)});
    others.cloned().chain([own]).collect()
}

/// The Workload's owner references, with these in place of any to the same objects.
fn with_owners(workload: &Value, added: Vec<Value>) -> Value {
    let replaced: BTreeSet<&str> = added.iter().map(|reference| text(&reference["uid"])).collect();
    let kept = items(&workload["metadata"]["ownerReferences"])
        .iter()
        .filter(|reference| !replaced.contains(text(&reference["uid"])));
    kept.chain(&added).cloned().collect()
}
