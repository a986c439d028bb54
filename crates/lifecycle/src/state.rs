//! The one owner of all state.

use std::collections::{BTreeMap, BTreeSet};

use kuota_engine::{Engine, Name, Timestamp};

use crate::agenda::{Agenda, Key, Plan};
use crate::crews::Crews;
use crate::dispatch::Flights;
use crate::event::Outbox;
use crate::fleet::Fleet;
use crate::ingest::Stream;
use crate::jobs::Jobs;
use crate::measures::Books;
use crate::pods::Pods;
use crate::policies::Policies;
use crate::provisioning::Provisions;
use crate::queues::Queues;
use crate::record::{ConditionType, Kind, Stored, Workload};
use crate::store::Store;
use crate::topology::Placements;
use crate::workloads::Workloads;
use crate::{Event, Settings};

/// The LocalQueue that takes a namespace's unlabelled jobs.
pub(crate) const DEFAULT_QUEUE: &str = "default";
/// Rounds between two returns to the caller, who has queries to answer and writes to send.
const ROUNDS_PER_SLICE: usize = 256;
const PLANS_PER_SLICE: usize = 1024;

pub struct Lifecycle {
    pub(crate) settings: Settings,
    pub(crate) engine: Engine,
    pub(crate) store: Store,
    pub(crate) workloads: Workloads,
    pub(crate) jobs: Jobs,
    pub(crate) pods: Pods,
    pub(crate) crews: Crews,
    pub(crate) placements: Placements,
    pub(crate) queues: Queues,
    pub(crate) policies: Policies,
    pub(crate) provisions: Provisions,
    pub(crate) fleet: Fleet,
    pub(crate) streams: BTreeMap<Kind, Stream>,
    pub(crate) agenda: Agenda,
    pub(crate) flights: Flights,
    pub(crate) outbox: Outbox,
    pub(crate) books: Books,
    pub(crate) namespace_facts_changed: bool,
    /// The time of the latest call that gave one. It never goes back.
    pub(crate) now: Timestamp,
}

/// What the webhooks need to know of the cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NamespaceFacts {
    /// Every known namespace, and whether its jobs are managed.
    pub managed: BTreeMap<Name, bool>,
    pub with_default_queue: BTreeSet<Name>,
    /// By namespace, the LocalQueues whose jobs are sent to workers.
    pub dispatching_queues: BTreeMap<Name, BTreeSet<Name>>,
}

impl Lifecycle {
    /// It only takes in records until [`lead`](Self::lead) is called.
    pub fn new(settings: Settings) -> Self {
        Self {
            engine: Engine::new(settings.policy.clone()),
            settings,
            store: Store::default(),
            workloads: Workloads::default(),
            jobs: Jobs::default(),
            pods: Pods::default(),
            crews: Crews::default(),
            placements: Placements::default(),
            queues: Queues::default(),
            policies: Policies::default(),
            provisions: Provisions::default(),
            fleet: Fleet::default(),
            streams: BTreeMap::new(),
            agenda: Agenda::default(),
            flights: Flights::default(),
            outbox: Outbox::default(),
            books: Books::default(),
            namespace_facts_changed: true,
            now: Timestamp::default(),
        }
    }

    /// Starts deciding. Every kind must have been listed since the last write of any other controller could land.
    pub fn lead(&mut self) {
        self.agenda.enabled = true;
        self.resume_totals();
        for entry in self.workloads.iter_mut() {
            // Any class may have been edited while nobody led.
            entry.follow_class();
            entry.inherits_reason = true;
        }
        self.agenda.mark_workloads(self.workloads.uids());
        for uid in self.jobs.uids() {
            self.agenda.mark(Key::Job(*uid));
        }
        self.pods.keys().for_each(|key| self.agenda.mark(key));
        self.mark_all_crews();
        self.mark_all_logbooks();
        self.review_fleet();
        let queues = [Kind::ClusterQueue, Kind::LocalQueue, Kind::Cohort];
        for kind in [Kind::Topology, Kind::Flavor, Kind::Check, Kind::Policy].into_iter().chain(queues) {
            for meta in self.store.table(kind).into_iter().flat_map(|table| table.metas()) {
                self.agenda.mark(Key::Named(kind, meta.namespace.clone(), meta.name.clone()));
            }
        }
    }

    /// Replaces [`Settings::spare_jobs_created_until`], which is known only some time after the other settings.
    pub fn spare_jobs_created_until(&mut self, until: Option<Timestamp>) {
        self.settings.spare_jobs_created_until = until;
        for uid in self.jobs.uids() {
            self.agenda.mark(Key::Job(*uid));
        }
    }

    /// Whether no Workload or pod of [`Settings::retiring_kinds`] still needs looking after.
    pub fn is_done_with_retiring_kinds(&self) -> bool {
        let retiring = &self.settings.retiring_kinds;
        let is_open = |workload: &Stored<Workload>| {
            workload.owner().is_some_and(|owner| retiring.contains(&owner.kind))
                && (workload.meta.has_finalizer || !workload.status.is(ConditionType::Finished))
        };
        !self.workloads().any(is_open)
            && !retiring.iter().any(|kind| self.pods.metas(*kind).any(|meta| meta.has_finalizer))
    }

    /// Acts on what has changed and on what has come due, and runs a slice of scheduling rounds.
    pub fn advance(&mut self, now: Timestamp) {
        self.catch_up(now);
        for _ in 0..ROUNDS_PER_SLICE {
            if !self.has_round_to_play() {
                break;
            }
            self.schedule();
            self.refresh_stale();
        }
    }

