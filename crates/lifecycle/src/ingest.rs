//! Takes in lists, watch events and replies, which arrive in no common order, so that no record ever goes back in
//! time and no deleted object returns.

use std::collections::BTreeSet;

use kuota_engine::Uid;

use crate::record::{Body, Kind, Meta, Record, Stored, Version};
use crate::{Event, Lifecycle, Severity, Target};

/// How far the watch of one kind has come.
#[derive(Debug, Default)]
pub(crate) struct Stream {
    /// Every change up to this version has been taken in.
    position: Version,
    /// What the list under way has held so far.
    listed: BTreeSet<Uid>,
    /// The lowest version held of an object that the list under way shows at an earlier one.
    ahead_of_list: Option<Version>,
    rewound: bool,
    is_listed: bool,
}

impl Lifecycle {
    /// Begins a consistent list of one kind, or begins it again after a failure.
    pub fn begin_list(&mut self, kind: Kind) {
        let stream = self.streams.entry(kind).or_default();
        stream.listed.clear();
        stream.ahead_of_list = None;
    }

    pub fn listed(&mut self, record: Record) {
        let kind = record.body.kind();
        let ahead =
            self.known(kind, &record.meta).map(|known| known.version).filter(|held| *held > record.meta.version);
        let stream = self.streams.entry(kind).or_default();
        stream.listed.insert(record.meta.uid);
        stream.ahead_of_list = stream.ahead_of_list.into_iter().chain(ahead).min();
        self.take_in(record);
    }

    /// Whatever the list at `version` lacked is gone, unless it was written later.
    pub fn end_list(&mut self, kind: Kind, version: Version) {
        let stream = self.streams.entry(kind).or_default();
        stream.rewound |= version < stream.position || stream.ahead_of_list.is_some_and(|held| held <= version);
        let listed = std::mem::take(&mut stream.listed);
        self.books.unreadable.retain(|(own, uid)| *own != kind || listed.contains(uid));
        let gone = self.metas(kind).filter(|meta| meta.version <= version && !listed.contains(&meta.uid));
        for meta in gone.cloned().collect::<Vec<_>>() {
            self.replace(kind, meta, None);
        }
        self.reach(kind, version);
        self.set_listed(kind, true);
        self.note_service(kind, None);
        self.note_device_listing(kind, Some(Ok(())));
    }

    /// An on-demand kind is about to be listed. Until then, nothing is decided from what is on record of it.
    pub fn await_list(&mut self, kind: Kind) {
        self.set_listed(kind, false);
    }

    /// An on-demand kind is not followed any more, so its records are dropped.
    pub fn unfollow(&mut self, kind: Kind) {
        self.note_device_listing(kind, None);
        if !self.streams.contains_key(&kind) {
            return;
        }
        self.set_listed(kind, false);
        self.books.unreadable.retain(|(own, _)| *own != kind);
        for meta in self.metas(kind).cloned().collect::<Vec<_>>() {
            self.replace(kind, meta, None);
        }
        self.streams.remove(&kind);
        self.note_service(kind, None);
    }

    pub(crate) fn is_listed(&self, kind: Kind) -> bool {
        self.streams.get(&kind).is_some_and(|stream| stream.is_listed)
    }

    fn set_listed(&mut self, kind: Kind, is_listed: bool) {
        if std::mem::replace(&mut self.streams.entry(kind).or_default().is_listed, is_listed) != is_listed {
            self.listing_changed(kind);
        }
    }

    /// The kind has no CRD, and so no objects and no version to list them at.
    pub fn uninstalled(&mut self, kind: Kind) {
        self.begin_list(kind);
        self.end_list(kind, self.streams.get(&kind).map(|stream| stream.position).unwrap_or_default());
        self.note_service(kind, Some("their CRD, which comes with the cluster autoscaler, is not installed"));
        if kind == Kind::ClaimTemplate {
            self.note_device_listing(kind, Some(Err("the cluster does not serve resource.k8s.io/v1".to_owned())));
        }
    }

    /// Whether a list has contradicted what was seen before it, as after a restore of etcd. Nothing here can be
    /// trusted then, and a new `Lifecycle` must take over.
    pub fn is_rewound(&self) -> bool {
        self.streams.values().any(|stream| stream.rewound)
    }

    /// A watch reports a new or changed object.
    pub fn changed(&mut self, record: Record) {
        self.reach(record.body.kind(), record.meta.version);
        self.take_in(record);
    }

    /// A watch reports a deletion.
    pub fn deleted(&mut self, kind: Kind, meta: Meta) {
        self.reach(kind, meta.version);
        self.books.unreadable.remove(&(kind, meta.uid));
        if self.known(kind, &meta).is_some_and(|known| known.uid == meta.uid) {
            self.replace(kind, meta, None);
        }
    }

    /// A reply runs ahead of the watch or behind it. If behind, the watch may have reported the object's deletion.
    pub(crate) fn take_in_reply(&mut self, record: Record) {
        let kind = record.body.kind();
        if self.streams.get(&kind).map_or(!kind.is_on_demand(), |stream| record.meta.version > stream.position) {
            self.take_in(record);
        }
    }

    fn reach(&mut self, kind: Kind, version: Version) {
        let stream = self.streams.entry(kind).or_default();
        stream.position = stream.position.max(version);
    }

