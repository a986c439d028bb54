//! The settings, the queues and the rates of faults that a seed stands for.

use kuota_engine::{
    Amount, BorrowWithinCohort, CohortSpec, FairSharingStrategy, FlavorPreference, FlavorSearch, FlavorSpec,
    Fungibility, Limit, Operator, Policy, PreemptionPolicy, QueueingStrategy, Requirement, ResourceGroup, Selector,
    Timestamp, Toleration, Victims,
};
use kuota_lifecycle::record::{Body, Check, CheckRule, ClusterQueue, Cohort, Flavor};
use kuota_lifecycle::{PodsReadySettings, Settings, UsageHistorySettings};

use super::dice::Dice;
use crate::cluster::Cluster;
use crate::cluster::objects::{self, labels};

pub(super) const NAMESPACES: [&str; 2] = ["red", "blue"];
/// Each is a ClusterQueue, and a LocalQueue for it in every namespace.
pub(super) const QUEUES: [&str; 3] = ["one", "two", "three"];
pub(super) const COHORTS: [&str; 2] = ["root", "branch"];
pub(super) const FLAVORS: [&str; 2] = ["spot", "fixed"];
pub(super) const CHECKS: [&str; 2] = ["budget", "capacity"];
pub(super) const CLASSES: [&str; 3] = ["low", "middle", "high"];
pub(super) const GPU: &str = "example.org/gpu";

/// Chances in percent, and delays in milliseconds. Each fault is off in some runs, so that none hides another.
#[derive(Clone, Copy, Debug)]
pub(super) struct Weather {
    pub busy: u32,
    pub refused: u32,
    pub unknown: u32,
    pub conflict: u32,
    pub stall: u32,
    pub relist: u32,
    pub crash: u32,
    pub latency: u32,
    pub most_in_flight: usize,
}

impl Weather {
    pub const CALM: Self = Self {
        busy: 0,
        refused: 0,
        unknown: 0,
        conflict: 0,
        stall: 0,
        relist: 0,
        crash: 0,
        latency: 5,
        most_in_flight: 8,
    };

    pub fn new(dice: &mut Dice) -> Self {
        Self {
            busy: dice.one_of([0, 3, 15]),
            refused: dice.one_of([0, 0, 3]),
            unknown: dice.one_of([0, 5, 25]),
            conflict: dice.one_of([0, 3, 10]),
            stall: dice.one_of([0, 15, 40]),
            relist: dice.one_of([0, 10, 30]),
            crash: dice.one_of([0, 2, 6]),
            latency: dice.one_of([5, 50, 400]),
            most_in_flight: dice.one_of([1, 4, 32]),
        }
    }
}

pub(super) fn settings(dice: &mut Dice) -> Settings {
    use FairSharingStrategy::{LessThanInitialShare as Initial, LessThanOrEqualToFinalShare as Final};
    let unless_opted_out = Requirement { key: "opt-out".into(), operator: Operator::DoesNotExist, values: Vec::new() };
    Settings {
        policy: Policy {
            fair_sharing: dice.maybe(35, |dice| dice.one_of([vec![Final, Initial], vec![Final], vec![Initial]])),
            ..Policy::default()
        },
        manage_jobs_without_queue_name: dice.percent(15),
        managed_namespaces: Selector(vec![unless_opted_out]),
        pods_ready: dice.maybe(70, |dice| PodsReadySettings {
            timeout: dice.seconds(4..=15),
            recovery_timeout: dice.maybe(70, |dice| dice.seconds(2..=6)),
            block_admission: dice.percent(30),
            requeue_at_back: dice.percent(50),
            retry_limit: dice.maybe(60, |dice| dice.number(0..=2)),
            backoff_base: dice.seconds(1..=3),
            backoff_max: dice.seconds(3..=10),
        }),
        usage_history: dice.maybe(20, |dice| UsageHistorySettings {
            half_life: dice.seconds(2..=5),
            sampling_interval: dice.seconds(4..=8),
            weights: Default::default(),
        }),
        keep_finished_for: dice.maybe(40, |dice| dice.seconds(0..=20)),
        keep_deactivated_for: dice.maybe(40, |dice| dice.seconds(0..=20)),
        ..Settings::default()
    }
}

pub(super) fn cluster(dice: &mut Dice) -> Cluster {
    let mut cluster = Cluster::new(Timestamp::from_seconds(1_800_000_000), 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835);
    let mut objects = Vec::new();
    for namespace in NAMESPACES {
        objects.push((namespace.to_owned(), Body::Namespace(labels(&[("team", namespace)]))));
        objects.extend(QUEUES.map(|queue| (format!("{namespace}/{queue}"), local_queue(queue))));
    }
    objects.extend(FLAVORS.map(|name| (name.to_owned(), flavor(name, None))));
    objects.extend(CHECKS.map(|name| (name.to_owned(), check())));
    objects.extend(CLASSES.iter().zip(1..).map(|(name, value)| (name.to_string(), Body::WorkloadPriorityClass(value))));
    objects.extend(QUEUES.map(|name| (name.to_owned(), Body::ClusterQueue(Box::new(cluster_queue(dice))))));
    objects.extend(COHORTS.iter().filter_map(|name| Some((name.to_string(), dice.maybe(60, |d| cohort(d, name))?))));
    for (key, body) in objects {
        cluster.apply(key.as_str(), body).expect("each name is used once");
    }
    super::autoscaler::configure(&mut cluster, dice);
    cluster
}

