//! The page of one workload.

mod explanation;
mod pods;
mod requests;
mod timeline;

use kuota_engine::Name;
use kuota_explain::counted;
use kuota_lifecycle::record::{CheckState, CheckStatus, ClassReference, Stored, Workload};
use maud::{Markup, html};
use serde_json::Value;

use super::actions::{Action, button};
use super::workloads::{demand, flavors};
use crate::access::Right;
use crate::cluster::reads::{self, Found};
use crate::cluster::{Phase, Row};
use crate::trouble::Trouble;
use crate::ui::frame::{Page, Section};
use crate::ui::pieces::{card, facts, found, object_heading, pairs, part, yaml};
use crate::ui::table::Table;
use crate::ui::words::{Tone, ago, badge, count, length, phase, resources, sentence};
use crate::visit::{Part, Visit};

pub async fn show(visit: &Visit, namespace: &Name, name: &Name) -> Result<Page, Trouble> {
    let get = Right::to("get", "workloads").within(namespace).named(name);
    visit.insist(visit.sight.workloads.has(namespace), get.clone()).await?;
    let row = visit.board.row(namespace, name).and_then(|row| Some((row, visit.board.workload(row)?)));
    let missing = || Trouble::missing(format!("Workload named {name:?} in the namespace {namespace:?}"));
    let (row, workload) = row.ok_or_else(missing)?;
    let list = |resource| Right::to("list", resource).of_group("").within(namespace);
    let about = |sort| (sort, row.uid.to_string(), workload.meta.version.0);
    let [for_object, for_pods, for_events] = [(); 3].map(|()| workload.clone());
    let action = if workload.deactivated { Action::Activate } else { Action::Deactivate };
    let (answer, object, pods, events, button) = tokio::join!(
        explanation::find(visit, row),
        // Only here are the values of variables, so it takes the right to get this very Workload.
        visit.read(get, about("object"), |api| async move {
            let object = reads::workload(&api, &for_object.meta.namespace, &for_object.meta.name).await?;
            Ok(Found { items: vec![object], is_cut_short: false })
        }),
        visit.read(list("pods"), about("pods"), |api| async move { reads::pods(&api, &for_pods).await }),
        visit.read(list("events"), about("events"), |api| async move { reads::events(&api, &for_events).await }),
        button(visit, action),
    );
    let requests = requests::find(visit, workload).await;
    let actions = html! { @if row.phase < Phase::Failed { (button) } };
    let pods = found(&pods, "Reading its pods", |pods| pods::table(visit, row, pods));
    let known_events = events.get().map_or(&[][..], |found| &found.items);
    let body = html! {
        (object_heading(visit, Section::Workloads, [namespace, &row.title.name], phase(row.phase), actions))
        (summary(visit, row, workload))
        (explanation::show(visit, row, &answer))
        .pair-of-cards #progress {
            (card("timeline", "Timeline", "", timeline::timeline(visit, workload, known_events)))
            (card("pods", "Pods", pods::wanted(workload), pods))
        }
        @if !workload.status.checks.is_empty() { (card("checks", "Admission checks", "", checks(visit, workload))) }
        @if let Some(requests) = &requests { (requests::show(visit, requests)) }
        (card("events", "Events", "", found(&events, "Reading its events", |it| timeline::events(visit, it))))
        (definition(&object))
    };
    Ok(Page::new(format!("{namespace}/{}", row.title.name), body))
}

fn summary(visit: &Visit, row: &Row, workload: &Stored<Workload>) -> Markup {
    let class = workload.priority.class.as_ref().map(|(ClassReference::Workload(it) | ClassReference::Pod(it))| it);
    let limit = workload.max_execution_seconds.map(|seconds| length(seconds.into()));
    let facts_of_row = [
        ("Kind", html! { (row.kind()) }),
        ("Local queue", visit.local_link(row.namespace(), &row.local_queue)),
        ("Cluster queue", visit.queue_link(&row.cluster_queue)),
        ("Priority", html! { (row.priority) @if let Some(class) = class { " " span.soft { (class) } } }),
        (if row.phase.holds_quota() { "Holds" } else { "Asks for" }, resources(&demand(visit, row))),
        ("Device claims", html! { (pods::claims(workload)) }),
        ("Flavors", flavors(visit, row)),
        ("Worker", html! { (workload.status.cluster.as_deref().unwrap_or_default()) }),
        ("Time limit", html! { (limit.unwrap_or_default()) }),
        ("Preemptions", html! { @if row.preemptions > 0 { (count(row.preemptions as usize)) } }),
        ("Workload", html! { (row.name) }),
        ("Previous size", previous_slice(visit, workload)),
    ];
    facts("facts", facts_of_row)
}

/// A link to the slice that this one replaces, while that is stored.
fn previous_slice(visit: &Visit, workload: &Stored<Workload>) -> Markup {
    let namespace = &workload.meta.namespace;
    let old = workload.replaces().and_then(|name| visit.board.snapshot.workload(namespace, name));
    html! {
        @if let Some(old) = old.filter(|_| visit.sight.workloads.has(namespace)) {
            @let pods = old.pod_sets.iter().map(|set| set.size.count as usize).sum();
            a href=(visit.address.to(&["workloads", namespace, &old.meta.name])) { (counted(pods, "pod")) }
        }
    }
}

fn checks(visit: &Visit, workload: &Workload) -> Markup {
    let state = |check: &&CheckStatus| match check.state {
        CheckState::Pending => badge(Tone::Waiting, "Pending"),
        CheckState::Ready => badge(Tone::Good, "Ready"),
        CheckState::Retry => badge(Tone::Paused, "Retry"),
        CheckState::Rejected => badge(Tone::Bad, "Rejected"),
    };
    let table = Table::<&CheckStatus>::new("checks")
        .column("Check", |check| check.name.as_str())
        .column("State", state)
        .column("Changed", |check| ago(check.since, visit.now))
        .column("Message", |check| sentence(&check.message))
        .styled("prose");
    table.show(&visit.address, workload.status.checks.iter().collect(), "")
}

fn definition(object: &Part<Found>) -> Markup {
    let Some(object): Option<&Value> = object.get().and_then(|found| found.items.first()) else {
        return card("definition", "Labels, annotations and YAML", "", part(object, "Reading it", |_| html! {}));
    };
    let mut annotations = object["metadata"]["annotations"].clone();
    // It repeats the whole object.
    annotations.as_object_mut().and_then(|all| all.remove("kubectl.kubernetes.io/last-applied-configuration"));
    html! {
        (facts("metadata", [("Labels", pairs(&object["metadata"]["labels"])), ("Annotations", pairs(&annotations))]))
        (yaml(object))
    }
}
