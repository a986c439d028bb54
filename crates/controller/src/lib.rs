//! Internal to Kuota: connects the lifecycle to an API server, through lists, watches, writes and a lease.

mod advisor;
mod announcer;
mod backoff;
mod client;
mod clock;
mod collection;
mod continuity;
mod definitions;
mod facts;
mod feed;
mod fence;
mod fleet;
mod inspector;
mod kueue_resource;
mod leader;
mod ledger;
mod on_demand;
mod overtaking;
mod pace;
mod recent;
mod referents;
mod scrape;
mod setup;
mod splitter;
mod state_task;
mod stream;
mod succession;
mod throttle;
mod window;
mod writer;

use std::sync::Arc;

use kuota_api::config::Configuration;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use client::Client;
pub use client::Failure;
pub use facts::ClusterFacts;
use fence::Fence;
pub use inspector::Role;
use kueue_resource::{Follower, Reader};
pub use kuota_lifecycle::{KnownOwner, LineOf, NamespaceFacts, PlaceInLine};
use leader::Elector;
use setup::Report;
pub use setup::Setup;
use state_task::StateTask;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Client(#[from] kuota_connect::Unusable),
    #[error("cannot reach the cluster at {address}: {cause}")]
    Unreachable { address: http::Uri, cause: Failure },
    #[error("cannot read the Kueue resource: {0}")]
    KueueResource(Failure),
    #[error("stopped leading, since {0}")]
    LeaseLost(&'static str),
}

/// Has the controller take its settings from the `Kueue` resource whenever there is one.
pub struct Following<'a> {
    pub file: &'a Configuration,
    /// Called with each new setup, before the webhooks are registered for it.
    pub adopt: &'a dyn Fn(&Setup),
}

/// The setup to start with when [`Following`], since a moment under the file's could stop running jobs.
pub async fn stored_setup(access: &kube::Config, file: &Configuration) -> Result<Setup, Error> {
    let reading = Reader::new(connect(access).await?, file).read().await.map_err(Error::KueueResource)?;
    Ok(reading.judgement.setup)
}

/// Queues and admits jobs until `shutdown`, and keeps `facts` current for the webhooks all the while.
pub async fn run(
    access: kube::Config,
    first: Setup,
    following: Option<Following<'_>>,
    facts: &ClusterFacts,
    shutdown: CancellationToken,
) -> Result<(), Error> {
    let client = connect(&access).await?;
    facts.configure(&client, &first.config);

    let election = &first.config.leader_election;
    let fence = Arc::new(if election.leader_elect { Fence::closed() } else { Fence::always_open() });
    facts.identity.get_or_init(|| scrape::Identity::new(&access, election, fence.clone()));
    // Its calls pass neither the writer nor the rate limit, so a backlog cannot cost the lease.
    let mut elector = election.leader_elect.then(|| Elector::new(client.clone(), election));
    if let Some(elector) = &mut elector {
        // Winning before the first lists saves listing everything twice.
        elector.campaign_once(&fence).await;
    }

    let (setup, (report, reports)) = (watch::Sender::new(Arc::new(first)), watch::channel(Report::default()));
    let task = StateTask { client: client.clone(), fence: fence.clone(), facts, setup: &setup, report };
    let work = async {
        let Some(Following { file, adopt }) = following else { return task.run(&shutdown).await };
        let reader = Reader::new(client, file);
        let follower = Follower { reader, fence: &task.fence, facts, setup: &setup, report: reports, adopt };
        tokio::select! {
            () = task.run(&shutdown) => {}
            never = follower.run() => match never {},
        }
    };
    let Some(elector) = elector else {
        work.await;
        return Ok(());
    };
    let drained = CancellationToken::new();
    let mut lease = tokio_util::task::AbortOnDropHandle::new(tokio::spawn(elector.run(fence, drained.clone())));
    let ended = tokio::select! {
        () = work => {
            drained.cancel();
            lease.await
        }
        lost = &mut lease => lost,
    };
    ended.unwrap_or(Err(Error::LeaseLost("the task that renews the lease failed")))
}

async fn connect(access: &kube::Config) -> Result<Client, Error> {
    let client = Client::new(access)?;
    client.get("/version").await.map_err(|cause| Error::Unreachable { address: access.cluster_url.clone(), cause })?;
    Ok(client)
}
