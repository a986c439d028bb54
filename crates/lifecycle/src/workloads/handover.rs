//! How a slice of an elastic job ends while its job goes on.

use super::draft::Draft;
use super::{WorkloadEntry, evicted};
use crate::agenda::{Lane, Plan};
use crate::jobs::JobEntry;
use crate::record::{ConditionType, OUT_OF_SYNC, SLICE_REPLACED, Workload};
use crate::{Lifecycle, Severity};

impl Lifecycle {
    /// `None` unless the slice's successor has quota, which from then on covers its pods.
    pub(super) fn plan_replacement(&self, entry: &WorkloadEntry) -> Option<Plan> {
        let new = self.replacement_of(&entry.stored)?;
        Some(self.retire(entry, SLICE_REPLACED, &format!("Workload {} has taken its place", new.stored.meta.name)))
    }

    /// For a slice that is neither its job's current one nor the next.
    pub(super) fn plan_stray(&self, entry: &WorkloadEntry) -> Plan {
        self.retire(entry, OUT_OF_SYNC, "Its job has another slice")
    }

    /// `None` unless one of a job's two slices has been evicted or deactivated, which leaves room for only one.
    pub(super) fn plan_parting(&self, entry: &WorkloadEntry, job: &JobEntry) -> Option<Plan> {
        let workload = &entry.stored;
        if self.predecessor(workload).is_some() && !entry.has_quota() {
            return self.plan_giving_up(entry);
        }
        let new = self.successor(workload).filter(|new| !new.stored.deactivated && !new.stored.meta.deleting)?;
        (hands_over(workload) && self.has_wound_down(job)).then(|| {
            let message = format!("It was preempted, and Workload {} waits in its place", new.stored.meta.name);
            self.retire(entry, SLICE_REPLACED, &message)
        })
    }

    /// `None` unless the slice waits in vain. Its predecessor keeps its quota until it has gone.
    pub(super) fn plan_giving_up(&self, entry: &WorkloadEntry) -> Option<Plan> {
        let old = &self.predecessor(&entry.stored).filter(|_| !entry.has_quota())?.stored;
        let why = match entry.stored.deactivated {
            true => "It was deactivated, so its job keeps its present size",
            false if old.status.is(ConditionType::Evicted) && !hands_over(old) => {
                "The slice that it grew on was evicted"
            }
            false => return None,
        };
        Some(self.retire(entry, OUT_OF_SYNC, why))
    }

    fn retire(&self, entry: &WorkloadEntry, reason: &str, message: &str) -> Plan {
        let mut draft = Draft::new(self, entry, None);
        draft.set(ConditionType::Finished, true, reason, message);
        draft.tell(Severity::Normal, reason, message);
        draft.hurry(Lane::Follow);
        draft.into_plan()
    }
}

impl Draft<'_> {
    /// A job's time does not start again when it grows.
    pub fn inherit_execution_time(&mut self) {
        let old = self.entry.stored.max_execution_seconds.and_then(|_| self.state.predecessor(&self.entry.stored));
        let Some(old) = old.map(|old| &old.stored.status) else { return };
        let running = old.when_true(ConditionType::Admitted).map_or(0, |it| self.now().since(it.since).as_secs());
        let spent = old.past_execution_seconds.unwrap_or(0).saturating_add(running.try_into().unwrap_or(i32::MAX));
        self.status.past_execution_seconds = Some(spent).filter(|spent| *spent > 0);
    }
}

/// Whether an evicted slice leaves the line to its successor. It stays if it has something that the job must not
/// shed by growing: a deactivation, a back-off, or time that it has used up.
fn hands_over(old: &Workload) -> bool {
    let is_preempted = old.status.when_true(ConditionType::Evicted).is_some_and(|it| it.reason == evicted::PREEMPTED);
    is_preempted && !old.deactivated && old.max_execution_seconds.is_none()
}
