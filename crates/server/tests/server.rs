//! The servers over real sockets on loopback, with a scripted view of the cluster.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use base64::Engine;
use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use hyper::{Request, Version};
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use kuota_api::config::{self, BindAddress};
use kuota_server::{Certificate, CertificateFiles, ClusterView, Listener, LiveCertificate, ViewFuture, WebhookServer};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

const QUEUE: &str = "kueue.x-k8s.io/queue-name";

#[derive(Default)]
struct View {
    loading: AtomicBool,
    asked: Notify,
    owner_reads: AtomicUsize,
}

impl ClusterView for View {
    fn is_ready(&self) -> bool {
        self.asked.notify_one();
        !self.loading.load(Ordering::SeqCst)
    }

    fn has_default_queue(&self, namespace: &str) -> bool {
        namespace != "plain"
    }

    fn manages_namespace<'a>(&'a self, namespace: &'a str) -> ViewFuture<'a, bool> {
        Box::pin(
            async move { if namespace == "unreadable" { Err("no answer".into()) } else { Ok(namespace != "free") } },
        )
    }

    /// An owner's UID is its name, and its name says what it is like.
    fn owner_metadata<'a>(&'a self, _: &'a str, owner: &'a kuota_jobs::Owner) -> ViewFuture<'a, Option<Value>> {
        self.owner_reads.fetch_add(1, Ordering::SeqCst);
        let mut metadata = json!({"uid": owner.name});
        match owner.name.as_str() {
            "unreadable" => return Box::pin(async { Err("no answer".into()) }),
            "gone" => return Box::pin(async { Ok(None) }),
            "queued" => metadata["labels"][QUEUE] = "main".into(),
            "recreated" => metadata = json!({"uid": "other", "labels": {QUEUE: "main"}}),
            "of-queued" => metadata["ownerReferences"] = owned_by("batch/v1", "Job", "queued"),
            "own-owner" => metadata["ownerReferences"] = owned_by("batch/v1", "Job", "own-owner"),
            _ => {}
        }
        Box::pin(async { Ok(Some(metadata)) })
    }
}

fn owned_by(api_version: &str, kind: &str, name: &str) -> Value {
    json!([{"apiVersion": api_version, "kind": kind, "name": name, "uid": name, "controller": true}])
}

async fn any_port() -> Listener {
    Listener::bind(&BindAddress { host: "127.0.0.1".into(), port: 0 }).await.expect("loopback has a free port")
}

struct Server {
    address: SocketAddr,
    ca: String,
    view: Arc<View>,
    shutdown: CancellationToken,
    task: JoinHandle<()>,
}

impl Server {
    async fn start(config: &str) -> Self {
        let certificate = Certificate::generate(&["127.0.0.1".to_owned()]).expect("a certificate");
        let (listener, view, shutdown) = (any_port().await, Arc::new(View::default()), CancellationToken::new());
        let live = LiveCertificate::of(&certificate).expect("a sound certificate");
        let server = WebhookServer::new(&config::parse(config).expect(config), &live, view.clone()).expect("a server");
        let address = listener.local_addr();
        Self {
            address,
            ca: certificate.ca,
            view,
            task: tokio::spawn(server.serve(listener, shutdown.clone())),
            shutdown,
        }
    }

    async fn post(&self, http2: bool, path: &str, body: String) -> (u16, String) {
        let mut roots = rustls::RootCertStore::empty();
        roots.add(CertificateDer::from_pem_slice(self.ca.as_bytes()).expect("PEM")).expect("a CA");
        #[expect(deprecated, reason = "ring is the workspace's one provider")]
        let tls = rustls::ClientConfig::builder().with_root_certificates(roots).with_no_client_auth();
        let connector = hyper_rustls::HttpsConnectorBuilder::new().with_tls_config(tls).https_only();
        // A client that offers both gets HTTP/1.1.
        let connector = if http2 { connector.enable_http2().build() } else { connector.enable_all_versions().build() };
        let request = Request::post(format!("https://{}{path}", self.address)).body(Full::new(Bytes::from(body)));
        let client = Client::builder(TokioExecutor::new()).build(connector);
        let response = client.request(request.expect("a request")).await.expect("an answer");
        assert_eq!(response.version(), if http2 { Version::HTTP_2 } else { Version::HTTP_11 });
        let status = response.status().as_u16();
        (status, String::from_utf8_lossy(&response.collect().await.expect("a body").to_bytes()).into_owned())
    }

