//! Recomputes from the stored objects alone where pods may go. It shares no code or state with the engine.

use std::collections::{BTreeMap, BTreeSet};

use kuota_engine::*;

use crate::cluster::{Cluster, State};

/// What is stored of nodes.
#[derive(Clone, Default)]
pub struct Nodes {
    pub topologies: BTreeMap<Name, Vec<Name>>,
    pub specs: BTreeMap<Name, NodeSpec>,
    pub other_pods: BTreeMap<Name, Amounts>,
}

type Path = Vec<Name>;
type Free = BTreeMap<Name, i128>;

fn takes(each: &[(Name, Amount)]) -> Free {
    let asked = each.iter().map(|(resource, amount)| (resource.clone(), amount.units()));
    asked.chain([("pods".into(), 1)]).filter(|&(_, units)| units > 0).collect()
}

/// Adds up pods for each domain of this depth.
fn by_domain(pods: &BTreeMap<Path, i128>, depth: usize) -> BTreeMap<Path, i128> {
    let mut sums = BTreeMap::new();
    pods.iter().for_each(|(path, count)| *sums.entry(path[..depth].to_vec()).or_default() += count);
    sums
}

impl Cluster {
    pub fn set_topology(&mut self, name: &str, levels: Vec<Name>) {
        self.nodes.topologies.insert(name.into(), levels.clone());
        self.engine.set_topology(&name.into(), levels);
    }

    pub fn set_node(&mut self, name: &str, node: NodeSpec) {
        self.nodes.specs.insert(name.into(), node.clone());
        self.engine.set_node(&name.into(), node);
    }

    pub fn remove_node(&mut self, name: &str) {
        self.nodes.specs.remove(name);
        self.engine.remove_node(&name.into());
    }

    pub fn set_other_pods(&mut self, node: &str, taken: Amounts) {
        self.nodes.other_pods.insert(node.into(), taken.clone());
        self.engine.set_other_pods(&node.into(), taken);
    }

    fn levels(&self, flavor: &Name) -> Option<&[Name]> {
        Some(&self.nodes.topologies[self.flavors[flavor].topology.as_ref()?])
    }

    /// The usable nodes of a flavor, each under its path.
    fn members(&self, flavor: &Name) -> Vec<(Path, &Name, &NodeSpec)> {
        let labels = &self.flavors[flavor].node_labels;
        let nodes = self.nodes.specs.iter().filter(|(_, node)| node.usable);
        let nodes = nodes.filter(|(_, node)| labels.iter().all(|(key, value)| node.label(key) == Some(value)));
        let levels = self.levels(flavor).unwrap_or_default();
        let path = |node: &NodeSpec| levels.iter().map(|level| node.label(level).cloned()).collect::<Option<Path>>();
        nodes.filter_map(|(name, node)| Some((path(node)?, name, node))).collect()
    }

    fn has_hosts(&self, flavor: &Name) -> bool {
        self.levels(flavor).is_some_and(|levels| levels[levels.len() - 1] == HOSTNAME)
    }

    /// What is left in each lowest domain of a flavor, with some workloads gone and some more pods placed.
    fn free(&self, flavor: &Name, gone: &BTreeSet<Uid>, more: &[Occupancy]) -> BTreeMap<Path, Free> {
        let mut free: BTreeMap<Path, Free> = BTreeMap::new();
        for (path, name, node) in self.members(flavor) {
            let left = free.entry(path).or_default();
            node.allocatable.iter().for_each(|(name, it)| *left.entry(name.clone()).or_default() += it.units());
            for (resource, taken) in self.nodes.other_pods.get(name).into_iter().flatten() {
                *left.entry(resource.clone()).or_default() -= taken.units();
            }
        }
        let holdings = self.jobs.iter().filter(|(uid, _)| !gone.contains(uid)).filter_map(|(_, job)| job.holding());
        for occupancy in holdings.flat_map(|holding| holding.occupancies).chain(more.iter().cloned()) {
            let shares_nodes = occupancy.placement.levels == [HOSTNAME] && self.has_hosts(flavor);
            for domain in occupancy.placement.domains.iter().filter(|_| shares_nodes || occupancy.flavor == *flavor) {
                for (_, left) in free.iter_mut().filter(|(path, _)| path.ends_with(&domain.values)) {
                    for (resource, each) in takes(&occupancy.each) {
                        *left.entry(resource).or_default() -= each * i128::from(domain.pods);
                    }
                }
            }
        }
        free
    }

