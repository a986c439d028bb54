//! Faults of the manager, of the network and of credentials.

use kuota_sandbox::Signal;
use serde_json::json;

use super::relay::Network;
use super::rig::Fleet;
use super::rig::Worker::{East, West};
use super::team::{ALL, check, yaml};
use crate::cluster::{CONTROLLER, reserve_port};
use crate::frameworks::condition;

/// Leaves the manager stopped, and the jobs' Workloads admitted by both workers.
async fn admit_in_both(fleet: &mut Fleet, id: &str) {
    let team = fleet.team(id).settle(&[]).await.submit().await;
    for worker in [East, West] {
        team.expect_in(worker, condition("QuotaReserved", "False")).await;
    }
    fleet.manager.signal(CONTROLLER, Signal::STOP).expect("it runs");
    for worker in [East, West] {
        fleet.team(id).set_room(worker, true).await;
        fleet.team(id).expect_in(worker, condition("Admitted", "True")).await;
    }
}

/// Each job runs once, in whichever worker the manager has chosen for it.
async fn finish_in_either(fleet: &Fleet, id: &str) {
    fleet.team(id).expect(condition("Admitted", "True")).await;
    let path = format!("/apis/{}/namespaces/{id}/workloads", kuota_sandbox::KUEUE);
    let workloads = fleet.manager.api().get(&path).await.expect("a list");
    for job in ALL.chunks(1) {
        let mut workloads = workloads["items"].as_array().into_iter().flatten();
        let own = workloads.find(|it| crate::scenario::mismatch(&job[0].workload()["where"], it).is_none());
        let worker = if own.expect("its Workload")["status"]["clusterName"] == "east" { East } else { West };
        fleet.team(id).only(job).runs_only_in(worker).await;
        fleet.team(id).only(job).finish_in(worker).await;
    }
    fleet.team(id).was_never_evicted().await;
}

pub async fn of_two_workers_that_admit_at_once_one_gets_the_job(fleet: &mut Fleet) {
    admit_in_both(fleet, "race").await;
    fleet.manager.signal(CONTROLLER, Signal::CONT).expect("it runs");
    finish_in_either(fleet, "race").await;
}

/// A webhook of east that nobody answers keeps the jobs from being created there.
const OBSTRUCTION: &str = "
- create:
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata: {name: obstruction}
    webhooks:
    - name: obstruction.example.org
      clientConfig: {url: 'https://127.0.0.1:PORT'}
      namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: chosen}}
      rules: [{apiGroups: ['*'], apiVersions: ['*'], operations: [CREATE], resources: [jobs, jobsets, pods]}]
      sideEffects: None
      admissionReviewVersions: [v1]
";

/// It is killed at three points: before it has chosen a worker, after that, and while the jobs run.
pub async fn a_manager_that_is_killed_before_the_job_is_sent_loses_none(fleet: &mut Fleet) {
    let (port, _unanswered) = reserve_port();
    fleet.team("default").abroad(East, yaml(&OBSTRUCTION.replace("PORT", &port.to_string()))).await;
    fleet.team("running").settle(&[West]).await.submit().await.runs_only_in(West).await;
    let chosen = fleet.team("chosen").settle(&[East]).await.submit().await;
    chosen.expect(check("Pending", "^east: cannot be sent the job yet: .*obstruction")).await;
    chosen.expect(json!({"status": {"clusterName": "east"}})).await;
    chosen.set_room(West, true).await;
    admit_in_both(fleet, "unchosen").await;

    fleet.manager.kill(CONTROLLER).expect("it runs");
    let obstruction =
        "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, name: obstruction}";
    fleet.team("default").abroad(East, yaml(&format!("- delete: {obstruction}"))).await;
    fleet.team("chosen").has_no_job_in(East).await;
    fleet.team("running").end_in(West).await;
    fleet.restart_manager(json!({})).await;

    fleet.team("running").has_succeeded().await;
    fleet.team("chosen").runs_only_in(East).await;
    finish_in_either(fleet, "chosen").await;
    finish_in_either(fleet, "unchosen").await;
    fleet.team("running").has_left(West).await;
}

const SECOND_ACCOUNT: &str = "
- create: [{apiVersion: v1, kind: ServiceAccount, metadata: {name: second, namespace: kueue-system}}]
- patch: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, name: multikueue}
  with: {subjects: [{kind: ServiceAccount, name: second, namespace: kueue-system}]}
";

/// The old account loses its rights before the manager is given the new one.
pub async fn a_rotated_credential_is_taken_up(fleet: &Fleet) {
    let rotate = async |id, worker| {
        let team = fleet.team(id).settle(&[worker]).await.submit().await;
        team.runs_in(worker).await;
        team.abroad(worker, yaml(SECOND_ACCOUNT)).await;
        team.end_in(worker).await;
        fleet.give_credential(worker, "second").await;
        team.has_succeeded().await;
        // Only the new account may delete them.
        team.has_left(worker).await;
        team.was_never_evicted().await;
    };
    tokio::join!(rotate("rotated-secret", East), rotate("rotated-file", West));
}

pub async fn a_short_outage_moves_nothing_and_delays_no_other_worker(fleet: &Fleet) {
    let team = fleet.team("outage").settle(&[East]).await.submit().await;
    team.runs_only_in(East).await;
    team.set_room(West, true).await;
    let bystander = fleet.team("bystander").settle(&[East, West]).await;

    // The manager cannot know yet that east will not answer.
    fleet.relay(East).set(Network::Silent);
    bystander.submit().await.runs_in(West).await;
    bystander.finish_in(West).await;
    fleet.relay(East).set(Network::Cut);
    fleet.await_connection(East, "ClientConnectionFailed").await;
    team.expect(check("Ready", "^east: has it, and is out of reach .* 15m")).await;
    let (ended, running) = (team.only(&ALL[..1]), team.only(&ALL[1..]));
    ended.end_in(East).await;

    fleet.relay(East).set(Network::Whole);
    ended.has_succeeded().await;
    running.runs_only_in(East).await;
    running.finish_in(East).await;
    team.was_never_evicted().await;
    bystander.has_left(East).await;
}

pub async fn a_lost_worker_gives_up_its_jobs_when_it_returns(fleet: &mut Fleet) {
    let team = fleet.team("lost").settle(&[East]).await.submit().await;
    team.runs_only_in(East).await;
    team.set_room(West, true).await;
    fleet.relay(East).set(Network::Cut);
    fleet.restart_manager(json!({"workerLostTimeout": "3s"})).await;

    let team = fleet.team("lost");
    team.runs_in(West).await;
    team.expect(json!({"status": {"schedulingStats": {"evictions": [{"reason": "AdmissionCheck", "count": 1}]}}}))
        .await;
    team.expect_in(East, condition("Admitted", "True")).await;
    fleet.relay(East).set(Network::Whole);
    team.runs_only_in(West).await;
    team.finish_in(West).await;
}
