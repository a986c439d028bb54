//! The list and watch protocol, for any collection of objects.

use std::time::Duration;

use bytes::{Buf, Bytes, BytesMut};
use http::StatusCode;
use http_body_util::BodyExt;
use kuota_connect::Reply;
use kuota_lifecycle::record::Version;
use kuota_records::{Resource, parse_object};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep, timeout};

use crate::backoff::Backoff;
use crate::client::{Client, Failure, JSON, METADATA, METADATA_LIST, READ_TIMEOUT};
use crate::splitter::Splitter;

const PAGE_SIZE: usize = 500;
/// The API server ends a watch after this long, so a longer silence means a dead connection.
const WATCH_TIME: Duration = Duration::from_secs(290);
const SILENCE_LIMIT: Duration = Duration::from_secs(300);
const LARGEST_OBJECT_BYTES: usize = 64 << 20;

pub(crate) struct Collection {
    pub client: Client,
    pub path: String,
    /// A query parameter, such as `labelSelector`, and its value.
    pub selector: Option<(&'static str, String)>,
    pub metadata_only: bool,
}

#[derive(Deserialize)]
pub(crate) struct Page<'a> {
    metadata: PageMeta,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageMeta {
    resource_version: String,
    #[serde(default)]
    r#continue: String,
}

/// An object, of which only the version is read.
#[derive(Deserialize)]
pub(crate) struct Versioned {
    metadata: PageMeta,
}

impl Versioned {
    pub fn version(&self) -> Option<Version> {
        version(&self.metadata.resource_version).ok()
    }
}

pub(crate) struct Watch {
    body: Reply,
    unread: Bytes,
    began: Instant,
}

/// With the text of the object.
pub(crate) enum Change {
    Stored(Bytes),
    Deleted(Bytes),
}

/// Where a page of a list begins.
pub(crate) enum Bookmark {
    /// At the start, with the objects as they are now.
    Now,
    /// At the start, with whatever the API server has in its cache. That is several times quicker, and may be stale.
    Cached,
    Token(String),
}

/// A page as it arrives. From the cache, it is the whole list.
pub(crate) struct Listing {
    body: Reply,
    splitter: Splitter,
}

#[derive(Deserialize)]
struct WatchEvent<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

impl Collection {
    pub fn of(client: &Client, resource: &Resource) -> Self {
        Self {
            client: client.clone(),
            path: resource.collection_path(""),
            selector: resource.label_selector.map(|selector| ("labelSelector", selector.to_owned())),
            metadata_only: resource.is_external,
        }
    }

    pub async fn page(&self, from: &Bookmark) -> Result<Listing, Failure> {
        let path = self.selected(&match from {
            Bookmark::Now => format!("limit={PAGE_SIZE}"),
            Bookmark::Cached => format!("limit={PAGE_SIZE}&resourceVersion=0"),
            Bookmark::Token(token) => format!("limit={PAGE_SIZE}&continue={}", encode(token)),
        });
        let body = self.client.stream(&path, if self.metadata_only { METADATA_LIST } else { JSON }).await?;
        Ok(Listing { body, splitter: Splitter::default() })
    }

    /// The text of a [`Page`]. The first has an empty `token`.
    pub async fn metadata_page(&self, token: &str) -> Result<Bytes, Failure> {
        let path = self.selected(&format!("limit={PAGE_SIZE}&continue={}", encode(token)));
        self.client.get_as(&path, METADATA_LIST).await
    }

    pub async fn current_version(&self) -> Result<Version, Failure> {
        // With a label selector, the API server would read on until it found a match.
        let path = match self.selector {
            Some(("labelSelector", _)) => format!("{}?limit=1", self.path),
            _ => self.selected("limit=1"),
        };
        Page::parse(&self.client.get_as(&path, METADATA_LIST).await?)?.version()
    }

    pub async fn watch(&self, from: Version) -> Result<Watch, Failure> {
        let seconds = WATCH_TIME.as_secs();
        let path = self
            .selected(&format!("watch=1&allowWatchBookmarks=1&timeoutSeconds={seconds}&resourceVersion={}", from.0));
        let body = self.client.stream(&path, if self.metadata_only { METADATA } else { JSON }).await?;
        Ok(Watch { body, unread: Bytes::new(), began: Instant::now() })
    }

    /// Calls `changed` with the name of each object that changes, and with `None` whenever any may have.
    /// It runs until it is dropped.
    pub async fn signal_changes(self, changed: impl Fn(Option<&str>)) {
        let mut backoff = Backoff::default();
        loop {
            let Err(failure) = self.signal_until_failure(&changed, &mut backoff).await;
            let delay = backoff.after_failure();
            if let Some(problem) = backoff.newly_lasting(&failure) {
                tracing::warn!(path = self.path, problem, "cannot watch");
                changed(None);
            }
            sleep(delay).await;
        }
    }

    async fn signal_until_failure(
        &self,
        changed: &impl Fn(Option<&str>),
        backoff: &mut Backoff,
    ) -> Result<std::convert::Infallible, Failure> {
        let mut position = self.current_version().await?;
        changed(None);
        loop {
            let mut watch = self.watch(position).await?;
            backoff.recovered();
            while let Some(Change::Stored(text) | Change::Deleted(text)) = watch.next(&mut position).await? {
                let object = object(&text)?;
                position = position.max(version_of(&object)?);
                changed(object["metadata"]["name"].as_str());
            }
            if self.current_version().await? < position {
                return Err(Failure::Transport("the cluster has gone back in time".to_owned()));
            }
        }
    }

