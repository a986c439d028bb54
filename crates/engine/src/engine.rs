//! The engine's state, and the calls that feed it.

mod backfill;
mod budgets;
mod earmarks;
mod excerpt;
mod inquiries;
mod nodes;
mod placements;
mod prospects;
mod refusals;
mod restraints;
mod reviews;
mod rivals;
mod rounds;
mod turns;
mod wakes;
mod workloads;

use std::collections::BTreeSet;

use slab::Slab;

use crate::evictions::Evictions;
use crate::forest::{Forest, TreeId};
use crate::form::Flavors;
use crate::hashing::HashMap;
use crate::land::Land;
use crate::namespaces::Namespaces;
use crate::queue::{Queue, QueueId};
use crate::{Charge, CohortSpec, FlavorSpec, Labels, Name, Policy, QueueSpec, Timestamp, Uid};

pub(crate) use earmarks::Earmark;
use earmarks::Earmarks;
pub use inquiries::{Ahead, FlavorChoice, Offer, Supply};
use nodes::Tidings;
pub use turns::Turn;
use workloads::Record;

/// Whether workloads that fit may be admitted. Preemption goes on regardless.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Admissions {
    #[default]
    Open,
    /// The next admission switches to `Paused`.
    One,
    Paused,
}

/// Takes what is declared and what waits or runs, in any order, and decides in [`round`](Self::round).
///
/// A call that changes nothing leaves an engine at rest if it was.
#[derive(Clone)]
pub struct Engine {
    policy: Policy,
    admissions: Admissions,
    /// Trees with workloads that wait for admissions to resume, the longest waiting first.
    paused: Vec<TreeId>,
    flavors: Flavors,
    flavor_users: HashMap<Name, BTreeSet<QueueId>>,
    land: Land,
    tidings: Tidings,
    earmarks: Earmarks,
    namespaces: Namespaces,
    queues: Slab<Queue>,
    queue_ids: HashMap<Name, QueueId>,
    forest: Forest,
    /// Boxed, since up to half of a table is empty.
    workloads: HashMap<Uid, Box<Record>>,
    evictions: Evictions,
    /// How many workloads have been sorted, judged or told in the current turn.
    effort: usize,
    /// How many of the next turns have been put in order.
    turns_in_order: usize,
    /// When each queue's grace ends.
    alarms: BTreeSet<(Timestamp, QueueId)>,
    /// When a run in a queue may be preempted, or a workload in it is due a reservation. Some may no longer matter.
    reminders: BTreeSet<(Timestamp, QueueId)>,
    /// When a budget runs out or comes back.
    budget_alarms: BTreeSet<(Timestamp, QueueId)>,
    unread_meters: BTreeSet<QueueId>,
    tells_reasons: bool,
    /// That of the latest round.
    now: Timestamp,
}

impl Engine {
    pub fn new(policy: Policy) -> Self {
        Self {
            policy,
            admissions: Admissions::Open,
            paused: Vec::new(),
            flavors: Flavors::default(),
            flavor_users: HashMap::default(),
            land: Land::default(),
            tidings: Tidings::default(),
            earmarks: Earmarks::new(),
            namespaces: Namespaces::default(),
            queues: Slab::new(),
            queue_ids: HashMap::default(),
            forest: Forest::default(),
            workloads: HashMap::default(),
            evictions: Evictions::default(),
            effort: 0,
            turns_in_order: 0,
            alarms: BTreeSet::new(),
            reminders: BTreeSet::new(),
            budget_alarms: BTreeSet::new(),
            unread_meters: BTreeSet::new(),
            tells_reasons: true,
            now: Timestamp::default(),
        }
    }

    pub fn set_flavor(&mut self, name: Name, spec: FlavorSpec) {
        if self.flavors.get(&name) != Some(&spec) {
            self.land.set_flavor(&name, Some(&spec));
            self.flavors.insert(name.clone(), spec);
            self.unsort_users_of(&name);
        }
    }

