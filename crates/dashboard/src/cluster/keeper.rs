//! Follows the cluster through one set of watches, and builds a board after each change.

use std::collections::HashMap;
use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use kuota_api::config::Configuration;
use kuota_engine::Name;
use kuota_lifecycle::record::{Body, Kind};
use kuota_snapshot::{Error, Follower, Reading, Snapshot};
use kuota_terminal::Api;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, Interval, MissedTickBehavior, interval, sleep};

use super::board::PANELS;
use super::{Board, Feed, Key, reads};
use crate::access::{Right, Viewer};
use crate::lock;

/// History is sampled this often. A board of the whole cluster is built as well, so that the next has little to do.
const BEAT: Duration = Duration::from_secs(5);
const SHORTEST_REST: Duration = Duration::from_millis(50);
const RETRY: Duration = Duration::from_secs(5);
/// The Configuration and the kinds that could not be read are looked at again this often.
const READING_HOLDS: Duration = Duration::from_mins(1);

pub struct Keeper {
    pub feed: Arc<Feed>,
    pub api: Api,
    pub config: Option<Configuration>,
    pub owner: Option<Arc<Viewer>>,
}

struct Shift<'a> {
    keeper: &'a Keeper,
    follower: Follower,
    only: Option<Name>,
    beats: Interval,
    is_changed: bool,
    /// A beat has passed since the last board.
    is_due: bool,
}

impl Keeper {
    /// Ends only if the owner's first reading fails.
    pub async fn run(self) -> Error {
        loop {
            let config = self.stored_configuration().await;
            let (follower, only) = match self.start().await {
                Ok(started) => started,
                Err(error) if self.owner.is_some() && self.feed.latest().is_none() => return error,
                Err(error) => {
                    tracing::warn!(%error, "cannot read the cluster");
                    self.feed.publish(Err(Some(error.to_string())));
                    sleep(RETRY).await;
                    continue;
                }
            };
            let mut beats = interval(BEAT);
            beats.set_missed_tick_behavior(MissedTickBehavior::Delay);
            let shift = Shift { keeper: &self, follower, only: only.clone(), beats, is_changed: true, is_due: true };
            tokio::select! {
                never = shift.work() => match never {},
                cause = self.outdated(config, only.as_deref()) => tracing::info!(cause, "reading the cluster again"),
            }
        }
    }

    /// Also returns the one namespace that is followed, if not all are.
    async fn start(&self) -> Result<(Follower, Option<Name>), Error> {
        let only = self.only_namespace().await?;
        let namespace = only.as_ref().map(Name::to_string);
        let reading = Reading { config: self.config.clone(), namespace, ..Reading::default() };
        let mut follower = Follower::start(self.api.client(), reading).await?;
        let snapshot = follower.snapshot();
        if self.owner.is_none() {
            snapshot.notices().iter().for_each(|notice| tracing::warn!("{notice}"));
            if [Kind::Workload, Kind::LocalQueue].into_iter().any(|kind| snapshot.lacks(kind)) {
                let cause = "the dashboard's own account may not list them".to_owned();
                return Err(Error::Unread { plural: "workloads and localqueues".to_owned(), cause });
            }
        }
        Ok((follower, only))
    }

    /// An owner who may not list the whole cluster gets their own namespace.
    async fn only_namespace(&self) -> Result<Option<Name>, Error> {
        let Some(owner) = &self.owner else { return Ok(None) };
        let namespace = Name::from(self.api.namespace());
        // If the cluster cannot be asked, the reading fails too, and says why.
        let may = async |right| owner.ask(right).await.unwrap_or(true);
        let list = |resource| Right::to("list", resource);
        match tokio::join!(may(list("clusterqueues")), may(list("localqueues")), may(list("workloads"))) {
            (true, true, true) => Ok(None),
            (false, ..) if !may(list("workloads").within(&namespace)).await => Err(Error::Unread {
                plural: "workloads".to_owned(),
                cause: format!("you may not list them in the namespace {namespace}; name yours with --namespace"),
            }),
            _ => Ok(Some(namespace)),
        }
    }

    async fn stored_configuration(&self) -> Option<Configuration> {
        if self.config.is_some() {
            return None;
        }
        Some(kuota_install::cluster::configured(self.api.client().clone()).await.ok()??.config)
    }

    async fn outdated(&self, config: Option<Configuration>, only: Option<&str>) -> &'static str {
        loop {
            sleep(READING_HOLDS).await;
            if self.stored_configuration().await.is_some_and(|stored| Some(&stored) != config.as_ref()) {
                return "the Configuration has changed";
            }
            if let Some(board) = self.feed.latest()
                && board.snapshot.could_read_more(self.api.client(), only).await
            {
                return "another kind can be read";
            }
        }
    }

    /// Only the controller knows them to somebody who sees a part of the line.
    async fn places(&self, snapshot: &Snapshot) -> HashMap<Key, usize> {
        let queues = snapshot.records(Kind::LocalQueue);
        let mut places = HashMap::new();
        for queue in queues.filter(|it| matches!(&it.body, Body::LocalQueue(it) if it.status.pending > 0)) {
            match reads::places(&self.api, &queue.meta.namespace, &queue.meta.name).await {
                Ok(line) => places.extend(line),
                Err(error) if error.is_not_found() => {}
                Err(_) => break,
            }
        }
        places
    }
}

impl Shift<'_> {
    async fn work(mut self) -> Infallible {
        let (keeper, feed) = (self.keeper, &self.keeper.feed);
        lock(&feed.history).seed(self.follower.snapshot());
        let mut last: Option<Arc<Board>> = None;
        loop {
            let (begun, snapshot) = (Instant::now(), self.follower.snapshot().clone());
            (self.is_changed, self.is_due) = (false, false);
            let excerpt = match self.only.clone() {
                Some(only) => Some((only, self.meanwhile(keeper.places(&snapshot)).await)),
                None => None,
            };
            let shared = feed.clone();
            // Freeing the last one takes a while too, so that happens on the same thread.
            let building = spawn_blocking(move || {
                let board = Arc::new(Board::build(snapshot, excerpt, last.as_deref(), PANELS));
                shared.publish(Ok(board.clone()));
                board
            });
            last = self.meanwhile(building).await.map_err(|error| feed.publish(Err(Some(error.to_string())))).ok();
            self.meanwhile(sleep(SHORTEST_REST.max(begun.elapsed() / 2))).await;
            // Only a look is worth asking the controller for places.
            while !(self.is_changed && feed.is_watched() || self.is_due && self.only.is_none()) {
                self.follow().await;
            }
        }
    }

    async fn meanwhile<T>(&mut self, task: impl Future<Output = T>) -> T {
        let mut task = pin!(task);
        loop {
            tokio::select! {
                outcome = &mut task => return outcome,
                () = self.follow() => {}
            }
        }
    }

    /// Waits for a reason to build. It is safe to cancel.
    async fn follow(&mut self) {
        tokio::select! {
            () = self.follower.changed() => {}
            () = self.keeper.feed.wanted.notified() => {}
            _ = self.beats.tick() => {
                lock(&self.keeper.feed.history).sample(self.follower.snapshot());
                self.is_due = true;
            }
        }
        self.is_changed = true;
    }
}
