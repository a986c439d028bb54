//! Jobs from manifests, and from the finished Workloads of a cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::anyhow;
use kuota_engine::{Shared, Timestamp};
use kuota_jobs::Queueing;
use kuota_lifecycle::record::{ClassReference, ConditionType, Ownership, Stored, Workload};
use kuota_manifests::Manifest;
use kuota_script::{FOREVER, Script, annotations};
use kuota_snapshot::{NotQueued, Snapshot};
use serde_json::{Value, json};

use crate::trace::LeftOut;
use crate::{Demand, Job, Priority, Sender, Trace};

const HANDOVER: Duration = Duration::from_secs(2);

/// Their pods restart unless their templates say otherwise.
const SERVERS: [&str; 6] = ["Pod", "Deployment", "StatefulSet", "LeaderWorkerSet", "RayCluster", "RayService"];

pub(crate) fn add_manifests(
    manifests: &mut [Manifest],
    snapshot: &mut Snapshot,
    namespace: &str,
    trace: &mut Trace,
) -> anyhow::Result<()> {
    attach_runtimes(manifests, namespace);
    let lifecycle = snapshot.lifecycle();
    let mut left_out = BTreeMap::<String, LeftOut>::new();
    let mut groups = BTreeMap::<(&str, String), Vec<&Manifest>>::new();
    let mut elastic_jobs = BTreeMap::new();
    let mut add = |members: &[&Manifest], outcome: Result<Vec<Stored<Workload>>, NotQueued>| {
        let place = || format!("{}: {}", members[0].origin(), members[0].title());
        let why = match outcome {
            Ok(workloads) if workloads.iter().any(|workload| workload.deactivated || workload.gates.is_some()) => {
                "it is inactive or has admission gates".to_owned()
            }
            Ok(workloads) => {
                let jobs = jobs_of(members, &workloads).map_err(|problem| anyhow!("{}: {problem}", place()))?;
                let next = trace.jobs.len() as u32;
                let is_sliced = workloads.iter().any(|workload| workload.slice.is_some()) && is_named(members[0]);
                let job = (members[0].kind().to_owned(), jobs.first().map(Job::full_name));
                let pods =
                    Vec::from_iter(workloads.iter().flat_map(|it| it.pod_sets.iter()).map(|set| set.pod.clone()));
                let first = is_sliced.then(|| elastic_jobs.entry(job).or_insert_with(|| (next, pods.clone())));
                if first.as_ref().is_some_and(|(_, own)| *own != pods) {
                    return Err(anyhow!(
                        "{}: the definitions of an elastic job may differ only in their sizes",
                        place()
                    ));
                }
                let elastic = first.map(|(id, _)| *id);
                trace.jobs.extend(jobs.into_iter().map(|job| Job { elastic, ..job }));
                return Ok(());
            }
            Err(NotQueued::NotAJob) => return Ok(()),
            Err(NotQueued::Invalid(error)) => return Err(anyhow!("{}: {error}", place())),
            Err(why) => why.to_string(),
        };
        left_out.entry(why).or_default().add(place);
        Ok(())
    };
    for manifest in last_definitions(manifests, namespace) {
        match snapshot.workloads_of(&lifecycle, &manifest.object, namespace) {
            Err(NotQueued::InPodGroup(group)) => {
                groups.entry((manifest.namespace().unwrap_or(namespace), group)).or_default().push(manifest);
            }
            outcome => add(&[manifest], outcome)?,
        }
    }
    for members in groups.values() {
        let pods: Vec<_> = members.iter().map(|member| &member.object).collect();
        add(members, snapshot.workload_of_pods(&lifecycle, &pods, namespace).map(|workload| vec![workload]))?;
    }
    trace.warnings.extend(left_out.iter().filter_map(|(why, jobs)| jobs.warning(why)));
    Ok(())
}

fn is_named(manifest: &Manifest) -> bool {
    manifest.object["metadata"]["name"].is_string()
}

