//! Passes queues, cohorts and flavors on to the engine, and works out which ClusterQueues can admit.

use std::collections::BTreeSet;

use kuota_engine::{Amount, Limit, Name, QueueSpec};

use super::{LocalQueueKey, Queues, local_queue_key};
use crate::Lifecycle;
use crate::agenda::Key;
use crate::measures::Subject;
use crate::record::{
    Check, CheckRule, ClusterQueue, Cohort, Flavor, Kind, LocalQueue, MULTIKUEUE, Meta, StopPolicy, Stored,
};
use crate::state::DEFAULT_QUEUE;
use crate::wording::listed;

/// Why a ClusterQueue admits nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Inactivity {
    /// That of its first problem.
    pub reason: &'static str,
    /// All of its problems, to follow its name in a sentence.
    pub message: Name,
}

impl Queues {
    pub(crate) fn inactivity(&self, queue: &str) -> Option<&Inactivity> {
        self.inactive.get(queue)
    }

    pub(crate) fn has_members(&self, cohort: &Name) -> bool {
        self.members.contains(cohort)
    }
}

impl Lifecycle {
    pub(crate) fn replace_cluster_queue(&mut self, meta: &Meta, queue: Option<ClusterQueue>) {
        let name = &meta.name;
        let key = Key::cluster_scoped(Kind::ClusterQueue, name);
        self.agenda.mark(key.clone());
        let old = self.store.cluster_queues.named(name);
        let unchanged = old.zip(queue.as_ref()).is_some_and(|(old, new)| {
            (&old.spec, &old.labels, old.stop_policy, &old.checks, old.meta.deleting)
                == (&new.spec, &new.labels, new.stop_policy, &new.checks, meta.deleting)
        });
        if unchanged {
            self.store.cluster_queues.replace(meta, queue);
            return;
        }
        self.capacity_changed(Kind::ClusterQueue, name);
        let was_dispatching = self.is_dispatching(name);
        let old = self.store.cluster_queues.replace(meta, queue.clone());
        self.namespace_facts_changed |= was_dispatching != self.is_dispatching(name);
        self.relink_queue(name, old.as_deref(), queue.as_ref());
        // A change of quota alone is the engine's business, and leaves a long line untouched.
        let terms = |queue: &ClusterQueue| {
            (queue.stop_policy, queue.checks.clone(), queue.flavors().cloned().collect::<Vec<_>>())
        };
        if old.as_deref().map(terms) != queue.as_ref().map(terms) {
            self.mark_workloads_of(name);
        }
        if queue.is_none() {
            self.queues.paces.remove(&key);
            self.forget_if_gone(&Subject::ClusterQueue(name.clone()));
        }
        self.review_queue(name);
    }

    fn relink_queue(&mut self, name: &Name, old: Option<&ClusterQueue>, new: Option<&ClusterQueue>) {
        let references = |queue: Option<&ClusterQueue>| -> BTreeSet<(Kind, Name)> {
            let flavors =
                queue.into_iter().flat_map(ClusterQueue::flavors).map(|flavor| (Kind::Flavor, flavor.clone()));
            let checks =
                queue.into_iter().flat_map(|queue| &queue.checks).map(|rule| (Kind::Check, rule.check.clone()));
            flavors.chain(checks).collect()
        };
        for reference in references(old) {
            self.queues.users.remove(&reference, name);
            self.agenda.mark(Key::cluster_scoped(reference.0, &reference.1));
        }
        references(new).into_iter().for_each(|reference| self.queues.users.insert(reference, name.clone()));
        let cohort = |queue: Option<&ClusterQueue>| queue.and_then(|queue| queue.spec.cohort.clone());
        self.move_member((Kind::ClusterQueue, name.clone()), cohort(old), cohort(new));
    }

    fn move_member(&mut self, member: (Kind, Name), from: Option<Name>, to: Option<Name>) {
        from.as_ref().inspect(|cohort| self.queues.members.remove(cohort, &member));
        to.into_iter().for_each(|cohort| self.queues.members.insert(cohort, member.clone()));
        from.into_iter().for_each(|cohort| self.forget_if_gone(&Subject::Cohort(cohort)));
    }

