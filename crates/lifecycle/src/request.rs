//! What the state machines ask of the API server, and how it can turn out.

use kuota_engine::{Labels, Name, Timestamp, Toleration, Uid};

use crate::record::{
    ClusterNote, Condition, Kind, Logbook, Meta, PodCounts, PodSetSize, PolicyStatus, Priority, ProvisioningConfig,
    QueueStatus, Record, Verbatim, Version, WorkloadStatus,
};

/// Pairs an [`Outcome`] with its request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(pub(crate) u64);

/// Every write must be conditional on the target's version, and every request must be resolved.
#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub ticket: Ticket,
    pub target: Target,
    pub action: Action,
}

/// An object as it was when a decision was made about it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub kind: Kind,
    pub namespace: Name,
    pub name: Name,
    pub uid: Uid,
    pub version: Version,
    pub has_other_finalizers: bool,
}

impl Target {
    pub fn new(kind: Kind, meta: &Meta) -> Self {
        let Meta { namespace, name, uid, version, has_other_finalizers, .. } = meta.clone();
        Self { kind, namespace, name, uid, version, has_other_finalizers }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Reads an object in the target's namespace as it is now, never from a cache.
    Read {
        kind: Kind,
        name: Name,
    },
    AddFinalizer,
    RemoveFinalizer,
    Delete,

    SetQueueStatus(Box<QueueStatus>),
    SetCohortShare(Option<i64>),
    SetPolicyStatus(Box<PolicyStatus>),
    /// Creates the target if it has no version.
    StoreLogbook(Box<Logbook>),
    /// Sets the Active condition of an AdmissionCheck or a MultiKueueCluster, beside an array of its `others`.
    SetActive {
        condition: Condition,
        others: Option<Verbatim>,
    },
    /// Creates, for the target Workload, the next PodTemplate that the order lacks or else its ProvisioningRequest.
    Provision(Box<Order>),
    /// Makes a ProvisioningRequest the controller of the target PodTemplate.
    HandOver(Target),

    /// Sets all but the reclaimable pods. `stored` is the status that it replaces.
    SetWorkloadStatus {
        stored: Box<WorkloadStatus>,
        wanted: Box<WorkloadStatus>,
    },
    SetReclaimablePods(Vec<(Name, u32)>),
    SetReplacementCondition(Condition),
    EditWorkload(WorkloadEdit),
    ResizeSlice(PodCounts),
    /// Makes a job the controller of the target Workload.
    Adopt(Target),
    /// Makes these pods owners of the target Workload, and the Workload a group's if it is not yet.
    AddOwners(Vec<Target>),
    RebuildGroupWorkload(Box<Blueprint>),
    /// Replaces the target Workload's spec with what its job now asks for. It stays deactivated if it was.
    RebuildWorkload {
        job: Target,
        priority: Priority,
    },
    /// Reads the target Workload and its job as they are now, and compares their pod templates by meaning.
    Compare {
        job: Target,
    },

    /// Creates the target job's Workload.
    CreateWorkload(Priority),
    /// Creates a further Workload for the target job, which is elastic.
    CreateSlice(Box<NextSlice>),
    NoteCluster(ClusterNote),
    /// The target is only what the Events are about.
    CreateGroupWorkload(Box<Blueprint>),
    /// For a pod, this lifts its gate, and there is one pod set: its own.
    StartJob(Box<Start>),
    /// Suspends a job that its owner's controller will resume.
    SuspendChild,
    /// Sets the TerminationTarget condition of a pod that is about to be deleted.
    MarkPod {
        reason: Name,
        message: Name,
        at: Timestamp,
    },
    /// Leaves a [`Kind::Pod`] with only these scheduling gates, and adds to its node selector.
    UngatePod {
        gates_left: Vec<Name>,
        node_selector: Labels,
        /// Its pod set, with the updates of a check whose annotations it is to get.
        check_updates: Vec<(Name, Verbatim)>,
    },
    /// Sets a [`Kind::Pod`] that can never be scheduled to Failed.
    FailPod {
        message: Name,
        at: Timestamp,
    },
    /// Gives a pod its group and its queue, from its set as that is now.
    EnlistPod {
        set: Target,
        /// The group's name, if it goes by that of [`Set::former_group`](crate::record::Set::former_group).
        former_name: Option<Name>,
    },
    /// Takes the job to [`Phase::Stopping`](crate::record::Phase::Stopping), which always changes it.
    SuspendJob,
    ClearStartTime,
    /// Gives a job or a pod the status that it has in its worker. One that `follows_another` run there is fitted to
    /// what the API server will not let the status take back.
    MirrorStatus {
        status: Verbatim,
        follows_another: bool,
    },
    /// Takes out of the status of a job or a pod what says that it runs in a worker.
    ForgetRun,
    /// Takes the job to [`Phase::Suspended`](crate::record::Phase::Suspended), with the pod templates and counts of
    /// this Workload if there is one. If that changes nothing, nothing is written.
    RestoreJob {
        workload: Option<Target>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WorkloadEdit {
    Deactivate,
    Queue(Option<Name>),
    Priority(Priority),
    Gates(Option<Name>),
    /// Makes it the first slice of its job.
    Elastic,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NextSlice {
    pub replaces: Target,
    pub counts: PodCounts,
    pub priority: Priority,
}

/// What a ProvisioningRequest is made from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Order {
    pub name: Name,
    pub stamp: Name,
    pub config: ProvisioningConfig,
    /// Only the whole Workload shows which of these are merged, and so need no PodTemplate of their own.
    pub pod_sets: Vec<OrderedSet>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OrderedSet {
    pub placement: PodSetStart,
    pub template: Name,
    pub exists: bool,
}

/// What the Workload of a group is made from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blueprint {
    pub name: Name,
    pub priority: Priority,
    pub source: GroupSource,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GroupSource {
    /// The set as it is now.
    Set { set: Target, index: u32 },
    /// Each role with a pod that stands for it.
    Pods { roles: Vec<(PodSetSize, Target)>, owners: Vec<Target> },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Start {
    pub workload: Name,
    /// For a slice. Its pods get this name, and a gate.
    pub first_slice: Option<Name>,
    pub venue: Venue,
    pub local_queue: Name,
    pub cluster_queue: Name,
    pub pod_sets: Vec<PodSetStart>,
    /// Each admission check that has `podSetUpdates`, with them.
    pub check_updates: Vec<(Name, Verbatim)>,
    /// Stands in for the job, which then need not be read.
    pub outline: Option<Verbatim>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Venue {
    Here,
    /// Here, on behalf of a manager cluster.
    Hosted,
    /// In a worker, so its templates are left as they are.
    Abroad,
}

/// What a pod set's admission and flavors give it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PodSetStart {
    pub name: Name,
    pub count: u32,
    pub node_selector: Labels,
    pub tolerations: Vec<Toleration>,
    /// Its pods get the topology gate.
    pub is_placed: bool,
    /// It did not ask for that, so its pods also get the annotation by which placed pods are known.
    pub implies_unconstrained: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// With the object that was read, written or created, if the API server sent it.
    Done(Option<Record>),
    /// For [`Action::Read`]: there is no object of that name.
    Absent,
    /// For [`Action::Compare`].
    Compared { workload: Record, job: Record, same_containers: bool, same_tolerations: bool },
    /// For [`Action::StartJob`]: the job contradicts its placement, so it can never start. Nothing was written.
    Contradiction(String),
    /// An object has changed, has gone or already exists, and its watch will say so. Nothing was written.
    Outdated,
    /// The API server could not take the request just now. Nothing was written.
    Busy,
    /// The API server will not take the request as it is. Nothing was written.
    Refused(String),
    /// The write may have landed, or may land yet.
    Unknown,
}