/// Objects with a `generateName` are all different, and an elastic job may have a definition for each time.
fn last_definitions<'a>(manifests: &'a [Manifest], namespace: &'a str) -> Vec<&'a Manifest> {
    let mut seen = BTreeSet::new();
    let mut is_new = |it: &'a Manifest| {
        let time = annotations::submit_after(&it.object).ok().flatten().filter(|_| Queueing::of(&it.object).elastic);
        seen.insert((it.group(), it.kind(), it.namespace().unwrap_or(namespace), it.name(), time.unwrap_or_default()))
    };
    let mut kept = Vec::from_iter(manifests.iter().rev().filter(|&it| !is_named(it) || is_new(it)));
    kept.reverse();
    kept
}

/// A TrainJob's pods are described by another object.
fn attach_runtimes(manifests: &mut [Manifest], namespace: &str) {
    let runtimes: Vec<_> = manifests.iter().filter(|it| it.kind().ends_with("TrainingRuntime")).cloned().collect();
    for manifest in manifests {
        let kind = kuota_jobs::by_group_kind(manifest.group(), manifest.kind());
        let Some(wanted) = kind.and_then(|kind| kind.reference(&manifest.object)) else { continue };
        let is_near = |it: &Manifest| it.namespace().unwrap_or(namespace) == manifest.namespace().unwrap_or(namespace);
        let mut named = runtimes.iter().filter(|it| (it.kind(), it.name()) == (wanted.kind.kind, wanted.name));
        let runtime = named.rfind(|it| !wanted.kind.namespaced || is_near(it));
        manifest.object[kuota_jobs::REFERENT] = runtime.map(|it| it.object.clone()).unwrap_or_default();
    }
}

/// `members` is one manifest, or the pods of a group.
fn jobs_of(members: &[&Manifest], workloads: &[Stored<Workload>]) -> Result<Vec<Job>, String> {
    let (mut delay, mut longest) = (Duration::ZERO, Duration::ZERO);
    for Manifest { object, .. } in members {
        annotations::check(object)?;
        delay = delay.max(annotations::submit_after(object)?.unwrap_or_default());
        longest = longest.max(run_time(object)?);
    }
    let (submitted, run_time) = (Timestamp::default().plus(delay), Some(longest).filter(|time| *time < FOREVER));
    let job = |workload: &Stored<Workload>| {
        let value = Some(workload.priority.value).filter(|_| workload.priority.class.is_none());
        let mut job = job_of(workload, value, members[0].kind() != "Pod", submitted, run_time);
        // A Workload's own name has a hash of a UID that is made up here.
        if members.len() == 1 && workloads.len() == 1 && is_named(members[0]) {
            job.name = members[0].name().into();
        }
        job
    };
    Ok(if delay < FOREVER { workloads.iter().map(job).collect() } else { Vec::new() })
}

/// As in the sandbox, where the longest pod decides, and a Job with more completions than pods runs them in waves.
fn run_time(object: &Value) -> Result<Duration, String> {
    let of_workload = object["spec"]["podSets"].as_array().into_iter().flatten().map(|set| &set["template"]);
    let replicated = object[kuota_jobs::REFERENT]["spec"]["template"]["spec"]["replicatedJobs"].as_array();
    let of_runtime = replicated.into_iter().flatten().map(|job| &job["template"]["spec"]["template"]);
    let mut longest = None;
    for template in kuota_jobs::templates::find(object).into_iter().chain(of_workload).chain(of_runtime) {
        let mut pod = json!({"metadata": template["metadata"], "spec": template["spec"]});
        if let Some(spec) = pod["spec"].as_object_mut().filter(|_| SERVERS.iter().any(|kind| object["kind"] == *kind)) {
            spec.entry("restartPolicy").or_insert("Always".into());
        }
        longest = longest.max(Some(Script::of(&pod)?.length));
    }
    let longest = longest.map_or_else(|| Script::of(&Value::Null).map(|script| script.length), Ok)?;
    let spec = match object["kind"].as_str() {
        Some("Job") => &object["spec"],
        Some("CronJob") => &object["spec"]["jobTemplate"]["spec"],
        _ => return Ok(longest),
    };
    let count = |field: &str| spec[field].as_u64().unwrap_or(1).max(1);
    let waves = u32::try_from(count("completions").div_ceil(count("parallelism"))).unwrap_or(u32::MAX);
    let deadline = spec["activeDeadlineSeconds"].as_u64().map_or(FOREVER, Duration::from_secs);
    Ok(longest.saturating_mul(waves).min(deadline))
}

