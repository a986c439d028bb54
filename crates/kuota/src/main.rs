//! The `kuota` command.

#[cfg(feature = "dashboard")]
mod dashboard;
mod enforce;
mod install;
mod logs;
mod run;
mod runtime;
#[cfg(feature = "sandbox")]
mod sandbox;

use std::process::ExitCode;

use anyhow::Context;
use clap::{CommandFactory, Parser};
use kuota_ctl::Invocation;

// It hands out the block that was freed last, which is still in the processor's cache.
#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

#[derive(Parser)]
#[command(name = "kuota", version, about)]
enum Command {
    Run(run::Arguments),
    Install(install::Install),
    Uninstall(install::Uninstall),
    Enforce(enforce::Arguments),
    Explain(Box<kuota_explain::Arguments>),
    Check(Box<kuota_check::Arguments>),
    Simulate(Box<kuota_replay::Arguments>),
    #[cfg(feature = "sandbox")]
    Sandbox(sandbox::Arguments),
    Top(Box<kuota_overview::top::Arguments>),
    Usage(Box<kuota_overview::usage::Arguments>),
    Diff(Box<kuota_overview::diff::Arguments>),
    #[cfg(feature = "dashboard")]
    Dashboard(Box<dashboard::Arguments>),
    #[command(flatten)]
    Ctl(Box<kuota_ctl::Command>),
    Completion(kuota_ctl::Completion),
}

// Describing the other commands would cost the controller memory for as long as it runs.
#[derive(Parser)]
#[command(name = "kuota")]
enum Controller {
    Run(run::Arguments),
}

fn main() -> ExitCode {
    // Where the kernel hands them out unasked, a heap of a few MiB would take several times that. Child processes
    // inherit the setting.
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::disable_transparent_huge_pages(true);
    // It fails only if a provider is already installed.
    let _ = kuota_connect::cryptography().install_default();
    let invocation = Invocation::new(std::env::args_os());
    let ended = runtime::build().context("cannot start").and_then(|runtime| runtime.block_on(start(&invocation)));
    ended.unwrap_or_else(|error| {
        kuota_terminal::note(&format!("kuota: {error:#}"));
        ExitCode::FAILURE
    })
}

async fn start(invocation: &Invocation) -> anyhow::Result<ExitCode> {
    if let Some(words) = invocation.to_complete() {
        kuota_terminal::print(&kuota_ctl::completions(Command::command(), &words).await)?;
        return Ok(ExitCode::SUCCESS);
    }
    let command = if invocation.starts_with("run") {
        invocation.parse().map(|Controller::Run(arguments)| Command::Run(arguments))
    } else {
        invocation.parse()
    };
    perform(command.unwrap_or_else(|error| error.exit()), invocation.program()).await
}

async fn perform(command: Command, program: &str) -> anyhow::Result<ExitCode> {
    match command {
        Command::Completion(shell) => shell.print(Command::command(), program).map(|()| ExitCode::SUCCESS),
        Command::Ctl(command) => Box::pin(command.run()).await.map(|()| ExitCode::SUCCESS),
        Command::Check(arguments) => Ok(kuota_check::run(*arguments).await),
        #[cfg(feature = "dashboard")]
        Command::Dashboard(arguments) => Box::pin(dashboard::run(*arguments)).await.map(|()| ExitCode::SUCCESS),
        Command::Diff(arguments) => Box::pin(kuota_overview::diff::run(*arguments)).await.map(|()| ExitCode::SUCCESS),
        Command::Enforce(arguments) => enforce::run(arguments).await.map(|()| ExitCode::SUCCESS),
        Command::Explain(arguments) => Box::pin(kuota_explain::run(*arguments)).await.map(|()| ExitCode::SUCCESS),
        Command::Install(arguments) => install::install(arguments).await.map(|()| ExitCode::SUCCESS),
        Command::Top(arguments) => Box::pin(kuota_overview::top::run(*arguments)).await.map(|()| ExitCode::SUCCESS),
        Command::Uninstall(arguments) => install::uninstall(arguments).await.map(|()| ExitCode::SUCCESS),
        Command::Usage(arguments) => Box::pin(kuota_overview::usage::run(*arguments)).await.map(|()| ExitCode::SUCCESS),
        Command::Run(arguments) => run::run(arguments).await.map(|()| ExitCode::SUCCESS),
        Command::Simulate(arguments) => kuota_replay::run(*arguments).await.map(|()| ExitCode::SUCCESS),
        #[cfg(feature = "sandbox")]
        Command::Sandbox(arguments) => sandbox::run(arguments).await,
    }
}
