//! Each stored job, with what is known of the requests made about it.

use std::collections::{BTreeMap, BTreeSet};

use kuota_engine::{Name, Timestamp, Uid};

use super::lineage::LONGEST_LINEAGE;
use crate::agenda::{Key, Step};
use crate::record::{Job, Kind, Meta, Phase, Stored, Version};
use crate::store::Index;
use crate::{Action, Lifecycle, Outcome, Target};

#[derive(Debug)]
pub(crate) struct JobEntry {
    pub stored: Stored<Job>,
    /// For the job that sums up a group: the pod or the set that stands for it in the cluster.
    pub anchor: Option<Box<Target>>,
    /// The version that a start with an unknown outcome was conditional on.
    pub start_in_doubt: Option<Version>,
    /// The generation at which the API server showed it suspended, with its pod templates restored.
    pub restored_at: Option<i64>,
    /// The generation that it had when its Workload was last read live.
    verified_at: Option<i64>,
    /// The generation that it had when the read under way was sent.
    verifying_at: i64,
    pub notice: Option<Box<Notice>>,
}

/// Something that its owner should know, and that goes with no write.
#[derive(Debug)]
pub(crate) struct Notice {
    pub message: Name,
    /// `None` once it has been said.
    pub due_at: Option<Timestamp>,
}

impl JobEntry {
    pub fn target(&self) -> Target {
        self.anchor.as_deref().cloned().unwrap_or_else(|| Target::new(Kind::Job(self.stored.kind), &self.stored.meta))
    }

    /// Whether its Workload has been read live since it last changed.
    pub fn is_verified(&self) -> bool {
        self.verified_at == Some(self.stored.meta.generation)
    }

    /// Whether it runs, or a write that starts it may land.
    pub fn may_run(&self) -> bool {
        self.stored.phase == Phase::Running || self.start_in_doubt == Some(self.stored.meta.version)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Jobs {
    entries: BTreeMap<Uid, Box<JobEntry>>,
    by_namespace: Index<Name, Uid>,
    by_parent: Index<Uid, Uid>,
    /// By the namespace and name of the Workload that they expect.
    by_prebuilt_workload: Index<(Name, Name), Uid>,
    /// Those with a notice, which a new class or flavor may help.
    pub hindered: BTreeSet<Uid>,
}

impl Jobs {
    pub fn get(&self, uid: Uid) -> Option<&JobEntry> {
        self.entries.get(&uid).map(Box::as_ref)
    }

    pub fn get_mut(&mut self, uid: Uid) -> Option<&mut JobEntry> {
        self.entries.get_mut(&uid).map(Box::as_mut)
    }

    pub fn iter(&self) -> impl Iterator<Item = &JobEntry> {
        self.entries.values().map(Box::as_ref)
    }

    pub fn uids(&self) -> impl Iterator<Item = &Uid> {
        self.entries.keys()
    }

    pub fn in_namespace(&self, namespace: &Name) -> impl Iterator<Item = &Uid> + use<'_> {
        self.by_namespace.get(namespace)
    }

    pub fn children_of(&self, job: Uid) -> impl Iterator<Item = &JobEntry> {
        self.by_parent.get(&job).filter_map(|uid| self.get(*uid))
    }

    pub fn expecting(&self, workload: &Meta) -> impl Iterator<Item = &Uid> + use<'_> {
        self.by_prebuilt_workload.get(&(workload.namespace.clone(), workload.name.clone()))
    }

    fn link(&mut self, job: &Stored<Job>) {
        let uid = job.meta.uid;
        self.by_namespace.insert(job.meta.namespace.clone(), uid);
        job.parent.into_iter().for_each(|parent| self.by_parent.insert(parent, uid));
        expected(job).into_iter().for_each(|name| self.by_prebuilt_workload.insert(name, uid));
    }

    fn unlink(&mut self, job: &Stored<Job>) {
        let uid = &job.meta.uid;
        self.by_namespace.remove(&job.meta.namespace, uid);
        job.parent.inspect(|parent| self.by_parent.remove(parent, uid));
        expected(job).inspect(|name| self.by_prebuilt_workload.remove(name, uid));
    }
}

fn expected(job: &Stored<Job>) -> Option<(Name, Name)> {
    job.prebuilt.then(|| (job.meta.namespace.clone(), job.workload_name.clone()))
}

impl Lifecycle {
    pub(crate) fn update_job(&mut self, stored: Stored<Job>) {
        let uid = stored.meta.uid;
        self.mark_owner_of_cluster(stored.parent);
        self.store_job(stored, None);
        self.mark_family(uid);
    }

