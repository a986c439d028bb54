//! One request for a page. Pages get the board's contents through this, which leaves out what the viewer may not see.

use std::sync::Arc;

use hyper::StatusCode;
use kuota_engine::{Name, Timestamp};
use kuota_explain::{Allowance, Outlook};
use kuota_snapshot::{Notice, Topic, system_time};
use kuota_terminal::{Api, ApiError};

use crate::access::{Right, Sight, Viewer};
use crate::address::Address;
use crate::background::in_background;
use crate::cluster::reads::Found;
use crate::cluster::{Board, Local, Row};
use crate::site::Site;
use crate::trouble::Trouble;
use crate::ui::frame::Section;

pub struct Visit {
    pub site: Arc<Site>,
    pub board: Arc<Board>,
    pub viewer: Arc<Viewer>,
    pub sight: Sight,
    pub address: Address,
    pub now: Timestamp,
}

/// A part of a page that is not on the board.
pub enum Part<T> {
    Forbidden(Right),
    Loading,
    Ready(Arc<Result<T, String>>),
}

impl<T> Part<T> {
    pub fn of(answer: Option<Arc<Result<T, String>>>) -> Self {
        answer.map_or(Self::Loading, Self::Ready)
    }

    pub fn failed(cause: impl ToString) -> Self {
        Self::Ready(Arc::new(Err(cause.to_string())))
    }

    pub fn get(&self) -> Option<&T> {
        if let Self::Ready(answer) = self { answer.as_ref().as_ref().ok() } else { None }
    }
}

impl Visit {
    pub async fn begin(site: Arc<Site>, viewer: Arc<Viewer>, address: Address) -> Result<Self, Trouble> {
        let board = site.feed.board().await?;
        let sight = Sight::of(&viewer, &board).await?;
        Ok(Self { site, board, viewer, sight, address, now: system_time() })
    }

    pub fn rows(&self) -> impl Iterator<Item = &Row> {
        let by_namespace = self.board.rows.chunk_by(|left, right| left.namespace() == right.namespace());
        by_namespace.filter(|rows| self.sight.workloads.has(rows[0].namespace())).flatten().map(Arc::as_ref)
    }

    pub fn locals(&self) -> impl Iterator<Item = &Local> {
        self.board.locals.values().filter(|local| self.sight.local_queues.has(&local.meta.namespace))
    }

    pub fn place_of(&self, row: &Row) -> Option<usize> {
        row.place.filter(|_| self.sight.explanations.has(row.namespace()))
    }

    /// The error stands in for the part, so that the rest of the page outlasts an API server that does not answer.
    pub async fn permit<T>(&self, right: Right) -> Result<(), Part<T>> {
        match self.viewer.may(right.clone()).await {
            Ok(true) => Ok(()),
            Ok(false) => Err(Part::Forbidden(right)),
            Err(error) => Err(Part::failed(error)),
        }
    }

    /// For the page of one object, which those may see who may list its kind or get it by name. Ask before looking for
    /// it, so that the others do not learn whether it exists.
    pub async fn insist(&self, may_list: bool, get: Right) -> Result<(), Trouble> {
        if may_list || self.viewer.may(get.clone()).await? { Ok(()) } else { Err(Trouble::forbidden(get)) }
    }

    pub fn insist_on_namespace(&self, namespace: &Name) -> Result<(), Trouble> {
        let Some(only) = self.board.only.as_ref().filter(|only| *only != namespace) else { return Ok(()) };
        let advice = format!(
            "You may not list the whole cluster, so this dashboard follows only the namespace {only}. For another, \
             start it with --namespace."
        );
        Err(Trouble::new(StatusCode::FORBIDDEN, "That is in another namespace", advice))
    }

    pub fn sections(&self) -> Vec<Section> {
        let sight = &self.sight;
        let is_shown = |section: &Section| match section {
            Section::Overview | Section::Workloads | Section::LocalQueues => true,
            Section::ClusterQueues => sight.cluster_queues,
            Section::Cohorts => sight.cohorts && sight.cluster_queues,
            Section::Flavors => sight.flavors,
            Section::WhatIf => sight.is_admin && sight.cohorts && self.board.is_whole(),
        };
        Section::ALL.into_iter().filter(is_shown).collect()
    }

    /// They may name anybody's objects, so a tenant hears only that the board is out of date.
    pub fn notices(&self) -> Vec<&Notice> {
        let sees_all = self.sight.is_admin || (self.viewer.name.is_none() && self.sight.cluster_queues);
        let is_shown = |it: &&Notice| it.topic == Topic::Stale || (sees_all && it.topic != Topic::Prediction);
        self.board.snapshot.notices().iter().filter(is_shown).collect()
    }

    /// `None` while it is being worked out.
    pub async fn outlook(&self, queue: &Name) -> Option<Arc<Outlook>> {
        let (node, queue) = (self.board.queue(queue)?, queue.clone());
        let work = self.think(move |board| {
            let lifecycle = &board.panel_around(board.queue(&queue)?).lifecycle;
            let outset = lifecycle.outset_around(&queue, system_time());
            Some(Outlook::new(outset, lifecycle.is_paused(), Allowance::default()))
        });
        self.site.outlooks.get(node.root.clone(), self.board.panel_around(node).edition, work).await
    }

    /// Work for another thread, on whichever board is the latest when its turn comes.
    pub fn think<T: Send + 'static, F: FnOnce(&Board) -> Option<T> + Send + 'static>(
        &self,
        work: F,
    ) -> impl Future<Output = Option<T>> + use<T, F> {
        let feed = self.site.feed.clone();
        async move { in_background(move || work(feed.latest()?.as_ref())).await? }
    }

    /// Reads from the cluster for this viewer, if they have the right. `what` tells one reading from another.
    pub async fn read<F: Future<Output = Result<Found, ApiError>> + Send + 'static>(
        &self,
        right: Right,
        (sort, subject, edition): (&'static str, String, u64),
        read: impl FnOnce(Api) -> F,
    ) -> Part<Found> {
        if let Err(part) = self.permit(right).await {
            return part;
        }
        let reading = read(self.viewer.api.clone());
        let work = async { Some(reading.await.map_err(|error| error.to_string())) };
        Part::of(self.site.reads.get((self.viewer.id, sort, subject.into()), edition, work).await)
    }
}
