//! The ways in which the rules of queues keep a workload waiting.

use super::Engine;
use crate::contest::Head;
use crate::forest::TreeId;
use crate::judge::{Applicant, Judge, Scope};
use crate::line::Bar;
use crate::queue::{Queue, QueueId};
use crate::{Blocker, Run, Timestamp, Uid, Waiting, WhenSpent};

impl Queue {
    /// What keeps a workload from being judged at all, other than its namespace.
    pub fn bar_to(&self, waiting: &Waiting) -> Option<Bar> {
        let rules = &self.spec.rules;
        let waits = rules.budget.as_ref().is_some_and(|budget| budget.when_spent == WhenSpent::Wait);
        let spent = || self.spent_resource(waiting).filter(|_| waits).cloned().map(Bar::BudgetSpent);
        rules.ceiling_below(waiting.standing.time_limit).map(Bar::AboveCeiling).or_else(spent)
    }

    pub fn blocker_for(&self, bar: &Bar) -> Option<Blocker> {
        Some(match bar {
            Bar::AboveCeiling(longest) => Blocker::TimeLimitTooLong { longest: *longest },
            Bar::BudgetSpent(resource) => {
                let budget = self.spec.rules.budget.as_ref()?;
                let renews = budget.allowances.iter().any(|(own, allowance)| own == resource && *allowance > 0);
                let until = renews.then(|| self.meters.renewal(budget));
                Blocker::BudgetSpent { resource: resource.clone(), period: budget.period, until }
            }
        })
    }
}

impl Engine {
    /// The terms on which a workload holds its quota, if it does.
    pub fn run_of(&self, workload: Uid) -> Option<Run> {
        let record = self.workloads.get(&workload)?;
        Some(self.queues[record.queue].holders.get(record.tenure()?)?.run)
    }

    /// The rules of a queue that exists.
    pub fn rules_of(&self, queue: &str) -> Option<&crate::Rules> {
        self.queue_ids.get(queue).map(|&id| &self.queues[id]).filter(|it| it.exists).map(|it| &it.spec.rules)
    }

    /// The tree is to be woken when the run may be preempted.
    pub(super) fn remind_of_guarantee(&mut self, queue: QueueId, run: Run) {
        let ends = self.queues[queue].spec.rules.safe_until(run);
        self.reminders.extend(ends.into_iter().filter(|&at| at > self.now).map(|at| (at, queue)));
    }

    pub(super) fn ring_reminders(&mut self) {
        while self.reminders.first().is_some_and(|&(at, _)| at <= self.now) {
            let queue = self.reminders.pop_first().and_then(|(_, id)| self.queues.get(id));
            queue.and_then(|queue| queue.place).into_iter().for_each(|place| self.forest.agenda(place.tree).free());
        }
    }

    /// A reservation or a guarantee without which the workload would start or preempt now.
    pub(super) fn restraint(&mut self, id: TreeId, head: Head) -> Option<Blocker> {
        let tree = &self.forest.trees[id];
        if tree.reservations.is_empty() && !tree.guarantees {
            return None;
        }
        let (now, guarantees) = (self.now, tree.guarantees);
        let mut judge = self.judge(id);
        let (applicant, reservations) = (judge.applicant(head), std::mem::take(&mut judge.reservations));
        if judge.is_viable_at(applicant, now) {
            // With each in turn added to those before it, since they may only together rule out every flavor.
            let binding = (0..reservations.len()).find(|&last| {
                judge.reservations = &reservations[..=last];
                !judge.is_viable_at(applicant, now)
            });
            return binding
                .map(|at| &reservations[at])
                .map(|it| Blocker::KeptFor { workload: it.rank.uid, from: it.at });
        }
        if !(guarantees && judge.is_viable_at(applicant, Timestamp::from_millis(i64::MAX))) {
            return None;
        }
        let is_in_tree = |queue| self.queues.get(queue).and_then(|it| it.place).is_some_and(|place| place.tree == id);
        let ends: Vec<_> = self.reminders.iter().filter(|&&(_, queue)| is_in_tree(queue)).map(|&(at, _)| at).collect();
        let mut judge = Judge { reservations: &[], ..self.judge(id) };
        let applicant = judge.applicant(head);
        let first = ends.partition_point(|&at| !judge.is_viable_at(applicant, at));
        ends.get(first).map(|&until| Blocker::VictimsGuaranteed { until })
    }
}

impl<'a> Judge<'a, '_> {
    fn is_viable_at(&mut self, applicant: Applicant<'a>, now: Timestamp) -> bool {
        self.now = now;
        let applicants = [applicant, Applicant { may_preempt: false, ..applicant }];
        applicants.into_iter().any(|applicant| self.nominate(applicant, Scope::ALL).is_viable())
    }
}
