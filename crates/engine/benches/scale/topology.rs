//! What it takes to place a large gang among many nodes, and to hold those nodes.

use std::time::Duration;

use kuota_engine::*;

use crate::Size;
use crate::cluster::settle;
use crate::meter::{mean_micros, resident_bytes, timed};
use crate::report::Report;

pub const MEMORY_CASE: &str = "nodes";
const LEVELS: [&str; 3] = ["example.com/block", "example.com/rack", HOSTNAME];
const NODES_IN_RACK: usize = 20;
const RACKS_IN_BLOCK: usize = 25;
const GPU: &str = "example.com/gpu";

fn nodes(size: Size) -> usize {
    size.pick(10_000, 1_000)
}

fn amounts(cpu: i128, memory: i128, gpus: i128) -> Amounts {
    [("cpu", cpu * 1000), (GPU, gpus), ("memory", memory)].map(|(name, it)| (name.into(), Amount::request(it))).into()
}

/// As a cloud's are: with some thirty labels, and memory that differs from node to node.
fn add_node(engine: &mut Engine, number: usize) {
    let (name, rack) = (Name::from(format!("gpu-pool-a3-highgpu-{number:05}")), number / NODES_IN_RACK);
    let common = (0..26).map(|at| (format!("example.com/feature-{at}"), "true".to_owned()));
    let path = [format!("b{}", rack / RACKS_IN_BLOCK), format!("r{rack}"), name.to_string()];
    let labels = common.chain(LEVELS.map(String::from).into_iter().zip(path));
    let mut allocatable = amounts(208, (1800 << 30) - (number as i128 % 97) * 4096, 8);
    allocatable.extend([("ephemeral-storage".into(), Amount::request(1 << 40)), ("pods".into(), Amount::request(110))]);
    let labels = labels.map(|(key, value)| (key.into(), value.into())).collect();
    engine.set_node(&name, NodeSpec::new(labels, Vec::new(), allocatable, true));
    let mut daemons = amounts(2, 4 << 30, (number * 7919 % 13 / 10) as i128);
    daemons.push(("pods".into(), Amount::request(6)));
    engine.set_other_pods(&name, daemons);
}

fn engine(nodes: usize) -> Engine {
    let mut engine = Engine::new(Policy::default());
    let quota = |(resource, _)| ResourceQuota {
        resource,
        nominal: Amount::quota(1 << 60),
        borrowing_limit: Limit::Unlimited,
        lending_limit: Limit::Unlimited,
    };
    let quotas: Vec<_> = amounts(0, 0, 0).into_iter().map(quota).collect();
    let resources = quotas.iter().map(|quota| quota.resource.clone()).collect();
    let spec = QueueSpec {
        resource_groups: vec![ResourceGroup {
            resources,
            flavors: vec![FlavorQuotas { flavor: "gpu".into(), quotas }],
        }],
        namespace_selector: Some(Selector::default()),
        preemption: PreemptionPolicy { within_queue: Victims::LowerPriority, ..PreemptionPolicy::default() },
        ..QueueSpec::default()
    };
    engine.set_queue("q".into(), spec, true);
    engine.set_topology(&"dc".into(), LEVELS.map(Name::from).into());
    engine.set_flavor("gpu".into(), FlavorSpec { topology: Some("dc".into()), ..FlavorSpec::default() });
    (0..nodes).for_each(|number| add_node(&mut engine, number));
    engine
}

/// No two serial numbers give the same pod, so no placement finds its nodes counted already.
fn gang(serial: usize, (count, priority): (u32, i32), request: &TopologyRequest) -> Waiting {
    let (requests, topology) = (amounts(16, (128 << 30) + serial as i128, 2), Some(request.clone()));
    let mut set = PodSetShape { name: "main".into(), count, requests, topology, ..PodSetShape::default() };
    set.constraints.node_selector.insert("example.com/feature-7".into(), "true".into());
    let (namespace, local_queue, queued_at) = ("team".into(), "q".into(), Timestamp::from_seconds(serial as i64));
    let standing =
        Standing { queue: "q".into(), namespace, local_queue, priority, queued_at, time_limit: Default::default() };
    Waiting { standing, shape: Shared::new(Shape { pod_sets: vec![set], ..Shape::default() }) }
}

