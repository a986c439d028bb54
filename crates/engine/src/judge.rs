//! Judges one workload against the ledger: its flavors, its pod counts and its victims.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

use slab::Slab;
use smallvec::{SmallVec, smallvec};

use crate::evictions::Evictions;
use crate::form::{Choice, Counts, Form, Part, full_counts, least_counts};
use crate::land::{Horizon, Land, Placed};
use crate::ledger::{CellId, Ledger, NodeId, Peaks};
use crate::line::{Rank, Starts, Want};
use crate::namespaces::Namespaces;
use crate::preemption::{Demand, Short, Target};
use crate::queue::Queue;
use crate::reservation::Reservation;
use crate::{
    Amount, Assignment, BorrowWithinCohort, Charge, FlavorPreference, FlavorSearch, Fungibility, PodSetAssignment,
    PodSetShape, Policy, Proviso, Shape, Siting, TimeLimit, Timestamp, Uid, Victims,
};

/// Every trial that it makes on the ledger or the land is undone before it answers.
pub(crate) struct Judge<'a, 'l> {
    pub ledger: &'l mut Ledger,
    pub land: &'l mut Land,
    /// On which objections are raised. Decisions are always for now.
    pub horizon: Horizon,
    pub queues: &'a Slab<Queue>,
    pub namespaces: &'a Namespaces,
    pub policy: &'a Policy,
    pub evictions: &'a Evictions,
    pub now: Timestamp,
    pub reservations: &'a [Reservation],
    /// Of the ledger as it is outside any trial.
    pub peaks: Peaks,
}

#[derive(Clone, Copy)]
pub(crate) struct Applicant<'a> {
    pub node: NodeId,
    pub queue: &'a Queue,
    pub rank: Rank,
    pub shape: &'a Shape,
    pub form: &'a Form,
    pub may_preempt: bool,
    pub with_care: bool,
    /// Workloads that it has evicted too often.
    pub immune: Option<&'a BTreeSet<Uid>>,
    /// That of its run, where a reservation may care.
    pub time_limit: TimeLimit,
}

impl<'a> Applicant<'a> {
    /// One that preempts nothing, and whose search for flavors misses nothing.
    pub fn modest(node: NodeId, queue: &'a Queue, rank: Rank, shape: &'a Shape, form: &'a Form) -> Self {
        let time_limit = TimeLimit::NONE;
        Self { node, queue, rank, shape, form, may_preempt: false, with_care: true, immune: None, time_limit }
    }
}

/// What a workload would take from each cell of its queue.
#[derive(Clone, Default)]
pub(crate) struct Claims(pub SmallVec<[(CellId, Amount); 3]>);

impl Claims {
    pub fn of(&self, cell: CellId) -> Amount {
        self.0.iter().find(|claim| claim.0 == cell).map_or(Amount::ZERO, |claim| claim.1)
    }

    pub fn add(&mut self, cell: CellId, amount: Amount) {
        match self.0.iter_mut().find(|claim| claim.0 == cell) {
            Some(claim) => claim.1 += amount,
            None => self.0.push((cell, amount)),
        }
    }

    pub fn fit(&self, ledger: &Ledger) -> bool {
        self.0.iter().all(|&(cell, amount)| amount <= ledger.free(cell))
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Finding {
    /// Some pod set has no flavor.
    #[default]
    NoFlavor,
    /// Every pod set has flavors, but no preemption would make room on their nodes.
    NoRoom,
    /// Every pod set has flavors, but some are short of quota or of nodes.
    Short,
    /// Short, but taken to fit, and so skipped in every round. Kueue does this under `PreemptionOverBorrowing` when one
    /// resource of a flavor needs victims and another, which counts as worse, only has to borrow.
    SeemsToFit,
    Fits,
}

#[derive(Default)]
pub(crate) struct Nomination<'a> {
    pub finding: Finding,
    pub counts: Counts,
    /// For the choices that were made.
    pub picks: SmallVec<[Pick; 2]>,
    pub claims: Claims,
    pub targets: Vec<Target<'a>>,
    /// Where its pods go once its targets have left. Without targets for a shortage, once all placed workloads have.
    pub placed: Placed,
    /// Amounts for which there was no room, even by preempting.
    pub refused: Vec<(Want, Amount)>,
}

#[derive(Clone, Copy)]
pub(crate) struct Pick {
    pub flavor: usize,
    borrow_level: u32,
    /// The first flavor that the search did not reach, or 0.
    resume_at: usize,
    /// The worst-rated resource needs no victims.
    seems_free: bool,
}

/// Which flavors each choice of a workload looks at.
#[derive(Clone, Copy)]
pub(crate) enum Scope<'a> {
    /// Those from this position on, or all if there is none.
    From(&'a [usize]),
    Only(&'a [Pick]),
}

impl Scope<'_> {
    pub const ALL: Self = Self::From(&[]);

    fn flavors(self, position: usize, choice: &Choice) -> Range<usize> {
        match self {
            Self::From(starts) => starts.get(position).copied().unwrap_or(0)..choice.eligible.len(),
            Self::Only(picks) => {
                picks.get(position).map_or(0..0, |pick| pick.flavor..choice.eligible.len().min(pick.flavor + 1))
            }
        }
    }
}

impl Nomination<'_> {
    pub fn borrow_level(&self) -> u32 {
        self.picks.iter().map(|pick| pick.borrow_level).max().unwrap_or(0)
    }

