//! Random histories, with every decision and every state of rest put to the checker.

mod author;
mod policies;
mod racks;

use std::panic::{AssertUnwindSafe, catch_unwind};

use kuota_engine::*;
use rand::seq::SliceRandom;

use crate::cluster::{Cluster, State};
use author::Author;

/// `KUOTA_SEEDS` asks for another number of seeds.
fn for_each_seed(seeds: u64, test: impl Fn(&mut Author)) {
    let seeds = std::env::var("KUOTA_SEEDS").map_or(seeds, |text| text.parse().expect("a number of seeds"));
    for (author, kind) in [(Author::new as fn(u64) -> Author, "without"), (Author::with_nodes, "with")] {
        let fails = |&seed: &u64| catch_unwind(AssertUnwindSafe(|| test(&mut author(seed)))).is_err();
        let failed: Vec<u64> = (0..seeds).filter(fails).take(10).collect();
        assert!(failed.is_empty(), "fails {kind} nodes, with seeds {failed:?}");
    }
}

/// Some events find the engine at rest, and some in the middle of its rounds.
fn history(author: &mut Author, at_rest: impl Fn(&mut Cluster)) -> Cluster {
    let mut cluster = author.cluster();
    for _ in 0..40 {
        author.act(&mut cluster);
        if author.chance(0.7) {
            at_rest(&mut cluster);
        } else {
            (0..author.pick(&[0, 1, 2, 3])).for_each(|_| drop(cluster.round()));
        }
    }
    cluster
}

/// A new engine that hears of the stored objects in a random order.
fn rebuilt(stored: &Cluster, author: &mut Author) -> Cluster {
    type Call<'a> = Box<dyn Fn(&mut Cluster) + 'a>;
    let mut calls: Vec<Call> = Vec::new();
    for (name, spec) in &stored.flavors {
        calls.push(Box::new(|cluster| cluster.set_flavor(name, spec.clone())));
    }
    for (name, levels) in &stored.nodes.topologies {
        calls.push(Box::new(|cluster| cluster.set_topology(name, levels.clone())));
    }
    for (name, node) in &stored.nodes.specs {
        calls.push(Box::new(|cluster| cluster.set_node(name, node.clone())));
    }
    for (name, taken) in &stored.nodes.other_pods {
        calls.push(Box::new(|cluster| cluster.set_other_pods(name, taken.clone())));
    }
    for (name, spec) in &stored.cohorts {
        calls.push(Box::new(|cluster| cluster.set_cohort(name, spec.clone())));
    }
    for (name, (spec, active)) in &stored.queues {
        calls.push(Box::new(|cluster| cluster.set_queue(name, spec.clone(), *active)));
    }
    for (name, labels) in &stored.namespaces {
        calls.push(Box::new(|cluster| cluster.set_namespace(name, labels.clone())));
    }
    for (name, usage) in &stored.usage {
        calls.push(Box::new(|cluster| cluster.set_usage(name, *usage)));
    }
    for uid in stored.jobs.keys() {
        calls.push(Box::new(|cluster| cluster.echo(*uid)));
    }
    calls.shuffle(&mut author.random);
    let mut cluster = Cluster { engine: Engine::new(stored.policy.clone()), ..stored.clone() };
    for job in cluster.jobs.values_mut() {
        if let State::Waiting { told } = &mut job.state {
            *told = None;
        }
    }
    calls.iter().for_each(|call| call(&mut cluster));
    cluster
}

fn holdings(cluster: &Cluster) -> Vec<(Uid, Holding)> {
    cluster.jobs.iter().filter_map(|(&uid, job)| Some((uid, job.holding()?))).collect()
}

fn shares(cluster: &Cluster) -> Vec<i64> {
    let queues = cluster.queues.keys().map(|name| cluster.engine.weighted_share_of_queue(name));
    queues.chain(cluster.cohorts.keys().map(|name| cluster.engine.weighted_share_of_cohort(name))).collect()
}

