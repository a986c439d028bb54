//! The real lifecycle against the model API server, with Workloads whose own controller finishes them on time.

use std::collections::BTreeMap;
use std::time::Duration;

use kuota_engine::{Name, Shared, Timestamp, Uid};
use kuota_lifecycle::Settings;
use kuota_lifecycle::record::{Body, ClusterQueue, ConditionType, PodSet, PodSetSize, Priority, Workload};
use kuota_simulator::Rig;
use kuota_simulator::cluster::{Cluster, Key, objects};

pub const START: Timestamp = Timestamp::from_seconds(1_800_000_000);
pub const FLAVORS: [&str; 2] = ["spot", "on-demand"];

/// When which workload started on which flavor, or (with `None`) was evicted by a preemption.
pub type Story = Vec<(Timestamp, Uid, Option<Name>)>;

pub struct World {
    pub rig: Rig,
    pub story: Story,
    pub run_times: BTreeMap<Uid, Duration>,
    ends: BTreeMap<Uid, (Timestamp, Key)>,
}

pub fn workload(queue: &str, cpus: i128, priority: i32) -> Workload {
    let size = PodSetSize { name: "main".into(), count: 1, min_count: None };
    Workload {
        queue: Some(queue.into()),
        priority: Priority { value: priority, class: None },
        pod_sets: Shared::new(vec![PodSet { size, pod: objects::pod(&[("cpu", cpus * 1000)]), ..PodSet::default() }]),
        ..Workload::default()
    }
}

impl World {
    /// The ClusterQueue `qN` has the LocalQueues `a/qN` and `b/qN`.
    pub fn new(settings: Settings, queues: Vec<ClusterQueue>) -> Self {
        let mut cluster = Cluster::new(START, 1);
        let mut apply = |key: &str, body| cluster.apply(key, body).expect("a valid object");
        ["a", "b"].into_iter().for_each(|namespace| apply(namespace, Body::Namespace(Default::default())));
        FLAVORS.into_iter().for_each(|flavor| apply(flavor, Body::Flavor(Box::default())));
        for (index, queue) in queues.into_iter().enumerate() {
            let name = format!("q{index}");
            apply(&name, Body::ClusterQueue(Box::new(queue)));
            for namespace in ["a", "b"] {
                apply(&format!("{namespace}/{name}"), Body::LocalQueue(Box::new(objects::local_queue(&name))));
            }
        }
        let rig = Rig::new(settings, cluster);
        let mut world = Self { rig, story: Story::new(), run_times: BTreeMap::new(), ends: BTreeMap::new() };
        world.settle();
        world
    }

    pub fn now(&self) -> Timestamp {
        self.rig.cluster.now
    }

    pub fn submit(&mut self, key: &str, workload: Workload, run_time: Duration) -> Uid {
        let uid = self.rig.cluster.create_workload(key, workload).expect("a new name").meta.uid;
        self.run_times.insert(uid, run_time);
        self.settle();
        uid
    }

    pub fn run_until(&mut self, until: Timestamp) {
        while self.now() < until {
            let ends = self.ends.values().map(|(at, _)| *at);
            self.rig.cluster.now = ends.chain(self.rig.lifecycle.next_wake()).fold(until, Timestamp::min);
            self.settle();
            while let Some((uid, (_, key))) = self.ends.iter().find(|(_, (at, _))| *at <= self.rig.cluster.now) {
                let (uid, key) = (*uid, key.clone());
                self.ends.remove(&uid);
                self.rig.cluster.set_condition(key, ConditionType::Finished, "Succeeded").expect("it exists");
                self.settle();
            }
        }
    }

    /// Victims stop together, once the lifecycle has nothing more to do.
    fn settle(&mut self) {
        loop {
            self.write_all();
            let (now, mut victims) = (self.now(), Vec::new());
            for (meta, workload) in self.rig.cluster.all::<Workload>() {
                let status = &workload.status;
                let Some(admission) = status.reservation().filter(|_| !status.is(ConditionType::Finished)) else {
                    continue;
                };
                if !self.ends.contains_key(&meta.uid) {
                    self.ends.insert(meta.uid, (now.plus(self.run_times[&meta.uid]), meta.into()));
                    self.story.push((now, meta.uid, Some(admission.pod_sets[0].flavors[0].1.clone())));
                }
                if status.is(ConditionType::Evicted) {
                    self.ends.remove(&meta.uid);
                    self.story.extend(status.is(ConditionType::Preempted).then_some((now, meta.uid, None)));
                    victims.push(Key::from(meta));
                }
            }
            if victims.is_empty() {
                return;
            }
            victims.iter().for_each(|key| self.release(key));
        }
    }

    /// Whoever gives the quota back also adds the run to the Workload's past ones.
    fn release(&mut self, key: &Key) {
        let now = self.now();
        let count_run = |Workload { status, .. }: &mut Workload| {
            let ran = status.when_true(ConditionType::Admitted).map_or(0, |it| now.since(it.since).as_secs());
            *status.past_execution_seconds.get_or_insert(0) += ran as i32;
        };
        self.rig.cluster.edit(key, count_run).expect("it exists");
        self.rig.cluster.step_foreign_workload(key);
    }

    /// As in a cluster, deciding is much quicker than writing.
    fn write_all(&mut self) {
        let (now, rig) = (self.now(), &mut self.rig);
        loop {
            rig.observe();
            if rig.lifecycle.next_wake().is_some_and(|at| at <= now) {
                continue;
            }
            let requests: Vec<_> = std::iter::from_fn(|| rig.lifecycle.next_request(now)).collect();
            if requests.is_empty() {
                return;
            }
            for request in requests {
                let outcome = rig.cluster.execute(&request);
                rig.lifecycle.resolve(request.ticket, outcome, now);
            }
        }
    }
}
