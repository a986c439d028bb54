//! `kuota top` and `kuota diff`, on the example `quota-change`.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Stdio;
use std::time::Duration;

use kuota_sandbox::{KUEUE, Program};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};
use tokio::time::{Instant, sleep, timeout};

use crate::cluster::{Cluster, programs};
use crate::{KUOTA, repository};

const PATIENCE: Duration = Duration::from_secs(120);
const PROPOSAL: &str = "after/new-quotas.yaml";

pub struct Said {
    is_success: bool,
    pub output: String,
    errors: String,
}

/// Runs in the example's folder.
fn command(cluster: &Cluster, program: impl AsRef<std::ffi::OsStr>, arguments: &str) -> Command {
    let mut command = Command::new(program);
    command.args(arguments.split(' ')).current_dir(repository("examples/quota-change")).kill_on_drop(true);
    command.env("KUBECONFIG", cluster.kubeconfig()).env("KUBECACHEDIR", cluster.folder().join("kubectl-cache"));
    command
}

async fn said(mut command: Command) -> Said {
    let ended = timeout(PATIENCE, command.output()).await.expect("it ends").expect("it can be started");
    let [output, errors] = [ended.stdout, ended.stderr].map(|bytes| String::from_utf8(bytes).expect("text"));
    Said { is_success: ended.status.success(), output, errors }
}

async fn kubectl(cluster: &Cluster, arguments: &str) {
    let said = said(command(cluster, programs().await.path(Program::Kubectl), arguments)).await;
    assert!(said.is_success, "kubectl {arguments}: {}", said.errors);
}

pub async fn kuota(cluster: &Cluster, arguments: &str) -> Said {
    said(command(cluster, KUOTA, arguments)).await
}

/// Null after a failure.
pub async fn data(cluster: &Cluster, arguments: &str) -> Value {
    serde_json::from_str(&kuota(cluster, &format!("{arguments} -o json")).await.output).unwrap_or_default()
}

