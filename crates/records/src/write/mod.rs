//! The lifecycle's requests into API calls.

mod event;
mod job;
mod mirror;
mod pods;
mod provisioning;
mod slice;
pub(crate) mod status;

use kuota_api::keys;
use kuota_lifecycle::record::{ClassReference, Kind, Logbook, Priority, Version};
use kuota_lifecycle::{Action, GroupSource, Outcome, Request, Target, WorkloadEdit};
use serde_json::{Value, json};

use crate::catalog::Role;
use crate::json::{from_verbatim, items, text};
use crate::{Catalog, NoIdentity, logbook};
pub use event::Announcement;

/// The manager of every write that is not a server-side apply.
pub(crate) const MANAGER: &str = "kuota";
/// The manager under which Kueue applies the conditions that only pod groups have.
const POD_CONTROLLER: &str = "kueue-pod-controller";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Create,
    MergePatch,
    JsonPatch,
    /// Only for Kubernetes' own kinds.
    StrategicPatch,
    /// A forced server-side apply.
    Apply,
    Delete,
}

/// One write.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub method: Method,
    pub path: String,
    pub manager: &'static str,
    pub body: Value,
    /// The kind of object that the API server sends back, if that is of use.
    pub reply: Option<Kind>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Prepared {
    Write(Call),
    /// Nothing needs to be written.
    Settled(Outcome),
}

