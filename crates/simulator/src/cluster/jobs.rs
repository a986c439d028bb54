//! Jobs with one pod set, and the Job controller.

use std::hash::{DefaultHasher, Hash, Hasher};

use kuota_engine::{Name, Shared};
use kuota_lifecycle::record::{
    Arrangement, Body, Digests, Ending, Job, Meta, Owner, Ownership, Phase, Pod, PodSet, Priority, Record, Slice,
    Workload,
};

use super::{Cluster, JOB, Key, Typed, elastic};

/// The low bits of a digest stand for how a template is spelt, and the rest for what it means.
const SPELLING_BITS: u32 = 8;

/// What a job's record leaves out.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pods {
    pub template: Pod,
    pub arrangement: Option<Shared<Arrangement>>,
    /// With `None`, it runs until it is ended.
    pub completions: Option<u32>,
    /// Pods that have succeeded, or failed for good.
    pub ended: u32,
    /// Whether its template has the labels that a start adds.
    pub placed: bool,
    /// The Workload that its pods name, if its template has the topology gate.
    pub gated_for: Option<Name>,
    /// The name that a start gives to the pods of an elastic job.
    pub first_slice: Option<Name>,
    /// Unless it is zero, its Workload spells the same template differently.
    pub respelling: u8,
}

impl From<Pod> for Pods {
    fn from(template: Pod) -> Self {
        Self { template, ..Self::default() }
    }
}

impl Pods {
    /// Fills in the fields of the record that are derived from these.
    pub(super) fn describe(&self, job: &mut Job) {
        job.digests = digests(&self.template, 0);
        job.elastic.iter_mut().for_each(|elastic| elastic.has_fixed_work = self.completions.is_some());
        let remaining = self.completions.map_or(u32::MAX, |completions| completions.saturating_sub(self.ended));
        let spare = job.pod_sets.iter().filter(|size| size.count > remaining);
        job.reclaimable = spare.map(|size| (size.name.clone(), size.count - remaining)).collect();
    }

    pub(super) fn has_template_of(&self, other: &Self) -> bool {
        self.template == other.template && (self.placed, &self.first_slice) == (other.placed, &other.first_slice)
    }
}

pub(super) fn digests(pod: &Pod, spelling: u8) -> Digests {
    fn digest(part: &impl Hash, spelling: u8) -> u64 {
        let mut hasher = DefaultHasher::new();
        part.hash(&mut hasher);
        hasher.finish() << SPELLING_BITS | u64::from(spelling)
    }
    Digests {
        containers: digest(&pod.containers, spelling),
        tolerations: digest(&pod.constraints.tolerations, spelling),
    }
}

pub(super) fn mean_the_same(left: u64, right: u64) -> bool {
    left >> SPELLING_BITS == right >> SPELLING_BITS
}

impl Cluster {
    /// Does nothing if the name is taken.
    pub fn submit(&mut self, key: impl Into<Key>, mut job: Job, pods: impl Into<Pods>) {
        let (key, pods) = (key.into(), pods.into());
        if self.record(JOB, &key).is_some() {
            return;
        }
        let meta = self.new_meta(key);
        job.workload_name = format!("job-{}-{}", meta.name, self.version().0).into();
        pods.describe(&mut job);
        self.pods.insert(meta.uid, pods);
        let mut record = Record { meta, body: Body::Job(Box::new(job)) };
        elastic::name_next_slice(&mut record);
        self.store(record, false);
    }

    /// The error is why the API server refuses the edit.
    pub fn edit_job(&mut self, key: impl Into<Key>, edit: impl FnOnce(&mut Job, &mut Pods)) -> Result<(), String> {
        let mut record = self.copy(JOB, key)?;
        let mut pods = self.pods.get(&record.meta.uid).cloned().unwrap_or_default();
        edit(Job::of_mut(&mut record).ok_or("it cannot be read")?, &mut pods);
        self.update(record, Some(pods)).map(drop)
    }

