//! A slice of an elastic job that takes the place of another: it keeps its flavors, and needs only the difference.

use crate::{Amount, Assignment, Charge, Name, Obstacle, Occupancy, PodSetAssignment, ResourceGroup, Shape, Uid};

/// The slice that a waiting one is to replace. The caller keeps this in step with what that slice holds.
///
/// The new slice never preempts it. Once admitted, the new slice is charged what it needs [beyond](beyond) this, until
/// the caller removes the old one and holds the new one in full.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Predecessor {
    pub workload: Uid,
    pub pod_sets: Vec<HeldPodSet>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HeldPodSet {
    pub name: Name,
    /// The pods that `charges` are for.
    pub count: u32,
    /// Each resource at most once. An amount of zero still ties the pod set to its flavor.
    pub charges: Vec<Charge>,
    /// Where its pods run. They stay there, so only the pods [beyond](Occupancy::beyond) them need room.
    pub placed: Option<Occupancy>,
}

impl Predecessor {
    pub fn of(workload: Uid, assignment: &Assignment) -> Self {
        let held = |set: &PodSetAssignment| HeldPodSet {
            name: set.name.clone(),
            count: set.count,
            charges: set.charges.clone(),
            placed: set.siting.occupancy().cloned(),
        };
        Self { workload, pod_sets: assignment.pod_sets.iter().map(held).collect() }
    }

    /// What is left of `occupancies` once this one's pods are taken off, each of them once.
    pub fn room_beyond(&self, mut occupancies: Vec<Occupancy>) -> Vec<Occupancy> {
        for mut credit in self.pod_sets.iter().filter_map(|held| held.placed.clone()) {
            for own in &mut occupancies {
                if (&own.flavor, &own.each) == (&credit.flavor, &credit.each) {
                    (*own, credit) = (own.beyond(&credit), credit.beyond(own));
                }
            }
        }
        occupancies
    }

    pub fn charges(&self) -> impl Iterator<Item = &Charge> {
        self.pod_sets.iter().flat_map(|pod_set| &pod_set.charges)
    }

    /// One that only ties its successor to the same flavors.
    pub fn without_amounts(mut self) -> Self {
        let charges = self.pod_sets.iter_mut().flat_map(|pod_set| &mut pod_set.charges);
        charges.for_each(|charge| charge.amount = Amount::ZERO);
        self.pod_sets.iter_mut().for_each(|pod_set| pod_set.placed = None);
        self
    }

    pub fn placed(&self, pod_set: &Name) -> Option<&Occupancy> {
        self.pod_sets.iter().find(|held| held.name == *pod_set)?.placed.as_ref()
    }

    fn charges_of(&self, pod_set: &Name) -> &[Charge] {
        self.pod_sets.iter().find(|held| held.name == *pod_set).map_or(&[], |held| &held.charges)
    }

    /// What one pod set needs of a resource beyond what it holds, given what each needs in all. What shrinking pod
    /// sets give up on the same flavor goes to the growing ones, in order.
    pub(crate) fn growth(
        &self,
        shape: &Shape,
        (pod_set, resource): (usize, &str),
        whole: impl Fn(usize) -> Amount,
    ) -> Amount {
        let held = |index: usize| {
            self.charges_of(&shape.pod_sets[index].name).iter().find(|charge| charge.resource == resource)
        };
        let Some(own) = held(pod_set) else { return whole(pod_set) };
        let mut spare = Amount::ZERO;
        for index in (0..shape.pod_sets.len()).filter(|&index| index != pod_set) {
            if let Some(other) = held(index).filter(|other| other.flavor == own.flavor) {
                let given_up = other.amount - whole(index);
                spare += if index < pod_set { given_up } else { given_up.max(Amount::ZERO) };
            }
        }
        (whole(pod_set) - own.amount - spare.max(Amount::ZERO)).max(Amount::ZERO)
    }
}

/// What `charges` come to beyond `held`, on each flavor and resource. Nothing is ever given back.
pub fn beyond<'a>(
    charges: impl IntoIterator<Item = &'a Charge>,
    held: impl IntoIterator<Item = &'a Charge>,
) -> Vec<Charge> {
    let mut charges: Vec<Charge> = charges.into_iter().cloned().collect();
    for held in held {
        let mut credit = held.amount;
        for charge in charges.iter_mut().filter(|it| (&it.flavor, &it.resource) == (&held.flavor, &held.resource)) {
            let taken = credit.min(charge.amount);
            charge.amount -= taken;
            credit -= taken;
        }
    }
    charges
}

/// What keeps a pod set off a flavor of this group because its pods already run on another.
pub(crate) fn tie(shape: &Shape, pod_set: usize, group: &ResourceGroup, flavor: &Name) -> Option<Obstacle> {
    let charges = shape.replaces.as_ref()?.charges_of(&shape.pod_sets[pod_set].name);
    let other = charges.iter().find(|charge| charge.flavor != *flavor && group.resources.contains(&charge.resource))?;
    Some(Obstacle::RunsOn(other.flavor.clone()))
}
