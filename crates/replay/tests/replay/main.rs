//! Tests of kuota-replay.

mod csv;
mod desk;
mod figures;
mod manifests;
mod mutations;
mod outputs;
mod provisioning;
mod routes;
mod swf;
