//! What each local queue of one queue has spent of its budget.

use std::collections::BTreeMap;

use crate::{Amount, Budget, Name, Standing, Timestamp};

/// By namespace and local queue, then by resource, in units of an [`Amount`] times seconds.
pub type Spending = BTreeMap<(Name, Name), BTreeMap<Name, i128>>;

#[derive(Clone, Copy, Default, PartialEq)]
struct Meter {
    held: i128,
    /// What was held when it was last read, and is billed until it next is.
    rate: i128,
    spent: i128,
}

/// Calls that change what is held carry no time, so each change counts from the next reading.
#[derive(Clone, Default)]
pub(crate) struct Meters {
    /// By namespace, local queue and resource.
    meters: BTreeMap<(Name, Name, Name), Meter>,
    read_at: Timestamp,
    /// The meters that had reached their allowance then.
    run_out: Vec<(Name, Name, Name)>,
}

impl Meters {
    pub fn adjust(&mut self, standing: &Standing, resource: &Name, change: Amount) {
        let key = (standing.namespace.clone(), standing.local_queue.clone(), resource.clone());
        self.meters.entry(key).or_default().held += change.units();
    }

    pub fn forget_holdings(&mut self) {
        self.meters.values_mut().for_each(|meter| meter.held = 0);
    }

    pub fn set_spending(&mut self, spending: &Spending, at: Timestamp) {
        self.meters.values_mut().for_each(|meter| (meter.spent, meter.rate) = (0, meter.held));
        for ((namespace, local_queue), resources) in spending {
            for (resource, &spent) in resources {
                self.meters.entry((namespace.clone(), local_queue.clone(), resource.clone())).or_default().spent =
                    spent;
            }
        }
        self.read_at = at.whole_seconds();
    }

    /// Bills the time up to `now`. Returns whether any budget has run out or come back.
    pub fn read(&mut self, budget: &Budget, now: Timestamp) -> bool {
        let now = now.whole_seconds().max(self.read_at);
        let began = budget.period.around(now).start;
        let (is_new_period, seconds) = (began > self.read_at, now.seconds() - began.max(self.read_at).seconds());
        self.read_at = now;
        self.meters.retain(|_, meter| {
            let earlier = if is_new_period { 0 } else { meter.spent };
            (meter.spent, meter.rate) = (earlier.saturating_add(meter.rate.saturating_mul(seconds.into())), meter.held);
            *meter != Meter::default()
        });
        let run_out = self.left(budget).filter(|&(_, left, _)| left <= 0).map(|(key, ..)| key.clone()).collect();
        std::mem::replace(&mut self.run_out, run_out) != self.run_out
    }

    /// Each meter with what is left of its allowance, and its rate.
    fn left<'a>(&'a self, budget: &'a Budget) -> impl Iterator<Item = (&'a (Name, Name, Name), i128, i128)> {
        self.meters.iter().filter_map(|(key, meter)| {
            let (_, allowance) = budget.allowances.iter().find(|(resource, _)| *resource == key.2)?;
            Some((key, allowance.saturating_sub(meter.spent), meter.rate))
        })
    }

    /// When a budget will next run out or come back, if nothing else changes.
    pub fn next_change(&self, budget: &Budget) -> Option<Timestamp> {
        let running = self.left(budget).filter(|&(_, left, rate)| left > 0 && rate > 0);
        let seconds = running.filter_map(|(_, left, rate)| i64::try_from((left - 1) / rate + 1).ok()).min();
        let end = seconds.map(|seconds| Timestamp::from_seconds(self.read_at.seconds().saturating_add(seconds)));
        end.into_iter().chain((!self.run_out.is_empty()).then(|| self.renewal(budget))).min()
    }

    pub fn renewal(&self, budget: &Budget) -> Timestamp {
        budget.period.around(self.read_at).end
    }

    /// As of the last reading. An allowance of nothing is always spent.
    pub fn is_spent(&self, standing: &Standing, (resource, allowance): &(Name, i128)) -> bool {
        let wanted = (&standing.namespace, &standing.local_queue, resource);
        *allowance <= 0 || self.run_out.binary_search_by(|it| (&it.0, &it.1, &it.2).cmp(&wanted)).is_ok()
    }
}
