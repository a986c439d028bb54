//! The virtual clock, and the life of a workload under it.
//!
//! As in a cluster, the engine comes to rest after each arrival and each end, even within one instant. Only victims
//! that stop at the same instant give their quota back together.

mod resizing;

use std::collections::{BTreeMap, VecDeque};
use std::ops::ControlFlow;
use std::time::Duration;

use kuota_engine::{Assignment, Charge, Decision, Engine, Run, Shared, Timestamp, Uid, Waiting};
use kuota_lifecycle::ProvisioningRules;

use self::resizing::Growth;
use crate::usage::{AccountId, Usage};
use crate::{Change, Ending, Halt, Happening, HashMap, OpenWorkload, Outset, Situation};

#[derive(Clone, Debug)]
pub struct Submission {
    pub waiting: Waiting,
    /// With `None`, it runs until its limit, or for ever.
    pub run_time: Option<Duration>,
    /// Its maximum execution time, over all of its runs.
    pub limit: Option<Duration>,
    /// Whether it goes back in line after an eviction.
    pub requeues: bool,
}

#[derive(Clone)]
struct Entry {
    submission: Submission,
    started_at: Timestamp,
    reserved_at: Timestamp,
    /// When its present run would end by itself.
    finishes_at: Option<Timestamp>,
    /// While it holds quota that it was given here, and is not evicted.
    assignment: Option<Shared<Assignment>>,
    growth: Option<Box<Growth>>,
    timer: Option<Timer>,
    account: Option<AccountId>,
    /// Kept only if it has an account.
    charges: Option<Shared<Vec<Charge>>>,
}

const NOT_YET: Timestamp = Timestamp::from_millis(i64::MAX);

/// Budgets run out and come back for ever. After two months in which nothing happened, the next will be no different.
const LONGEST_LULL: Duration = Duration::from_secs(62 * 24 * 3600);

/// When it is due, and a serial number.
type Timer = (Timestamp, u64);

#[derive(Clone)]
enum Due {
    Provisioned,
    End(Ending),
    BackOffOver,
}

#[derive(Clone)]
pub struct Forecast {
    engine: Engine,
    now: Timestamp,
    /// When a workload last came, started or stopped.
    stirred_at: Timestamp,
    /// Boxed, since up to half of a table is empty.
    entries: HashMap<Uid, Box<Entry>>,
    /// The slices that are in line, each with the workload that it would grow.
    slices: HashMap<Uid, Uid>,
    timers: BTreeMap<Timer, (Uid, Due)>,
    timers_set: u64,
    /// Evicted workloads, and when each will have stopped.
    stopping: VecDeque<(Timestamp, Uid)>,
    stop_delay: Duration,
    provisioning: Option<(ProvisioningRules, Duration)>,
    usage: Usage,
    rounds_left: u64,
    decisions: Vec<Decision>,
    untold: VecDeque<Happening>,
}

impl Forecast {
    /// `run_time` gives the length of a whole run of each workload, such as its [`Expectation`](crate::Expectation).
    /// One that has already run longer ends at once. With `None`, it runs until its limit, or for ever.
    pub fn new(outset: Outset, mut run_time: impl FnMut(&OpenWorkload, &Outset) -> Option<Duration>) -> Self {
        let run_times: Vec<_> = outset.workloads.iter().map(|workload| run_time(workload, &outset)).collect();
        let mut forecast = Self {
            engine: outset.engine,
            now: outset.now,
            stirred_at: outset.now,
            entries: HashMap::default(),
            slices: HashMap::default(),
            timers: BTreeMap::new(),
            timers_set: 0,
            stopping: VecDeque::new(),
            stop_delay: Duration::ZERO,
            provisioning: None,
            usage: Usage::new(outset.usage_settings, outset.local_usages),
            rounds_left: u64::MAX,
            decisions: Vec::new(),
            untold: VecDeque::new(),
        };
        forecast.engine.withhold_reasons();
        let (slices, others): (Vec<_>, Vec<_>) =
            outset.workloads.into_iter().zip(run_times).partition(|(open, _)| open.shape.replaces.is_some());
        others.into_iter().for_each(|(open, run_time)| forecast.adopt(open, run_time));
        slices.into_iter().for_each(|(open, run_time)| forecast.adopt_slice(open, run_time));
        forecast
    }

