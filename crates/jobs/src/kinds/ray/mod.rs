//! RayCluster, and what RayJob and RayService, which each hold the spec of one, share with it.

mod job;
mod service;

use kuota_api::validation::FieldError;
use kuota_api::{Quantity, keys};
use serde::Deserialize;
use serde_json::{Value, json};

pub(super) use job::RayJob;
pub(super) use service::RayService;

use crate::delegation::Delegation;
use crate::elastic::{self, Elasticity, OwnCluster};
use crate::json::{self, count, items, text};
use crate::{Finished, Identity, JobKind, PodSetSource, Queueing, topology};

const HEAD: &str = "head";
const MAX_POD_SETS: usize = 18;
/// The time to live of a RayJob is that of its cluster.
const DELEGATION: Delegation = Delegation { expires: false, ..Delegation::in_spec("ray.io/kuberay-operator") };

pub(super) struct RayCluster;

impl JobKind for RayCluster {
    fn identity(&self) -> &'static Identity {
        &Identity {
            framework: "ray.io/raycluster",
            group: "ray.io",
            version: "v1",
            kind: "RayCluster",
            plural: "rayclusters",
        }
    }

    fn pod_set_sources(&self, job: &Value) -> Vec<PodSetSource> {
        Cluster::at(job, "/spec").sources([])
    }

    fn is_active(&self, job: &Value) -> bool {
        self.pods_ready(job)
    }

    fn finished(&self, _job: &Value) -> Option<Finished> {
        None
    }

    fn pods_ready(&self, job: &Value) -> bool {
        job["status"]["state"] == "ready"
    }

    fn validate(&self, job: &Value, _old: Option<&Value>) -> Vec<FieldError> {
        topology::validate_groups(job, &self.pod_set_sources(job))
    }

    fn validate_queued(&self, job: &Value) -> Vec<FieldError> {
        let mut errors = Cluster::at(job, "/spec").validate(&[HEAD]);
        errors.extend(elastic::check_gates(self, job));
        if job["spec"]["enableInTreeAutoscaling"] == true && DELEGATION.is_handed_over(job) {
            let detail = "a cluster that is sent to a worker cannot autoscale, since its size is set here";
            errors.push(FieldError::forbidden("spec.enableInTreeAutoscaling", detail));
        }
        errors
    }

    fn delegation(&self) -> Option<Delegation> {
        Some(DELEGATION)
    }

    fn live_fields(&self, job: &Value) -> Vec<(String, Value)> {
        let groups = Cluster::at(job, "/spec").groups().iter().enumerate().filter(|_| Queueing::of(job).elastic);
        let sizes =
            groups.flat_map(|(index, group)| ["replicas", "numOfHosts"].map(|field| (index, field, &group[field])));
        let stated = sizes.filter(|(.., size)| !size.is_null());
        stated.map(|(index, field, size)| (format!("/spec/workerGroupSpecs/{index}/{field}"), size.clone())).collect()
    }

    fn elasticity(&self) -> Option<Elasticity> {
        Some(Elasticity::Cluster)
    }
}

/// The spec of a cluster, somewhere in a job.
struct Cluster<'a> {
    job: &'a Value,
    pointer: &'static str,
    spec: &'a Value,
}

impl<'a> Cluster<'a> {
    fn at(job: &'a Value, pointer: &'static str) -> Self {
        Self { job, pointer, spec: job.pointer(pointer).unwrap_or(&Value::Null) }
    }

    /// `sidecars` are containers that KubeRay adds to the head for this kind of job.
    fn sources(&self, sidecars: impl IntoIterator<Item = Value>) -> Vec<PodSetSource> {
        let head = PodSetSource {
            name: HEAD.to_owned(),
            template: format!("{}/headGroupSpec/template", self.pointer),
            count: 1,
            built: Some(self.head_template(sidecars)),
            ..PodSetSource::default()
        };
        let workers = self.groups().iter().enumerate().map(|(index, group)| PodSetSource {
            name: text(&group["groupName"]).to_lowercase(),
            template: format!("{}/workerGroupSpecs/{index}/template", self.pointer),
            count: count(&group["replicas"])
                .unwrap_or(1)
                .saturating_mul(count(&group["numOfHosts"]).unwrap_or(1).max(1)),
            ..PodSetSource::default()
        });
        std::iter::once(head).chain(workers).collect()
    }

    fn head_template(&self, sidecars: impl IntoIterator<Item = Value>) -> Value {
        let mut template = self.spec["headGroupSpec"]["template"].clone();
        if let Some(Value::Array(containers)) = template.pointer_mut("/spec/containers") {
            if let Some(ray) = containers.first_mut().filter(|_| self.tolerates_faults()) {
                make_room_for_redis_cleanup(ray);
            }
            containers.extend(self.autoscaler().into_iter().chain(sidecars));
        }
        template
    }

    fn tolerates_faults(&self) -> bool {
        !self.spec["gcsFaultToleranceOptions"].is_null()
            || json::annotation(self.job, "ray.io/ft-enabled").is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    fn autoscaler(&self) -> Option<Value> {
        let resources = match &self.spec["autoscalerOptions"]["resources"] {
            _ if self.spec["enableInTreeAutoscaling"] != true => return None,
            Value::Null => {
                let amounts = json!({"cpu": "500m", "memory": "512Mi"});
                json!({"requests": amounts, "limits": amounts})
            }
            own => own.clone(),
        };
        Some(json!({"name": "autoscaler", "resources": resources}))
    }

    /// The RayCluster of this name, which KubeRay makes from the spec.
    fn made_as(&self, name: &'a Value) -> OwnCluster<'a> {
        OwnCluster { name: json::non_empty(name), autoscales: self.spec["enableInTreeAutoscaling"] == true }
    }

    fn groups(&self) -> &'a [Value] {
        items(&self.spec["workerGroupSpecs"])
    }

    /// `reserved` are the names of the job's pod sets that are no worker groups.
    fn validate(&self, reserved: &[&str]) -> Vec<FieldError> {
        let (mut errors, spec) = (Vec::new(), json::field_path(self.pointer));
        if self.spec["enableInTreeAutoscaling"] == true && !Queueing::of(self.job).elastic {
            let detail =
                format!("a queued cluster may autoscale only with {}: \"true\"", keys::annotation::ELASTIC_JOB);
            errors.push(FieldError::invalid(format!("{spec}.enableInTreeAutoscaling"), true, detail));
        }
        let room = MAX_POD_SETS - reserved.len();
        if self.groups().len() > room {
            let detail = format!("a Workload has room for {room} worker groups");
            errors.push(FieldError::too_many(format!("{spec}.workerGroupSpecs"), self.groups().len(), detail));
        }
        for (index, group) in self.groups().iter().enumerate() {
            if let Some(name) = reserved.iter().find(|name| text(&group["groupName"]).eq_ignore_ascii_case(name)) {
                let detail = format!("{name:?} is reserved for the pod set of the {name}; give the group another name");
                errors.push(FieldError::forbidden(format!("{spec}.workerGroupSpecs[{index}].groupName"), detail));
            }
        }
        errors
    }
}

/// When a fault-tolerant cluster is deleted, a Job that empties its Redis takes the place of the head.
fn make_room_for_redis_cleanup(container: &mut Value) {
    for (resource, needed) in [("cpu", json!("200m")), ("memory", json!("256Mi"))] {
        let path = ["resources", "requests", resource];
        if Quantity::deserialize(json::at(container, &path)).ok() < Quantity::deserialize(&needed).ok() {
            json::set(container, &path, needed);
        }
    }
}
