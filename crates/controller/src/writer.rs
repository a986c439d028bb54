//! Carries out the lifecycle's requests, and says exactly what is known of how each one went.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::StatusCode;
use kuota_api::config::ClientConnection;
use kuota_lifecycle::record::Kind;
use kuota_lifecycle::{Action, Event, Outcome, Request, Target};
use kuota_records::{Announcement, Call, Catalog, Method, Prepared, identify, parse_object};
use serde_json::Value;
use tokio::sync::{RwLock, RwLockWriteGuard};
use tokio::time::{Instant, sleep};

use crate::client::{Client, Failure};
use crate::fence::Fence;
use crate::ledger::Ledger;
use crate::overtaking::Reply;
use crate::pace::Pace;
use crate::recent::Recent;
use crate::referents::Referents;

/// How long after the API server's own timeout its answer is still awaited.
const GRACE: Duration = Duration::from_secs(1);
const EVENT_TRIES: u32 = 6;

pub(crate) struct Writer {
    client: Client,
    catalog: Arc<Catalog>,
    pub fence: Arc<Fence>,
    /// Shared by the writes that have been sent and not yet answered.
    sending: RwLock<()>,
    pub ledger: Ledger,
    pub pace: Pace,
    pub recent: Arc<Recent>,
}

impl Writer {
    pub fn new(client: Client, catalog: Arc<Catalog>, fence: Arc<Fence>, limit: &ClientConnection) -> Self {
        Self {
            client,
            catalog,
            fence,
            sending: RwLock::new(()),
            ledger: Ledger::default(),
            pace: Pace::new(limit),
            recent: Arc::default(),
        }
    }

