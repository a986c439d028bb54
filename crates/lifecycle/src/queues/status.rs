//! The status and the finalizers of queues, cohorts, flavors, checks and topologies.

use std::time::Duration;

use kuota_engine::{Amount, Name, Timestamp};

use super::{Queues, Stage, Tally};
use crate::agenda::{Key, Lane, Plan};
use crate::record::{
    ClusterQueue, Condition, FlavorUsage, Kind, LocalQueue, Meta, QueueStatus, ResourceUsage, StopPolicy, Stored,
};
use crate::{Action, Lifecycle, Target};

const SHORTEST_GAP: Duration = Duration::from_millis(200);
const LONGEST_GAP: Duration = Duration::from_secs(5);
/// Without this, a status would count as quiet just when the API server is slowest to store it.
const SLOW_WRITE: Duration = Duration::from_secs(1);
/// A queue may have more flavors than its status has room for.
const MOST_FLAVORS_SHOWN: usize = 64;
const HOLDING: &[Stage] = &[Stage::Reserved, Stage::Admitted];

/// Spaces out the writes of a status that keeps changing, and is prompt again once it has been quiet.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pace {
    written_at: Timestamp,
    gap: Duration,
}

impl Queues {
    pub(crate) fn note_write(&mut self, key: &Key, now: Timestamp) {
        if !matches!(key, Key::Named(Kind::ClusterQueue | Kind::LocalQueue | Kind::Cohort, ..)) {
            return;
        }
        let busy = self.paces.get(key).filter(|pace| now.since(pace.written_at) < pace.gap * 2 + SLOW_WRITE);
        let gap = busy.map_or(SHORTEST_GAP, |pace| (pace.gap * 5).min(LONGEST_GAP));
        self.paces.insert(key.clone(), Pace { written_at: now, gap });
    }
}

impl Lifecycle {
    pub(crate) fn plan_named(&self, kind: Kind, namespace: &Name, name: &Name) -> Option<Plan> {
        let meta = self.store.table(kind)?.meta(namespace, name)?;
        match kind {
            Kind::ClusterQueue => {
                let tally = self.queues.cluster_tallies.get(name);
                let holds = tally.is_some_and(|tally| tally.count(&[Stage::Claimed]) + tally.count(HOLDING) > 0);
                plan_finalizer(kind, meta, holds)
                    .or_else(|| Some(self.plan_cluster_queue(self.store.cluster_queues.named(name)?)))
            }
            Kind::LocalQueue => Some(self.plan_local_queue(self.store.local_queues.get(namespace, name)?)),
            Kind::Cohort => {
                let share =
                    self.settings.policy.fair_sharing.as_ref().map(|_| self.engine.weighted_share_of_cohort(name));
                let changed = share != self.store.cohorts.named(name)?.weighted_share;
                changed.then(|| self.paced(kind, meta, Action::SetCohortShare(share)))
            }
            Kind::Flavor => plan_finalizer(kind, meta, self.queues.users.contains(&(kind, name.clone()))),
            Kind::Check => {
                let in_use = self.queues.users.contains(&(kind, name.clone())) || self.has_requests_left(name);
                plan_finalizer(kind, meta, in_use)
                    .or_else(|| self.plan_check(name))
                    .or_else(|| self.plan_dispatch_check(name))
            }
            Kind::Policy => self.plan_policy(name),
            Kind::Topology => plan_finalizer(kind, meta, self.flavors_on(name).next().is_some()),
            _ => None,
        }
    }

    fn plan_cluster_queue(&self, queue: &Stored<ClusterQueue>) -> Plan {
        let name = &queue.meta.name;
        let (reason, message) = match self.queues.inactivity(name) {
            Some(inactivity) => (inactivity.reason, format!("Admits nothing: it {}", inactivity.message)),
            None => ("Ready", "Can admit workloads".to_owned()),
        };
        let tally = self.queues.cluster_tallies.get(name);
        let mut status = self.counted(&queue.meta, &queue.status, (reason, &message), tally, Some(queue));
        status.weighted_share =
            self.settings.policy.fair_sharing.as_ref().map(|_| self.engine.weighted_share_of_queue(name));
        self.plan_queue_status(Kind::ClusterQueue, &queue.meta, &queue.status, status)
    }

