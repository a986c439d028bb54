//! The one task that owns the lifecycle. Everything reaches it as a message, so it needs no lock.

use std::sync::Arc;
use std::time::Duration;

use kuota_engine::{Selector, Timestamp};
use kuota_lifecycle::record::Kind;
use kuota_lifecycle::{Lifecycle, Outcome, Request, Ticket};
use kuota_records::Catalog;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::MissedTickBehavior;
use tokio_util::sync::CancellationToken;

use crate::advisor::Question;
use crate::announcer::{Announcer, GATHERING};
use crate::client::Client;
use crate::clock::Clock;
use crate::feed::Feed;
use crate::fence::Fence;
use crate::fleet::Fleet;
use crate::inspector::{Inspection, Role};
use crate::setup::Report;
use crate::stream::Message;
use crate::succession;
use crate::writer::Writer;
use crate::{ClusterFacts, Setup};

/// Beyond the window, for the queues that have no request in it.
const SPARE_REQUESTS: usize = 4;
/// Finding out means looking at every Workload.
const RETIREMENT_CHECK: Duration = Duration::from_secs(5);

pub(crate) struct StateTask<'a> {
    pub client: Client,
    pub fence: Arc<Fence>,
    pub facts: &'a ClusterFacts,
    pub setup: &'a watch::Sender<Arc<Setup>>,
    pub report: watch::Sender<Report>,
}

/// The life of one `Lifecycle`, which ends at shutdown, with new settings, or when the cluster's history is rewritten.
struct Term<'a> {
    task: &'a StateTask<'a>,
    setup: Arc<Setup>,
    next_setup: watch::Receiver<Arc<Setup>>,
    catalog: Arc<Catalog>,
    managed_namespaces: Selector,
    writer: Arc<Writer>,
    lifecycle: Lifecycle,
    clock: Clock,
    feed: Feed,
    fleet: Fleet,
    questions: mpsc::Receiver<Question>,
    inspections: mpsc::Receiver<Inspection>,
    leading: bool,
    rewound: bool,
    /// The watches cannot be shown to have caught up with the last leader, so the feed must start over.
    must_relist: bool,
    /// The Workloads on record may not be the stored ones, so nothing is sent.
    adrift: bool,
    requests: JoinSet<(Ticket, Outcome)>,
    announcer: Announcer,
}

impl StateTask<'_> {
    /// Returns after `shutdown`, once none of its writes can land any more.
    pub async fn run(&self, shutdown: &CancellationToken) {
        let (mut totals, mut trusts_cache) = (Default::default(), true);
        while !shutdown.is_cancelled() {
            let mut term = Term::new(self, trusts_cache);
            term.lifecycle.take_over_totals(totals);
            shutdown.run_until_cancelled(term.run()).await;
            self.report.send_replace(Report::default());
            if term.rewound {
                tracing::warn!(
                    "the cluster has gone back in time, as after a restore of etcd, so all state is rebuilt"
                );
            }
            trusts_cache = !term.rewound;
            term.drain().await;
            totals = term.lifecycle.hand_over_totals();
            if term.leading {
                tokio::spawn(term.announcer.finish(std::iter::from_fn(|| term.lifecycle.next_event()).collect()));
            }
        }
    }
}

impl<'a> Term<'a> {
    fn new(task: &'a StateTask<'a>, from_cache: bool) -> Self {
        let mut next_setup = task.setup.subscribe();
        let setup = next_setup.borrow_and_update().clone();
        let (catalog, settings) = setup.catalog_and_settings();
        let catalog = Arc::new(catalog);
        let writer =
            Writer::new(task.client.clone(), catalog.clone(), task.fence.clone(), &setup.config.client_connection);
        let writer = Arc::new(writer);
        Self {
            task,
            fleet: Fleet::new(task.client.clone(), catalog.clone(), &setup.config),
            setup,
            next_setup,
            managed_namespaces: settings.managed_namespaces.clone(),
            feed: Feed::start(task, &catalog, &writer.recent, from_cache),
            announcer: Announcer::new(writer.clone()),
            writer,
            lifecycle: Lifecycle::new(settings),
            clock: Clock::new(),
            questions: task.facts.advisor.open(catalog.clone()),
            inspections: task.facts.inspector.open(),
            catalog,
            leading: false,
            rewound: false,
            must_relist: false,
            adrift: false,
            requests: JoinSet::new(),
        }
    }

