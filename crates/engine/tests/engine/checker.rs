//! Recomputes from the stored objects alone what may be admitted. It shares no code or state with the engine.

use std::collections::{BTreeMap, BTreeSet};

use kuota_engine::*;

use crate::cluster::{Cluster, Job, State};

type Pair = (Name, Name);
pub type Usage = BTreeMap<Pair, i128>;

#[derive(Clone, Copy, PartialEq)]
pub enum Node<'a> {
    Queue(&'a Name),
    Cohort(&'a Name),
}

/// A node's quota with what its children lend, how much of that it keeps to itself, and its usage.
struct Totals {
    quota: i128,
    kept: i128,
    usage: i128,
}

/// The usage of each queue.
#[derive(Clone)]
pub struct Books<'a> {
    cluster: &'a Cluster,
    usage: BTreeMap<Name, Usage>,
}

fn usage_of<'a>(charges: impl IntoIterator<Item = &'a Charge>) -> Usage {
    let mut usage = Usage::new();
    for charge in charges {
        *usage.entry((charge.flavor.clone(), charge.resource.clone())).or_default() += charge.amount.units();
    }
    usage
}

/// What a workload adds to its queue. With the slice that it replaces, that is the larger of the two.
fn added_by(waiting: &Waiting, mut usage: Usage) -> Usage {
    let held = usage_of(waiting.shape.replaces.iter().flat_map(|it| &it.pod_sets).flat_map(|it| &it.charges));
    usage.iter_mut().for_each(|(pair, amount)| *amount = (*amount - held.get(pair).unwrap_or(&0)).max(0));
    usage
}

impl<'a> Books<'a> {
    pub fn without(cluster: &'a Cluster, gone: &BTreeSet<Uid>) -> Self {
        let mut books = Self { cluster, usage: BTreeMap::new() };
        for (_, job) in cluster.jobs.iter().filter(|(uid, _)| !gone.contains(uid)) {
            if let State::Holding { assignment, .. } = &job.state {
                let usage = usage_of(assignment.pod_sets.iter().flat_map(|it| &it.charges));
                books.add(&job.waiting.standing.queue, &added_by(&job.waiting, usage));
            }
        }
        books
    }

    fn add(&mut self, queue: &Name, usage: &Usage) {
        for (pair, amount) in usage {
            *self.usage.entry(queue.clone()).or_default().entry(pair.clone()).or_default() += amount;
        }
    }

