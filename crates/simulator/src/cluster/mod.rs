//! A model of the API server, over the lifecycle's records, and of the other controllers that write to it.
//!
//! Nothing here is random, and nothing happens until it is asked for.

mod controllers;
mod elastic;
mod execute;
mod jobs;
mod live_pods;
pub mod nodes;
pub mod objects;
mod provisioning;
mod refusals;

use std::collections::BTreeMap;
use std::rc::Rc;

use kuota_engine::{Name, Timestamp, Uid};
use kuota_lifecycle::Target;
use kuota_lifecycle::record::{
    Body, Check, ClusterQueue, Cohort, Flavor, Job, JobKind, Kind, LivePod, LocalQueue, Meta, Node, ProvisioningConfig,
    ProvisioningRequest, Record, Version, Workload,
};

pub use elastic::is_gated;
pub use execute::{ENDED, Write};
pub use jobs::Pods;

pub const JOB: Kind = Kind::Job(JobKind(0));
pub const KINDS: [Kind; 23] = [
    Kind::Namespace,
    Kind::LimitRange,
    Kind::RuntimeClass,
    Kind::ClaimTemplate,
    Kind::DeviceClass,
    Kind::DeviceSlice,
    Kind::PriorityClass,
    Kind::WorkloadPriorityClass,
    Kind::Topology,
    Kind::Flavor,
    Kind::Check,
    Kind::ProvisioningConfig,
    Kind::ProvisioningRequest,
    Kind::PodTemplate,
    Kind::ClusterQueue,
    Kind::LocalQueue,
    Kind::Cohort,
    Kind::Policy,
    Kind::Logbook,
    Kind::Workload,
    Kind::Node,
    Kind::Pod,
    JOB,
];

/// Where an object is kept. As text, `namespace/name` or just `name`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub namespace: Name,
    pub name: Name,
}

/// One stored version of an object, or its removal.
#[derive(Clone, Debug)]
pub struct Change {
    pub before: Option<Rc<Record>>,
    pub after: Rc<Record>,
    pub removed: bool,
}

#[derive(Clone, Debug)]
pub struct Cluster {
    pub now: Timestamp,
    objects: BTreeMap<Kind, BTreeMap<Key, Rc<Record>>>,
    /// What a job's record leaves out. It changes only together with the job's version.
    pods: BTreeMap<Uid, Pods>,
    /// Version `n` is made by the `n`th change.
    journal: Vec<Change>,
    last_uid: u128,
    uid_step: u128,
}

impl Cluster {
    /// With a `uid_step` of 1, UIDs sort in order of creation. A large odd step scatters them.
    pub fn new(now: Timestamp, uid_step: u128) -> Self {
        Self { now, objects: BTreeMap::new(), pods: BTreeMap::new(), journal: Vec::new(), last_uid: 0, uid_step }
    }

    pub fn version(&self) -> Version {
        Version(self.journal.len() as u64)
    }

    pub fn changes_after(&self, version: Version) -> &[Change] {
        self.journal.get(version.0 as usize..).unwrap_or_default()
    }

    pub fn records(&self, kind: Kind) -> impl Iterator<Item = &Rc<Record>> {
        self.objects.get(&kind).into_iter().flat_map(BTreeMap::values)
    }

    pub fn record(&self, kind: Kind, key: impl Into<Key>) -> Option<&Rc<Record>> {
        self.objects.get(&kind)?.get(&key.into())
    }

    pub fn all<T: Typed>(&self) -> impl Iterator<Item = (&Meta, &T)> {
        self.records(T::KIND).filter_map(|record| Some((&record.meta, T::of(record)?)))
    }

    pub fn get<T: Typed>(&self, key: impl Into<Key>) -> Option<(&Meta, &T)> {
        let record = self.record(T::KIND, key)?;
        Some((&record.meta, T::of(record)?))
    }

    /// Creates the object, or replaces all of its body.
    pub fn apply(&mut self, key: impl Into<Key>, body: Body) -> Result<(), String> {
        let key = key.into();
        match self.record(body.kind(), key.clone()) {
            Some(old) => self.update(Record { meta: old.meta.clone(), body }, None).map(drop),
            None => {
                let meta = self.new_meta(key);
                self.store(Record { meta, body }, false);
                Ok(())
            }
        }
    }

    /// The error is why the API server refuses the edit.
    pub fn edit<T: Typed>(&mut self, key: impl Into<Key>, edit: impl FnOnce(&mut T)) -> Result<(), String> {
        let mut record = self.copy(T::KIND, key)?;
        T::of_mut(&mut record).map(edit).ok_or("it cannot be read")?;
        self.update(record, None).map(drop)
    }

    /// An object with a finalizer stays until that is removed.
    pub fn delete(&mut self, kind: Kind, key: impl Into<Key>) {
        if let Ok(mut record) = self.copy(kind, key)
            && !record.meta.deleting
        {
            record.meta.deleting = record.meta.has_finalizer;
            record.meta.generation += 1;
            let removed = !record.meta.has_finalizer;
            self.store(record, removed);
        }
    }

    /// Strips the finalizer and deletes.
    pub fn force_delete(&mut self, kind: Kind, key: impl Into<Key>) {
        if let Ok(record) = self.copy(kind, key) {
            self.store(record, true);
        }
    }

    /// An edit of something that no record holds, such as an annotation.
    pub fn touch(&mut self, kind: Kind, key: impl Into<Key>) {
        if let Ok(record) = self.copy(kind, key) {
            self.store(record, false);
        }
    }

    fn copy(&self, kind: Kind, key: impl Into<Key>) -> Result<Record, String> {
        self.record(kind, key).map(|record| Record::clone(record)).ok_or_else(|| format!("there is no such {kind:?}"))
    }

