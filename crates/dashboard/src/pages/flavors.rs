//! The list of flavors, and the page of each.

use std::collections::HashMap;

use kuota_api::Quantity;
use kuota_engine::Name;
use kuota_explain::rounded;
use kuota_lifecycle::record::{Body, Flavor, Kind};
use kuota_overview::Resources;
use kuota_overview::top::Quota;
use maud::{Markup, html};
use serde_json::Value;

use super::topology;
use crate::access::Right;
use crate::cluster::{Node, reads};
use crate::trouble::Trouble;
use crate::ui::filters::{Search, filters, none_or};
use crate::ui::frame::{Page, Section};
use crate::ui::meter::{legend, meters};
use crate::ui::pieces::{card, facts, forbidden, found, heading, items, object_heading, text, yaml};
use crate::ui::table::Table;
use crate::ui::words::{Tone, badge, resources};
use crate::visit::Visit;

#[derive(Clone, Default)]
struct Totals {
    queues: usize,
    used: Resources,
    nominal: Resources,
}

fn flavors(visit: &Visit) -> impl Iterator<Item = (&Name, &Flavor)> {
    visit.board.snapshot.records(Kind::Flavor).filter_map(|record| match &record.body {
        Body::Flavor(flavor) => Some((&record.meta.name, flavor.as_ref())),
        _ => None,
    })
}

/// By flavor, over what the viewer may see.
fn totals(visit: &Visit) -> HashMap<&str, Totals> {
    let mut totals = HashMap::<_, Totals>::new();
    for node in visit.board.nodes.iter().filter(|_| visit.sight.cluster_queues) {
        let is_summed = if visit.sight.cohorts { node.member.depth == 0 } else { !node.is_cohort() };
        for quotas in node.member.quotas.chunk_by(|left, right| left.flavor == right.flavor) {
            let total = totals.entry(quotas[0].flavor.as_str()).or_default();
            total.queues += usize::from(!node.is_cohort());
            for quota in quotas.iter().filter(|_| is_summed) {
                let resource = Name::from(quota.resource.as_str());
                total.used.add(&resource, quota.used.amount);
                total.nominal.add(&resource, quota.nominal.amount);
            }
        }
    }
    totals
}

fn labels(flavor: &Flavor) -> Markup {
    html! { @for (key, value) in &flavor.spec.node_labels { code.pair { (key) "=" (value) } " " } }
}

fn taints(flavor: &Flavor) -> Markup {
    html! { @for it in &flavor.spec.taints { (taint([&it.key, &it.value, &it.effect])) } }
}

fn taint([key, value, effect]: [&str; 3]) -> Markup {
    html! { code.pair { (key) @if !value.is_empty() { "=" (value) } ":" (effect) } " " }
}

pub fn list(visit: &Visit) -> Result<Page, Trouble> {
    if !visit.sight.flavors {
        return Err(Trouble::forbidden("list resourceflavors"));
    }
    let (address, search, totals) = (&visit.address, Search::of(&visit.address), totals(visit));
    let rows = flavors(visit).filter(|(name, _)| search.matches(&[name]));
    let rows = rows.map(|(name, flavor)| (name, flavor, totals.get(name.as_str()).cloned().unwrap_or_default()));
    let sees_queues = visit.sight.cluster_queues;
    let table = Table::<(&Name, &Flavor, Totals)>::new("")
        .column("Name", |(name, ..)| html! { span.name { (visit.flavor_link(name)) } })
        .sorted("name", |(name, ..)| name.as_str())
        .column("Node labels and taints", |(_, flavor, _)| html! { (labels(flavor)) (taints(flavor)) })
        .styled("prose")
        .counts("Queues", "queues", |(.., totals)| totals.queues)
        .only_if(sees_queues)
        .column("Used", |(.., totals)| resources(&totals.used))
        .only_if(sees_queues)
        .column("Quota", |(.., totals)| resources(&totals.nominal))
        .only_if(sees_queues);
    let advice = html! { "There is no ResourceFlavor yet. Apply one with kubectl, and it appears here." };
    let body = html! {
        (heading("Flavors", "The kinds of capacity that quota is given in."))
        section #flavors .card {
            (filters(address, "Search by name", &[]))
            (table.show(address, rows.collect(), none_or(address, advice)))
        }
    };
    Ok(Page::new("Flavors", body))
}

