//! Counts the quota that the workloads of governed queues hold over time, and stores the count in logbooks.
//!
//! Each write is the stored logbook plus what was held since its `through`, and is conditional on that version. A
//! spell is remembered until a stored logbook covers it. So no repeated, lost or late write counts a second twice.

use std::collections::BTreeMap;
use std::time::Duration;

use kuota_engine::{Budget, Charge, Engine, Name, Period, Shared, Timestamp, Uid};

use crate::agenda::{Key, Lane, Plan};
use crate::queues::{LocalQueueKey, Stage};
use crate::record::ConditionType::{Finished, QuotaReserved};
use crate::record::{Kind, Logbook, Meta, logbook_name};
use crate::workloads::{Bar, WorkloadEntry};
use crate::{Action, Lifecycle, Target};

/// A spell that has ended may be known nowhere else, so it is stored soon.
const GAP_AFTER_AN_END: Duration = Duration::from_secs(5);
/// One that goes on can be told from its Workload by any leader.
const GAP_WHILE_HELD: Duration = Duration::from_secs(60);

/// What a governed ClusterQueue has consumed up to now.
#[derive(Clone, Debug)]
pub struct QueueUsage {
    pub budget: Option<Budget>,
    pub logbook: Logbook,
}

#[derive(Debug)]
pub(super) struct Account {
    queue: Name,
    /// Since when it is known to have no logbook.
    began: Option<Timestamp>,
    open: BTreeMap<Uid, Spell>,
    /// By workload and end.
    ended: BTreeMap<(Uid, Timestamp), Spell>,
}

/// A time in which a workload holds the same quota.
#[derive(Clone, Debug, PartialEq)]
struct Spell {
    local_queue: LocalQueueKey,
    charges: Shared<Vec<Charge>>,
    reserved_at: Timestamp,
    from: Timestamp,
}

impl Lifecycle {
    /// `None` unless a policy governs the ClusterQueue, and its logbook is known.
    pub fn usage_of(&self, queue: &Name, now: Timestamp) -> Option<QueueUsage> {
        let policy = self.policy_of(queue)?;
        let logbook = self.logbook_until(&logbook_name(queue), now)?;
        Some(QueueUsage { budget: policy.rules.budget.clone(), logbook })
    }

    fn logbook_until(&self, name: &Name, now: Timestamp) -> Option<Logbook> {
        let account = self.policies.accounts.get(name).filter(|_| self.is_listed(Kind::Logbook))?;
        let stored = match self.store.logbooks.get(&self.settings.namespace, name) {
            Some(stored) => stored.body.clone().ok()?,
            None => Logbook::blank(account.queue.clone(), account.began.unwrap_or(now)),
        };
        let spells = account
            .open
            .values()
            .map(|spell| (spell, now))
            .chain(account.ended.iter().map(|((_, end), spell)| (spell, *end)));
        Some(
            stored.continued(now, spells.map(|(spell, end)| (&spell.local_queue, &spell.charges[..], spell.from..end))),
        )
    }

    pub(crate) fn wants_logbooks(&self) -> bool {
        !self.policies.accounts.is_empty()
    }

    /// What keeps a queue with a budget from admitting while its consumption is not known.
    pub(crate) fn lack_of_usage(&self, queue: &Name) -> Option<Bar> {
        self.policy_of(queue)?.rules.budget.as_ref()?;
        let unknown = |why: &str| Bar::UsageUnknown(format!("its budget cannot be checked, as {why}").into());
        if !self.is_listed(Kind::Logbook) {
            return Some(self.policies.hindrance.as_deref().map_or(Bar::Unsettled, unknown));
        }
        let (namespace, name) = (&self.settings.namespace, logbook_name(queue));
        let problem = self.store.logbooks.get(namespace, &name)?.body.as_ref().err()?;
        Some(unknown(&format!("ConfigMap {namespace}/{name} cannot be read: {problem}")))
    }

