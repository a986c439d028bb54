//! What people do to a cluster. The API server refuses some of it, and they shrug.

use kuota_engine::{Name, Shared, Span};
use kuota_lifecycle::record::{
    Admission, Body, Check, ClusterQueue, Condition, ConditionType, Job, Kind, LocalQueue, Ownership, Phase, Pod,
    PodSet, PodSetAdmission, Priority, StopPolicy, Workload,
};

use super::dice::Dice;
use super::hall;
use super::world::{self, CHECKS, CLASSES, COHORTS, FLAVORS, GPU, NAMESPACES, QUEUES};
use crate::cluster::objects::{self, labels};
use crate::cluster::{Cluster, JOB, Key, Pods, nodes};

pub(super) fn act(cluster: &mut Cluster, dice: &mut Dice, has_elastic_jobs: bool) {
    let elastic = cluster.all::<Job>().filter(|(_, job)| job.elastic.is_some() && job.phase == Phase::Running);
    if let Some(key) = dice.pick(elastic).map(|(meta, _)| Key::from(meta)).filter(|_| dice.percent(40)) {
        _ = cluster.edit_job(key, |job, _| job.pod_sets = objects::size(dice.number(1..=5), None));
    }
    _ = match dice.number(0..=99) {
        0..=39 => create(cluster, dice, has_elastic_jobs),
        40..=64 => edit_job(cluster, dice),
        65..=79 => edit_workload(cluster, dice),
        _ => administer(cluster, dice),
    };
}

fn template(dice: &mut Dice) -> Pod {
    let cpu = ("cpu", dice.one_of([500, 1000, 1000, 2000]));
    let mut pod = if dice.percent(15) { objects::pod(&[cpu, (GPU, 1)]) } else { objects::pod(&[cpu]) };
    // One rules out a flavor, and a check's update may contradict the other.
    let choices = [("pool", "spot"), ("pool", "fixed"), ("zone", "north")];
    pod.constraints.node_selector = labels(dice.maybe(20, |dice| dice.one_of(choices)).as_slice());
    pod
}

fn create(cluster: &mut Cluster, dice: &mut Dice, has_elastic_jobs: bool) -> Result<(), String> {
    // Few names, so that they are used again.
    let key = Key::from(format!("{}/n{}", dice.one_of(NAMESPACES), dice.number(0..=19)).as_str());
    let count = dice.number(1..=3);
    let mut job = Job {
        queue: dice.maybe(96, |dice| dice.one_of(QUEUES).into()),
        priority_class: dice.maybe(75, |dice| dice.one_of(CLASSES).into()),
        max_execution_seconds: dice.maybe(15, |dice| dice.number(2..=30).cast_signed()),
        gates: dice.maybe(6, |_| "example.org/gate".into()),
        pod_sets: objects::size(count, dice.maybe(30, |_| 1).filter(|_| count > 1)),
        ..Job::default()
    };
    let mut pods = Pods {
        template: template(dice),
        completions: dice.maybe(50, |dice| count + dice.number(0..=1)),
        arrangement: hall::arrangement(cluster, dice),
        respelling: dice.percent(25).into(),
        ..Pods::default()
    };
    match dice.number(0..=99) {
        0..=14 => {
            let (api_version, kind) = ("example.com/v1".into(), "Experiment".into());
            let foreign = Ownership::Foreign { api_version, kind, name: key.name.clone(), controller: None };
            let set = PodSet {
                size: job.pod_sets[0].clone(),
                pod: pods.template,
                group: None,
                arrangement: pods.arrangement,
            };
            let workload = Workload {
                ownership: dice.one_of([Ownership::None, foreign]),
                queue: job.queue,
                priority: Priority { value: dice.number(0..=3).cast_signed(), class: None },
                max_execution_seconds: job.max_execution_seconds,
                pod_sets: Shared::new(vec![set]),
                ..Workload::default()
            };
            cluster.create_workload(key, workload);
        }
        15..=22 if cluster.record(JOB, &key).is_none() => {
            (job.phase, job.gates, pods.template) = (Phase::Running, None, objects::pod(&[]));
            cluster.submit(&key, job, pods);
            import(cluster, &key)?;
        }
        23..=45 if has_elastic_jobs => {
            pods.arrangement = pods.arrangement.and_then(|_| nodes::arrangement(Some(Span::Unconstrained)));
            (job.elastic, job.pod_sets) = (Some(Box::default()), objects::size(count, None));
            pods.completions = pods.completions.map(|count| count + 2);
            cluster.submit(key, job, pods);
        }
        _ => cluster.submit(key, job, pods),
    }
    Ok(())
}

/// Gives a running job an admitted Workload at once, so that either may be seen first. It takes no quota.
fn import(cluster: &mut Cluster, job: &Key) -> Result<(), String> {
    let (meta, job) = cluster.get::<Job>(job).ok_or("no job")?;
    let key = Key::new(&meta.namespace, &job.workload_name);
    let mut workload = cluster.workload_for(meta, job, Priority::default());
    let set = PodSetAdmission { name: "main".into(), ..PodSetAdmission::default() };
    let queue = job.queue.clone().unwrap_or_else(|| QUEUES[0].into());
    workload.status.admission =
        Some(Shared::new(Admission { queue, pod_sets: vec![set], verbatim: Some("{}".into()) }));
    for kind in [ConditionType::QuotaReserved, ConditionType::Admitted] {
        let condition = Condition::after(None, true, "Imported", "", cluster.now, 1);
        workload.status.conditions.push((kind, condition));
    }
    cluster.create_workload(key, workload);
    Ok(())
}

