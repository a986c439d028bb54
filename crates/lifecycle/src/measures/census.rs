//! A copy of what the gauges show, taken in slices so that decisions go on in between.

use std::collections::{BTreeMap, HashMap};
use std::ops::Bound;

use kuota_engine::{Amount, Name, QueueingStrategy, ResourceGroup, ResourceQuota, Shape, Shared, Uid};

use super::{Series, Subject};
use crate::demand::shape_of;
use crate::queues::{Share, Stage};
use crate::record::{ClusterQueue, Cohort, ConditionType, Kind, LocalQueue, PodSet, StopPolicy, Stored, Workload};
use crate::workloads::{PENDING, WorkloadEntry};
use crate::{Lifecycle, QueueUsage};

/// Objects copied in one slice.
const SLICE: usize = 512;

/// Followers take one too. They decide nothing, so theirs tells what is stored.
#[derive(Debug, Default)]
pub struct Census {
    pub leads: bool,
    /// Whether the quota and usage of each ClusterQueue are to be shown.
    pub shows_resources: bool,
    /// In order of name.
    pub cluster_queues: Vec<ClusterQueueFacts>,
    /// Only those that have metrics of their own.
    pub local_queues: Vec<LocalQueueFacts>,
    /// Only those that are objects.
    pub cohorts: Vec<CohortFacts>,
    pub crowds: BTreeMap<CrowdKey, Crowd>,
    pub totals: Vec<(Subject, Series)>,
    /// The objects that wait for a request, by lane.
    pub waiting: Vec<(&'static str, usize)>,
    pub unreadable: BTreeMap<Kind, u64>,
    pub events_dropped: u64,
    next: Part,
    last_workload: Option<Uid>,
    last_local_queue: Option<(Name, Name)>,
    last_subject: Option<Subject>,
}

#[derive(Clone, Copy, Debug, Default)]
enum Part {
    #[default]
    Workloads,
    Totals,
    Cohorts,
    ClusterQueues,
    LocalQueues,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueueState {
    Inactive,
    Active,
    Terminating,
}

#[derive(Debug)]
pub struct ClusterQueueFacts {
    pub name: Name,
    pub cohort: Option<Name>,
    pub state: QueueState,
    /// Each with its flavor.
    pub quotas: Vec<(Name, ResourceQuota)>,
    /// With fair sharing. Infinite for a borrower of weight 0.
    pub share: Option<f64>,
    pub skipped_preemption: bool,
    /// If a QueuePolicy governs it.
    pub usage: Option<QueueUsage>,
}

#[derive(Debug)]
pub struct LocalQueueFacts {
    pub key: CrowdKey,
    pub is_active: bool,
    /// With admission fair sharing, and only on the leader.
    pub usage: Option<f64>,
}

#[derive(Debug)]
pub struct CohortFacts {
    pub name: Name,
    pub parent: Option<Name>,
    pub quotas: Vec<(Name, ResourceQuota)>,
    pub share: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CrowdKey {
    pub cluster_queue: Name,
    pub namespace: Name,
    pub local_queue: Name,
}

/// The workloads of one LocalQueue in one ClusterQueue.
#[derive(Debug, Default)]
pub struct Crowd {
    /// Pending, and still to be tried.
    pub in_line: u64,
    /// Pending until something changes.
    pub set_aside: u64,
    pub reserving: u64,
    pub admitted: u64,
    pub finished: u64,
    /// By flavor and resource: what is reserved, and how much of that is admitted.
    pub held: BTreeMap<(Name, Name), (Amount, Amount)>,
    /// What the pending ones ask for.
    pub wanted: BTreeMap<Name, Amount>,
}

/// By namespace and pod sets, which a backlog mostly shares.
type Shapes = HashMap<(Name, Shared<Vec<PodSet>>), Shape>;

impl Census {
    /// Copies the next slice, and returns whether that was the last. The state may change between calls.
    pub fn take_slice(&mut self, state: &Lifecycle) -> bool {
        let mut room = SLICE;
        loop {
            let (taken, next) = match self.next {
                Part::Workloads => (self.count_workloads(state, room), Some(Part::Totals)),
                Part::Totals => (self.copy_totals(state, room), Some(Part::Cohorts)),
                Part::Cohorts => (self.copy_cohorts(state, room), Some(Part::ClusterQueues)),
                Part::ClusterQueues => (self.copy_cluster_queues(state, room), Some(Part::LocalQueues)),
                Part::LocalQueues => (self.copy_local_queues(state, room), None),
            };
            room -= taken;
            match next {
                _ if room == 0 => return false,
                Some(next) => self.next = next,
                None => break,
            }
        }
        (self.leads, self.shows_resources) = (state.agenda.enabled, state.settings.metrics.cluster_queue_resources);
        self.waiting = state.agenda.waiting().into();
        self.events_dropped = state.books.kept.events_dropped + state.outbox.dropped;
        state.books.unreadable.iter().for_each(|(kind, _)| *self.unreadable.entry(*kind).or_default() += 1);
        true
    }

