//! A copy of all that bears on one workload, from which it can be explained at leisure.

use std::collections::BTreeMap;

use kuota_engine::{Engine, Name, Shared, Timestamp, Uid, Waiting};

use super::line::Bar;
use super::outset::limit_of;
use super::placement::NOT_PLACED;
use super::unreserved::PREDECESSOR_UNPLACED;
use super::{ON_HOLD, OpenWorkload, Outset, Situation, WorkloadEntry};
use crate::Lifecycle;
use crate::demand::shape_of;
use crate::record::{ClusterQueue, ConditionType, Ownership, StopPolicy, Stored, Workload};

#[derive(Clone)]
pub struct Case {
    pub workload: Stored<Workload>,
    /// How it stands in line, or would. `None` if it leads to no ClusterQueue.
    pub entry: Option<Waiting>,
    /// What keeps it out of line, if it has no quota.
    pub impediments: Vec<Impediment>,
    /// Its cohort tree.
    pub outset: Outset,
    /// Those that would be in line, or could return to it, once it is active and its queues are resumed.
    pub rejoining: Vec<OpenWorkload>,
    /// Of every workload in `outset` and `rejoining`.
    pub titles: BTreeMap<Uid, Title>,
    /// The WorkloadPriorityClasses.
    pub classes: Vec<(i32, Name)>,
    /// Admissions wait for pods to become ready.
    pub is_paused: bool,
    pub provisioning: Vec<crate::Provisioning>,
    pub dispatch: Option<crate::Dispatch>,
    /// By pod set, in words.
    pub whereabouts: BTreeMap<Name, String>,
    /// Why its latest second pass found no room.
    pub unplaced: Option<String>,
    /// What it is for, if its job runs and waits to grow: "to go from 4 to 8 pods".
    pub growth: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Impediment {
    Deactivated,
    LocalQueueStopped,
    ClusterQueueStopped,
    BackingOff(Timestamp),
    /// One that cannot be lifted on a copy.
    Other {
        reason: &'static str,
        message: String,
    },
}

/// What people call a workload: its job, if it has one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Title {
    pub namespace: Name,
    pub kind: Option<Name>,
    pub name: Name,
}

impl Title {
    pub fn of(workload: &Stored<Workload>) -> Self {
        let (kind, name) = match &workload.ownership {
            // A group's own name is that of its Workload.
            Ownership::Job(owner) if workload.group_owners.is_none() => (Some(&owner.kind_name), &owner.name),
            Ownership::Foreign { kind, name, .. } if workload.group_owners.is_none() => (Some(kind), name),
            _ => (None, &workload.meta.name),
        };
        Self { namespace: workload.meta.namespace.clone(), kind: kind.cloned(), name: name.clone() }
    }
}

impl Lifecycle {
    /// It costs a copy of the workload's cohort tree, and a look at every Workload.
    pub fn case_of(&self, uid: Uid, now: Timestamp) -> Option<Case> {
        let own = self.workloads.get(uid)?;
        let (workload, is_finished) = (&own.stored, own.stored.status.is(ConditionType::Finished));
        let admitting = workload.status.reservation().map(|admission| &admission.queue);
        let queue = admitting.or_else(|| Some(&self.local_queue_of(workload)?.cluster_queue));
        let queue = queue.filter(|queue| self.store.cluster_queues.named(queue).is_some());
        let outset = match queue.filter(|_| !is_finished) {
            Some(queue) => self.outset_around(queue, now),
            None => Outset::bare(Engine::new(self.settings.policy.clone()), now),
        };
        let impediments =
            if own.has_quota() || is_finished { Vec::new() } else { self.impediments(own, &outset.workloads, now) };
        let rejoining = queue.map(|queue| self.rejoining(own, queue, &impediments, &outset)).unwrap_or_default();
        let title = |open: &OpenWorkload| Some((open.uid, Title::of(&self.workloads.get(open.uid)?.stored)));
        let sets = workload.status.reservation().into_iter().flat_map(|admission| &admission.pod_sets);
        let reserved = workload.status.when_true(ConditionType::QuotaReserved);
        Some(Case {
            workload: workload.clone(),
            entry: queue.map(|queue| self.entry_into(workload, queue)),
            titles: outset.workloads.iter().chain(&rejoining).filter_map(title).collect(),
            classes: self.store.workload_priority_classes.iter().map(|it| (it.body, it.meta.name.clone())).collect(),
            is_paused: self.is_paused(),
            provisioning: self.provisionings_of(workload, now),
            dispatch: self.dispatch_of(workload),
            whereabouts: sets.filter_map(|set| Some((set.name.clone(), self.whereabouts(set)?))).collect(),
            unplaced: reserved.and_then(|it| Some(it.message.split_once(NOT_PLACED)?.1.to_owned())),
            growth: self.purpose_of(workload).filter(|_| !own.has_quota()),
            impediments,
            outset,
            rejoining,
        })
    }

