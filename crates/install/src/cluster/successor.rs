//! What an object takes over from the one that it replaces.
//!
//! Objects are replaced whole. An apply would keep every hook, volume and argument that another field manager owns.

use kuota_api::Quantity;
use kuota_api::config::Configuration;
use serde_json::{Value, json};

use super::found::Found;
use crate::json::{add_missing, copy, items, items_mut, remove_keys, text};
use crate::webhooks::carry_default_queues;

/// What it took to get the old pods scheduled, pulled and reached holds for the new ones.
const PLACEMENT: [&str; 8] = [
    "affinity",
    "dnsPolicy",
    "hostNetwork",
    "imagePullSecrets",
    "nodeSelector",
    "priorityClassName",
    "tolerations",
    "topologySpreadConstraints",
];
/// Those of Kueue's manifests and of Kuota's.
const USUAL_VOLUMES: [&str; 4] = ["cert", "manager-config", "metrics-certs", "visibility"];
/// Kuota takes Kueue's flags for logs as well as its own.
pub(super) const LOG_FLAGS: [&str; 4] = ["log-level", "zap-devel", "zap-encoder", "zap-log-level"];
/// Where a Service, the PodDisruptionBudget and the Deployment's default affinity select the controller's pods.
const POD_SELECTORS: [(&str, &str); 3] = [
    ("Service", "/spec/selector"),
    ("PodDisruptionBudget", "/spec/selector/matchLabels"),
    (
        "Deployment",
        "/spec/template/spec/affinity/podAntiAffinity/preferredDuringSchedulingIgnoredDuringExecution/0\
         /podAffinityTerm/labelSelector/matchLabels",
    ),
];
/// The starts of labels and annotations that say who installed an object, or that it is Kueue.
const OF_THE_INSTALLER: [&str; 8] = [
    "app.kubernetes.io/managed-by",
    "app.kubernetes.io/version",
    "charts.kueue.x-k8s.io/",
    "controller-gen.kubebuilder.io/",
    "helm.sh/chart",
    "kubectl.kubernetes.io/last-applied-configuration",
    "kuota.dev/installed",
    "meta.helm.sh/",
];

/// The pods must carry the labels of the selector that is kept, so whatever else selects them has to agree with it.
pub(super) fn follow_selector(object: &mut Value, found: &Found) {
    let Some(old) = &found.deployment else { return };
    let place = POD_SELECTORS.iter().find(|(kind, _)| object["kind"] == *kind);
    let selector = place.and_then(|(_, pointer)| object.pointer_mut(pointer)?.as_object_mut());
    for (key, value) in selector.into_iter().flatten() {
        if let Some(kept) = old["spec"]["selector"]["matchLabels"].get(key) {
            value.clone_from(kept);
        }
    }
}

pub(super) fn inherit_placement(deployment: &mut Value, found: &Found, config: &Configuration) {
    let Some(old) = &found.deployment else { return };
    let spec = &mut deployment["spec"];
    // A selector cannot change. Keeping it also makes the takeover an ordinary rollout.
    copy(spec, &old["spec"], &["selector"]);
    if found.pod()["hostNetwork"] == true && config.leader_election.leader_elect {
        // It was chosen so that two pods do not want one node's ports.
        copy(spec, &old["spec"], &["strategy"]);
    }
    inherit_marks(&mut spec["template"], &old["spec"]["template"]);
    for (key, value) in old["spec"]["selector"]["matchLabels"].as_object().into_iter().flatten() {
        spec["template"]["metadata"]["labels"][key] = value.clone();
    }
    let pod = &mut spec["template"]["spec"];
    copy(pod, found.pod(), &PLACEMENT);
    inherit_container(&mut pod["containers"][0], found);
    if !config.internal_cert_management.enable {
        inherit_certificates(pod, found);
    }
    inherit_volumes(pod, found);
}

/// An administrator's own mounts stay, since a worker's kubeconfig may be in one.
fn inherit_volumes(pod: &mut Value, found: &Found) {
    let own = items(&pod["containers"][0]["volumeMounts"]).to_vec();
    let is_added = |old: &&Value| {
        !USUAL_VOLUMES.contains(&text(&old["name"])) && own.iter().all(|own| own["mountPath"] != old["mountPath"])
    };
    let added: Vec<_> = items(&found.container()["volumeMounts"]).iter().filter(is_added).collect();
    let volumes =
        items(&found.pod()["volumes"]).iter().filter(|it| added.iter().any(|mount| mount["name"] == it["name"]));
    pod["volumes"] = items(&pod["volumes"]).iter().chain(volumes).cloned().collect();
    pod["containers"][0]["volumeMounts"] = own.iter().chain(added).cloned().collect();
}

fn inherit_container(container: &mut Value, found: &Found) {
    let old = found.container();
    copy(container, old, &["env", "envFrom"]);
    if found.is_kuota() {
        copy(container, old, &["resources"]);
    } else {
        inherit_limits(&mut container["resources"], &old["resources"]);
    }
    let flags = LOG_FLAGS.iter().filter_map(|flag| match found.flag(flag)? {
        "" => Some(json!(format!("--{flag}"))),
        value => Some(json!(format!("--{flag}={value}"))),
    });
    container["args"] = items(&container["args"]).iter().cloned().chain(flags).collect();
}