    fn selected(&self, query: &str) -> String {
        let selector = self.selector.as_ref().map(|(key, value)| format!("&{key}={}", encode(value)));
        format!("{}?{query}{}", self.path, selector.unwrap_or_default())
    }
}

impl<'a> Page<'a> {
    pub fn parse(text: &'a [u8]) -> Result<Self, Failure> {
        serde_json::from_slice(text).map_err(Failure::malformed)
    }

    /// The highest version among its objects.
    pub fn newest(&self) -> Result<Version, Failure> {
        self.items.iter().flatten().try_fold(Version::default(), |newest, item| {
            let object: Versioned = serde_json::from_str(item.get()).map_err(Failure::malformed)?;
            Ok(newest.max(version(&object.metadata.resource_version)?))
        })
    }

    /// `None` on the last page.
    pub fn next_token(&self) -> Option<String> {
        Some(self.metadata.r#continue.clone()).filter(|token| !token.is_empty())
    }

    pub fn version(&self) -> Result<Version, Failure> {
        version(&self.metadata.resource_version)
    }
}

impl Listing {
    /// The text of the next object. After the last, [`Self::rest`] has the page's own fields.
    pub async fn next(&mut self) -> Result<Option<Bytes>, Failure> {
        loop {
            if let Some(item) = self.splitter.next_item() {
                return Ok(Some(item));
            }
            match more(&mut self.body, self.splitter.bytes_held(), READ_TIMEOUT).await? {
                Some(chunk) => self.splitter.feed(chunk),
                None => return Ok(None),
            }
        }
    }

    /// Fails if the page was cut short.
    pub fn rest(&self) -> Result<Page<'_>, Failure> {
        Page::parse(&self.splitter.envelope)
    }
}

impl Watch {
    /// Only bookmarks move `position` along. `None` when the API server has ended the watch in good order.
    pub async fn next(&mut self, position: &mut Version) -> Result<Option<Change>, Failure> {
        while let Some(line) = self.line().await? {
            let (kind, text) = take_apart(&line)?;
            match kind {
                "ADDED" | "MODIFIED" => return Ok(Some(Change::Stored(line.slice_ref(text)))),
                "DELETED" => return Ok(Some(Change::Deleted(line.slice_ref(text)))),
                "ERROR" => {
                    let status = object(text)?;
                    let code =
                        status["code"].as_u64().and_then(|code| StatusCode::from_u16(code.try_into().ok()?).ok());
                    return Err(Failure::of_status(code.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR), &status));
                }
                _ => *position = version_of(&object(text)?)?.max(*position),
            }
        }
        if self.began.elapsed() < Duration::from_secs(1) {
            return Err(Failure::Transport("the watch ended at once".to_owned()));
        }
        Ok(None)
    }

    async fn line(&mut self) -> Result<Option<Bytes>, Failure> {
        let mut line = BytesMut::new();
        loop {
            if let Some(end) = memchr::memchr(b'\n', &self.unread) {
                line.extend_from_slice(&self.unread[..end]);
                self.unread.advance(end + 1);
                return Ok(Some(line.freeze()));
            }
            line.extend_from_slice(&std::mem::take(&mut self.unread));
            let Some(chunk) = more(&mut self.body, line.len(), SILENCE_LIMIT).await? else { return Ok(None) };
            self.unread = chunk;
        }
    }
}

/// The type and the object of a watch event. Most are spelled in one way, and need not be scanned.
fn take_apart(line: &[u8]) -> Result<(&str, &[u8]), Failure> {
    for (kind, start) in [("MODIFIED", r#"{"type":"MODIFIED","object":"#), ("ADDED", r#"{"type":"ADDED","object":"#)] {
        if let Some(text) = line.strip_prefix(start.as_bytes()).and_then(|rest| rest.strip_suffix(b"}")) {
            return Ok((kind, text));
        }
    }
    let event: WatchEvent<'_> = serde_json::from_slice(line).map_err(Failure::malformed)?;
    Ok((event.r#type, event.object.get().as_bytes()))
}

/// The next chunk of a body, of whose current object `held` bytes have come.
async fn more(body: &mut Reply, held: usize, patience: Duration) -> Result<Option<Bytes>, Failure> {
    if held > LARGEST_OBJECT_BYTES {
        return Err(Failure::malformed("an object is larger than 64 MiB"));
    }
    let silent = |_| Failure::Transport("the API server went silent".to_owned());
    let frame =
        timeout(patience, body.frame()).await.map_err(silent)?.transpose().map_err(|error| Failure::of(&error))?;
    Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
}

fn object(text: &[u8]) -> Result<Value, Failure> {
    parse_object(text).map_err(Failure::malformed)
}

fn version_of(object: &Value) -> Result<Version, Failure> {
    version(object["metadata"]["resourceVersion"].as_str().unwrap_or_default())
}

fn version(text: &str) -> Result<Version, Failure> {
    text.parse().map(Version).map_err(|_| Failure::malformed(format!("{text:?} is not a numeric resourceVersion")))
}

fn encode(text: &str) -> impl std::fmt::Display {
    utf8_percent_encode(text, NON_ALPHANUMERIC)
}
