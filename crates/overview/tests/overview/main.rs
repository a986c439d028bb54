//! Tests of kuota-overview, on snapshots that are made from manifests.

mod devices;
mod diff;
mod elastic;
mod fixtures;
mod policies;
mod provisioning;
mod top;
mod topology;
