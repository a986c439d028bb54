//! What each worker has of a Workload, and what of that it is to keep.

use kuota_engine::{Name, Timestamp, Uid};

use super::Place;
use super::consignment::{Consignment, Original, Stage};
use super::worker::{Held, Reach, Worker};
use crate::Lifecycle;
use crate::jobs::JobEntry;
use crate::record::{Kind, RemoteProgress, RemoteWorkload};
use crate::workloads::WorkloadEntry;

impl Lifecycle {
    pub(super) fn consignment(&self, entry: &WorkloadEntry) -> Option<&Consignment> {
        self.fleet.consignments.get(&entry.stored.meta.uid)
    }

    pub(super) fn cargo<'a>(
        &'a self,
        entry: &WorkloadEntry,
    ) -> impl Iterator<Item = (&'a Place, Original<'a>)> + use<'a> {
        let pieces = self.consignment(entry).into_iter().flat_map(|own| &own.cargo);
        pieces.filter_map(|(place, uid)| Some((place, self.original(*uid)?)))
    }

    /// The copy that was made for its present reservation, unless that is being deleted.
    pub(super) fn copy_in<'a>(&self, worker: &'a Worker, entry: &WorkloadEntry) -> Option<&'a RemoteWorkload> {
        let held = worker.held(&self.consignment(entry)?.place)?;
        let is_current = |copy: &&RemoteWorkload| {
            copy.reservation.is_none_or(|made_for| made_for == entry.stored.status.reservation_mark())
        };
        held.workload()
            .filter(is_current)
            .filter(|_| held.is_copy_of(entry.stored.meta.uid) && held.leaving_since.is_none())
    }

    pub(super) fn has_admitted(&self, worker: &Worker, entry: &WorkloadEntry) -> bool {
        self.copy_in(worker, entry).is_some_and(|copy| matches!(copy.progress, RemoteProgress::Admitted(_)))
    }

    /// The nominee that admitted it first. One to which Kueue has already sent the job comes before all.
    pub(super) fn front_runner<'a>(&'a self, entry: &'a WorkloadEntry) -> Option<&'a Name> {
        let ranked = entry.stored.status.nominees().iter().filter_map(|name| {
            let worker = self.fleet.workers.get(name).filter(|worker| worker.is_up())?;
            let lacks_cargo = || self.cargo(entry).all(|(place, _)| worker.held(place).is_none());
            let at = match &self.copy_in(worker, entry)?.progress {
                RemoteProgress::Admitted(at) => *at,
                end @ RemoteProgress::Finished { .. } if !end.is_abortive() && !lacks_cargo() => Timestamp::default(),
                _ => return None,
            };
            self.obstacle_in(worker, entry).is_none().then_some(((lacks_cargo(), at), name))
        });
        ranked.min_by_key(|(rank, _)| *rank).map(|(_, name)| name)
    }

    /// The Workload on whose behalf the worker is to have this piece of cargo, with the original.
    pub(super) fn keeper(&self, worker: &Name, place: &Place) -> Option<(&WorkloadEntry, Original<'_>)> {
        let has_it = || self.fleet.workers.get(worker).is_some_and(|worker| worker.held(place).is_some());
        self.fleet.consignors(place).find_map(|(workload, original)| {
            let (entry, original) = (self.workloads.get(workload)?, self.original(original)?);
            let is_there = match self.stage(entry) {
                Stage::At(venue) => venue == worker,
                Stage::Offered => has_it() && self.front_runner(entry) == Some(worker),
                Stage::Home => false,
            };
            (is_there && !original.meta.deleting).then_some((entry, original))
        })
    }

    fn is_wanted_in(&self, worker: &Name, place: &Place, held: &Held) -> bool {
        self.keeper(worker, place).is_some_and(|(_, original)| held.is_copy_of(original.meta.uid))
    }

    /// Two MultiKueueClusters may lead to one cluster, and then see the same objects. Whether this one is, or may prove
    /// to be, that of another which `wants` it.
    pub(super) fn is_anothers(
        &self,
        name: &Name,
        place: &Place,
        held: &Held,
        wants: impl Fn(&Name, &Worker) -> bool,
    ) -> bool {
        let may_share = |other: &Worker| match other.held(place) {
            Some(own) => own.remote.meta.uid == held.remote.meta.uid,
            None => {
                other.in_flight.contains(place) || other.unseen.contains(place) || (!other.is_up() && !other.is_lost())
            }
        };
        self.fleet.workers.iter().any(|(own, other)| own != name && may_share(other) && wants(own, other))
    }

    /// Under this name or another.
    pub(super) fn keeps_cargo(&self, name: &Name, place: &Place, held: &Held) -> bool {
        self.is_wanted_in(name, place, held)
            || self.is_anothers(name, place, held, |other, _| self.is_wanted_in(other, place, held))
    }

    /// What the worker has of the cargo, and is not to keep.
    pub(super) fn remnants<'a>(
        &'a self,
        name: &'a Name,
        worker: &'a Worker,
        entry: &WorkloadEntry,
    ) -> impl Iterator<Item = (&'a Place, Uid, &'a Held)> + use<'a> {
        let pieces = self.consignment(entry).into_iter().flat_map(|own| &own.cargo);
        let held = pieces.filter_map(|(place, original)| Some((place, *original, worker.held(place)?)));
        held.filter(|(place, _, held)| !self.keeps_cargo(name, place, held))
    }

    /// Whether a job that the worker is not to keep may still have pods there, or has a result to bring home.
    pub(super) fn has_live_remnant(&self, name: &Name, worker: &Worker, entry: &WorkloadEntry) -> bool {
        let mut unseen = self.cargo(entry).take_while(|_| !worker.unseen.is_empty()).map(|(place, _)| place);
        if unseen.any(|place| worker.unseen.contains(place) && self.keeper(name, place).is_none()) {
            return true;
        }
        self.remnants(name, worker, entry).any(|(place, original, held)| {
            let is_stuck = held.given_up_at(self.settings.fleet.lost_after).is_some_and(|at| at <= self.now);
            let may_run = held.job().is_some_and(|job| !job.has_ended) && !is_stuck;
            may_run || self.news_of(place, original).is_some()
        })
    }

    /// Why the worker could not run the job even if it admitted the Workload.
    pub(super) fn obstacle_in<'a>(&self, worker: &'a Worker, entry: &WorkloadEntry) -> Option<&'a Name> {
        let Consignment { place, cargo, .. } = self.consignment(entry)?;
        let pieces = cargo.iter().map(|(place, _)| place).filter(|_| !worker.pauses.is_empty());
        self.lack_in(worker, entry).or_else(|| pieces.chain([place]).find_map(|place| worker.refusal(place)))
    }

    /// Why jobs of its kind cannot be followed there.
    pub(super) fn lack_in<'a>(&self, worker: &'a Worker, entry: &WorkloadEntry) -> Option<&'a Name> {
        worker.services.get(&self.consignment(entry)?.cargo.first()?.0.kind)?.lack.as_ref()
    }

    /// Whether the job of a Workload that is to give up its quota may still run in a worker that is not lost.
    pub(crate) fn is_still_abroad(&self, job: &JobEntry) -> bool {
        let entry = (!self.fleet.consignments.is_empty()).then(|| self.workload_of(job)).flatten();
        let Some((entry, consignment)) = entry.and_then(|entry| Some((entry, self.consignment(entry)?))) else {
            return false;
        };
        let listed = self.dispatch_check(&entry.stored.status).and_then(|check| self.workers_of(&check.name).ok());
        let may_be_venue = |name: &Name| match &consignment.venue {
            Some(venue) => venue == name,
            None => consignment.is_inherited && listed.is_some_and(|listed| listed.contains(name)),
        };
        if !self.knows_fleet() {
            return consignment.venue.is_some() || consignment.is_inherited;
        }
        self.fleet.workers.iter().any(|(name, worker)| match worker.reach {
            Reach::Up => {
                let has_copy = worker.held(&consignment.place).is_some_and(|copy| copy.leaving_since.is_none());
                (has_copy && may_be_venue(name)) || self.has_live_remnant(name, worker, entry)
            }
            Reach::Down { is_lost: true, .. } => false,
            Reach::Connecting | Reach::Down { .. } => may_be_venue(name),
        })
    }

    /// The pods of a set that runs elsewhere stay gated here, so only its worker can tell whether they are ready.
    /// `None` for any other Workload, and `Some(None)` while that worker has not been heard.
    pub(crate) fn set_readiness_abroad(&self, entry: &WorkloadEntry, job: &JobEntry) -> Option<Option<bool>> {
        let venue = entry.stored.status.cluster.as_ref()?;
        self.pods.group(job.stored.meta.uid)?.set?;
        let copy = self.fleet.workers.get(venue).and_then(|worker| self.copy_in(worker, entry));
        Some(copy.map(|copy| copy.pods_ready.unwrap_or(true)))
    }

    pub(super) fn knows_fleet(&self) -> bool {
        self.is_listed(Kind::WorkerList) && self.is_listed(Kind::Worker)
    }
}
