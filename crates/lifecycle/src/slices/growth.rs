//! The size that an elastic job asks for, and the new slice with which it grows.

use kuota_engine::Uid;

use super::tally::Tally;
use crate::agenda::{Key, Lane, Plan};
use crate::demand::count_in;
use crate::jobs::{JobEntry, Likeness};
use crate::record::{ClusterNote, ConditionType, Kind, Phase, PodCounts, Stored, Workload};
use crate::workloads::WorkloadEntry;
use crate::{Action, Event, Lifecycle, NextSlice, Severity, Target};

pub(crate) fn counts_of(workload: &Workload) -> PodCounts {
    workload.pod_sets.iter().map(|set| (set.size.name.clone(), set.size.count)).collect()
}

pub(super) fn total(counts: &PodCounts) -> u64 {
    counts.iter().map(|(_, count)| u64::from(*count)).sum()
}

/// Whether any pod set is larger.
pub(super) fn exceeds(counts: &PodCounts, other: &PodCounts) -> bool {
    counts.iter().any(|(name, count)| *count > count_in(other, name))
}

/// For example "from 4 to 8 pods".
pub(super) fn change_text(from: &PodCounts, to: &PodCounts) -> String {
    let changed = to.iter().filter(|(name, count)| *count != count_in(from, name));
    let each = changed.map(|(name, count)| {
        let pods = if *count == 1 { "pod" } else { "pods" };
        let place = if to.len() > 1 { format!(" in {name}") } else { String::new() };
        format!("from {} to {count} {pods}{place}", count_in(from, name))
    });
    let text = each.collect::<Vec<_>>().join(" and ");
    if text.is_empty() { "on at its present size".to_owned() } else { text }
}

impl Lifecycle {
    pub(super) fn wanted_counts(&self, job: &JobEntry) -> PodCounts {
        let link = job.stored.elastic.as_ref().and_then(|elastic| elastic.cluster.as_ref());
        let cluster = self.cluster_of(job).filter(|_| link.is_some_and(|link| link.autoscales));
        let scaled = cluster.iter().flat_map(|cluster| cluster.stored.pod_sets.iter());
        let sizes = job.stored.pod_sets.iter().map(|own| scaled.clone().find(|it| it.name == own.name).unwrap_or(own));
        sizes.map(|size| (size.name.clone(), size.count)).collect()
    }

    fn cluster_of(&self, job: &JobEntry) -> Option<&JobEntry> {
        let (own, name) = (&job.stored.meta, job.stored.elastic.as_ref()?.cluster.as_ref()?.name.as_ref()?);
        let is_named = |child: &&JobEntry| {
            let meta = &child.stored.meta;
            (&meta.namespace, &meta.name) == (&own.namespace, name) && child.stored.kind != job.stored.kind
        };
        // A RayJob's submitter is its child too, and has no pod set in common with it.
        let is_cluster = |child: &&JobEntry| {
            let first = |job: &JobEntry| job.stored.pod_sets.first().map(|size| size.name.clone());
            first(child) == first(job)
        };
        self.jobs.children_of(own.uid).filter(is_named).find(is_cluster)
    }

    /// Whether the Workload has the pod counts that its job asks for. Only an elastic job's can lack them and match.
    /// A manager cluster sizes the slices that it sends, and their job, itself.
    pub(crate) fn is_in_step(&self, entry: &WorkloadEntry, job: &JobEntry) -> bool {
        job.stored.elastic.is_none() || job.stored.prebuilt || counts_of(&entry.stored) == self.wanted_counts(job)
    }

    /// Whether the pods that the Workload covers are ready. `None` if the job's other pods hide that.
    pub(crate) fn are_covered_pods_ready(&self, entry: &WorkloadEntry, job: &JobEntry) -> Option<bool> {
        if let Some(reported) = self.set_readiness_abroad(entry, job) {
            return reported;
        }
        let Some(elastic) = &job.stored.elastic else { return Some(job.stored.pods_ready) };
        let covered = counts_of(&entry.stored);
        if entry.stored.status.is(ConditionType::Admitted) && exceeds(&self.wanted_counts(job), &covered) {
            return elastic.ready_pods.map(|ready| u64::from(ready) >= total(&covered));
        }
        Some(job.stored.pods_ready)
    }

    /// Whether the job goes on running under a slice that has replaced another, and has yet to pass its checks.
    pub(crate) fn runs_on_reservation(&self, entry: &WorkloadEntry, job: &JobEntry) -> bool {
        job.stored.elastic.is_some()
            && job.stored.phase == Phase::Running
            && entry.stored.replaces().is_some()
            && entry.stored.status.reservation().is_some()
    }

