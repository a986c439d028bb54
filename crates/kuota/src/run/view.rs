//! Passes what the controller knows of namespaces to the webhooks and to their registration.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use kuota_controller::ClusterFacts;
use kuota_jobs::Owner;
use kuota_metrics::meters::WebhookCall;
use kuota_server::{ClusterView, LiveCertificate, ViewFuture};
use serde_json::Value;
use tokio::sync::watch;

use super::owners::Owners;

#[derive(Default)]
pub struct View {
    pub facts: ClusterFacts,
    pub owners: Owners,
    /// By the name of their port.
    pub certificates: OnceLock<Vec<(&'static str, LiveCertificate)>>,
}

impl ClusterView for View {
    fn advise(&self, workload: serde_json::Value) -> ViewFuture<'_, Vec<String>> {
        Box::pin(async move { Ok(self.facts.advisor.ask(workload).await.unwrap_or_default()) })
    }

    fn metrics(&self) -> ViewFuture<'_, String> {
        let certificates = self.certificates.get().into_iter().flatten();
        let expiries =
            certificates.filter_map(|(port, certificate)| Some((*port, certificate.expires_at()?))).collect();
        Box::pin(async move { Ok(self.facts.metrics(expiries).await?) })
    }

    fn meter_webhook<'a>(&self, path: &'a str) -> Box<dyn FnOnce(u16) + Send + 'a> {
        let call = WebhookCall::begin(path);
        Box::new(move |status| call.answer(status))
    }

    fn is_ready(&self) -> bool {
        self.facts.is_ready()
    }

    fn has_default_queue(&self, namespace: &str) -> bool {
        self.facts.has_default_queue(namespace)
    }

    fn is_dispatching(&self, namespace: &str, queue: &str) -> bool {
        self.facts.is_dispatching(namespace, queue)
    }

    fn manages_namespace<'a>(&'a self, namespace: &'a str) -> ViewFuture<'a, bool> {
        Box::pin(async move { Ok(self.facts.manages_namespace(namespace).await?) })
    }

    fn owner_metadata<'a>(&'a self, namespace: &'a str, owner: &'a Owner) -> ViewFuture<'a, Option<Value>> {
        Box::pin(self.owners.metadata(namespace, owner))
    }
}

impl View {
    /// Has the hooks fail closed in every namespace with a `default` LocalQueue. It never returns.
    pub async fn keep_webhooks_current(self: Arc<Self>, client: kube::Client) {
        let mut facts = self.facts.subscribe();
        if facts.wait_for(Option::is_some).await.is_err() {
            return;
        }
        let current = |facts: &mut watch::Receiver<_>| -> BTreeSet<String> {
            let facts: &Option<kuota_controller::NamespaceFacts> = &facts.borrow_and_update();
            facts.iter().flat_map(|facts| &facts.with_default_queue).map(ToString::to_string).collect()
        };
        let (namespaces, receiver) = watch::channel(current(&mut facts));
        let forward = async {
            while facts.changed().await.is_ok() {
                let new = current(&mut facts);
                namespaces.send_if_modified(|old| std::mem::replace(old, new) != *old);
            }
        };
        tokio::join!(forward, kuota_install::keep_default_queue_namespaces(client, receiver));
    }
}