pub(super) fn local_queue(name: &str) -> Body {
    Body::LocalQueue(Box::new(objects::local_queue(name)))
}

pub(super) fn flavor(name: &str, topology: Option<&str>) -> Body {
    let toleration = Toleration { key: name.into(), operator: "Exists".into(), ..Toleration::default() };
    let tolerations = Vec::from_iter((name == "spot").then_some(toleration));
    let (node_labels, topology) = (labels(&[("pool", name)]), topology.map(Into::into));
    let spec = FlavorSpec { node_labels, tolerations, topology, ..FlavorSpec::default() };
    Body::Flavor(Box::new(Flavor { spec }))
}

pub(super) fn check() -> Body {
    Body::Check(Check { controller: "example.org/checks".into(), active: true, ..Check::default() })
}

pub(super) fn cohort(dice: &mut Dice, name: &str) -> Body {
    let [root, branch] = COHORTS;
    // Now and then the two are each other's parents.
    let parent = if name == root { dice.maybe(3, |_| branch.into()) } else { dice.maybe(80, |_| root.into()) };
    let resource_groups = Vec::from_iter(dice.maybe(40, |dice| quotas(dice, parent.is_some())));
    let spec = CohortSpec { parent, resource_groups, weight: dice.one_of([1.0, 2.0]) };
    Body::Cohort(Box::new(Cohort { spec, weighted_share: None }))
}

pub(super) fn cluster_queue(dice: &mut Dice) -> ClusterQueue {
    let cohort = dice.maybe(80, |dice| dice.one_of(COHORTS).into());
    let mut queue = objects::cluster_queue(quotas(dice, cohort.is_some()));
    let flavors: Vec<_> = queue.flavors().cloned().collect();
    for check in CHECKS.into_iter().chain([super::autoscaler::NODES]) {
        let on_flavors = Vec::from_iter(dice.pick(flavors.iter().cloned()).filter(|_| dice.percent(40)));
        queue.checks.extend(dice.maybe(20, |_| CheckRule { check: check.into(), on_flavors }));
    }
    let spec = &mut queue.spec;
    spec.cohort = cohort;
    spec.strategy = if dice.percent(20) { QueueingStrategy::StrictFifo } else { QueueingStrategy::BestEffortFifo };
    spec.weight = dice.one_of([1.0, 1.0, 0.5, 3.0]);
    spec.orders_by_usage = dice.percent(50);
    if dice.percent(10) {
        let team = Requirement { key: "team".into(), operator: Operator::In, values: vec![NAMESPACES[0].into()] };
        spec.namespace_selector = Some(Selector(vec![team]));
    }
    let reclaim_within_cohort = dice.one_of([Victims::Never, Victims::LowerPriority, Victims::Any]);
    let borrows = reclaim_within_cohort != Victims::Never && dice.percent(30);
    spec.preemption = PreemptionPolicy {
        within_queue: dice.one_of([Victims::Never, Victims::LowerPriority, Victims::LowerOrNewerEqualPriority]),
        reclaim_within_cohort,
        borrow_within_cohort: match borrows {
            true => BorrowWithinCohort::LowerPriority { max_priority: dice.maybe(50, |_| 1) },
            false => BorrowWithinCohort::Never,
        },
    };
    let searches = [FlavorSearch::MayStop, FlavorSearch::TryNext];
    spec.fungibility = Fungibility {
        when_can_borrow: dice.one_of(searches),
        when_can_preempt: dice.one_of(searches),
        preference: FlavorPreference::default(),
    };
    queue
}

fn quotas(dice: &mut Dice, has_parent: bool) -> ResourceGroup {
    let flavors = &FLAVORS[..dice.one_of([1, 1, 2])];
    let mut group = objects::resource_group(flavors, &[("cpu", 0), (GPU, 0)]);
    for quota in group.flavors.iter_mut().flat_map(|flavor| &mut flavor.quotas) {
        let scale = if quota.resource == "cpu" { 1000 } else { 1 };
        let amount = |count: u32| Amount::quota(i128::from(count) * scale);
        let nominal = dice.number(0..=4);
        quota.nominal = amount(nominal);
        if has_parent && dice.percent(25) {
            quota.borrowing_limit = Limit::AtMost(amount(dice.number(0..=3)));
        }
        if has_parent && dice.percent(25) {
            quota.lending_limit = Limit::AtMost(amount(dice.number(0..=nominal)));
        }
    }
    group
}
