//! Each rule of a QueuePolicy on a real API server, across a crash of the controller.

use serde_json::{Value, json};

use crate::cluster::{CONTROLLER, Cluster};
use crate::overview::{data, kuota};

const POLICY: &str = "apiVersion: kuota.dev/v1alpha1, kind: QueuePolicy";

/// A queue of 4 CPUs under a policy with this spec.
async fn under(spec: &str) -> Cluster {
    let mut cluster = Cluster::without_kuota().await;
    cluster.start_kuota(CONTROLLER, &json!({"leaderElection": {"leaderElect": false}})).await;
    let steps = format!(
        r#"
- create:
  - {{kind: Namespace, metadata: {{name: team}}}}
  - {{kind: ResourceFlavor, metadata: {{name: plain}}}}
  - {{kind: WorkloadPriorityClass, metadata: {{name: urgent}}, value: 9}}
  - kind: ClusterQueue
    metadata: {{name: main, labels: {{tier: shared}}}}
    spec:
      namespaceSelector: {{}}
      preemption: {{withinClusterQueue: LowerPriority}}
      resourceGroups: [{{coveredResources: [cpu], flavors: [{{name: plain, resources: [{{name: cpu, nominalQuota: 4}}]}}]}}]
  - {{kind: LocalQueue, metadata: {{name: main}}, spec: {{clusterQueue: main}}}}
  - {{{POLICY}, metadata: {{name: rules}}, spec: {{clusterQueues: [main], {spec}}}}}
- {{expect: {{{POLICY}, name: rules}}, match: {{status: {{clusterQueues: [main], conditions: [{{type: Active, status: "True"}}]}}}}}}
"#
    );
    cluster.play("team", &steps).await;
    cluster
}

fn submit(name: &str, cpus: u32, labels: &str) -> String {
    let pod = format!(
        "{{restartPolicy: Never, containers: [{{name: c, image: i, resources: {{requests: {{cpu: {cpus}}}}}}}]}}"
    );
    let metadata = format!("{{name: {name}, labels: {{kueue.x-k8s.io/queue-name: main, {labels}}}}}");
    format!("- create: [{{kind: Job, metadata: {metadata}, spec: {{template: {{spec: {pod}}}}}}}]\n")
}

fn limit(seconds: u32) -> String {
    format!("kueue.x-k8s.io/max-exec-time-seconds: '{seconds}'")
}

fn runs(name: &str) -> String {
    format!("- {{expect: {{kind: Job, name: {name}}}, match: {{spec: {{suspend: false}}}}}}\n")
}

fn waits(name: &str, why: &str) -> String {
    let status = format!("{{admission: null, conditions: [{{type: QuotaReserved, message: \"~{why}\"}}]}}");
    format!("- {{expect: {{kind: Workload, owner: {name}}}, match: {{status: {status}}}, stays: 1}}\n")
}

async fn crash(cluster: &mut Cluster) {
    cluster.kill(CONTROLLER).expect("it runs");
    cluster.restart(CONTROLLER).expect("it starts");
    cluster.await_controller(CONTROLLER).await.expect("it leads");
}

/// When a condition of a job's Workload last turned, in seconds.
async fn turned(cluster: &Cluster, job: &str, condition: &str) -> i64 {
    let all = cluster.api().get("/apis/kueue.x-k8s.io/v1beta2/workloads").await.expect("a list");
    let items = |list: &Value| list.as_array().cloned().unwrap_or_default().into_iter();
    let workload =
        items(&all["items"]).find(|it| it["metadata"]["ownerReferences"][0]["name"] == job).expect("a Workload");
    let condition = items(&workload["status"]["conditions"]).find(|it| it["type"] == condition).expect("a condition");
    let time = condition["lastTransitionTime"].as_str().unwrap_or_default();
    time.parse::<k8s_openapi::jiff::Timestamp>().expect("a time").as_second()
}