    fn count_workloads(&mut self, state: &Lifecycle, room: usize) -> usize {
        let mut shapes = Shapes::new();
        let slice = state.workloads.after(self.last_workload).take(room);
        slice.map(|entry| self.count_workload(state, entry, &mut shapes)).count()
    }

    fn count_workload(&mut self, state: &Lifecycle, entry: &WorkloadEntry, shapes: &mut Shapes) {
        let workload = &entry.stored;
        self.last_workload = Some(workload.meta.uid);
        if workload.defect.is_some() {
            *self.unreadable.entry(Kind::Workload).or_default() += 1;
        }
        if workload.status.is(ConditionType::Finished) {
            if let Some(queue) = state.local_queue_of(workload) {
                self.crowds.entry(key_of(queue)).or_default().finished += 1;
            }
            return;
        }
        let share = if state.agenda.enabled { entry.share.clone() } else { state.share_as_stored(entry) };
        let Some(Share { local_queue: (namespace, local_queue), queue, stage, charges, .. }) = share else { return };
        let set_aside = stage == Stage::Pending && state.is_set_aside(entry, &queue);
        let crowd = self.crowds.entry(CrowdKey { cluster_queue: queue, namespace, local_queue }).or_default();
        if matches!(stage, Stage::Pending | Stage::Claimed) {
            *if set_aside { &mut crowd.set_aside } else { &mut crowd.in_line } += 1;
            if state.settings.metrics.cluster_queue_resources {
                crowd.add_wishes(state, workload, shapes);
            }
            return;
        }
        crowd.reserving += 1;
        crowd.admitted += u64::from(stage == Stage::Admitted);
        for charge in charges.iter().flat_map(|charges| charges.iter()) {
            let (reserved, used) = crowd.held.entry((charge.flavor.clone(), charge.resource.clone())).or_default();
            *reserved += charge.amount;
            *used += if stage == Stage::Admitted { charge.amount } else { Amount::ZERO };
        }
    }

    fn copy_totals(&mut self, state: &Lifecycle, room: usize) -> usize {
        let start = self.last_subject.clone().map_or(Bound::Unbounded, Bound::Excluded);
        let slice = state.books.kept.totals.range((start, Bound::Unbounded)).take(room);
        let copy = |(subject, series): (&Subject, &Series)| {
            self.last_subject = Some(subject.clone());
            self.totals.extend(state.is_measured(subject).then(|| (subject.clone(), series.clone())));
        };
        slice.map(copy).count()
    }

    fn copy_cohorts(&mut self, state: &Lifecycle, room: usize) -> usize {
        let last = self.cohorts.last().map(|last| (Name::default(), last.name.clone()));
        state.store.cohorts.after(last).take(room).map(|it| self.cohorts.push(state.cohort_facts(it))).count()
    }

    fn copy_cluster_queues(&mut self, state: &Lifecycle, room: usize) -> usize {
        let last = self.cluster_queues.last().map(|last| (Name::default(), last.name.clone()));
        let slice = state.store.cluster_queues.after(last).take(room);
        slice.map(|queue| self.cluster_queues.push(state.cluster_queue_facts(queue))).count()
    }

    fn copy_local_queues(&mut self, state: &Lifecycle, room: usize) -> usize {
        let Some(selector) = &state.settings.metrics.local_queues else { return 0 };
        let slice = state.store.local_queues.after(self.last_local_queue.clone()).take(room);
        let copy = |queue: &Stored<LocalQueue>| {
            self.last_local_queue = Some((queue.meta.namespace.clone(), queue.meta.name.clone()));
            self.local_queues.extend(selector.matches(&queue.labels).then(|| state.local_queue_facts(queue)));
        };
        slice.map(copy).count()
    }
}

impl Crowd {
    pub fn absorb(&mut self, other: &Self) {
        self.in_line += other.in_line;
        self.set_aside += other.set_aside;
        self.reserving += other.reserving;
        self.admitted += other.admitted;
        self.finished += other.finished;
        for (pair, (reserved, used)) in &other.held {
            let own = self.held.entry(pair.clone()).or_default();
            *own = (own.0 + *reserved, own.1 + *used);
        }
        other.wanted.iter().for_each(|(name, amount)| *self.wanted.entry(name.clone()).or_default() += *amount);
    }

