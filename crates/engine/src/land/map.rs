//! The nodes of one flavor, arranged by the levels of its topology.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use super::sites::{Address, SiteId, Sites};
use super::tally::Tallies;
use crate::hashing::HashMap;
use crate::{FlavorSpec, HOSTNAME, Name, NodeSpec};

/// With its name.
pub(super) type Node = Arc<(Name, NodeSpec)>;

#[derive(Clone)]
pub(super) struct Map {
    pub flavor: Name,
    pub spec: FlavorSpec,
    /// Never empty.
    pub levels: Vec<Name>,
    /// Under the values of the upper levels, each node's value on the lowest and its name.
    pub members: BTreeMap<Vec<Name>, BTreeSet<(Name, Name)>>,
    /// Nodes that have the flavor's labels, each with a level for which it has none.
    pub unlabelled: BTreeMap<Name, Name>,
    /// Made when it is first needed after a change to a node.
    layout: Option<Layout>,
}

/// The usable members as a tree. On each level, domains are numbered in the order of their paths.
#[derive(Clone, Default)]
pub(super) struct Layout {
    pub tiers: Vec<Vec<Branch>>,
    /// One for each domain of the lowest tier.
    pub leaves: Vec<Leaf>,
    leaf_of_site: Vec<Option<u32>>,
    pub unusable: u32,
    pub tallies: Tallies,
}

#[derive(Clone)]
pub(super) struct Branch {
    pub value: Name,
    parent: u32,
    children: Range<u32>,
}

#[derive(Clone)]
pub(super) struct Leaf {
    pub site: SiteId,
    /// For a leaf that is a host. Taints and selectors are not applied to larger ones.
    pub node: Option<Node>,
}

impl Map {
    pub fn new(flavor: Name, spec: FlavorSpec, levels: Vec<Name>) -> Self {
        Self { flavor, spec, levels, members: BTreeMap::new(), unlabelled: BTreeMap::new(), layout: None }
    }

    pub fn has_hosts(&self) -> bool {
        self.levels.last().is_some_and(|level| *level == HOSTNAME)
    }

    pub fn address(&self, path: &[Name]) -> Address {
        Address::new(&self.flavor, &self.levels, path)
    }

    pub fn covers(&self, node: &NodeSpec) -> bool {
        self.spec.node_labels.iter().all(|(key, value)| node.label(key) == Some(value))
    }

    /// Or else a level for which the node has no label.
    pub fn path(&self, node: &NodeSpec) -> Result<Vec<Name>, Name> {
        self.levels.iter().map(|level| node.label(level).cloned().ok_or_else(|| level.clone())).collect()
    }

    /// Enters a node that the flavor covers, or takes it out. Returns its site, if it has all the labels.
    pub fn enrol(&mut self, name: &Name, node: &NodeSpec, joins: bool) -> Option<Address> {
        let mut path = match self.path(node) {
            Ok(path) => path,
            Err(level) => {
                _ = if joins { self.unlabelled.insert(name.clone(), level) } else { self.unlabelled.remove(name) };
                return None;
            }
        };
        self.layout = None;
        let address = self.address(&path);
        let member = (path.pop()?, name.clone());
        if joins {
            self.members.entry(path).or_default().insert(member);
        } else if self.members.get_mut(&path).is_some_and(|siblings| siblings.remove(&member) && siblings.is_empty()) {
            self.members.remove(&path);
        }
        Some(address)
    }

    pub fn with_layout<T>(
        &mut self,
        nodes: &HashMap<Name, Node>,
        sites: &Sites,
        work: impl FnOnce(&Self, &mut Layout) -> T,
    ) -> T {
        let mut layout = self.layout.take().unwrap_or_else(|| self.lay_out(nodes, sites));
        let result = work(self, &mut layout);
        self.layout = Some(layout);
        result
    }

    fn lay_out(&self, nodes: &HashMap<Name, Node>, sites: &Sites) -> Layout {
        let mut layout = Layout { tiers: vec![Vec::new(); self.levels.len()], ..Layout::default() };
        for (upper, siblings) in &self.members {
            let mut path = upper.clone();
            for (value, name) in siblings {
                path.truncate(upper.len());
                path.push(value.clone());
                match nodes.get(name).filter(|node| node.1.usable).zip(sites.find(&self.address(&path))) {
                    Some((node, site)) if layout.leaf_of(site).is_none() => {
                        layout.add(&path, Leaf { site, node: self.has_hosts().then(|| node.clone()) });
                    }
                    Some(_) => {}
                    None => layout.unusable += 1,
                }
            }
        }
        layout.leaves.shrink_to_fit();
        layout.tiers.iter_mut().for_each(Vec::shrink_to_fit);
        layout
    }
}

impl Layout {
    /// Paths come in order.
    fn add(&mut self, path: &[Name], leaf: Leaf) {
        let is_last = |&(tier, value): &(&Vec<Branch>, &Name)| tier.last().is_some_and(|last| last.value == *value);
        let shared = self.tiers.iter().zip(path).take_while(is_last).count();
        for (level, value) in path.iter().enumerate().skip(shared.min(path.len() - 1)) {
            let mut parent = 0;
            if let Some(above) = level.checked_sub(1).map(|above| &mut self.tiers[above]) {
                parent = above.len() - 1;
                above[parent].children.end += 1;
            }
            let first = self.tiers.get(level + 1).map_or(0, Vec::len) as u32;
            self.tiers[level].push(Branch { value: value.clone(), parent: parent as u32, children: first..first });
        }
        self.leaf_of_site.resize(self.leaf_of_site.len().max(leaf.site + 1), None);
        self.leaf_of_site[leaf.site] = Some(self.leaves.len() as u32);
        self.leaves.push(leaf);
    }

    pub fn lowest(&self) -> usize {
        self.tiers.len() - 1
    }

    pub fn leaf_of(&self, site: SiteId) -> Option<usize> {
        Some((*self.leaf_of_site.get(site)?)? as usize)
    }

    pub fn children(&self, level: usize, domain: usize) -> Range<usize> {
        let Range { start, end } = self.tiers[level][domain].children;
        start as usize..end as usize
    }

    /// The domain of this level that holds the leaf.
    pub fn above(&self, leaf: usize, level: usize) -> usize {
        self.tiers[level + 1..].iter().rev().fold(leaf, |domain, tier| tier[domain].parent as usize)
    }

    pub fn leaves_under(&self, level: usize, domain: usize) -> Range<usize> {
        let below =
            |range: Range<usize>, at| self.children(at, range.start).start..self.children(at, range.end - 1).end;
        (level..self.lowest()).fold(domain..domain + 1, below)
    }
}
