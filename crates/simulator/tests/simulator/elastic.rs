//! Jobs that are resized while they run.

use kuota_engine::{Rules, Shared};
use kuota_lifecycle::record::ConditionType::{Admitted, Evicted, Finished, PodsReady, QuotaReserved};
use kuota_lifecycle::record::{
    Body, Check, CheckRule, CheckState, Job, Kind, LivePod, Meta, Phase, PodSet, Slice, StopPolicy, Workload,
};
use kuota_lifecycle::{Action, Outcome};
use kuota_simulator::cluster::{Key, Pods, is_gated, objects};

use crate::scene::{Scene, key, seconds};
use crate::timeouts::waiting_for_pods;

impl Scene {
    fn start_elastic(&mut self, pods: u32, adjust: impl FnOnce(&mut Job, &mut Pods)) {
        self.submit_with("j", pods, |job, pods| {
            job.elastic = Some(Box::default());
            adjust(job, pods);
        });
        self.tend_pods();
    }

    /// The Job controller makes or removes pods, and then sees which of them run.
    fn tend_pods(&mut self) {
        for _ in 0..2 {
            self.cluster.step_pods(key("j"));
            self.wait(1);
        }
    }

    /// Kuota has not seen it yet.
    fn ask_for(&mut self, pods: u32) {
        self.cluster.edit_job(key("j"), |job, _| job.pod_sets = objects::size(pods, None)).expect("it is accepted");
    }

    fn resize(&mut self, pods: u32) {
        self.ask_for(pods);
        self.tend_pods();
    }

    /// In order of creation.
    fn slices(&self) -> Vec<(&Meta, &Workload)> {
        let (meta, _) = self.cluster.get::<Job>(key("j")).expect("the job exists");
        let mut slices: Vec<_> = self.cluster.workloads_of(meta).collect();
        slices.sort_by_key(|(meta, _)| meta.uid);
        slices
    }

    fn slice_key(&self, index: usize) -> Key {
        self.slices()[index].0.into()
    }

    /// Each slice's pods, and how far it has come.
    fn chain(&self) -> Vec<(u32, &str)> {
        let stages = self.slices().into_iter().map(|(_, slice)| {
            let stage = match slice.status.when_true(Finished) {
                Some(end) => end.reason.as_str(),
                None if slice.status.reservation().is_none() => "waiting",
                None if slice.status.is(Evicted) => "evicted",
                None if slice.status.is(Admitted) => "admitted",
                None => "reserved",
            };
            (slice.pod_sets[0].size.count, stage)
        });
        stages.collect()
    }

    /// Those that run, and those that are gated.
    fn pods(&self) -> (usize, usize) {
        let live = || self.cluster.all::<LivePod>().filter(|(_, pod)| !pod.has_ended());
        let gated = live().filter(|(_, pod)| is_gated(pod)).count();
        (live().count() - gated, gated)
    }
}

const REPLACED: &str = "WorkloadSliceReplaced";

#[test]
fn a_job_grows_for_the_difference_and_shrinks_in_place_without_stopping() {
    let mut scene = Scene::new();
    assert!(!scene.lifecycle.wants(Kind::Pod));
    scene.start_elastic(3, |_, _| {});
    assert!(scene.lifecycle.wants(Kind::Pod));
    scene.resize(4);
    assert_eq!((scene.chain(), scene.pods()), (vec![(3, REPLACED), (4, "admitted")], (4, 0)));
    let [first, second] = scene.slices()[..] else { panic!("two slices") };
    assert_eq!(
        second.1.slice,
        Some(Box::new(Slice { first: first.0.name.clone(), replaces: Some(first.0.name.clone()) }))
    );
    assert!(!first.0.has_finalizer);
    assert_eq!(scene.queue_status("main").admitted, 1);

    scene.submit("other", 3);
    scene.resize(1);
    assert_eq!((scene.chain(), scene.pods()), (vec![(3, REPLACED), (1, "admitted")], (1, 0)));
    assert_eq!((scene.running(), scene.cpu_charged("main")), (vec!["j", "other"], 4000));
    assert!(scene.told("j", "Stopped").is_empty());

    scene.resize(2);
    scene.finish("j");
    assert_eq!(scene.chain(), [(3, REPLACED), (1, "Succeeded"), (2, "Succeeded")]);
    assert!(!scene.lifecycle.wants(Kind::Pod));
}