fn any(cluster: &Cluster, dice: &mut Dice, kind: Kind) -> Result<Key, String> {
    Ok(Key::from(&dice.pick(cluster.records(kind)).ok_or("none to pick")?.meta))
}

fn edit_job(cluster: &mut Cluster, dice: &mut Dice) -> Result<(), String> {
    let key = any(cluster, dice, JOB)?;
    match dice.number(0..=13) {
        0 | 1 => cluster.delete(JOB, key),
        2 => cluster.delete_job_alone(key),
        3 => {
            let (meta, job) = cluster.get::<Job>(key).ok_or("no job")?;
            let copy = Key::new(&meta.namespace, &format!("{}-copy", job.workload_name).into());
            cluster.create_workload(copy, cluster.workload_for(meta, job, Priority::default()));
        }
        choice => cluster.edit_job(key, |job, pods| match choice {
            4 | 5 => job.phase = Phase::Running,
            6 if job.phase == Phase::Running => job.phase = Phase::Suspended,
            6 | 7 => job.queue = dice.maybe(85, |dice| dice.one_of(QUEUES).into()),
            8 => job.priority_class = Some(dice.one_of(CLASSES).into()),
            9 => job.max_execution_seconds = dice.maybe(50, |dice| dice.number(2..=30).cast_signed()),
            10 => job.gates = None,
            11 => pods.template.containers = template(dice).containers,
            _ => job.pod_sets = objects::size(dice.number(1..=3), job.pod_sets[0].min_count),
        })?,
    }
    Ok(())
}

fn edit_workload(cluster: &mut Cluster, dice: &mut Dice) -> Result<(), String> {
    let inactive = cluster.all::<Workload>().filter(|(_, workload)| workload.deactivated);
    if let Some(key) = dice.pick(inactive).map(|(meta, _)| Key::from(meta)).filter(|_| dice.percent(40)) {
        return cluster.edit(key, |workload: &mut Workload| workload.deactivated = false);
    }
    let key = any(cluster, dice, Kind::Workload)?;
    match dice.number(0..=9) {
        0..=2 => cluster.delete(Kind::Workload, key),
        3 => cluster.force_delete(Kind::Workload, key),
        4..=7 => cluster.edit(key, |workload: &mut Workload| workload.deactivated = true)?,
        _ => cluster.edit(key, |workload: &mut Workload| {
            if workload.priority.class.is_none() {
                workload.priority.value = dice.number(0..=4).cast_signed();
            }
        })?,
    }
    Ok(())
}

fn administer(cluster: &mut Cluster, dice: &mut Dice) -> Result<(), String> {
    let (namespace, queue, cohort) = (dice.one_of(NAMESPACES), dice.one_of(QUEUES), dice.one_of(COHORTS));
    let (flavor, check, class) = (dice.one_of(FLAVORS), dice.one_of(CHECKS), dice.one_of(CLASSES));
    let local = Key::new(&Name::from(namespace), &Name::from(queue));
    let policy = dice.one_of([StopPolicy::Hold, StopPolicy::HoldAndDrain, StopPolicy::HoldAndDrain]);
    match dice.number(0..=28) {
        25.. => super::autoscaler::meddle(cluster, dice),
        0..=3 => {
            let new = world::cluster_queue(dice);
            cluster.edit(queue, |old: &mut ClusterQueue| (old.spec, old.checks) = (new.spec, new.checks))?;
        }
        4 | 5 => cluster.edit(queue, |queue: &mut ClusterQueue| queue.stop_policy = policy)?,
        6 | 7 => cluster.edit(local, |queue: &mut LocalQueue| queue.stop_policy = policy)?,
        8 => cluster.delete(Kind::ClusterQueue, queue),
        9 => cluster.delete(Kind::LocalQueue, local),
        10 => cluster.delete(Kind::Cohort, cohort),
        11 => match dice.number(0..=4) {
            0 => cluster.delete(Kind::Flavor, flavor),
            1 => cluster.delete(Kind::Check, check),
            2 => cluster.force_delete(Kind::ClusterQueue, queue),
            3 => cluster.edit(check, |check: &mut Check| check.active = false)?,
            _ => cluster.delete(Kind::WorkloadPriorityClass, class),
        },
        12 | 13 => cluster.apply(cohort, world::cohort(dice, cohort))?,
        14 | 15 => cluster.apply(class, Body::WorkloadPriorityClass(dice.number(0..=4).cast_signed()))?,
        16 => cluster.apply(namespace, Body::Namespace(labels(&[(dice.one_of(["opt-out", "other"]), "")])))?,
        _ => repair(cluster, dice)?,
    }
    Ok(())
}

/// Brings back or resumes much of what has been deleted or stopped.
fn repair(cluster: &mut Cluster, dice: &mut Dice) -> Result<(), String> {
    for name in QUEUES {
        if cluster.edit(name, |queue: &mut ClusterQueue| queue.stop_policy = StopPolicy::None).is_err() {
            cluster.apply(name, Body::ClusterQueue(Box::new(world::cluster_queue(dice))))?;
        }
        for namespace in NAMESPACES {
            let key = Key::new(&namespace.into(), &name.into());
            if cluster.edit(&key, |queue: &mut LocalQueue| queue.stop_policy = StopPolicy::None).is_err() {
                cluster.apply(key, world::local_queue(name))?;
            }
        }
    }
    NAMESPACES.iter().try_for_each(|name| cluster.apply(*name, Body::Namespace(labels(&[("team", name)]))))?;
    FLAVORS.iter().try_for_each(|name| cluster.apply(*name, world::flavor(name, hall::topology_of(cluster))))?;
    CHECKS.iter().try_for_each(|name| cluster.apply(*name, world::check()))
}