#[tokio::test]
async fn a_preemptor_waits_out_the_minimum_run_time_and_bad_or_rival_policies_are_told_so() {
    let mut cluster = under("minimumRunTime: {withinQueueSeconds: 20}").await;
    let urgent = submit("urgent", 4, "kueue.x-k8s.io/priority-class: urgent");
    cluster.play_all("team", &[submit("low", 4, ""), runs("low"), urgent, waits("urgent", "can preempt at 2")]).await;
    let started = turned(&cluster, "low", "Admitted").await;
    crash(&mut cluster).await;

    let refused = [
        ("executionTime: {defaultSeconds: 9, maximumSeconds: 8}", "spec.executionTime.defaultSeconds"),
        ("budget: {period: Year, hours: {cpu: 1}}", "spec.budget.period"),
        ("budget: {period: Day, hours: {cpu: -1}}", "spec.budget.hours.cpu"),
        ("budget: {period: Day, hours: {cpu: lots}}", "spec.budget.hours.cpu"),
        ("minimumRunTime: {reclaimSeconds: -1}", "spec.minimumRunTime.reclaimSeconds"),
    ];
    let create = |spec: &str| format!("create: [{{{POLICY}, metadata: {{name: rival}}, spec: {{{spec}}}}}]");
    let refused = refused.map(|(spec, field)| {
        format!("- {{{}, denied: '{field}'}}\n", create(&format!("clusterQueues: [main], {spec}")))
    });
    let rival = format!(
        "- {{{}, denied: spec.clusterQueues}}\n- {}\n\
         - {{expect: {{{POLICY}, name: rival}}, match: {{status: {{overruled: [{{clusterQueue: main, by: rules}}]}}}}}}\n",
        create(""),
        create("clusterQueueSelector: {matchLabels: {tier: shared}}"),
    );
    cluster.play_all("team", &[refused.concat(), rival, runs("urgent")]).await;
    assert!(turned(&cluster, "low", "Preempted").await >= started + 20);
}

#[tokio::test]
async fn a_reservation_lets_only_a_short_job_pass_and_is_kept_by_the_default_limit() {
    let mut cluster =
        under("backfill: {reserveAfterSeconds: 0}, executionTime: {defaultSeconds: 30, maximumSeconds: 600}").await;
    let large = [submit("large", 4, &limit(600)), waits("large", "has a reservation for 2")];
    cluster.play_all("team", &[submit("first", 2, ""), runs("first"), large.concat()]).await;
    crash(&mut cluster).await;
    let long = [submit("long", 1, &limit(300)), waits("long", "could delay another workload")];
    let endless = [submit("endless", 1, &limit(601)), waits("endless", "above the 10m")];
    cluster.play_all("team", &[submit("short", 1, &limit(4)), runs("short"), long.concat(), endless.concat()]).await;
    cluster.play_all("team", &[runs("large"), waits("long", ".")]).await;
}

#[tokio::test]
async fn a_spent_budget_outlives_its_workload_and_the_controller() {
    // Four CPUs spend it in two seconds.
    let mut cluster = under("budget: {period: Month, hours: {cpu: 2m}}").await;
    let second = [submit("second", 4, ""), waits("second", "has spent this month's budget of cpu")];
    cluster.play_all("team", &[submit("first", 4, ""), runs("first"), second.concat()]).await;
    let began = turned(&cluster, "first", "QuotaReserved").await;
    let gone = "- delete: {kind: Job, name: first}\n- {expect: {kind: Workload, owner: first}, match: {metadata: {finalizers: null}}}\n\
        - delete: {kind: Workload, owner: first}\n- sleep: 7\n";
    cluster.play("team", gone).await;
    let at_most = 4.0 * (k8s_openapi::jiff::Timestamp::now().as_second() - 6 - began) as f64 / 3600.0;
    let before = data(&cluster, "usage").await["items"].take();
    let hours = before[0]["hours"].as_f64().unwrap_or_default();
    assert!((0.002..=at_most).contains(&hours) && before[0]["budgetHours"] == 0.002, "{before}");

    crash(&mut cluster).await;
    cluster.play("team", &waits("second", "has spent")).await;
    assert_eq!(data(&cluster, "usage").await["items"], before);
    let csv = kuota(&cluster, "usage main -n team -o csv").await.output;
    assert!(csv.lines().nth(1).is_some_and(|row| row.starts_with("main,team,main,plain,cpu,")), "{csv}");

    let lenient =
        format!("- {{patch: {{{POLICY}, name: rules}}, with: {{spec: {{budget: {{whenSpent: Preemptible}}}}}}}}\n");
    let marked =
        "- {expect: {kind: Workload, owner: second}, match: {status: {conditions: [{type: kuota.dev/OverBudget}]}}}\n";
    cluster.play_all("team", &[lenient, runs("second"), marked.to_owned()]).await;
    crash(&mut cluster).await;
    let other = "- create: [{kind: LocalQueue, metadata: {name: other}, spec: {clusterQueue: main}}]\n".to_owned();
    let humble = submit("humble", 1, "").replace("name: main", "name: other");
    cluster.play_all("team", &[other, humble, runs("humble")]).await;
}
