//! Works out everything that keeps a class of workloads waiting.

use std::hash::{Hash, Hasher};

use crate::form::{Choice, Flavors, Part, Source, defect_of, least_counts};
use crate::hashing::{digest, digester};
use crate::judge::{Applicant, Judge, Nomination};
use crate::land::Horizon;
use crate::terms::Terms;
use crate::{Amount, Blocker, Obstacle};

/// What the queue's quota and flavors have against a shape.
pub(super) struct Objections {
    pub blockers: Vec<Blocker>,
    /// A digest of those objections that do not depend on usage, which is the same from one admission to the next.
    pub lasting: u64,
}

impl Objections {
    /// Adds a restraint. That of a reservation is news only once it is another workload's, or gains or loses its time.
    pub fn with(mut self, restraint: Option<Blocker>) -> Self {
        self.lasting = match &restraint {
            None => self.lasting,
            Some(Blocker::KeptFor { workload, from }) => digest((workload, from.is_some())),
            Some(other) => digest(other),
        };
        self.blockers.extend(restraint);
        self
    }
}

impl<'a> Judge<'a, '_> {
    /// Looks at every pod set, at its smallest count, and preempts nothing.
    pub(super) fn objections(&mut self, applicant: Applicant<'a>, flavors: &Flavors) -> Objections {
        let applicant = Applicant { may_preempt: false, ..applicant };
        let shape = applicant.shape;
        let mut blockers: Vec<_> = defect_of(shape).map(Blocker::Defect).into_iter().collect();
        for (pod_set, resource) in applicant.form.parts.iter().flat_map(|part| &part.uncovered) {
            let pod_set = shape.pod_sets[*pod_set].name.clone();
            blockers.push(Blocker::Uncovered { pod_set, resource: resource.clone() });
        }
        let mut lasting = digester();
        blockers.hash(&mut lasting);

        let mut nomination = Nomination { counts: least_counts(shape), ..Nomination::default() };
        for (part, choice) in applicant.form.parts.iter().flat_map(|it| it.choices.iter().map(move |one| (it, one))) {
            let earlier = blockers.len();
            for flavor in 0..choice.eligible.len() {
                self.object_to(applicant, (part, choice, flavor), &nomination, flavors, (&mut blockers, &mut lasting));
            }
            match self.pick(applicant, (0, part, choice), 0..choice.eligible.len(), &mut nomination) {
                Some(pick) => {
                    nomination.picks.push(pick);
                    blockers.truncate(earlier);
                    self.claim(applicant, choice, pick, &mut nomination);
                }
                None if blockers.len() == earlier => {
                    // The resource group has no flavor at all.
                    let resources = &applicant.queue.spec.resource_groups[choice.group].resources;
                    blockers.extend(choice.asks.iter().map(|ask| Blocker::Uncovered {
                        pod_set: shape.pod_sets[ask.sources[0].pod_set].name.clone(),
                        resource: resources[ask.resource].clone(),
                    }));
                }
                None => {}
            }
        }
        if blockers.is_empty() {
            blockers.extend(self.object_to_party(applicant, &nomination));
        }
        Objections { blockers, lasting: lasting.finish() }
    }

    /// Each pod set may have room alone, and yet not beside the others.
    fn object_to_party(&mut self, applicant: Applicant<'a>, nomination: &Nomination) -> Option<Blocker> {
        let mut gangs = match self.party(applicant, nomination) {
            Ok(party) => party.gangs,
            Err(blocker) => return Some(blocker),
        };
        gangs.retain(|gang| self.counts_nodes_of(gang.flavor));
        if self.land.has_room(&gangs, self.horizon) {
            return None;
        }
        let stuck = self.land.place(&gangs, self.horizon).err()?;
        let (pod_set, flavor) = (gangs[stuck].workers.1.name.clone(), gangs[stuck].flavor.clone());
        Some(Blocker::Flavor { pod_set, flavor, obstacle: self.land.obstacle(&gangs[..=stuck], self.horizon) })
    }

    /// Whether some pod set finds room on none of the flavors that it may use.
    pub(super) fn is_without_room(&mut self, applicant: Applicant<'a>) -> bool {
        let counts = least_counts(applicant.shape);
        let mut choices = applicant.form.parts.iter().flat_map(|it| it.choices.iter().map(move |one| (it, one)));
        choices.any(|(part, choice)| {
            let mut flavors = (0..choice.eligible.len()).filter(|&flavor| choice.eligible[flavor]);
            flavors.all(|flavor| !self.has_room_on(applicant, (part, choice, flavor), &counts))
        })
    }

    fn object_to(
        &mut self,
        applicant: Applicant<'a>,
        (part, choice, flavor): (&Part, &Choice, usize),
        earlier: &Nomination,
        flavors: &Flavors,
        (blockers, lasting): (&mut Vec<Blocker>, &mut impl Hasher),
    ) {
        let group = &applicant.queue.spec.resource_groups[choice.group];
        let (name, pod_sets) = (&group.flavors[flavor].flavor, &applicant.shape.pod_sets);
        let blocker = |pod_set: usize, obstacle| Blocker::Flavor {
            pod_set: pod_sets[pod_set].name.clone(),
            flavor: name.clone(),
            obstacle,
        };
        name.hash(lasting);
        if !choice.eligible[flavor] {
            // Its quota is beside the point, since these pods could not use it.
            let terms = Terms { queue: &applicant.queue.spec, flavors, land: self.land };
            for &pod_set in &part.pod_sets {
                for obstacle in terms.obstacles((applicant.shape, pod_set), group, name) {
                    obstacle.hash(lasting);
                    blockers.push(blocker(pod_set, obstacle));
                }
            }
            return;
        }
        let without_quota = blockers.len();
        for ask in &choice.asks {
            let cell = self.cell_at(applicant, choice, flavor, ask.resource);
            let (own, capacity) = (ask.amount(applicant.shape, &earlier.counts), self.ledger.cell(cell).capacity);
            let (needed, free) = (earlier.claims.of(cell) + own, self.ledger.free(cell));
            (own > capacity).hash(lasting);
            if needed > free {
                let asks = |source: &&Source| source.amount(applicant.shape, &earlier.counts) > Amount::ZERO;
                let source = ask.sources.iter().find(asks).unwrap_or(&ask.sources[0]);
                let resource = group.resources[ask.resource].clone();
                blockers.push(blocker(source.pod_set, Obstacle::Quota { resource, needed, free, capacity }));
            }
        }
        if let Some(gang) = self.gang_on(applicant, (part, choice, flavor), &earlier.counts) {
            let never = !self.land.has_room(&[gang], Horizon::Vacated);
            never.hash(lasting);
            if never || (blockers.len() == without_quota && !self.land.has_room(&[gang], self.horizon)) {
                blockers.push(blocker(gang.workers.0, self.land.obstacle(&[gang], self.horizon)));
            }
        }
    }
}
