//! The dashboard on a real API server, with the arguments, files and rights that the chart gives it.

use kuota_sandbox::{Api, KUEUE};
use kuota_server::Certificate;
use serde_json::{Value, json};

use super::NAME;
use super::process::{Dashboard, HOST, Target};
use crate::cluster::Cluster;
use crate::install::chart::{NAMESPACE, values};
use crate::install::pod::{self, Pod, Reserved};
use crate::install::{Shell, drift, eventually, items, objects, succeeded, text};
use crate::serving::call::{Caller, bearer};
use crate::steps::{QUEUED, admitted, held, queue_of_one, submit};

const SECRET: &str = "what-the-proxy-and-the-dashboard-both-know";
/// Where a page tells of kinds that it could not read, and of a Configuration that it had to guess.
const NOTICES: &str = "id=\"notices\"";

/// `admin` and the group `operators` may do everything, and `reader` may read ClusterQueues.
const PEOPLE_AND_PODS: &str = "
- create:
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: admin}}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: operators}
    roleRef: {kind: ClusterRole, name: cluster-admin}
    subjects: [{kind: Group, name: operators}, {kind: ServiceAccount, name: admin, namespace: team}]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: reader}
    roleRef: {kind: ClusterRole, name: kueue-clusterqueue-viewer-role}
    subjects: [{kind: User, name: reader}]
  - {apiVersion: v1, kind: Node, metadata: {name: the-node}}
  - kind: Pod
    metadata: {name: the-pod, labels: {batch.kubernetes.io/job-name: a}}
    spec: {containers: [{name: main, image: i, resources: {requests: {cpu: 1}}}]}
";

#[tokio::test]
async fn the_charts_dashboard_has_the_rights_that_it_needs_in_both_modes() {
    let mut cluster = Cluster::without_kuota().await;
    let (api, shell) = (cluster.api().clone(), Shell::new(Some(&cluster.kubeconfig())));
    let reserved = [(); 4].map(|()| Reserved::new());
    let restricted = json!({"name": NAMESPACE, "labels": {"pod-security.kubernetes.io/enforce": "restricted"}});
    api.post("/api/v1/namespaces", &json!({"metadata": restricted})).await.unwrap();
    // They include the policies and the guard.
    let mut values = values(reserved.each_ref().map(|it| it.port), json!({}));
    values["dashboard"] = json!({"enabled": true});
    succeeded(shell.chart("install", NAMESPACE, &values).await);
    pod::start(&mut cluster, NAMESPACE).await;
    let queue = queue_of_one("{kueue-managed: 'true'}");
    let steps = [queue, submit("a", QUEUED), admitted("a"), submit("b", QUEUED), held("b"), PEOPLE_AND_PODS.to_owned()];
    cluster.play_all("team", &steps).await;
    let targets = targets(&api).await;

    let dashboard = Dashboard::start(&mut cluster, None).await;
    with_tokens(&api, &dashboard, &targets).await;
    dashboard.stop(&mut cluster).await;

    let certificate = Certificate::generate(&[HOST.to_owned()]).unwrap();
    let tls = json!({"tls.crt": certificate.chain, "tls.key": certificate.key});
    for (name, data) in [("shared", json!({"secret": SECRET})), ("tls", tls)] {
        let secret = json!({"metadata": {"name": name}, "stringData": data});
        api.post(&format!("/api/v1/namespaces/{NAMESPACE}/secrets"), &secret).await.unwrap();
    }
    values["dashboard"] = json!({
        "enabled": true,
        "signIn": "proxy",
        "secretName": "shared",
        "userHeader": "X-User",
        "groupsHeader": "X-Groups",
        "tlsSecretName": "tls",
        "ingress": {"host": HOST, "className": "edge", "tlsSecretName": "tls"},
    });
    succeeded(shell.chart("upgrade", NAMESPACE, &values).await);
    let mut rendered = objects(shell.chart("template", NAMESPACE, &values).await);
    rendered.retain(|key, _| key.contains(NAME));
    assert_eq!(drift::differences(&api, &rendered, &Value::Null).await, [""; 0]);
    let dashboard = Dashboard::start(&mut cluster, Some(&certificate.ca)).await;
    behind_a_proxy(&api, &dashboard, &targets).await;
    a_missing_right_would_have_shown(&mut cluster, dashboard, &certificate.ca).await;

    // It waits for the controller's pods to go, and would wait in vain for this one.
    let pod = Pod::of(&cluster, NAMESPACE, NAME).await;
    api.post(&format!("/api/v1/namespaces/{NAMESPACE}/pods"), &pod.template).await.unwrap();
    succeeded(shell.kuota(&["uninstall", "--for-kueue"]).await);
    let left = api.get(&format!("/apis/apps/v1/namespaces/{NAMESPACE}/deployments")).await.unwrap();
    assert_eq!(Vec::from_iter(items(&left["items"]).iter().map(|it| &it["metadata"]["name"])), [NAME]);
}

/// The ClusterQueue, the LocalQueue, and the Workload that runs.
async fn targets(api: &Api) -> [Target; 3] {
    let workloads = api.get(&format!("/apis/{KUEUE}/namespaces/team/workloads")).await.expect("the Workloads");
    let running = text(&workloads["items"][0]["metadata"]["name"]);
    [
        ("cluster-queues/team".to_owned(), "clusterqueues/team".to_owned()),
        ("local-queues/team/main".to_owned(), "namespaces/team/localqueues/main".to_owned()),
        (format!("workloads/team/{running}"), format!("namespaces/team/workloads/{running}")),
    ]
    .map(|(page, path)| Target { page: format!("/{page}"), path: format!("/apis/{KUEUE}/{path}") })
}

