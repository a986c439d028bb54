//! MultiKueue checks: their workers, and their Active condition.

use kuota_engine::Name;

use crate::agenda::{Key, Plan};
use crate::record::{Kind, Meta};
use crate::wording::listed;
use crate::{Lifecycle, Target};

impl Lifecycle {
    /// The workers of a check, in the order of its MultiKueueConfig.
    pub(super) fn workers_of(&self, check: &Name) -> Result<&[Name], String> {
        let check = self.store.checks.named(check).ok_or_else(|| format!("AdmissionCheck {check} does not exist"))?;
        let name = check.parameters_name("MultiKueueConfig")?;
        let list = self.store.worker_lists.named(name).ok_or_else(|| format!("MultiKueueConfig {name} does not exist"));
        Ok(&list?.body)
    }

    pub(crate) fn wants_worker_lists(&self) -> bool {
        self.store.checks.iter().any(|check| check.dispatches()) || self.store.workers.iter().next().is_some()
    }

    pub(crate) fn replace_worker_list(&mut self, meta: &Meta, list: Option<Vec<Name>>) {
        if self.store.worker_lists.replace(meta, list.clone()).map(|old| old.body) != list {
            self.review_fleet();
        }
    }

    /// For a change to a check or a MultiKueueConfig, or to what is known of them.
    pub(crate) fn review_fleet(&mut self) {
        if !self.agenda.enabled {
            return;
        }
        let listed = self.store.worker_lists.iter().flat_map(|list| &list.body);
        for name in self.store.workers.iter().map(|cluster| &cluster.meta.name).chain(listed) {
            self.fleet.workers.entry(name.clone()).or_default();
        }
        self.fleet.workers.keys().for_each(|name| self.agenda.mark(Key::Worker(name.clone())));
        self.mark_dispatch_checks();
        self.mark_fleet();
    }

    pub(super) fn mark_dispatch_checks(&mut self) {
        for check in self.store.checks.iter().filter(|check| check.dispatches()) {
            self.agenda.mark(Key::cluster_scoped(Kind::Check, &check.meta.name));
        }
    }

    pub(crate) fn plan_dispatch_check(&self, name: &Name) -> Option<Plan> {
        let check = self.store.checks.named(name).filter(|check| check.dispatches() && self.knows_fleet())?;
        let (holds, reason, message) = match self.workers_of(name) {
            Err(why) => (false, "BadConfig", why),
            Ok(workers) => {
                let is_active = |name: &Name| {
                    let cluster = self.store.workers.named(name)?;
                    Some(cluster.condition.as_ref().is_some_and(|said| said.holds == Some(true)))
                };
                let troubles = [(None, "have no MultiKueueCluster"), (Some(false), "are not connected")];
                let troubles = troubles.into_iter().filter_map(|(state, text)| {
                    let names = listed(workers.iter().filter(|name| is_active(name) == state));
                    (!names.is_empty()).then(|| format!("These workers {text}: {names}"))
                });
                let message = troubles.collect::<Vec<_>>().join(". ");
                match workers.iter().any(|name| is_active(name) == Some(true)) {
                    true if message.is_empty() => (true, "Active", "Every worker is connected".to_owned()),
                    true => (true, "SomeActiveClusters", message),
                    false => (false, "NoUsableClusters", message),
                }
            }
        };
        let own = check.served.as_deref()?;
        let stated = (own.condition.as_ref(), &own.other_conditions);
        self.plan_activity(
            Target::new(Kind::Check, &check.meta),
            check.meta.generation,
            stated,
            (holds, reason, &message),
        )
    }
}
