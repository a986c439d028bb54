//! The Configuration, as the lifecycle takes it.

use kuota_api::config::{
    Configuration, MultiKueue, PreemptionStrategy, QuotaCheckStrategy, RequeuingTimestamp, TransformationStrategy,
};
use kuota_engine::{FairSharingStrategy, Name, Policy};
use kuota_lifecycle::{
    Dispatcher, FleetSettings, MetricSettings, PodsReadySettings, Settings, Transformation, UsageHistorySettings,
};

use crate::catalog::group_of;
use crate::read::label_selector;

pub fn settings(config: &Configuration) -> Settings {
    let strategy = |strategy: &PreemptionStrategy| match strategy {
        PreemptionStrategy::LessThanInitialShare => FairSharingStrategy::LessThanInitialShare,
        _ => FairSharingStrategy::LessThanOrEqualToFinalShare,
    };
    let transformations = config.resources.transformations.iter().map(|rule| {
        let transformation = Transformation {
            replaces_input: rule.strategy == TransformationStrategy::Replace,
            multiply_by: rule.multiply_by.as_deref().map(Name::from),
            outputs: rule.outputs.iter().map(|(name, factor)| (name.as_str().into(), factor.nanos())).collect(),
        };
        (rule.input.as_str().into(), transformation)
    });
    Settings {
        policy: Policy {
            fair_sharing: config
                .fair_sharing
                .as_ref()
                .map(|fair| fair.preemption_strategies.iter().map(strategy).collect()),
            ignore_undeclared_resources: config.resources.quota_check_strategy == QuotaCheckStrategy::IgnoreUndeclared,
        },
        namespace: config.namespace.as_str().into(),
        manage_jobs_without_queue_name: config.manage_jobs_without_queue_name,
        managed_namespaces: label_selector(&config.managed_jobs_namespace_selector),
        spare_jobs_created_until: None,
        retiring_kinds: Vec::new(),
        pods_ready: config.wait_for_pods_ready.as_ref().map(|wait| PodsReadySettings {
            timeout: wait.timeout,
            recovery_timeout: wait.recovery_timeout,
            block_admission: wait.block_admission,
            requeue_at_back: wait.requeuing_strategy.timestamp == RequeuingTimestamp::Eviction,
            retry_limit: wait.requeuing_strategy.backoff_limit_count,
            backoff_base: wait.requeuing_strategy.backoff_base,
            backoff_max: wait.requeuing_strategy.backoff_max,
        }),
        usage_history: config.admission_fair_sharing.as_ref().map(|sharing| UsageHistorySettings {
            half_life: sharing.usage_half_life_time,
            sampling_interval: sharing.usage_sampling_interval,
            weights: sharing.resource_weights.iter().map(|(name, weight)| (name.as_str().into(), *weight)).collect(),
        }),
        excluded_resource_prefixes: config.resources.exclude_resource_prefixes.clone(),
        transformations: transformations.collect(),
        device_prices: crate::devices::prices(config),
        keep_finished_for: config.workload_retention.after_finished,
        keep_deactivated_for: config.workload_retention.after_deactivated_by_kueue,
        fleet: fleet_settings(&config.multi_kueue),
        metrics: MetricSettings {
            cluster_queue_resources: config.metrics.enable_cluster_queue_resources,
            local_queues: config.metrics.local_queues.as_ref().map(label_selector),
        },
    }
}

fn fleet_settings(config: &MultiKueue) -> FleetSettings {
    let external = config.external_frameworks.iter();
    FleetSettings {
        dispatcher: match () {
            () if config.is_all_at_once() => Dispatcher::AllAtOnce,
            () if config.is_incremental() => Dispatcher::Incremental { step: config.incremental_step_size },
            () => Dispatcher::External,
        },
        lost_after: config.worker_lost_timeout,
        collect_after: Some(config.gc_interval).filter(|interval| !interval.is_zero()),
        external_kinds: external.map(|it| (group_of(&it.api_version).into(), it.kind.as_str().into())).collect(),
    }
}
