//! The terms that a policy sets for one run. They are stored as conditions, so a later policy changes no run, and any
//! leader enforces them alike. Without a policy they count for nothing.

use std::time::Duration;

use kuota_engine::{PreemptionRule, Proviso, Rules, Run, TimeLimit, Timestamp, Uid, WhenSpent};

use super::draft::Draft;
use super::outset::limit_of;
use crate::record::ConditionType::{
    self, Admitted, Continued, DeactivationTarget, OverBudget, QuotaReserved, TimeLimited,
};
use crate::record::{Workload, WorkloadStatus};
use crate::{Lifecycle, preemption_rule};

const TERMS: [ConditionType; 3] = [Continued, TimeLimited, OverBudget];

impl Lifecycle {
    /// Drops a preemption that is not stored yet, if the victim's run has begun or come under a guarantee since.
    pub(super) fn spare_if_guaranteed(&mut self, uid: Uid) -> Option<()> {
        let entry = self.workloads.get(uid)?;
        let (preemption, queue) = (entry.preemption.as_ref()?, &entry.stored.status.reservation()?.queue);
        let [within, from_others] = self.engine.rules_of(queue)?.safe_until(self.stored_run(&entry.stored, queue));
        let is_own = preemption.reason == preemption_rule(PreemptionRule::InClusterQueue).0;
        let is_safe = self.now < if is_own { within } else { from_others };
        self.workloads.get_mut(uid)?.preemption.take_if(|_| is_safe).map(drop)
    }

    /// For a workload whose reservation in this queue is stored.
    pub(super) fn stored_run(&self, workload: &Workload, queue: &str) -> Run {
        let (status, rules) = (&workload.status, self.engine.rules_of(queue));
        let (started_at, own_start) = (start_of_run(status), own_start(status));
        let is_over = workload.deactivated || status.is(DeactivationTarget);
        let own = limit_of(workload).map(|left| left + own_start.since(started_at));
        let limit = is_over.then_some(Duration::ZERO).or(own).or_else(|| imposed_limit(status, rules?));
        let demotes = rules.and_then(|it| it.budget.as_ref()).is_some_and(|it| it.when_spent == WhenSpent::Preemptible);
        Run { started_at, time_limit: limit.into(), over_budget: demotes && status.is(OverBudget) }
    }
}

fn own_start(status: &WorkloadStatus) -> Timestamp {
    status.when_true(Admitted).or_else(|| status.condition(QuotaReserved)).map(|it| it.since).unwrap_or_default()
}

fn start_of_run(status: &WorkloadStatus) -> Timestamp {
    status.when_true(Continued).map_or_else(|| own_start(status), |continued| continued.since)
}

fn imposed_limit(status: &WorkloadStatus, rules: &Rules) -> Option<Duration> {
    let said = status.when_true(TimeLimited).filter(|_| rules.imposed_time_limit() != TimeLimit::NONE)?;
    said.message.split(' ').find_map(|word| word.parse::<u32>().ok()).map(|seconds| Duration::from_secs(seconds.into()))
}

impl Draft<'_> {
    /// A job that grows goes on under the terms that it had.
    pub fn note_proviso(&mut self, queue: &str, proviso: Proviso) {
        self.forget_proviso();
        let old = self.state.predecessor(&self.entry.stored).map(|old| &old.stored.status);
        match old.filter(|old| old.reservation().is_some() && self.state.policy_of(queue).is_some()) {
            Some(old) => {
                self.set_since(Continued, true, "Resized", "Its job has run since this time", start_of_run(old));
                let kept = old.conditions.iter().filter(|(kind, _)| matches!(kind, TimeLimited | OverBudget));
                self.status.conditions.extend(kept.cloned());
            }
            None => {
                if let Some(limit) = proviso.time_limit.get() {
                    let message =
                        format!("This run may last {} seconds, as it has no limit of its own", limit.as_secs());
                    self.set(TimeLimited, true, "QueuePolicy", &message);
                }
            }
        }
        if proviso.over_budget {
            self.set(OverBudget, true, "BudgetSpent", "It began beyond its LocalQueue's budget, and so yields first");
        }
    }

    pub fn forget_proviso(&mut self) {
        self.status.conditions.retain(|(kind, _)| !TERMS.contains(kind));
    }

    /// When the run began, and the limit that its queue has set for it.
    pub fn imposed_limit(&self) -> Option<(Timestamp, Duration)> {
        let rules = self.state.engine.rules_of(&self.status.reservation()?.queue)?;
        Some((start_of_run(&self.status), imposed_limit(&self.status, rules)?))
    }
}