/// A ResourceQuota may demand limits. Kueue's requests are not kept, since they are sized for Kueue.
fn inherit_limits(resources: &mut Value, old: &Value) {
    copy(resources, old, &["limits"]);
    let amount = |value: &Value| text(value).parse::<Quantity>().ok();
    for (name, request) in resources["requests"].as_object_mut().into_iter().flatten() {
        let limit = &old["limits"][name];
        if amount(limit).zip(amount(request)).is_some_and(|(limit, request)| limit < request) {
            request.clone_from(limit);
        }
    }
}

/// Each folder keeps the Secret that was mounted there.
fn inherit_certificates(pod: &mut Value, found: &Found) {
    let mounts = items(&pod["containers"][0]["volumeMounts"]).to_vec();
    for (mount, volume) in mounts.iter().zip(items_mut(pod, "/volumes")) {
        let old_mounts = items(&found.container()["volumeMounts"]);
        let old_mount = old_mounts.iter().find(|old| old["mountPath"] == mount["mountPath"]).unwrap_or(&Value::Null);
        let old = items(&found.pod()["volumes"]).iter().find(|old| old["name"] == old_mount["name"]);
        if let (Some(secret), Some(old)) = (volume.get_mut("secret"), old.and_then(|old| old.get("secret"))) {
            let wanted = std::mem::replace(secret, old.clone());
            add_missing(secret, &wanted);
        }
    }
}

/// `wanted`, with what controllers and administrators have added to `stored` and still applies.
pub(super) fn of(stored: &Value, wanted: &Value) -> Value {
    let mut object = wanted.clone();
    inherit_marks(&mut object, stored);
    copy(&mut object["metadata"], &stored["metadata"], &["finalizers", "resourceVersion"]);
    match text(&wanted["kind"]) {
        "ClusterRole" if wanted["aggregationRule"].is_object() => copy(&mut object, stored, &["rules"]),
        "ServiceAccount" => copy(&mut object, stored, &["imagePullSecrets", "secrets"]),
        "Secret" => copy(&mut object, stored, &["data", "type"]),
        "Service" => {
            let reach = ["clusterIP", "clusterIPs", "externalName", "ipFamilies", "ipFamilyPolicy", "type"];
            copy(&mut object["spec"], &stored["spec"], &reach);
            // The ServiceMonitor of Kueue's chart selects by all of them, the installer's included.
            add_missing(&mut object["metadata"]["labels"], &stored["metadata"]["labels"]);
        }
        "ConfigMap" => add_missing(&mut object["data"], &stored["data"]),
        "APIService" => {
            copy(&mut object["spec"], &stored["spec"], &["caBundle"]);
            if is_given_a_ca(stored) {
                remove_keys(&mut object, "/spec", |key| key == "insecureSkipTLSVerify");
            }
        }
        "CustomResourceDefinition" => {
            if let Some(client) = object.pointer_mut("/spec/conversion/webhook/clientConfig") {
                copy(client, &stored["spec"]["conversion"]["webhook"]["clientConfig"], &["caBundle"]);
            }
        }
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => {
            // With the bundle, whichever controller runs at present can answer the new hooks.
            for hook in items_mut(&mut object, "/webhooks") {
                copy(&mut hook["clientConfig"], &stored["webhooks"][0]["clientConfig"], &["caBundle"]);
                copy(hook, &stored["webhooks"][0], &["reinvocationPolicy"]);
            }
            carry_default_queues(stored, &mut object);
        }
        _ => {}
    }
    object
}

/// By hand, or on the word of an annotation such as cert-manager's or OpenShift's.
fn is_given_a_ca(api_service: &Value) -> bool {
    let mut annotations = api_service["metadata"]["annotations"].as_object().into_iter().flatten();
    let spec = &api_service["spec"];
    spec["insecureSkipTLSVerify"] != true
        && (!text(&spec["caBundle"]).is_empty() || annotations.any(|(key, _)| key.contains("/inject-ca")))
}

/// A role that serves the old pods as well as the new.
pub(super) fn with_old_rules(stored: &Value, wanted: &Value) -> Value {
    let mut role = of(stored, wanted);
    let old = items(&stored["rules"]).iter().filter(|rule| !items(&wanted["rules"]).contains(rule));
    role["rules"] = json!(items(&wanted["rules"]).iter().chain(old).collect::<Vec<_>>());
    role
}

fn inherit_marks(object: &mut Value, stored: &Value) {
    for marks in ["labels", "annotations"] {
        let mut old = stored["metadata"][marks].clone();
        remove_keys(&mut old, "", |key| OF_THE_INSTALLER.iter().any(|start| key.starts_with(start)));
        if old.as_object().is_some_and(|old| !old.is_empty()) {
            add_missing(&mut object["metadata"][marks], &old);
        }
    }
}