#[test]
fn limits_hold_victims_are_needed_and_nothing_waits_without_cause() {
    for_each_seed(150, |author| {
        history(author, |cluster| {
            cluster.settle_for_good();
            cluster.check_at_rest();
        });
    });
}

#[test]
fn every_finite_set_of_jobs_settles_and_then_drains() {
    for_each_seed(150, |author| {
        let mut cluster = history(author, |cluster| drop(cluster.settle()));
        loop {
            cluster.settle_with_releases(|evicted| author.pick(evicted));
            let Some(&(uid, _)) = holdings(&cluster).first() else { break };
            cluster.remove(uid);
        }
        cluster.check_at_rest();
    });
}

#[test]
fn a_rebuilt_engine_has_the_same_usage_and_admissions() {
    for_each_seed(150, |author| {
        let mut cluster = history(author, |cluster| drop(cluster.settle()));
        cluster.settle_with_releases(|evicted| author.pick(evicted));
        cluster.check_at_rest();

        let mut again = rebuilt(&cluster, author);
        assert_eq!(shares(&again), shares(&cluster));
        again.settle_for_good();
        again.check_at_rest();
        // A preemptor that had to give up has a history that is not stored.
        if cluster.preemptions.values().any(|&count| count > 32) {
            return;
        }
        assert!(holdings(&again) == holdings(&cluster), "the rebuilt engine decided something");
        assert_eq!(shares(&again), shares(&cluster));
    });
}

#[test]
fn the_order_of_arrival_changes_no_decision() {
    for_each_seed(100, |author| {
        let mut stored = history(author, |cluster| drop(cluster.settle()));
        (0..12).for_each(|_| _ = stored.submit(author.workload()));
        let [first, second] = [(); 2].map(|()| {
            let mut cluster = rebuilt(&stored, author);
            cluster.settle();
            cluster.jobs.into_values().map(|job| job.state).collect::<Vec<_>>()
        });
        assert!(first == second);
    });
}

#[test]
fn repeating_what_the_engine_knows_leaves_it_at_rest() {
    for_each_seed(30, |author| {
        let mut cluster = history(author, |cluster| drop(cluster.settle()));
        cluster.settle();
        let stored = cluster.clone();
        stored.flavors.into_iter().for_each(|(name, spec)| cluster.set_flavor(&name, spec));
        stored.cohorts.into_iter().for_each(|(name, spec)| cluster.set_cohort(&name, spec));
        stored.queues.into_iter().for_each(|(name, (spec, active))| cluster.set_queue(&name, spec, active));
        stored.namespaces.into_iter().for_each(|(name, labels)| cluster.set_namespace(&name, labels));
        stored.usage.into_iter().for_each(|(name, usage)| cluster.set_usage(&name, usage));
        stored.nodes.topologies.into_iter().for_each(|(name, levels)| cluster.set_topology(&name, levels));
        stored.nodes.specs.into_iter().for_each(|(name, node)| cluster.set_node(&name, node));
        stored.nodes.other_pods.into_iter().for_each(|(name, taken)| cluster.set_other_pods(&name, taken));
        stored.jobs.into_keys().for_each(|uid| cluster.echo(uid));
        cluster.remove(Uid::new(u128::MAX));
        cluster.remove_queue("absent");
        cluster.remove_cohort("absent");
        cluster.engine.remove_flavor("absent");
        cluster.engine.remove_namespace("absent");
        cluster.engine.set_admissions(Admissions::Open);
        assert!(cluster.engine.is_at_rest());
    });
}

#[test]
fn admissions_one_at_a_time_miss_nobody() {
    for_each_seed(60, |author| {
        let mut cluster = history(author, |cluster| {
            let before = holdings(cluster).len();
            cluster.engine.set_admissions(Admissions::One);
            cluster.settle();
            assert!(holdings(cluster).len() <= before + 1);
            cluster.engine.set_admissions(Admissions::Paused);
        });
        loop {
            let before = holdings(&cluster).len();
            cluster.engine.set_admissions(Admissions::One);
            cluster.settle_for_good();
            if holdings(&cluster).len() == before {
                break cluster.check_at_rest();
            }
        }
    });
}
