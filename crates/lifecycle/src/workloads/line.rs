//! Whether a workload is in line, holds quota or neither; and keeping the engine and the totals in step with that.

use kuota_engine::{Holding, Name, Shared, Standing, Timestamp, Uid, Waiting};

use super::outset::limit_of;
use super::unreserved::INADMISSIBLE;
use super::{Claim, ON_HOLD, WorkloadEntry, evicted};
use crate::agenda::Key;
use crate::demand::demand_of;
use crate::jobs::Bond;
use crate::queues::{Share, Stage};
use crate::record::{CheckState, ConditionType, LocalQueue, Ownership, StopPolicy, Stored, Workload};
use crate::slices::crew_of_slice;
use crate::{DeviceCause, DeviceTrouble, Lifecycle};

/// Why a workload without quota is not in line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Bar {
    /// It does not want quota: it is finished, deactivated, on hold or on its way out.
    Withdrawn,
    /// Something that will be settled in a moment, such as an edit of its job.
    Unsettled,
    /// Its job has been edited, and this keeps it from following.
    Outgrown(String),
    Gated(Name),
    Unmanaged,
    NoQueueName,
    LocalQueueMissing(Name),
    LocalQueueStopped(Name),
    ClusterQueueMissing(Name),
    ClusterQueueInactive(Name),
    BackingOff,
    /// The slice that it replaces has had no second pass yet that found room.
    PredecessorUnplaced,
    /// Why the nodes or their pods cannot be read.
    NodesUnknown(Name),
    /// Why its budget cannot be checked.
    UsageUnknown(Name),
    Devices(DeviceTrouble),
}

impl Lifecycle {
    pub(crate) fn local_queue_of(&self, workload: &Stored<Workload>) -> Option<&Stored<LocalQueue>> {
        self.store.local_queues.get(&workload.meta.namespace, workload.queue.as_ref()?)
    }

    /// For a workload with no stored reservation.
    pub(crate) fn place_in_line(&self, entry: &WorkloadEntry) -> Result<Waiting, Bar> {
        let workload = &entry.stored;
        let status = &workload.status;
        let on_hold = status.when_false(ConditionType::QuotaReserved).is_some_and(|held| held.reason == ON_HOLD);
        if status.is(ConditionType::Finished)
            || status.is(ConditionType::DeactivationTarget)
            || status.replacement.as_ref().is_some_and(|waits| waits.holds == Some(true))
            || on_hold
            || workload.deactivated
            || workload.meta.deleting
            || workload.ownership == Ownership::Orphaned
        {
            return Err(Bar::Withdrawn);
        }
        if let Some(gates) = &workload.gates {
            return Err(Bar::Gated(gates.clone()));
        }
        match self.bond(entry) {
            Bond::Unowned if self.heir_of(workload).is_none() => {}
            Bond::Unmanaged => return Err(Bar::Unmanaged),
            Bond::Paired(job) if self.keeps_its_place(entry, job) => {}
            Bond::Paired(job) => return Err(self.why_outgrown(entry, job).map_or(Bar::Unsettled, Bar::Outgrown)),
            _ => return Err(Bar::Unsettled),
        }
        let queue = self.open_queue(workload)?;
        // It is back in line before its status says so, or those that need no such write would overtake it.
        let barred = status.when_false(ConditionType::Requeued).is_some_and(|said| said.reason != INADMISSIBLE)
            && self.readmittance(workload).is_none();
        if barred || status.requeue_at.is_some_and(|at| at > self.now) {
            return Err(Bar::BackingOff);
        }
        let benched = entry.benched_until.is_some_and(|until| until > self.now);
        let old = self.predecessor(workload);
        if old.is_some_and(|old| self.is_moving(old) && !old.stored.status.is(ConditionType::Admitted)) {
            return Err(Bar::PredecessorUnplaced);
        }
        let is_adrift = old.is_some_and(|old| self.is_leaving(old) || self.is_moving(old));
        if benched || is_adrift || self.store.namespaces.named(&workload.meta.namespace).is_none() {
            return Err(Bar::Unsettled);
        }
        if self.awaits_nodes(queue) {
            return Err(self.why_nodes_are_unknown().map_or(Bar::Unsettled, Bar::NodesUnknown));
        }
        if let Some(bar) = self.lack_of_usage(queue) {
            return Err(bar);
        }
        let mut shape = match demand_of(workload, &self.store, &self.settings) {
            (shape, None) => self.on_predecessor(workload, queue, shape),
            (_, Some(trouble)) if trouble.cause == DeviceCause::Unlisted => return Err(Bar::Unsettled),
            (_, Some(trouble)) => return Err(Bar::Devices(trouble)),
        };
        if let Some(check) =
            status.checks.iter().find(|check| matches!(check.state, CheckState::Retry | CheckState::Rejected))
        {
            shape.defect = Some(format!("admission check {} is in state {:?}", check.name, check.state).into());
        }
        Ok(Waiting { standing: self.standing(workload, queue), shape: Shared::new(shape) })
    }