    pub fn workloads_of<'a>(&'a self, job: &'a Meta) -> impl Iterator<Item = (&'a Meta, &'a Workload)> {
        self.all::<Workload>().filter(|(_, workload)| workload.owner().is_some_and(|owner| owner.uid == job.uid))
    }

    pub fn owner_of(&self, meta: &Meta, workload: &Workload) -> Option<(&Meta, &Job)> {
        let owner = workload.owner()?;
        self.get::<Job>(Key::new(&meta.namespace, &owner.name)).filter(|(job, _)| job.uid == owner.uid)
    }

    /// The Workload that stands for the job as it is now.
    pub fn workload_for(&self, meta: &Meta, job: &Job, priority: Priority) -> Workload {
        let pods = self.pods.get(&meta.uid).cloned().unwrap_or_default();
        let sets = job.pod_sets.iter().map(|size| PodSet {
            size: size.clone(),
            pod: pods.template.clone(),
            group: None,
            arrangement: pods.arrangement.clone(),
        });
        let owner = Owner { kind: job.kind, kind_name: "Job".into(), name: meta.name.clone(), uid: meta.uid };
        Workload {
            created_at: self.now.whole_seconds(),
            ownership: Ownership::Job(owner),
            slice: job.elastic.as_ref().map(|_| Box::new(Slice { first: job.workload_name.clone(), replaces: None })),
            gates: job.gates.clone(),
            queue: job.queue.clone(),
            priority,
            max_execution_seconds: job.max_execution_seconds,
            pod_sets: Shared::new(sets.collect()),
            digests: digests(&pods.template, pods.respelling),
            ..Workload::default()
        }
    }

    /// Returns `None` if the name is taken. A job's Workload gets the finalizer.
    pub fn create_workload(&mut self, key: impl Into<Key>, mut workload: Workload) -> Option<Record> {
        let key = key.into();
        if self.record(Workload::KIND, &key).is_some() {
            return None;
        }
        workload.created_at = self.now.whole_seconds();
        let meta = Meta { has_finalizer: workload.owner().is_some(), ..self.new_meta(key) };
        Some(Record::clone(&self.store(Record { meta, body: Body::Workload(Box::new(workload)) }, false)))
    }

    /// The next of these that applies: a running job's pods are created, they become ready, or a suspended job's go.
    pub fn step_pods(&mut self, key: impl Into<Key>) {
        let key = key.into();
        if let Some(elastic) = self.record(JOB, &key).filter(|it| Job::of(it).is_some_and(|job| job.elastic.is_some()))
        {
            return self.step_elastic_pods(elastic.clone());
        }
        self.as_job_controller(key, |job, _| match (job.phase, job.has_active_pods) {
            (Phase::Running, false) => (job.has_active_pods, job.has_start_time) = (true, true),
            (Phase::Running, true) => (job.pods_ready, job.has_start_time) = (true, true),
            _ => (job.has_active_pods, job.pods_ready) = (false, false),
        });
    }

    /// A pod fails, and its replacement is not ready yet.
    pub fn lose_pod(&mut self, key: impl Into<Key>) {
        self.as_job_controller(key, |job, _| job.pods_ready = false);
    }

    /// A pod succeeds, or its index fails for good.
    pub fn end_pod(&mut self, key: impl Into<Key>) {
        let key = key.into();
        if !self.end_elastic_pod(&key) {
            return;
        }
        self.as_job_controller(key, |job, pods| {
            pods.ended += u32::from(job.has_active_pods && pods.completions.is_some());
            if pods.completions.is_some_and(|completions| pods.ended >= completions) {
                end(job, true);
            }
        });
    }

    pub fn end_job(&mut self, key: impl Into<Key>, succeeded: bool) {
        self.as_job_controller(key, |job, _| end(job, succeeded));
    }

    fn as_job_controller(&mut self, key: impl Into<Key>, act: impl FnOnce(&mut Job, &mut Pods)) {
        // It writes only the status, so the one error is that the job has gone.
        _ = self.edit_job(key, |job, pods| {
            if job.ending.is_none() {
                act(job, pods);
            }
        });
    }
}

pub(super) fn end(job: &mut Job, succeeded: bool) {
    let message = if succeeded { "Reached its completions" } else { "Reached its backoff limit" };
    job.ending = Some(Ending { succeeded, message: message.into() });
    job.has_active_pods = false;
}
