//! What has happened in each queue and cohort, kept for as long as that exists.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use kuota_engine::{Decision, Name, Uid};

use super::{Distribution, LATENCY_BOUNDS};
use crate::Lifecycle;
use crate::record::{Kind, Stored, Workload};

const WAIT_BOUNDS: &[f64] =
    &[1.0, 2.5, 5.0, 10.0, 20.0, 40.0, 80.0, 160.0, 320.0, 640.0, 1280.0, 2560.0, 5120.0, 10240.0, 20480.0, 40960.0];
/// Only the wait for admission in a ClusterQueue has all of them.
const USUAL_WAIT_BUCKETS: usize = 14;
const CREATION_BOUNDS: &[f64] = &[0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 1.28, 2.56, 5.12, 10.24];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Cluster,
    /// With an empty name, it stands for the workloads that finished without a reservation.
    ClusterQueue(Name),
    /// Namespace and name.
    LocalQueue(Name, Name),
    Cohort(Name),
}

/// Something that happens, and the span that is noted each time. `class` is the workload's priority class.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Measure {
    /// A round that decided something, and the work that it took.
    Attempt { admitted: bool },
    /// From a job's creation to its Workload's.
    Creation { job_kind: Name },
    /// From joining the line.
    Reservation { class: Name },
    /// From joining the line.
    Admission { class: Name },
    /// From the reservation to the admission.
    Checks { class: Name },
    /// From joining the line until every pod is ready.
    Readiness { class: Name },
    /// From the admission until every pod is ready.
    Startup { class: Name },
    /// From the admission until a pod's gate is lifted.
    Ungating { in_group: bool },
    /// It has no span.
    Finish { class: Name },
    /// A slice is finished as its successor gets quota. It has no span.
    Replacement,
    /// It has no span.
    Eviction { why: Why, class: Name },
    /// A workload's first eviction for this reason and cause.
    FirstEviction { why: Why, class: Name },
    /// From every pod being ready to the eviction.
    Uptime { why: Why },
    /// From the eviction until the quota is free.
    Release { reason: Name },
    /// In the preemptor's ClusterQueue.
    Preemption { rule: Name },
    /// A copy is made in a worker. It has no span.
    Offer { worker: Name },
    /// A worker has been given the job. It has no span.
    Delivery { worker: Name },
}

/// Of an eviction. The cause is empty where the reason says it all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Why {
    pub reason: Name,
    pub cause: Name,
}

impl Measure {
    /// Empty if it is only counted.
    pub fn bounds(&self, subject: &Subject) -> &'static [f64] {
        match (self, subject) {
            (Self::Finish { .. } | Self::Eviction { .. } | Self::FirstEviction { .. } | Self::Preemption { .. }, _)
            | (Self::Replacement | Self::Offer { .. } | Self::Delivery { .. }, _)
            | (_, Subject::Cohort(_)) => &[],
            (Self::Attempt { .. } | Self::Ungating { .. }, _) => LATENCY_BOUNDS,
            (Self::Creation { .. }, _) => CREATION_BOUNDS,
            (Self::Admission { .. }, Subject::ClusterQueue(_)) => WAIT_BOUNDS,
            _ => &WAIT_BOUNDS[..USUAL_WAIT_BUCKETS],
        }
    }
}

/// Shared with a census, and copied only if it changes while that is in use.
pub type Series = Arc<Vec<(Measure, Distribution)>>;

/// What one `Lifecycle` leaves to the next, so that counting goes on without a gap.
#[derive(Debug, Default)]
pub struct Handover {
    pub(super) totals: BTreeMap<Subject, Series>,
    pub(super) events_dropped: u64,
    /// The Workloads that a write may have changed since, each with the ClusterQueue of its preemptor.
    unconfirmed: Vec<(Stored<Workload>, Option<Name>)>,
}

