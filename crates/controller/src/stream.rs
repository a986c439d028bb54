//! Lists and watches one kind, and turns its objects into records off the state task.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::StatusCode;
use kuota_lifecycle::record::{Kind, Meta, Record, Version};
use kuota_records::{Catalog, identify};
use serde_json::Value;
use tokio::sync::{mpsc, watch};
use tokio::time::{sleep, timeout};

use crate::backoff::Backoff;
use crate::client::{Client, Failure};
use crate::collection::{Bookmark, Change, Collection};
use crate::continuity::Continuity;
use crate::recent::Recent;
use crate::referents::{ReferentWatch, Referents};

/// How long the other kinds wait for a framework's first answer.
pub(crate) const FRAMEWORK_PATIENCE: Duration = Duration::from_secs(5);
/// Between two looks for an API that comes with a later Kubernetes, which no CRD announces.
const UNTIL_UPGRADE: Duration = Duration::from_secs(30);

#[derive(Debug)]
pub(crate) enum Message {
    BeginList(Kind),
    Listed(Record),
    EndList(Kind, Version),
    Changed(Record),
    Deleted(Kind, Meta),
    Uninstalled(Kind),
    /// Why a kind of job cannot be followed, so that the rest must do without it. `None` once it can be again.
    Hindered(Kind, Option<String>),
    /// The API server is at an earlier version than one that it has reported.
    Rewound,
    /// Whether the watch has broken, and what it delivered may have been undone by a restore of etcd since.
    Adrift(Kind, bool),
    /// This replica holds the lease. If false, its watches may have missed an earlier leader's writes.
    Succeeded(bool),
    /// From the stream with this serial number, which may have been stopped since.
    OnDemand(u64, Box<Message>),
}

pub(crate) struct Stream {
    pub client: Client,
    pub catalog: Arc<Catalog>,
    pub recent: Arc<Recent>,
    pub kind: Kind,
    /// Whether the first list may be stale.
    pub starts_from_cache: bool,
    pub outlet: mpsc::Sender<Message>,
    /// For a kind that may not be installed: changes whenever a CRD of its group may have.
    pub definitions: Option<watch::Receiver<()>>,
    /// For a kind that is followed on demand.
    pub serial: Option<u64>,
}

#[derive(Default)]
struct Progress {
    /// The latest version that has been delivered.
    position: Version,
    is_listed: bool,
    continuity: Continuity,
    backoff: Backoff,
    referents: ReferentWatch,
}

impl Stream {
    /// Runs until it is aborted.
    pub async fn run(mut self) {
        let mut progress = Progress::default();
        loop {
            if let Some(definitions) = &mut self.definitions {
                definitions.mark_unchanged();
            }
            let ended = self.follow(&mut progress).await;
            self.starts_from_cache = false;
            let Err(failure) = ended else { continue };
            let delay = progress.backoff.after_failure();
            if !matches!(failure.code(), Some(StatusCode::GONE | StatusCode::TOO_MANY_REQUESTS)) {
                progress.continuity.is_in_doubt = true;
                self.send(Message::Adrift(self.kind, true)).await;
            }
            match failure.code() {
                Some(StatusCode::GONE) => {
                    tracing::debug!(kind = self.name(), "the watch has fallen too far behind, so it is listed again");
                    progress.is_listed = false;
                }
                Some(StatusCode::NOT_FOUND) if self.definitions.is_some() => self.not_served(&mut progress).await,
                // An installation from before there were policies has neither their CRD nor the right to list them.
                Some(StatusCode::FORBIDDEN) if self.kind == Kind::Policy && self.is_undefined().await => {
                    self.not_served(&mut progress).await;
                }
                Some(StatusCode::NOT_FOUND) if self.is_of_devices() => {
                    progress.is_listed = false;
                    self.send(Message::Uninstalled(self.kind)).await;
                    sleep(UNTIL_UPGRADE).await;
                }
                _ => self.failed(&failure, &mut progress).await,
            }
            sleep(delay).await;
        }
    }

