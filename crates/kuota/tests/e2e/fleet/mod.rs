//! MultiKueue. Three control planes are dear, so one test takes them through every case, each in a namespace of its own.

mod auditor;
mod dispatchers;
mod faults;
mod flow;
mod kinds;
mod lacks;
mod relay;
mod rig;
mod sandbox;
mod team;

use std::panic::AssertUnwindSafe;
use std::time::Instant;

use futures::FutureExt;
use rig::Fleet;

/// The case's name if it fails, so that the others still run.
async fn attempt(name: &str, case: impl Future) -> Option<&str> {
    let start = Instant::now();
    let outcome = AssertUnwindSafe(case).catch_unwind().await;
    println!("{:.0?}: {name}", start.elapsed());
    outcome.is_err().then_some(name)
}

#[tokio::test]
async fn a_job_runs_in_one_worker_whatever_goes_wrong() {
    let (mut fleet, mut failed) = (Fleet::start().await, Vec::new());
    /// Runs them at once.
    macro_rules! cases {
        ($fleet:expr; $($case:path),+) => {
            let attempts = [$(attempt(stringify!($case), $case($fleet).boxed_local()).boxed_local()),+];
            failed.extend(futures::future::join_all(attempts).await.into_iter().flatten());
        };
    }
    cases!(&mut fleet; lacks::a_missing_crd_bars_only_its_kind);
    cases!(&fleet;
        flow::a_job_waits_with_reasons_and_goes_where_room_comes_first,
        flow::deactivation_eviction_and_deletion_reach_the_worker,
        flow::a_job_that_its_worker_evicts_goes_to_another,
        flow::a_new_priority_reaches_the_copies,
        flow::only_this_managers_strays_are_collected,
        flow::unsafe_kubeconfigs_are_refused_with_the_reason,
        lacks::a_worker_without_the_namespace_gets_the_job_once_it_has_it,
        lacks::a_worker_without_the_queue_is_passed_over,
        lacks::a_job_of_the_same_name_is_left_alone
    );
    cases!(&fleet;
        kinds::every_framework_is_sent_and_its_status_comes_back,
        flow::a_second_name_for_a_worker_disturbs_nothing,
        kinds::a_single_pod_is_sent,
        kinds::an_elastic_job_grows_in_its_worker
    );
    cases!(&mut fleet; faults::of_two_workers_that_admit_at_once_one_gets_the_job);
    cases!(&mut fleet; faults::a_manager_that_is_killed_before_the_job_is_sent_loses_none);
    cases!(&fleet; faults::a_rotated_credential_is_taken_up);
    cases!(&fleet; faults::a_short_outage_moves_nothing_and_delays_no_other_worker);
    cases!(&mut fleet; faults::a_lost_worker_gives_up_its_jobs_when_it_returns);
    cases!(&mut fleet; dispatchers::the_incremental_one_asks_a_step_of_workers_at_a_time);
    cases!(&mut fleet; dispatchers::an_external_one_decides_who_is_asked_also_for_an_external_framework);

    assert_eq!(failed, [""; 0]);
    // A worker that is out of reach cannot be told to stop, which also shows that the auditor sees.
    let findings = fleet.auditor.findings.lock().unwrap();
    assert_eq!(findings.doubled, ["lost/group", "lost/job", "lost/set"].map(String::from).into());
    assert!(findings.sent.contains("no-crd/set"), "the auditor missed a kind that came late");
}
