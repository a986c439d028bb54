//! The flags of `kuota top`, and how its output follows the cluster.

use std::env;
use std::io::{IsTerminal, stdout};
use std::time::{Duration, Instant};

use kuota_snapshot::{Follower, Nodes, Reading, Snapshot, system_time};
use kuota_terminal::{Connection, Format, Palette, Style, is_closed, print, printable, to_json, to_yaml, warn};
use tokio::time::timeout;

use super::{Look, MemberKind, Overview, Scope, render, survey};

const SHORTEST_FRAME: Duration = Duration::from_secs(1);
/// A frame lasts this many times as long as it took to work out, so a large cluster does not take a whole core.
const FRAME_PER_WORK: u32 = 4;

/// Show the cohort tree with its quota, who uses it, and what waits
///
/// It only reads, and works on a cluster that runs Kueue too.
#[derive(Debug, clap::Args)]
#[command(mut_arg("namespace", |it| it.help("List only this namespace's users and waiting jobs [default: all]")))]
pub struct Arguments {
    /// Only this cohort or ClusterQueue
    name: Option<String>,

    /// Keep showing it as it changes
    #[arg(long, short)]
    watch: bool,

    /// wide adds columns, and cuts nothing short
    #[arg(long, short, value_enum, value_name = "FORMAT")]
    output: Option<Format>,

    #[command(flatten)]
    connection: Connection,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let api = arguments.connection.connect().await?;
    let namespace = arguments.connection.namespace.as_deref().filter(|namespace| !namespace.is_empty());
    let (scope, format) = (Scope { name: arguments.name.as_deref(), namespace }, arguments.output);
    let reading = Reading { nodes: Nodes::Never, ..Reading::default() };
    if arguments.watch {
        return watch(Follower::start(api.client(), reading).await?, scope, format).await;
    }
    let overview = survey(&Snapshot::read(api.client(), reading).await?, scope)?;
    overview.notices.iter().for_each(|notice| warn(&notice.message));
    print(&formatted(&overview, format)?)
}

async fn watch(mut follower: Follower, scope: Scope<'_>, format: Option<Format>) -> anyhow::Result<()> {
    let has_screen = stdout().is_terminal()
        && env::var_os("TERM").is_none_or(|terminal| terminal != "dumb")
        && matches!(format, None | Some(Format::Wide));
    let mut shown: Option<Overview> = None;
    let mut next = survey(follower.snapshot(), scope)?;
    let mut frame = SHORTEST_FRAME;
    print(if has_screen { "\x1b[2J" } else { "" })?;
    loop {
        if has_screen {
            print(&redrawn(&next, &formatted(&next, format)?))?;
        } else if shown.as_ref() != Some(&next) {
            let is_news = |notice: &&_| shown.as_ref().is_none_or(|shown| !shown.notices.contains(notice));
            next.notices.iter().filter(is_news).for_each(|notice| warn(&notice.message));
            let separator = match format {
                Some(Format::Json) => "",
                Some(Format::Yaml) => "---\n",
                _ if shown.is_some() => "\n",
                _ => "",
            };
            print(&(separator.to_owned() + &formatted(&next, format)?))?;
            shown = Some(next.clone());
        }
        if is_closed() {
            return Ok(());
        }
        if changes_within(&mut follower, frame).await {
            let start = Instant::now();
            next = survey(follower.snapshot(), scope)?;
            frame = SHORTEST_FRAME.max(start.elapsed() * FRAME_PER_WORK);
        }
    }
}

/// Takes in changes for the whole span, and tells whether there were any.
async fn changes_within(follower: &mut Follower, span: Duration) -> bool {
    let mut has_changed = false;
    let take_in = async {
        loop {
            follower.changed().await;
            has_changed = true;
        }
    };
    let _ = timeout(span, take_in).await;
    has_changed
}

fn formatted(overview: &Overview, format: Option<Format>) -> anyhow::Result<String> {
    let text =
        |columns, is_wide| render(overview, system_time(), Look { columns, is_wide, palette: Palette::for_stdout() });
    let name = |kind, name| {
        let kind = if kind == MemberKind::Cohort { "cohort" } else { "clusterqueue" };
        format!("{kind}.{}/{}\n", kuota_api::keys::GROUP, printable(name))
    };
    match format {
        Some(Format::Json) => to_json(overview),
        Some(Format::Yaml) => to_yaml(overview),
        Some(Format::Name) => Ok(overview.items.iter().map(|member| name(member.kind, &member.name)).collect()),
        Some(Format::Wide) => Ok(text(None, true)),
        None => Ok(text(columns(), false)),
    }
}

/// Rows and columns.
fn screen_size() -> Option<(usize, usize)> {
    console::Term::stdout().size_checked().map(|(rows, columns)| (rows.into(), columns.into()))
}

fn columns() -> Option<usize> {
    let chosen = env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok()).filter(|columns| *columns > 0);
    chosen.or_else(|| Some(screen_size()?.1))
}

/// Writes over the last frame. The terminal's modes are left alone, so nothing needs restoring after Ctrl-C.
fn redrawn(overview: &Overview, text: &str) -> String {
    let (rows, columns) = screen_size().unwrap_or((usize::MAX, usize::MAX));
    let warning = Palette::for_stdout().paint(Style::Yellow, "Warning:");
    let notices = overview.notices.iter().rev().map(|notice| format!("{warning} {}", printable(&notice.message)));
    let mut lines: Vec<String> = notices.chain(text.lines().map(str::to_owned)).collect();
    if lines.len() >= rows {
        let hidden = lines.split_off(rows.saturating_sub(2)).len();
        lines.push(format!("… {hidden} more lines: name a cohort or a ClusterQueue to see less"));
    }
    let lines = lines.iter().map(|line| format!("\x1b[2K{}\n", console::truncate_str(line, columns, "…")));
    format!("\x1b[H{}\x1b[J", lines.collect::<String>())
}
