//! Kuota's benchmarks. `docs/performance.md` gives their method.

mod audit;
mod cargo;
mod chart;
mod client;
mod dashboard;
mod driver;
mod failover;
mod figures;
mod fleet;
mod kueue;
mod load;
mod process;
mod report;
mod requests;
mod rig;
mod sightings;
mod simulate;
mod topology;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, ensure};
use clap::Parser;
use kuota_sandbox::Programs;
use tokio::signal::unix::{SignalKind, signal};

use kueue::Kueue;
use load::Plan;
use report::{Report, Side};
use rig::{Controller, Rig};

/// Measure Kuota on a real control plane, optionally beside Kueue
#[derive(Parser)]
#[command(bin_name = "cargo xtask bench")]
struct Arguments {
    /// The suites to run [default: all]
    #[arg(value_enum)]
    suites: Vec<Suite>,
    /// The size of the backlog [default: 5000 with `failover`, otherwise 2000; 1000 for `fleet`; a million for `simulate`; 20000 for
    /// `dashboard`]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    jobs: Option<u32>,
    /// The number of queues that share the backlog [default: 10; 1000 for `dashboard`]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    queues: Option<u32>,
    /// How long to watch the controller at rest
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..))]
    rest: u32,
    /// How often to stop the leader in each way
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// The Kuota to measure [default: a release build of this checkout]
    #[arg(long, value_name = "BINARY")]
    kuota: Option<PathBuf>,
    /// A statically linked Kueue manager to run `load`, `topology` and `fleet` on as well, and for `interop`
    #[arg(long, value_name = "BINARY", requires = "kueue_manifests")]
    kueue: Option<PathBuf>,
    /// The manifests of that Kueue's release
    #[arg(long, value_name = "FILE", requires = "kueue")]
    kueue_manifests: Option<PathBuf>,
    /// Where to save the results; the chart goes beside them, as .svg [default: target/bench/results.json]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Measure nothing: print saved results, and draw their chart again
    #[arg(long, value_name = "FILE", exclusive = true)]
    redraw: Option<PathBuf>,
    /// Keep each control plane's folder, with the logs
    #[arg(long)]
    keep_logs: bool,
    #[command(flatten)]
    dashboard: dashboard::Options,
    #[command(flatten)]
    topology: topology::Options,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Suite {
    /// Latencies, then a backlog of Jobs, a restart and a drain
    Load,
    /// Two replicas of Kuota with a backlog, whose leader is stopped and killed
    Failover,
    /// Gangs that are placed on nodes in blocks and racks
    Topology,
    /// A MultiKueue manager that sends Jobs to two workers
    Fleet,
    /// No measurement: checks that Kuota and Kueue each manage the other as a worker
    Interop,
    /// The scheduling engine alone
    Engine,
    /// `kuota simulate` on a million jobs
    Simulate,
    /// `kuota dashboard` on a large cluster
    Dashboard,
}

impl Arguments {
    fn wants(&self, suite: Suite) -> bool {
        self.suites.is_empty() || self.suites.contains(&suite)
    }

    async fn kuota(&self) -> anyhow::Result<PathBuf> {
        match &self.kuota {
            Some(path) => process::program(path),
            None => cargo::build_kuota().await,
        }
    }

    fn plan(&self) -> Plan {
        let failover = self.wants(Suite::Failover);
        Plan {
            jobs: self.jobs.unwrap_or(if failover { 5_000 } else { 2_000 }) as usize,
            queues: self.queues.unwrap_or(10) as usize,
            rest: Duration::from_secs(self.rest.into()),
            load: self.wants(Suite::Load),
            failover_rounds: if failover { self.rounds } else { 0 },
        }
    }
}

