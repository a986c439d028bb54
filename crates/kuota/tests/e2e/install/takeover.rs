//! `kuota install` over another controller, and the way back.

use kuota_install::Endpoint;
use kuota_sandbox::{Api, KUEUE, Patch};
use serde_json::{Value, json};

use super::{CRDS, HOOKS, IMAGE, Objects, Shell, drift, eventually, items, objects, path_of, succeeded, text};
use crate::cluster::Cluster;
use crate::scenario::parse_yaml;

const DEPLOYMENT: &str = "/apis/apps/v1/namespaces/batch/deployments/kueue-controller-manager";
const CONFIG_MAP: &str = "/api/v1/namespaces/batch/configmaps/kueue-manager-config";
const SECRET: &str = "/api/v1/namespaces/batch/secrets/kueue-webhook-server-cert";
const ROLE: &str = "/apis/rbac.authorization.k8s.io/v1/clusterroles/kueue-manager-role";
const CONFIG_KEY: &str = "controller_manager_config.yaml";

const IN_USE: &str = "
- {kind: ResourceFlavor, metadata: {name: racks}, spec: {topologyName: t, nodeLabels: {a: b}}}
- {kind: ResourceFlavor, metadata: {name: plain, finalizers: [kueue.x-k8s.io/resource-in-use]}}
- {kind: AdmissionCheck, metadata: {name: abroad}, spec: {controllerName: kueue.x-k8s.io/multikueue}}
- kind: Workload
  metadata: {name: both, namespace: default, annotations: {kueue.x-k8s.io/elastic-job: 'true'}}
  spec: {podSets: [{template: {spec: {resourceClaims: [{name: gpu}]}}}]}
";

async fn apply(api: &Api, objects: impl IntoIterator<Item = &Value>) {
    for object in objects {
        let path = format!("{}?fieldManager=helm&force=true", path_of(api, object).await);
        api.patch(&path, Patch::Apply, object).await.unwrap_or_else(|error| panic!("{path}: {error}"));
    }
}

async fn get(api: &Api, path: &str) -> Value {
    api.get(path).await.unwrap_or_else(|error| panic!("{path}: {error}"))
}

#[tokio::test]
async fn a_takeover_reports_first_keeps_the_configuration_and_can_be_undone() {
    let cluster = Cluster::without_kuota().await;
    let (api, shell) = (cluster.api(), Shell::new(Some(&cluster.kubeconfig())));
    let incumbent: Vec<Value> = parse_yaml(include_str!("incumbent.yaml")).unwrap();
    let endpoint = Endpoint::Service { namespace: "batch".to_owned(), name: "kueue-webhook-service".to_owned() };
    apply(api, incumbent.iter().chain(&kuota_install::crds(&endpoint).collect::<Vec<_>>())).await;
    for mut object in parse_yaml::<Vec<Value>>(IN_USE).unwrap() {
        object["apiVersion"] = KUEUE.into();
        eventually(async || api.collection(KUEUE, text(&object["kind"])).await).await;
        apply(api, [&object]).await;
    }
    let running = json!({"status": {"replicas": 3, "readyReplicas": 3, "availableReplicas": 3}});
    let old = api.patch(&format!("{DEPLOYMENT}/status"), Patch::Merge, &running).await.unwrap();

    let report = shell.kuota(&["install", "--image", IMAGE]).await.unwrap_err();
    let findings: Vec<_> = report.lines().filter_map(|line| line.strip_prefix("  - ")?.split(':').next()).collect();
    assert_eq!(findings, ["the feature gate PriorityBoost, which would be dropped"], "{report}");
    assert!(report.contains("The Helm release old"), "{report}");
    for (arguments, complaint) in [
        (&["install", "--force"][..], "pass --image"),
        (&["install", "--force", "--image", IMAGE, "-n", "other"], "leave out --namespace"),
        (&["uninstall"], "is not Kuota"),
    ] {
        let said = shell.kuota(arguments).await.unwrap_err();
        assert!(said.contains(complaint), "{said}");
    }
    let planned = objects(shell.kuota(&["install", "--image", IMAGE, "--force", "--dry-run"]).await);
    assert_eq!(get(api, DEPLOYMENT).await, old);
    gates_in_the_file_are_reported_too(api, &shell, &incumbent).await;

    // No pod ever becomes ready here, as if the image could not be pulled.
    let said = shell.kuota(&["install", "--image", IMAGE, "--force", "--timeout=1"]).await.unwrap_err();
    assert!(said.contains("not ready within 1 s"), "{said}");
    assert!(items(&get(api, ROLE).await["rules"]).contains(&incumbent[3]["rules"][0]));
    succeeded(shell.kuota(&["install", "--timeout=0"]).await);
    has_been_taken_over(api, planned, &old, &incumbent).await;

    succeeded(shell.kuota(&["uninstall", "--for-kueue"]).await);
    assert_eq!(api.get(SECRET).await.unwrap_err().code, Some(404));
    apply(api, &incumbent).await;
    assert_eq!(get(api, DEPLOYMENT).await["spec"], old["spec"]);
    let crd = get(api, &format!("{CRDS}/multikueueconfigs.kueue.x-k8s.io")).await;
    assert_eq!(crd["spec"]["conversion"], json!({"strategy": "None"}));
    let hooks = mutating_hooks(api).await;
    let for_jobs: Vec<_> = hooks.iter().filter(|hook| text(&hook["name"]).ends_with("mjob.kb.io")).collect();
    assert_eq!((for_jobs.len(), &for_jobs[0]["objectSelector"]), (1, &json!({})));
    assert!(hooks.iter().all(|hook| hook["matchConditions"].is_null()));
    let flavor = eventually(async || api.get(&format!("/apis/{KUEUE}/resourceflavors/plain")).await).await;
    assert_eq!(items(&flavor["metadata"]["finalizers"]).len(), 1);
}

