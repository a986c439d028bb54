//! The loop of one run: whatever is due next happens, and the leader responds.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::ControlFlow::{Break, Continue};
use std::time::Duration;

use kuota_engine::Timestamp;
use kuota_lifecycle::record::{Kind, Record, Version};
use kuota_lifecycle::{Action, Outcome, Request, Settings};

use super::autoscaler::Bookings;
use super::dice::Dice;
use super::policies::{self, Auditor};
use super::replica::{Replica, as_told};
use super::safety::Safety;
use super::world::{self, Weather};
use super::{Report, Rule, Sabotage, Verdict, hall, others, require, rest, trace, users};
use crate::cluster::{Cluster, JOB, KINDS, Write};

const STORM: Duration = Duration::from_secs(45);
/// Longer than any timeout, back-off or retention of a run, and than the engine takes to give a second look.
const QUIET: Duration = Duration::from_secs(310);
/// A few times what any run that comes to rest has needed.
const MOST_REQUESTS: [u64; 2] = [6000, 8000];
const MOST_STEPS_AT_ONE_INSTANT: u32 = 5000;

enum Happening {
    Users,
    Others,
    Mishap,
    Calm,
    Fence { term: u32 },
    Arrival(Flight),
    Landing { flight: Flight, write: Write, replies: bool },
    Reply(Flight, Box<Outcome>),
}

impl Happening {
    /// That of its request's target.
    fn kind(&self) -> Option<Kind> {
        match self {
            Self::Arrival(flight) | Self::Landing { flight, .. } | Self::Reply(flight, _) => {
                Some(flight.request.target.kind)
            }
            _ => None,
        }
    }
}

#[derive(Clone)]
struct Flight {
    /// That of the leader that sent it.
    term: u32,
    request: Request,
}

#[derive(Clone, Copy, PartialEq)]
enum Office {
    Waiting,
    Listing,
    Leading,
}

pub(super) struct Run<'a> {
    dice: Dice,
    settings: Settings,
    weather: Weather,
    sabotage: Option<Sabotage>,
    has_elastic_jobs: bool,
    calm: bool,
    cluster: Cluster,
    published: Version,
    leader: Replica,
    follower: Option<Replica>,
    term: u32,
    office: Office,
    in_flight: usize,
    agenda: BTreeMap<(Timestamp, u64), Happening>,
    scheduled: u64,
    others_are_due: bool,
    safety: Safety,
    bookings: Bookings,
    auditor: Auditor,
    /// In the storm, and in the calm.
    requests: [u64; 2],
    last_activity: Timestamp,
    report: Report,
    fingerprint: DefaultHasher,
    trace: Option<&'a mut dyn FnMut(&str)>,
}

impl<'a> Run<'a> {
    pub fn new(seed: u64, sabotage: Option<Sabotage>, trace: Option<&'a mut dyn FnMut(&str)>) -> Self {
        let mut dice = Dice::new(seed);
        let (settings, mut cluster) = (world::settings(&mut dice), world::cluster(&mut dice));
        if policies::has_policies(seed) {
            policies::impose(&mut cluster, &mut dice);
        }
        if hall::has_nodes(seed) {
            hall::furnish(&mut cluster, &mut dice);
        }
        Self {
            weather: Weather::new(&mut dice),
            leader: Replica::new(&settings, sabotage, &cluster, &mut dice),
            follower: dice.maybe(40, |dice| Replica::new(&settings, sabotage, &cluster, dice)),
            published: cluster.version(),
            last_activity: cluster.now,
            dice,
            settings,
            sabotage,
            has_elastic_jobs: hall::has_elastic_jobs(seed),
            calm: false,
            cluster,
            term: 0,
            office: Office::Listing,
            in_flight: 0,
            agenda: BTreeMap::new(),
            scheduled: 0,
            others_are_due: false,
            safety: Safety::default(),
            bookings: Bookings::default(),
            auditor: Auditor::default(),
            requests: [0; 2],
            report: Report::default(),
            fingerprint: DefaultHasher::new(),
            trace,
        }
    }

