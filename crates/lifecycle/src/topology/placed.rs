//! Each Workload that holds room on nodes or has yet to find it, with what is known of it beyond what is stored.

use std::collections::BTreeSet;

use kuota_engine::{HOSTNAME, Name, NodeConstraints, Occupancy, Placement, PodSetShape, Uid};

use super::Course;
use super::health::Patient;
use crate::Lifecycle;
use crate::agenda::Key;
use crate::crews::CrewKey;
use crate::demand::shape_of;
use crate::record::{Admission, ConditionType, PodSetAdmission, Stored, Version, Workload};
use crate::slices::crew_of_slice;
use crate::workloads::WorkloadEntry;

#[derive(Debug, Default)]
pub(super) struct Placed {
    pub crew: CrewKey,
    /// Its hosts that are not well.
    pub patients: Vec<Patient>,
    /// Its hosts whose health has changed since it was placed there.
    pub struck: BTreeSet<Name>,
    /// The version of the Workload and the count of upsets at which all its hosts were found well.
    pub well_at: Option<(Version, u64)>,
    pub course: Course,
}

impl Lifecycle {
    /// For each new version of a Workload, and for its removal.
    pub(crate) fn track_placement(&mut self, uid: Uid) {
        let workload = self.workloads.get(uid).map(|entry| &entry.stored);
        let is_placed = |set: &PodSetAdmission| set.placement.is_some() || set.awaits_placement();
        let crew = workload
            .filter(|it| !it.status.is(ConditionType::Finished))
            .filter(|it| it.status.reservation().is_some_and(|admission| admission.pod_sets.iter().any(is_placed)))
            .map(|it| crew_of_slice(it).unwrap_or_else(|| (it.meta.namespace.clone(), it.meta.name.clone())));
        let old = self.placements.workloads.remove(&uid);
        if let Some(old) = &old {
            self.placements.by_crew.remove(&old.crew, &uid);
            self.mark_crew(&old.crew);
        }
        match crew {
            Some(crew) => {
                self.placements.by_crew.insert(crew.clone(), uid);
                self.mark_crew(&crew);
                self.placements.workloads.insert(uid, Placed { crew, ..old.unwrap_or_default() });
            }
            None if old.is_some() => {
                self.placements.unsettled.remove(&uid);
                self.hasten_second_passes();
            }
            None => {}
        }
    }

    /// Whether a host has failed depends on the pods that are still on it.
    pub(crate) fn mark_patients_of(&mut self, crew: &CrewKey) {
        let is_ailing = |uid: &&Uid| self.placements.workloads.get(uid).is_some_and(|it| !it.patients.is_empty());
        self.agenda.mark_workloads(self.placements.by_crew.get(crew).filter(is_ailing));
    }

    pub(super) fn host_changed(&mut self, host: &Name) {
        for (uid, placed) in &mut self.placements.workloads {
            let admission = self.workloads.get(*uid).and_then(|entry| entry.stored.status.reservation());
            let mut placements = admission.into_iter().flat_map(|it| &it.pod_sets).flat_map(|set| &set.placement);
            if placements.any(|placement| hosts_of(placement).any(|own| own == host)) {
                placed.struck.insert(host.clone());
                self.agenda.mark(Key::Workload(*uid));
            }
        }
    }

    /// What the stored admission takes of the nodes, and what a revision that may yet be stored takes beyond that.
    pub(crate) fn occupancies_of(&self, entry: &WorkloadEntry, admission: &Admission) -> Vec<Occupancy> {
        let Some(placed) = self.placements.workloads.get(&entry.stored.meta.uid) else { return Vec::new() };
        let shapes = self.placed_shapes(&entry.stored, admission);
        let mut taken = Vec::new();
        for (at, set) in admission.pod_sets.iter().enumerate() {
            let revised = placed.course.revised().and_then(|it| it.pod_sets.get(at)).filter(|revised| *revised != set);
            let [old, new] = [Some(set), revised].map(|set| self.occupancy(&shapes, set?));
            taken.extend(new.map(|new| old.as_ref().map_or_else(|| new.clone(), |old| new.beyond(old))));
            taken.extend(old);
        }
        taken
    }

    /// Where the pods of a slice stay when its successor adds to them.
    pub(crate) fn occupancy_to_build_on(
        &self,
        slice: &Stored<Workload>,
        admission: &Admission,
        set: &PodSetAdmission,
    ) -> Option<Occupancy> {
        set.placement.as_ref()?;
        self.occupancy(&self.placed_shapes(slice, admission), set).filter(|it| !self.assumes_room_on(&it.flavor))
    }

    /// Whether its placement is about to change, so that a successor cannot build on it yet.
    pub(crate) fn is_moving(&self, entry: &WorkloadEntry) -> bool {
        match self.placements.assumed {
            // A tool does not follow placed pods, so only the controller can say whether a host has failed.
            Some(_) => entry.stored.status.unhealthy_nodes.is_some(),
            None => self.placements.unsettled.contains(&entry.stored.meta.uid),
        }
    }

    pub(super) fn occupancy(&self, shapes: &[PodSetShape], set: &PodSetAdmission) -> Option<Occupancy> {
        let each = shapes.iter().find(|shape| shape.name == set.name)?.footprint().to_vec();
        Some(Occupancy { flavor: self.topology_flavor(set)?.clone(), each, placement: set.placement.clone()? })
    }

    pub(crate) fn topology_flavor<'a>(&self, set: &'a PodSetAdmission) -> Option<&'a Name> {
        set.flavors.iter().map(|(_, flavor)| flavor).find(|flavor| self.placements.flavors.contains(*flavor))
    }

    /// The pod sets as they run: with their admitted counts, and with what their flavors and checks add.
    pub(super) fn placed_shapes(&self, workload: &Stored<Workload>, admission: &Admission) -> Vec<PodSetShape> {
        let mut shapes = shape_of(workload, &self.store, &self.settings).pod_sets;
        for (shape, declared) in shapes.iter_mut().zip(workload.pod_sets.iter()) {
            let set = admission.pod_sets.iter().find(|set| set.name == shape.name);
            shape.count = set.and_then(|set| set.count).unwrap_or(declared.size.count);
            let flavors =
                set.into_iter().flat_map(|set| &set.flavors).filter_map(|(_, it)| self.store.flavors.named(it));
            shape.constraints.tolerations.extend(flavors.flat_map(|flavor| flavor.spec.tolerations.iter().cloned()));
            let updates = workload.constraints_from_checks.iter().flat_map(|updates| updates.iter());
            for (_, NodeConstraints { node_selector, tolerations, .. }) in updates.filter(|(set, _)| *set == shape.name)
            {
                shape.constraints.node_selector.extend(node_selector.clone());
                shape.constraints.tolerations.extend(tolerations.iter().cloned());
            }
        }
        shapes
    }
}

pub(super) fn is_by_host(placement: &Placement) -> bool {
    placement.levels.last().is_some_and(|level| level == HOSTNAME)
}

/// None, unless the placement names single nodes.
pub(super) fn hosts_of(placement: &Placement) -> impl Iterator<Item = &Name> {
    let domains = if is_by_host(placement) { placement.domains.as_slice() } else { &[] };
    domains.iter().filter_map(|domain| domain.values.last())
}
