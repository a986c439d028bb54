//! Plays the engine's caller: keeps what an API server would store, and has every decision checked.

use std::collections::BTreeMap;

use kuota_engine::*;

use crate::nodes::Nodes;

#[derive(Clone, Debug)]
pub struct Job {
    pub waiting: Waiting,
    pub state: State,
}

#[derive(Clone, Debug, PartialEq)]
pub enum State {
    Waiting { told: Option<Shared<Refusal>> },
    Holding { assignment: Shared<Assignment>, since: Timestamp, evicted: bool, rule: Option<PreemptionRule> },
}

impl Job {
    pub fn holding(&self) -> Option<Holding> {
        let State::Holding { assignment, since, evicted, .. } = &self.state else { return None };
        let held = self.waiting.shape.replaces.iter().flat_map(|predecessor| predecessor.charges());
        let charges = Shared::new(beyond(assignment.pod_sets.iter().flat_map(|it| &it.charges), held));
        let (standing, occupancies) = (self.waiting.standing.clone(), assignment.occupancies(None));
        let run = assignment.proviso.run(standing.time_limit, *since);
        Some(Holding { standing, charges, occupancies, reserved_at: *since, run, evicted: *evicted })
    }
}

#[derive(Clone)]
pub struct Cluster {
    pub engine: Engine,
    pub policy: Policy,
    pub now: Timestamp,
    pub flavors: BTreeMap<Name, FlavorSpec>,
    pub nodes: Nodes,
    pub cohorts: BTreeMap<Name, CohortSpec>,
    pub queues: BTreeMap<Name, (QueueSpec, bool)>,
    pub namespaces: BTreeMap<Name, Labels>,
    /// The usage of local queues in the namespace `team`.
    pub usage: BTreeMap<Name, f64>,
    pub jobs: BTreeMap<Uid, Job>,
    pub submitted: u128,
    /// How often each workload has preempted.
    pub preemptions: BTreeMap<Uid, usize>,
}

impl Cluster {
    pub fn new(policy: Policy) -> Self {
        Self {
            engine: Engine::new(policy.clone()),
            policy,
            now: Timestamp::from_seconds(1_000),
            flavors: BTreeMap::new(),
            nodes: Nodes::default(),
            cohorts: BTreeMap::new(),
            queues: BTreeMap::new(),
            namespaces: BTreeMap::new(),
            usage: BTreeMap::new(),
            jobs: BTreeMap::new(),
            submitted: 0,
            preemptions: BTreeMap::new(),
        }
    }

