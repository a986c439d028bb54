//! Which queues bear on each other. An island is a cohort tree, or several that something links.

use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use kuota_engine::Name;
use kuota_lifecycle::record::{Body, Kind, Record, Stored, Workload};

use crate::Snapshot;

/// It stays the same while its members do. Two may share one by chance, which only makes them look linked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Island(pub(crate) u64);

/// A ClusterQueue or a cohort, which need not exist. Those that share a name count as linked.
type Member<'a> = &'a str;

/// What links all queues that place pods, since they may want the same nodes. No queue can have this name.
pub(crate) const NODES: Member<'_> = "/nodes";

pub struct Islands<'a> {
    /// Each leads to a lesser member of its island, and so in the end to the least.
    links: HashMap<Member<'a>, Member<'a>>,
    /// By a LocalQueue's namespace and name.
    cluster_queues: HashMap<(&'a str, &'a str), Member<'a>>,
    /// With `blockAdmission`, any workload can hold up any other.
    is_all_one: bool,
}

impl<'a> Islands<'a> {
    /// What is linked in any of these counts as linked.
    pub fn of(snapshots: &[&'a Snapshot]) -> Self {
        let mut islands = Self { links: HashMap::new(), cluster_queues: HashMap::new(), is_all_one: false };
        for snapshot in snapshots {
            let pods_ready = kuota_records::settings(snapshot.config()).pods_ready;
            islands.is_all_one |= pods_ready.is_some_and(|it| it.block_admission);
            let kinds = [Kind::Cohort, Kind::ClusterQueue, Kind::LocalQueue];
            kinds.into_iter().flat_map(|kind| snapshot.records(kind)).for_each(|record| islands.add(record));
            islands.link_placing_queues(snapshot);
            // A LocalQueue can be made anew for another ClusterQueue, to which its evicted workloads then go.
            for workload in snapshot.workloads() {
                if let Some(admission) = &workload.status.admission
                    && let Some(next) = islands.queue_of(workload)
                {
                    islands.link(&admission.queue, next);
                }
            }
        }
        islands
    }

    /// As if pods were ready at once, so that `blockAdmission` links nothing.
    pub fn of_queues(snapshot: &'a Snapshot) -> Self {
        Self { is_all_one: false, ..Self::of(&[snapshot]) }
    }

    /// That of a ClusterQueue or a cohort.
    pub fn with(&self, name: &str) -> Island {
        let least = if self.is_all_one { "" } else { self.least(name) };
        Island(BuildHasherDefault::<DefaultHasher>::default().hash_one(least))
    }

    /// Those that lead to no ClusterQueue share one.
    pub fn with_workload(&self, workload: &Stored<Workload>) -> Island {
        let admitting = workload.status.admission.as_ref().map(|admission| admission.queue.as_str());
        self.with(admitting.or_else(|| self.queue_of(workload)).unwrap_or_default())
    }

    /// The ClusterQueue that its LocalQueue names.
    pub(crate) fn queue_of(&self, workload: &Stored<Workload>) -> Option<Member<'a>> {
        self.cluster_queues.get(&(workload.meta.namespace.as_str(), workload.queue.as_deref()?)).copied()
    }

    fn add(&mut self, Record { meta, body }: &'a Record) {
        let above: Option<&Name> = match body {
            Body::Cohort(cohort) => cohort.spec.parent.as_ref(),
            Body::ClusterQueue(queue) => queue.spec.cohort.as_ref(),
            Body::LocalQueue(queue) => {
                let earlier = self.cluster_queues.insert((&meta.namespace, &meta.name), &queue.cluster_queue);
                return earlier.into_iter().for_each(|earlier| self.link(earlier, &queue.cluster_queue));
            }
            _ => None,
        };
        above.into_iter().for_each(|above| self.link(&meta.name, above));
    }

    fn link_placing_queues(&mut self, snapshot: &'a Snapshot) {
        let flavors: BTreeSet<&Name> = snapshot.topology_flavors().map(|(name, _)| name).collect();
        if flavors.is_empty() {
            return;
        }
        for Record { meta, body } in snapshot.records(Kind::ClusterQueue) {
            if matches!(body, Body::ClusterQueue(queue) if queue.flavors().any(|it| flavors.contains(it))) {
                self.link(&meta.name, NODES);
            }
        }
        let admissions = snapshot.workloads().filter_map(|workload| workload.status.reservation());
        for admission in admissions.filter(|it| it.pod_sets.iter().any(|set| set.placement.is_some())) {
            self.link(&admission.queue, NODES);
        }
    }

    fn link(&mut self, one: Member<'a>, other: Member<'a>) {
        if one == other {
            return;
        }
        let ends = [self.least(one), self.least(other)];
        let least = ends[0].min(ends[1]);
        self.links.extend(ends.into_iter().chain([one, other]).filter(|it| *it != least).map(|it| (it, least)));
    }

    fn least<'b>(&self, mut member: Member<'b>) -> Member<'b>
    where
        'a: 'b,
    {
        while let Some(lesser) = self.links.get(member) {
            member = lesser;
        }
        member
    }
}
