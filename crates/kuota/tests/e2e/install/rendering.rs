//! Every way to install gives the same objects. No cluster is needed.

use serde_json::{Value, json};

use super::{IMAGE, Objects, Shell, items, objects, succeeded, text};
use crate::scenario::parse_yaml;
use crate::{repository, tools};

const DEPLOYMENT: &str = "Deployment/kueue-controller-manager";

/// Between them they take every branch of the templates that depends on the Configuration.
const CONFIGURATIONS: [&str; 5] = [
    "{}\n",
    "integrations: {frameworks: [statefulset]}\nleaderElection: {leaderElect: false}\n",
    "
manageJobsWithoutQueueName: true
managedJobsNamespaceSelector: {matchLabels: {kueue.openshift.io/managed: 'true'}}
integrations:
  frameworks: [deployment, ray.io/rayjob, batch/job]
  externalFrameworks: [Render.v1.example.com, Bake.v1.example.com, DaemonSet.v1.apps]
multiKueue: {externalFrameworks: [{name: Render.v1.example.com}, {name: Dry.v2.example.org}]}
",
    "
namespace: '123'
managedJobsNamespaceSelector:
  matchExpressions:
  - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, '123']}
  - {key: team, operator: Exists}
integrations: {frameworks: [kubeflow.org/tfjob, pod]}
leaderElection: {resourceName: lease, resourceNamespace: elsewhere}
internalCertManagement: {webhookServiceName: hooks, webhookSecretName: keys}
health: {healthProbeBindAddress: '[::]:9000', readinessEndpointName: /ready, livenessEndpointName: alive}
metrics: {bindAddress: '0'}
visibilityServer: {bindPort: 9001}
",
    "
apiVersion: config.kueue.x-k8s.io/v1beta1
integrations:
internalCertManagement: {enable: false}
webhook: {port: 10250, certDir: /certs}
health: {healthProbeBindAddress: '0'}
",
];

#[track_caller]
fn assert_same(mut one: Objects, mut other: Objects) {
    // Helm leaves the namespace to `--create-namespace`.
    [&mut one, &mut other].into_iter().for_each(|objects| objects.retain(|key, _| !key.starts_with("Namespace/")));
    assert_eq!(one.keys().collect::<Vec<_>>(), other.keys().collect::<Vec<_>>());
    one.values().zip(other.values()).for_each(|(one, other)| assert_eq!(one, other));
}

fn with_config(config: &str) -> Value {
    json!({"managerConfig": {"controllerManagerConfigYaml": config}})
}

#[tokio::test]
async fn helm_kustomize_and_the_command_agree() {
    let shell = Shell::new(None);
    let base = repository("deploy/kustomize");
    let built = objects(shell.run(&tools::program("kustomize").await, &["build", &base.to_string_lossy()]).await);
    assert_eq!(built, objects(shell.kuota(&["install", "--dry-run"]).await));
    for (key, object) in &built {
        assert!(object.to_string().len() < 256 << 10, "{key} is too large for a client-side apply");
    }
    // Administrators choose the names of workers' kubeconfigs, so this one role reads Kuota's own namespace.
    let kubeconfigs =
        built.values().find(|it| it["kind"] == "Role" && it["metadata"]["name"] == "kuota-kubeconfigs-role");
    let reading = json!([{"apiGroups": [""], "resources": ["secrets"], "verbs": ["get", "list", "watch"]}]);
    let scope = kubeconfigs.map(|role| (&role["metadata"]["namespace"], &role["rules"]));
    assert_eq!(scope, Some((&json!("kueue-system"), &reading)));
    for rule in built.values().filter(|it| Some(*it) != kubeconfigs).flat_map(|object| items(&object["rules"])) {
        let names = |field: &str, name: &str| items(&rule[field]).iter().any(|it| it == name);
        assert!(!names("verbs", "*") && !names("resources", "*"), "{rule}");
        assert!(
            !names("resources", "secrets") || rule["resourceNames"] == json!(["kueue-webhook-server-cert"]),
            "{rule}"
        );
    }

    let printed = shell.kuota(&["install", "--dry-run", "--image", IMAGE, "--kueue-resource"]).await;
    let values = json!({"kueueResource": {"enabled": true}});
    assert_same(objects(shell.chart("template", "kueue-system", &values).await), objects(printed));
}