    fn plan_local_queue(&self, queue: &Stored<LocalQueue>) -> Plan {
        let (key, name) = ((queue.meta.namespace.clone(), queue.meta.name.clone()), &queue.cluster_queue);
        let cluster_queue = self.store.cluster_queues.named(name);
        let (reason, message) = match (cluster_queue, self.queues.inactivity(name)) {
            _ if queue.stop_policy != StopPolicy::None => ("Stopped", "Admits nothing: it is stopped".to_owned()),
            (None, _) => ("ClusterQueueDoesNotExist", format!("Admits nothing: ClusterQueue {name} does not exist")),
            (_, Some(why)) => {
                ("ClusterQueueIsInactive", format!("Admits nothing: ClusterQueue {name} {}", why.message))
            }
            (_, None) => ("Ready", format!("Passes workloads to ClusterQueue {name}")),
        };
        let tally = self.local_tally(&key);
        let mut status = self.counted(&queue.meta, &queue.status, (reason, &message), tally, cluster_queue);
        for flavor in status.reserved.iter_mut().chain(&mut status.used) {
            flavor.resources.iter_mut().for_each(|usage| usage.borrowed = Amount::ZERO);
        }
        let history = self.queues.histories.get(&key).zip(self.settings.usage_history.as_ref());
        let consumption = history.map(|(history, _)| history.consumption());
        // A new time alone is no news.
        if consumption.as_ref().map(|new| &new.resources) != status.consumption.as_ref().map(|old| &old.resources) {
            status.consumption = consumption;
        }
        self.plan_queue_status(Kind::LocalQueue, &queue.meta, &queue.status, status)
            .waking_by(history.map(|(history, settings)| history.next_sample(settings)))
    }

    /// The stored status with a new Active condition and new totals, laid out by the flavors of `quotas`.
    fn counted(
        &self,
        meta: &Meta,
        stored: &QueueStatus,
        (reason, message): (&str, &str),
        tally: Option<&Tally>,
        quotas: Option<&Stored<ClusterQueue>>,
    ) -> QueueStatus {
        let empty = Tally::default();
        let tally = tally.unwrap_or(&empty);
        let active =
            Condition::after(stored.active.as_ref(), reason == "Ready", reason, message, self.now, meta.generation);
        let usage = |stages| quotas.map(|queue| usage_by_flavor(queue, tally, stages)).unwrap_or_default();
        QueueStatus {
            active: Some(Condition { generation: meta.generation, ..active }),
            other_conditions: stored.other_conditions.clone(),
            pending: tally.count(&[Stage::Pending, Stage::Claimed]),
            reserving: tally.count(HOLDING),
            admitted: tally.count(&[Stage::Admitted]),
            reserved: usage(HOLDING),
            used: usage(&[Stage::Admitted]),
            weighted_share: stored.weighted_share,
            consumption: stored.consumption.clone(),
        }
    }

    fn plan_queue_status(&self, kind: Kind, meta: &Meta, stored: &QueueStatus, wanted: QueueStatus) -> Plan {
        if wanted == *stored {
            return Plan::default();
        }
        let reason = |status: &QueueStatus| status.active.as_ref().map(|active| active.reason.clone());
        let urgent = reason(&wanted) != reason(stored);
        let action = Action::SetQueueStatus(Box::new(wanted));
        if urgent {
            Plan::step(Lane::Summarise, Target::new(kind, meta), action)
        } else {
            self.paced(kind, meta, action)
        }
    }

    fn paced(&self, kind: Kind, meta: &Meta, action: Action) -> Plan {
        let pace = self.queues.paces.get(&Key::Named(kind, meta.namespace.clone(), meta.name.clone()));
        match pace.map(|pace| pace.written_at.plus(pace.gap)).filter(|at| *at > self.now) {
            Some(at) => Plan::wake_at(at),
            None => Plan::step(Lane::Summarise, Target::new(kind, meta), action),
        }
    }
}

fn plan_finalizer(kind: Kind, meta: &Meta, in_use: bool) -> Option<Plan> {
    let action = match (meta.deleting, meta.has_finalizer) {
        (false, false) => Action::AddFinalizer,
        (true, true) if !in_use => Action::RemoveFinalizer,
        _ => return None,
    };
    Some(Plan::step(Lane::Summarise, Target::new(kind, meta), action))
}

fn usage_by_flavor(queue: &ClusterQueue, tally: &Tally, stages: &[Stage]) -> Vec<FlavorUsage> {
    let flavors = queue.spec.resource_groups.iter().flat_map(|group| &group.flavors).take(MOST_FLAVORS_SHOWN);
    let usage = flavors.map(|flavor| {
        let resources = flavor.quotas.iter().map(|quota| {
            let total = tally.amount(&flavor.flavor, &quota.resource, stages);
            let beyond = if queue.spec.cohort.is_some() { total - quota.nominal } else { Amount::ZERO };
            ResourceUsage { resource: quota.resource.clone(), total, borrowed: beyond.max(Amount::ZERO) }
        });
        let mut resources: Vec<_> = resources.collect();
        resources.sort_by(|left, right| left.resource.cmp(&right.resource));
        FlavorUsage { flavor: flavor.flavor.clone(), resources }
    });
    usage.collect()
}
