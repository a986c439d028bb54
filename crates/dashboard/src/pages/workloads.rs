//! The list of workloads, and what other tables show of one.

use std::cmp::Reverse;

use kuota_explain::why_held;
use kuota_lifecycle::WorkerSays;
use kuota_lifecycle::record::ConditionType;
use kuota_overview::Resources;
use kuota_overview::top::needs;
use maud::{Markup, html};

use crate::cluster::{Phase, Row};
use crate::trouble::Trouble;
use crate::ui::filters::{Choice, Search, filters, none_or, passes};
use crate::ui::frame::Page;
use crate::ui::pieces::heading;
use crate::ui::table::Table;
use crate::ui::words::{count, phase, resources, sentence, since};
use crate::visit::Visit;

/// The value of `state`, its label, and its rows.
type State = (&'static str, &'static str, fn(&Row) -> bool);

const STATES: [State; 5] = [
    ("", "All", |_| true),
    ("waiting", "Waiting", |row| row.phase == Phase::Waiting),
    ("running", "Running", |row| row.phase.holds_quota()),
    ("stuck", "Held or can never run", |row| matches!(row.phase, Phase::Held | Phase::NeverFits)),
    ("finished", "Finished", |row| row.phase >= Phase::Failed),
];
/// Links lead to these, which have a tab only then.
const RARE_STATES: [State; 2] = [
    ("never", "Can never run", |row| row.phase == Phase::NeverFits),
    ("preempted", "Preempted repeatedly", Row::is_preempted_often),
];

pub fn list(visit: &Visit) -> Result<Page, Trouble> {
    if visit.sight.workloads.is_empty() {
        return Err(Trouble::forbidden("list workloads in a namespace that has a queue"));
    }
    let address = &visit.address;
    let mut rows = matching(visit, visit.rows());
    let tabs = STATES.iter().chain(RARE_STATES.iter().filter(|(key, ..)| *key == address.get("state")));
    let chosen = tabs.clone().find(|(key, ..)| *key == address.get("state")).unwrap_or(&STATES[0]);
    let tabs = html! {
        nav #states .tabs aria-label="States" {
            @for (key, label, has) in tabs {
                @let is_chosen = (*key == chosen.0).then_some("true");
                a href=(address.with("page", "").with("state", key)) aria-current=[is_chosen] {
                    (label) " " span.soft { (count(rows.iter().filter(|row| has(row)).count())) }
                }
            }
        }
    };
    rows.retain(|row| chosen.2(row));
    rows.sort_by_key(|row| Reverse(row.since));
    let table = Table::<&Row>::new("")
        .identified(|row| row.uid.to_string())
        .column("Job", |row| visit.job_link(row))
        .sorted("name", |row| (row.title.name.as_str(), row.namespace().as_str()))
        .column("State", |row| phase(row.phase))
        .sorted("state", |row| row.phase)
        .column("Queue", |row| queues(visit, row))
        .sorted("queue", |row| row.cluster_queue.as_str())
        .column("Resources", |row| resources(&demand(visit, row)))
        .column("Priority", |row| row.priority)
        .styled("number")
        .sorted("priority", |row| row.priority)
        .column("For", |row| since(row.since, visit.now))
        .styled("number")
        .sorted("age", |row| Reverse(row.since))
        .column("Details", |row| details(visit, row))
        .styled("prose");
    let queues = visit.rows().map(|row| row.cluster_queue.as_str());
    let choices = [
        namespaces(visit.rows()),
        Choice { key: "queue", label: "Cluster queue", all: "All queues", options: distinct(queues) },
    ];
    let advice =
        html! { "No job is queued. Give one the label " code { "kueue.x-k8s.io/queue-name" } ", and it appears here." };
    let body = html! {
        (heading("Workloads", "Every queued job, the latest change first."))
        section #workloads .card {
            (tabs)
            (filters(address, "Search by name, namespace, queue or kind", &choices))
            (table.show(address, rows, none_or(address, advice)))
        }
    };
    Ok(Page::new("Workloads", body))
}