    fn add_wishes(&mut self, state: &Lifecycle, workload: &Stored<Workload>, shapes: &mut Shapes) {
        let work_out = || shape_of(workload, &state.store, &state.settings);
        let shape = match workload.status.reclaimable.is_empty() {
            true => shapes.entry((workload.meta.namespace.clone(), workload.pod_sets.clone())).or_insert_with(work_out),
            false => &work_out(),
        };
        for set in &shape.pod_sets {
            for (resource, each) in &set.requests {
                *self.wanted.entry(resource.clone()).or_default() += each.times(set.count);
            }
        }
    }
}

impl Lifecycle {
    /// In a strict line, those that do not fit keep their turn, and so are not set aside.
    fn is_set_aside(&self, entry: &WorkloadEntry, queue: &Name) -> bool {
        let (workload, status) = (&entry.stored, &entry.stored.status);
        let active = self.store.cluster_queues.named(queue).filter(|_| self.queues.inactivity(queue).is_none());
        let Some(spec) = active.map(|queue| &queue.spec) else { return true };
        if status.requeue_at.is_some_and(|at| at > self.now) {
            return true;
        }
        if spec.strategy == QueueingStrategy::StrictFifo
            && self.policy_of(queue).is_none_or(|it| it.rules.reserve_after.is_none())
        {
            let labels = self.store.namespaces.named(&workload.meta.namespace);
            return !spec.namespace_selector.as_ref().zip(labels).is_some_and(|(only, labels)| only.matches(labels));
        }
        match self.agenda.enabled {
            true => entry.verdict.as_ref().is_some_and(|verdict| verdict.reason == PENDING),
            false => status.when_false(ConditionType::QuotaReserved).is_some_and(|said| said.reason == PENDING),
        }
    }

    fn cluster_queue_facts(&self, queue: &Stored<ClusterQueue>) -> ClusterQueueFacts {
        let name = &queue.meta.name;
        ClusterQueueFacts {
            name: name.clone(),
            cohort: queue.spec.cohort.clone(),
            state: match self.queues.inactivity(name) {
                _ if queue.meta.deleting => QueueState::Terminating,
                Some(_) => QueueState::Inactive,
                None => QueueState::Active,
            },
            quotas: quotas_of(&queue.spec.resource_groups),
            share: self.shown_share(queue.status.weighted_share, || self.engine.exact_share_of_queue(name)),
            skipped_preemption: self.engine.has_skipped_preemption(name),
            usage: self.usage_of(name, self.now),
        }
    }

    fn cohort_facts(&self, cohort: &Stored<Cohort>) -> CohortFacts {
        CohortFacts {
            name: cohort.meta.name.clone(),
            parent: cohort.spec.parent.clone(),
            quotas: quotas_of(&cohort.spec.resource_groups),
            share: self.shown_share(cohort.weighted_share, || self.engine.exact_share_of_cohort(&cohort.meta.name)),
        }
    }

    /// A follower's engine holds no workloads.
    fn shown_share(&self, stored: Option<i64>, exact: impl FnOnce() -> f64) -> Option<f64> {
        self.settings.policy.fair_sharing.as_ref().map(|_| match stored {
            _ if self.agenda.enabled => exact(),
            Some(i64::MAX) => f64::INFINITY,
            stored => stored.unwrap_or(0) as f64,
        })
    }

    fn local_queue_facts(&self, queue: &Stored<LocalQueue>) -> LocalQueueFacts {
        let feeds = &queue.cluster_queue;
        let can_admit = self.store.cluster_queues.named(feeds).is_some() && self.queues.inactivity(feeds).is_none();
        LocalQueueFacts {
            key: key_of(queue),
            is_active: can_admit && queue.stop_policy == StopPolicy::None,
            usage: self.weighted_usage(&(queue.meta.namespace.clone(), queue.meta.name.clone())),
        }
    }
}

fn key_of(queue: &Stored<LocalQueue>) -> CrowdKey {
    let (namespace, local_queue) = (queue.meta.namespace.clone(), queue.meta.name.clone());
    CrowdKey { cluster_queue: queue.cluster_queue.clone(), namespace, local_queue }
}

fn quotas_of(groups: &[ResourceGroup]) -> Vec<(Name, ResourceQuota)> {
    let flavors = groups.iter().flat_map(|group| &group.flavors);
    flavors.flat_map(|it| it.quotas.iter().map(|quota| (it.flavor.clone(), quota.clone()))).collect()
}
