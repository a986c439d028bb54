//! What a Workload's provisioning checks should say, given what the autoscaler has said.

use std::time::Duration;

use kuota_engine::Timestamp;

use super::names::{next_attempt, template_name};
use super::progress::Progress;
use crate::Lifecycle;
use crate::agenda::doubled;
use crate::record::{
    Answer, CheckState, CheckStatus, ConditionType, Grant, ProvisioningConfig, ProvisioningRequest, Stored, Verdict,
    Workload,
};
use crate::wording::{clipped, duration_text};
use crate::workloads::LONGEST_MESSAGE;

/// A silence is first stated after this long, and again whenever it has doubled.
const FIRST_MENTION: Duration = Duration::from_secs(60);

pub(crate) struct Ruling {
    pub status: CheckStatus,
    /// When it will change even if nothing else does.
    pub wake: Option<Timestamp>,
}

struct Judge<'a> {
    workload: &'a Stored<Workload>,
    listed: &'a CheckStatus,
    config: &'a ProvisioningConfig,
    now: Timestamp,
    /// Its job runs on, under a slice that has yet to be admitted.
    grows: bool,
}

impl Lifecycle {
    pub(crate) fn rulings(&self, workload: &Stored<Workload>) -> Vec<Ruling> {
        let stuck_since = || self.provisions.dealings.get(&workload.meta.uid).and_then(|own| own.stuck_since);
        let entry = self.workloads.get(workload.meta.uid).filter(|_| workload.replaces().is_some());
        let grows = entry.is_some_and(|it| self.bond(it).job().is_some_and(|job| self.runs_on_reservation(it, job)));
        let mut rulings = Vec::new();
        for (listed, check) in self.open_checks(workload) {
            if matches!(listed.state, CheckState::Retry | CheckState::Rejected) {
                continue;
            }
            let defaults = ProvisioningConfig::default();
            let config = self.config_of(check).map_or(&defaults, |config| &config.body);
            let judge = Judge { workload, listed, config, now: self.now, grows };
            rulings.extend(match self.progress(workload, listed, check) {
                Progress::Unknown | Progress::Over => None,
                Progress::Unneeded => Some(judge.say(CheckState::Ready, "No pod set needs nodes to be provisioned")),
                Progress::Barred(why) => Some(judge.stuck(&why, stuck_since())),
                Progress::ToAsk { name, config } => {
                    self.obstacle(workload, &name, config).map(|why| judge.stuck(&why, stuck_since()))
                }
                Progress::Asked { request, attempt } => judge.follow(request, attempt),
            });
        }
        rulings
    }
}

impl Judge<'_> {
    fn follow(&self, request: &Stored<ProvisioningRequest>, attempt: u32) -> Option<Ruling> {
        let is_ready = self.listed.state == CheckState::Ready;
        let Some(Answer { verdict, message }) = &request.answer else {
            return (!is_ready || !self.is_admitted()).then(|| self.silence(request));
        };
        let failed = |what: &str| match attempt <= self.config.retry_limit {
            true => self.retry(&format!("Retrying after {what}: {message}")),
            false => self.say(CheckState::Rejected, message),
        };
        match verdict {
            Verdict::Failed => Some(failed("failure")),
            // Its nodes are gone, so replacement pods would wait for ever.
            Verdict::CapacityRevoked => Some(self.say(CheckState::Rejected, message)),
            Verdict::BookingExpired => (!self.is_admitted()).then(|| failed("booking expired")),
            Verdict::Provisioned => (!is_ready).then(|| self.grant(request, message)),
            Verdict::Accepted => (!is_ready || !self.is_admitted()).then(|| self.say(CheckState::Pending, message)),
        }
    }

    fn grant(&self, request: &Stored<ProvisioningRequest>, message: &str) -> Ruling {
        let is_listed = |set: &str| {
            let template = template_name(&request.meta.name, set);
            request.pod_sets.iter().any(|(own, _)| *own == template)
        };
        let pod_sets = self.workload.pod_sets.iter().map(|set| &set.size.name).filter(|set| is_listed(set));
        let labels = self.config.node_selector.iter();
        let grant = Grant {
            request: request.meta.name.clone(),
            class: request.class.clone(),
            pod_sets: pod_sets.cloned().collect(),
            node_selector: labels
                .filter_map(|(label, detail)| Some((label.clone(), request.details.get(detail)?.clone())))
                .collect(),
        };
        let mut ruling = self.say(CheckState::Ready, message);
        ruling.status.grant = Some(Box::new(grant));
        ruling
    }

    fn silence(&self, request: &Stored<ProvisioningRequest>) -> Ruling {
        let (name, since) = (&request.meta.name, request.origin.created_at);
        let told = |span| format!("the autoscaler has not answered ProvisioningRequest {name} for {span}");
        let periods = self.now.since(since).as_secs() / FIRST_MENTION.as_secs();
        let stated = periods.checked_ilog2().map(|doublings| doubled(FIRST_MENTION, doublings + 1, Duration::MAX));
        let message = stated.map(|span| told(format!("over {}", duration_text(span)))).unwrap_or_default();
        let next = since.plus(stated.map_or(FIRST_MENTION, |span| span.saturating_mul(2)));
        match self.deadline(since) {
            Some(end) if end <= self.now => {
                self.retry(&format!("Retrying, as {}", told(duration_text(end.since(since)))))
            }
            end => {
                Ruling { wake: Some(end.map_or(next, |end| end.min(next))), ..self.say(CheckState::Pending, &message) }
            }
        }
    }

    fn stuck(&self, why: &str, since: Option<Timestamp>) -> Ruling {
        match since.and_then(|since| self.deadline(since)) {
            Some(end) if end <= self.now => self.retry(&format!("Retrying later, as {why}")),
            wake => Ruling { wake, ..self.say(CheckState::Pending, why) },
        }
    }

    /// When quota that has been held in vain is given back. A job that runs is not stopped for it.
    fn deadline(&self, since: Timestamp) -> Option<Timestamp> {
        self.config.patience.filter(|_| !self.is_admitted() && !self.grows).map(|patience| since.plus(patience))
    }

    fn retry(&self, message: &str) -> Ruling {
        let delay = doubled(self.config.backoff_base, next_attempt(self.listed), self.config.backoff_max);
        let mut ruling = self.say(CheckState::Retry, message);
        ruling.status.requeue_after_seconds = Some(delay.as_secs().try_into().unwrap_or(u32::MAX));
        ruling
    }

    fn say(&self, state: CheckState, message: &str) -> Ruling {
        let mut status =
            CheckStatus { message: clipped(message, LONGEST_MESSAGE).as_ref().into(), ..self.listed.clone() };
        if state != status.state {
            (status.state, status.since, status.pod_set_updates) = (state, self.now.whole_seconds(), None);
        }
        Ruling { status, wake: None }
    }

    fn is_admitted(&self) -> bool {
        self.workload.status.is(ConditionType::Admitted)
    }
}
