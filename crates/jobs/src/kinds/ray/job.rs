//! RayJob: a cluster, and the pod that submits the work to it.

use kuota_api::template::canonical;
use kuota_api::validation::FieldError;
use serde_json::{Value, json};

use super::{Cluster, DELEGATION, HEAD};
use crate::delegation::Delegation;
use crate::elastic::{Elasticity, OwnCluster};
use crate::json::{self, entries, text};
use crate::{Finished, Identity, JobKind, Placement, PodSetSource, placement, topology};

const CLUSTER: &str = "/spec/rayClusterSpec";
const SUBMITTER: &str = "submitter";
const SUBMITTER_TEMPLATE: &[&str] = &["spec", "submitterPodTemplate"];

pub(in crate::kinds) struct RayJob;

impl JobKind for RayJob {
    fn identity(&self) -> &'static Identity {
        &Identity { framework: "ray.io/rayjob", group: "ray.io", version: "v1", kind: "RayJob", plural: "rayjobs" }
    }

    fn pod_set_sources(&self, job: &Value) -> Vec<PodSetSource> {
        if job.pointer(CLUSTER).is_none() {
            return Vec::new();
        }
        let sidecar = (job["spec"]["submissionMode"] == "SidecarMode").then(submitter_container);
        let mut sources = Cluster::at(job, CLUSTER).sources(sidecar);
        sources.extend(has_submitter_pod(job).then(|| PodSetSource {
            name: SUBMITTER.to_owned(),
            template: "/spec/submitterPodTemplate".to_owned(),
            count: 1,
            built: implied_submitter(job),
            ..PodSetSource::default()
        }));
        sources
    }

    fn defect(&self, job: &Value) -> Option<FieldError> {
        let detail = "a queued RayJob needs a cluster of its own, or a clusterSelector";
        job.pointer(CLUSTER).is_none().then(|| FieldError::required("spec.rayClusterSpec", detail))
    }

    /// It runs on a cluster that exists already and is queued in its own right.
    fn is_exempt(&self, job: &Value) -> bool {
        selects_cluster(job) && job.pointer(CLUSTER).is_none()
    }

    fn is_active(&self, job: &Value) -> bool {
        !matches!(stage(job), "" | "Suspended" | "ValidationFailed")
    }

    fn finished(&self, job: &Value) -> Option<Finished> {
        matches!(stage(job), "Complete" | "Failed").then(|| Finished {
            success: job["status"]["jobStatus"] == "SUCCEEDED",
            message: text(&job["status"]["message"]).to_owned(),
        })
    }

    fn pods_ready(&self, job: &Value) -> bool {
        job["status"]["rayClusterStatus"]["state"] == "ready"
    }

    fn delegation(&self) -> Option<Delegation> {
        Some(DELEGATION)
    }

    fn is_on_hold(&self, job: &Value) -> bool {
        stage(job) == "ValidationFailed"
    }

    fn place(&self, job: &mut Value, sources: &[PodSetSource], placements: &[Placement]) {
        if let Some(template) = implied_submitter(job) {
            json::set(job, SUBMITTER_TEMPLATE, template);
        }
        placement::add_to_templates(job, sources, placements);
    }

    fn remove_placement(&self, job: &mut Value, pod_sets: &[Value]) {
        placement::restore_templates(job, &self.pod_set_sources(job), pod_sets, &[]);
        // Left there, it would not follow a change of the head's image.
        if canonical(json::at(job, SUBMITTER_TEMPLATE)) == canonical(&default_submitter(job)) {
            json::remove(job, SUBMITTER_TEMPLATE);
        }
    }

    fn elasticity(&self) -> Option<Elasticity> {
        Some(Elasticity::ThroughCluster)
    }

    fn own_cluster<'a>(&self, job: &'a Value) -> Option<OwnCluster<'a>> {
        Some(Cluster::at(job, CLUSTER).made_as(&job["status"]["rayClusterName"]))
    }

    fn validate(&self, job: &Value, _old: Option<&Value>) -> Vec<FieldError> {
        topology::validate_groups(job, &self.pod_set_sources(job))
    }

    fn validate_queued(&self, job: &Value) -> Vec<FieldError> {
        if self.is_exempt(job) {
            return Vec::new();
        }
        if selects_cluster(job) {
            let detail = "cannot be combined with spec.rayClusterSpec; remove one of them";
            return vec![FieldError::invalid("spec.clusterSelector", &job["spec"]["clusterSelector"], detail)];
        }
        if let Some(defect) = self.defect(job) {
            return vec![defect];
        }
        let reserved: &[&str] = if has_submitter_pod(job) { &[HEAD, SUBMITTER] } else { &[HEAD] };
        let mut errors = Cluster::at(job, CLUSTER).validate(reserved);
        if job["spec"]["shutdownAfterJobFinishes"] != true {
            let detail = "must be true, or the cluster would run on after its quota is released";
            errors.push(FieldError::invalid("spec.shutdownAfterJobFinishes", false, detail));
        }
        errors
    }
}

fn stage(job: &Value) -> &str {
    text(&job["status"]["jobDeploymentStatus"])
}

fn selects_cluster(job: &Value) -> bool {
    entries(&job["spec"]["clusterSelector"]).next().is_some()
}

fn has_submitter_pod(job: &Value) -> bool {
    job["spec"]["submissionMode"] == "K8sJobMode"
}

/// The template of a submitter pod for which the job has none.
fn implied_submitter(job: &Value) -> Option<Value> {
    (has_submitter_pod(job) && json::at(job, SUBMITTER_TEMPLATE).is_null()).then(|| default_submitter(job))
}

fn default_submitter(job: &Value) -> Value {
    let mut container = submitter_container();
    if let Some(image) = Cluster::at(job, CLUSTER).spec.pointer("/headGroupSpec/template/spec/containers/0/image") {
        container["image"] = image.clone();
    }
    json!({"spec": {"restartPolicy": "Never", "containers": [container]}})
}

fn submitter_container() -> Value {
    json!({
        "name": "ray-job-submitter",
        "resources": {"requests": {"cpu": "500m", "memory": "200Mi"}, "limits": {"cpu": "1", "memory": "1Gi"}},
    })
}