    /// Flavors that the queues name are made, without labels or taints.
    pub fn with(policy: Policy, queues: impl IntoIterator<Item = (&'static str, QueueSpec)>) -> Self {
        let mut cluster = Self::new(policy);
        for (name, spec) in queues {
            for flavor in spec.resource_groups.iter().flat_map(|group| &group.flavors) {
                cluster.set_flavor(&flavor.flavor, FlavorSpec::default());
            }
            cluster.set_queue(name, spec, true);
        }
        cluster
    }

    pub fn set_flavor(&mut self, name: &str, spec: FlavorSpec) {
        self.flavors.insert(name.into(), spec.clone());
        self.engine.set_flavor(name.into(), spec);
    }

    pub fn set_cohort(&mut self, name: &str, spec: CohortSpec) {
        self.cohorts.insert(name.into(), spec.clone());
        self.engine.set_cohort(name.into(), spec);
    }

    pub fn remove_cohort(&mut self, name: &str) {
        self.cohorts.remove(name);
        self.engine.remove_cohort(name);
    }

    pub fn set_queue(&mut self, name: &str, spec: QueueSpec, active: bool) {
        self.queues.insert(name.into(), (spec.clone(), active));
        self.engine.set_queue(name.into(), spec, active);
    }

    pub fn remove_queue(&mut self, name: &str) {
        self.queues.remove(name);
        self.engine.remove_queue(name);
    }

    pub fn set_namespace(&mut self, name: &str, labels: Labels) {
        self.namespaces.insert(name.into(), labels.clone());
        self.engine.set_namespace(name.into(), labels);
    }

    pub fn set_usage(&mut self, local_queue: &str, usage: f64) {
        self.usage.insert(local_queue.into(), usage);
        self.engine.set_local_queue_usage(&"team".into(), &local_queue.into(), usage);
    }

    pub fn tick(&mut self) {
        self.now = Timestamp::from_seconds(self.now.seconds() + 1);
    }

    /// Creates a workload a second after the last, and decides nothing yet.
    pub fn submit(&mut self, mut waiting: Waiting) -> Uid {
        self.tick();
        self.submitted += 1;
        waiting.standing.queued_at = self.now;
        self.enqueue(Uid::new(self.submitted), waiting);
        Uid::new(self.submitted)
    }

    pub fn run(&mut self, waiting: Waiting) -> Uid {
        let uid = self.submit(waiting);
        self.settle();
        uid
    }

    pub fn enqueue(&mut self, uid: Uid, waiting: Waiting) {
        self.jobs.insert(uid, Job { waiting: waiting.clone(), state: State::Waiting { told: None } });
        self.engine.enqueue(uid, waiting);
    }

    pub fn remove(&mut self, uid: Uid) -> Option<Job> {
        self.detach_successor(uid);
        self.engine.remove(uid);
        self.jobs.remove(&uid)
    }

    pub fn successor(&self, uid: Uid) -> Option<Uid> {
        let replaces = |shape: &Shape| shape.replaces.as_ref().is_some_and(|it| it.workload == uid);
        self.jobs.iter().find(|(_, job)| replaces(&job.waiting.shape)).map(|(&uid, _)| uid)
    }

    /// A holder is about to give up its quota, so its successor stands alone.
    fn detach_successor(&mut self, uid: Uid) {
        let Some(successor) = self.successor(uid) else { return };
        let job = self.jobs.get_mut(&successor).expect("a known workload");
        job.waiting.shape = Shared::new(Shape { replaces: None, ..Shape::clone(&job.waiting.shape) });
        if let State::Waiting { told } = &mut job.state {
            *told = None;
        }
        self.echo(successor);
    }

    /// For a reason other than preemption.
    pub fn evict(&mut self, uid: Uid) {
        if let Some(Job { state: State::Holding { evicted, .. }, .. }) = self.jobs.get_mut(&uid) {
            *evicted = true;
        }
        self.echo(uid);
    }

    /// The pods of an evicted workload are gone, and it queues again.
    pub fn release(&mut self, uid: Uid) {
        self.detach_successor(uid);
        self.enqueue(uid, self.jobs[&uid].waiting.clone());
    }

    /// Repeats to the engine what is stored.
    pub fn echo(&mut self, uid: Uid) {
        match self.jobs[&uid].holding() {
            Some(holding) => self.engine.hold(uid, holding),
            None => self.engine.enqueue(uid, self.jobs[&uid].waiting.clone()),
        }
    }

    pub fn round(&mut self) -> Vec<Decision> {
        let mut decisions = Vec::new();
        self.engine.round(self.now, &mut decisions);
        self.check_round(&decisions);
        for decision in &decisions {
            self.store(decision);
        }
        decisions
    }

    fn store(&mut self, decision: &Decision) {
        let mut set = |uid, state| self.jobs.get_mut(uid).expect("a known workload").state = state;
        match decision {
            Decision::Wait { workload, refusal } => set(workload, State::Waiting { told: Some(refusal.clone()) }),
            Decision::Reserve { workload, assignment, .. } => {
                self.check_admission(*workload, assignment);
                self.check_placement(*workload, assignment);
                let state =
                    State::Holding { assignment: assignment.clone(), since: self.now, evicted: false, rule: None };
                self.jobs.get_mut(workload).expect("a known workload").state = state;
                self.echo(*workload);
            }
            Decision::Preempt { victims, preemptor } => {
                *self.preemptions.entry(*preemptor).or_default() += 1;
                for victim in victims {
                    self.check_guarantee(*preemptor, victim.workload);
                    let state = self.jobs.get_mut(&victim.workload).map(|job| &mut job.state);
                    let Some(State::Holding { evicted: evicted @ false, rule, .. }) = state else {
                        panic!("{victim:?} was not running");
                    };
                    (*evicted, *rule) = (true, Some(victim.rule));
                    self.echo(victim.workload);
                }
            }
        }
    }

    fn check_guarantee(&self, preemptor: Uid, victim: Uid) {
        let [own, theirs] = [preemptor, victim].map(|uid| &self.jobs[&uid].waiting.standing.queue);
        let rules = &self.queues[theirs].0.rules;
        let safe = if own == theirs { rules.safe_within_queue } else { rules.safe_from_reclaim };
        if let State::Holding { assignment, since, .. } = &self.jobs[&victim].state {
            assert!(assignment.proviso.over_budget || self.now.since(*since) >= safe, "{victim} is safe for {safe:?}");
        }
    }

    pub fn settle(&mut self) -> Vec<Decision> {
        let mut decisions = Vec::new();
        for _ in 0..20_000 {
            if self.engine.is_at_rest() {
                return decisions;
            }
            decisions.extend(self.round());
        }
        panic!("the engine does not come to rest");
    }

    /// Settles, and lets time pass until the engine has no alarm left.
    pub fn settle_for_good(&mut self) {
        self.settle();
        while let Some(alarm) = self.engine.next_alarm() {
            self.now = self.now.max(alarm);
            self.round();
            self.settle();
        }
    }

    /// Settles while evicted workloads stop, one at a time, in the order that `choose` gives. Returns how many did.
    pub fn settle_with_releases(&mut self, mut choose: impl FnMut(&[Uid]) -> Uid) -> usize {
        for releases in 0..3000 {
            self.settle_for_good();
            let evicted = self.evicted();
            if evicted.is_empty() {
                return releases;
            }
            self.tick();
            self.release(choose(&evicted));
        }
        panic!("preemptions do not come to an end");
    }

    pub fn evicted(&self) -> Vec<Uid> {
        let evicted = self.jobs.iter().filter(|(_, job)| matches!(job.state, State::Holding { evicted: true, .. }));
        evicted.map(|(&uid, _)| uid).collect()
    }

    pub fn is_running(&self, uid: Uid) -> bool {
        matches!(self.jobs[&uid].state, State::Holding { evicted: false, .. })
    }

    pub fn assignment(&self, uid: Uid) -> &Assignment {
        match &self.jobs[&uid].state {
            State::Holding { assignment, .. } => assignment,
            other => panic!("{uid} holds nothing: {other:?}"),
        }
    }

    pub fn flavor(&self, uid: Uid) -> &str {
        &self.assignment(uid).pod_sets[0].charges[0].flavor
    }

    pub fn blockers(&self, uid: Uid) -> &[Blocker] {
        match &self.jobs[&uid].state {
            State::Waiting { told: Some(refusal) } => &refusal.blockers,
            other => panic!("{uid} has not been told to wait: {other:?}"),
        }
    }
}
