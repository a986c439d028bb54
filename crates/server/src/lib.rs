//! Internal to Kuota: webhooks, the visibility API, metrics, probes and certificates.
//!
//! A [`Listener`] is bound first, so that its address is known before anything is registered or served.

mod admission;
mod aggregated;
mod certificate;
mod connection;
mod delegation;
mod error;
mod health;
mod http;
mod listener;
mod metrics;
mod site;
mod tls;
mod view;
mod warnings;
mod webhooks;

pub use aggregated::{AggregatedServer, ExplainQuery, Explainer, LineQuery, Lines, OwnerReference, PendingWorkload};
pub use certificate::{Certificate, CertificateFiles, Keyring, LiveCertificate, Occasion};
pub use connection::Handler;
pub use delegation::Delegate;
pub use error::Error;
pub use health::{Vitals, serve_health};
pub use http::Response;
pub use listener::Listener;
pub use metrics::MetricsServer;
pub use site::SiteServer;
pub use view::{ClusterView, ViewError, ViewFuture};
pub use webhooks::{LiveHooks, WebhookServer};
