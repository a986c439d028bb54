//! Kueue's feature gates. Kuota behaves as their defaults do, and can switch on only those in [`Gates`].

use super::reader::{Field, suggestion};

const ON_BY_DEFAULT: &str = "
    AdmissionFairSharing AdmissionGatedBy AssignQueueLabelsForPods CleanupProvisioningRequestsOnEviction
    DeferRayServiceFinalizationForRedisCleanup ElasticJobsViaWorkloadSlices FairSharingPreemptWithinNominal
    FairSharingPrioritizeNonBorrowing FinishOrphanedWorkloads FlavorFungibility
    FlavorFungibilityPreserveScanProgress HierarchicalCohorts KueueDRAIntegration
    KueueDRAIntegrationExtendedResource KueueDRAIntegrationPartitionableDevices
    KueueDRARejectWorkloadsWhenDRADisabled LWSImmutableGroupSize LocalQueueMetrics
    ManagedJobsNamespaceSelectorAlwaysRespected MetricForWorkloadCreationLatency MetricsForCohorts MultiKueue
    MultiKueueAdaptersForCustomJobs MultiKueueIncrementalDispatcherConfig
    MultiKueueIncrementalDispatcherRespectConfigOrder MultiKueueRedoAdmissionOnEvictionInWorker
    MultiKueueRemoteSpecSync MultiKueueWaitForWorkloadAdmitted ObjectRetentionPolicies PartialAdmission
    PodIntegrationValidateGroupOwner PrioritySortingWithinCohort PropagateBatchJobLabelsToWorkload
    QuotaCheckStrategy ReclaimablePods RemoveFinalizersWithStrictPatch SchedulingEquivalenceHashing
    SkipAncestorCheckForDeletedWorkloads SkipFinalizersForPodsSuspendedByParent SkipReassignmentForPodOwnedWorkloads
    TASAssignmentsEncodingByHostnamePrefix TASCacheNodeMatchResults TASCachingRemainingResources
    TASFailedNodeReplacement TASFailedNodeReplacementFailFast TASHandleOverlappingFlavors TASMultiLayerTopology
    TASProfileMixed TASRecomputeAssignmentWithinSchedulingCycle TASReplaceNodeOnNodeTaints
    TASReplaceNodeOnPodTermination TASValidateWorkloadSliceSize TLSOptions TopologyAwareScheduling
    ValidateRayAndSparkJobUpdates VectorizedResourceRequests VisibilityOnDemand WorkloadIdentifierAnnotations
    WorkloadValidateResourcesAreNonNegative WorkloadValidationForPodSetMetadata";

const OFF_BY_DEFAULT: &str = "
    ConcurrentAdmission CustomMetricLabels DisableWaitForPodsReady ElasticJobsViaWorkloadSlicesWithTAS
    FailureRecoveryPolicy FastQuotaReleaseInPodIntegration KueueDRAIntegrationConsumableCapacity
    MultiKueueAllowInsecureKubeconfigs
    MultiKueueClusterProfile MultiKueueKubeConfigPathValidation MultiKueueManagerQuotaAutomation
    MultiKueueOrchestratedPreemption PrioritizePreemptorWorkloads PriorityBoost
    RecomputeAssignmentUponPreemptionTargetsOverlap RejectUpdatesToCQWithInvalidOnFlavors
    SchedulerLibraryIntegration SchedulerLongRequeueInterval SchedulerTimestampPreemptionBuffer ShortWorkloadNames
    SparkApplicationIntegration TASBalancedPlacement TASCacheTopologyTree TASReplaceNodeDueToNotReadyOverFixedTime
    TASRespectNodeAffinityPreferred UnadmittedWorkloadsExplicitStatus UnadmittedWorkloadsObservability
    WorkloadPriorityClassDefaulting WorkloadRequestUseMergePatch";

#[derive(Default)]
pub(super) struct Gates {
    pub disable_wait_for_pods_ready: bool,
    pub spark_application_integration: bool,
}

pub(super) fn read(field: &Field<'_>, flag: Option<&str>) -> Gates {
    let mut gates = Gates::default();
    for (name, entry) in field.entries() {
        let entry = entry.required();
        if let Some(on) = entry.boolean() {
            gates.set(name, on, &entry);
        }
    }
    if flag.is_some() && field.is_set() {
        field.refuse("cannot be combined with --feature-gates; set the gates in one place");
    }
    for setting in flag.unwrap_or_default().split(',').map(str::trim).filter(|setting| !setting.is_empty()) {
        let (name, value) = setting.split_once('=').unwrap_or((setting, ""));
        let place = field.flag(format!("--feature-gates[{}]", name.trim()));
        match value.trim() {
            "true" | "True" | "TRUE" | "t" | "T" | "1" => gates.set(name.trim(), true, &place),
            "false" | "False" | "FALSE" | "f" | "F" | "0" => gates.set(name.trim(), false, &place),
            _ => place.refuse("must be followed by =true or =false"),
        }
    }
    gates
}

impl Gates {
    fn set(&mut self, name: &str, on: bool, place: &Field<'_>) {
        match defaults().find(|(gate, _)| *gate == name) {
            Some(("DisableWaitForPodsReady", _)) => self.disable_wait_for_pods_ready = on,
            Some(("SparkApplicationIntegration", _)) => self.spark_application_integration = on,
            Some((_, default)) if default == on => {}
            Some((_, default)) => place.refuse(format!("Kuota supports this gate only at its default, {default}")),
            None => {
                let advice = suggestion(name, defaults().map(|(gate, _)| gate));
                let advice = advice.unwrap_or_else(|| "Kueue v0.19.2 has none of that name".to_owned());
                place.refuse(format!("unknown feature gate; {advice}"));
            }
        }
    }
}

pub(super) fn defaults() -> impl Iterator<Item = (&'static str, bool)> {
    let with = |names: &'static str, default| names.split_whitespace().map(move |name| (name, default));
    with(ON_BY_DEFAULT, true).chain(with(OFF_BY_DEFAULT, false))
}
