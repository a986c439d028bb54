//! Internal to Kuota: the objects that install it in a cluster.
//!
//! The objects are pure functions of the Configuration. [`cluster`] and [`standalone`] apply them, and
//! `cargo xtask generate` writes them to `deploy/`.

mod aggregation;
pub mod chart;
pub mod cluster;
mod crds;
mod default_queues;
mod endpoint;
mod error;
mod installation;
mod json;
pub mod policies;
mod rbac;
mod reconfigure;
mod rest;
pub mod standalone;
mod trust;
pub mod unused;
mod webhooks;

pub use aggregation::{METRICS_SERVICE, VISIBILITY_SERVICE, api_services, service_hosts};
pub use crds::crds;
pub use default_queues::keep_default_queue_namespaces;
pub use endpoint::Endpoint;
pub use error::Error;
pub use installation::{DEFAULT_CONFIGURATION, Installation, UNCHOSEN_IMAGE};
pub use rbac::{SERVICE_ACCOUNT, controller_rbac, namespace, user_roles};
pub use reconfigure::reconfiguring_patch;
pub use trust::{Secret, Trust};
pub use webhooks::{CONFIGURATIONS as WEBHOOK_CONFIGURATIONS, webhook_configurations};
