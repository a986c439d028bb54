//! Kubeflow Trainer's TrainJob. Its pods are those of a runtime, which it changes through patches.

mod merge;
mod runtime;

use kuota_api::validation::FieldError;
use serde_json::{Value, json};

use super::job_set;
use crate::delegation::Delegation;
use crate::json::{self, items, text};
use crate::{Finished, Identity, JobKind, Placement, PodSetSource, REFERENT, Reclaimable, Reference, ReferentKind};

const GROUP: &str = "trainer.kubeflow.org";
const API_VERSION: &str = "trainer.kubeflow.org/v1alpha1";
/// Names the runtime patch that holds the placement.
const MANAGER: &str = "kueue.x-k8s.io/manager";
const PATCHED_JOBS: &[&str] = &["trainingRuntimeSpec", "template", "spec", "replicatedJobs"];

/// The first is the default.
static RUNTIMES: [ReferentKind; 2] = [
    ReferentKind {
        api_version: API_VERSION,
        kind: "ClusterTrainingRuntime",
        plural: "clustertrainingruntimes",
        namespaced: false,
    },
    ReferentKind { api_version: API_VERSION, kind: "TrainingRuntime", plural: "trainingruntimes", namespaced: true },
];

pub(super) struct TrainJob;

impl JobKind for TrainJob {
    fn identity(&self) -> &'static Identity {
        &Identity {
            framework: "trainer.kubeflow.org/trainjob",
            group: GROUP,
            version: "v1alpha1",
            kind: "TrainJob",
            plural: "trainjobs",
        }
    }

    fn referent_kinds(&self) -> &'static [ReferentKind] {
        &RUNTIMES
    }

    fn reference<'a>(&self, job: &'a Value) -> Option<Reference<'a>> {
        let reference = &job["spec"]["runtimeRef"];
        let is = |field: &str, wanted: &str| reference[field].is_null() || reference[field] == wanted;
        let kind = RUNTIMES.iter().find(|it| is("apiGroup", GROUP) && is("kind", it.kind))?;
        Some(Reference { kind, name: text(&reference["name"]) })
    }

    fn defect(&self, job: &Value) -> Option<FieldError> {
        let Some(Reference { kind, name }) = self.reference(job) else {
            let detail = format!("must name a TrainingRuntime or ClusterTrainingRuntime of {GROUP}");
            return Some(FieldError::invalid("spec.runtimeRef", &job["spec"]["runtimeRef"], detail));
        };
        let detail = match &job[REFERENT] {
            Value::Null => format!("there is no such {}; the job waits for it", kind.kind),
            _ if runtime::declared_jobs(job).is_empty() => format!("this {} has no replicated jobs", kind.kind),
            _ => return None,
        };
        Some(FieldError::invalid("spec.runtimeRef.name", name, detail))
    }

    fn pod_set_sources(&self, job: &Value) -> Vec<PodSetSource> {
        let replicated_jobs = runtime::replicated_jobs(job);
        let built = |(source, replicated): (PodSetSource, &Value)| PodSetSource {
            annotations_field: Some(format!("spec.runtimeRef.replicatedJobs[{}].annotations", source.name)),
            template: format!("/{REFERENT}/spec/template{}", source.template),
            built: Some(replicated["template"]["spec"]["template"].clone()),
            ..source
        };
        job_set::sources(&replicated_jobs).into_iter().zip(&replicated_jobs).map(built).collect()
    }

    fn is_active(&self, job: &Value) -> bool {
        job_set::any_active(statuses(job))
    }

    fn finished(&self, job: &Value) -> Option<Finished> {
        Finished::by_condition(job, "Complete", "Failed")
    }

    fn pods_ready(&self, job: &Value) -> bool {
        !statuses(job).is_empty()
            && self.defect(job).is_none()
            && job_set::all_ready(&runtime::replicated_jobs(job), statuses(job))
    }

    fn reclaimable_pods(&self, job: &Value) -> Vec<Reclaimable> {
        job_set::succeeded_pods(&runtime::replicated_jobs(job), statuses(job))
    }

    fn delegation(&self) -> Option<Delegation> {
        Some(Delegation::in_spec("trainer.kubeflow.org/trainjob-controller"))
    }

    fn prepare_copy(&self, copy: &mut Value) {
        if let Some(Value::Array(patches)) = copy.pointer_mut("/spec/runtimePatches") {
            patches.retain(|patch| patch["manager"] != MANAGER);
        }
    }

    fn places_only_at_rest(&self) -> bool {
        true
    }

    fn place(&self, job: &mut Value, sources: &[PodSetSource], placements: &[Placement]) {
        let patch = |((replicated, source), placement): ((&Value, &PodSetSource), &Placement)| {
            let mut template = json!({});
            // A patch replaces the list of tolerations, so it has to repeat those that the pods have.
            if let Some(own) = source.built.as_ref().filter(|_| !placement.tolerations.is_empty()) {
                json::replace(&mut template, &["spec", "tolerations"], own["spec"]["tolerations"].clone());
            }
            placement.add_to(&mut template);
            json!({"name": replicated["name"], "template": {"spec": {"template": template}}})
        };
        let patches: Value = runtime::declared_jobs(job).iter().zip(sources).zip(placements).map(patch).collect();
        self.set_defaults(job);
        if let Some(own) = own_patch(job) {
            json::set(own, PATCHED_JOBS, patches);
        }
    }

    fn remove_placement(&self, job: &mut Value, _pod_sets: &[Value]) {
        if let Some(own) = own_patch(job) {
            json::remove(own, PATCHED_JOBS);
        }
    }

    /// Kueue, should it take over, starts only a job that has this patch.
    fn set_defaults(&self, job: &mut Value) {
        if own_patch(job).is_none() {
            let mut patches = items(&job["spec"]["runtimePatches"]).to_vec();
            patches.push(json!({"manager": MANAGER, "trainingRuntimeSpec": {"template": {"spec": {}}}}));
            json::set(job, &["spec", "runtimePatches"], patches);
        }
    }
}

fn statuses(job: &Value) -> &[Value] {
    items(&job["status"]["jobsStatus"])
}

fn own_patch(job: &mut Value) -> Option<&mut Value> {
    job.pointer_mut("/spec/runtimePatches")?.as_array_mut()?.iter_mut().find(|patch| patch["manager"] == MANAGER)
}
