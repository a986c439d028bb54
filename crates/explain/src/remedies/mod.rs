//! What would let a workload start. Nothing is offered that has not started it on a copy of the engine.

mod bench;
mod departures;
mod edit;
mod job;
mod needs;
mod quotas;
mod search;
mod topology;
mod wording;

use kuota_engine::{Blocker, QueueingStrategy, Waiting};
use kuota_lifecycle::Case;

use self::bench::Bench;
pub(crate) use self::bench::round_cost;
use self::edit::Edit;
use self::needs::Needs;
use crate::answer::Remedy;
use crate::audience::Names;

/// Finds sets of edits, each of which starts the workload.
type Search = fn(&mut Bench<'_>, &Needs) -> Vec<Vec<Edit>>;

/// What the job's owner can do comes first.
const SEARCHES: [Search; 11] = [
    job::shorter_limit,
    job::fewer_pods,
    job::smaller_requests,
    job::other_nodes,
    topology::wider_spread,
    job::higher_priority,
    quotas::borrowing_limits,
    quotas::lending_limits,
    quotas::nominal_quota,
    best_effort,
    departures::departures,
];

/// Also returns whether the work ran out.
pub(crate) fn remedies(
    case: &Case,
    entry: &Waiting,
    blockers: &[Blocker],
    names: Names<'_>,
    work: u64,
) -> (Vec<Remedy>, bool) {
    let Some(mut bench) = Bench::new(case, entry, blockers, names, work) else { return (Vec::new(), false) };
    if bench.starts(&[]) {
        // Trials run with admissions open, so they say nothing of a workload that only waits for that.
        let only_paused = case.is_paused && case.impediments.is_empty();
        return (Vec::from_iter(bench.remedy(&[], true).filter(|_| !only_paused)), false);
    }
    let needs = Needs::of(&mut bench);
    let (mut remedies, mut is_cut_short) = (Vec::<Remedy>::new(), bench.is_spent());
    for search in SEARCHES {
        bench.ration();
        let mut found = search(&mut bench, &needs);
        is_cut_short |= bench.is_spent();
        // Any other edit of its pods would stop a job that runs, and only waits to grow.
        found.retain(|edits| entry.shape.replaces.is_none() || !edits.iter().any(Edit::alters_pods));
        for remedy in found.iter().filter_map(|edits| bench.remedy(edits, !bench.is_spent())) {
            if !remedies.iter().any(|known| known.changes == remedy.changes) {
                remedies.push(remedy);
            }
        }
    }
    (remedies, is_cut_short)
}

fn best_effort(bench: &mut Bench<'_>, _: &Needs) -> Vec<Vec<Edit>> {
    let is_strict = bench.own_queue().is_some_and(|spec| spec.strategy == QueueingStrategy::StrictFifo);
    Vec::from_iter((is_strict && bench.starts(&[Edit::BestEffort])).then(|| vec![Edit::BestEffort]))
}
