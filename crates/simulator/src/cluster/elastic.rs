//! Elastic jobs: their slices, and the Job controller's part in making their pods.

use std::rc::Rc;

use kuota_engine::{Name, Shared};
use kuota_lifecycle::NextSlice;
use kuota_lifecycle::record::{
    Body, Job, Kind, LivePod, Meta, Phase, PodCounts, PodPhase, PodSet, Post, Record, Slice, Workload, gate,
};

use super::jobs::digests;
use super::{Cluster, JOB, Key, Typed};

/// As in a cluster, the name of the next slice changes with the job's generation.
pub(super) fn name_next_slice(record: &mut Record) {
    if let Body::Job(job) = &mut record.body
        && job.elastic.is_some()
    {
        let Meta { name, uid, generation, .. } = &record.meta;
        job.workload_name = format!("job-{name}-{}-{generation}", &uid.to_string()[30..]).into();
    }
}

pub(super) fn resize(workload: &mut Workload, counts: &PodCounts) {
    let mut sets: Vec<PodSet> = workload.pod_sets.to_vec();
    for (set, (_, count)) in sets.iter_mut().zip(counts) {
        set.size.count = *count;
    }
    workload.pod_sets = Shared::new(sets);
}

pub fn is_gated(pod: &LivePod) -> bool {
    pod.post.as_ref().is_some_and(|post| post.has_gate(gate::ELASTIC_JOB))
}

impl Cluster {
    /// Its templates are those of its predecessor wherever a start edits them.
    pub(super) fn next_slice(&self, meta: &Meta, job: &Job, next: &NextSlice, old: &Workload) -> Workload {
        let mut slice = self.workload_for(meta, job, next.priority.clone());
        let mut sets: Vec<PodSet> = slice.pod_sets.to_vec();
        for (set, old) in sets.iter_mut().zip(old.pod_sets.iter()) {
            set.pod.constraints.clone_from(&old.pod.constraints);
            slice.digests = digests(&set.pod, self.pods.get(&meta.uid).map_or(0, |pods| pods.respelling));
        }
        slice.pod_sets = Shared::new(sets);
        resize(&mut slice, &next.counts);
        let first = old.slice.as_ref().map_or(&next.replaces.name, |old| &old.first).clone();
        Workload { slice: Some(Box::new(Slice { first, replaces: Some(next.replaces.name.clone()) })), ..slice }
    }

    /// Those that have not ended.
    pub fn live_pods_of<'a>(&'a self, job: &'a Meta) -> impl Iterator<Item = (&'a Meta, &'a LivePod)> {
        let is_own = |pod: &LivePod| pod.post.as_ref().is_some_and(|post| post.owner == Some(job.uid));
        self.all::<LivePod>().filter(move |(_, pod)| is_own(pod) && !pod.has_ended())
    }

    /// Whether the job's template names a slice, without which nobody lets its pods through.
    pub fn names_slice(&self, job: &Meta) -> bool {
        self.pods.get(&job.uid).is_some_and(|pods| pods.first_slice.is_some())
    }

    /// Makes or removes pods until the job has as many as it needs, the gated ones going first, and reports on them.
    pub(super) fn step_elastic_pods(&mut self, record: Rc<Record>) {
        let (meta, Some(job)) = (&record.meta, Job::of(&record)) else { return };
        let template = self.pods.get(&meta.uid).cloned().unwrap_or_default();
        let size = job.pod_sets.iter().map(|size| size.count).sum::<u32>();
        let needed = size - job.reclaimable.iter().map(|(_, count)| count).sum::<u32>();
        let needed = if job.phase == Phase::Running && job.ending.is_none() { needed as usize } else { 0 };
        let mut own: Vec<(bool, Key)> =
            self.live_pods_of(meta).map(|(meta, pod)| (is_gated(pod), meta.into())).collect();
        own.sort();
        own.iter().skip(needed).for_each(|(_, key)| self.force_delete(Kind::Pod, key));
        let is_placed = template.gated_for.is_some();
        let gates = [gate::ELASTIC_JOB].into_iter().chain(is_placed.then_some(gate::TOPOLOGY));
        let gates = Shared::new(gates.map(Name::from).collect::<Vec<_>>());
        for _ in own.len()..needed {
            let post = Post {
                crew: template.first_slice.clone().unwrap_or_else(|| "none".into()),
                pod_set: job.pod_sets[0].name.clone(),
                owner: Some(meta.uid),
                gates: gates.clone(),
                is_placed,
                ..Post::default()
            };
            let key = Key::new(&meta.namespace, &format!("{}-{:05}", meta.name, self.version().0).into());
            _ = self.apply(key, Body::LivePod(LivePod { post: Some(Box::new(post)), ..LivePod::default() }));
        }
        let ready = own.iter().take(needed).filter(|(gated, _)| !gated).count() as u32;
        let ready = if needed > 0 { ready + (size - needed as u32) } else { 0 };
        _ = self.edit_job(meta, |job, _| {
            (job.has_active_pods, job.pods_ready) = (needed > 0, needed > 0 && ready >= size);
            job.has_start_time |= needed > 0;
            job.elastic.iter_mut().for_each(|elastic| elastic.ready_pods = Some(ready));
        });
    }

    /// Returns false if the job is elastic, and has no pod that runs.
    pub(super) fn end_elastic_pod(&mut self, key: &Key) -> bool {
        let Some((meta, _)) = self.get::<Job>(key).filter(|(_, job)| job.elastic.is_some()) else { return true };
        let running = self.live_pods_of(meta).find(|(_, pod)| !is_gated(pod)).map(|(meta, _)| Key::from(meta));
        running.is_some_and(|pod| self.edit(pod, |pod: &mut LivePod| pod.phase = PodPhase::Succeeded).is_ok())
    }

    /// Removes the pods of elastic jobs that have ended or gone.
    pub fn collect_elastic_pods(&mut self) {
        let is_open = |job: &&Rc<Record>| Job::of(job).is_some_and(|job| job.ending.is_none());
        let jobs: Vec<_> = self.records(JOB).filter(is_open).map(|job| job.meta.uid).collect();
        let is_left =
            |pod: &LivePod| pod.post.as_ref().and_then(|post| post.owner).is_some_and(|owner| !jobs.contains(&owner));
        let left: Vec<Key> =
            self.all::<LivePod>().filter(|(_, pod)| is_left(pod)).map(|(meta, _)| meta.into()).collect();
        left.into_iter().for_each(|key| self.force_delete(Kind::Pod, key));
    }
}
