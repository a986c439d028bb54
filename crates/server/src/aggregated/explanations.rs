//! `visibility.kuota.dev`: why a job waits. It is not `kuota.dev` itself, whose versions are for CRDs to serve.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hyper::StatusCode;
use serde_json::{Value, json};

use super::{Answer, Caller, Group, Outline, Target, View};
use crate::ViewFuture;
use crate::http::{self, Failure};

const KIND: &str = "Explanation";
/// Those being worked out and those that wait their turn. One user cannot take every place.
const MOST_IN_FLIGHT: usize = 8;
const MOST_IN_FLIGHT_FOR_ONE: usize = 2;

const OUTLINE: Outline = Outline {
    name: "visibility.kuota.dev",
    versions: &["v1alpha1"],
    views: &[View {
        resource: "explanations",
        singular: "explanation",
        is_namespaced: true,
        subresource: "",
        kind: KIND,
        about: "Explains a job, a pod or a Workload. The name is its kind, a dot, and its own name: job.train.",
        parameters: &[],
    }],
};

pub trait Explainer: Send + Sync {
    /// The Explanation, or else what does not exist.
    fn explain(&self, query: ExplainQuery) -> ViewFuture<'_, Result<Value, String>>;
}

#[derive(Debug, PartialEq, Eq)]
pub struct ExplainQuery {
    pub namespace: String,
    pub kind: String,
    pub name: String,
    /// The caller may list the Workloads and ClusterQueues of the whole cluster.
    pub sees_all: bool,
}

pub(super) struct Explanations {
    explainer: Arc<dyn Explainer>,
    askers: Askers,
}

/// The user of each request in flight.
#[derive(Default)]
struct Askers(Mutex<Vec<String>>);

struct Seat<'a>(&'a Askers, &'a str);

impl Explanations {
    pub fn new(explainer: Arc<dyn Explainer>) -> Self {
        Self { explainer, askers: Askers::default() }
    }
}

impl Group for Explanations {
    fn outline(&self) -> &'static Outline {
        &OUTLINE
    }

    fn schemas(&self) -> Value {
        let field = |of_type: &str, about: &str| json!({"type": of_type, "description": about});
        let list = |about: &str| json!({"type": "array", "description": about, "items": {"type": "object"}});
        json!({KIND: {
            "type": "object",
            "description": "Why a job waits, what would let it start, and when it will.",
            "required": ["subject", "state", "message"],
            "properties": {
                "apiVersion": field("string", "The group and version of this answer."),
                "kind": field("string", "The kind of this answer."),
                "metadata": field("object", "Its name and namespace, and the moment that it describes."),
                "subject": field("object", "The object that was asked about."),
                "state": field("string", "NotQueued, Held, Pending, QuotaReserved, Admitted, Evicted or Finished."),
                "message": field("string", "The state in words, to follow the subject's name."),
                "since": field("string", "When it came to be in that state."),
                "canNeverRun": field("boolean", "It would not fit even if nothing else ran."),
                "workload": field("object", "Its Workload, priority and queues."),
                "place": field("object", "How many wait ahead of it."),
                "assignment": list("The count and the flavors of each pod set that has quota."),
                "eviction": field("object", "Its latest eviction, and who preempted it."),
                "provisioning": list("The request for nodes of each provisioning check, and what has come of it."),
                "blockers": list("Everything that keeps it from starting."),
                "holders": list("Who holds the quota that it is short of."),
                "remedies": list("Sets of changes, each of which has started it on a copy of the scheduler."),
                "searchCutShort": field("boolean", "There may be more remedies."),
                "estimate": field("object", "When it starts if nothing else arrives, and what that rests on."),
            },
        }})
    }

    fn get<'a>(&'a self, target: &'a Target<'a>, _: &'a str, caller: Caller<'a>) -> Answer<'a> {
        Box::pin(async move {
            let malformed = || format!("{:?} is not a kind, a dot and a name, such as job.train", target.name);
            let (kind, name) =
                target.name.split_once('.').ok_or_else(|| Failure(StatusCode::BAD_REQUEST, malformed()))?;
            let busy =
                || Failure(StatusCode::TOO_MANY_REQUESTS, "too many explanations are being worked out".to_owned());
            let _seat = self.askers.seat(caller.user.name()).ok_or_else(busy)?;
            let sees_all = caller.may_list_all("workloads").await? && caller.may_list_all("clusterqueues").await?;
            let (namespace, kind, name) = (target.namespace.to_owned(), kind.to_owned(), name.to_owned());
            let answer = self.explainer.explain(ExplainQuery { namespace, kind, name, sees_all }).await;
            let answer = answer.map_err(|error| Failure(StatusCode::SERVICE_UNAVAILABLE, error.to_string()))?;
            http::json(&answer.map_err(|missing| Failure(StatusCode::NOT_FOUND, missing))?)
        })
    }
}

impl Askers {
    fn seat<'a>(&'a self, user: &'a str) -> Option<Seat<'a>> {
        let mut users = self.users();
        let own = users.iter().filter(|other| *other == user).count();
        (users.len() < MOST_IN_FLIGHT && own < MOST_IN_FLIGHT_FOR_ONE).then(|| {
            users.push(user.to_owned());
            Seat(self, user)
        })
    }

    fn users(&self) -> MutexGuard<'_, Vec<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        let mut users = self.0.users();
        if let Some(at) = users.iter().position(|user| user == self.1) {
            users.swap_remove(at);
        }
    }
}
