//! What has happened.

use std::time::Duration;

use kuota_lifecycle::record::{Body, Check, CheckRule, CheckState, Kind};
use kuota_lifecycle::{Action, Outcome, PodsReadySettings, Request, Settings};
use kuota_simulator::cluster::{JOB, objects};

use super::measuring_all;
use crate::scene::{Scene, key, seconds};

fn waiting_for_pods() -> Scene {
    let settings = PodsReadySettings {
        timeout: seconds(100),
        recovery_timeout: None,
        block_admission: false,
        requeue_at_back: true,
        retry_limit: Some(2),
        backoff_base: seconds(10),
        backoff_max: seconds(10),
    };
    Scene::with(Settings { pods_ready: Some(settings), ..measuring_all() })
}

#[test]
fn each_wait_of_a_workload_is_measured_from_its_own_start() {
    let mut scene = waiting_for_pods();
    scene.submit_urgent("first", 4);
    scene.apply(
        "budget",
        Body::Check(Check { controller: "example.org/checks".into(), active: true, ..Check::default() }),
    );
    scene.edit_queue("main", |queue| queue.checks = vec![CheckRule { check: "budget".into(), on_flavors: Vec::new() }]);
    scene.submit("job", 4);
    scene.pass(Duration::from_millis(30_500));
    scene.finish("first");
    scene.pass(Duration::from_millis(11_500));
    let workload = scene.workload_key("job");
    scene.cluster.answer_check(workload, "budget", |check| check.state = CheckState::Ready).unwrap();
    scene.wait(7);
    scene.run_pods("job");
    let scrape = scene.scrape();
    scrape.shows(
        "quota_reserved_workloads_total{cluster_queue=main,priority_class=} 1
         quota_reserved_wait_time_seconds_sum{cluster_queue=main,priority_class=} 30.5
         admission_wait_time_seconds_sum{cluster_queue=main,priority_class=} 42
         admission_wait_time_seconds_bucket{cluster_queue=main,priority_class=,le=40} 0
         admission_wait_time_seconds_bucket{cluster_queue=main,priority_class=,le=80} 1
         admission_wait_time_seconds_bucket{cluster_queue=main,priority_class=,le=40960} 1
         local_queue_admission_wait_time_seconds_bucket{name=main,namespace=team,priority_class=,le=10240} 1
         local_queue_admission_wait_time_seconds_bucket{name=main,namespace=team,priority_class=,le=20480} absent
         admission_checks_wait_time_seconds_sum{cluster_queue=main,priority_class=} 12
         admission_checks_wait_time_seconds_count{cluster_queue=main,priority_class=high} absent
         ready_wait_time_seconds_sum{cluster_queue=main,priority_class=} 49
         admitted_until_ready_wait_time_seconds_sum{cluster_queue=main,priority_class=} 7
         admitted_workloads_total{cluster_queue=main,priority_class=high} 1
         finished_workloads_total{cluster_queue=main,priority_class=high} 1
         local_queue_finished_workloads_total{name=main,namespace=team,priority_class=high} 1
         workload_creation_latency_seconds_count{job_kind=Job} 2",
    );
}

#[test]
fn a_preemption_is_counted_for_both_sides_and_the_wait_starts_again() {
    let mut scene = waiting_for_pods();
    scene.submit("victim", 4);
    scene.run_pods("victim");
    scene.wait(60);
    scene.submit_urgent("urgent", 4);
    scene.wait(8);
    scene.run_pods("victim");
    scene.wait(5);
    scene.finish("urgent");
    scene.scrape().shows(
        "preempted_workloads_total{preempting_cluster_queue=main,reason=InClusterQueue} 1
         evicted_workloads_total{cluster_queue=main,priority_class=,reason=Preempted,underlying_cause=} 1
         local_queue_evicted_workloads_total{name=main,namespace=team,priority_class=,reason=Preempted,underlying_cause=} 1
         pods_ready_to_evicted_time_seconds_sum{cluster_queue=main,reason=Preempted,underlying_cause=} 60
         workload_eviction_latency_seconds_sum{cluster_queue=main,reason=Preempted} 8
         admission_wait_time_seconds_sum{cluster_queue=main,priority_class=high} 8
         admission_wait_time_seconds_count{cluster_queue=main,priority_class=} 2
         admission_wait_time_seconds_sum{cluster_queue=main,priority_class=} 5",
    );
}

#[test]
fn evictions_are_counted_by_cause_and_only_if_quota_was_held() {
    let mut scene = waiting_for_pods();
    scene.submit("too-large", 5);
    scene.edit_workload("too-large", |workload| workload.deactivated = true);
    scene.submit("slow", 1);
    scene.wait(1000);
    let timed_out = "{cluster_queue=main,priority_class=,reason=PodsReadyTimeout,underlying_cause=WaitForStart}";
    let given_up = "{cluster_queue=main,priority_class=,reason=Deactivated,underlying_cause=RequeuingLimitExceeded}";
    let all = scene.scrape().containing("evicted_workloads");
    assert_eq!(
        all.into_iter().filter(|line| line.starts_with("evicted")).collect::<Vec<_>>(),
        [
            format!("evicted_workloads_once_total{given_up} 1"),
            format!("evicted_workloads_once_total{timed_out} 1"),
            format!("evicted_workloads_total{given_up} 1"),
            format!("evicted_workloads_total{timed_out} 2"),
        ]
    );
}

