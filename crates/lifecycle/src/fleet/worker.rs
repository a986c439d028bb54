//! What is known of one worker cluster, and what waits to be asked of it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use kuota_engine::{Name, Timestamp, Uid};

use super::Place;
use super::patience::{Exclusion, Pause};
use crate::record::{Kind, Remote, RemoteBody, RemoteJob, RemoteWorkload, Version};

#[derive(Debug, Default)]
pub(super) struct Worker {
    pub reach: Reach,
    pub services: BTreeMap<Kind, Service>,
    /// While it is out of reach, what it held when it was last seen.
    pub held: BTreeMap<Place, Box<Held>>,
    pub pauses: BTreeMap<Place, Pause>,
    /// The Workloads whose last run it has spoilt, which other workers get the first chance of.
    pub left_out: BTreeMap<Place, Exclusion>,
    /// By namespace, when the last of the offers that keep failing there is to be tried again.
    pub retries_until: BTreeMap<Name, Timestamp>,
    pub in_flight: BTreeSet<Place>,
    /// The jobs that it has been sent, and of which it has not said whether it has them.
    pub unseen: BTreeSet<Place>,
    /// Offers come last, since all else starts a job, stops one or frees the worker's quota.
    lines: [VecDeque<Place>; 2],
    in_line: BTreeSet<(Place, bool)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) enum Reach {
    /// Nothing is concluded until the attempt has ended.
    #[default]
    Connecting,
    Up,
    Down {
        reason: &'static str,
        message: Name,
        since: Timestamp,
        /// It has been down for `workerLostTimeout`.
        is_lost: bool,
    },
}

/// How one kind is followed in a worker.
#[derive(Debug, Default)]
pub(super) struct Service {
    /// Every change up to this version has been taken in.
    pub position: Version,
    /// Why it is not followed just now.
    pub lack: Option<Name>,
}

#[derive(Debug)]
pub(super) struct Held {
    pub remote: Remote,
    pub seen_at: Timestamp,
    /// It has had an original under this leader, so it is no stray that waits for collection.
    pub was_consigned: bool,
    /// It came in a reply, which the watch has yet to reach.
    pub is_ahead: bool,
    /// Its Workload has ended or gone there, and the watch of its own kind may lag behind.
    pub is_doubted: bool,
    pub leaving_since: Option<Timestamp>,
    /// The digest of the status that its original has been given.
    pub mirrored: Option<u64>,
    /// Its original has refused its status as it stands.
    pub needs_care: bool,
    /// Since when it has refused every status.
    pub refused_since: Option<Timestamp>,
}

impl Held {
    pub fn new(remote: Remote, now: Timestamp) -> Self {
        Self {
            remote,
            seen_at: now,
            was_consigned: false,
            is_ahead: false,
            is_doubted: false,
            leaving_since: None,
            mirrored: None,
            needs_care: false,
            refused_since: None,
        }
    }

    /// When a deletion that does not end is no longer waited for.
    pub fn given_up_at(&self, patience: Duration) -> Option<Timestamp> {
        self.leaving_since.map(|since| since.plus(patience))
    }

    pub fn is_copy_of(&self, original: Uid) -> bool {
        self.remote.original.is_none_or(|own| own == original)
    }

    pub fn workload(&self) -> Option<&RemoteWorkload> {
        if let RemoteBody::Workload(workload) = &self.remote.body { Some(workload) } else { None }
    }

    pub fn job(&self) -> Option<&RemoteJob> {
        if let RemoteBody::Job(job) = &self.remote.body { Some(job) } else { None }
    }

    /// Drops the status if the original has it, so that only news takes memory.
    pub fn forget_old_news(&mut self) {
        if let RemoteBody::Job(job) = &mut self.remote.body {
            job.status.take_if(|(_, digest)| Some(*digest) == self.mirrored);
            // Once other news may have been written, even the old status would be news again.
            self.mirrored.take_if(|_| job.status.is_some());
        }
    }
}

impl Worker {
    pub fn is_up(&self) -> bool {
        self.reach == Reach::Up
    }

    pub fn is_lost(&self) -> bool {
        matches!(self.reach, Reach::Down { is_lost: true, .. })
    }

    pub fn serves(&self, kind: Kind) -> bool {
        self.services.get(&kind).is_some_and(|service| service.lack.is_none())
    }

    pub fn held(&self, place: &Place) -> Option<&Held> {
        self.held.get(place).map(Box::as_ref)
    }

    pub fn line_up(&mut self, place: &Place, is_offer: bool) {
        if self.in_line.insert((place.clone(), is_offer)) {
            self.lines[usize::from(is_offer)].push_back(place.clone());
        }
    }

    pub fn next_in_line(&mut self) -> Option<Place> {
        let mut lines = [false, true].into_iter().zip(&mut self.lines);
        let next = lines.find_map(|(is_offer, line)| Some((line.pop_front()?, is_offer)))?;
        self.in_line.remove(&next);
        Some(next.0)
    }
}