#[tokio::test]
async fn the_chart_follows_the_configuration() {
    let shell = Shell::new(None);
    let frameworks: Vec<_> = kuota_jobs::identities().map(|kind| kind.framework).collect();
    let every_kind =
        json!({"integrations": {"frameworks": frameworks}, "featureGates": {"SparkApplicationIntegration": true}});
    let mut for_every_kind = None;
    for config in [&format!("{every_kind}\n")[..]].into_iter().chain(CONFIGURATIONS) {
        shell.write("config.yaml", config);
        let namespace = if config.contains("'123'") { "123" } else { "kueue-system" };
        let install =
            ["install", "--dry-run=client", "--image", IMAGE, "--config=config.yaml", "--replicas=1", "-n", namespace];
        let mut expected = objects(shell.kuota(&install).await);
        let mut policies =
            objects(shell.kuota(&["enforce", "--action=warn", "--dry-run", "--config=config.yaml"]).await);
        let for_every_kind = for_every_kind.get_or_insert_with(|| policies.clone());
        for (key, policy) in &mut policies {
            policy["metadata"]["labels"] = expected[DEPLOYMENT]["metadata"]["labels"].clone();
            // The chart's policy knows where every kind has its containers, whether or not it is ever shown that kind.
            if let Some(variables) = policy["spec"].get_mut("variables") {
                variables.clone_from(&for_every_kind[key]["spec"]["variables"]);
            }
        }
        expected.extend(policies);
        let mut values = with_config(config);
        values["admissionPolicies"]["action"] = "warn".into();
        values["controllerManager"]["replicas"] = 1.into();
        assert_same(objects(shell.chart("template", namespace, &values).await), expected);
    }
}

#[tokio::test]
async fn values_written_for_kueue_take_effect() {
    let values = parse_yaml(
        "
fullnameOverride: kueue
enableCertManager: true
enablePrometheus: true
enableVisibilityAuthReaderRoleBinding: false
kueueViz: {backend: {}}
controllerManager:
  replicas: 3
  featureGates: [{name: PartialAdmission, enabled: true}, {name: PriorityBoost, enabled: false}]
  manager: {logLevel: 3, priorityClassName: null, resources: {limits: {memory: 1Gi}}, extraVolumeMounts: [{name: w, mountPath: /w}]}
  extraVolumes: [{name: w, secret: {secretName: workers}}]
  nodeSelector: {pool: system}
  selectorLabels: {app.kubernetes.io/name: q, app.kubernetes.io/instance: old}
  readinessProbe: {periodSeconds: 7}
  podDisruptionBudget: {enabled: true, minAvailable: 2}
metricsService: {ports: [{name: scrape, port: 8443, targetPort: 8443}]}
webhookService: {ipDualStack: {enabled: true}, ports: [{port: 443}]}
visibilityService: {ports: [{port: 443}]}
mutatingWebhook: {reinvocationPolicy: IfNeeded}
metrics: {prometheusNamespace: watching, dashboard: {enabled: true}}
",
    );
    let all = objects(Shell::new(None).chart("template", "own", &values.unwrap()).await);
    let container = "/spec/template/spec/containers/0";
    let injected = "/metadata/annotations/cert-manager.io~1inject-ca-from";
    let hooks = "MutatingWebhookConfiguration/kueue-mutating-webhook-configuration";
    for (object, pointer, expected) in [
        (DEPLOYMENT, "/spec/replicas", json!(3)),
        (DEPLOYMENT, "/spec/template/spec/nodeSelector", json!({"pool": "system"})),
        (
            DEPLOYMENT,
            &format!("{container}/args/2"),
            json!("--feature-gates=PartialAdmission=true,PriorityBoost=false"),
        ),
        (DEPLOYMENT, "/spec/template/spec/volumes/4/secret/secretName", json!("workers")),
        (DEPLOYMENT, &format!("{container}/volumeMounts/4/mountPath"), json!("/w")),
        (DEPLOYMENT, &format!("{container}/args/3"), json!("--log-level=debug")),
        (DEPLOYMENT, &format!("{container}/resources/limits/memory"), json!("1Gi")),
        (DEPLOYMENT, &format!("{container}/readinessProbe/periodSeconds"), json!(7)),
        ("PodDisruptionBudget/kueue-manager-pdb", "/spec/minAvailable", json!(2)),
        ("Service/kueue-webhook-service", "/spec/ipFamilyPolicy", json!("PreferDualStack")),
        ("Service/kueue-webhook-service", "/spec/ports/0/targetPort", json!("webhook-server")),
        ("Service/kueue-visibility-server", "/spec/ports/0/targetPort", json!("visibility")),
        ("Service/kueue-controller-manager-metrics-service", "/spec/ports/0/targetPort", json!(8443)),
        (DEPLOYMENT, "/spec/template/metadata/labels/app.kubernetes.io~1name", json!("q")),
        ("Service/kueue-webhook-service", "/spec/selector/app.kubernetes.io~1name", json!("q")),
        ("PodDisruptionBudget/kueue-manager-pdb", "/spec/selector/matchLabels/app.kubernetes.io~1name", json!("q")),
        (hooks, "/webhooks/4/reinvocationPolicy", json!("IfNeeded")),
        (hooks, injected, json!("own/kueue-serving-cert")),
        ("CustomResourceDefinition/workloads.kueue.x-k8s.io", injected, json!("own/kueue-serving-cert")),
        ("APIService/v1beta2.visibility.kueue.x-k8s.io", injected, json!("own/kueue-visibility-server-cert")),
        ("Certificate/kueue-serving-cert", "/spec/dnsNames/1", json!("kueue-webhook-service.own.svc")),
        ("Issuer/kueue-ca", "/spec/ca/secretName", all["Certificate/kueue-ca"]["spec"]["secretName"].clone()),
        ("ServiceMonitor/kueue-controller-manager-metrics-monitor", "/spec/endpoints/0/port", json!("scrape")),
        ("PrometheusRule/kuota", "/metadata/namespace", json!("own")),
        ("ConfigMap/kuota-dashboard", "/metadata/labels/grafana_dashboard", json!("1")),
        ("RoleBinding/kueue-prometheus-k8s", "/subjects/0/namespace", json!("watching")),
    ] {
        assert_eq!(all[object].pointer(pointer), Some(&expected), "{object} {pointer}");
    }
    assert!(all.values().all(|it| it["metadata"]["namespace"].as_str().is_none_or(|namespace| namespace == "own")));
    let config = text(&all["ConfigMap/kueue-manager-config"]["data"]["controller_manager_config.yaml"]);
    assert!(!kuota_api::config::parse(config).unwrap().internal_cert_management.enable);
    let mounted =
        items(&all[DEPLOYMENT]["spec"]["template"]["spec"]["volumes"]).iter().filter_map(|it| it.get("secret"));
    let is_issued = |secret: &&Value| all.values().any(|it| it["spec"]["secretName"] == secret["secretName"]);
    assert_eq!(mounted.filter(is_issued).filter(|secret| secret["optional"].is_null()).count(), 3);
    assert!(all.values().all(|it| it["spec"]["insecureSkipTLSVerify"].is_null()));
    let selected =
        all["ServiceMonitor/kueue-controller-manager-metrics-monitor"]["spec"]["selector"]["matchLabels"].as_object();
    let labels = &all["Service/kueue-controller-manager-metrics-service"]["metadata"]["labels"];
    assert!(selected.unwrap().iter().all(|(key, value)| labels[key] == *value));
}

