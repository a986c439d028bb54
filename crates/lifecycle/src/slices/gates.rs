//! Lets through as many of an elastic job's pods as an admitted slice covers.

use std::collections::BTreeMap;

use kuota_engine::{Labels, Uid};

use super::growth::counts_of;
use crate::Lifecycle;
use crate::crews::{CrewKey, Order};
use crate::demand::count_in;
use crate::jobs::{Bond, Likeness};
use crate::record::{ConditionType, Kind, PodCounts, Stored, Workload, gate};
use crate::workloads::WorkloadEntry;

pub(crate) fn crew_of_slice(workload: &Stored<Workload>) -> Option<CrewKey> {
    Some((workload.meta.namespace.clone(), workload.slice.as_ref()?.first.clone()))
}

impl Lifecycle {
    pub(crate) fn order_covered_pods(&self, crew: &CrewKey, orders: &mut BTreeMap<Uid, Order>) {
        let mut slices = self.workloads.slices.by_first.get(crew).filter_map(|uid| self.workloads.get(*uid));
        let Some((slice, covered)) = slices.find_map(|it| Some((&it.stored, self.covered_by(it)?))) else { return };
        // The job's templates have only what the checks of its first slice gave.
        let checks = slice.status.checks.iter().filter(|_| slice.replaces().is_some());
        let check_updates: Vec<_> = checks.filter_map(|check| check.pod_set_updates.clone()).collect();
        for (pod_set, count) in covered {
            let pods =
                self.crews.members(crew).filter(|(pod, post)| post.pod_set == pod_set && !pod.stored.has_ended());
            // One that is being deleted still runs, but will not start.
            let (mut gated, through): (Vec<_>, Vec<_>) = pods.partition(|(_, post)| post.has_gate(gate::ELASTIC_JOB));
            gated.retain(|(pod, _)| !pod.stored.meta.deleting);
            // Those that may have been let through already take their places first.
            gated.sort_by_key(|(pod, _)| (pod.liftings(gate::ELASTIC_JOB).next().is_none(), &pod.stored.meta.name));
            let added = slice.constraints_from_checks.iter().flat_map(|all| all.iter()).filter(|it| it.0 == pod_set);
            for (pod, post) in gated.into_iter().take((count as usize).saturating_sub(through.len())) {
                let mut node_selector: Labels = added.clone().flat_map(|(_, it)| it.node_selector.clone()).collect();
                node_selector.retain(|key, _| !post.node_selector.contains_key(key));
                let order =
                    Order::Ungate { gate: gate::ELASTIC_JOB, node_selector, check_updates: check_updates.clone() };
                orders.entry(pod.stored.meta.uid).or_insert(order);
            }
        }
    }

    /// The pods that keep their quota whatever becomes of the writes under way. `None` if it covers no further pod.
    fn covered_by(&self, entry: &WorkloadEntry) -> Option<PodCounts> {
        let (workload, status) = (&entry.stored, &entry.stored.status);
        let admission = status.reservation().filter(|_| status.is(ConditionType::Admitted))?;
        if self.is_leaving(entry) || self.replacement_of(workload).is_some() {
            return None;
        }
        let wanted = match self.bond(entry) {
            Bond::Paired(job) if self.likeness(entry, job) == Likeness::Same => Some(self.wanted_counts(job)),
            Bond::Unowned => None,
            _ => return None,
        };
        let next = self.successor(workload).map(|next| counts_of(&next.stored));
        let mut covered = counts_of(workload);
        for (name, count) in &mut covered {
            let admitted = admission.pod_sets.iter().find(|set| set.name == *name).map_or(Some(0), |set| set.count);
            let bounds = [wanted.as_ref(), next.as_ref()].into_iter().flatten();
            let least = entry.shrinking_to().map_or(*count, |counts| count_in(counts, name).min(*count));
            let needed = least.saturating_sub(count_in(&status.reclaimable, name));
            *count = bounds.map(|counts| count_in(counts, name)).chain(admitted).fold(needed, u32::min);
        }
        Some(covered)
    }

    /// Whether more pods than this may be running, other than those that are being deleted.
    pub(super) fn has_pods_beyond(&self, slice: &Stored<Workload>, counts: &PodCounts) -> bool {
        let Some(crew) = crew_of_slice(slice) else { return false };
        let runs = self.crews.members(&crew).filter(|(pod, post)| {
            let is_through = !post.has_gate(gate::ELASTIC_JOB) || pod.liftings(gate::ELASTIC_JOB).next().is_some();
            is_through && !pod.stored.has_ended() && !pod.stored.meta.deleting
        });
        let mut running: BTreeMap<_, u32> = BTreeMap::new();
        runs.for_each(|(_, post)| *running.entry(&post.pod_set).or_default() += 1);
        !self.is_listed(Kind::Pod) || counts.iter().any(|(name, count)| running.get(name) > Some(count))
    }
}