    pub fn play(mut self) -> Result<Report, (Rule, String)> {
        self.log(|run| format!("{:?}\n{:?}", run.settings, run.weather));
        for change in self.cluster.changes_after(Version(0)).to_vec() {
            self.log(|_| trace::change(&change));
        }
        [Happening::Users, Happening::Others, Happening::Mishap]
            .into_iter()
            .for_each(|h| self.after(Duration::ZERO, h));
        self.after(STORM, Happening::Calm);
        let mut steps_at_this_instant = 0;
        while let Some(at) = self.next_moment() {
            steps_at_this_instant = if at > self.cluster.now { 0 } else { steps_at_this_instant + 1 };
            require!(
                steps_at_this_instant < MOST_STEPS_AT_ONE_INSTANT,
                ComesToRest,
                "it wakes again and again at once"
            );
            self.cluster.now = self.cluster.now.max(at);
            self.step()?;
        }
        self.log(|_| "at rest".to_owned());
        require!(!self.leader.lifecycle.is_rewound(), TrueTotals, "the leader believes that versions went backwards");
        rest::check(&self.cluster, &self.settings, &self.leader.lifecycle, &mut self.report)?;
        Ok(Report { fingerprint: self.fingerprint.finish(), ..self.report })
    }

    /// `None` once nothing is under way and the leader has long been quiet.
    fn next_moment(&self) -> Option<Timestamp> {
        let deliveries = self.follower.iter().chain([&self.leader]).filter_map(Replica::next_delivery);
        let under_way = deliveries.chain(self.agenda.keys().next().map(|(at, _)| *at)).min();
        let wake = self.leader.lifecycle.next_wake();
        let wake = wake.filter(|at| under_way.is_some() || *at <= self.last_activity.plus(QUIET));
        under_way.into_iter().chain(wake).min()
    }

    fn step(&mut self) -> Verdict {
        let now = self.cluster.now;
        while let Some(follower) = self.follower.as_mut().filter(|own| own.next_delivery().is_some_and(|at| at <= now))
        {
            follower.deliver(now);
        }
        if let Some(due) = self.agenda.first_entry().filter(|entry| entry.key().0 <= now) {
            let happening = due.remove();
            // Logbooks are written for as long as anything runs.
            if happening.kind() != Some(Kind::Logbook) {
                self.last_activity = now;
            }
            self.happen(happening)?;
            self.publish(None)?;
        } else if let Some((kind, version)) = self.leader.deliver(now) {
            self.log(|_| format!("  sees {kind:?} up to v{}", version.0));
            if kind != Kind::Logbook {
                self.last_activity = now;
            }
            self.auditor.watch_reached(self.leader.position(Kind::Workload), now);
        }
        if self.office == Office::Listing && !self.leader.is_listing() {
            self.log(|_| "leads".to_owned());
            self.office = Office::Leading;
            self.leader.lifecycle.lead();
        }
        // The real loop takes in whatever has arrived before it decides, or only some of it.
        if self.dice.percent(70) {
            self.leader.lifecycle.advance(now);
        }
        self.send()
    }

    fn happen(&mut self, happening: Happening) -> Verdict {
        match happening {
            Happening::Users | Happening::Mishap if self.calm => {}
            Happening::Users => {
                users::act(&mut self.cluster, &mut self.dice, self.has_elastic_jobs);
                let pause = self.dice.one_of([10, 400, 3000]);
                self.within(pause, Happening::Users);
            }
            Happening::Others => {
                others::act(&mut self.cluster, &mut self.dice, self.calm);
                self.others_are_due = !self.calm;
                if !self.calm {
                    self.within(1000, Happening::Others);
                }
            }
            Happening::Mishap => {
                self.mishap();
                self.within(1500, Happening::Mishap);
            }
            Happening::Calm => {
                self.log(|_| "the storm ends".to_owned());
                (self.calm, self.weather) = (true, Weather::CALM);
                self.auditor.storm_ended(self.cluster.now);
            }
            Happening::Fence { term } if term == self.term => self.fence(),
            Happening::Arrival(flight) => self.arrive(flight)?,
            Happening::Landing { flight, write, replies } => self.land(flight, write, replies)?,
            Happening::Reply(Flight { term, request }, outcome) if term == self.term => {
                self.resolve(&request, *outcome)
            }
            Happening::Fence { .. } | Happening::Reply(..) => {}
        }
        Ok(())
    }

