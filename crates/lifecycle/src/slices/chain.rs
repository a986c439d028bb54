//! Which slice builds on which, and what that means for their quota.

use std::cmp::Reverse;

use kuota_engine::{HeldPodSet, Holding, Name, Predecessor, Shape, Shared, Uid, beyond};

use crate::Lifecycle;
use crate::demand::count_in;
use crate::jobs::{JobEntry, Likeness};
use crate::record::{Admission, ConditionType, Meta, PodSetAdmission, Stored, Workload};
use crate::workloads::WorkloadEntry;

fn is_reserved(workload: &Workload) -> bool {
    workload.status.reservation().is_some() && !workload.status.is(ConditionType::Finished)
}

/// Whether it is charged for a stored reservation.
fn holds(workload: &Workload) -> bool {
    is_reserved(workload) && !(workload.deactivated && workload.owner().is_none())
}

impl Lifecycle {
    /// The slice that an elastic job runs under, or is to.
    pub(crate) fn current_slice(&self, job: &JobEntry) -> Option<&WorkloadEntry> {
        self.slices_of(job).max_by_key(|entry| {
            let (workload, status) = (&entry.stored, &entry.stored.status);
            let stands = is_reserved(workload) && !self.naming(workload).any(|other| is_reserved(&other.stored));
            let progress = (!status.is(ConditionType::Finished), stands, status.is(ConditionType::Admitted));
            // Of two with quota the later is nearer to the job, and of two without, the earlier has the better place.
            let age = (stands.then_some(workload.created_at), Reverse(workload.created_at));
            (progress, entry.has_quota(), age, workload.replaces().is_none())
        })
    }

    /// A job can cease to be elastic, by losing its gate, while one of its slices replaces another.
    pub(crate) fn has_replacing_slice(&self, job: &JobEntry) -> bool {
        !self.workloads.slices.by_replaced.is_empty() && self.slices_of(job).any(|it| it.stored.replaces().is_some())
    }

