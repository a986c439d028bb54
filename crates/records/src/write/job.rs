//! The writes that depend on a job's kind.

use std::collections::BTreeMap;

use kuota_api::keys;
use kuota_api::validation::names;
use kuota_engine::{Name, Toleration};
use kuota_jobs::{ComparablePodSet, JobKind, Placement, pods};
use kuota_lifecycle::record::{Kind, Priority};
use kuota_lifecycle::{Outcome, PodSetStart, Start, Target, Venue};
use serde_json::{Value, json};

use super::{Call, MANAGER, Method, Prepared, job_priority};
use crate::catalog::Role;
use crate::json::{compact, from_verbatim, items, labels, merge_patch};
use crate::{Catalog, NoIdentity};

const NOT_A_JOB: &str = "the object is not a job";

impl Catalog {
    /// The whole Workload that the job would get now.
    pub(super) fn workload_for(&self, target: &Target, job: &Value, priority: &Priority) -> Result<Value, String> {
        let (priority, copied) = (job_priority(priority), &self.label_keys_to_copy);
        match self.role_of(target.kind) {
            Some(Role::Suspendable(kind)) => kuota_jobs::new_workload(*kind, job, priority, copied),
            Some(Role::Pod) => pods::new_workload(job, priority, copied),
            _ => return Err(NOT_A_JOB.to_owned()),
        }
        .map_err(|error| error.to_string())
    }

    pub(super) fn create(&self, job: &Target, workload: Result<Value, String>) -> Prepared {
        let path = self.resource(Kind::Workload).collection_path(&job.namespace);
        write_unless_refused(workload.map(|body| Call {
            method: Method::Create,
            path,
            manager: MANAGER,
            body,
            reply: Some(Kind::Workload),
        }))
    }

    pub(super) fn rebuild(&self, target: &Target, workload: Result<Value, String>) -> Prepared {
        write_unless_refused(workload.map(|new| {
            // A null removes what the job no longer has.
            let fields = ["podSets", "queueName", "priority", "priorityClassRef", "maximumExecutionTimeSeconds"];
            let spec: Value = fields.into_iter().map(|field| (field, new["spec"][field].clone())).collect();
            self.patch(target, "", json!({"spec": spec}))
        }))
    }

    pub(super) fn compare(&self, target: &Target, job: &Value, workload: &Value) -> Result<Outcome, NoIdentity> {
        let pod_sets = match self.role_of(target.kind) {
            Some(Role::Suspendable(kind)) => kuota_jobs::pod_sets(*kind, job),
            Some(Role::Pod) => pods::pod_set(job).map(|pod_set| vec![pod_set]),
            _ => return Ok(not_a_job()),
        };
        let comparable = |pod_sets: &[Value]| pod_sets.iter().map(ComparablePodSet::of).collect::<Vec<_>>();
        let own = comparable(&pod_sets.unwrap_or_default());
        let stored = comparable(items(&workload["spec"]["podSets"]));
        Ok(Outcome::Compared {
            workload: self.record(Kind::Workload, workload)?,
            job: self.record(target.kind, job)?,
            same_containers: own.iter().map(|set| &set.containers).eq(stored.iter().map(|set| &set.containers)),
            same_tolerations: own.iter().map(|set| &set.tolerations).eq(stored.iter().map(|set| &set.tolerations)),
        })
    }

    pub(super) fn start_job(&self, target: &Target, job: &Value, start: &Start) -> Prepared {
        if matches!(self.role_of(target.kind), Some(Role::Pod)) {
            return self.ungate_pod(target, job, start);
        }
        self.for_kind(target, |kind| {
            // What the job refers to has just gone, and its record is about to say so.
            if kind.defect(job).is_some() {
                return Prepared::Settled(Outcome::Busy);
            }
            let mut started = job.clone();
            let placements = kind.pod_set_sources(job).into_iter().map(|source| {
                let admitted = start.pod_sets.iter().find(|set| set.name == source.name.as_str());
                placement(start, admitted.ok_or_else(|| format!("pod set {} was not admitted", source.name))?)
            });
            let placed = placements.collect::<Result<Vec<_>, String>>().and_then(|placements| {
                kuota_jobs::start(kind, &mut started, &placements).map_err(|error| error.to_string())
            });
            match placed {
                Ok(()) => Prepared::Write(self.patch(target, "", merge_patch(job, &started))),
                Err(why) => Prepared::Settled(Outcome::Contradiction(why)),
            }
        })
    }

    pub(super) fn suspend_job(&self, target: &Target) -> Prepared {
        self.for_kind(target, |kind| {
            let mut patch = json!({});
            kuota_jobs::suspend(kind, &mut patch);
            Prepared::Write(self.patch(target, "", patch))
        })
    }

    pub(super) fn suspend_child(&self, target: &Target) -> Prepared {
        self.for_kind(target, |kind| {
            let patch = kind.suspend_path().iter().rev().fold(Value::Bool(true), |inner, key| json!({*key: inner}));
            Prepared::Write(self.patch(target, "", patch))
        })
    }