    /// Where each choice would resume, if any has flavors left to try.
    pub fn resume(&self) -> Option<Starts> {
        let starts = self.picks.iter().map(|pick| pick.resume_at);
        starts.clone().any(|start| start > 0).then(|| starts.collect())
    }

    pub fn is_viable(&self) -> bool {
        matches!(self.finding, Finding::Fits | Finding::SeemsToFit) || !self.targets.is_empty()
    }

    pub fn assignment(&self, applicant: Applicant) -> Assignment {
        let blank = |(pod_set, &count): (&PodSetShape, _)| PodSetAssignment {
            name: pod_set.name.clone(),
            count,
            charges: Vec::with_capacity(pod_set.requests.len()),
            siting: Siting::Anywhere,
        };
        let mut pod_sets: Vec<_> = applicant.shape.pod_sets.iter().zip(&self.counts).map(blank).collect();
        for (choice, pick) in applicant.form.choices().zip(&self.picks) {
            let group = &applicant.queue.spec.resource_groups[choice.group];
            for (ask, source) in choice.asks.iter().flat_map(|ask| ask.sources.iter().map(move |it| (ask, it))) {
                pod_sets[source.pod_set].charges.push(Charge {
                    flavor: group.flavors[pick.flavor].flavor.clone(),
                    resource: group.resources[ask.resource].clone(),
                    amount: source.whole(applicant.shape, &self.counts),
                });
            }
        }
        pod_sets.iter_mut().for_each(|pod_set| pod_set.charges.sort_by(|a, b| a.resource.cmp(&b.resource)));
        Assignment { pod_sets, proviso: Proviso::default() }
    }
}

/// How a flavor could be had, from worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Means {
    /// By preempting, if there were victims.
    NoVictims,
    PreemptingOwn,
    Reclaiming,
    Free,
}

#[derive(Clone, Copy)]
struct Rating {
    means: Means,
    borrow_level: u32,
}

impl Rating {
    const BEST: Self = Self { means: Means::Free, borrow_level: 0 };

    /// The higher, the better.
    fn merit(self, preference: FlavorPreference) -> impl Ord {
        let level_first = preference == FlavorPreference::PreemptionOverBorrowing;
        let level = Reverse(self.borrow_level);
        (self.means != Means::NoVictims, level_first.then_some(level), self.means, level)
    }

    fn ends_search(self, fungibility: Fungibility) -> bool {
        let may_borrow = self.borrow_level == 0 || fungibility.when_can_borrow == FlavorSearch::MayStop;
        match self.means {
            Means::NoVictims => false,
            Means::Free => may_borrow,
            _ => may_borrow && fungibility.when_can_preempt == FlavorSearch::MayStop,
        }
    }
}

