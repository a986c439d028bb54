//! The kinds that are watched, and where the API serves each.

use std::hash::RandomState;
use std::sync::OnceLock;

use kuota_api::config::{Configuration, ExternalFramework};
use kuota_api::queue_policy;
use kuota_api::v1beta2::API_VERSION;
use kuota_jobs::sets::SetKind;
use kuota_jobs::{Identity, pods, sets};
use kuota_lifecycle::record::{JobKind, Kind};

use crate::memo::Memo;
use crate::read::RecentBulk;

/// Every pod that Kuota gates has this label, so no other is watched.
const QUEUED_PODS: &str = "kueue.x-k8s.io/managed=true";

/// What one Configuration makes of the cluster's objects.
pub struct Catalog {
    roles: Vec<Role>,
    namespace: String,
    pub(crate) manages_unlabelled_jobs: bool,
    pub(crate) label_keys_to_copy: Vec<String>,
    /// The external frameworks whose jobs are sent to workers.
    sent_frameworks: Vec<ExternalFramework>,
    pub(crate) origin: String,
    pub(crate) has_external_dispatcher: bool,
    pub(crate) counter_resources: Vec<String>,
    /// Keyed anew for each process, so that nobody can craft two pod templates with one digest.
    pub(crate) hasher: RandomState,
    pub(crate) recent_digests: Memo<u64>,
    pub(crate) recent_bulk: RecentBulk,
}

