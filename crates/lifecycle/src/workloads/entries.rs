//! Each stored Workload, with the decisions about it that are not stored yet.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use kuota_engine::{Assignment, Name, Shared, Timestamp, Uid, Waiting};

use crate::jobs::Fingerprint;
use crate::queues::{LocalQueueKey, Share};
use crate::record::{ConditionType, PodCounts, Stored, Version, Workload};
use crate::slices::{Shrink, SliceIndex};
use crate::store::Index;

#[derive(Debug)]
pub(crate) struct WorkloadEntry {
    pub stored: Stored<Workload>,
    /// Changed only through [`Workloads::set_claim`].
    pub claim: Option<Box<Claim>>,
    pub preemption: Option<Box<Preemption>>,
    /// Why the engine keeps it waiting.
    pub verdict: Option<Excuse>,
    /// When this replica last stored a verdict.
    pub verdict_stored_at: Option<Timestamp>,
    /// What it adds to the totals of its queues.
    pub share: Option<Share>,
    pub comparison: Option<Box<Comparison>>,
    /// The reclaimable pods last sent, and the version that they may yet land on.
    pub reclaimable_sent: Option<Box<(Version, PodCounts)>>,
    pub shrink: Option<Box<Shrink>>,
    /// Why its job can never start.
    pub contradiction: Option<Name>,
    /// The API server refused its admission, so it lets others have the quota for a while.
    pub benched_until: Option<Timestamp>,
    /// Its job is known to have been deleted, and not merely unseen.
    pub owner_is_gone: bool,
    /// It takes the value of its WorkloadPriorityClass until a later version than this has that value, since a write
    /// of an older value may land on this one. At other times a priority set by hand stands.
    pub follows_class_past: Option<Version>,
    /// It has been in line since before this replica led, and the engine has yet to judge it.
    pub inherits_reason: bool,
    /// What it held up to its present version has been counted.
    pub is_metered: bool,
}

/// Quota that the engine has charged, and whose admission is not known to be stored.
#[derive(Debug)]
pub(crate) struct Claim {
    /// What the engine judged.
    pub waiting: Waiting,
    pub assignment: Shared<Assignment>,
    pub decided_at: Timestamp,
    /// The version that a write of it was conditional on. Until the Workload has left it, that write may land.
    pub sent_on: Option<Version>,
    /// A write of it has ended with an unknown outcome, so a later refusal proves nothing.
    pub in_doubt: bool,
    /// The quota that it was decided on has changed since.
    pub outdated: bool,
}

impl Claim {
    pub fn new(waiting: Waiting, assignment: Shared<Assignment>, now: Timestamp) -> Self {
        Self { waiting, assignment, decided_at: now.whole_seconds(), sent_on: None, in_doubt: false, outdated: false }
    }
}

#[derive(Debug)]
pub(crate) struct Preemption {
    pub preemptor: Uid,
    /// The preemptor's ClusterQueue.
    pub queue: Name,
    pub reason: &'static str,
    pub message: Name,
}

/// The reason and message of a false QuotaReserved condition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Excuse {
    pub reason: &'static str,
    pub message: Name,
}

/// The result of comparing the Workload with its job in full, which stands while both keep these fingerprints.
#[derive(Debug)]
pub(crate) struct Comparison {
    pub job: Fingerprint,
    pub workload: Fingerprint,
    pub same_containers: bool,
    pub same_tolerations: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Workloads {
    entries: BTreeMap<Uid, Box<WorkloadEntry>>,
    /// Job, then Workload.
    by_owner: BTreeSet<(Uid, Uid)>,
    by_local_queue: Index<LocalQueueKey, Uid>,
    by_reserving_queue: Index<Name, Uid>,
    /// By namespace and name.
    adoptable: Index<(Name, Name), Uid>,
    claimants: BTreeSet<Uid>,
    pub slices: SliceIndex,
}

impl Workloads {
    pub fn get(&self, uid: Uid) -> Option<&WorkloadEntry> {
        self.entries.get(&uid).map(Box::as_ref)
    }

    pub fn get_mut(&mut self, uid: Uid) -> Option<&mut WorkloadEntry> {
        self.entries.get_mut(&uid).map(Box::as_mut)
    }

    pub fn iter(&self) -> impl Iterator<Item = &WorkloadEntry> {
        self.entries.values().map(Box::as_ref)
    }

    /// Those that follow this one. With `None`, all.
    pub fn after(&self, last: Option<Uid>) -> impl Iterator<Item = &WorkloadEntry> {
        let start = last.map_or(Bound::Unbounded, Bound::Excluded);
        self.entries.range((start, Bound::Unbounded)).map(|(_, entry)| entry.as_ref())
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut WorkloadEntry> {
        self.entries.values_mut().map(Box::as_mut)
    }

    pub fn uids(&self) -> impl Iterator<Item = &Uid> {
        self.entries.keys()
    }

    /// Retired slices are left out.
    pub fn owned_by(&self, job: Uid) -> impl Iterator<Item = &Uid> {
        self.by_owner.range((job, Uid::new(0))..=(job, Uid::new(u128::MAX))).map(|(_, workload)| workload)
    }

    pub fn in_local_queue(&self, queue: &LocalQueueKey) -> impl Iterator<Item = &Uid> + use<'_> {
        self.by_local_queue.get(queue)
    }

