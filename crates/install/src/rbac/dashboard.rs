//! The dashboard's identity and rights. It shares none with the controller.

use kuota_api::config::{Configuration, kueue_resource};
use kuota_api::keys::GROUP;
use serde_json::Value;

use super::serving::{access_reviews, granted_to};
use super::{AUTOSCALING, followed_kind_rules, named, rule, service_account};
use crate::installation::dashboard::NAME;
use crate::installation::{CONFIG_MAP, deployment};

/// Nothing but reading: questions about a viewer, reads on demand and writes all go with the viewer's own token.
pub(crate) fn for_tokens(config: &Configuration) -> Vec<Value> {
    objects(config, Vec::new())
}

/// A proxy gives only a name, so the dashboard asks what the viewer may do, and then does it itself.
pub(crate) fn for_proxy(config: &Configuration) -> Vec<Value> {
    let for_viewers = vec![
        access_reviews(),
        rule(GROUP, &["workloads"], &["get"]),
        rule("", &["events"], &["list"]),
        rule(AUTOSCALING, &["provisioningrequests"], &["list"]),
        rule(GROUP, &["clusterqueues", "localqueues", "workloads"], &["patch"]),
    ];
    objects(config, for_viewers)
}

fn objects(config: &Configuration, for_sign_in: Vec<Value>) -> Vec<Value> {
    let get = |group, plural, name| named(rule(group, &[plural], &["get"]), &[name]);
    // The way to the controller's Configuration, as `cluster::configured` takes it.
    let [crd, controller, config_map, resource] = [
        get("apiextensions.k8s.io", "customresourcedefinitions", "workloads.kueue.x-k8s.io"),
        get("apps", "deployments", deployment::NAME),
        get("", "configmaps", CONFIG_MAP),
        get(kueue_resource::GROUP, "kueues", kueue_resource::NAME),
    ];
    // Followed only while a flavor has a topology.
    let nodes = rule("", &["nodes", "pods"], &["list", "watch"]);
    let everywhere = [followed_kind_rules(&["list", "watch"]), vec![nodes, crd, resource], for_sign_in];
    let at_home = vec![controller, config_map, rule("", &["configmaps"], &["list", "watch"])];
    let mut objects = vec![service_account(config, NAME)];
    objects.extend(granted_to(config, NAME, "kuota-dashboard-role", None, everywhere.concat()));
    objects.extend(granted_to(config, NAME, "kuota-dashboard-config-role", Some(&config.namespace), at_home));
    objects
}
