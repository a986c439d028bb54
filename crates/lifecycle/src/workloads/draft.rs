//! A Workload's next status, built up step by step, with the Events that go with it.

use std::time::Duration;

use kuota_engine::{Name, Timestamp, Uid};

use super::{LONGEST_MESSAGE, WorkloadEntry, evicted};
use crate::agenda::{Lane, Plan};
use crate::jobs::JobEntry;
use crate::record::{
    CheckRule, CheckState, CheckStatus, ClusterQueue, Condition, ConditionType, EvictionCount, Kind, WorkloadStatus,
};
use crate::wording::clipped;
use crate::{Action, Event, Lifecycle, Severity, Target};

pub(super) const MAXIMUM_TIME_EXCEEDED: &str = "MaximumExecutionTimeExceeded";
pub(super) const WAIT_FOR_START: &str = "WaitForStart";
pub(super) const WAIT_FOR_RECOVERY: &str = "WaitForRecovery";

pub(super) struct Draft<'a> {
    pub state: &'a Lifecycle,
    pub entry: &'a WorkloadEntry,
    pub job: Option<&'a JobEntry>,
    pub status: WorkloadStatus,
    lane: Lane,
    events: Vec<Event>,
    wake: Option<Timestamp>,
}

impl Lifecycle {
    /// Everything that can be said in one write is said in one write.
    pub(super) fn plan_status(&self, entry: &WorkloadEntry, job: Option<&JobEntry>) -> Plan {
        let mut draft = Draft::new(self, entry, job);
        match entry.claim.as_deref() {
            Some(claim) => draft.reserve(claim),
            None => {
                draft.honour_retry_delay();
                draft.evict_if_deactivated();
                if entry.stored.status.reservation().is_some() {
                    draft.while_reserved();
                } else if !draft.while_unreserved() {
                    return Plan::default();
                }
            }
        }
        draft.report_pods();
        draft.into_plan()
    }
}

impl<'a> Draft<'a> {
    pub fn new(state: &'a Lifecycle, entry: &'a WorkloadEntry, job: Option<&'a JobEntry>) -> Self {
        Self {
            state,
            entry,
            job,
            status: entry.stored.status.clone(),
            lane: Lane::Report,
            events: Vec::new(),
            wake: None,
        }
    }

    pub fn into_plan(self) -> Plan {
        let stored = &self.entry.stored;
        if self.status == stored.status {
            return Plan::default().waking_by(self.wake);
        }
        let action =
            Action::SetWorkloadStatus { stored: Box::new(stored.status.clone()), wanted: Box::new(self.status) };
        Plan::step(self.lane, Target::new(Kind::Workload, &stored.meta), action)
            .announcing(self.events)
            .waking_by(self.wake)
    }

    pub fn now(&self) -> Timestamp {
        self.state.now
    }

    /// Whether `at` has come. If not, the workload is looked at again then.
    pub fn is_due(&mut self, at: Timestamp) -> bool {
        if at > self.now() {
            self.wake = Some(self.wake.map_or(at, |wake| wake.min(at)));
        }
        at <= self.now()
    }

    pub fn hurry(&mut self, lane: Lane) {
        self.lane = self.lane.min(lane);
    }

    /// Returns whether the condition says something new.
    pub fn set(&mut self, kind: ConditionType, holds: bool, reason: &str, message: &str) -> bool {
        self.set_since(kind, holds, reason, message, self.now())
    }

    pub fn set_since(&mut self, kind: ConditionType, holds: bool, reason: &str, message: &str, at: Timestamp) -> bool {
        let (message, generation) = (clipped(message, LONGEST_MESSAGE), self.entry.stored.meta.generation);
        let new = Condition::after(self.status.condition(kind), holds, reason, &message, at, generation);
        match self.status.conditions.iter_mut().find(|(own, _)| *own == kind) {
            Some((_, old)) => std::mem::replace(old, new) != *old,
            None => {
                self.status.conditions.push((kind, new));
                true
            }
        }
    }

    pub fn tell(&mut self, severity: Severity, reason: &str, message: &str) {
        let about = Target::new(Kind::Workload, &self.entry.stored.meta);
        self.events.push(Event::new(about, severity, reason, message, self.now()));
    }

    pub fn tell_workload(&mut self, uid: Uid, severity: Severity, reason: &str, message: &str) {
        let about = self.state.workloads.get(uid).map(|entry| Target::new(Kind::Workload, &entry.stored.meta));
        self.events.extend(about.map(|about| Event::new(about, severity, reason, message, self.state.now)));
    }

    pub fn tell_job(&mut self, severity: Severity, reason: &str, message: &str) {
        self.events.extend(self.job.map(|job| Event::new(job.target(), severity, reason, message, self.state.now)));
    }

