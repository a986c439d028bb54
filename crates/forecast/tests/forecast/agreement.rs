//! On random queues and jobs, a forecast tells the same story as the lifecycle.

use std::ops::ControlFlow;
use std::time::Duration;

use kuota_engine::{FairSharingStrategy, QueueingStrategy, Timestamp, Victims};
use kuota_forecast::{Change, Ending, Forecast, Halt, Happening, Submission};
use kuota_lifecycle::record::{ClusterQueue, Stored, Workload};
use kuota_lifecycle::{Settings, UsageHistorySettings};
use kuota_simulator::cluster::objects::{cluster_queue, resource_group};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::world::{FLAVORS, Story, World, workload};

const QUEUES: usize = 3;
const JOBS: usize = 30;

fn settings(dice: &mut ChaCha8Rng) -> Settings {
    let mut settings = Settings::default();
    settings.policy.fair_sharing = dice.random_bool(0.3).then(|| vec![FairSharingStrategy::LessThanInitialShare]);
    settings.usage_history = dice.random_bool(0.4).then(|| UsageHistorySettings {
        half_life: Duration::from_secs(600),
        sampling_interval: Duration::from_secs(97),
        weights: Default::default(),
    });
    settings
}

fn queue(dice: &mut ChaCha8Rng) -> ClusterQueue {
    let flavors = &FLAVORS[..dice.random_range(1..=2)];
    let mut queue = cluster_queue(resource_group(flavors, &[("cpu", dice.random_range(3..7) * 1000)]));
    let spec = &mut queue.spec;
    spec.cohort = dice.random_bool(0.8).then(|| "all".into());
    spec.orders_by_usage = dice.random_bool(0.7);
    if dice.random_bool(0.2) {
        spec.strategy = QueueingStrategy::StrictFifo;
    }
    spec.preemption.within_queue = [Victims::Never, Victims::LowerPriority][dice.random_range(0..2)];
    spec.preemption.reclaim_within_cohort =
        [Victims::Never, Victims::LowerPriority, Victims::Any][dice.random_range(0..3)];
    queue
}

/// Returns how many jobs were preempted, and how many ran out of time.
fn compare(seed: u64) -> (usize, usize) {
    let dice = &mut ChaCha8Rng::seed_from_u64(seed);
    let mut world = World::new(settings(dice), (0..QUEUES).map(|_| queue(dice)).collect());
    let (mut foretold, mut out_of_time) = (Story::new(), 0);
    let mut tell = |Happening { at, workload, change }| {
        match change {
            Change::Started(it) => foretold.push((at, workload, Some(it.pod_sets[0].charges[0].flavor.clone()))),
            Change::Preempted { .. } => foretold.push((at, workload, None)),
            Change::Stopped(ending) => out_of_time += usize::from(ending == Ending::OutOfTime),
            Change::Reserved(_) | Change::Resized(_) => unreachable!("no delay is set"),
        }
        ControlFlow::Continue(())
    };
    // The forecast sets out from the middle of the story, with jobs that run and wait.
    let (joins_at, mut forecast) = (dice.random_range(0..JOBS / 2), None);
    for index in 0..JOBS {
        if index == joins_at {
            forecast = Some(set_out(&mut world));
        }
        // The order of two things in one millisecond is nobody's promise, so each job has a fraction of its own.
        let fraction = 1 + 31 * index as i64;
        let at = Timestamp::from_millis((world.now().seconds() + dice.random_range(1..40)) * 1000 + fraction);
        let run_time = Duration::from_millis(dice.random_range(30_000..600_000));
        let limit = dice.random_bool(0.15).then(|| dice.random_range(100..400_u16));
        let queue = format!("q{}", dice.random_range(0..QUEUES));
        let mut job = workload(&queue, dice.random_range(1..5), dice.random_range(0..3));
        job.max_execution_seconds = limit.map(i32::from);
        let key = format!("{}/job-{index}", ["a", "b"][dice.random_range(0..2)]);
        world.run_until(at);
        let uid = world.submit(&key, job, run_time);
        if let Some(forecast) = &mut forecast {
            let (meta, body) = world.rig.cluster.get::<Workload>(key.as_str()).expect("it is stored");
            let stored = Stored { meta: meta.clone(), body: Workload { status: Default::default(), ..body.clone() } };
            let waiting = world.rig.lifecycle.entry_of(&stored).expect("its queue is open");
            let limit = limit.map(|seconds| Duration::from_secs(seconds.into()));
            forecast.run_until(at, &mut tell);
            forecast.submit(uid, Submission { waiting, run_time: Some(run_time), limit, requeues: true });
        }
    }
    let mut forecast = forecast.expect("it has set out");
    assert_eq!(forecast.run_out(&mut tell), Halt::Idle, "seed {seed}");
    world.run_until(forecast.now().plus(Duration::from_secs(1)));
    foretold.sort();
    world.story.sort();
    let difference = foretold.iter().zip(&world.story).find(|(foretold, real)| foretold != real);
    assert_eq!((difference, foretold.len()), (None, world.story.len()), "seed {seed}");
    (foretold.iter().filter(|(.., flavor)| flavor.is_none()).count(), out_of_time)
}

fn set_out(world: &mut World) -> Forecast {
    let outset = world.rig.lifecycle.outset(world.now());
    let story = std::mem::take(&mut world.story);
    Forecast::new(outset, |open, _| {
        // A stored start lacks its milliseconds.
        let started = story.iter().rfind(|(_, uid, _)| *uid == open.uid).filter(|(.., flavor)| flavor.is_some());
        let unstored = started.map_or(Duration::ZERO, |(at, ..)| at.since(at.whole_seconds()));
        let run_time = world.run_times.get_mut(&open.uid)?;
        *run_time += unstored;
        Some(*run_time)
    })
}

#[test]
fn the_same_jobs_start_and_are_preempted_at_the_same_times_on_the_same_flavors() {
    let seeds = std::env::var("KUOTA_SEEDS").map_or(60, |count| count.parse().unwrap());
    let (preempted, out_of_time): (Vec<_>, Vec<_>) = (0..seeds).map(compare).unzip();
    assert!(preempted.iter().sum::<usize>() > 60 && out_of_time.iter().sum::<usize>() > 60, "too little happened");
}