    pub(super) fn clear_start_time(&self, target: &Target) -> Prepared {
        self.for_kind(target, |kind| {
            let status: Value = kind.template_lock().into_iter().map(|field| (field, Value::Null)).collect();
            Prepared::Write(self.patch(target, "/status", json!({"status": status})))
        })
    }

    pub(super) fn restore_job(&self, target: &Target, job: &Value, workload: &Value) -> Result<Prepared, NoIdentity> {
        let Some(Role::Suspendable(kind)) = self.role_of(target.kind) else {
            return Ok(Prepared::Settled(not_a_job()));
        };
        let mut restored = job.clone();
        kuota_jobs::restore(*kind, &mut restored, items(&workload["spec"]["podSets"]));
        Ok(if restored == *job {
            Prepared::Settled(Outcome::Done(Some(self.record(target.kind, job)?)))
        } else {
            Prepared::Write(self.patch(target, "", merge_patch(job, &restored)))
        })
    }

    fn for_kind(&self, target: &Target, prepare: impl FnOnce(&dyn JobKind) -> Prepared) -> Prepared {
        match self.role_of(target.kind) {
            Some(Role::Suspendable(kind)) => prepare(*kind),
            _ => Prepared::Settled(not_a_job()),
        }
    }
}

fn not_a_job() -> Outcome {
    Outcome::Refused(NOT_A_JOB.to_owned())
}

fn write_unless_refused(call: Result<Call, String>) -> Prepared {
    call.map_or_else(|why| Prepared::Settled(Outcome::Refused(why)), Prepared::Write)
}

/// What the flavors, the queues and then each admission check add to one pod set.
pub(super) fn placement(start: &Start, set: &PodSetStart) -> Result<Placement, String> {
    let count = i32::try_from(set.count).unwrap_or(i32::MAX);
    if start.venue == Venue::Abroad {
        return Ok(Placement { count, ..Placement::default() });
    }
    let mut own_labels = vec![(keys::label::POD_SET, &set.name)];
    // A queue's name may be too long for a label, and that must not keep its jobs from starting.
    let queues =
        [(keys::label::LOCAL_QUEUE_NAME, &start.local_queue), (keys::label::CLUSTER_QUEUE_NAME, &start.cluster_queue)];
    let fits = [names::label_value(&start.local_queue).is_ok(), names::dns_label(&start.cluster_queue).is_ok()];
    own_labels.extend(queues.into_iter().zip(fits).filter(|(_, fits)| *fits).map(|(label, _)| label));
    let mut placement = Placement {
        count,
        labels: own_labels.into_iter().map(|(key, value)| (key.to_owned(), value.to_string())).collect(),
        annotations: [(keys::annotation::WORKLOAD.to_owned(), start.workload.to_string())].into(),
        node_selector: strings(&set.node_selector),
        tolerations: set.tolerations.iter().map(toleration).collect(),
        gates: Vec::from_iter(set.is_placed.then(|| keys::gate::TOPOLOGY.to_owned())),
    };
    if start.venue == Venue::Hosted {
        placement.labels.insert(keys::label::MULTIKUEUE_WORKER_WORKLOAD_POD.to_owned(), "true".to_owned());
    }
    if set.implies_unconstrained {
        placement.annotations.insert(keys::annotation::POD_SET_UNCONSTRAINED_TOPOLOGY.to_owned(), "true".to_owned());
    }
    if let Some(first) = &start.first_slice {
        placement.annotations.insert(keys::annotation::WORKLOAD_SLICE_NAME.to_owned(), first.to_string());
        placement.gates.push(keys::gate::ELASTIC_JOB.to_owned());
    }
    for (check, updates) in &start.check_updates {
        let updates = from_verbatim(updates);
        let Some(update) = items(&updates).iter().find(|update| update["name"] == set.name.as_str()) else { continue };
        let added = Placement {
            labels: strings(&labels(&update["labels"])),
            annotations: strings(&labels(&update["annotations"])),
            node_selector: strings(&labels(&update["nodeSelector"])),
            tolerations: items(&update["tolerations"]).to_vec(),
            ..Placement::default()
        };
        placement = placement.merge(added).map_err(|conflict| format!("in admission check {check}, {conflict}"))?;
    }
    Ok(placement)
}

pub(super) fn strings(labels: &BTreeMap<Name, Name>) -> BTreeMap<String, String> {
    labels.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect()
}

pub(super) fn toleration(Toleration { key, operator, value, effect, seconds }: &Toleration) -> Value {
    let [key, operator, value, effect] =
        [key, operator, value, effect].map(|text| Some(text.as_str()).filter(|text| !text.is_empty()));
    compact! {"key": key, "operator": operator, "value": value, "effect": effect, "tolerationSeconds": *seconds}
}
