//! Objects into records, and the lifecycle's requests into API calls.
//! Nothing here does I/O, and no result depends on an earlier call.

mod catalog;
mod devices;
mod fleet;
mod json;
mod logbook;
mod memo;
mod placement;
mod read;
mod referent;
mod settings;
mod skim;
mod usage;
mod write;

pub use catalog::{Catalog, Resource};
pub use devices::unusable_selectors;
pub use json::parse_object;
pub use read::{ANSWER_TIMEOUT, NoIdentity, Unread, identify, provisioning_request};
pub use settings::settings;
pub use usage::pod_usage;
pub use write::status::quantity;
pub use write::{Announcement, Call, Method, Prepared};
