//! What is kept of each object: enough to decide and to write, and never the object itself.

mod devices;
mod fleet;
mod job;
mod live_pod;
mod logbook;
mod member;
mod node;
mod pods;
mod policy;
mod provisioning;
mod queue;
mod slice;
mod status;
mod workload;

use std::ops::Deref;

use kuota_engine::{Labels, Name, Uid};

pub use devices::*;
pub use fleet::*;
pub use job::*;
pub use live_pod::*;
pub use logbook::*;
pub use member::*;
pub use node::*;
pub use pods::*;
pub use policy::*;
pub use provisioning::*;
pub use queue::*;
pub use slice::*;
pub use status::*;
pub use workload::*;

/// A resourceVersion. Versions compare only within one kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u64);

/// JSON that is never looked into here, and is written back as it was read.
pub type Verbatim = Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Namespace,
    LimitRange,
    RuntimeClass,
    ClaimTemplate,
    DeviceClass,
    DeviceSlice,
    PriorityClass,
    WorkloadPriorityClass,
    Topology,
    Flavor,
    ProvisioningConfig,
    ProvisioningRequest,
    PodTemplate,
    /// A MultiKueueConfig.
    WorkerList,
    /// A MultiKueueCluster.
    Worker,
    Check,
    ClusterQueue,
    LocalQueue,
    Cohort,
    Policy,
    /// A ConfigMap in Kuota's own namespace.
    Logbook,
    Workload,
    Node,
    /// Every pod. Those that are queued themselves are also jobs.
    Pod,
    Job(JobKind),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Meta {
    pub uid: Uid,
    pub version: Version,
    /// Empty for a cluster-scoped object.
    pub namespace: Name,
    pub name: Name,
    pub generation: i64,
    pub deleting: bool,
    /// Whether it carries `kueue.x-k8s.io/resource-in-use` or, if it is a pod, `kueue.x-k8s.io/managed`.
    pub has_finalizer: bool,
    pub has_other_finalizers: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Stored<T> {
    pub meta: Meta,
    pub body: T,
}

impl<T> Deref for Stored<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.body
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub meta: Meta,
    pub body: Body,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    Namespace(Labels),
    LimitRange(Box<LimitRange>),
    /// Its fixed overhead for each pod.
    RuntimeClass(Resources),
    ClaimTemplate(ClaimTemplate),
    DeviceClass(Box<DeviceClass>),
    DeviceSlice(Box<DeviceSlice>),
    PriorityClass(PriorityClass),
    WorkloadPriorityClass(i32),
    /// Its levels, the widest first.
    Topology(Vec<Name>),
    Flavor(Box<Flavor>),
    ProvisioningConfig(Box<ProvisioningConfig>),
    ProvisioningRequest(Box<ProvisioningRequest>),
    PodTemplate(Origin),
    WorkerList(Vec<Name>),
    Worker(Box<WorkerCluster>),
    Check(Check),
    ClusterQueue(Box<ClusterQueue>),
    LocalQueue(Box<LocalQueue>),
    Cohort(Box<Cohort>),
    Policy(Box<QueuePolicy>),
    /// Or why it cannot be read. Such a one is not missing, and is never overwritten.
    Logbook(Box<Result<Logbook, Name>>),
    Workload(Box<Workload>),
    Node(Node),
    LivePod(LivePod),
    Job(Box<Job>),
    Member(Box<Member>),
    Set(Box<Set>),
    /// It is reported, and otherwise counts as missing. Workloads and jobs are never unreadable as a whole, since
    /// they may hold quota: they carry a defect instead.
    Unreadable {
        kind: Kind,
        problem: Name,
    },
}

impl Body {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Namespace(_) => Kind::Namespace,
            Self::LimitRange(_) => Kind::LimitRange,
            Self::RuntimeClass(_) => Kind::RuntimeClass,
            Self::ClaimTemplate(_) => Kind::ClaimTemplate,
            Self::DeviceClass(_) => Kind::DeviceClass,
            Self::DeviceSlice(_) => Kind::DeviceSlice,
            Self::PriorityClass(_) => Kind::PriorityClass,
            Self::WorkloadPriorityClass(_) => Kind::WorkloadPriorityClass,
            Self::Topology(_) => Kind::Topology,
            Self::Flavor(_) => Kind::Flavor,
            Self::ProvisioningConfig(_) => Kind::ProvisioningConfig,
            Self::ProvisioningRequest(_) => Kind::ProvisioningRequest,
            Self::PodTemplate(_) => Kind::PodTemplate,
            Self::WorkerList(_) => Kind::WorkerList,
            Self::Worker(_) => Kind::Worker,
            Self::Check(_) => Kind::Check,
            Self::ClusterQueue(_) => Kind::ClusterQueue,
            Self::LocalQueue(_) => Kind::LocalQueue,
            Self::Cohort(_) => Kind::Cohort,
            Self::Policy(_) => Kind::Policy,
            Self::Logbook(_) => Kind::Logbook,
            Self::Workload(_) => Kind::Workload,
            Self::Node(_) => Kind::Node,
            Self::LivePod(_) => Kind::Pod,
            Self::Job(job) => Kind::Job(job.kind),
            Self::Member(pod) => Kind::Job(pod.job.kind),
            Self::Set(set) => Kind::Job(set.job.kind),
            Self::Unreadable { kind, .. } => *kind,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PriorityClass {
    pub value: i32,
    pub global_default: bool,
}
