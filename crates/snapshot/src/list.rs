//! Paged lists of one kind, in whichever version the cluster serves.

use std::time::Duration;

use kuota_api::conversion::convert;
use kuota_api::{v1beta1, v1beta2};
use kuota_lifecycle::record::Kind;
use kuota_records::{Catalog, Resource};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::apply::is_namespaced;

const PAGE_SIZE: &str = "500";
const PODS_ON_NODES: &str = "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed";
const DEADLINE: Duration = Duration::from_secs(60);
const RETRY_PAUSE: Duration = Duration::from_millis(200);

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("the cluster does not serve them")]
    NotServed,
    #[error("you may not list them")]
    Forbidden,
    #[error("reading them took so long that the API server forgot where it was")]
    Expired,
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    NoAnswer(String),
}

#[derive(Deserialize)]
struct Page<'a> {
    metadata: Value,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Clone)]
pub(crate) struct Collection {
    pub kind: Kind,
    pub resource: Resource,
    /// Empty for the whole cluster.
    pub namespace: String,
    /// That of its latest list or change.
    pub version: String,
}

impl Collection {
    pub fn new(catalog: &Catalog, kind: Kind, namespace: Option<&str>) -> Self {
        let namespace = namespace.filter(|_| is_namespaced(kind)).unwrap_or_default().to_owned();
        Self { kind, resource: catalog.resource(kind), namespace, version: String::new() }
    }

    /// Gives each object to `visit`, in `v1beta2`.
    pub async fn list(
        &mut self,
        client: &kube::Client,
        catalog: &Catalog,
        mut visit: impl FnMut(Value),
    ) -> Result<(), Failure> {
        let mut token = String::new();
        loop {
            let query = [("limit", PAGE_SIZE), ("continue", token.as_str())];
            let text = match get(client, &self.path(&query)).await {
                // Kueue before v0.15.
                Err(Failure::NotServed)
                    if self.resource.api_version == v1beta2::API_VERSION && self.version.is_empty() =>
                {
                    v1beta1::API_VERSION.clone_into(&mut self.resource.api_version);
                    continue;
                }
                outcome => outcome?,
            };
            let page: Page<'_> = serde_json::from_str(&text).map_err(malformed)?;
            for item in page.items.unwrap_or_default() {
                visit(self.decode(catalog, item)?);
            }
            crate::apply::text(&page.metadata["resourceVersion"]).clone_into(&mut self.version);
            crate::apply::text(&page.metadata["continue"]).clone_into(&mut token);
            if token.is_empty() {
                return Ok(());
            }
        }
    }

    pub fn path(&self, query: &[(&str, &str)]) -> String {
        let selector = (self.kind == Kind::Pod).then_some(&("fieldSelector", PODS_ON_NODES));
        let labels = self.resource.label_selector.map(|labels| ("labelSelector", labels));
        let pairs = query.iter().chain(selector).chain(&labels);
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
        format!("{}?{query}", self.resource.collection_path(&self.namespace))
    }

    pub fn decode(&self, catalog: &Catalog, item: &RawValue) -> Result<Value, Failure> {
        let mut object = match self.kind {
            Kind::Workload | Kind::Node | Kind::Pod => catalog.skim(self.kind, item.get().as_bytes()),
            _ => kuota_records::parse_object(item.get().as_bytes()),
        }
        .map_err(malformed)?;
        let fields = object.as_object_mut().ok_or_else(|| malformed("an item is not an object"))?;
        // The items of built-in kinds come without these.
        fields.insert("apiVersion".to_owned(), self.resource.api_version.as_str().into());
        fields.insert("kind".to_owned(), self.resource.kind.as_str().into());
        match self.resource.api_version == v1beta1::API_VERSION {
            true => convert(object, v1beta2::API_VERSION).map_err(malformed),
            false => Ok(object),
        }
    }
}

async fn get(client: &kube::Client, path: &str) -> Result<String, Failure> {
    let request = http::Request::get(path).body(Vec::new()).map_err(malformed)?;
    let send = async {
        loop {
            match client.request_text(request.clone()).await {
                Err(kube::Error::Api(status)) if status.code == 429 => tokio::time::sleep(RETRY_PAUSE).await,
                outcome => return outcome,
            }
        }
    };
    let outcome = tokio::time::timeout(DEADLINE, send).await;
    outcome.map_err(|_| Failure::NoAnswer(format!("no answer within {DEADLINE:?}")))?.map_err(Failure::from)
}

impl From<kube::Error> for Failure {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) if status.code == 404 => Self::NotServed,
            kube::Error::Api(status) if status.code == 403 => Self::Forbidden,
            kube::Error::Api(status) if status.code == 410 => Self::Expired,
            kube::Error::Api(status) => Self::Refused(status.message),
            error => Self::NoAnswer(kuota_connect::root_cause(&error)),
        }
    }
}

pub(crate) fn malformed(cause: impl std::fmt::Display) -> Failure {
    Failure::Refused(format!("the answer cannot be read: {cause}"))
}
