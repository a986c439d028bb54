//! One round among the heads of a tree's queues: all are judged on the same usage, then served in order.

use std::collections::BTreeSet;

use crate::judge::{Applicant, Finding, Judge, Nomination, Scope};
use crate::land::{Horizon, Land};
use crate::ledger::{CellId, NodeId};
use crate::line::{Seat, Starts, Want};
use crate::preemption::Target;
use crate::queue::QueueId;
use crate::tournament::Tournament;
use crate::{Admissions, Amount, Assignment, Limit, Occupancy, Uid, Victim, Victims};

#[derive(Clone, Copy)]
pub(crate) struct Head {
    pub node: NodeId,
    pub queue: QueueId,
    pub seat: Seat,
}

pub(crate) enum Verdict {
    Admit(Assignment),
    /// `victims` leaves out those among the `awaited` that are already evicted.
    Preempt {
        victims: Vec<Victim>,
        awaited: Vec<Uid>,
        /// The nodes that it means to take.
        wanted: Vec<Occupancy>,
    },
    /// It would be admitted, but admissions are paused.
    Paused,
    /// An earlier head took its room or its victims.
    Skipped {
        resume: Option<Starts>,
    },
    Refused {
        resume: Option<Starts>,
        amounts: Vec<(Want, Amount)>,
    },
}

pub(crate) struct Outcome {
    pub head: Head,
    pub verdict: Verdict,
    /// The search for flavors missed a fit, or a chance to preempt.
    pub overlooked: bool,
    /// It had found victims.
    pub would_preempt: bool,
}

/// What the heads served so far have taken.
#[derive(Default)]
struct Taken<'a> {
    victims: Vec<Target<'a>>,
    victim_ids: BTreeSet<Uid>,
    /// Quota set aside for heads that were not admitted.
    held: Vec<(CellId, Amount)>,
    /// Nodes set aside for them.
    held_room: Vec<Occupancy>,
    /// Some head has taken nodes, or had them set aside.
    any_room: bool,
    any_admitted: bool,
    /// Whether any head is served after the present one, and so has to see what it takes.
    is_followed: bool,
}

