//! Keeps a snapshot up to date through watches. A kind is listed again only when its watch cannot resume.

use std::collections::BTreeMap;
use std::pin::pin;
use std::time::Duration;

use futures::{AsyncBufReadExt, StreamExt};
use kuota_engine::Name;
use kuota_lifecycle::record::Kind;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use crate::apply::text;
use crate::list::{Collection, Failure, malformed};
use crate::nodes::{self, ROOM_ASSUMED};
use crate::{Error, Nodes, Notice, Reading, Snapshot, Topic, system_time};

const WATCH_SECONDS: &str = "300";
/// The server ends each watch, so one that is silent for longer is dead.
const LONGEST_SILENCE: Duration = Duration::from_secs(330);
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(16);
const MOST_UPDATES_WAITING: usize = 1024;

pub struct Follower {
    snapshot: Snapshot,
    /// How many of its notices are about the first reading. The others are worked out afresh.
    lasting: usize,
    updates: mpsc::Receiver<(Kind, Update)>,
    /// Why each of these kinds is not being followed.
    troubles: BTreeMap<Kind, String>,
    watches: JoinSet<()>,
    /// Those of nodes and pods, until a flavor has a topology.
    dormant: Vec<Watch>,
}

enum Update {
    Put(Value),
    Removed { namespace: Name, name: Name },
    Listed(Box<Snapshot>),
    Trouble(Option<String>),
}

#[derive(Deserialize)]
struct Event<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

impl Follower {
    /// The Configuration is read only once.
    pub async fn start(client: &kube::Client, reading: Reading) -> Result<Self, Error> {
        let may_need_nodes = reading.nodes != Nodes::Never && reading.namespace.is_none();
        let (snapshot, collections) = Snapshot::read_collections(client, reading).await?;
        let (sender, updates) = mpsc::channel(MOST_UPDATES_WAITING);
        let watch =
            |collection| Watch { client: client.clone(), collection, blank: snapshot.blank(), updates: sender.clone() };
        let watches = collections.into_iter().map(|collection| watch(collection).run()).collect();
        let is_dormant = |kind: &Kind| may_need_nodes && snapshot.lacks(*kind) && !snapshot.missed.contains(kind);
        let dormant = nodes::KINDS.into_iter().filter(is_dormant);
        let dormant = dormant.map(|kind| watch(Collection::new(&snapshot.catalog, kind, None))).collect();
        Ok(Self { lasting: snapshot.notices.len(), snapshot, updates, troubles: BTreeMap::new(), watches, dormant })
    }

    /// With every change that has arrived.
    pub fn snapshot(&mut self) -> &Snapshot {
        while let Ok((kind, update)) = self.updates.try_recv() {
            self.take_in(kind, update);
        }
        self.snapshot.now = system_time();
        self.snapshot.notices.truncate(self.lasting);
        self.snapshot.add_remarks();
        let is_unread = |kind: &Kind| nodes::KINDS.contains(kind) && self.snapshot.lacks(*kind);
        let [unread, stale] = [true, false].map(|it| self.troubles.iter().find(|(kind, _)| is_unread(kind) == it));
        if let Some((_, trouble)) = unread {
            self.snapshot
                .notices
                .push(Notice { topic: Topic::Unread, message: format!("{trouble}, so {ROOM_ASSUMED}") });
        }
        if let Some((_, trouble)) = stale {
            let message = format!("this may be out of date, as the cluster cannot be watched: {trouble}");
            self.snapshot.notices.push(Notice { topic: Topic::Stale, message });
        }
        &self.snapshot
    }

    /// Waits for a change. It is safe to cancel.
    pub async fn changed(&mut self) {
        match self.updates.recv().await {
            Some((kind, update)) => self.take_in(kind, update),
            None => std::future::pending().await,
        }
    }

    fn take_in(&mut self, kind: Kind, update: Update) {
        let snapshot = &mut self.snapshot;
        match update {
            Update::Put(object) => snapshot.put_stored(kind, object),
            Update::Removed { namespace, name } => snapshot.remove(kind, namespace, name),
            Update::Listed(listed) => {
                snapshot.unread.retain(|own| *own != kind || !nodes::KINDS.contains(own));
                snapshot.replace_all(kind, *listed);
            }
            Update::Trouble(Some(trouble)) => _ = self.troubles.entry(kind).or_insert(trouble),
            Update::Trouble(None) => _ = self.troubles.remove(&kind),
        }
        if kind == Kind::Flavor && snapshot.wants_nodes(Nodes::IfNeeded) {
            self.dormant.drain(..).for_each(|watch| _ = self.watches.spawn(watch.run()));
        }
    }
}

