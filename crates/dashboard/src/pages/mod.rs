//! Each address, and its page.

mod actions;
mod attention;
mod cohorts;
mod entry;
mod flavors;
mod overview;
mod queue;
mod queues;
mod topology;
mod tree;
mod what_if;
mod workload;
mod workloads;

pub use actions::act;
pub use entry::{sign_in, trouble};

use crate::trouble::Trouble;
use crate::ui::frame::Page;
use crate::visit::Visit;

pub async fn show(visit: &Visit, path: &[&str]) -> Result<Page, Trouble> {
    if let ["workloads" | "local-queues", namespace, _, ..] = *path {
        visit.insist_on_namespace(&namespace.into())?;
    }
    match *path {
        [] => Ok(overview::show(visit)),
        ["workloads"] => workloads::list(visit),
        ["workloads", namespace, name] => workload::show(visit, &namespace.into(), &name.into()).await,
        ["cluster-queues"] => queues::cluster_queues(visit),
        ["cluster-queues", name] => queue::cluster_queue(visit, &name.into()).await,
        ["local-queues"] => queues::local_queues(visit),
        ["local-queues", namespace, name] => queue::local_queue(visit, &namespace.into(), &name.into()).await,
        ["cohorts"] => cohorts::list(visit),
        ["cohorts", name] => cohorts::show(visit, name),
        ["flavors"] => flavors::list(visit),
        ["flavors", name] => flavors::show(visit, &name.into()).await,
        ["what-if"] => what_if::show(visit).await,
        _ => actions::confirm(visit, path).await,
    }
}