    fn new_meta(&mut self, Key { namespace, name }: Key) -> Meta {
        self.last_uid = self.last_uid.wrapping_add(self.uid_step);
        Meta { uid: Uid::new(self.last_uid), namespace, name, generation: 1, ..Meta::default() }
    }

    /// Returns what the API server would reply.
    fn update(&mut self, mut new: Record, pods: Option<Pods>) -> Result<Record, String> {
        let old = self.copy(new.body.kind(), &new.meta)?;
        let old_pods = self.pods.get(&new.meta.uid);
        let new_pods = pods.as_ref().or(old_pods);
        if let (Some(job), Some(pods)) = (Job::of_mut(&mut new), new_pods) {
            pods.describe(job);
        }
        Workload::of_mut(&mut new).into_iter().for_each(nodes::read_check_updates);
        if old == new && old_pods == new_pods {
            return Ok(new);
        }
        let edits_template = old_pods.zip(new_pods).is_some_and(|(old, new)| !old.has_template_of(new));
        refusals::check(&old.body, &new.body, edits_template)?;
        new.meta.generation += i64::from(edits_template || !has_same_spec(&old.body, &new.body));
        elastic::name_next_slice(&mut new);
        self.pods.extend(pods.map(|pods| (new.meta.uid, pods)));
        if new.meta.deleting && !new.meta.has_finalizer {
            // The reply to the write that ends a deletion still has the old version.
            self.store(old, true);
            return Ok(new);
        }
        Ok(Record::clone(&self.store(new, false)))
    }

    fn store(&mut self, mut record: Record, removed: bool) -> Rc<Record> {
        record.meta.version = Version(self.version().0 + 1);
        let (key, after) = (Key::from(&record.meta), Rc::new(record));
        let objects = self.objects.entry(after.body.kind()).or_default();
        let before = if removed { objects.remove(&key) } else { objects.insert(key, after.clone()) };
        if removed {
            self.pods.remove(&after.meta.uid);
        }
        self.journal.push(Change { before, after: after.clone(), removed });
        after
    }
}

/// Labels and annotations are no part of a spec, so they leave the generation alone.
fn has_same_spec(old: &Body, new: &Body) -> bool {
    use kuota_lifecycle::record::Phase::Running;
    match (old, new) {
        (Body::Job(old), Body::Job(new)) => {
            (old.phase == Running, &old.pod_sets) == (new.phase == Running, &new.pod_sets)
        }
        (Body::Workload(old), Body::Workload(new)) => {
            (&old.queue, &old.priority, old.deactivated, old.max_execution_seconds, &old.pod_sets)
                == (&new.queue, &new.priority, new.deactivated, new.max_execution_seconds, &new.pod_sets)
        }
        (Body::ClusterQueue(old), Body::ClusterQueue(new)) => {
            (&old.spec, old.stop_policy, &old.checks) == (&new.spec, new.stop_policy, &new.checks)
        }
        (Body::LocalQueue(old), Body::LocalQueue(new)) => {
            (old.stop_policy, old.weight) == (new.stop_policy, new.weight)
        }
        (Body::Policy(old), Body::Policy(new)) => (&old.queues, &old.rules) == (&new.queues, &new.rules),
        (Body::Worker(old), Body::Worker(new)) => old.source == new.source,
        (Body::Cohort(old), Body::Cohort(new)) => old.spec == new.spec,
        (Body::Check(old), Body::Check(new)) => old.config_name() == new.config_name(),
        _ => old == new,
    }
}

/// A body that can be picked out of a [`Record`].
pub trait Typed: 'static {
    const KIND: Kind;
    fn of(record: &Record) -> Option<&Self>;
    fn of_mut(record: &mut Record) -> Option<&mut Self>;
}

macro_rules! typed {
    ($($name:ident: $kind:expr),*) => {$(
        impl Typed for $name {
            const KIND: Kind = $kind;

            fn of(record: &Record) -> Option<&Self> {
                if let Body::$name(body) = &record.body { Some(body) } else { None }
            }

            fn of_mut(record: &mut Record) -> Option<&mut Self> {
                if let Body::$name(body) = &mut record.body { Some(body) } else { None }
            }
        }
    )*};
}

typed!(
    Job: JOB,
    Workload: Kind::Workload,
    Node: Kind::Node,
    LivePod: Kind::Pod,
    ClusterQueue: Kind::ClusterQueue,
    LocalQueue: Kind::LocalQueue,
    Cohort: Kind::Cohort,
    Flavor: Kind::Flavor,
    ProvisioningConfig: Kind::ProvisioningConfig,
    ProvisioningRequest: Kind::ProvisioningRequest,
    Check: Kind::Check
);

impl Key {
    pub fn new(namespace: &Name, name: &Name) -> Self {
        Self { namespace: namespace.clone(), name: name.clone() }
    }
}

impl From<&str> for Key {
    fn from(text: &str) -> Self {
        let (namespace, name) = text.split_once('/').unwrap_or(("", text));
        Self { namespace: namespace.into(), name: name.into() }
    }
}

impl From<&Name> for Key {
    fn from(name: &Name) -> Self {
        Self { namespace: Name::default(), name: name.clone() }
    }
}

impl From<&Key> for Key {
    fn from(key: &Key) -> Self {
        key.clone()
    }
}

impl From<&Meta> for Key {
    fn from(meta: &Meta) -> Self {
        Self::new(&meta.namespace, &meta.name)
    }
}

impl From<&Target> for Key {
    fn from(target: &Target) -> Self {
        Self::new(&target.namespace, &target.name)
    }
}
