//! The records of every kind that is looked up by name.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use kuota_engine::{Labels, Name};

use crate::devices::Devices;
use crate::record::{
    Check, ClusterQueue, Cohort, Flavor, Kind, LimitRange, LocalQueue, Logbook, Meta, Node, Origin, PriorityClass,
    ProvisioningConfig, ProvisioningRequest, QueuePolicy, Resources, Stored, WorkerCluster,
};

#[derive(Debug, Default)]
pub(crate) struct Store {
    pub namespaces: Table<Labels>,
    pub limit_ranges: Table<LimitRange>,
    pub runtime_classes: Table<Resources>,
    pub devices: Devices,
    pub priority_classes: Table<PriorityClass>,
    pub workload_priority_classes: Table<i32>,
    pub topologies: Table<Vec<Name>>,
    pub nodes: Table<Node>,
    pub flavors: Table<Flavor>,
    pub checks: Table<Check>,
    pub provisioning_configs: Table<ProvisioningConfig>,
    pub provisioning_requests: Table<ProvisioningRequest>,
    pub pod_templates: Table<Origin>,
    pub worker_lists: Table<Vec<Name>>,
    pub workers: Table<WorkerCluster>,
    pub cluster_queues: Table<ClusterQueue>,
    pub local_queues: Table<LocalQueue>,
    pub cohorts: Table<Cohort>,
    pub policies: Table<QueuePolicy>,
    pub logbooks: Table<Result<Logbook, Name>>,
}

impl Store {
    /// `None` for workloads, jobs and pods, which are kept by UID.
    pub fn table(&self, kind: Kind) -> Option<&dyn AnyTable> {
        Some(match kind {
            Kind::Namespace => &self.namespaces,
            Kind::LimitRange => &self.limit_ranges,
            Kind::RuntimeClass => &self.runtime_classes,
            Kind::ClaimTemplate => &self.devices.templates,
            Kind::DeviceClass => &self.devices.classes,
            Kind::DeviceSlice => &self.devices.slices,
            Kind::PriorityClass => &self.priority_classes,
            Kind::WorkloadPriorityClass => &self.workload_priority_classes,
            Kind::Topology => &self.topologies,
            Kind::Node => &self.nodes,
            Kind::Flavor => &self.flavors,
            Kind::Check => &self.checks,
            Kind::ProvisioningConfig => &self.provisioning_configs,
            Kind::ProvisioningRequest => &self.provisioning_requests,
            Kind::PodTemplate => &self.pod_templates,
            Kind::WorkerList => &self.worker_lists,
            Kind::Worker => &self.workers,
            Kind::ClusterQueue => &self.cluster_queues,
            Kind::LocalQueue => &self.local_queues,
            Kind::Cohort => &self.cohorts,
            Kind::Policy => &self.policies,
            Kind::Logbook => &self.logbooks,
            Kind::Workload | Kind::Pod | Kind::Job(_) => return None,
        })
    }
}

/// Records by namespace and name.
#[derive(Debug)]
pub(crate) struct Table<T>(BTreeMap<Name, BTreeMap<Name, Box<Stored<T>>>>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> Table<T> {
    pub fn get(&self, namespace: &str, name: &str) -> Option<&Stored<T>> {
        self.0.get(namespace)?.get(name).map(Box::as_ref)
    }

    /// For cluster-scoped kinds.
    pub fn named(&self, name: &str) -> Option<&Stored<T>> {
        self.get("", name)
    }

    pub fn in_namespace(&self, namespace: &str) -> impl Iterator<Item = &Stored<T>> {
        self.0.get(namespace).into_iter().flat_map(BTreeMap::values).map(Box::as_ref)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Stored<T>> {
        self.0.values().flat_map(BTreeMap::values).map(Box::as_ref)
    }

    /// Those that follow this namespace and name. With `None`, all.
    pub fn after(&self, last: Option<(Name, Name)>) -> impl Iterator<Item = &Stored<T>> {
        let (namespace, name) = last.unwrap_or_default();
        self.0.range(namespace.clone()..).flat_map(move |(own, names)| {
            let start = if *own == namespace { Bound::Excluded(name.clone()) } else { Bound::Unbounded };
            names.range((start, Bound::Unbounded)).map(|(_, stored)| stored.as_ref())
        })
    }

    /// Stores `body`, or with `None` removes the record. Returns what was there.
    pub fn replace(&mut self, meta: &Meta, body: Option<T>) -> Option<Stored<T>> {
        let names = self.0.entry(meta.namespace.clone()).or_default();
        let old = match body {
            Some(body) => names.insert(meta.name.clone(), Box::new(Stored { meta: meta.clone(), body })),
            None => names.remove(&meta.name),
        };
        if names.is_empty() {
            self.0.remove(&meta.namespace);
        }
        old.map(|old| *old)
    }
}

/// What can be asked of a table without knowing its kind.
pub(crate) trait AnyTable {
    fn meta(&self, namespace: &str, name: &str) -> Option<&Meta>;
    fn metas(&self) -> Box<dyn Iterator<Item = &Meta> + '_>;
}

impl<T> AnyTable for Table<T> {
    fn meta(&self, namespace: &str, name: &str) -> Option<&Meta> {
        self.get(namespace, name).map(|stored| &stored.meta)
    }

    fn metas(&self) -> Box<dyn Iterator<Item = &Meta> + '_> {
        Box::new(self.iter().map(|stored| &stored.meta))
    }
}

/// A one-to-many relation that keeps no empty sets.
#[derive(Debug)]
pub(crate) struct Index<K, V>(BTreeMap<K, BTreeSet<V>>);

impl<K, V> Default for Index<K, V> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Ord, V: Ord> Index<K, V> {
    pub fn insert(&mut self, key: K, value: V) {
        self.0.entry(key).or_default().insert(value);
    }

    pub fn remove(&mut self, key: &K, value: &V) {
        if let Some(values) = self.0.get_mut(key) {
            values.remove(value);
            if values.is_empty() {
                self.0.remove(key);
            }
        }
    }

    pub fn get(&self, key: &K) -> impl Iterator<Item = &V> + use<'_, K, V> {
        self.0.get(key).into_iter().flatten()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, key: &K) -> bool {
        self.0.contains_key(key)
    }

    /// Every key from `start` on, with each of its values.
    pub fn starting_at(&self, start: K) -> impl Iterator<Item = (&K, &V)> {
        self.0.range(start..).flat_map(|(key, values)| values.iter().map(move |value| (key, value)))
    }
}
