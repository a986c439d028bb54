//! Explains the pending workloads of every recorded trace, and holds each answer to what then happens.
//!
//! A workload's occasions are when it begins to wait and the end of its trace. One in eight is taken, in every trace.
//! `KUOTA_EXPLAIN=occasions` takes them all, and `KUOTA_EXPLAIN=steps` every step. `KUOTA_TRACE` picks traces by name.

mod case;
mod remedies;
mod truth;
mod world;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use kuota_engine::Uid;
use kuota_explain::answer::Explanation;
use kuota_explain::{Allowance, Audience, Findings, Outlook, Queued, Start};
use kuota_lifecycle::Case;

use self::case::case_of;
use self::world::World;
use crate::objects::{items, text};
use crate::replay::{Replay, Workload, traces};

/// Also returns how many were visited.
fn for_each_pending(mut visit: impl FnMut(&Replay, &Workload) -> Result<(), String>) -> usize {
    let [depth, wanted] = ["KUOTA_EXPLAIN", "KUOTA_TRACE"].map(|name| std::env::var(name).unwrap_or_default());
    let (is_thorough, stride) = (depth == "steps", if depth.is_empty() { 8 } else { 1 });
    let (mut visits, mut failures) = (0, Vec::new());
    for (policy, trace) in traces() {
        if !wanted.split(',').any(|wanted| text(&trace["name"]).contains(wanted)) {
            continue;
        }
        let mut takes = (0..stride).cycle();
        let (mut replay, steps) = (Replay::new(policy, items(&trace["objects"])), items(&trace["steps"]));
        let mut pending_before = BTreeSet::new();
        for (index, step) in steps.iter().enumerate() {
            replay.perform(step);
            let pending = replay.workloads.iter().filter(|(_, it)| replay.outcome(it)["state"] == "pending");
            let pending: BTreeSet<String> = pending.map(|(name, _)| name.clone()).collect();
            for name in
                pending.iter().filter(|it| is_thorough || index + 1 == steps.len() || !pending_before.contains(*it))
            {
                if takes.next() != Some(0) {
                    continue;
                }
                visits += 1;
                let failure = visit(&replay, &replay.workloads[name]).err();
                failures.extend(failure.map(|why| format!("{} step {index}, {name}: {why}", text(&trace["name"]))));
            }
            pending_before = pending;
        }
    }
    assert!(
        failures.is_empty(),
        "{} of {visits} fail:\n{}",
        failures.len(),
        failures[..failures.len().min(20)].join("\n")
    );
    visits
}

/// As a client gets it.
fn explain(case: Case, work: Allowance) -> Explanation {
    let now = case.outset.now;
    let findings =
        Findings { subject: Default::default(), now, queued: Ok(Queued { case, preemptor: None, workloads: 1 }) };
    let sent = serde_json::to_string(&findings.explain(Audience::Admin, work)).expect("JSON");
    serde_json::from_str(&sent).expect("what was sent")
}

fn ensure(holds: bool, otherwise: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise()) }
}

#[test]
fn explanations_are_true_and_their_remedies_are_the_least_that_admit() {
    let mut seen = BTreeMap::<String, usize>::new();
    let visits = for_each_pending(|replay, workload| {
        let mut answer = explain(case_of(replay, workload), Allowance::default());
        ensure(answer.can_never_run || !answer.remedies.is_empty(), || "it can run, and has no remedy".to_owned())?;
        if answer.search_cut_short {
            // Trials that set off loops of preemption are dear. Such an answer says that it may not be the least.
            *seen.entry("searchCutShort".to_owned()).or_default() += 1;
            answer = explain(case_of(replay, workload), Allowance { remedies: u64::MAX, ..Allowance::default() });
        }
        let changes = answer.remedies.iter().flat_map(|remedy| &remedy.changes).map(|change| {
            let change = serde_json::json!(change);
            text(change.get("field").unwrap_or(&change["type"])).to_owned()
        });
        let blockers = answer.blockers.iter().map(|blocker| blocker.reason.clone());
        let never = answer.can_never_run.then(|| "canNeverRun".to_owned());
        changes.chain(blockers).chain(never).for_each(|kind| *seen.entry(kind).or_default() += 1);
        truth::check(replay, workload, &answer)?;
        remedies::check(replay, workload, &answer)
    });
    println!("{visits} explanations, with {seen:#?}");
    assert!(seen.get("searchCutShort").is_none_or(|count| count * 100 < visits), "the allowance is too small");
    let kinds = "InsufficientQuota UntoleratedTaint NodeLabelsMismatch BehindEarlierWorkload AwaitingVictims \
        Deactivated ClusterQueueStopped canNeverRun PodCount Request Priority Tolerate AcceptAnyNode BestEffortFIFO \
        nominalQuota borrowingLimit lendingLimit End Activate ResumeClusterQueue NoRoom Topology";
    for kind in kinds.split(' ') {
        assert!(seen.contains_key(kind), "no trace tests {kind}");
    }
}

#[test]
fn with_exact_run_times_estimated_starts_are_the_simulated_ones() {
    let mut later = 0;
    let visits = for_each_pending(|replay, workload| {
        let world = World::of(replay);
        let queue_of = |uid: Uid| &world.jobs[&uid].standing.queue;
        let scatter = |text: String| text.bytes().fold(7, |sum, byte| (sum * 31 + u64::from(byte)) % 97);
        let declared = |uid: Uid| Duration::from_secs(200 + 41 * scatter(uid.to_string()));
        let seen = |uid: Uid| Duration::from_secs(200 + 41 * scatter(queue_of(uid).to_string()));
        for is_declared in [true, false] {
            let mut case = case_of(replay, workload);
            for open in &mut case.outset.workloads {
                match is_declared {
                    true => open.limit = Some(declared(open.uid)),
                    false => _ = case.outset.run_times.insert(open.standing.queue.clone(), vec![seen(open.uid)]),
                }
            }
            let outlook = Outlook::new(case.outset.clone(), false, Allowance::default());
            let answer = explain(case, Allowance { remedies: 0, ..Allowance::default() });
            let run_time: &dyn Fn(Uid) -> Duration = if is_declared { &declared } else { &seen };
            let simulated = world.clone().start_of(workload.uid, run_time, is_declared).map(|at| at.seconds());
            let estimate = answer.estimate.unwrap_or_default();
            let estimated = estimate.start.map(|at| at.0.as_second());
            ensure(estimated == simulated, || format!("starts at {simulated:?}, but {estimate:?}"))?;
            let in_line = if let Some(Start::At(at)) = outlook.start_of(workload.uid) { Some(at) } else { None };
            ensure(in_line.map(|at| at.seconds()) == simulated, || {
                format!("{simulated:?}, but {in_line:?} in a line")
            })?;
            let other_basis = if is_declared { estimate.seen_run_times } else { estimate.declared_limits };
            ensure(other_basis + estimate.unknown_run_times == 0, || format!("the basis is wrong in {estimate:?}"))?;
            later += usize::from(estimate.declared_limits + estimate.seen_run_times > 0 && estimated.is_some());
        }
        Ok(())
    });
    println!("{} estimates, of which {later} follow the ends of others", visits * 2);
    assert!(later > visits / 2, "only {later} estimates follow the ends of others");
}
