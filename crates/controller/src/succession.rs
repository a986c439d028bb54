//! How a warm follower makes sure that it has seen every write of the leaders before it, without listing again.
//!
//! A watch delivers in order, so it is enough to learn the highest version in each kind and wait for the watch to pass
//! it. That version comes from the note of a leader that handed over, or else from a survey of the objects' metadata.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use kuota_lifecycle::record::{Kind, Version};
use kuota_records::Catalog;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::backoff::Backoff;
use crate::client::{Client, Failure};
use crate::collection::{Collection, Page};
use crate::definitions::group_of;
use crate::fence::{Fence, Marks};
use crate::stream::{FRAMEWORK_PATIENCE, Message};

/// A noted version may never come, as when the write was to a pod that the watch leaves out.
const NOTE_PATIENCE: Duration = Duration::from_millis(500);
/// A watch that takes longer than this to deliver what is stored is taken for broken.
const WATCH_PATIENCE: Duration = Duration::from_secs(5);

/// What has been taken in of one kind.
#[derive(Clone, Copy, Default)]
pub(crate) struct Progress {
    /// Every change up to this version. `None` until the kind has been listed.
    reached: Option<Version>,
    /// The highest version of any object, which every other replica's watch comes to as well.
    newest: Version,
    is_hindered: bool,
    /// It may have been led without, so `newest` may fall short of an earlier leader's writes.
    was_hindered: bool,
}

pub(crate) type Sightings = BTreeMap<Kind, Progress>;

pub(crate) fn note(sightings: &mut Sightings, message: &Message) {
    let (kind, reached, object) = match message {
        Message::Listed(record) => (record.body.kind(), None, Some(record.meta.version)),
        Message::Changed(record) => (record.body.kind(), Some(record.meta.version), Some(record.meta.version)),
        Message::Deleted(kind, meta) => (*kind, Some(meta.version), Some(meta.version)),
        Message::EndList(kind, version) => (*kind, Some(*version), None),
        Message::Uninstalled(kind) => (*kind, Some(Version::default()), None),
        Message::Hindered(kind, problem) => {
            let progress = sightings.entry(*kind).or_default();
            progress.is_hindered = problem.is_some();
            progress.was_hindered |= problem.is_some();
            return;
        }
        _ => return,
    };
    let progress = sightings.entry(kind).or_default();
    progress.reached = progress.reached.max(reached);
    progress.newest = progress.newest.max(object.unwrap_or_default());
}

/// What a leader that has drained its writes can vouch for. `written` is the highest version that it wrote of a kind.
pub(crate) fn marks(catalog: &Catalog, sightings: &Sightings, written: impl Fn(Kind) -> Option<Version>) -> Marks {
    let mark = |kind| {
        let progress = sightings.get(&kind).filter(|progress| progress.reached.is_some() && !progress.was_hindered)?;
        Some((name_of(catalog, kind), written(kind)?.max(progress.newest).0))
    };
    written_kinds(catalog).filter_map(mark).collect()
}

fn written_kinds(catalog: &Catalog) -> impl Iterator<Item = Kind> {
    use Kind::*;
    catalog.watched().filter(|kind| match kind {
        Topology | Flavor | Check | ClusterQueue | LocalQueue | Cohort | Workload => true,
        Job(_) => !catalog.resource(*kind).is_external,
        _ => false,
    })
}

fn name_of(catalog: &Catalog, kind: Kind) -> String {
    let resource = catalog.resource(kind);
    format!("{}.{}", resource.plural, group_of(&resource.api_version)).trim_end_matches('.').to_owned()
}