    async fn review(&self, path: &str, request: Value) -> Value {
        let mut review = json!({"request": request});
        review["request"]["uid"] = "42".into();
        let (status, body) = self.post(true, path, review.to_string()).await;
        assert_eq!(status, 200, "{body}");
        let mut review: Value = serde_json::from_str(&body).expect("JSON");
        assert_eq!(review["response"]["uid"], "42");
        review["response"].take()
    }

    async fn mutated(&self, path: &str, namespace: &str, mut object: Value) -> Value {
        let response = self.review(path, json!({"namespace": namespace, "object": object, "oldObject": null})).await;
        assert_eq!(response["allowed"], true);
        if let Some(patch) = response["patch"].as_str() {
            let patch = base64::prelude::BASE64_STANDARD.decode(patch).expect("base64");
            let patch: json_patch::Patch = serde_json::from_slice(&patch).expect("a patch");
            json_patch::patch(&mut object, &patch).expect("the patch applies");
        }
        object
    }
}

fn job(queue: Option<&str>, suspend: bool) -> Value {
    let mut job = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "a"}, "spec": {"suspend": suspend, "future": 1}});
    if let Some(queue) = queue {
        job["metadata"]["labels"][QUEUE] = queue.into();
    }
    job
}

#[tokio::test]
async fn a_new_job_is_held_where_it_is_managed() {
    let (lenient, strict) = (Server::start("").await, Server::start("manageJobsWithoutQueueName: true").await);
    for (server, namespace, queue, expected) in [
        (&lenient, "plain", Some("main"), job(Some("main"), true)),
        (&lenient, "plain", None, job(None, false)),
        (&lenient, "team", None, job(Some("default"), true)),
        (&lenient, "free", Some("main"), job(Some("main"), false)),
        (&strict, "plain", None, job(None, true)),
        (&strict, "free", None, job(None, false)),
    ] {
        assert_eq!(server.mutated("/mutate-batch-v1-job", namespace, job(queue, false)).await, expected, "{namespace}");
    }
}

#[tokio::test]
async fn denials_carry_code_reason_and_causes() {
    let server = Server::start("").await;
    let validate = |namespace, job, old| {
        server.review("/validate-batch-v1-job", json!({"namespace": namespace, "object": job, "oldObject": old}))
    };
    let path = format!("metadata.labels[{QUEUE}]");

    let response = validate("plain", job(Some("Main"), true), Value::Null).await;
    let status = &response["status"];
    assert_eq!(
        (&response["allowed"], &status["code"], &status["reason"]),
        (&json!(false), &json!(422), &json!("Invalid"))
    );
    assert_eq!(status["details"]["causes"][0]["field"], path);
    assert_eq!(status["details"]["causes"][0]["reason"], "FieldValueInvalid");
    assert!(status["message"].as_str().unwrap().starts_with(&path));

    assert_eq!(validate("team", job(None, true), job(Some("main"), true)).await["status"]["code"], 403);
    assert_eq!(validate("plain", job(None, true), job(Some("main"), true)).await["allowed"], true);
    assert_eq!(validate("free", job(Some("Main"), true), Value::Null).await["allowed"], true);
}

