//! The nodes on which pods are placed, and what is free on them. Every change is booked as it comes, so a decision
//! reads free capacity and never adds it up.

mod chart;
mod gangs;
mod map;
mod pattern;
mod repair;
mod sites;
mod survey;
mod tally;

use std::collections::{BTreeMap, BTreeSet};

use crate::hashing::HashMap;
use crate::{Amount, Amounts, FlavorSpec, HOSTNAME, Name, NodeSpec, Occupancy, Shared};

pub(crate) use gangs::{Gang, Placed};
use map::{Layout, Map, Node};
pub use repair::Irreparable;
use sites::{Address, SiteId, Sites, berths, with_slot};
pub(crate) use sites::{Horizon, Mark};

/// Flavors.
pub(crate) type Touched = BTreeSet<Name>;

#[derive(Clone, Default)]
pub(crate) struct Land {
    topologies: HashMap<Name, Vec<Name>>,
    /// Those that name a topology.
    flavors: BTreeMap<Name, FlavorSpec>,
    /// For those whose topology exists.
    maps: BTreeMap<Name, Map>,
    nodes: HashMap<Name, Node>,
    /// By node, what pods take that were not placed here.
    others: HashMap<Name, Shared<Amounts>>,
    sites: Sites,
    revision: u64,
}

impl Land {
    pub fn places(&self, flavor: &Name) -> bool {
        self.flavors.contains_key(flavor)
    }

    pub fn has_flavors(&self) -> bool {
        !self.flavors.is_empty()
    }

    pub fn levels(&self, flavor: &Name) -> &[Name] {
        self.maps.get(flavor).map_or(&[], |map| &map.levels)
    }

