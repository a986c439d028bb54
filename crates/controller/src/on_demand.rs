//! The streams of the kinds that are followed only while the lifecycle wants them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use kuota_lifecycle::Lifecycle;
use kuota_lifecycle::record::Kind;
use kuota_records::Catalog;
use tokio::sync::{mpsc, watch};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::Instant;

use crate::client::Client;
use crate::definitions::group_of;
use crate::fence::Fence;
use crate::recent::Recent;
use crate::stream::{Message, Stream};

/// Jobs that need a kind come and go, and each new start costs a list.
const LINGER: Duration = Duration::from_secs(60);

pub(crate) struct OnDemand {
    pub client: Client,
    pub catalog: Arc<Catalog>,
    pub recent: Arc<Recent>,
    pub fence: Arc<Fence>,
    pub outlet: mpsc::Sender<Message>,
    pub running: BTreeMap<Kind, Running>,
    pub started: u64,
}

pub(crate) struct Running {
    pub serial: u64,
    task: AbortHandle,
    /// Otherwise it may lag behind what an earlier leader saw and wrote.
    began_under_lease: bool,
    unwanted_since: Option<Instant>,
}

impl OnDemand {
    /// Starts and stops streams. Returns how soon it must be called again even if nothing changes.
    pub fn follow(&mut self, lifecycle: &mut Lifecycle, leading: bool, tasks: &mut JoinSet<()>) -> Option<Duration> {
        for &kind in Kind::ON_DEMAND {
            let is_wanted = lifecycle.wants(kind);
            if let Some(running) = self.running.get_mut(&kind) {
                running.unwanted_since = (!is_wanted).then(|| running.unwanted_since.unwrap_or_else(Instant::now));
                let has_lingered = running.unwanted_since.is_some_and(|since| since.elapsed() >= LINGER);
                if !has_lingered && (running.began_under_lease || !leading) {
                    continue;
                }
                running.task.abort();
                self.running.remove(&kind);
            }
            if is_wanted {
                lifecycle.await_list(kind);
                self.start(kind, leading, tasks);
            } else {
                lifecycle.unfollow(kind);
            }
        }
        let unwanted = self.running.values().filter_map(|running| running.unwanted_since);
        unwanted.map(|since| LINGER.saturating_sub(since.elapsed())).min()
    }

    fn start(&mut self, kind: Kind, leading: bool, tasks: &mut JoinSet<()>) {
        self.started += 1;
        let (resource, changes) = (self.catalog.resource(kind), watch::Sender::new(()));
        let stream = Stream {
            client: self.client.clone(),
            catalog: self.catalog.clone(),
            recent: self.recent.clone(),
            kind,
            starts_from_cache: false,
            outlet: self.outlet.clone(),
            definitions: resource.is_optional.then(|| changes.subscribe()),
            serial: Some(self.started),
        };
        let own = resource.is_optional.then(|| format!("{}.{}", resource.plural, group_of(&resource.api_version)));
        let definitions = self.client.definitions();
        let task = tasks.spawn(async move {
            let Some(own) = own else { return stream.run().await };
            let signal = definitions.signal_changes(|name| {
                if name.is_none_or(|name| name == own) {
                    changes.send_replace(());
                }
            });
            tokio::join!(stream.run(), signal);
        });
        let began_under_lease = leading || self.fence.is_open();
        self.running.insert(kind, Running { serial: self.started, task, began_under_lease, unwanted_since: None });
    }
}
