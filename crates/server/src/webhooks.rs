//! The admission and conversion webhooks, at the paths that Kueue serves them on.

mod ancestors;
mod budget;
mod jobs;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use hyper::body::Incoming;
use hyper::{Method, StatusCode};
use kuota_api::config::Configuration;
use kuota_api::{conversion, defaults, keys, validation};
use kuota_jobs::{Detail, pods, sets};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use self::ancestors::RecentOwners;
use self::budget::Budget;
use self::jobs::Queued;
use crate::admission::{Request, Verdict};
use crate::connection::Handler;
use crate::http::{Failure, JSON, Response, respond, text};
use crate::tls::{self, Clients};
use crate::warnings::warnings;
use crate::{ClusterView, Error, Listener, LiveCertificate};

/// Over HTTP/1.1, each API server takes one for every request in flight.
const MAX_CONNECTIONS: usize = 2048;
/// A review holds an object and its older self, and the API server takes 3 MiB for each.
static ADMISSIONS: Budget = Budget::of_mib(8, 128);
/// Apart from the admissions', so that the conversion of a long list leaves room for them.
static CONVERSIONS: Budget = Budget::of_mib(128, 256);
/// A larger conversion would hold up the other tasks of its thread.
const MAX_INLINE_CONVERSION_BYTES: usize = 256 << 10;
/// Below the 10 s that the API server waits, so that it can pass our reason on.
const VIEW_TIMEOUT: Duration = Duration::from_secs(8);

pub struct WebhookServer {
    tls: TlsAcceptor,
    hooks: LiveHooks,
}

/// The hooks of a running server. Each request is answered under one Configuration throughout.
#[derive(Clone)]
pub struct LiveHooks(watch::Sender<Arc<Hooks>>);

impl WebhookServer {
    pub fn new(
        config: &Configuration,
        certificate: &LiveCertificate,
        view: Arc<dyn ClusterView>,
    ) -> Result<Self, Error> {
        let hooks = LiveHooks(watch::Sender::new(Arc::new(Hooks::new(config, view))));
        Ok(Self { tls: tls::acceptor(certificate, &config.tls, Clients::ApiServers)?, hooks })
    }

    pub fn hooks(&self) -> LiveHooks {
        self.hooks.clone()
    }

    /// Returns after `shutdown`, once the requests in flight have been answered.
    pub async fn serve(self, listener: Listener, shutdown: CancellationToken) {
        listener.serve(Some(self.tls), MAX_CONNECTIONS, self.hooks, shutdown).await;
    }
}

impl LiveHooks {
    pub fn reconfigure(&self, config: &Configuration) {
        self.0.send_modify(|current| {
            let mut hooks = Hooks::new(config, current.view.clone());
            for path in current.routes.keys() {
                hooks.routes.entry(path.clone()).or_insert(Hook::Dropped);
            }
            *current = Arc::new(hooks);
        });
    }
}