#[tokio::test]
async fn the_apis_own_hooks_answer_before_the_view_is_ready() {
    let server = Server::start("").await;
    server.view.loading.store(true, Ordering::SeqCst);
    let object = |version: &str, kind, spec| json!({"apiVersion": format!("kueue.x-k8s.io/{version}"), "kind": kind, "metadata": {"name": "a"}, "spec": spec});

    let flavor = object("v1beta2", "ResourceFlavor", json!({"nodeLabels": {"no key": "x"}}));
    let defaulted = server.mutated("/mutate-kueue-x-k8s-io-v1beta2-resourceflavor", "", flavor.clone()).await;
    assert_eq!(defaulted["metadata"]["finalizers"], json!(["kueue.x-k8s.io/resource-in-use"]));
    let response = server.review("/validate-kueue-x-k8s-io-v1beta2-resourceflavor", json!({"object": flavor})).await;
    assert_eq!(response["status"]["code"], 422);

    let convert = |objects: Vec<Value>| {
        server.review("/convert", json!({"desiredAPIVersion": "kueue.x-k8s.io/v1beta2", "objects": objects}))
    };
    for count in [1, 3000] {
        let response = convert(vec![object("v1beta1", "ClusterQueue", json!({"cohort": "all"})); count]).await;
        assert_eq!(response["result"]["status"], "Success");
        assert_eq!(
            response["convertedObjects"],
            json!(vec![object("v1beta2", "ClusterQueue", json!({"cohortName": "all"})); count])
        );
    }
    let batch = ["v1beta1", "v9"].map(|version| object(version, "ClusterQueue", json!({})));
    let response = convert(batch.into()).await;
    assert_eq!((&response["result"]["status"], &response["convertedObjects"]), (&json!("Failure"), &json!([])));
}

