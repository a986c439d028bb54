//! The QueuePolicy that governs a queue, and the resource-hours that have been used under it.

use kuota_engine::Name;
use kuota_lifecycle::record::Kind;
use kuota_lifecycle::rules_text;
use kuota_overview::usage::{Line, Scope, lines};
use maud::{Markup, html};

use crate::ui::pieces::{card, empty};
use crate::ui::table::Table;
use crate::ui::words::sentence;
use crate::visit::Visit;

const PAGE_SIZE: usize = 10;

/// For a whole ClusterQueue, or for the one of its LocalQueues that has this namespace and name.
pub fn policy(visit: &Visit, queue: &Name, only: Option<&(Name, Name)>) -> Markup {
    let lifecycle = visit.board.queue(queue).map(|node| &visit.board.panel_around(node).lifecycle);
    let Some((lifecycle, policy)) = lifecycle.and_then(|it| Some((it, it.policy_of(queue)?))) else { return html! {} };
    let usage = lifecycle.usage_of(queue, visit.now).filter(|_| !visit.board.snapshot.lacks(Kind::Logbook));
    let title = format!("Usage this {}", usage.as_ref().map_or("period", |usage| usage.period().noun()));
    let hours = usage.map(|usage| {
        let mut lines = lines(&visit.board.snapshot, &usage, Scope::default());
        lines.retain(|line| visit.sight.local_queues.has(&line.namespace.as_str().into()));
        lines.retain(|line| {
            only.is_none_or(|(namespace, name)| *namespace == *line.namespace && *name == *line.local_queue)
        });
        hours(visit, lines, only.is_none())
    });
    let body = html! {
        (hours.unwrap_or_else(|| empty("Its usage cannot be read.")))
        @for rule in rules_text(&policy.rules) { p.foot { (sentence(&rule)) "." } }
    };
    card("policy", &title, html! { "QueuePolicy " (policy.meta.name) }, body)
}

fn hours(visit: &Visit, lines: Vec<Line>, names_queues: bool) -> Markup {
    let spent = |line: &Line| {
        html! {
            @if let Some(percent) = line.percent_spent() {
                .share {
                    svg.bar aria-hidden="true" { rect.own width=(format!("{}%", percent.min(100))) height="100%" {} }
                    span { (percent) "%" }
                }
            }
        }
    };
    let has_budget = lines.iter().any(|line| line.budget_hours.is_some());
    let table = Table::<Line>::new("hours")
        .of_size(PAGE_SIZE)
        .column("Namespace", |it| {
            html! { span.name { (it.namespace) } " " span.under { (visit.local_link(&it.namespace, &it.local_queue)) } }
        })
        .only_if(names_queues)
        .column("Resource", |it| {
            html! { span.name { (it.resource) } @if !it.flavor.is_empty() { " " span.soft { "on " (it.flavor) } } }
        })
        .column("Hours", |it| it.hours.to_string())
        .styled("number")
        .column("Budget", |it| it.budget_hours.as_ref().map(ToString::to_string).unwrap_or_default())
        .styled("number")
        .only_if(has_budget)
        .column("Spent, on all flavors", spent)
        .styled("wide")
        .sorted("spent", Line::percent_spent)
        .only_if(has_budget);
    table.show(&visit.address, lines, "Nothing has been used yet.")
}
