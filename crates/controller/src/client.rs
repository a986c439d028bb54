//! HTTP to the API server, with a deadline on every call and no retries of its own.

use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, DATE};
use http::{HeaderValue, Method, Request, Response, StatusCode};
use http_body_util::{BodyExt, Limited};
use jiff::fmt::rfc2822::DateTimeParser;
use kube::client::Body;
use kuota_connect::{Direct, Reply, Unusable};
use serde_json::Value;

pub(crate) const JSON: &str = "application/json";
const PROTOBUF: &str = "application/vnd.kubernetes.protobuf,application/json";
pub(crate) const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
pub(crate) const METADATA_LIST: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

pub(crate) const READ_TIMEOUT: Duration = Duration::from_secs(60);
/// Far above a page of the largest objects that etcd stores by default.
const LARGEST_REPLY_BYTES: usize = 512 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{message} ({code})")]
    Status {
        code: StatusCode,
        message: String,
        /// The object that the API server says it looked for. A proxy, or a kind that is not served yet, names none.
        name: Option<String>,
    },
    /// Nothing was sent.
    #[error("{0}")]
    Connect(String),
    #[error("{0}")]
    Transport(String),
}

#[derive(Clone)]
pub(crate) struct Client(Direct);

impl Client {
    pub fn new(access: &kube::Config) -> Result<Self, Unusable> {
        Direct::new(access).map(Self)
    }

    pub async fn get(&self, path: &str) -> Result<Bytes, Failure> {
        self.get_as(path, JSON).await
    }

    pub async fn get_as(&self, path: &str, accept: &str) -> Result<Bytes, Failure> {
        within(READ_TIMEOUT, async { collect(self.stream(path, accept).await?).await }).await
    }

    /// The body of a reply that goes on arriving.
    pub async fn stream(&self, path: &str, accept: &str) -> Result<Reply, Failure> {
        let request = Request::get(path).header(ACCEPT, accept);
        Ok(within(READ_TIMEOUT, self.open(request, String::new())).await?.into_body())
    }

    pub async fn send(
        &self,
        method: Method,
        path: &str,
        content_type: &str,
        body: String,
        patience: Duration,
    ) -> Result<Bytes, Failure> {
        let request =
            Request::builder().method(method).uri(path).header(ACCEPT, JSON).header(CONTENT_TYPE, content_type);
        within(patience, async { collect(self.open(request, body).await?.into_body()).await }).await
    }

    /// Creates an object of a built-in kind, and asks for the reply in the form that is cheapest to send.
    pub async fn post_unread(&self, path: &str, body: String, patience: Duration) -> Result<(), Failure> {
        let request = Request::post(path).header(ACCEPT, PROTOBUF).header(CONTENT_TYPE, JSON);
        within(patience, async { collect(self.open(request, body).await?.into_body()).await }).await.map(drop)
    }

    /// A merge patch that no fence guards, so it must carry a resourceVersion.
    pub async fn merge(&self, path: &str, patch: &Value) -> Result<Value, Failure> {
        let (path, content_type) =
            (format!("{path}?fieldManager=kuota&fieldValidation=Ignore"), "application/merge-patch+json");
        let reply = self.send(Method::PATCH, &path, content_type, patch.to_string(), READ_TIMEOUT).await?;
        kuota_records::parse_object(&reply).map_err(Failure::malformed)
    }

    /// The time by the clock that stamps new objects, in whole seconds as they have it.
    pub async fn server_time(&self) -> Result<jiff::Timestamp, Failure> {
        let reply = within(READ_TIMEOUT, self.open(Request::get("/version"), String::new())).await?;
        let parse = |date: &HeaderValue| DateTimeParser::new().parse_timestamp(date.as_bytes()).ok();
        Ok(reply.headers().get(DATE).and_then(parse).unwrap_or_else(jiff::Timestamp::now))
    }

    async fn open(&self, request: http::request::Builder, body: String) -> Result<Response<Reply>, Failure> {
        let request =
            request.body(Body::from(body.into_bytes())).map_err(|error| Failure::Connect(error.to_string()))?;
        let mut call = kuota_metrics::meters::ApiCall::begin(request.method().as_str());
        let reply = self.0.send(request).await.map_err(|error| Failure::of(&*error))?;
        let code = reply.status();
        call.status = Some(code.as_u16());
        if code.is_success() {
            return Ok(reply);
        }
        let text = collect(reply.into_body()).await.unwrap_or_default();
        Err(Failure::of_status(code, &serde_json::from_slice(&text).unwrap_or_default()))
    }
}

async fn within<T>(patience: Duration, call: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let late = |_| Failure::Transport(format!("no answer within {} s", patience.as_secs()));
    tokio::time::timeout(patience, call).await.map_err(late)?
}

async fn collect(body: Reply) -> Result<Bytes, Failure> {
    let collected = Limited::new(body, LARGEST_REPLY_BYTES).collect().await;
    collected.map(|all| all.to_bytes()).map_err(|error| Failure::Transport(error.to_string()))
}

impl Failure {
    pub(crate) fn of(error: &(dyn std::error::Error + 'static)) -> Self {
        let cause = kuota_connect::root_cause(error);
        if kuota_connect::was_never_sent(error) { Self::Connect(cause) } else { Self::Transport(cause) }
    }

    pub(crate) fn of_status(code: StatusCode, status: &Value) -> Self {
        let message = status["message"].as_str().unwrap_or("the API server gave no reason").to_owned();
        Self::Status { code, message, name: status["details"]["name"].as_str().map(str::to_owned) }
    }

    pub(crate) fn malformed(error: impl std::fmt::Display) -> Self {
        Self::Transport(format!("the API server's reply cannot be read: {error}"))
    }

    pub(crate) fn code(&self) -> Option<StatusCode> {
        if let Self::Status { code, .. } = self { Some(*code) } else { None }
    }

    /// Whether the API server itself says that no object has this name.
    pub(crate) fn is_absence_of(&self, wanted: &str) -> bool {
        matches!(self, Self::Status { code: StatusCode::NOT_FOUND, name: Some(name), .. } if name == wanted)
    }
}