    /// Whether admissions wait for pods to become ready.
    pub fn is_paused(&self) -> bool {
        let is_unready = |it: &Stored<Workload>| {
            let is_through = [ConditionType::PodsReady, ConditionType::Finished].map(|kind| it.status.is(kind));
            it.status.reservation().is_some() && is_through == [false; 2]
        };
        let blocks = self.settings.pods_ready.as_ref().is_some_and(|settings| settings.block_admission);
        blocks && self.workloads().any(is_unready)
    }

    /// What keeps an unfinished workload without quota out of line. Only a lifecycle that leads can tell.
    pub fn impediments_of(&self, uid: Uid) -> Vec<Impediment> {
        self.workloads.get(uid).map(|entry| self.impediments(entry, &[], self.now)).unwrap_or_default()
    }

    /// Whether `managedJobsNamespaceSelector` passes over a namespace that is known.
    pub fn ignores_namespace(&self, namespace: &str) -> bool {
        self.store.namespaces.named(namespace).is_some_and(|labels| !self.settings.managed_namespaces.matches(labels))
    }

    /// Why a job or a pod that is to be queued has no Workload, if that is known.
    pub fn why_no_workload(&self, uid: Uid) -> Option<String> {
        let job = self.jobs.get(self.pods.get(uid).and_then(|pod| pod.group_key()).unwrap_or(uid))?;
        Some(self.hindrance(job)?.2)
    }

    fn entry_into(&self, workload: &Stored<Workload>, queue: &Name) -> Waiting {
        let shape = Shared::new(self.on_predecessor(workload, queue, shape_of(workload, &self.store, &self.settings)));
        Waiting { standing: self.standing(workload, queue), shape }
    }

    /// All of them, where [`place_in_line`](Self::place_in_line) stops at the first.
    fn impediments(&self, entry: &WorkloadEntry, open: &[OpenWorkload], now: Timestamp) -> Vec<Impediment> {
        let (workload, status) = (&entry.stored, &entry.stored.status);
        let is_listed = |open: &OpenWorkload| open.uid == workload.meta.uid && open.situation == Situation::Waiting;
        let Some(bar) = self.place_in_line(entry).err().filter(|_| !open.iter().any(is_listed)) else {
            return Vec::new();
        };
        let other = |reason, message: &str| Impediment::Other { reason, message: message.to_owned() };
        let is_on_hold = status.when_false(ConditionType::QuotaReserved).is_some_and(|held| held.reason == ON_HOLD);
        let lacks_pods = status.replacement.as_ref().is_some_and(|waits| waits.holds == Some(true));
        let mut found: Vec<Impediment> = [
            (workload.deactivated || status.is(ConditionType::DeactivationTarget)).then_some(Impediment::Deactivated),
            workload.meta.deleting.then(|| other("Deleting", "its Workload is being deleted")),
            (workload.ownership == Ownership::Orphaned).then(|| other("Orphaned", "its job is gone")),
            is_on_hold.then(|| other("OnHold", "its job needs no quota for now")),
            lacks_pods.then(|| other("WaitingForReplacementPods", "it waits for its stopped pods to be replaced")),
            workload
                .gates
                .as_ref()
                .map(|it| other("AdmissionGated", &format!("the admission gates {it} hold it back"))),
            status.requeue_at.filter(|at| *at > now).map(Impediment::BackingOff),
        ]
        .into_iter()
        .flatten()
        .collect();
        found.extend(match &bar {
            Bar::Unmanaged => {
                Some(other("NotManaged", "its job has no queue label any more, or its namespace is not managed"))
            }
            Bar::NodesUnknown(why) => Some(other("NodesUnknown", why)),
            Bar::PredecessorUnplaced => Some(other("PredecessorUnplaced", PREDECESSOR_UNPLACED)),
            Bar::UsageUnknown(why) => Some(other("UsageUnknown", why)),
            Bar::Outgrown(why) => Some(other("OutOfSync", &format!("it cannot be updated to match its job: {why}"))),
            _ => None,
        });
        self.closed_queues(workload, &mut found);
        found.extend(self.device_trouble(workload).map(|trouble| other(trouble.cause.reason(), &trouble.message)));
        if found.is_empty() {
            found.push(other("Unsettled", "Kuota is catching up with a change to it or to its job"));
        }
        found
    }

