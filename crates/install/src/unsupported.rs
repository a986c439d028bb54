//! What Kueue acts on and this release only stores. `kuota install` reports these before a takeover.

use kuota_api::config::Configuration;
use kuota_api::keys::check_controller;
use serde_json::Value;

/// A feature that shows in objects of Kueue's API.
pub struct Feature {
    pub name: &'static str,
    pub plural: &'static str,
    pub is_used_by: fn(&Value) -> bool,
    /// What would happen instead.
    pub effect: &'static str,
}

pub const FEATURES: &[Feature] = &[Feature {
    name: "MultiKueue",
    plural: "admissionchecks",
    is_used_by: |check| check["spec"]["controllerName"] == check_controller::MULTIKUEUE,
    effect: "nothing would answer them, so their ClusterQueues would start no job",
}];

/// The keys of the Configuration that are set, and ask for something that Kuota does not do.
pub fn settings(config: &Configuration) -> Vec<&'static str> {
    those_set([("multiKueue", config.multi_kueue != Configuration::default().multi_kueue)])
}

/// The keys that are set and have no effect either, but of which no job would notice.
pub fn harmless_settings(config: &Configuration) -> Vec<&'static str> {
    those_set([
        ("controller", config.controller != Configuration::default().controller),
        ("metrics.customLabels", !config.metrics.custom_labels.is_empty()),
        ("pprofBindAddress", config.pprof_bind_address.is_some()),
    ])
}

fn those_set(keys: impl IntoIterator<Item = (&'static str, bool)>) -> Vec<&'static str> {
    keys.into_iter().filter(|(_, is_set)| *is_set).map(|(key, _)| key).collect()
}