    /// One watch, from a list or from where the last one ended.
    async fn follow(&self, progress: &mut Progress) -> Result<(), Failure> {
        let collection = self.collection().await?;
        let was_adrift = progress.continuity.is_in_doubt;
        if was_adrift && progress.is_listed {
            match progress.continuity.confirm(&self.client, &self.catalog.resource(self.kind)).await? {
                Some(confirmed) => progress.position = confirmed,
                None => progress.is_listed = false,
            }
        }
        if !progress.is_listed {
            progress.position = self.list(&collection).await?;
            progress.continuity = Continuity::default();
            progress.is_listed = true;
            progress.referents.start(&self.client, self.catalog.referent_collections(self.kind));
        } else if collection.current_version().await? < progress.position {
            // A watch from a version that lies in the future would wait in silence.
            self.send(Message::Rewound).await;
            return std::future::pending().await;
        }
        if was_adrift {
            progress.continuity.is_in_doubt = false;
            self.send(Message::Adrift(self.kind, false)).await;
        }
        let mut watch = collection.watch(progress.position).await?;
        self.recovered(progress).await;
        // The position follows this only with a delivery, so an event that cannot be made a record comes again.
        let mut reached = progress.position;
        let mut referents_changed = pin!(progress.referents.changed());
        loop {
            let change = tokio::select! {
                change = watch.next(&mut reached) => change,
                () = &mut referents_changed => {
                    progress.is_listed = false;
                    return Ok(());
                }
            };
            let message = match change {
                Ok(Some(Change::Stored(text))) => Message::Changed(self.changed(&text).await?),
                Ok(Some(Change::Deleted(text))) => {
                    Message::Deleted(self.kind, identify(&self.skim(&text)?).map_err(Failure::malformed)?)
                }
                ended => {
                    progress.position = reached;
                    return ended.map(drop);
                }
            };
            if let Message::Changed(Record { meta, .. }) | Message::Deleted(_, meta) = &message {
                reached = reached.max(meta.version);
            }
            progress.position = reached;
            progress.continuity.note(&message);
            self.send(message).await;
        }
    }

    async fn collection(&self) -> Result<Collection, Failure> {
        let resource = self.catalog.resource(self.kind);
        if resource.plural.is_empty() {
            let served = self.patiently(self.client.discover(&resource.api_version)).await?;
            let missing = || Failure::of_status(StatusCode::NOT_FOUND, &Value::Null);
            let served = served.into_iter().find(|served| served.kind == resource.kind).ok_or_else(missing)?;
            self.catalog.set_plural(self.kind, &served.plural);
        }
        Ok(Collection::of(&self.client, &self.catalog.resource(self.kind)))
    }

    async fn list(&self, collection: &Collection) -> Result<Version, Failure> {
        let mut from = if self.starts_from_cache { Bookmark::Cached } else { Bookmark::Now };
        let mut referents = self.referents();
        loop {
            let mut listing = self.patiently(collection.page(&from)).await?;
            if !matches!(from, Bookmark::Token(_)) {
                self.send(Message::BeginList(self.kind)).await;
            }
            while let Some(text) = listing.next().await? {
                self.send(Message::Listed(self.record(&text, &mut referents).await?)).await;
            }
            let page = listing.rest()?;
            let Some(token) = page.next_token() else {
                // After a restore of etcd, the cache of an API server that ran on shows a history that is no more.
                if self.starts_from_cache && collection.current_version().await? < page.version()? {
                    self.send(Message::Rewound).await;
                }
                self.send(Message::EndList(self.kind, page.version()?)).await;
                return page.version();
            };
            from = Bookmark::Token(token);
        }
    }

    /// A framework's conversion webhook can hold an answer up for a minute.
    async fn patiently<T>(&self, call: impl Future<Output = T>) -> T {
        let mut call = pin!(call);
        // Leading without the policies would break their guarantees.
        if self.definitions.is_some() && self.kind != Kind::Policy {
            if let Ok(answer) = timeout(FRAMEWORK_PATIENCE, &mut call).await {
                return answer;
            }
            self.send(Message::Hindered(self.kind, Some("the API server is slow to list them".to_owned()))).await;
        }
        call.await
    }

    async fn is_undefined(&self) -> bool {
        self.client.is_undefined(&self.catalog.resource(self.kind)).await.unwrap_or(false)
    }

