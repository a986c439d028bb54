//! Takes the ruling of a MultiKueue check into a Workload's status.

use kuota_engine::{Name, Shared};

use super::draft::{Draft, pending_check};
use super::evicted;
use crate::Severity;
use crate::agenda::Lane;
use crate::fleet::Ruling;
use crate::record::{CheckState, CheckStatus, ConditionType, Delay};

impl Draft<'_> {
    /// A ruling shares its write with the admission or the eviction that follows from it. Returns whether the workload
    /// has been finished or evicted.
    pub fn follow_workers(&mut self) -> bool {
        let Some(check) = self.state.dispatch_check(&self.status).cloned() else {
            let is_stranded = self.status.cluster.is_some() && !self.lists_unknown_check();
            if is_stranded {
                self.evict(evicted::ADMISSION_CHECK, "", "Evicted: its queue no longer sends jobs to workers");
            }
            return is_stranded;
        };
        match self.state.rule(self.entry, &self.status, &check) {
            Ruling::Silence => {}
            Ruling::Say(message) => self.reword(&check, &message),
            Ruling::Offer { nominees, message, more_at } => {
                more_at.inspect(|at| _ = self.is_due(*at));
                let is_same = nominees.len() == self.status.nominees().len()
                    && nominees.iter().all(|name| self.status.nominees().contains(name));
                if !is_same {
                    self.status.nominated = (!nominees.is_empty()).then(|| Shared::new(nominees));
                    self.hurry(Lane::Admit);
                }
                self.reword(&check, &message);
            }
            Ruling::Choose { worker, message } => {
                (self.status.cluster, self.status.nominated) = (Some(worker), None);
                self.put_check(CheckStatus { message: message.into(), ..check });
                self.hurry(Lane::Follow);
            }
            Ruling::Become(state, message) => {
                let severity = if state == CheckState::Ready { Severity::Normal } else { Severity::Warning };
                self.tell(severity, "MultiKueue", &message);
                self.put_check(CheckStatus {
                    state,
                    message: message.into(),
                    since: self.now().whole_seconds(),
                    ..check
                });
                if state == CheckState::Ready {
                    self.leave_placement_to_worker();
                }
                self.hurry(Lane::Follow);
            }
            Ruling::Finish { reason, message } => {
                self.set(ConditionType::Finished, true, &reason, &message);
                self.hurry(Lane::Follow);
                return true;
            }
        }
        false
    }

    /// A slice goes where its job runs.
    pub fn inherit_worker(&mut self) {
        let old = self.state.dispatch_check(&self.status).and_then(|_| self.state.predecessor(&self.entry.stored));
        self.status.cluster = old.and_then(|old| old.stored.status.cluster.clone());
    }

    /// Without its reservation, a workload is no worker's.
    pub fn leave_workers(&mut self) {
        (self.status.cluster, self.status.nominated) = (None, None);
        let passed = self.state.dispatch_check(&self.status).filter(|check| check.state == CheckState::Ready);
        if let Some(name) = passed.map(|check| check.name.clone()) {
            self.put_check(pending_check(&name, self.now().whole_seconds()));
        }
    }

    fn lists_unknown_check(&self) -> bool {
        self.status.checks.iter().any(|check| self.state.store.checks.named(&check.name).is_none())
    }

    fn reword(&mut self, check: &CheckStatus, message: &str) {
        let is_reserved = self.entry.stored.status.reservation().is_some();
        // Only the reasons for a wait keep changing.
        let is_due = |draft: &mut Self| {
            check.state == CheckState::Ready || draft.is_due(draft.state.next_rewording(draft.entry))
        };
        if is_reserved && check.message != message && is_due(self) {
            self.put_check(CheckStatus { message: Name::from(message), ..check.clone() });
        }
    }

    fn put_check(&mut self, check: CheckStatus) {
        if let Some(listed) = self.status.checks.iter_mut().find(|listed| listed.name == check.name) {
            *listed = check;
        }
    }

    fn leave_placement_to_worker(&mut self) {
        let Some(mut admission) = self.status.admission.as_deref().cloned() else { return };
        admission.pod_sets.iter_mut().filter(|set| set.delay.is_some()).for_each(|set| set.delay = Some(Delay::Ready));
        self.status.admission = Some(Shared::new(admission));
    }
}
