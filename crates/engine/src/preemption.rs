//! Chooses victims. Candidates are read lazily from each queue's holders, which are kept in the order of eviction,
//! so a search costs in proportion to the queues that borrow and the victims that it tries.

mod candidates;
mod ceiling;
mod classic;
mod fair;

use smallvec::SmallVec;

use crate::judge::{Applicant, Claims, Judge};
use crate::land::{Gang, Horizon, Land};
use crate::ledger::{CellId, Ledger, NodeId, Pair};
use crate::queue::{Holder, Tenure};
use crate::{PreemptionRule, Victim, Victims};

use candidates::{Candidate, Candidates};
pub(crate) use ceiling::Ceiling;

pub(crate) type Short = SmallVec<[CellId; 2]>;

/// The room that a workload needs made.
pub(crate) struct Demand<'a> {
    applicant: Applicant<'a>,
    claims: Claims,
    /// The cells that are short, and their pairs.
    short: Short,
    pairs: SmallVec<[Pair; 2]>,
    pub gangs: Vec<Gang<'a>>,
}

impl<'a> Demand<'a> {
    pub fn new(ledger: &Ledger, applicant: Applicant<'a>, claims: Claims, short: Short) -> Self {
        let pairs = short.iter().map(|&cell| ledger.cell(cell).pair).collect();
        Self { applicant, claims, short, pairs, gangs: Vec::new() }
    }

    pub fn with_room_for(self, gangs: Vec<Gang<'a>>) -> Self {
        Self { gangs, ..self }
    }

    /// Supposes a target gone or back. Its nodes matter only to a demand for room.
    fn suppose(&self, target: &Target, present: bool, ledger: &mut Ledger, land: &mut Land) {
        if present {
            target.suppose_back(ledger)
        } else {
            target.suppose_gone(ledger)
        }
        if !self.gangs.is_empty() {
            target.suppose_on(land, present);
        }
    }

    fn is_met(&self, ledger: &Ledger, land: &mut Land, may_borrow: bool) -> bool {
        let within_quota = || self.claims.0.iter().all(|&(cell, amount)| !ledger.cell(cell).borrows_with(amount));
        (may_borrow || within_quota()) && self.claims.fit(ledger) && land.has_room(&self.gangs, Horizon::Now)
    }

    /// Given victims whose absence meets the demand, spares each that is not needed, the later ones first.
    fn spare_needless<'t>(
        &self,
        (ledger, land): (&mut Ledger, &mut Land),
        mut targets: Vec<Target<'t>>,
        may_borrow: bool,
    ) -> Vec<Target<'t>> {
        let mut needed: Vec<_> = targets.pop().into_iter().collect();
        for target in targets.into_iter().rev() {
            let marks = (ledger.mark(), land.mark());
            self.suppose(&target, true, ledger, land);
            if !self.is_met(ledger, land, may_borrow) {
                ledger.undo(marks.0);
                land.undo(marks.1);
                needed.push(target);
            }
        }
        needed.reverse();
        needed
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    pub node: NodeId,
    pub tenure: Tenure,
    pub rule: PreemptionRule,
    holder: &'a Holder,
}

impl<'a> Target<'a> {
    fn new(node: NodeId, (&tenure, holder): Candidate<'a>, rule: PreemptionRule) -> Self {
        Self { node, tenure, rule, holder }
    }

    pub fn suppose_gone(&self, ledger: &mut Ledger) {
        self.holder.uses.iter().for_each(|&(slot, amount)| ledger.suppose(ledger.cell_of(self.node, slot), -amount));
    }

    pub fn suppose_on(&self, land: &mut Land, present: bool) {
        self.holder.occupancies().iter().for_each(|occupancy| land.suppose(occupancy, present, Horizon::Now));
    }

    /// `None` if it is evicted already.
    pub fn as_victim(&self) -> Option<Victim> {
        self.tenure.staying.then_some(Victim { workload: self.tenure.uid, rule: self.rule })
    }

    fn suppose_back(&self, ledger: &mut Ledger) {
        self.holder.uses.iter().for_each(|&(slot, amount)| ledger.suppose(ledger.cell_of(self.node, slot), amount));
    }
}

impl<'a> Judge<'a, '_> {
    /// Workloads without which the demand is met, or none.
    pub fn targets(&mut self, demand: &Demand<'a>) -> Vec<Target<'a>> {
        let Applicant { queue, rank, .. } = demand.applicant;
        let ceiling = Ceiling { ledger: self.ledger, queue, policy: self.policy, peaks: &self.peaks };
        let claims = || demand.claims.0.iter();
        let others_may_yield = queue.spec.preemption.reclaim_within_cohort != Victims::Never
            && claims().all(|&(cell, amount)| amount <= ceiling.with_others(cell, rank.priority.0));
        if !others_may_yield && claims().any(|&(cell, amount)| amount > ceiling.alone(cell, rank.priority.0)) {
            return Vec::new();
        }
        let marks = (self.ledger.mark(), self.land.mark());
        let targets = match &self.policy.fair_sharing {
            _ if !others_may_yield => self.own_targets(demand),
            Some(strategies) => self.fair_targets(demand, strategies),
            None => self.classic_targets(demand),
        };
        self.ledger.undo(marks.0);
        self.land.undo(marks.1);
        targets.unwrap_or_default()
    }
}