    fn parent(&self, node: Node) -> Option<Node<'a>> {
        let parent = match node {
            Node::Queue(name) => &self.cluster.queues.get(name)?.0.cohort,
            Node::Cohort(name) => &self.cluster.cohorts.get(name)?.parent,
        };
        parent.as_ref().map(Node::Cohort)
    }

    /// `None` if the cohorts go in a circle.
    pub fn path(&self, queue: &'a Name) -> Option<Vec<Node<'a>>> {
        let most = self.cluster.cohorts.len() + 2;
        let path = std::iter::successors(Some(Node::Queue(queue)), |&node| self.parent(node));
        Some(path.take(most + 1).collect::<Vec<_>>()).filter(|path| path.len() <= most)
    }

    fn declared(&self, node: Node, (flavor, resource): &Pair) -> Option<&'a ResourceQuota> {
        let groups = match node {
            Node::Queue(name) => &self.cluster.queues[name].0.resource_groups,
            Node::Cohort(name) => &self.cluster.cohorts.get(name)?.resource_groups,
        };
        let flavor = groups.iter().flat_map(|group| &group.flavors).find(|it| it.flavor == *flavor)?;
        flavor.quotas.iter().find(|quota| quota.resource == *resource)
    }

    fn totals(&self, node: Node, pair: &Pair) -> Totals {
        let declared = self.declared(node, pair);
        let mut quota = declared.map_or(0, |it| it.nominal.units());
        let mut usage = 0;
        if let Node::Queue(name) = node {
            usage = self.usage.get(name).and_then(|usage| usage.get(pair)).copied().unwrap_or(0);
        } else {
            let all = self.cluster.queues.keys().map(Node::Queue).chain(self.cluster.cohorts.keys().map(Node::Cohort));
            for child in all.filter(|&child| self.parent(child) == Some(node)).map(|child| self.totals(child, pair)) {
                quota += child.quota - child.kept;
                usage += (child.usage - child.kept).max(0);
            }
        }
        let kept = match declared.map(|it| it.lending_limit) {
            Some(Limit::AtMost(lent)) => (quota - lent.units()).max(0),
            _ => 0,
        };
        Totals { quota, kept, usage }
    }

    /// Whether every node whose usage would grow stays within its limit.
    fn stays_within_limits(&self, queue: &'a Name, extra: &Usage) -> bool {
        let mut after = self.clone();
        after.add(queue, extra);
        let within_limit = |node: Node, pair: &Pair| {
            let totals = after.totals(node, pair);
            let limit = match self.declared(node, pair).map(|it| it.borrowing_limit) {
                _ if self.parent(node).is_none() => 0,
                Some(Limit::AtMost(limit)) => limit.units(),
                _ => return true,
            };
            totals.usage <= totals.quota + limit || totals.usage == self.totals(node, pair).usage
        };
        self.path(queue).is_some_and(|path| path.iter().all(|&node| extra.keys().all(|pair| within_limit(node, pair))))
    }

    /// An overcommitted cohort's debt counts even against what its children keep.
    pub fn available(&self, node: Node, pair: &Pair) -> i128 {
        let Totals { quota, kept, usage } = self.totals(node, pair);
        let Some(parent) = self.parent(node) else { return quota - usage };
        let from_parent = match self.declared(node, pair).map(|it| it.borrowing_limit) {
            Some(Limit::AtMost(limit)) => {
                self.available(parent, pair).min(quota - kept - (usage - kept).max(0) + limit.units())
            }
            _ => self.available(parent, pair),
        };
        (kept - usage).max(0) + from_parent
    }

    pub fn has_room(&self, queue: &Name, extra: &Usage, may_borrow: bool) -> bool {
        extra.iter().filter(|&(_, &amount)| amount > 0).all(|(pair, &amount)| {
            let totals = self.totals(Node::Queue(queue), pair);
            amount <= self.available(Node::Queue(queue), pair) && (may_borrow || totals.usage + amount <= totals.quota)
        })
    }

    /// What the workload would add, for each way to give its pod sets these counts and flavors that they accept.
    pub fn ways(&self, waiting: &Waiting, counts: &[u32]) -> Vec<Usage> {
        self.whole_ways(waiting, counts).into_iter().map(|way| added_by(waiting, way)).collect()
    }

    fn whole_ways(&self, waiting: &Waiting, counts: &[u32]) -> Vec<Usage> {
        let groups = &self.cluster.queues[&waiting.standing.queue].0.resource_groups;
        let mut ways = vec![Usage::new()];
        for (pod_set, &count) in waiting.shape.pod_sets.iter().zip(counts) {
            let mut asked: BTreeMap<Name, i128> =
                pod_set.requests.iter().map(|it| (it.0.clone(), it.1.units())).collect();
            let covered = |resource: &Name| groups.iter().any(|group| group.resources.contains(resource));
            if asked.iter().any(|(resource, &each)| each > 0 && count > 0 && !covered(resource)) {
                return Vec::new();
            }
            asked.insert("pods".into(), 1);
            for group in groups.iter().filter(|group| group.resources.iter().any(|it| asked.contains_key(it))) {
                let flavors = group.flavors.iter().filter(|it| self.cluster.accepts(pod_set, &it.flavor));
                let held = waiting.shape.replaces.iter().flat_map(|it| &it.pod_sets);
                let held = held.filter(|it| it.name == pod_set.name).flat_map(|it| &it.charges);
                let tied: Vec<_> = held.filter(|it| group.resources.contains(&it.resource)).collect();
                let flavors = flavors.filter(|it| tied.iter().all(|held| held.flavor == it.flavor));
                let extend = |mut way: Usage, flavor: &Name| {
                    for (resource, each) in asked.iter().filter(|(resource, _)| group.resources.contains(resource)) {
                        *way.entry((flavor.clone(), resource.clone())).or_default() += each * i128::from(count);
                    }
                    way
                };
                ways = flavors.flat_map(|it| ways.iter().map(|way| extend(way.clone(), &it.flavor))).collect();
            }
        }
        ways
    }
}

