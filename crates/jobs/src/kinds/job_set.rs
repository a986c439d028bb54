//! JobSet. A TrainJob runs as one, and an AppWrapper may hold one.

use kuota_api::validation::FieldError;
use serde_json::Value;

use super::batch_job::{self, COMPLETION_INDEX};
use crate::delegation::Delegation;
use crate::json::{count, items, text};
use crate::{Finished, Identity, JobKind, PodSetSource, Reclaimable, topology};

pub(super) struct JobSet;

impl JobKind for JobSet {
    fn identity(&self) -> &'static Identity {
        &Identity {
            framework: "jobset.x-k8s.io/jobset",
            group: "jobset.x-k8s.io",
            version: "v1alpha2",
            kind: "JobSet",
            plural: "jobsets",
        }
    }

    fn pod_set_sources(&self, job: &Value) -> Vec<PodSetSource> {
        sources(replicated_jobs(job))
    }

    fn is_active(&self, job: &Value) -> bool {
        any_active(statuses(job))
    }

    fn finished(&self, job: &Value) -> Option<Finished> {
        Finished::by_condition(job, "Completed", "Failed")
    }

    fn pods_ready(&self, job: &Value) -> bool {
        all_ready(replicated_jobs(job), statuses(job))
    }

    fn reclaimable_pods(&self, job: &Value) -> Vec<Reclaimable> {
        succeeded_pods(replicated_jobs(job), statuses(job))
    }

    fn delegation(&self) -> Option<Delegation> {
        Some(Delegation::in_spec("jobset.sigs.k8s.io/jobset-controller"))
    }

    fn validate(&self, job: &Value, _old: Option<&Value>) -> Vec<FieldError> {
        topology::validate_groups(job, &self.pod_set_sources(job))
    }
}

pub(super) fn sources(replicated_jobs: &[Value]) -> Vec<PodSetSource> {
    let source = |(index, replicated): (usize, &Value)| PodSetSource {
        name: pod_set_name(replicated),
        template: format!("/spec/replicatedJobs/{index}/template/spec/template"),
        count: pods_of(replicas(replicated), replicated),
        pod_index_label: Some(COMPLETION_INDEX.to_owned()),
        sub_group_index_label: Some("jobset.sigs.k8s.io/job-index".to_owned()),
        sub_group_count: Some(replicas(replicated)),
        ..PodSetSource::default()
    };
    replicated_jobs.iter().enumerate().map(source).collect()
}

pub(super) fn any_active(statuses: &[Value]) -> bool {
    statuses.iter().any(|status| jobs_in(status, "active") > 0)
}

pub(super) fn all_ready(replicated_jobs: &[Value], statuses: &[Value]) -> bool {
    replicated_jobs.iter().all(|replicated| {
        let status = status_of(replicated, statuses);
        jobs_in(status, "ready").saturating_add(jobs_in(status, "succeeded")) >= replicas(replicated)
    })
}

/// A restart replaces every Job and starts the counts anew, so this falls again.
pub(super) fn succeeded_pods(replicated_jobs: &[Value], statuses: &[Value]) -> Vec<Reclaimable> {
    let reclaimable = |replicated| {
        let succeeded = jobs_in(status_of(replicated, statuses), "succeeded");
        let count = pods_of(succeeded, replicated);
        (count > 0 && succeeded <= replicas(replicated))
            .then(|| Reclaimable { pod_set: pod_set_name(replicated), count })
    };
    replicated_jobs.iter().filter_map(reclaimable).collect()
}

pub(super) fn replicated_jobs(job_set: &Value) -> &[Value] {
    items(&job_set["spec"]["replicatedJobs"])
}

fn statuses(job: &Value) -> &[Value] {
    items(&job["status"]["replicatedJobsStatus"])
}

fn status_of<'a>(replicated: &Value, statuses: &'a [Value]) -> &'a Value {
    statuses.iter().find(|status| status["name"] == replicated["name"]).unwrap_or(&Value::Null)
}

fn jobs_in(status: &Value, state: &str) -> i32 {
    count(&status[state]).unwrap_or(0)
}

fn pod_set_name(replicated: &Value) -> String {
    text(&replicated["name"]).to_lowercase()
}

fn replicas(replicated: &Value) -> i32 {
    count(&replicated["replicas"]).unwrap_or(1)
}

fn pods_of(jobs: i32, replicated: &Value) -> i32 {
    jobs.saturating_mul(batch_job::pod_count(&replicated["template"]))
}
