//! `kuota check`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::ValueHint::{AnyPath, FilePath};
use kuota_manifests::{ProblemKind, Reader};
use kuota_snapshot::{Nodes, Reading, Snapshot};
use kuota_terminal::{Connection, Palette, note, print, to_json};

use crate::{Basis, Code, Report, Severity, check, configuration, sarif, text};

/// Finds mistakes in manifests of queues and jobs, without a cluster.
///
/// An error is something that a cluster would refuse. A warning is about something that it would accept, but that is
/// unlikely to do what you meant. Exits with 1 if there are errors, and with 2 if it could not check.
#[derive(clap::Args)]
#[command(mut_arg("cluster", bare_cluster))]
#[command(mut_arg("namespace", |it| it.help("For objects that name none [default: default; with --cluster, the context's]")))]
#[command(mut_arg("kubeconfig", |it| it.requires("cluster")), mut_arg("context", |it| it.requires("cluster")))]
pub struct Arguments {
    /// Files, folders with their subfolders, or - for standard input
    #[arg(required = true, value_name = "PATH", value_hint = AnyPath)]
    paths: Vec<PathBuf>,

    // For hands that are used to kubectl.
    #[arg(short = 'f', hide = true, action = clap::ArgAction::Count)]
    _before_a_path: u8,

    /// The controller's Configuration [default: one among the files, or the cluster's]
    #[arg(long, value_name = "FILE", value_hint = FilePath)]
    config: Option<PathBuf>,

    /// How to print the findings
    #[arg(long, short, value_enum, value_name = "FORMAT", default_value = "text")]
    output: Output,

    /// Exit with 1 for warnings too
    #[arg(long)]
    strict: bool,

    /// Leave out the findings with these codes
    #[arg(long, value_enum, value_name = "CODE,...", value_delimiter = ',', hide_possible_values = true)]
    ignore: Vec<Code>,

    #[command(flatten)]
    connection: Connection,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Output {
    Text,
    Json,
    Sarif,
}

fn bare_cluster(flag: clap::Arg) -> clap::Arg {
    flag.num_args(0..=1)
        .require_equals(true)
        .default_missing_value("")
        .hide_short_help(false)
        .help("Check against the objects of a live cluster too, which is only read [default: the context's]")
}

const COULD_NOT_CHECK: u8 = 2;

pub async fn run(arguments: Arguments) -> ExitCode {
    perform(arguments).await.unwrap_or_else(|error| {
        note(&format!("kuota: {error:#}"));
        ExitCode::from(COULD_NOT_CHECK)
    })
}

async fn perform(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let Arguments { paths, config, output, strict, ignore, connection, .. } = arguments;
    let config = config.map(kuota_api::config::load).transpose()?;
    let mut reader = Reader::default();
    paths.iter().for_each(|path| reader.add_path(path));
    let manifests = reader.finish();

    let mut basis =
        Basis { namespace: connection.namespace.clone().filter(|it| !it.is_empty()), config, cluster: None };
    if connection.cluster.is_some() {
        let api = connection.connect().await?;
        let among_files = || configuration::among(&manifests.objects, &mut Report::default()).map(|(config, _)| config);
        let config = basis.config.clone().or_else(among_files);
        let nodes = Nodes::under(manifests.objects.iter().map(|manifest| &manifest.object));
        let reading = Reading { config, without_workloads: true, namespace: None, nodes };
        basis.cluster = Some(Snapshot::read(api.client(), reading).await?);
        basis.namespace = Some(api.namespace().to_owned());
    }
    let mut report = check(&manifests, basis);
    report.ignore(&ignore);
    print(&match output {
        Output::Text => text(&report, Palette::for_stdout()),
        Output::Json => to_json(&report)?,
        Output::Sarif => to_json(&sarif(&report))?,
    })?;

    let has_unread = manifests.problems.iter().any(|problem| problem.kind == ProblemKind::Unreadable);
    Ok(if has_unread && !ignore.contains(&Code::Unreadable) {
        ExitCode::from(COULD_NOT_CHECK)
    } else if report.findings().any(|finding| strict || finding.code.severity() == Severity::Error) {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    })
}