async fn gates_in_the_file_are_reported_too(api: &Api, shell: &Shell, incumbent: &[Value]) {
    let (mut config_map, mut deployment) = (incumbent[1].clone(), incumbent[4].clone());
    let original = "featureGates: {TASBalancedPlacement: true, PartialAdmission: true}";
    config_map["data"][CONFIG_KEY] = original.into();
    deployment["spec"]["template"]["spec"]["containers"][0]["args"] = json!(["--config=/settings.yaml"]);
    apply(api, [&config_map, &deployment]).await;
    let report = shell.kuota(&["install", "--dry-run"]).await.expect_err("a report");
    assert!(report.contains("  - the feature gate TASBalancedPlacement"), "{report}");
    let planned = objects(shell.kuota(&["install", "--dry-run", "--force"]).await);
    let data = &planned["ConfigMap/kueue-manager-config"]["data"];
    assert_eq!(parse_yaml(text(&data[CONFIG_KEY])), Ok(json!({"featureGates": {"PartialAdmission": true}})));
    assert_eq!(data[format!("{CONFIG_KEY}.before-kuota")], original);
    apply(api, incumbent).await;
}

async fn has_been_taken_over(api: &Api, mut planned: Objects, old: &Value, incumbent: &[Value]) {
    assert!(
        get(api, "/api/v1/namespaces/batch").await["metadata"]["labels"]
            .get("pod-security.kubernetes.io/enforce")
            .is_none()
    );
    planned.remove("Namespace/batch");
    // Lists must have the planned length, so this finds any hook, volume or rule that was left over.
    assert_eq!(drift::differences(api, &planned, &Value::Null).await, [""; 0]);
    let spec = &get(api, DEPLOYMENT).await["spec"];
    for kept in ["/selector", "/replicas", "/template/spec/nodeSelector"] {
        assert_eq!(spec.pointer(kept), old["spec"].pointer(kept));
    }
    let container = &spec["template"]["spec"]["containers"][0];
    assert_eq!((&container["image"], &container["command"]), (&json!(IMAGE), &Value::Null));
    assert_eq!(container["args"][2], "--feature-gates=DisableWaitForPodsReady=false");
    assert_eq!(get(api, CONFIG_MAP).await["data"], incumbent[1]["data"]);
    assert_eq!(get(api, SECRET).await["data"], incumbent[2]["data"]);
    assert!(mutating_hooks(api).await.iter().all(|hook| hook["clientConfig"]["caBundle"] == "b2xk"));
    assert!(get(api, &path_of(api, &incumbent[6]).await).await["spec"]["insecureSkipTLSVerify"].is_null());
}

async fn mutating_hooks(api: &Api) -> Vec<Value> {
    let path = format!("{HOOKS}/mutatingwebhookconfigurations/kueue-mutating-webhook-configuration");
    items(&get(api, &path).await["webhooks"]).to_vec()
}