    /// Those that name a queue.
    pub fn in_namespace<'a>(&'a self, namespace: &'a Name) -> impl Iterator<Item = &'a Uid> {
        let from_first = self.by_local_queue.starting_at((namespace.clone(), Name::default()));
        from_first.take_while(move |((own, _), _)| own == namespace).map(|(_, uid)| uid)
    }

    pub fn reserving_in(&self, queue: &Name) -> impl Iterator<Item = &Uid> + use<'_> {
        self.by_reserving_queue.get(queue)
    }

    pub fn adoptable(&self, name: &(Name, Name)) -> Option<&Uid> {
        self.adoptable.get(name).next()
    }

    pub fn claims(&self) -> impl Iterator<Item = (Uid, &Claim)> {
        self.claimants.iter().filter_map(|uid| Some((*uid, self.get(*uid)?.claim.as_deref()?)))
    }

    pub fn set_claim(&mut self, uid: Uid, claim: Option<Claim>) {
        let Some(entry) = self.entries.get_mut(&uid) else { return };
        match claim {
            Some(_) => self.claimants.insert(uid),
            None => self.claimants.remove(&uid),
        };
        entry.claim = claim.map(Box::new);
    }

    /// Returns the record that this one replaces.
    pub fn put(&mut self, stored: Stored<Workload>) -> Option<Stored<Workload>> {
        let uid = stored.meta.uid;
        let new = Links::of(&stored);
        self.slices.relink(self.entries.get(&uid).map(|entry| &entry.stored), Some(&stored));
        let old = match self.entries.get_mut(&uid) {
            Some(entry) => Some(std::mem::replace(&mut entry.stored, stored)),
            None => {
                self.entries.insert(uid, Box::new(WorkloadEntry::new(stored)));
                None
            }
        };
        self.relink(uid, old.as_ref().map(Links::of).unwrap_or_default(), new);
        old
    }

    pub fn remove(&mut self, uid: Uid) -> Option<Box<WorkloadEntry>> {
        let entry = self.entries.remove(&uid)?;
        self.claimants.remove(&uid);
        self.slices.relink(Some(&entry.stored), None);
        self.relink(uid, Links::of(&entry.stored), Links::default());
        Some(entry)
    }

    fn relink(&mut self, uid: Uid, old: Links, new: Links) {
        if old == new {
            return;
        }
        if let Some(owner) = old.owner {
            self.by_owner.remove(&(owner, uid));
        }
        old.local_queue.inspect(|queue| self.by_local_queue.remove(queue, &uid));
        old.reserving_queue.inspect(|queue| self.by_reserving_queue.remove(queue, &uid));
        old.adoptable_as.inspect(|name| self.adoptable.remove(name, &uid));
        new.adoptable_as.into_iter().for_each(|name| self.adoptable.insert(name, uid));
        self.by_owner.extend(new.owner.map(|owner| (owner, uid)));
        new.local_queue.into_iter().for_each(|queue| self.by_local_queue.insert(queue, uid));
        new.reserving_queue.into_iter().for_each(|queue| self.by_reserving_queue.insert(queue, uid));
    }
}

/// Under which keys a Workload is indexed.
#[derive(Default, PartialEq)]
struct Links {
    owner: Option<Uid>,
    local_queue: Option<LocalQueueKey>,
    reserving_queue: Option<Name>,
    adoptable_as: Option<(Name, Name)>,
}

impl Links {
    fn of(workload: &Stored<Workload>) -> Self {
        let finished = workload.status.is(ConditionType::Finished);
        let live = Some(workload).filter(|_| !finished);
        Self {
            owner: workload.controller().filter(|_| !workload.is_retired()),
            adoptable_as: live
                .filter(|live| live.is_adoptable())
                .map(|live| (live.meta.namespace.clone(), live.meta.name.clone())),
            local_queue: live.and_then(|live| Some((live.meta.namespace.clone(), live.queue.clone()?))),
            reserving_queue: live.and_then(|live| Some(live.status.reservation()?.queue.clone())),
        }
    }
}

impl WorkloadEntry {
    fn new(stored: Stored<Workload>) -> Self {
        Self {
            // Its class may have been edited while it was being created.
            follows_class_past: stored.owner().map(|_| Version::default()),
            inherits_reason: false,
            is_metered: false,
            stored,
            claim: None,
            preemption: None,
            verdict: None,
            verdict_stored_at: None,
            share: None,
            comparison: None,
            reclaimable_sent: None,
            shrink: None,
            contradiction: None,
            benched_until: None,
            owner_is_gone: false,
        }
    }

    pub fn follow_class(&mut self) {
        self.follows_class_past.get_or_insert_default();
    }

    /// Whether it has quota, stored or not.
    pub fn has_quota(&self) -> bool {
        self.claim.is_some() || self.stored.status.reservation().is_some()
    }
}
