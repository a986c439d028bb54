//! How far one check of one reservation has come. Its status and its requests both follow from this.

use kuota_engine::Name;

use super::checks::is_vouched_for;
use super::names::{attempt_of, is_fresh, next_attempt, request_name, template_name};
use crate::Lifecycle;
use crate::record::{
    Check, CheckState, CheckStatus, ConditionType, Holder, Kind, Origin, PodSetAdmission, ProvisioningConfig,
    ProvisioningRequest, Stored, Workload,
};

pub(super) enum Progress<'a> {
    /// Something has yet to be listed, or the check is in other hands.
    Unknown,
    /// It has been answered, and has no request.
    Over,
    Unneeded,
    /// No request can be made, for this reason.
    Barred(String),
    ToAsk {
        name: Name,
        config: &'a ProvisioningConfig,
    },
    Asked {
        request: &'a Stored<ProvisioningRequest>,
        attempt: u32,
    },
}

/// What a PodTemplate's name is taken by.
pub(super) enum Slot<'a> {
    Free,
    Filled,
    /// One from an earlier reservation, which is about to be deleted.
    Stale,
    /// One that a request of the same name has or had.
    Bequeathed(&'a Stored<Origin>),
    Blocked,
}

impl Lifecycle {
    /// The provisioning checks of a Workload that holds quota and is not on its way out.
    pub(super) fn open_checks<'a>(
        &'a self,
        workload: &'a Stored<Workload>,
    ) -> impl Iterator<Item = (&'a CheckStatus, &'a Check)> {
        let status = &workload.status;
        let is_open = move || {
            let has_ended = status.is(ConditionType::Evicted) || status.is(ConditionType::Finished);
            status.reservation().is_some() && !has_ended && !workload.deactivated && !workload.meta.deleting
        };
        status.checks.iter().filter_map(move |listed| {
            let check = self.store.checks.named(&listed.name).filter(|check| check.is_provisioning() && is_open())?;
            Some((listed, &check.body))
        })
    }

    pub(super) fn progress<'a>(
        &'a self,
        workload: &'a Stored<Workload>,
        listed: &CheckStatus,
        check: &Check,
    ) -> Progress<'a> {
        let is_pending = listed.state == CheckState::Pending;
        match self.lack_of_service() {
            Some(why) if is_pending && !is_vouched_for(check) => return Progress::Barred(why.to_string()),
            _ if !self.knows_requests() => return Progress::Unknown,
            _ => {}
        }
        let (status, config) = (&workload.status, self.config_of(check));
        let requests = self.requests_of(workload).filter(|request| !request.meta.deleting).filter_map(|request| {
            let attempt = attempt_of(&request.meta.name, &workload.meta.name, &listed.name, next_attempt(listed))?;
            Some((is_fresh(&request.origin, status), attempt, request))
        });
        let asked = |(_, attempt, request)| Progress::Asked { request, attempt };
        // Pods name the request that was granted, so it stays whatever becomes of the configuration.
        let may_fall_back = listed.state == CheckState::Ready && !status.is(ConditionType::Admitted) && config.is_err();
        if !is_pending && !may_fall_back {
            let requests = requests.filter(|(fresh, ..)| *fresh || listed.pod_set_updates.is_some());
            return requests.max_by_key(|(fresh, attempt, _)| (*fresh, *attempt)).map_or(Progress::Over, asked);
        }
        let config = match config {
            Ok(config) => &config.body,
            Err(why) => return Progress::Barred(format!("the check is not active: {why}")),
        };
        if managed_sets(workload, config).next().is_none() {
            return Progress::Unneeded;
        }
        let due = next_attempt(listed);
        let current = requests.filter(|(fresh, attempt, own)| *fresh && *attempt >= due && config.is_met_by(own));
        let to_ask = || Progress::ToAsk { name: request_name(&workload.meta.name, &listed.name, due), config };
        current.max_by_key(|(_, attempt, _)| *attempt).map_or_else(to_ask, asked)
    }

    pub(super) fn requests_of<'a>(
        &'a self,
        workload: &'a Stored<Workload>,
    ) -> impl Iterator<Item = &'a Stored<ProvisioningRequest>> {
        let names = self.owned_names(workload, Kind::ProvisioningRequest);
        let requests = names.filter_map(|name| self.store.provisioning_requests.get(&workload.meta.namespace, name));
        requests.filter(|request| request.origin.holder == Holder::Workload(workload.meta.uid))
    }

    /// Those that no request has taken over.
    pub(super) fn templates_of<'a>(
        &'a self,
        workload: &'a Stored<Workload>,
    ) -> impl Iterator<Item = &'a Stored<Origin>> {
        let names = self.owned_names(workload, Kind::PodTemplate);
        let templates = names.filter_map(|name| self.store.pod_templates.get(&workload.meta.namespace, name));
        templates.filter(|template| template.holder == Holder::Workload(workload.meta.uid))
    }

    fn owned_names(&self, workload: &Stored<Workload>, kind: Kind) -> impl Iterator<Item = &Name> + use<'_> {
        self.provisions.owned.get(&workload.meta.uid).filter(move |(own, _)| *own == kind).map(|(_, name)| name)
    }

    pub(super) fn slot(&self, workload: &Stored<Workload>, name: &Name) -> Slot<'_> {
        let Some(template) = self.store.pod_templates.get(&workload.meta.namespace, name) else { return Slot::Free };
        match template.holder {
            _ if template.meta.deleting => Slot::Blocked,
            Holder::Workload(uid) if uid == workload.meta.uid && is_fresh(template, &workload.status) => Slot::Filled,
            Holder::Workload(uid) if uid == workload.meta.uid => Slot::Stale,
            Holder::Request(_) => Slot::Bequeathed(template),
            Holder::Workload(_) | Holder::Other => Slot::Blocked,
        }
    }

    /// Why the request of this name cannot be made, unless that passes by Kuota's own doing.
    pub(super) fn obstacle(
        &self,
        workload: &Stored<Workload>,
        name: &Name,
        config: &ProvisioningConfig,
    ) -> Option<String> {
        let because = |why: &str| format!("ProvisioningRequest {name} cannot be created: {why}");
        match self.store.provisioning_requests.get(&workload.meta.namespace, name) {
            Some(old) if old.meta.deleting => return Some(because("an earlier one is still being deleted")),
            Some(old) if old.origin.holder != Holder::Workload(workload.meta.uid) => {
                return Some(because("one of that name exists, and is not this Workload's"));
            }
            _ => {}
        }
        for set in managed_sets(workload, config) {
            let template = template_name(name, &set.name);
            if matches!(self.slot(workload, &template), Slot::Blocked) {
                return Some(because(&format!("the name of its PodTemplate {template} is taken")));
            }
            if let Some((_, flavor)) = set.flavors.iter().find(|(_, flavor)| self.store.flavors.named(flavor).is_none())
            {
                return Some(because(&format!("ResourceFlavor {flavor} does not exist")));
            }
        }
        let trouble = self.provisions.dealings.get(&workload.meta.uid)?.trouble.as_ref()?;
        (trouble.request == *name).then(|| because(&trouble.why))
    }
}

/// The admitted pod sets for which nodes are requested, in the order of the spec.
pub(super) fn managed_sets<'a>(
    workload: &'a Workload,
    config: &'a ProvisioningConfig,
) -> impl Iterator<Item = &'a PodSetAdmission> {
    let wanted = workload.pod_sets.iter().filter(|set| set.size.count > 0 && config.manages(&set.pod));
    let admitted = wanted.filter_map(|set| {
        workload.status.admission.as_ref()?.pod_sets.iter().find(|admitted| admitted.name == set.size.name)
    });
    admitted.filter(|admitted| admitted.count != Some(0))
}