    /// Knows only node selectors, and tolerations by key.
    fn may_use(&self, set: &PodSetShape, flavor: &Name, path: &Path) -> bool {
        let pod = &set.constraints;
        let suits = |node: &NodeSpec| {
            node.taints.iter().all(|taint| pod.tolerations.iter().any(|toleration| toleration.key == taint.key))
                && pod.node_selector.iter().all(|(key, value)| node.label(key) == Some(value))
        };
        !self.has_hosts(flavor) || self.members(flavor).iter().any(|(own, _, node)| own == path && suits(node))
    }

    fn depth(&self, flavor: &Name, level: &Name) -> usize {
        1 + self.levels(flavor).into_iter().flatten().position(|it| it == level).expect("a known level")
    }

    /// Whether the nodes could hold the pods. `None` for several pod sets, which are placed one after another.
    pub fn has_nodes_for(&self, shape: &Shape, counts: &[u32], flavor: &Name, gone: &BTreeSet<Uid>) -> Option<bool> {
        if self.levels(flavor).is_none() {
            return Some(true);
        }
        let ([set], &[count]) = (&shape.pod_sets[..], counts) else { return None };
        Some(self.most_pods(set, flavor, gone) >= count.into())
    }

    /// How many such pods could be placed as they ask.
    pub fn most_pods(&self, set: &PodSetShape, flavor: &Name, gone: &BTreeSet<Uid>) -> i128 {
        let times = |left: &Free| takes(&set.requests).iter().map(|(it, each)| left.get(it).unwrap_or(&0) / each).min();
        let free = self.free(flavor, gone, &[]).into_iter().filter(|(path, _)| self.may_use(set, flavor, path));
        let mut pods: BTreeMap<Path, i128> =
            free.map(|(path, left)| (path, times(&left).unwrap_or(0).max(0))).collect();
        let request = set.topology.clone().unwrap_or_default();
        for Slicing { level, size } in request.slices.iter().rev() {
            pods = by_domain(&pods, self.depth(flavor, level));
            pods.values_mut().for_each(|pods| *pods -= *pods % i128::from(*size));
        }
        let depth = if let Span::Required(level) = &request.span { self.depth(flavor, level) } else { 0 };
        by_domain(&pods, depth).into_values().max().unwrap_or(0)
    }

    /// Every pod has a node that it may use and that has room, within the domains that it asked for.
    pub fn check_placement(&self, uid: Uid, assignment: &Assignment) {
        let (shape, mut groups) = (&self.jobs[&uid].waiting.shape, BTreeMap::new());
        let added = assignment.occupancies(shape.replaces.as_deref());
        for (set, assigned) in shape.pod_sets.iter().zip(&assignment.pod_sets) {
            let flavor = assigned.charges.iter().map(|it| &it.flavor).find(|flavor| self.levels(flavor).is_some());
            let Some(flavor) = flavor.filter(|_| assigned.count > 0) else {
                assert_eq!(assigned.siting, Siting::Anywhere, "{uid}");
                continue;
            };
            let occupancy = assigned.siting.occupancy().expect("a placement");
            assert_eq!((&occupancy.flavor, occupancy.placement.pods()), (flavor, assigned.count), "{uid}");
            let (free, mut pods) = (self.free(flavor, &BTreeSet::new(), &added), BTreeMap::new());
            for Domain { values, pods: count } in &occupancy.placement.domains {
                let (path, left) = free.iter().find(|(path, _)| path.ends_with(values)).expect("a usable domain");
                assert!(takes(&set.requests).keys().all(|it| left[it] >= 0), "{uid} over-commits {path:?}: {left:?}");
                assert!(self.may_use(set, flavor, path), "{uid} may not use {path:?}");
                assert!(*count > 0 && pods.insert(path.clone(), i128::from(*count)).is_none(), "{uid} at {path:?}");
            }
            let paths =
                occupancy.placement.domains.iter().map(|it| pods.keys().find(|path| path.ends_with(&it.values)));
            assert!(paths.is_sorted(), "{uid} has its ranks out of order");
            let request = set.topology.clone().unwrap_or_default();
            for Slicing { level, size } in &request.slices {
                let all_but_last = by_domain(&pods, self.depth(flavor, level)).into_values().rev().skip(1);
                assert!(all_but_last.into_iter().all(|pods| pods % i128::from(*size) == 0), "{uid} splits a slice");
            }
            if let Span::Required(level) = &request.span {
                let domains: &mut BTreeSet<Path> = groups.entry(set.group.as_ref().unwrap_or(&set.name)).or_default();
                domains.extend(by_domain(&pods, self.depth(flavor, level)).into_keys());
                assert_eq!(domains.len(), 1, "{uid} is spread over {domains:?}");
            }
        }
    }