    /// The first step of an eviction. The quota stays charged until the second.
    pub fn evict(&mut self, reason: &str, cause: &str, message: &str) {
        let due_to_cause = reason == evicted::DEACTIVATED && !cause.is_empty();
        let full_reason =
            if due_to_cause { format!("{}{cause}", evicted::DEACTIVATED_DUE_TO) } else { reason.to_owned() };
        self.set(ConditionType::Evicted, true, &full_reason, message);
        (self.status.cluster, self.status.nominated, self.status.unhealthy_nodes) = (None, None, None);
        let now = self.now().whole_seconds();
        for check in self.status.checks.iter_mut().filter(|check| check.state != CheckState::Pending) {
            *check = CheckStatus {
                message: format!("Starts again after an eviction; it was {:?}", check.state).into(),
                requeue_after_seconds: check.requeue_after_seconds,
                retry_count: (check.state == CheckState::Retry)
                    .then(|| check.retry_count.unwrap_or(0).saturating_add(1)),
                ..pending_check(&check.name, now)
            };
        }
        match self.status.evictions.iter_mut().find(|counted| counted.reason == reason && counted.cause == cause) {
            Some(counted) => counted.count = counted.count.saturating_add(1),
            None => self.status.evictions.push(EvictionCount { reason: reason.into(), cause: cause.into(), count: 1 }),
        }
        if self.status.admission.is_some() {
            self.tell(Severity::Normal, &format!("EvictedDueTo{full_reason}"), message);
        }
        self.hurry(Lane::Admit);
    }

    fn evict_if_deactivated(&mut self) {
        if !self.entry.stored.deactivated {
            return;
        }
        if !self.status.is(ConditionType::Evicted) {
            match self.status.when_true(ConditionType::DeactivationTarget).cloned() {
                Some(cause) => {
                    self.evict(evicted::DEACTIVATED, &cause.reason, &format!("Deactivated: {}", cause.message))
                }
                None => self.evict(evicted::DEACTIVATED, "", "Deactivated: spec.active was set to false"),
            }
        }
        self.status.conditions.retain(|(kind, _)| *kind != ConditionType::DeactivationTarget);
        (self.status.requeue_count, self.status.requeue_at) = (None, None);
    }

    /// A check that asks for a retry may say how long to wait first. The latest such time holds.
    pub fn honour_retry_delay(&mut self) {
        let retrying = self.status.checks.iter().filter(|check| check.state == CheckState::Retry);
        let ends = retrying
            .filter_map(|check| Some(check.since.plus(Duration::from_secs(check.requeue_after_seconds?.into()))));
        let latest = ends.max().filter(|at| *at > self.now());
        self.status.requeue_at = self.status.requeue_at.max(latest);
    }

    /// Lists exactly the checks that apply: those of the assigned flavors, or before that, those of every flavor.
    pub fn list_checks(&mut self, queue: &ClusterQueue) {
        let applies = |rule: &&CheckRule| match self.status.reservation() {
            Some(admission) => {
                admission.pod_sets.iter().flat_map(|set| &set.flavors).any(|(_, flavor)| rule.applies_to(flavor))
            }
            None => queue.flavors().all(|flavor| rule.applies_to(flavor)),
        };
        let mut names: Vec<&Name> = queue.checks.iter().filter(applies).map(|rule| &rule.check).collect();
        names.sort();
        names.dedup();
        let listed = |name: &Name| self.status.checks.iter().find(|check| check.name == *name);
        if names.len() == self.status.checks.len() && names.iter().all(|name| listed(name).is_some()) {
            return;
        }
        let now = self.now().whole_seconds();
        self.status.checks =
            names.iter().map(|name| listed(name).cloned().unwrap_or_else(|| pending_check(name, now))).collect();
    }

    /// Keeps PodsReady true to the job. For a workload of another controller, that controller does.
    pub fn report_pods(&mut self) {
        let (Some(job), Some(settings)) = (self.job, &self.state.settings.pods_ready) else { return };
        let Some(pods_ready) = self.state.are_covered_pods_ready(self.entry, job) else { return };
        let before = self.status.condition(ConditionType::PodsReady);
        let was_lost = before.is_some_and(|before| before.reason == WAIT_FOR_RECOVERY);
        let was_ready = before.is_some_and(|before| before.holds == Some(true));
        let (ready, reason, message) = match (self.status.is(ConditionType::Admitted), pods_ready) {
            (true, true) if was_ready => return,
            (true, true) if was_lost => (true, "Recovered", "Every pod is ready again"),
            (true, true) => (true, "Started", "Every pod is ready"),
            (true, false) if was_ready || was_lost => (false, WAIT_FOR_RECOVERY, "A pod is no longer ready"),
            _ => (false, WAIT_FOR_START, "Its pods are not all ready yet"),
        };
        if before.is_some_and(|before| before.holds == Some(ready) && before.reason == reason) {
            return;
        }
        self.set(ConditionType::PodsReady, ready, reason, message);
        if ready && settings.block_admission {
            self.hurry(Lane::Follow);
        }
    }
}

pub(super) fn pending_check(name: &Name, since: Timestamp) -> CheckStatus {
    CheckStatus {
        name: name.clone(),
        state: CheckState::Pending,
        message: Name::default(),
        since,
        requeue_after_seconds: None,
        retry_count: None,
        pod_set_updates: None,
        grant: None,
    }
}
