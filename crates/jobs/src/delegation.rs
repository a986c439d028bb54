//! Jobs that a manager cluster sends to a worker: who runs them, and what their copies hold.

use kuota_api::keys::check_controller::MULTIKUEUE;
use kuota_api::keys::{annotation, label};
use serde_json::{Value, json};

use crate::JobKind;
use crate::json::{self, items, pick, text};

const MANAGED_BY: &str = "managedBy";

/// How a kind's operator is told to leave a job alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Delegation {
    /// The keys that lead to the object that has `managedBy`.
    pub holder: &'static [&'static str],
    /// The value that means the operator itself.
    pub operator: &'static str,
    /// Whether a `ttlSecondsAfterFinished` beside it has the job deleted.
    pub expires: bool,
}

impl Delegation {
    /// Of a framework of which nothing else is known.
    pub const EXTERNAL: Self = Self { expires: false, ..Self::in_spec("") };

    pub(crate) const fn in_spec(operator: &'static str) -> Self {
        Self { holder: &["spec"], operator, expires: true }
    }

    pub fn is_handed_over(self, job: &Value) -> bool {
        json::at(job, self.holder)[MANAGED_BY] == MULTIKUEUE
    }

    /// Takes the job from its operator. One that names any other controller is left to that.
    pub fn hand_over(self, job: &mut Value) {
        if ["", self.operator].contains(&text(&json::at(job, self.holder)[MANAGED_BY])) {
            json::set(job, &[self.holder, &[MANAGED_BY]].concat(), MULTIKUEUE);
        }
    }

    /// Gives a copy to the worker's operator. The copy must outlast its end, or its result could be lost.
    pub fn hand_back(self, copy: &mut Value) {
        for field in [MANAGED_BY].into_iter().chain(self.expires.then_some("ttlSecondsAfterFinished")) {
            json::remove(copy, &[self.holder, &[field]].concat());
        }
    }
}

/// The object without its status, owners and finalizers, and marked as sent by the manager `origin`.
pub fn copy_of(object: &Value, origin: &str) -> Value {
    let mut copy = pick(object, &["spec"]);
    copy["metadata"] = pick(&object["metadata"], &["name", "namespace", "labels", "annotations"]);
    json::set(&mut copy, &["metadata", "labels", label::MULTIKUEUE_ORIGIN], origin);
    json::set(
        &mut copy,
        &["metadata", "annotations", annotation::MULTIKUEUE_ORIGIN_UID],
        text(&object["metadata"]["uid"]),
    );
    // With this and no owner, a Workload would be taken for one whose job is gone.
    json::remove(&mut copy, &["metadata", "labels", label::JOB_UID]);
    json::remove(&mut copy, &["metadata", "annotations", annotation::STOPPING]);
    copy
}

/// Has a job or a pod run under this Workload.
pub fn tie_to(copy: &mut Value, workload: &str) {
    json::set(copy, &["metadata", "annotations", annotation::PREBUILT_WORKLOAD_NAME], workload);
}

/// Makes a copy the worker's to start.
pub fn prepare(kind: &dyn JobKind, copy: &mut Value) {
    kind.delegation().into_iter().for_each(|delegation| delegation.hand_back(copy));
    kind.prepare_copy(copy);
    json::set(copy, kind.suspend_path(), true);
}

/// The status of a pod in a worker, for the gated pod here.
///
/// Until it has a node there, it must go on saying that it is gated: an autoscaler here would add nodes for a pod that
/// seems unschedulable. Its class of service is fixed, and may differ.
pub fn fit_pod_status(status: &mut Value) {
    json::remove(status, &["qosClass"]);
    let is_scheduled = |it: &Value| it["type"] == "PodScheduled" && it["status"] == "True";
    let conditions = items(&status["conditions"]);
    if !conditions.iter().any(is_scheduled) {
        let others = conditions.iter().filter(|it| it["type"] != "PodScheduled").cloned();
        let conditions: Value = others.chain([gated_condition()]).collect();
        json::set(status, &["conditions"], conditions);
    }
}

/// The whole status of a pod that runs nowhere.
pub fn idle_pod_status() -> Value {
    json!({"phase": "Pending", "conditions": [gated_condition()]})
}

fn gated_condition() -> Value {
    json!({"type": "PodScheduled", "status": "False", "reason": "SchedulingGated", "message": "It is to run in a worker"})
}
