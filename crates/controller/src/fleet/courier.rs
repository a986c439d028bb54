//! Carries errands to one worker, at a pace that only that worker sets.

use std::sync::Arc;

use bytes::Bytes;
use http::StatusCode;
use kuota_api::config::ClientConnection;
use kuota_lifecycle::{Answer, Errand, Place, Task};
use kuota_records::Catalog;
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::Instant;

use crate::client::{Client, Failure};
use crate::pace::Pace;
use crate::writer::{Writer, send};

pub(super) struct Courier {
    catalog: Arc<Catalog>,
    /// `None` while the worker is not connected.
    client: watch::Sender<Option<Client>>,
    pace: Pace,
}

impl Courier {
    pub fn new(catalog: Arc<Catalog>, limit: &ClientConnection) -> Self {
        Self { catalog, client: watch::Sender::new(None), pace: Pace::new(limit) }
    }

    pub fn connect(&self, client: Option<Client>) {
        self.client.send_replace(client);
    }

    pub fn width(&self) -> usize {
        self.pace.window.width()
    }

    /// `home` reads the original of a copy, and says for how long this replica may still write.
    pub async fn run(&self, errand @ Errand { place, task, .. }: &Errand, home: &Writer) -> Answer {
        self.pace.wait_for_turn().await;
        let original = match task {
            Task::Send { original, .. } | Task::Rehearse { original, .. } => home.original(original).await,
            _ => Some(Value::Null),
        };
        let client = self.client.borrow().clone();
        let (Some(original), Some(client)) = (original, client) else { return Answer::Failed(None) };
        let Some(call) = self.catalog.prepare_errand(errand, &original) else {
            return self.look(&client, place).await.unwrap_or(Answer::Absent);
        };
        drop(original);
        let (now, is_rehearsal) = (Instant::now(), matches!(task, Task::Rehearse { .. }));
        let Some(time) = home.fence.time_for_write(now) else { return Answer::Failed(None) };
        let sent = send(&client, &self.pace, &call, time, if is_rehearsal { "&dryRun=All" } else { "" }).await;
        let is_creation = is_rehearsal || matches!(task, Task::Send { .. });
        let answer = match sent {
            Ok(_) if is_rehearsal || matches!(task, Task::Remove { .. } | Task::Release { .. }) => Answer::Done,
            Ok(reply) => {
                self.stored(place, &reply).unwrap_or_else(|| Answer::Refused("it drops the origin label".into()))
            }
            Err(failure) if is_creation && failure.code() == Some(StatusCode::CONFLICT) => {
                self.look(&client, place).await.unwrap_or_else(|| {
                    let kind = self.catalog.resource(place.kind).kind;
                    Answer::Refused(format!("it has a {kind} named {} that this manager did not send", place.name))
                })
            }
            Err(failure) if !is_creation && failure.is_absence_of(&place.name) => Answer::Absent,
            Err(failure) => answer_to(&failure),
        };
        let (worker, Place { namespace, name, .. }) = (&errand.worker, place);
        match &answer {
            Answer::Refused(why) => tracing::warn!(%worker, %namespace, %name, why, "a worker refused a request"),
            Answer::Failed(why) => tracing::debug!(%worker, %namespace, %name, ?task, why, "not done"),
            _ => tracing::trace!(%worker, %namespace, %name, ?task, "done"),
        }
        answer
    }

    /// `None` if the object there is somebody else's.
    async fn look(&self, client: &Client, place: &Place) -> Option<Answer> {
        match client.get(&self.catalog.resource(place.kind).object_path(&place.namespace, &place.name)).await {
            Ok(reply) => self.stored(place, &reply),
            Err(failure) if failure.code() == Some(StatusCode::NOT_FOUND) => Some(Answer::Absent),
            Err(failure) => Some(answer_to(&failure)),
        }
    }

    fn stored(&self, place: &Place, reply: &Bytes) -> Option<Answer> {
        let remote = self.catalog.remote(place.kind, reply).transpose()?;
        Some(remote.map_or_else(|problem| Answer::Failed(Some(problem)), Answer::Stored))
    }
}

fn answer_to(failure: &Failure) -> Answer {
    use StatusCode as Code;
    let may_pass = [Code::UNAUTHORIZED, Code::REQUEST_TIMEOUT, Code::CONFLICT, Code::TOO_MANY_REQUESTS];
    match failure {
        Failure::Status { code, message, .. } if code.is_client_error() && !may_pass.contains(code) => {
            Answer::Refused(message.clone())
        }
        _ => Answer::Failed(Some(failure.to_string())),
    }
}
