//! The errands of the lifecycle into calls to a worker's API server.

use kuota_api::keys::{annotation, finalizer, label};
use kuota_engine::Uid;
use kuota_jobs::PriorityClass;
use kuota_jobs::delegation::{self, Delegation};
use kuota_lifecycle::{Errand, Label, Task};
use serde_json::{Value, json};

use crate::catalog::Role;
use crate::json::{from_verbatim, items};
use crate::read::{RESERVATION, reservation_text};
use crate::write::{MANAGER, job_priority};
use crate::{Call, Catalog, Method};

impl Catalog {
    /// Selects what this manager has sent.
    pub fn origin_selector(&self) -> String {
        format!("{}={}", label::MULTIKUEUE_ORIGIN, self.origin)
    }

    /// `original` is the object that a copy is made of. `None` for a look, which writes nothing.
    pub fn prepare_errand(&self, Errand { place, task, .. }: &Errand, original: &Value) -> Option<Call> {
        let resource = self.resource(place.kind);
        let (mut path, reply) = (resource.object_path(&place.namespace, &place.name), Some(place.kind));
        let (method, body) = match task {
            Task::Look => return None,
            Task::Send { label, .. } | Task::Rehearse { label, .. } => {
                let mut copy = self.copy(self.role_of(place.kind), original, label);
                path = resource.collection_path(&place.namespace);
                (copy["apiVersion"], copy["kind"]) = (resource.api_version.into(), resource.kind.into());
                (Method::Create, copy)
            }
            Task::AmendWorkload { uid, priority, counts } => {
                let class = job_priority(priority).class.map(PriorityClass::reference);
                let counts = counts.iter().enumerate();
                let counts = counts.map(|(index, (_, count))| set(&format!("/spec/podSets/{index}/count"), *count));
                let priority = [set("/spec/priority", priority.value), set("/spec/priorityClassRef", class)];
                (Method::JsonPatch, only_for(*uid, counts.chain(priority)))
            }
            Task::AmendJob { uid, workload, live_spec } => {
                let pointer =
                    format!("/metadata/annotations/{}", annotation::PREBUILT_WORKLOAD_NAME.replace('/', "~1"));
                let fields = live_spec.as_deref().map(from_verbatim).unwrap_or_default();
                let workload = workload.iter().map(|name| set(&pointer, name.as_str()));
                (Method::JsonPatch, only_for(*uid, items(&fields).iter().cloned().chain(workload)))
            }
            Task::Release { uid } => {
                let metadata =
                    json!({"uid": uid.to_string(), "$deleteFromPrimitiveList/finalizers": [finalizer::MANAGED]});
                (Method::StrategicPatch, json!({"metadata": metadata}))
            }
            Task::Remove { uid, after_its_pods } => {
                let has_pods = *after_its_pods && !matches!(self.role_of(place.kind), Some(Role::Pod));
                let policy = if has_pods { "Foreground" } else { "Background" };
                (Method::Delete, json!({"propagationPolicy": policy, "preconditions": {"uid": uid.to_string()}}))
            }
        };
        Some(Call { method, path, manager: MANAGER, body, reply })
    }

    fn copy(&self, role: Option<&Role>, original: &Value, label: &Label) -> Value {
        let mut copy = delegation::copy_of(original, &self.origin);
        match role {
            Some(Role::Suspendable(kind)) => delegation::prepare(*kind, &mut copy),
            Some(Role::External(..)) => Delegation::EXTERNAL.hand_back(&mut copy),
            _ => {}
        }
        match label {
            Label::Reservation(mark) => copy["metadata"]["annotations"][RESERVATION] = reservation_text(*mark).into(),
            // A set has a Workload for each group, which it finds by their names.
            Label::Workload(_) if matches!(role, Some(Role::Set(_))) => {}
            Label::Workload(name) => delegation::tie_to(&mut copy, name),
        }
        copy
    }
}

fn set(path: &str, value: impl Into<Value>) -> Value {
    json!({"op": "add", "path": path, "value": value.into()})
}

fn only_for(uid: Uid, operations: impl Iterator<Item = Value>) -> Value {
    std::iter::once(json!({"op": "test", "path": "/metadata/uid", "value": uid.to_string()}))
        .chain(operations)
        .collect()
}