/// Waits until the two sides are equal.
async fn until_equal<T: PartialEq + std::fmt::Debug>(sides: impl AsyncFn() -> (T, T)) {
    let deadline = Instant::now() + PATIENCE;
    loop {
        let (left, right) = sides().await;
        if left == right {
            return;
        }
        assert!(Instant::now() < deadline, "{left:#?}\nis not\n{right:#?}");
        sleep(Duration::from_millis(250)).await;
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

async fn list(cluster: &Cluster, plural: &str) -> Vec<Value> {
    items(&cluster.api().get(&format!("/apis/{KUEUE}/{plural}")).await.expect("a list")["items"]).to_vec()
}

/// The names of the Jobs whose Workloads have a condition of this type and status.
async fn jobs_where(cluster: &Cluster, kind: &str, status: &str) -> BTreeSet<String> {
    let holds = |workload: &&Value| {
        items(&workload["status"]["conditions"]).iter().any(|it| it["type"] == kind && it["status"] == status)
    };
    let workloads = list(cluster, "workloads").await;
    workloads
        .iter()
        .filter(holds)
        .filter_map(|it| Some(it["metadata"]["ownerReferences"][0]["name"].as_str()?.to_owned()))
        .collect()
}

async fn await_jobs(cluster: &Cluster, kind: &str, status: &str, names: &BTreeSet<String>) {
    until_equal(async || (jobs_where(cluster, kind, status).await, names.clone())).await;
}

fn set<const N: usize>(names: [&str; N]) -> BTreeSet<String> {
    names.map(str::to_owned).into()
}

/// Everything about the stored objects that a write by anyone but the controller would change.
async fn fingerprint(cluster: &Cluster) -> Vec<Value> {
    let mut marks = Vec::new();
    for plural in ["resourceflavors", "clusterqueues", "cohorts", "localqueues", "workloads"] {
        for object in list(cluster, plural).await {
            let metadata = ["uid", "generation", "labels", "annotations"].map(|field| &object["metadata"][field]);
            marks.push(json!([metadata, object["spec"], object["status"]["admission"]]));
        }
    }
    marks
}

/// Each ClusterQueue's counts and share, and what it uses and borrows: as `top` has them, and as its status does.
async fn top_and_statuses(cluster: &Cluster, top: &Value) -> (BTreeMap<String, Value>, BTreeMap<String, Value>) {
    let counts = |of: &Value| {
        json!(["pendingWorkloads", "reservingWorkloads", "admittedWorkloads"].map(|key| of[key].as_u64().unwrap_or(0)))
    };
    let shown = items(&top["items"]).iter().filter(|member| member["kind"] == "ClusterQueue").map(|queue| {
        let quotas =
            items(&queue["quotas"]).iter().map(|it| json!([it["flavor"], it["resource"], it["used"], it["borrowed"]]));
        (queue["name"].to_string(), json!([counts(queue), queue["weightedShare"], quotas.collect::<Value>()]))
    });
    let stated = list(cluster, "clusterqueues").await.into_iter().map(|queue| {
        let quotas = items(&queue["status"]["flavorsReservation"]).iter().flat_map(|flavor| {
            items(&flavor["resources"])
                .iter()
                .map(|it| json!([flavor["name"], it["name"], it["total"], it["borrowed"]]))
        });
        (
            queue["metadata"]["name"].to_string(),
            json!([
                counts(&queue["status"]),
                queue["status"]["fairSharing"]["weightedShare"],
                quotas.collect::<Value>()
            ]),
        )
    });
    (shown.collect(), stated.collect())
}

async fn await_top_to_match_statuses(cluster: &Cluster, arguments: &str) {
    until_equal(async || top_and_statuses(cluster, &data(cluster, arguments).await).await).await;
}

struct Watch {
    lines: Lines<BufReader<ChildStdout>>,
    _child: Child,
}

impl Watch {
    fn start(cluster: &Cluster, arguments: &str) -> Self {
        let mut child = command(cluster, KUOTA, arguments).stdout(Stdio::piped()).spawn().expect("kuota starts");
        Self { lines: BufReader::new(child.stdout.take().expect("piped")).lines(), _child: child }
    }

    async fn until(&mut self, is_awaited: impl Fn(&Value) -> bool) {
        let mut text = String::new();
        loop {
            let line = timeout(PATIENCE, self.lines.next_line()).await.expect("the awaited frame comes");
            text += &line.expect("text").expect("it goes on");
            if let Ok(frame) = serde_json::from_str(&text) {
                if is_awaited(&frame) {
                    return;
                }
                println!("{}", std::mem::take(&mut text));
            }
        }
    }
}

async fn grant(cluster: &mut Cluster, user: &str, rules: &str) {
    let api = "apiVersion: rbac.authorization.k8s.io/v1";
    let group = "apiGroup: rbac.authorization.k8s.io";
    let binding = format!(
        "roleRef: {{{group}, kind: ClusterRole, name: {user}}}, subjects: [{{{group}, kind: User, name: {user}}}]"
    );
    let steps = format!(
        "- create:
  - {{{api}, kind: ClusterRole, metadata: {{name: {user}}}, rules: [{rules}]}}
  - {{{api}, kind: ClusterRoleBinding, metadata: {{name: {user}}}, {binding}}}"
    );
    cluster.play("default", &steps).await;
}

#[tokio::test]
async fn what_diff_predicts_is_what_happens_and_top_shows_it() {
    let mut cluster = Cluster::start(
        &json!({"fairSharing": {"preemptionStrategies": ["LessThanOrEqualToFinalShare", "LessThanInitialShare"]}}),
    )
    .await;
    grant(&mut cluster, "reader", "{apiGroups: ['*'], resources: ['*'], verbs: [get, list, watch]}").await;
    grant(&mut cluster, "guest", "{apiGroups: [kueue.x-k8s.io], resources: [clusterqueues], verbs: [list]}").await;
    kubectl(&cluster, "apply -f before/cluster.yaml -f before/running.yaml").await;
    let running = set(["pretrain", "sweep", "tune"]);
    await_jobs(&cluster, "Admitted", "True", &running).await;
    kubectl(&cluster, "apply -f before/waiting.yaml").await;
    await_jobs(&cluster, "QuotaReserved", "False", &set(["align", "decode", "scale-up"])).await;
    await_top_to_match_statuses(&cluster, "top --as reader").await;

    let untouched = fingerprint(&cluster).await;
    let diff = data(&cluster, &format!("diff -f {PROPOSAL}")).await;
    let named = |diff: &Value, list: &str| -> BTreeSet<String> {
        items(&diff[list]).iter().filter_map(|it| Some(it["job"]["name"].as_str()?.to_owned())).collect()
    };
    let lists = |diff: &Value| ["starts", "evictions", "neverFit"].map(|list| named(diff, list));
    assert_eq!(lists(&diff), [set(["decode"]), set(["sweep"]), set(["scale-up"])], "{diff:#}");
    assert_eq!(diff["evictions"][0]["preemptedBy"]["name"], "decode");
    assert_eq!(lists(&data(&cluster, &format!("diff -f {PROPOSAL} --as reader")).await), lists(&diff));
    assert_eq!(fingerprint(&cluster).await, untouched);

    // Once it has started, a watch needs no right to list.
    let mut watch = Watch::start(&cluster, "top --watch -o json --as reader");
    watch.until(|_| true).await;
    let rules = "{rules: [{apiGroups: ['*'], resources: ['*'], verbs: [watch]}]}";
    let role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, name: reader}";
    cluster.play("default", &format!("- {{patch: {role}, with: {rules}}}")).await;
    until_equal(async || (kuota(&cluster, "top --as reader").await.is_success, false)).await;

    kubectl(&cluster, &format!("apply -f {PROPOSAL}")).await;
    let [starts, evictions, _] = lists(&diff);
    await_jobs(&cluster, "Admitted", "True", &(&(&running - &evictions) | &starts)).await;
    await_jobs(&cluster, "Preempted", "True", &evictions).await;
    await_top_to_match_statuses(&cluster, "top").await;
    let again = kuota(&cluster, &format!("diff -f {PROPOSAL}")).await;
    assert_eq!(again.output, "Nothing that bears on quota would change.\n");

    // With pretrain gone, sweep runs again and align borrows.
    kubectl(&cluster, "delete job -n vision pretrain --wait=false").await;
    await_jobs(&cluster, "Admitted", "True", &set(["align", "decode", "sweep", "tune"])).await;
    await_top_to_match_statuses(&cluster, "top").await;
    let quotas = |top: &Value| items(&top["items"]).iter().map(|member| member["quotas"].clone()).collect::<Vec<_>>();
    let top = data(&cluster, "top").await;
    assert_eq!([&top["items"][1]["quotas"][0]["borrowed"], &top["items"][2]["quotas"][0]["lent"]], ["4", "4"]);
    watch.until(|frame| quotas(frame) == quotas(&top)).await;

    await_top_to_match_statuses(&cluster, "top --as guest").await;
    let guest = kuota(&cluster, "top --as guest").await;
    assert!(guest.errors.contains("cannot read workloads: you may not list them"), "{}", guest.errors);
    assert!(!guest.output.contains("inactive"), "{}", guest.output);
    let refused = kuota(&cluster, &format!("diff -f {PROPOSAL} --as guest")).await;
    let complaint = "kuota: nothing can be predicted without the right to list the cluster's Workloads\n";
    assert_eq!((refused.is_success, refused.errors.as_str()), (false, complaint));

    notices_name_what_is_assumed_or_not_modelled(&mut cluster).await;
}

async fn notices_name_what_is_assumed_or_not_modelled(cluster: &mut Cluster) {
    let arguments = format!("diff -f {PROPOSAL}");
    let errors = kuota(cluster, &arguments).await.errors;
    assert!(
        errors.contains("Configuration is not stored in the cluster, so the defaults are assumed; fair sharing is"),
        "{errors}"
    );
    let steps = r#"
- create:
  - {kind: AdmissionCheck, metadata: {name: abroad}, spec: {controllerName: kueue.x-k8s.io/multikueue}}
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: kueue-manager-config, namespace: kueue-system}
    data:
      controller_manager_config.yaml: |
        apiVersion: config.kueue.x-k8s.io/v1beta2
        kind: Configuration
        fairSharing: {preemptionStrategies: [LessThanInitialShare]}
        multiKueue: {origin: elsewhere}
"#;
    cluster.play("default", steps).await;
    let expected = "Warning: the room of worker clusters is not known, so a job that is sent to one is taken to start \
        as soon as it has quota here\n";
    assert_eq!(kuota(cluster, &arguments).await.errors, expected);
}