    fn closed_queues(&self, workload: &Stored<Workload>, found: &mut Vec<Impediment>) {
        let other = |reason, message| Impediment::Other { reason, message };
        let Some(local) = self.local_queue_of(workload) else {
            return found.push(match self.queue_for(workload) {
                Err(missing) => other("LocalQueueMissing", missing),
                Ok(_) => other("NoQueueName", "it names no LocalQueue; set the label kueue.x-k8s.io/queue-name".into()),
            });
        };
        found.extend((local.stop_policy != StopPolicy::None).then_some(Impediment::LocalQueueStopped));
        let name = &local.cluster_queue;
        let Some(queue) = self.store.cluster_queues.named(name) else {
            return found.push(other("ClusterQueueMissing", format!("ClusterQueue {name} does not exist")));
        };
        found.extend((queue.stop_policy != StopPolicy::None).then_some(Impediment::ClusterQueueStopped));
        let body = ClusterQueue { stop_policy: StopPolicy::None, ..queue.body.clone() };
        let inactivity = self.inactivity_of(&Stored { meta: queue.meta.clone(), body });
        found.extend(inactivity.map(|it| other("ClusterQueueInactive", format!("ClusterQueue {name} {}", it.message))));
    }

    fn rejoining(
        &self,
        own: &WorkloadEntry,
        queue: &Name,
        lifted: &[Impediment],
        outset: &Outset,
    ) -> Vec<OpenWorkload> {
        let [resumes_local, resumes_cluster] =
            [Impediment::LocalQueueStopped, Impediment::ClusterQueueStopped].map(|it| lifted.contains(&it));
        let is_resumed = |workload: &Stored<Workload>| {
            let Some(local) = self.local_queue_of(workload).filter(|it| it.cluster_queue == *queue) else {
                return false;
            };
            let is_own = (&workload.meta.namespace, &workload.queue) == (&own.stored.meta.namespace, &own.stored.queue);
            (resumes_local && is_own) || (resumes_cluster && local.stop_policy == StopPolicy::None)
        };
        let rejoins = |entry: &WorkloadEntry| {
            let (workload, uid) = (&entry.stored, entry.stored.meta.uid);
            if let Ok(at) = outset.workloads.binary_search_by_key(&uid, |open| open.uid) {
                return Some(OpenWorkload { requeues: !workload.deactivated, ..outset.workloads[at].clone() });
            }
            let is_barred =
                || matches!(self.place_in_line(entry), Err(Bar::LocalQueueStopped(_) | Bar::ClusterQueueInactive(_)));
            (std::ptr::eq(entry, own) || is_barred()).then(|| {
                let (Waiting { standing, shape }, limit) = (self.entry_into(workload, queue), limit_of(workload));
                OpenWorkload { uid, standing, shape, situation: Situation::Waiting, limit, requeues: true }
            })
        };
        if lifted.is_empty() {
            return Vec::new();
        }
        let concerned = self.workloads.iter().filter(|entry| std::ptr::eq(*entry, own) || is_resumed(&entry.stored));
        concerned.filter_map(rejoins).collect()
    }
}
