//! Internal to Kuota: who holds and awaits quota, who has used it, and what a change would do.
//!
//! Each command works out its answer from a snapshot as plain data, and renders it apart from that.

pub mod diff;
mod figure;
mod job;
pub mod top;
pub mod usage;

pub use figure::{Figure, Resources};
pub use job::Job;