/// Those that pass the search, and the filters by namespace and queue.
pub fn matching<'a>(visit: &Visit, rows: impl Iterator<Item = &'a Row>) -> Vec<&'a Row> {
    let (address, search) = (&visit.address, Search::of(&visit.address));
    let is_shown = |row: &&Row| {
        passes(address, "namespace", row.namespace())
            && passes(address, "queue", &row.cluster_queue)
            && search.matches(&[
                &row.title.name,
                &row.name,
                row.namespace(),
                &row.local_queue,
                &row.cluster_queue,
                row.kind(),
            ])
    };
    rows.filter(is_shown).collect()
}

pub fn namespaces<'a>(rows: impl Iterator<Item = &'a Row>) -> Choice<'a> {
    Choice {
        key: "namespace",
        label: "Namespace",
        all: "All namespaces",
        options: distinct(rows.map(|row| row.namespace().as_str())),
    }
}

/// Quicker than sorting them all, since few differ.
fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> std::collections::BTreeSet<&'a str> {
    names.collect::<std::collections::HashSet<_>>().into_iter().collect()
}

fn queues(visit: &Visit, row: &Row) -> Markup {
    let local = visit.local_link(row.namespace(), &row.local_queue);
    html! { (visit.queue_link(&row.cluster_queue)) " " span.under { (local) } }
}

/// What it holds, or else what it asks for.
pub fn demand(visit: &Visit, row: &Row) -> Resources {
    let Some(workload) = visit.board.workload(row) else { return Resources::default() };
    let Some(admission) = &workload.status.admission else {
        return needs(&visit.board.panel_of(row).lifecycle, workload);
    };
    let mut held = Resources::default();
    admission.pod_sets.iter().flat_map(|set| &set.usage).for_each(|(resource, amount)| held.add(resource, *amount));
    held
}

pub fn flavors(visit: &Visit, row: &Row) -> Markup {
    let admission = visit.board.workload(row).and_then(|workload| workload.status.admission.as_ref());
    let flavors = admission.into_iter().flat_map(|it| &it.pod_sets).flat_map(|set| &set.flavors);
    let flavors = distinct(flavors.map(|(_, flavor)| flavor.as_str()));
    html! { @for (at, flavor) in flavors.iter().enumerate() { @if at > 0 { ", " } (visit.flavor_link(flavor)) } }
}

/// Why it has no quota, as far as that is known without running the engine.
pub fn known_reason(visit: &Visit, row: &Row) -> String {
    let Some(workload) = visit.board.workload(row) else { return String::new() };
    let stored = workload.status.when_false(ConditionType::QuotaReserved).map_or("", |it| &it.message);
    sentence(&match &row.never_fits {
        Some(why) => format!("even with the cohort idle: {why}"),
        None if row.phase == Phase::Held && visit.board.is_whole() => {
            why_held(&visit.board.panel_of(row).lifecycle, workload)
        }
        None if workload.deactivated => "its Workload is deactivated".to_owned(),
        None => stored.to_owned(),
    })
}

/// Where it has been sent, or why each worker has not taken it.
fn workers(visit: &Visit, row: &Row) -> Vec<WorkerSays> {
    let dispatch = visit.board.workload(row).and_then(|it| visit.board.panel_of(row).lifecycle.dispatch_of(it));
    dispatch.map(|dispatch| dispatch.workers).unwrap_or_default()
}

fn details(visit: &Visit, row: &Row) -> Markup {
    let status = visit.board.workload(row).map(|workload| &workload.status);
    let message = |kind| status.and_then(|it| it.when_true(kind)).map(|it| sentence(&it.message)).unwrap_or_default();
    html! {
        @match row.phase {
            Phase::Waiting | Phase::NeverFits | Phase::Held => {
                @if let Some(place) = visit.place_of(row).filter(|_| row.phase == Phase::Waiting) {
                    "No. " (count(place)) " in line. "
                }
                (known_reason(visit, row))
            }
            Phase::Checking | Phase::Running => {
                "On " (flavors(visit, row))
                @for worker in workers(visit, row) { span.under { (worker) } }
            }
            Phase::Stopping => (message(ConditionType::Evicted)),
            Phase::Failed | Phase::Finished => (message(ConditionType::Finished)),
        }
        @if row.is_preempted_often() { span.under { "Preempted " (row.preemptions) " times" } }
    }
}
