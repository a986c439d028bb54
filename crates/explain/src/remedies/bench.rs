//! Tries edits on copies of a cohort tree, within an allowance of work.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::ControlFlow;

use kuota_engine::{
    Assignment, Blocker, CohortSpec, Name, QueueSpec, QueueingStrategy, ResourceGroup, Rules, Shared, Uid, Waiting,
};
use kuota_forecast::{Change, Forecast, Halt, Happening, Outset, Situation};
use kuota_lifecycle::{Case, Impediment};

use super::edit::{Edit, Node};
use super::search::Outcome;
use crate::audience::Names;

/// Laying out a tree costs this much for each of its queues.
const QUEUE_COST: u64 = 16;

/// A round may look at the head of every queue.
pub(crate) fn round_cost(queues: usize) -> u64 {
    4 + queues as u64
}

pub(super) struct Bench<'a> {
    pub case: &'a Case,
    pub entry: &'a Waiting,
    pub blockers: &'a [Blocker],
    pub names: Names<'a>,
    /// The present, with the workload in line and nothing that ends by itself.
    pub base: Outset,
    pub queues: BTreeMap<Name, (QueueSpec, bool)>,
    pub cohorts: BTreeMap<Name, CohortSpec>,
    /// Each trial so far: how the workload started, or else the digest of what happened.
    trials: HashMap<Vec<Edit>, Result<Start, u64>>,
    /// What the present search may still spend, and what is kept for later ones.
    allowance: u64,
    reserve: u64,
    is_spent: bool,
}

pub(super) struct Start {
    pub assignment: Shared<Assignment>,
    pub victims: usize,
    /// It starts only when its queue takes a second look.
    pub is_delayed: bool,
}

impl<'a> Bench<'a> {
    /// `None` if something keeps the workload out of line that no edit can lift.
    pub fn new(
        case: &'a Case,
        entry: &'a Waiting,
        blockers: &'a [Blocker],
        names: Names<'a>,
        work: u64,
    ) -> Option<Self> {
        let mut base = case.outset.clone();
        let (mut queues, cohorts) = (base.engine.declared_queues(), base.engine.declared_cohorts());
        for impediment in &case.impediments {
            match impediment {
                Impediment::Deactivated | Impediment::LocalQueueStopped => {}
                Impediment::ClusterQueueStopped => {
                    let (spec, is_active) = queues.get_mut(&entry.standing.queue)?;
                    *is_active = true;
                    base.engine.set_queue(entry.standing.queue.clone(), spec.clone(), true);
                }
                Impediment::BackingOff(_) | Impediment::Other { .. } => return None,
            }
        }
        for open in case.rejoining.iter().filter(|open| open.situation == Situation::Waiting) {
            base.engine.enqueue(open.uid, Waiting { standing: open.standing.clone(), shape: open.shape.clone() });
        }
        let all = base.workloads.into_iter().chain(case.rejoining.iter().cloned());
        base.workloads = all.map(|open| (open.uid, open)).collect::<BTreeMap<_, _>>().into_values().collect();
        base.workloads.retain(|open| !matches!(open.situation, Situation::BackingOff { .. }));
        base.workloads.iter_mut().for_each(|open| open.limit = None);
        base.run_times.clear();
        let trials = HashMap::new();
        Some(Self {
            case,
            entry,
            blockers,
            names,
            base,
            queues,
            cohorts,
            trials,
            allowance: work,
            reserve: 0,
            is_spent: false,
        })
    }

    pub fn subject(&self) -> Uid {
        self.case.workload.meta.uid
    }

    pub fn own_queue(&self) -> Option<&QueueSpec> {
        self.queues.get(&self.entry.standing.queue).map(|(spec, _)| spec)
    }

    /// The workload's queue, and the cohorts above it.
    pub fn own_nodes(&self) -> Vec<Node> {
        let first = self.own_queue().and_then(|spec| spec.cohort.as_ref());
        let cohorts = std::iter::successors(first, |&name| self.cohorts.get(name)?.parent.as_ref());
        // They may go in a circle.
        let cohorts = cohorts.take(self.cohorts.len() + 1).cloned().map(Node::Cohort);
        [Node::Queue(self.entry.standing.queue.clone())].into_iter().chain(cohorts).collect()
    }

    pub fn groups_of(&self, node: &Node) -> &[ResourceGroup] {
        match node {
            Node::Queue(name) => self.queues.get(name).map_or(&[], |(spec, _)| &spec.resource_groups),
            Node::Cohort(name) => self.cohorts.get(name).map_or(&[], |spec| &spec.resource_groups),
        }
    }

    /// Begins a search, which may spend a third of what is left.
    pub fn ration(&mut self) {
        let left = self.allowance + self.reserve;
        (self.allowance, self.reserve, self.is_spent) = (left / 3, left - left / 3, false);
    }

    /// Whether a trial of the present search has failed for want of work.
    pub fn is_spent(&self) -> bool {
        self.is_spent
    }