#[derive(Clone, Copy)]
enum Hook {
    /// Of a kind that is no longer enabled, which the API server may go on sending for a moment.
    Dropped,
    Default(&'static str),
    Validate(&'static str),
    DefaultJob(Queued),
    ValidateJob(Queued),
}

impl Hook {
    /// The kinds that come in great numbers are skimmed, since their hooks never look at a variable.
    fn detail(self) -> Detail {
        match self {
            Self::DefaultJob(kind) | Self::ValidateJob(kind) => match kind {
                Queued::Pod => Detail::Skimmed,
                Queued::Job(kind) if kind.identity().group == "batch" => Detail::Skimmed,
                _ => Detail::Whole,
            },
            _ => Detail::Whole,
        }
    }
}

struct Hooks {
    routes: HashMap<String, Hook>,
    config: Configuration,
    view: Arc<dyn ClusterView>,
    owners: RecentOwners,
}

impl Handler for LiveHooks {
    async fn handle(&self, request: hyper::Request<Incoming>) -> Response {
        let hooks = self.0.borrow().clone();
        let uri = request.uri().clone();
        let is_served = uri.path() == "/convert" || hooks.routes.contains_key(uri.path());
        let meter = is_served.then(|| hooks.view.meter_webhook(uri.path()));
        let response = hooks.route(request).await.unwrap_or_else(|Failure(status, message)| {
            tracing::debug!(%status, message, "a webhook request got no review");
            text(status, message)
        });
        meter.into_iter().for_each(|meter| meter(response.status().as_u16()));
        response
    }
}

impl Hooks {
    fn new(config: &Configuration, view: Arc<dyn ClusterView>) -> Self {
        let mut routes = HashMap::new();
        let mut add = |group: &str, version: &str, kind: &str, mutate, validate| {
            let suffix = format!("{}-{version}-{}", group.replace('.', "-"), kind.to_lowercase());
            routes.insert(format!("/mutate-{suffix}"), mutate);
            routes.insert(format!("/validate-{suffix}"), validate);
        };
        for kind in ["ClusterQueue", "Cohort", "ResourceFlavor", "Workload"] {
            add(keys::GROUP, "v1beta2", kind, Hook::Default(kind), Hook::Validate(kind));
        }
        let jobs = kuota_jobs::enabled(config).map(|kind| (kind.identity(), Queued::Job(kind)));
        let parents = sets::enabled_parents(config).map(|parent| (parent.identity, Queued::Parent(parent)));
        let pod = pods::enabled(config).then_some((&pods::IDENTITY, Queued::Pod));
        for (identity, kind) in jobs.chain(parents).chain(pod) {
            add(identity.group, identity.version, identity.kind, Hook::DefaultJob(kind), Hook::ValidateJob(kind));
        }
        Self { routes, config: config.clone(), view, owners: RecentOwners::default() }
    }

    async fn route(&self, request: hyper::Request<Incoming>) -> Result<Response, Failure> {
        let (head, body) = request.into_parts();
        let hook = self.routes.get(head.uri.path());
        if hook.is_none() && head.uri.path() != "/convert" {
            return Err(Failure(StatusCode::NOT_FOUND, "no webhook has this path".to_owned()));
        }
        if head.method != Method::POST {
            return Err(Failure(StatusCode::METHOD_NOT_ALLOWED, "a webhook takes only POST".to_owned()));
        }
        let Some(hook) = hook else { return convert(body).await };
        let (body, _share) = ADMISSIONS.read(body).await?;
        let request = Request::parse(&body, hook.detail())?;
        drop(body);
        let verdict = match *hook {
            _ if !request.object.is_object() => Verdict::ALLOW,
            Hook::Dropped => Verdict::ALLOW,
            Hook::Default(kind) => {
                let mut object = request.object.clone();
                defaults::apply(kind, &mut object);
                Verdict::Change(object)
            }
            Hook::Validate(kind) => validate(kind, &request),
            Hook::DefaultJob(kind) => self.default_job(kind, &request).await?,
            Hook::ValidateJob(kind) => self.validate_job(kind, &request).await?,
        };
        let is_final = head.uri.path().starts_with("/validate-") && !matches!(hook, Hook::Dropped);
        if is_final && matches!(&verdict, Verdict::Faults(faults) if faults.is_empty()) {
            return request.answer(Verdict::Warn(warnings(&request, &self.config, &*self.view).await));
        }
        request.answer(verdict)
    }

    /// Waits for the view, since a guess could let a job run outside quota.
    async fn manages(&self, namespace: &str) -> Result<bool, Failure> {
        let ask = async {
            while !self.view.is_ready() {
                sleep(Duration::from_millis(10)).await;
            }
            self.view.manages_namespace(namespace).await
        };
        let reason = match timeout(VIEW_TIMEOUT, ask).await {
            Ok(Ok(managed)) => return Ok(managed),
            Ok(Err(error)) => format!("Kuota cannot read the namespace {namespace:?}: {error}"),
            Err(_) => "Kuota is still reading the cluster; try again shortly".to_owned(),
        };
        Err(Failure(StatusCode::SERVICE_UNAVAILABLE, reason))
    }
}

fn validate(kind: &str, request: &Request) -> Verdict {
    let old = request.old_object.as_ref();
    let mut errors = validation::validate(kind, &request.object, old);
    if let Some(old) = old.filter(|_| request.sub_resource.is_empty()) {
        errors.extend(validation::validate_status_untouched(kind, &request.object, old));
    }
    Verdict::Faults(errors)
}

async fn convert(body: Incoming) -> Result<Response, Failure> {
    let (body, share) = CONVERSIONS.read(body).await?;
    if body.len() <= MAX_INLINE_CONVERSION_BYTES {
        return review_conversion(&body);
    }
    let review = tokio::task::spawn_blocking(move || (review_conversion(&body), share));
    let (response, share) =
        review.await.map_err(|error| Failure(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))?;
    Ok(share.until_sent(response?).await)
}

fn review_conversion(body: &[u8]) -> Result<Response, Failure> {
    let text = str::from_utf8(body).map_err(|error| Failure::bad_request("UTF-8", error))?;
    let reply = conversion::review(text).map_err(|error| Failure::bad_request("a ConversionReview", error))?;
    Ok(respond(StatusCode::OK, JSON, reply.into()))
}
