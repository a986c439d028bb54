//! Gives a job here the status that it has in its worker.

use kuota_engine::Uid;

use super::Place;
use super::consignment::{Form, Original, Stage};
use super::worker::Held;
use crate::agenda::{Lane, Plan, Step};
use crate::record::{Kind, ManagedBy, Phase, Verbatim};
use crate::workloads::WorkloadEntry;
use crate::{Action, Lifecycle, Outcome, Target};

impl Lifecycle {
    /// The copy whose status the original is yet to get, with that status and the Workload.
    pub(super) fn news_of(&self, place: &Place, original: Uid) -> Option<(&Held, &Verbatim, &WorkloadEntry)> {
        let Original { form, job, .. } = self.original(original).filter(Original::has_work_left)?;
        self.fleet.consignors(place).filter(|(_, own)| *own == original).find_map(|(workload, _)| {
            let entry = self.workloads.get(workload)?;
            let held = self.fleet.workers.get(self.consignment(entry)?.venue.as_ref()?)?.held(place)?;
            let remote = held.job().filter(|_| held.is_copy_of(original))?;
            // A suspended Job must not seem to have started, or its template could no longer be edited.
            let is_started = job.phase == Phase::Running || form == Form::Pod || job.external;
            let is_due = match self.stage(entry) {
                Stage::At(_) if job.phase == Phase::Running => true,
                Stage::At(_) => self.is_delivered(entry) && (is_started || remote.has_ended),
                // A job that ended just before its eviction is not run again.
                Stage::Home => remote.has_ended && held.leaving_since.is_none(),
                Stage::Offered => false,
            };
            remote.status.as_ref().filter(|_| is_due).map(|(status, _)| (held, status, entry))
        })
    }

    /// `None` unless the job or pod has been sent away, and its status is behind.
    pub(crate) fn plan_mirror(&self, uid: Uid) -> Option<Plan> {
        let Original { form, meta, job } = self.original(uid)?;
        if job.managed_by != ManagedBy::MultiKueue && (form != Form::Pod || self.fleet.consignors.is_empty()) {
            return None;
        }
        let (place, target) = (Place::of(Kind::Job(job.kind), meta), Target::new(Kind::Job(job.kind), meta));
        if let Some((held, status, entry)) = self.news_of(&place, uid) {
            let follows_another = held.needs_care || !entry.stored.status.evictions.is_empty();
            let lane = if held.job().is_some_and(|job| job.has_ended) { Lane::Follow } else { Lane::Enter };
            return Some(Plan::step(lane, target, Action::MirrorStatus { status: status.clone(), follows_another }));
        }
        let workloads = self.fleet.consignors(&place).filter_map(|(workload, _)| self.workloads.get(workload));
        let stages: Vec<_> = workloads.map(|entry| self.stage(entry)).collect();
        let has_come_home = (form == Form::Job || !stages.is_empty())
            && !stages.iter().any(|stage| matches!(stage, Stage::At(_)))
            && job.phase != Phase::Running
            && job.ending.is_none();
        (has_come_home && job.has_active_pods).then(|| Plan::step(Lane::Follow, target, Action::ForgetRun))
    }

    pub(crate) fn mirror_resolved(&mut self, step: &Step, outcome: &Outcome) {
        let Action::MirrorStatus { status: sent, .. } = &step.action else { return };
        let Target { kind, namespace, name, .. } = step.target.clone();
        let place = Place { kind, namespace, name };
        for held in self.fleet.workers.values_mut().filter_map(|worker| worker.held.get_mut(&place)) {
            let news = held.job().and_then(|job| job.status.as_ref());
            let digest = news.filter(|(own, _)| own == sent).map(|(_, digest)| *digest);
            match outcome {
                Outcome::Done(_) => (held.mirrored, held.refused_since) = (digest, None),
                Outcome::Refused(_) => {
                    held.needs_care = true;
                    // The job's end or eviction must not wait for ever, with its quota, for a status.
                    if held.refused_since.get_or_insert(self.now).plus(self.settings.fleet.lost_after) <= self.now {
                        held.mirrored = digest;
                    }
                }
                _ => {}
            }
            held.forget_old_news();
        }
        self.mark_around(&place);
    }
}
