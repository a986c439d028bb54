//! What is sent away for a Workload, and how far that has come.

use kuota_engine::{Name, Timestamp, Uid};

use super::Place;
use crate::Lifecycle;
use crate::agenda::Key;
use crate::record::{
    CheckState, CheckStatus, ConditionType, Job, Kind, MULTIKUEUE, ManagedBy, Meta, Ownership, ReservationMark,
    Version, WorkloadStatus,
};
use crate::workloads::WorkloadEntry;

#[derive(Debug)]
pub(super) struct Consignment {
    /// That of the Workload itself.
    pub place: Place,
    /// Sorted, each with its original.
    pub cargo: Vec<(Place, Uid)>,
    /// The worker that was chosen for the present reservation. Unlike the stored name, it outlasts an eviction.
    pub venue: Option<Name>,
    /// It was evicted before this replica led, so any worker may have been its venue.
    pub is_inherited: bool,
    /// When this replica last wrote its status, or else first saw it.
    pub written_at: Timestamp,
    version: Version,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage<'a> {
    /// No worker is to have it.
    Home,
    Offered,
    At(&'a Name),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Job,
    Pod,
    Set,
}

/// A piece of cargo as it is here.
#[derive(Clone, Copy)]
pub(super) struct Original<'a> {
    pub form: Form,
    pub meta: &'a Meta,
    pub job: &'a Job,
}

impl Original<'_> {
    pub fn has_work_left(&self) -> bool {
        self.job.ending.is_none() && !self.meta.deleting
    }

    /// A group that moves starts over, as a Job does: a worker takes it for ready only with all of its pods.
    pub fn is_part_of_a_run(&self) -> bool {
        !self.meta.deleting && self.job.ending.as_ref().is_none_or(|end| self.form == Form::Pod && end.succeeded)
    }
}

impl WorkloadStatus {
    pub(super) fn reservation_mark(&self) -> ReservationMark {
        let since = self.condition(ConditionType::QuotaReserved).map(|reserved| reserved.since).unwrap_or_default();
        ReservationMark { since, evictions: self.evictions.iter().map(|counted| u64::from(counted.count)).sum() }
    }
}

