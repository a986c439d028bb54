//! Finds nodes for a workload whose flavors have been chosen.

use smallvec::SmallVec;

use crate::form::{Choice, Part};
use crate::judge::{Applicant, Judge, Nomination};
use crate::land::{Gang, Horizon, Placed};
use crate::preemption::{Short, Target};
use crate::{Amount, Assignment, Blocker, Charge, Name, Occupancy, PodSetAssignment, Shape, Siting};

/// What has to be placed now.
#[derive(Default)]
pub(crate) struct Party<'a> {
    /// By flavor, and then in the order of the pod sets.
    pub gangs: Vec<Gang<'a>>,
    /// The cells that their pod sets draw on. Whoever else does may be in their way.
    pub cells: Short,
}

/// Where the pods of a predecessor run. They stay there, so only the pods beyond them need room.
fn settled(shape: &Shape, pod_set: usize) -> Option<&Occupancy> {
    shape.replaces.as_ref()?.placed(&shape.pod_sets[pod_set].name)
}

impl<'a> Applicant<'a> {
    /// Each part that needs nodes, with those of its flavors that have a topology. Only one of them will do.
    fn sited_parts(self, judge: &Judge, nomination: &Nomination) -> Vec<(&'a Part, SmallVec<[&'a Name; 1]>, Short)> {
        let (mut parts, mut picks) = (Vec::new(), nomination.picks.iter());
        for part in &self.form.parts {
            let (mut flavors, mut cells) = (SmallVec::new(), Short::new());
            for (choice, pick) in part.choices.iter().zip(&mut picks).filter(|_| part.is_placed) {
                let flavor = &self.queue.spec.resource_groups[choice.group].flavors[pick.flavor].flavor;
                flavors.extend(judge.land.places(flavor).then_some(flavor));
                cells.extend(choice.asks.iter().map(|ask| judge.cell_at(self, choice, pick.flavor, ask.resource)));
            }
            if part.is_placed && part.pod_sets.iter().any(|&pod_set| nomination.counts[pod_set] > 0) {
                parts.push((part, flavors, cells));
            }
        }
        parts
    }

    /// `None` if nothing of the part is to be placed on this flavor now.
    fn gang(self, part: &Part, flavor: &'a Name, counts: &[u32]) -> Option<Gang<'a>> {
        let member = |&pod_set: &usize| {
            let running = settled(self.shape, pod_set).map_or(0, |it| it.placement.pods());
            ((pod_set, &self.shape.pod_sets[pod_set]), counts[pod_set].saturating_sub(running))
        };
        let members: SmallVec<[_; 2]> = part.pod_sets.iter().map(member).collect();
        Gang::of(flavor, &members).filter(|_| !self.queue.spec.placed_late.contains(flavor))
    }
}

impl<'a> Judge<'a, '_> {
    pub fn party(&self, applicant: Applicant<'a>, nomination: &Nomination) -> Result<Party<'a>, Blocker> {
        let mut party = Party::default();
        if !applicant.form.parts.iter().any(|part| part.is_placed) {
            return Ok(party);
        }
        for (part, flavors, cells) in applicant.sited_parts(self, nomination) {
            let &[flavor] = &flavors[..] else {
                let pod_set = applicant.shape.pod_sets[part.pod_sets[0]].name.clone();
                return Err(Blocker::Unplaceable { pod_set, flavors: flavors.into_iter().cloned().collect() });
            };
            if let Some(gang) = applicant.gang(part, flavor, &nomination.counts) {
                party.gangs.push(gang);
                party.cells.extend(cells);
            }
        }
        party.gangs.sort_by_key(|gang| gang.flavor);
        Ok(party)
    }

    /// In the long run, a flavor without nodes may get some.
    pub fn counts_nodes_of(&self, flavor: &Name) -> bool {
        self.land.places(flavor) && (self.horizon == Horizon::Now || self.land.has_nodes(flavor))
    }

    /// What the part would have to place if it took this flavor.
    pub fn gang_on(
        &self,
        applicant: Applicant<'a>,
        (part, choice, flavor): (&Part, &Choice, usize),
        counts: &[u32],
    ) -> Option<Gang<'a>> {
        let flavor = &applicant.queue.spec.resource_groups[choice.group].flavors[flavor].flavor;
        (part.is_placed && self.counts_nodes_of(flavor)).then(|| applicant.gang(part, flavor, counts))?
    }

    pub fn has_room_on(&mut self, applicant: Applicant<'a>, option: (&Part, &Choice, usize), counts: &[u32]) -> bool {
        self.gang_on(applicant, option, counts).is_none_or(|gang| self.land.has_room(&[gang], self.horizon))
    }

    /// Where the gangs would go once the targets have left.
    pub fn place_after(&mut self, gangs: &[Gang], targets: &[Target]) -> Placed {
        let mark = self.land.mark();
        targets.iter().for_each(|target| target.suppose_on(self.land, false));
        let placed = self.land.place(gangs, Horizon::Now);
        self.land.undo(mark);
        placed.unwrap_or_default()
    }

    pub fn assignment(&self, applicant: Applicant<'a>, nomination: &Nomination) -> Assignment {
        let mut assignment = nomination.assignment(applicant);
        if applicant.form.parts.iter().any(|part| part.is_placed) {
            for (part, flavors, _) in applicant.sited_parts(self, nomination) {
                for &pod_set in part.pod_sets.iter().filter(|&&pod_set| nomination.counts[pod_set] > 0) {
                    let added = nomination.placed.iter().find(|(at, _)| *at == pod_set).map(|(_, added)| added);
                    let assigned = &mut assignment.pod_sets[pod_set];
                    assigned.siting = match (settled(applicant.shape, pod_set), added) {
                        (Some(running), Some(added)) => Siting::Placed(running.with(added)),
                        (Some(only), None) | (None, Some(only)) => Siting::Placed(only.clone()),
                        (None, None) => Siting::Delayed,
                    };
                    flavors.iter().for_each(|flavor| name_flavor(assigned, (applicant, part), flavor));
                }
            }
        }
        assignment
    }
}

/// A leader that asks for nothing still has to name its group's flavor, since its pod goes to that flavor's nodes.
fn name_flavor(assigned: &mut PodSetAssignment, (applicant, part): (Applicant, &Part), flavor: &Name) {
    if assigned.charges.iter().all(|charge| charge.flavor != *flavor) {
        for choice in &part.choices {
            let group = &applicant.queue.spec.resource_groups[choice.group];
            let asks = choice.asks.iter().filter(|_| group.flavors.iter().any(|it| it.flavor == *flavor));
            assigned.charges.extend(asks.map(|ask| Charge {
                flavor: flavor.clone(),
                resource: group.resources[ask.resource].clone(),
                amount: Amount::ZERO,
            }));
        }
        assigned.charges.sort_by(|a, b| a.resource.cmp(&b.resource));
    }
}