/// The counts that a workload may be admitted with, the smallest first. At most one pod set has a minimum.
pub fn counts_of(shape: &Shape) -> Vec<Vec<u32>> {
    let spare = shape.pod_sets.iter().map(|it| it.count - it.min_count.unwrap_or(it.count)).max().unwrap_or(0);
    let cut =
        |by| shape.pod_sets.iter().map(|it| if it.min_count.is_some() { it.count - by } else { it.count }).collect();
    (0..=spare).rev().map(cut).collect()
}

impl Cluster {
    /// Knows only node selectors, and tolerations by key.
    pub fn accepts(&self, pod_set: &PodSetShape, flavor: &Name) -> bool {
        let (flavor, pod) = (&self.flavors[flavor], &pod_set.constraints);
        flavor.taints.iter().all(|taint| pod.tolerations.iter().any(|toleration| toleration.key == taint.key))
            && pod.node_selector.iter().all(|(key, value)| flavor.node_labels.get(key).is_none_or(|it| it == value))
    }

    fn may_use_queue(&self, standing: &Standing) -> bool {
        let Some((QueueSpec { namespace_selector: Some(selector), .. }, true)) = self.queues.get(&standing.queue)
        else {
            return false;
        };
        self.namespaces.get(&standing.namespace).map_or(selector.0.is_empty(), |labels| selector.matches(labels))
    }

    fn waiting(&self) -> impl Iterator<Item = (Uid, &Job)> {
        self.jobs.iter().filter(|(_, job)| matches!(job.state, State::Waiting { .. })).map(|(&uid, job)| (uid, job))
    }

    fn is_next(&self, uid: Uid) -> bool {
        let standing = &self.jobs[&uid].waiting.standing;
        let spec = &self.queues[&standing.queue].0;
        let usage =
            |it: &Standing| self.usage.get(&it.local_queue).filter(|_| spec.orders_by_usage && it.namespace == "team");
        let rank = |it: &Standing| (usage(it).copied().unwrap_or(0.0), -i64::from(it.priority), it.queued_at);
        let rivals = self.waiting().map(|(_, job)| &job.waiting.standing);
        let is_too_long =
            |it: &Standing| spec.rules.longest_time_limit.is_some_and(|most| it.time_limit.get() > Some(most));
        spec.strategy != QueueingStrategy::StrictFifo
            || spec.rules.reserve_after.is_some()
            || !rivals
                .filter(|it| it.queue == standing.queue && self.may_use_queue(it) && !is_too_long(it))
                .any(|it| rank(it) < rank(standing))
    }

    /// No admission exceeds a limit, jumps a strict line, or is other than what the workload asked for.
    pub fn check_admission(&self, uid: Uid, assignment: &Assignment) {
        let Job { waiting, state } = &self.jobs[&uid];
        assert!(matches!(state, State::Waiting { .. }), "{uid} is admitted twice");
        assert!(self.may_use_queue(&waiting.standing) && self.is_next(uid), "{uid} is admitted out of turn");
        let books = Books::without(self, &BTreeSet::new());
        let counts: Vec<u32> = assignment.pod_sets.iter().map(|it| it.count).collect();
        let usage = usage_of(assignment.pod_sets.iter().flat_map(|it| &it.charges));
        assert!(counts_of(&waiting.shape).contains(&counts), "{uid} gets counts {counts:?}");
        if !self.policy.ignore_undeclared_resources {
            assert!(books.whole_ways(waiting, &counts).contains(&usage), "{uid} is charged {usage:?}");
        }
        let usage = added_by(waiting, usage);
        assert!(books.stays_within_limits(&waiting.standing.queue, &usage), "{uid} exceeds a limit with {usage:?}");
    }

    pub fn check_round(&self, decisions: &[Decision]) {
        for decision in decisions {
            match decision {
                Decision::Preempt { preemptor, victims } => {
                    self.check_victims(*preemptor, victims, decisions.len() > 1);
                }
                Decision::Wait { workload, refusal } => {
                    let State::Waiting { .. } = &self.jobs[workload].state else { panic!("{workload} does not wait") };
                    assert!(!refusal.blockers.is_empty());
                }
                Decision::Reserve { .. } => {}
            }
        }
    }