#[tokio::test]
async fn layered_slices_survive_a_client_that_knows_only_v1beta1() {
    let server = Server::start("").await;
    let convert = async |object: &Value, version: &str| {
        let request = json!({"desiredAPIVersion": format!("kueue.x-k8s.io/{version}"), "objects": [object]});
        server.review("/convert", request).await["convertedObjects"][0].take()
    };
    let request = json!({"podsetSliceRequiredTopologyConstraints": [{"topology": "rack", "size": 2}]});
    let spec = json!({"podSets": [{"name": "main", "topologyRequest": request}]});
    let stored =
        json!({"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "Workload", "metadata": {"name": "a"}, "spec": spec});
    let shown = convert(&stored, "v1beta1").await;
    // The API server would prune them from here.
    assert_eq!(shown["spec"]["podSets"][0]["topologyRequest"], json!({}));
    assert_eq!(convert(&shown, "v1beta2").await, stored);
}

#[tokio::test]
async fn a_job_waits_for_the_view_and_shutdown_waits_for_the_job() {
    let server = Server::start("").await;
    server.view.loading.store(true, Ordering::SeqCst);
    let (created, ()) = tokio::join!(server.mutated("/mutate-batch-v1-job", "team", job(None, false)), async {
        server.view.asked.notified().await;
        server.shutdown.cancel();
        server.view.asked.notified().await;
        assert!(!server.task.is_finished());
        server.view.loading.store(false, Ordering::SeqCst);
    });
    assert_eq!(created, job(Some("default"), true));
    server.task.await.unwrap();
}

#[tokio::test]
async fn a_request_that_cannot_be_reviewed_gets_an_http_error() {
    let server = Server::start("").await;
    let unreadable = json!({"request": {"uid": "1", "namespace": "unreadable", "object": job(None, false)}});
    for http2 in [false, true] {
        assert_eq!(server.post(http2, "/mutate--v1-pod", String::new()).await.0, 404);
        assert_eq!(server.post(http2, "/convert", "{}".into()).await.0, 400);
        let nested = format!(r#"{{"request": {{"uid": "1", "object": {}"#, "[".repeat(5000));
        assert_eq!(server.post(http2, "/mutate-batch-v1-job", nested).await.0, 400);
        assert_eq!(server.post(http2, "/mutate-batch-v1-job", unreadable.to_string()).await.0, 503);
    }
    let refusal = server.post(true, "/mutate-batch-v1-job", " ".repeat((8 << 20) + 1)).await;
    assert_eq!(refusal, (413, "the body may be at most 8 MiB".into()));
    let without_jobs = Server::start("integrations: {frameworks: [pod]}").await;
    assert_eq!(without_jobs.post(true, "/mutate-batch-v1-job", String::new()).await.0, 404);
}

#[tokio::test]
async fn a_busy_port_is_one_sentence() {
    let taken = any_port().await;
    let port = taken.local_addr().port();
    let error = Listener::bind(&BindAddress { host: "127.0.0.1".into(), port }).await.unwrap_err();
    assert_eq!(
        error.to_string(),
        format!("cannot listen on 127.0.0.1:{port}, because another program is using that port")
    );
}

#[test]
fn certificates_and_tls_settings_are_checked_at_start_up() {
    let folder = tempfile::tempdir().unwrap();
    let generate = || Certificate::generate(&["localhost".to_owned()]);
    let (own, other) = (generate().unwrap(), generate().unwrap());
    let start = |config: &str| {
        let certificate = CertificateFiles::open(folder.path()).map_err(|error| error.to_string())?.certificate();
        WebhookServer::new(&config::parse(config).unwrap(), &certificate, Arc::new(View::default()))
            .map(drop)
            .map_err(|error| error.to_string())
    };
    assert!(start("").unwrap_err().contains("tls.crt"));
    std::fs::write(folder.path().join("tls.crt"), own.chain).unwrap();
    for (key, expected) in
        [("not a key", "tls.key holds no private key"), (&other.key, "tls.key is not the key of tls.crt")]
    {
        std::fs::write(folder.path().join("tls.key"), key).unwrap();
        assert!(start("").unwrap_err().contains(expected));
    }
    std::fs::write(folder.path().join("tls.key"), own.key).unwrap();
    assert_eq!(start("tls: {minVersion: VersionTLS13, curvePreferences: [4588, 29]}"), Ok(()));
    assert_eq!(start("tls: {cipherSuites: [TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256]}"), Ok(()));
    assert!(start("tls: {curvePreferences: [25]}").unwrap_err().contains("tls.curvePreferences"));
}

#[tokio::test]
async fn a_child_of_a_managed_parent_is_left_alone() {
    let config = "integrations: {frameworks: [batch/job, pod], externalFrameworks: [Render.v1.example.com]}";
    let server = Server::start(config).await;
    for (api_version, kind, name, is_held) in [
        ("batch/v1", "Job", "queued", false),
        ("example.com/v1", "Render", "queued", false),
        ("apps/v1", "ReplicaSet", "of-queued", false),
        ("batch/v1", "Job", "unqueued", true),
        ("batch/v1", "Job", "gone", true),
        ("batch/v1", "Job", "recreated", true),
        ("batch", "Job", "queued", true),
        ("example.com/v2", "Render", "queued", true),
        ("apps/v1", "Deployment", "queued", true),
        ("batch/v1", "CronJob", "of-queued", true),
    ] {
        let metadata = json!({"labels": {QUEUE: "main"}, "ownerReferences": owned_by(api_version, kind, name)});
        let child = json!({"metadata": metadata, "spec": {}});
        for path in ["/mutate-batch-v1-job", "/mutate--v1-pod"] {
            let mutated = server.mutated(path, "team", child.clone()).await;
            assert_eq!(mutated != child, is_held, "{path} under {api_version} {kind} {name}");
        }
    }
}

#[tokio::test]
async fn owners_are_read_only_when_they_matter_and_never_guessed() {
    let server = Server::start("integrations: {frameworks: [batch/job, pod]}").await;
    let pod = |owner| json!({"metadata": {"ownerReferences": owned_by("batch/v1", "Job", owner)}});
    let reads = || server.view.owner_reads.load(Ordering::SeqCst);
    assert_eq!((server.mutated("/mutate--v1-pod", "plain", pod("unreadable")).await, reads()), (pod("unreadable"), 0));

    let response = server.review("/mutate--v1-pod", json!({"namespace": "team", "object": pod("own-owner")})).await;
    assert_eq!(response["status"]["details"]["causes"][0]["field"], "metadata.ownerReferences");
    assert!(reads() < kuota_jobs::MAX_ANCESTORS, "an owner that was just read is remembered");

    let review = json!({"request": {"uid": "1", "namespace": "team", "object": pod("unreadable")}});
    let (status, body) = server.post(true, "/mutate--v1-pod", review.to_string()).await;
    assert!(status == 503 && body.contains("Job \"unreadable\""), "{status} {body}");
}
