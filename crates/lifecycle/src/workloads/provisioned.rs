//! Takes the rulings of provisioning checks into a Workload's status.

use super::draft::Draft;
use crate::Severity;
use crate::agenda::Lane;

impl Draft<'_> {
    /// A ruling shares its write with the admission or the eviction that follows from it.
    pub fn follow_requests(&mut self) {
        for ruling in self.state.rulings(&self.entry.stored) {
            let Some(listed) = self.status.checks.iter_mut().find(|listed| listed.name == ruling.status.name) else {
                continue;
            };
            let (was, new) = (std::mem::replace(listed, ruling.status.clone()).state, ruling.status);
            if was != new.state {
                let detail = if new.message.is_empty() { String::new() } else { format!(": {}", new.message) };
                let message = format!("Admission check {} went from {was:?} to {:?}{detail}", new.name, new.state);
                self.tell(Severity::Normal, "AdmissionCheckUpdated", &message);
                self.hurry(Lane::Admit);
            }
            ruling.wake.into_iter().for_each(|at| _ = self.is_due(at));
        }
        self.honour_retry_delay();
    }
}
