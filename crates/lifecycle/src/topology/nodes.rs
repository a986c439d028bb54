//! Passes nodes, and what other pods take of them, on to the engine.

use kuota_engine::{Amount, Amounts, HOSTNAME, Name, Placement, Shared, Siting};

use crate::Lifecycle;
use crate::record::{Flavor, Kind, LivePod, Meta, Node};

impl Lifecycle {
    /// For a tool, before any queue: takes the nodes of these flavors to have room for whatever quota admits.
    pub fn assume_room_on(&mut self, flavors: impl IntoIterator<Item = Name>) {
        self.placements.assumed = Some(flavors.into_iter().collect());
    }

    pub(crate) fn assumes_room_on(&self, flavor: &Name) -> bool {
        self.placements.assumed.as_ref().is_some_and(|assumed| assumed.contains(flavor))
    }

    /// Nothing is placed, and no node is taken for lost, until both have been listed.
    pub(crate) fn knows_nodes(&self) -> bool {
        self.is_listed(Kind::Node) && self.is_listed(Kind::Pod)
    }

    pub(crate) fn awaits_nodes(&self, queue: &Name) -> bool {
        let flavors = &self.placements.flavors;
        let places =
            || self.store.cluster_queues.named(queue).is_some_and(|it| it.flavors().any(|it| flavors.contains(it)));
        !flavors.is_empty() && !self.knows_nodes() && places()
    }

    pub(crate) fn why_nodes_are_unknown(&self) -> Option<Name> {
        self.placements.hindrance.clone()
    }

    pub(crate) fn note_unreadable_nodes(&mut self, kind: Kind, problem: &str) {
        if matches!(kind, Kind::Node | Kind::Pod) && !self.is_listed(kind) {
            self.placements.hindrance =
                Some(format!("its pods cannot be placed, as {kind:?}s cannot be read: {problem}").into());
            self.knowledge_of_nodes_changed();
        }
    }

    pub(crate) fn knowledge_of_nodes_changed(&mut self) {
        if self.knows_nodes() || !self.placements.needs_nodes() {
            self.placements.hindrance = None;
        }
        for flavor in self.placements.flavors.clone() {
            self.mark_workloads_on(&flavor);
        }
        self.agenda.mark_workloads(self.placements.workloads.keys());
        self.mark_all_crews();
    }

    pub(crate) fn note_flavor(&mut self, name: &Name, flavor: Option<&Flavor>) {
        self.placements.upsets += 1;
        let flavors = &mut self.placements.flavors;
        let had_topology = flavors.remove(name);
        flavors.extend(flavor.filter(|flavor| flavor.spec.topology.is_some()).map(|_| name.clone()));
        if had_topology || flavors.contains(name) {
            self.mark_workloads_on(name);
            self.agenda.mark_workloads(self.placements.workloads.keys());
        }
    }

    pub(crate) fn replace_node(&mut self, meta: &Meta, node: Option<Node>) {
        let name = &meta.name;
        let old = self.store.nodes.replace(meta, node.clone()).map(|old| old.body);
        if old == node {
            return;
        }
        let [old_host, host] = [&old, &node].map(|node| node.as_ref().map(|node| host_of(name, node)));
        old_host.as_ref().inspect(|host| self.placements.aliases.remove(host, name));
        host.iter()
            .filter(|host| *host != name)
            .for_each(|host| self.placements.aliases.insert(host.clone(), name.clone()));
        match &node {
            Some(node) => self.engine.set_node(name, node.spec.clone()),
            None => self.engine.remove_node(name),
        }
        let health = |node: &Option<Node>| node.as_ref().map(|node| (node.is_ready, node.spec.taints.clone()));
        let is_upset = health(&old) != health(&node) || old_host != host;
        self.placements.upsets += u64::from(is_upset);
        if !self.agenda.enabled || !self.knows_nodes() {
            return;
        }
        old.as_ref().inspect(|old| self.outdate_claims_on(old));
        if is_upset {
            old_host.iter().chain(host.iter().filter(|_| host != old_host)).for_each(|host| self.host_changed(host));
        }
        self.hasten_second_passes();
    }

    /// The nodes that a placement means by this hostname.
    pub(super) fn nodes_called<'a>(&'a self, host: &'a Name) -> impl Iterator<Item = (&'a Name, &'a Node)> {
        let names = std::iter::once(host).chain(self.placements.aliases.get(host));
        let nodes = names.filter_map(|name| Some((name, &self.store.nodes.named(name)?.body)));
        nodes.filter(move |(name, node)| host_of(name, node) == *host)
    }

    pub(crate) fn move_lodger(&mut self, old: Option<&LivePod>, new: Option<&LivePod>) {
        let stay = |pod: Option<&LivePod>| pod.and_then(|pod| Some((pod.lodging()?.clone(), pod.requests.clone())));
        let (old, new) = (stay(old), stay(new));
        if old == new {
            return;
        }
        if let Some((node, requests)) = old {
            self.book_lodger(&node, &requests, |total, amount| total - amount);
        }
        if let Some((name, requests)) = new {
            self.book_lodger(&name, &requests, |total, amount| total + amount);
            if let Some(node) = self.store.nodes.named(&name).map(|node| node.body.clone()) {
                self.outdate_claims_on(&node);
            }
        }
    }

    fn book_lodger(&mut self, node: &Name, requests: &Amounts, book: fn(Amount, Amount) -> Amount) {
        let mut taken = self.placements.lodgers.remove(node).map(|taken| taken.to_vec()).unwrap_or_default();
        for (resource, amount) in requests.iter().cloned().chain([("pods".into(), Amount::request(1))]) {
            let at = taken.binary_search_by(|(own, _)| own.cmp(&resource)).unwrap_or_else(|at| {
                taken.insert(at, (resource, Amount::ZERO));
                at
            });
            taken[at].1 = book(taken[at].1, amount);
        }
        taken.retain(|(_, amount)| *amount != Amount::ZERO);
        taken.shrink_to_fit();
        self.placements.lodgers.extend((!taken.is_empty()).then(|| (node.clone(), Shared::new(taken.clone()))));
        self.engine.set_other_pods(node, taken);
    }

    /// Has whatever was decided for this node, and is not sent yet, decided again.
    fn outdate_claims_on(&mut self, node: &Node) {
        let covers = |placement: &Placement| {
            let path: Vec<_> = placement.levels.iter().map(|level| node.spec.label(level)).collect();
            placement.domains.iter().any(|domain| domain.values.iter().map(Some).eq(path.iter().copied()))
        };
        self.outdate_claims(|_, claim| {
            claim
                .assignment
                .pod_sets
                .iter()
                .any(|set| matches!(&set.siting, Siting::Placed(it) if covers(&it.placement)))
        });
        self.outdate_revisions(covers);
    }
}

/// A node that has lost its hostname label is still the one that pods were sent to.
fn host_of(name: &Name, node: &Node) -> Name {
    node.spec.label(HOSTNAME).unwrap_or(name).clone()
}