/// Each arrives when it was created, and runs as long as its last run did.
pub(crate) fn add_history(snapshot: &Snapshot, trace: &mut Trace) {
    let mut workloads: Vec<_> = snapshot.workloads().collect();
    // The UID breaks ties in a line.
    workloads.sort_by_key(|workload| workload.meta.uid);
    let (mut unfinished, mut runs) = (LeftOut::default(), BTreeMap::new());
    // The slices of an elastic job make one run.
    let chain =
        |workload: &Stored<Workload>| Some((workload.meta.namespace.clone(), workload.slice.as_ref()?.first.clone()));
    let mut slices: Vec<_> =
        workloads.iter().filter_map(|it| Some((run_of(it), chain(it)?, it.is_retired()))).collect();
    slices.sort_by_key(|((admitted, _), ..)| std::cmp::Reverse(*admitted));
    for ((admitted, finished), chain, is_retired) in slices {
        let id = u32::MAX - runs.len() as u32;
        let (_, start, _) = runs.entry(chain).or_insert((id, admitted, finished.filter(|_| !is_retired)));
        // After a longer gap the job had been evicted, and began again.
        if admitted.is_some() && finished.map(|at| at.plus(HANDOVER)) >= *start {
            *start = admitted;
        }
    }
    for workload in workloads {
        let run = chain(workload).and_then(|chain| runs.get(&chain));
        let (admitted, finished) = run.map_or_else(|| run_of(workload), |(_, start, end)| (*start, *end));
        let Some((admitted, finished)) = admitted.zip(finished) else {
            unfinished.add(|| format!("Workload {}/{}", workload.meta.namespace, workload.meta.name));
            continue;
        };
        let is_pod = matches!(&workload.ownership, Ownership::Foreign { kind, .. } if *kind == "Pod");
        let run_time = Some(finished.since(admitted));
        let mut job = job_of(workload, Some(workload.priority.value), !is_pod, workload.created_at, run_time);
        if let Ownership::Foreign { name, .. } = &workload.ownership {
            job.name = name.as_str().into();
        }
        trace.jobs.push(Job { elastic: run.map(|(id, ..)| *id), ..job });
    }
    trace.warnings.extend(unfinished.warning("no run time is known without a run to the end"));
}

/// When it was admitted, and when it finished.
fn run_of(workload: &Workload) -> (Option<Timestamp>, Option<Timestamp>) {
    let since = |kind| workload.status.when_true(kind).map(|condition| condition.since);
    (since(ConditionType::Admitted), since(ConditionType::Finished))
}

/// `value` is the priority if the configuration lacks the Workload's class.
fn job_of(
    workload: &Stored<Workload>,
    value: Option<i32>,
    requeues: bool,
    submitted: Timestamp,
    run_time: Option<Duration>,
) -> Job {
    let (workload_class, pod_class) = match workload.priority.class.clone() {
        Some(ClassReference::Workload(name)) => (Some(name), None),
        Some(ClassReference::Pod(name)) => (None, Some(name)),
        None => (None, None),
    };
    Job {
        name: workload.meta.name.as_str().into(),
        submitted,
        run_time,
        limit: workload.max_execution_seconds.map(|seconds| Duration::from_secs(seconds.unsigned_abs().into())),
        sender: Shared::new(Sender {
            namespace: Some(workload.meta.namespace.clone()),
            queue: workload.queue.clone(),
            priority: Priority { workload_class, pod_class, value },
            is_from_log: false,
            requeues,
        }),
        demand: Shared::new(Demand::PodSets { sets: workload.pod_sets.clone(), defect: workload.defect.clone() }),
        elastic: None,
    }
}
