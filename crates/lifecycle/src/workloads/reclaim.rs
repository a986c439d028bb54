//! Pods that a job gives back before it ends, and takes again if it restarts.

use kuota_engine::{Amount, Charge, Name};

use super::WorkloadEntry;
use crate::Lifecycle;
use crate::demand::count_in;
use crate::jobs::{JobEntry, Likeness};
use crate::record::{Admission, ConditionType, PodSetSize};

impl Lifecycle {
    /// What was admitted, less the pods that have been given back. Those count only once that is stored, and count
    /// again as soon as the job says that it needs them.
    pub(crate) fn charges_of(&self, entry: &WorkloadEntry, admission: &Admission) -> Vec<Charge> {
        let workload = &entry.stored;
        let restarts = (!workload.status.reclaimable.is_empty()).then(|| self.bond(entry).job()).flatten();
        let job = restarts.filter(|job| self.likeness(entry, job) == Likeness::Same);
        let sent =
            entry.reclaimable_sent.as_deref().filter(|(on, _)| *on == workload.meta.version).map(|(_, pods)| pods);
        let mut charges = Vec::new();
        for set in &admission.pod_sets {
            let size = workload.pod_sets.iter().map(|own| &own.size).find(|size| size.name == set.name);
            let offered = job.zip(size).map(|(job, size)| self.offered(entry, job, size));
            let counts = [&workload.status.reclaimable].into_iter().chain(sent);
            let given_back = counts.map(|counts| count_in(counts, &set.name)).chain(offered).min().unwrap_or(0);
            let declared = size.map(|size| size.count);
            let admitted = set.count.or(declared).unwrap_or(0);
            let needed = declared.map_or(admitted, |count| count.saturating_sub(given_back));
            for (resource, total) in &set.usage {
                let Some((_, flavor)) = set.flavors.iter().find(|(own, _)| own == resource) else { continue };
                let each = || Amount::request(total.units() / i128::from(admitted));
                let amount = if needed < admitted { each().times(needed) } else { *total };
                charges.push(Charge { flavor: flavor.clone(), resource: resource.clone(), amount });
            }
        }
        charges
    }

    /// The job's reclaimable pods, if they differ from the Workload's and can be stored.
    pub(crate) fn reclaimable_from_job(&self, entry: &WorkloadEntry, job: &JobEntry) -> Option<Vec<(Name, u32)>> {
        let workload = &entry.stored;
        let sizes = || workload.pod_sets.iter().map(|set| &set.size);
        let differs =
            sizes().any(|size| self.offered(entry, job, size) != count_in(&workload.status.reclaimable, &size.name));
        if !differs || self.likeness(entry, job) != Likeness::Same || self.has_outgrown_quota(entry, job) {
            return None;
        }
        Some(
            sizes()
                .map(|size| (size.name.clone(), self.offered(entry, job, size)))
                .filter(|(_, count)| *count > 0)
                .collect(),
        )
    }

    /// Whether the job needs pods again that it had given back, and its queue no longer has room for them.
    pub(super) fn has_outgrown_quota(&self, entry: &WorkloadEntry, job: &JobEntry) -> bool {
        let (workload, status) = (&entry.stored, &entry.stored.status);
        let Some(admission) = status.reservation().filter(|_| !status.is(ConditionType::Finished)) else {
            return false;
        };
        workload
            .pod_sets
            .iter()
            .any(|set| self.offered(entry, job, &set.size) < count_in(&status.reclaimable, &set.size.name))
            && self.likeness(entry, job) == Likeness::Same
            && !self.engine.is_within_limits(&admission.queue, &self.charges_of(entry, admission))
    }

    fn offered(&self, entry: &WorkloadEntry, job: &JobEntry, size: &PodSetSize) -> u32 {
        if let Some(counts) = self.given_back_by_slice(&entry.stored, job) {
            return count_in(&counts, &size.name);
        }
        // Partial admission shrinks a job to what is left of it, so it offers fewer pods without needing more.
        let shrunk = job.stored.pod_sets.iter().any(|own| own.name == size.name && own.count < size.count);
        let least = if shrunk { count_in(&entry.stored.status.reclaimable, &size.name) } else { 0 };
        count_in(&job.stored.reclaimable, &size.name).max(least).min(size.count)
    }
}
