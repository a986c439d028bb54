//! Invents layouts and events from a seed.

use kuota_engine::*;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::build::{fair_sharing, labels, pod_set, quota, workload};
use crate::cluster::Cluster;

const COHORTS: [&str; 4] = ["root", "left", "right", "deep"];
const QUEUES: [&str; 4] = ["q0", "q1", "q2", "q3"];
const NAMESPACES: [&str; 3] = ["team", "team", "guests"];

pub struct Author {
    pub random: ChaCha8Rng,
    /// The resources and the flavors of each resource group.
    pub groups: Vec<(Vec<&'static str>, Vec<&'static str>)>,
    queues: usize,
    /// Of the one topology, if there is any.
    pub levels: &'static [&'static str],
    /// Queues get minimum run times.
    pub guarantees: bool,
}

impl Author {
    pub fn new(seed: u64) -> Self {
        let mut author = Self {
            random: ChaCha8Rng::seed_from_u64(seed),
            groups: Vec::new(),
            queues: 0,
            levels: &[],
            guarantees: false,
        };
        let resources = author.pick(&[&["cpu"][..], &["cpu"], &["cpu", "memory"], &["cpu", "pods"]]).to_vec();
        let flavors = ["pool0", "pool1", "pool2"][..author.pick(&[1, 1, 2, 2, 3])].to_vec();
        author.groups.push((resources, flavors));
        if author.chance(0.25) {
            author.groups.push((vec!["gpu"], vec!["card0", "card1"]));
        }
        author.queues = author.pick(&[1, 2, 3, 3, 4]);
        author
    }

