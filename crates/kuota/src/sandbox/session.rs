//! Starts the cluster, applies the manifests and follows the jobs.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::pin::pin;
use std::time::{Duration, Instant};

use anyhow::Context;
use futures::future::{select_all, try_join_all};
use kuota_sandbox::{
    Api, ControlPlane, Error, KUEUE, Manifests, Options, Program, Programs, Simulation, Story, Submission,
    WORKLOAD_CONTROLLERS, enrol_workers,
};

use super::console::Console;
use super::workers::Workers;
use super::{Arguments, Ending};

const KUOTA: &str = "kuota";
/// No other replica waits for the lease, so a busy machine is no reason to give it up and end the sandbox.
const DEFAULT_CONFIG: &str = "leaderElection: {leaseDuration: 10m, renewDeadline: 9m}\n";
pub(super) const JOBS: &str = "/apis/batch/v1/jobs";
/// Time for an object that was just created to get its Workload.
const DONE_AFTER: Duration = Duration::from_secs(1);
/// With nothing running for this long, what still waits will wait for ever.
const STUCK_AFTER: Duration = Duration::from_secs(15);

/// Everything that this starts ends with it, also when it is cancelled.
pub(super) async fn run(
    arguments: &Arguments,
    manifests: &Manifests,
    console: &Console,
    story: &mut Story,
) -> anyhow::Result<Ending> {
    let programs = Programs::find().await?;
    console.say("Starting a local Kubernetes with simulated nodes...");
    let options = Options { port: arguments.port, keep_logs: arguments.keep_logs, ..Options::default() };
    let of_worker = Options { port: None, ..options.clone() };
    let starts = [&options].into_iter().chain(std::iter::repeat_n(&of_worker, arguments.workers.into()));
    // The manager comes first.
    let mut planes = try_join_all(starts.map(|options| ControlPlane::start(&programs, options))).await?;
    for plane in planes.iter().filter(|_| arguments.keep_logs) {
        console.say(&format!("Logs are kept in {}", plane.folder().display()));
    }
    console.say("Starting Kuota...");
    try_join_all(planes.iter_mut().map(|plane| start_controllers(plane, arguments))).await?;
    let (plane, workers) = planes.split_first().context("no cluster was started")?;
    let config = arguments.config.as_ref().map(kuota_api::config::load).transpose()?.unwrap_or_default();
    if !workers.is_empty() {
        let kubeconfigs = workers.iter().map(ControlPlane::portable_kubeconfig).collect::<Result<Vec<_>, _>>()?;
        enrol_workers(plane.api(), &config.namespace, &kubeconfigs).await?;
    }
    console.welcome(&plane.kubeconfig(), programs.path(Program::Kubectl));
    console.introduce_workers(workers.iter().map(ControlPlane::kubeconfig));
    #[cfg(feature = "dashboard")]
    let _dashboard = {
        let (address, serving) = crate::dashboard::alongside(plane.kubeconfig(), config).await?;
        console.say(&format!("Dashboard: {address}"));
        console.say("");
        serving
    };

    let (api, workers) = (plane.api().clone(), workers.iter().map(|it| it.api().clone()).collect::<Vec<_>>());
    tokio::select! {
        (error, ..) = select_all(planes.iter_mut().map(|plane| Box::pin(plane.failure()))) => Err(error.into()),
        ending = follow((&api, &workers), arguments, manifests, console, story) => Ok(ending?),
    }
}

async fn start_controllers(plane: &mut ControlPlane, arguments: &Arguments) -> anyhow::Result<()> {
    plane.spawn(KUOTA, controller_command(arguments, plane.folder())?)?;
    plane.start_scheduler()?;
    plane.await_controller(KUOTA).await?;
    Ok(plane.start_builtin_controllers(WORKLOAD_CONTROLLERS)?)
}

fn controller_command(arguments: &Arguments, folder: &Path) -> anyhow::Result<Vec<OsString>> {
    let program = std::env::current_exe().context("could not find Kuota's own program")?;
    let config = match &arguments.config {
        Some(config) => std::path::absolute(config)?,
        None => {
            let config = folder.join("kuota.yaml");
            std::fs::write(&config, DEFAULT_CONFIG).with_context(|| format!("could not write {}", config.display()))?;
            config
        }
    };
    Ok(vec![program.into(), "run".into(), "--standalone".into(), "--config".into(), config.into()])
}

