//! All that exists once the files are applied: their objects, over those of the cluster if there is one.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use kuota_api::config::Configuration;
use kuota_api::conversion::convert;
use kuota_api::keys::DEFAULT_LOCAL_QUEUE;
use kuota_api::v1beta2::API_VERSION;
use kuota_lifecycle::record::{Body, Kind};
use kuota_manifests::Manifest;
use kuota_snapshot::Snapshot;
use serde_json::{Map, Value, json};

use crate::Code;
use crate::fault::Faults;
use crate::json::{entries, items, named, text};
use crate::schema::{Level, Nulls, Schemas};
use crate::spelling::nearest;

const NAME_LABEL: &str = "kubernetes.io/metadata.name";
/// Names compared in the search for near ones, in all, which keeps the time linear.
const COMPARISONS: usize = 2_000_000;
const KINDS: [Kind; 11] = [
    Kind::Namespace,
    Kind::ClaimTemplate,
    Kind::PriorityClass,
    Kind::WorkloadPriorityClass,
    Kind::Topology,
    Kind::Flavor,
    Kind::Check,
    Kind::ProvisioningConfig,
    Kind::ClusterQueue,
    Kind::LocalQueue,
    Kind::Cohort,
];

/// Kind, namespace and name.
type Key = (Kind, String, String);

pub(crate) struct World {
    /// It lacks the objects that would be refused.
    pub snapshot: Snapshot,
    pub config: Configuration,
    pub is_config_known: bool,
    pub is_live: bool,
    /// Whether a ClusterQueue or a Cohort would be refused, so that a cohort's quota is in doubt.
    pub has_refused_quota: bool,
    /// With the objects that would be refused, so that a mistake in one is not blamed on all that name it.
    objects: BTreeMap<Key, Value>,
    unmanaged: BTreeSet<String>,
    near_names: RefCell<BTreeMap<Key, Option<String>>>,
    comparisons_left: Cell<usize>,
}

impl World {
    pub fn new(config: Option<Configuration>, cluster: Option<Snapshot>) -> Self {
        let (is_config_known, is_live) = (config.is_some(), cluster.is_some());
        let config = config.unwrap_or_else(crate::configuration::assumed);
        let snapshot = cluster.unwrap_or_else(|| Snapshot::empty(config.clone(), Default::default()));
        let mut objects = BTreeMap::new();
        for (kind, record) in KINDS.into_iter().flat_map(|kind| snapshot.records(kind).map(move |it| (kind, it))) {
            let (namespace, name) = (record.meta.namespace.as_str(), record.meta.name.as_str());
            let object = snapshot.object(kind, namespace, name).cloned().unwrap_or_default();
            objects.insert((kind, namespace.to_owned(), name.to_owned()), object);
        }
        let (near_names, comparisons_left) = (RefCell::default(), Cell::new(COMPARISONS));
        Self {
            snapshot,
            config,
            is_config_known,
            is_live,
            has_refused_quota: false,
            objects,
            unmanaged: BTreeSet::new(),
            near_names,
            comparisons_left,
        }
    }

    /// Takes in `manifest`, which as a new object would be `stored`. `faults` gains those of an update.
    pub fn apply(&mut self, manifest: &Value, stored: &Value, namespace: &str, schemas: &Schemas, faults: &mut Faults) {
        let kind = kuota_snapshot::kind_of(manifest).filter(|kind| *kind != Kind::Workload);
        let (Some(kind), Some(name)) = (kind, named(&manifest["metadata"]["name"])) else { return };
        let old = self.snapshot.object(kind, namespace, name).cloned();
        if !faults.has_errors() {
            faults.refuse(self.snapshot.apply(manifest, namespace).err().into_iter().flatten());
        }
        let applied = self.snapshot.object(kind, namespace, name).filter(|_| !faults.has_errors());
        let served = schemas.definitions.find(text(&manifest["kind"]), "v1beta2");
        let object = match (old, applied) {
            (Some(old), Some(new)) => {
                if let Some(served) = served {
                    // The rules count on the CRD's defaults, which a merge can leave out.
                    let [new, old] = [new.clone(), old].map(|mut object| {
                        let level = Level::new(&served.schema, Nulls::Dropped);
                        level.settle(&mut object, &Default::default(), &mut Faults::default());
                        object
                    });
                    served.check_rules(&new, Some(&old), faults);
                }
                new
            }
            _ => stored,
        };
        self.objects.insert((kind, namespace.to_owned(), name.to_owned()), object.clone());
        self.has_refused_quota |= matches!(kind, Kind::ClusterQueue | Kind::Cohort) && faults.has_errors();
    }