    /// The reason and message with which a false Requeued condition turns true, once any back-off is over.
    pub(super) fn readmittance(&self, workload: &Stored<Workload>) -> Option<(&'static str, &'static str)> {
        let local = self.local_queue_of(workload);
        let cluster = local.and_then(|local| self.store.cluster_queues.named(&local.cluster_queue));
        match workload.status.when_false(ConditionType::Requeued)?.reason.as_str() {
            reason if reason.starts_with(evicted::DEACTIVATED) => Some(("Reactivated", "It is active again")),
            evicted::PODS_READY_TIMEOUT | evicted::ADMISSION_CHECK => {
                Some(("BackoffFinished", "Its back-off has ended"))
            }
            evicted::LOCAL_QUEUE_STOPPED if local?.stop_policy == StopPolicy::None => {
                Some(("LocalQueueRestarted", "Its LocalQueue has been resumed"))
            }
            evicted::CLUSTER_QUEUE_STOPPED if cluster?.stop_policy == StopPolicy::None => {
                Some(("ClusterQueueRestarted", "Its ClusterQueue has been resumed"))
            }
            _ => None,
        }
    }

    /// The ClusterQueue that can admit this workload.
    pub(super) fn open_queue(&self, workload: &Stored<Workload>) -> Result<&Name, Bar> {
        let name = workload.queue.as_ref().ok_or(Bar::NoQueueName)?;
        let local = self.local_queue_of(workload).ok_or_else(|| Bar::LocalQueueMissing(name.clone()))?;
        let queue = &local.cluster_queue;
        if local.stop_policy != StopPolicy::None {
            Err(Bar::LocalQueueStopped(name.clone()))
        } else if self.store.cluster_queues.named(queue).is_none() {
            Err(Bar::ClusterQueueMissing(queue.clone()))
        } else if self.queues.inactivity(queue).is_some() {
            Err(Bar::ClusterQueueInactive(queue.clone()))
        } else {
            Ok(queue)
        }
    }

    pub(crate) fn standing(&self, workload: &Stored<Workload>, queue: &Name) -> Standing {
        let at_back = self.settings.pods_ready.as_ref().is_none_or(|settings| settings.requeue_at_back);
        let sent_back = workload.status.when_true(ConditionType::Evicted).filter(|eviction| {
            eviction.reason == evicted::ADMISSION_CHECK || (at_back && eviction.reason == evicted::PODS_READY_TIMEOUT)
        });
        Standing {
            queue: queue.clone(),
            namespace: workload.meta.namespace.clone(),
            local_queue: workload.queue.clone().unwrap_or_default(),
            priority: workload.priority.value,
            queued_at: sent_back.map_or(workload.created_at, |eviction| eviction.since),
            time_limit: limit_of(workload).into(),
        }
    }

    /// Brings the engine and the totals in step with the workload, and drops the decisions that no longer stand.
    pub(crate) fn place_workload(&mut self, uid: Uid) {
        self.spare_if_guaranteed(uid);
        let Some(entry) = self.workloads.get(uid) else { return };
        let workload = &entry.stored;
        let line = workload.status.reservation().is_none().then(|| self.place_in_line(entry));
        let claim = entry.claim.as_deref().filter(|claim| line.as_ref().is_some_and(|line| stands(claim, entry, line)));
        let held = claim.map(|claim| claimed(claim, entry)).or_else(|| self.stored_holding(entry));
        let held = held.map(|holding| self.beyond_predecessor(workload, holding));
        let waiting = line.as_ref().and_then(|line| line.as_ref().ok()).filter(|_| held.is_none()).cloned();
        let share = self.share(entry, held.as_ref(), line.as_ref());
        let settled_preemption = held.is_none() || (claim.is_none() && workload.status.is(ConditionType::Evicted));
        let settled_class = self.class_priority(workload).is_none();
        let job = workload.owner().map(|owner| owner.uid);
        let crew = crew_of_slice(workload);

        if claim.is_none() {
            self.workloads.set_claim(uid, None);
        }
        let Some(entry) = self.workloads.get_mut(uid) else { return };
        entry.preemption.take_if(|_| settled_preemption);
        entry.verdict.take_if(|_| waiting.is_none());
        entry.contradiction.take_if(|_| held.is_none());
        entry.follows_class_past.take_if(|past| settled_class && entry.stored.meta.version > *past);
        entry.inherits_reason &= matches!(line, Some(Ok(_) | Err(Bar::Unsettled))) && held.is_none();
        let old_share = std::mem::replace(&mut entry.share, share.clone());
        match (held, waiting) {
            (Some(holding), _) => self.engine.hold(uid, holding),
            (None, Some(waiting)) => self.engine.enqueue(uid, waiting),
            (None, None) => self.engine.remove(uid),
        }
        self.recount(old_share.as_ref(), share.as_ref());
        if let Some(claimed) =
            old_share.as_ref().filter(|old| old.stage == Stage::Claimed && share.as_ref() != Some(old))
        {
            self.claim_ended_in(&claimed.queue);
        }
        if old_share != share {
            self.mark_related_slices(uid);
        }
        if let Some(crew) = crew {
            self.track_shrink(uid);
            self.mark_crew(&crew);
        }
        self.pace_admissions();
        job.into_iter().for_each(|job| self.agenda.mark(Key::Job(job)));
    }