#[test]
fn rounds_share_the_time_that_the_caller_measured() {
    let mut scene = Scene::with(measuring_all());
    scene.submit("runs", 4);
    scene.submit("waits", 4);
    scene.lifecycle.time_rounds(seconds(1));
    scene.wait(60);
    scene.lifecycle.time_rounds(seconds(9));
    scene.scrape().shows(
        "admission_attempts_total{result=success} 1
         admission_attempts_total{result=inadmissible} 1
         admission_attempt_duration_seconds_sum{result=success} 0.5",
    );
}

fn resolve(scene: &mut Scene, request: &Request, outcome: Outcome) {
    let now = scene.cluster.now;
    scene.lifecycle.resolve(request.ticket, outcome, now);
}

fn perform(scene: &mut Scene, request: &Request) {
    let outcome = scene.cluster.execute(request);
    resolve(scene, request, outcome);
}

/// The counters after an admission, a preemption and two ends, when `send` makes each write of a Workload's status.
fn counters_when(mut send: impl FnMut(&mut Scene, &Request)) -> Vec<String> {
    let mut scene = Scene::with(measuring_all());
    let submit = |scene: &mut Scene, name, class: Option<&str>| {
        let job = kuota_lifecycle::record::Job { priority_class: class.map(Into::into), ..objects::job("main", 4) };
        scene.cluster.submit(key(name), job, objects::pod(&[("cpu", 1000)]));
    };
    let story: [&dyn Fn(&mut Scene); 4] = [
        &|scene| submit(scene, "victim", None),
        &|scene| submit(scene, "urgent", Some("high")),
        &|scene| scene.cluster.end_job(key("urgent"), true),
        &|scene| scene.cluster.end_job(key("victim"), true),
    ];
    for step in story {
        step(&mut scene);
        for _ in 0..100 {
            scene.cluster.now = scene.cluster.now.plus(seconds(1));
            scene.observe();
            let now = scene.cluster.now;
            match scene.lifecycle.next_request(now) {
                Some(request @ Request { action: Action::SetWorkloadStatus { .. }, .. }) => send(&mut scene, &request),
                Some(request) => perform(&mut scene, &request),
                None => {}
            }
        }
    }
    scene.scrape().containing("_total{").into_iter().filter(|line| !line.contains("attempts")).collect()
}

#[test]
fn what_is_stored_is_counted_once_however_the_news_arrives() {
    let plain = counters_when(perform);
    for line in [
        "admitted_workloads_total{cluster_queue=main,priority_class=} 2",
        "preempted_workloads_total{preempting_cluster_queue=main,reason=InClusterQueue} 1",
        "finished_workloads_total{cluster_queue=main,priority_class=high} 1",
    ] {
        assert!(plain.iter().any(|own| own == line), "{line} is not in {plain:#?}");
    }
    let watch_first = counters_when(|scene, request| {
        let outcome = scene.cluster.execute(request);
        scene.observe();
        resolve(scene, request, outcome);
    });
    let mut lands = true;
    let never_answered = counters_when(|scene, request| {
        lands = !lands;
        lands.then(|| scene.cluster.execute(request));
        resolve(scene, request, Outcome::Unknown);
    });
    let rebuilt_in_flight = counters_when(|scene, request| {
        scene.cluster.execute(request);
        scene.rebuild();
    });
    assert_eq!(watch_first, plain);
    assert_eq!(never_answered, plain);
    assert_eq!(rebuilt_in_flight, plain);
    assert_eq!(counters_when(|scene, request| resolve(scene, request, Outcome::Unknown)), [""; 0]);
}

#[test]
fn a_new_process_does_not_count_the_past() {
    let mut scene = Scene::with(measuring_all());
    scene.submit("runs", 1);
    scene.restart();
    scene.settle();
    assert_eq!(scene.scrape().containing("workloads_total{"), [""; 0]);
}

#[test]
fn the_series_of_a_queue_or_cohort_go_with_it_and_do_not_return() {
    for goes_unseen in [false, true] {
        let mut scene = Scene::with(measuring_all());
        scene.add_queue("brief", 4, Some("brief"));
        scene.submit_with("job", 1, |job, _| job.queue = Some("brief".into()));
        scene.finish("job");
        assert_eq!(scene.scrape().containing("admitted_workloads_total{").len(), 3);

        scene.cluster.force_delete(JOB, key("job"));
        scene.cluster.force_delete(Kind::LocalQueue, key("brief"));
        scene.cluster.force_delete(Kind::ClusterQueue, "brief");
        if goes_unseen {
            scene.rebuild();
        }
        scene.settle();
        assert_eq!(scene.scrape().containing("brief"), [""; 0]);
        scene.add_queue("brief", 4, Some("brief"));
        assert_eq!(scene.scrape().containing("workloads_total{"), [""; 0]);
    }
}
