//! The names that Kueue's API gives meaning to: labels, annotations, finalizers, gates and field managers.

/// The API group of every kind in this crate.
pub const GROUP: &str = "kueue.x-k8s.io";
/// The LocalQueue that takes the jobs of its namespace that name no queue.
pub const DEFAULT_LOCAL_QUEUE: &str = "default";
/// The name of a pod set that is given none.
pub const DEFAULT_POD_SET: &str = "main";

/// Label keys.
pub mod label {
    /// On a job: the LocalQueue that it is submitted to.
    pub const QUEUE_NAME: &str = "kueue.x-k8s.io/queue-name";
    /// On a job: its WorkloadPriorityClass.
    pub const PRIORITY_CLASS: &str = "kueue.x-k8s.io/priority-class";
    /// On a job: the seconds that it may stay admitted, in all.
    pub const MAX_EXEC_TIME_SECONDS: &str = "kueue.x-k8s.io/max-exec-time-seconds";
    /// On a job: an existing Workload to use. The annotation of the same name wins.
    pub const PREBUILT_WORKLOAD_NAME: &str = "kueue.x-k8s.io/prebuilt-workload-name";
    /// On a Workload: the UID of its job.
    pub const JOB_UID: &str = "kueue.x-k8s.io/job-uid";
    /// On a pod: `true` if it is queued as a job of its own or in a pod group.
    pub const MANAGED: &str = "kueue.x-k8s.io/managed";
    /// On a pod: the pod set that it belongs to.
    pub const POD_SET: &str = "kueue.x-k8s.io/podset";
    /// On a pod: the LocalQueue that it was admitted through.
    pub const LOCAL_QUEUE_NAME: &str = "kueue.x-k8s.io/local-queue-name";
    /// On a pod: the ClusterQueue that admitted it.
    pub const CLUSTER_QUEUE_NAME: &str = "kueue.x-k8s.io/cluster-queue-name";
    /// On a pod: its pod group. The annotation of the same name wins.
    pub const POD_GROUP_NAME: &str = "kueue.x-k8s.io/pod-group-name";
    /// On a pod: its index in its pod group.
    pub const POD_GROUP_POD_INDEX: &str = "kueue.x-k8s.io/pod-group-pod-index";
    /// On an object in a worker cluster: the manager cluster that made it.
    pub const MULTIKUEUE_ORIGIN: &str = "kueue.x-k8s.io/multikueue-origin";
    /// On a pod: `true` if it runs on behalf of a manager cluster.
    pub const MULTIKUEUE_WORKER_WORKLOAD_POD: &str = "kueue.x-k8s.io/multikueue-worker-workload-pod";
}