    /// Waits for the writes that have been sent, and holds back all others. A request may then be dropped safely.
    pub async fn halt(&self) -> RwLockWriteGuard<'_, ()> {
        self.sending.write().await
    }

    pub async fn perform(&self, request: &Request) -> Outcome {
        let began = Instant::now();
        let outcome = self.attempt(request).await.unwrap_or_else(|early| *early);
        let (kind, Target { namespace, name, .. }) = (self.catalog.resource(request.target.kind).kind, &request.target);
        kuota_metrics::meters::count_request(&kind, &outcome, began.elapsed());
        match &outcome {
            Outcome::Refused(why) => tracing::warn!(kind, %namespace, %name, why, "the API server refused a request"),
            Outcome::Done(_) => tracing::trace!(kind, %namespace, %name, action = ?request.action, "done"),
            other => tracing::debug!(kind, %namespace, %name, action = ?request.action, outcome = ?other, "not done"),
        }
        outcome
    }

    /// Returns whether the Event is stored. Its name keeps a second try from storing it twice.
    pub async fn announce(&self, event: &Event, serial: u64) -> bool {
        let Announcement { path, body } = self.catalog.event(event, serial);
        for attempt in 0..EVENT_TRIES {
            self.pace.wait_for_turn().await;
            let Err(failure) = self.client.post_unread(&path, body.clone(), GRACE * 10).await else {
                return true;
            };
            tracing::debug!(%failure, reason = %event.reason, "cannot store an Event");
            match outcome_of(&failure, "") {
                Outcome::Outdated => return true,
                Outcome::Refused(_) => break,
                _ if failure.code() == Some(StatusCode::NOT_FOUND) => break,
                _ if attempt + 1 < EVENT_TRIES => sleep(GRACE / 4 * (1 << attempt)).await,
                _ => {}
            }
        }
        false
    }

    /// An object that is to be copied to a worker, at the version that the decision saw.
    pub async fn original(&self, target: &Target) -> Option<Value> {
        match self.recent.text_of(target) {
            Some(text) => parse_object(&text).ok(),
            None => self.read_input(target, false).await.ok(),
        }
    }

    /// An error is an outcome too: one that was reached before the end.
    async fn attempt(&self, request: &Request) -> Result<Outcome, Box<Outcome>> {
        if let Action::Read { kind, name } = &request.action {
            let mut found = self.read(*kind, &request.target.namespace, name, "").await?;
            if let Some(object) = &mut found {
                Referents::new(&self.client, &self.catalog, *kind).embed(object).await.map_err(|_| Outcome::Busy)?;
            }
            return Ok(found.map_or(Outcome::Absent, |object| self.done(*kind, &object).unwrap_or(Outcome::Busy)));
        }
        let mut inputs = Vec::new();
        for input in self.catalog.inputs(request) {
            inputs.push(match self.at_hand(&request.action, input) {
                Some(object) => object,
                None => self.read_input(input, self.catalog.reads_live(request, input)).await?,
            });
        }
        let call = match self.catalog.prepare(&request.target, &request.action, &inputs).map_err(|_| Outcome::Busy)? {
            Prepared::Write(call) => call,
            Prepared::Settled(outcome) => return Ok(outcome),
        };
        drop(inputs);
        let mut reply = self.write(&call, &request.target).await?;
        let Some(kind) = call.reply else { return Ok(Outcome::Done(None)) };
        // If this second write fails, the next plan finds the fields still there.
        if let Some(second) = self.catalog.follow_up(&call, &reply.object)
            && let Ok(second_reply) = self.write(&second, &request.target).await
        {
            reply = second_reply;
        }
        let Reply { text, mut object, record } = reply;
        Referents::new(&self.client, &self.catalog, kind).embed(&mut object).await.map_err(|_| Outcome::Unknown)?;
        let record = record.map_or_else(|| self.catalog.record(kind, &object), Ok).map_err(|_| Outcome::Unknown)?;
        if !self.catalog.has_referents(kind) {
            self.recent.keep(&text, &record);
        }
        Ok(Outcome::Done(Some(record)))
    }

    /// Other actions read an object to learn that it is still as it was, and not only what it holds.
    fn at_hand(&self, action: &Action, input: &Target) -> Option<Value> {
        let may_be_old = matches!(action, Action::CreateWorkload(_) | Action::StartJob(_));
        parse_object(&may_be_old.then(|| self.recent.text_of(input))??).ok()
    }

    fn done(&self, kind: Kind, object: &Value) -> Option<Outcome> {
        self.catalog.record(kind, object).ok().map(|record| Outcome::Done(Some(record)))
    }

    /// The object as it is now if `live`, and otherwise at the very version that the decision saw.
    async fn read_input(&self, input: &Target, live: bool) -> Result<Value, Box<Outcome>> {
        // With a version, the API server answers from its watch cache instead of etcd.
        let query = if live { String::new() } else { format!("?resourceVersion={}", input.version.0) };
        let mut object =
            self.read(input.kind, &input.namespace, &input.name, &query).await?.ok_or(Outcome::Outdated)?;
        let meta = identify(&object).map_err(|_| Outcome::Busy)?;
        if meta.uid == input.uid && (live || meta.version == input.version) {
            Referents::new(&self.client, &self.catalog, input.kind)
                .embed(&mut object)
                .await
                .map_err(|_| Outcome::Busy)?;
            Ok(object)
        } else {
            Err(Outcome::Outdated.into())
        }
    }

    async fn read(&self, kind: Kind, namespace: &str, name: &str, query: &str) -> Result<Option<Value>, Box<Outcome>> {
        // No object can have such a name, and the API server would take it for a different path.
        if matches!(name, "" | "." | "..") || name.contains(['/', '%']) {
            return Ok(None);
        }
        self.pace.wait_for_turn().await;
        match self.client.get(&(self.catalog.resource(kind).object_path(namespace, name) + query)).await {
            Ok(reply) => Ok(Some(parse_object(&reply).map_err(|_| Outcome::Busy)?)
                .filter(|object| self.catalog.is_watched(kind, object))),
            Err(failure) if failure.is_absence_of(name) => Ok(None),
            Err(failure) if failure.code() == Some(StatusCode::NOT_FOUND) && self.is_uninstalled(kind).await => {
                Ok(None)
            }
            Err(failure) if failure.code() == Some(StatusCode::FORBIDDEN) => {
                Err(Outcome::Refused(failure.to_string()).into())
            }
            Err(_) => Err(Outcome::Busy.into()),
        }
    }

    async fn is_uninstalled(&self, kind: Kind) -> bool {
        let resource = self.catalog.resource(kind);
        resource.is_optional
            && !resource.plural.is_empty()
            && self.client.is_undefined(&resource).await.unwrap_or(false)
    }

    async fn write(&self, call: &Call, target: &Target) -> Result<Reply, Box<Outcome>> {
        self.pace.wait_for_turn().await;
        let _sending = self.sending.read().await;
        let (now, kind) = (Instant::now(), call.reply.unwrap_or(target.kind));
        let time = self.fence.time_for_write(now).ok_or(Outcome::Busy)?;
        let name = call.body["metadata"]["name"].as_str().map_or_else(|| target.name.clone(), Into::into);
        let expectation = self.recent.overtaking.expect(kind, target.namespace.clone(), name);
        let sent = send(&self.client, &self.pace, call, time, "").await;
        let read = |text: Bytes| match expectation.sighting_of(&text) {
            Some(seen) => Ok(seen),
            None if call.reply.is_some() && !self.catalog.has_referents(kind) => {
                let (object, record) = self.catalog.read(kind, &text).map_err(Failure::malformed)?;
                Ok(Reply { text, object, record: Some(record) })
            }
            None => {
                let object = self.catalog.skim(kind, &text).map_err(Failure::malformed)?;
                Ok(Reply { text, object, record: None })
            }
        };
        sent.and_then(read).inspect(|reply| self.ledger.landed(kind, call, now, &reply.object)).map_err(|failure| {
            let outcome = outcome_of(&failure, &target.name);
            if outcome == Outcome::Unknown {
                tracing::warn!(path = call.path, %failure, "a write may or may not have landed");
                self.fence.doubt_until(now + time + GRACE);
                self.ledger.doubt(kind, now + time + GRACE);
            }
            outcome.into()
        })
    }
}

