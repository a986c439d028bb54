//! Which objects need another look, a request or a wake-up, and in which order they are served.

mod lanes;

use std::collections::{BTreeMap, BTreeSet};
use std::mem::{Discriminant, discriminant};
use std::time::Duration;

use kuota_engine::{Name, Timestamp, Uid};

pub(crate) use self::lanes::Lane;
use self::lanes::{LANES, Lanes};
use crate::record::{Kind, Version};
use crate::{Action, Event, Outcome, Place, Target};

/// Stale objects are looked at in this order, so that what one look changes is seen by the later ones.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Key {
    Group(Uid),
    Workload(Uid),
    /// The requests and PodTemplates of a Workload.
    Provisioning(Uid),
    Job(Uid),
    Pod(Uid),
    /// By namespace and name.
    Crew(Name, Name),
    CrewPod(Uid),
    Worker(Name),
    /// An object in every worker. Its requests are lined up by worker, and only its wake-up is filed here.
    Abroad(Place),
    Named(Kind, Name, Name),
}

impl Key {
    pub fn cluster_scoped(kind: Kind, name: &Name) -> Self {
        Self::Named(kind, Name::default(), name.clone())
    }
}

/// What should happen to one object, given the state now.
#[derive(Debug, Default)]
pub(crate) struct Plan {
    pub step: Option<Step>,
    /// When the plan will change even if nothing else does.
    pub wake: Option<Timestamp>,
}

#[derive(Debug)]
pub(crate) struct Step {
    pub lane: Lane,
    pub target: Target,
    pub action: Action,
    /// Sent once the action has succeeded.
    pub events: Vec<Event>,
}

impl Plan {
    pub fn step(lane: Lane, target: Target, action: Action) -> Self {
        Self { step: Some(Step { lane, target, action, events: Vec::new() }), wake: None }
    }

    pub fn wake_at(at: Timestamp) -> Self {
        Self { step: None, wake: Some(at) }
    }

    pub fn announcing(mut self, events: impl IntoIterator<Item = Event>) -> Self {
        if let Some(step) = &mut self.step {
            step.events.extend(events);
        }
        self
    }

    pub fn waking_by(mut self, at: Option<Timestamp>) -> Self {
        self.wake = self.wake.into_iter().chain(at).min();
        self
    }
}

/// Only objects with something under way have one.
#[derive(Debug, Default, PartialEq)]
struct Chore {
    lane: Option<Lane>,
    wake: Option<Timestamp>,
    in_flight: bool,
    setback: Option<Box<Setback>>,
}

/// The same action on the same version waits before it is tried again.
#[derive(Debug, PartialEq)]
struct Setback {
    failure: Failure,
    until: Timestamp,
    streak: u32,
}

#[derive(Debug, Default)]
pub(crate) struct Agenda {
    /// Off while this replica follows, as everything is looked at when it takes the lead.
    pub enabled: bool,
    stale: BTreeSet<Key>,
    chores: BTreeMap<Key, Chore>,
    lanes: Lanes,
    timers: BTreeSet<(Timestamp, Key)>,
}

impl Agenda {
    pub fn mark(&mut self, key: Key) {
        if self.enabled {
            self.stale.insert(key);
        }
    }