    pub(crate) fn store_job(&mut self, stored: Stored<Job>, anchor: Option<Target>) {
        let (uid, anchor) = (stored.meta.uid, anchor.map(Box::new));
        let old = self.jobs.entries.remove(&uid).inspect(|old| self.jobs.unlink(&old.stored));
        self.jobs.link(&stored);
        self.agenda.mark_workloads(expected(&stored).and_then(|name| self.workloads.adoptable(&name)));
        let entry = match old {
            Some(old) => JobEntry { stored, anchor, ..*old },
            None => JobEntry {
                stored,
                anchor,
                start_in_doubt: None,
                restored_at: None,
                verified_at: None,
                verifying_at: 0,
                notice: None,
            },
        };
        self.jobs.entries.insert(uid, Box::new(entry));
    }

    pub(crate) fn remove_job(&mut self, uid: Uid) {
        let Some(entry) = self.jobs.entries.remove(&uid) else { return };
        self.jobs.unlink(&entry.stored);
        self.jobs.hindered.remove(&uid);
        self.mark_owner_of_cluster(entry.stored.parent);
        for workload in self.workloads.owned_by(uid).copied().collect::<Vec<_>>() {
            if let Some(workload) = self.workloads.get_mut(workload) {
                workload.owner_is_gone = true;
            }
        }
        self.mark_family(uid);
    }

    /// Marks a job with its group, its Workloads and the jobs below it, whose plans all depend on each other.
    pub(crate) fn mark_family(&mut self, job: Uid) {
        if self.pods.group(job).is_some() {
            self.agenda.mark(Key::Group(job));
        }
        self.mark_job_and_workloads(job);
        let mut generation: Vec<Uid> = self.jobs.by_parent.get(&job).copied().collect();
        for _ in 0..LONGEST_LINEAGE {
            generation.iter().for_each(|child| self.mark_job_and_workloads(*child));
            generation = generation.iter().flat_map(|child| self.jobs.by_parent.get(child)).copied().collect();
        }
    }

    pub(crate) fn mark_job_and_workloads(&mut self, job: Uid) {
        self.agenda.mark(Key::Job(job));
        self.agenda.mark_workloads(self.workloads.owned_by(job));
        self.mark_namesake(job);
    }

    pub(crate) fn mark_jobs_in(&mut self, namespace: &Name) {
        for job in self.jobs.in_namespace(namespace).copied().collect::<Vec<_>>() {
            self.mark_family(job);
        }
    }

    pub(crate) fn mark_hindered_jobs(&mut self) {
        for job in self.jobs.hindered.clone() {
            self.mark_family(job);
        }
    }

    /// Whether the job is confirmed to be stopped, and no write of ours could start it.
    pub(crate) fn is_at_rest(&self, job: &JobEntry) -> bool {
        if let Some(group) = self.pods.group(job.stored.meta.uid) {
            return self.is_group_at_rest(group);
        }
        job.stored.phase == Phase::Suspended
            && job.restored_at == Some(job.stored.meta.generation)
            && !job.may_run()
            && !self.agenda.is_in_flight(&Key::Job(job.stored.meta.uid))
    }

    /// Whether it is at rest, and its pods are gone too, here or in its worker.
    pub(crate) fn has_wound_down(&self, job: &JobEntry) -> bool {
        self.is_at_rest(job) && !job.stored.has_active_pods && !self.is_still_abroad(job)
    }

    pub(crate) fn job_step_sent(&mut self, uid: Uid, step: &Step) {
        let Some(job) = self.jobs.get_mut(uid) else { return };
        match step.action {
            Action::StartJob(_) => job.restored_at = None,
            // A read that was sent before the job's latest change says nothing about that change.
            Action::Read { .. } => job.verifying_at = job.stored.meta.generation,
            _ => {}
        }
    }

    pub(crate) fn job_step_resolved(&mut self, uid: Uid, step: &Step, outcome: &Outcome) {
        self.mark_family(uid);
        let Some(job) = self.jobs.get_mut(uid) else { return };
        match (&step.action, outcome) {
            (Action::StartJob(_), Outcome::Unknown) => job.start_in_doubt = Some(step.target.version),
            (Action::StartJob(_), Outcome::Contradiction(why)) => self.note_contradiction(uid, why),
            (Action::RestoreJob { .. }, Outcome::Done(Some(record))) => job.restored_at = Some(record.meta.generation),
            (Action::Read { .. }, Outcome::Done(_) | Outcome::Absent) => job.verified_at = Some(job.verifying_at),
            _ => {}
        }
    }

    pub(crate) fn note_contradiction(&mut self, job: Uid, why: &str) {
        let workload = self.jobs.get(job).and_then(|job| self.workload_of(job)).map(|entry| entry.stored.meta.uid);
        if let Some(entry) = workload.and_then(|uid| self.workloads.get_mut(uid)) {
            entry.contradiction = Some(why.into());
        }
    }
}
