//! Runs in which every queue has a QueuePolicy, and what must hold in them. It judges by what is stored.

use std::collections::BTreeMap;
use std::time::Duration;

use kuota_engine::{Budget, Name, Period, Rules, Timestamp, Uid, WhenSpent};
use kuota_lifecycle::Request;
use kuota_lifecycle::record::ConditionType::{Admitted, Continued, Finished, OverBudget, Preempted, QuotaReserved};
use kuota_lifecycle::record::{Body, Kind, Logbook, QueuePolicy, Record, Version, Workload};

use super::dice::Dice;
use super::quota::held;
use super::world::QUEUES;
use super::{Verdict, require, slices};
use crate::cluster::{Change, Cluster, Typed};

/// A day, but no week or month, turns in the middle of the storm.
const START: Timestamp = Timestamp::from_seconds(1_800_057_600 - 25);

pub(super) fn has_policies(seed: u64) -> bool {
    seed % 5 == 1
}

pub(super) fn impose(cluster: &mut Cluster, dice: &mut Dice) {
    cluster.now = START;
    for queue in QUEUES {
        let when_spent = dice.one_of([WhenSpent::Wait, WhenSpent::Wait, WhenSpent::Preemptible]);
        let allowances = vec![("cpu".into(), i128::from(dice.number(2..=20)) * 1000)];
        let rules = Rules {
            safe_within_queue: dice.maybe(50, |dice| dice.seconds(1..=10)).unwrap_or_default(),
            safe_from_reclaim: dice.maybe(50, |dice| dice.seconds(1..=10)).unwrap_or_default(),
            reserve_after: dice.maybe(30, |dice| dice.seconds(0..=5)),
            default_time_limit: dice.maybe(30, |dice| dice.seconds(5..=20)),
            longest_time_limit: dice.maybe(15, |_| Duration::from_secs(20)),
            budget: dice.maybe(80, |_| Budget { period: Period::Day, allowances, when_spent }),
        };
        let policy = QueuePolicy { queues: vec![queue.into()], rules, ..QueuePolicy::default() };
        cluster.apply(queue, Body::Policy(Box::new(policy))).expect("each name is used once");
    }
}

pub(super) fn rules_of<'a>(cluster: &'a Cluster, queue: &Name) -> Option<&'a Rules> {
    if let Body::Policy(policy) = &cluster.record(Kind::Policy, queue)?.body { Some(&policy.rules) } else { None }
}

fn logbook(record: &Record) -> Option<&Logbook> {
    if let Body::Logbook(logbook) = &record.body { logbook.as_ref().as_ref().ok() } else { None }
}

fn cpu_seconds(logbook: &Logbook, period: Period) -> BTreeMap<(Name, Name), i128> {
    logbook.spending(period, false).into_iter().map(|(key, it)| (key, it.get("cpu").copied().unwrap_or(0))).collect()
}

/// One reservation of one Workload.
struct Spell {
    queue: Name,
    local_queue: (Name, Name),
    from: Timestamp,
    /// In thousandths of a CPU: all that its admission has, and the least that it has been charged.
    most: i128,
    least: i128,
    /// The version that ended it, and when that was stored.
    end: Option<(Version, Timestamp)>,
    /// When a leader's watch came to that version.
    seen_to_end: Option<Timestamp>,
}

#[derive(Default)]
pub(super) struct Auditor {
    spells: Vec<Spell>,
    open: BTreeMap<Uid, usize>,
    logbooks: Vec<Logbook>,
    /// Since when the leader has been sure to know of every reservation.
    calm_since: Option<Timestamp>,
}

impl Auditor {
    pub fn watch_reached(&mut self, version: Version, now: Timestamp) {
        for spell in self.spells.iter_mut().filter(|spell| spell.end.is_some_and(|(end, _)| end <= version)) {
            spell.seen_to_end.get_or_insert(now);
        }
    }

    /// Every stall and late write of the storm is over by then.
    pub fn storm_ended(&mut self, now: Timestamp) {
        self.calm_since = Some(now.plus(Duration::from_secs(20)));
    }

