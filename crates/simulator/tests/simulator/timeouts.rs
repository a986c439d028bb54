//! Waiting for pods, the maximum execution time, and retention.

use kuota_lifecycle::record::ConditionType::{Evicted, Finished, PodsReady, QuotaReserved, Requeued};
use kuota_lifecycle::{PodsReadySettings, Settings};
use kuota_simulator::cluster::JOB;

use crate::scene::{Scene, key, seconds};

pub fn waiting_for_pods(adjust: impl FnOnce(&mut PodsReadySettings)) -> Scene {
    let mut settings = PodsReadySettings {
        timeout: seconds(100),
        recovery_timeout: Some(seconds(20)),
        block_admission: false,
        requeue_at_back: true,
        retry_limit: None,
        backoff_base: seconds(10),
        backoff_max: seconds(30),
    };
    adjust(&mut settings);
    Scene::with(Settings { pods_ready: Some(settings), ..Settings::default() })
}

impl Scene {
    /// The job starts or stops after exactly this many seconds.
    #[track_caller]
    fn assert_flips_after(&mut self, count: u64, job: &str) {
        let ran = self.running().contains(&job);
        self.wait(count - 1);
        assert_eq!(self.running().contains(&job), ran, "too early");
        self.wait(1);
        assert_ne!(self.running().contains(&job), ran, "too late");
    }

    fn lose_pod(&mut self, job: &str) {
        self.cluster.lose_pod(key(job));
        self.settle();
    }
}

#[test]
fn the_backoff_doubles_up_to_its_maximum_and_the_limit_deactivates() {
    let mut scene = waiting_for_pods(|settings| settings.retry_limit = Some(3));
    scene.submit("job", 1);
    for (attempt, backoff) in [(1, 10), (2, 20), (3, 30)] {
        scene.assert_flips_after(100, "job");
        assert_eq!(scene.condition("job", Requeued), Some((false, "PodsReadyTimeout")));
        assert_eq!(scene.workload("job").status.requeue_count, Some(attempt));
        scene.assert_flips_after(backoff, "job");
    }
    scene.assert_flips_after(100, "job");
    assert_eq!(scene.condition("job", Evicted), Some((true, "DeactivatedDueToRequeuingLimitExceeded")));
    let workload = scene.workload("job");
    assert_eq!((workload.deactivated, workload.status.requeue_count), (true, None));
}

#[test]
fn a_job_that_timed_out_goes_to_the_back_of_the_line_unless_told_otherwise() {
    for (at_back, next) in [(true, "younger"), (false, "slow")] {
        let mut scene = waiting_for_pods(|settings| settings.requeue_at_back = at_back);
        for job in ["slow", "between", "younger"] {
            scene.submit(job, 4);
            scene.wait(1);
        }
        scene.wait(120);
        assert_eq!(scene.running(), ["between"]);
        scene.finish("between");
        assert_eq!(scene.running(), [next]);
    }
}

#[test]
fn a_lost_pod_has_the_recovery_timeout_to_come_back() {
    let mut scene = waiting_for_pods(|_| {});
    scene.submit("job", 1);
    assert_eq!(scene.condition("job", PodsReady), Some((false, "WaitForStart")));
    scene.run_pods("job");
    assert_eq!(scene.condition("job", PodsReady), Some((true, "Started")));
    scene.wait(500);

    scene.lose_pod("job");
    assert_eq!(scene.condition("job", PodsReady), Some((false, "WaitForRecovery")));
    scene.wait(19);
    scene.run_pods("job");
    assert_eq!(scene.condition("job", PodsReady), Some((true, "Recovered")));

    scene.lose_pod("job");
    scene.assert_flips_after(20, "job");
    let counted = &scene.workload("job").status.evictions[0];
    assert_eq!((&*counted.reason, &*counted.cause), ("PodsReadyTimeout", "WaitForRecovery"));

    // The next run has the whole of the first timeout again.
    scene.run_pods("job");
    scene.assert_flips_after(10, "job");
    scene.assert_flips_after(100, "job");
}

#[test]
fn without_a_recovery_timeout_a_lost_pod_is_waited_for() {
    let mut scene = waiting_for_pods(|settings| settings.recovery_timeout = None);
    scene.submit("job", 1);
    scene.run_pods("job");
    scene.lose_pod("job");
    scene.wait(100_000);
    assert_eq!(scene.condition("job", Evicted), None);
}

#[test]
fn block_admission_starts_one_job_at_a_time_across_queues() {
    let mut scene = waiting_for_pods(|settings| settings.block_admission = true);
    scene.add_queue("other", 4, None);
    scene.submit("first", 1);
    scene.submit_with("second", 1, |job, _| job.queue = Some("other".into()));
    scene.submit("third", 1);
    assert_eq!(scene.running(), ["first"]);
    assert_eq!(scene.condition("second", QuotaReserved), Some((false, "Waiting")));

    scene.run_pods("first");
    let started: Vec<String> = scene.running().into_iter().map(str::to_owned).collect();
    assert_eq!(started.len(), 2);
    scene.finish(&started[1]);
    assert_eq!(scene.running().len(), 2);
}

#[test]
fn the_maximum_execution_time_adds_up_across_evictions() {
    let mut scene = Scene::new();
    scene.submit_with("job", 4, |job, _| job.max_execution_seconds = Some(100));
    scene.wait(30);
    scene.submit_urgent("urgent", 4);
    assert_eq!(scene.workload("job").status.past_execution_seconds, Some(30));
    scene.wait(1000);
    scene.finish("urgent");
    scene.assert_flips_after(70, "job");
    assert_eq!(scene.condition("job", Evicted), Some((true, "DeactivatedDueToMaximumExecutionTimeExceeded")));

    scene.edit_workload("job", |workload| workload.deactivated = false);
    scene.assert_flips_after(100, "job");
}

#[test]
fn a_finished_workload_is_deleted_after_its_retention_and_its_job_stays() {
    let mut scene = Scene::with(Settings { keep_finished_for: Some(seconds(60)), ..Settings::default() });
    scene.submit("job", 1);
    scene.finish("job");
    scene.wait(59);
    assert_eq!(scene.condition("job", Finished), Some((true, "Succeeded")));
    scene.wait(1);
    assert!(!scene.has_workload("job"));
}

#[test]
fn a_job_is_deleted_after_its_retention_only_if_no_person_deactivated_it() {
    let mut scene = Scene::with(Settings { keep_deactivated_for: Some(seconds(60)), ..Settings::default() });
    scene.submit_with("overran", 1, |job, _| job.max_execution_seconds = Some(10));
    scene.submit("paused", 1);
    scene.edit_workload("paused", |workload| workload.deactivated = true);
    let exists = |scene: &Scene| ["overran", "paused"].map(|job| scene.cluster.record(JOB, key(job)).is_some());
    scene.wait(69);
    assert_eq!(exists(&scene), [true, true]);
    scene.wait(1);
    assert_eq!(exists(&scene), [false, true]);
}