impl<'a> Judge<'a, '_> {
    pub fn applicant(&self, Head { node, queue, seat: (rank, class) }: Head) -> Applicant<'a> {
        let queue = &self.queues[queue];
        let (lane, class) = (queue.line.lane_of(class), queue.line.class(class));
        Applicant {
            node,
            queue,
            rank,
            shape: &class.shape,
            form: &lane.form,
            may_preempt: !lane.origin.over_budget,
            with_care: class.with_care,
            immune: self.evictions.immune_to(rank.uid),
            time_limit: class.time_limit.or(queue.spec.rules.imposed_time_limit()),
        }
    }

    /// Returns the outcomes in the order in which the heads were served. The ledger and the land end as they began.
    pub fn contest(&mut self, heads: &[Head], admissions: &mut Admissions) -> Vec<Outcome> {
        let mut nominations: Vec<_> = heads.iter().map(|&head| self.nominate_head(self.applicant(head))).collect();

        let insists = |at: usize| self.queues[heads[at].queue].line.insistent == Some(heads[at].seat.0.uid);
        let by_share = self.policy.fair_sharing.is_some() && heads.len() > 1;
        let (mut order, rest): (Vec<_>, Vec<_>) = (0..heads.len()).partition(|&at| !by_share || insists(at));
        order.sort_by_cached_key(|&at| (!insists(at), nominations[at].0.borrow_level(), heads[at].seat.0));

        let (marks, mut taken) = ((self.ledger.mark(), self.land.mark()), Taken::default());
        let mut outcomes = Vec::with_capacity(heads.len());
        let mut serve = |judge: &mut Self, at: usize, (nomination, overlooked): (Nomination<'a>, bool)| {
            let applicant = judge.applicant(heads[at]);
            taken.is_followed = outcomes.len() + 1 < heads.len();
            let was_viable = nomination.is_viable();
            let nomination = taken.reconsider(judge, applicant, nomination);
            // Kueue parks it even if its nodes are only set aside, for a head that is parked too.
            let overlooked = overlooked || (was_viable && !nomination.is_viable() && !taken.held_room.is_empty());
            let would_preempt = !nomination.targets.is_empty();
            let verdict = if nomination.is_viable() {
                taken.serve(judge, applicant, nomination, admissions)
            } else {
                taken.hold_capacity(judge, applicant, &nomination);
                Verdict::Refused { resume: nomination.resume(), amounts: nomination.refused }
            };
            outcomes.push(Outcome { head: heads[at], verdict, overlooked, would_preempt });
        };
        for at in order {
            serve(self, at, std::mem::take(&mut nominations[at]));
        }
        let entries = rest.into_iter().map(|at| (at, heads[at].node, heads[at].seat.0, &nominations[at].0.claims));
        let mut tournament = Tournament::new(self.ledger, entries);
        while let Some(at) = tournament.next(self.ledger) {
            serve(self, at, std::mem::take(&mut nominations[at]));
        }
        self.ledger.undo(marks.0);
        self.land.undo(marks.1);
        outcomes
    }

    /// Also returns whether the head was overlooked.
    fn nominate_head(&mut self, applicant: Applicant<'a>) -> (Nomination<'a>, bool) {
        let resume = applicant.queue.line.resume.as_ref().filter(|(uid, _)| *uid == applicant.rank.uid);
        let starts = resume.map_or(&[][..], |(_, starts)| &starts[..]);
        let nomination = self.nominate(applicant, Scope::From(starts));
        if let Some(own) = self.reservations.iter().find(|reservation| reservation.rank == applicant.rank)
            && nomination.finding != Finding::Fits
            && let Some(fit) = self.fit_as_reserved(applicant, Some(own))
        {
            return (fit, false);
        }
        // A search that began midway, or that chose a flavor in order to preempt, may have passed a usable one.
        // So may one for fewer pods, which ends at a flavor that has the quota and not the nodes.
        let may_shrink = applicant.shape.pod_sets.iter().any(|pod_set| pod_set.min_count.is_some());
        let may_have_erred = resume.is_some()
            || !nomination.picks.is_empty()
            || (may_shrink && applicant.form.parts.iter().any(|part| part.is_placed));
        if nomination.is_viable() || !may_have_erred || (nomination.resume().is_some() && !applicant.with_care) {
            let overlooked = nomination.finding == Finding::SeemsToFit;
            return (nomination, overlooked);
        }
        let plain = self.nominate(Applicant { may_preempt: false, ..applicant }, Scope::ALL);
        match plain.is_viable() {
            true if applicant.with_care && resume.is_none() => (plain, false),
            fits => (nomination, fits || (resume.is_some() && self.nominate(applicant, Scope::ALL).is_viable())),
        }
    }
}