    fn mishap(&mut self) {
        let busy_kinds = [Kind::Workload, Kind::Workload, JOB, JOB, Kind::ClusterQueue];
        let kind = if self.dice.percent(75) { self.dice.one_of(busy_kinds) } else { self.dice.one_of(KINDS) };
        let is_on_nodes = hall::topology_of(&self.cluster).is_some() && self.dice.percent(40);
        let kind = if is_on_nodes { self.dice.one_of([Kind::Node, Kind::Pod]) } else { kind };
        if self.dice.percent(self.weather.stall) {
            self.fault("stalled watch");
            self.leader.stall(kind, self.cluster.now.plus(self.dice.millis(200..=6000)));
        } else if self.dice.percent(self.weather.relist) {
            self.fault("relist");
            self.leader.relist(kind, &self.cluster, &mut self.dice);
        }
        if self.dice.percent(self.weather.crash) {
            self.crash();
        }
    }

    fn crash(&mut self) {
        let fresh = Replica::new(&self.settings, self.sabotage, &self.cluster, &mut self.dice);
        self.fault(if self.follower.is_some() { "crash, with a follower" } else { "crash" });
        self.leader = match &mut self.follower {
            Some(follower) => std::mem::replace(follower, fresh),
            None => fresh,
        };
        (self.term, self.office, self.in_flight) = (self.term + 1, Office::Waiting, 0);
        self.safety.leader_changed();
        self.after(Duration::ZERO, Happening::Fence { term: self.term });
    }

    /// The new leader lists everything once no write of an earlier one can land any more.
    fn fence(&mut self) {
        if unlanded(&self.agenda).next().is_some() {
            return self.within(500, Happening::Fence { term: self.term });
        }
        KINDS.into_iter().for_each(|kind| self.leader.relist(kind, &self.cluster, &mut self.dice));
        self.office = Office::Listing;
    }

    fn send(&mut self) -> Verdict {
        let now = self.cluster.now;
        while self.in_flight < self.weather.most_in_flight
            && let Some(request) = self.leader.lifecycle.next_request(now)
        {
            self.log(|_| format!("  asks {}", trace::request(&request)));
            self.report.count(trace::action_name(&request.action));
            (now, request.target.uid, request.target.version.0, trace::action_name(&request.action))
                .hash(&mut self.fingerprint);
            let phase = usize::from(self.calm);
            self.requests[phase] += 1;
            require!(self.requests[phase] < MOST_REQUESTS[phase], ComesToRest, "{}", trace::request(&request));
            self.safety.sent(&request, &self.leader, &self.cluster, unlanded(&self.agenda))?;
            self.in_flight += 1;
            self.within(self.weather.latency, Happening::Arrival(Flight { term: self.term, request }));
        }
        while let Some(event) = self.leader.lifecycle.next_event() {
            self.log(|_| format!("  Event {} on {}: {}", event.reason, event.about.name, event.message));
            self.report.count(&format!("Event {}", event.reason));
            (now, event.about.uid, &event.message).hash(&mut self.fingerprint);
        }
        Ok(())
    }

    fn arrive(&mut self, flight: Flight) -> Verdict {
        let Weather { busy, refused, unknown, conflict, latency, .. } = self.weather;
        let mut request = flight.request.clone();
        if self.dice.percent(conflict) {
            self.fault("conflict");
            self.cluster.touch(request.target.kind, &request.target);
            self.publish(None)?;
        }
        if self.sabotage == Some(Sabotage::PreconditionsDropped) {
            request.target.version = self.cluster.version_of(&request.target).unwrap_or_default();
        }
        let prepared = if self.dice.percent(busy) {
            self.fault("busy");
            Break(Outcome::Busy)
        } else if self.dice.percent(refused) {
            self.fault("refused");
            Break(Outcome::Refused("a webhook of someone else's says no".to_owned()))
        } else if self.dice.percent(unknown / 3) {
            self.fault("unknown outcome, never landing");
            Break(Outcome::Unknown)
        } else if let (Action::Read { kind, name }, Some(Sabotage::StaleReads)) = (&request.action, self.sabotage) {
            let found = self
                .leader
                .seen(*kind)
                .find(|seen| (&seen.meta.namespace, &seen.meta.name) == (&request.target.namespace, name));
            Break(found.map_or(Outcome::Absent, |record| Outcome::Done(Some(Record::clone(record)))))
        } else {
            self.cluster.prepare(&request)
        };
        match prepared {
            Break(outcome) => self.reply(flight, outcome),
            Continue(write) if self.dice.percent(unknown) => {
                self.fault("unknown outcome");
                self.reply(flight.clone(), Outcome::Unknown);
                let delay = self.dice.one_of([latency, 1000, 5000]);
                self.within(delay, Happening::Landing { flight, write, replies: false });
                // The worst moment for a crash is too brief to be left to chance.
                if self.dice.percent(self.weather.crash) {
                    self.crash();
                }
            }
            Continue(write) => self.within(latency, Happening::Landing { flight, write, replies: true }),
        }
        Ok(())
    }