struct Watch {
    client: kube::Client,
    collection: Collection,
    /// A list goes into a copy of this, so that no half of one is ever seen.
    blank: Snapshot,
    updates: mpsc::Sender<(Kind, Update)>,
}

impl Watch {
    async fn run(mut self) {
        let (mut pause, mut must_list) = (SHORTEST_PAUSE, self.collection.version.is_empty());
        loop {
            let (mut outcome, begun) = (Ok(()), Instant::now());
            if must_list {
                outcome = self.list().await;
                must_list = outcome.is_err();
            }
            if outcome.is_ok() {
                outcome = self.watch(&mut pause).await;
            }
            match outcome {
                // The server has ended it in its turn.
                Ok(()) if begun.elapsed() > LONGEST_PAUSE => continue,
                Ok(()) => {}
                Err(Failure::Expired) => must_list = true,
                Err(failure) => {
                    must_list |= matches!(failure, Failure::Refused(_) | Failure::NotServed);
                    let plural = &self.collection.resource.plural;
                    let trouble = match failure {
                        Failure::Forbidden => format!("you may not watch {plural}"),
                        failure => failure.to_string(),
                    };
                    self.send(Update::Trouble(Some(trouble))).await;
                }
            }
            sleep(pause).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    async fn list(&mut self) -> Result<(), Failure> {
        let (kind, mut listed) = (self.collection.kind, Box::new(self.blank.clone()));
        self.collection.list(&self.client, &self.blank.catalog, |object| listed.put_stored(kind, object)).await?;
        self.send(Update::Listed(listed)).await;
        Ok(())
    }

    async fn watch(&mut self, pause: &mut Duration) -> Result<(), Failure> {
        let path = self.collection.path(&[
            ("watch", "true"),
            ("allowWatchBookmarks", "true"),
            ("timeoutSeconds", WATCH_SECONDS),
            ("resourceVersion", &self.collection.version),
        ]);
        let silent = |_| Failure::NoAnswer("the API server has stopped answering".to_owned());
        let request = http::Request::get(path).body(Vec::new()).map_err(malformed)?;
        let body = timeout(LONGEST_SILENCE, self.client.request_stream(request)).await.map_err(silent)??;
        self.send(Update::Trouble(None)).await;
        let mut lines = pin!(body.lines());
        while let Some(line) = timeout(LONGEST_SILENCE, lines.next()).await.map_err(silent)? {
            // Load balancers cut connections, which is no trouble if the next one opens.
            let Ok(line) = line else { break };
            if let Some(update) = self.read(&line)? {
                self.send(update).await;
            }
            *pause = SHORTEST_PAUSE;
        }
        Ok(())
    }

    fn read(&mut self, line: &str) -> Result<Option<Update>, Failure> {
        let event: Event<'_> = serde_json::from_str(line).map_err(malformed)?;
        let object: Value = match event.r#type {
            "ERROR" | "BOOKMARK" => serde_json::from_str(event.object.get()).map_err(malformed)?,
            _ => self.collection.decode(&self.blank.catalog, event.object)?,
        };
        if event.r#type == "ERROR" {
            let refused = || Failure::Refused(text(&object["message"]).to_owned());
            return Err(if object["code"] == 410 { Failure::Expired } else { refused() });
        }
        text(&object["metadata"]["resourceVersion"]).clone_into(&mut self.collection.version);
        let [namespace, name] = ["namespace", "name"].map(|field| Name::from(text(&object["metadata"][field])));
        Ok(match event.r#type {
            "BOOKMARK" => None,
            "DELETED" => Some(Update::Removed { namespace, name }),
            _ => Some(Update::Put(object)),
        })
    }

    async fn send(&self, update: Update) {
        // The receiver goes only together with this task.
        let _ = self.updates.send((self.collection.kind, update)).await;
    }
}