/// The restart comes after each number of requests in turn, and so between any two writes.
#[test]
fn scaled_beyond_its_quota_twice_and_across_a_restart_it_runs_only_the_pods_that_are_covered() {
    for requests in 0..8 {
        let mut scene = Scene::new();
        scene.submit("other", 1);
        scene.start_elastic(2, |_, _| {});
        for pods in [9, 4] {
            scene.ask_for(pods);
            scene.cluster.step_pods(key("j"));
            for _ in 0..requests {
                scene.observe();
                let now = scene.cluster.now;
                let Some(request) = scene.lifecycle.next_request(now) else { break };
                let outcome = scene.cluster.execute(&request);
                scene.reply(&request, outcome);
                assert_eq!(scene.pods().0, 2);
            }
        }
        scene.restart();
        scene.tend_pods();
        assert_eq!((scene.chain(), scene.pods()), (vec![(2, "admitted"), (4, "waiting")], (2, 2)), "after {requests}");
        let said = &scene.slices()[1].1.status.when_false(QuotaReserved).expect("it waits").message;
        assert_eq!(*said, "to go from 2 to 4 pods: needs 2 cpu; default has 1 of 4 free");

        scene.finish("other");
        scene.tend_pods();
        assert_eq!((scene.chain(), scene.pods()), (vec![(2, REPLACED), (4, "admitted")], (4, 0)));
        assert!(scene.told("j", "Stopped").is_empty());
    }
}

#[test]
fn a_crash_before_the_old_slice_is_finished_neither_doubles_nor_frees_its_quota() {
    let mut scene = Scene::new();
    scene.start_elastic(2, |_, _| {});
    scene.ask_for(3);
    scene.run_up_to(|action| matches!(action, Action::SetWorkloadStatus { wanted, .. } if wanted.is(Finished)));
    assert_eq!(scene.chain(), [(2, "admitted"), (3, "admitted")]);

    scene.restart();
    scene.observe();
    assert_eq!(scene.cpu_charged("main"), 3000);
    scene.submit("too-large", 2);
    scene.submit("small", 1);
    assert_eq!((scene.chain(), scene.running()), (vec![(2, REPLACED), (3, "admitted")], vec!["j", "small"]));
}

#[test]
fn a_slice_whose_creation_lands_late_is_out_of_sync() {
    let mut scene = Scene::new();
    scene.start_elastic(2, |_, _| {});
    scene.ask_for(3);
    let request = scene.run_up_to(|action| matches!(action, Action::CreateSlice(_)));
    let write = scene.cluster.prepare(&request).continue_value().expect("a write");
    scene.reply(&request, Outcome::Unknown);
    scene.resize(4);
    scene.cluster.commit(write);
    scene.settle();
    assert_eq!((scene.chain(), scene.pods()), (vec![(2, REPLACED), (4, "admitted"), (3, "OutOfSync")], (4, 0)));
}

#[test]
fn a_gate_that_may_have_been_lifted_keeps_its_place() {
    let mut scene = Scene::new();
    scene.submit("other", 3);
    scene.submit_with("j", 1, |job, _| job.elastic = Some(Box::default()));
    scene.cluster.step_pods(key("j"));
    let request = scene.run_up_to(|action| matches!(action, Action::UngatePod { .. }));
    let write = scene.cluster.prepare(&request).continue_value().expect("a write");
    scene.reply(&request, Outcome::Unknown);
    // By name, this one would go first.
    let twin = scene.cluster.get::<LivePod>(&request.target).expect("the pod").1.clone();
    scene.apply("team/a", Body::LivePod(twin));
    scene.wait(10);
    scene.cluster.commit(write);
    assert_eq!(scene.pods(), (1, 1));
}

#[test]
fn a_smaller_size_waits_for_pods_to_go() {
    let mut scene = Scene::new();
    scene.start_elastic(4, |_, _| {});
    scene.submit("other", 2);
    for (pods, wait) in [(2, 4), (4, 10), (2, 600)] {
        scene.ask_for(pods);
        scene.wait(wait);
        assert_eq!((scene.chain(), scene.running()), (vec![(4, "admitted")], vec!["j"]));
    }
    scene.tend_pods();
    scene.wait(5);
    assert_eq!((scene.chain(), scene.running()), (vec![(2, "admitted")], vec!["j", "other"]));
}

#[test]
fn a_smaller_size_waits_only_a_moment_if_the_job_reports_no_active_pods() {
    let mut scene = Scene::new();
    scene.start_elastic(4, |_, _| {});
    scene.submit("other", 2);
    scene.cluster.edit_job(key("j"), |job, _| job.has_active_pods = false).expect("it is accepted");
    scene.ask_for(2);
    scene.wait(4);
    assert_eq!((scene.chain(), scene.running()), (vec![(4, "admitted")], vec!["j"]));
    scene.wait(1);
    assert_eq!((scene.chain(), scene.running()), (vec![(2, "admitted")], vec!["j", "other"]));
}

