//! Which Workload is a job's, and whether the two still agree.

use std::cmp::Reverse;

use kuota_engine::{Name, Uid};

use super::JobEntry;
use super::lineage::Lineage;
use crate::record::{
    ClassReference, ConditionType, Digests, Job, Owner, Phase, PodSetSize, Priority, PriorityClass, Stored, Workload,
};
use crate::workloads::WorkloadEntry;
use crate::{Lifecycle, WorkloadEdit};

/// How a Workload stands to the job that it names as its owner.
#[derive(Clone, Copy)]
pub(crate) enum Bond<'a> {
    /// It names none that Kuota starts and stops.
    Unowned,
    /// Its job has not been seen, which proves nothing.
    Unseen(&'a Owner),
    Gone,
    Ended(&'a JobEntry),
    /// Its job is no longer to be queued, and holds no quota.
    Unmanaged,
    /// Another Workload is its job's.
    Surplus(&'a JobEntry),
    Paired(&'a JobEntry),
}

impl<'a> Bond<'a> {
    pub fn job(&self) -> Option<&'a JobEntry> {
        if let Self::Paired(job) = self { Some(job) } else { None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Likeness {
    Same,
    /// The records differ. Only a live, full comparison can tell whether the objects do.
    Doubtful,
    Different,
    /// The job is in the middle of a stop, or cannot be read.
    Undecidable,
}

/// Everything by which a job and a Workload are compared.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Fingerprint {
    sizes: Vec<PodSetSize>,
    digests: Digests,
    max_execution_seconds: Option<i32>,
}

impl Fingerprint {
    pub fn of_job(job: &Job) -> Self {
        Self { sizes: job.pod_sets.to_vec(), digests: job.digests, max_execution_seconds: job.max_execution_seconds }
    }

    pub fn of_workload(workload: &Workload) -> Self {
        let sizes = workload.pod_sets.iter().map(|set| set.size.clone()).collect();
        Self { sizes, digests: workload.digests, max_execution_seconds: workload.max_execution_seconds }
    }
}

impl Lifecycle {
    pub(crate) fn bond<'a>(&'a self, entry: &'a WorkloadEntry) -> Bond<'a> {
        let Some(owner) = entry.stored.owner() else { return Bond::Unowned };
        let job = self.jobs.get(owner.uid).filter(|job| job.stored.meta.namespace == entry.stored.meta.namespace);
        match job {
            None if entry.owner_is_gone => Bond::Gone,
            // A pod of a group runs under the group's Workload, so another that it owns is not ours to follow.
            None if self.pods.get(owner.uid).is_some_and(|pod| pod.group_key() != Some(owner.uid)) => Bond::Unowned,
            None => Bond::Unseen(owner),
            Some(job) if job.stored.ending.is_some() => Bond::Ended(job),
            Some(job) if job.stored.meta.deleting && !job.stored.cleans_up => Bond::Gone,
            Some(job) if !self.is_own(entry, job) => Bond::Surplus(job),
            Some(job) if self.is_managed(&job.stored) == Some(false) && !entry.has_quota() => Bond::Unmanaged,
            Some(job) => Bond::Paired(job),
        }
    }

    fn is_own(&self, entry: &WorkloadEntry, job: &JobEntry) -> bool {
        self.workload_of(job).is_some_and(|own| std::ptr::eq(own, entry)) || self.is_next_slice(entry, job)
    }

    /// Of the Workloads that name the job, the one that has come furthest.
    pub(crate) fn workload_of(&self, job: &JobEntry) -> Option<&WorkloadEntry> {
        if job.stored.elastic.is_some() || self.has_replacing_slice(job) {
            return self.current_slice(job);
        }
        self.workload_among(job.stored.meta.uid, &job.stored.meta.namespace, &job.stored.workload_name)
    }

    pub(crate) fn workload_among(&self, job: Uid, namespace: &Name, proper_name: &Name) -> Option<&WorkloadEntry> {
        let owned = self.workloads.owned_by(job).filter_map(|uid| self.workloads.get(*uid));
        owned.filter(|entry| entry.stored.meta.namespace == *namespace).max_by_key(|entry| {
            let (workload, status) = (&entry.stored, &entry.stored.status);
            let progress = (!status.is(ConditionType::Finished), status.is(ConditionType::Admitted), entry.has_quota());
            (progress, workload.meta.name == *proper_name, Reverse(workload.created_at))
        })
    }

    /// Whether the job is to have a Workload of its own. `None` until its namespace and its owners have been seen.
    pub(crate) fn is_managed(&self, job: &Stored<Job>) -> Option<bool> {
        if !self.asks_to_queue(job) || job.external || self.is_spared(job) {
            return Some(false);
        }
        match self.lineage(job) {
            Lineage::Topmost => self.manages_namespace(&job.meta.namespace),
            Lineage::Under(_) => Some(false),
            Lineage::Unknown => None,
        }
    }

    pub(super) fn manages_namespace(&self, namespace: &str) -> Option<bool> {
        Some(self.settings.managed_namespaces.matches(self.store.namespaces.named(namespace)?))
    }

    /// The managed job that names this Workload as its prebuilt one, if the Workload is nobody's yet.
    pub(crate) fn adopter(&self, workload: &Stored<Workload>) -> Option<&JobEntry> {
        let mut jobs = self.jobs.expecting(&workload.meta).filter_map(|uid| self.jobs.get(*uid));
        let wants = |job: &&JobEntry| {
            self.is_managed(&job.stored) == Some(true) && !job.stored.meta.deleting && self.workload_of(job).is_none()
        };
        jobs.find(wants).filter(|_| workload.is_adoptable()).or_else(|| self.heir_of(workload))
    }

    pub(crate) fn likeness(&self, entry: &WorkloadEntry, job: &JobEntry) -> Likeness {
        let (workload, job) = (&entry.stored, &job.stored);
        if let Some(group) = self.group_of_several(job.meta.uid) {
            return self.group_likeness(group, workload, job);
        }
        if job.phase == Phase::Stopping || job.defect.is_some() {
            return Likeness::Undecidable;
        }
        // Starting adds tolerations, which a job cannot change while it runs.
        let started = workload.status.is(ConditionType::Admitted)
            || (workload.replaces().is_some()
                && (job.phase == Phase::Running || entry.has_quota() || self.predecessor(workload).is_some()));
        let alike =
            |containers: bool, tolerations: bool| same_size(workload, job) && containers && (tolerations || started);
        let (own, other) = (workload.digests, job.digests);
        if alike(own.containers == other.containers, own.tolerations == other.tolerations) {
            return Likeness::Same;
        }
        let current = entry.comparison.as_ref().filter(|compared| {
            compared.job == Fingerprint::of_job(job) && compared.workload == Fingerprint::of_workload(workload)
        });
        match current {
            None => Likeness::Doubtful,
            Some(compared) if alike(compared.same_containers, compared.same_tolerations) => Likeness::Same,
            Some(_) => Likeness::Different,
        }
    }

    /// Whether nothing is known to set the Workload apart from its job. A mere doubt holds up its admission, but must
    /// not let others overtake it: after a restart, every Workload that is spelt differently is in doubt.
    pub(crate) fn keeps_its_place(&self, entry: &WorkloadEntry, job: &JobEntry) -> bool {
        let may_match = match self.likeness(entry, job) {
            Likeness::Same => true,
            Likeness::Different => false,
            // One that could not be updated may have been out of date for long, and must not preempt on a guess.
            Likeness::Doubtful | Likeness::Undecidable => {
                same_size(&entry.stored, &job.stored) && self.obstacle_to_workload(&job.stored).is_none()
            }
        };
        may_match
            && self.is_in_step(entry, job)
            && self.edit_from_job(entry, job).is_none()
            && self.reclaimable_from_job(entry, job).is_none()
    }

    /// Why the Workload no longer stands for its job, if that will last until someone acts.
    pub(crate) fn why_outgrown(&self, entry: &WorkloadEntry, job: &JobEntry) -> Option<String> {
        let outgrown = job.stored.defect.is_some() || self.likeness(entry, job) == Likeness::Different;
        self.obstacle_to_workload(&job.stored).filter(|_| outgrown)
    }

    fn obstacle_to_workload(&self, job: &Job) -> Option<String> {
        job.defect.as_deref().map(str::to_owned).or_else(|| self.priority_for(job).err())
    }

    /// A label or annotation of the job that its Workload has yet to follow.
    pub(crate) fn edit_from_job(&self, entry: &WorkloadEntry, job: &JobEntry) -> Option<WorkloadEdit> {
        let (workload, job) = (&entry.stored, &job.stored);
        if workload.queue != job.queue && workload.status.reservation().is_none() {
            return Some(WorkloadEdit::Queue(job.queue.clone()));
        }
        if job.prebuilt {
            return None;
        }
        if job.elastic.is_some() && workload.slice.is_none() {
            return Some(WorkloadEdit::Elastic);
        }
        // Gates can be lifted, but a job cannot be given new ones.
        if workload.gates != job.gates && workload.gates.is_some() {
            return Some(WorkloadEdit::Gates(job.gates.clone()));
        }
        self.new_priority(workload, job)?.ok().map(WorkloadEdit::Priority)
    }

    /// `None` if the Workload already has the job's class, or must keep the one that it has.
    pub(crate) fn new_priority(&self, workload: &Workload, job: &Job) -> Option<Result<Priority, String>> {
        let reserved = workload.status.reservation().is_some();
        let changes = match (&workload.priority.class, &job.priority_class) {
            (Some(ClassReference::Workload(own)), Some(wanted)) => own != wanted,
            (Some(ClassReference::Workload(_)), None) | (None, Some(_)) => !reserved,
            (Some(ClassReference::Pod(_)), _) | (None, None) => false,
        };
        changes.then(|| self.priority_for(job))
    }

    pub(crate) fn priority_for(&self, job: &Job) -> Result<Priority, String> {
        let of_pods = |class: &Stored<PriorityClass>| Priority {
            value: class.value,
            class: Some(ClassReference::Pod(class.meta.name.clone())),
        };
        if let Some(name) = &job.priority_class {
            let class = self.store.workload_priority_classes.named(name);
            let class = class.ok_or_else(|| format!("WorkloadPriorityClass {name} does not exist"))?;
            return Ok(Priority { value: class.body, class: Some(ClassReference::Workload(name.clone())) });
        }
        if let Some(name) = &job.pod_priority_class {
            return self
                .store
                .priority_classes
                .named(name)
                .map(of_pods)
                .ok_or_else(|| format!("PriorityClass {name} does not exist"));
        }
        let defaults = self.store.priority_classes.iter().filter(|class| class.global_default);
        Ok(defaults.min_by_key(|class| class.value).map(of_pods).unwrap_or_default())
    }
}

/// A partly admitted job runs with the admitted count, and has either that or its own while it is suspended.
/// The counts of an elastic job are free.
fn same_size(workload: &Workload, job: &Job) -> bool {
    let admitted = |size: &PodSetSize| {
        let sets = &workload.status.reservation().filter(|_| size.min_count.is_some())?.pod_sets;
        sets.iter().find(|set| set.name == size.name)?.count
    };
    let matches = |own: &PodSetSize, other: &PodSetSize| {
        let count_matches = job.elastic.is_some()
            || other.count == admitted(own).unwrap_or(own.count)
            || (other.count == own.count && job.phase == Phase::Suspended);
        own.name == other.name && own.min_count == other.min_count && count_matches
    };
    workload.max_execution_seconds == job.max_execution_seconds
        && workload.pod_sets.len() == job.pod_sets.len()
        && workload.pod_sets.iter().zip(job.pod_sets.iter()).all(|(own, other)| matches(&own.size, other))
}