    /// The policies allow each victim, and for some choice of counts and flavors all are needed and they are enough.
    fn check_victims(&self, preemptor: Uid, victims: &[Victim], shares_round: bool) {
        let waiting = &self.jobs[&preemptor].waiting;
        let (ours, policy) = (&waiting.standing, self.queues[&waiting.standing.queue].0.preemption);
        for victim in victims {
            let theirs = &self.jobs[&victim.workload].waiting.standing;
            let own = theirs.queue == ours.queue;
            let allowed = match if own { policy.within_queue } else { policy.reclaim_within_cohort } {
                Victims::Never => false,
                _ if self.assignment(victim.workload).proviso.over_budget => true,
                Victims::LowerPriority => theirs.priority < ours.priority,
                Victims::LowerOrNewerEqualPriority => {
                    (theirs.priority, ours.queued_at) < (ours.priority, theirs.queued_at)
                }
                Victims::Any => true,
            };
            assert!(allowed && self.queues[&theirs.queue].1, "{preemptor} may not preempt {victim:?}");
            let predecessor = waiting.shape.replaces.as_ref().map(|it| it.workload);
            assert_ne!(predecessor, Some(victim.workload), "{preemptor} preempts the slice that it replaces");
            assert_eq!(own, victim.rule == PreemptionRule::InClusterQueue);
        }
        let named: BTreeSet<Uid> = victims.iter().map(|victim| victim.workload).collect();
        let books = Books::without(self, &named);
        let counts = counts_of(&waiting.shape);
        let ways: Vec<_> =
            counts.iter().flat_map(|it| books.ways(waiting, it).into_iter().map(move |way| (it, way))).collect();
        let fits = |gone: &BTreeSet<Uid>, (counts, way): &(&Vec<u32>, Usage), may_borrow| {
            let has_quota = Books::without(self, gone).has_room(&ours.queue, way, may_borrow);
            if has_quota { self.has_nodes_on(way, &waiting.shape, counts, gone) } else { Some(false) }
        };
        // It may count on workloads that were evicted before, which are not named again.
        let all: BTreeSet<Uid> = named.iter().copied().chain(self.evicted()).collect();
        let is_minimal = |way, may_borrow| {
            let is_needed = |victim| fits(&(&named - &BTreeSet::from([victim])), way, may_borrow) != Some(true);
            // Nodes that another head takes in this round, or that are kept for it, can make one more victim necessary.
            let is_contested = !self.nodes.specs.is_empty()
                && (shares_round || self.has_other_preemptor(preemptor) || self.has_paused_head(&ours.queue));
            fits(&all, way, may_borrow) != Some(false) && (is_contested || named.iter().copied().all(is_needed))
        };
        // Without fair sharing a preemptor may take victims so as not to borrow.
        let minimal = |way| is_minimal(way, true) || (self.policy.fair_sharing.is_none() && is_minimal(way, false));
        assert!(!named.is_empty() && ways.iter().any(minimal), "{preemptor} has too many or too few in {victims:?}");
    }

    fn has_other_preemptor(&self, own: Uid) -> bool {
        self.waiting().any(|(uid, _)| uid != own && self.preemptions.contains_key(&uid))
    }

    /// Whether a workload of another queue waits although it may have both quota and nodes.
    fn has_paused_head(&self, own: &Name) -> bool {
        let (books, nobody) = (Books::without(self, &BTreeSet::new()), BTreeSet::new());
        let others = self.waiting().map(|(_, job)| &job.waiting).filter(|it| self.may_use_queue(&it.standing));
        others.filter(|it| it.standing.queue != *own && books.path(&it.standing.queue).is_some()).any(|it| {
            let least = &counts_of(&it.shape)[0];
            let has_nodes = |way| self.has_nodes_on(way, &it.shape, least, &nobody) != Some(false);
            books.ways(it, least).iter().any(|way| books.has_room(&it.standing.queue, way, true) && has_nodes(way))
        })
    }

    pub fn has_nodes_on(&self, way: &Usage, shape: &Shape, counts: &[u32], gone: &BTreeSet<Uid>) -> Option<bool> {
        let answers = way.keys().map(|(flavor, _)| self.has_nodes_for(shape, counts, flavor, gone));
        answers.collect::<Option<Vec<_>>>().map(|answers| answers.into_iter().all(|has| has))
    }

