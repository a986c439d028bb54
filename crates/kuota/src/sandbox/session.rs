//! Starts the cluster, applies the manifests and follows the jobs.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::pin::pin;
use std::time::{Duration, Instant};

use anyhow::Context;
use kuota_sandbox::{
    Api, ControlPlane, Error, KUEUE, Manifests, Options, Program, Programs, Simulation, Story, Submission,
    WORKLOAD_CONTROLLERS,
};

use super::console::Console;
use super::{Arguments, Ending};

const KUOTA: &str = "kuota";
/// No other replica waits for the lease, so a busy machine is no reason to give it up and end the sandbox.
const DEFAULT_CONFIG: &str = "leaderElection: {leaseDuration: 10m, renewDeadline: 9m}\n";
const JOBS: &str = "/apis/batch/v1/jobs";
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
    let mut plane = ControlPlane::start(&programs, &options).await?;
    if arguments.keep_logs {
        console.say(&format!("Logs are kept in {}", plane.folder().display()));
    }
    console.say("Starting Kuota...");
    plane.spawn(KUOTA, controller_command(arguments, plane.folder())?)?;
    plane.start_scheduler()?;
    plane.await_controller(KUOTA).await?;
    plane.start_builtin_controllers(WORKLOAD_CONTROLLERS)?;
    console.welcome(&plane.kubeconfig(), programs.path(Program::Kubectl));
    #[cfg(feature = "dashboard")]
    let _dashboard = {
        let config = arguments.config.as_ref().map(kuota_api::config::load).transpose()?;
        let (address, serving) = crate::dashboard::alongside(plane.kubeconfig(), config.unwrap_or_default()).await?;
        console.say(&format!("Dashboard: {address}"));
        console.say("");
        serving
    };

    let api = plane.api().clone();
    tokio::select! {
        error = plane.failure() => Err(error.into()),
        ending = follow(&api, arguments, manifests, console, story) => Ok(ending?),
    }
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
    api: &Api,
    arguments: &Arguments,
    manifests: &Manifests,
    console: &Console,
    story: &mut Story,
) -> Result<Ending, Error> {
    let mut simulation = Simulation::start(api);
    let (mut jobs, mut workloads) = (api.watch(JOBS), api.watch(&format!("/apis/{KUEUE}/workloads")));
    let mut submitting = pin!(submit(api, manifests, console));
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
            change = jobs.next() => Vec::from_iter(story.job_changed(&change, Instant::now())),
            change = workloads.next() => Vec::from_iter(story.workload_changed(&change, Instant::now())),
            _ = ticks.tick() => story.tick(Instant::now()),
        };
        for development in developments {
            console.development(started.elapsed(), &development);
            last_news = Instant::now();
        }
        if arguments.exit_when_done
            && is_submitted
            && let Some(ending) = natural_ending(api, story, &simulation, last_news.elapsed()).await
        {
            return Ok(ending);
        }
        if arguments.timeout.is_some_and(|timeout| started.elapsed() >= timeout) {
            return Ok(Ending::TimedOut);
        }
    }
}

async fn submit(api: &Api, manifests: &Manifests, console: &Console) -> Result<(), Error> {
    manifests
        .apply(api, |submission| match submission {
            Submission::Applied { kinds } => console.say(&format!("Applied {}.", count(&kinds))),
            Submission::Notice(notice) => console.notice(&notice),
        })
        .await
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

async fn natural_ending(api: &Api, story: &Story, simulation: &Simulation, quiet: Duration) -> Option<Ending> {
    if quiet < DONE_AFTER || !story.is_at_rest(|job| simulation.is_stranded(job)) {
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