impl Lifecycle {
    /// The MultiKueue check among those that the status lists.
    pub(crate) fn dispatch_check<'a>(&self, status: &'a WorkloadStatus) -> Option<&'a CheckStatus> {
        status.checks.iter().find(|listed| self.store.checks.named(&listed.name).is_some_and(|it| it.dispatches()))
    }

    pub(super) fn stage<'a>(&self, entry: &'a WorkloadEntry) -> Stage<'a> {
        let (workload, status) = (&entry.stored, &entry.stored.status);
        let is_on_hold = || self.bond(entry).job().is_some_and(|job| job.stored.on_hold);
        if status.reservation().is_none()
            || status.is(ConditionType::Evicted)
            || status.is(ConditionType::Finished)
            || workload.meta.deleting
            || is_on_hold()
        {
            return Stage::Home;
        }
        match (self.dispatch_check(status).map(|check| check.state), &status.cluster) {
            (Some(CheckState::Pending | CheckState::Ready), Some(worker)) => Stage::At(worker),
            (Some(CheckState::Pending), None) => Stage::Offered,
            _ => Stage::Home,
        }
    }

    /// Whether its worker has been given all of its cargo once.
    pub(super) fn is_delivered(&self, entry: &WorkloadEntry) -> bool {
        self.dispatch_check(&entry.stored.status).is_some_and(|check| check.state == CheckState::Ready)
    }

    pub(super) fn original(&self, uid: Uid) -> Option<Original<'_>> {
        let pod = || self.pods.get(uid).map(|pod| (Form::Pod, &pod.stored.meta, &pod.stored.job));
        let set = || self.pods.set(uid).map(|set| (Form::Set, &set.meta, &set.job));
        let job = || self.jobs.get(uid).map(|job| (Form::Job, &job.stored.meta, &job.stored.body));
        pod().or_else(set).or_else(job).map(|(form, meta, job)| Original { form, meta, job })
    }

    /// Empty while its job is unseen.
    fn cargo_of(&self, entry: &WorkloadEntry) -> Vec<(Place, Uid)> {
        let Some(job) = entry.stored.controller() else { return Vec::new() };
        let originals = match self.pods.group(job) {
            Some(group) => group.set.map_or_else(|| self.seated(group).collect(), |(set, _)| vec![set]),
            None => vec![job],
        };
        let placed = |uid| {
            let Original { meta, job, .. } = self.original(uid)?;
            (meta.namespace == entry.stored.meta.namespace).then(|| (Place::of(Kind::Job(job.kind), meta), uid))
        };
        let mut cargo: Vec<_> = originals.into_iter().filter_map(placed).collect();
        cargo.sort();
        cargo
    }

    /// Why the Workload can never be sent away.
    pub(super) fn why_unfit(&self, entry: &WorkloadEntry) -> Option<String> {
        let workload = &entry.stored;
        let kind = match &workload.ownership {
            Ownership::Job(owner) if self.pods.group(owner.uid).is_some() || workload.group_owners.is_some() => {
                return None;
            }
            Ownership::Job(owner) => &owner.kind_name,
            Ownership::Foreign { api_version, kind, .. } if !self.settings.fleet.sends_external(api_version, kind) => {
                return Some(format!("A {kind} cannot be sent to a worker; add it to multiKueue.externalFrameworks"));
            }
            Ownership::Foreign { kind, .. } => kind,
            Ownership::None if self.adopter(workload).is_some() => return None,
            Ownership::None | Ownership::Orphaned => return Some("It has no job to send to a worker".to_owned()),
        };
        match self.jobs.get(workload.controller()?)?.stored.managed_by {
            ManagedBy::MultiKueue => None,
            ManagedBy::Operator => Some(format!(
                "Its {kind} would also run here, as its managedBy is not {MULTIKUEUE}; create it anew in this queue"
            )),
            ManagedBy::Unstated => Some(format!("A {kind} cannot be sent to a worker")),
        }
    }

    /// Brings a Workload's consignment in step with it, before its plan is made.
    pub(crate) fn keep_consignment(&mut self, uid: Uid) {
        let old = self.fleet.consignments.remove(&uid);
        let new = self.workloads.get(uid).and_then(|entry| self.consignment_of(entry, old.as_ref()));
        let is_in = |other: &Option<Consignment>, piece: &(Place, Uid)| {
            other.as_ref().is_some_and(|other| other.cargo.binary_search(piece).is_ok())
        };
        for (own, other, is_added) in [(&old, &new, false), (&new, &old, true)] {
            let Some(own) = own else { continue };
            let itself = other.is_none().then(|| (own.place.clone(), uid));
            for (place, original) in own.cargo.iter().filter(|piece| !is_in(other, piece)).cloned().chain(itself) {
                self.agenda.mark(Key::Abroad(place.clone()));
                let link = (place, uid, original);
                _ = if is_added { self.fleet.consignors.insert(link) } else { self.fleet.consignors.remove(&link) };
            }
        }
        let Some(new) = new else { return };
        // Each pod of a group brings its Workload here, and must not cost a look at all the others.
        let marks_cargo = new.cargo.len() == 1 || old.as_ref().is_none_or(|old| old.version != new.version);
        let has_moved = old.is_some_and(|old| old.venue != new.venue);
        self.agenda.mark(Key::Abroad(new.place.clone()));
        if let Some(name) = self.workloads.get(uid).and_then(|entry| entry.stored.replaces()) {
            self.agenda.mark(Key::Abroad(Place { name: name.clone(), ..new.place.clone() }));
        }
        self.fleet.consignments.insert(uid, new);
        if marks_cargo {
            self.mark_cargo(uid);
        }
        if has_moved {
            self.mark_companions(uid);
        }
    }

    fn consignment_of(&self, entry: &WorkloadEntry, old: Option<&Consignment>) -> Option<Consignment> {
        let (workload, status) = (&entry.stored, &entry.stored.status);
        let is_reserved = status.reservation().is_some();
        let may_have_copies = (is_reserved || !status.evictions.is_empty())
            && (status.cluster.is_some() || old.is_some() || self.dispatch_check(status).is_some())
            && (!status.is(ConditionType::Finished) || workload.is_retired());
        may_have_copies.then(|| Consignment {
            place: Place::of(Kind::Workload, &workload.meta),
            cargo: if workload.is_retired() { Vec::new() } else { self.cargo_of(entry) },
            venue: status.cluster.clone().or_else(|| old?.venue.clone()).filter(|_| is_reserved),
            is_inherited: is_reserved && old.map_or(status.is(ConditionType::Evicted), |old| old.is_inherited),
            written_at: old.map_or(self.now, |old| old.written_at),
            version: workload.meta.version,
        })
    }

    /// In the workers and here.
    pub(super) fn mark_cargo(&mut self, workload: Uid) {
        for (place, original) in self.fleet.consignments.get(&workload).into_iter().flat_map(|own| &own.cargo) {
            self.agenda.mark(Key::Abroad(place.clone()));
            self.agenda.mark(if self.pods.get(*original).is_some() {
                Key::Pod(*original)
            } else {
                Key::Job(*original)
            });
        }
    }

    /// The Workloads that share its cargo, if they follow it.
    fn mark_companions(&mut self, workload: Uid) {
        let Some(entry) = self.workloads.get(workload) else { return };
        if self.leader_of(entry).is_none_or(|leader| leader.stored.meta.uid == workload) {
            let cargo = self.fleet.consignments.get(&workload).and_then(|own| own.cargo.first());
            let companions = cargo.into_iter().flat_map(|(place, _)| self.fleet.consignors(place));
            companions.filter(|(uid, _)| *uid != workload).for_each(|(uid, _)| self.agenda.mark(Key::Workload(uid)));
        }
    }

    /// A pod has changed, which its Workload need not notice.
    pub(crate) fn mark_pod_abroad(&mut self, uid: Uid) {
        if let Some(pod) = self.pods.get(uid).filter(|_| !self.fleet.consignors.is_empty()) {
            self.agenda.mark(Key::Abroad(Place::of(Kind::Job(pod.stored.job.kind), &pod.stored.meta)));
        }
    }

    pub(crate) fn note_status_written(&mut self, workload: Uid) {
        if let Some(consignment) = self.fleet.consignments.get_mut(&workload) {
            consignment.written_at = self.now;
        }
    }
}
