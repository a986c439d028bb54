//! The kinds of job besides those that the other cases use.

use futures::future::join_all;
use serde_json::{Value, json};

use super::rig::Fleet;
use super::rig::Worker::West;
use super::team::{Job, Team, check, yaml};
use crate::frameworks::{Case, Example, condition, targets};

async fn create(team: Team<'_>, example: &Example) -> Value {
    example.create_referents(team.fleet.api(West)).await;
    example.create(team.fleet.manager.api()).await
}

pub async fn every_framework_is_sent_and_its_status_comes_back(fleet: &Fleet) {
    let team = fleet.team("frameworks").settle(&[West]).await;
    // A SparkApplication has no managedBy.
    let cases = Case::all().into_iter().filter(|case| case.file != "sparkapplication");
    let trips = cases.map(async |case| {
        let [job, workload] = targets(&create(team, &Example::read(&case.file)).await);
        let active = json!({"status": case.active});
        team.at_home(json!([{"expect": workload, "match": check("Ready", "west: runs it")}])).await;
        let copy = json!({"kind": "Workload", "owner": job["name"]});
        team.abroad(West, json!([{"expect": copy, "count": 1, "match": condition("Admitted", "True")}])).await;
        team.abroad(West, json!([{"patch": job, "status": active}])).await;
        team.at_home(json!([{"expect": workload, "match": condition("PodsReady", "True")}])).await;
        if let Some(done) = case.done {
            team.abroad(West, json!([{"patch": job, "status": {"status": done}}])).await;
            team.at_home(json!([{"expect": workload, "match": condition("Finished", "True")}])).await;
        } else {
            team.at_home(json!([{"delete": job}])).await;
        }
        team.abroad(West, json!([{"expect": copy, "count": 0}])).await;
    });
    tokio::join!(join_all(trips), sets_are_sent_whole(team));
}

async fn sets_are_sent_whole(team: Team<'_>) {
    let [store, _] = targets(&create(team, &Example::read("statefulset")).await);
    let [model, groups] = targets(&create(team, &Example::read("leaderworkerset")).await);
    let pods = json!({"kind": "Pod", "owner": "store"});
    let ungated = json!({"spec": {"schedulingGates": {"$exactly": []}}});
    team.abroad(West, json!([{"expect": pods, "match": ungated}, {"expect": model}])).await;
    let gated = json!({"spec": {"schedulingGates": [{"name": "kueue.x-k8s.io/admission"}]}});
    let sent = |count: u8| json!({"expect": groups, "count": count, "match": check("Ready", "west: runs it")});
    let growth = json!({"patch": model, "with": {"spec": {"replicas": 3}}});
    team.at_home(json!([{"expect": pods, "match": gated}, sent(2), growth, sent(3), {"delete": store}])).await;
    team.abroad(West, json!([{"expect": model, "match": {"spec": {"replicas": 3}}}, {"expect": pods, "count": 0}]))
        .await;
}

/// The pod is one that a Deployment would make.
const SINGLE_POD: &str = "
- create:
  - kind: Pod
    metadata: {name: single, labels: {kueue.x-k8s.io/queue-name: main}}
    spec: {containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]}
";

pub async fn a_single_pod_is_sent(fleet: &Fleet) {
    let team = fleet.team("single").settle(&[West]).await;
    team.at_home(yaml(SINGLE_POD)).await;
    let (pod, failed) = (json!({"kind": "Pod"}), json!({"status": {"phase": "Failed"}}));
    let ungated = json!({"spec": {"schedulingGates": {"$exactly": []}}});
    team.abroad(West, json!([{"expect": pod, "match": ungated}, {"patch": pod, "status": failed}])).await;
    let finished = json!({"status": {"conditions": [{"type": "Finished", "reason": "Failed"}]}});
    team.at_home(json!([{"expect": pod, "match": failed}, {"expect": {"kind": "Workload"}, "match": finished}])).await;
    team.abroad(West, json!([{"expect": pod, "count": 0}])).await;
}

pub async fn an_elastic_job_grows_in_its_worker(fleet: &Fleet) {
    let team = fleet.team("elastic").settle(&[West]).await;
    let mut job = Job::Batch.objects().remove(0);
    job["metadata"]["labels"]["kueue.x-k8s.io/queue-name"] = "main".into();
    job["metadata"]["annotations"] = json!({"kueue.x-k8s.io/elastic-job": "true"});
    (job["spec"]["parallelism"], job["spec"]["completions"]) = (1.into(), 10.into());
    team.at_home(json!([{"create": [job]}])).await;
    let running = json!({"kind": "Pod", "where": {"spec": {"schedulingGates": {"$exactly": []}}}});
    for size in [1, 3, 2] {
        team.at_home(json!([{"patch": Job::Batch.target(), "with": {"spec": {"parallelism": size}}}])).await;
        team.abroad(West, json!([{"expect": running, "count": size}])).await;
        team.at_home(json!([{"expect": Job::Batch.target(), "match": {"status": {"active": size}}}])).await;
    }
    team.abroad(
        West,
        json!([{"expect": {"kind": "Workload"}, "count": 1, "match": {"spec": {"podSets": [{"count": 2}]}}}]),
    )
    .await;
    team.only(&[Job::Batch]).at_home(json!([{"delete": Job::Batch.target()}])).await;
    team.only(&[Job::Batch]).has_left(West).await;
}