    pub fn mark_workloads<'a>(&mut self, workloads: impl IntoIterator<Item = &'a Uid>) {
        if self.enabled {
            self.stale.extend(workloads.into_iter().copied().map(Key::Workload));
        }
    }

    pub fn pop_stale(&mut self) -> Option<Key> {
        self.stale.pop_first()
    }

    pub fn has_stale(&self) -> bool {
        !self.stale.is_empty()
    }

    pub fn next_wake(&self) -> Option<Timestamp> {
        self.timers.first().map(|(at, _)| *at)
    }

    pub fn mark_due(&mut self, now: Timestamp) {
        self.stale.extend(self.timers.iter().take_while(|(at, _)| *at <= now).map(|(_, key)| key.clone()));
    }

    /// How many objects are in each lane.
    pub fn waiting(&self) -> [(&'static str, usize); LANES.len()] {
        let mut counts = ["follow", "admit", "enter", "summarise", "report"].map(|lane| (lane, 0));
        self.chores.values().filter_map(|chore| chore.lane).for_each(|lane| counts[lane as usize].1 += 1);
        counts
    }

    /// Whether the wake-up that was last filed for the object has come.
    pub fn is_due(&self, key: &Key, now: Timestamp) -> bool {
        self.chores.get(key).and_then(|chore| chore.wake).is_some_and(|at| at <= now)
    }

    pub fn is_in_flight(&self, key: &Key) -> bool {
        self.chores.get(key).is_some_and(|chore| chore.in_flight)
    }

    /// Until when `step` must wait because it has just failed.
    pub fn held_until(&self, key: &Key, step: &Step, now: Timestamp) -> Option<Timestamp> {
        let setback = self.chores.get(key)?.setback.as_ref()?;
        let Failure { action, version, .. } = setback.failure;
        let repeats = action == discriminant(&step.action) && version == step.target.version;
        Some(setback.until).filter(|until| repeats && *until > now)
    }

    /// Notes the lane and the wake-up of an object's newest plan. The step itself is derived again when it is sent.
    pub fn file(&mut self, key: &Key, plan: &Plan, flow: Name, now: Timestamp) {
        let held = plan.step.as_ref().and_then(|step| self.held_until(key, step, now));
        let in_flight = self.is_in_flight(key);
        let lane = plan.step.as_ref().map(|step| step.lane).filter(|_| held.is_none() && !in_flight);
        let wake = plan.wake.into_iter().chain(held).min();
        let mut chore = self.chores.remove(key).unwrap_or_default();
        if let Some(lane) = lane.filter(|lane| chore.lane != Some(*lane)) {
            self.lanes.push(lane, flow, key.clone());
        }
        if chore.wake != wake {
            if let Some(old) = chore.wake {
                self.timers.remove(&(old, key.clone()));
            }
            self.timers.extend(wake.map(|at| (at, key.clone())));
        }
        (chore.lane, chore.wake) = (lane, wake);
        if plan.step.is_none() && wake.is_none() && !in_flight {
            chore.setback = None;
        }
        if chore != Chore::default() {
            self.chores.insert(key.clone(), chore);
        }
    }

    /// The next object to be served, which leaves its lane, and its flow.
    pub fn pop(&mut self, admits: impl Fn(&Name) -> bool) -> Option<(Key, Name)> {
        self.lanes.pop(admits, |key, lane| {
            self.chores.get_mut(key).is_some_and(|chore| chore.lane.take_if(|current| *current == lane).is_some())
        })
    }

    pub fn set_in_flight(&mut self, key: &Key, in_flight: bool) {
        self.chores.entry(key.clone()).or_default().in_flight = in_flight;
    }

    pub fn succeeded(&mut self, key: &Key) {
        if let Some(chore) = self.chores.get_mut(key) {
            chore.setback = None;
        }
    }

    /// Backs off from the step that failed. Returns how many in a row have failed in this way, and when the wait ends.
    pub fn failed(&mut self, key: &Key, failure: Failure, now: Timestamp) -> (u32, Timestamp) {
        let chore = self.chores.entry(key.clone()).or_default();
        let alike = chore.setback.as_ref().filter(|setback| setback.failure.outcome == failure.outcome);
        let streak = alike.map_or(0, |setback| setback.streak).saturating_add(1);
        let until = now.plus(doubled(FIRST_RETRY, streak, failure.longest_wait));
        chore.setback = Some(Box::new(Setback { failure, until, streak }));
        (streak, until)
    }
}

pub(crate) const FIRST_RETRY: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Failure {
    pub action: Discriminant<Action>,
    pub outcome: Discriminant<Outcome>,
    pub version: Version,
    pub longest_wait: Duration,
}

/// The wait before attempt number `attempt`, counted from 1.
pub(crate) fn doubled(first: Duration, attempt: u32, longest: Duration) -> Duration {
    first.saturating_mul(2_u32.saturating_pow(attempt.saturating_sub(1))).min(longest)
}
