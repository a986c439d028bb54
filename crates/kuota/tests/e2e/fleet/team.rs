//! A namespace with a queue in every cluster, and in it a Job, a JobSet and a pod group.

use kuota_sandbox::Api;
use serde_json::{Value, json};

use super::rig::{Fleet, JOB_SETS, Worker};
use crate::scenario::{Player, parse_yaml};
use crate::steps::TEMPLATE;

pub const ORIGIN: &str = "kueue.x-k8s.io/multikueue-origin";

pub async fn play(api: &Api, namespace: &str, steps: Value) {
    let steps = steps.as_array().expect("a list of steps");
    Player::new(api.clone(), namespace).play(steps).await.unwrap_or_else(|failure| panic!("{failure}"));
}

pub fn yaml(text: &str) -> Value {
    parse_yaml(text).unwrap_or_else(|error| panic!("{error}"))
}

/// A pattern for a Workload whose check is in this state, with a message that matches the expression.
pub fn check(state: &str, message: &str) -> Value {
    json!({"status": {"admissionChecks": [{"name": "workers", "state": state, "message": format!("~{message}")}]}})
}

#[derive(Clone, Copy, PartialEq)]
pub enum Job {
    Batch,
    Set,
    Group,
}

pub const ALL: &[Job] = &[Job::Batch, Job::Set, Job::Group];

impl Job {
    pub fn name(self) -> &'static str {
        ["job", "set", "group"][self as usize]
    }

    /// Without a queue label, and with one CPU for each pod.
    pub fn objects(self) -> Vec<Value> {
        let (template, metadata) = (yaml(TEMPLATE), json!({"name": self.name(), "labels": {"job": self.name()}}));
        let pod = |index: u8| {
            let labels = json!({"job": "group", "kueue.x-k8s.io/pod-group-name": "group"});
            let annotations = json!({"kueue.x-k8s.io/pod-group-total-count": "2"});
            let metadata = json!({"name": format!("group-{index}"), "labels": labels, "annotations": annotations});
            json!({"kind": "Pod", "metadata": metadata, "spec": template["spec"]})
        };
        match self {
            Self::Batch => vec![json!({"kind": "Job", "metadata": metadata, "spec": {"template": template}})],
            Self::Set => {
                let spec = json!({"replicatedJobs": [{"name": "a", "replicas": 1, "template": {"spec": {"template": template}}}]});
                vec![json!({"apiVersion": JOB_SETS.0, "kind": JOB_SETS.1, "metadata": metadata, "spec": spec})]
            }
            Self::Group => vec![pod(0), pod(1)],
        }
    }

    /// Its objects, wherever they are.
    pub fn target(self) -> Value {
        let object = &self.objects()[0];
        json!({"apiVersion": object["apiVersion"], "kind": object["kind"], "where": {"metadata": {"labels": {"job": self.name()}}}})
    }

    /// Only those that the manager has sent.
    pub fn copies(self) -> Value {
        let mut target = self.target();
        target["where"]["metadata"]["labels"][ORIGIN] = "multikueue".into();
        target
    }

    pub fn workload(self) -> Value {
        let name = ["~^job-job-", "~^jobset-set-", "group"][self as usize];
        json!({"kind": "Workload", "where": {"metadata": {"name": name}}})
    }

    fn started(self) -> Value {
        match self {
            Self::Batch => json!({"spec": {"suspend": false, "managedBy": null}, "status": {"active": 1}}),
            Self::Set => json!({"spec": {"suspend": false, "managedBy": null}}),
            Self::Group => json!({"spec": {"schedulingGates": {"$exactly": []}}}),
        }
    }

    /// The step that ends it in a worker, and the status that the original then has.
    fn ending(self) -> (Value, Value) {
        let done = |kind: &str| json!({"conditions": [{"type": kind, "status": "True"}]});
        let (target, status, outcome) = match self {
            Self::Batch => (json!({"kind": "Pod", "owner": "job"}), json!({"phase": "Succeeded"}), done("Complete")),
            Self::Set => (self.copies(), done("Completed"), done("Completed")),
            Self::Group => (self.copies(), json!({"phase": "Succeeded"}), json!({"phase": "Succeeded"})),
        };
        (json!({"patch": target, "status": {"status": status}}), outcome)
    }
}

#[derive(Clone, Copy)]
pub struct Team<'a> {
    pub fleet: &'a Fleet,
    pub id: &'a str,
    pub jobs: &'a [Job],
}

impl Fleet {
    pub fn team<'a>(&'a self, id: &'a str) -> Team<'a> {
        Team { fleet: self, id, jobs: ALL }
    }
}

impl<'a> Team<'a> {
    pub fn only(self, jobs: &'a [Job]) -> Self {
        Self { jobs, ..self }
    }

    pub async fn at_home(self, steps: Value) {
        play(self.fleet.manager.api(), self.id, steps).await;
    }

    pub async fn abroad(self, worker: Worker, steps: Value) {
        play(self.fleet.api(worker), self.id, steps).await;
    }