async fn follow(
    (api, worker_apis): (&Api, &[Api]),
    arguments: &Arguments,
    manifests: &Manifests,
    console: &Console,
    story: &mut Story,
) -> Result<Ending, Error> {
    let (mut simulation, mut workers) = (Simulation::start(api), Workers::start(worker_apis));
    let (mut jobs, mut workloads) = (api.watch(JOBS), api.watch(&format!("/apis/{KUEUE}/workloads")));
    let mut submitting = pin!(submit(api, worker_apis, manifests, console));
    let mut is_submitted = false;
    let mut ticks = tokio::time::interval(Duration::from_millis(200));
    let started = Instant::now();
    let mut last_news = started;
    loop {
        let developments = tokio::select! {
            outcome = &mut submitting, if !is_submitted => {
                outcome?;
                (is_submitted, last_news) = (true, Instant::now());
                continue;
            }
            Some(notice) = simulation.notice() => {
                console.notice(&notice);
                continue;
            }
            Some(notice) = workers.notice() => {
                console.notice(&notice);
                continue;
            }
            change = jobs.next() => Vec::from_iter(story.job_changed(&change, Instant::now())),
            change = workloads.next() => Vec::from_iter(story.workload_changed(&change, Instant::now())),
            _ = ticks.tick() => story.tick(Instant::now()),
        };
        for development in developments {
            console.development(started.elapsed(), &development);
            last_news = Instant::now();
        }
        let is_stranded = |job: &str| simulation.is_stranded(job) || workers.is_stranded(job);
        if arguments.exit_when_done
            && is_submitted
            && let Some(ending) = natural_ending(api, story, is_stranded, last_news.elapsed()).await
        {
            return Ok(ending);
        }
        if arguments.timeout.is_some_and(|timeout| started.elapsed() >= timeout) {
            return Ok(Ending::TimedOut);
        }
    }
}

async fn submit(api: &Api, workers: &[Api], manifests: &Manifests, console: &Console) -> Result<(), Error> {
    let report = |submission| match submission {
        Submission::Applied { kinds } => console.say(&format!("Applied {}.", count(&kinds))),
        Submission::Notice(notice) => console.notice(&notice),
    };
    let Ok(size @ 1..) = u8::try_from(workers.len()) else { return manifests.apply(api, report).await };
    let (of_manager, of_worker) = (manifests.for_manager(size), manifests.for_worker());
    // The manager has all that the workers have, so its reports stand for theirs.
    let set_ups = try_join_all(workers.iter().map(|worker| of_worker.apply(worker, drop)));
    tokio::try_join!(set_ups, of_manager.apply(api, report)).map(drop)
}

/// "2 ResourceFlavors, 1 ClusterQueue", in the order of first appearance.
fn count(kinds: &[String]) -> String {
    let mut counts = BTreeMap::new();
    kinds.iter().for_each(|kind| *counts.entry(kind).or_insert(0) += 1);
    let parts = kinds.iter().filter_map(|kind| {
        Some(match (counts.remove(kind)?, kind.strip_suffix('y').filter(|stem| !stem.ends_with('a'))) {
            (1, _) => format!("1 {kind}"),
            (count, Some(stem)) => format!("{count} {stem}ies"),
            (count, None) => format!("{count} {kind}{}", if kind.ends_with('s') { "es" } else { "s" }),
        })
    });
    parts.collect::<Vec<_>>().join(", ")
}

async fn natural_ending(
    api: &Api,
    story: &Story,
    is_stranded: impl Fn(&str) -> bool,
    quiet: Duration,
) -> Option<Ending> {
    if quiet < DONE_AFTER || !story.is_at_rest(is_stranded) {
        return None;
    }
    let ending = match story.tally().unfinished {
        0 => Ending::Done,
        _ if quiet >= STUCK_AFTER => Ending::Stuck,
        _ => return None,
    };
    // The watch may be behind, so only a live read proves that there is no other Job.
    let jobs = api.get(JOBS).await.ok()?;
    jobs["items"].as_array()?.iter().all(|job| story.knows(job)).then_some(ending)
}
