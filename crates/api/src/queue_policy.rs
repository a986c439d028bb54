//! The names and bounds of `QueuePolicy`, the one kind that Kuota adds to Kueue's API.

/// Its API group.
pub const GROUP: &str = "kuota.dev";
/// Its group and version.
pub const API_VERSION: &str = "kuota.dev/v1alpha1";
/// Its kind.
pub const KIND: &str = "QueuePolicy";
/// Its name in paths and roles.
pub const PLURAL: &str = "queuepolicies";
/// The most that a minimum run time or the wait for a reservation may be: 30 days.
pub const LONGEST_WAIT_SECONDS: u32 = 30 * 24 * 3600;
