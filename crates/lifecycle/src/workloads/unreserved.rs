//! The status of a workload that has no quota: its way back into line, and why it waits.

use std::time::Duration;

use kuota_engine::{PodSetShape, Shared};

use super::draft::Draft;
use super::line::Bar;
use super::{Excuse, ON_HOLD, PENDING};
use crate::Severity;
use crate::agenda::Lane;
use crate::record::{ConditionType, PodSetRequests};

pub(super) const INADMISSIBLE: &str = "Inadmissible";
pub(super) const PREDECESSOR_UNPLACED: &str = "the slice that it replaces has no place on the nodes yet";
pub(super) const NEEDS_NO_QUOTA: &str = "Its job needs no quota for now";
const GATED: &str = "AdmissionGated";
const SHORTEST_REWORDING_GAP: Duration = Duration::from_secs(5);
const LONGEST_REWORDING_GAP: Duration = Duration::from_secs(60);

impl Draft<'_> {
    /// Returns false while the engine has yet to judge the workload, since it may be admitted in the same write.
    pub fn while_unreserved(&mut self) -> bool {
        (self.status.admission, self.status.unhealthy_nodes) = (None, None);
        if self.status.is(ConditionType::QuotaReserved) {
            self.set(ConditionType::QuotaReserved, false, PENDING, "Its reservation named no ClusterQueue");
        }
        if self.status.cluster.is_some() {
            self.leave_workers();
        }
        self.withdraw_admission();
        if !self.entry.stored.deactivated {
            self.requeue();
        }
        let local = self.state.local_queue_of(&self.entry.stored);
        if let Some(queue) = local.and_then(|local| self.state.store.cluster_queues.named(&local.cluster_queue)) {
            self.list_checks(queue);
        }
        let was_held = self.status.when_false(ConditionType::QuotaReserved).is_some_and(|said| said.reason == ON_HOLD);
        if let Some(job) = self.job.filter(|job| job.stored.on_hold != was_held) {
            let (reason, message) =
                if job.stored.on_hold { (ON_HOLD, NEEDS_NO_QUOTA) } else { (PENDING, "Its job needs quota again") };
            self.set(ConditionType::QuotaReserved, false, reason, message);
            self.hurry(Lane::Enter);
            return true;
        }
        if self.note_cleared_gates() {
            self.set(ConditionType::QuotaReserved, false, PENDING, "Its admission gates are gone");
            self.hurry(Lane::Enter);
            return true;
        }
        match (self.state.place_in_line(self.entry), &self.entry.verdict) {
            (Ok(waiting), Some(verdict)) => {
                self.forget_device_trouble();
                self.status.requests = Some(Shared::new(waiting.shape.pod_sets.iter().map(requests_of).collect()));
                if !self.defers_rewording(verdict) {
                    self.excuse(verdict);
                }
            }
            (Ok(_), None) => return false,
            (Err(bar), _) => {
                if let Some(excuse) = self.excuse_for(&bar) {
                    self.excuse(&excuse);
                }
                if let Bar::Devices(trouble) = &bar {
                    self.set(ConditionType::Requeued, false, INADMISSIBLE, &trouble.message);
                }
            }
        }
        true
    }

    /// In a busy cohort the reason changes with every start and end, and each rewording is a write and two Events.
    fn defers_rewording(&mut self, verdict: &Excuse) -> bool {
        let stored = &self.entry.stored.status;
        let reworded = stored.when_false(ConditionType::QuotaReserved);
        let reworded = reworded.filter(|said| said.reason == verdict.reason && said.message != verdict.message);
        let Some((said, stored_at)) = reworded.zip(self.entry.verdict_stored_at) else { return false };
        let gap = (stored_at.since(said.since) / 2).clamp(SHORTEST_REWORDING_GAP, LONGEST_REWORDING_GAP);
        self.status == *stored && !self.is_due(stored_at.plus(gap))
    }

    pub fn forget_device_trouble(&mut self) {
        self.status.conditions.retain(|(kind, said)| *kind != ConditionType::Requeued || said.reason != INADMISSIBLE);
    }

    /// Returns whether its status still blames gates that are gone.
    pub fn note_cleared_gates(&mut self) -> bool {
        let was_gated = self.status.when_false(ConditionType::QuotaReserved).is_some_and(|said| said.reason == GATED);
        let cleared = was_gated && self.entry.stored.gates.is_none();
        if cleared {
            self.tell(Severity::Normal, "AdmissionGateCleared", "Its admission gates are gone, so it joins the line");
        }
        cleared
    }

    /// Lifts whatever an eviction put in its way, once the cause has passed.
    pub fn requeue(&mut self) {
        if let Some(at) = self.status.requeue_at {
            if !self.is_due(at) {
                return;
            }
            self.status.requeue_at = None;
            self.hurry(Lane::Enter);
        }
        let Some((reason, message)) = self.state.readmittance(&self.entry.stored) else { return };
        self.set(ConditionType::Requeued, true, reason, message);
        self.hurry(Lane::Enter);
    }

    fn excuse_for(&self, bar: &Bar) -> Option<Excuse> {
        let namespace = &self.entry.stored.meta.namespace;
        let (reason, message) = match bar {
            Bar::Withdrawn | Bar::Unsettled => return None,
            Bar::Outgrown(why) => (INADMISSIBLE, format!("it cannot be updated to match its job: {why}")),
            Bar::NodesUnknown(why) | Bar::UsageUnknown(why) => (INADMISSIBLE, why.to_string()),
            Bar::PredecessorUnplaced => (INADMISSIBLE, PREDECESSOR_UNPLACED.to_owned()),
            Bar::Devices(trouble) => (INADMISSIBLE, trouble.message.clone()),
            Bar::Gated(gates) => (GATED, format!("held back by the admission gates {gates}")),
            Bar::Unmanaged => {
                (INADMISSIBLE, "its job has no queue label any more, or its namespace is not managed".to_owned())
            }
            Bar::NoQueueName => {
                (INADMISSIBLE, "it names no LocalQueue; set the label kueue.x-k8s.io/queue-name".to_owned())
            }
            Bar::LocalQueueMissing(name) => {
                (INADMISSIBLE, format!("LocalQueue {name} does not exist in namespace {namespace}"))
            }
            Bar::LocalQueueStopped(name) => (INADMISSIBLE, format!("LocalQueue {name} is stopped")),
            Bar::ClusterQueueMissing(name) => (INADMISSIBLE, format!("ClusterQueue {name} does not exist")),
            Bar::ClusterQueueInactive(name) => {
                (INADMISSIBLE, format!("ClusterQueue {name} {}", self.state.queues.inactivity(name)?.message))
            }
            Bar::BackingOff => {
                // The message of its eviction says more, unless something else has been said since.
                let said = self.status.when_false(ConditionType::QuotaReserved)?;
                let waits = self.status.requeue_at.is_some() && said.reason != PENDING;
                return waits
                    .then(|| Excuse { reason: PENDING, message: "waits until status.requeueState.requeueAt".into() });
            }
        };
        Some(Excuse { reason, message: message.into() })
    }

    /// Says why it waits, on the job too, which is where people look.
    fn excuse(&mut self, Excuse { reason, message }: &Excuse) {
        if !self.set(ConditionType::QuotaReserved, false, reason, message) {
            return;
        }
        let (on_workload, on_job) = match *reason {
            GATED => ((Severity::Normal, GATED), Severity::Normal),
            INADMISSIBLE => ((Severity::Warning, PENDING), Severity::Warning),
            _ => ((Severity::Warning, PENDING), Severity::Normal),
        };
        self.tell(on_workload.0, on_workload.1, message);
        self.tell_job(on_job, on_workload.1, message);
    }
}

fn requests_of(set: &PodSetShape) -> PodSetRequests {
    let resources = set.requests.iter().map(|(name, each)| (name.clone(), each.times(set.count))).collect();
    PodSetRequests { name: set.name.clone(), resources }
}