impl Catalog {
    /// The objects that must be read, whole, before the request can be prepared.
    pub fn inputs<'a>(&self, request: &'a Request) -> Vec<&'a Target> {
        let target = &request.target;
        match &request.action {
            Action::RebuildWorkload { job, .. } => vec![job],
            Action::Compare { job: other } | Action::RestoreJob { workload: Some(other) } => vec![target, other],
            Action::EnlistPod { set, .. } => vec![target, set],
            Action::CreateSlice(next) => vec![target, &next.replaces],
            Action::CreateGroupWorkload(blueprint) | Action::RebuildGroupWorkload(blueprint) => match &blueprint.source
            {
                GroupSource::Set { set, .. } => vec![set],
                GroupSource::Pods { roles, .. } => roles.iter().map(|(_, pod)| pod).collect(),
            },
            Action::StartJob(start) if start.outline.is_some() => Vec::new(),
            Action::AddFinalizer | Action::RemoveFinalizer if !target.has_other_finalizers => Vec::new(),
            Action::AddFinalizer
            | Action::RemoveFinalizer
            | Action::Adopt(_)
            | Action::Provision(_)
            | Action::HandOver(_)
            | Action::AddOwners(_)
            | Action::MarkPod { .. }
            | Action::FailPod { .. }
            | Action::CreateWorkload(_)
            | Action::ResizeSlice(_)
            | Action::StartJob(_)
            | Action::MirrorStatus { follows_another: true, .. }
            | Action::RestoreJob { workload: None } => vec![target],
            _ => Vec::new(),
        }
    }

    /// Whether an input is to be read as it is now, rather than at the version that the decision saw.
    pub fn reads_live(&self, request: &Request, input: &Target) -> bool {
        matches!(request.action, Action::Compare { .. }) || matches!(self.role_of(input.kind), Some(Role::Set(_)))
    }

    /// `inputs` are the objects that [`Self::inputs`] named, in its order. A read is not prepared, only sent.
    pub fn prepare(&self, target: &Target, action: &Action, inputs: &[Value]) -> Result<Prepared, NoIdentity> {
        let input = |index: usize| inputs.get(index).unwrap_or(&Value::Null);
        let call = match action {
            Action::Read { .. } => return Ok(Prepared::Settled(Outcome::Refused("a read is not a write".to_owned()))),
            Action::AddFinalizer | Action::RemoveFinalizer => {
                let ours = self.finalizer_of(target.kind);
                let others = items(&input(0)["metadata"]["finalizers"]).iter().map(text).filter(|name| *name != ours);
                let kept: Vec<&str> = others.chain((*action == Action::AddFinalizer).then_some(ours)).collect();
                self.patch(target, "", json!({"metadata": {"finalizers": kept}}))
            }
            Action::Delete => Call {
                method: Method::Delete,
                body: json!({
                    "propagationPolicy": "Background",
                    "preconditions": {"uid": target.uid.to_string(), "resourceVersion": target.version.0.to_string()},
                }),
                reply: None,
                ..self.patch(target, "", Value::Null)
            },
            Action::SetQueueStatus(wanted) => {
                let status = self.with_binary_counters(status::of_queue(wanted, target.kind));
                self.patch(target, "/status", json!({"status": status}))
            }
            Action::SetActive { condition, others } => {
                self.patch(target, "/status", json!({"status": status::of_check(condition, others.as_deref())}))
            }
            Action::SetPolicyStatus(wanted) => {
                self.patch(target, "/status", json!({"status": status::of_policy(wanted)}))
            }
            Action::StoreLogbook(logbook) => self.store_logbook(target, logbook),
            Action::Provision(order) => return Ok(self.provision(target, input(0), order)),
            Action::HandOver(request) => self.hand_over(target, input(0), request),
            Action::SetCohortShare(share) => {
                self.patch(target, "/status", json!({"status": {"fairSharing": status::weighted_share(*share)}}))
            }
            Action::SetWorkloadStatus { stored, wanted } => {
                let mut status = self.with_binary_counters(status::of_workload(wanted));
                // Left out, a list that another dispatcher owns would stay, which the API forbids beside a cluster.
                if self.has_external_dispatcher && wanted.cluster.is_some() && stored.nominated.is_some() {
                    status["nominatedClusterNames"] = json!([]);
                }
                self.apply(target, keys::manager::ADMISSION, status)
            }
            Action::SetReclaimablePods(pods) => {
                self.apply(target, keys::manager::RECLAIMABLE_PODS, status::reclaimable(pods))
            }
            Action::SetReplacementCondition(condition) => {
                self.apply(target, POD_CONTROLLER, status::replacement(condition))
            }
            Action::Adopt(job) => self.adopt(target, input(0), job),
            Action::AddOwners(pods) => self.add_owners(target, input(0), pods),
            Action::MarkPod { reason, message, at } => self.mark_pod(target, input(0), reason, message, *at),
            Action::FailPod { message, at } => self.fail_pod(target, input(0), message, *at),
            Action::UngatePod { gates_left, node_selector, check_updates } => {
                self.leave_gates(target, gates_left, node_selector, check_updates)
            }
            Action::EnlistPod { set, former_name } => {
                self.enlist_pod(target, input(0), set, input(1), former_name.as_deref())
            }
            Action::CreateGroupWorkload(blueprint) => {
                return Ok(self.create(target, self.group_workload(blueprint, inputs)));
            }
            Action::RebuildGroupWorkload(blueprint) => {
                return Ok(self.rebuild(target, self.group_workload(blueprint, inputs)));
            }
            Action::SuspendChild => return Ok(self.suspend_child(target)),
            Action::EditWorkload(edit) => self.patch(target, "", edit_patch(edit)),
            Action::Compare { job } => return self.compare(job, input(1), input(0)).map(Prepared::Settled),
            Action::RebuildWorkload { job, priority } => {
                return Ok(self.rebuild(target, self.workload_for(job, input(0), priority)));
            }
            Action::CreateWorkload(priority) => {
                return Ok(self.create(target, self.workload_for(target, input(0), priority)));
            }
            Action::CreateSlice(next) => return Ok(self.create_slice(target, next, input(0), input(1))),
            Action::ResizeSlice(counts) => self.resize_slice(target, input(0), counts),
            Action::NoteCluster(note) => self.note_cluster(target, note),
            Action::StartJob(start) => {
                let outline = start.outline.as_deref().map(from_verbatim);
                return Ok(self.start_job(target, outline.as_ref().unwrap_or(input(0)), start));
            }
            Action::SuspendJob => return Ok(self.suspend_job(target)),
            Action::ClearStartTime => return Ok(self.clear_start_time(target)),
            Action::MirrorStatus { status, .. } => self.mirror_status(target, status, &input(0)["status"]),
            Action::ForgetRun => self.forget_run(target),
            Action::RestoreJob { .. } => return self.restore_job(target, input(0), input(1)),
        };
        Ok(Prepared::Write(call))
    }

    /// An apply removes only the fields that its manager owns alone. This removes the rest, if `reply` has any.
    pub fn follow_up(&self, call: &Call, reply: &Value) -> Option<Call> {
        let patch = match (call.method, call.manager) {
            (Method::Apply, keys::manager::RECLAIMABLE_PODS) => {
                status::leftover_reclaimable(&call.body["status"], &reply["status"])
            }
            (Method::Apply, keys::manager::ADMISSION) => status::leftovers(&call.body["status"], &reply["status"]),
            _ => None,
        }?;
        let target = Target::new(call.reply?, &crate::identify(reply).ok()?);
        Some(self.patch(&target, "/status", json!({"status": patch})))
    }

    fn store_logbook(&self, target: &Target, logbook: &Logbook) -> Call {
        let update = self.patch(target, "", json!({"data": logbook::data(logbook)}));
        if target.version != Version::default() {
            return update;
        }
        let metadata = json!({"name": target.name.as_str(), "labels": {(logbook::LABEL): "true"}});
        let body = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": update.body["data"]});
        let path = self.resource(Kind::Logbook).collection_path(&target.namespace);
        Call { method: Method::Create, path, body, ..update }
    }

    fn patch(&self, target: &Target, subresource: &str, mut body: Value) -> Call {
        body["metadata"]["resourceVersion"] = target.version.0.to_string().into();
        let path = self.resource(target.kind).object_path(&target.namespace, &target.name) + subresource;
        Call { method: Method::MergePatch, path, manager: MANAGER, body, reply: Some(target.kind) }
    }

    /// Kueue clears a field by leaving it out of its own apply, so ours must use its managers' names.
    fn apply(&self, target: &Target, manager: &'static str, status: Value) -> Call {
        let resource = self.resource(target.kind);
        let mut body = json!({
            "apiVersion": resource.api_version,
            "kind": resource.kind,
            "metadata": {"name": target.name.as_str(), "namespace": target.namespace.as_str()},
        });
        body["status"] = status;
        Call { method: Method::Apply, manager, ..self.patch(target, "/status", body) }
    }
}

