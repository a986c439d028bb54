//! The page of a ClusterQueue or a LocalQueue.

mod charts;
mod holders;
mod line;
mod policy;

use kuota_engine::{Amount, Name};
use kuota_lifecycle::record::Kind;
use kuota_overview::Figure;
use kuota_overview::top::{Member, Quota, Worker};
use maud::{Markup, html};
use serde_json::Value;

use self::charts::charts;
use self::holders::{by_job, by_namespace};
use self::line::line;
use super::actions::queue_buttons;
use super::queues::{held_by, is_inactive, node_state, why_inactive};
use crate::access::Right;
use crate::cluster::Row;
use crate::trouble::Trouble;
use crate::ui::frame::{Page, Section};
use crate::ui::meter::{bar, legend, lent};
use crate::ui::pieces::{card, facts, object_heading, text, yaml};
use crate::ui::table::Table;
use crate::ui::words::{count, queue_state, resources, sentence};
use crate::visit::Visit;

pub async fn cluster_queue(visit: &Visit, name: &Name) -> Result<Page, Trouble> {
    visit.insist(visit.sight.cluster_queues, Right::to("get", "clusterqueues").named(name)).await?;
    let node = visit.board.queue(name).zip(visit.board.snapshot.object(Kind::ClusterQueue, "", name));
    let (node, object) = node.ok_or_else(|| Trouble::missing(format!("ClusterQueue named {name:?}")))?;
    let (member, spec) = (&node.member, &object["spec"]);
    let rows: Vec<&Row> = visit.rows().filter(|row| row.cluster_queue == *name).collect();
    let policy = node.queue.as_ref().map(|queue| queue.stop_policy).unwrap_or_default();
    let (line, toggle) =
        tokio::join!(line(visit, name, &rows, member.counts.pending_workloads), queue_buttons(visit, policy));
    let actions = html! { (what_if_button(visit, "queue", name)) (toggle) };
    let checks: Vec<_> = node.queue.iter().flat_map(|queue| &queue.checks).map(|rule| rule.check.as_str()).collect();
    let body = html! {
        (object_heading(visit, Section::ClusterQueues, ["", name], node_state(node), actions))
        @if let Some(why) = &member.inactive { p #inactive .notice.bad { "It admits nothing. " (sentence(why)) "." } }
        (facts("facts", [
            ("Cohort", html! { @if let Some(cohort) = &member.parent { (visit.cohort_link(cohort)) } }),
            ("Running", html! { (count(member.counts.reserving_workloads)) }),
            ("Waiting", html! { (count(member.counts.pending_workloads)) }),
            ("Order", html! { (text(&spec["queueingStrategy"])) }),
            ("Preempts", html! { (preemption(&spec["preemption"])) }),
            ("Admission checks", html! { (checks.join(", ")) }),
            ("Fair share", share(member)),
        ]))
        (quota_card(visit, "quota", "Quota", member))
        (workers(visit, member))
        (line)
        (policy::policy(visit, name, None))
        (by_namespace(visit, member))
        (by_job(visit, &rows, member.counts.reserving_workloads))
        (charts(visit, &(Name::default(), name.clone()), &member.quotas))
        (yaml(object))
    };
    Ok(Page::new(name, body))
}

fn workers(visit: &Visit, member: &Member) -> Markup {
    let table = Table::<&Worker>::new("workers")
        .column("Worker", |worker| worker.name.as_str())
        .column("Running", |worker| count(worker.admitted_workloads))
        .styled("number")
        .column("Holds", |worker| resources(&worker.uses));
    html! {
        @if visit.sight.is_admin && !member.workers.is_empty() {
            (card("workers", "Where its jobs run", "", table.show(&visit.address, member.workers.iter().collect(), "")))
        }
    }
}

pub async fn local_queue(visit: &Visit, namespace: &Name, name: &Name) -> Result<Page, Trouble> {
    let right = Right::to("get", "localqueues").within(namespace).named(name);
    visit.insist(visit.sight.local_queues.has(namespace), right).await?;
    let key = (namespace.clone(), name.clone());
    let local = visit.board.locals.get(&key).zip(visit.board.snapshot.object(Kind::LocalQueue, namespace, name));
    let missing = || Trouble::missing(format!("LocalQueue named {name:?} in the namespace {namespace:?}"));
    let (local, object) = local.ok_or_else(missing)?;
    let rows: Vec<&Row> = visit.rows().filter(|row| row.namespace() == namespace && row.local_queue == *name).collect();
    let (pending, reserving) = (local.status.pending as usize, local.status.reserving as usize);
    // Its status lags, so it counts only for those who cannot see the rows.
    let unseen = |count| if visit.sight.workloads.has(namespace) { 0 } else { count };
    let (line, toggle) = tokio::join!(
        line(visit, &local.cluster_queue, &rows, unseen(pending)),
        queue_buttons(visit, local.stop_policy)
    );
    let state = queue_state(local.stop_policy, is_inactive(local));
    let body = html! {
        (object_heading(visit, Section::LocalQueues, [namespace, name], state, toggle))
        @if is_inactive(local) { p #inactive .notice.bad { "It admits nothing. " (why_inactive(local)) "." } }
        (facts("facts", [
            ("Cluster queue", visit.queue_link(&local.cluster_queue)),
            ("Running", html! { (count(reserving)) }),
            ("Waiting", html! { (count(pending)) }),
            ("Holds", html! { @if reserving > 0 { (resources(&held_by(local))) } }),
        ]))
        (line)
        (policy::policy(visit, &local.cluster_queue, Some(&key)))
        (by_job(visit, &rows, unseen(reserving)))
        (charts(visit, &key, &[]))
        (yaml(object))
    };
    Ok(Page::new(format!("{namespace}/{name}"), body))
}

fn preemption(policy: &Value) -> String {
    let scopes = [
        (&policy["withinClusterQueue"], "within itself"),
        (&policy["reclaimWithinCohort"], "to reclaim"),
        (&policy["borrowWithinCohort"]["policy"], "to borrow"),
    ];
    let scopes = scopes.into_iter().filter(|(rule, _)| !["", "Never"].contains(&text(rule)));
    let scopes: Vec<_> = scopes.map(|(rule, scope)| format!("{} {scope}", text(rule))).collect();
    if scopes.is_empty() { "Never".to_owned() } else { scopes.join(", ") }
}

pub fn share(member: &Member) -> Markup {
    html! { @match member.weighted_share { Some(i64::MAX) => "max", Some(share) => (share), None => {} } }
}

/// `kind` is `queue` or `cohort`.
pub fn what_if_button(visit: &Visit, kind: &str, name: &str) -> Markup {
    let is_offered = visit.sections().contains(&Section::WhatIf);
    html! { @if is_offered { a.button href=(visit.address.to(&["what-if"]).with(kind, name)) { "What if…" } } }
}

pub fn quota_card(visit: &Visit, id: &str, title: &str, member: &Member) -> Markup {
    let shares = member.parent.is_some();
    // What it can take, and what it lends, tell of the rest of its cohort.
    let sees_rest = !shares || (visit.sight.cluster_queues && visit.sight.cohorts);
    let quotas = member.quotas.iter().cloned().map(|mut quota| {
        quota.lent.amount = if sees_rest { quota.lent.amount } else { Amount::ZERO };
        quota
    });
    let quotas: Vec<_> = quotas.collect();
    let unless_zero = |figure: &Figure| if figure.is_zero() { String::new() } else { figure.to_string() };
    let limit = |limit: &Option<Figure>| limit.as_ref().map(Figure::to_string).unwrap_or_default();
    let has = |limit: fn(&Quota) -> bool| member.quotas.iter().any(limit);
    let table = Table::<&Quota>::new("quota")
        .column(
            "Resource",
            |it| html! { span.name { (it.resource) } " " span.soft { "on " (visit.flavor_link(&it.flavor)) } },
        )
        .column("Use", |it| bar(it))
        .styled("wide gauge")
        .column("Used", |it| it.used.to_string())
        .styled("number")
        .column("Quota", |it| it.nominal.to_string())
        .styled("number")
        .column("Borrowed", |it| unless_zero(&it.borrowed))
        .styled("number")
        .only_if(shares)
        .column("Lent", |it| if it.lent.is_zero() { String::new() } else { lent(it) })
        .styled("number")
        .only_if(shares && sees_rest)
        .column("Can take now", |it| it.free.to_string())
        .styled("number")
        .only_if(sees_rest)
        .column("May borrow", |it| limit(&it.borrowing_limit))
        .styled("number")
        .only_if(has(|it| it.borrowing_limit.is_some()))
        .column("May lend", |it| limit(&it.lending_limit))
        .styled("number")
        .only_if(has(|it| it.lending_limit.is_some()));
    let none = "It has no quota. Give it resourceGroups, or nothing can start.";
    card(id, title, html! { @if shares { (legend()) } }, table.show(&visit.address, quotas.iter().collect(), none))
}
