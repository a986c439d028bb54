//! Divides a snapshot by [island](crate::Islands), so that what is worked out for one outlasts changes to the others.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use kuota_engine::{Name, Timestamp};
use kuota_lifecycle::record::{Body, Kind, Stored, Workload};

use crate::devices::has_claims;
use crate::islands::NODES;
use crate::snapshot::Object;
use crate::{Island, Islands, Snapshot};

/// Under a QueuePolicy, time alone changes what waits and what has been spent.
const POLICY_LAPSE: Duration = Duration::from_secs(10);

/// Some islands, and all that they refer to. Two are equal if nothing in them has been replaced.
#[derive(Clone, Default)]
pub struct Portion {
    objects: Vec<Arc<Object>>,
    workloads: Vec<Arc<Stored<Workload>>>,
}

pub struct Division {
    pub portions: Vec<Portion>,
    /// For each of [`Snapshot::workloads`], the position of its portion.
    pub of_workloads: Vec<usize>,
    /// The position of the one that has the nodes.
    pub of_nodes: usize,
}

impl PartialEq for Portion {
    fn eq(&self, other: &Self) -> bool {
        fn are_same<T>(left: &[Arc<T>], right: &[Arc<T>]) -> bool {
            left.iter().map(Arc::as_ptr).eq(right.iter().map(Arc::as_ptr))
        }
        are_same(&self.objects, &other.objects) && are_same(&self.workloads, &other.workloads)
    }
}

impl Snapshot {
    /// When its [lifecycle](Self::lifecycle) goes out of date with no change to any object: a back-off ends, the
    /// usage of LocalQueues is soon due for another sample, or a policy is in force.
    pub fn lapses_at(&self) -> Option<Timestamp> {
        let back_offs = self.workloads().filter_map(|workload| workload.status.requeue_at).filter(|at| *at > self.now);
        let history = kuota_records::settings(&self.config).usage_history;
        let spans =
            [history.map(|it| it.sampling_interval / 2), self.records(Kind::Policy).next().map(|_| POLICY_LAPSE)];
        back_offs.chain(spans.into_iter().flatten().map(|span| self.now.plus(span))).min()
    }

    /// Each portion repeats the flavors and classes, which is why there is not one for each island.
    pub fn divide(&self, count: NonZeroUsize) -> Division {
        let islands = Islands::of(&[self]);
        let position = |island: Island| island.0 as usize % count;
        let (mut portions, of_nodes) = (vec![Portion::default(); count.get()], position(islands.with(NODES)));
        // For each portion its namespaces, and whether a workload there names a LocalQueue that is missing.
        let mut namespaces = vec![BTreeMap::<&Name, bool>::new(); count.get()];
        for ((kind, namespace, name), object) in &self.objects {
            match (kind, &object.record.body) {
                (Kind::ClusterQueue | Kind::Cohort, _) => {
                    portions[position(islands.with(name))].objects.push(object.clone());
                }
                (_, Body::LocalQueue(queue)) => {
                    let at = position(islands.with(&queue.cluster_queue));
                    portions[at].objects.push(object.clone());
                    namespaces[at].entry(namespace).or_default();
                }
                (_, Body::Logbook(logbook)) if logbook.is_ok() => {
                    let queue = logbook.iter().map(|logbook| islands.with(&logbook.queue));
                    queue.for_each(|island| portions[position(island)].objects.push(object.clone()));
                }
                (Kind::Node | Kind::Pod, _) => portions[of_nodes].objects.push(object.clone()),
                (Kind::ClaimTemplate | Kind::DeviceSlice, _) => {}
                (Kind::Namespace | Kind::LimitRange | Kind::LocalQueue, _) => {}
                _ => portions.iter_mut().for_each(|portion| portion.objects.push(object.clone())),
            }
        }
        let place = |workload: &'_ Arc<Stored<Workload>>| position(islands.with_workload(workload));
        let of_workloads: Vec<_> = self.workloads.values().map(place).collect();
        for (workload, at) in self.workloads.values().zip(&of_workloads) {
            portions[*at].workloads.push(workload.clone());
            if islands.queue_of(workload).is_none() {
                namespaces[*at].insert(&workload.meta.namespace, true);
            }
        }
        for (portion, namespaces) in portions.iter_mut().zip(namespaces) {
            for (namespace, has_stray) in namespaces {
                let own = self.objects.get(&(Kind::Namespace, Name::default(), namespace.clone()));
                // A stray is told which name it may have meant.
                let queues = self.within(Kind::LocalQueue, namespace).take_while(|_| has_stray);
                let objects = own.into_iter().chain(self.within(Kind::LimitRange, namespace)).chain(queues);
                portion.objects.extend(objects.chain(self.within(Kind::ClaimTemplate, namespace)).cloned());
            }
            if portion.workloads.iter().any(|workload| has_claims(workload)) {
                portion.objects.extend(self.within(Kind::DeviceSlice, &Name::default()).cloned());
            }
        }
        Division { portions, of_workloads, of_nodes }
    }

    /// It answers for the portion's queues and workloads as the whole does.
    pub fn narrowed_to(&self, portion: &Portion) -> Self {
        let mut narrowed = self.blank();
        narrowed.objects = portion.objects.iter().map(|object| (object.key(), object.clone())).collect();
        let keyed = |it: &Arc<Stored<Workload>>| ((it.meta.namespace.clone(), it.meta.name.clone()), it.clone());
        narrowed.workloads = portion.workloads.iter().map(keyed).collect();
        narrowed.unread.clone_from(&self.unread);
        narrowed.missed.clone_from(&self.missed);
        narrowed.is_live = self.is_live;
        narrowed
    }

    fn within<'a>(&'a self, kind: Kind, namespace: &'a Name) -> impl Iterator<Item = &'a Arc<Object>> {
        let from_first = self.objects.range((kind, namespace.clone(), Name::default())..);
        from_first.take_while(move |((own, within, _), _)| (*own, within) == (kind, namespace)).map(|(_, it)| it)
    }
}
