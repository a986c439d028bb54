//! What the values add to the chart's objects. No cluster is needed.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::NAME;
use crate::install::{IMAGE, Objects, Shell, items, objects, text};
use crate::scenario::parse_yaml;

const DEPLOYMENT: &str = "Deployment/kuota-dashboard";
const POD: &str = "/spec/template/spec";
const CONTAINER: &str = "/spec/template/spec/containers/0";

const EVERY_VALUE: &str = "
enablePrometheus: true
metrics: {dashboard: {enabled: true}}
managerConfig:
  controllerManagerConfigYaml: 'internalCertManagement: {webhookServiceName: own-webhook-service}'
controllerManager:
  manager:
    image: {pullPolicy: Always}
    podSecurityContext: {runAsUser: 1000}
    priorityClassName: system-cluster-critical
    podLabels: {control-plane: other}
    env: [{name: A, value: b}]
  imagePullSecrets: [{name: pull}]
  nodeSelector: {pool: system}
  tolerations: [{operator: Exists}]
  hostNetwork: true
  affinity: {nodeAffinity: {a: b}, podAntiAffinity: {c: d}}
  selectorLabels: {app.kubernetes.io/name: q, app.kubernetes.io/instance: old}
dashboard:
  enabled: true
  signIn: proxy
  secretName: '123'
  userHeader: X-User
  groupsHeader: X-Groups
  tlsSecretName: inner
  replicas: 3
  resources: {limits: {memory: 1Gi}}
  ingress: {host: queues.example.com, className: edge, annotations: {a: b}, tlsSecretName: outer}
";

async fn rendered(values: &Value) -> Objects {
    objects(Shell::new(None).chart("template", "own", values).await)
}

/// Each verb and resource that the dashboard's roles allow, with the names that it is held to.
fn rights(all: &Objects) -> BTreeSet<String> {
    let bindings = all.values().filter(|it| items(&it["subjects"]).iter().any(|subject| subject["name"] == NAME));
    let roles = bindings.map(|it| &all[&format!("{}/{}", text(&it["roleRef"]["kind"]), text(&it["roleRef"]["name"]))]);
    let mut rights = BTreeSet::new();
    for rule in roles.flat_map(|role| items(&role["rules"])) {
        let names: String = items(&rule["resourceNames"]).iter().map(|name| format!(" {}", text(name))).collect();
        for resource in items(&rule["resources"]) {
            rights.extend(items(&rule["verbs"]).iter().map(|verb| format!("{} {}{names}", text(verb), text(resource))));
        }
    }
    rights
}

/// The objects whose selector matches these labels.
fn selecting<'a>(all: &'a Objects, labels: &Value) -> Vec<&'a str> {
    let selects = |object: &Value| {
        let selector = &object["spec"]["selector"];
        let wanted = selector.get("matchLabels").unwrap_or(selector).as_object();
        wanted.is_some_and(|wanted| wanted.iter().all(|(key, value)| labels[key] == *value))
    };
    all.iter().filter(|(_, object)| selects(object)).map(|(key, _)| key.as_str()).collect()
}

#[track_caller]
fn assert_apart_from_the_controller(all: &Objects) {
    let pods = |deployment: &str| &all[deployment]["spec"]["template"]["metadata"]["labels"];
    let own = [DEPLOYMENT, "Service/kuota-dashboard"];
    assert_eq!(selecting(all, pods(DEPLOYMENT)), own);
    // A ServiceMonitor selects Services.
    assert_eq!(selecting(all, &all[own[1]]["metadata"]["labels"]), own);
    let controller = selecting(all, pods("Deployment/kueue-controller-manager"));
    assert!(controller.len() == 5 && !controller.iter().any(|key| own.contains(key)), "{controller:?}");
}

#[tokio::test]
async fn one_value_adds_a_dashboard_that_only_reads_and_changes_nothing_else() {
    let without = rendered(&json!({"enableKueueViz": true, "enablePrometheus": true})).await;
    assert!(without.values().all(|object| !object.to_string().contains(NAME)));
    let values = json!({"dashboard": {"enabled": true}, "enablePrometheus": true});
    let mut all = rendered(&values).await;
    assert_apart_from_the_controller(&all);

    let (lists, others): (Vec<_>, Vec<_>) =
        rights(&all).into_iter().partition(|right| right.starts_with("list ") || right.starts_with("watch "));
    let followed = "admissionchecks clusterqueues cohorts configmaps deviceclasses limitranges localqueues namespaces \
                    nodes pods priorityclasses queuepolicies resourceclaimtemplates resourceflavors resourceslices \
                    runtimeclasses topologies workloadpriorityclasses workloads";
    assert_eq!(
        lists,
        ["list", "watch"].map(|verb| Vec::from_iter(followed.split(' ').map(|it| format!("{verb} {it}")))).concat()
    );
    let expected = [
        "get configmaps kueue-manager-config",
        "get customresourcedefinitions workloads.kueue.x-k8s.io",
        "get deployments kueue-controller-manager",
        "get kueues cluster",
    ];
    assert_eq!(others, expected);
    let pod = all[DEPLOYMENT].pointer(POD).unwrap();
    assert_eq!(pod["volumes"], json!([{"name": "secret", "emptyDir": {"medium": "Memory", "sizeLimit": "1Mi"}}]));
    assert_eq!(pod["containers"][0]["securityContext"]["readOnlyRootFilesystem"], true);

    // As after `helm upgrade --reuse-values`, which knows none of the defaults. Nothing random is rendered, either.
    let mut bare = values;
    for key in
        ["signIn", "secretName", "userHeader", "groupsHeader", "tlsSecretName", "replicas", "resources", "ingress"]
    {
        bare["dashboard"][key] = Value::Null;
    }
    assert_eq!(rendered(&bare).await, all);

    let added: Vec<_> = all.extract_if(.., |key, _| !without.contains_key(key)).map(|(key, _)| key).collect();
    let expected = [
        "ClusterRole/kuota-dashboard-role",
        "ClusterRoleBinding/kuota-dashboard-rolebinding",
        DEPLOYMENT,
        "Role/kuota-dashboard-config-role",
        "RoleBinding/kuota-dashboard-config-rolebinding",
        "Service/kuota-dashboard",
        "ServiceAccount/kuota-dashboard",
    ];
    assert_eq!(added, expected);
    assert_eq!(all, without);
}

