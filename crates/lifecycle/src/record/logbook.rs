//! What the LocalQueues of one ClusterQueue have consumed.

use std::collections::BTreeMap;
use std::ops::Range;

use kuota_engine::{Charge, Name, Period, Spending, Timestamp};
use sha1::{Digest, Sha1};

use super::{NANOS_PER_UNIT, nanos_per_step};

const PREFIX: &str = "kuota-usage-";
const LONGEST_NAME: usize = 253;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Logbook {
    pub queue: Name,
    /// It has all that was held up to this second, and nothing later. So no second can be entered twice.
    pub through: Timestamp,
    pub entries: BTreeMap<LogbookKey, Totals>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LogbookKey {
    pub namespace: Name,
    pub local_queue: Name,
    pub flavor: Name,
    pub resource: Name,
}

/// For each of [`Period::ALL`], the one around `through` and the one before: units of an amount times seconds.
pub type Totals = [[i128; 2]; 3];

/// The name of the ConfigMap that holds a ClusterQueue's.
pub fn logbook_name(queue: &str) -> Name {
    if PREFIX.len() + queue.len() <= LONGEST_NAME {
        return format!("{PREFIX}{queue}").into();
    }
    format!("{PREFIX}{}", Sha1::digest(queue).iter().map(|byte| format!("{byte:02x}")).collect::<String>()).into()
}

/// A total or an allowance in hours of one whole unit, such as a core or a byte.
pub fn resource_hours(resource: &str, total: i128) -> f64 {
    total as f64 / (3600 * NANOS_PER_UNIT / nanos_per_step(resource)) as f64
}

impl Logbook {
    pub fn blank(queue: Name, at: Timestamp) -> Self {
        Self { queue, through: at.whole_seconds(), entries: BTreeMap::new() }
    }

    /// Carried on to `now` with what was held: by which LocalQueue, what, and when.
    pub fn continued<'a>(
        mut self,
        now: Timestamp,
        held: impl Iterator<Item = (&'a (Name, Name), &'a [Charge], Range<Timestamp>)>,
    ) -> Self {
        let (from, until) = (self.through, now.whole_seconds().max(self.through));
        let periods = Period::ALL.map(|period| [period.around(until), period.before(until)]);
        for totals in self.entries.values_mut() {
            for (totals, [present, previous]) in totals.iter_mut().zip(&periods) {
                if !present.contains(&from) {
                    *totals = [0, if previous.contains(&from) { totals[0] } else { 0 }];
                }
            }
        }
        for ((namespace, local_queue), charges, span) in held {
            let seconds = |period: &Range<Timestamp>| {
                let (start, end) = (span.start.max(from).max(period.start), span.end.min(until).min(period.end));
                i128::from(end.since(start).as_secs())
            };
            for Charge { flavor, resource, amount } in charges {
                let [namespace, local_queue, flavor, resource] =
                    [namespace, local_queue, flavor, resource].map(Name::clone);
                let totals = self.entries.entry(LogbookKey { namespace, local_queue, flavor, resource }).or_default();
                for (total, period) in totals.as_flattened_mut().iter_mut().zip(periods.as_flattened()) {
                    *total = total.saturating_add(amount.units().saturating_mul(seconds(period)));
                }
            }
        }
        self.entries.retain(|_, totals| *totals != Totals::default());
        Self { through: until, ..self }
    }

    /// What is not zero in the period around `through`, or in the one before.
    pub fn totals(&self, period: Period, previous: bool) -> impl Iterator<Item = (&LogbookKey, i128)> {
        let totals =
            self.entries.iter().map(move |(key, totals)| (key, totals[period as usize][usize::from(previous)]));
        totals.filter(|(_, total)| *total != 0)
    }

    /// The same, over all flavors.
    pub fn spending(&self, period: Period, previous: bool) -> Spending {
        let mut spending = Spending::new();
        for (key, total) in self.totals(period, previous) {
            let resources = spending.entry((key.namespace.clone(), key.local_queue.clone())).or_default();
            let spent = resources.entry(key.resource.clone()).or_default();
            *spent = spent.saturating_add(total);
        }
        spending
    }
}

#[cfg(test)]
mod tests {
    use kuota_engine::Amount;

    use super::*;

    const DAY: i64 = 86_400;
    /// 2027-02-01, on which a week and a month begin.
    const MONDAY: i64 = 20_850 * DAY;

    fn totals_after(stops: &[i64]) -> Vec<Totals> {
        let (owner, at) = (("ns".into(), "lq".into()), |seconds| Timestamp::from_seconds(MONDAY + seconds));
        let charges = [Charge { flavor: "a".into(), resource: "gpu".into(), amount: Amount::request(2) }];
        let held = || [(&owner, &charges[..], at(-DAY - 10)..at(30))].into_iter();
        let book = stops.iter().fold(Logbook::blank("q".into(), at(-2 * DAY)), |it, &to| it.continued(at(to), held()));
        book.entries.into_values().collect()
    }

    #[test]
    fn a_run_is_split_at_each_turn_however_often_it_is_entered() {
        let (day, more) = (2 * i128::from(DAY), 2 * i128::from(DAY + 10));
        for stops in [&[100][..], &[-DAY, -5, 0, 10, 10, 5, 100]] {
            assert_eq!(totals_after(stops), [[[60, day], [60, more], [60, more]]]);
        }
        assert_eq!(totals_after(&[100, 2 * DAY]), [[[0, 0], [60, more], [60, more]]]);
        assert_eq!(totals_after(&[100, 70 * DAY]), Vec::<Totals>::new());
    }

    #[test]
    fn every_queue_gets_a_name_that_a_config_map_may_have() {
        assert_eq!(logbook_name("gpus"), "kuota-usage-gpus");
        let [one, other] = ["a", "b"].map(|last| logbook_name(&("q".repeat(252) + last)));
        assert!(one != other && one.len() <= LONGEST_NAME);
    }
}
