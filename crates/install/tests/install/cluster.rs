//! Standalone mode and the webhook server, on a real API server.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use kube::config::{KubeConfigOptions, Kubeconfig};
use kuota_api::config::{BindAddress, Configuration};
use kuota_install::{Endpoint, keep_default_queue_namespaces, standalone};
use kuota_sandbox::{Api, ControlPlane, Options, Patch, Programs};
use kuota_server::{Certificate, ClusterView, Listener, LiveCertificate, ViewFuture, WebhookServer};
use serde_json::{Value, json};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const MUTATING: &str =
    "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/kueue-mutating-webhook-configuration";
const QUEUE: &str = "kueue.x-k8s.io/queue-name";

struct View;

impl ClusterView for View {
    fn is_ready(&self) -> bool {
        true
    }

    fn has_default_queue(&self, namespace: &str) -> bool {
        namespace == "team"
    }

    fn manages_namespace<'a>(&'a self, _: &'a str) -> ViewFuture<'a, bool> {
        Box::pin(async { Ok(true) })
    }

    fn owner_metadata<'a>(&'a self, _: &'a str, _: &'a kuota_jobs::Owner) -> ViewFuture<'a, Option<Value>> {
        Box::pin(async { Ok(None) })
    }
}

struct Running {
    endpoint: Endpoint,
    own: kube::Client,
    shutdown: CancellationToken,
    server: JoinHandle<()>,
}

impl Running {
    async fn start(admin: &kube::Config) -> Self {
        let config = kuota_api::config::parse("integrations: {frameworks: [batch/job, statefulset]}").expect("valid");
        let shutdown = CancellationToken::new();
        let certificate = Certificate::generate(&["127.0.0.1".to_owned()]).expect("a certificate");
        let listener = Listener::bind(&BindAddress { host: "127.0.0.1".into(), port: 0 }).await.expect("a port");
        let endpoint = Endpoint::Loopback { address: listener.local_addr(), ca: certificate.ca.clone() };
        let certificate = LiveCertificate::of(&certificate).expect("a sound certificate");
        let server = WebhookServer::new(&config, &certificate, Arc::new(View)).expect("a server");
        let server = tokio::spawn(server.serve(listener, shutdown.clone()));
        let own = standalone::install(admin.clone(), &config, &endpoint).await.expect("an installation");
        Self { endpoint, own: own.try_into().expect("a client"), shutdown, server }
    }

    async fn stop(self) {
        self.shutdown.cancel();
        self.server.await.expect("the server ends");
    }
}

async fn cluster() -> (ControlPlane, kube::Config) {
    let programs = Programs::find().await.expect("the programs");
    let plane = ControlPlane::start(&programs, &Options::default()).await.expect("a control plane");
    let kubeconfig = Kubeconfig::read_from(plane.kubeconfig()).expect("a kubeconfig");
    let admin = kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await;
    let mut admin = admin.expect("a usable kubeconfig");
    admin.proxy_url = None;
    (plane, admin)
}

fn jobs(namespace: &str) -> String {
    format!("/apis/batch/v1/namespaces/{namespace}/jobs")
}

async fn create_job(api: &Api, namespace: &str, queue: Option<&str>) -> Result<Value, String> {
    let labels: Value = queue.map(|queue| (QUEUE, queue)).into_iter().collect();
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "c", "image": "i"}]});
    let job = json!({"metadata": {"generateName": "job-", "labels": labels}, "spec": {"template": {"spec": pod}}});
    api.post(&jobs(namespace), &job).await.map_err(|error| error.message)
}

async fn send(client: &kube::Client, method: &str, path: &str, body: &Value) -> Result<String, kube::Error> {
    let content_type = if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
    let request = http::Request::builder().method(method).uri(path).header("content-type", content_type);
    client.request_text(request.body(body.to_string().into_bytes()).expect("a request")).await
}

