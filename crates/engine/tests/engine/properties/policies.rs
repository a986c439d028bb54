//! What the rules of a QueuePolicy promise, under random layouts and loads.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::time::Duration;

use kuota_engine::*;
use rand::Rng;

use super::author::Author;
use super::{for_each_seed, history};
use crate::cluster::State;

/// The cluster itself checks each victim against its guarantee.
#[test]
fn no_run_is_preempted_inside_its_guarantee_and_the_preemptor_is_woken_at_its_end() {
    let held_back = Cell::new(0);
    for_each_seed(220, |author| {
        author.guarantees = true;
        let mut cluster = history(author, |cluster| {
            let is_held_back = |it: &Blocker| matches!(it, Blocker::VictimsGuaranteed { .. });
            let told = |it: &&Decision| matches!(it, Decision::Wait { refusal, .. } if refusal.blockers.iter().any(is_held_back));
            held_back.set(held_back.get() + cluster.settle().iter().filter(told).count());
        });
        cluster.settle_for_good();
        cluster.check_at_rest();
    });
    assert!(held_back.get() > 300, "guarantees held back only {} workloads", held_back.get());
}

const END: i64 = 1_500;
const LONGEST_RUN: u64 = 25;

#[derive(Default)]
struct Outcome {
    /// Those of `q0` that waited for longer than its patience, and one run for themselves and for each job ahead.
    starved: usize,
    promises: usize,
    /// Those that started while another had a reservation.
    backfilled: usize,
}

/// `q0` owns all the quota, and any other queue borrows. Nothing preempts, and all have one priority.
fn overloaded(author: &mut Author, reserve_after: Option<Duration>) -> Outcome {
    let mut cluster = author.cluster();
    cluster.cohorts.clone().keys().for_each(|name| cluster.remove_cohort(name));
    for (name, (mut spec, _)) in cluster.queues.clone() {
        (spec.cohort, spec.namespace_selector) = (Some("root".into()), Some(Selector::default()));
        (spec.preemption, spec.strategy) = Default::default();
        spec.rules = Rules { default_time_limit: Some(Duration::from_secs(12)), ..Rules::default() };
        spec.rules.reserve_after = reserve_after.filter(|_| name == "q0");
        for quota in spec.resource_groups.iter_mut().flat_map(|it| &mut it.flavors).flat_map(|it| &mut it.quotas) {
            quota.nominal = if name == "q0" { Amount::quota(12) } else { Amount::ZERO };
            (quota.borrowing_limit, quota.lending_limit) = Default::default();
        }
        cluster.set_queue(&name, spec, true);
    }
    let mut idle = cluster.engine.clone();
    let (mut outcome, mut awaited) = (Outcome::default(), BTreeMap::new());
    let (mut ends, mut promised) = (BTreeMap::new(), BTreeMap::new());
    while cluster.now.seconds() < END {
        let mut waiting = author.workload();
        waiting.standing.priority = 0;
        waiting.standing.time_limit =
            author.pick(&[None, Some(2), Some(6), Some(LONGEST_RUN)]).map(Duration::from_secs).into();
        let fits = idle.objections_to(&waiting).is_empty();
        let counts = fits && waiting.standing.queue == "q0";
        let longest = reserve_after.unwrap_or_default() + Duration::from_secs(LONGEST_RUN * (awaited.len() as u64 + 1));
        let waits = cluster.jobs.len() - ends.len();
        match fits && waits < 12 {
            true => awaited.extend(Some((cluster.submit(waiting), cluster.now.plus(longest))).filter(|_| counts)),
            false => cluster.tick(),
        }
        let now = cluster.now;
        ends.extract_if(.., |_, at| *at <= now).for_each(|(uid, _)| drop(cluster.remove(uid)));
        cluster.round();
        cluster.settle();
        for (&uid, job) in &cluster.jobs {
            if let State::Waiting { .. } = job.state {
                if let Some(at) = cluster.engine.reservation_of(uid) {
                    let earliest = promised.entry(uid).or_insert(at.expect("every run has a limit"));
                    *earliest = at.expect("every run has a limit").min(*earliest);
                }
            } else if let Entry::Vacant(end) = ends.entry(uid) {
                let limit = job.holding().and_then(|it| it.run.time_limit.get()).expect("every run has a limit");
                let early = if author.chance(0.5) { 0 } else { author.random.random_range(0..limit.as_secs()) };
                end.insert(now.plus(limit - Duration::from_secs(early)));
                outcome.promises += usize::from(promised.remove(&uid).is_some());
                outcome.backfilled += usize::from(promised.keys().any(|other| *other < uid));
                awaited.remove(&uid);
            }
        }
        assert!(promised.values().all(|at| *at > now), "at {now} these have not started: {promised:?}");
        outcome.starved += awaited.extract_if(.., |_, due| *due < now).count();
    }
    outcome
}

#[test]
fn backfill_never_delays_a_reservation_and_every_job_that_can_fit_starts() {
    let (promises, backfilled) = (Cell::new(0), Cell::new(0));
    for_each_seed(25, |author| {
        let patience = Duration::from_secs(author.pick(&[0, 3, 20]));
        let outcome = overloaded(author, Some(patience));
        assert_eq!(outcome.starved, 0);
        promises.set(promises.get() + outcome.promises);
        backfilled.set(backfilled.get() + outcome.backfilled);
    });
    assert!(promises.get() > 500 && backfilled.get() > 500, "{promises:?} reservations, {backfilled:?} backfilled");
}

#[test]
fn the_same_load_starves_some_without_backfill() {
    assert!((0..25).any(|seed| overloaded(&mut Author::new(seed), None).starved > 0));
}
