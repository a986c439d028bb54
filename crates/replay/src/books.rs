//! The running figures of one queue, or of all together. Times are milliseconds from the start.

use kuota_engine::{Assignment, Charge, Name, ResourceGroup, Shared};
use kuota_forecast::Ending;
use kuota_lifecycle::record::{NANOS_PER_UNIT, nanos_per_step};

use crate::series::Series;
use crate::{Figures, Use, Waits};

const HOUR: f64 = 3_600_000.0;

#[derive(Default)]
pub(crate) struct Books {
    /// Only its counts are kept up to date.
    figures: Figures,
    waits: Vec<u64>,
    backlog: Series,
    accounts: Vec<Account>,
}

/// For how many milliseconds a job held what.
pub(crate) type Stretch = (u64, Shared<Assignment>);

#[derive(Default)]
struct Account {
    flavor: Name,
    resource: Name,
    quota: i128,
    held: Series,
    lost: f64,
}

impl Books {
    pub fn add_quotas(&mut self, groups: &[ResourceGroup]) {
        for flavor in groups.iter().flat_map(|group| &group.flavors) {
            for quota in &flavor.quotas {
                self.account(&flavor.flavor, &quota.resource).quota += quota.nominal.units();
            }
        }
    }

    pub fn submitted(&mut self, at: u64) {
        self.figures.jobs += 1;
        self.line_up(at);
    }

    pub fn started(&mut self, at: u64, assignment: &Assignment) {
        self.figures.stuck -= 1;
        self.figures.running += 1;
        self.backlog.change(at, -1);
        self.hold(at, assignment, 1);
    }

    /// Quota is taken, or with a `sign` of -1 is no longer counted.
    pub fn hold(&mut self, at: u64, assignment: &Assignment, sign: i128) {
        for charge in charges(assignment) {
            self.account(&charge.flavor, &charge.resource).held.change(at, sign * charge.amount.units());
        }
    }

    pub fn resized(&mut self, at: u64, old: &Assignment, new: &Assignment) {
        self.hold(at, old, -1);
        self.hold(at, new, 1);
    }

    /// `earlier` are the stretches of this run at other sizes.
    pub fn stopped(&mut self, at: u64, (ran, assignment): (u64, &Assignment), earlier: &[Stretch], ending: Ending) {
        self.figures.running -= 1;
        match ending {
            Ending::Finished => self.figures.finished += 1,
            Ending::OutOfTime => self.figures.out_of_time += 1,
            Ending::Dropped => self.figures.dropped += 1,
            Ending::Requeued => self.line_up(at),
        }
        let is_preempted = matches!(ending, Ending::Requeued | Ending::Dropped);
        self.figures.preemptions += u64::from(is_preempted);
        self.hold(at, assignment, -1);
        for (ran, assignment) in
            earlier.iter().map(|(ran, it)| (*ran, &**it)).chain([(ran, assignment)]).filter(|_| is_preempted)
        {
            self.figures.lost_seconds += ran as f64 / 1000.0;
            for charge in charges(assignment) {
                self.account(&charge.flavor, &charge.resource).lost += ran as f64 * charge.amount.units() as f64;
            }
        }
    }

    /// For a job that will wait no more.
    pub fn waited(&mut self, millis: u64) {
        self.waits.push(millis);
    }

    /// Also returns the length of a step in its timelines.
    pub fn close(mut self, end: u64) -> (Figures, u64) {
        self.backlog.extend_to(end);
        let figures = Figures {
            wait_seconds: summary(self.waits),
            resources: self.accounts.into_iter().map(|account| account.close(end)).collect(),
            backlog: self.backlog.averages().collect(),
            ..self.figures
        };
        (figures, self.backlog.step())
    }

    fn line_up(&mut self, at: u64) {
        self.figures.stuck += 1;
        self.backlog.change(at, 1);
    }

    fn account(&mut self, flavor: &Name, resource: &Name) -> &mut Account {
        let known = self.accounts.iter().position(|it| it.flavor == *flavor && it.resource == *resource);
        let index = known.unwrap_or_else(|| {
            self.accounts.push(Account { flavor: flavor.clone(), resource: resource.clone(), ..Account::default() });
            self.accounts.len() - 1
        });
        &mut self.accounts[index]
    }
}

impl Account {
    fn close(mut self, end: u64) -> Use {
        self.held.extend_to(end);
        let steps_per_unit = (NANOS_PER_UNIT / nanos_per_step(&self.resource)) as f64;
        Use {
            flavor: self.flavor.to_string(),
            resource: self.resource.to_string(),
            nominal_quota: self.quota as f64 / steps_per_unit,
            average: self.held.area() / end.max(1) as f64 / steps_per_unit,
            peak: self.held.peak() as f64 / steps_per_unit,
            hours: self.held.area() / steps_per_unit / HOUR,
            lost_hours: self.lost / steps_per_unit / HOUR,
            timeline: self.held.averages().map(|average| average / steps_per_unit).collect(),
        }
    }
}

pub(crate) fn charges(assignment: &Assignment) -> impl Iterator<Item = &Charge> {
    assignment.pod_sets.iter().flat_map(|set| &set.charges)
}

/// By nearest rank, so that each figure is the wait of some job.
fn summary(mut waits: Vec<u64>) -> Option<Waits> {
    waits.sort_unstable();
    let at = |percent: usize| Some(*waits.get((waits.len() * percent).div_ceil(100).checked_sub(1)?)? as f64 / 1000.0);
    let mean = waits.iter().map(|wait| *wait as f64).sum::<f64>() / waits.len() as f64 / 1000.0;
    Some(Waits { median: at(50)?, p95: at(95)?, longest: at(100)?, mean })
}