    /// Whether the job is larger than its one slice, which has quota and so cannot grow.
    pub(crate) fn needs_next_slice(&self, current: &WorkloadEntry, job: &JobEntry) -> bool {
        let mut open = self.slices_of(job).filter(|entry| !entry.stored.status.is(ConditionType::Finished));
        job.stored.elastic.is_some()
            && !job.stored.prebuilt
            && current.stored.status.reservation().is_some()
            // Its worker could not build on a slice that it has yet to admit.
            && (current.stored.status.cluster.is_none() || current.stored.status.is(ConditionType::Admitted))
            && open.next().is_some()
            && open.next().is_none()
            && self.tallies(&current.stored, job).iter().any(Tally::is_outgrown)
            && self.likeness(current, job) == Likeness::Same
            && self.is_managed(&job.stored) == Some(true)
            && !job.stored.on_hold
            && !self.is_leaving(current)
    }

    /// `None` unless the job's annotations are to change. They come first, since they name its next slice.
    pub(crate) fn plan_cluster_note(&self, job: &JobEntry) -> Option<Plan> {
        let link = job
            .stored
            .elastic
            .as_ref()?
            .cluster
            .as_ref()
            .filter(|_| job.stored.defect.is_none() && !job.stored.prebuilt)?;
        let generation = self.cluster_of(job).map(|cluster| cluster.stored.meta.generation);
        let note = ClusterNote { generation, counts: self.wanted_counts(job) };
        (link.noted.as_ref() != Some(&note)).then(|| Plan::step(Lane::Enter, job.target(), Action::NoteCluster(note)))
    }

    pub(crate) fn plan_growth(&self, current: &WorkloadEntry, job: &JobEntry) -> Option<Plan> {
        if job.stored.elastic.is_none() || self.namesake(job).is_some() || !self.needs_next_slice(current, job) {
            return None;
        }
        let (counts, priority) = (self.wanted_counts(job), self.priority_for(&job.stored).ok()?);
        let change = change_text(&counts_of(&current.stored), &counts);
        let message = format!("Created Workload {}, to go {change}", job.stored.workload_name);
        let event = Event::new(job.target(), Severity::Normal, "CreatedWorkload", &message, self.now);
        let next = NextSlice { replaces: Target::new(Kind::Workload, &current.stored.meta), counts, priority };
        Some(Plan::step(Lane::Enter, job.target(), Action::CreateSlice(Box::new(next))).announcing([event]))
    }

    /// The retired slice that has the name which the job's next one needs.
    pub(crate) fn namesake(&self, job: &JobEntry) -> Option<&WorkloadEntry> {
        job.stored.elastic.as_ref()?;
        let name = (job.stored.meta.namespace.clone(), job.stored.workload_name.clone());
        let retired = self.workloads.slices.retired.get(&name).filter_map(|uid| self.workloads.get(*uid));
        retired.into_iter().find(|entry| entry.stored.controller() == Some(job.stored.meta.uid))
    }

    /// The job for which a retired slice has to make way. One that was deactivated keeps its job from growing.
    pub(crate) fn claimant_of_name(&self, retired: &Stored<Workload>) -> Option<&JobEntry> {
        let job = self.jobs.get(retired.owner().filter(|_| retired.is_retired())?.uid)?;
        self.namesake(job).filter(|entry| entry.stored.meta.uid == retired.meta.uid)?;
        let needs_it = match self.duty(job)? {
            Some(current) => !retired.deactivated && self.needs_next_slice(current, job),
            None => job.stored.phase == Phase::Suspended,
        };
        needs_it.then_some(job)
    }

    /// What keeps a job that needs another slice from getting one.
    pub(crate) fn obstacle_to_growth(&self, current: &WorkloadEntry, job: &JobEntry) -> Option<String> {
        if job.stored.elastic.is_none() || !self.needs_next_slice(current, job) {
            return None;
        }
        let why = match self.namesake(job).filter(|entry| entry.stored.deactivated) {
            Some(entry) => {
                let name = &entry.stored.meta.name;
                format!("Workload {name} was deactivated; delete that Workload, or resize the job again")
            }
            None => self.priority_for(&job.stored).err()?,
        };
        Some(format!("It cannot go {}: {why}", change_text(&counts_of(&current.stored), &self.wanted_counts(job))))
    }

    /// What a waiting slice is for, such as "to go from 4 to 8 pods".
    pub(crate) fn purpose_of(&self, workload: &Stored<Workload>) -> Option<String> {
        let old = self.predecessor(workload)?;
        Some(format!("to go {}", change_text(&counts_of(&old.stored), &counts_of(workload))))
    }

    pub(crate) fn mark_namesake(&mut self, job: Uid) {
        let namesake = self.jobs.get(job).and_then(|job| self.namesake(job)).map(|entry| entry.stored.meta.uid);
        namesake.into_iter().for_each(|uid| self.agenda.mark(Key::Workload(uid)));
    }

    /// Marks the owner of a job that has changed, if it follows the size of its cluster.
    pub(crate) fn mark_owner_of_cluster(&mut self, parent: Option<Uid>) {
        let follows = |uid: &Uid| self.jobs.get(*uid).is_some_and(|job| job.stored.elastic.is_some());
        parent.filter(follows).into_iter().for_each(|parent| self.mark_job_and_workloads(parent));
    }
}