    pub fn chance(&mut self, share: f64) -> bool {
        self.random.random_bool(share)
    }

    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        *options.choose(&mut self.random).expect("something to pick")
    }

    pub fn cluster(&mut self) -> Cluster {
        let mut policy = if self.chance(0.5) { fair_sharing() } else { Policy::default() };
        if let Some(strategies) = &mut policy.fair_sharing
            && self.chance(0.3)
        {
            strategies.remove(self.pick(&[0, 1]));
        }
        let mut cluster = Cluster::new(policy);
        if !self.levels.is_empty() {
            self.lay_out(&mut cluster);
        }
        for flavor in self.groups.clone().into_iter().flat_map(|(_, flavors)| flavors) {
            cluster.set_flavor(flavor, self.flavor(flavor));
        }
        if self.chance(0.5) {
            for (name, parent) in COHORTS.into_iter().zip([None, Some("root"), Some("root"), Some("left")]) {
                cluster.set_cohort(name, self.cohort(parent));
            }
        }
        for name in &QUEUES[..self.queues] {
            cluster.set_queue(name, self.queue(&cluster), true);
        }
        cluster.set_namespace("team", labels(&[("member", "yes")]));
        cluster
    }

    fn flavor(&mut self, name: &str) -> FlavorSpec {
        let taint = Taint { key: "special".into(), value: "".into(), effect: "NoSchedule".into() };
        let taints = if self.chance(0.12) { vec![taint] } else { Vec::new() };
        let plain = FlavorSpec { node_labels: labels(&[(&name[..4], name)]), taints, ..FlavorSpec::default() };
        if self.levels.is_empty() { plain } else { self.placing_flavor(name, plain) }
    }

    fn quotas(&mut self, sizes: &[i128], limits: bool) -> Vec<ResourceGroup> {
        let mut groups = Vec::new();
        for (resources, flavors) in self.groups.clone() {
            let mut quota = |resource: &&str| {
                let (mut quota, nominal) = (quota(resource, 0), self.pick(sizes));
                quota.nominal = Amount::quota(nominal);
                if limits && self.chance(0.22) {
                    quota.borrowing_limit = Limit::AtMost(Amount::quota(self.random.random_range(0..12)));
                }
                if limits && self.chance(0.18) {
                    quota.lending_limit = Limit::AtMost(Amount::quota(self.random.random_range(0..=nominal)));
                }
                quota
            };
            let flavor =
                |name: &str| FlavorQuotas { flavor: name.into(), quotas: resources.iter().map(&mut quota).collect() };
            let flavors = flavors.into_iter().map(flavor).collect();
            groups.push(ResourceGroup { resources: resources.into_iter().map(Name::from).collect(), flavors });
        }
        groups
    }

    fn weight(&mut self) -> f64 {
        self.pick(&[1.0, 1.0, 1.0, 1.0, 0.0, 0.5, 2.0, 3.0])
    }

    fn cohort(&mut self, parent: Option<&str>) -> CohortSpec {
        let resource_groups = if self.chance(0.45) { self.quotas(&[0, 0, 4, 8], parent.is_some()) } else { Vec::new() };
        CohortSpec { parent: parent.map(Name::from), resource_groups, weight: self.weight() }
    }

    fn queue(&mut self, cluster: &Cluster) -> QueueSpec {
        use {FlavorPreference::*, FlavorSearch::*, Victims::*};
        let cohort = if cluster.cohorts.is_empty() { "root" } else { self.pick(&COHORTS) };
        let cohort = self.chance(0.92).then(|| cohort.into());
        let members = Requirement { key: "member".into(), operator: Operator::In, values: vec!["yes".into()] };
        let (when_can_borrow, when_can_preempt) = (self.pick(&[MayStop, TryNext]), self.pick(&[MayStop, TryNext]));
        let prefers = (when_can_borrow, when_can_preempt) == (TryNext, TryNext) && self.chance(0.5);
        let preference = if prefers { PreemptionOverBorrowing } else { BorrowingOverPreemption };
        let reclaim_within_cohort = self.pick(&[Never, LowerPriority, Any, Any, Any]);
        let strict = self.chance(0.18);
        QueueSpec {
            resource_groups: self.quotas(&[0, 4, 6, 8, 8, 12, 16], cohort.is_some()),
            cohort,
            strategy: if strict { QueueingStrategy::StrictFifo } else { QueueingStrategy::BestEffortFifo },
            namespace_selector: Some(Selector(if self.chance(0.2) { vec![members] } else { Vec::new() })),
            fungibility: Fungibility { when_can_borrow, when_can_preempt, preference },
            preemption: PreemptionPolicy {
                within_queue: self.pick(&[Never, LowerPriority, LowerPriority, LowerOrNewerEqualPriority]),
                reclaim_within_cohort,
                borrow_within_cohort: match reclaim_within_cohort != Never && self.chance(0.3) {
                    true => BorrowWithinCohort::LowerPriority { max_priority: self.pick(&[None, Some(20), Some(50)]) },
                    false => BorrowWithinCohort::Never,
                },
            },
            weight: self.weight(),
            orders_by_usage: self.chance(0.15),
            placed_late: Vec::new(),
            rules: if self.guarantees { self.rules() } else { Rules::default() },
        }
    }

    fn rules(&mut self) -> Rules {
        let [safe_within_queue, safe_from_reclaim] =
            [(); 2].map(|()| std::time::Duration::from_secs(self.pick(&[0, 3, 10, 40])));
        Rules { safe_within_queue, safe_from_reclaim, ..Rules::default() }
    }

    fn pod_set(&mut self, name: &str) -> PodSetShape {
        let mut requests = vec![("cpu", self.pick(&[0, 1, 2, 2, 2, 4, 4, 6]))];
        for resource in ["memory", "gpu"] {
            let covered = self.groups.iter().any(|(resources, _)| resources.contains(&resource));
            if self.chance(if covered { 0.7 } else { 0.01 }) {
                requests.push((resource, self.pick(&[1, 2, 3])));
            }
        }
        let mut pod_set = pod_set(name, self.pick(&[0, 1, 1, 1, 1, 1, 2, 2, 2, 3, 4]), &requests);
        if self.chance(0.3) {
            let toleration = Toleration { key: "special".into(), operator: "Exists".into(), ..Toleration::default() };
            pod_set.constraints.tolerations.push(toleration);
        }
        if self.chance(0.12) {
            pod_set.constraints.node_selector = labels(&[("pool", self.pick(&["pool0", "pool1"]))]);
        }
        pod_set
    }

    pub fn workload(&mut self) -> Waiting {
        let mut pod_sets = vec![self.pod_set("workers")];
        if pod_sets[0].count > 1 && self.chance(0.2) {
            pod_sets[0].min_count = Some(1);
        }
        if self.chance(0.15) {
            pod_sets.insert(0, self.pod_set("leader"));
        }
        if !self.levels.is_empty() {
            self.ask_for_topology(&mut pod_sets);
        }
        let priority = if self.chance(0.4) { self.pick(&[0, 50]) } else { self.random.random_range(-5..100) };
        let mut waiting = workload(self.pick(&QUEUES[..self.queues]), priority, pod_sets);
        waiting.standing.namespace = self.pick(&NAMESPACES).into();
        waiting
    }

    /// Makes one call, or a burst of submissions, and decides nothing.
    pub fn act(&mut self, cluster: &mut Cluster) {
        cluster.tick();
        let (uids, evicted): (Vec<Uid>, _) = (cluster.jobs.keys().copied().collect(), cluster.evicted());
        let queue = self.pick(&QUEUES[..self.queues]);
        match self.random.random_range(0..100) {
            _ if !evicted.is_empty() && self.chance(0.6) => cluster.release(self.pick(&evicted)),
            85.. if !self.levels.is_empty() => self.disturb_nodes(cluster),
            0..20 if uids.len() > 4 => drop(cluster.remove(self.pick(&uids))),
            20..23 => cluster.set_queue(queue, self.queue(cluster), self.chance(0.8)),
            23 => cluster.remove_queue(queue),
            24 => {
                // Now and then the new parent closes a cycle.
                let parent = self.chance(0.8).then(|| self.pick(&COHORTS));
                cluster.set_cohort(self.pick(&COHORTS), self.cohort(parent));
            }
            25 => cluster.remove_cohort(self.pick(&COHORTS)),
            26 => cluster.set_flavor("pool0", self.flavor("pool0")),
            27 => cluster.set_namespace(self.pick(&NAMESPACES), labels(&[("member", self.pick(&["yes", "no"]))])),
            28..30 => cluster.set_usage(queue, self.pick(&[0.0, 2.5])),
            30..33 if !uids.is_empty() => {
                let uid = self.pick(&uids);
                if let Some(job) = cluster.jobs.get_mut(&uid) {
                    job.waiting.standing.priority = self.pick(&[0, 30, 70]);
                }
                cluster.echo(uid);
            }
            33 if !uids.is_empty() => cluster.evict(self.pick(&uids)),
            34 if uids.len() < 20 => (0..40).for_each(|_| _ = cluster.submit(self.workload())),
            35..47 => self.resize(cluster),
            _ => _ = cluster.submit(self.workload()),
        }
    }

    /// Gives a running workload a successor, or finishes one whose successor has quota.
    fn resize(&mut self, cluster: &mut Cluster) {
        let stands_alone = |uid: &Uid| cluster.is_running(*uid) && cluster.jobs[uid].waiting.shape.replaces.is_none();
        let running: Vec<Uid> = cluster.jobs.keys().copied().filter(stands_alone).collect();
        let Some(&uid) = running.choose(&mut self.random) else { return };
        match cluster.successor(uid) {
            Some(successor) if cluster.is_running(successor) => drop(cluster.remove(uid)),
            Some(_) => {}
            None => {
                let held = cluster.assignment(uid).pod_sets.iter();
                let counts: Vec<u32> =
                    held.map(|it| it.count.saturating_add_signed(self.pick(&[-1, 0, 1, 1, 2]))).collect();
                let mut slice = cluster.resized(uid, &counts);
                slice.standing.priority += self.pick(&[0, 0, 40]);
                cluster.submit(slice);
            }
        }
    }
}