    /// Changes with every node, flavor and topology, and so with where pods may go.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    fn node(&self, name: &Name) -> Option<&NodeSpec> {
        self.nodes.get(name).map(|named| &named.1)
    }

    pub fn has_nodes(&self, flavor: &Name) -> bool {
        self.maps.get(flavor).is_some_and(|map| !(map.members.is_empty() && map.unlabelled.is_empty()))
    }

    pub fn set_topology(&mut self, name: &Name, levels: Option<Vec<Name>>) -> Touched {
        let levels = levels.filter(|levels| !levels.is_empty());
        if self.topologies.get(name) == levels.as_ref() {
            return Touched::new();
        }
        replace(&mut self.topologies, name, levels);
        let users = self.flavors.iter().filter(|(_, spec)| spec.topology.as_ref() == Some(name));
        let users: Touched = users.map(|(flavor, _)| flavor.clone()).collect();
        users.iter().for_each(|flavor| self.redraw(flavor));
        users
    }

    pub fn set_flavor(&mut self, name: &Name, spec: Option<&FlavorSpec>) {
        match spec.filter(|spec| spec.topology.is_some()) {
            Some(spec) => self.flavors.insert(name.clone(), spec.clone()),
            None => self.flavors.remove(name),
        };
        self.redraw(name);
    }

    fn redraw(&mut self, flavor: &Name) {
        self.revision += 1;
        let spec = self.flavors.get(flavor);
        let levels = spec.and_then(|spec| self.topologies.get(spec.topology.as_ref()?));
        let mut new = spec.zip(levels).map(|(spec, levels)| Map::new(flavor.clone(), spec.clone(), levels.clone()));
        for (map, joins) in [(self.maps.remove(flavor).as_mut(), false), (new.as_mut(), true)] {
            let Some(map) = map else { continue };
            for (name, node) in self.nodes.values().map(|named| &**named) {
                enrol(map, &mut self.sites, (name, node), &contribution(node, self.others.get(name), joins), joins);
            }
        }
        self.maps.extend(new.map(|map| (flavor.clone(), map)));
    }

    pub fn set_node(&mut self, name: &Name, node: Option<NodeSpec>) -> Touched {
        let mut touched = Touched::new();
        if self.node(name) == node.as_ref() {
            return touched;
        }
        self.revision += 1;
        let node = node.map(|node| Node::new((name.clone(), node)));
        let former = replace(&mut self.nodes, name, node.clone());
        for (node, joins) in [(former, false), (node, true)] {
            let Some((_, node)) = node.as_deref() else { continue };
            let changes = contribution(node, self.others.get(name), joins);
            if let Some(hostname) = node.label(HOSTNAME) {
                self.sites.shift(&Address::Host(hostname.clone()), &changes, Horizon::Vacated);
            }
            for map in self.maps.values_mut() {
                touched.extend(enrol(map, &mut self.sites, (name, node), &changes, joins).then(|| map.flavor.clone()));
            }
        }
        touched
    }

    /// Returns the flavors that have gained room.
    pub fn set_others(&mut self, name: &Name, taken: Amounts) -> Touched {
        let mut changes: BTreeMap<Name, Amount> = BTreeMap::new();
        taken.iter().for_each(|(resource, amount)| *changes.entry(resource.clone()).or_default() -= *amount);
        let former = replace(&mut self.others, name, (!taken.is_empty()).then(|| Shared::new(taken)));
        for (resource, amount) in former.iter().flat_map(|former| former.iter()) {
            *changes.entry(resource.clone()).or_default() += *amount;
        }
        let changes: Amounts = changes.into_iter().filter(|&(_, change)| change != Amount::ZERO).collect();
        let Some(node) = self.nodes.get(name).map(|named| &named.1).filter(|node| node.usable && !changes.is_empty())
        else {
            return Touched::new();
        };
        let areas = self.maps.values().filter(|map| !map.has_hosts() && map.covers(node));
        let areas = areas.filter_map(|map| Some(map.address(&map.path(node).ok()?)));
        let mut touched = Touched::new();
        for address in node.label(HOSTNAME).cloned().map(Address::Host).into_iter().chain(areas) {
            self.sites.shift(&address, &changes, Horizon::Vacated);
            if changes.iter().any(|&(_, change)| change > Amount::ZERO) {
                touched.extend(self.sites.flavors_at(&address).cloned());
            }
        }
        touched
    }

    /// Books what a pod set takes or gives back, whether or not it fits.
    pub fn occupy(&mut self, occupancy: &Occupancy, takes: bool) {
        let each = with_slot(&occupancy.each);
        for (address, pods) in berths(occupancy) {
            let changes = each.iter().map(|(resource, each)| (resource.clone(), signed(each.times(pods), !takes)));
            self.sites.shift(&address, &Vec::from_iter(changes), Horizon::Now);
        }
    }

    /// For each site and resource, what the occupancy takes.
    fn takings<'a>(&'a self, occupancy: &'a Occupancy) -> impl Iterator<Item = (SiteId, Name, Amount)> {
        let each = with_slot(&occupancy.each);
        let sites = berths(occupancy).filter_map(|(address, pods)| Some((self.sites.find(&address)?, pods)));
        sites.flat_map(move |(site, pods)| each.clone().into_iter().map(move |(name, it)| (site, name, it.times(pods))))
    }

    /// As [`occupy`](Self::occupy), until the next [`undo`](Self::undo). It counts from this horizon inwards.
    pub fn suppose(&mut self, occupancy: &Occupancy, takes: bool, horizon: Horizon) {
        let takings = Vec::from_iter(self.takings(occupancy)).into_iter();
        self.sites.suppose(takings.map(|(site, resource, amount)| (site, resource, signed(amount, !takes))), horizon);
    }

    /// Supposes taken as much of `wanted` as `leaving` does not cover.
    pub fn suppose_earmarked<'a>(&mut self, wanted: &[Occupancy], leaving: impl Iterator<Item = &'a Occupancy>) {
        let mut net: BTreeMap<(SiteId, Name), Amount> = BTreeMap::new();
        let all = wanted.iter().map(|it| (it, true)).chain(leaving.map(|it| (it, false)));
        for (occupancy, takes) in all {
            for (site, resource, amount) in self.takings(occupancy) {
                *net.entry((site, resource)).or_default() += signed(amount, takes);
            }
        }
        let growth = net.into_iter().filter(|&(_, amount)| amount > Amount::ZERO);
        self.sites.suppose(growth.map(|((site, resource), amount)| (site, resource, -amount)), Horizon::Now);
    }

    /// Adds the flavors that have the occupancy's sites.
    pub fn touch(&self, occupancy: &Occupancy, touched: &mut Touched) {
        berths(occupancy).for_each(|(address, _)| touched.extend(self.sites.flavors_at(&address).cloned()));
    }

    /// Whether no site of an occupancy that is booked or supposed has given more than it has.
    pub fn bears(&self, occupancy: &Occupancy) -> bool {
        let is_short = |(site, resource, _)| self.sites.get(site).free(&resource, Horizon::Now) < Amount::ZERO;
        berths(occupancy).all(|(address, _)| self.sites.find(&address).is_some())
            && !self.takings(occupancy).any(is_short)
    }

    pub fn mark(&self) -> Mark {
        self.sites.mark()
    }

    pub fn undo(&mut self, mark: Mark) {
        self.sites.undo(mark);
    }

    fn read<T>(&mut self, flavor: &Name, read: impl FnOnce(&Map, &Layout) -> T) -> Option<T> {
        Some(self.maps.get_mut(flavor)?.with_layout(&self.nodes, &self.sites, |map, layout| read(map, layout)))
    }
}

fn replace<T>(table: &mut HashMap<Name, T>, name: &Name, value: Option<T>) -> Option<T> {
    match value {
        Some(value) => table.insert(name.clone(), value),
        None => table.remove(name),
    }
}

fn signed(amount: Amount, positive: bool) -> Amount {
    if positive { amount } else { -amount }
}

/// How the room of a node's sites changes as it joins or leaves them.
fn contribution(node: &NodeSpec, others: Option<&Shared<Amounts>>, joins: bool) -> Amounts {
    let taken = others.into_iter().flat_map(|others| others.iter()).map(|(name, amount)| (name, -*amount));
    let net = node.allocatable.iter().map(|(name, amount)| (name, *amount)).chain(taken).filter(|_| node.usable);
    net.map(|(resource, amount)| (resource.clone(), signed(amount, joins))).collect()
}

/// Returns whether the flavor covers the node. A host's room is booked apart from any flavor.
fn enrol(map: &mut Map, sites: &mut Sites, (name, node): (&Name, &NodeSpec), changes: &Amounts, joins: bool) -> bool {
    if !map.covers(node) {
        return false;
    }
    if let Some(address) = map.enrol(name, node, joins) {
        sites.enrol(&address, &map.flavor, joins);
        if !map.has_hosts() {
            sites.shift(&address, changes, Horizon::Vacated);
        }
    }
    true
}
