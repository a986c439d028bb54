//! A Workload's status: every field that the `kueue-admission` manager applies, and the few others that are read.

use kuota_engine::{Amount, Name, Placement, Shared, Timestamp};

use super::{Grant, Verbatim};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct WorkloadStatus {
    pub conditions: Vec<(ConditionType, Condition)>,
    pub admission: Option<Shared<Admission>>,
    pub checks: Vec<CheckStatus>,
    pub requeue_count: Option<u32>,
    pub requeue_at: Option<Timestamp>,
    pub past_execution_seconds: Option<i32>,
    pub evictions: Vec<EvictionCount>,
    /// What each pod set would be charged. Shown only while it waits.
    pub requests: Option<Shared<Vec<PodSetRequests>>>,
    /// The worker that runs it.
    pub cluster: Option<Name>,
    /// The workers that are offered it until then. Never empty.
    pub nominated: Option<Shared<Vec<Name>>>,
    /// The hosts of its placement that are to be replaced. Never empty.
    pub unhealthy_nodes: Option<Shared<Vec<Name>>>,
    /// Written under a manager of its own.
    pub reclaimable: Vec<(Name, u32)>,
    /// The WaitingForReplacementPods condition, which also has a manager of its own.
    pub replacement: Option<Condition>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConditionType {
    QuotaReserved,
    Admitted,
    PodsReady,
    Evicted,
    Preempted,
    Requeued,
    DeactivationTarget,
    Finished,
    /// This and the next two are the terms of a run under a QueuePolicy.
    TimeLimited,
    OverBudget,
    Continued,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Condition {
    /// `None` stands for `Unknown`.
    pub holds: Option<bool>,
    pub reason: Name,
    pub message: Name,
    pub since: Timestamp,
    pub generation: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Admission {
    pub queue: Name,
    pub pod_sets: Vec<PodSetAdmission>,
    /// The admission as stored, which must be applied again unchanged but for its placements. A new one has none.
    pub verbatim: Option<Verbatim>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PodSetAdmission {
    pub name: Name,
    /// With `None`, the count in the spec.
    pub count: Option<u32>,
    /// Resource and flavor.
    pub flavors: Vec<(Name, Name)>,
    pub usage: Vec<(Name, Amount)>,
    pub placement: Option<Shared<Placement>>,
    pub delay: Option<Delay>,
}

/// How far a placement has come that waits for admission checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Delay {
    Pending,
    Ready,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PodSetRequests {
    pub name: Name,
    pub resources: Vec<(Name, Amount)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CheckStatus {
    pub name: Name,
    pub state: CheckState,
    pub message: Name,
    pub since: Timestamp,
    pub requeue_after_seconds: Option<u32>,
    pub retry_count: Option<u32>,
    pub pod_set_updates: Option<Verbatim>,
    /// New pod set updates, which are read back as `pod_set_updates`.
    pub grant: Option<Box<Grant>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckState {
    Pending,
    Ready,
    Retry,
    Rejected,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EvictionCount {
    pub reason: Name,
    pub cause: Name,
    pub count: u32,
}

impl WorkloadStatus {
    pub fn condition(&self, wanted: ConditionType) -> Option<&Condition> {
        self.conditions.iter().find(|(kind, _)| *kind == wanted).map(|(_, condition)| condition)
    }

    pub fn when_true(&self, kind: ConditionType) -> Option<&Condition> {
        self.condition(kind).filter(|condition| condition.holds == Some(true))
    }

    pub fn when_false(&self, kind: ConditionType) -> Option<&Condition> {
        self.condition(kind).filter(|condition| condition.holds == Some(false))
    }

    pub fn is(&self, kind: ConditionType) -> bool {
        self.when_true(kind).is_some()
    }

    pub fn nominees(&self) -> &[Name] {
        self.nominated.as_deref().map_or(&[], Vec::as_slice)
    }

    pub fn is_unhealthy(&self, host: &Name) -> bool {
        self.unhealthy_nodes.as_ref().is_some_and(|hosts| hosts.contains(host))
    }

    /// The admission, if its quota is reserved.
    pub fn reservation(&self) -> Option<&Shared<Admission>> {
        self.admission.as_ref().filter(|_| self.is(ConditionType::QuotaReserved))
    }
}

impl PodSetAdmission {
    pub fn awaits_placement(&self) -> bool {
        // A slice keeps the places of the pods that run while it waits for more.
        let is_whole = |placement: &Placement| self.count.is_none_or(|count| placement.pods() >= count);
        self.delay == Some(Delay::Pending) && !self.placement.as_deref().is_some_and(is_whole)
    }
}

impl Condition {
    /// What follows `previous`. It is `previous` itself if it says the same, and keeps its time unless it flips.
    pub fn after(
        previous: Option<&Self>,
        holds: bool,
        reason: &str,
        message: &str,
        now: Timestamp,
        generation: i64,
    ) -> Self {
        let unflipped = previous.filter(|previous| previous.holds == Some(holds));
        match unflipped {
            Some(previous) if previous.reason == reason && previous.message == message => previous.clone(),
            _ => Self {
                holds: Some(holds),
                reason: reason.into(),
                message: message.into(),
                since: unflipped.map_or(now.whole_seconds(), |previous| previous.since),
                generation,
            },
        }
    }
}
