//! Admission checks.

use kuota_lifecycle::record::CheckState::{Pending, Ready, Rejected, Retry};
use kuota_lifecycle::record::ConditionType::{Admitted, Evicted, Finished, QuotaReserved, Requeued};
use kuota_lifecycle::record::{Body, Check, CheckRule, CheckState, CheckStatus, StopPolicy};
use kuota_simulator::cluster::objects::{labels, resource_group};

use crate::scene::Scene;

/// Each check with the flavors that it is limited to. The queue has 4 CPUs of `default` and then 4 of `spot`.
fn checked_by(rules: &[(&str, &[&str])]) -> Scene {
    let mut scene = Scene::new();
    scene.apply("spot", Body::Flavor(Box::default()));
    for (check, _) in rules {
        scene.apply(
            check,
            Body::Check(Check { controller: "example.org/checks".into(), active: true, ..Check::default() }),
        );
    }
    scene.edit_queue("main", |queue| {
        queue.spec.resource_groups = vec![resource_group(&["default", "spot"], &[("cpu", 4000)])];
        queue.checks = Vec::from_iter(rules.iter().map(|(check, flavors)| CheckRule {
            check: (*check).into(),
            on_flavors: flavors.iter().map(|flavor| (*flavor).into()).collect(),
        }));
    });
    scene
}

impl Scene {
    fn answer(&mut self, job: &str, check: &str, state: CheckState) {
        self.answer_with(job, check, |check| check.state = state);
    }

    fn answer_with(&mut self, job: &str, check: &str, answer: impl FnOnce(&mut CheckStatus)) {
        let workload = self.workload_key(job);
        self.cluster.answer_check(workload, check, answer).expect("it is accepted");
        self.settle();
    }

    fn checks(&self, job: &str) -> Vec<(&str, CheckState)> {
        self.workload(job).status.checks.iter().map(|check| (check.name.as_str(), check.state)).collect()
    }
}

#[test]
fn a_job_starts_once_every_check_is_ready() {
    let mut scene = checked_by(&[("budget", &[]), ("capacity", &[])]);
    scene.submit("job", 1);
    scene.answer("job", "budget", Ready);
    assert!(scene.holds_quota("job") && scene.running().is_empty());
    assert_eq!(scene.condition("job", Admitted), None);
    let status = scene.queue_status("main");
    assert_eq!((status.reserving, status.admitted), (1, 0));

    scene.answer("job", "capacity", Ready);
    assert_eq!(scene.running(), ["job"]);
}

#[test]
fn a_check_on_some_flavors_is_listed_only_once_one_of_them_is_assigned() {
    let mut scene = checked_by(&[("budget", &["default", "spot"]), ("capacity", &["spot"])]);
    for job in ["on-default", "on-spot", "waiting"] {
        scene.submit(job, 4);
    }
    assert_eq!(scene.checks("on-default"), [("budget", Pending)]);
    assert_eq!(scene.checks("on-spot"), [("budget", Pending), ("capacity", Pending)]);
    assert_eq!(scene.checks("waiting"), [("budget", Pending)]);
}

#[test]
fn removing_the_last_pending_check_from_the_queue_admits() {
    let mut scene = checked_by(&[("budget", &[])]);
    scene.submit("job", 1);
    scene.edit_queue("main", |queue| queue.checks.clear());
    assert_eq!((scene.running(), scene.checks("job")), (vec!["job"], vec![]));
}

#[test]
fn a_retry_frees_the_quota_resets_every_check_and_waits_out_its_delay() {
    let mut scene = checked_by(&[("budget", &[]), ("capacity", &[])]);
    scene.submit("job", 1);
    scene.answer("job", "budget", Ready);
    scene.answer_with("job", "capacity", |check| (check.state, check.requeue_after_seconds) = (Retry, Some(30)));
    assert_eq!(scene.condition("job", Evicted), Some((true, "AdmissionCheck")));
    assert_eq!(scene.condition("job", Requeued), Some((false, "AdmissionCheck")));
    assert_eq!(scene.checks("job"), [("budget", Pending), ("capacity", Pending)]);
    assert_eq!(scene.workload("job").status.checks[1].retry_count, Some(1));

    scene.wait(29);
    assert_eq!(scene.cpu_charged("main"), 0);
    scene.wait(1);
    assert!(scene.holds_quota("job"));
    assert_eq!(scene.condition("job", Requeued), Some((true, "BackoffFinished")));

    scene.answer("job", "capacity", Retry);
    assert_eq!(scene.workload("job").status.checks[1].retry_count, Some(2));
}

#[test]
fn of_two_retry_delays_the_longer_holds() {
    let mut scene = checked_by(&[("budget", &[]), ("capacity", &[])]);
    scene.submit("job", 1);
    let workload = scene.workload_key("job");
    let retry =
        |delay| move |check: &mut CheckStatus| (check.state, check.requeue_after_seconds) = (Retry, Some(delay));
    scene.cluster.answer_check(workload, "budget", retry(60)).unwrap();
    scene.answer_with("job", "capacity", retry(10));
    scene.wait(59);
    assert!(!scene.holds_quota("job"));
    scene.wait(1);
    assert!(scene.holds_quota("job"));
}

#[test]
fn a_rejection_deactivates_and_reactivation_starts_afresh() {
    let mut scene = checked_by(&[("budget", &[])]);
    scene.submit("job", 1);
    scene.answer("job", "budget", Rejected);
    assert!(scene.workload("job").deactivated && !scene.holds_quota("job"));
    assert_eq!(scene.condition("job", Evicted), Some((true, "DeactivatedDueToAdmissionCheck")));

    scene.edit_workload("job", |workload| workload.deactivated = false);
    assert!(scene.holds_quota("job"));
    assert_eq!(scene.checks("job"), [("budget", Pending)]);
}

#[test]
fn an_update_that_contradicts_the_job_finishes_its_workload() {
    let mut scene = checked_by(&[("capacity", &[])]);
    scene.submit_with("job", 1, |_, pods| pods.template.constraints.node_selector = labels(&[("zone", "north")]));
    scene.answer_with("job", "capacity", |check| {
        (check.state, check.pod_set_updates) = (Ready, Some("zone=south".into()))
    });
    assert_eq!(scene.condition("job", Finished), Some((true, "FailedToStart")));
    assert_eq!((scene.running().len(), scene.cpu_charged("main")), (0, 0));
}

#[test]
fn holding_a_queue_cancels_reservations_but_not_admissions() {
    let mut scene = checked_by(&[("budget", &[])]);
    scene.submit("admitted", 1);
    scene.submit("reserved", 1);
    scene.answer("admitted", "budget", Ready);
    scene.edit_queue("main", |queue| queue.stop_policy = StopPolicy::Hold);
    assert_eq!(scene.running(), ["admitted"]);
    assert_eq!(scene.condition("reserved", QuotaReserved), Some((false, "Inadmissible")));
}

#[test]
fn the_message_of_a_pending_check_reaches_the_job() {
    let mut scene = checked_by(&[("capacity", &[])]);
    scene.submit("job", 1);
    scene.answer_with("job", "capacity", |check| check.message = "adding nodes".into());
    scene.wait(60);
    assert_eq!(scene.told("job", "UpdatedAdmissionCheck"), ["capacity: adding nodes"]);
}