/// From its arrival until the engine rests. Also returns the first decision.
fn submit(engine: &mut Engine, serial: usize, waiting: Waiting) -> (Duration, Option<Decision>) {
    let mut decisions = Vec::new();
    let time = timed(|| {
        engine.enqueue(Uid::new(serial as u128), waiting);
        settle(engine, Timestamp::default(), |decision| decisions.push(decision));
    });
    (time, decisions.into_iter().next())
}

fn placed_pods(decision: Option<Decision>) -> Option<u32> {
    let Decision::Reserve { assignment, .. } = decision? else { return None };
    Some(assignment.pod_sets[0].siting.occupancy()?.placement.pods())
}

fn cases() -> [(&'static str, TopologyRequest); 4] {
    let slices = [(LEVELS[1], 64), (HOSTNAME, 4)].map(|(level, size)| Slicing { level: level.into(), size }).into();
    let plain = |span| TopologyRequest { span, slices: Vec::new() };
    [
        ("required", plain(Span::Required(LEVELS[0].into()))),
        ("preferred", plain(Span::Preferred(LEVELS[1].into()))),
        ("unconstrained", plain(Span::Unconstrained)),
        ("slices", TopologyRequest { span: Span::Preferred(LEVELS[0].into()), slices }),
    ]
}

pub fn run(report: &mut Report, size: Size) {
    let (nodes, trials) = (nodes(size), size.pick(200, 4));
    report.table(format!("Placing 1,024 pods among {nodes} nodes"), &[("mean", "us"), ("longest", "us")]);
    let mut row = |name: &str, measure: &dyn Fn() -> Vec<Duration>| {
        if report.wants(name) {
            let times = measure();
            let longest = times.iter().max().copied().unwrap_or_default();
            report.row(name, &[mean_micros(times.iter().sum(), times.len()), mean_micros(longest, 1)]);
        }
    };
    for (name, request) in cases() {
        row(&format!("topology.{name}"), &|| placements(nodes, trials, &request, false));
    }
    row("topology.after_new_node", &|| placements(nodes, trials, &cases()[0].1, true));
    row("topology.preempting", &|| preemptions(nodes, trials.div_ceil(10)));
}

/// Earlier gangs stay until they fill a quarter of the nodes.
fn placements(nodes: usize, trials: usize, request: &TopologyRequest, nodes_join: bool) -> Vec<Duration> {
    let (mut engine, running) = (engine(nodes), (nodes / 1024).max(1));
    let place = |serial: usize| {
        engine.remove(Uid::new(serial.wrapping_sub(running) as u128));
        if nodes_join {
            add_node(&mut engine, nodes + serial);
        }
        let (time, decision) = submit(&mut engine, serial, gang(serial, (1024, 0), request));
        assert_eq!(placed_pods(decision), Some(1024));
        time
    };
    // The first also lays the nodes out, as one after a new node does.
    (0..=trials).map(place).skip(1).collect()
}

/// The nodes are full of gangs of 64 pods, enough of which must leave one block.
fn preemptions(nodes: usize, trials: usize) -> Vec<Duration> {
    let (mut full, [(_, required), (_, preferred), ..]) = (engine(nodes), cases());
    let small = gang(0, (64, 0), &preferred);
    let serial = (0..).find(|&serial| placed_pods(submit(&mut full, serial, small.clone()).1).is_none()).unwrap_or(0);
    let preempt = |serial: usize| {
        let (time, decision) = submit(&mut full.clone(), serial, gang(serial, (1024, 1), &required));
        assert!(matches!(decision, Some(Decision::Preempt { victims, .. }) if victims.len() >= 8));
        time
    };
    (serial + 1..=serial + trials).map(preempt).collect()
}

/// With everything that the engine keeps for a node once gangs of many kinds have been placed.
pub fn measure_memory(size: Size) {
    let before = resident_bytes();
    let mut engine = engine(nodes(size));
    for serial in 0..16 {
        assert_eq!(placed_pods(submit(&mut engine, serial, gang(serial, (64, 0), &cases()[0].1)).1), Some(64));
    }
    println!("{}", (resident_bytes() - before) / engine.node_count() as f64);
}
