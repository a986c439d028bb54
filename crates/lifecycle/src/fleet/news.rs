//! Takes in what the connection to a worker reports.

use std::collections::BTreeSet;

use kuota_engine::{Name, Timestamp};

use super::Place;
use super::worker::{Held, Reach, Worker};
use crate::Lifecycle;
use crate::agenda::Key;
use crate::record::{Kind, Meta, Remote, RemoteBody, RemoteProgress, Version};

#[derive(Debug)]
pub enum WorkerNews {
    /// The connection is being made anew. That is no news of a worker that is down.
    Connecting,
    /// Every kind has been listed, or is unserved.
    Up,
    /// The reason is that of the MultiKueueCluster's condition.
    Down {
        reason: &'static str,
        message: String,
    },
    Listed(Kind, Version, Vec<Remote>),
    /// Why a kind of job cannot be followed there, until it is next listed.
    Unserved(Kind, String),
    Stored(Kind, Remote),
    Deleted(Kind, Meta),
}

impl Lifecycle {
    pub fn hear_from(&mut self, name: &Name, news: WorkerNews, now: Timestamp) {
        self.now = self.now.max(now);
        let worker = self.fleet.workers.entry(name.clone()).or_default();
        match news {
            WorkerNews::Connecting if matches!(worker.reach, Reach::Down { .. }) => {}
            WorkerNews::Connecting => self.set_reach(name, Reach::Connecting),
            WorkerNews::Up => self.set_reach(name, Reach::Up),
            WorkerNews::Down { reason, message } => self.lose_reach(name, reason, &message),
            WorkerNews::Unserved(kind, why) => {
                let lack = Some(Name::from(why));
                if std::mem::replace(&mut worker.services.entry(kind).or_default().lack, lack.clone()) != lack {
                    self.mark_fleet();
                }
            }
            WorkerNews::Listed(kind, version, remotes) => self.take_in_list(name, kind, version, remotes),
            WorkerNews::Stored(kind, remote) => {
                worker.services.entry(kind).or_default().position = remote.meta.version;
                self.take_in_remote(name, kind, remote, false);
            }
            WorkerNews::Deleted(kind, meta) => {
                worker.services.entry(kind).or_default().position = meta.version;
                let place = Place::of(kind, &meta);
                if worker.held(&place).is_some_and(|held| held.remote.meta.uid == meta.uid) {
                    self.drop_remote(name, &place);
                }
            }
        }
    }

    /// Versions are not compared with those from before, since the worker's etcd may have been restored.
    fn take_in_list(&mut self, name: &Name, kind: Kind, version: Version, remotes: Vec<Remote>) {
        let Some(worker) = self.fleet.workers.get_mut(name) else { return };
        let service = worker.services.entry(kind).or_default();
        service.position = version;
        // Any other list changes only its own objects, or is followed by news of the whole worker.
        let is_cured = service.lack.take().is_some() && worker.is_up();
        let listed: BTreeSet<Place> = remotes.iter().map(|remote| Place::of(kind, &remote.meta)).collect();
        let mut gone = Vec::new();
        for (place, held) in worker.held.iter_mut().filter(|(place, _)| place.kind == kind) {
            held.is_ahead &= held.remote.meta.version > version;
            held.is_doubted &= !listed.contains(place) || worker.reach == Reach::Up;
            gone.extend((!held.is_ahead && !listed.contains(place)).then(|| place.clone()));
        }
        gone.iter().for_each(|place| self.drop_remote(name, place));
        remotes.into_iter().for_each(|remote| self.take_in_remote(name, kind, remote, false));
        if is_cured {
            self.mark_fleet();
        }
    }

    pub(super) fn take_in_remote(&mut self, name: &Name, kind: Kind, remote: Remote, is_reply: bool) {
        let (place, now) = (Place::of(kind, &remote.meta), self.now);
        let Some(worker) = self.fleet.workers.get_mut(name) else { return };
        let ahead = worker.held(&place).filter(|held| held.is_ahead).map(|held| held.remote.meta.version);
        let position = worker.services.get(&kind).map(|service| service.position).filter(|_| is_reply);
        if ahead.is_some_and(|ahead| remote.meta.version < ahead)
            || position.is_some_and(|at| remote.meta.version <= at)
        {
            return;
        }
        worker.unseen.remove(&place);
        let old = worker.held.remove(&place).filter(|old| old.remote.meta.uid == remote.meta.uid);
        let had_ended = old.as_deref().is_some_and(is_finished_copy);
        let mut held = match old {
            Some(old) => Held { remote, ..*old },
            None => Held { is_doubted: is_outlived(worker, &place, &remote), ..Held::new(remote, now) },
        };
        held.is_ahead = is_reply;
        held.was_consigned |= worker.in_flight.contains(&place);
        held.is_doubted &= held.job().is_some_and(|job| !job.has_ended);
        held.leaving_since = held.leaving_since.or(held.remote.meta.deleting.then_some(now));
        held.forget_old_news();
        let has_ended = is_finished_copy(&held);
        if !had_ended && held.workload().is_some_and(|copy| copy.progress.is_abortive()) {
            worker.leave_out(&place, now);
        }
        worker.held.insert(place.clone(), Box::new(held));
        if has_ended && !had_ended {
            self.doubt_cargo(name, &place);
        }
        self.mark_around(&place);
    }

    pub(super) fn drop_remote(&mut self, name: &Name, place: &Place) {
        let gone = self.fleet.workers.get_mut(name).and_then(|worker| worker.held.remove(place));
        if gone.is_some_and(|gone| gone.workload().is_some()) {
            self.doubt_cargo(name, place);
        }
        self.mark_around(place);
    }

    /// A job may have ended just before its Workload did, and must not be run again for want of that news.
    fn doubt_cargo(&mut self, name: &Name, copy: &Place) {
        let consignments = self.fleet.consignors(copy).filter_map(|(uid, _)| self.fleet.consignments.get(&uid));
        let places: Vec<Place> = consignments.flat_map(|own| &own.cargo).map(|(place, _)| place.clone()).collect();
        let Some(worker) = self.fleet.workers.get_mut(name) else { return };
        for place in places {
            if let Some(held) = worker.held.get_mut(&place) {
                held.is_doubted = held.leaving_since.is_none() && held.job().is_some_and(|job| !job.has_ended);
            }
        }
    }

    /// For the rare changes that may bear on anything that has been sent away.
    pub(super) fn mark_fleet(&mut self) {
        self.agenda.mark_workloads(self.fleet.consignments.keys());
        let held = self.fleet.workers.values().flat_map(|worker| worker.held.keys().chain(&worker.unseen));
        held.for_each(|place| self.agenda.mark(Key::Abroad(place.clone())));
        for workload in self.fleet.consignments.keys().copied().collect::<Vec<_>>() {
            self.mark_cargo(workload);
        }
    }
}

/// Whether the job's Workload has already been seen to finish there.
fn is_outlived(worker: &Worker, place: &Place, remote: &Remote) -> bool {
    let RemoteBody::Job(job) = &remote.body else { return false };
    worker
        .held(&Place { kind: Kind::Workload, name: job.workload.clone(), ..place.clone() })
        .is_some_and(is_finished_copy)
}

fn is_finished_copy(held: &Held) -> bool {
    held.workload().is_some_and(|copy| matches!(copy.progress, RemoteProgress::Finished { .. }))
}
