//! Finds slices by the names that pods, other slices and jobs know them by.

use kuota_engine::{Name, Uid};

use crate::record::{ConditionType, Stored, Workload};
use crate::store::Index;

/// Each is by namespace and name.
#[derive(Debug, Default)]
pub(crate) struct SliceIndex {
    /// Unfinished ones, by their first slice.
    pub by_first: Index<(Name, Name), Uid>,
    /// Unfinished ones, by the slice that they name as replaced.
    pub by_replaced: Index<(Name, Name), Uid>,
    /// A job can leave thousands of these behind, so they do not count among its Workloads.
    pub retired: Index<(Name, Name), Uid>,
}

impl SliceIndex {
    pub fn relink(&mut self, old: Option<&Stored<Workload>>, new: Option<&Stored<Workload>>) {
        for (workload, is_added) in [(old, false), (new, true)] {
            let Some((workload, slice)) = workload.and_then(|own| Some((own, own.slice.as_deref()?))) else { continue };
            let is_open = !workload.status.is(ConditionType::Finished);
            let links = [
                (&mut self.by_first, is_open.then_some(&slice.first)),
                (&mut self.by_replaced, slice.replaces.as_ref().filter(|_| is_open)),
                (&mut self.retired, workload.is_retired().then_some(&workload.meta.name)),
            ];
            for (index, name) in links {
                match name.map(|name| (workload.meta.namespace.clone(), name.clone())) {
                    Some(key) if is_added => index.insert(key, workload.meta.uid),
                    Some(key) => index.remove(&key, &workload.meta.uid),
                    None => {}
                }
            }
        }
    }
}
