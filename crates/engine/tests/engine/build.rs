//! Short ways to write queues and workloads.

use kuota_engine::*;

pub fn quota(resource: &str, nominal: i128) -> ResourceQuota {
    ResourceQuota {
        resource: resource.into(),
        nominal: Amount::quota(nominal),
        borrowing_limit: Limit::Unlimited,
        lending_limit: Limit::Unlimited,
    }
}

pub fn group(flavors: &[(&str, &[ResourceQuota])]) -> ResourceGroup {
    ResourceGroup {
        resources: flavors[0].1.iter().map(|quota| quota.resource.clone()).collect(),
        flavors: flavors.iter().map(|&(name, it)| FlavorQuotas { flavor: name.into(), quotas: it.to_vec() }).collect(),
    }
}

/// Open to every namespace, with this much `cpu` in each flavor.
pub fn queue(cohort: Option<&str>, flavors: &[(&str, i128)]) -> QueueSpec {
    let quotas = |&(name, cpu): &(&str, i128)| FlavorQuotas { flavor: name.into(), quotas: vec![quota("cpu", cpu)] };
    QueueSpec {
        cohort: cohort.map(Name::from),
        resource_groups: vec![ResourceGroup {
            resources: vec!["cpu".into()],
            flavors: flavors.iter().map(quotas).collect(),
        }],
        namespace_selector: Some(Selector::default()),
        ..QueueSpec::default()
    }
}

pub fn preempting(within_queue: Victims, reclaim_within_cohort: Victims, spec: QueueSpec) -> QueueSpec {
    QueueSpec { preemption: PreemptionPolicy { within_queue, reclaim_within_cohort, ..spec.preemption }, ..spec }
}

pub fn fair_sharing() -> Policy {
    let strategies = vec![FairSharingStrategy::LessThanOrEqualToFinalShare, FairSharingStrategy::LessThanInitialShare];
    Policy { fair_sharing: Some(strategies), ..Policy::default() }
}

pub fn labels(pairs: &[(&str, &str)]) -> Labels {
    pairs.iter().map(|&(key, value)| (key.into(), value.into())).collect()
}

pub fn pod_set(name: &str, count: u32, requests: &[(&str, i128)]) -> PodSetShape {
    let mut requests: Vec<(Name, _)> = requests.iter().map(|&(name, it)| (name.into(), Amount::request(it))).collect();
    requests.sort();
    PodSetShape { name: name.into(), count, requests, ..PodSetShape::default() }
}

pub const LEVELS: [&str; 3] = ["block", "rack", HOSTNAME];

/// `b1r2h3` is in rack `b1r2` of block `b1`.
pub fn node(name: &str, cpu: i128) -> NodeSpec {
    let labels = labels(&[("block", &name[..2]), ("rack", &name[..4]), (HOSTNAME, name)]);
    let allocatable = vec![("cpu".into(), Amount::request(cpu)), ("pods".into(), Amount::request(110))];
    NodeSpec::new(labels, Vec::new(), allocatable, true)
}

/// The cluster stamps it with the time of its submission.
pub fn workload(queue: &str, priority: i32, pod_sets: Vec<PodSetShape>) -> Waiting {
    let (namespace, local_queue, queued_at) = ("team".into(), queue.into(), Timestamp::default());
    let standing =
        Standing { queue: queue.into(), namespace, local_queue, priority, queued_at, time_limit: TimeLimit::NONE };
    Waiting { standing, shape: Shared::new(Shape { pod_sets, ..Shape::default() }) }
}

pub fn job(queue: &str, priority: i32, cpu: i128) -> Waiting {
    workload(queue, priority, vec![pod_set("main", 1, &[("cpu", cpu)])])
}

pub fn charge(flavor: &str, resource: &str, amount: i128) -> Charge {
    Charge { flavor: flavor.into(), resource: resource.into(), amount: Amount::request(amount) }
}