/// The hooks that the API server calls while `action` runs.
async fn hooks_called(admin: &kube::Client, action: impl Future) -> Vec<String> {
    let counts = || async {
        let mut counts = BTreeMap::<String, u64>::new();
        let metrics = send(admin, "GET", "/metrics", &Value::Null).await.expect("metrics");
        for line in metrics.lines().filter(|line| line.starts_with("apiserver_admission_webhook_request_total{")) {
            let name = line.split('"').find_map(|part| part.strip_suffix(".kb.io")).expect("a hook's name");
            *counts.entry(name.into()).or_default() +=
                line.rsplit(' ').next().and_then(|it| it.parse::<u64>().ok()).expect("a count");
        }
        counts
    };
    let before = counts().await;
    action.await;
    counts().await.into_iter().filter(|(name, count)| before.get(name) != Some(count)).map(|(name, _)| name).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn each_job_reaches_one_tier_and_an_outage_blocks_only_queued_jobs() {
    let (plane, admin) = cluster().await;
    let (api, running) = (plane.api(), Running::start(&admin).await);
    let admin = kube::Client::try_from(admin).unwrap();
    api.post("/api/v1/namespaces", &json!({"metadata": {"name": "team"}})).await.unwrap();

    let queued = create_job(api, "default", Some("main")).await.unwrap();
    assert_eq!(queued["spec"]["suspend"], true);
    assert!(create_job(api, "default", Some("Main")).await.unwrap_err().contains(QUEUE));
    // The hook that fails open covers a namespace that is not listed yet. A call that is slow is passed over.
    let defaulted = async {
        loop {
            if let Some(queue) = create_job(api, "team", None).await.unwrap()["metadata"]["labels"][QUEUE].as_str() {
                return queue.to_owned();
            }
        }
    };
    assert_eq!(tokio::time::timeout(Duration::from_mins(1), defaulted).await.unwrap(), "default");

    let (_sender, namespaces) = tokio::sync::watch::channel(BTreeSet::from(["team".to_owned()]));
    tokio::spawn(keep_default_queue_namespaces(running.own.clone(), namespaces));
    let listed =
        async { while hooks_called(&admin, create_job(api, "team", None)).await != ["default-queue.mjob", "vjob"] {} };
    tokio::time::timeout(Duration::from_mins(1), listed).await.unwrap();
    assert_eq!(hooks_called(&admin, create_job(api, "default", Some("main"))).await, ["mjob", "vjob"]);
    assert_eq!(hooks_called(&admin, create_job(api, "default", None)).await, ["unqueued.mjob", "unqueued.vjob"]);
    assert!(hooks_called(&admin, create_job(api, "kube-system", Some("main"))).await.is_empty());
    let path = format!("{}/{}", jobs("default"), queued["metadata"]["name"].as_str().unwrap());
    for (client, queue, expected) in
        [(&admin, Value::Null, &["vjob"][..]), (&admin, json!("main"), &["vjob"]), (&running.own, json!("other"), &[])]
    {
        let edit =
            async { send(client, "PATCH", &path, &json!({"metadata": {"labels": {QUEUE: queue}}})).await.unwrap() };
        assert_eq!(hooks_called(&admin, edit).await, expected);
    }
    // The kubeconfigs of workers are in its own namespace.
    send(&running.own, "GET", "/api/v1/namespaces/kueue-system/secrets", &Value::Null).await.unwrap();
    for path in ["/api/v1/secrets", "/api/v1/namespaces/kube-system/secrets"] {
        let secrets = send(&running.own, "GET", path, &Value::Null).await;
        assert!(matches!(secrets, Err(kube::Error::Api(status)) if status.code == 403), "{path}");
    }

    running.stop().await;
    assert_eq!(create_job(api, "default", None).await.unwrap()["spec"]["suspend"], false);
    for (namespace, queue) in [("default", Some("main")), ("team", None)] {
        assert!(create_job(api, namespace, queue).await.unwrap_err().contains("failed calling webhook"));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn installing_again_changes_only_what_differs() {
    let (plane, admin) = cluster().await;
    let (api, config) = (plane.api(), Configuration::default());
    let generations = || async {
        let crds = api.get(CRDS).await.unwrap();
        let generation = |crd: &Value| {
            (crd["spec"]["names"]["kind"].as_str().unwrap().to_owned(), crd["metadata"]["generation"].as_u64().unwrap())
        };
        crds["items"].as_array().unwrap().iter().map(generation).collect::<BTreeMap<_, _>>()
    };
    assert!(standalone::recall(admin.clone(), &config).await.unwrap().is_none());
    let serving = standalone::Serving { port: 9443, ca: "a".into(), chain: "b".into(), key: "c".into() };
    standalone::remember(admin.clone(), &config, &serving).await.unwrap();
    assert!(standalone::recall(admin.clone(), &config).await.unwrap() == Some(serving));

    let first = Running::start(&admin).await;
    standalone::install(admin.clone(), &config, &first.endpoint).await.unwrap();
    assert_eq!(generations().await.into_values().collect::<Vec<_>>(), [1; 13]);
    first.stop().await;

    // Another controller takes over, leaving Kuota's annotations in place.
    let mut hook = api.get(MUTATING).await.unwrap()["webhooks"][0].take();
    hook["name"] = "mrayjob.kb.io".into();
    api.patch(MUTATING, Patch::Merge, &json!({"webhooks": [hook]})).await.unwrap();
    let service = json!({"url": null, "service": {"namespace": "a", "name": "b"}});
    let takeover =
        json!({"spec": {"names": {"shortNames": ["other"]}, "conversion": {"webhook": {"clientConfig": service}}}});
    api.patch(&format!("{CRDS}/cohorts.kueue.x-k8s.io"), Patch::Merge, &takeover).await.unwrap();

    let _second = Running::start(&admin).await;
    let after = generations().await;
    assert_eq!([after["Topology"], after["Workload"], after["Cohort"]], [1, 2, 3]);
    assert!(!api.get(MUTATING).await.unwrap()["webhooks"].to_string().contains("mrayjob"));
    assert_eq!(
        api.get(&format!("{CRDS}/cohorts.kueue.x-k8s.io")).await.unwrap()["spec"]["names"]["shortNames"],
        json!(["co"])
    );
    let queue = json!({"apiVersion": "kueue.x-k8s.io/v1beta1", "kind": "ClusterQueue", "metadata": {"name": "a"}, "spec": {"cohort": "all"}});
    api.post("/apis/kueue.x-k8s.io/v1beta1/clusterqueues", &queue).await.unwrap();
    assert_eq!(api.get("/apis/kueue.x-k8s.io/v1beta2/clusterqueues/a").await.unwrap()["spec"]["cohortName"], "all");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_api_server_takes_every_step_of_a_start_and_a_stop_from_the_service_account() {
    let (plane, admin) = cluster().await;
    let (api, running) = (plane.api(), Running::start(&admin).await);
    let kind = kuota_jobs::by_framework("batch/job").unwrap();
    let created = create_job(api, "default", Some("main")).await.unwrap();
    let path = format!("{}/{}", jobs("default"), created["metadata"]["name"].as_str().unwrap());

    let workload = kuota_jobs::new_workload(kind, &created, kuota_jobs::Priority::default(), &[]).unwrap();
    let workload =
        send(&running.own, "POST", "/apis/kueue.x-k8s.io/v1beta2/namespaces/default/workloads", &workload).await;
    let workload: Value = serde_json::from_str(&workload.unwrap()).unwrap();
    let comparable = kuota_jobs::ComparablePodSet::of;
    assert_eq!(
        comparable(&kuota_jobs::pod_sets(kind, &created).unwrap()[0]),
        comparable(&workload["spec"]["podSets"][0])
    );

    let store = async |before: &Value, after: &Value| {
        let path = if before["status"] == after["status"] { path.clone() } else { format!("{path}/status") };
        let request = http::Request::patch(path).header("content-type", "application/json-patch+json");
        let patch = json_patch::diff(before, after).to_string().into_bytes();
        running.own.request::<Value>(request.body(patch).unwrap()).await.unwrap()
    };
    let mut job = created.clone();
    let placement =
        kuota_jobs::Placement { count: 1, node_selector: [("a".into(), "b".into())].into(), ..Default::default() };
    kuota_jobs::start(kind, &mut job, &[placement]).unwrap();
    store(&created, &job).await;
    let started = json!({"status": {"startTime": "2026-01-01T00:00:00Z"}});
    let mut stored = api.patch(&format!("{path}/status"), Patch::Merge, &started).await.unwrap();
    assert_eq!(stored["spec"]["template"]["spec"]["nodeSelector"]["a"], "b");

    let steps: [&(dyn Fn(&mut Value) + Sync); 3] =
        [&|job| kuota_jobs::suspend(kind, job), &|job| job["status"] = json!({}), &|job| {
            kuota_jobs::restore(kind, job, workload["spec"]["podSets"].as_array().unwrap())
        }];
    for step in steps {
        job = stored.clone();
        step(&mut job);
        stored = store(&stored, &job).await;
    }
    assert!(kind.is_suspended(&stored));
    assert_eq!(stored["spec"], created["spec"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_outage_blocks_only_the_pods_that_are_queued() {
    let (plane, admin) = cluster().await;
    let (api, running) = (plane.api(), Running::start(&admin).await);
    let admin = kube::Client::try_from(admin).unwrap();
    api.post("/api/v1/namespaces", &json!({"metadata": {"name": "team"}})).await.unwrap();
    let create = async |namespace: &str, metadata: &Value| {
        let mut pod = json!({"metadata": metadata, "spec": {"containers": [{"name": "c", "image": "i"}]}});
        pod["metadata"]["generateName"] = "pod-".into();
        api.post(&format!("/api/v1/namespaces/{namespace}/pods"), &pod).await
    };
    let (_sender, namespaces) = tokio::sync::watch::channel(BTreeSet::from(["team".to_owned()]));
    tokio::spawn(keep_default_queue_namespaces(running.own.clone(), namespaces));
    let plain = json!({});
    let listed =
        async { while hooks_called(&admin, create("team", &plain)).await != ["default-queue.mpod", "vpod"] {} };
    tokio::time::timeout(Duration::from_mins(1), listed).await.unwrap();

    let started = json!({"kueue.x-k8s.io/podset": "main", QUEUE: "main"});
    let job = json!([{"apiVersion": "batch/v1", "kind": "Job", "name": "x", "uid": "1", "controller": true}]);
    let of_set = json!({"annotations": {"kueue.x-k8s.io/pod-suspending-parent": "statefulset"}});
    let cases: [(&str, Value, &[&str], &[&str]); 7] = [
        ("default", plain.clone(), &["unqueued.mpod"], &[]),
        ("default", json!({"annotations": {QUEUE: "main"}}), &["unqueued.mpod", "unqueued.vpod"], &[]),
        ("team", json!({"labels": started, "ownerReferences": job}), &[], &[]),
        ("team", json!({"labels": started}), &["mpod", "vpod"], &["vpod"]),
        ("team", plain.clone(), &["default-queue.mpod", "vpod"], &["vpod"]),
        ("team", of_set.clone(), &["managed.mpod", "managed.vpod"], &["managed.vpod"]),
        ("default", of_set, &["managed.mpod", "managed.vpod"], &["managed.vpod"]),
    ];
    for (namespace, metadata, on_create, on_update) in &cases {
        let mut pod = Value::Null;
        let called = hooks_called(&admin, async { pod = create(namespace, metadata).await.unwrap() }).await;
        assert_eq!(called, *on_create, "{namespace} {metadata}");
        let path = format!("/api/v1/namespaces/{namespace}/pods/{}", pod["metadata"]["name"].as_str().unwrap());
        let edit = json!({"metadata": {"labels": {"edited": "yes"}}, "status": {"message": "edited"}});
        for (path, expected) in [(format!("{path}/status"), &[][..]), (path, on_update)] {
            let called = hooks_called(&admin, async { api.patch(&path, Patch::Merge, &edit).await.unwrap() }).await;
            assert_eq!(called, expected, "{path} {metadata}");
        }
    }

    running.stop().await;
    for (namespace, metadata, _, on_update) in &cases {
        assert_eq!(create(namespace, metadata).await.is_ok(), on_update.is_empty(), "{namespace} {metadata}");
    }
}
