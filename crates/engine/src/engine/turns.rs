//! The order of a line, for those who want to show it.

use super::Engine;
use crate::line::Rank;
use crate::{Standing, Uid};

/// Of two workloads in one queue, the one with the lesser turn is considered first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Turn {
    /// As bits, which order as the numbers do since none is negative.
    usage: u64,
    gives_way: bool,
    rank: Rank,
}

impl Engine {
    /// The workload need not be in line. `usage` is the weighted usage of its local queue.
    pub fn turn(&self, workload: Uid, standing: &Standing, usage: f64) -> Turn {
        let queue = self.queue_ids.get(&standing.queue).map(|&id| &self.queues[id]);
        let counts_usage = usage > 0.0 && queue.is_some_and(|queue| queue.spec.orders_by_usage);
        let demoted = self.workloads.get(&workload).and_then(|it| it.waiter()).filter(|waiter| waiter.over_budget);
        let usage = if counts_usage { usage.to_bits() } else { 0 };
        Turn {
            usage: demoted.map_or(usage, |_| u64::MAX),
            gives_way: queue.is_none_or(|queue| queue.line.preemptor != Some(workload)),
            rank: demoted.map_or_else(|| Rank::new(workload, standing), |waiter| waiter.rank(workload)),
        }
    }
}
