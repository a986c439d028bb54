//! What a QueuePolicy adds to a queue, and the terms that it sets for a run.

use std::time::Duration;

use crate::{Name, Period, Timestamp};

/// With the default, a queue decides as it does in Kueue.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rules {
    /// How long a run is safe from the workloads of its own queue.
    pub safe_within_queue: Duration,
    /// How long it is safe from those of other queues.
    pub safe_from_reclaim: Duration,
    /// How long a workload waits before it may get a reservation. With this, the queue is never strict.
    pub reserve_after: Option<Duration>,
    pub default_time_limit: Option<Duration>,
    pub longest_time_limit: Option<Duration>,
    pub budget: Option<Budget>,
}

/// What each local queue may hold, over time, in one period.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Budget {
    pub period: Period,
    /// By resource, in units of an [`Amount`](crate::Amount) times seconds.
    pub allowances: Vec<(Name, i128)>,
    pub when_spent: WhenSpent,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum WhenSpent {
    #[default]
    Wait,
    /// New work stands last in line, preempts nothing, and yields first.
    Preemptible,
}

/// The longest that a run may last, in whole seconds. It is a quarter the size of an `Option<Duration>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TimeLimit(u32);

/// What a queue's rules attach to one admission.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Proviso {
    /// For a workload that has none of its own.
    pub time_limit: TimeLimit,
    pub over_budget: bool,
}

/// The terms on which a workload holds its quota.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Run {
    /// Its admission or, until then, its reservation.
    pub started_at: Timestamp,
    pub time_limit: TimeLimit,
    pub over_budget: bool,
}

impl Rules {
    pub fn guarantees(&self) -> bool {
        !(self.safe_within_queue.is_zero() && self.safe_from_reclaim.is_zero())
    }

    /// For a workload that has no limit of its own.
    pub fn imposed_time_limit(&self) -> TimeLimit {
        self.default_time_limit.or(self.longest_time_limit).into()
    }

    /// The ceiling, if this limit is above it.
    pub(crate) fn ceiling_below(&self, own: TimeLimit) -> Option<Duration> {
        self.longest_time_limit.filter(|&longest| own.get().is_some_and(|own| own > longest))
    }

    /// When a run may first be preempted: from within its queue, and from outside.
    pub fn safe_until(&self, run: Run) -> [Timestamp; 2] {
        let spans = if run.over_budget { Default::default() } else { [self.safe_within_queue, self.safe_from_reclaim] };
        spans.map(|span| if span.is_zero() { Timestamp::from_millis(i64::MIN) } else { run.started_at.plus(span) })
    }
}

impl TimeLimit {
    pub const NONE: Self = Self(u32::MAX);

    pub fn get(self) -> Option<Duration> {
        (self != Self::NONE).then(|| Duration::from_secs(self.0.into()))
    }

    pub fn or(self, other: Self) -> Self {
        if self == Self::NONE { other } else { self }
    }
}

impl Default for TimeLimit {
    fn default() -> Self {
        Self::NONE
    }
}

impl From<Option<Duration>> for TimeLimit {
    fn from(limit: Option<Duration>) -> Self {
        limit.and_then(|limit| limit.as_secs().try_into().ok()).map_or(Self::NONE, Self)
    }
}

impl Proviso {
    /// `own` is the workload's own limit.
    pub fn run(self, own: TimeLimit, started_at: Timestamp) -> Run {
        let (time_limit, over_budget) = (own.or(self.time_limit), self.over_budget);
        Run { started_at: started_at.whole_seconds(), time_limit, over_budget }
    }
}

impl Run {
    pub fn ends_by(self) -> Option<Timestamp> {
        self.time_limit.get().map(|limit| self.started_at.plus(limit))
    }
}