    fn land(&mut self, flight: Flight, write: Write, replies: bool) -> Verdict {
        let outcome = self.cluster.commit(write);
        if let Outcome::Refused(why) = &outcome {
            return Err((Rule::ValidWrites, format!("{}: {why}", trace::request(&flight.request))));
        }
        if self.published < self.cluster.version() && !replies {
            self.fault("unknown outcome, landing late");
        }
        self.publish(Some(&flight.request))?;
        if replies {
            self.reply(flight, outcome);
        }
        Ok(())
    }

    fn reply(&mut self, flight: Flight, outcome: Outcome) {
        self.within(self.weather.latency, Happening::Reply(flight, Box::new(outcome)));
    }

    fn resolve(&mut self, request: &Request, outcome: Outcome) {
        self.log(|_| format!("  learns {:?}: {}", request.ticket, trace::outcome(&outcome)));
        self.safety.resolved(request, &outcome);
        self.in_flight -= 1;
        let outcome = match (outcome, self.sabotage) {
            (Outcome::Unknown, Some(Sabotage::UnknownReportedAsRefused)) => Outcome::Refused("timeout".to_owned()),
            (Outcome::Done(Some(record)), Some(_)) => Outcome::Done(Some(as_told(&record, self.sabotage))),
            (outcome, _) => outcome,
        };
        self.leader.lifecycle.resolve(request.ticket, outcome, self.cluster.now);
    }

    /// Shows the cluster's latest changes to the checks, and puts them on every watch.
    fn publish(&mut self, cause: Option<&Request>) -> Verdict {
        let changes = self.cluster.changes_after(self.published).to_vec();
        self.published = self.cluster.version();
        for change in &changes {
            self.log(|_| {
                format!(
                    "{} {}",
                    cause.map_or("others:".to_owned(), |own| format!("{:?}:", own.ticket)),
                    trace::change(change)
                )
            });
            if let Some(request) = cause {
                self.safety.landed(request, change, &self.cluster, unlanded(&self.agenda))?;
            }
            self.safety.observe(change, cause);
            self.bookings.observe(change, cause)?;
            self.auditor.observe(change, cause, &self.cluster)?;
            for replica in self.follower.iter_mut().chain([&mut self.leader]) {
                replica.publish(change, self.cluster.now.plus(self.dice.millis(0..=3 * self.weather.latency)));
            }
        }
        let is_news = changes.iter().any(|change| change.after.body.kind() != Kind::Logbook);
        if self.calm && is_news && !std::mem::replace(&mut self.others_are_due, true) {
            self.within(200, Happening::Others);
        }
        Ok(())
    }

    fn within(&mut self, millis: u32, happening: Happening) {
        let delay = self.dice.millis(1..=millis);
        self.after(delay, happening);
    }

    fn after(&mut self, delay: Duration, happening: Happening) {
        self.scheduled += 1;
        self.agenda.insert((self.cluster.now.plus(delay), self.scheduled), happening);
    }

    fn fault(&mut self, what: &str) {
        self.log(|_| format!("fault: {what}"));
        self.report.count(&format!("fault: {what}"));
    }

    fn log(&mut self, line: impl FnOnce(&Self) -> String) {
        if let Some(trace) = self.trace.take() {
            let millis = self.cluster.now.millis() % 10_000_000;
            trace(&format!("{:4}.{:03} {}", millis / 1000, millis % 1000, line(self)));
            self.trace = Some(trace);
        }
    }
}

/// The requests, of any leader, whose write has yet to reach the API server.
fn unlanded(agenda: &BTreeMap<(Timestamp, u64), Happening>) -> impl Iterator<Item = &Request> {
    agenda.values().filter_map(|happening| match happening {
        Happening::Arrival(flight) | Happening::Landing { flight, .. } => Some(&flight.request),
        _ => None,
    })
}
