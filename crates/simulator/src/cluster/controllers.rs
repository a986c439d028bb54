//! The garbage collector, check controllers, and controllers that run Workloads of their own.

use kuota_engine::Timestamp;
use kuota_lifecycle::record::{CheckStatus, Condition, ConditionType, Kind, Ownership, Workload, WorkloadStatus};

use super::{Cluster, JOB, Key};

impl Cluster {
    /// Deletes the Workload if its job has gone.
    pub fn collect_garbage(&mut self, key: &Key) {
        let workload = self.get::<Workload>(key).filter(|(_, workload)| workload.owner().is_some());
        if workload.is_some_and(|(meta, workload)| self.owner_of(meta, workload).is_none()) {
            self.delete(Kind::Workload, key);
        }
    }

    /// As `kubectl delete --cascade=orphan` does.
    pub fn delete_job_alone(&mut self, key: impl Into<Key>) {
        let Ok(mut job) = self.copy(JOB, key) else { return };
        job.meta.deleting = true;
        let job = self.store(job, false);
        for key in self.workloads_of(&job.meta).map(|(meta, _)| Key::from(meta)).collect::<Vec<_>>() {
            _ = self.edit(key, |workload: &mut Workload| workload.ownership = Ownership::Orphaned);
        }
        self.force_delete(JOB, &job.meta);
    }

    pub fn answer_check(
        &mut self,
        workload: impl Into<Key>,
        check: &str,
        answer: impl FnOnce(&mut CheckStatus),
    ) -> Result<(), String> {
        let since = self.now.whole_seconds();
        self.edit(workload, |workload: &mut Workload| {
            if let Some(check) = workload.status.checks.iter_mut().find(|listed| listed.name == check) {
                check.since = since;
                answer(check);
            }
        })
    }

    /// For a Workload that no job of ours owns: its controller reports ready pods, or gives its quota back.
    pub fn step_foreign_workload(&mut self, key: impl Into<Key>) {
        let now = self.now;
        _ = self.edit(key, |workload: &mut Workload| {
            let foreign = matches!(workload.ownership, Ownership::None | Ownership::Foreign { .. });
            let status = &mut workload.status;
            if !foreign || status.reservation().is_none() || status.is(ConditionType::Finished) {
                return;
            }
            if let Some(eviction) = status.when_true(ConditionType::Evicted).cloned() {
                status.admission = None;
                set(status, ConditionType::QuotaReserved, false, "Pending", now);
                let at_once = matches!(eviction.reason.as_str(), "Preempted" | "NodeFailures");
                set(status, ConditionType::Requeued, at_once, &eviction.reason, now);
                set(status, ConditionType::PodsReady, false, "WaitForStart", now);
                if status.is(ConditionType::Admitted) {
                    set(status, ConditionType::Admitted, false, "NoReservation", now);
                }
            } else if status.is(ConditionType::Admitted) {
                set(status, ConditionType::PodsReady, true, "Started", now);
            }
        });
    }

    pub fn set_condition(&mut self, workload: impl Into<Key>, kind: ConditionType, reason: &str) -> Result<(), String> {
        let now = self.now;
        self.edit(workload, |workload: &mut Workload| set(&mut workload.status, kind, true, reason, now))
    }
}

fn set(status: &mut WorkloadStatus, kind: ConditionType, holds: bool, reason: &str, now: Timestamp) {
    let new = Condition::after(status.condition(kind), holds, reason, "Set by another controller", now, 0);
    match status.conditions.iter_mut().find(|(own, _)| *own == kind) {
        Some((_, old)) => *old = new,
        None => status.conditions.push((kind, new)),
    }
}