    pub(super) fn keep_account(&mut self, queue: &Name, is_governed: bool) {
        let name = logbook_name(queue);
        self.mark_logbook(&name);
        if is_governed {
            let blank = || Account { queue: queue.clone(), began: None, open: BTreeMap::new(), ended: BTreeMap::new() };
            self.policies.accounts.entry(name).or_insert_with(blank);
        } else if let Some(account) = self.policies.accounts.remove(&name) {
            account.open.keys().for_each(|uid| _ = self.policies.metered.remove(uid));
        }
    }

    /// The engine has been counting a reservation that may never have been stored.
    pub(crate) fn claim_ended_in(&mut self, queue: &Name) {
        if self.policy_of(queue).is_some_and(|policy| policy.rules.budget.is_some()) {
            self.mark_logbook(&logbook_name(queue));
        }
    }

    fn mark_logbook(&mut self, name: &Name) {
        self.agenda.mark(Key::Named(Kind::Logbook, self.settings.namespace.clone(), name.clone()));
    }

    pub(crate) fn mark_all_logbooks(&mut self) {
        Vec::from_iter(self.policies.accounts.keys().cloned()).iter().for_each(|name| self.mark_logbook(name));
    }

    pub(crate) fn replace_logbook(&mut self, meta: &Meta, logbook: Option<Result<Logbook, Name>>) {
        let problem = logbook.as_ref().and_then(|it| it.as_ref().err().cloned());
        let former = self.store.logbooks.replace(meta, logbook).and_then(|old| old.body.err());
        self.mark_logbook(&meta.name);
        if let Some(account) = self.policies.accounts.get_mut(&meta.name) {
            account.began = None;
            let queue = Some(account.queue.clone()).filter(|_| problem != former);
            queue.inspect(|queue| self.mark_workloads_of(queue));
        }
    }

    pub(crate) fn knowledge_of_logbooks_changed(&mut self, problem: Option<&str>) {
        self.policies.hindrance = problem.map(|problem| format!("ConfigMaps cannot be read: {problem}").into());
        self.mark_all_logbooks();
        Vec::from_iter(self.policies.governing.keys().cloned()).iter().for_each(|queue| self.mark_workloads_of(queue));
    }

    /// Opens and ends spells. Call it whenever the workload has been placed or has gone.
    pub(crate) fn meter_workload(&mut self, uid: Uid) {
        if self.policies.accounts.is_empty() {
            return;
        }
        let entry = self.workloads.get(uid);
        let (new, is_unseen) = (entry.and_then(|it| self.spell_of(it)), entry.is_some_and(|it| !it.is_metered));
        let name = self.policies.metered.get(&uid);
        let old = name.and_then(|name| Some((name.clone(), self.policies.accounts.get(name)?.open.get(&uid)?.clone())));
        let status = entry.map(|entry| &entry.stored.status);
        let stated_end = status.and_then(|it| it.when_true(Finished).or_else(|| it.when_false(QuotaReserved)));
        let end = stated_end.map_or(self.now, |it| it.since.min(self.now)).whole_seconds();
        let missed = entry.filter(|_| is_unseen).and_then(|entry| self.finished_spell_of(entry));
        self.workloads.get_mut(uid).into_iter().for_each(|entry| entry.is_metered = true);

        let (ended, opened) = match (old, new) {
            (Some(old), Some(new)) if (&old.0, old.1.reserved_at) == (&new.0, new.1.reserved_at) => {
                if old.1.charges == new.1.charges {
                    return;
                }
                (Some((old, end)), Some((new.0, Spell { from: end, ..new.1 })))
            }
            (old, new) => {
                let end = new.as_ref().map_or(end, |(_, new)| end.min(new.from));
                (old.or(missed).map(|old| (old, end)), new)
            }
        };
        if let Some(((name, spell), end)) = ended {
            self.policies.metered.remove(&uid);
            self.edit_account(&name, |account| {
                account.open.remove(&uid);
                account.ended.entry((uid, end)).or_insert(spell);
            });
        }
        if let Some((name, spell)) = opened {
            self.edit_account(&name, |account| account.begin(uid, spell));
            self.policies.metered.insert(uid, name);
        }
    }

    fn edit_account(&mut self, name: &Name, change: impl FnOnce(&mut Account)) {
        let Some(account) = self.policies.accounts.get_mut(name) else { return };
        let gap = account.gap();
        change(account);
        if account.gap() != gap {
            self.mark_logbook(name);
        }
    }

