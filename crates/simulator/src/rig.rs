//! A lifecycle and a model cluster, with no delay and no fault between them.

use std::time::Duration;

use kuota_lifecycle::record::{Kind, Record, Version};
use kuota_lifecycle::{Event, Lifecycle, Outcome, Request, Settings};

use crate::cluster::{Cluster, KINDS};

/// Steps at one instant, for each change that the cluster has seen, after which the lifecycle must be looping.
const PATIENCE: u64 = 100;

pub struct Rig {
    pub cluster: Cluster,
    pub lifecycle: Lifecycle,
    /// Everything that has been asked of the cluster, with how it went.
    pub requests: Vec<(Request, Outcome)>,
    pub events: Vec<Event>,
    settings: Settings,
    watched: Version,
}

impl Rig {
    pub fn new(settings: Settings, cluster: Cluster) -> Self {
        let (lifecycle, watched) = (leader(&settings, &cluster), cluster.version());
        Self { cluster, lifecycle, requests: Vec::new(), events: Vec::new(), settings, watched }
    }

    /// Replaces the lifecycle with one that knows only what is stored now.
    pub fn restart(&mut self) {
        (self.lifecycle, self.watched) = (leader(&self.settings, &self.cluster), self.cluster.version());
    }

    /// As [`restart`](Self::restart), but within one process, whose totals go on.
    pub fn rebuild(&mut self) {
        let mut next = self.follower();
        next.take_over_totals(self.lifecycle.hand_over_totals());
        next.lead();
        (self.lifecycle, self.watched) = (next, self.cluster.version());
    }

    /// A lifecycle that knows what is stored now, and does not lead.
    pub fn follower(&self) -> Lifecycle {
        let mut follower = informed(&self.settings, &self.cluster);
        follower.advance(self.cluster.now);
        follower
    }

    /// Lets the lifecycle see what has changed and decide, but sends nothing.
    pub fn observe(&mut self) {
        for change in self.cluster.changes_after(self.watched) {
            if change.removed {
                self.lifecycle.deleted(change.after.body.kind(), change.after.meta.clone());
            } else {
                self.lifecycle.changed(Record::clone(&change.after));
            }
        }
        self.watched = self.cluster.version();
        self.lifecycle.advance(self.cluster.now);
    }

    /// Does everything that can be done without time passing.
    ///
    /// # Panics
    ///
    /// If that never comes to an end.
    pub fn settle(&mut self) {
        let now = self.cluster.now;
        for _ in 0..PATIENCE * (self.cluster.version().0 + 1) {
            self.observe();
            if let Some(request) = self.lifecycle.next_request(now) {
                let outcome = self.cluster.execute(&request);
                self.lifecycle.resolve(request.ticket, outcome.clone(), now);
                self.requests.push((request, outcome));
            } else if self.lifecycle.next_wake().is_none_or(|at| at > now) {
                self.events.extend(std::iter::from_fn(|| self.lifecycle.next_event()));
                return;
            }
        }
        panic!("the lifecycle never comes to rest; its last request was {:?}", self.requests.last());
    }

    /// Lets time pass, jumping from one wake-up to the next.
    pub fn pass(&mut self, span: Duration) {
        let end = self.cluster.now.plus(span);
        self.settle();
        while self.cluster.now < end {
            self.cluster.now = self.lifecycle.next_wake().map_or(end, |at| at.min(end));
            self.settle();
        }
    }
}

fn leader(settings: &Settings, cluster: &Cluster) -> Lifecycle {
    let mut lifecycle = informed(settings, cluster);
    lifecycle.lead();
    lifecycle
}

fn informed(settings: &Settings, cluster: &Cluster) -> Lifecycle {
    let mut lifecycle = Lifecycle::new(settings.clone());
    for kind in KINDS.into_iter().chain([Kind::WorkerList, Kind::Worker]) {
        lifecycle.begin_list(kind);
        cluster.records(kind).for_each(|record| lifecycle.listed(Record::clone(record)));
        lifecycle.end_list(kind, cluster.version());
    }
    lifecycle
}
