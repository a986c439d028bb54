//! The arguments of `kuota simulate`, and what it does with them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use clap::ValueHint::{AnyPath, FilePath};
use kuota_api::config::{self, Configuration};
use kuota_engine::Timestamp;
use kuota_lifecycle::record::{Body, Kind};
use kuota_manifests::Manifest;
use kuota_snapshot::{Nodes, Reading, Snapshot};
use kuota_terminal::{Connection, Palette};

use crate::events::Events;
use crate::intake::Routes;
use crate::log::{self, DateOrder};
use crate::play::{STEPS_PER_JOB, Stage};
use crate::progress::Progress;
use crate::setup::{configure, counted_resources, setting_kind};
use crate::{Report, Trace, render, workloads};

const EXAMPLES: &str = "Examples:
  kuota simulate -f queues/ --jobs march.csv
  kuota simulate -f queues/ --jobs march.csv --compare more-gpus.yaml --html report.html
  kuota simulate --history --compare more-gpus.yaml";

/// Run jobs through queues in virtual time, and report waits, use and preemptions
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Manifests of queues and jobs: a file, a folder, or - for standard input; can be repeated
    #[arg(long, short, value_name = "PATH", value_hint = AnyPath, required_unless_present_any = ["live", "history"])]
    filename: Vec<PathBuf>,
    /// A log of jobs, as CSV or in the Standard Workload Format; can be repeated
    #[arg(long, value_name = "FILE", value_hint = FilePath)]
    jobs: Vec<PathBuf>,
    /// Start from the cluster's queues, and lay any manifests over them
    #[arg(long)]
    live: bool,
    /// As --live, and replay the finished Workloads that the cluster still has
    #[arg(long)]
    history: bool,
    /// A Configuration file, as for fair sharing [default: the cluster's with --live, or else the defaults]
    #[arg(long, value_name = "FILE", value_hint = FilePath)]
    config: Option<PathBuf>,
    /// Run again with these manifests in place of their namesakes, and show both; can be repeated
    #[arg(long, value_name = "PATH", value_hint = AnyPath)]
    compare: Vec<PathBuf>,
    /// Run again with this Configuration file, and show both
    #[arg(long, value_name = "FILE", value_hint = FilePath)]
    compare_config: Option<PathBuf>,
    /// How long a preempted job takes to stop
    #[arg(long, value_name = "TIME", default_value = "0s", value_parser = kuota_script::parse_duration)]
    stop_delay: Duration,
    /// How long the autoscaler takes to bring up nodes for a job behind a provisioning check
    #[arg(long, value_name = "TIME", default_value = "0s", value_parser = kuota_script::parse_duration)]
    provisioning_delay: Duration,
    #[arg(long, short, value_enum, value_name = "FORMAT", default_value = "table")]
    output: Output,
    /// Also write a page with charts
    #[arg(long, value_name = "FILE", value_hint = FilePath)]
    html: Option<PathBuf>,
    /// Also write every submission, start, preemption and end as CSV
    #[arg(long, value_name = "FILE", value_hint = FilePath)]
    events: Option<PathBuf>,

    /// Send the jobs of the log's queue FROM to a LocalQueue; without FROM, those that name none that exists
    #[arg(long, value_name = "[FROM=]QUEUE", help_heading = "Logs")]
    queue: Vec<String>,
    /// The column that names the queue; in the Standard Workload Format, user, group, queue or partition
    #[arg(long, value_name = "NAME", help_heading = "Logs")]
    queue_column: Option<String>,
    /// How 03/02/2026 is meant [default: as the log's other dates show]
    #[arg(long, value_enum, value_name = "ORDER", help_heading = "Logs")]
    date_order: Option<DateOrder>,

    #[command(flatten)]
    connection: Connection,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Output {
    Table,
    Json,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let report = simulate(&arguments).await?;
    report.warnings.iter().for_each(|warning| kuota_terminal::warn(warning));
    kuota_terminal::print(&match arguments.output {
        Output::Table => render::table(&report, Palette::for_stdout()),
        Output::Json => {
            for run in report.runs.iter().filter(|run| !run.not_queued.is_empty()) {
                kuota_terminal::warn(&format!("some jobs of the {} run could not be queued: see notQueued", run.name));
            }
            kuota_terminal::to_json(&report)?
        }
    })?;
    let Some(path) = &arguments.html else { return Ok(()) };
    std::fs::write(path, render::page(&report)).with_context(|| format!("cannot write {}", path.display()))
}

