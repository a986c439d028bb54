//! A cluster with the namespace `team`, whose LocalQueue `main` feeds the ClusterQueue `main` with 4 CPUs.
//!
//! Jobs are known by their names in that namespace. Every step settles before it returns.

use std::ops::{Deref, DerefMut};
use std::time::Duration;

use kuota_engine::{Labels, Name, Timestamp, Victims};
use kuota_lifecycle::record::{Body, ClusterQueue, ConditionType, Job, Phase, QueueStatus, Workload};
use kuota_lifecycle::{Action, Outcome, Request, Settings};
use kuota_simulator::Rig;
use kuota_simulator::cluster::{Cluster, Key, Pods, objects};

pub struct Scene(Rig);

pub fn key(job: &str) -> Key {
    Key::new(&"team".into(), &job.into())
}

pub fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

impl Scene {
    pub fn new() -> Self {
        Self::with(Settings::default())
    }

    pub fn with(settings: Settings) -> Self {
        let mut scene = Self(Rig::new(settings, Cluster::new(Timestamp::from_seconds(1_800_000_000), 1)));
        scene.apply("team", Body::Namespace(Labels::new()));
        scene.apply("default", Body::Flavor(Box::default()));
        scene.apply("high", Body::WorkloadPriorityClass(100));
        scene.add_queue("main", 4, None);
        scene
    }

    pub fn apply(&mut self, key: &str, body: Body) {
        self.cluster.apply(key, body).expect("it is accepted");
        self.settle();
    }

    /// A ClusterQueue that lets higher priorities preempt, and a LocalQueue of the same name.
    pub fn add_queue(&mut self, name: &str, cpus: i128, cohort: Option<&str>) {
        let mut queue = objects::cluster_queue(objects::resource_group(&["default"], &[("cpu", cpus * 1000)]));
        queue.spec.cohort = cohort.map(Name::from);
        queue.spec.preemption.within_queue = Victims::LowerPriority;
        self.apply(name, Body::ClusterQueue(Box::new(queue)));
        self.apply(&format!("team/{name}"), Body::LocalQueue(Box::new(objects::local_queue(name))));
    }

    pub fn edit_queue(&mut self, name: &str, edit: impl FnOnce(&mut ClusterQueue)) {
        self.cluster.edit(name, edit).expect("it is accepted");
        self.settle();
    }

    /// A job in `main` with one pod for each CPU.
    pub fn submit(&mut self, name: &str, cpus: u32) {
        self.submit_with(name, cpus, |_, _| {});
    }

    pub fn submit_with(&mut self, name: &str, cpus: u32, adjust: impl FnOnce(&mut Job, &mut Pods)) {
        let (mut job, mut pods) = (objects::job("main", cpus), Pods::from(objects::pod(&[("cpu", 1000)])));
        adjust(&mut job, &mut pods);
        self.cluster.submit(key(name), job, pods);
        self.settle();
    }

    pub fn submit_urgent(&mut self, name: &str, cpus: u32) {
        self.submit_with(name, cpus, |job, _| job.priority_class = Some("high".into()));
    }

    pub fn edit_job(&mut self, name: &str, edit: impl FnOnce(&mut Job)) {
        self.cluster.edit_job(key(name), |job, _| edit(job)).expect("it is accepted");
        self.settle();
    }

    pub fn edit_workload(&mut self, job: &str, edit: impl FnOnce(&mut Workload)) {
        let key = self.workload_key(job);
        self.cluster.edit(key, edit).expect("it is accepted");
        self.settle();
    }

    /// A running job's pods start and become ready, and a suspended job's go.
    pub fn run_pods(&mut self, job: &str) {
        for _ in 0..2 {
            self.cluster.step_pods(key(job));
        }
        self.settle();
    }

    pub fn finish(&mut self, job: &str) {
        self.cluster.end_job(key(job), true);
        self.settle();
    }

    pub fn wait(&mut self, count: u64) {
        self.pass(seconds(count));
    }

    /// Carries out requests until one is wanted, and returns that one unanswered.
    pub fn run_up_to(&mut self, is_wanted: impl Fn(&Action) -> bool) -> Request {
        loop {
            self.observe();
            let now = self.cluster.now;
            let request = self.lifecycle.next_request(now).expect("the request comes");
            if is_wanted(&request.action) {
                return request;
            }
            let outcome = self.cluster.execute(&request);
            self.reply(&request, outcome);
        }
    }

    pub fn reply(&mut self, request: &Request, outcome: Outcome) {
        let now = self.cluster.now;
        self.lifecycle.resolve(request.ticket, outcome, now);
    }

    pub fn job(&self, name: &str) -> &Job {
        self.cluster.get(key(name)).expect("the job exists").1
    }

    /// In order of name.
    pub fn running(&self) -> Vec<&str> {
        let running = self.cluster.all::<Job>().filter(|(_, job)| job.phase == Phase::Running && job.ending.is_none());
        running.map(|(meta, _)| meta.name.as_str()).collect()
    }

    pub fn workload_key(&self, job: &str) -> Key {
        key(&self.job(job).workload_name)
    }

    pub fn has_workload(&self, job: &str) -> bool {
        self.cluster.get::<Workload>(self.workload_key(job)).is_some()
    }

    pub fn workload(&self, job: &str) -> &Workload {
        self.cluster.get(self.workload_key(job)).expect("the job has a Workload").1
    }

    pub fn holds_quota(&self, job: &str) -> bool {
        self.workload(job).status.reservation().is_some()
    }

    /// Its status and reason.
    pub fn condition(&self, job: &str, kind: ConditionType) -> Option<(bool, &str)> {
        let condition = self.workload(job).status.condition(kind)?;
        Some((condition.holds?, &condition.reason))
    }

    pub fn why_waiting(&self, job: &str) -> &str {
        &self.workload(job).status.when_false(ConditionType::QuotaReserved).expect("it waits").message
    }

    /// The messages of the Events with this reason on the job.
    pub fn told(&self, job: &str, reason: &str) -> Vec<&str> {
        let events = self.events.iter().filter(|event| event.about.name == job && event.reason == reason);
        events.map(|event| event.message.as_str()).collect()
    }

    /// Once its paced writes have caught up.
    pub fn queue_status(&mut self, name: &str) -> QueueStatus {
        self.wait(5);
        self.cluster.get::<ClusterQueue>(name).expect("the queue exists").1.status.clone()
    }

    /// In thousandths, as the engine has it.
    pub fn cpu_charged(&self, queue: &str) -> i128 {
        self.lifecycle.engine().usage(queue).iter().map(|charge| charge.amount.units()).sum()
    }
}

impl Deref for Scene {
    type Target = Rig;

    fn deref(&self) -> &Rig {
        &self.0
    }
}

impl DerefMut for Scene {
    fn deref_mut(&mut self) -> &mut Rig {
        &mut self.0
    }
}
