//! What a change to a configuration, a request or a PodTemplate sets in motion.

use std::time::Duration;

use kuota_engine::{Name, Uid};

use super::names::stamp_of;
use super::progress::Progress;
use super::{Dealings, Trouble};
use crate::agenda::{Key, Step};
use crate::record::{Body, Holder, Kind, Meta, Origin, ProvisioningConfig, ProvisioningRequest};
use crate::{Action, Event, Lifecycle, Outcome, Severity};

/// Each new wording is a write to the Workload, after which the request is tried again at once.
const REWORDING_GAP: Duration = Duration::from_secs(60);
/// Unknown outcomes in a row that are no longer put down to chance.
const MOST_DOUBTS: u32 = 4;

impl Lifecycle {
    pub(crate) fn wants_provisioning(&self) -> bool {
        self.store.checks.iter().any(|check| check.is_provisioning())
            || self.provisions.owned.starting_at(Uid::default()).any(|(uid, _)| self.workloads.get(*uid).is_some())
    }

    /// A kind cannot be listed or watched just now. Once it has been listed, that is taken to pass.
    pub fn hindered(&mut self, kind: Kind, problem: &str) {
        self.note_unreadable_nodes(kind, problem);
        self.devices_hindered(kind, problem);
        if kind == Kind::Logbook && !self.is_listed(kind) {
            self.knowledge_of_logbooks_changed(Some(problem));
        }
        if !self.is_listed(kind) || self.provisions.unserved.contains_key(&kind) {
            self.note_service(kind, Some(problem));
        }
    }

    pub(crate) fn note_service(&mut self, kind: Kind, problem: Option<&str>) {
        let what = match kind {
            Kind::ProvisioningConfig => "ProvisioningRequestConfigs",
            Kind::ProvisioningRequest => "ProvisioningRequests",
            Kind::PodTemplate => "PodTemplates",
            _ => return,
        };
        match problem {
            Some(problem) => self.provisions.unserved.insert(kind, format!("{what} cannot be read: {problem}").into()),
            None => self.provisions.unserved.remove(&kind),
        };
        self.review_provisioning();
    }

    pub(crate) fn replace_provisioning_config(&mut self, meta: &Meta, config: Option<ProvisioningConfig>) {
        if self.store.provisioning_configs.replace(meta, config.clone()).map(|old| old.body) != config {
            self.review_provisioning();
        }
    }

    pub(crate) fn replace_provisioning_request(&mut self, meta: &Meta, request: Option<ProvisioningRequest>) {
        let new = request.as_ref().map(|request| request.origin.holder);
        let old = self.store.provisioning_requests.replace(meta, request).map(|old| old.origin.holder);
        self.change_hands(Kind::ProvisioningRequest, meta, old, new);
        for check in self.store.checks.iter().filter(|check| check.meta.deleting) {
            self.agenda.mark(Key::cluster_scoped(Kind::Check, &check.meta.name));
        }
    }

    pub(crate) fn replace_pod_template(&mut self, meta: &Meta, origin: Option<Origin>) {
        let new = origin.as_ref().map(|origin| origin.holder);
        let old = self.store.pod_templates.replace(meta, origin).map(|old| old.holder);
        self.change_hands(Kind::PodTemplate, meta, old, new);
    }

    fn change_hands(&mut self, kind: Kind, meta: &Meta, old: Option<Holder>, new: Option<Holder>) {
        if let Some(Holder::Workload(uid)) = old {
            self.provisions.owned.remove(&uid, &(kind, meta.name.clone()));
            self.agenda.mark(Key::Workload(uid));
        }
        if let Some(Holder::Workload(uid)) = new {
            self.provisions.owned.insert(uid, (kind, meta.name.clone()));
            self.agenda.mark(Key::Workload(uid));
        }
        self.agenda.mark_workloads(self.provisions.awaited.get(&(meta.namespace.clone(), meta.name.clone())));
    }

    /// For the rare changes that may bear on any provisioning check.
    pub(crate) fn review_provisioning(&mut self) {
        if !self.agenda.enabled {
            return;
        }
        for check in self.store.checks.iter().filter(|check| check.is_provisioning()) {
            self.agenda.mark(Key::cluster_scoped(Kind::Check, &check.meta.name));
        }
        let checked =
            self.workloads.iter().map(|entry| &entry.stored).filter(|own| self.open_checks(own).next().is_some());
        let owners = self.provisions.owned.starting_at(Uid::default()).map(|(uid, _)| uid);
        let concerned = checked.map(|own| &own.meta.uid).chain(owners).chain(self.provisions.dealings.keys());
        let concerned: Vec<Uid> = concerned.copied().collect();
        self.agenda.mark_workloads(&concerned);
    }