// One thread, because the driver shares its cores with what it measures.
#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    #[expect(deprecated, reason = "ring is the workspace's one provider")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    match run(&Arguments::parse()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn run(arguments: &Arguments) -> anyhow::Result<()> {
    if let Some(path) = &arguments.redraw {
        let report = Report::read(path)?;
        print!("{}", report.table());
        return chart::save(&report, path);
    }
    let out = arguments.out.clone().unwrap_or_else(|| cargo::checkout().join("target/bench/results.json"));
    ensure!(out.extension().is_none_or(|it| it != "svg"), "--out names the JSON file; the chart goes beside it");
    if let Some(folder) = out.parent() {
        std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    }
    let mut report = Report::new(process::machine());
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    // Dropping the measurement ends every process that it started.
    let outcome = tokio::select! {
        outcome = measure(arguments, &mut report) => outcome,
        _ = interrupt.recv() => Err(anyhow!("interrupted")),
        _ = terminate.recv() => Err(anyhow!("terminated")),
    };
    if !report.rows.is_empty() {
        print!("\n{}\n", report.table());
        // An unfinished run must not replace a finished one.
        let out = if outcome.is_ok() { out } else { out.with_extension("partial.json") };
        report.save(&out)?;
        chart::save(&report, &out)?;
    }
    outcome?;
    let faults = report.faults();
    ensure!(faults.is_empty(), "these should be 0 for Kuota: {}", faults.join("; "));
    Ok(())
}

async fn measure(arguments: &Arguments, report: &mut Report) -> anyhow::Result<()> {
    let plan = arguments.plan();
    let peer = arguments.kueue.as_deref().zip(arguments.kueue_manifests.as_deref());
    ensure!(
        peer.is_none()
            || [Suite::Load, Suite::Topology, Suite::Fleet, Suite::Interop].into_iter().any(|it| arguments.wants(it)),
        "only the suites `load`, `topology`, `fleet` and `interop` run on Kueue: add one, or leave --kueue out"
    );
    ensure!(peer.is_some() || !arguments.suites.contains(&Suite::Interop), "the suite `interop` needs --kueue");
    let kueue = peer.map(|(binary, manifests)| Kueue::check(binary, manifests)).transpose()?;
    let options = &arguments.dashboard;
    ensure!(
        arguments.suites == [Suite::Dashboard] || !(options.keep_cluster || options.cluster.is_some()),
        "--keep-cluster and --cluster are for the suite `dashboard` alone: name it, and no other"
    );
    let layout = arguments.wants(Suite::Dashboard).then(|| options.layout(arguments.jobs, arguments.queues));
    let layout = layout.transpose()?;
    if plan.load || plan.failover_rounds > 0 {
        let kuota = arguments.kuota().await?;
        let programs = Programs::find().await?;
        report.jobs = Some(plan.jobs);
        progress("Kuota: starting a control plane");
        let rig = Rig::start(&programs, Controller::Kuota(&kuota), arguments.keep_logs).await?;
        report.kubernetes = Some(rig.client.kubernetes_version().await?);
        load::run(rig, &plan, &mut report.column(Side::Kuota)).await.context("measuring Kuota")?;
        if let Some(kueue) = kueue.as_ref().filter(|_| plan.load) {
            progress("Kueue: starting a control plane");
            report.kueue_version = kueue.version();
            let rig = Rig::start(&programs, Controller::Kueue(kueue), arguments.keep_logs).await?;
            let plan = Plan { failover_rounds: 0, ..plan };
            load::run(rig, &plan, &mut report.column(Side::Kueue)).await.context("measuring Kueue")?;
        }
    }
    if arguments.wants(Suite::Topology) {
        measure_topology(arguments, kueue.as_ref(), report).await?;
    }
    if arguments.wants(Suite::Fleet) {
        measure_fleet(arguments, kueue.as_ref(), report).await?;
    }
    if let Some(kueue) = kueue.as_ref().filter(|_| arguments.wants(Suite::Interop)) {
        check_interop(arguments, kueue).await?;
    }
    if arguments.wants(Suite::Engine) {
        cargo::bench_engine(&mut report.column(Side::Kuota)).await?;
    }
    if arguments.wants(Suite::Simulate) {
        let (kuota, folder) = (arguments.kuota().await?, cargo::checkout().join("target/bench/simulate"));
        progress("kuota simulate");
        simulate::run(&kuota, &folder, arguments.jobs, &mut report.column(Side::Kuota)).await?;
    }
    if let Some(layout) = layout {
        let kuota = arguments.kuota().await?;
        dashboard::run(&kuota, layout, options, arguments.keep_logs, report)
            .await
            .context("measuring the dashboard")?;
    }
    Ok(())
}