    fn take_in(&mut self, Record { meta, body }: Record) {
        let kind = body.kind();
        // A job's record also depends on any object that it refers to, which changes without it.
        let reread = matches!((&body, self.jobs.get(meta.uid)), (Body::Job(new), Some(held))
            if held.stored.meta.version == meta.version && *held.stored != **new);
        if !reread && self.known(kind, &meta).is_some_and(|known| known.version >= meta.version) {
            return;
        }
        self.books.unreadable.remove(&(kind, meta.uid));
        if let Body::Unreadable { problem, .. } = &body {
            self.books.unreadable.insert((kind, meta.uid));
            let message = format!("This object is ignored because it cannot be read: {problem}");
            self.outbox.push(Event::new(Target::new(kind, &meta), Severity::Warning, "Unreadable", &message, self.now));
        }
        self.replace(kind, meta, Some(body));
    }

    fn known(&self, kind: Kind, meta: &Meta) -> Option<&Meta> {
        match kind {
            Kind::Workload => self.workloads.get(meta.uid).map(|entry| &entry.stored.meta),
            Kind::Pod => self.crews.get(meta.uid).map(|pod| &pod.stored.meta),
            Kind::Job(_) => {
                self.pods.meta(meta.uid).or_else(|| self.jobs.get(meta.uid).map(|entry| &entry.stored.meta))
            }
            _ => self.store.table(kind)?.meta(&meta.namespace, &meta.name),
        }
    }

    fn metas(&self, kind: Kind) -> Box<dyn Iterator<Item = &Meta> + '_> {
        match (kind, self.store.table(kind)) {
            (_, Some(table)) => table.metas(),
            (Kind::Pod, _) => Box::new(self.crews.metas()),
            (Kind::Job(kind), _) => {
                let jobs = self.jobs.iter().filter(move |entry| entry.stored.kind == kind && entry.anchor.is_none());
                Box::new(jobs.map(|entry| &entry.stored.meta).chain(self.pods.metas(kind)))
            }
            _ => Box::new(self.workloads.iter().map(|entry| &entry.stored.meta)),
        }
    }

    /// Hands a new body, or its absence, to whatever depends on that kind.
    fn replace(&mut self, kind: Kind, meta: Meta, body: Option<Body>) {
        macro_rules! body {
            ($pattern:pat => $value:expr) => {
                if let Some($pattern) = body { Some($value) } else { None }
            };
        }
        match kind {
            Kind::Namespace => self.replace_namespace(&meta, body!(Body::Namespace(labels) => labels)),
            Kind::LimitRange => self.replace_limit_range(&meta, body!(Body::LimitRange(range) => *range)),
            Kind::RuntimeClass => self.replace_runtime_class(&meta, body!(Body::RuntimeClass(overhead) => overhead)),
            Kind::ClaimTemplate => self.replace_claim_template(&meta, body!(Body::ClaimTemplate(template) => template)),
            Kind::DeviceClass => self.replace_device_class(&meta, body!(Body::DeviceClass(class) => *class)),
            Kind::DeviceSlice => self.replace_device_slice(&meta, body!(Body::DeviceSlice(slice) => *slice)),
            Kind::PriorityClass => self.replace_priority_class(&meta, body!(Body::PriorityClass(class) => class)),
            Kind::WorkloadPriorityClass => {
                self.replace_workload_priority_class(&meta, body!(Body::WorkloadPriorityClass(value) => value));
            }
            Kind::Topology => self.replace_topology(&meta, body!(Body::Topology(levels) => levels)),
            Kind::Node => self.replace_node(&meta, body!(Body::Node(node) => node)),
            Kind::Flavor => self.replace_flavor(&meta, body!(Body::Flavor(flavor) => *flavor)),
            Kind::Check => self.replace_check(&meta, body!(Body::Check(check) => check)),
            Kind::ProvisioningConfig => {
                self.replace_provisioning_config(&meta, body!(Body::ProvisioningConfig(config) => *config));
            }
            Kind::ProvisioningRequest => {
                self.replace_provisioning_request(&meta, body!(Body::ProvisioningRequest(request) => *request));
            }
            Kind::PodTemplate => self.replace_pod_template(&meta, body!(Body::PodTemplate(origin) => origin)),
            Kind::WorkerList => self.replace_worker_list(&meta, body!(Body::WorkerList(names) => names)),
            Kind::Worker => self.replace_worker(&meta, body!(Body::Worker(cluster) => *cluster)),
            Kind::ClusterQueue => self.replace_cluster_queue(&meta, body!(Body::ClusterQueue(queue) => *queue)),
            Kind::LocalQueue => self.replace_local_queue(&meta, body!(Body::LocalQueue(queue) => *queue)),
            Kind::Cohort => self.replace_cohort(&meta, body!(Body::Cohort(cohort) => *cohort)),
            Kind::Policy => self.replace_policy(&meta, body!(Body::Policy(policy) => *policy)),
            Kind::Logbook => self.replace_logbook(&meta, body!(Body::Logbook(logbook) => *logbook)),
            Kind::Workload => match body {
                Some(Body::Workload(workload)) => self.update_workload(Stored { meta, body: *workload }),
                // What it was last known to hold stays charged.
                Some(_) => {}
                None => self.remove_workload(meta.uid),
            },
            Kind::Pod => self.replace_live_pod(meta, body!(Body::LivePod(pod) => pod)),
            Kind::Job(_) => match body {
                Some(Body::Job(job)) => {
                    self.flights.has_new_jobs |= self.jobs.get(meta.uid).is_none();
                    self.update_job(Stored { meta, body: *job });
                }
                Some(Body::Member(pod)) => self.replace_pod(meta.uid, Some(Stored { meta, body: *pod })),
                Some(Body::Set(set)) => self.replace_set(meta.uid, Some(Stored { meta, body: *set })),
                Some(_) => {}
                None if self.pods.get(meta.uid).is_some() => self.replace_pod(meta.uid, None),
                None if self.pods.set(meta.uid).is_some() => self.replace_set(meta.uid, None),
                None => self.remove_job(meta.uid),
            },
        }
    }
}
