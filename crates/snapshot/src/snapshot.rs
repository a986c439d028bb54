//! The records of one moment, and the lifecycle that they make.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::SystemTime;

use kuota_api::config::Configuration;
use kuota_engine::{Labels, Name, Timestamp, Uid};
use kuota_lifecycle::Lifecycle;
use kuota_lifecycle::record::{
    Body, ConditionType, Kind, LocalQueue, Meta, Ownership, Record, Stored, Version, Workload,
};
use kuota_records::Catalog;
use serde_json::Value;

use crate::{Notice, Topic, nodes};

pub(crate) const NAME_LABEL: &str = "kubernetes.io/metadata.name";

/// Kind, namespace and name.
pub(crate) type Key = (Kind, Name, Name);

pub(crate) struct Object {
    pub record: Record,
    pub stored: Value,
}

impl Object {
    pub fn key(&self) -> Key {
        let Record { meta, body } = &self.record;
        (body.kind(), meta.namespace.clone(), meta.name.clone())
    }
}

/// Queues, what they refer to, and Workloads. It holds no jobs, so each Workload stands for itself: one that a job
/// owns has [`Ownership::Foreign`], with the job's kind, name and UID.
#[derive(Clone)]
pub struct Snapshot {
    pub(crate) config: Configuration,
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) now: Timestamp,
    pub(crate) notices: Vec<Notice>,
    /// Everything but Workloads.
    pub(crate) objects: BTreeMap<Key, Arc<Object>>,
    /// By namespace and name.
    pub(crate) workloads: BTreeMap<(Name, Name), Arc<Stored<Workload>>>,
    pub(crate) unread: BTreeSet<Kind>,
    /// Those whose list was forbidden or not served.
    pub(crate) missed: Vec<Kind>,
    /// It was read from a cluster, so a flavor that has no nodes here has none.
    pub(crate) is_live: bool,
    uids_made: u128,
}

pub fn system_time() -> Timestamp {
    let elapsed = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    Timestamp::default().plus(elapsed)
}

impl Snapshot {
    pub fn empty(config: Configuration, now: Timestamp) -> Self {
        Self::with_catalog(Arc::new(Catalog::new(&config)), config, now)
    }

    /// An empty one that reads objects as this does.
    pub(crate) fn blank(&self) -> Self {
        Self::with_catalog(self.catalog.clone(), self.config.clone(), self.now)
    }

    fn with_catalog(catalog: Arc<Catalog>, config: Configuration, now: Timestamp) -> Self {
        Self {
            catalog,
            config,
            now,
            notices: Vec::new(),
            objects: BTreeMap::new(),
            workloads: BTreeMap::new(),
            unread: BTreeSet::new(),
            missed: Vec::new(),
            is_live: false,
            uids_made: 0,
        }
    }

    pub fn config(&self) -> &Configuration {
        &self.config
    }

    pub fn now(&self) -> Timestamp {
        self.now
    }

    /// To be shown with any answer.
    pub fn notices(&self) -> &[Notice] {
        &self.notices
    }

    /// Whether the cluster may have objects of this kind that are not here.
    pub fn lacks(&self, kind: Kind) -> bool {
        self.unread.contains(&kind)
    }

    /// An object of any kind but Workload and Pod, in `v1beta2`. The namespace of a cluster-scoped one is empty.
    pub fn object(&self, kind: Kind, namespace: &str, name: &str) -> Option<&Value> {
        self.objects.get(&(kind, namespace.into(), name.into())).map(|object| &object.stored)
    }

    /// Those of one kind but Workload, by namespace and name.
    pub fn records(&self, kind: Kind) -> impl Iterator<Item = &Record> {
        let from_first = self.objects.range((kind, Name::default(), Name::default())..);
        from_first.take_while(move |((own, ..), _)| *own == kind).map(|(_, object)| &object.record)
    }

    /// By namespace and name, finished ones included.
    pub fn workloads(&self) -> impl Iterator<Item = &Stored<Workload>> {
        self.workloads.values().map(Arc::as_ref)
    }

    pub fn workload(&self, namespace: &Name, name: &Name) -> Option<&Stored<Workload>> {
        self.workloads.get(&(namespace.clone(), name.clone())).map(Arc::as_ref)
    }

    pub fn local_queue_of(&self, workload: &Stored<Workload>) -> Option<&LocalQueue> {
        let key = (Kind::LocalQueue, workload.meta.namespace.clone(), workload.queue.clone()?);
        if let Body::LocalQueue(queue) = &self.objects.get(&key)?.record.body { Some(queue) } else { None }
    }

    /// The history that the cluster still has.
    pub fn finished(&self) -> impl Iterator<Item = &Stored<Workload>> {
        self.workloads().filter(|workload| workload.status.is(ConditionType::Finished))
    }

