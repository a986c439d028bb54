//! What is free in each domain of a lowest level.

use slab::Slab;
use smallvec::SmallVec;

use crate::form::PODS;
use crate::hashing::HashMap;
use crate::{Amount, HOSTNAME, Name, Occupancy, Shared};

pub(super) type SiteId = usize;

/// A host is one site for all flavors. Any larger domain is a site of its flavor alone, since nobody knows which of
/// its nodes a pod will take.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Address {
    Host(Name),
    Area(Box<(Name, Vec<Name>)>),
}

impl Address {
    pub fn new(flavor: &Name, levels: &[Name], values: &[Name]) -> Self {
        match values.last().filter(|_| levels.last().is_some_and(|level| *level == HOSTNAME)) {
            Some(hostname) => Self::Host(hostname.clone()),
            None => Self::Area(Box::new((flavor.clone(), values.to_vec()))),
        }
    }
}

/// Whether the room that placed workloads take counts as free.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Horizon {
    Now,
    Vacated,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Reserve {
    pub now: Amount,
    pub vacated: Amount,
}

#[derive(Clone, Default)]
pub(super) struct Site {
    /// Most sites have the same.
    resources: Shared<Vec<Name>>,
    /// One for each resource.
    reserves: Box<[Reserve]>,
    /// Each with the number of nodes by which the site belongs to it.
    flavors: SmallVec<[(Name, u32); 1]>,
}

impl Site {
    pub fn reserves(&self) -> impl Iterator<Item = (&Name, &Reserve)> {
        self.resources.iter().zip(&self.reserves)
    }

    /// Negative if more is taken than there is.
    pub fn free(&self, resource: &Name, horizon: Horizon) -> Amount {
        let reserve = self.reserves().find(|(own, _)| *own == resource);
        reserve.map_or(Amount::ZERO, |(_, it)| if horizon == Horizon::Now { it.now } else { it.vacated })
    }

    /// A change on the horizon `Now` is one that vacating would undo.
    fn shift(&mut self, resource: &Name, change: Amount, horizon: Horizon) {
        let at = self.resources.iter().position(|own| own == resource).unwrap_or_else(|| {
            self.resources = Shared::new(self.resources.iter().chain([resource]).cloned().collect());
            self.reserves = self.reserves.iter().copied().chain([Reserve::default()]).collect();
            self.reserves.len() - 1
        });
        self.reserves[at].now += change;
        if horizon == Horizon::Vacated {
            self.reserves[at].vacated += change;
        }
    }

    fn is_blank(&self) -> bool {
        self.flavors.is_empty() && self.reserves.iter().all(|it| it.now == Amount::ZERO && it.vacated == Amount::ZERO)
    }
}

/// What a pod takes of a node: its requests, and one of the node's pods.
pub(super) fn with_slot(each: &[(Name, Amount)]) -> SmallVec<[(Name, Amount); 4]> {
    let requests = each.iter().filter(|(resource, amount)| *amount > Amount::ZERO && *resource != PODS);
    requests.cloned().chain([(PODS.into(), Amount::request(1))]).collect()
}

/// The addresses of an occupancy, each with its number of pods.
pub(super) fn berths(Occupancy { flavor, placement, .. }: &Occupancy) -> impl Iterator<Item = (Address, u32)> {
    placement.domains.iter().map(|domain| (Address::new(flavor, &placement.levels, &domain.values), domain.pods))
}

/// A point in the log to come back to.
#[derive(Clone, Copy)]
pub(crate) struct Mark(usize);

/// The sites of the latest changes, by which tallies catch up.
#[derive(Clone, Default)]
pub(super) struct Journal {
    latest: Vec<u32>,
    /// How many changes came before those.
    forgotten: u64,
}

impl Journal {
    fn note(&mut self, id: SiteId, sites: usize) {
        // Beyond one change for each site, counting anew is quicker than catching up.
        if self.latest.len() >= sites.max(64) {
            self.forgotten += self.latest.drain(..self.latest.len() / 2).len() as u64;
        }
        self.latest.push(id as u32);
    }