/// Everything but showing the report.
pub async fn simulate(arguments: &Arguments) -> anyhow::Result<Report> {
    arguments.check_paths()?;
    let (mut manifests, changes) = (read_manifests(&arguments.filename)?, read_manifests(&arguments.compare)?);
    let [config, other_config] = [&arguments.config, &arguments.compare_config].map(|it| it.as_ref().map(config::load));
    let (config, other_config) = (config.transpose()?, other_config.transpose()?);
    let mut trace = Trace::default();
    let nodes = Nodes::under(manifests.iter().chain(&changes).map(|manifest| &manifest.object));
    let (mut ground, namespace) = arguments.ground(config.clone(), arguments.history, nodes).await?;
    trace.warnings.extend(ground.notices().iter().map(ToString::to_string));
    if arguments.history {
        workloads::add_history(&ground, &mut trace);
        ground.retain_workloads(|_| false);
    }

    let mut base = configure(ground.clone(), manifests.iter(), &namespace)?;
    workloads::add_manifests(&mut manifests, &mut base, &namespace, &mut trace)?;
    let mut setups = vec![("base", base)];
    if !arguments.compare.is_empty() || other_config.is_some() {
        let has_settings = arguments.compare.is_empty() || changes.iter().any(|it| setting_kind(it).is_some());
        ensure!(has_settings, "--compare names no queue, cohort, flavor or class");
        if other_config.is_some() {
            ground = arguments.ground(other_config, false, nodes).await?.0;
        }
        setups.push(("compared", configure(ground, manifests.iter().chain(&changes), &namespace)?));
    }
    trace.warnings.extend(assumptions(&setups, manifests.iter().chain(&changes)));
    trace.warnings.extend(checks_assumed(&setups, arguments.provisioning_delay));
    drop((manifests, changes));

    let options = log::Options {
        resources: setups.iter().flat_map(|(_, snapshot)| counted_resources(snapshot)).collect(),
        queue_column: arguments.queue_column.clone(),
        date_order: arguments.date_order,
    };
    arguments.jobs.iter().try_for_each(|path| log::read(path, &options, &mut trace))?;
    trace.align();
    play(arguments, &setups, &arguments.routes(&namespace)?, trace)
}

