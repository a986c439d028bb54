//! Whether each worker can be reached, and the condition of its MultiKueueCluster that says so.

use kuota_engine::{Name, Uid};

use super::worker::Reach;
use crate::agenda::{Key, Plan};
use crate::record::{Kind, KubeconfigSource, Meta, WorkerCluster};
use crate::{Lifecycle, Target};

impl Lifecycle {
    /// The workers to which a leader is to be connected. One that has been made anew needs a new connection.
    pub fn workers_to_connect(&self) -> impl Iterator<Item = (&Name, (Uid, &KubeconfigSource))> {
        let standing = self.store.workers.iter().filter(|cluster| !cluster.meta.deleting);
        standing.map(|cluster| (&cluster.meta.name, (cluster.meta.uid, &cluster.body.source)))
    }

    pub(crate) fn replace_worker(&mut self, meta: &Meta, cluster: Option<WorkerCluster>) {
        let old = self.store.workers.replace(meta, cluster);
        // What was said of a missing one is not to be stored on this.
        if old.is_none() {
            self.set_reach(&meta.name, Reach::Connecting);
        }
        self.agenda.mark(Key::Worker(meta.name.clone()));
        self.mark_dispatch_checks();
    }

    pub(super) fn lose_reach(&mut self, name: &Name, reason: &'static str, message: &str) {
        // An earlier leader's clock runs on, so restarts do not keep a worker from being given up.
        let stated = self.store.workers.named(name).and_then(|cluster| cluster.condition.as_ref());
        let stated = stated.filter(|said| said.holds == Some(false)).map(|said| said.since);
        let (since, is_lost) = match self.fleet.workers.get(name) {
            Some(super::Worker { reach: Reach::Down { since, is_lost, .. }, .. }) => (*since, *is_lost),
            Some(worker) if worker.services.is_empty() => (stated.unwrap_or(self.now), false),
            _ => (self.now, false),
        };
        self.set_reach(name, Reach::Down { reason, message: message.into(), since, is_lost });
    }

    pub(super) fn set_reach(&mut self, name: &Name, reach: Reach) {
        let Some(worker) = self.fleet.workers.get_mut(name) else { return };
        if std::mem::replace(&mut worker.reach, reach.clone()) != reach {
            self.agenda.mark(Key::Worker(name.clone()));
            self.mark_fleet();
        }
    }

    /// Notes that a worker has lost its MultiKueueCluster, or has been down for too long.
    pub(crate) fn review_worker(&mut self, name: &Name) {
        if self.is_listed(Kind::Worker) && self.store.workers.named(name).is_none_or(|cluster| cluster.meta.deleting) {
            if self.store.worker_lists.iter().any(|list| list.contains(name)) {
                self.lose_reach(name, "ClusterNotFound", "There is no such MultiKueueCluster");
            } else if self.fleet.workers.remove(name).is_some() {
                self.mark_fleet();
            }
        }
        if let Some(Reach::Down { since, is_lost, .. }) = self.fleet.workers.get_mut(name).map(|it| &mut it.reach)
            && !*is_lost
            && since.plus(self.settings.fleet.lost_after) <= self.now
        {
            *is_lost = true;
            self.mark_fleet();
        }
    }

    pub(crate) fn plan_worker(&self, name: &Name) -> Option<Plan> {
        let (holds, reason, message, wake) = match &self.fleet.workers.get(name)?.reach {
            Reach::Connecting => return None,
            Reach::Up => (true, "Active", "Connected", None),
            Reach::Down { reason, message, since, is_lost } => {
                (false, *reason, message.as_str(), (!is_lost).then(|| since.plus(self.settings.fleet.lost_after)))
            }
        };
        let plan = self.store.workers.named(name).and_then(|cluster| {
            let stated = (cluster.condition.as_ref(), &cluster.other_conditions);
            self.plan_activity(
                Target::new(Kind::Worker, &cluster.meta),
                cluster.meta.generation,
                stated,
                (holds, reason, message),
            )
        });
        Some(plan.unwrap_or_default().waking_by(wake))
    }
}
