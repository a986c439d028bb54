//! Quota and nodes that are kept for a workload from a moment in the future, and who may use them until then.

use crate::contest::take_room;
use crate::form::Counts;
use crate::judge::{Applicant, Claims, Finding, Judge, Nomination, Pick, Scope};
use crate::land::Placed;
use crate::ledger::{CellId, Ledger, NodeId};
use crate::line::Rank;
use crate::{Amount, Occupancy, Shape, Timestamp};

#[derive(Clone)]
pub(crate) struct Reservation {
    pub rank: Rank,
    pub node: NodeId,
    /// `None` if it waits for a run that has no limit.
    pub at: Option<Timestamp>,
    pub picks: Vec<Pick>,
    pub claims: Claims,
    pub borrows: bool,
    /// The ledger at that moment, with its claims.
    pub future: Ledger,
    pub wanted: Vec<Occupancy>,
    /// The nodes of the runs that have ended by then. Empty if it wants none.
    pub leaving: Vec<Occupancy>,
    pub plot: Plot,
}

/// The placement that was reserved. It holds for this shape, while the land is at this revision.
#[derive(Clone)]
pub(crate) struct Plot {
    pub shape: Shape,
    pub revision: u64,
    pub counts: Counts,
    pub placed: Placed,
}

impl Reservation {
    /// Whether the applicant has to leave room for this one. No other queue is kept from its own quota.
    pub fn binds(&self, applicant: Applicant, borrows: bool, now: Timestamp) -> bool {
        let is_behind = applicant.rank > self.rank;
        let gives_way = if applicant.node == self.node { is_behind } else { borrows && (is_behind || !self.borrows) };
        let ends_by = applicant.time_limit.get().map(|limit| now.whole_seconds().plus(limit));
        gives_way && ends_by.is_none_or(|end| self.at.is_some_and(|at| end > at))
    }

    /// Whether this much can be held beside it. Borrowed quota may be taken back, so it must not have to borrow more.
    fn has_spare(&self, cell: CellId, amount: Amount) -> bool {
        let level = |amount| self.future.borrow_level(cell, amount).0;
        let is_shared = self.claims.of(cell) > Amount::ZERO;
        amount <= self.future.free(cell) && !(is_shared && level(amount) > level(Amount::ZERO))
    }
}

impl<'a> Judge<'a, '_> {
    pub fn binding(&self, applicant: Applicant<'a>, borrows: bool) -> impl Iterator<Item = &'a Reservation> + use<'a> {
        let now = self.now;
        self.reservations.iter().filter(move |reservation| reservation.binds(applicant, borrows, now))
    }

    /// Others have been let pass on the strength of the flavors and nodes that were reserved, which a new search might miss.
    pub fn fit_as_reserved(&mut self, applicant: Applicant<'a>, own: Option<&Reservation>) -> Option<Nomination<'a>> {
        let applicant = Applicant { may_preempt: false, with_care: true, ..applicant };
        let scopes = own.map(|own| Scope::Only(&own.picks)).into_iter().chain([Scope::ALL]);
        let found = scopes.map(|scope| self.nominate(applicant, scope)).find(Nomination::is_viable);
        found.or_else(|| self.fit_on_plot(applicant, own?))
    }

    fn fit_on_plot(&mut self, applicant: Applicant<'a>, own: &Reservation) -> Option<Nomination<'a>> {
        let Reservation { plot, picks, claims, borrows, .. } = own;
        let stands = !plot.placed.is_empty() && plot.revision == self.land.revision() && plot.shape == *applicant.shape;
        let spares = |&(cell, amount): &_| self.spares_reservations(applicant, *borrows, cell, amount);
        if !(stands && claims.fit(self.ledger) && claims.0.iter().all(spares)) {
            return None;
        }
        let (counts, picks, claims, placed) =
            (plot.counts.clone(), picks[..].into(), claims.clone(), plot.placed.clone());
        let nomination = Nomination { finding: Finding::Fits, counts, picks, claims, placed, ..Nomination::default() };
        let mark = self.land.mark();
        self.suppose_reserved_nodes(applicant, *borrows);
        let has_room = take_room(self.land, &nomination);
        self.land.undo(mark);
        has_room.then_some(nomination)
    }

    pub fn spares_reservations(&self, applicant: Applicant<'a>, borrows: bool, cell: CellId, amount: Amount) -> bool {
        self.binding(applicant, borrows).all(|reservation| reservation.has_spare(cell, amount))
    }

    /// Until the land is undone, the nodes that the applicant has to leave free are taken.
    pub fn suppose_reserved_nodes(&mut self, applicant: Applicant<'a>, borrows: bool) {
        for Reservation { wanted, leaving, .. } in self.binding(applicant, borrows) {
            self.land.suppose_earmarked(wanted, leaving.iter());
        }
    }
}