    /// With the name of its logbook.
    fn spell_of(&self, entry: &WorkloadEntry) -> Option<(Name, Spell)> {
        let share = entry.share.as_ref().filter(|share| matches!(share.stage, Stage::Reserved | Stage::Admitted))?;
        self.spell(entry, &share.queue, || share.charges.clone().unwrap_or_default())
    }

    /// For one that no leader saw end. A retired slice is left out, as its successor's spell may reach back into it.
    fn finished_spell_of(&self, entry: &WorkloadEntry) -> Option<(Name, Spell)> {
        let workload = &entry.stored;
        let admission =
            workload.status.reservation().filter(|_| workload.status.is(Finished) && !workload.is_retired())?;
        self.spell(entry, &admission.queue, || Shared::new(self.charges_of(entry, admission)))
    }

    fn spell(
        &self,
        entry: &WorkloadEntry,
        queue: &Name,
        charges: impl Fn() -> Shared<Vec<Charge>>,
    ) -> Option<(Name, Spell)> {
        let workload = Some(&entry.stored).filter(|_| self.policies.governing.contains_key(queue))?;
        let reserved_at = workload.status.when_true(QuotaReserved)?.since;
        let local_queue = (workload.meta.namespace.clone(), workload.queue.clone().unwrap_or_default());
        Some((logbook_name(queue), Spell { local_queue, charges: charges(), reserved_at, from: reserved_at }))
    }

    /// Forgets the spells that the stored logbook covers, and tells the engine what has been spent.
    pub(crate) fn review_logbook(&mut self, name: &Name) {
        let is_listed = self.is_listed(Kind::Logbook);
        let Some(account) = self.policies.accounts.get_mut(name).filter(|_| is_listed) else { return };
        let through = match self.store.logbooks.get(&self.settings.namespace, name) {
            Some(stored) => stored.body.as_ref().map_or(self.now, |logbook| logbook.through),
            None => *account.began.get_or_insert(self.now.whole_seconds()),
        };
        account.ended.retain(|&(_, end), _| end > through);
        let queue = account.queue.clone();
        self.usage_of(&queue, self.now).inspect(|usage| usage.tell(&mut self.engine));
    }

    pub(crate) fn plan_logbook(&self, name: &Name) -> Option<Plan> {
        let (account, namespace) = (self.policies.accounts.get(name)?, self.settings.namespace.clone());
        let meta = match self.store.logbooks.get(&namespace, name) {
            Some(stored) => match stored.body.as_ref().ok()?.through.plus(account.gap()?) {
                due if due > self.now => return Some(Plan::wake_at(due)),
                _ => stored.meta.clone(),
            },
            None => Meta { namespace, name: name.clone(), ..Meta::default() },
        };
        let action = Action::StoreLogbook(Box::new(self.logbook_until(name, self.now)?));
        Some(Plan::step(Lane::Summarise, Target::new(Kind::Logbook, &meta), action))
    }
}

impl Account {
    /// A workload that is reactivated before it has let go of its quota has part of that time entered already.
    fn begin(&mut self, uid: Uid, spell: Spell) {
        let entered = self.ended.range((uid, spell.from)..).take_while(|((own, _), _)| *own == uid).last();
        self.open.insert(uid, Spell { from: entered.map_or(spell.from, |((_, end), _)| *end), ..spell });
    }

    /// How long after one write the next is due. `None` if there is nothing to enter.
    fn gap(&self) -> Option<Duration> {
        (!self.ended.is_empty()).then_some(GAP_AFTER_AN_END).or((!self.open.is_empty()).then_some(GAP_WHILE_HELD))
    }
}

impl QueueUsage {
    /// That of its budget, or else the month.
    pub fn period(&self) -> Period {
        self.budget.as_ref().map_or(Period::Month, |budget| budget.period)
    }

    pub(crate) fn tell(&self, engine: &mut Engine) {
        if let Some(budget) = &self.budget {
            engine.set_spending(
                &self.logbook.queue,
                &self.logbook.spending(budget.period, false),
                self.logbook.through,
            );
        }
    }
}
