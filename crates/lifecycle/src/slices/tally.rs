//! How the pods that an elastic job has done with count in a slice, whose size may differ from the job's.
//!
//! A slice covers its count less the pods that it has given back. While it has quota, the API lets it take those again
//! only once its count is below the admitted one.

use kuota_engine::Name;

use crate::Lifecycle;
use crate::demand::count_in;
use crate::jobs::JobEntry;
use crate::record::{PodCounts, Workload};

/// One pod set of a slice, and of its job.
pub(super) struct Tally {
    pub name: Name,
    count: u32,
    given_back: u32,
    /// `None` without quota.
    admitted: Option<u32>,
    wanted: u32,
    /// The pods that the job runs at once from now on.
    needed: u32,
    has_fixed_work: bool,
}

impl Tally {
    /// What the slice is to have given back at its present count.
    fn due_back(&self) -> u32 {
        let spare = self.count.saturating_sub(self.needed);
        let Some(admitted) = self.admitted else {
            return if self.count == self.wanted { spare } else { self.given_back };
        };
        // After a shrink the stored figure is too high. But more work takes another slice.
        let may_fall = self.count < admitted && (self.wanted <= self.count || self.has_fixed_work);
        let may_rise = self.wanted >= self.count;
        if (spare < self.given_back && may_fall) || (spare > self.given_back && may_rise) {
            spare
        } else {
            self.given_back
        }
    }

    /// The count that it is to be given in place, if no pod set is outgrown.
    pub fn due_count(&self) -> u32 {
        match self.admitted {
            Some(admitted) if self.wanted >= admitted => {
                self.needed.saturating_add(self.given_back).clamp(self.wanted.min(self.count), self.count)
            }
            _ => self.wanted,
        }
    }

    pub fn is_outgrown(&self) -> bool {
        self.admitted.is_some()
            && (self.wanted > self.count || self.needed > self.count.saturating_sub(self.due_back()))
    }
}

impl Lifecycle {
    pub(super) fn tallies(&self, slice: &Workload, job: &JobEntry) -> Vec<Tally> {
        let wanted = self.wanted_counts(job);
        let has_fixed_work = job.stored.elastic.as_ref().is_some_and(|elastic| elastic.has_fixed_work);
        let tallies = slice.pod_sets.iter().map(|set| {
            let (name, count) = (&set.size.name, set.size.count);
            let admitted = slice.status.reservation().map(|admission| {
                admission.pod_sets.iter().find(|set| set.name == *name).and_then(|set| set.count).unwrap_or(count)
            });
            let (wanted, given_back) = (count_in(&wanted, name), count_in(&slice.status.reclaimable, name));
            let needed = wanted.saturating_sub(count_in(&job.stored.reclaimable, name));
            Tally { name: name.clone(), count, given_back, admitted, wanted, needed, has_fixed_work }
        });
        tallies.collect()
    }

    /// The reclaimable pods of a slice. `None` unless the job is elastic.
    pub(crate) fn given_back_by_slice(&self, slice: &Workload, job: &JobEntry) -> Option<PodCounts> {
        job.stored.elastic.as_ref()?;
        Some(
            self.tallies(slice, job).into_iter().map(|set| (set.name.clone(), set.due_back().min(set.count))).collect(),
        )
    }
}