    /// All but the retired ones.
    pub(super) fn slices_of<'a>(&'a self, job: &JobEntry) -> impl Iterator<Item = &'a WorkloadEntry> + use<'a> {
        let Meta { uid, namespace, .. } = job.stored.meta.clone();
        let owned = self.workloads.owned_by(uid).filter_map(|uid| self.workloads.get(*uid));
        owned.filter(move |entry| entry.stored.meta.namespace == namespace)
    }

    /// The unfinished slices of the same job that name this one as replaced.
    pub(super) fn naming<'a>(&'a self, old: &'a Stored<Workload>) -> impl Iterator<Item = &'a WorkloadEntry> {
        let uids = self.workloads.slices.by_replaced.get(&(old.meta.namespace.clone(), old.meta.name.clone()));
        let named = uids.filter_map(|uid| self.workloads.get(*uid));
        named.filter(|new| new.stored.controller() == old.controller() && new.stored.meta.uid != old.meta.uid)
    }

    /// The Workload of the same job that this one names as replaced, if it holds quota.
    fn named_holder(&self, new: &Stored<Workload>) -> Option<&WorkloadEntry> {
        let (namespace, name) = (&new.meta.namespace, new.replaces()?);
        let is_named = |old: &&WorkloadEntry| (&old.stored.meta.namespace, &old.stored.meta.name) == (namespace, name);
        let old = match new.controller() {
            Some(job) => self.workloads.owned_by(job).filter_map(|uid| self.workloads.get(*uid)).find(is_named),
            None => self.workloads.get(*self.workloads.adoptable(&(namespace.clone(), name.clone()))?),
        };
        old.filter(|old| holds(&old.stored) && old.stored.meta.uid != new.meta.uid)
    }

    /// The one slice that may count on this one's quota. One that still counts on another's has none to offer.
    pub(crate) fn successor<'a>(&'a self, old: &'a Stored<Workload>) -> Option<&'a WorkloadEntry> {
        if self.workloads.slices.by_replaced.is_empty() || !holds(old) || self.named_holder(old).is_some() {
            return None;
        }
        self.naming(old).max_by_key(|new| (is_reserved(&new.stored), new.has_quota(), Reverse(new.stored.created_at)))
    }

    pub(crate) fn predecessor(&self, new: &Stored<Workload>) -> Option<&WorkloadEntry> {
        let is_chosen = |old: &&WorkloadEntry| {
            self.successor(&old.stored).is_some_and(|chosen| chosen.stored.meta.uid == new.meta.uid)
        };
        self.named_holder(new).filter(is_chosen)
    }

    /// The successor, once its reservation is stored.
    pub(crate) fn replacement_of<'a>(&'a self, old: &'a Stored<Workload>) -> Option<&'a WorkloadEntry> {
        self.successor(old).filter(|new| is_reserved(&new.stored))
    }

    /// The job whose slice is to be replaced by one that a manager cluster has sent, and that is nobody's yet.
    pub(crate) fn heir_of(&self, new: &Stored<Workload>) -> Option<&JobEntry> {
        let (slice, name) = (new.slice.as_ref().filter(|_| new.is_copy && new.is_adoptable())?, new.replaces()?);
        let chain = self.workloads.slices.by_first.get(&(new.meta.namespace.clone(), slice.first.clone()));
        let old = chain.filter_map(|uid| self.workloads.get(*uid)).find(|old| old.stored.meta.name == *name)?;
        self.bond(old).job().filter(|job| job.stored.prebuilt && job.stored.elastic.is_some())
    }

    /// Whether the slice waits to take the place of the one that its job runs under.
    pub(crate) fn is_next_slice(&self, entry: &WorkloadEntry, job: &JobEntry) -> bool {
        let old = job.stored.elastic.as_ref().and_then(|_| self.predecessor(&entry.stored));
        old.zip(self.workload_of(job)).is_some_and(|(old, current)| std::ptr::eq(old, current))
    }

    /// Whether its pods are to stop, so that nothing more may be built on it.
    pub(crate) fn is_leaving(&self, entry: &WorkloadEntry) -> bool {
        let (workload, status) = (&entry.stored, &entry.stored.status);
        entry.preemption.is_some()
            || entry.contradiction.is_some()
            || workload.deactivated
            || workload.meta.deleting
            || status.is(ConditionType::Evicted)
            || status.is(ConditionType::DeactivationTarget)
            || self.bond(entry).job().is_some_and(|job| self.likeness(entry, job) == Likeness::Different)
    }

    /// The shape with which a workload asks this queue for quota, given the shape of all its pods.
    pub(crate) fn on_predecessor(&self, workload: &Stored<Workload>, queue: &Name, shape: Shape) -> Shape {
        Shape { replaces: self.foundation(workload, queue).map(Box::new), ..shape }
    }

    /// What a workload is charged, given what all its pods take.
    pub(crate) fn beyond_predecessor(&self, workload: &Stored<Workload>, holding: Holding) -> Holding {
        match self.foundation(workload, &holding.standing.queue) {
            Some(old) => Holding {
                charges: Shared::new(beyond(holding.charges.iter(), old.charges())),
                occupancies: old.room_beyond(holding.occupancies),
                ..holding
            },
            None => holding,
        }
    }

    fn foundation(&self, workload: &Stored<Workload>, queue: &Name) -> Option<Predecessor> {
        let entry = self.predecessor(workload)?;
        let (old, admission) = (&entry.stored, entry.stored.status.reservation()?);
        let held = |set: &PodSetAdmission| {
            let declared = old.pod_sets.iter().find(|own| own.size.name == set.name).map_or(0, |own| own.size.count);
            let alone = Admission { queue: admission.queue.clone(), pod_sets: vec![set.clone()], verbatim: None };
            HeldPodSet {
                name: set.name.clone(),
                count: declared.saturating_sub(count_in(&old.status.reclaimable, &set.name)),
                charges: self.charges_of(entry, &alone),
                placed: self.occupancy_to_build_on(old, admission, set),
            }
        };
        let found = Predecessor { workload: old.meta.uid, pod_sets: admission.pod_sets.iter().map(held).collect() };
        Some(if admission.queue == *queue { found } else { found.without_amounts() })
    }

    /// Marks the slices whose plans and charges depend on this one's.
    pub(crate) fn mark_related_slices(&mut self, uid: Uid) {
        let related = self.workloads.get(uid).map(|entry| self.related_slices(&entry.stored));
        self.agenda.mark_workloads(related.iter().flatten());
    }

    pub(crate) fn related_slices(&self, workload: &Stored<Workload>) -> Vec<Uid> {
        if workload.slice.is_none() && self.workloads.slices.by_replaced.is_empty() {
            return Vec::new();
        }
        let old = self.named_holder(workload);
        let rivals = old.into_iter().flat_map(|old| self.naming(&old.stored));
        self.naming(workload).chain(old).chain(rivals).map(|entry| entry.stored.meta.uid).collect()
    }
}