    /// What a workload would add to the totals of a follower, which keeps none.
    pub(crate) fn share_as_stored(&self, entry: &WorkloadEntry) -> Option<Share> {
        let line = entry.stored.status.reservation().is_none().then(|| self.place_in_line(entry));
        let held = self.stored_holding(entry).map(|holding| self.beyond_predecessor(&entry.stored, holding));
        self.share(entry, held.as_ref(), line.as_ref())
    }

    pub(super) fn stored_holding(&self, entry: &WorkloadEntry) -> Option<Holding> {
        let workload = &entry.stored;
        let admission = workload.status.reservation()?;
        // Kueue frees a deactivated workload's quota at once. Where the job is ours to stop, we wait for its pods.
        let given_up = workload.deactivated && workload.owner().is_none();
        (!given_up && !workload.status.is(ConditionType::Finished)).then(|| Holding {
            standing: self.standing(workload, &admission.queue),
            charges: Shared::new(self.charges_of(entry, admission)),
            occupancies: self.occupancies_of(entry, admission),
            reserved_at: workload
                .status
                .condition(ConditionType::QuotaReserved)
                .map_or(Timestamp::default(), |c| c.since),
            run: self.stored_run(workload, &admission.queue),
            evicted: entry.preemption.is_some() || workload.status.is(ConditionType::Evicted),
        })
    }

    fn share(
        &self,
        entry: &WorkloadEntry,
        held: Option<&Holding>,
        line: Option<&Result<Waiting, Bar>>,
    ) -> Option<Share> {
        let workload = &entry.stored;
        let local_queue = (workload.meta.namespace.clone(), workload.queue.clone().unwrap_or_default());
        if let Some(held) = held {
            let stage = match line {
                Some(_) => Stage::Claimed,
                None if workload.status.is(ConditionType::Admitted) => Stage::Admitted,
                None => Stage::Reserved,
            };
            let (queue, charges) = (held.standing.queue.clone(), Some(held.charges.clone()));
            let unready = stage == Stage::Claimed || !workload.status.is(ConditionType::PodsReady);
            return Some(Share { local_queue, queue, stage, charges, unready });
        }
        let queue = self.local_queue_of(workload).filter(|queue| queue.stop_policy == StopPolicy::None)?;
        let waits = !matches!(line?, Err(Bar::Withdrawn | Bar::Gated(_) | Bar::Unmanaged | Bar::Devices(_)));
        let queue = queue.cluster_queue.clone();
        waits.then_some(Share { local_queue, queue, stage: Stage::Pending, charges: None, unready: false })
    }

    /// Has the claims that `affected` picks decided again, unless a write of them may land.
    pub(crate) fn outdate_claims(&mut self, affected: impl Fn(&Self, &Claim) -> bool) {
        let uids: Vec<Uid> =
            self.workloads.claims().filter(|(_, claim)| affected(self, claim)).map(|(uid, _)| uid).collect();
        for uid in uids {
            if let Some(claim) = self.workloads.get_mut(uid).and_then(|entry| entry.claim.as_mut()) {
                claim.outdated = true;
                self.agenda.mark(Key::Workload(uid));
            }
        }
    }
}

/// A claim stands while its write may land, or while it would be decided the same way again. One that is preempted
/// meanwhile is stored and then evicted, so that no outcome depends on how fast the writes are.
fn stands(claim: &Claim, entry: &WorkloadEntry, line: &Result<Waiting, Bar>) -> bool {
    claim.sent_on == Some(entry.stored.meta.version) || (!claim.outdated && line.as_ref() == Ok(&claim.waiting))
}

pub(super) fn claimed(claim: &Claim, entry: &WorkloadEntry) -> Holding {
    Holding {
        standing: claim.waiting.standing.clone(),
        charges: Shared::new(claim.assignment.pod_sets.iter().flat_map(|set| &set.charges).cloned().collect()),
        occupancies: claim.assignment.occupancies(None),
        reserved_at: claim.decided_at,
        run: claim.assignment.proviso.run(claim.waiting.standing.time_limit, claim.decided_at),
        evicted: entry.preemption.is_some(),
    }
}
