//! MultiKueueClusters, and the objects that workers hold.

use std::hash::BuildHasher;

use kuota_api::keys::{annotation, finalizer, label};
use kuota_engine::{Name, Timestamp, Uid};
use kuota_jobs::delegation::{Delegation, fit_pod_status};
use kuota_jobs::{Detail, Queueing};
use kuota_lifecycle::record::{
    CheckState, ConditionType, Kind, KubeconfigSource, ManagedBy, QueueStatus, Remote, RemoteBody, RemoteJob,
    RemoteProgress, RemoteWorkload, ReservationMark, Verbatim, WorkerCluster,
};
use serde_json::{Value, json};

use super::status::{is_true, queue_status, workload_status};
use super::workload::{priority, size};
use super::{TERMINATION_TARGET, identify};
use crate::Catalog;
use crate::catalog::Role;
use crate::json::{items, name, text, verbatim};
use crate::skim::Keep::{self, All, Only};

/// On the copy of a Workload: the reservation that it was made for.
pub(crate) const RESERVATION: &str = "kuota.dev/origin-reservation";

const METADATA: Keep = Only(&[
    ("uid", All),
    ("resourceVersion", All),
    ("namespace", All),
    ("name", All),
    ("deletionTimestamp", All),
    ("finalizers", All),
    ("labels", All),
    ("annotations", All),
]);
const WORKLOAD_SPEC: Keep = Only(&[
    ("active", All),
    ("priority", All),
    ("priorityClassRef", All),
    ("podSets", Only(&[("name", All), ("count", All)])),
]);
const WORKLOAD_STATUS: Keep = Only(&[("conditions", All), ("admissionChecks", All)]);
const WORKLOAD: Keep = Only(&[("metadata", METADATA), ("spec", WORKLOAD_SPEC), ("status", WORKLOAD_STATUS)]);
const POD: Keep = Only(&[("metadata", METADATA), ("status", All)]);

pub(super) fn worker(object: &Value) -> WorkerCluster {
    let source = match &object["spec"]["clusterSource"]["kubeConfig"] {
        Value::Null => KubeconfigSource::ClusterProfile,
        file if file["locationType"] == "Path" => KubeconfigSource::Path(name(&file["location"])),
        secret => KubeconfigSource::Secret(name(&secret["location"])),
    };
    let QueueStatus { active: condition, other_conditions, .. } = queue_status(&object["status"]);
    WorkerCluster { source, condition, other_conditions }
}

pub(super) fn managed_by(delegation: Option<Delegation>, job: &Value) -> ManagedBy {
    match delegation {
        None => ManagedBy::Unstated,
        Some(delegation) if delegation.is_handed_over(job) => ManagedBy::MultiKueue,
        Some(_) => ManagedBy::Operator,
    }
}

pub(super) fn live_spec(fields: Vec<(String, Value)>) -> Option<Verbatim> {
    let operations = fields.into_iter().map(|(path, value)| json!({"op": "add", "path": path, "value": value}));
    Some(operations.collect()).filter(|patch| !items(patch).is_empty()).as_ref().map(verbatim)
}

pub(crate) fn reservation_text(ReservationMark { since, evictions }: ReservationMark) -> String {
    format!("{}/{evictions}", since.seconds())
}

fn reservation(text: &str) -> Option<ReservationMark> {
    let (since, evictions) = text.split_once('/')?;
    Some(ReservationMark { since: Timestamp::from_seconds(since.parse().ok()?), evictions: evictions.parse().ok()? })
}

