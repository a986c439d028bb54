//! The simulation with faults: it passes, it exercises what it claims to, and it can fail.

use kuota_simulator::faults::{Report, Rule, Sabotage, simulate};

const SEEDS: u64 = 1000;

#[test]
fn a_thousand_seeds_break_no_rule() {
    let (mut total, mut failures) = (Report::default(), Vec::new());
    for seed in 0..SEEDS {
        match simulate(seed, None, None) {
            Ok(report) => total.absorb(report),
            Err(failure) => failures.push(failure.to_string()),
        }
    }
    assert!(failures.is_empty(), "{} seeds fail:\n{}", failures.len(), failures[..failures.len().min(10)].join("\n"));

    let common = [
        "fault: busy",
        "fault: refused",
        "fault: conflict",
        "fault: stalled watch",
        "fault: relist",
        "fault: crash",
        "fault: crash, with a follower",
        "fault: unknown outcome, landing late",
        "fault: unknown outcome, never landing",
        "Read",
        "Compare",
        "RebuildWorkload",
        "SetReclaimablePods",
        "SetCohortShare",
        "Event ProvisioningRequestCreated",
        "Event AdmissionCheckUpdated",
        "HandOver",
        "UngatePod",
        "Event EvictedDueToNodeFailures",
        "CreateSlice",
        "StoreLogbook",
        "SetPolicyStatus",
        "ResizeSlice",
        "Event WorkloadSliceReplaced",
        "Event Started",
        "Event Stopped",
        "Event EvictedDueToPreempted",
        "Event EvictedDueToPodsReadyTimeout",
        "Event EvictedDueToAdmissionCheck",
        "Event EvictedDueToClusterQueueStopped",
        "Event EvictedDueToDeactivated",
        "Event FinishedWorkload",
        "Event DeletedWorkload",
        "Event Deleted",
    ];
    let rare = [
        "Event EvictedDueToLocalQueueStopped",
        "Event EvictedDueToDeactivatedDueToAdmissionCheck",
        "Event EvictedDueToDeactivatedDueToRequeuingLimitExceeded",
        "Event EvictedDueToDeactivatedDueToMaximumExecutionTimeExceeded",
        "Event AdmissionGateCleared",
        "Event NodeReplaced",
        "Event SecondPassFailed",
        "FailPod",
        "Event OutOfSync",
    ];
    for (what, least) in common.map(|what| (what, 100)).into_iter().chain(rare.map(|what| (what, 10))) {
        let count = total.counts.get(what).copied().unwrap_or(0);
        assert!(count >= least, "{what} occurs only {count} times: {:#?}", total.counts);
    }
    let after_restarts = total.counts.iter().filter(|(what, _)| what.starts_with("restart: "));
    assert!(after_restarts.map(|(_, count)| count).sum::<u64>() <= SEEDS / 100, "{:#?}", total.counts);
}

#[test]
fn rare_runs_break_no_rule() {
    let runs: [(&str, &[u64]); 11] = [
        (
            "ungating during a shrink, pods from a start by hand, an evicted slice of a job that has lost its label, pods \
             given back before a partial admission, a dropped claim under a budget, and fewer pods on a second flavor",
            &[1836, 5689, 1864, 5229, 2068, 3418, 4324, 4081, 8503],
        ),
        ("trees that wake each other", &[11871, 233939]),
        ("a second pass during a pause", &[32827, 41599]),
        ("a slice behind one whose second pass finds no room", &[310707]),
        ("a second pass whose flavor has gone", &[92147]),
        ("a shrink that is sent between two ungatings", &[16961]),
        ("a slice on one that was removed by force", &[33522]),
        ("slices that are orphaned", &[27107]),
        ("growth without room", &[31219]),
        ("a slice on one that has no room", &[32307]),
        ("a reservation that loses its time", &[35121]),
    ];
    for (what, seeds) in runs {
        seeds.iter().for_each(|&seed| assert_eq!(simulate(seed, None, None).err(), None, "{what}"));
    }
}

#[test]
fn a_seed_always_gives_the_same_run() {
    let reports = || (0..10).map(|seed| simulate(seed, None, None).unwrap()).collect::<Vec<_>>();
    let first = reports();
    assert_eq!(first, reports());
    assert!(first.windows(2).all(|pair| pair[0].fingerprint != pair[1].fingerprint));

    let mut lines = 0;
    assert_eq!(simulate(0, None, Some(&mut |_| lines += 1)).as_ref(), Ok(&first[0]), "tracing changes nothing");
    assert!(lines > 100);
}

/// Other checks may catch the sabotage first in some runs.
#[track_caller]
fn assert_caught(sabotage: Sabotage, rule: Rule) {
    let mut failures = (0..SEEDS).filter_map(|seed| simulate(seed, Some(sabotage), None).err());
    let failure = failures.find(|failure| failure.rule == rule).expect("the check never notices");
    assert!(failure.to_string().contains(&format!("simulate-faults --seed {}", failure.seed)));
    assert!(simulate(failure.seed, None, None).is_ok(), "it fails even without the sabotage: {failure}");
}

#[test]
fn taking_an_unknown_outcome_for_a_refusal_overdraws_quota() {
    assert_caught(Sabotage::UnknownReportedAsRefused, Rule::WithinQuota);
}

#[test]
fn taking_an_unknown_outcome_for_a_refusal_overfills_nodes() {
    assert_caught(Sabotage::UnknownReportedAsRefused, Rule::WithinNodes);
}

#[test]
fn overlooking_other_pods_overfills_nodes() {
    assert_caught(Sabotage::OtherPodsHidden, Rule::WithinNodes);
}

#[test]
fn overlooking_pods_that_linger_frees_quota_too_soon() {
    assert_caught(Sabotage::LingeringPodsHidden, Rule::StoppedBeforeRelease);
}

#[test]
fn overlooking_ungated_pods_lets_too_many_run() {
    assert_caught(Sabotage::UngatedPodsHidden, Rule::PodsCovered);
}

#[test]
fn continuing_a_logbook_from_too_early_counts_twice() {
    assert_caught(Sabotage::LogbooksBackdated, Rule::CountedOnce);
}

#[test]
fn overlooking_the_rules_breaks_budgets_and_guarantees() {
    assert_caught(Sabotage::RulesHidden, Rule::WithinBudget);
    assert_caught(Sabotage::RulesHidden, Rule::GuaranteeKept);
}

#[test]
fn dropping_preconditions_overwrites_newer_versions() {
    assert_caught(Sabotage::PreconditionsDropped, Rule::ConditionalWrites);
}

#[test]
fn answering_live_reads_from_a_watch_acts_on_absence() {
    assert_caught(Sabotage::StaleReads, Rule::AbsenceProvesNothing);
}

#[test]
fn relisting_without_deletions_leaks() {
    assert_caught(Sabotage::RelistsWithoutDeletions, Rule::TrueTotals);
}