#[test]
fn a_preempted_job_stops_before_its_waiting_slice_takes_its_place() {
    let mut scene = Scene::new();
    scene.submit_urgent("other", 1);
    scene.start_elastic(2, |_, _| {});
    scene.resize(4);
    scene.submit_urgent("urgent", 3);
    assert_eq!((scene.chain(), scene.running()), (vec![(2, "evicted"), (4, "waiting")], vec!["other"]));
    scene.tend_pods();
    assert_eq!((scene.chain(), scene.running()), (vec![(2, REPLACED), (4, "waiting")], vec!["other", "urgent"]));

    scene.finish("urgent");
    assert_eq!(scene.running(), ["other"], "it now needs all four");
    scene.finish("other");
    scene.tend_pods();
    assert_eq!((scene.chain(), scene.pods()), (vec![(2, REPLACED), (4, "admitted")], (4, 0)));
}

#[test]
fn a_deactivated_job_cannot_escape_through_its_waiting_slice() {
    let mut scene = Scene::new();
    scene.submit("other", 2);
    scene.start_elastic(2, |_, _| {});
    scene.resize(3);
    let running = scene.slice_key(0);
    scene.cluster.edit(&running, |slice: &mut Workload| slice.deactivated = true).unwrap();
    scene.finish("other");
    scene.tend_pods();
    assert_eq!((scene.chain(), scene.pods()), (vec![(3, "waiting"), (3, "OutOfSync")], (0, 0)));

    scene.cluster.edit(&running, |slice: &mut Workload| slice.deactivated = false).unwrap();
    scene.settle();
    scene.tend_pods();
    assert_eq!((scene.chain(), scene.pods()), (vec![(3, "admitted"), (3, "OutOfSync")], (3, 0)));
}

#[test]
fn deactivating_the_waiting_slice_keeps_the_job_at_its_size_until_that_is_deleted() {
    let mut scene = Scene::new();
    scene.submit("other", 2);
    scene.start_elastic(2, |_, _| {});
    scene.resize(3);
    let waiting = scene.slice_key(1);
    scene.cluster.edit(&waiting, |slice: &mut Workload| slice.deactivated = true).unwrap();
    scene.finish("other");
    scene.wait(2);
    assert_eq!((scene.chain(), scene.pods()), (vec![(2, "admitted"), (3, "OutOfSync")], (2, 1)));
    let told = format!(
        "It cannot go from 2 to 3 pods: Workload {} was deactivated; delete that Workload, or resize the job again",
        waiting.name
    );
    assert_eq!(scene.told("j", "ErrWorkloadCompose"), [told]);

    scene.cluster.delete(Kind::Workload, waiting);
    scene.tend_pods();
    assert_eq!((scene.chain(), scene.pods()), (vec![(2, REPLACED), (3, "admitted")], (3, 0)));
}

#[test]
fn while_a_new_slice_awaits_its_checks_old_pods_run_on_and_new_ones_wait() {
    let mut scene = Scene::new();
    scene.start_elastic(2, |_, _| {});
    scene.apply("budget", Body::Check(Check { active: true, ..Check::default() }));
    scene.edit_queue("main", |queue| queue.checks = vec![CheckRule { check: "budget".into(), on_flavors: Vec::new() }]);
    scene.resize(3);
    // A queue on hold cancels reservations, but not one that pods run under.
    scene.edit_queue("main", |queue| queue.stop_policy = StopPolicy::Hold);
    assert_eq!((scene.chain(), scene.pods()), (vec![(2, REPLACED), (3, "reserved")], (2, 1)));
    assert_eq!(scene.job("j").phase, Phase::Running);

    let slice = scene.slice_key(1);
    scene.cluster.answer_check(slice, "budget", |check| check.state = CheckState::Ready).unwrap();
    scene.tend_pods();
    assert_eq!(scene.pods(), (3, 0));
}

#[test]
fn a_slice_that_awaits_its_checks_keeps_its_quota_until_inherited_pods_have_gone() {
    let mut scene = Scene::new();
    scene.start_elastic(2, |_, _| {});
    scene.apply("budget", Body::Check(Check { active: true, ..Check::default() }));
    scene.edit_queue("main", |queue| queue.checks = vec![CheckRule { check: "budget".into(), on_flavors: Vec::new() }]);
    scene.resize(3);
    scene.edit_job("j", |job| job.phase = Phase::Suspended);
    scene.edit_queue("main", |queue| queue.stop_policy = StopPolicy::HoldAndDrain);
    assert_eq!(scene.cpu_charged("main"), 3000);
    scene.tend_pods();
    assert_eq!(scene.cpu_charged("main"), 0);
}