    /// How long the victim of a preemption keeps its quota. At first, no time at all.
    pub fn set_stop_delay(&mut self, delay: Duration) {
        self.stop_delay = delay;
    }

    /// How long a workload that needs nodes holds its quota before it starts. At first, no time at all.
    pub fn set_provisioning(&mut self, rules: ProvisioningRules, delay: Duration) {
        self.provisioning = (!delay.is_zero() && !rules.is_empty()).then_some((rules, delay));
    }

    /// Bounds the work from here on. At first there is no bound.
    pub fn allow_rounds(&mut self, rounds: u64) {
        self.rounds_left = rounds;
    }

    pub fn rounds_left(&self) -> u64 {
        self.rounds_left
    }

    pub fn now(&self) -> Timestamp {
        self.now
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// A new workload arrives now. It is judged by the next call that runs the forecast.
    pub fn submit(&mut self, uid: Uid, submission: Submission) {
        self.stirred_at = self.now;
        self.enter(uid, submission);
        self.requeue(uid);
    }

    /// Lets everything happen up to and including `until`, and leaves the clock there.
    pub fn run_until(&mut self, until: Timestamp, tell: &mut dyn FnMut(Happening) -> ControlFlow<()>) -> Halt {
        let halt = self.run(Some(until), tell);
        if matches!(halt, Halt::Reached | Halt::Idle) {
            self.now = self.now.max(until);
        }
        halt
    }

    /// Goes on until nothing is left to happen.
    pub fn run_out(&mut self, tell: &mut dyn FnMut(Happening) -> ControlFlow<()>) -> Halt {
        self.run(None, tell)
    }

    fn run(&mut self, until: Option<Timestamp>, tell: &mut dyn FnMut(Happening) -> ControlFlow<()>) -> Halt {
        loop {
            while let Some(happening) = self.untold.pop_front() {
                if tell(happening).is_break() {
                    return Halt::Interrupted;
                }
            }
            if self.rounds_left == 0 {
                return Halt::OutOfRounds;
            }
            if !self.engine.is_at_rest() || self.engine.next_alarm().is_some_and(|at| at <= self.now) {
                self.play_round();
            } else if !self.usage.admit_reserved(self.now, &mut self.engine) {
                let stop = self.stopping.front().map(|(at, _)| *at);
                let timer = self.timers.first_key_value().map(|((at, _), _)| *at);
                let is_lull = |at: &Timestamp| stop.or(timer).is_none() && at.since(self.stirred_at) > LONGEST_LULL;
                let next =
                    [stop, timer, self.engine.next_alarm().filter(|at| !is_lull(at))].into_iter().flatten().min();
                // Samples never end, so they alone keep nothing going.
                let sample = self.usage.next_sample().filter(|_| next.is_some() || until.is_some());
                match next.into_iter().chain(sample).min().filter(|at| until.is_none_or(|until| *at <= until)) {
                    Some(at) => self.reach(at),
                    None if next.is_some() => return Halt::Reached,
                    None => return Halt::Idle,
                }
            }
        }
    }

    fn play_round(&mut self) {
        self.rounds_left -= 1;
        let mut decisions = std::mem::take(&mut self.decisions);
        self.engine.round(self.now, &mut decisions);
        let mut grown = Vec::new();
        for decision in decisions.drain(..) {
            match decision {
                Decision::Reserve { workload, assignment, .. } if self.slices.contains_key(&workload) => {
                    grown.push((workload, assignment));
                }
                Decision::Reserve { workload, assignment, .. } => self.start(workload, assignment),
                Decision::Preempt { preemptor, victims } => {
                    for victim in victims {
                        self.evict(victim.workload, Some(Change::Preempted { by: preemptor, rule: victim.rule }));
                    }
                }
                Decision::Wait { .. } => {}
            }
        }
        // Last, since a job that this round has preempted does not grow.
        grown.into_iter().for_each(|(slice, assignment)| self.grow(slice, assignment));
        self.decisions = decisions;
    }

    /// Does the first thing that is due.
    fn reach(&mut self, at: Timestamp) {
        self.now = self.now.max(at);
        if self.usage.next_sample().is_some_and(|at| at <= self.now) {
            self.rounds_left -= 1;
            self.usage.take_samples(self.now, &mut self.engine);
        } else if self.stopping.front().is_some_and(|(at, _)| *at <= self.now) {
            while let Some((_, uid)) = self.stopping.pop_front_if(|(at, _)| *at <= self.now) {
                let requeues = self.entries.get(&uid).is_some_and(|entry| entry.submission.requeues);
                self.stop(uid, if requeues { Ending::Requeued } else { Ending::Dropped });
            }
        } else if let Some(first) = self.timers.first_entry().filter(|first| first.key().0 <= self.now) {
            match first.remove() {
                (uid, Due::End(ending)) => self.stop(uid, ending),
                (uid, Due::Provisioned) => self.launch(uid),
                (uid, Due::BackOffOver) => self.requeue(uid),
            }
        }
    }

    fn enter(&mut self, uid: Uid, submission: Submission) {
        let account = self.usage.join(&submission.waiting.standing, self.now, &mut self.engine);
        let entry = Entry {
            submission,
            started_at: self.now,
            reserved_at: self.now,
            finishes_at: None,
            assignment: None,
            growth: None,
            timer: None,
            account,
            charges: None,
        };
        self.entries.insert(uid, Box::new(entry));
    }

    fn adopt(&mut self, open: OpenWorkload, run_time: Option<Duration>) {
        let OpenWorkload { uid, standing, shape, situation, limit, requeues } = open;
        self.enter(uid, Submission { waiting: Waiting { standing, shape }, run_time, limit, requeues });
        match situation {
            Situation::Waiting => {}
            Situation::BackingOff { until } => self.set_timer(uid, until, Due::BackOffOver),
            Situation::Holding { charges, started_at, evicted } => {
                if let Some(entry) = self.entries.get_mut(&uid)
                    && let Some(account) = entry.account
                {
                    match started_at {
                        Some(_) => self.usage.hold(account, &charges),
                        None => self.usage.reserve(account, charges.clone(), &mut self.engine),
                    }
                    entry.charges = Some(charges);
                }
                self.begin_run(uid, started_at.unwrap_or(self.now));
                if evicted {
                    self.evict(uid, None);
                }
            }
        }
    }

    fn start(&mut self, uid: Uid, assignment: Shared<Assignment>) {
        // The engine may know workloads of other trees, which the outset left out.
        let Some(entry) = self.entries.get_mut(&uid) else { return };
        if let Some(account) = entry.account {
            let charges = assignment.pod_sets.iter().flat_map(|set| &set.charges).cloned().collect();
            self.usage.reserve(account, entry.charges.insert(Shared::new(charges)).clone(), &mut self.engine);
        }
        (entry.assignment, entry.reserved_at) = (Some(assignment.clone()), self.now);
        let queue = &entry.submission.waiting.standing.queue;
        match self.provisioning.as_ref().filter(|(rules, _)| rules.delay(queue, &assignment)) {
            Some((_, delay)) => {
                // Evicted before then, it has not run at all.
                entry.started_at = NOT_YET;
                self.set_timer(uid, self.now.plus(*delay), Due::Provisioned);
                self.tell(uid, Change::Reserved(assignment));
            }
            None => self.launch(uid),
        }
    }

    fn launch(&mut self, uid: Uid) {
        let Some(entry) = self.entries.get_mut(&uid) else { return };
        let Some(assignment) = entry.assignment.clone() else { return };
        // It was evicted while it waited to grow, and has come back at the new size.
        if let Some(growth) = entry.growth.take_if(|growth| !self.slices.contains_key(&growth.slice)) {
            self.tell(growth.slice, Change::Started(assignment.clone()));
        }
        self.begin_run(uid, self.now);
        self.tell(uid, Change::Started(assignment));
    }

    fn begin_run(&mut self, uid: Uid, started_at: Timestamp) {
        let Some(entry) = self.entries.get_mut(&uid) else { return };
        entry.started_at = started_at;
        if started_at == self.now {
            self.engine.set_start(uid, started_at);
        }
        entry.finishes_at = entry.submission.run_time.map(|run_time| started_at.plus(run_time));
        self.set_end(uid);
    }

    fn set_end(&mut self, uid: Uid) {
        let Some(entry) = self.entries.get_mut(&uid) else { return };
        entry.timer.take().and_then(|timer| self.timers.remove(&timer));
        // A cluster counts the limit from the admission as it is stored, in whole seconds.
        let own = entry.submission.limit.map(|limit| entry.started_at.whole_seconds().plus(limit));
        let declares_none = entry.submission.waiting.standing.time_limit.get().is_none();
        let imposed = || self.engine.run_of(uid).filter(|_| declares_none).and_then(Run::ends_by);
        let cut_off = own.or_else(imposed).map(|at| (at, Ending::OutOfTime));
        let finish = entry.finishes_at.map(|at| (at, Ending::Finished));
        if let Some((at, ending)) = finish.into_iter().chain(cut_off).min_by_key(|(at, _)| *at) {
            self.set_timer(uid, at, Due::End(ending));
        }
    }

    fn set_timer(&mut self, uid: Uid, at: Timestamp, due: Due) {
        let Some(entry) = self.entries.get_mut(&uid) else { return };
        self.timers_set += 1;
        self.timers.insert(*entry.timer.insert((at, self.timers_set)), (uid, due));
    }

    fn evict(&mut self, uid: Uid, news: Option<Change>) {
        let Some(entry) = self.entries.get_mut(&uid) else { return };
        entry.timer.take().and_then(|timer| self.timers.remove(&timer));
        entry.assignment = None;
        self.stop_growing(uid);
        self.stopping.push_back((self.now.plus(self.stop_delay), uid));
        news.into_iter().for_each(|change| self.tell(uid, change));
    }

    fn stop(&mut self, uid: Uid, ending: Ending) {
        self.stop_growing(uid);
        let Some(entry) = self.entries.get_mut(&uid) else { return };
        let account = entry.account;
        if let Some((account, charges)) = account.zip(entry.charges.take()) {
            self.usage.release(account, &charges);
        }
        if ending == Ending::Requeued {
            let ran = Duration::from_secs(self.now.since(entry.started_at.whole_seconds()).as_secs());
            entry.submission.limit = entry.submission.limit.map(|limit| limit.saturating_sub(ran));
            self.requeue(uid);
        } else {
            self.entries.remove(&uid);
            self.engine.remove(uid);
            account.into_iter().for_each(|account| self.usage.leave(account));
        }
        self.tell(uid, Change::Stopped(ending));
    }

    fn requeue(&mut self, uid: Uid) {
        if let Some(entry) = self.entries.get(&uid) {
            let mut waiting = entry.submission.waiting.clone();
            waiting.standing.time_limit = entry.submission.limit.into();
            self.engine.enqueue(uid, waiting);
        }
    }

    fn tell(&mut self, workload: Uid, change: Change) {
        self.stirred_at = self.now;
        self.untold.push_back(Happening { at: self.now, workload, change });
    }
}
