//! Tests of kuota-replay.

mod csv;
mod desk;
mod devices;
mod elastic;
mod figures;
mod manifests;
mod mutations;
mod outputs;
mod policies;
mod provisioning;
mod routes;
mod swf;
mod topology;