    pub fn start_after(&self, edits: &[Edit]) -> Option<&Start> {
        self.trials.get(edits)?.as_ref().ok()
    }

    pub fn starts(&mut self, edits: &[Edit]) -> bool {
        self.attempt(edits) == Outcome::Starts
    }

    /// The workload starts if it holds quota once everything has settled, and every victim has stopped.
    pub fn attempt(&mut self, edits: &[Edit]) -> Outcome {
        if !self.is_spent && !self.trials.contains_key(edits) {
            let trial = self.run(edits);
            self.is_spent = trial.is_none();
            self.trials.extend(trial.map(|trial| (edits.to_vec(), trial)));
        }
        match self.trials.get(edits) {
            Some(Ok(_)) => Outcome::Starts,
            Some(Err(digest)) => Outcome::Waits(*digest),
            None => Outcome::Untried,
        }
    }

    /// `None` if the allowance does not last.
    fn run(&mut self, edits: &[Edit]) -> Option<Result<Start, u64>> {
        let copying = self.base.workloads.len() + self.base.engine.node_count();
        let copying = copying as u64 + QUEUE_COST * self.queues.len() as u64;
        let (subject, now, cost) = (self.subject(), self.base.now, round_cost(self.queues.len()));
        let rounds = self.allowance.checked_sub(copying)? / cost;
        let mut forecast = Forecast::new(self.edited(edits), |_, _| None);
        forecast.allow_rounds(rounds);
        let (mut start, mut victims, mut digest) = (None, BTreeSet::new(), DefaultHasher::new());
        let mut note = |Happening { at, workload, change }| {
            (at, workload).hash(&mut digest);
            match change {
                Change::Started(assignment) => {
                    // Not its amounts, which differ with every request that is tried.
                    for pod_set in &assignment.pod_sets {
                        pod_set.count.hash(&mut digest);
                        pod_set.charges.iter().for_each(|charge| charge.flavor.hash(&mut digest));
                    }
                    if workload == subject {
                        start = Some((assignment, at > now));
                    }
                }
                Change::Preempted { by, rule } => {
                    (by, rule).hash(&mut digest);
                    start.take_if(|_| workload == subject);
                    victims.extend((by == subject).then_some(workload));
                }
                Change::Reserved(_) | Change::Resized(_) | Change::Stopped(_) => {}
            }
            ControlFlow::Continue(())
        };
        // Under a policy, time alone would start it in the end, and that is for the estimate to say.
        let is_timeless = self.queues.values().all(|(spec, _)| spec.rules == Rules::default());
        let halt = if is_timeless { forecast.run_out(&mut note) } else { forecast.run_until(now, &mut note) };
        self.allowance = forecast.rounds_left() * cost;
        let start = start.map(|(assignment, is_delayed)| Start { assignment, victims: victims.len(), is_delayed });
        (halt != Halt::OutOfRounds).then(|| start.ok_or(digest.finish()))
    }

    fn edited(&self, edits: &[Edit]) -> Outset {
        let mut outset = self.base.clone();
        let (mut standing, mut shape) = (self.entry.standing.clone(), (*self.entry.shape).clone());
        let (mut queues, mut cohorts) = (BTreeMap::new(), BTreeMap::new());
        for edit in edits {
            edit.reshape(&mut shape);
            match edit {
                Edit::Priority { to, .. } => standing.priority = *to,
                Edit::TimeLimit(limit) => standing.time_limit = Some(*limit).into(),
                Edit::BestEffort => {
                    let name = &self.entry.standing.queue;
                    queues.entry(name).or_insert_with(|| self.queues[name].clone()).0.strategy =
                        QueueingStrategy::BestEffortFifo;
                }
                Edit::Raise { knob, by } => {
                    let groups = match &knob.node {
                        Node::Queue(name) => {
                            &mut queues.entry(name).or_insert_with(|| self.queues[name].clone()).0.resource_groups
                        }
                        Node::Cohort(name) => {
                            &mut cohorts.entry(name).or_insert_with(|| self.cohorts[name].clone()).resource_groups
                        }
                    };
                    knob.raise(groups, *by);
                }
                Edit::End(ended) => {
                    ended.iter().for_each(|uid| outset.engine.remove(*uid));
                    outset.workloads.retain(|open| ended.binary_search(&open.uid).is_err());
                }
                _ => {}
            }
        }
        queues.into_iter().for_each(|(name, (spec, active))| outset.engine.set_queue(name.clone(), spec, active));
        cohorts.into_iter().for_each(|(name, spec)| outset.engine.set_cohort(name.clone(), spec));
        let waiting = Waiting { standing, shape: Shared::new(shape) };
        if waiting != *self.entry {
            for open in outset.workloads.iter_mut().filter(|open| open.uid == self.subject()) {
                (open.standing, open.shape) = (waiting.standing.clone(), waiting.shape.clone());
            }
            outset.engine.enqueue(self.subject(), waiting);
        }
        outset
    }
}
