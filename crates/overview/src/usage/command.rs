//! The flags of `kuota usage`.

use kuota_engine::Period;
use kuota_snapshot::{Nodes, Reading, Snapshot};
use kuota_terminal::{Connection, Palette, print, to_json, warn};

use super::{Scope, csv, report, table};

/// Show the resource-hours that each LocalQueue has held, against its budget
///
/// Usage is counted in the ClusterQueues that a QueuePolicy selects. Periods are those of the calendar, in UTC.
#[derive(Debug, clap::Args)]
#[command(mut_arg("namespace", |it| it.help("Only this namespace's LocalQueues [default: all]")))]
pub struct Arguments {
    /// Only this ClusterQueue
    name: Option<String>,

    /// The period to add up [default: that of each queue's budget, or else month]
    #[arg(long, value_enum)]
    period: Option<Span>,

    /// The period before the present one
    #[arg(long)]
    previous: bool,

    #[arg(long, short, value_enum, value_name = "FORMAT", default_value = "table")]
    output: Output,

    #[command(flatten)]
    connection: Connection,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Span {
    Day,
    Week,
    Month,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Output {
    Table,
    Csv,
    Json,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let api = arguments.connection.connect().await?;
    let scope = Scope {
        queue: arguments.name.as_deref(),
        namespace: arguments.connection.namespace.as_deref().filter(|namespace| !namespace.is_empty()),
        period: arguments.period.map(|span| match span {
            Span::Day => Period::Day,
            Span::Week => Period::Week,
            Span::Month => Period::Month,
        }),
        previous: arguments.previous,
    };
    let report =
        report(&Snapshot::read(api.client(), Reading { nodes: Nodes::Never, ..Reading::default() }).await?, scope)?;
    report.notices.iter().for_each(|notice| warn(&notice.message));
    print(&match arguments.output {
        Output::Table => table(&report, Palette::for_stdout()),
        Output::Csv => csv(&report)?,
        Output::Json => to_json(&report)?,
    })
}
