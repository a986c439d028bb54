//! Internal to Kuota: clients for an API server.

mod direct;
mod trust;

use std::time::Duration;

use bytes::Bytes;
use http::header::USER_AGENT;
use http::{HeaderValue, Request, Response};
use http_body_util::BodyExt;
use http_body_util::combinators::UnsyncBoxBody;
use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::{Body, ConfigExt};
use rustls::crypto::CryptoProvider;
use rustls::crypto::ring::{self, kx_group};
use tower::util::BoxService;
use tower::{BoxError, ServiceBuilder, ServiceExt, service_fn};

pub use self::direct::Direct;

/// The body of a response.
pub type Reply = UnsyncBoxBody<Bytes, CutShort>;
type Transport = BoxService<Request<Body>, Response<Reply>, BoxError>;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// With three probes, a dead peer is noticed within a minute.
const KEEPALIVE: Duration = Duration::from_secs(15);
const BUFFER_BYTES: usize = 64 << 10;

#[derive(Debug, thiserror::Error)]
#[error("cannot use the kubeconfig: {0}")]
pub struct Unusable(String);

/// Why the rest of a reply cannot be read.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct CutShort(BoxError);

/// ring, with the key exchanges in Go's order. P-384, which rustls would offer first, costs many times as much.
pub fn cryptography() -> CryptoProvider {
    #[expect(deprecated, reason = "ring is the workspace's one provider")]
    let provider = ring::default_provider();
    CryptoProvider { kx_groups: vec![kx_group::X25519, kx_group::SECP256R1, kx_group::SECP384R1], ..provider }
}

/// A client that never retries by itself, since a write that timed out may have landed.
pub fn client(access: &kube::Config) -> Result<kube::Client, Unusable> {
    Ok(kube::Client::new(transport(access)?, &access.default_namespace))
}

fn transport(access: &kube::Config) -> Result<Transport, Unusable> {
    let mut access = access.clone();
    access.default_retry = false;
    access.headers.push((USER_AGENT, HeaderValue::from_static(concat!("kuota/", env!("CARGO_PKG_VERSION")))));
    if access.proxy_url.is_some() {
        let client = kube::Client::try_from(access).map_err(unusable)?;
        let send = move |request| {
            let client = client.clone();
            async move { Ok(client.send(request).await?.map(reply)) }
        };
        return Ok(service_fn(send).boxed());
    }
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
    tcp.set_keepalive(Some(KEEPALIVE));
    tcp.set_keepalive_interval(Some(KEEPALIVE));
    tcp.set_keepalive_retries(Some(3));
    let mut tls = HttpsConnectorBuilder::new().with_tls_config(trust::tls_config(&access)?).https_or_http();
    if let Some(name) = access.tls_server_name.clone() {
        tls = tls.with_server_name_resolver(FixedServerNameResolver::new(name.try_into().map_err(unusable)?));
    }
    let pool = hyper_util::client::legacy::Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .http1_max_buf_size(BUFFER_BYTES)
        .build(tls.enable_http1().wrap_connector(tcp));
    let service = ServiceBuilder::new()
        .layer(access.base_uri_layer())
        .option_layer(access.auth_layer().map_err(unusable)?)
        .layer(access.extra_headers_layer().map_err(unusable)?)
        .map_err(BoxError::from)
        .service(pool);
    Ok(service.map_response(|response| response.map(reply)).boxed())
}

fn reply(body: impl BodyExt<Data = Bytes, Error: Into<BoxError>> + Send + 'static) -> Reply {
    body.map_err(|error| CutShort(error.into())).boxed_unsync()
}

/// The innermost cause, which is the one that a person can act on.
pub fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

/// Whether the request failed before any of it was sent.
pub fn was_never_sent(error: &(dyn std::error::Error + 'static)) -> bool {
    let own = error.downcast_ref::<hyper_util::client::legacy::Error>();
    own.is_some_and(|error| error.is_connect()) || error.source().is_some_and(was_never_sent)
}

fn unusable(error: impl std::error::Error) -> Unusable {
    Unusable(root_cause(&error))
}
