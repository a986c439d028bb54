//! What the engine would say of one workload if it were asked now. None of it decides or charges anything.

use std::collections::BTreeMap;

use super::Engine;
use crate::contest::Head;
use crate::form::{Choice, Form, Part, least_counts};
use crate::judge::{Applicant, Judge};
use crate::land::Horizon;
use crate::ledger::Peaks;
use crate::line::Rank;
use crate::terms::Terms;
use crate::{Amount, Blocker, CohortSpec, Name, Obstacle, QueueSpec, Standing, Uid, Waiting};

/// The flavors of one resource group, of which some pod sets must take one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FlavorChoice {
    /// Positions in the shape.
    pub pod_sets: Vec<usize>,
    pub offers: Vec<Offer>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offer {
    pub flavor: Name,
    /// What keeps each pod set off the flavor, whatever its quota.
    pub obstacles: Vec<(usize, Obstacle)>,
    pub supplies: Vec<Supply>,
    /// Those of its topology, the widest first.
    pub levels: Vec<Name>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Supply {
    pub resource: Name,
    /// By these pod sets alone, at their smallest counts.
    pub needed: Amount,
    pub free: Amount,
    pub capacity: Amount,
}

/// How many wait ahead of a workload, and how many wait in all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ahead {
    pub in_queue: usize,
    pub in_local_queue: usize,
    pub of: usize,
}

impl Engine {
    /// Each with whether it is active.
    pub fn declared_queues(&self) -> BTreeMap<Name, (QueueSpec, bool)> {
        let queues = self.queues.iter().map(|(_, queue)| queue).filter(|queue| queue.exists);
        queues.map(|queue| (queue.name.clone(), (queue.spec.clone(), queue.active))).collect()
    }

    pub fn declared_cohorts(&self) -> BTreeMap<Name, CohortSpec> {
        self.forest.declared_cohorts().map(|(name, spec)| (name.clone(), spec.clone())).collect()
    }

    /// How a workload stands in line, if it does.
    pub fn waiting(&self, workload: Uid) -> Option<&Waiting> {
        Some(&self.workloads.get(&workload)?.waiter()?.waiting)
    }

    /// `None` unless the workload waits. It looks at every workload of the engine.
    pub fn ahead_of(&self, workload: Uid) -> Option<Ahead> {
        let record = self.workloads.get(&workload)?;
        let own = &record.waiter()?.waiting.standing;
        let turn = |uid, it: &Standing| self.turn(uid, it, self.namespaces.usage(&it.namespace, &it.local_queue));
        let (own_turn, mut ahead) = (turn(workload, own), Ahead::default());
        for (uid, other) in self.workloads.iter().filter(|(_, other)| other.queue == record.queue) {
            let Some(other) = other.waiter().map(|waiter| &waiter.waiting.standing) else { continue };
            let is_ahead = turn(*uid, other) < own_turn;
            let is_local = (&other.namespace, &other.local_queue) == (&own.namespace, &own.local_queue);
            ahead.of += 1;
            ahead.in_queue += usize::from(is_ahead);
            ahead.in_local_queue += usize::from(is_ahead && is_local);
        }
        Some(ahead)
    }

    /// What a workload would be told now, with the present numbers. `None` unless it waits in an active queue, and the
    /// engine is at rest.
    pub fn blockers_of(&mut self, workload: Uid) -> Option<Vec<Blocker>> {
        let record = self.workloads.get(&workload).filter(|_| self.is_at_rest())?;
        let (waiter, queue) = (record.waiter()?, &self.queues[record.queue]);
        let place = queue.place.filter(|_| queue.active)?;
        let seat = (waiter.rank(workload), waiter.class?);
        let own_stall = queue.line.stall.filter(|stall| stall.seat == seat);
        Some(self.reason(place.tree, Head { node: place.node, queue: record.queue, seat }, own_stall, true).blockers)
    }

    /// What the queue's flavors and quota have against a workload, whatever its place in line. It need not be in line.
    pub fn objections_to(&mut self, Waiting { standing, shape }: &Waiting) -> Vec<Blocker> {
        self.forest.plant(&mut self.queues);
        let Some(queue) = self.queue_ids.get(&standing.queue).map(|&id| &self.queues[id]) else { return Vec::new() };
        let Some(place) = queue.place else { return Vec::new() };
        let terms = Terms { queue: &queue.spec, flavors: &self.flavors, land: &self.land };
        let form = &Form::new(shape, terms, &self.policy);
        let (node, rank) = (place.node, Rank::new(Uid::default(), standing));
        let applicant = Applicant::modest(node, queue, rank, shape, form);
        let mut judge = Judge {
            ledger: &mut self.forest.trees[place.tree].ledger,
            land: &mut self.land,
            horizon: Horizon::Now,
            queues: &self.queues,
            namespaces: &self.namespaces,
            policy: &self.policy,
            evictions: &self.evictions,
            now: self.now,
            reservations: &[],
            peaks: Peaks::default(),
        };
        judge.objections(applicant, &self.flavors).blockers
    }

    /// The flavors that a workload has to choose from, and what each has for it now. It need not be in line.
    pub fn choices_for(&mut self, Waiting { standing, shape }: &Waiting) -> Vec<FlavorChoice> {
        self.forest.plant(&mut self.queues);
        let Some(queue) = self.queue_ids.get(&standing.queue).map(|&id| &self.queues[id]) else { return Vec::new() };
        let Some(place) = queue.place else { return Vec::new() };
        let (ledger, counts) = (&self.forest.trees[place.tree].ledger, least_counts(shape));
        let terms = Terms { queue: &queue.spec, flavors: &self.flavors, land: &self.land };
        let offer = |part: &Part, choice: &Choice, flavor: usize| {
            let group = &queue.spec.resource_groups[choice.group];
            let name = &group.flavors[flavor].flavor;
            let obstacles = part
                .pod_sets
                .iter()
                .flat_map(|&pod_set| terms.obstacles((shape, pod_set), group, name).map(move |it| (pod_set, it)));
            let supplies = choice.asks.iter().map(|ask| {
                let cell = ledger.cell_of(place.node, queue.slot(choice.group, flavor, ask.resource));
                Supply {
                    resource: group.resources[ask.resource].clone(),
                    needed: ask.amount(shape, &counts),
                    free: ledger.free(cell),
                    capacity: ledger.cell(cell).capacity,
                }
            });
            let levels = self.land.levels(name).to_vec();
            Offer { flavor: name.clone(), levels, obstacles: obstacles.collect(), supplies: supplies.collect() }
        };
        let form = Form::new(shape, terms, &self.policy);
        let choices = form.parts.iter().flat_map(|part| part.choices.iter().map(move |choice| (part, choice)));
        let describe = |(part, choice): (&Part, &Choice)| FlavorChoice {
            pod_sets: part.pod_sets.to_vec(),
            offers: (0..choice.eligible.len()).map(|flavor| offer(part, choice, flavor)).collect(),
        };
        choices.map(describe).collect()
    }
}
