//! Explanations under a QueuePolicy.

use kuota_explain::Audience::{Admin, Tenant};
use kuota_explain::answer::Explanation;
use serde_json::{Value, json};

use crate::scene::{NOW, Scene, running, workload};

/// 10 CPUs, of which a job has had 6 for ten minutes.
fn under(mut spec: Value) -> Scene {
    let mut scene = Scene::new();
    scene.team("ours", "nominalQuota: 10", "preemption: {withinClusterQueue: LowerPriority}");
    spec["clusterQueues"] = json!(["ours"]);
    let policy =
        json!({"apiVersion": "kuota.dev/v1alpha1", "kind": "QueuePolicy", "metadata": {"name": "p"}, "spec": spec});
    scene.0.apply(&policy, "").expect("it is valid");
    scene.add(with(running("ours/old", 6, 10), "maximumExecutionTimeSeconds", 3600));
    scene
}

fn with(mut workload: Value, field: &str, value: i32) -> Value {
    workload["spec"][field] = value.into();
    workload
}

/// The reason of its last blocker, and in how many minutes that ends and the workload starts.
fn gist(answer: &Explanation) -> (&str, Option<i64>, Option<i64>) {
    let (last, minutes) =
        (answer.blockers.last().expect("a blocker"), |it: kuota_api::Time| (it.0.as_second() - NOW.seconds()) / 60);
    (&last.reason, last.until.map(minutes), answer.estimate.as_ref().and_then(|it| it.start).map(minutes))
}

#[test]
fn a_remedy_does_not_wait_for_a_declared_limit_to_end_a_run() {
    let answer = under(json!({})).add(workload("ours/next", 8, 1)).explain("ours/next", Tenant);
    assert_eq!(answer.remedies[0].message, "fits on spot if it had 4 pods");
}

#[test]
fn a_preemptor_is_told_when_its_victim_has_had_its_time_and_the_victim_how_long_it_is_safe() {
    let mut scene = under(json!({"minimumRunTime": {"withinQueueSeconds": 1800}}));
    let answer = scene.add(with(workload("ours/urgent", 8, 1), "priority", 9)).explain("ours/urgent", Tenant);
    assert_eq!(gist(&answer), ("MinimumRunTime", Some(20), Some(20)));
    assert_eq!(answer.remedies[0].message, "fits on spot if it had 4 pods");
    let terms = scene.explain("ours/old", Tenant).terms.unwrap().message;
    assert_eq!(
        terms,
        "safe from its own queue until 2030-01-01T12:20:00Z; stopped at 2030-01-01T12:50:00Z at the latest"
    );
}

#[test]
fn one_that_may_not_pass_a_reservation_is_told_the_limit_that_would_let_it() {
    let mut scene = under(json!({"backfill": {"reserveAfterSeconds": 60}, "executionTime": {"defaultSeconds": 7200}}));
    scene.add(workload("ours/large", 10, 5)).add(workload("ours/small", 2, 1));
    assert_eq!(gist(&scene.explain("ours/large", Admin)), ("AwaitingReservation", Some(50), Some(50)));
    let answer = scene.explain("ours/small", Admin);
    assert_eq!(gist(&answer), ("WouldDelayReservation", Some(50), Some(170)));
    assert_eq!(answer.remedies[0].message, "fits on spot if its maximum execution time were 49m");
}

#[test]
fn a_limit_above_the_ceiling_can_never_run() {
    let mut scene = under(json!({"executionTime": {"maximumSeconds": 7200}}));
    let answer =
        scene.add(with(workload("ours/long", 1, 1), "maximumExecutionTimeSeconds", 7201)).explain("ours/long", Admin);
    assert_eq!((answer.can_never_run, gist(&answer)), (true, ("ExecutionTimeTooLong", None, None)));
    assert_eq!(answer.remedies[0].message, "fits on spot if its maximum execution time were 2h");
}

#[test]
fn a_budget_that_will_run_out_first_puts_the_start_off_until_the_next_period() {
    let mut scene = under(json!({"budget": {"period": "Day", "hours": {"cpu": 2}}}));
    let answer = scene.add(workload("ours/next", 8, 1)).explain("ours/next", Admin);
    assert_eq!(gist(&answer), ("InsufficientQuota", None, Some(12 * 60)));
}