    /// A template will make this object, whatever else it will say.
    pub fn expect(&mut self, template: &Manifest, namespace: &str) {
        let Some(kind) = kuota_snapshot::kind_of(&template.object) else { return };
        let is_namespaced = matches!(kind, Kind::LocalQueue | Kind::ClaimTemplate);
        let namespace = if is_namespaced { template.namespace().unwrap_or(namespace) } else { "" };
        let object = convert(template.object.clone(), API_VERSION).unwrap_or_default();
        self.objects.entry((kind, namespace.to_owned(), template.name().to_owned())).or_insert(object);
        self.has_refused_quota |= matches!(kind, Kind::ClusterQueue | Kind::Cohort);
    }

    pub fn get(&self, kind: Kind, namespace: &str, name: &str) -> Option<&Value> {
        self.objects.get(&(kind, namespace.to_owned(), name.to_owned()))
    }

    /// By name.
    pub fn all<'a>(&'a self, kind: Kind, namespace: &'a str) -> impl Iterator<Item = (&'a str, &'a Value)> {
        let from_first = self.objects.range((kind, namespace.to_owned(), String::new())..);
        let own = from_first.take_while(move |(key, _)| key.0 == kind && key.1 == namespace);
        own.map(|(key, object)| (key.2.as_str(), object))
    }

    /// Whether there is any queue for a job to be checked against.
    pub fn has_queues(&self) -> bool {
        let from_first = self.objects.range((Kind::ClusterQueue, String::new(), String::new())..).next();
        self.is_live || from_first.is_some_and(|(key, _)| matches!(key.0, Kind::ClusterQueue | Kind::LocalQueue))
    }

    pub fn has_default_queue(&self, namespace: &str) -> bool {
        self.get(Kind::LocalQueue, namespace, DEFAULT_LOCAL_QUEUE).is_some()
    }

    pub fn is_missing(&self, kind: Kind, namespace: &str, name: &str) -> bool {
        !self.snapshot.lacks(kind) && self.get(kind, namespace, name).is_none()
    }

    /// Reports a reference to an object that does not exist, with `hint` or else the nearest name.
    pub fn require(&self, wanted: (Kind, &str, &str), path: &str, hint: Option<String>, faults: &mut Faults) {
        let (kind, namespace, name) = wanted;
        let (code, title, effect) = match kind {
            Kind::Flavor => (Code::MissingFlavor, "ResourceFlavor", "its quota cannot be used"),
            Kind::ClusterQueue => (Code::MissingClusterQueue, "ClusterQueue", "this queue's jobs will wait"),
            Kind::LocalQueue => (Code::MissingLocalQueue, "LocalQueue", "this will wait"),
            Kind::ClaimTemplate => (Code::MissingClaimTemplate, "ResourceClaimTemplate", "this will wait"),
            Kind::Check => (Code::MissingAdmissionCheck, "AdmissionCheck", "this queue will admit nothing"),
            Kind::ProvisioningConfig => (
                Code::MissingProvisioningConfig,
                "ProvisioningRequestConfig",
                "queues with this check will admit nothing",
            ),
            Kind::Topology => (Code::MissingTopology, "Topology", "queues with this flavor will admit nothing"),
            Kind::PriorityClass => (Code::MissingPriorityClass, "PriorityClass", "this will not be queued"),
            _ => (Code::MissingPriorityClass, "WorkloadPriorityClass", "this will not be queued"),
        };
        if self.is_missing(kind, namespace, name) {
            let place = if namespace.is_empty() { String::new() } else { format!(" of namespace {namespace:.63}") };
            let near = || self.near_name(kind, namespace, name).map(|near| format!("did you mean {near:?}?"));
            let hint = hint.or_else(near).map(|hint| format!("; {hint}")).unwrap_or_default();
            let message =
                format!("{title} {:?}{place} is not {}, so {effect}{hint}", crate::json::clipped(name), self.scope());
            faults.add(code, path, message);
        }
    }

    pub fn scope(&self) -> &'static str {
        if self.is_live { "in these files or the cluster" } else { "in these files" }
    }

    /// The only one that there is counts as near.
    fn near_name(&self, kind: Kind, namespace: &str, name: &str) -> Option<String> {
        let find = || {
            let names = || self.all(kind, namespace).map(|(name, _)| name);
            self.nearest(name, names()).or(names().next().filter(|_| names().nth(1).is_none())).map(str::to_owned)
        };
        self.near_names.borrow_mut().entry((kind, namespace.to_owned(), name.to_owned())).or_insert_with(find).clone()
    }

    pub fn nearest<'a>(&self, typed: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
        let left = &self.comparisons_left;
        nearest(typed, names.take(left.get()).inspect(|_| left.set(left.get().saturating_sub(1))))
    }

    /// Nothing is known of the labels of a namespace that is neither in the files nor in the cluster. It is taken to
    /// have those that the Configuration and its ClusterQueues ask for.
    pub fn assume_namespaces(&mut self, names: &BTreeSet<&str>) {
        let managed = json!(self.config.managed_jobs_namespace_selector);
        for name in names {
            if self.snapshot.object(Kind::Namespace, "", name).is_some() {
                continue;
            }
            let queues = self.all(Kind::LocalQueue, name).map(|(_, local)| text(&local["spec"]["clusterQueue"]));
            let selectors =
                queues.filter_map(|it| Some(&self.get(Kind::ClusterQueue, "", it)?["spec"]["namespaceSelector"]));
            let labels = labels_for(&selectors.chain([&managed]).collect::<Vec<_>>());
            let namespace =
                json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}});
            // A name that is not valid has been reported on the object that has it.
            let _ = self.snapshot.apply(&namespace, "");
        }
        let selector = kuota_records::settings(&self.config).managed_namespaces;
        let is_unmanaged = |body: &Body| matches!(body, Body::Namespace(labels) if !selector.matches(labels));
        let unmanaged = self.snapshot.records(Kind::Namespace).filter(|record| is_unmanaged(&record.body));
        self.unmanaged = unmanaged.map(|record| record.meta.name.to_string()).collect();
    }

    pub fn manages_namespace(&self, name: &str) -> bool {
        !self.unmanaged.contains(name)
    }
}

fn labels_for(selectors: &[&Value]) -> Map<String, Value> {
    let mut expressions: Vec<_> = selectors.iter().flat_map(|it| items(&it["matchExpressions"])).collect();
    expressions.retain(|it| it["operator"] == "In" || it["operator"] == "Exists");
    // The narrowest comes last, and wins.
    expressions.sort_by_key(|it| std::cmp::Reverse(items(&it["values"]).len().wrapping_sub(1)));
    let wished = expressions.iter().map(|it| (text(&it["key"]), text(&it["values"][0])));
    let exact = selectors.iter().flat_map(|it| entries(&it["matchLabels"])).map(|(key, it)| (key.as_str(), text(it)));
    wished.chain(exact).filter(|(key, _)| *key != NAME_LABEL).map(|(key, value)| (key.into(), value.into())).collect()
}