    pub fn remove_flavor(&mut self, name: &str) {
        if self.flavors.remove(name).is_some() {
            self.land.set_flavor(&name.into(), None);
            self.unsort_users_of(name);
        }
    }

    fn unsort_users_of(&mut self, flavor: &str) {
        for id in self.flavor_users.get(flavor).cloned().unwrap_or_default() {
            self.unsort(id);
        }
    }

    /// A cohort also exists, with no quota and no parent, as soon as a queue or cohort names it.
    pub fn set_cohort(&mut self, name: Name, spec: CohortSpec) {
        self.forest.set_cohort(&name, Some(spec), &mut self.queues);
    }

    pub fn remove_cohort(&mut self, name: &str) {
        self.forest.set_cohort(&name.into(), None, &mut self.queues);
    }

    /// A queue that is not `active` admits nothing, tells no reasons and yields no victims. Its quota and its usage
    /// still count in its cohort.
    pub fn set_queue(&mut self, name: Name, spec: QueueSpec, active: bool) {
        let id = self.queue_named(&name);
        let queue = &self.queues[id];
        if queue.exists && queue.active == active && queue.spec == spec {
            return;
        }
        self.withdraw(id);
        let queue = &mut self.queues[id];
        if active && !queue.active {
            queue.line.reasons.activation += 1;
            queue.line.reasons.basis = None;
        }
        (queue.exists, queue.active) = (true, active);
        self.set_spec(id, spec);
        for flavor in self.queues[id].flavors() {
            self.flavor_users.entry(flavor.clone()).or_default().insert(id);
        }
        self.forest.attach(id, &mut self.queues);
    }

    /// Its quota and its usage leave its cohort. Its workloads are kept, and count again if it comes back.
    pub fn remove_queue(&mut self, name: &str) {
        let Some(&id) = self.queue_ids.get(name) else { return };
        self.withdraw(id);
        let queue = &mut self.queues[id];
        (queue.exists, queue.active) = (false, false);
        self.set_spec(id, QueueSpec::default());
        self.drop_if_unused(id);
    }

    fn set_spec(&mut self, id: QueueId, spec: QueueSpec) {
        let has_new_rules = self.queues[id].spec.rules != spec.rules;
        self.queues[id].set_spec(spec);
        if has_new_rules {
            let runs: Vec<_> = self.queues[id].holders.values().map(|holder| holder.run).collect();
            runs.into_iter().for_each(|run| self.remind_of_guarantee(id, run));
            self.recount_meters(id);
        }
    }

    fn withdraw(&mut self, id: QueueId) {
        self.drop_earmarks_of(id, None);
        self.forest.detach(id, &mut self.queues);
        for flavor in self.queues[id].flavors() {
            if self.flavor_users.get_mut(flavor).is_some_and(|users| users.remove(&id) && users.is_empty()) {
                self.flavor_users.remove(flavor);
            }
        }
    }

    fn queue_named(&mut self, name: &Name) -> QueueId {
        self.queue_ids.get(name).copied().unwrap_or_else(|| {
            let id = self.queues.insert(Queue::new(name.clone()));
            self.queue_ids.insert(name.clone(), id);
            id
        })
    }

    fn drop_if_unused(&mut self, id: QueueId) {
        if self.queues[id].is_unused() {
            self.queue_ids.remove(&self.queues.remove(id).name);
        }
    }

    /// Until this is called for a namespace, it passes only an empty namespace selector.
    pub fn set_namespace(&mut self, name: Name, labels: Labels) {
        self.relabel(&name, Some(labels));
    }

    pub fn remove_namespace(&mut self, name: &str) {
        self.relabel(&name.into(), None);
    }

    fn relabel(&mut self, namespace: &Name, labels: Option<Labels>) {
        let former = self.namespaces.set_labels(namespace, labels);
        for id in self.namespaces.queues(namespace) {
            if self.queues[id].selects(former.as_ref()) != self.queues[id].selects(self.namespaces.labels(namespace)) {
                self.unsort(id);
            }
        }
    }