    pub fn each(self, step: impl Fn(Job) -> Value) -> Value {
        self.jobs.iter().copied().map(step).collect()
    }

    /// Only the workers in `roomy` have quota.
    pub async fn settle(self, roomy: &[Worker]) -> Self {
        self.settle_at_home().await;
        for worker in [Worker::East, Worker::West] {
            self.settle_in(worker, roomy.contains(&worker)).await;
        }
        self
    }

    pub async fn settle_at_home(self) {
        let mut objects = set_up(true);
        objects[1]["spec"]["admissionChecksStrategy"] = json!({"admissionChecks": [{"name": "workers"}]});
        self.at_home(json!([{"create": objects}])).await;
    }

    pub async fn settle_in(self, worker: Worker, has_room: bool) {
        self.abroad(worker, json!([{"create": set_up(has_room)}])).await;
    }

    pub async fn set_room(self, worker: Worker, has_room: bool) {
        let patch = json!({"spec": set_up(has_room)[1]["spec"]});
        self.abroad(worker, json!([{"patch": {"kind": "ClusterQueue", "name": self.id}, "with": patch}])).await;
    }

    pub async fn submit(self) -> Self {
        let mut objects: Vec<_> = self.jobs.iter().flat_map(|job| job.objects()).collect();
        objects.iter_mut().for_each(|object| object["metadata"]["labels"]["kueue.x-k8s.io/queue-name"] = "main".into());
        self.at_home(json!([{"create": objects}])).await;
        self
    }

    /// Waits until each of the manager's Workloads matches.
    pub async fn expect(self, pattern: Value) {
        self.at_home(self.each(|job| json!({"expect": job.workload(), "count": 1, "match": pattern}))).await;
    }

    pub async fn expect_in(self, worker: Worker, pattern: Value) {
        self.abroad(worker, self.each(|job| json!({"expect": job.workload(), "count": 1, "match": pattern}))).await;
    }

    /// The jobs run in that worker, and the manager knows it. Only a Job's controller makes pods.
    pub async fn runs_in(self, worker: Worker) {
        let mut admitted = check("Ready", &format!("^{}: runs it$", worker.name()));
        admitted["status"]["clusterName"] = worker.name().into();
        admitted["status"]["conditions"] = json!([{"type": "Admitted", "status": "True"}]);
        self.expect(admitted).await;
        let started = |job: Job| json!({"expect": job.copies(), "count": job.objects().len(), "match": job.started()});
        self.abroad(worker, self.each(started)).await;
        let at_home = |job| match job {
            Job::Batch => json!({"spec": {"managedBy": "kueue.x-k8s.io/multikueue"}, "status": {"active": 1}}),
            Job::Set => json!({"spec": {"managedBy": "kueue.x-k8s.io/multikueue", "suspend": false}}),
            Job::Group => json!({"spec": {"schedulingGates": [{"name": "kueue.x-k8s.io/admission"}]}}),
        };
        self.at_home(self.each(|job| json!({"expect": job.target(), "match": at_home(job)}))).await;
        self.at_home(json!([{"expect": {"kind": "Pod", "owner": "job"}, "count": 0, "within": 0}])).await;
    }

    pub async fn runs_only_in(self, worker: Worker) {
        self.runs_in(worker).await;
        self.has_left(worker.other()).await;
    }

    pub async fn has_left(self, worker: Worker) {
        self.abroad(worker, self.each(|job| json!({"expect": job.workload(), "count": 0}))).await;
        self.has_no_job_in(worker).await;
    }

    pub async fn has_no_job_in(self, worker: Worker) {
        self.abroad(worker, self.each(|job| json!({"expect": job.copies(), "count": 0}))).await;
    }

    pub async fn end_in(self, worker: Worker) {
        self.abroad(worker, self.each(|job| job.ending().0)).await;
    }

    pub async fn has_succeeded(self) {
        self.at_home(self.each(|job| json!({"expect": job.target(), "match": {"status": job.ending().1}}))).await;
        self.expect(json!({"status": {"conditions": [{"type": "Finished", "reason": "Succeeded"}]}})).await;
    }

    pub async fn finish_in(self, worker: Worker) {
        self.end_in(worker).await;
        self.has_succeeded().await;
        self.has_left(worker).await;
    }

    pub async fn was_never_evicted(self) {
        self.expect(json!({"status": {"schedulingStats": null}})).await;
    }
}

/// A Namespace, a ClusterQueue and a LocalQueue.
pub fn set_up(has_room: bool) -> Value {
    let quota = |name| json!({"name": name, "nominalQuota": if has_room { "1T" } else { "0" }});
    let covered = ["cpu", "memory"];
    let groups = json!([{"coveredResources": covered, "flavors": [{"name": "main", "resources": covered.map(quota)}]}]);
    json!([
        {"kind": "Namespace", "metadata": {"name": "${id}"}},
        {"kind": "ClusterQueue", "metadata": {"name": "${id}"}, "spec": {"namespaceSelector": {}, "resourceGroups": groups}},
        {"kind": "LocalQueue", "metadata": {"name": "main"}, "spec": {"clusterQueue": "${id}"}},
    ])
}
