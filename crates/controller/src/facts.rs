//! The small snapshot that the webhooks read, so that they never wait for the state task.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use kuota_api::config::Configuration;
use kuota_engine::Selector;
use kuota_lifecycle::NamespaceFacts;
use kuota_lifecycle::record::{Body, Kind};
use kuota_records::{Catalog, parse_object};
use tokio::sync::watch;

use crate::advisor::Advisor;
use crate::client::{Client, Failure};
use crate::inspector::Inspector;
use crate::scrape::Identity;

/// Empty until [`run`](crate::run) has listed the namespaces, the queues and their checks.
#[derive(Default)]
pub struct ClusterFacts {
    pub advisor: Advisor,
    pub inspector: Inspector,
    pub(crate) identity: OnceLock<Identity>,
    snapshot: watch::Sender<Option<NamespaceFacts>>,
    source: Mutex<Option<Arc<Source>>>,
}

struct Source {
    client: Client,
    catalog: Catalog,
    managed: Selector,
}

impl ClusterFacts {
    pub fn is_ready(&self) -> bool {
        self.snapshot.borrow().is_some()
    }

    pub fn has_default_queue(&self, namespace: &str) -> bool {
        self.snapshot.borrow().as_ref().is_some_and(|facts| facts.with_default_queue.contains(namespace))
    }

    /// Whether the jobs of this LocalQueue are sent to workers.
    pub fn is_dispatching(&self, namespace: &str, queue: &str) -> bool {
        let facts = self.snapshot.borrow();
        facts.as_ref().and_then(|facts| facts.dispatching_queues.get(namespace)).is_some_and(|it| it.contains(queue))
    }

    /// Only a yes is taken from the snapshot, since a namespace may be created or opt in just before its first job.
    pub async fn manages_namespace(&self, namespace: &str) -> Result<bool, Failure> {
        if self.snapshot.borrow().as_ref().is_some_and(|facts| facts.managed.get(namespace) == Some(&true)) {
            return Ok(true);
        }
        let source = self.source().clone().ok_or_else(|| Failure::Connect("Kuota is starting".to_owned()))?;
        let Source { client, catalog, managed } = &*source;
        let reply = client.get(&catalog.resource(Kind::Namespace).object_path("", namespace)).await?;
        let record = catalog.record(Kind::Namespace, &parse_object(&reply).map_err(Failure::malformed)?);
        Ok(matches!(record.map_err(Failure::malformed)?.body, Body::Namespace(labels) if managed.matches(&labels)))
    }

    pub fn subscribe(&self) -> watch::Receiver<Option<NamespaceFacts>> {
        self.snapshot.subscribe()
    }

    pub(crate) fn namespaces_with_default_queue(&self) -> Option<BTreeSet<String>> {
        Some(self.snapshot.borrow().as_ref()?.with_default_queue.iter().map(ToString::to_string).collect())
    }

    /// Under a new selector, namespaces are read live until the next snapshot, so that the webhooks stay ready.
    pub(crate) fn configure(&self, client: &Client, config: &Configuration) {
        let managed = kuota_records::settings(config).managed_namespaces;
        let mut source = self.source();
        if source.as_ref().is_none_or(|source| source.managed != managed) {
            *source = Some(Arc::new(Source { client: client.clone(), catalog: Catalog::new(config), managed }));
            self.snapshot.send_modify(|facts| facts.iter_mut().for_each(|facts| facts.managed.clear()));
        }
    }

    /// `managed` is the selector that the facts were made with.
    pub(crate) fn publish(&self, facts: NamespaceFacts, managed: &Selector) {
        let source = self.source();
        if source.as_ref().is_some_and(|source| source.managed == *managed) {
            self.snapshot.send_replace(Some(facts));
        }
    }

    fn source(&self) -> MutexGuard<'_, Option<Arc<Source>>> {
        self.source.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
