//! MultiKueue, in orders of events that real control planes seldom bring about.

mod model;
mod storm;

use kuota_lifecycle::record::{ConditionType, Kind, RemoteProgress, Workload};
use kuota_lifecycle::{Action, Answer, Outcome, WorkerNews};
use kuota_simulator::cluster::{JOB, objects};
use model::{Fleet, LOST_AFTER, finished};

use crate::scene::seconds;

const EAST: usize = 0;
const WEST: usize = 1;

fn fleet() -> Fleet {
    Fleet::new(&[("east", EAST), ("west", WEST)], 2)
}

/// With the job `job`, which runs in the east.
fn running() -> Fleet {
    let mut fleet = fleet();
    fleet.submit("job", 1);
    fleet.wait(2, |fleet| fleet.admit_all(EAST));
    assert_eq!((fleet.scene.running(), fleet.live_jobs(EAST).count()), (vec!["job"], 1));
    fleet
}

fn message(fleet: &Fleet) -> &str {
    &fleet.scene.workload("job").status.checks[0].message
}

#[test]
fn offers_and_admissions_are_counted_for_each_worker() {
    running().scene.scrape().shows(
        "multikueue_workloads_dispatched_total{cluster=east,cluster_queue=main} 1
        multikueue_workloads_dispatched_total{cluster=west,cluster_queue=main} 1
        multikueue_workloads_admitted_total{cluster=east,cluster_queue=main} 1
        multikueue_workloads_admitted_total{cluster=west,cluster_queue=main} absent",
    );
}

#[test]
fn a_new_workload_waits_until_the_worker_of_the_old_one_is_given_up() {
    let mut fleet = running();
    fleet.cut(EAST);
    let workload = fleet.scene.workload_key("job");
    fleet.scene.cluster.delete(Kind::Workload, workload);
    fleet.wait(LOST_AFTER - 2, |fleet| fleet.admit_all(WEST));
    assert_eq!(fleet.live_jobs(WEST).count(), 0);
    fleet.wait(5, |fleet| fleet.admit_all(WEST));
    assert_eq!(fleet.live_jobs(WEST).count(), 1);
}

#[test]
fn a_job_does_not_finish_while_its_status_cannot_be_read() {
    let mut fleet = running();
    fleet.hear(EAST, WorkerNews::Unserved(JOB, "its jobs cannot be followed".to_owned()));
    let copy = fleet.places(EAST, Kind::Workload).remove(0);
    fleet.progress(EAST, &copy, |_| true, finished("Succeeded"));
    fleet.wait(3, |_| {});
    assert_eq!(message(&fleet), "east: has ended it, but its jobs cannot be followed");
    assert_eq!(fleet.scene.condition("job", ConditionType::Finished), None);
}

#[test]
fn a_job_whose_creation_went_unanswered_is_not_run_again_for_ending_quickly() {
    let mut fleet = fleet();
    fleet.submit("job", 1);
    fleet.settle();
    fleet.admit_all(EAST);
    fleet.deliver(EAST, 0);
    fleet.scene.settle();
    let creation = fleet.next_errand(EAST).unwrap();
    fleet.run(EAST, &creation);
    fleet.resolve(creation, Answer::Failed(Some("timeout".to_owned())));
    fleet.end_all(EAST);
    fleet.deliver(EAST, 0);
    fleet.wait(2, |_| {});
    assert!(fleet.scene.job("job").ending.is_some() && fleet.scene.workload("job").status.evictions.is_empty());
}

#[test]
fn a_status_that_is_always_refused_does_not_keep_the_quota() {
    let mut fleet = running();
    fleet.end_all(EAST);
    while fleet.deliver(EAST, 1) || fleet.deliver(EAST, 0) {}
    for _ in 0..LOST_AFTER * 5 {
        fleet.scene.observe();
        let now = fleet.now();
        while let Some(request) = fleet.scene.lifecycle.next_request(now) {
            let is_mirror = matches!(request.action, Action::MirrorStatus { .. });
            let outcome =
                if is_mirror { Outcome::Refused("invalid".to_owned()) } else { fleet.scene.cluster.execute(&request) };
            fleet.scene.reply(&request, outcome);
        }
        fleet.scene.cluster.now = now.plus(seconds(1));
    }
    assert_eq!(fleet.scene.condition("job", ConditionType::Finished), Some((true, "Succeeded")));
    assert_eq!(fleet.scene.cpu_charged("main"), 0);
}

#[test]
fn a_worker_that_spoils_every_run_is_left_out_for_longer_each_time() {
    type Spoil = fn(&mut Fleet);
    let refuse: Spoil = |fleet| fleet.sites[EAST].refusal = Some((JOB, "exceeded quota"));
    let abort: Spoil = |fleet| {
        for copy in fleet.places(EAST, Kind::Workload) {
            fleet.progress(EAST, &copy, |it| matches!(it, RemoteProgress::Admitted(_)), finished("OutOfSync"));
        }
    };
    for spoil in [refuse, abort] {
        let mut fleet = fleet();
        fleet.submit("job", 1);
        fleet.wait(600, |fleet| {
            spoil(fleet);
            fleet.end_all(EAST);
            fleet.admit_all(EAST);
        });
        let evictions: u32 = fleet.scene.workload("job").status.evictions.iter().map(|it| it.count).sum();
        assert!((5..12).contains(&evictions), "{evictions}");
        assert!(message(&fleet).starts_with("east: is left out for a while"), "{}", message(&fleet));
        fleet.wait(2, |fleet| fleet.admit_all(WEST));
        assert_eq!(message(&fleet), "west: runs it");
    }
}

#[test]
fn retries_do_not_grow_with_the_backlog_and_one_success_ends_them_all() {
    let mut fleet = Fleet::new(&[("east", EAST)], 1);
    fleet.scene.edit_queue("main", |it| {
        it.spec.resource_groups = vec![objects::resource_group(&["default"], &[("cpu", 1_000_000)])]
    });
    fleet.sites[EAST].refusal = Some((Kind::Workload, "no such namespace"));
    (0..300).for_each(|number| fleet.submit(&format!("job-{number}"), 1));
    fleet.wait(5, |_| {});
    fleet.errands_sent = 0;
    fleet.wait(20, |_| {});
    assert!((40..=85).contains(&fleet.errands_sent), "{}", fleet.errands_sent);
    fleet.sites[EAST].refusal = None;
    fleet.wait(2, |_| {});
    assert_eq!(fleet.places(EAST, Kind::Workload).len(), 300);
}

/// Kueue sends the job first, and stores the worker's name later.
#[test]
fn a_job_that_ended_before_its_worker_was_stored_is_not_run_again() {
    let mut fleet = running();
    let workload = fleet.scene.workload_key("job");
    let mut stored = fleet.scene.cluster.changes_after(Default::default()).iter().filter_map(|change| {
        kuota_simulator::cluster::Typed::of(&change.after)
            .filter(|it: &&Workload| it.status.nominated.is_some())
            .cloned()
    });
    let offered: Workload = stored.next_back().unwrap();
    fleet.scene.cluster.edit(workload, |it: &mut Workload| *it = offered).unwrap();
    fleet.scene.cluster.edit_job(crate::scene::key("job"), |job, _| job.phase = Default::default()).unwrap();
    fleet.end_all(EAST);
    fleet.scene.restart();
    [EAST, WEST].into_iter().for_each(|line| fleet.connect(line));
    fleet.wait(3, |_| {});
    assert_eq!(fleet.scene.condition("job", ConditionType::Finished), Some((true, "Succeeded")));
    assert!(fleet.sites.iter().all(|site| site.objects.is_empty()));
}
