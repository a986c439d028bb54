//! End-to-end tests: the `kuota` binary against a real etcd and kube-apiserver.
//!
//! The environment variables that steer them are listed in `docs/sandbox.md`.

#![cfg(feature = "sandbox")]

mod changeover;
mod check;
mod cluster;
mod controller;
mod crds;
mod ctl;
mod devices;
mod elastic;
mod enforcement;
mod examples;
mod explain;
mod faults;
mod fleet;
mod frameworks;
mod install;
mod jsonnet;
mod kueue_resource;
mod late_crds;
mod layout;
mod machine;
mod overview;
mod pods;
mod policies;
mod provisioning;
mod sandbox;
mod scenario;
mod serving;
mod simulate;
mod steps;
mod terminal;
mod tools;
mod topology;

use std::path::{Path, PathBuf};

const KUOTA: &str = env!("CARGO_BIN_EXE_kuota");

/// A path relative to the top of the repository.
fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}
