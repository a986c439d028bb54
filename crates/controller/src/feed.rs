//! A stream for each kind, behind one inbox.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use kuota_lifecycle::Lifecycle;
use kuota_lifecycle::record::Kind;
use kuota_records::Catalog;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;

use crate::definitions::group_of;
use crate::on_demand::OnDemand;
use crate::recent::Recent;
use crate::state_task::StateTask;
use crate::stream::{Message, Stream};
use crate::succession::{self, Sightings, Successor};

const BATCH: usize = 128;

/// Dropping it stops the streams, with whatever they had yet to deliver.
pub(crate) struct Feed {
    inbox: mpsc::Receiver<Message>,
    streams: JoinSet<()>,
    on_demand: OnDemand,
    /// The kinds that are still waited for.
    pub unlisted: BTreeSet<Kind>,
    /// Whether this replica holds the lease, and no other leader's write is missing from the lists and watches.
    pub under_lease: bool,
    pub sightings: watch::Sender<Sightings>,
}

impl Feed {
    /// With `from_cache`, the long lists come from the API server's cache, and are then shown to have caught up.
    pub fn start(task: &StateTask<'_>, catalog: &Arc<Catalog>, recent: &Arc<Recent>, from_cache: bool) -> Self {
        let StateTask { client, fence, .. } = task;
        let is_long =
            |kind: &Kind| matches!(kind, Kind::Workload | Kind::Job(_)) && !catalog.resource(*kind).is_optional;
        let cached: Vec<Kind> = catalog.watched().filter(|kind| from_cache && is_long(kind)).collect();
        let has_lease = fence.is_open();
        let under_lease = has_lease && cached.is_empty();
        let (outlet, inbox) = mpsc::channel(BATCH * 2);
        let mut streams = JoinSet::new();
        let mut groups = BTreeMap::<String, watch::Sender<()>>::new();
        for kind in catalog.watched() {
            let resource = catalog.resource(kind);
            let group = group_of(&resource.api_version).to_owned();
            let definitions = resource.is_optional.then(|| groups.entry(group).or_default().subscribe());
            let (client, catalog, outlet) = (client.clone(), catalog.clone(), outlet.clone());
            let (recent, starts_from_cache) = (recent.clone(), cached.contains(&kind));
            let serial = None;
            streams
                .spawn(Stream { client, catalog, recent, kind, starts_from_cache, outlet, definitions, serial }.run());
        }
        if !groups.is_empty() {
            streams.spawn(client.definitions().signal_changes(move |name| {
                let changed = name.and_then(|name| name.split_once('.')).map(|(_, group)| group);
                let concerned = groups.iter().filter(|(group, _)| changed.is_none_or(|changed| changed == *group));
                concerned.for_each(|(_, signal)| signal.send_replace(()));
            }));
        }
        let on_demand = OnDemand {
            client: client.clone(),
            catalog: catalog.clone(),
            recent: recent.clone(),
            fence: fence.clone(),
            outlet: outlet.clone(),
            running: BTreeMap::new(),
            started: 0,
        };
        let sightings = watch::Sender::default();
        if !under_lease {
            let successor =
                Successor { client: client.clone(), catalog: catalog.clone(), sightings: sightings.subscribe() };
            let fence = fence.clone();
            streams.spawn(async move {
                let caught_up =
                    if has_lease { successor.confirm(cached).await } else { successor.succeed(&fence).await };
                drop(outlet.send(Message::Succeeded(caught_up)).await);
            });
        }
        Self { inbox, streams, on_demand, unlisted: catalog.watched().collect(), under_lease, sightings }
    }

    /// See [`OnDemand::follow`].
    pub fn follow_demand(&mut self, lifecycle: &mut Lifecycle, leading: bool) -> Option<Duration> {
        self.on_demand.follow(lifecycle, leading, &mut self.streams)
    }

    pub fn is_running(&self, serial: u64) -> bool {
        self.on_demand.running.values().any(|running| running.serial == serial)
    }

    pub fn arrived(&mut self) -> Vec<Message> {
        let messages: Vec<_> = (0..self.inbox.len()).filter_map(|_| self.inbox.try_recv().ok()).collect();
        self.note(&messages);
        messages
    }

    /// Waits for at least one message.
    pub async fn receive(&mut self, messages: &mut Vec<Message>) {
        loop {
            tokio::select! {
                1.. = self.inbox.recv_many(messages, BATCH) => return self.note(messages),
                // Going on would mean deciding on a kind that is no longer followed.
                Some(ended) = self.streams.join_next() => if let Some(panic) = ended.err().and_then(|error| error.try_into_panic().ok()) {
                    std::panic::resume_unwind(panic)
                },
            }
        }
    }

    fn note(&self, messages: &[Message]) {
        self.sightings.send_modify(|seen| messages.iter().for_each(|message| succession::note(seen, message)));
    }
}