pub async fn show(visit: &Visit, name: &Name) -> Result<Page, Trouble> {
    visit.insist(visit.sight.flavors, Right::to("get", "resourceflavors").named(name)).await?;
    let missing = || Trouble::missing(format!("ResourceFlavor named {name:?}"));
    let (_, flavor) = flavors(visit).find(|(own, _)| *own == name).ok_or_else(missing)?;
    let selector = flavor.spec.node_labels.clone();
    let read = |api| async move { reads::nodes(&api, &selector).await };
    let nodes = visit.read(Right::to("list", "nodes").of_group(""), ("nodes", name.to_string(), 0), read).await;
    let totals = totals(visit).remove(name.as_str());
    let body = html! {
        (object_heading(visit, Section::Flavors, ["", name], html! {}, html! {}))
        (facts("facts", [
            ("Node labels", html! { @if flavor.spec.node_labels.is_empty() { "None: any node" } (labels(flavor)) }),
            ("Taints", taints(flavor)),
            ("Topology", html! { (flavor.spec.topology.as_deref().unwrap_or_default()) }),
            ("Used", html! { @if let Some(totals) = &totals { (resources(&totals.used)) } }),
            ("Quota", html! { @if let Some(totals) = &totals { (resources(&totals.nominal)) } }),
        ]))
        @if flavor.spec.topology.is_some() { (topology::show(visit, name, &nodes)) }
        (card("queues", "Queues", legend(), queues(visit, name)))
        (card("nodes", "Nodes", "", found(&nodes, "Reading its nodes", |nodes| node_table(visit, nodes))))
        @if let Some(object) = visit.board.snapshot.object(Kind::Flavor, "", name) { (yaml(object)) }
    };
    Ok(Page::new(name, body))
}

fn queues(visit: &Visit, flavor: &str) -> Markup {
    if !visit.sight.cluster_queues {
        return forbidden("list clusterqueues");
    }
    let rows = visit.board.nodes.iter().filter(|node| !node.is_cohort()).filter_map(|node| {
        let mut runs = node.member.quotas.chunk_by(|left, right| left.flavor == right.flavor);
        Some((node, runs.find(|quotas| quotas[0].flavor == flavor)?))
    });
    let table = Table::<(&Node, &[Quota])>::new("")
        .column("Queue", |(node, _)| html! { span.name { (visit.node_link(node)) } })
        .sorted("name", |(node, _)| node.member.name.as_str())
        .column("Quota", |(_, quotas)| meters(quotas))
        .styled("widest");
    table.show(&visit.address, rows.collect(), "No queue has quota of it. Name it in a ClusterQueue's resourceGroups.")
}

fn node_table(visit: &Visit, nodes: &[Value]) -> Markup {
    let state = |node: &&Value| {
        let is_ready =
            items(&node["status"]["conditions"]).iter().any(|it| it["type"] == "Ready" && it["status"] == "True");
        match () {
            () if !is_ready => badge(Tone::Bad, "Not ready"),
            () if node["spec"]["unschedulable"] == true => badge(Tone::Paused, "Cordoned"),
            () => badge(Tone::Good, "Ready"),
        }
    };
    let allocatable = |node: &&Value| {
        let amounts = node["status"]["allocatable"].as_object().into_iter().flatten();
        let amounts = amounts.filter_map(|(resource, it)| Some((resource, text(it).parse::<Quantity>().ok()?)));
        html! {
            ul.amounts {
                @for (resource, amount) in amounts.filter(|(_, it)| !it.is_zero()) {
                    li { (rounded(resource, amount)) " " span.soft { (resource) } } " "
                }
            }
        }
    };
    let taints = |node: &&Value| {
        html! {
            @for it in items(&node["spec"]["taints"]) { (taint(["key", "value", "effect"].map(|key| text(&it[key])))) }
        }
    };
    let table = Table::<&Value>::new("nodes")
        .of_size(20)
        .column("Node", |node| text(&node["metadata"]["name"]))
        .sorted("name", |node| text(&node["metadata"]["name"]))
        .column("State", state)
        .column("Allocatable", allocatable)
        .column("Taints", taints);
    table.show(
        &visit.address,
        nodes.iter().collect(),
        "No node has its labels now. An autoscaler may add some when a job starts.",
    )
}
