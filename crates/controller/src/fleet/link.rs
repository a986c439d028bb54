//! Stays connected to one worker, and reports what it holds of ours.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use kuota_engine::Name;
use kuota_lifecycle::WorkerNews;
use kuota_lifecycle::record::{Kind, Remote, Version};
use kuota_records::{Catalog, identify, parse_object};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use super::Tidings;
use super::courier::Courier;
use super::kubeconfig::{self, Unfit};
use super::source::{Source, Text};
use crate::backoff::Backoff;
use crate::client::{Client, Failure};
use crate::collection::{Bookmark, Change, Collection, Watch};

/// A watch shows neither a worker that hangs nor a credential that has been revoked.
const HEARTBEAT: Duration = Duration::from_secs(10);
/// A shorter trouble, such as the restart of one of its API servers, does not make a worker inactive.
const GRACE: Duration = Duration::from_millis(1500);
/// An API server that has just started turns lists away, and waiting jobs must not lose their places there over that.
const PATIENCE_WITH_A_KIND: Duration = Duration::from_secs(30);

pub(super) struct Link {
    pub name: Name,
    pub serial: u64,
    pub source: Source,
    pub catalog: Arc<Catalog>,
    pub courier: Arc<Courier>,
    pub outlet: mpsc::Sender<Tidings>,
}

impl Link {
    /// Starts over whenever the kubeconfig or the kinds change. It runs until it is aborted.
    pub async fn run(self, mut kinds: watch::Receiver<BTreeSet<Kind>>) {
        let (link, (publisher, mut texts)) = (Arc::new(self), watch::channel(Text::None));
        let connect = async {
            loop {
                let (text, followed) = (texts.borrow_and_update().clone(), kinds.borrow_and_update().clone());
                tokio::select! {
                    never = link.stay_connected(text, followed) => match never {},
                    Ok(()) = texts.changed() => {}
                    Ok(()) = kinds.changed() => {}
                }
                link.report(WorkerNews::Connecting).await;
            }
        };
        tokio::join!(link.source.follow(&publisher), connect);
    }

    async fn stay_connected(self: &Arc<Self>, text: Text, kinds: BTreeSet<Kind>) -> Infallible {
        let Some(text) = text else { return std::future::pending().await };
        let (mut backoff, mut failing_since, mut said) = (Backoff::default(), None, None);
        loop {
            // A new client for each attempt, since the connections of the last may all be dead.
            let client = async { kubeconfig::client(text.as_ref().map_err(Clone::clone)?, &self.source.kind).await };
            let trouble = match client.await {
                Err(unfit) => Some(unfit),
                Ok(client) => {
                    let on_success = || {
                        (failing_since, said) = (None, None);
                        backoff.recovered();
                    };
                    let Err(failure) = self.attend(client, &kinds, on_success).await;
                    let is_lasting = failing_since.get_or_insert_with(Instant::now).elapsed() >= GRACE;
                    is_lasting.then(|| Unfit { reason: "ClientConnectionFailed", message: failure.to_string() })
                }
            };
            self.courier.connect(None);
            match trouble {
                None => self.report(WorkerNews::Connecting).await,
                Some(trouble) if said.as_ref() == Some(&trouble) => {}
                Some(trouble) => {
                    let Unfit { reason, message } = said.insert(trouble).clone();
                    tracing::warn!(worker = %self.name, reason, problem = message, "a worker cannot be used");
                    self.report(WorkerNews::Down { reason, message }).await;
                }
            }
            sleep(backoff.after_failure()).await;
        }
    }

    /// Lists everything, and follows it until the worker fails.
    async fn attend(
        self: &Arc<Self>,
        client: Client,
        kinds: &BTreeSet<Kind>,
        on_success: impl FnOnce(),
    ) -> Result<Infallible, Failure> {
        let workloads = self.collection(&client, Kind::Workload);
        probe(&workloads).await?;
        let mut followers = JoinSet::new();
        let supervise = async {
            // Jobs are listed after Workloads, so that none is seen to run whose Workload is seen to have ended.
            for stage in [&BTreeSet::from([Kind::Workload]), kinds] {
                let (unlisted, mut all_listed) = mpsc::channel::<Infallible>(1);
                for kind in stage {
                    followers.spawn(self.clone().follow(self.collection(&client, *kind), *kind, unlisted.clone()));
                }
                drop(unlisted);
                tokio::select! {
                    biased;
                    failure = first_failure(&mut followers) => return failure,
                    _ = all_listed.recv() => {}
                }
            }
            on_success();
            self.courier.connect(Some(client.clone()));
            tracing::info!(worker = %self.name, "connected to a worker");
            self.report(WorkerNews::Up).await;
            first_failure(&mut followers).await
        };
        let heartbeat = async {
            loop {
                sleep(HEARTBEAT).await;
                probe(&workloads).await?;
            }
        };
        tokio::select! {
            failure = supervise => Err(failure),
            ended = heartbeat => ended,
        }
    }

