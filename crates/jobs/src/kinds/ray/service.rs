//! RayService.

use kuota_api::validation::FieldError;
use serde_json::Value;

use super::{Cluster, DELEGATION, HEAD};
use crate::delegation::Delegation;
use crate::elastic::{Elasticity, OwnCluster};
use crate::{Finished, Identity, JobKind, PodSetSource, json, topology};

const CLUSTER: &str = "/spec/rayClusterConfig";

pub(in crate::kinds) struct RayService;

impl JobKind for RayService {
    fn identity(&self) -> &'static Identity {
        &Identity {
            framework: "ray.io/rayservice",
            group: "ray.io",
            version: "v1",
            kind: "RayService",
            plural: "rayservices",
        }
    }

    fn pod_set_sources(&self, job: &Value) -> Vec<PodSetSource> {
        Cluster::at(job, CLUSTER).sources([])
    }

    fn is_active(&self, job: &Value) -> bool {
        self.pods_ready(job)
    }

    fn finished(&self, _job: &Value) -> Option<Finished> {
        None
    }

    fn pods_ready(&self, job: &Value) -> bool {
        json::true_condition(job, "Ready").is_some()
    }

    fn suspend_path(&self) -> &'static [&'static str] {
        &["spec", "rayClusterConfig", "suspend"]
    }

    fn delegation(&self) -> Option<Delegation> {
        Some(DELEGATION)
    }

    fn live_fields(&self, job: &Value) -> Vec<(String, Value)> {
        vec![("/spec/serveConfigV2".to_owned(), json::text(&job["spec"]["serveConfigV2"]).into())]
    }

    fn cleans_up(&self, job: &Value) -> bool {
        Cluster::at(job, CLUSTER).tolerates_faults()
    }

    fn elasticity(&self) -> Option<Elasticity> {
        Some(Elasticity::Own)
    }

    fn own_cluster<'a>(&self, job: &'a Value) -> Option<OwnCluster<'a>> {
        Some(Cluster::at(job, CLUSTER).made_as(&job["status"]["activeServiceStatus"]["rayClusterName"]))
    }

    fn validate(&self, job: &Value, _old: Option<&Value>) -> Vec<FieldError> {
        topology::validate_groups(job, &self.pod_set_sources(job))
    }

    fn validate_queued(&self, job: &Value) -> Vec<FieldError> {
        Cluster::at(job, CLUSTER).validate(&[HEAD])
    }
}
