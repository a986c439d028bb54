//! The leader's connections to MultiKueue's workers. Each has its own task, backoff, window and rate limit.

mod courier;
mod kubeconfig;
mod link;
mod source;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use kuota_api::config::Configuration;
use kuota_engine::{Name, Timestamp, Uid};
use kuota_lifecycle::record::{Kind, KubeconfigSource};
use kuota_lifecycle::{Answer, Errand, Lifecycle, WorkerNews};
use kuota_records::Catalog;
use tokio::sync::{mpsc, watch};
use tokio::task::{AbortHandle, JoinError, JoinSet};

use self::courier::Courier;
use self::link::Link;
use self::source::Source;
use crate::client::Client;
use crate::writer::Writer;

const INBOX: usize = 256;

/// Dropping it ends every connection.
pub(crate) struct Fleet {
    home: Client,
    catalog: Arc<Catalog>,
    config: Configuration,
    /// The kinds of job that are installed here, and so are followed in every worker.
    kinds: watch::Sender<BTreeSet<Kind>>,
    connections: BTreeMap<Name, Connection>,
    opened: u64,
    outlet: mpsc::Sender<Tidings>,
    inbox: mpsc::Receiver<Tidings>,
    links: JoinSet<()>,
    errands: JoinSet<Tidings>,
}

struct Connection {
    serial: u64,
    /// Of its MultiKueueCluster.
    uid: Uid,
    source: KubeconfigSource,
    courier: Arc<Courier>,
    link: AbortHandle,
    in_flight: usize,
}

/// With the serial number of a connection, which may have been closed since.
pub(crate) enum Tidings {
    News(u64, WorkerNews),
    Answer(u64, Errand, Answer),
}

impl Fleet {
    pub fn new(home: Client, catalog: Arc<Catalog>, config: &Configuration) -> Self {
        let (outlet, inbox) = mpsc::channel(INBOX);
        let (kinds, connections, links, errands) = Default::default();
        Self { home, catalog, config: config.clone(), kinds, connections, opened: 0, outlet, inbox, links, errands }
    }

    pub fn note_kind(&self, kind: Kind, is_installed: bool) {
        if self.catalog.is_sent(kind) {
            self.kinds.send_if_modified(|kinds| if is_installed { kinds.insert(kind) } else { kinds.remove(&kind) });
        }
    }

    /// Opens and closes connections, and sends each worker as many errands as it has room for.
    pub fn dispatch(&mut self, lifecycle: &mut Lifecycle, writer: &Arc<Writer>, now: Timestamp) {
        let open = self.connections.iter().map(|(name, connection)| (name, (connection.uid, &connection.source)));
        if !lifecycle.workers_to_connect().eq(open) {
            self.reconnect(lifecycle, now);
        }
        for (name, connection) in &mut self.connections {
            while connection.in_flight < connection.courier.width()
                && let Some(errand) = lifecycle.next_errand(name, now)
            {
                connection.in_flight += 1;
                let (serial, courier, writer) = (connection.serial, connection.courier.clone(), writer.clone());
                self.errands.spawn(async move {
                    let answer = courier.run(&errand, &writer).await;
                    Tidings::Answer(serial, errand, answer)
                });
            }
        }
    }

    fn reconnect(&mut self, lifecycle: &mut Lifecycle, now: Timestamp) {
        let wanted = lifecycle.workers_to_connect().map(|(name, (uid, source))| (name.clone(), (uid, source.clone())));
        let wanted: BTreeMap<_, _> = wanted.collect();
        let closed =
            self.connections.extract_if(.., |name, open| wanted.get(name) != Some(&(open.uid, open.source.clone())));
        closed.for_each(|(_, connection)| connection.link.abort());
        for (name, (uid, source)) in wanted {
            if !self.connections.contains_key(&name) {
                lifecycle.hear_from(&name, WorkerNews::Connecting, now);
                let connection = self.open(&name, uid, source);
                self.connections.insert(name, connection);
            }
        }
    }

    fn open(&mut self, name: &Name, uid: Uid, source: KubeconfigSource) -> Connection {
        self.opened += 1;
        let courier = Arc::new(Courier::new(self.catalog.clone(), &self.config.client_connection));
        let link = Link {
            name: name.clone(),
            serial: self.opened,
            source: Source { home: self.home.clone(), namespace: self.config.namespace.clone(), kind: source.clone() },
            catalog: self.catalog.clone(),
            courier: courier.clone(),
            outlet: self.outlet.clone(),
        };
        let link = self.links.spawn(link.run(self.kinds.subscribe()));
        Connection { serial: self.opened, uid, source, courier, link, in_flight: 0 }
    }

    pub async fn receive(&mut self) -> Tidings {
        loop {
            tokio::select! {
                Some(tidings) = self.inbox.recv() => return tidings,
                Some(ended) = self.errands.join_next() => {
                    if let Some(tidings) = unless_aborted(ended) {
                        return tidings;
                    }
                }
                Some(ended) = self.links.join_next() => drop(unless_aborted(ended)),
            }
        }
    }

    /// Also takes in whatever else has arrived.
    pub fn take_in(&mut self, first: Tidings, lifecycle: &mut Lifecycle, now: Timestamp) {
        let news = (0..self.inbox.len()).filter_map(|_| self.inbox.try_recv().ok());
        let answers = std::iter::from_fn(|| self.errands.try_join_next()).filter_map(unless_aborted);
        for tidings in std::iter::once(first).chain(news).chain(answers) {
            let (Tidings::News(serial, _) | Tidings::Answer(serial, ..)) = &tidings;
            let open = self.connections.iter_mut().find(|(_, connection)| connection.serial == *serial);
            match (tidings, open) {
                (Tidings::News(_, news), Some((name, _))) => lifecycle.hear_from(name, news, now),
                (Tidings::News(..), None) => {}
                (Tidings::Answer(_, errand, answer), Some((_, connection))) => {
                    connection.in_flight -= 1;
                    lifecycle.resolve_errand(errand, answer, now);
                }
                // The worker of that name may be another cluster by now.
                (Tidings::Answer(_, errand, _), None) => lifecycle.resolve_errand(errand, Answer::Failed(None), now),
            }
        }
    }

    /// Errands under way are abandoned. One that still lands does no harm, since no job starts without its Workload.
    pub fn close(&mut self) {
        self.links.abort_all();
        self.errands.abort_all();
    }
}

/// A worker would otherwise be neither followed nor given up, and a restart rebuilds everything from what is stored.
fn unless_aborted<T>(ended: Result<T, JoinError>) -> Option<T> {
    match ended.map_err(JoinError::try_into_panic) {
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        ended => ended.ok(),
    }
}