impl<'a> Taken<'a> {
    /// A head whose nodes an earlier one has taken looks for others on the same flavors.
    fn reconsider(&self, judge: &mut Judge<'a, '_>, applicant: Applicant<'a>, first: Nomination<'a>) -> Nomination<'a> {
        if !self.any_room || first.placed.is_empty() || self.without_victims(judge, &first) != (true, false) {
            return first;
        }
        Nomination { refused: first.refused, ..judge.nominate(applicant, Scope::Only(&first.picks)) }
    }

    /// Whether its quota and whether its nodes are free, once its own victims and the earlier ones have left.
    fn without_victims(&self, Judge { ledger, land, .. }: &mut Judge, nomination: &Nomination<'a>) -> (bool, bool) {
        let marks = (ledger.mark(), land.mark());
        let own = nomination.targets.iter().filter(|target| !self.victim_ids.contains(&target.tenure.uid));
        for target in self.victims.iter().chain(own) {
            target.suppose_gone(ledger);
            if !nomination.placed.is_empty() {
                target.suppose_on(land, false);
            }
        }
        let is_as_judged = !self.any_room && nomination.targets.is_empty();
        debug_assert!(!is_as_judged || take_room(land, nomination));
        let fits = (nomination.claims.fit(ledger), is_as_judged || take_room(land, nomination));
        ledger.undo(marks.0);
        land.undo(marks.1);
        fits
    }

    fn serve(
        &mut self,
        judge: &mut Judge<'a, '_>,
        applicant: Applicant<'a>,
        nomination: Nomination<'a>,
        admissions: &mut Admissions,
    ) -> Verdict {
        let fits = nomination.finding == Finding::Fits;
        let paused = fits && *admissions == Admissions::Paused;
        // Reservations are made anew only between rounds.
        let is_in_doubt = self.any_admitted && judge.binding(applicant, true).next().is_some();
        if is_in_doubt || nomination.finding == Finding::SeemsToFit || !self.leaves_room(judge, &nomination) {
            return if paused { Verdict::Paused } else { Verdict::Skipped { resume: nomination.resume() } };
        }
        nomination.claims.0.iter().for_each(|&(cell, amount)| judge.ledger.suppose(cell, amount));
        if self.is_followed {
            take_room(judge.land, &nomination);
        }
        self.any_room |= !nomination.placed.is_empty();
        if fits && !paused {
            if *admissions == Admissions::One {
                *admissions = Admissions::Paused;
            }
            self.any_admitted = true;
            return Verdict::Admit(judge.assignment(applicant, &nomination));
        }
        let wanted: Vec<_> = nomination.placed.into_iter().map(|(_, occupancy)| occupancy).collect();
        self.held.extend(nomination.claims.0);
        self.held_room.extend(wanted.iter().cloned());
        if paused {
            return Verdict::Paused;
        }
        let targets = nomination.targets;
        self.victims.extend(&targets);
        self.victim_ids.extend(targets.iter().map(|target| target.tenure.uid));
        let victims = targets.iter().filter_map(Target::as_victim).collect();
        Verdict::Preempt { victims, awaited: targets.iter().map(|target| target.tenure.uid).collect(), wanted }
    }

    fn leaves_room(&self, judge: &mut Judge, nomination: &Nomination<'a>) -> bool {
        if nomination.targets.iter().any(|target| self.victim_ids.contains(&target.tenure.uid)) {
            return false;
        }
        let mut fits = self.without_victims(judge, nomination) == (true, true);
        if fits && nomination.finding == Finding::Fits && !self.victims.is_empty() {
            // Victims keep what they hold until they have stopped, so an admission must also fit beside them.
            let Judge { ledger, land, .. } = judge;
            let marks = (ledger.mark(), land.mark());
            self.held.iter().for_each(|&(cell, amount)| ledger.suppose(cell, -amount));
            self.held_room.iter().for_each(|occupancy| land.suppose(occupancy, false, Horizon::Now));
            fits = nomination.claims.fit(ledger) && take_room(land, nomination);
            ledger.undo(marks.0);
            land.undo(marks.1);
        }
        fits
    }

    /// A head that is short of quota or nodes keeps later heads from taking what it could not take back.
    fn hold_capacity(&mut self, Judge { ledger, land, .. }: &mut Judge, applicant: Applicant, nomination: &Nomination) {
        let takes_back_anything = applicant.queue.spec.preemption.reclaim_within_cohort == Victims::Any;
        if nomination.finding != Finding::Short || takes_back_anything || !self.is_followed {
            return;
        }
        take_room(land, nomination);
        self.any_room |= !nomination.placed.is_empty();
        self.held_room.extend(nomination.placed.iter().map(|(_, occupancy)| occupancy.clone()));
        let borrows = nomination.borrow_level() > 0;
        for &(id, amount) in &nomination.claims.0 {
            let cell = ledger.cell(id);
            let held = match if borrows { cell.borrowing_limit } else { Limit::AtMost(Amount::ZERO) } {
                Limit::Unlimited => amount,
                Limit::AtMost(limit) => amount.min(cell.quota + limit - cell.usage).max(Amount::ZERO),
            };
            ledger.suppose(id, held);
            self.held.push((id, held));
        }
    }
}

/// Supposes the nomination's nodes taken, and returns whether they had the room.
pub(crate) fn take_room(land: &mut Land, Nomination { placed, .. }: &Nomination) -> bool {
    placed.iter().for_each(|(_, occupancy)| land.suppose(occupancy, true, Horizon::Now));
    placed.iter().all(|(_, occupancy)| land.bears(occupancy))
}