#[tokio::test]
async fn every_value_takes_effect() {
    let all = rendered(&parse_yaml(EVERY_VALUE).unwrap()).await;
    assert_apart_from_the_controller(&all);
    let arguments = [
        "dashboard",
        "--listen=:8443",
        "--secret-file=/etc/kuota/sign-in/secret",
        "--tls-dir=/etc/kuota/tls",
        "--sign-in=proxy",
        "--user-header=X-User",
        "--groups-header=X-Groups",
    ];
    let volumes = json!([
        {"name": "secret", "secret": {"secretName": "123", "items": [{"key": "secret", "path": "secret"}]}},
        {"name": "tls", "secret": {"secretName": "inner"}},
    ]);
    let (service, ingress) = ("Service/kuota-dashboard", "Ingress/kuota-dashboard");
    for (object, within, pointer, expected) in [
        (DEPLOYMENT, "/spec", "replicas", json!(3)),
        (DEPLOYMENT, CONTAINER, "args", json!(arguments)),
        (DEPLOYMENT, CONTAINER, "image", json!(IMAGE)),
        (DEPLOYMENT, CONTAINER, "imagePullPolicy", json!("Always")),
        (DEPLOYMENT, CONTAINER, "resources/limits/memory", json!("1Gi")),
        (DEPLOYMENT, CONTAINER, "env", Value::Null),
        (DEPLOYMENT, POD, "volumes", volumes),
        (DEPLOYMENT, POD, "securityContext/runAsUser", json!(1000)),
        (DEPLOYMENT, POD, "imagePullSecrets", json!([{"name": "pull"}])),
        (DEPLOYMENT, POD, "nodeSelector", json!({"pool": "system"})),
        (DEPLOYMENT, POD, "tolerations", json!([{"operator": "Exists"}])),
        (DEPLOYMENT, POD, "affinity/nodeAffinity", json!({"a": "b"})),
        (DEPLOYMENT, POD, "affinity/podAntiAffinity/c", Value::Null),
        (DEPLOYMENT, POD, "hostNetwork", Value::Null),
        (DEPLOYMENT, POD, "priorityClassName", Value::Null),
        (service, "/spec/ports/0", "name", json!("https")),
        (service, "/spec/ports/0", "port", json!(443)),
        (ingress, "/metadata", "annotations", json!({"a": "b"})),
        (ingress, "/spec", "ingressClassName", json!("edge")),
        (ingress, "/spec", "tls", json!([{"hosts": ["queues.example.com"], "secretName": "outer"}])),
        (ingress, "/spec/rules/0", "host", json!("queues.example.com")),
        (ingress, "/spec/rules/0", "http/paths/0/backend/service", json!({"name": NAME, "port": {"name": "https"}})),
    ] {
        let pointer = format!("{within}/{pointer}");
        assert_eq!(all[object].pointer(&pointer).unwrap_or(&Value::Null), &expected, "{object} {pointer}");
    }

    let with_tokens = rights(&rendered(&json!({"dashboard": {"enabled": true}})).await);
    let expected = [
        "create subjectaccessreviews",
        "get deployments kueue-controller-manager",
        "get deployments kueue-controller-manager own-controller-manager",
        "get workloads",
        "list events",
        "list provisioningrequests",
        "patch clusterqueues",
        "patch localqueues",
        "patch workloads",
    ];
    assert_eq!(Vec::from_iter(rights(&all).symmetric_difference(&with_tokens)), expected);
}

#[tokio::test]
async fn mistakes_are_refused_by_name() {
    let shell = Shell::new(None);
    for (mut values, complaint) in [
        (json!({"signIn": "proxy"}), "a proxy needs dashboard.secretName"),
        (json!({"replicas": 2}), "several need dashboard.secretName"),
        (json!({"signIn": "none"}), "dashboard/signIn"),
        (json!({"userHeader": "X User"}), "dashboard/userHeader"),
        (json!({"ingress": {"className": "edge"}}), "dashboard.ingress needs a host"),
        (json!({"ingress": {"host": "example.com/queues"}}), "dashboard/ingress/host"),
    ] {
        values["enabled"] = true.into();
        let said = shell.chart("template", "own", &json!({"dashboard": values})).await.unwrap_err();
        assert!(said.contains(complaint), "{said}");
    }
}
