//! Whether a provisioning check can do its work, and the Active condition that says so.

use kuota_engine::Name;

use super::KINDS;
use super::names::{attempt_of, next_attempt};
use crate::agenda::Plan;
use crate::record::{CONFIG_GROUP_AND_KIND, Check, Condition, Holder, Kind, ProvisioningConfig, Stored};
use crate::{Lifecycle, Target};

const ASKS_FOR_NODES: &str = "Asks the autoscaler for nodes";

impl Check {
    /// The name of its ProvisioningRequestConfig, or what is wrong with its parameters.
    pub fn config_name(&self) -> Result<&Name, String> {
        self.parameters_name(CONFIG_GROUP_AND_KIND.1)
    }

    /// The Active condition of a provisioning check.
    pub fn condition(&self) -> Option<&Condition> {
        self.served.as_ref()?.condition.as_ref()
    }
}

impl Lifecycle {
    pub(crate) fn config_of(&self, check: &Check) -> Result<&Stored<ProvisioningConfig>, String> {
        let name = check.config_name()?;
        let config = self.store.provisioning_configs.named(name);
        config.ok_or_else(|| format!("ProvisioningRequestConfig {name} does not exist"))
    }

    /// Why no request can be made in this cluster.
    pub(super) fn lack_of_service(&self) -> Option<&Name> {
        self.provisions.unserved.values().next()
    }

    pub(super) fn knows_requests(&self) -> bool {
        self.lack_of_service().is_none() && KINDS.into_iter().all(|kind| self.is_listed(kind))
    }

    pub(crate) fn plan_check(&self, name: &Name) -> Option<Plan> {
        let check = self.store.checks.named(name).filter(|check| check.is_provisioning())?;
        let (reason, message) = match (self.config_of(check), self.lack_of_service()) {
            // Whoever else has activated it may also answer it.
            (_, Some(_)) if is_vouched_for(check) => return None,
            (Err(why), _) if self.is_listed(Kind::ProvisioningConfig) => ("BadParametersRef", why),
            (_, Some(why)) => ("ProvisioningUnavailable", why.to_string()),
            (Ok(config), None) if self.knows_requests() => {
                let remark = config.remark.as_ref().map(|remark| format!("; {remark}")).unwrap_or_default();
                ("Active", format!("{ASKS_FOR_NODES} of class {}{remark}", config.class))
            }
            _ => return None,
        };
        let (own, target) = (check.served.as_deref()?, Target::new(Kind::Check, &check.meta));
        let stated = (own.condition.as_ref(), &own.other_conditions);
        self.plan_activity(target, check.meta.generation, stated, (reason == "Active", reason, &message))
    }

    /// Requests are watched only while such a check exists, so it must outlast its own.
    pub(crate) fn has_requests_left(&self, check: &Name) -> bool {
        if !self.store.checks.named(check).is_some_and(|check| check.meta.deleting && check.is_provisioning()) {
            return false;
        }
        if !self.knows_requests() {
            return self.lack_of_service().is_none();
        }
        self.store.provisioning_requests.iter().filter(|request| !request.meta.deleting).any(|request| {
            let Holder::Workload(uid) = request.origin.holder else { return false };
            self.workloads.get(uid).map(|entry| &entry.stored).is_some_and(|workload| {
                let likely = workload.status.checks.iter().find(|own| own.name == *check).map_or(1, next_attempt);
                attempt_of(&request.meta.name, &workload.meta.name, check, likely).is_some()
            })
        })
    }
}

/// Whether someone other than Kuota says that it is active.
pub(super) fn is_vouched_for(check: &Check) -> bool {
    check.active && !check.condition().is_some_and(|said| said.message.starts_with(ASKS_FOR_NODES))
}
