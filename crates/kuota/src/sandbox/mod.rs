//! `kuota sandbox`: a local Kubernetes with Kuota in it, and a running commentary on its jobs.

mod console;
mod example;
mod session;
mod workers;

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, ensure};
use kuota_sandbox::{Manifests, Story, parse_duration};
use tokio::signal::unix::{SignalKind, signal};

use console::Console;
use example::Example;

/// Each takes about half a gigabyte of memory.
const MOST_WORKERS: i64 = 8;

/// Try Kuota on a real local Kubernetes with simulated nodes
#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Manifests to apply: a file, a folder, or - for standard input (may be repeated)
    #[arg(short = 'f', long = "filename", value_name = "PATH")]
    files: Vec<PathBuf>,

    /// A built-in example to apply, alone or with your own manifests
    #[arg(long, value_name = "NAME")]
    example: Option<Example>,

    /// A Configuration file for Kuota
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    /// Start this many worker clusters as well, each with the same queues, and send the jobs to them
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(u8).range(..=MOST_WORKERS))]
    workers: u8,

    /// Exit once every job has ended: with 0 if all succeeded, 3 if one failed, 4 if one cannot start
    #[arg(long)]
    exit_when_done: bool,

    /// Stop this long after the cluster is ready, such as 90s or 5m; exits with 4 if a job is unfinished
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    timeout: Option<Duration>,

    /// The API server's port on 127.0.0.1 [default: a free one]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..))]
    port: Option<u16>,

    /// Keep the folder with the logs of Kuota and Kubernetes
    #[arg(long)]
    keep_logs: bool,
}

/// Why the sandbox stops, errors aside.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Ending {
    Done,
    Stuck,
    TimedOut,
    Signal(SignalKind),
}

/// Runs the sandbox until it is done or interrupted.
pub async fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let example = arguments.example.map(Example::files).unwrap_or_default();
    let manifests = Manifests::read_after(example, &arguments.files).map_err(one_line)?;
    if let Some(config) = &arguments.config {
        // Kuota's own process reads it again, which a pipe would not allow.
        ensure!(config.is_file(), "--config must name a file, and {} is none", config.display());
        kuota_api::config::load(config)?;
    }
    // SIGHUP keeps its default, so that `nohup` works; the control plane needs no help from us to end.
    let mut interrupt = signal(SignalKind::interrupt()).context("could not handle SIGINT")?;
    let mut terminate = signal(SignalKind::terminate()).context("could not handle SIGTERM")?;
    let (console, mut story) = (Console::new(), Story::default());
    let ending = tokio::select! {
        ending = session::run(&arguments, &manifests, &console, &mut story) => ending.map_err(one_line)?,
        _ = interrupt.recv() => Ending::Signal(SignalKind::interrupt()),
        _ = terminate.recv() => Ending::Signal(SignalKind::terminate()),
        error = console.broken() => match error.kind() {
            io::ErrorKind::BrokenPipe => return Ok(killed_by(SignalKind::pipe())),
            _ => return Err(error).context("could not write to standard output"),
        },
    };
    console.summary(ending, &story);
    let tally = story.tally();
    Ok(match ending {
        Ending::Signal(kind) if arguments.exit_when_done => killed_by(kind),
        Ending::Signal(_) => ExitCode::SUCCESS,
        _ if tally.unfinished > 0 || (arguments.exit_when_done && ending != Ending::Done) => ExitCode::from(4),
        _ if tally.failed > 0 => ExitCode::from(3),
        _ => ExitCode::SUCCESS,
    })
}

/// Errors quote the user's files and other programs' logs.
fn one_line(error: impl std::fmt::Display) -> anyhow::Error {
    anyhow::Error::msg(kuota_terminal::printable(&format!("{error:#}")))
}

/// The code that a shell reports for a program ended by this signal.
fn killed_by(kind: SignalKind) -> ExitCode {
    u8::try_from(128 + kind.as_raw_value()).map_or(ExitCode::FAILURE, ExitCode::from)
}
