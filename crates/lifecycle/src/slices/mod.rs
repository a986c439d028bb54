//! Elastic jobs, which have one Workload, a *slice*, for each size that they grow to.
//!
//! A job runs under its *current* slice, and may have one *successor* that waits for the difference. Once that has
//! quota it is the current one, and its *predecessor* is finished. Until then the two are charged as one.

mod chain;
mod gates;
mod growth;
mod index;
mod resize;
mod tally;

pub(crate) use gates::crew_of_slice;
pub(crate) use growth::counts_of;
pub(crate) use index::SliceIndex;
pub(crate) use resize::Shrink;
