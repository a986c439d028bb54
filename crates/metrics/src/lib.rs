//! Internal to Kuota: metrics, in Prometheus's text format.
//!
//! What concerns queues comes from a [`Census`] of the lifecycle. What concerns the process is kept in [`meters`].

mod cohorts;
pub mod meters;
mod page;
mod process;
mod queues;
mod totals;
mod usage;

use kuota_lifecycle::measures::Census;
use kuota_lifecycle::record::Kind;

use page::{Page, Type};

/// What the process knows of itself.
#[derive(Clone, Debug, Default)]
pub struct Replica {
    /// The API server's host and port.
    pub api_server: String,
    /// The name of the lease, if there is an election.
    pub lease: Option<String>,
    pub holds_lease: bool,
    /// When the certificate of each port expires, in seconds since the Unix epoch.
    pub certificates: Vec<(&'static str, i64)>,
}

/// There is no census while the cluster is being listed, and then no queue has a series.
pub fn render(census: Option<&Census>, replica: &Replica) -> String {
    let mut page = Page::default();
    if let Some(census) = census {
        page.role = Some(match replica.lease {
            None => "standalone",
            Some(_) if census.leads => "leader",
            Some(_) => "follower",
        });
        let crowds = queues::crowds_by_cluster_queue(census);
        queues::write(&mut page, census, &crowds);
        cohorts::write(&mut page, census, &crowds);
        totals::write(&mut page, census);
        usage::write(&mut page, census);
        page.role = None;
        write_backlog(&mut page, census);
    }
    page.family("kuota_leader", Type::Gauge, "1 if this replica is the one that admits workloads.")
        .sample(&[], census.is_some_and(|census| census.leads));
    if let Some(lease) = &replica.lease {
        page.family("leader_election_master_status", Type::Gauge, "1 if this replica holds the named lease.")
            .sample(&[("name", lease)], replica.holds_lease);
    }
    let help = "When the certificate that a port presents expires, since the Unix epoch.";
    let mut expiry = page.family("kuota_certificate_expiry_timestamp_seconds", Type::Gauge, help);
    replica.certificates.iter().for_each(|(port, at)| expiry.sample(&[("port", port)], *at as f64));
    meters::write(&mut page, &replica.api_server);
    process::write(&mut page);
    page.into_text()
}

fn write_backlog(page: &mut Page, census: &Census) {
    let mut waiting =
        page.family("kuota_requests_waiting", Type::Gauge, "Objects that wait for their turn to be written.");
    census.waiting.iter().for_each(|(lane, count)| waiting.sample(&[("lane", lane)], *count as u64));

    let mut dropped =
        page.family("kuota_events_dropped_total", Type::Counter, "Kubernetes Events that were not stored.");
    dropped.sample(&[("cause", "backlog")], census.events_dropped);
    dropped.sample(&[("cause", "failed")], meters::failed_events());

    let mut unreadable = page.family("kuota_unreadable_objects", Type::Gauge, "Stored objects that cannot be decoded.");
    for (kind, name) in [
        (Kind::ClusterQueue, "ClusterQueue"),
        (Kind::Cohort, "Cohort"),
        (Kind::LimitRange, "LimitRange"),
        (Kind::LocalQueue, "LocalQueue"),
        (Kind::RuntimeClass, "RuntimeClass"),
        (Kind::Workload, "Workload"),
    ] {
        unreadable.sample(&[("kind", name)], census.unreadable.get(&kind).copied().unwrap_or(0));
    }
}