#[tokio::test]
async fn mistakes_are_refused_by_name() {
    let (shell, chart) = (Shell::new(None), repository("deploy/helm/kuota"));
    let kueue = "--set=controllerManager.manager.image.repository=example.com/kueue/kueue";
    for (flag, complaint) in [
        ("--set=enablePrometheus=false", "built and pushed"),
        (kueue, "names Kueue's image"),
        ("--set=controllerManager.manager.image.tag=20260101", "image/tag"),
    ] {
        let said = shell.helm(&["template", "kuota", &chart.to_string_lossy(), flag]).await.unwrap_err();
        assert!(said.contains(complaint), "{said}");
    }
    for (values, complaint) in [
        (json!({"controllerManager": {"replica": 1}}), "'replica' not allowed"),
        (json!({"fullnameOverride": "mine"}), "fullnameOverride: "),
        (with_config("a: b: c"), "controllerManagerConfigYaml: "),
        (with_config("namespace: elsewhere"), "names the namespace elsewhere"),
        (with_config("integrations: {frameworks: [batch/jobs]}"), "\"batch/jobs\" is none of"),
        (with_config("leaderElection: {leaderElect: false}"), "each would admit"),
    ] {
        let said = shell.chart("template", "kueue-system", &values).await.unwrap_err();
        assert!(said.contains(complaint), "{said}");
    }
    for (config, flag, complaint) in [
        ("\nwebhook: {prot: 1}", "--force", "kuota: config.yaml:2: webhook.prot: unknown key"),
        ("featureGates: {PriorityBoost: true}", "--force", "featureGates[PriorityBoost]: "),
        ("namespace: elsewhere", "--force", "namespace: is elsewhere, but Kuota would run in kueue-system"),
        ("leaderElection: {leaderElect: false}", "--replicas=2", "each would admit"),
        ("", "--namespace=a/b", "kuota: --namespace must"),
    ] {
        shell.write("config.yaml", config);
        let said = shell.kuota(&["install", "--dry-run=client", "--config=config.yaml", flag]).await.unwrap_err();
        assert!(said.contains(complaint), "{said}");
    }
}

#[tokio::test]
async fn a_configuration_in_any_encoding_gives_the_same_objects() {
    let (shell, config) = (Shell::new(None), "# é\nmanageJobsWithoutQueueName: true\n");
    let marked = format!("\u{feff}{config}");
    let mut outputs = Vec::new();
    for bytes in
        [config.into(), marked.clone().into_bytes(), marked.encode_utf16().flat_map(u16::to_le_bytes).collect()]
    {
        shell.write("config.yaml", bytes);
        outputs.push(succeeded(shell.kuota(&["install", "--dry-run=client", "--config=config.yaml"]).await));
    }
    assert!(outputs[0].contains("# é") && outputs.iter().all(|output| *output == outputs[0]));
}
