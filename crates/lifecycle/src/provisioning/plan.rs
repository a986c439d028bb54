//! The next thing to do to a Workload's requests and PodTemplates.

use kuota_engine::Name;

use super::names::{stamp_of, template_name};
use super::progress::{Progress, Slot, managed_sets};
use crate::agenda::{Lane, Plan};
use crate::record::{
    CheckState, Holder, Kind, Meta, PodSetAdmission, ProvisioningConfig, ProvisioningRequest, Stored, Workload,
};
use crate::{Action, Lifecycle, Order, OrderedSet, Target};

impl Lifecycle {
    /// What is no longer wanted goes first, since its name may be needed again.
    pub(crate) fn plan_provisioning(&self, workload: &Stored<Workload>) -> Option<Plan> {
        if !self.knows_requests() {
            return None;
        }
        let checks =
            self.open_checks(workload).map(|(listed, check)| (listed.state, self.progress(workload, listed, check)));
        let checks: Vec<_> = checks.collect();
        let create = |(state, progress): &(CheckState, Progress<'_>)| match progress {
            Progress::ToAsk { name, config } => self.plan_request(workload, name, config),
            Progress::Asked { request, .. } if *state == CheckState::Pending => self.plan_repair(workload, request),
            _ => None,
        };
        self.plan_clean_up(workload, &checks).or_else(|| checks.iter().find_map(create)).or_else(|| {
            checks.iter().find_map(|(_, progress)| match progress {
                Progress::Asked { request, .. } => self.plan_hand_over(workload, request),
                _ => None,
            })
        })
    }

    fn plan_clean_up(&self, workload: &Stored<Workload>, checks: &[(CheckState, Progress<'_>)]) -> Option<Plan> {
        let keeps_request = |meta: &Meta| {
            checks.iter().any(|(_, own)| matches!(own, Progress::Asked { request, .. } if request.meta.uid == meta.uid))
        };
        let keeps_template = |Meta { name, .. }: &Meta| {
            checks.iter().any(|(state, progress)| {
                let is_usable = *state != CheckState::Pending || matches!(self.slot(workload, name), Slot::Filled);
                is_usable && progress.templates(workload).contains(name)
            })
        };
        let requests = self.requests_of(workload).map(|request| &request.meta).filter(|meta| !keeps_request(meta));
        let templates = self.templates_of(workload).map(|template| &template.meta).filter(|meta| !keeps_template(meta));
        let mut unwanted = requests
            .map(|meta| (Kind::ProvisioningRequest, meta))
            .chain(templates.map(|meta| (Kind::PodTemplate, meta)));
        let (kind, meta) = unwanted.find(|(_, meta)| !meta.deleting)?;
        Some(Plan::step(Lane::Follow, Target::new(kind, meta), Action::Delete))
    }

    fn plan_request(&self, workload: &Stored<Workload>, name: &Name, config: &ProvisioningConfig) -> Option<Plan> {
        if self.store.provisioning_requests.get(&workload.meta.namespace, name).is_some() {
            return None;
        }
        let mut pod_sets = Vec::new();
        for set in managed_sets(workload, config) {
            let template = template_name(name, &set.name);
            let exists = match self.slot(workload, &template) {
                Slot::Free => false,
                Slot::Filled => true,
                Slot::Stale | Slot::Blocked => return None,
                // The garbage collector would take it from under the new request, and may be slow to do so.
                Slot::Bequeathed(old) => return Some(self.plan_succession(workload, &old.meta, name)),
            };
            pod_sets.push(OrderedSet { placement: self.placement(workload, set)?, template, exists });
        }
        Some(order(workload, name, config.clone(), pod_sets))
    }

    fn plan_succession(&self, workload: &Stored<Workload>, template: &Meta, request: &Name) -> Plan {
        let dealings = self.provisions.dealings.get(&workload.meta.uid);
        let action = match dealings.is_some_and(|own| own.orphans.contains(&template.uid)) {
            true => Action::Delete,
            false => Action::Read { kind: Kind::ProvisioningRequest, name: request.clone() },
        };
        Plan::step(Lane::Admit, Target::new(Kind::PodTemplate, template), action)
    }

    /// An autoscaler cannot answer a request that has lost a PodTemplate.
    fn plan_repair(&self, workload: &Stored<Workload>, request: &Stored<ProvisioningRequest>) -> Option<Plan> {
        let name = &request.meta.name;
        let lost = |set: &PodSetAdmission| {
            let template = template_name(name, &set.name);
            let is_lost = request.pod_sets.iter().any(|(own, _)| *own == template)
                && matches!(self.slot(workload, &template), Slot::Free);
            Some(OrderedSet { placement: is_lost.then(|| self.placement(workload, set))??, template, exists: false })
        };
        let set = workload.status.admission.as_ref()?.pod_sets.iter().find_map(lost)?;
        Some(order(workload, name, ProvisioningConfig::default(), vec![set]))
    }

    /// A PodTemplate is the Workload's until its request exists, and from then on goes with the request.
    fn plan_hand_over(&self, workload: &Stored<Workload>, request: &Stored<ProvisioningRequest>) -> Option<Plan> {
        let mut templates =
            request.pod_sets.iter().filter_map(|(name, _)| self.store.pod_templates.get(&request.meta.namespace, name));
        let template = templates.find(|own| own.holder == Holder::Workload(workload.meta.uid) && !own.meta.deleting)?;
        let action = Action::HandOver(Target::new(Kind::ProvisioningRequest, &request.meta));
        Some(Plan::step(Lane::Enter, Target::new(Kind::PodTemplate, &template.meta), action))
    }
}

impl Progress<'_> {
    /// The PodTemplates that its request has, or may get.
    pub(super) fn templates(&self, workload: &Workload) -> Vec<Name> {
        match self {
            Self::ToAsk { name, config } => {
                managed_sets(workload, config).map(|set| template_name(name, &set.name)).collect()
            }
            Self::Asked { request, .. } => request.pod_sets.iter().map(|(name, _)| name.clone()).collect(),
            _ => Vec::new(),
        }
    }
}

fn order(workload: &Stored<Workload>, name: &Name, config: ProvisioningConfig, pod_sets: Vec<OrderedSet>) -> Plan {
    let order = Order { name: name.clone(), stamp: stamp_of(&workload.status), config, pod_sets };
    Plan::step(Lane::Admit, Target::new(Kind::Workload, &workload.meta), Action::Provision(Box::new(order)))
}