/// Gives the API server this much `time` for the write, and lets its pace learn from how that went.
pub(crate) async fn send(
    client: &Client,
    pace: &Pace,
    call: &Call,
    time: Duration,
    options: &str,
) -> Result<Bytes, Failure> {
    let (method, content_type, force) = match call.method {
        Method::Create => (http::Method::POST, "application/json", ""),
        Method::MergePatch => (http::Method::PATCH, "application/merge-patch+json", ""),
        Method::JsonPatch => (http::Method::PATCH, "application/json-patch+json", ""),
        Method::StrategicPatch => (http::Method::PATCH, "application/strategic-merge-patch+json", ""),
        Method::Apply => (http::Method::PATCH, "application/apply-patch+yaml", "&force=true"),
        Method::Delete => (http::Method::DELETE, "application/json", ""),
    };
    let (began, Call { path, manager, .. }, milliseconds) = (Instant::now(), call, time.as_millis());
    let path = format!("{path}?timeout={milliseconds}ms&fieldManager={manager}&fieldValidation=Ignore{force}{options}");
    let sent = client.send(method, &path, content_type, call.encoded_body(), time + GRACE).await;
    match &sent {
        Ok(_) => pace.window.succeeded(began, Instant::now()),
        Err(failure) => pace.window.failed(failure, began, Instant::now()),
    }
    sent
}

/// Only an answer in the 400s, or no connection at all, proves that nothing was written.
fn outcome_of(failure: &Failure, name: &str) -> Outcome {
    match failure {
        Failure::Connect(_) => Outcome::Busy,
        Failure::Transport(_) => Outcome::Unknown,
        Failure::Status { code, message, .. } => match *code {
            StatusCode::CONFLICT => Outcome::Outdated,
            StatusCode::NOT_FOUND if failure.is_absence_of(name) => Outcome::Outdated,
            StatusCode::TOO_MANY_REQUESTS | StatusCode::UNAUTHORIZED | StatusCode::NOT_FOUND => Outcome::Busy,
            StatusCode::REQUEST_TIMEOUT => Outcome::Unknown,
            code if code.is_client_error() => Outcome::Refused(message.clone()),
            _ => Outcome::Unknown,
        },
    }
}

#[cfg(test)]
mod tests {
    use kuota_api::config::Configuration;
    use kuota_lifecycle::record::Meta;
    use serde_json::json;

    use super::*;

    /// A writer whose request has reached a server that does not answer, and that server's end of the connection.
    async fn stuck(writes: bool) -> (Arc<Writer>, tokio::net::TcpStream) {
        let server = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let access = kube::Config::new(format!("http://{}", server.local_addr().unwrap()).parse().unwrap());
        let (client, config) = (Client::new(&access).unwrap(), Configuration::default());
        let (catalog, fence) = (Arc::new(Catalog::new(&config)), Arc::new(Fence::always_open()));
        let writer = Arc::new(Writer::new(client, catalog, fence, &config.client_connection));
        let own = writer.clone();
        tokio::spawn(async move {
            let meta = Meta { namespace: "team".into(), name: "train".into(), ..Meta::default() };
            let target = Target::new(Kind::Workload, &meta);
            match own.catalog.prepare(&target, &Action::Delete, &[]).unwrap() {
                Prepared::Write(call) if writes => drop(own.write(&call, &target).await),
                _ => drop(own.read(Kind::Workload, "team", "train", "").await),
            }
        });
        (writer, server.accept().await.unwrap().0)
    }

    #[tokio::test]
    async fn halting_waits_for_a_write_that_was_sent_but_not_for_a_read() {
        let (writer, _connection) = stuck(false).await;
        assert!(writer.sending.try_write().is_ok());

        let (writer, connection) = stuck(true).await;
        assert!(writer.sending.try_write().is_err());
        drop(connection);
        drop(writer.halt().await);
    }

    #[test]
    fn only_a_clear_answer_proves_that_nothing_was_written() {
        let answer =
            |code, status| outcome_of(&Failure::of_status(StatusCode::from_u16(code).unwrap(), &status), "train");
        assert_eq!(answer(409, json!({})), Outcome::Outdated);
        assert_eq!(answer(404, json!({"details": {"name": "train"}})), Outcome::Outdated);
        assert_eq!(answer(404, Value::Null), Outcome::Busy);
        assert_eq!(answer(429, Value::Null), Outcome::Busy);
        assert_eq!(answer(422, json!({"message": "no"})), Outcome::Refused("no".to_owned()));
        for code in [408, 500, 502, 503, 504] {
            assert_eq!(answer(code, Value::Null), Outcome::Unknown, "{code}");
        }
        assert_eq!(outcome_of(&Failure::Transport("reset".to_owned()), "train"), Outcome::Unknown);
        assert_eq!(outcome_of(&Failure::Connect("refused".to_owned()), "train"), Outcome::Busy);
    }
}