impl Catalog {
    /// An object of a worker. `None` if this manager did not send it.
    pub fn remote(&self, kind: Kind, json: &[u8]) -> Result<Option<Remote>, String> {
        let object = match self.role_of(kind) {
            None => WORKLOAD.parse(json),
            Some(Role::Pod) => POD.parse(json),
            Some(_) => Detail::Skimmed.parse_readable(json),
        };
        let mut object = object.map_err(|error| error.to_string())?;
        let (mut meta, metadata) = (identify(&object).map_err(|error| error.to_string())?, &object["metadata"]);
        if metadata["labels"][label::MULTIKUEUE_ORIGIN] != self.origin {
            return Ok(None);
        }
        meta.has_finalizer = matches!(self.role_of(kind), Some(Role::Pod))
            && items(&metadata["finalizers"]).iter().any(|own| own == finalizer::MANAGED);
        let original = Uid::parse(text(&metadata["annotations"][annotation::MULTIKUEUE_ORIGIN_UID]));
        let body = match self.role_of(kind) {
            None => RemoteBody::Workload(remote_workload(&object)),
            Some(role) => RemoteBody::Job(self.remote_job(role, &mut object)),
        };
        Ok(Some(Remote { meta, original, body }))
    }

    fn remote_job(&self, role: &Role, object: &mut Value) -> RemoteJob {
        let (has_ended, live_fields) = match role {
            Role::Suspendable(kind) => (kind.finished(object).is_some(), kind.live_fields(object)),
            Role::Pod => (matches!(text(&object["status"]["phase"]), "Succeeded" | "Failed"), Vec::new()),
            Role::Set(kind) => (false, kind.live_fields(object)),
            Role::External(..) => (false, Vec::new()),
        };
        let mut status = object["status"].take();
        match role {
            // The worker has stopped the pod, which is to run again and has not failed.
            Role::Pod if is_true(&status, TERMINATION_TARGET) => status = Value::Null,
            Role::Pod => fit_pod_status(&mut status),
            // Its own controller here would write over it.
            Role::Set(_) => status = Value::Null,
            Role::Suspendable(_) | Role::External(..) => {}
        }
        let status = status.as_object().is_some_and(|fields| !fields.is_empty()).then(|| verbatim(&status));
        RemoteJob {
            workload: Queueing::of(object).prebuilt_workload.unwrap_or_default().into(),
            live_spec: live_spec(live_fields),
            has_ended,
            status: status.map(|status| (status.clone(), self.hasher.hash_one(status.as_str()))),
        }
    }
}

fn remote_workload(object: &Value) -> RemoteWorkload {
    let (spec, status) = (&object["spec"], workload_status(&object["status"], None, None));
    let [finished, evicted, admitted, reserved] =
        [ConditionType::Finished, ConditionType::Evicted, ConditionType::Admitted, ConditionType::QuotaReserved]
            .map(|kind| status.when_true(kind));
    let progress = match (finished, evicted, admitted, reserved) {
        (Some(end), ..) => RemoteProgress::Finished { reason: end.reason.clone(), message: end.message.clone() },
        (None, eviction, ..) if spec["active"] == false => {
            RemoteProgress::Waiting(eviction.map_or("it is deactivated there".into(), |it| it.message.clone()))
        }
        (None, Some(eviction), _, Some(_)) => RemoteProgress::Evicted(eviction.message.clone()),
        (None, None, Some(admission), Some(_)) => RemoteProgress::Admitted(admission.since),
        (None, None, None, Some(_)) => {
            let open = status.checks.iter().filter(|check| check.state != CheckState::Ready);
            let names: Vec<&str> = open.map(|check| check.name.as_str()).collect();
            let awaited = if names.is_empty() { "room on nodes".to_owned() } else { names.join(", ") };
            RemoteProgress::Waiting(format!("it has quota, and awaits {awaited}").into())
        }
        (None, _, _, None) => {
            let said = status.condition(ConditionType::QuotaReserved);
            RemoteProgress::Waiting(said.map_or(Name::default(), |said| said.message.clone()))
        }
    };
    RemoteWorkload {
        reservation: reservation(text(&object["metadata"]["annotations"][RESERVATION])),
        progress,
        priority: priority(spec),
        counts: items(&spec["podSets"]).iter().map(size).map(|size| (size.name, size.count)).collect(),
        pods_ready: status.condition(ConditionType::PodsReady).and_then(|ready| ready.holds),
    }
}
