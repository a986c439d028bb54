//! The settings that are accepted for Kueue's sake, and have no effect.

use kuota_api::config::Configuration;

/// The keys that are set. No job would notice them.
pub fn settings(config: &Configuration) -> Vec<&'static str> {
    let keys = [
        ("controller", config.controller != Configuration::default().controller),
        ("metrics.customLabels", !config.metrics.custom_labels.is_empty()),
        ("multiKueue.clusterProfile", !config.multi_kueue.access_providers.is_empty()),
        ("pprofBindAddress", config.pprof_bind_address.is_some()),
    ];
    keys.into_iter().filter(|(_, is_set)| *is_set).map(|(key, _)| key).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_those_that_differ_from_their_default_are_named() {
        assert!(settings(&Configuration::default()).is_empty());
        let config = kuota_api::config::parse("{pprofBindAddress: ':8083', multiKueue: {origin: hub}}").unwrap();
        assert_eq!(settings(&config), ["pprofBindAddress"]);
    }
}
