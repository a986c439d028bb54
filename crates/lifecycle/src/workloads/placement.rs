//! What a reserved workload's status says of its placement.

use kuota_engine::Shared;

use super::draft::Draft;
use super::evicted;
use crate::Severity;
use crate::agenda::Lane;
use crate::record::ConditionType;
use crate::topology::Course;

pub(super) const NOT_PLACED: &str = ". Its pods have no place yet: ";

impl Draft<'_> {
    /// Returns whether the loss of a node has evicted it.
    pub fn heed_placement(&mut self) -> bool {
        let Some(course) = self.state.course_of(self.entry.stored.meta.uid) else { return false };
        course.due_at().inspect(|at| _ = self.is_due(*at));
        match course {
            Course::Unknown => {}
            Course::Steady => self.status.unhealthy_nodes = None,
            Course::Failing { patient, .. } => {
                let listed = Some(Shared::new(vec![patient.host.clone()]));
                if std::mem::replace(&mut self.status.unhealthy_nodes, listed) != self.status.unhealthy_nodes {
                    self.tell(Severity::Warning, "NodeUnhealthy", &format!("Looking for a replacement, as {patient}"));
                    self.hurry(Lane::Admit);
                }
            }
            Course::Unplaced { why, .. } => {
                if let Some(why) = why.as_deref().filter(|why| self.say_why_unplaced(Some(why))) {
                    self.tell(Severity::Warning, "SecondPassFailed", why);
                    self.tell_job(Severity::Warning, "SecondPassFailed", why);
                }
            }
            Course::Revised(revision) => {
                (self.status.admission, self.status.unhealthy_nodes) = (Some(revision.admission.clone()), None);
                self.say_why_unplaced(None);
                if let Some(news) = &revision.news {
                    self.tell(Severity::Normal, "NodeReplaced", news);
                    self.tell_job(Severity::Normal, "NodeReplaced", news);
                }
                self.hurry(Lane::Admit);
            }
            Course::Lost(message) => {
                self.evict(evicted::NODE_FAILURES, "", message);
                return true;
            }
        }
        false
    }

    /// Returns whether that is news.
    fn say_why_unplaced(&mut self, why: Option<&str>) -> bool {
        let Some(reserved) = self.status.when_true(ConditionType::QuotaReserved).cloned() else { return false };
        let start = reserved.message.split(NOT_PLACED).next().unwrap_or_default();
        let message = why.map_or_else(|| start.to_owned(), |why| format!("{start}{NOT_PLACED}{why}"));
        self.set(ConditionType::QuotaReserved, true, &reserved.reason, &message)
    }
}