    /// The recent usage of a local queue, already weighted. It is 0 until set.
    pub fn set_local_queue_usage(&mut self, namespace: &Name, local_queue: &Name, usage: f64) {
        if self.namespaces.set_usage(namespace, local_queue, usage) {
            for id in self.namespaces.queues(namespace) {
                if self.queues[id].spec.orders_by_usage {
                    self.line_changed(id);
                }
            }
        }
    }

    fn unsort(&mut self, id: QueueId) {
        if !self.queues[id].line.is_empty() {
            self.queues[id].line.unsort();
            self.line_changed(id);
        }
    }

    fn line_changed(&mut self, id: QueueId) {
        self.meters_changed(id);
        if let Some(place) = self.queues[id].place.filter(|_| self.queues[id].active) {
            self.forest.agenda(place.tree).unsorted.insert(place.node);
        }
    }

    pub fn set_admissions(&mut self, admissions: Admissions) {
        self.admissions = admissions;
        if admissions != Admissions::Paused {
            for id in std::mem::take(&mut self.paused) {
                if self.forest.trees.get(id).is_some_and(|tree| !tree.agenda.paused.is_empty()) {
                    let agenda = self.forest.agenda(id);
                    agenda.to_review.append(&mut agenda.paused);
                    agenda.stir();
                }
            }
        }
    }

    /// Whether nothing is left to decide or to tell until the next change or [alarm](Self::next_alarm).
    pub fn is_at_rest(&self) -> bool {
        self.forest.is_at_rest() && !self.tidings.are_due() && self.unread_meters.is_empty()
    }

    /// In thousandths, rounded up; `i64::MAX` for a borrower of weight 0. Between a change to a queue or cohort and
    /// the next round, each call has to add up the tree anew.
    pub fn weighted_share_of_queue(&self, name: &str) -> i64 {
        self.exact_share_of_queue(name).ceil() as i64
    }

    /// See [`weighted_share_of_queue`](Self::weighted_share_of_queue).
    pub fn weighted_share_of_cohort(&self, name: &str) -> i64 {
        self.exact_share_of_cohort(name).ceil() as i64
    }

    /// The weighted share before it is rounded. It is infinite for a borrower of weight 0.
    pub fn exact_share_of_queue(&self, name: &str) -> f64 {
        self.queue_ids.get(name).map_or(0.0, |&id| self.forest.share_of_queue(id, &self.queues))
    }

    /// See [`exact_share_of_queue`](Self::exact_share_of_queue).
    pub fn exact_share_of_cohort(&self, name: &str) -> f64 {
        self.forest.share_of_cohort(name, &self.queues)
    }

    /// Whether the queue's head could have preempted in its latest round, had another queue's not come first.
    pub fn has_skipped_preemption(&self, name: &str) -> bool {
        let queue = self.queue_ids.get(name).map(|&id| &self.queues[id]);
        queue.is_some_and(|queue| queue.skipped_preemption && !queue.line.is_empty())
    }

    /// Whether the queue and the cohorts above it are within their limits on the flavors and resources of `charges`,
    /// which the queue already holds.
    pub fn is_within_limits(&self, queue: &str, charges: &[Charge]) -> bool {
        let Some(&id) = self.queue_ids.get(queue).filter(|&&id| self.queues[id].exists) else { return false };
        let concerned = |account: &Charge| {
            charges.iter().any(|own| (&own.flavor, &own.resource) == (&account.flavor, &account.resource))
        };
        let slots = self.queues[id].accounts().iter().enumerate().filter(|(_, account)| concerned(account));
        self.forest.has_room(id, slots.map(|(slot, _)| slot), &self.queues)
    }

    /// The quota and usage of every tree. Each call adds them up anew.
    pub fn statements(&self) -> Vec<crate::Statement> {
        self.forest.statements(&self.queues)
    }

    /// What the queue is charged, sorted by flavor and resource, without zeros.
    pub fn usage(&self, queue: &str) -> Vec<Charge> {
        self.queue_ids.get(queue).map_or_else(Vec::new, |&id| self.queues[id].usage())
    }
}
