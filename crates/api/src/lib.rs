//! Types, conversion and validation for the kueue.x-k8s.io API.
//!
//! The kinds in [`v1beta2`] and [`v1beta1`] implement the traits of `k8s-openapi`, so they work with `kube::Api`. New
//! fields may appear in any release, so start from `default()`, which has the CRD's defaults, and use the setters:
//!
//! ```
//! use kuota_api::v1beta2::{LocalQueue, LocalQueueSpec, StopPolicy};
//!
//! let mut queue = LocalQueue::default().spec(LocalQueueSpec::default().cluster_queue("shared-batch"));
//! queue.metadata.name = Some("main".into());
//! assert_eq!(queue.spec.stop_policy, StopPolicy::None);
//! ```
//!
//! The `crd` feature adds the module `crd`, which generates the CustomResourceDefinitions.

pub mod config;
pub mod conversion;
#[cfg(feature = "crd")]
pub mod crd;
pub mod defaults;
mod json;
pub mod keys;
mod quantity;
pub mod queue_policy;
pub mod template;
mod time;
pub mod v1beta1;
pub mod v1beta2;
pub mod validation;
mod wire;

pub use quantity::{ParseQuantityError, Quantity, QuantityFormat};
pub use time::Time;