    /// Brings what is remembered of a Workload's reservation in step with it, before either of its plans is made.
    pub(crate) fn keep_dealings(&mut self, uid: Uid) {
        let workload = self.workloads.get(uid).map(|entry| &entry.stored);
        let workload = workload.filter(|workload| self.open_checks(workload).next().is_some());
        let stamp = workload.map(|workload| stamp_of(&workload.status));
        let (mut awaited, mut is_stuck) = (Vec::new(), false);
        if let Some(workload) = workload {
            for (listed, check) in self.open_checks(workload) {
                let progress = self.progress(workload, listed, check);
                let mut names = progress.templates(workload);
                match progress {
                    Progress::Barred(_) => is_stuck = true,
                    Progress::ToAsk { name, config } => {
                        is_stuck |= self.obstacle(workload, &name, config).is_some();
                        names.push(name);
                    }
                    _ => {}
                }
                awaited.extend(names.into_iter().map(|name| (workload.meta.namespace.clone(), name)));
            }
        }
        let provisions = &mut self.provisions;
        let old = provisions.dealings.remove(&uid);
        if old.is_some() || stamp.is_some() || provisions.owned.contains(&uid) {
            self.agenda.mark(Key::Provisioning(uid));
        }
        old.iter().flat_map(|old| &old.awaited).for_each(|name| provisions.awaited.remove(name, &uid));
        let Some(stamp) = stamp else { return };
        awaited.iter().for_each(|name| provisions.awaited.insert(name.clone(), uid));
        let old = old.filter(|old| old.stamp == stamp).unwrap_or_default();
        let stuck_since = is_stuck.then(|| old.stuck_since.unwrap_or(self.now));
        provisions.dealings.insert(uid, Dealings { stamp, awaited, stuck_since, ..old });
    }

    pub(crate) fn provisioning_step_resolved(&mut self, uid: Uid, step: &Step, outcome: &Outcome) {
        let (now, target) = (self.now, &step.target);
        if let Outcome::Done(Some(made)) = outcome
            && matches!((&step.action, &made.body), (Action::Provision(_), Body::ProvisioningRequest(_)))
        {
            let message = format!("Created ProvisioningRequest {}", made.meta.name);
            self.outbox.push(Event::new(target.clone(), Severity::Normal, "ProvisioningRequestCreated", &message, now));
        }
        self.agenda.mark(Key::Workload(uid));
        let Some(dealings) = self.provisions.dealings.get_mut(&uid) else { return };
        match (&step.action, outcome) {
            (Action::Read { .. }, Outcome::Absent) => dealings.orphans.push(target.uid),
            (Action::Provision(_), Outcome::Done(_)) => (dealings.trouble, dealings.doubts) = (None, 0),
            (Action::Provision(order), Outcome::Refused(why)) => self.note_trouble(uid, step, &order.name, why),
            (Action::Provision(order), Outcome::Unknown) => {
                dealings.doubts = dealings.doubts.saturating_add(1);
                if dealings.doubts >= MOST_DOUBTS {
                    let why = "the API server keeps failing to answer; the controller's log has its errors";
                    self.note_trouble(uid, step, &order.name, why);
                }
            }
            _ => {}
        }
    }

    fn note_trouble(&mut self, uid: Uid, step: &Step, request: &Name, why: &str) {
        let Some(dealings) = self.provisions.dealings.get_mut(&uid) else { return };
        let stands =
            |old: &Trouble| old.request == *request && (old.why == why || self.now.since(old.at) < REWORDING_GAP);
        if dealings.trouble.as_ref().is_some_and(stands) {
            return;
        }
        dealings.trouble = Some(Trouble { request: request.clone(), why: why.to_owned(), at: self.now });
        let message = format!("ProvisioningRequest {request} cannot be created: {why}");
        self.outbox.push(Event::new(step.target.clone(), Severity::Warning, "FailedCreate", &message, self.now));
    }
}
