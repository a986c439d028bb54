use std::pin::Pin;

use kuota_jobs::Owner;
use serde_json::Value;

pub type ViewError = Box<dyn std::error::Error + Send + Sync>;
pub type ViewFuture<'a, T> = Pin<Box<dyn Future<Output = Result<T, ViewError>> + Send + 'a>>;

/// What the servers need to know of the cluster.
pub trait ClusterView: Send + Sync {
    /// Whether the other answers can be trusted yet.
    fn is_ready(&self) -> bool;

    /// Whether the namespace has a LocalQueue named `default`.
    fn has_default_queue(&self, namespace: &str) -> bool;

    /// Whether the jobs of this LocalQueue are sent to worker clusters.
    fn is_dispatching(&self, _namespace: &str, _queue: &str) -> bool {
        false
    }

    /// Whether `managedJobsNamespaceSelector` selects the namespace.
    fn manages_namespace<'a>(&'a self, namespace: &'a str) -> ViewFuture<'a, bool>;

    /// The `metadata` of the object that has the owner's kind and name, read live. `None` if there is none.
    fn owner_metadata<'a>(&'a self, namespace: &'a str, owner: &'a Owner) -> ViewFuture<'a, Option<Value>>;

    /// Every series, in Prometheus' text format.
    fn metrics(&self) -> ViewFuture<'_, String> {
        Box::pin(async { Ok(String::new()) })
    }

    /// Told of each call of a webhook. What it returns gets the status of the answer, if there is one.
    fn meter_webhook<'a>(&self, _path: &'a str) -> Box<dyn FnOnce(u16) + Send + 'a> {
        Box::new(drop)
    }

    /// What would go wrong for a Workload that is not stored yet. It gives up rather than keep anyone waiting.
    fn advise(&self, _workload: serde_json::Value) -> ViewFuture<'_, Vec<String>> {
        Box::pin(async { Ok(Vec::new()) })
    }
}