    pub fn observe(&mut self, change: &Change, cause: Option<&Request>, cluster: &Cluster) -> Verdict {
        if let Some(new) = logbook(&change.after) {
            self.logbooks.push(new.clone());
            return change.before.as_deref().and_then(logbook).map_or(Ok(()), |old| self.check_entry(old, new));
        }
        let (meta, Some(workload)) = (&change.after.meta, Workload::of(&change.after)) else { return Ok(()) };
        let (status, before) = (&workload.status, change.before.as_deref().and_then(Workload::of));
        let Some(admission) = status.reservation().filter(|_| !change.removed && !status.is(Finished)) else {
            self.open.remove(&meta.uid).inspect(|&at| self.spells[at].end = Some((meta.version, cluster.now)));
            return Ok(());
        };
        let Some(rules) = rules_of(cluster, &admission.queue) else { return Ok(()) };
        let is_new = !self.open.contains_key(&meta.uid);
        let spell = *self.open.entry(meta.uid).or_insert_with(|| {
            let cpu = admission.pod_sets.iter().flat_map(|set| &set.usage).filter(|(resource, _)| *resource == "cpu");
            let most = cpu.map(|(_, amount)| amount.units()).sum();
            let (queue, local_queue) =
                (admission.queue.clone(), (meta.namespace.clone(), workload.queue.clone().unwrap_or_default()));
            let from = status.when_true(QuotaReserved).map_or(cluster.now, |it| it.since);
            self.spells.push(Spell { queue, local_queue, from, most, least: most, end: None, seen_to_end: None });
            self.spells.len() - 1
        });
        let is_in_part = workload.deactivated || slices::predecessor(cluster, &meta.namespace, workload).is_some();
        let charged = held(workload, admission).into_iter().filter(|((_, it), _)| *it == "cpu").map(|(_, it)| it).sum();
        self.spells[spell].least = self.spells[spell].least.min(if is_in_part { 0 } else { charged });
        if is_new && cause.is_some() {
            self.check_budget(&self.spells[spell], workload, rules)?;
        }
        match before.is_some_and(|before| before.status.is(Preempted)) {
            true => Ok(()),
            false => check_guarantee(workload, rules),
        }
    }

    fn check_entry(&self, old: &Logbook, new: &Logbook) -> Verdict {
        let (before, after) = (cpu_seconds(old, Period::Month), cpu_seconds(new, Period::Month));
        let spells = || self.spells.iter().filter(|spell| spell.queue == new.queue);
        for local_queue in before.keys().chain(after.keys()).chain(spells().map(|spell| &spell.local_queue)) {
            let added = after.get(local_queue).unwrap_or(&0) - before.get(local_queue).unwrap_or(&0);
            let seconds = |spell: &Spell, end: Option<Timestamp>| {
                let end = end.map_or(new.through, |end| end.whole_seconds().min(new.through));
                i128::from(end.since(spell.from.max(old.through)).as_secs())
            };
            let own = || spells().filter(|spell| spell.local_queue == *local_queue);
            let most: i128 =
                own().map(|it| it.most * seconds(it, it.seen_to_end.map(|at| at.plus(Duration::from_secs(1))))).sum();
            // A write takes a moment to land, so its own times may be a second early.
            let sure = |it: &Spell| (seconds(it, it.end.map(|(_, at)| at)) - 2).max(0);
            let is_calm = self.calm_since.is_some_and(|since| since <= old.through);
            let least: i128 = own().filter(|_| is_calm).map(|it| it.least * sure(it)).sum();
            require!(
                (least..=most).contains(&added),
                CountedOnce,
                "{local_queue:?} in {} is billed {added} from {} to {}, and held from {least} to {most}",
                new.queue,
                old.through,
                new.through
            );
        }
        Ok(())
    }

    fn check_budget(&self, spell: &Spell, workload: &Workload, rules: &Rules) -> Verdict {
        let Some(budget) = &rules.budget else { return Ok(()) };
        let day = Period::Day.around(spell.from);
        let known =
            self.logbooks.iter().filter(|it| it.queue == spell.queue && (day.start..spell.from).contains(&it.through));
        let spent = known.filter_map(|it| cpu_seconds(it, Period::Day).remove(&spell.local_queue)).max().unwrap_or(0);
        let yields = budget.when_spent == WhenSpent::Preemptible && workload.status.is(OverBudget);
        let is_within = spent < budget.allowances[0].1 || spell.most == 0;
        require!(is_within || yields, WithinBudget, "{:?} had spent {spent} by {}", spell.local_queue, spell.from);
        Ok(())
    }
}

fn check_guarantee(workload: &Workload, rules: &Rules) -> Verdict {
    let status = &workload.status;
    let Some(preempted) = status.when_true(Preempted).filter(|_| !status.is(OverBudget)) else { return Ok(()) };
    let safe = if preempted.reason == "InClusterQueue" { rules.safe_within_queue } else { rules.safe_from_reclaim };
    let start = [Continued, Admitted, QuotaReserved].into_iter().find_map(|kind| status.when_true(kind));
    let ran = start.map_or(Duration::ZERO, |start| preempted.since.since(start.since));
    require!(ran >= safe, GuaranteeKept, "a workload that is safe for {safe:?} is preempted after {ran:?}");
    Ok(())
}