/// Annotation keys.
pub mod annotation {
    /// On a job: an existing Workload to use.
    pub const PREBUILT_WORKLOAD_NAME: &str = "kueue.x-k8s.io/prebuilt-workload-name";
    /// On a Job: the least parallelism that it can run with.
    pub const JOB_MIN_PARALLELISM: &str = "kueue.x-k8s.io/job-min-parallelism";
    /// On a Job: `true` to lower completions along with parallelism.
    pub const JOB_COMPLETIONS_EQUAL_PARALLELISM: &str = "kueue.x-k8s.io/job-completions-equal-parallelism";
    /// On a Job: present while it is part-way through being stopped.
    pub const STOPPING: &str = "kueue.x-k8s.io/stopping";
    /// On a job or Workload: `true` if it may be resized while it runs.
    pub const ELASTIC_JOB: &str = "kueue.x-k8s.io/elastic-job";
    /// On a job or Workload: the controllers, separated by commas, that are holding back its admission.
    pub const ADMISSION_GATED_BY: &str = "kueue.x-k8s.io/admission-gated-by";
    /// On a pod: its Workload.
    pub const WORKLOAD: &str = "kueue.x-k8s.io/workload";
    /// On a pod or Workload: the first slice of its elastic job.
    pub const WORKLOAD_SLICE_NAME: &str = "kueue.x-k8s.io/workload-slice-name";
    /// On a Workload: the slice that it replaces, as `namespace/name`.
    pub const WORKLOAD_SLICE_REPLACEMENT_FOR: &str = "kueue.x-k8s.io/workload-slice-replacement-for";
    /// On a Workload: `true` if it stands for a pod group.
    pub const IS_GROUP_WORKLOAD: &str = "kueue.x-k8s.io/is-group-workload";
    /// On a Workload: the group, version and kind of its job.
    pub const JOB_OWNER_GVK: &str = "kueue.x-k8s.io/job-owner-gvk";
    /// On a Workload: the name of its job.
    pub const JOB_OWNER_NAME: &str = "kueue.x-k8s.io/job-owner-name";
    /// On a Workload: which of its job's several Workloads it is.
    pub const COMPONENT_WORKLOAD_INDEX: &str = "kueue.x-k8s.io/component-workload-index";
    /// On a pod: its pod group.
    pub const POD_GROUP_NAME: &str = "kueue.x-k8s.io/pod-group-name";
    /// On a pod: how many pods its group has.
    pub const POD_GROUP_TOTAL_COUNT: &str = "kueue.x-k8s.io/pod-group-total-count";
    /// On a pod: `true` to queue its group as soon as the first pod exists.
    pub const POD_GROUP_FAST_ADMISSION: &str = "kueue.x-k8s.io/pod-group-fast-admission";
    /// On a pod: `true` if its group never finishes.
    pub const POD_GROUP_SERVING: &str = "kueue.x-k8s.io/pod-group-serving";
    /// On a pod: the label that holds its index in its group.
    pub const POD_GROUP_POD_INDEX_LABEL: &str = "kueue.x-k8s.io/pod-group-pod-index-label";
    /// On a pod: `false` if it will not be replaced when it ends.
    pub const RETRIABLE_IN_GROUP: &str = "kueue.x-k8s.io/retriable-in-group";
    /// On a pod: the digest of its shape, which names its pod set.
    pub const ROLE_HASH: &str = "kueue.x-k8s.io/role-hash";
    /// On a pod: the kind of parent that is queued through its pods.
    pub const POD_SUSPENDING_PARENT: &str = "kueue.x-k8s.io/pod-suspending-parent";
    /// On a pod template: the topology level of which one domain must hold every pod.
    pub const POD_SET_REQUIRED_TOPOLOGY: &str = "kueue.x-k8s.io/podset-required-topology";
    /// On a pod template: the topology level of which one domain should hold every pod.
    pub const POD_SET_PREFERRED_TOPOLOGY: &str = "kueue.x-k8s.io/podset-preferred-topology";
    /// On a pod template: `true` to place pods wherever there is room.
    pub const POD_SET_UNCONSTRAINED_TOPOLOGY: &str = "kueue.x-k8s.io/podset-unconstrained-topology";
    /// On a pod template: the topology level of which one domain must hold each slice.
    pub const POD_SET_SLICE_REQUIRED_TOPOLOGY: &str = "kueue.x-k8s.io/podset-slice-required-topology";
    /// On a pod template: nested slice levels and sizes, as JSON.
    pub const POD_SET_SLICE_REQUIRED_TOPOLOGY_CONSTRAINTS: &str =
        "kueue.x-k8s.io/podset-slice-required-topology-constraints";
    /// On a pod template: the number of pods in a slice.
    pub const POD_SET_SLICE_SIZE: &str = "kueue.x-k8s.io/podset-slice-size";
    /// On a pod template: pod sets with the same value are placed together.
    pub const POD_SET_GROUP_NAME: &str = "kueue.x-k8s.io/podset-group-name";
    /// On a pod template: the index of its first pod.
    pub const POD_INDEX_OFFSET: &str = "kueue.x-k8s.io/pod-index-offset";
    /// On an object in a worker cluster: the UID of the one in the manager cluster that it is a copy of.
    pub const MULTIKUEUE_ORIGIN_UID: &str = "kueue.x-k8s.io/multikueue-origin-uid";
    /// The prefix of job annotations that are passed on to ProvisioningRequests as parameters.
    pub const PROVISIONING_REQUEST_PREFIX: &str = "provreq.kueue.x-k8s.io/";
    /// What the other API version holds and this one cannot. Only version conversion reads and writes it.
    pub const CONVERSION: &str = "kuota.dev/conversion";
}

/// Finalizers.
pub mod finalizer {
    /// Keeps a ClusterQueue, ResourceFlavor, AdmissionCheck, Topology or Workload while something depends on it.
    pub const RESOURCE_IN_USE: &str = "kueue.x-k8s.io/resource-in-use";
    /// Keeps a queued pod until its end has been accounted for.
    pub const MANAGED: &str = "kueue.x-k8s.io/managed";
}

/// Pod scheduling gates.
pub mod gate {
    /// Holds a pod until its Workload is admitted.
    pub const ADMISSION: &str = "kueue.x-k8s.io/admission";
    /// Holds a pod until it has been given a topology domain.
    pub const TOPOLOGY: &str = "kueue.x-k8s.io/topology";
    /// Holds a pod of an elastic job until a slice covers it.
    pub const ELASTIC_JOB: &str = "kueue.x-k8s.io/elastic-job";
}

/// Server-side apply field managers. They are Kueue's, so that either controller can clear what the other wrote.
pub mod manager {
    /// Owns a Workload's admission and the conditions that follow from it.
    pub const ADMISSION: &str = "kueue-admission";
    /// Finishes the Workload of a job.
    pub const JOB_CONTROLLER: &str = "kueue-job-controller";
    /// Owns the `PodsReady` condition.
    pub const PODS_READY: &str = "kueue-job-controller-PodsReady";
    /// Owns `status.reclaimablePods`.
    pub const RECLAIMABLE_PODS: &str = "kueue-reclaimable-pods";
    /// Writes to a Workload on no job's behalf.
    pub const WORKLOAD_CONTROLLER: &str = "kueue-workload-controller";
}

/// Values of an AdmissionCheck's `spec.controllerName`.
pub mod check_controller {
    /// Dispatches workloads to worker clusters.
    pub const MULTIKUEUE: &str = "kueue.x-k8s.io/multikueue";
    /// Asks the cluster autoscaler for nodes.
    pub const PROVISIONING_REQUEST: &str = "kueue.x-k8s.io/provisioning-request";
}