#[derive(Debug, Default)]
pub(crate) struct Books {
    pub(super) kept: Handover,
    /// The Workloads whose status has been written, and has not changed yet.
    pub awaited: BTreeSet<Uid>,
    /// Rounds that have yet to be timed: those that admitted nothing, and those that did.
    untimed: [u32; 2],
    /// The objects that are ignored because they cannot be read.
    pub unreadable: BTreeSet<(Kind, Uid)>,
}

impl Books {
    pub fn count_round(&mut self, decisions: &[Decision]) {
        let admitted = decisions.iter().any(|decision| matches!(decision, Decision::Reserve { .. }));
        let untimed = &mut self.untimed[usize::from(admitted)];
        *untimed = untimed.saturating_add(u32::from(!decisions.is_empty()));
    }
}

impl Lifecycle {
    /// Call it once none of its writes can land any more.
    pub fn hand_over_totals(&mut self) -> Handover {
        let mut kept = std::mem::take(&mut self.books.kept);
        kept.events_dropped += self.outbox.dropped + std::iter::from_fn(|| self.outbox.pop()).count() as u64;
        let awaited = std::mem::take(&mut self.books.awaited).into_iter().filter_map(|uid| self.workloads.get(uid));
        kept.unconfirmed
            .extend(awaited.map(|entry| (entry.stored.clone(), entry.preemption.as_ref().map(|it| it.queue.clone()))));
        kept
    }

    /// Call it before [`lead`](Self::lead).
    pub fn take_over_totals(&mut self, kept: Handover) {
        self.books.kept = kept;
    }

    /// Shares `spent` out among the rounds played since the last call, since no clock is read between them.
    pub fn time_rounds(&mut self, spent: Duration) {
        let [fruitless, fruitful] = std::mem::take(&mut self.books.untimed);
        for round in 0..fruitless.saturating_add(fruitful) {
            let each = spent / fruitless.saturating_add(fruitful);
            self.note(Subject::Cluster, &Measure::Attempt { admitted: round < fruitful }, each);
        }
    }

    /// Counts what landed between two lifecycles, and drops what went meanwhile.
    pub(crate) fn resume_totals(&mut self) {
        let totals = std::mem::take(&mut self.books.kept.totals);
        self.books.kept.totals = totals.into_iter().filter(|(subject, _)| self.is_measured(subject)).collect();
        // A rate of one result over all attempts needs both from the start.
        let attempts = [false, true].map(|admitted| (Measure::Attempt { admitted }, Distribution::default()));
        self.books.kept.totals.entry(Subject::Cluster).or_insert_with(|| Arc::new(attempts.into()));
        for (old, preempting_queue) in std::mem::take(&mut self.books.kept.unconfirmed) {
            self.observe_change(&old, preempting_queue);
        }
    }

    pub(crate) fn forget_if_gone(&mut self, subject: &Subject) {
        // Until it leads, the lists may be incomplete.
        if self.agenda.enabled && !self.is_measured(subject) {
            self.books.kept.totals.remove(subject);
        }
    }

    pub(super) fn is_measured(&self, subject: &Subject) -> bool {
        match subject {
            Subject::Cluster => true,
            Subject::ClusterQueue(name) => name.is_empty() || self.store.cluster_queues.named(name).is_some(),
            Subject::LocalQueue(namespace, name) => {
                let queue = self.store.local_queues.get(namespace, name);
                queue
                    .zip(self.settings.metrics.local_queues.as_ref())
                    .is_some_and(|(it, only)| only.matches(&it.labels))
            }
            Subject::Cohort(name) => self.store.cohorts.named(name).is_some() || self.queues.has_members(name),
        }
    }

    pub(super) fn note(&mut self, subject: Subject, measure: &Measure, span: Duration) {
        if !self.is_measured(&subject) {
            return;
        }
        let bounds = measure.bounds(&subject);
        let series = Arc::make_mut(self.books.kept.totals.entry(subject).or_default());
        let at = series.iter().position(|(own, _)| own == measure).unwrap_or_else(|| {
            series.reserve_exact(1);
            series.push((measure.clone(), Distribution::default()));
            series.len() - 1
        });
        series[at].1.observe(bounds, span);
    }
}
