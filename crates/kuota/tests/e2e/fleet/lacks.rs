//! Workers that cannot take a job.

use serde_json::json;

use super::rig::Worker::{East, West};
use super::rig::{Fleet, JOB_SETS};
use super::team::{ALL, Job, check, set_up};
use crate::crds;

pub async fn a_missing_crd_bars_only_its_kind(fleet: &mut Fleet) {
    let team = fleet.team("no-crd").settle(&[East]).await.submit().await;
    team.only(&[Job::Batch, Job::Group]).runs_only_in(East).await;
    let set = team.only(&[Job::Set]);
    set.expect(check("Pending", "^east: cannot take it: it has no CRD for .* JobSet\nwest: keeps it waiting")).await;
    set.abroad(East, json!([{"expect": Job::Set.workload(), "count": 0, "within": 0}])).await;

    crds::install(fleet.api(East), JOB_SETS.0, JOB_SETS.1, true).await;
    fleet.restart_builtin_controllers(East);
    let team = fleet.team("no-crd");
    team.runs_only_in(East).await;
    team.finish_in(East).await;
    team.was_never_evicted().await;
}

pub async fn a_worker_without_the_namespace_gets_the_job_once_it_has_it(fleet: &Fleet) {
    let team = fleet.team("no-namespace");
    team.settle_at_home().await;
    team.settle_in(West, false).await;
    team.submit().await;
    team.expect(check("Pending", "^east: cannot take it: namespaces \"no-namespace\" not found\n")).await;
    team.settle_in(East, true).await;
    team.runs_only_in(East).await;
    team.finish_in(East).await;
}

pub async fn a_worker_without_the_queue_is_passed_over(fleet: &Fleet) {
    let team = fleet.team("no-queue");
    team.settle_at_home().await;
    team.settle_in(West, false).await;
    team.abroad(East, json!([{"create": [set_up(true)[0]]}])).await;
    team.submit().await;
    team.expect(check("Pending", "^east: keeps it waiting: LocalQueue main ")).await;
    team.set_room(West, true).await;
    team.runs_only_in(West).await;
    team.finish_in(West).await;
}

pub async fn a_job_of_the_same_name_is_left_alone(fleet: &Fleet) {
    let team = fleet.team("namesake").settle(&[East]).await;
    let mut namesakes: Vec<_> = ALL.iter().map(|job| job.objects().remove(0)).collect();
    for namesake in &mut namesakes {
        namesake["metadata"] = json!({"name": namesake["metadata"]["name"], "labels": {"whose": "theirs"}});
    }
    team.abroad(East, json!([{"create": namesakes}])).await;
    team.submit().await;
    team.expect(check("Pending", "^east: cannot take it: it has a .* that this manager did not send\n")).await;
    team.set_room(West, true).await;
    team.runs_only_in(West).await;
    team.finish_in(West).await;

    let untouched =
        json!({"metadata": {"labels": {"$exactly": {"whose": "theirs"}}, "generation": 1, "deletionTimestamp": null}});
    let target = |it: &serde_json::Value| json!({"apiVersion": it["apiVersion"], "kind": it["kind"], "name": it["metadata"]["name"]});
    team.abroad(
        East,
        namesakes.iter().map(|it| json!({"expect": target(it), "match": untouched, "within": 0})).collect(),
    )
    .await;
}
