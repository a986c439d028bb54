//! A copy of the present, from which the engine can be run forward in virtual time.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use kuota_engine::{Admissions, Charge, Engine, Name, Shape, Shared, Standing, Timestamp, Uid, Waiting};

use super::WorkloadEntry;
use super::line::{Bar, claimed};
use crate::demand::{demand_of, shape_of};
use crate::record::{ConditionType, Ownership, StopPolicy, Stored, Workload};
use crate::{Lifecycle, LocalUsage, UsageHistorySettings};

#[derive(Clone)]
pub struct Outset {
    pub now: Timestamp,
    /// It has every one of `workloads` that waits or holds quota, on a follower too. It need not be at rest.
    pub engine: Engine,
    /// In order of UID. Those that wait for a person, such as in a stopped queue, are left out.
    pub workloads: Vec<OpenWorkload>,
    /// By ClusterQueue, shortest first: how long the finished Workloads that are still stored ran.
    pub run_times: BTreeMap<Name, Vec<Duration>>,
    pub usage_settings: Option<UsageHistorySettings>,
    pub local_usages: Vec<LocalUsage>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OpenWorkload {
    pub uid: Uid,
    pub standing: Standing,
    pub shape: Shared<Shape>,
    pub situation: Situation,
    /// Its maximum execution time, less its earlier runs but not the present one.
    pub limit: Option<Duration>,
    /// Whether it goes back in line after an eviction. A single pod does not.
    pub requeues: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Situation {
    Waiting,
    BackingOff {
        until: Timestamp,
    },
    Holding {
        charges: Shared<Vec<Charge>>,
        /// `None` until it is admitted.
        started_at: Option<Timestamp>,
        /// It is being stopped, or is about to be because it is deactivated or its queue drains.
        evicted: bool,
    },
}

impl Outset {
    /// For an engine that knows no workloads.
    pub fn bare(engine: Engine, now: Timestamp) -> Self {
        let (workloads, run_times, local_usages) = Default::default();
        Self { now, engine, workloads, run_times, usage_settings: None, local_usages }
    }
}

impl Lifecycle {
    /// It costs a copy of the engine and a look at every Workload.
    pub fn outset(&self, now: Timestamp) -> Outset {
        self.outset_where(self.engine.clone(), now, |_| true)
    }

    /// Copies only this ClusterQueue's cohort tree and those that may want its nodes, since no other bears on it.
    pub fn outset_around(&self, queue: &Name, now: Timestamp) -> Outset {
        let neighbours = self.engine.neighbours(queue);
        let concerns = |other: &Name| other == queue || neighbours.contains(other);
        let feeders = self.store.local_queues.iter().filter(|local| concerns(&local.cluster_queue));
        let namespaces: BTreeSet<Name> = feeders.map(|local| local.meta.namespace.clone()).collect();
        let mut outset = self.outset_where(self.engine.excerpt(queue, namespaces.clone()), now, concerns);
        outset.local_usages.retain(|local| namespaces.contains(&local.namespace));
        outset
    }

    /// How a new Workload would enter the line, or what would keep it out.
    pub fn entry_of(&self, workload: &Stored<Workload>) -> Result<Waiting, String> {
        let queue = self.open_queue(workload).map_err(|bar| match bar {
            Bar::LocalQueueMissing(name) => {
                format!("LocalQueue {name} does not exist in namespace {}", workload.meta.namespace)
            }
            Bar::LocalQueueStopped(name) => format!("LocalQueue {}/{name} is stopped", workload.meta.namespace),
            Bar::ClusterQueueMissing(name) => format!("ClusterQueue {name} does not exist"),
            Bar::ClusterQueueInactive(name) => {
                format!("ClusterQueue {name} {}", self.queues.inactivity(&name).map_or("", |why| &why.message))
            }
            _ => "no LocalQueue is named".to_owned(),
        })?;
        match demand_of(workload, &self.store, &self.settings) {
            (shape, None) => Ok(Waiting { standing: self.standing(workload, queue), shape: Shared::new(shape) }),
            (_, Some(trouble)) => Err(trouble.message),
        }
    }

    fn outset_where(&self, engine: Engine, now: Timestamp, mut concerns: impl FnMut(&Name) -> bool) -> Outset {
        let mut outset = Outset::bare(engine, now);
        outset.engine.set_admissions(Admissions::Open);
        (outset.usage_settings, outset.local_usages) = (self.settings.usage_history.clone(), self.local_usages(now));
        for entry in self.workloads.iter() {
            let workload = &entry.stored;
            let admitting = workload.status.admission.as_ref().map(|admission| &admission.queue);
            let queue = admitting.or_else(|| Some(&self.local_queue_of(workload)?.cluster_queue));
            let Some(queue) = queue.filter(|queue| concerns(queue)) else { continue };
            let [admitted, finished] =
                [ConditionType::Admitted, ConditionType::Finished].map(|kind| workload.status.when_true(kind));
            // A slice that replaces another, or is replaced, is only a part of a run.
            let is_whole = !workload.is_retired() && workload.replaces().is_none();
            if let Some((admitted, finished)) = admitted.zip(finished).filter(|_| is_whole) {
                outset.run_times.entry(queue.clone()).or_default().push(finished.since.since(admitted.since));
            }
            match self.copy_into(&mut outset.engine, entry) {
                Some(open) => outset.workloads.push(open),
                None => outset.engine.remove(workload.meta.uid),
            }
        }
        // A follower's engine has not been told.
        let governed = self.store.cluster_queues.iter().map(|queue| &queue.meta.name).filter(|queue| concerns(queue));
        governed.filter_map(|queue| self.usage_of(queue, now)).for_each(|usage| usage.tell(&mut outset.engine));
        outset.run_times.values_mut().for_each(|times| times.sort_unstable());
        outset
    }

    fn copy_into(&self, engine: &mut Engine, entry: &WorkloadEntry) -> Option<OpenWorkload> {
        let (workload, status, uid) = (&entry.stored, &entry.stored.status, entry.stored.meta.uid);
        // Its successor is charged in full instead.
        if self.successor(workload).is_some_and(WorkloadEntry::has_quota) {
            return None;
        }
        let limit = limit_of(workload);
        let withdrawn = workload.deactivated || workload.meta.deleting || status.is(ConditionType::DeactivationTarget);
        let is_pod = workload.owner().is_some_and(|owner| self.pods.get(owner.uid).is_some())
            || matches!(&workload.ownership, Ownership::Foreign { kind, controller: Some(_), .. } if *kind == "Pod");
        let requeues = !withdrawn && !is_pod && self.open_queue(workload).is_ok();
        let open = |standing, shape, situation| Some(OpenWorkload { uid, standing, shape, situation, limit, requeues });

        let claim = entry.claim.as_deref().filter(|_| status.reservation().is_none());
        if let Some(holding) = claim.map(|claim| claimed(claim, entry)).or_else(|| self.stored_holding(entry)) {
            let cluster = self.store.cluster_queues.named(&holding.standing.queue).map(|queue| queue.stop_policy);
            let local = self.local_queue_of(workload).map(|queue| queue.stop_policy);
            let evicted = holding.evicted || withdrawn || [cluster, local].contains(&Some(StopPolicy::HoldAndDrain));
            let started_at = status.when_true(ConditionType::Admitted).map(|admitted| admitted.since);
            let (standing, charges) = (holding.standing.clone(), holding.charges.clone());
            engine.hold(uid, holding);
            let shape = Shared::new(shape_of(workload, &self.store, &self.settings));
            return open(standing, shape, Situation::Holding { charges, started_at, evicted });
        }
        // A follower does not sum up pod groups, so it takes their Workloads at their word.
        let on_trust = |bar| match bar {
            Bar::Unsettled if !self.agenda.enabled && workload.status.requeue_at.is_none() => {
                self.entry_of(workload).map_err(|_| bar)
            }
            bar => Err(bar),
        };
        match self.place_in_line(entry).or_else(on_trust) {
            Ok(waiting) => {
                engine.enqueue(uid, waiting.clone());
                open(waiting.standing, waiting.shape, Situation::Waiting)
            }
            Err(Bar::BackingOff) => {
                let (until, waiting) = (status.requeue_at?, self.entry_of(workload).ok()?);
                engine.remove(uid);
                open(waiting.standing, waiting.shape, Situation::BackingOff { until })
            }
            Err(_) => None,
        }
    }
}

pub(super) fn limit_of(workload: &Workload) -> Option<Duration> {
    let seconds = |count: i32| Duration::from_secs(count.max(0).unsigned_abs().into());
    let past = seconds(workload.status.past_execution_seconds.unwrap_or(0));
    workload.max_execution_seconds.map(|most| seconds(most).saturating_sub(past))
}