    /// Tells the engine of a queue as it now is.
    pub(crate) fn review_queue(&mut self, name: &Name) {
        let rules = self.govern(name);
        let queue = self.store.cluster_queues.named(name);
        let inactivity = queue.and_then(|queue| self.inactivity_of(queue));
        match queue {
            Some(queue) => {
                let mut spec = QueueSpec { rules, ..queue.spec.clone() };
                spec.placed_late = self.placed_late(queue);
                spec.orders_by_usage &= self.settings.usage_history.is_some();
                // Its finalizer may keep it for a long while, but what it had to lend goes at once.
                if queue.meta.deleting {
                    let flavors = spec.resource_groups.iter_mut().flat_map(|group| &mut group.flavors);
                    for quota in flavors.flat_map(|flavor| &mut flavor.quotas) {
                        quota.lending_limit = Limit::AtMost(Amount::ZERO);
                    }
                }
                self.engine.set_queue(name.clone(), spec, inactivity.is_none());
            }
            None => self.engine.remove_queue(name),
        }
        let before = match inactivity.clone() {
            Some(inactivity) => self.queues.inactive.insert(name.clone(), inactivity),
            None => self.queues.inactive.remove(name),
        };
        if before != inactivity {
            self.mark_workloads_of(name);
        }
        self.agenda.mark(Key::cluster_scoped(Kind::ClusterQueue, name));
        self.queues.feeders.get(name).for_each(|feeder| self.agenda.mark(local_queue_key(feeder)));
        self.capacity_changed(Kind::ClusterQueue, name);
    }

    pub(crate) fn inactivity_of(&self, queue: &Stored<ClusterQueue>) -> Option<Inactivity> {
        if queue.meta.deleting {
            return Some(Inactivity { reason: "Terminating", message: "is being deleted".into() });
        }
        let store = &self.store;
        let checks_where = |wanted: &dyn Fn(Option<&Check>) -> bool| -> Vec<&Name> {
            queue
                .checks
                .iter()
                .map(|rule| &rule.check)
                .filter(|name| wanted(store.checks.named(name).map(|found| &found.body)))
                .collect()
        };
        let run_by =
            |controller: &str| checks_where(&|check| check.is_some_and(|check| check.controller == controller));
        let dispatchers = run_by(MULTIKUEUE);
        let per_flavor = queue.checks.iter().filter(|rule| {
            dispatchers.contains(&&rule.check) && !queue.flavors().all(|flavor| rule.applies_to(flavor))
        });
        let topologies = queue.flavors().filter_map(|flavor| store.flavors.named(flavor)?.spec.topology.as_ref());
        let only_if = |wanted: bool, names| if wanted { names } else { Vec::new() };
        let problems = [
            (
                "FlavorNotFound",
                "names ResourceFlavors that do not exist",
                queue.flavors().filter(|name| store.flavors.named(name).is_none()).collect(),
            ),
            (
                "AdmissionCheckNotFound",
                "names AdmissionChecks that do not exist",
                checks_where(&|check| check.is_none()),
            ),
            (
                "AdmissionCheckInactive",
                "names AdmissionChecks that are not active",
                checks_where(&|check| check.is_some_and(|check| !check.active)),
            ),
            (
                "MultipleMultiKueueAdmissionChecks",
                "has more than one MultiKueue check",
                only_if(dispatchers.len() > 1, dispatchers.clone()),
            ),
            (
                "MultiKueueAdmissionCheckAppliedPerFlavor",
                "limits a MultiKueue check to some flavors",
                per_flavor.map(|rule| &rule.check).collect(),
            ),
            (
                "MultiKueueWithProvisioningRequest",
                "has a provisioning check beside a MultiKueue check",
                only_if(!dispatchers.is_empty(), checks_where(&|check| check.is_some_and(Check::is_provisioning))),
            ),
            (
                "TopologyNotFound",
                "has flavors whose Topology does not exist",
                only_if(
                    dispatchers.is_empty(),
                    topologies.filter(|name| store.topologies.named(name).is_none()).collect(),
                ),
            ),
        ];
        let stopped = (queue.stop_policy != StopPolicy::None).then(|| ("Stopped", "is stopped".to_owned()));
        let named = problems.into_iter().filter(|(_, _, names)| !names.is_empty());
        let (reasons, texts): (Vec<_>, Vec<_>) = stopped
            .into_iter()
            .chain(named.map(|(reason, text, names)| (reason, format!("{text}: {}", listed(names)))))
            .unzip();
        Some(Inactivity { reason: reasons.first()?, message: texts.join("; and ").into() })
    }

