//! The workloads that stand in the way.

use kuota_engine::Uid;
use kuota_forecast::{OpenWorkload, Situation};

use super::bench::Bench;
use super::edit::Edit;
use super::needs::Needs;
use crate::holders::held;

/// Some whose end lets the workload start, of which none can be spared.
pub(super) fn departures(bench: &mut Bench<'_>, needs: &Needs) -> Vec<Vec<Edit>> {
    let own = &bench.entry.standing;
    // Those that come first are spared first, which leaves few, near and running ones.
    let weight = |open: &OpenWorkload| {
        let pairs = needs.ways.iter().flatten().filter(|(_, supply)| supply.needed > supply.free);
        let part = pairs.map(|(flavor, it)| held(open, (flavor, &it.resource)).units() * 1000 / it.needed.units());
        let (standing, holds) = (&open.standing, matches!(open.situation, Situation::Holding { .. }));
        (holds, standing.namespace == own.namespace, standing.queue == own.queue, part.max(), standing.queued_at)
    };
    let same_job = [Some(bench.subject()), bench.entry.shape.replaces.as_ref().map(|old| old.workload)];
    let mut others: Vec<&OpenWorkload> =
        bench.base.workloads.iter().filter(|it| !same_job.contains(&Some(it.uid))).collect();
    others.sort_by_cached_key(|open| weight(open));
    let mut ended: Vec<Uid> = others.into_iter().map(|open| open.uid).collect();

    let edits = |ended: &[Uid]| {
        let mut sorted = ended.to_vec();
        sorted.sort_unstable();
        vec![Edit::End(sorted)]
    };
    if ended.is_empty() || !bench.starts(&edits(&ended)) {
        return Vec::new();
    }
    let mut stretch = ended.len();
    loop {
        let before = ended.len();
        stretch = stretch.min(before).div_ceil(2);
        let mut at = 0;
        while at < ended.len() && !bench.is_spent() {
            let rest = [&ended[..at], &ended[ended.len().min(at + stretch)..]].concat();
            if !rest.is_empty() && bench.starts(&edits(&rest)) {
                ended = rest;
            } else {
                at += stretch;
            }
        }
        if bench.is_spent() {
            // That nearly everything must end is true, and of no use.
            return Vec::new();
        }
        if stretch == 1 && ended.len() == before {
            return vec![edits(&ended)];
        }
    }
}
