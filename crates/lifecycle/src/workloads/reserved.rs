//! The status of a workload from its reservation until it gives its quota back.

use std::time::Duration;

use kuota_engine::{PodSetAssignment, Shared, Siting};

use super::draft::{Draft, MAXIMUM_TIME_EXCEEDED, WAIT_FOR_RECOVERY, WAIT_FOR_START};
use super::unreserved::{INADMISSIBLE, NEEDS_NO_QUOTA};
use super::{Claim, ON_HOLD, PENDING, evicted};
use crate::agenda::{Lane, doubled};
use crate::record::{Admission, CheckState, ConditionType, Delay, PodSetAdmission, StopPolicy};
use crate::wording::duration_text;
use crate::{PodsReadySettings, Severity};

impl Draft<'_> {
    pub fn reserve(&mut self, claim: &Claim) {
        self.forget_device_trouble();
        self.note_cleared_gates();
        self.requeue();
        let queue = &claim.waiting.standing.queue;
        let pod_sets = claim.assignment.pod_sets.iter().map(admission_of).collect();
        self.status.admission = Some(Shared::new(Admission { queue: queue.clone(), pod_sets, verbatim: None }));
        self.status.requests = None;
        self.inherit_execution_time();
        self.note_proviso(queue, claim.assignment.proviso);
        let message = format!("Quota is reserved in ClusterQueue {queue}");
        self.set_since(ConditionType::QuotaReserved, true, "QuotaReserved", &message, claim.decided_at);
        for kind in [ConditionType::Evicted, ConditionType::Preempted] {
            if let Some(earlier) = self.status.when_true(kind).map(|condition| condition.message.clone()) {
                self.set(kind, false, "QuotaReserved", &format!("Earlier: {earlier}"));
            }
        }
        let queued_at =
            self.status.condition(ConditionType::Requeued).map_or(self.entry.stored.created_at, |c| c.since);
        let waited = duration_text(self.now().since(queued_at));
        self.tell(Severity::Normal, "QuotaReserved", &format!("{message}, after a wait of {waited}"));
        // Without its queue the checks are unknown, and the reservation is cancelled as soon as it is stored.
        if let Some(queue) = self.state.store.cluster_queues.named(queue) {
            self.list_checks(queue);
            self.inherit_worker();
            self.follow_workers();
            self.admit_if_checks_pass();
        }
        self.hurry(Lane::Admit);
    }

    pub fn while_reserved(&mut self) {
        if self.status.is(ConditionType::Evicted) {
            return self.release_if_stopped();
        }
        if self.job.is_some_and(|job| job.stored.on_hold && (job.anchor.is_none() || self.state.has_wound_down(job))) {
            return self.unreserve(ON_HOLD, NEEDS_NO_QUOTA);
        }
        if let Some(preemption) = &self.entry.preemption {
            self.set(ConditionType::Preempted, true, preemption.reason, &preemption.message);
            self.tell(Severity::Normal, "Preempted", &preemption.message);
            self.tell_job(Severity::Warning, "Preempted", &preemption.message);
            let message = format!("Preempted {}", self.state.describe(self.entry.stored.meta.uid));
            self.tell_workload(preemption.preemptor, Severity::Normal, "PreemptedWorkload", &message);
            return self.evict(evicted::PREEMPTED, "", &preemption.message);
        }
        let queue = self
            .status
            .admission
            .as_ref()
            .and_then(|admission| self.state.store.cluster_queues.named(&admission.queue));
        if let Some(queue) = queue {
            self.list_checks(queue);
        }
        if self.job.is_some_and(|job| self.state.has_outgrown_quota(self.entry, job)) {
            let message = "Evicted: pods that had finished run again, and their quota has since gone to others";
            return self.evict(evicted::QUOTA_EXCEEDED, "", message);
        }
        self.follow_requests();
        if self.follow_workers() || self.heed_checks() || self.heed_stop_policies() || self.heed_placement() {
            return;
        }
        self.admit_if_checks_pass();
        self.report_pods();
        if let Some(settings) = &self.state.settings.pods_ready {
            self.enforce_readiness(settings);
        }
        self.enforce_maximum_time();
    }

    fn admit_if_checks_pass(&mut self) {
        let is_placed =
            |admission: &&Shared<Admission>| !admission.pod_sets.iter().any(PodSetAdmission::awaits_placement);
        let Some(queue) = self.status.reservation().filter(is_placed).map(|it| it.queue.clone()) else { return };
        if self.status.is(ConditionType::Admitted)
            || self.status.checks.iter().any(|check| check.state != CheckState::Ready)
        {
            return;
        }
        let message = format!("Admitted by ClusterQueue {queue}");
        self.set(ConditionType::Admitted, true, "Admitted", &message);
        self.tell(Severity::Normal, "Admitted", &message);
        self.hurry(Lane::Admit);
    }

    /// Returns whether a check has turned the workload down.
    fn heed_checks(&mut self) -> bool {
        let said = |state: CheckState, verb: &str| {
            let checks = self.status.checks.iter().filter(|check| check.state == state);
            let sentences = checks.map(|check| match check.message.as_str() {
                "" => format!("admission check {} {verb}", check.name),
                message => format!("admission check {} {verb} ({message})", check.name),
            });
            Some(sentences.collect::<Vec<_>>().join("; ")).filter(|text| !text.is_empty())
        };
        if let Some(message) = said(CheckState::Rejected, "rejected it") {
            self.tell(Severity::Warning, "AdmissionCheckRejected", &format!("Deactivated: {message}"));
            self.doom(evicted::ADMISSION_CHECK, &message);
        } else if let Some(message) = said(CheckState::Retry, "asked for a retry") {
            self.evict(evicted::ADMISSION_CHECK, "", &format!("Evicted: {message}"));
        } else {
            return false;
        }
        true
    }

    /// A stopped queue cancels what is only reserved, and a draining one also evicts what is admitted.
    fn heed_stop_policies(&mut self) -> bool {
        let (workload, store) = (&self.entry.stored, &self.state.store);
        let cluster_name = self.status.admission.as_ref().map(|admission| admission.queue.clone()).unwrap_or_default();
        let local = self.state.local_queue_of(workload).map(|queue| (queue.stop_policy, queue.meta.deleting));
        let cluster = store.cluster_queues.named(&cluster_name).map(|queue| (queue.stop_policy, queue.meta.deleting));
        let queues = [
            ("LocalQueue", workload.queue.clone().unwrap_or_default(), local, evicted::LOCAL_QUEUE_STOPPED),
            ("ClusterQueue", cluster_name, cluster, evicted::CLUSTER_QUEUE_STOPPED),
        ];
        // The pods of a slice's predecessor may outlast the suspension of their job.
        let inherits_pods = self.job.is_some_and(|job| {
            self.state.runs_on_reservation(self.entry, job)
                || (workload.replaces().is_some() && job.stored.has_active_pods)
        });
        let admitted = self.status.is(ConditionType::Admitted) || inherits_pods;
        for (kind, name, state, reason) in queues {
            match (admitted, state) {
                (true, Some((StopPolicy::HoldAndDrain, _))) => {
                    self.evict(reason, "", &format!("{kind} {name} is being drained"))
                }
                (true, _) | (false, Some((StopPolicy::None, false))) => continue,
                (false, None) => self.unreserve(INADMISSIBLE, &format!("{kind} {name} does not exist")),
                (false, Some((_, true))) => self.unreserve(INADMISSIBLE, &format!("{kind} {name} is being deleted")),
                (false, Some(_)) => self.unreserve(INADMISSIBLE, &format!("{kind} {name} is stopped")),
            }
            return true;
        }
        false
    }

    fn enforce_readiness(&mut self, settings: &PodsReadySettings) {
        let Some(admitted_at) = self.status.when_true(ConditionType::Admitted).map(|admitted| admitted.since) else {
            return;
        };
        let (cause, since, patience, what) = match self.status.condition(ConditionType::PodsReady) {
            Some(pods) if pods.holds == Some(true) => return,
            Some(pods) if pods.reason == WAIT_FOR_RECOVERY => {
                (WAIT_FOR_RECOVERY, pods.since, settings.recovery_timeout, "ready again")
            }
            _ => (WAIT_FOR_START, admitted_at, Some(settings.timeout), "ready"),
        };
        let Some(patience) = patience.filter(|patience| self.is_due(since.plus(*patience))) else { return };
        let message = format!("its pods were not all {what} within {}", duration_text(patience));
        let attempt = self.status.requeue_count.unwrap_or(0).saturating_add(1);
        if settings.retry_limit.is_some_and(|limit| attempt > limit) {
            return self.doom("RequeuingLimitExceeded", &format!("{message}, and it has no retries left"));
        }
        let retry_at = self.now().plus(doubled(settings.backoff_base, attempt, settings.backoff_max));
        self.status.requeue_count = Some(attempt);
        self.status.requeue_at = self.status.requeue_at.max(Some(retry_at.whole_seconds()));
        self.evict(evicted::PODS_READY_TIMEOUT, cause, &format!("Evicted: {message}"));
    }

    fn enforce_maximum_time(&mut self) {
        let grows = self.job.is_some_and(|job| self.state.runs_on_reservation(self.entry, job));
        let reserved = self.status.when_true(ConditionType::QuotaReserved).filter(|_| grows);
        let Some(admitted_at) = self.status.when_true(ConditionType::Admitted).or(reserved).map(|it| it.since) else {
            return;
        };
        let seconds = |count: i32| Duration::from_secs(count.max(0).unsigned_abs().into());
        let past = seconds(self.status.past_execution_seconds.unwrap_or(0));
        let own = self.entry.stored.max_execution_seconds.map(seconds);
        let own = own.map(|most| (admitted_at.plus(most.saturating_sub(past)), most));
        let Some((end, most)) = own.or_else(|| self.imposed_limit().map(|(start, most)| (start.plus(most), most)))
        else {
            return;
        };
        let leaving = self.status.is(ConditionType::Evicted) || self.status.is(ConditionType::DeactivationTarget);
        if !leaving && self.is_due(end) {
            let message = format!("it has run for its maximum execution time of {}", duration_text(most));
            self.tell(Severity::Warning, MAXIMUM_TIME_EXCEEDED, &format!("Deactivated: {message}"));
            self.status.past_execution_seconds = None;
            self.doom(MAXIMUM_TIME_EXCEEDED, &message);
        }
    }

    /// Stores the cause of a deactivation first, since `spec.active` takes a write of its own.
    fn doom(&mut self, cause: &str, message: &str) {
        self.set(ConditionType::DeactivationTarget, true, cause, message);
        self.hurry(Lane::Admit);
    }

    /// The second step of an eviction.
    fn release_if_stopped(&mut self) {
        // Of a job's two slices, one is finished first.
        let (state, workload) = (self.state, &self.entry.stored);
        let is_alone = state.successor(workload).or_else(|| state.predecessor(workload)).is_none();
        if is_alone && self.job.is_some_and(|job| self.state.has_wound_down(job)) {
            self.release_if_evicted(&[evicted::PREEMPTED, evicted::NODE_FAILURES, evicted::QUOTA_EXCEEDED]);
        }
    }

    /// After an eviction for one of `passing_reasons`, it is back in line at once.
    pub fn release_if_evicted(&mut self, passing_reasons: &[&str]) {
        let stored = &self.entry.stored.status;
        let Some(eviction) = stored.when_true(ConditionType::Evicted).filter(|_| stored.admission.is_some()) else {
            return;
        };
        let at_once = passing_reasons.contains(&eviction.reason.as_str());
        self.set(ConditionType::Requeued, at_once, &eviction.reason, &eviction.message);
        self.unreserve(PENDING, &eviction.message);
        if eviction.reason.ends_with(MAXIMUM_TIME_EXCEEDED) {
            // Whoever reactivates it grants the whole time anew.
            self.status.past_execution_seconds = None;
        }
    }

    fn unreserve(&mut self, reason: &str, message: &str) {
        self.set(ConditionType::QuotaReserved, false, reason, message);
        (self.status.admission, self.status.unhealthy_nodes) = (None, None);
        self.leave_workers();
        self.withdraw_admission();
        self.hurry(Lane::Follow);
    }

    pub fn withdraw_admission(&mut self) {
        self.forget_proviso();
        let Some(admitted_at) = self.status.when_true(ConditionType::Admitted).map(|admitted| admitted.since) else {
            return;
        };
        let ran = i32::try_from(self.now().since(admitted_at).as_secs()).unwrap_or(i32::MAX);
        self.status.past_execution_seconds = Some(self.status.past_execution_seconds.unwrap_or(0).saturating_add(ran));
        let checks_pass = self.status.checks.iter().all(|check| check.state == CheckState::Ready);
        let reason = if checks_pass { "NoReservation" } else { "NoReservationUnsatisfiedChecks" };
        self.set(ConditionType::Admitted, false, reason, "It has no quota reserved");
    }
}

fn admission_of(assigned: &PodSetAssignment) -> PodSetAdmission {
    let charges = || assigned.charges.iter();
    let is_delayed = match &assigned.siting {
        Siting::Placed(occupancy) => occupancy.placement.pods() < assigned.count,
        siting => *siting == Siting::Delayed,
    };
    PodSetAdmission {
        name: assigned.name.clone(),
        count: Some(assigned.count),
        flavors: charges().map(|charge| (charge.resource.clone(), charge.flavor.clone())).collect(),
        usage: charges().map(|charge| (charge.resource.clone(), charge.amount)).collect(),
        placement: assigned.siting.occupancy().map(|occupancy| occupancy.placement.clone()),
        delay: is_delayed.then_some(Delay::Pending),
    }
}
