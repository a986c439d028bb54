//! A workload's pods.

use std::collections::BTreeSet;

use kuota_explain::counted;
use kuota_lifecycle::record::{DeviceClaim, Ownership, Workload};
use maud::Markup;
use serde_json::Value;

use crate::cluster::Row;
use crate::ui::pieces::{items, text};
use crate::ui::table::Table;
use crate::ui::words::{Tone, badge, parse_time, since};
use crate::visit::Visit;

/// Such as "1 pod of leader, 4 pods of workers".
pub fn wanted(workload: &Workload) -> String {
    let sets =
        workload.pod_sets.iter().map(|set| match (counted(set.size.count as usize, "pod"), workload.pod_sets.len()) {
            (pods, 1) => pods,
            (pods, _) => format!("{pods} of {}", set.size.name),
        });
    format!("Asks for {}", sets.collect::<Vec<_>>().join(", "))
}

/// The names of its ResourceClaimTemplates and ResourceClaims.
pub fn claims(workload: &Workload) -> String {
    let claims = workload.pod_sets.iter().flat_map(|set| &set.pod.claims);
    let names: BTreeSet<_> =
        claims.map(|(DeviceClaim::Template(it) | DeviceClaim::Existing(it))| it.as_str()).collect();
    Vec::from_iter(names).join(", ")
}

fn state(pod: &Value) -> Markup {
    let containers = items(&pod["status"]["containerStatuses"]).iter();
    let stuck = containers.map(|it| text(&it["state"]["waiting"]["reason"])).find(|reason| !reason.is_empty());
    match (text(&pod["status"]["phase"]), stuck) {
        ("Succeeded", _) => badge(Tone::Over, "Succeeded"),
        ("Failed", _) => badge(Tone::Bad, "Failed"),
        _ if !pod["metadata"]["deletionTimestamp"].is_null() => badge(Tone::Paused, "Terminating"),
        _ if !items(&pod["spec"]["schedulingGates"]).is_empty() => badge(Tone::Paused, "Gated"),
        (_, Some(reason)) => badge(Tone::Waiting, reason),
        ("Running", None) => badge(Tone::Good, "Running"),
        (phase, None) => badge(Tone::Waiting, phase),
    }
}

pub fn table(visit: &Visit, row: &Row, pods: &[Value]) -> Markup {
    let restarts = |pod: &&Value| {
        let counts = items(&pod["status"]["containerStatuses"]).iter().filter_map(|it| it["restartCount"].as_u64());
        counts.fold(0, u64::saturating_add) as usize
    };
    let created = |pod: &&Value| parse_time(&pod["metadata"]["creationTimestamp"]);
    let table = Table::<&Value>::new("pods")
        .of_size(10)
        .column("Pod", |pod| text(&pod["metadata"]["name"]))
        .sorted("name", |pod| text(&pod["metadata"]["name"]))
        .column("State", |pod| state(pod))
        .sorted("state", |pod| text(&pod["status"]["phase"]))
        .column("Node", |pod| text(&pod["spec"]["nodeName"]))
        .sorted("node", |pod| text(&pod["spec"]["nodeName"]))
        .counts("Restarts", "restarts", restarts)
        .only_if(pods.iter().any(|pod| restarts(&pod) > 0))
        .column("Age", |pod| created(pod).map(|at| since(at, visit.now)).unwrap_or_default())
        .styled("number");
    let is_owned = visit.board.workload(row).is_some_and(|it| matches!(it.ownership, Ownership::Foreign { .. }));
    let none = match () {
        () if !is_owned => "No job owns this Workload, so it has no pods.",
        () if row.phase.wants_quota() => "It has no pods while it waits. They are made once it is admitted.",
        () => "It has no pods now.",
    };
    table.show(&visit.address, pods.iter().collect(), none)
}