    /// `unlisted` is dropped once the kind has been reported on. It comes back with a failure, so that it is not
    /// dropped before that is seen.
    async fn follow(
        self: Arc<Self>,
        collection: Collection,
        kind: Kind,
        unlisted: Unlisted,
    ) -> (Failure, Option<Unlisted>) {
        let (mut backoff, mut unlisted, mut failing_since) = (Backoff::default(), Some(unlisted), None);
        loop {
            let failure = match self.list(&collection, kind).await {
                Ok((watch, position)) => {
                    (unlisted, failing_since) = (None, None);
                    backoff.recovered();
                    let Err(failure) = self.watch(&collection, kind, watch, position).await;
                    failure
                }
                Err(failure) => failure,
            };
            let is_recent = failing_since.get_or_insert_with(Instant::now).elapsed() < PATIENCE_WITH_A_KIND;
            match failure.code() {
                Some(StatusCode::GONE) => {}
                Some(code) if kind != Kind::Workload && is_recent && may_pass(code) => {}
                Some(code) if kind != Kind::Workload && code != StatusCode::UNAUTHORIZED => {
                    let resource = self.catalog.resource(kind);
                    let why = match code {
                        StatusCode::NOT_FOUND => {
                            format!("it has no CRD for {} {}", resource.api_version, resource.kind)
                        }
                        _ => format!("its {} cannot be followed: {failure}", resource.plural),
                    };
                    self.report(WorkerNews::Unserved(kind, why)).await;
                    unlisted = None;
                }
                _ => return (failure, unlisted),
            }
            sleep(backoff.after_failure()).await;
        }
    }

    /// The list is reported only once its watch is open, since a kind that cannot be watched is of no use.
    async fn list(&self, collection: &Collection, kind: Kind) -> Result<(Watch, Version), Failure> {
        let (mut from, mut remotes) = (Bookmark::Now, Vec::new());
        let version = loop {
            let mut listing = collection.page(&from).await?;
            while let Some(text) = listing.next().await? {
                remotes.extend(self.read(kind, &text));
            }
            let page = listing.rest()?;
            match page.next_token() {
                Some(token) => from = Bookmark::Token(token),
                None => break page.version()?,
            }
        };
        let watch = collection.watch(version).await?;
        self.report(WorkerNews::Listed(kind, version, remotes)).await;
        Ok((watch, version))
    }

    async fn watch(
        &self,
        collection: &Collection,
        kind: Kind,
        mut watch: Watch,
        mut position: Version,
    ) -> Result<Infallible, Failure> {
        loop {
            match watch.next(&mut position).await? {
                None => watch = collection.watch(position).await?,
                Some(Change::Stored(text)) => {
                    if let Some(remote) = self.read(kind, &text) {
                        position = position.max(remote.meta.version);
                        self.report(WorkerNews::Stored(kind, remote)).await;
                    }
                }
                Some(Change::Deleted(text)) => {
                    let object = parse_object(&text).map_err(Failure::malformed)?;
                    let meta = identify(&object).map_err(Failure::malformed)?;
                    position = position.max(meta.version);
                    self.report(WorkerNews::Deleted(kind, meta)).await;
                }
            }
        }
    }

    /// One object that cannot be read must not cut the others off.
    fn read(&self, kind: Kind, text: &[u8]) -> Option<Remote> {
        let complain = |problem: &String| tracing::warn!(worker = %self.name, problem, "an object cannot be read");
        self.catalog.remote(kind, text).inspect_err(complain).ok()?
    }

    fn collection(&self, client: &Client, kind: Kind) -> Collection {
        let selector = Some(("labelSelector", self.catalog.origin_selector()));
        Collection { selector, ..Collection::of(client, &self.catalog.resource(kind)) }
    }

    async fn report(&self, news: WorkerNews) {
        // The state task aborts its links when it stops listening.
        let _ = self.outlet.send(Tidings::News(self.serial, news)).await;
    }
}

type Unlisted = mpsc::Sender<Infallible>;

fn may_pass(code: StatusCode) -> bool {
    code == StatusCode::TOO_MANY_REQUESTS || code.is_server_error()
}

async fn probe(workloads: &Collection) -> Result<(), Failure> {
    match timeout(HEARTBEAT, workloads.current_version()).await {
        Err(_) => Err(Failure::Transport(format!("no answer within {} s", HEARTBEAT.as_secs()))),
        Ok(Err(failure)) if failure.code() == Some(StatusCode::NOT_FOUND) => {
            Err(Failure::Transport("it does not serve Workloads of kueue.x-k8s.io/v1beta2".to_owned()))
        }
        Ok(outcome) => outcome.map(drop),
    }
}

async fn first_failure(followers: &mut JoinSet<(Failure, Option<Unlisted>)>) -> Failure {
    match followers.join_next().await.and_then(super::unless_aborted) {
        Some((failure, _)) => failure,
        None => std::future::pending().await,
    }
}