    /// Adds a Workload, or replaces the one of its name.
    pub fn add_workload(&mut self, workload: Stored<Workload>) {
        self.workloads.insert((workload.meta.namespace.clone(), workload.meta.name.clone()), Arc::new(workload));
    }

    pub fn retain_workloads(&mut self, keep: impl Fn(&Stored<Workload>) -> bool) {
        self.workloads.retain(|_, workload| keep(workload));
    }

    /// A lifecycle that leads, with every Workload charged or in line as it is stored, and no round played yet.
    /// Its requests are for nobody to send, and [`Lifecycle::advance`] decides only in memory.
    pub fn lifecycle(&self) -> Lifecycle {
        let mut lifecycle = Lifecycle::new(kuota_records::settings(&self.config));
        self.end_device_lists(&mut lifecycle);
        self.end_node_lists(&mut lifecycle);
        lifecycle.end_list(Kind::Logbook, Version::default());
        self.implied_namespaces().for_each(|record| lifecycle.changed(record));
        self.objects.values().for_each(|object| lifecycle.changed(object.record.clone()));
        for Stored { meta, body } in self.workloads().cloned() {
            lifecycle.changed(Record { meta, body: Body::Workload(Box::new(body)) });
        }
        lifecycle.lead();
        while lifecycle.plan_some(self.now) {}
        lifecycle
    }

    /// Those that hold something, and are not known themselves.
    fn implied_namespaces(&self) -> impl Iterator<Item = Record> {
        let of_objects = self.objects.keys().filter(|(kind, ..)| *kind != Kind::Pod).map(|(_, namespace, _)| namespace);
        let named: BTreeSet<&Name> = of_objects.chain(self.workloads.keys().map(|(namespace, _)| namespace)).collect();
        let is_implied = |name: &&Name| !name.is_empty() && self.object(Kind::Namespace, "", name).is_none();
        named.into_iter().filter(is_implied).map(|name| Record {
            meta: Meta { name: name.clone(), version: Version(1), ..Meta::default() },
            body: Body::Namespace(self.namespace_labels(name)),
        })
    }

    pub(crate) fn namespace_labels(&self, name: &str) -> Labels {
        match self.objects.get(&(Kind::Namespace, Name::default(), name.into())).map(|it| &it.record.body) {
            Some(Body::Namespace(labels)) => labels.clone(),
            _ => [(Name::from(NAME_LABEL), Name::from(name))].into_iter().collect(),
        }
    }

    /// They rise, so that the order of manifests breaks ties in a line.
    pub(crate) fn new_uid(&mut self) -> Uid {
        self.uids_made += 1;
        Uid::new(self.uids_made)
    }

    pub(crate) fn notice(&mut self, topic: Topic, message: String) {
        let notice = Notice { topic, message };
        if !self.notices.contains(&notice) {
            self.notices.push(notice);
        }
    }

    /// Takes in an object as an API server has it. One without an identity is left out.
    pub fn put_stored(&mut self, kind: Kind, mut object: Value) {
        if kind == Kind::Workload {
            return self.workload_record(&object).into_iter().for_each(|workload| self.add_workload(workload));
        }
        let Ok(record) = self.catalog.record(kind, &object) else { return };
        // A cluster has a slice for each node, and the record holds all that is asked of its devices.
        if let Some(spec) = object.get_mut("spec").and_then(Value::as_object_mut).filter(|_| kind == Kind::DeviceSlice)
        {
            spec.remove("devices");
        }
        let object = Object { record, stored: if kind == Kind::Pod { Value::Null } else { object } };
        if matches!(&object.record.body, Body::LivePod(pod) if pod.lodging().is_none()) {
            self.objects.remove(&object.key());
        } else if !(nodes::KINDS.contains(&kind) && self.has_like(&object)) {
            self.objects.insert(object.key(), Arc::new(object));
        }
    }

    /// Nodes and pods change all the time, mostly in ways that no answer depends on.
    fn has_like(&self, object: &Object) -> bool {
        self.objects.get(&object.key()).is_some_and(|old| old.record.body == object.record.body)
    }

    pub(crate) fn workload_record(&self, object: &Value) -> Option<Stored<Workload>> {
        let Record { meta, body: Body::Workload(mut workload) } = self.catalog.record(Kind::Workload, object).ok()?
        else {
            return None;
        };
        if let Ownership::Job(owner) = &workload.ownership {
            workload.ownership = Ownership::Foreign {
                api_version: self.catalog.resource(Kind::Job(owner.kind)).api_version.into(),
                kind: owner.kind_name.clone(),
                name: owner.name.clone(),
                controller: Some(owner.uid),
            };
        }
        Some(Stored { meta, body: *workload })
    }
}