/// How Kuota deals with one kind of job.
pub(crate) enum Role {
    Suspendable(&'static dyn kuota_jobs::JobKind),
    Pod,
    Set(&'static dyn SetKind),
    /// Another controller queues it. Its plural is not in the Configuration.
    External(ExternalFramework, OnceLock<String>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resource {
    pub api_version: String,
    pub kind: String,
    /// Empty for an external framework until [`Catalog::set_plural`] is called.
    pub plural: String,
    /// It is a CRD that the cluster may lack.
    pub is_optional: bool,
    /// It is an external framework whose objects are never written, and of which only the metadata is read.
    pub is_external: bool,
    pub label_selector: Option<&'static str>,
    /// The only namespace that is looked at. Empty for all.
    pub home: String,
}

impl Catalog {
    pub fn new(config: &Configuration) -> Self {
        let own = kuota_jobs::enabled(config).map(Role::Suspendable).chain(pods::enabled(config).then_some(Role::Pod));
        let (queued, fleet) = (&config.integrations.external_frameworks, &config.multi_kueue);
        let built_in: Vec<_> = own.chain(sets::enabled(config).map(Role::Set)).collect();
        let is_built_in = |kind: &ExternalFramework| {
            let mut identities = built_in.iter().filter_map(Role::identity);
            identities.any(|own| (own.group, own.kind) == (group_of(&kind.api_version), &kind.kind))
        };
        let only_sent = fleet.external_frameworks.iter().filter(|kind| !queued.contains(kind) && !is_built_in(kind));
        let external: Vec<_> =
            queued.iter().chain(only_sent).map(|kind| Role::External(kind.clone(), OnceLock::new())).collect();
        Self {
            roles: built_in.into_iter().chain(external).collect(),
            sent_frameworks: fleet.external_frameworks.clone(),
            origin: fleet.origin.clone(),
            has_external_dispatcher: !fleet.is_all_at_once() && !fleet.is_incremental(),
            namespace: config.namespace.clone(),
            manages_unlabelled_jobs: config.manage_jobs_without_queue_name,
            label_keys_to_copy: config.integrations.label_keys_to_copy.clone(),
            counter_resources: crate::devices::counter_resources(config),
            hasher: RandomState::new(),
            recent_digests: Memo::default(),
            recent_bulk: RecentBulk::default(),
        }
    }

    /// All but those that are followed [on demand](Kind::ON_DEMAND).
    pub fn watched(&self) -> impl Iterator<Item = Kind> {
        use Kind::*;
        let built_in = [Namespace, LimitRange, RuntimeClass, PriorityClass];
        let own = [WorkloadPriorityClass, Topology, Flavor, Check, ClusterQueue, LocalQueue, Cohort, Policy, Workload];
        built_in.into_iter().chain(own).chain(self.roles().map(|(kind, _)| Job(kind)))
    }

    /// For an external framework, from API discovery. Only the first call counts.
    pub fn set_plural(&self, kind: Kind, plural: &str) {
        if let Some(Role::External(_, known)) = self.role_of(kind) {
            known.get_or_init(|| plural.to_owned());
        }
    }

    pub fn resource(&self, kind: Kind) -> Resource {
        let (api_version, kind, plural) = match kind {
            Kind::Namespace => ("v1", "Namespace", "namespaces"),
            Kind::LimitRange => ("v1", "LimitRange", "limitranges"),
            Kind::RuntimeClass => ("node.k8s.io/v1", "RuntimeClass", "runtimeclasses"),
            Kind::ClaimTemplate => ("resource.k8s.io/v1", "ResourceClaimTemplate", "resourceclaimtemplates"),
            Kind::DeviceClass => ("resource.k8s.io/v1", "DeviceClass", "deviceclasses"),
            Kind::DeviceSlice => ("resource.k8s.io/v1", "ResourceSlice", "resourceslices"),
            Kind::PriorityClass => ("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses"),
            Kind::WorkloadPriorityClass => (API_VERSION, "WorkloadPriorityClass", "workloadpriorityclasses"),
            Kind::Topology => (API_VERSION, "Topology", "topologies"),
            Kind::Flavor => (API_VERSION, "ResourceFlavor", "resourceflavors"),
            Kind::Check => (API_VERSION, "AdmissionCheck", "admissionchecks"),
            Kind::ProvisioningConfig => (API_VERSION, "ProvisioningRequestConfig", "provisioningrequestconfigs"),
            Kind::ProvisioningRequest => {
                let served =
                    Resource::always_served("autoscaling.x-k8s.io/v1", "ProvisioningRequest", "provisioningrequests");
                return Resource { is_optional: true, ..served };
            }
            Kind::PodTemplate => ("v1", "PodTemplate", "podtemplates"),
            Kind::WorkerList => (API_VERSION, "MultiKueueConfig", "multikueueconfigs"),
            Kind::Worker => (API_VERSION, "MultiKueueCluster", "multikueueclusters"),
            Kind::ClusterQueue => (API_VERSION, "ClusterQueue", "clusterqueues"),
            Kind::LocalQueue => (API_VERSION, "LocalQueue", "localqueues"),
            Kind::Cohort => (API_VERSION, "Cohort", "cohorts"),
            Kind::Workload => (API_VERSION, "Workload", "workloads"),
            Kind::Policy => {
                let served =
                    Resource::always_served(queue_policy::API_VERSION, queue_policy::KIND, queue_policy::PLURAL);
                return Resource { is_optional: true, ..served };
            }
            Kind::Logbook => {
                let (label_selector, home) = (Some(crate::logbook::LABEL), self.namespace.clone());
                return Resource { label_selector, home, ..Resource::always_served("v1", "ConfigMap", "configmaps") };
            }
            Kind::Node => ("v1", "Node", "nodes"),
            Kind::Pod => ("v1", "Pod", "pods"),
            Kind::Job(index) => {
                let resource = self.role(index).resource();
                return Resource { is_external: resource.is_external && !self.is_sent(kind), ..resource };
            }
        };
        Resource::always_served(api_version, kind, plural)
    }

    /// Whether jobs of this kind can be sent to a worker.
    pub fn is_sent(&self, kind: Kind) -> bool {
        match self.role_of(kind) {
            Some(Role::Suspendable(kind)) => kind.delegation().is_some(),
            Some(Role::External(kind, _)) => self.sent_frameworks.contains(kind),
            role => role.is_some(),
        }
    }

    pub(crate) fn roles(&self) -> impl Iterator<Item = (JobKind, &Role)> {
        (0..=u8::MAX).map(JobKind).zip(&self.roles)
    }

    /// Every `JobKind` in a record came from [`Self::roles`].
    pub(crate) fn role(&self, kind: JobKind) -> &Role {
        &self.roles[usize::from(kind.0)]
    }

    pub(crate) fn role_of(&self, kind: Kind) -> Option<&Role> {
        if let Kind::Job(kind) = kind { Some(self.role(kind)) } else { None }
    }

    /// The kind that an owner reference names, in any version.
    pub(crate) fn referred_to(&self, reference: &serde_json::Value) -> Option<(JobKind, &Role)> {
        let named = (group_of(reference["apiVersion"].as_str()?), reference["kind"].as_str()?);
        self.roles().find(|(_, role)| match (role, role.identity()) {
            (Role::External(kind, _), _) => named == (group_of(&kind.api_version), &kind.kind),
            (_, identity) => identity.is_some_and(|identity| named == (identity.group, identity.kind)),
        })
    }
}

pub(crate) fn group_of(api_version: &str) -> &str {
    api_version.rsplit_once('/').map_or("", |(group, _)| group)
}

impl Role {
    fn identity(&self) -> Option<&'static Identity> {
        match self {
            Self::Suspendable(kind) => Some(kind.identity()),
            Self::Pod => Some(&pods::IDENTITY),
            Self::Set(kind) => Some(kind.identity()),
            Self::External(..) => None,
        }
    }

    fn resource(&self) -> Resource {
        if let Self::External(kind, plural) = self {
            let served =
                Resource::always_served(&kind.api_version, &kind.kind, plural.get().map_or("", String::as_str));
            return Resource { is_optional: true, is_external: true, ..served };
        }
        let identity = self.identity().unwrap_or(&pods::IDENTITY);
        Resource {
            // Only the groups of CRDs have dots.
            is_optional: identity.group.contains('.'),
            label_selector: matches!(self, Self::Pod).then_some(QUEUED_PODS),
            ..Resource::always_served(&identity.api_version(), identity.kind, identity.plural)
        }
    }
}

impl Resource {
    pub(crate) fn always_served(api_version: &str, kind: &str, plural: &str) -> Self {
        let [api_version, kind, plural] = [api_version, kind, plural].map(str::to_owned);
        Self {
            api_version,
            kind,
            plural,
            is_optional: false,
            is_external: false,
            label_selector: None,
            home: String::new(),
        }
    }

    /// With an empty namespace, the collection in its home or across the cluster.
    pub fn collection_path(&self, namespace: &str) -> String {
        let namespace = if namespace.is_empty() { &self.home } else { namespace };
        let root = if self.api_version.contains('/') { "apis" } else { "api" };
        let scope = if namespace.is_empty() { String::new() } else { format!("/namespaces/{}", encode(namespace)) };
        format!("/{root}/{}{scope}/{}", self.api_version, self.plural)
    }

    pub fn object_path(&self, namespace: &str, name: &str) -> String {
        format!("{}/{}", self.collection_path(namespace), encode(name))
    }
}

/// A name in an owner reference is whatever its author typed.
fn encode(segment: &str) -> impl std::fmt::Display {
    const RESERVED: &percent_encoding::AsciiSet = &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'.');
    percent_encoding::utf8_percent_encode(segment, RESERVED)
}
