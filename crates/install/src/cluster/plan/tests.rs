use serde_json::json;

use super::*;
use crate::installation::PART_OF;

fn succeeding(product: &str, container: &Value, config: &str) -> Plan {
    let labels = json!({"app.kubernetes.io/name": "q", "control-plane": "controller-manager"});
    let volumes: Vec<_> = items(&container["volumeMounts"]).iter().map(|it| json!({"name": it["name"]})).collect();
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [container], "volumes": volumes}});
    let spec = json!({"selector": {"matchLabels": labels}, "template": template});
    let found = Found {
        namespace: DEFAULT_NAMESPACE.to_owned(),
        has_api: true,
        deployment: Some(json!({"metadata": {"labels": {PART_OF: product}}, "spec": spec})),
        config: Some((config.to_owned(), String::new())),
    };
    Plan::new(&Request::default(), found).expect("a plan")
}

fn all<'a>(plan: &'a Plan, kind: &str) -> Vec<&'a Value> {
    plan.objects.iter().filter(|object| object["kind"] == kind).collect()
}

fn pod(plan: &Plan) -> &Value {
    &all(plan, "Deployment")[0]["spec"]["template"]
}

#[test]
fn everything_selects_the_pods_under_a_kept_selector() {
    let plan = succeeding("kueue", &json!({}), "");
    let expected = json!({"app.kubernetes.io/name": "q", "control-plane": "controller-manager"});
    assert_eq!(pod(&plan)["metadata"]["labels"]["app.kubernetes.io/name"], "q");
    assert_eq!(all(&plan, "Service").iter().map(|it| &it["spec"]["selector"]).collect::<Vec<_>>(), [&expected; 3]);
    assert_eq!(all(&plan, "PodDisruptionBudget")[0]["spec"]["selector"]["matchLabels"], expected);
    assert!(pod(&plan)["spec"]["affinity"].to_string().contains(&expected.to_string()));
}

#[test]
fn the_container_keeps_its_environment_limits_and_log_level() {
    let limits = json!({"cpu": "20m", "memory": "1Gi"});
    let mut old = json!({
        "args": ["--zap-devel", "-zap-log-level", "3"],
        "env": [{"name": "HTTPS_PROXY", "value": "proxy"}],
        "envFrom": [{"configMapRef": {"name": "more"}}],
        "resources": {"limits": limits, "requests": {"memory": "512Mi"}},
    });
    let takeover = succeeding("kueue", &old, "");
    let new = &pod(&takeover)["spec"]["containers"][0];
    assert_eq!((&new["env"], &new["envFrom"]), (&old["env"], &old["envFrom"]));
    assert_eq!(new["resources"], json!({"limits": limits, "requests": {"cpu": "20m", "memory": "96Mi"}}));
    assert_eq!(items(&new["args"])[2..], ["--zap-devel", "--zap-log-level=3"]);
    assert!(takeover.notes.iter().any(|note| note.contains("512Mi")));

    old["args"] = json!(["run", "--log-level=debug", "--other"]);
    let upgrade = succeeding("kuota", &old, "");
    let new = &pod(&upgrade)["spec"]["containers"][0];
    assert_eq!((&new["env"], &new["resources"]), (&old["env"], &old["resources"]));
    assert_eq!(items(&new["args"])[2..], ["--log-level=debug"]);
    assert_eq!(upgrade.notes, ["The flag --other is not kept."]);
}

#[test]
fn an_administrators_own_mounts_are_kept() {
    let mounts =
        [("visibility", "/visibility"), ("settings", "/controller_manager_config.yaml"), ("workers", "/workers")];
    let mounts = mounts.map(|(name, path)| json!({"name": name, "mountPath": path}));
    for product in ["kueue", "kuota"] {
        let plan = succeeding(product, &json!({"volumeMounts": mounts}), "");
        let spec = &pod(&plan)["spec"];
        for list in [&spec["volumes"], &spec["containers"][0]["volumeMounts"]] {
            assert_eq!(items(list).iter().map(|it| &it["name"]).collect::<Vec<_>>(), ["manager-config", "workers"]);
        }
    }
}

#[test]
fn certificates_from_files_take_only_the_webhooks_secret() {
    let plan = succeeding("kueue", &json!({}), "internalCertManagement: {enable: false}");
    let secrets = items(&pod(&plan)["spec"]["volumes"]).iter().filter_map(|volume| volume.get("secret"));
    let required: Vec<_> = secrets.filter(|it| it["optional"] != true).map(|it| &it["secretName"]).collect();
    assert_eq!(required, ["kueue-webhook-server-cert"]);
    for (stored, is_unverified) in [
        (json!({"spec": {"insecureSkipTLSVerify": true}}), true),
        (json!({"spec": {"caBundle": "b2xk"}}), false),
        (json!({"metadata": {"annotations": {"cert-manager.io/inject-ca-from": "a/b"}}}), false),
    ] {
        let written = successor::of(&stored, all(&plan, "APIService")[0]);
        assert_eq!(written["spec"]["insecureSkipTLSVerify"] == true, is_unverified, "{stored}");
    }
}
