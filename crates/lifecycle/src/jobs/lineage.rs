//! Jobs that another job owns. Only the topmost managed one gets a Workload, which covers those below it.

use super::JobEntry;
use crate::agenda::{Lane, Plan};
use crate::record::{ConditionType, Job, Phase, Stored};
use crate::{Action, Event, Lifecycle, Severity};

/// Owners are followed no further, which also ends a cycle.
pub(super) const LONGEST_LINEAGE: usize = 10;

pub(super) enum Lineage<'a> {
    Topmost,
    Under(&'a JobEntry),
    /// One of its owners has not been seen. If that one is gone, the garbage collector will remove the job.
    Unknown,
}

impl Lifecycle {
    pub(super) fn lineage<'a>(&'a self, job: &Stored<Job>) -> Lineage<'a> {
        let (mut lineage, mut child) = (Lineage::Topmost, &job.body);
        for _ in 0..LONGEST_LINEAGE {
            let parent = match child.parent {
                Some(pod) if child.parent_is_pod => self.pods.get(pod).and_then(|pod| pod.group_key()),
                parent => parent,
            };
            let Some(uid) = parent else { break };
            let Some(owner) = self.jobs.get(uid).filter(|owner| owner.stored.meta.namespace == job.meta.namespace)
            else {
                return Lineage::Unknown;
            };
            if self.asks_to_queue(&owner.stored) {
                lineage = Lineage::Under(owner);
            }
            child = &owner.stored.body;
        }
        lineage
    }

    pub(super) fn asks_to_queue(&self, job: &Job) -> bool {
        (job.queue.is_some() || self.settings.manage_jobs_without_queue_name)
            && !self.settings.retiring_kinds.contains(&job.kind)
    }

    /// Whether the job ran before the Configuration came to cover it, so that it is left to finish.
    pub(super) fn is_spared(&self, job: &Stored<Job>) -> bool {
        self.settings.spare_jobs_created_until.is_some_and(|until| job.created_at <= until)
            && job.phase == Phase::Running
            && self.workloads.owned_by(job.meta.uid).next().is_none()
    }

    /// Suspends a child that runs while its ancestor is not admitted. The ancestor's own controller resumes it.
    pub(super) fn plan_child(&self, job: &JobEntry) -> Option<Plan> {
        let child = &job.stored;
        let runs = child.phase == Phase::Running && child.ending.is_none() && !child.meta.deleting && !child.external;
        let Lineage::Under(ancestor) = runs.then(|| self.lineage(child))? else { return None };
        // Only we store admissions, so none can exist that has been neither seen nor sent.
        let mut workloads =
            self.workloads.owned_by(ancestor.stored.meta.uid).filter_map(|uid| self.workloads.get(*uid));
        let covered = workloads.any(|entry| {
            let status = &entry.stored.status;
            let runs = status.is(ConditionType::Admitted) || self.runs_on_reservation(entry, ancestor);
            entry.claim.is_some() || (runs && !status.is(ConditionType::Finished))
        });
        if covered || self.is_spared(&ancestor.stored) || self.manages_namespace(&child.meta.namespace) != Some(true) {
            return None;
        }
        let message = format!("Suspended, as its owner {} is not admitted", ancestor.stored.meta.name);
        let event = Event::new(job.target(), Severity::Normal, "Suspended", &message, self.now);
        Some(Plan::step(Lane::Follow, job.target(), Action::SuspendChild).announcing([event]))
    }
}
