//! Runs the lifecycle through a storm of edits and faults, then through a calm, all chosen by one seed.

mod autoscaler;
mod dice;
mod hall;
mod others;
mod policies;
mod quota;
mod replica;
mod rest;
mod room;
mod run;
mod safety;
mod slices;
mod trace;
mod users;
mod world;

use std::collections::BTreeMap;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// What a run checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    /// Stored admissions, with those that may yet land, respect the limits that were in force at each decision.
    WithinQuota,
    /// Stored placements, with those that may yet land, fit the nodes that were known at each decision.
    WithinNodes,
    /// No more pods are sent to a node than their placement has for it.
    WithinPlacement,
    /// A job is started only under a stored admission.
    AdmittedBeforeStart,
    /// Quota is not released while its job runs, or may yet start.
    StoppedBeforeRelease,
    /// A provisioning check turns Ready only on a request that was made since the last eviction, and was provisioned.
    ProvisionedBeforeReady,
    /// An elastic job runs as many pods as an admitted slice covers, and no more.
    PodsCovered,
    /// A logbook never gains more than was held in the time that it adds, never loses any, and in a calm misses none.
    CountedOnce,
    /// Nothing starts as if within a budget that a stored logbook shows to be spent.
    WithinBudget,
    /// No run is preempted before its minimum run time.
    GuaranteeKept,
    OneWriteInFlight,
    /// A write lands only on the version that its decision saw.
    ConditionalWrites,
    /// Nothing is stopped, finished or deleted because something has not been seen, or because a hash differs.
    AbsenceProvesNothing,
    OneWorkloadPerJob,
    /// The API server has no cause to refuse a write.
    ValidWrites,
    /// Once faults and edits end, so do requests.
    ComesToRest,
    NothingAdmissibleWaits,
    WaitingIsExplained,
    /// At rest no start, stop, release or deletion is half done.
    NothingLeftUndone,
    /// At rest no pod keeps its gate while a sound node has a place for it, or waits for a node that has failed.
    NoPodIsStuck,
    /// At rest, statuses and charges equal what the stored Workloads add up to.
    TrueTotals,
    /// A new leader has the same usage, and rewrites nothing that is still true.
    RestartChangesNothing,
    NoPanic,
}

/// A way for the harness to break its side of the contract, which shows that the checks can fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sabotage {
    UnknownReportedAsRefused,
    PreconditionsDropped,
    /// Live reads are answered from what the watches have delivered.
    StaleReads,
    RelistsWithoutDeletions,
    /// A job's record hides the pods that outlive its suspension.
    LingeringPodsHidden,
    /// Pods that have nothing to do with queues seem to ask for nothing.
    OtherPodsHidden,
    /// A job's pods seem to have ended as soon as they are through their gates.
    UngatedPodsHidden,
    /// A logbook seems to end some seconds before it does.
    LogbooksBackdated,
    /// Policies seem to have no budget and no minimum run time.
    RulesHidden,
}

/// What a run that broke no rule went through.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// How often each fault, request and Event occurred.
    pub counts: BTreeMap<String, u64>,
    /// A hash of every request and Event, with its time.
    pub fingerprint: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub seed: u64,
    pub rule: Rule,
    pub detail: String,
}

type Verdict = Result<(), (Rule, String)>;

/// `trace` gets a line for each thing that happens.
pub fn simulate(seed: u64, sabotage: Option<Sabotage>, trace: Option<&mut dyn FnMut(&str)>) -> Result<Report, Failure> {
    let outcome = catch_unwind(AssertUnwindSafe(|| run::Run::new(seed, sabotage, trace).play()));
    let outcome = outcome.unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err((Rule::NoPanic, text.unwrap_or_default().to_owned()))
    });
    outcome.map_err(|(rule, detail)| Failure { seed, rule, detail })
}

impl Report {
    /// Adds the counts of another run.
    pub fn absorb(&mut self, other: Self) {
        for (what, count) in other.counts {
            *self.counts.entry(what).or_default() += count;
        }
    }

    fn count(&mut self, what: &str) {
        match self.counts.get_mut(what) {
            Some(count) => *count += 1,
            None => _ = self.counts.insert(what.to_owned(), 1),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { seed, rule, detail } = self;
        writeln!(f, "seed {seed} breaks {rule:?}: {detail}")?;
        write!(f, "  to see how: cargo xtask simulate-faults --seed {seed} --trace")
    }
}

impl std::error::Error for Failure {}

/// Returns a broken rule from the enclosing function unless the condition holds.
macro_rules! require {
    ($condition:expr, $rule:ident, $($detail:tt)+) => {
        if !$condition {
            return Err(($crate::faults::Rule::$rule, format!($($detail)+)));
        }
    };
}
use require;