    /// What the engine keeps up to date is what adding it all up gives.
    pub fn check_charts(&self) {
        for Chart { flavor, plots, .. } in self.engine.charts() {
            let positive = |left: Free| left.into_iter().filter(|&(_, units)| units > 0).collect::<Free>();
            let charted = plots.into_iter().filter(|plot| plot.usable_nodes > 0).map(|plot| {
                (plot.path, positive(plot.stocks.into_iter().map(|it| (it.resource, it.free.units())).collect()))
            });
            let free = self.free(&flavor, &BTreeSet::new(), &[]).into_iter().map(|(path, left)| (path, positive(left)));
            assert_eq!(Vec::from_iter(charted), Vec::from_iter(free), "the chart of {flavor}");
        }
    }

    /// For each pod set, the pods under the last value of each domain.
    pub fn domains(&self, uid: Uid) -> Vec<Vec<(&str, u32)>> {
        let placements =
            self.assignment(uid).pod_sets.iter().filter_map(|set| Some(&set.siting.occupancy()?.placement.domains));
        placements.map(|it| it.iter().map(|it| (it.values[it.values.len() - 1].as_str(), it.pods)).collect()).collect()
    }

    /// Has the engine move the pods off a host, checks where they went, and stores that. Evicts if it cannot.
    pub fn repair(&mut self, uid: Uid, host: &str) -> Result<(), Irreparable> {
        let (shape, mut assignment) = (self.jobs[&uid].waiting.shape.clone(), self.assignment(uid).clone());
        let placed = shape.pod_sets.iter().zip(&assignment.pod_sets);
        let sets = Vec::from_iter(placed.filter_map(|(set, it)| Some((set.clone(), it.siting.occupancy()?.clone()))));
        let moved = self.engine.replace_host(&sets, &host.into()).inspect_err(|_| self.evict(uid))?;
        let all_added: Vec<_> = moved.iter().zip(&sets).map(|(new, (_, old))| new.beyond(old)).collect();
        for ((new, added), (set, old)) in moved.iter().zip(&all_added).zip(&sets) {
            let left = old.beyond(new).placement.domains.clone();
            assert!(left.iter().all(|domain| domain.values[0] == host), "{uid} is moved off {left:?}");
            assert!(new.placement.domains.iter().all(|domain| domain.values[0] != host), "{uid} stays on {host}");
            assert_eq!(new.placement.pods(), old.placement.pods());
            let free = self.free(&new.flavor, &BTreeSet::new(), &all_added);
            let find = |domain: &Domain| free.iter().find(|(path, _)| path.ends_with(&domain.values)).expect("a host");
            for (path, left) in added.placement.domains.iter().map(find) {
                assert!(takes(&set.requests).keys().all(|it| left[it] >= 0), "{uid} over-commits {path:?}: {left:?}");
                assert!(self.may_use(set, &new.flavor, path), "{uid} may not use {path:?}");
            }
            if let Some(TopologyRequest { span: Span::Required(level), .. }) =
                set.topology.as_ref().filter(|_| !left.is_empty())
            {
                let paths =
                    new.placement.domains.iter().map(|domain| &find(domain).0[..self.depth(&new.flavor, level)]);
                assert_eq!(BTreeSet::from_iter(paths).len(), 1, "{uid} leaves its {level}");
            }
        }
        let sitings = assignment.pod_sets.iter_mut().map(|set| &mut set.siting).filter(|it| it.occupancy().is_some());
        sitings.zip(moved).for_each(|(siting, occupancy)| *siting = Siting::Placed(occupancy));
        if let Some(State::Holding { assignment: stored, .. }) = self.jobs.get_mut(&uid).map(|job| &mut job.state) {
            *stored = Shared::new(assignment);
        }
        self.echo(uid);
        Ok(())
    }
}
