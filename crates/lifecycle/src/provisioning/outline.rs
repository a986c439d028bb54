//! What the terminal commands are told of provisioning. None of it needs the requests to be known.

use std::collections::BTreeMap;

use kuota_engine::{Assignment, Name, Timestamp};

use super::names::{attempt_of, is_fresh, next_attempt, request_name};
use super::progress::managed_sets;
use crate::Lifecycle;
use crate::record::{Answer, CheckRule, CheckState, CheckStatus, ConditionType, ProvisioningConfig, Stored, Workload};

/// Where one provisioning check of a workload stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Provisioning {
    pub check: Name,
    /// The request that it has, or will have next.
    pub request: Name,
    pub attempt: u32,
    /// The attempt whose failure deactivates it, if the configuration is known.
    pub last_attempt: Option<u32>,
    pub stage: ProvisioningStage,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ProvisioningStage {
    /// It gave its quota back for a retry, and asks again once it has quota, but not before this time.
    Retrying(Option<Timestamp>),
    /// The request has not been made, or has not been read.
    Unseen,
    Silent {
        since: Timestamp,
        /// When the quota will be given back.
        until: Option<Timestamp>,
    },
    Answered(Answer),
}

/// What the checks of its ClusterQueue, as that is now, ask of a workload that holds quota.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Requisites {
    pub checks: Vec<Name>,
    /// Each provisioning check for which it needs a request, with what that would ask for.
    pub requests: BTreeMap<Name, ProvisioningConfig>,
    /// Every check is Ready, or turns so without a request.
    pub are_met: bool,
}

/// The provisioning checks of each ClusterQueue, with the resources that each manages.
#[derive(Clone, Debug, Default)]
pub struct ProvisioningRules(BTreeMap<Name, Vec<(CheckRule, Vec<Name>)>>);

impl ProvisioningRules {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether a workload that gets this assignment then waits for nodes.
    pub fn delay(&self, queue: &Name, assignment: &Assignment) -> bool {
        let charges = || assignment.pod_sets.iter().filter(|set| set.count > 0).flat_map(|set| &set.charges);
        self.0.get(queue).into_iter().flatten().any(|(rule, managed)| {
            charges().any(|charge| rule.applies_to(&charge.flavor))
                && (managed.is_empty() || charges().any(|charge| managed.contains(&charge.resource)))
        })
    }
}

impl Lifecycle {
    pub fn provisioning_rules(&self) -> ProvisioningRules {
        let managed = |rule: &CheckRule| {
            let check = self.store.checks.named(&rule.check).filter(|check| check.is_provisioning())?;
            Some((rule.clone(), self.config_of(check).map(|own| own.managed_resources.clone()).unwrap_or_default()))
        };
        let queues = self.store.cluster_queues.iter();
        let rules =
            queues.map(|queue| (queue.meta.name.clone(), Vec::from_iter(queue.checks.iter().filter_map(managed))));
        ProvisioningRules(rules.filter(|(_, rules)| !rules.is_empty()).collect())
    }

    /// `None` unless it holds quota, and is not on its way out.
    pub fn requisites_of(&self, workload: &Workload) -> Option<Requisites> {
        let status = &workload.status;
        let has_ended = workload.deactivated || status.is(ConditionType::Evicted) || status.is(ConditionType::Finished);
        let admission = status.reservation().filter(|_| !has_ended)?;
        let flavors = || admission.pod_sets.iter().flat_map(|set| &set.flavors);
        let rules = &self.store.cluster_queues.named(&admission.queue)?.checks;
        let mut requisites = Requisites { are_met: true, ..Requisites::default() };
        for rule in rules.iter().filter(|rule| flavors().any(|(_, flavor)| rule.applies_to(flavor))) {
            requisites.checks.push(rule.check.clone());
            let check = self.store.checks.named(&rule.check).filter(|check| check.is_provisioning());
            match check.and_then(|check| self.config_of(check).ok()) {
                Some(config) if managed_sets(workload, config).next().is_none() => continue,
                Some(config) => _ = requisites.requests.insert(rule.check.clone(), config.body.clone()),
                None => {}
            }
            requisites.are_met &= status.checks.iter().any(|it| it.name == rule.check && it.state == CheckState::Ready);
        }
        Some(requisites)
    }

    pub(crate) fn provisionings_of(&self, workload: &Stored<Workload>, now: Timestamp) -> Vec<Provisioning> {
        workload.status.checks.iter().filter_map(|listed| self.provisioning_of(workload, listed, now)).collect()
    }

    fn provisioning_of(
        &self,
        workload: &Stored<Workload>,
        listed: &CheckStatus,
        now: Timestamp,
    ) -> Option<Provisioning> {
        let (status, name, due) = (&workload.status, &workload.meta.name, next_attempt(listed));
        let check = self.store.checks.named(&listed.name).filter(|check| check.is_provisioning())?;
        let config = self.config_of(check).ok();
        let outline = |attempt, stage| Provisioning {
            check: listed.name.clone(),
            request: request_name(name, &listed.name, attempt),
            attempt,
            last_attempt: config.map(|config| config.retry_limit.saturating_add(1).max(attempt)),
            stage,
        };
        if self.open_checks(workload).next().is_none() {
            let retries = due > 1 && !workload.deactivated && !status.is(ConditionType::Finished);
            return retries
                .then(|| outline(due, ProvisioningStage::Retrying(status.requeue_at.filter(|at| *at > now))));
        }
        let fresh = self.requests_of(workload).filter(|request| is_fresh(&request.origin, status));
        let own = fresh.filter_map(|request| Some((attempt_of(&request.meta.name, name, &listed.name, due)?, request)));
        let Some((attempt, request)) = own.max_by_key(|(attempt, _)| *attempt) else {
            let is_needless = listed.state == CheckState::Ready && listed.pod_set_updates.is_none();
            return (!is_needless).then(|| outline(due, ProvisioningStage::Unseen));
        };
        let patience = config.and_then(|config| config.patience).filter(|_| !status.is(ConditionType::Admitted));
        let since = request.origin.created_at;
        let silent = ProvisioningStage::Silent { since, until: patience.map(|patience| since.plus(patience)) };
        Some(outline(attempt, request.answer.clone().map_or(silent, ProvisioningStage::Answered)))
    }
}
