//! The flags of `kuota diff`.

use std::path::PathBuf;

use clap::ValueHint::{AnyPath, FilePath};
use kuota_snapshot::{Nodes, Reading, Snapshot, Topic};
use kuota_terminal::{Connection, Format, Palette, print, printable, to_json, to_yaml, warn};

use super::{ObjectChange, predict, render};

/// Show which jobs a change of quota would start or preempt, and how waits would change
///
/// It lays the files over the cluster as `kubectl apply` would, but only in memory. It writes nothing, and works on a
/// cluster that runs Kueue too.
#[derive(Debug, clap::Args)]
#[command(mut_arg("namespace", |it| it.help("For objects that name none [default: that of the context]")))]
pub struct Arguments {
    /// A file or folder of manifests, or - for standard input; can be repeated
    #[arg(long, short, value_name = "PATH", value_hint = AnyPath, required = true)]
    filename: Vec<PathBuf>,

    /// The controller's Configuration [default: the one in the cluster]
    #[arg(long, value_name = "FILE", value_hint = FilePath)]
    config: Option<PathBuf>,

    /// wide lists every job, and name the objects that would change
    #[arg(long, short, value_enum, value_name = "FORMAT")]
    output: Option<Format>,

    #[command(flatten)]
    connection: Connection,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let manifests = kuota_manifests::read(&arguments.filename)?;
    let config = arguments.config.map(kuota_api::config::load).transpose()?;
    let api = arguments.connection.connect().await?;
    let nodes = Nodes::under(manifests.iter().map(|manifest| &manifest.object));
    let cluster = Snapshot::read(api.client(), Reading { config, nodes, ..Reading::default() }).await?;
    let diff = predict(&cluster, manifests, api.namespace())?;
    for notice in &diff.notices {
        let remedy = if notice.topic == Topic::Configuration { "; --config names another" } else { "" };
        warn(&format!("{notice}{remedy}"));
    }
    print(&match arguments.output {
        Some(Format::Json) => to_json(&diff)?,
        Some(Format::Yaml) => to_yaml(&diff)?,
        Some(Format::Name) => diff.changes.iter().map(name).collect(),
        format => render(&diff, format.is_some(), Palette::for_stdout()),
    })
}

/// As kubectl writes it.
fn name(change: &ObjectChange) -> String {
    let group = change.api_version.split_once('/').map_or(String::new(), |(group, _)| format!(".{group}"));
    printable(&format!("{}{group}/{}", change.kind.to_lowercase(), change.name)) + "\n"
}