    async fn run(&mut self) {
        let mut messages = Vec::new();
        let mut retirement = tokio::time::interval(RETIREMENT_CHECK);
        retirement.set_missed_tick_behavior(MissedTickBehavior::Delay);
        while !self.rewound && self.follow_setup() {
            if std::mem::take(&mut self.must_relist) {
                (self.feed, self.adrift) = (Feed::start(self.task, &self.catalog, &self.writer.recent, false), false);
            }
            self.lead_if_ready();
            let for_streams = self.feed.follow_demand(&mut self.lifecycle, self.leading);
            // A new leader plans its whole backlog, and the webhooks and the lease share this thread.
            while self.lifecycle.plan_some(self.clock.now()) {
                tokio::task::yield_now().await;
            }
            let (now, began) = (self.clock.now(), std::time::Instant::now());
            self.lifecycle.advance(now);
            self.lifecycle.time_rounds(began.elapsed());
            self.publish_facts();
            if self.leading && !self.adrift {
                self.dispatch(now);
            } else if self.may_send_early() {
                let request = self.lifecycle.early_request(now);
                self.send(request);
            }
            let for_events = self.lifecycle.waiting_events().filter(|_| self.leading).map(|_| GATHERING);
            let wait = self
                .lifecycle
                .next_wake()
                .map(|at| at.since(now))
                .into_iter()
                .chain(for_events)
                .chain(for_streams)
                .min();
            tokio::select! {
                Some(finished) = self.requests.join_next() => self.resolve(finished),
                () = self.announcer.await_one() => {}
                () = self.feed.receive(&mut messages) => messages.drain(..).for_each(|message| self.take_in(message)),
                tidings = self.fleet.receive() => self.fleet.take_in(tidings, &mut self.lifecycle, self.clock.now()),
                Some(question) = self.questions.recv() => self.answer(question),
                Some(inspection) = self.inspections.recv() => self.inspect(inspection),
                _ = self.next_setup.changed() => {}
                _ = retirement.tick(), if self.leading && !self.setup.retiring.is_empty() => self.check_retirement(),
                Some(()) = pause(wait) => {}
            }
            while let Some(finished) = self.requests.try_join_next() {
                self.resolve(finished);
            }
            self.announcer.collect();
        }
    }

    /// Returns false if the latest settings need a new `Lifecycle`.
    fn follow_setup(&mut self) -> bool {
        let latest = self.next_setup.borrow().clone();
        if Arc::ptr_eq(&latest, &self.setup) {
            return true;
        }
        if !latest.decides_like(&self.setup) {
            tracing::info!("starting over under new settings");
            return false;
        }
        self.lifecycle.spare_jobs_created_until(latest.spare_jobs_created_until);
        self.setup = latest;
        if self.leading {
            self.report_admitting();
        }
        true
    }

    fn take_in(&mut self, message: Message) {
        match message {
            Message::BeginList(kind) => self.lifecycle.begin_list(kind),
            Message::Listed(record) => self.lifecycle.listed(record),
            Message::Changed(record) => self.lifecycle.changed(record),
            Message::Deleted(kind, meta) => self.lifecycle.deleted(kind, meta),
            Message::OnDemand(serial, message) if self.feed.is_running(serial) => self.take_in(*message),
            Message::OnDemand(..) => {}
            Message::Rewound => self.rewound = true,
            Message::Adrift(Kind::Workload, adrift) => self.adrift = adrift,
            Message::Adrift(..) => {}
            Message::Succeeded(false) => self.must_relist = true,
            Message::Succeeded(true) => {
                self.feed.under_lease = true;
                self.lead_if_ready();
            }
            Message::EndList(kind, version) => {
                self.lifecycle.end_list(kind, version);
                self.fleet.note_kind(kind, true);
                self.rewound |= self.lifecycle.is_rewound();
                self.stop_waiting_for(kind);
            }
            Message::Uninstalled(kind) => {
                self.lifecycle.uninstalled(kind);
                self.fleet.note_kind(kind, false);
                self.stop_waiting_for(kind);
            }
            Message::Hindered(kind, problem) if kind.is_on_demand() => {
                problem.into_iter().for_each(|problem| self.lifecycle.hindered(kind, &problem));
            }
            Message::Hindered(kind, problem) => {
                let (name, is_hindered) = (self.catalog.resource(kind).kind, problem.is_some());
                self.task.report.send_if_modified(|report| match problem {
                    Some(problem) => report.hindered.insert(name, problem.clone()) != Some(problem),
                    None => report.hindered.remove(&name).is_some(),
                });
                // Its Workloads are listed all the same, and a job that has not been seen is never taken for gone.
                if is_hindered {
                    self.stop_waiting_for(kind);
                }
            }
        }
    }