impl<'a> Judge<'a, '_> {
    /// Tries the full pod counts, and then the largest smaller ones that fit or find victims.
    pub fn nominate(&mut self, applicant: Applicant<'a>, scope: Scope) -> Nomination<'a> {
        let full = self.try_counts(applicant, full_counts(applicant.shape), scope);
        if full.is_viable() || applicant.shape.pod_sets.iter().all(|pod_set| pod_set.min_count.is_none()) {
            return full;
        }
        let least = least_counts(applicant.shape);
        let spare = || full.counts.iter().zip(&least).map(|(&full, &least)| (full, u128::from(full - least)));
        let total: u128 = spare().map(|(_, spare)| spare).sum();
        let (mut low, mut high) = (0, total + 1);
        let (mut best, mut refused) = (None, Vec::new());
        while low < high && total > 0 {
            let cut = low.midpoint(high);
            let counts = spare().map(|(full, spare)| full - (spare * cut / total) as u32).collect();
            let partial = self.try_counts(applicant, counts, scope);
            if partial.is_viable() {
                (high, best) = (cut, Some(partial));
            } else {
                (low, refused) = (cut + 1, partial.refused);
            }
        }
        refused.extend(&full.refused);
        best.unwrap_or(Nomination { refused, ..full })
    }

    fn try_counts(&mut self, applicant: Applicant<'a>, counts: Counts, scope: Scope) -> Nomination<'a> {
        let mut nomination = Nomination { counts, ..Nomination::default() };
        if applicant.form.defective {
            return nomination;
        }
        for part in &applicant.form.parts {
            if !part.uncovered.is_empty() {
                return nomination;
            }
            let made = nomination.picks.len();
            for (position, choice) in (made..).zip(&part.choices) {
                let flavors = scope.flavors(position, choice);
                let Some(pick) = self.pick(applicant, (position, part, choice), flavors, &mut nomination) else {
                    nomination.picks.truncate(made);
                    return nomination;
                };
                nomination.picks.push(pick);
            }
            for (position, choice) in (made..).zip(&part.choices) {
                self.claim(applicant, choice, nomination.picks[position], &mut nomination);
            }
        }
        let mark = self.land.mark();
        self.suppose_reserved_nodes(applicant, nomination.borrow_level() > 0);
        let nomination = self.find_room(applicant, nomination);
        self.land.undo(mark);
        nomination
    }

    /// For a nomination that has all of its flavors.
    fn find_room(&mut self, applicant: Applicant<'a>, nomination: Nomination<'a>) -> Nomination<'a> {
        let claims = &nomination.claims.0;
        let short = claims.iter().filter(|&&(cell, amount)| amount > self.ledger.free(cell));
        let mut short: Short = short.map(|claim| claim.0).collect();
        let Ok(party) = self.party(applicant, &nomination) else {
            return Nomination { finding: Finding::NoRoom, ..nomination };
        };
        if (short.is_empty() || (!applicant.with_care && nomination.picks.iter().all(|pick| pick.seems_free)))
            && let Ok(placed) = self.land.place(&party.gangs, Horizon::Now)
        {
            let finding = if short.is_empty() { Finding::Fits } else { Finding::SeemsToFit };
            return Nomination { finding, placed, ..nomination };
        }
        if !(applicant.may_preempt && self.land.has_room(&party.gangs, Horizon::Vacated)) {
            return Nomination { finding: Finding::NoRoom, ..nomination };
        }
        for cell in party.cells {
            short.extend((!short.contains(&cell)).then_some(cell));
        }
        let claims = Claims(claims.iter().filter(|claim| claim.1 > Amount::ZERO).copied().collect());
        let demand = Demand::new(self.ledger, applicant, claims, short).with_room_for(party.gangs);
        let targets = self.targets(&demand);
        let placed = match targets.is_empty() {
            true => self.land.place(&demand.gangs, Horizon::Vacated).unwrap_or_default(),
            false => self.place_after(&demand.gangs, &targets),
        };
        Nomination { finding: Finding::Short, targets, placed, ..nomination }
    }

    pub fn cell_at(&self, applicant: Applicant, choice: &Choice, flavor: usize, resource: usize) -> CellId {
        self.ledger.cell_of(applicant.node, applicant.queue.slot(choice.group, flavor, resource))
    }

    /// Whether some flavor would hold the smallest counts if nothing ran in the tree.
    pub fn has_capacity_for(&self, applicant: Applicant, choice: &Choice) -> bool {
        let counts = least_counts(applicant.shape);
        (0..choice.eligible.len()).filter(|&flavor| choice.eligible[flavor]).any(|flavor| {
            let capacity = |resource| self.ledger.cell(self.cell_at(applicant, choice, flavor, resource)).capacity;
            choice.asks.iter().all(|ask| ask.amount(applicant.shape, &counts) <= capacity(ask.resource))
        })
    }

    pub fn claim(&self, applicant: Applicant, choice: &Choice, pick: Pick, nomination: &mut Nomination) {
        for ask in &choice.asks {
            let cell = self.cell_at(applicant, choice, pick.flavor, ask.resource);
            nomination.claims.add(cell, ask.amount(applicant.shape, &nomination.counts));
        }
    }

    /// Searches these flavors, on top of what the nomination already claims. Kueue looks at nodes only once it has
    /// chosen, and so does this unless the applicant may not preempt.
    pub fn pick(
        &mut self,
        applicant: Applicant<'a>,
        (position, part, choice): (usize, &Part, &Choice),
        flavors: Range<usize>,
        nomination: &mut Nomination,
    ) -> Option<Pick> {
        let fungibility = applicant.queue.spec.fungibility;
        let merit = |rating: Rating| rating.merit(fungibility.preference);
        let mut best: Option<(Rating, Pick)> = None;
        'flavors: for flavor in flavors.filter(|&flavor| choice.eligible[flavor]) {
            let (mut worst, mut pick) =
                (Rating::BEST, Pick { flavor, borrow_level: 0, resume_at: 0, seems_free: true });
            for (index, ask) in choice.asks.iter().enumerate() {
                let cell = self.cell_at(applicant, choice, flavor, ask.resource);
                let amount = nomination.claims.of(cell) + ask.amount(applicant.shape, &nomination.counts);
                let rating = self.rate(applicant, cell, amount);
                if applicant.may_preempt && rating.is_none_or(|rating| rating.means == Means::NoVictims) {
                    nomination.refused.push(((position, flavor, index), amount));
                }
                let spares = |it: &Rating| self.spares_reservations(applicant, it.borrow_level > 0, cell, amount);
                let Some(rating) = rating.filter(spares) else { continue 'flavors };
                pick.borrow_level = pick.borrow_level.max(rating.borrow_level);
                worst = std::cmp::min_by_key(worst, rating, |&rating| merit(rating));
            }
            if !(applicant.may_preempt || self.has_room_on(applicant, (part, choice, flavor), &nomination.counts)) {
                continue;
            }
            pick.seems_free = worst.means == Means::Free;
            if worst.ends_search(fungibility) {
                return Some(Pick { resume_at: (flavor + 1) % choice.eligible.len(), ..pick });
            }
            if best.is_none_or(|(best, _)| merit(worst) > merit(best)) {
                best = Some((worst, pick));
            }
        }
        best.map(|(_, pick)| pick)
    }

    /// `None` if the amount cannot be had from this cell at all.
    fn rate(&mut self, applicant: Applicant<'a>, cell: CellId, amount: Amount) -> Option<Rating> {
        if amount > self.ledger.cell(cell).capacity {
            return None;
        }
        let (borrow_level, may_reclaim) = self.ledger.borrow_level(cell, amount);
        if amount <= self.ledger.free(cell) {
            return Some(Rating { means: Means::Free, borrow_level });
        }
        let policy = applicant.queue.spec.preemption;
        let preempts_to_borrow = policy.borrow_within_cohort != BorrowWithinCohort::Never
            || (self.policy.fair_sharing.is_some() && policy.reclaim_within_cohort != Victims::Never);
        let entitled = amount <= self.ledger.cell(cell).quota || may_reclaim || preempts_to_borrow;
        if !(applicant.may_preempt && entitled) {
            return None;
        }
        let targets =
            self.targets(&Demand::new(self.ledger, applicant, Claims(smallvec![(cell, amount)]), smallvec![cell]));
        if targets.is_empty() {
            return Some(Rating { means: Means::NoVictims, borrow_level });
        }
        let mark = self.ledger.mark();
        targets.iter().for_each(|target| target.suppose_gone(self.ledger));
        let (borrow_level, _) = self.ledger.borrow_level(cell, amount);
        self.ledger.undo(mark);
        let own = targets.iter().any(|target| target.node == applicant.node);
        Some(Rating { means: if own { Means::PreemptingOwn } else { Means::Reclaiming }, borrow_level })
    }
}