/// An API server that is busy for a moment is better off without full lists.
async fn with_retries<T, F: Future<Output = Result<T, Failure>>>(call: impl Fn() -> F) -> Result<T, Failure> {
    let mut backoff = Backoff::default();
    let may_pass = |code: StatusCode| code.is_server_error() || code == StatusCode::TOO_MANY_REQUESTS;
    loop {
        match call().await {
            Err(failure) if failure.code().is_none_or(may_pass) && !backoff.is_lasting() => {
                sleep(backoff.after_failure()).await;
            }
            outcome => return outcome,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Successor {
    pub client: Client,
    pub catalog: Arc<Catalog>,
    pub sightings: watch::Receiver<Sightings>,
}

impl Successor {
    /// Returns once this replica holds the lease, with whether its watches are known to have caught up.
    pub async fn succeed(self, fence: &Fence) -> bool {
        let mut vacancies = fence.vacancies();
        loop {
            let vacancy = vacancies.borrow_and_update().clone();
            let attempt = async {
                let Some(vacancy) = vacancy else { return std::future::pending().await };
                let outcome = self.catch_up(written_kinds(&self.catalog), &vacancy.marks).await;
                fence.opened().await;
                outcome
            };
            let outcome = tokio::select! {
                outcome = attempt => outcome,
                _ = vacancies.changed() => continue,
            };
            // The last vacancy is announced before the fence opens, and only work done for that one counts.
            if !vacancies.has_changed().unwrap_or(false) {
                return outcome.inspect_err(|failure| tracing::info!(%failure, "listing everything again")).is_ok();
            }
        }
    }

    /// For a replica that holds the lease already: whether the watches of these kinds are known to have caught up.
    pub async fn confirm(self, kinds: Vec<Kind>) -> bool {
        let outcome = self.catch_up(kinds.into_iter(), &Marks::new()).await;
        outcome.inspect_err(|failure| tracing::info!(%failure, "listing everything again")).is_ok()
    }

    async fn catch_up(&self, wanted: impl Iterator<Item = Kind>, marks: &Marks) -> Result<(), Failure> {
        let mut kinds = JoinSet::new();
        for kind in wanted {
            let (own, noted) = (self.clone(), marks.get(&name_of(&self.catalog, kind)).copied().map(Version));
            kinds.spawn(async move { own.catch_up_on(kind, noted).await });
        }
        while let Some(outcome) = kinds.join_next().await {
            outcome.map_err(|error| Failure::Transport(error.to_string()))??;
        }
        Ok(())
    }

    async fn catch_up_on(&self, kind: Kind, noted: Option<Version>) -> Result<(), Failure> {
        let needs_no_survey =
            |progress: &Progress| progress.is_hindered || (noted.is_some() && progress.reached >= noted);
        let survey = async {
            if noted.is_some() {
                self.listed(kind).await;
                sleep(NOTE_PATIENCE).await;
            }
            self.survey(kind).await
        };
        tokio::select! {
            biased;
            () = self.until(kind, needs_no_survey) => Ok(()),
            outcome = survey => outcome,
        }
    }

    async fn survey(&self, kind: Kind) -> Result<(), Failure> {
        let resource = self.catalog.resource(kind);
        let collection = Collection::of(&self.client, &resource);
        let late = |_| Failure::Transport(format!("the watch of {} lags", resource.plural));
        let now = match self.patiently(kind, with_retries(|| collection.current_version())).await {
            Err(failure) if resource.is_optional && failure.code() == Some(StatusCode::NOT_FOUND) => return Ok(()),
            version => version?,
        };
        let rest = async {
            self.listed(kind).await;
            let (mut newest, mut token) = (Version::default(), Some(String::new()));
            while let Some(current) = token {
                let reply = self.patiently(kind, with_retries(|| collection.metadata_page(&current))).await?;
                let page = Page::parse(&reply)?;
                (newest, token) = (newest.max(page.newest()?), page.next_token());
            }
            timeout(WATCH_PATIENCE, self.passed(kind, newest)).await.map_err(late)
        };
        tokio::select! {
            biased;
            // In a busy kind, some later change settles the matter at once.
            () = self.passed(kind, now) => Ok(()),
            outcome = rest => outcome,
        }
    }

    async fn patiently<T>(&self, kind: Kind, call: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        let resource = self.catalog.resource(kind);
        let patience = if resource.is_optional { FRAMEWORK_PATIENCE } else { Duration::MAX };
        let late = |_| Failure::Transport(format!("the list of {} is slow", resource.plural));
        timeout(patience, call).await.map_err(late)?
    }

    async fn listed(&self, kind: Kind) {
        self.passed(kind, Version::default()).await;
    }

    async fn passed(&self, kind: Kind, version: Version) {
        self.until(kind, |progress| progress.reached >= Some(version)).await;
    }

    async fn until(&self, kind: Kind, holds: impl Fn(&Progress) -> bool) {
        if self.sightings.clone().wait_for(|sightings| sightings.get(&kind).is_some_and(&holds)).await.is_err() {
            // The feed is gone, and is about to abort this task.
            std::future::pending().await
        }
    }
}
