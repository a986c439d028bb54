//! What rules a flavor out for a pod set, whatever its quota and its free nodes.

use crate::form::{Flavors, obstacles};
use crate::land::Land;
use crate::slices::tie;
use crate::{Amount, Mismatch, Name, Obstacle, PodSetShape, QueueSpec, ResourceGroup, Shape};

/// The terms on which one queue offers its flavors.
#[derive(Clone, Copy)]
pub(crate) struct Terms<'a> {
    pub queue: &'a QueueSpec,
    pub flavors: &'a Flavors,
    pub land: &'a Land,
}

impl Terms<'_> {
    /// A queue in which every flavor has a topology also places pods that do not ask for it.
    pub fn places(&self, set: &PodSetShape) -> bool {
        let mut flavors = self.queue.resource_groups.iter().flat_map(|group| &group.flavors).peekable();
        set.topology.is_some() || (flavors.peek().is_some() && flavors.all(|it| self.land.places(&it.flavor)))
    }

    pub fn obstacles<'s>(
        &'s self,
        (shape, pod_set): (&'s Shape, usize),
        group: &ResourceGroup,
        flavor: &Name,
    ) -> impl Iterator<Item = Obstacle> + use<'s> {
        let mismatch = self.mismatch((shape, pod_set), group, flavor).map(Obstacle::Topology);
        let own = obstacles(&shape.pod_sets[pod_set].constraints, self.flavors.get(flavor));
        own.chain(tie(shape, pod_set, group, flavor)).chain(mismatch)
    }

    fn mismatch(&self, (shape, pod_set): (&Shape, usize), group: &ResourceGroup, flavor: &Name) -> Option<Mismatch> {
        let set = &shape.pod_sets[pod_set];
        if !self.land.places(flavor) {
            // A flavor of resources that exist only as quota, and that no node has, can go with any topology.
            let on_nodes = |(name, each): &(Name, Amount)| *each > Amount::ZERO && group.resources.contains(name);
            return (set.topology.is_some() && set.footprint().iter().any(on_nodes)).then_some(Mismatch::NoTopology);
        }
        if !self.places(set) {
            return Some(Mismatch::NotAskedFor);
        }
        let lopsided = set.group.as_ref().filter(|&name| {
            let members = || shape.pod_sets.iter().filter(|other| other.group.as_ref() == Some(name));
            members().count() > 2 || members().filter(|other| other.count > 1).count() > 1
        });
        lopsided.cloned().map(Mismatch::LopsidedGroup).or_else(|| self.land.mismatch(flavor, set))
    }
}
