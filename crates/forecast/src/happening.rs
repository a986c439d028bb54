//! What a forecast reports.

use kuota_engine::{Assignment, PreemptionRule, Shared, Timestamp, Uid};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Happening {
    pub at: Timestamp,
    pub workload: Uid,
    pub change: Change,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// It has quota, and waits for nodes. Only [with a delay](crate::Forecast::set_provisioning) is this told.
    Reserved(Shared<Assignment>),
    Started(Shared<Assignment>),
    /// An elastic job goes on at another size. If it had to wait, the slice that did so is told to have started.
    Resized(Shared<Assignment>),
    /// It keeps its quota until it has stopped.
    Preempted {
        by: Uid,
        rule: PreemptionRule,
    },
    /// It has given its quota back.
    Stopped(Ending),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Finished,
    /// It reached its maximum execution time.
    OutOfTime,
    /// It was evicted and is back in line. Its next run starts from the beginning.
    Requeued,
    /// It was evicted and does not come back.
    Dropped,
}

/// Why a forecast has returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    /// Everything up to the given time has happened, and more will later.
    Reached,
    /// Nothing more will happen unless something arrives.
    Idle,
    /// It has played as many rounds as it may.
    OutOfRounds,
    /// The caller has seen enough.
    Interrupted,
}