    /// The flavors whose nodes are yet to be provisioned when quota is reserved, or are in another cluster.
    fn placed_late(&self, queue: &Stored<ClusterQueue>) -> Vec<Name> {
        let provisions =
            |rule: &&CheckRule| self.store.checks.named(&rule.check).is_some_and(|it| it.is_provisioning());
        let is_late = |flavor: &&Name| {
            self.is_dispatching(&queue.meta.name)
                || self.assumes_room_on(flavor)
                || queue.checks.iter().filter(provisions).any(|it| it.applies_to(flavor))
        };
        queue.flavors().filter(is_late).cloned().collect()
    }

    /// Whether it has a MultiKueue check, and so leaves placement to the cluster that runs each job.
    pub(crate) fn is_dispatching(&self, queue: &Name) -> bool {
        let rules = self.store.cluster_queues.named(queue).into_iter().flat_map(|queue| &queue.checks);
        rules.filter_map(|rule| self.store.checks.named(&rule.check)).any(|check| check.dispatches())
    }

    pub(crate) fn mark_workloads_on(&mut self, flavor: &Name) {
        for queue in self.queues.users.get(&(Kind::Flavor, flavor.clone())).cloned().collect::<Vec<_>>() {
            self.mark_workloads_of(&queue);
        }
    }

    pub(crate) fn mark_workloads_of(&mut self, queue: &Name) {
        self.agenda.mark_workloads(self.workloads.reserving_in(queue));
        self.agenda
            .mark_workloads(self.queues.feeders.get(queue).flat_map(|feeder| self.workloads.in_local_queue(feeder)));
    }

    pub(crate) fn replace_local_queue(&mut self, meta: &Meta, queue: Option<LocalQueue>) {
        let key: LocalQueueKey = (meta.namespace.clone(), meta.name.clone());
        let old = self.store.local_queues.replace(meta, queue.clone());
        self.agenda.mark(local_queue_key(&key));
        self.namespace_facts_changed |= meta.name == DEFAULT_QUEUE && old.is_some() != queue.is_some();
        let terms = |queue: &LocalQueue, meta: &Meta| (queue.cluster_queue.clone(), queue.stop_policy, meta.deleting);
        if old.as_ref().map(|old| terms(old, &old.meta)) != queue.as_ref().map(|new| terms(new, meta)) {
            let mut fed = old.iter().map(|old| &old.body).chain(&queue);
            self.namespace_facts_changed |= fed.any(|local| self.is_dispatching(&local.cluster_queue));
            old.as_ref().inspect(|old| self.queues.feeders.remove(&old.cluster_queue, &key));
            queue.as_ref().inspect(|new| self.queues.feeders.insert(new.cluster_queue.clone(), key.clone()));
            self.agenda.mark_workloads(self.workloads.in_local_queue(&key));
        }
        if queue.is_none() || old.is_some_and(|old| old.meta.uid != meta.uid) {
            self.queues.paces.remove(&local_queue_key(&key));
            self.queues.histories.remove(&key);
        }
        self.publish_usage(&key);
        self.forget_if_gone(&Subject::LocalQueue(key.0, key.1));
    }

    pub(crate) fn replace_cohort(&mut self, meta: &Meta, cohort: Option<Cohort>) {
        let (name, key) = (&meta.name, Key::cluster_scoped(Kind::Cohort, &meta.name));
        let spec = cohort.as_ref().map(|cohort| cohort.spec.clone());
        self.agenda.mark(key.clone());
        if self.store.cohorts.named(name).map(|old| &old.spec) == spec.as_ref() {
            self.store.cohorts.replace(meta, cohort);
            return;
        }
        self.capacity_changed(Kind::Cohort, name);
        let old_parent = self.store.cohorts.replace(meta, cohort).and_then(|old| old.body.spec.parent);
        self.move_member((Kind::Cohort, name.clone()), old_parent, spec.as_ref().and_then(|spec| spec.parent.clone()));
        match spec {
            Some(spec) => self.engine.set_cohort(name.clone(), spec),
            None => {
                self.engine.remove_cohort(name);
                self.forget_if_gone(&Subject::Cohort(name.clone()));
                self.queues.paces.remove(&key);
            }
        }
        self.capacity_changed(Kind::Cohort, name);
    }