    fn stop_waiting_for(&mut self, kind: Kind) {
        self.feed.unlisted.remove(&kind);
        self.lead_if_ready();
    }

    fn lead_if_ready(&mut self) {
        let is_due = self.feed.unlisted.is_empty() && self.feed.under_lease && !self.leading && !self.rewound;
        if is_due && !self.lifecycle.awaits_devices() {
            tracing::info!(workloads = self.lifecycle.workloads().count(), "admitting");
            self.leading = true;
            self.feed.follow_demand(&mut self.lifecycle, true);
            self.lifecycle.lead();
            self.report_admitting();
        }
    }

    fn report_admitting(&self) {
        self.task.report.send_modify(|report| report.admitting_under = Some(self.setup.clone()));
    }

    fn check_retirement(&self) {
        let is_over = self.requests.is_empty() && self.lifecycle.is_done_with_retiring_kinds();
        self.task.report.send_if_modified(|report| std::mem::replace(&mut report.has_retired, is_over) != is_over);
    }

    /// What has arrived comes first, since a job is often applied just after its queue.
    fn answer(&mut self, question: Question) {
        self.feed.arrived().into_iter().for_each(|message| self.take_in(message));
        if self.feed.unlisted.is_empty() {
            question.answer(&mut self.lifecycle);
        }
    }

    fn inspect(&self, inspection: Inspection) {
        if self.feed.unlisted.is_empty() {
            inspection(&self.lifecycle, if self.leading { Role::Leader } else { Role::Follower });
        }
    }

    fn publish_facts(&mut self) {
        let sources = [Kind::Namespace, Kind::LocalQueue, Kind::ClusterQueue, Kind::Check];
        let listed = !sources.iter().any(|kind| self.feed.unlisted.contains(kind));
        if let Some(facts) = listed.then(|| self.lifecycle.take_namespace_facts()).flatten() {
            self.task.facts.publish(facts, &self.managed_namespaces);
        }
    }

    /// A new Workload needs no quota, and once its watch shows it, that watch is known to have caught up.
    fn may_send_early(&self) -> bool {
        let is_listed = self.feed.unlisted.is_empty() && !self.adrift && !self.rewound;
        is_listed && self.requests.is_empty() && self.task.fence.is_open()
    }

    fn send(&mut self, request: Option<Request>) -> bool {
        let Some(request) = request else { return false };
        let writer = self.writer.clone();
        self.requests.spawn(async move { (request.ticket, writer.perform(&request).await) });
        true
    }

    fn dispatch(&mut self, now: Timestamp) {
        let width = self.announcer.room_for_requests(&self.lifecycle);
        loop {
            let request = match self.requests.len() {
                sent if sent < width => self.lifecycle.next_request(now),
                sent if sent < width + SPARE_REQUESTS => self.lifecycle.next_request_of_unserved_queue(now),
                _ => None,
            };
            if !self.send(request) {
                break;
            }
        }
        self.fleet.dispatch(&mut self.lifecycle, &self.writer, now);
        self.announcer.dispatch(&mut self.lifecycle, self.requests.len(), now);
    }

    fn resolve(&mut self, finished: Result<(Ticket, Outcome), tokio::task::JoinError>) {
        match finished {
            Ok((ticket, outcome)) => self.lifecycle.resolve(ticket, outcome, self.clock.now()),
            // Its object would wait for ever, and a restart rebuilds everything from what is stored.
            Err(error) => std::panic::resume_unwind(error.into_panic()),
        }
    }

    /// Reads are abandoned, since one that hangs would otherwise hold up a hand-over.
    async fn drain(&mut self) {
        self.fleet.close();
        let _halted = self.writer.halt().await;
        self.requests.shutdown().await;
        self.task.fence.settled().await;
        let written = |kind| self.writer.ledger.newest(kind).filter(|_| self.leading && !self.rewound);
        self.task.fence.leave(succession::marks(&self.catalog, &self.feed.sightings.borrow(), written));
    }
}

/// `None`, at once, if there is nothing to wait for.
async fn pause(wait: Option<Duration>) -> Option<()> {
    match wait? {
        wait if wait.is_zero() => tokio::task::yield_now().await,
        wait => tokio::time::sleep(wait).await,
    }
    Some(())
}
