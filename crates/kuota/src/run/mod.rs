//! `kuota run`: the controller with its webhooks.

mod access;
mod explanations;
mod keeper;
mod lines;
mod owners;
mod ports;
mod standalone;
mod view;
mod vitals;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use kuota_api::config::{Configuration, Loader};
use kuota_controller::{Following, Setup};
use kuota_install::Trust;
use kuota_server::{AggregatedServer, Delegate, Listener, MetricsServer, WebhookServer, serve_health};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

pub use access::cluster_access;
use explanations::Explanations;
use lines::LineReader;
use ports::{Port, Ports, Servers};
use standalone::Exposure;
use view::View;
use vitals::Condition;

use crate::logs;

/// Run the controller and its webhooks
#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// A Configuration file [default: the defaults of every setting]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    /// Install Kuota's API in a cluster on this machine, and serve it from here
    #[arg(long)]
    standalone: bool,

    /// Take settings from the Kueue resource named "cluster" whenever there is one, as --standalone does
    #[arg(long)]
    kueue_resource: bool,

    /// The cluster [default: $KUBECONFIG, ~/.kube/config, or the cluster that this runs in]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,

    /// Feature gates, such as DisableWaitForPodsReady=true
    #[arg(long, value_name = "GATE=BOOL,...")]
    feature_gates: Option<String>,

    #[command(flatten)]
    logs: logs::Options,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let dial = logs::start(&arguments.logs);
    let own_namespace = access::own_namespace().filter(|_| !arguments.standalone);
    let loader = Loader::default().feature_gates(arguments.feature_gates.as_deref());
    let file = loader.own_namespace(own_namespace.as_deref()).load(arguments.config.as_deref())?;
    if let Some((key, problem)) = kuota_records::unusable_selectors(&file).first() {
        anyhow::bail!("the Configuration is not valid: {key}: {problem}");
    }
    let mut access = cluster_access(arguments.kubeconfig.as_deref()).await?;
    if arguments.standalone {
        access = kuota_install::standalone::on_loopback(access)?;
    }
    let follows_resource = arguments.standalone || arguments.kueue_resource;
    let first =
        if follows_resource { kuota_controller::stored_setup(&access, &file).await? } else { Setup::of_file(&file) };
    let config = first.config.clone();
    dial.set(first.log_level);
    warn_of_unused(&config);

    let view = Arc::new(View::default());
    let (mut servers, mut upkeep) = (Servers::default(), JoinSet::new());
    let condition = Arc::new(Condition::new(servers.leaving.clone()));
    let health = config.health.bind_address.as_ref();
    if let Some(address) = health.filter(|_| !arguments.standalone || config.health != Configuration::default().health)
    {
        let (paths, vitals) = (config.health.clone(), condition.clone());
        servers.start(Listener::bind(address).await?, |port, end| serve_health(port, paths, vitals, end));
    }
    let (Ports { webhooks, aggregated, metrics }, loopback_ca) = match arguments.standalone {
        true => standalone::listen(&access, &config).await.map(|(ports, ca)| (ports, Some(ca)))?,
        false => (Ports::in_cluster(&access, &config, &mut upkeep).await?, None),
    };
    let named = [("webhook", Some(&webhooks)), ("visibility", Some(&aggregated)), ("metrics", metrics.as_ref())];
    let certificates = named.into_iter().filter_map(|(name, port)| Some((name, port?.certificate.clone())));
    view.certificates.get_or_init(|| certificates.collect());
    let address = webhooks.listener.local_addr();
    let server = WebhookServer::new(&config, condition.certificate.get_or_init(|| webhooks.certificate), view.clone())?;
    let hooks = server.hooks();
    servers.start(webhooks.listener, |port, end| server.serve(port, end));

    let in_force = watch::Sender::new(config.clone());
    let mut exposure = None;
    if let Some(ca) = loopback_ca {
        let (admin, endpoint) = (access, kuota_install::Endpoint::Loopback { address, ca: ca.clone() });
        upkeep.spawn(standalone::keep_rights(admin.clone(), in_force.subscribe()));
        access = kuota_install::standalone::install(admin.clone(), &config, &endpoint).await?;
        let port = |port: &Port| port.listener.local_addr().port();
        let (aggregated, metrics) = (port(&aggregated), metrics.as_ref().map(port));
        exposure = Some(Exposure { admin, config: config.clone(), ca, aggregated, metrics });
    }

    let client = kuota_connect::client(&access)?;
    let delegate = Arc::new(Delegate::new(client.clone()));
    let lines = Arc::new(LineReader::new(view.clone()));
    let explainer = Arc::new(Explanations::new(view.clone(), client.clone(), in_force.subscribe()));
    let server = AggregatedServer::new(&config.tls, &aggregated.certificate, delegate.clone(), lines, explainer)?;
    servers.start(aggregated.listener, |port, end| server.serve(port, end));
    if let Some(Port { listener, certificate }) = metrics {
        let server = MetricsServer::new(&config.tls, &certificate, delegate.clone(), view.clone())?;
        if arguments.standalone {
            tracing::info!(address = %listener.local_addr(), "serving metrics");
        }
        servers.start(listener, |port, end| server.serve(port, end));
    }
    view.owners.connect(client.clone());
    upkeep.spawn(view.clone().keep_webhooks_current(client.clone()));
    upkeep.spawn(condition.clone().take_pulse(view.clone()));
    match exposure.clone() {
        Some(exposure) => upkeep.spawn(exposure.publish(condition, delegate)),
        None => upkeep.spawn(condition.look_out_for_conversion(Trust::new(client, &config))),
    };

    let adopt = |setup: &Setup| {
        dial.set(setup.log_level);
        if *in_force.borrow() != setup.config {
            warn_of_unused(&setup.config);
            hooks.reconfigure(&setup.config);
            in_force.send_replace(setup.config.clone());
        }
    };
    let following = follows_resource.then_some(Following { file: &file, adopt: &adopt });
    cancel_on_signal(servers.leaving.clone())?;
    let unlisted = AbortOnDropHandle::new(tokio::spawn(servers.until_unlisted()));
    // It hands the lease over as soon as its writes have settled, however long the ports stay open.
    let ended = kuota_controller::run(access, first, following, &view.facts, servers.leaving.clone()).await;
    match exposure {
        Some(exposure) => {
            upkeep.shutdown().await;
            exposure.withdraw().await;
        }
        None if servers.leaving.is_cancelled() => unlisted.await?,
        None => {}
    }
    servers.close().await;
    Ok(ended?)
}

/// On the first SIGINT or SIGTERM. A second one ends the process at once.
fn cancel_on_signal(trigger: CancellationToken) -> anyhow::Result<()> {
    let listen = |kind| signal(kind).context("cannot listen for signals");
    let (mut interrupt, mut terminate) = (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
    tokio::spawn(async move {
        loop {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
            if trigger.is_cancelled() {
                std::process::exit(1);
            }
            trigger.cancel();
        }
    });
    Ok(())
}

fn warn_of_unused(config: &Configuration) {
    for setting in kuota_install::unused::settings(config) {
        tracing::warn!(setting, "this release does not act on a setting of the Configuration");
    }
}