impl Call {
    /// The body as it is sent. An apply is parsed as YAML, which refuses some characters that JSON leaves unescaped.
    pub fn encoded_body(&self) -> String {
        let text = self.body.to_string();
        let refused = |letter: char| {
            matches!(letter, '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
        };
        if (text.is_ascii() && !text.contains('\u{7f}')) || !text.contains(refused) {
            return text;
        }
        text.chars()
            .map(|letter| if refused(letter) { format!("\\u{:04x}", u32::from(letter)) } else { letter.into() })
            .collect()
    }
}

fn edit_patch(edit: &WorkloadEdit) -> Value {
    match edit {
        WorkloadEdit::Deactivate => json!({"spec": {"active": false}}),
        WorkloadEdit::Queue(queue) => json!({"spec": {"queueName": queue.as_deref()}}),
        WorkloadEdit::Gates(gates) => {
            json!({"metadata": {"annotations": {keys::annotation::ADMISSION_GATED_BY: gates.as_deref()}}})
        }
        WorkloadEdit::Elastic => json!({"metadata": {"annotations": {keys::annotation::ELASTIC_JOB: "true"}}}),
        WorkloadEdit::Priority(wanted) => {
            let class = job_priority(wanted).class.map(kuota_jobs::PriorityClass::reference);
            json!({"spec": {"priority": wanted.value, "priorityClassRef": class}})
        }
    }
}

pub(crate) fn job_priority(priority: &Priority) -> kuota_jobs::Priority<'_> {
    let class = priority.class.as_ref().map(|class| match class {
        ClassReference::Workload(name) => kuota_jobs::PriorityClass::Workload(name),
        ClassReference::Pod(name) => kuota_jobs::PriorityClass::Pod(name),
    });
    kuota_jobs::Priority { value: priority.value, class }
}
