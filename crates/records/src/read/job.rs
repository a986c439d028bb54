//! Jobs of every kind.

use kuota_api::validation::FieldError;
use kuota_engine::{Name, Shared, Uid};
use kuota_jobs::{PriorityClass, Queueing, elastic};
use kuota_lifecycle::record::{Ending, Job, JobKind, ManagedBy, Phase};
use serde_json::Value;

use super::fleet::{live_spec, managed_by};
use super::slice;
use super::workload::size;
use crate::Catalog;
use crate::catalog::Role;
use crate::json::{items, text, timestamp, verbatim};

impl Catalog {
    /// What the metadata of any job says.
    pub(super) fn any_job(&self, kind: JobKind, object: &Value) -> Job {
        let (metadata, queueing) = (&object["metadata"], Queueing::of(object));
        let controller = items(&metadata["ownerReferences"]).iter().find(|reference| reference["controller"] == true);
        let role = controller.and_then(|reference| self.referred_to(reference)).map(|(_, role)| role);
        let can_queue = matches!(role, Some(Role::Suspendable(_) | Role::External(..) | Role::Pod));
        Job {
            kind,
            workload_name: queueing.prebuilt_workload.unwrap_or_default().into(),
            prebuilt: queueing.prebuilt_workload.is_some(),
            created_at: timestamp(&metadata["creationTimestamp"]).unwrap_or_default(),
            parent: controller.filter(|_| can_queue).and_then(|reference| Uid::parse(text(&reference["uid"]))),
            parent_is_pod: matches!(role, Some(Role::Pod)),
            queue: queueing.queue_name.map(Name::from),
            priority_class: queueing.priority_class.map(Name::from),
            max_execution_seconds: queueing.max_exec_time_seconds,
            gates: queueing.admission_gated_by.map(Name::from),
            ..Job::default()
        }
    }

    pub(super) fn job(&self, index: JobKind, kind: &dyn kuota_jobs::JobKind, object: &Value) -> Job {
        let suspended = kind.suspend_path().iter().fold(object, |value, key| &value[*key]) == true;
        let mut job = Job {
            phase: match suspended {
                true if Queueing::of(object).stopping => Phase::Stopping,
                true => Phase::Suspended,
                false => Phase::Running,
            },
            external: kind.is_exempt(object),
            managed_by: managed_by(kind.delegation(), object),
            cleans_up: !object["metadata"]["deletionTimestamp"].is_null() && kind.cleans_up(object),
            on_hold: kind.is_on_hold(object),
            restores_when_idle: kind.places_only_at_rest(),
            has_start_time: kind.template_lock().is_some_and(|field| !object["status"][field].is_null()),
            has_active_pods: kind.is_active(object),
            pods_ready: kind.pods_ready(object),
            ending: kind.finished(object).map(|end| Ending { succeeded: end.success, message: end.message.into() }),
            ..self.any_job(index, object)
        };
        // Most jobs in a cluster have ended or have nothing to do with queues, and their templates are not read.
        if job.ending.is_some() {
            return job;
        }
        if job.queue.is_none() && !self.manages_unlabelled_jobs {
            // Its owner may follow its size.
            if job.parent.is_some() && kind.elasticity() == Some(elastic::Elasticity::Cluster) {
                self.note_pod_sets(&mut job, kuota_jobs::pod_sets(kind, object));
            }
            job.defect = Some("it has no queue label".into());
            return job;
        }
        job.elastic = elastic::is_sliced(kind, object).then(|| slice::elastic(kind, object));
        match job.elastic {
            _ if job.prebuilt => {}
            Some(_) => job.workload_name = elastic::slice_name(kind, object).into(),
            None => job.workload_name = workload_name(kind.identity(), object),
        }
        if job.managed_by == ManagedBy::MultiKueue {
            job.live_spec = live_spec(kind.live_fields(object));
        }
        if let Some(PriorityClass::Pod(name)) = kuota_jobs::priority_class(kind, object) {
            job.pod_priority_class = Some(name.into());
        }
        if job.phase == Phase::Suspended {
            job.outline = kind.outline(object).as_ref().map(verbatim);
        }
        let reclaimable = kind.reclaimable_pods(object).into_iter();
        job.reclaimable = reclaimable.map(|pods| (pods.pod_set.into(), pods.count.unsigned_abs())).collect();
        self.note_pod_sets(&mut job, kuota_jobs::pod_sets(kind, object));
        job
    }

    pub(super) fn note_pod_sets(&self, job: &mut Job, pod_sets: Result<Vec<Value>, FieldError>) {
        match pod_sets {
            Ok(pod_sets) => {
                job.pod_sets = Shared::new(pod_sets.iter().map(size).collect());
                job.digests = self.digests(&pod_sets);
            }
            Err(error) => job.defect = Some(error.to_string().into()),
        }
    }
}

pub(super) fn workload_name(identity: &kuota_jobs::Identity, object: &Value) -> Name {
    kuota_jobs::workload_name(identity, text(&object["metadata"]["name"]), text(&object["metadata"]["uid"])).into()
}