    /// Usage is what the stored workloads hold, everyone has been told why, and whoever fits has a true excuse.
    pub fn check_at_rest(&self) {
        let books = Books::without(self, &BTreeSet::new());
        for name in self.queues.keys().chain(books.usage.keys()) {
            let mut usage = books.usage.get(name).cloned().unwrap_or_default();
            usage.retain(|_, amount| *amount != 0);
            assert_eq!(usage_of(&self.engine.usage(name)), usage, "usage of {name}");
        }
        self.check_charts();
        for (uid, Job { waiting, .. }) in self.waiting() {
            let Some((spec, true)) = self.queues.get(&waiting.standing.queue) else { continue };
            let (blockers, queue) = (self.blockers(uid), &waiting.standing.queue);
            let expected = if !self.may_use_queue(&waiting.standing) {
                Some(Blocker::NamespaceNotSelected)
            } else if books.path(queue).is_none() {
                Some(Blocker::CohortCycle)
            } else {
                (!self.is_next(uid)).then_some(Blocker::BehindEarlierWorkload)
            };
            if let Some(expected) = expected {
                assert_eq!(blockers, [expected], "{uid}");
                continue;
            }
            let least = &counts_of(&waiting.shape)[0];
            let ways = books.ways(waiting, least);
            let with_room = ways.iter().filter(|way| books.has_room(queue, way, true)).count();
            // Pod sets take their flavors one after another, which may miss a combination that has room.
            let fits = with_room > 0 && (waiting.shape.pod_sets.len() == 1 || with_room == ways.len());
            let has_nodes = |way| self.has_nodes_on(way, &waiting.shape, least, &BTreeSet::new()) == Some(true);
            let is_kept = !self.nodes.specs.is_empty() && !self.evicted().is_empty() && self.has_other_preemptor(uid);
            let fits = fits && !is_kept && ways.iter().any(|way| books.has_room(queue, way, true) && has_nodes(way));
            match blockers {
                [Blocker::AwaitingVictims { .. }] => assert!(!self.evicted().is_empty(), "{uid} awaits nobody"),
                [Blocker::BehindEarlierWorkload] => {
                    assert_eq!(spec.strategy, QueueingStrategy::BestEffortFifo);
                    assert!(self.is_held_up(&books, queue), "{uid} is behind nobody");
                }
                [Blocker::QuotaClaimedByAnother] => {
                    assert!(with_room > 0 && self.has_claimant(&books, queue), "nobody claims the quota of {uid}");
                }
                _ => {
                    let lasting = |it: &Blocker| match it {
                        Blocker::VictimsGuaranteed { until } => *until > self.now,
                        _ => matches!(it, Blocker::Flavor { .. } | Blocker::Uncovered { .. }),
                    };
                    // Behind a stalled head, only the first 16 that come to fit are told so.
                    let neighbours = self.waiting().filter(|(_, job)| job.waiting.standing.queue == *queue);
                    let behind = neighbours.filter(|&(uid, _)| self.blockers(uid) == [Blocker::BehindEarlierWorkload]);
                    let excused = !fits || (behind.count() >= 15 && self.is_held_up(&books, queue));
                    assert!(excused && blockers.iter().all(lasting), "{uid} is told {blockers:?}, and fits: {fits}");
                }
            }
        }
    }

    /// Whether a best-effort queue has cause to stand still: its head may await victims, or yield to a claim.
    fn is_held_up(&self, books: &Books, queue: &Name) -> bool {
        !self.evicted().is_empty() || self.has_claimant(books, queue)
    }

    /// Whether another queue of the tree has a head that holds quota: one that awaits victims, or a strict one.
    fn has_claimant(&self, books: &Books, queue: &Name) -> bool {
        let root = |queue| books.path(queue).and_then(|path| path.last().copied());
        let others = self.waiting().map(|(_, job)| &job.waiting.standing);
        others.filter(|it| it.queue != *queue && self.may_use_queue(it) && root(&it.queue) == root(queue)).any(|it| {
            let spec = &self.queues[&it.queue].0;
            let holds =
                spec.strategy == QueueingStrategy::StrictFifo && spec.preemption.reclaim_within_cohort != Victims::Any;
            holds || !self.evicted().is_empty()
        })
    }
}