    /// Does a slice of the planning that [`advance`](Self::advance) would do all at once. Returns whether any is left.
    pub fn plan_some(&mut self, now: Timestamp) -> bool {
        self.now = self.now.max(now);
        self.refresh_some(PLANS_PER_SLICE);
        self.agenda.has_stale()
    }

    /// When [`advance`](Self::advance) should next be called if nothing happens before. It may be in the past.
    pub fn next_wake(&self) -> Option<Timestamp> {
        if self.agenda.has_stale() || self.has_round_to_play() {
            return Some(self.now);
        }
        self.agenda.next_wake().into_iter().chain(self.engine.next_alarm()).min()
    }

    pub fn next_event(&mut self) -> Option<Event> {
        self.outbox.pop()
    }

    /// How many Events wait, and when the first of them happened.
    pub fn waiting_events(&self) -> Option<(usize, Timestamp)> {
        self.outbox.backlog()
    }

    /// How many Events were lost because they came faster than they were taken.
    pub fn dropped_events(&self) -> u64 {
        self.outbox.dropped
    }

    /// The facts, if they have changed since they were last taken.
    pub fn take_namespace_facts(&mut self) -> Option<NamespaceFacts> {
        if !std::mem::take(&mut self.namespace_facts_changed) {
            return None;
        }
        let managed = |labels| self.settings.managed_namespaces.matches(labels);
        let defaults = self.store.local_queues.iter().filter(|queue| queue.meta.name == DEFAULT_QUEUE);
        let mut dispatching_queues = BTreeMap::<Name, BTreeSet<Name>>::new();
        for queue in self.store.local_queues.iter().filter(|queue| self.is_dispatching(&queue.cluster_queue)) {
            dispatching_queues.entry(queue.meta.namespace.clone()).or_default().insert(queue.meta.name.clone());
        }
        Some(NamespaceFacts {
            dispatching_queues,
            managed: self
                .store
                .namespaces
                .iter()
                .map(|found| (found.meta.name.clone(), managed(&found.body)))
                .collect(),
            with_default_queue: defaults.map(|queue| queue.meta.namespace.clone()).collect(),
        })
    }

    /// The engine as it stands, for questions about quota.
    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// Every Workload as it was last seen, in order of UID.
    pub fn workloads(&self) -> impl Iterator<Item = &Stored<Workload>> {
        self.workloads.iter().map(|entry| &entry.stored)
    }

    pub(crate) fn catch_up(&mut self, now: Timestamp) {
        self.now = self.now.max(now);
        self.agenda.mark_due(self.now);
        self.refresh_stale();
    }

    fn has_round_to_play(&self) -> bool {
        self.agenda.enabled
            && (self.placements.has_work()
                || !self.engine.is_at_rest()
                || self.engine.next_alarm().is_some_and(|at| at <= self.now))
    }

    fn refresh_stale(&mut self) {
        self.refresh_some(usize::MAX);
    }

    fn refresh_some(&mut self, most: usize) {
        for _ in 0..most {
            let Some(key) = self.agenda.pop_stale() else { return };
            let mut wake = None;
            match &key {
                Key::Workload(uid) => {
                    self.keep_consignment(*uid);
                    self.review_placement(*uid);
                    self.place_workload(*uid);
                    self.keep_dealings(*uid);
                    self.meter_workload(*uid);
                }
                Key::Provisioning(_) => {}
                Key::Group(uid) => self.sum_up_group(*uid),
                Key::Job(uid) => {
                    self.give_notice(*uid);
                    self.assign_fates(*uid);
                }
                Key::Named(Kind::LocalQueue, namespace, name) => self.keep_usage_history(namespace, name),
                Key::Named(Kind::Logbook, _, name) => self.review_logbook(name),
                Key::Crew(namespace, name) => self.review_crew(&(namespace.clone(), name.clone())),
                Key::Pod(uid) => self.mark_pod_abroad(*uid),
                Key::Worker(name) => self.review_worker(name),
                Key::Abroad(place) => wake = self.review_abroad(place),
                Key::CrewPod(_) | Key::Named(..) => {}
            }
            let plan = self.plan(&key).waking_by(wake);
            let flow = plan.step.as_ref().and_then(|_| self.flow_of(&key)).unwrap_or_default();
            self.agenda.file(&key, &plan, flow, self.now);
        }
    }

    pub(crate) fn plan(&self, key: &Key) -> Plan {
        match key {
            Key::Workload(uid) => self.workloads.get(*uid).map(|entry| self.plan_workload(entry)),
            Key::Provisioning(uid) => self.workloads.get(*uid).and_then(|entry| self.plan_provisioning(&entry.stored)),
            Key::Job(uid) => self.jobs.get(*uid).map(|entry| self.plan_job(entry)),
            Key::Group(uid) => self.next_give_up(*uid).map(Plan::wake_at),
            Key::Pod(uid) => self.pods.get(*uid).map(|entry| self.plan_pod(entry)),
            Key::Crew(namespace, name) => self.plan_crew(&(namespace.clone(), name.clone())),
            Key::CrewPod(uid) => self.crews.get(*uid).and_then(|pod| self.plan_crew_pod(pod)),
            Key::Worker(name) => self.plan_worker(name),
            Key::Abroad(_) => None,
            Key::Named(Kind::Logbook, _, name) => self.plan_logbook(name),
            Key::Named(kind, namespace, name) => self.plan_named(*kind, namespace, name),
        }
        .unwrap_or_default()
    }
}