#[test]
fn pods_that_are_done_are_not_asked_for_again() {
    let mut scene = Scene::new();
    scene.start_elastic(4, |_, pods| pods.completions = Some(5));
    for _ in 0..3 {
        scene.cluster.end_pod(key("j"));
    }
    scene.tend_pods();
    scene.submit("other", 2);
    for pods in [3, 5] {
        scene.resize(pods);
        assert_eq!((scene.pods(), scene.running(), scene.cpu_charged("main")), ((2, 0), vec!["j", "other"], 4000));
    }
    assert_eq!(scene.chain(), [(3, REPLACED), (5, "admitted")]);
}

#[test]
fn gated_pods_do_not_run_down_the_readiness_timeout() {
    let mut scene = waiting_for_pods(|_| {});
    scene.submit_with("j", 2, |job, _| job.elastic = Some(Box::default()));
    scene.resize(9);
    scene.wait(300);
    assert_eq!(scene.chain(), [(2, "admitted"), (9, "waiting")]);
    assert!(scene.slices()[0].1.status.is(PodsReady));
}

#[test]
fn growing_does_not_restart_the_maximum_execution_time() {
    let mut scene = Scene::new();
    scene.start_elastic(1, |job, _| job.max_execution_seconds = Some(100));
    scene.wait(58);
    scene.resize(2);
    scene.wait(37);
    assert_eq!(scene.running(), ["j"]);
    scene.wait(1);
    assert_eq!(scene.chain(), [(1, REPLACED), (2, "evicted")]);
}

#[test]
fn growing_renews_neither_a_guarantee_nor_a_default_limit() {
    let rules = Rules { safe_within_queue: seconds(50), default_time_limit: Some(seconds(100)), ..Rules::default() };
    for (is_contested, end, reason) in
        [(true, 50, "Preempted"), (false, 100, "DeactivatedDueToMaximumExecutionTimeExceeded")]
    {
        let mut scene = Scene::new();
        scene.impose(rules.clone());
        scene.start_elastic(1, |_, _| {});
        scene.wait(28);
        scene.resize(2);
        scene.restart();
        if is_contested {
            scene.submit_urgent("urgent", 4);
        }
        scene.wait(end - 33);
        assert_eq!(scene.chain(), [(1, REPLACED), (2, "admitted")]);
        scene.wait(1);
        assert_eq!(scene.slices()[1].1.status.when_true(Evicted).unwrap().reason, reason);
    }
}

#[test]
fn a_new_priority_class_reaches_both_slices() {
    let mut scene = Scene::new();
    scene.apply("low", Body::WorkloadPriorityClass(1));
    scene.start_elastic(2, |job, _| job.priority_class = Some("low".into()));
    scene.resize(9);
    scene.edit_job("j", |job| job.priority_class = Some("high".into()));
    assert_eq!(Vec::from_iter(scene.slices().iter().map(|(_, slice)| slice.priority.value)), [100, 100]);
}

#[test]
fn workloads_without_a_job_get_one_credit_at_most() {
    let mut scene = Scene::new();
    let bare = |scene: &mut Scene, name: &str, count: u32, replaces: &str| {
        let set = PodSet {
            size: objects::size(count, None)[0].clone(),
            pod: objects::pod(&[("cpu", 1000)]),
            ..Default::default()
        };
        let slice = Some(Box::new(Slice { first: "a".into(), replaces: Some(replaces.into()) }));
        let (queue, pod_sets) = (Some("main".into()), Shared::new(vec![set]));
        scene.cluster.create_workload(key(name), Workload { slice, queue, pod_sets, ..Workload::default() });
    };
    bare(&mut scene, "a", 3, "a");
    scene.settle();
    bare(&mut scene, "b", 3, "a");
    bare(&mut scene, "c", 3, "a");
    scene.settle();
    let holds = |(_, own): &(&Meta, &Workload)| own.status.reservation().is_some() && !own.status.is(Finished);
    assert_eq!((scene.cluster.all::<Workload>().filter(holds).count(), scene.cpu_charged("main")), (1, 3000));
    assert!(scene.cluster.get::<Workload>(key("a")).unwrap().1.status.is(Finished));
}