    /// Sleeps for as long as the kind is not installed.
    async fn not_served(&mut self, progress: &mut Progress) {
        (progress.is_listed, progress.referents) = (false, ReferentWatch::default());
        let resource = self.catalog.resource(self.kind);
        let has_name = !resource.plural.is_empty();
        match if has_name { self.client.is_undefined(&resource).await } else { Ok(true) } {
            Ok(true) => {}
            Ok(false) => {
                let problem = format!("its CRD does not serve {}", resource.api_version);
                return self.hindered(&problem, progress).await;
            }
            Err(failure) => return self.failed(&failure, progress).await,
        }
        self.send(Message::Uninstalled(self.kind)).await;
        self.recovered(progress).await;
        // Discovery, which must supply the name, comes a moment after the last change to a CRD.
        if (has_name || progress.backoff.is_lasting())
            && let Some(definitions) = &mut self.definitions
        {
            tracing::debug!(kind = resource.kind, "not installed");
            // The sender lasts as long as this stream.
            let _ = definitions.changed().await;
            progress.backoff = Backoff::default();
        }
    }

    async fn failed(&self, failure: &Failure, progress: &mut Progress) {
        // A trouble that is not this kind's own is no reason to lead without it.
        if self.definitions.is_some() || self.is_of_devices() || failure.code() == Some(StatusCode::FORBIDDEN) {
            self.hindered(&failure.to_string(), progress).await;
        } else {
            self.mention(&failure.to_string(), progress);
        }
    }

    async fn hindered(&self, problem: &str, progress: &mut Progress) {
        if self.mention(problem, progress) && (matches!(self.kind, Kind::Job(_)) || self.kind.is_on_demand()) {
            self.send(Message::Hindered(self.kind, Some(problem.to_owned()))).await;
        }
    }

    fn mention(&self, problem: &str, progress: &mut Progress) -> bool {
        let news = progress.backoff.newly_lasting(&problem);
        news.inspect(|problem| tracing::warn!(kind = self.name(), problem, "cannot list or watch")).is_some()
    }

    async fn recovered(&self, progress: &mut Progress) {
        if progress.backoff.recovered() {
            tracing::info!(kind = self.name(), "the trouble with listing or watching is over");
        }
        self.send(Message::Hindered(self.kind, None)).await;
    }

    async fn changed(&self, text: &Bytes) -> Result<Record, Failure> {
        if self.catalog.has_referents(self.kind) {
            return self.record(text, &mut self.referents()).await;
        }
        if let Some(echo) = self.recent.take_record(self.kind, text) {
            return Ok(echo);
        }
        let (object, record) = self.catalog.read(self.kind, text).map_err(Failure::malformed)?;
        // A job that has just come is about to be read for its Workload.
        if matches!(self.kind, Kind::Job(_)) && record.meta.generation <= 1 {
            self.recent.keep(text, &record);
        }
        self.recent.overtaking.offer(text, object, &record);
        Ok(record)
    }

    async fn record(&self, text: &[u8], referents: &mut Referents<'_>) -> Result<Record, Failure> {
        if !self.catalog.has_referents(self.kind) {
            return self.catalog.read(self.kind, text).map(|(_, record)| record).map_err(Failure::malformed);
        }
        let mut object = self.skim(text)?;
        referents.embed(&mut object).await?;
        self.catalog.record(self.kind, &object).map_err(Failure::malformed)
    }

    fn skim(&self, text: &[u8]) -> Result<Value, Failure> {
        self.catalog.skim(self.kind, text).map_err(Failure::malformed)
    }

    fn referents(&self) -> Referents<'_> {
        Referents::new(&self.client, &self.catalog, self.kind)
    }

    fn is_of_devices(&self) -> bool {
        Kind::OF_DEVICES.contains(&self.kind)
    }

    fn name(&self) -> String {
        self.catalog.resource(self.kind).kind
    }

    async fn send(&self, message: Message) {
        let message = match self.serial {
            Some(serial) => Message::OnDemand(serial, Box::new(message)),
            None => message,
        };
        // The state task aborts its streams when it stops listening.
        let _ = self.outlet.send(message).await;
    }
}
