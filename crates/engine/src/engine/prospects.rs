//! Whether a workload could ever be admitted, asked before it exists.

use super::Engine;
use crate::form::{Choice, Counts, Form, least_counts};
use crate::judge::{Applicant, Claims, Judge};
use crate::land::Horizon;
use crate::ledger::{Peaks, ROOT};
use crate::line::Rank;
use crate::terms::Terms;
use crate::{Blocker, Refusal, Shape, Uid, Waiting};

/// A search for flavors that takes more trials gives the workload the benefit of the doubt.
const MOST_TRIALS: usize = 1024;

impl Engine {
    /// What would keep the workload waiting even if nothing ran in its queue's cohort. `None` if it might fit, and
    /// while its queue or one of the queue's flavors is missing.
    ///
    /// A flavor that has no nodes at all is taken to get them.
    ///
    /// This decides nothing and charges nothing. It only lays out changed trees, as the next round would.
    pub fn lasting_refusal(&mut self, waiting @ Waiting { standing, shape }: &Waiting) -> Option<Refusal> {
        self.forest.plant(&mut self.queues);
        let queue = &self.queues[*self.queue_ids.get(&standing.queue)?];
        let tree = &self.forest.trees[queue.place?.tree];
        if !queue.selects(Some(self.namespaces.labels(&standing.namespace)?)) {
            return Some(Refusal { blockers: vec![Blocker::NamespaceNotSelected] });
        }
        let barred = queue.bar_to(waiting).and_then(|bar| queue.blocker_for(&bar));
        if let Some(blocker) = barred.filter(|it| !matches!(it, Blocker::BudgetSpent { until: Some(_), .. })) {
            return Some(Refusal { blockers: vec![blocker] });
        }
        if tree.cyclic {
            return Some(Refusal { blockers: vec![Blocker::CohortCycle] });
        }
        if !queue.flavors().all(|flavor| self.flavors.contains_key(flavor)) {
            return None;
        }
        // An idle cohort holds nothing for a predecessor either.
        let replaces = shape.replaces.clone().map(|predecessor| Box::new(predecessor.without_amounts()));
        let whole = replaces.is_some().then(|| Shape { replaces, ..Shape::clone(shape) });
        let shape = whole.as_ref().unwrap_or(shape);
        let terms = Terms { queue: &queue.spec, flavors: &self.flavors, land: &self.land };
        let form = &Form::new(shape, terms, &self.policy);
        let rank = Rank::new(Uid::default(), standing);
        let applicant = Applicant::modest(ROOT, queue, rank, shape, form);
        let (ledger, queues, namespaces) = (&mut tree.ledger.idle(queue.place?.node), &self.queues, &self.namespaces);
        let mut judge = Judge {
            ledger,
            land: &mut self.land,
            horizon: Horizon::Vacated,
            queues,
            namespaces,
            policy: &self.policy,
            evictions: &self.evictions,
            now: self.now,
            reservations: &[],
            peaks: Peaks::default(),
        };
        let blockers = judge.objections(applicant, &self.flavors).blockers;
        if blockers.is_empty() {
            return None;
        }
        if judge.is_without_room(applicant) || blockers.iter().any(|it| matches!(it, Blocker::Unplaceable { .. })) {
            return Some(Refusal { blockers });
        }
        // Each pod set takes the first flavor with room, so a busier queue may find a way that an idle one misses.
        let mut search = Search { judge: &judge, applicant, counts: least_counts(shape), trials: 0 };
        let may_fit = !form.is_hopeless() && search.may_place(&form.choices().collect::<Vec<_>>());
        (!may_fit).then_some(Refusal { blockers })
    }
}

struct Search<'a> {
    judge: &'a Judge<'a, 'a>,
    applicant: Applicant<'a>,
    counts: Counts,
    trials: usize,
}

impl Search<'_> {
    fn may_place(&mut self, choices: &[&Choice]) -> bool {
        let nothing = Claims::default();
        choices.iter().all(|choice| self.may_add(&[choice], &nothing)) && self.may_add(choices, &nothing)
    }

    fn may_add(&mut self, choices: &[&Choice], earlier: &Claims) -> bool {
        let Some((choice, rest)) = choices.split_first() else { return true };
        (0..choice.eligible.len()).filter(|&flavor| choice.eligible[flavor]).any(|flavor| {
            self.trials += 1;
            let mut claims = earlier.clone();
            for ask in &choice.asks {
                let cell = self.judge.cell_at(self.applicant, choice, flavor, ask.resource);
                claims.add(cell, ask.amount(self.applicant.shape, &self.counts));
            }
            self.trials > MOST_TRIALS || (claims.fit(self.judge.ledger) && self.may_add(rest, &claims))
        })
    }
}
