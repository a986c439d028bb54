//! The Kubeflow jobs that are a map of replica types: the Training Operator's five, and MPIJob.

use kuota_api::keys;
use kuota_api::validation::FieldError;
use serde_json::Value;

use crate::delegation::Delegation;
use crate::json::{self, count, entries};
use crate::{Finished, Identity, JobKind, PodSetSource, pod_set, topology};

pub(super) struct Kubeflow {
    identity: &'static Identity,
    /// The field of `spec` that holds the map.
    replica_specs: &'static str,
    /// In the order of the pod sets.
    replica_types: &'static [&'static str],
}

pub(super) const JAX: Kubeflow = Kubeflow {
    identity: &identity("kubeflow.org/jaxjob", "v1", "JAXJob", "jaxjobs"),
    replica_specs: "jaxReplicaSpecs",
    replica_types: &["Worker"],
};
pub(super) const MPI: Kubeflow = Kubeflow {
    identity: &identity("kubeflow.org/mpijob", "v2beta1", "MPIJob", "mpijobs"),
    replica_specs: "mpiReplicaSpecs",
    replica_types: &["Launcher", "Worker"],
};
pub(super) const PADDLE: Kubeflow = Kubeflow {
    identity: &identity("kubeflow.org/paddlejob", "v1", "PaddleJob", "paddlejobs"),
    replica_specs: "paddleReplicaSpecs",
    replica_types: &["Master", "Worker"],
};
pub(super) const PYTORCH: Kubeflow = Kubeflow {
    identity: &identity("kubeflow.org/pytorchjob", "v1", "PyTorchJob", "pytorchjobs"),
    replica_specs: "pytorchReplicaSpecs",
    replica_types: &["Master", "Worker"],
};
pub(super) const TENSORFLOW: Kubeflow = Kubeflow {
    identity: &identity("kubeflow.org/tfjob", "v1", "TFJob", "tfjobs"),
    replica_specs: "tfReplicaSpecs",
    replica_types: &["Chief", "Master", "PS", "Worker", "Evaluator"],
};
pub(super) const XGBOOST: Kubeflow = Kubeflow {
    identity: &identity("kubeflow.org/xgboostjob", "v1", "XGBoostJob", "xgboostjobs"),
    replica_specs: "xgbReplicaSpecs",
    replica_types: &["Master", "Worker"],
};

const fn identity(
    framework: &'static str,
    version: &'static str,
    kind: &'static str,
    plural: &'static str,
) -> Identity {
    Identity { framework, group: "kubeflow.org", version, kind, plural }
}

impl JobKind for Kubeflow {
    fn identity(&self) -> &'static Identity {
        self.identity
    }

    fn delegation(&self) -> Option<Delegation> {
        let operator =
            if self.identity.kind == "MPIJob" { "kubeflow.org/mpi-operator" } else { "kubeflow.org/training-operator" };
        Some(Delegation { holder: &["spec", "runPolicy"], operator, expires: true })
    }

    fn pod_set_sources(&self, job: &Value) -> Vec<PodSetSource> {
        let specs = &job["spec"][self.replica_specs];
        let source = |replica_type: &&str| {
            // The Training Operator runs `worker` as it does `Worker`, and prefers the latter, which sorts first.
            let (key, spec) =
                entries(specs).find(|(key, spec)| key.eq_ignore_ascii_case(replica_type) && spec.is_object())?;
            Some(PodSetSource {
                name: replica_type.to_lowercase(),
                template: format!("/spec/{}/{key}/template", self.replica_specs),
                count: count(&spec["replicas"]).unwrap_or(1),
                pod_index_label: Some("training.kubeflow.org/replica-index".to_owned()),
                ..PodSetSource::default()
            })
        };
        self.replica_types.iter().filter_map(source).collect()
    }

    fn is_active(&self, job: &Value) -> bool {
        entries(&job["status"]["replicaStatuses"]).any(|(_, status)| count(&status["active"]) > Some(0))
    }

    fn finished(&self, job: &Value) -> Option<Finished> {
        Finished::by_condition(job, "Succeeded", "Failed")
    }

    fn pods_ready(&self, job: &Value) -> bool {
        json::true_condition(job, "Running").is_some()
    }

    fn suspend_path(&self) -> &'static [&'static str] {
        &["spec", "runPolicy", "suspend"]
    }

    fn pod_priority_class<'a>(&self, job: &'a Value) -> Option<&'a str> {
        json::non_empty(&job["spec"]["runPolicy"]["schedulingPolicy"]["priorityClass"])
            .or_else(|| pod_set::first_priority_class(job, &self.pod_set_sources(job)))
    }

    /// A launcher that also works has rank 0, so the ranks of the workers begin at 1.
    fn set_defaults(&self, job: &mut Value) {
        if self.identity != MPI.identity || job["spec"]["runLauncherAsWorker"] != true {
            return;
        }
        if let [launcher, worker] = &self.pod_set_sources(job)[..]
            && json::annotation(pod_set::template(job, launcher), keys::annotation::POD_SET_GROUP_NAME).is_none()
            && let Some(template) = job.pointer_mut(&worker.template)
        {
            json::set(template, &["metadata", "annotations", keys::annotation::POD_INDEX_OFFSET], "1");
        }
    }

    fn validate(&self, job: &Value, _old: Option<&Value>) -> Vec<FieldError> {
        if self.identity == MPI.identity {
            topology::validate_groups(job, &self.pod_set_sources(job))
        } else {
            Vec::new()
        }
    }
}