async fn with_tokens(api: &Api, dashboard: &Dashboard, targets: &[Target; 3]) {
    let issued = api.post("/api/v1/namespaces/team/serviceaccounts/admin/token", &json!({})).await.expect("a token");
    let admin = bearer(text(&issued["status"]["token"]));
    assert_eq!(dashboard.caller.status("/", "").await, Ok(401));
    shows_everything(dashboard, &admin, targets).await;
    for (action, policy) in [("hold", "Hold"), ("resume", "None")] {
        let (status, spec) = dashboard.act(api, &admin, &targets[0], action).await;
        assert_eq!((status, text(&spec["stopPolicy"])), (303, policy));
    }

    // The viewer's token did all that, for the account could not have.
    assert_eq!(dashboard.as_account("GET", &format!("/apis/{KUEUE}/workloads")).await, 200);
    let own_secrets = format!("/api/v1/namespaces/{NAMESPACE}/secrets");
    for path in ["events", "configmaps", "pods/the-pod"]
        .map(|it| format!("/api/v1/namespaces/team/{it}"))
        .into_iter()
        .chain([own_secrets])
    {
        assert_eq!(dashboard.as_account("GET", &path).await, 403, "{path}");
    }
    for Target { path, .. } in targets {
        assert_eq!(dashboard.as_account("PATCH", path).await, 403, "{path}");
    }
    let question = json!({"spec": {"namespace": NAMESPACE}}).to_string().into_bytes();
    let request = http::Request::post("/apis/authorization.k8s.io/v1/selfsubjectrulesreviews").body(question);
    let review: Value = dashboard.account.request(request.expect("a request")).await.expect("a review");
    let rules = items(&review["status"]["resourceRules"]);
    assert!(rules.iter().any(|rule| rule["resources"] == json!(["configmaps"])), "{review}");
    for rule in rules {
        let only_reads = items(&rule["verbs"]).iter().all(|verb| ["get", "list", "watch"].contains(&text(verb)));
        // Everybody may ask about themselves.
        assert!(only_reads || items(&rule["resources"]).iter().all(|it| text(it).starts_with("selfsubject")), "{rule}");
    }
}

fn through_proxy(secret: &str, user: &str, groups: &str) -> String {
    format!("X-Kuota-Proxy-Secret: {secret}\r\nX-User: {user}\r\nX-Groups: {groups}\r\n")
}

async fn behind_a_proxy(api: &Api, dashboard: &Dashboard, targets: &[Target; 3]) {
    let [operator, reader] =
        [("olga", "staff,operators"), ("reader", "staff")].map(|(user, groups)| through_proxy(SECRET, user, groups));
    shows_everything(dashboard, &operator, targets).await;
    let in_plain_text = Caller { trust: None, ..dashboard.caller.clone() };
    assert_ne!(in_plain_text.get("/healthz", "").await.map(|(status, _)| status), Ok(200));

    let [cluster_queue, local_queue, workload] = targets;
    dashboard.page(&reader, &cluster_queue.page, "team").await;
    let without_secret = "X-User: olga\r\nX-Groups: operators\r\n".to_owned();
    let with_another = through_proxy(&SECRET.to_uppercase(), "olga", "operators");
    for (headers, refusal) in [(&without_secret, 401), (&with_another, 401), (&reader, 403)] {
        assert_eq!(dashboard.caller.status(&workload.page, headers).await, Ok(refusal), "{headers}");
        let (status, spec) = dashboard.act(api, headers, cluster_queue, "hold").await;
        assert_eq!((status, text(&spec["stopPolicy"])), (refusal, "None"), "{headers}");
    }
    for (target, action, field, expected) in [
        (cluster_queue, "hold", "stopPolicy", json!("Hold")),
        (local_queue, "hold", "stopPolicy", json!("Hold")),
        (workload, "deactivate", "active", json!(false)),
        (workload, "activate", "active", json!(true)),
    ] {
        let (status, spec) = dashboard.act(api, &operator, target, action).await;
        assert_eq!((status, &spec[field]), (303, &expected), "{}/{action}", target.page);
    }
}

async fn a_missing_right_would_have_shown(cluster: &mut Cluster, dashboard: Dashboard, ca: &str) {
    let binding =
        format!("/apis/rbac.authorization.k8s.io/v1/namespaces/{NAMESPACE}/rolebindings/{NAME}-config-rolebinding");
    cluster.api().delete(&binding, &json!({})).await.expect("the binding");
    let config_map = format!("/api/v1/namespaces/{NAMESPACE}/configmaps/kueue-manager-config");
    eventually(async || (dashboard.as_account("GET", &config_map).await == 403).then_some(()).ok_or("still allowed"))
        .await;
    dashboard.stop(cluster).await;
    let dashboard = Dashboard::start(cluster, Some(ca)).await;
    let page = dashboard.page(&through_proxy(SECRET, "olga", "operators"), "/", NOTICES).await;
    assert!(page.contains("Configuration is not yours to read"), "{page}");
    dashboard.stop(cluster).await;
}

/// Between them, these pages take every read that the dashboard makes.
async fn shows_everything(dashboard: &Dashboard, headers: &str, [cluster_queue, local_queue, workload]: &[Target; 3]) {
    for (path, expected) in [
        (workload.page.as_str(), "the-pod"),
        (&workload.page, "kind: Workload"),
        (&cluster_queue.page, "/workloads/team/job-b-"),
        (&local_queue.page, "/workloads/team/job-b-"),
        ("/flavors/team", "the-node"),
        ("/", &cluster_queue.page),
    ] {
        let page = dashboard.page(headers, path, expected).await;
        assert!(!page.contains(NOTICES) && !page.contains("ask an administrator"), "{path}: {page}");
    }
}