    pub fn changes(&self) -> u64 {
        self.forgotten + self.latest.len() as u64
    }

    /// The sites that have changed since [`changes`](Self::changes) gave this number, if that is still known.
    pub fn changed_since(&self, changes: u64) -> Option<impl Iterator<Item = SiteId>> {
        let from = usize::try_from(changes.checked_sub(self.forgotten)?).ok()?;
        Some(self.latest.get(from..)?.chunk_by(u32::eq).map(|run| run[0] as SiteId))
    }
}

#[derive(Clone, Default)]
pub(super) struct Sites {
    sites: Slab<Site>,
    ids: HashMap<Address, SiteId>,
    /// The changes of the trials in progress.
    log: Vec<(SiteId, Name, Amount, Horizon)>,
    /// By horizon. Workloads come and go without touching the second.
    journals: [Journal; 2],
}

impl Sites {
    pub fn get(&self, id: SiteId) -> &Site {
        &self.sites[id]
    }

    pub fn find(&self, address: &Address) -> Option<SiteId> {
        self.ids.get(address).copied()
    }

    /// Changes a site for good. It exists while it belongs to a flavor or has anything on its books.
    fn edit(&mut self, address: &Address, horizon: Horizon, change: impl FnOnce(&mut Site)) {
        let id = self.find(address).unwrap_or_else(|| {
            let id = self.sites.insert(Site::default());
            self.ids.insert(address.clone(), id);
            id
        });
        change(&mut self.sites[id]);
        if self.sites[id].is_blank() {
            self.sites.remove(id);
            self.ids.remove(address);
        }
        self.note(id, horizon);
    }

    pub fn shift(&mut self, address: &Address, changes: &[(Name, Amount)], horizon: Horizon) {
        self.edit(address, horizon, |site| {
            changes.iter().for_each(|(resource, change)| site.shift(resource, *change, horizon))
        });
    }

    /// Counts one node by which the site belongs to a flavor, or stops counting it.
    pub fn enrol(&mut self, address: &Address, flavor: &Name, joins: bool) {
        self.edit(address, Horizon::Vacated, |Site { flavors, .. }| {
            match flavors.iter().position(|(name, _)| name == flavor) {
                None => flavors.extend(joins.then(|| (flavor.clone(), 1))),
                Some(at) if joins => flavors[at].1 += 1,
                Some(at) if flavors[at].1 > 1 => flavors[at].1 -= 1,
                Some(at) => _ = flavors.remove(at),
            }
        });
    }

    pub fn flavors_at(&self, address: &Address) -> impl Iterator<Item = &Name> {
        self.find(address).into_iter().flat_map(|id| &self.sites[id].flavors).map(|(flavor, _)| flavor)
    }

    /// Changes sites until the next [`undo`](Self::undo).
    pub fn suppose(&mut self, changes: impl Iterator<Item = (SiteId, Name, Amount)>, horizon: Horizon) {
        let mut noted = None;
        for (id, resource, change) in changes {
            self.sites[id].shift(&resource, change, horizon);
            self.log.push((id, resource, change, horizon));
            if noted.replace(id) != Some(id) {
                self.note(id, horizon);
            }
        }
    }

    pub fn mark(&self) -> Mark {
        Mark(self.log.len())
    }

    pub fn undo(&mut self, Mark(length): Mark) {
        let mut noted = None;
        while self.log.len() > length
            && let Some((id, resource, change, horizon)) = self.log.pop()
        {
            self.sites[id].shift(&resource, -change, horizon);
            if noted.replace((id, horizon)) != Some((id, horizon)) {
                self.note(id, horizon);
            }
        }
    }

    fn note(&mut self, id: SiteId, horizon: Horizon) {
        self.journals[..=horizon as usize].iter_mut().for_each(|journal| journal.note(id, self.sites.len()));
    }

    pub fn journal(&self, horizon: Horizon) -> &Journal {
        &self.journals[horizon as usize]
    }
}