async fn measure_topology(arguments: &Arguments, kueue: Option<&Kueue>, report: &mut Report) -> anyhow::Result<()> {
    let (kuota, programs, options) = (arguments.kuota().await?, Programs::find().await?, &arguments.topology);
    progress("Kuota: starting a control plane");
    let rig = Rig::start(&programs, Controller::Kuota(&kuota), arguments.keep_logs).await?;
    report.kubernetes = Some(rig.client.kubernetes_version().await?);
    let ours = topology::run(rig, options, &mut report.column(Side::Kuota)).await.context("measuring Kuota")?;
    let Some(kueue) = kueue else { return Ok(()) };
    progress("Kueue: starting a control plane");
    report.kueue_version = kueue.version();
    let rig = Rig::start(&programs, Controller::Kueue(kueue), arguments.keep_logs).await?;
    let theirs = topology::run(rig, options, &mut report.column(Side::Kueue)).await.context("measuring Kueue")?;
    topology::compare(&ours, &theirs, &mut report.column(Side::Kuota));
    Ok(())
}

async fn measure_fleet(arguments: &Arguments, kueue: Option<&Kueue>, report: &mut Report) -> anyhow::Result<()> {
    let (binary, programs) = (arguments.kuota().await?, Programs::find().await?);
    let (kuota, jobs) = (Controller::Kuota(&binary), arguments.jobs.map_or(fleet::stream::JOBS, |jobs| jobs as usize));
    report.kueue_version = kueue.and_then(Kueue::version);
    let theirs = kueue.map(|kueue| ("Kueue", Side::Kueue, Controller::Kueue(kueue)));
    for (name, side, manager) in [("Kuota", Side::Kuota, kuota)].into_iter().chain(theirs) {
        progress(format_args!("{name}: starting a manager and two workers"));
        let mut column = report.column(side);
        let run = fleet::stream::run(&programs, [manager, kuota], jobs, arguments.keep_logs, &mut column);
        run.await.with_context(|| format!("measuring {name}"))?;
    }
    Ok(())
}

async fn check_interop(arguments: &Arguments, kueue: &Kueue) -> anyhow::Result<()> {
    let (binary, programs) = (arguments.kuota().await?, Programs::find().await?);
    let (kuota, kueue) = (Controller::Kuota(&binary), Controller::Kueue(kueue));
    for (title, controllers, successor) in [
        ("Kuota manages Kueue", [kuota, kueue], None),
        ("Kueue manages Kuota, and then hands over to Kuota", [kueue, kuota], Some(kuota)),
    ] {
        progress(title);
        fleet::interop::run(&programs, controllers, successor, arguments.keep_logs).await.context(title)?;
    }
    Ok(())
}

fn progress(line: impl std::fmt::Display) {
    static BEGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
    let seconds = BEGIN.elapsed().as_secs();
    eprintln!("{:>3}:{:02}  {line}", seconds / 60, seconds % 60);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Arguments, clap::Error> {
        Arguments::try_parse_from(std::iter::once("bench").chain(line.split_whitespace()))
    }

    #[test]
    fn the_suites_choose_the_size_of_the_shared_backlog() {
        for (line, expected) in [
            ("", (5_000, true, 3)),
            ("load", (2_000, true, 0)),
            ("failover --rounds 1", (5_000, false, 1)),
            ("load failover --jobs 50", (50, true, 3)),
        ] {
            let plan = parse(line).unwrap().plan();
            assert_eq!((plan.jobs, plan.load, plan.failover_rounds), expected, "{line}");
        }
    }

    #[test]
    fn arguments_that_make_no_sense_are_refused() {
        for line in ["--jobs 0", "--queues 0", "--kueue k", "--kueue-manifests m", "load --redraw r.json", "lode"] {
            assert!(parse(line).is_err(), "{line}");
        }
        for line in ["--tabs 1", "--churn 0", "--cluster k --keep-cluster", "--cluster k --jobs 300"] {
            assert!(parse(&format!("dashboard {line}")).is_err(), "{line}");
        }
        assert!(parse("dashboard --cluster k --tabs 2").is_ok());
    }
}
