//! What the engine decides, and why.

use std::time::Duration;

use crate::{
    Amount, Charge, Mismatch, Name, Occupancy, Period, Predecessor, Proviso, Shared, Shortage, Siting, Taint,
    Timestamp, Uid,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Decision {
    /// The workload gets quota. The engine has already charged it, less what its
    /// [`Predecessor`](crate::Predecessor) holds. The assignment is for all of its pods.
    Reserve { workload: Uid, queue: Name, assignment: Shared<Assignment> },
    /// These workloads, none of them evicted before, must yield. The engine has already marked them as evicted.
    Preempt { preemptor: Uid, victims: Vec<Victim> },
    /// The workload must wait. Said once for each waiting workload, and again when the kinds of its blockers
    /// change. Numbers alone are said again only for the first in each queue's line, so a long line costs nothing.
    /// Which resources are short at the moment counts among the numbers.
    Wait { workload: Uid, refusal: Shared<Refusal> },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Assignment {
    /// In the order of the workload's pod sets.
    pub pod_sets: Vec<PodSetAssignment>,
    pub proviso: Proviso,
}

impl Assignment {
    /// What it takes of the nodes, less what a predecessor takes.
    pub fn occupancies(&self, predecessor: Option<&Predecessor>) -> Vec<Occupancy> {
        let own = self.pod_sets.iter().filter_map(|set| set.siting.occupancy().cloned()).collect();
        match predecessor {
            Some(predecessor) => predecessor.room_beyond(own),
            None => own,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PodSetAssignment {
    pub name: Name,
    pub count: u32,
    /// For all `count` pods, sorted by resource.
    pub charges: Vec<Charge>,
    pub siting: Siting,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Victim {
    pub workload: Uid,
    pub rule: PreemptionRule,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PreemptionRule {
    InClusterQueue,
    InCohortReclamation,
    InCohortFairSharing,
    InCohortReclaimWhileBorrowing,
}

/// Everything that keeps a workload waiting. It is never empty.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Refusal {
    pub blockers: Vec<Blocker>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Blocker {
    /// See [`Shape::defect`](crate::Shape::defect).
    Defect(Name),
    NamespaceNotSelected,
    /// The queue's cohorts are each other's parents.
    CohortCycle,
    /// An earlier workload has not started, and holds up the line: the queue is StrictFIFO, or that workload stays
    /// first while it waits for its victims or its turn.
    BehindEarlierWorkload,
    /// It fits, but admissions are paused.
    AdmissionsPaused,
    /// It will fit once the workloads that it preempts have stopped.
    AwaitingVictims {
        count: u32,
    },
    /// It fits, but a workload of another queue in the cohort has first claim on that quota.
    QuotaClaimedByAnother,
    /// It fits, but the queue's search for flavors settled on one that it cannot have. Within five minutes it gets
    /// another look, and then the flavor that has room.
    FlavorPassedOver,
    /// Its maximum execution time is above the queue's ceiling.
    TimeLimitTooLong {
        longest: Duration,
    },
    /// With an allowance of nothing, it has no end.
    BudgetSpent {
        resource: Name,
        period: Period,
        until: Option<Timestamp>,
    },
    /// It can preempt once its victims have had their minimum run time.
    VictimsGuaranteed {
        until: Timestamp,
    },
    /// It could delay the reservation of another workload. `from` is `None` if that waits for a run without a limit.
    KeptFor {
        workload: Uid,
        from: Option<Timestamp>,
    },
    /// It has a reservation of its own. This comes last, after what it waits for.
    AwaitingReservation {
        at: Option<Timestamp>,
    },
    Uncovered {
        pod_set: Name,
        resource: Name,
    },
    /// The pod set is to be placed, which takes one flavor with a topology. It would get these.
    Unplaceable {
        pod_set: Name,
        flavors: Vec<Name>,
    },
    Flavor {
        pod_set: Name,
        flavor: Name,
        obstacle: Obstacle,
    },
}

/// Why a pod set cannot have one flavor.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Obstacle {
    Taint(Taint),
    /// The flavor's node labels fail the pods' node selector or required affinity.
    NodeLabels,
    /// The slice that this one replaces runs on that other flavor.
    RunsOn(Name),
    Topology(Mismatch),
    /// Said if the flavor's quota would do, or if the pods would not fit even with no placed workload in their way.
    Room(Box<Shortage>),
    Quota {
        resource: Name,
        /// With what the workload's earlier pod sets take from the same flavor.
        needed: Amount,
        /// What the queue could take now, borrowing included. Never negative.
        free: Amount,
        /// What the queue could take if nothing ran in its cohort.
        capacity: Amount,
    },
}