    pub(crate) fn replace_flavor(&mut self, meta: &Meta, flavor: Option<Flavor>) {
        self.agenda.mark(Key::cluster_scoped(Kind::Flavor, &meta.name));
        let old = self.store.flavors.replace(meta, flavor.clone()).map(|old| old.body);
        if old == flavor {
            return;
        }
        self.note_flavor(&meta.name, flavor.as_ref());
        if let Some(topology) = old.and_then(|old| old.spec.topology) {
            self.agenda.mark(Key::cluster_scoped(Kind::Topology, &topology));
        }
        match flavor {
            Some(flavor) => self.engine.set_flavor(meta.name.clone(), flavor.spec),
            None => self.engine.remove_flavor(&meta.name),
        }
        self.review_users_of(Kind::Flavor, &meta.name);
        self.mark_hindered_jobs();
    }

    pub(crate) fn replace_check(&mut self, meta: &Meta, check: Option<Check>) {
        self.agenda.mark(Key::cluster_scoped(Kind::Check, &meta.name));
        let old = self.store.checks.replace(meta, check.clone()).map(|old| old.body);
        if old != check {
            self.review_users_of(Kind::Check, &meta.name);
            if old.iter().chain(&check).any(Check::is_provisioning) {
                self.review_provisioning();
            }
            if old.iter().chain(&check).any(Check::dispatches) {
                self.namespace_facts_changed = true;
                self.review_fleet();
            }
        }
    }

    pub(crate) fn replace_topology(&mut self, meta: &Meta, levels: Option<Vec<Name>>) {
        self.agenda.mark(Key::cluster_scoped(Kind::Topology, &meta.name));
        if self.store.topologies.replace(meta, levels.clone()).map(|old| old.body) != levels {
            match levels {
                Some(levels) => self.engine.set_topology(&meta.name, levels),
                None => self.engine.remove_topology(&meta.name),
            }
            for flavor in self.flavors_on(&meta.name).cloned().collect::<Vec<_>>() {
                self.review_users_of(Kind::Flavor, &flavor);
            }
        }
    }

    pub(super) fn flavors_on<'a>(&'a self, topology: &'a Name) -> impl Iterator<Item = &'a Name> {
        self.store
            .flavors
            .iter()
            .filter(move |flavor| flavor.spec.topology.as_ref() == Some(topology))
            .map(|flavor| &flavor.meta.name)
    }

    fn review_users_of(&mut self, kind: Kind, name: &Name) {
        for queue in self.queues.users.get(&(kind, name.clone())).cloned().collect::<Vec<_>>() {
            self.review_queue(&queue);
        }
    }

    /// What depends on the capacity of a whole tree: the claims not yet sent, and every member's weighted share.
    fn capacity_changed(&mut self, kind: Kind, name: &Name) {
        let shows_shares = self.settings.policy.fair_sharing.is_some();
        if !self.agenda.enabled || (!shows_shares && self.workloads.claims().next().is_none()) {
            return;
        }
        let top = self.cohorts_above(kind, name).pop().map_or((kind, name.clone()), |root| (Kind::Cohort, root));
        let (mut tree, mut unvisited) = (BTreeSet::new(), vec![top]);
        while let Some(member) = unvisited.pop() {
            if tree.insert(member.clone()) && member.0 == Kind::Cohort {
                unvisited.extend(self.queues.members.get(&member.1).cloned());
            }
        }
        self.outdate_claims(|_, claim| tree.contains(&(Kind::ClusterQueue, claim.waiting.standing.queue.clone())));
        if shows_shares {
            tree.iter().for_each(|(kind, name)| self.agenda.mark(Key::cluster_scoped(*kind, name)));
        }
    }

    /// From the nearest to the root. A cycle is followed once round.
    pub(crate) fn cohorts_above(&self, kind: Kind, name: &Name) -> Vec<Name> {
        let parent_of = |cohort: &Name| self.store.cohorts.named(cohort)?.spec.parent.clone();
        let first = match kind {
            Kind::Cohort => parent_of(name),
            _ => self.store.cluster_queues.named(name).and_then(|queue| queue.spec.cohort.clone()),
        };
        let mut seen = BTreeSet::new();
        std::iter::successors(first, parent_of).take_while(|cohort| seen.insert(cohort.clone())).collect()
    }
}
