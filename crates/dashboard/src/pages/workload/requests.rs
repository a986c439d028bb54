//! A workload's ProvisioningRequests.

use kuota_explain::counted;
use kuota_lifecycle::record::{Body, Kind, ProvisioningRequest, Record, Stored, Verdict, Workload};
use maud::{Markup, html};
use serde_json::Value;

use crate::access::Right;
use crate::cluster::reads::{self, Found};
use crate::ui::pieces::{card, found, text};
use crate::ui::table::Table;
use crate::ui::words::{Tone, badge, sentence, since};
use crate::visit::{Part, Visit};

/// `None` if it has no provisioning check, or if that is not known and nothing is found.
pub async fn find(visit: &Visit, workload: &Stored<Workload>) -> Option<Part<Found>> {
    let (snapshot, listed, meta) = (&visit.board.snapshot, &workload.status.checks, workload.meta.clone());
    let is_own = |record: &Record| {
        matches!(&record.body, Body::Check(check) if check.is_provisioning())
            && listed.iter().any(|check| check.name == record.meta.name)
    };
    let is_known = snapshot.records(Kind::Check).any(is_own);
    if !is_known && (listed.is_empty() || !snapshot.lacks(Kind::Check)) {
        return None;
    }
    let right = Right::to("list", "provisioningrequests").of_group("autoscaling.x-k8s.io").within(&meta.namespace);
    let about = ("requests", meta.uid.to_string(), meta.version.0);
    let part = visit.read(right, about, |api| async move { reads::requests(&api, &meta).await }).await;
    (is_known || part.get().is_some_and(|found| !found.items.is_empty())).then_some(part)
}

pub fn show(visit: &Visit, requests: &Part<Found>) -> Markup {
    card("requests", "Provisioning requests", "", found(requests, "Reading its requests", |all| table(visit, all)))
}

fn table(visit: &Visit, objects: &[Value]) -> Markup {
    let state = |request: &ProvisioningRequest| match request.answer.as_ref().map(|answer| answer.verdict) {
        None => badge(Tone::Paused, "No answer"),
        Some(Verdict::Accepted) => badge(Tone::Waiting, "Accepted"),
        Some(Verdict::Provisioned) => badge(Tone::Good, "Provisioned"),
        Some(Verdict::BookingExpired) => badge(Tone::Over, "Booking expired"),
        Some(Verdict::CapacityRevoked) => badge(Tone::Bad, "Capacity revoked"),
        Some(Verdict::Failed) => badge(Tone::Bad, "Failed"),
    };
    let pods = |request: &ProvisioningRequest| request.pod_sets.iter().map(|(_, count)| *count as usize).sum();
    let table = Table::<(&str, ProvisioningRequest)>::new("requests")
        .column("Request", |(name, own)| {
            html! { span.name { (name) } " " span.under { (counted(pods(own), "pod")) " of class " (kuota_terminal::printable(&own.class)) } }
        })
        .column("State", |(_, own)| state(own))
        .column("Age", |(_, own)| since(own.origin.created_at, visit.now))
        .styled("number")
        .column("The autoscaler says", |(_, own)| sentence(own.answer.as_ref().map_or("", |answer| &answer.message)))
        .styled("prose");
    let rows =
        objects.iter().map(|object| (text(&object["metadata"]["name"]), kuota_records::provisioning_request(object)));
    table.show(
        &visit.address,
        rows.collect(),
        "It has none now. A request is made once it has quota, if it needs nodes.",
    )
}
