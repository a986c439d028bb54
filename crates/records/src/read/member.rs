//! Queued pods, and the sets that make them.

use std::time::Duration;

use kuota_engine::{Name, Uid};
use kuota_jobs::sets::SetKind;
use kuota_jobs::{Queueing, pods};
use kuota_lifecycle::record::{Ending, Job, JobKind, Member, Membership, Phase, Set};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::fleet::live_spec;
use super::job::workload_name;
use super::status::is_true;
use crate::Catalog;
use crate::catalog::Role;
use crate::json::{name, optional_name, text, timestamp};

pub(crate) const TERMINATION_TARGET: &str = "TerminationTarget";

impl Catalog {
    pub(super) fn member(&self, kind: JobKind, pod: &Value) -> Member {
        let (metadata, status) = (&pod["metadata"], &pod["status"]);
        let (phase, membership) = (text(&status["phase"]), pods::Membership::of(pod));
        let mut job = Job {
            parent: None,
            pod_priority_class: optional_name(&pod["spec"]["priorityClassName"]),
            phase: if pods::is_gated(pod) { Phase::Suspended } else { Phase::Running },
            has_active_pods: phase == "Running",
            pods_ready: is_true(status, "Ready"),
            ending: matches!(phase, "Succeeded" | "Failed")
                .then(|| Ending { succeeded: phase == "Succeeded", message: name(&status["message"]) }),
            ..self.any_job(kind, pod)
        };
        match membership {
            Some(membership) => job.workload_name = membership.group.into(),
            None => {
                if !job.prebuilt {
                    job.workload_name = workload_name(&pods::IDENTITY, pod);
                }
                self.note_pod_sets(&mut job, pods::pod_set(pod).map(|pod_set| vec![pod_set]));
            }
        }
        let set = self.roles().find_map(|(index, role)| match role {
            Role::Set(kind) => kind.slot_of(pod).map(|(name, _)| (index, name.into())),
            _ => None,
        });
        // The deletion timestamp is itself the end of the grace period, so this allows it twice over, as Kueue does.
        let grace = Duration::from_secs(metadata["deletionGracePeriodSeconds"].as_u64().unwrap_or(0));
        Member {
            job,
            role: membership.map(|_| pods::role(pod)).unwrap_or_default().into(),
            group: membership.map(|membership| Membership {
                key: group_key(text(&metadata["namespace"]), membership.group),
                total_count: membership.total_count,
                fast_admission: membership.fast_admission,
                serving: membership.serving,
                last_attempt: !membership.retriable,
            }),
            set,
            has_node: !text(&pod["spec"]["nodeName"]).is_empty(),
            marked: is_true(status, TERMINATION_TARGET),
            given_up_at: timestamp(&metadata["deletionTimestamp"]).map(|at| at.plus(grace)),
        }
    }

    pub(super) fn set(&self, index: JobKind, kind: &dyn SetKind, set: &Value) -> Set {
        let unqueued = Set { job: Job { kind: index, ..Job::default() }, ..Set::default() };
        if !kind.is_queued(set) {
            return unqueued;
        }
        let pod_sets = kind.pod_sets(set);
        let class = |pod_set: &Value| optional_name(&pod_set["template"]["spec"]["priorityClassName"]);
        let mut job = Job {
            prebuilt: Queueing::of(set).is_copy,
            live_spec: live_spec(kind.live_fields(set)),
            parent: None,
            max_execution_seconds: None,
            on_hold: kind.is_on_hold(set),
            pod_priority_class: pod_sets.iter().flatten().find_map(class),
            ..self.any_job(index, set)
        };
        self.note_pod_sets(&mut job, pod_sets);
        let group = |name: String| (group_key(text(&set["metadata"]["namespace"]), &name), Name::from(name));
        let groups = kind.workload_names(set).into_iter().map(group).collect();
        let former_group = kind.former_workload_name(set).map(group);
        Set { job, groups, former_group, sheds_groups: kind.identity().kind == "LeaderWorkerSet" }
    }
}

/// A group has no UID, so its namespace and name stand in for one.
pub(super) fn group_key(namespace: &str, group: &str) -> Uid {
    let digest = Sha256::new().chain_update(namespace).chain_update("/").chain_update(group).finalize();
    Uid::new(digest.iter().take(16).fold(0, |key, byte| key << 8 | u128::from(*byte)))
}
