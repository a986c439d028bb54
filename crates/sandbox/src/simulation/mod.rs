//! Stands in for the machines: Node objects that match the flavors, and a kubelet that runs no container.

mod kubelet;
mod provisioner;

use std::collections::HashSet;

use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;

use crate::api::Api;

type Notices = mpsc::UnboundedSender<String>;

/// The simulated nodes and their kubelet. They stop when this is dropped.
pub struct Simulation {
    notices: mpsc::UnboundedReceiver<String>,
    stranded: watch::Receiver<HashSet<String>>,
    _tasks: JoinSet<()>,
}

impl Simulation {
    pub fn start(api: &Api) -> Self {
        let (sender, notices) = mpsc::unbounded_channel();
        let (stranded_sender, stranded) = watch::channel(HashSet::new());
        let mut tasks = JoinSet::new();
        tasks.spawn(provisioner::run(api.clone(), sender.clone(), stranded_sender));
        tasks.spawn(kubelet::run(api.clone(), sender));
        Self { notices, stranded, _tasks: tasks }
    }

    /// Whether the object with this UID has pods that have long fitted on no node, and none that runs.
    pub fn is_stranded(&self, owner: &str) -> bool {
        // Not while the notice that says why is still unread, or the run could end without it.
        self.stranded.borrow().contains(owner) && self.notices.is_empty()
    }

    /// The next thing that the user should know, such as a pod that fits on no node.
    pub async fn notice(&mut self) -> Option<String> {
        self.notices.recv().await
    }
}

fn now() -> String {
    k8s_openapi::jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}

fn has_ended(pod: &serde_json::Value) -> bool {
    matches!(pod["status"]["phase"].as_str(), Some("Succeeded" | "Failed"))
}