fn play(
    arguments: &Arguments,
    setups: &[(&'static str, Snapshot)],
    routes: &Routes,
    trace: Trace,
) -> anyhow::Result<Report> {
    let Trace { jobs, warnings } = trace;
    if jobs.is_empty() {
        warnings.iter().for_each(|warning| kuota_terminal::warn(warning));
        bail!("there are no jobs to simulate: put them among the manifests, or give --jobs or --history");
    }
    let events = arguments.events.as_deref().map(Events::create).transpose()?;
    let progress = Progress::new(STEPS_PER_JOB * (jobs.len() * setups.len()) as u64);
    let mut stage = Stage {
        jobs: &jobs,
        routes,
        stop_delay: arguments.stop_delay,
        provisioning_delay: arguments.provisioning_delay,
        events,
        progress,
    };
    let runs: Vec<_> = setups.iter().map(|(name, snapshot)| stage.play(name, snapshot)).collect();
    stage.events.map(Events::finish).transpose()?;
    if let Some(trouble) = runs[0].not_queued.first().filter(|_| runs.iter().all(|run| run.total.jobs == 0)) {
        bail!("no job can be queued; for {}, {}", trouble.first_job, trouble.reason);
    }
    Ok(Report { runs, warnings })
}

fn read_manifests(paths: &[PathBuf]) -> anyhow::Result<Vec<Manifest>> {
    Ok(if paths.is_empty() { Vec::new() } else { kuota_manifests::read(paths)? })
}

/// Where the simulation knowingly departs from what these objects would do in a cluster.
fn assumptions<'a>(setups: &[(&str, Snapshot)], manifests: impl Iterator<Item = &'a Manifest>) -> Vec<String> {
    let configurations = manifests.filter(|it| it.kind() == "Configuration" && it.group().ends_with("kueue.x-k8s.io"));
    let unread = configurations.map(|it| format!("{}: a Configuration counts only if --config names it", it.origin()));
    let bare: BTreeSet<_> = setups.iter().flat_map(|(_, snapshot)| snapshot.flavors_without_nodes()).collect();
    let bare =
        bare.into_iter().map(|flavor| format!("no node of the flavor {flavor} is known, so only quota decides there"));
    unread.chain(bare).collect()
}

fn checks_assumed(setups: &[(&str, Snapshot)], delay: Duration) -> Vec<String> {
    let has = |provisioning: bool| {
        let mut checks = setups.iter().flat_map(|(_, snapshot)| snapshot.records(Kind::Check));
        checks.any(|it| matches!(&it.body, Body::Check(check) if check.is_provisioning() == provisioning))
    };
    let assumed = [
        (has(false) && !has(true), "admission checks are taken to pass at once"),
        (has(false) && has(true), "admission checks that do not provision are taken to pass at once"),
        (has(true) && delay.is_zero(), "nodes are taken to be provisioned at once; --provisioning-delay sets a time"),
        (!has(true) && !delay.is_zero(), "--provisioning-delay has no effect, as there is no provisioning check"),
    ];
    assumed.into_iter().filter(|(holds, _)| *holds).map(|(_, text)| text.to_owned()).collect()
}

impl Arguments {
    /// What the manifests are laid over, and the namespace of those that name none.
    async fn ground(
        &self,
        config: Option<Configuration>,
        with_workloads: bool,
        nodes: Nodes,
    ) -> anyhow::Result<(Snapshot, String)> {
        if !(self.live || self.history) {
            let namespace = self.connection.namespace.clone().unwrap_or_else(|| "default".to_owned());
            return Ok((Snapshot::empty(config.unwrap_or_default(), Timestamp::default()), namespace));
        }
        let api = self.connection.connect().await?;
        let reading = Reading { config, without_workloads: !with_workloads, namespace: None, nodes };
        let mut snapshot = Snapshot::read(api.client(), reading).await?;
        snapshot.vacate_nodes();
        Ok((snapshot, api.namespace().to_owned()))
    }

    fn routes(&self, namespace: &str) -> anyhow::Result<Routes> {
        let mut routes = Routes { namespace: namespace.into(), ..Routes::default() };
        for route in &self.queue {
            let earlier = match route.rsplit_once('=') {
                Some((from, to)) => routes.named.insert(from.to_owned(), to.to_owned()),
                None => routes.otherwise.replace(route.clone()),
            };
            if let Some(earlier) = earlier {
                bail!("--queue {route} is about jobs that already go to {earlier}");
            }
        }
        Ok(routes)
    }

    /// Fails now rather than after a long simulation, and before an input is overwritten.
    fn check_paths(&self) -> anyhow::Result<()> {
        let inputs = || self.filename.iter().chain(&self.jobs).chain(&self.compare);
        ensure!(inputs().filter(|path| *path == Path::new("-")).count() < 2, "standard input can be read only once");
        ensure!(self.html.is_none() || self.html != self.events, "--html and --events name the same file");
        for output in self.html.iter().chain(&self.events) {
            let (name, real) = (output.display(), output.canonicalize().ok());
            let mut inputs = inputs().chain(&self.config).chain(&self.compare_config);
            ensure!(real.is_none() || inputs.all(|input| input.canonicalize().ok() != real), "{name} is an input");
            let folder = output.parent().filter(|folder| !folder.as_os_str().is_empty());
            ensure!(folder.is_none_or(Path::is_dir), "cannot write {name}: its folder does not exist");
        }
        Ok(())
    }
}
