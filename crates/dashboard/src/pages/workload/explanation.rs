//! The answer of `kuota explain`.

use kuota_engine::Timestamp;
use kuota_explain::answer::{Blocker, Explanation, Holder, PodSet, Reference, Shortage, State};
use kuota_explain::{Allowance, Audience, Subject, counted, listed, rounded};
use kuota_snapshot::system_time;
use maud::{Markup, html};

use crate::access::Sight;
use crate::cluster::{Board, Row, reads};
use crate::pages::workloads::known_reason;
use crate::ui::pieces::{card, facts, part};
use crate::ui::table::Table;
use crate::ui::words::{ago, count, sentence, start};
use crate::visit::{Part, Visit};

pub async fn find(visit: &Visit, row: &Row) -> Part<Explanation> {
    let (namespace, name, sees_all) = (row.namespace().clone(), row.name.clone(), visit.sight.is_admin);
    let right = Sight::to_explain().within(&namespace);
    if !visit.sight.explanations.has(&namespace)
        && let Err(part) = visit.permit(right).await
    {
        return part;
    }
    let (memo, key, edition) =
        (&visit.site.explanations, (row.uid, row.phase, row.since, sees_all), visit.board.panel_of(row).edition);
    if visit.board.is_whole() {
        let work = move |board: &Board| {
            let lifecycle = &board.panel_of(board.row(&namespace, &name)?).lifecycle;
            let findings = Subject::named(&namespace, ("workload", &name)).look(lifecycle, system_time());
            let audience = if sees_all { Audience::Admin } else { Audience::Tenant };
            Some(findings.map(|it| it.explain(audience, Allowance::default())).map_err(|error| error.to_string()))
        };
        return Part::of(memo.get(key, edition, visit.think(work)).await);
    }
    // The controller tells each caller as much as they may know, which suits only a caller who is the viewer.
    if let Some(gap) = visit.board.gap.as_ref().filter(|_| visit.viewer.name.is_some()) {
        return Part::failed(format!("there is no explanation, since the dashboard's own account may not list {gap}"));
    }
    let api = visit.viewer.api.clone();
    let work = async move {
        let answer = reads::explanation(&api, &namespace, &name).await;
        Some(answer.map_err(|error| format!("Kuota's controller gives no explanation: {error}")))
    };
    Part::of(memo.get(key, edition, work).await)
}

pub fn show(visit: &Visit, row: &Row, answer: &Part<Explanation>) -> Markup {
    let title = if row.phase.wants_quota() { "Why it waits" } else { "Where it stands" };
    let body = html! {
        @if answer.get().is_none() && row.phase.wants_quota() { p.verdict { (known_reason(visit, row)) } }
        (part(answer, "Working out the whole answer", |answer| explanation(visit, answer)))
    };
    card("explanation", title, "", body)
}

fn moment(time: kuota_api::Time) -> Timestamp {
    Timestamp::from_seconds(time.0.as_second())
}

fn explanation(visit: &Visit, answer: &Explanation) -> Markup {
    let plain: Vec<_> = answer.blockers.iter().filter(|blocker| blocker.quota.is_none()).collect();
    let place = answer.place.map(|place| {
        html! {
            strong { (count(place.ahead_in_cluster_queue + 1)) " of " (count(place.waiting_in_cluster_queue)) }
            span.under { "No. " (count(place.ahead_in_local_queue + 1)) " in its local queue" }
        }
    });
    let estimate = answer.estimate.as_ref().map(|estimate| {
        html! {
            strong { @match estimate.start { Some(at) => (start(moment(at), visit.now)), None => "unknown" } }
            span.under { (sentence(&estimate.message)) }
        }
    });
    let eviction = answer.eviction.as_ref().map(|it| {
        html! {
            strong {
                @if it.count > 1 { (it.count) " times" } @else { "once" }
                @if let Some(at) = it.time { ", " @if it.count > 1 { "last " } (ago(moment(at), visit.now)) }
            }
            span.under { (sentence(&it.message)) }
        }
    });
    let assignment = html! {
        @for PodSet { name, count, flavors, placement } in &answer.assignment {
            strong { (counted(*count as usize, "pod")) @if answer.assignment.len() > 1 { " of " (name) } }
            span.under { @if !flavors.is_empty() { "On " (listed(flavors)) } }
            @if let Some(placement) = placement { span.under.placement { "In " (placement) } }
        }
    };
    let nodes = html! { @for own in &answer.provisioning { li { (sentence(&own.message)) } } };
    let outlook =
        [("Place in line", place), ("Starts", estimate), ("Quota for", Some(assignment)), ("Evicted", eviction)];
    html! {
        p.verdict { (verdict(answer)) }
        (facts("outlook", outlook.map(|(label, it)| (label, it.unwrap_or_default()))))
        @if let Some(terms) = &answer.terms { h3 { "Its terms" } p #terms { (sentence(&terms.message)) "." } }
        @if !answer.provisioning.is_empty() { h3 { "Its nodes" } ul #provisioning .points { (nodes) } }
        @if let Some(dispatch) = answer.dispatch.as_ref().filter(|it| !it.workers.is_empty()) {
            h3 { @if dispatch.cluster.is_some() { "Its worker" } @else { "What the workers say" } }
            ul #workers .points { @for worker in &dispatch.workers { li { (worker.message) } } }
        }
        @if !answer.blockers.is_empty() { h3 { "What is in its way" } }
        @if !plain.is_empty() { ul.points { @for blocker in plain { li { (sentence(&blocker.message)) } } } }
        (shortages(visit, &answer.blockers))
        @if !answer.remedies.is_empty() || answer.search_cut_short {
            h3 { "What would let it start" }
            ul #remedies .points {
                @for remedy in &answer.remedies { li { (sentence(&remedy.message)) } }
                @if answer.search_cut_short { li.soft { "There may be more: the cohort is too large to try them all" } }
            }
        }
        @if !answer.holders.is_empty() { h3 { "Who holds that quota" } (holders(visit, &answer.holders)) }
    }
}

/// That it waits is in the heading, so a shortage says more.
fn verdict(answer: &Explanation) -> String {
    let short = answer.blockers.iter().filter(|blocker| blocker.quota.is_some());
    let mut resources: Vec<String> = short.filter_map(|blocker| blocker.resource.clone()).collect();
    resources.sort_unstable();
    resources.dedup();
    let grows = answer.workload.as_ref().is_some_and(|workload| workload.replaces.is_some());
    match answer.state == State::Pending && !answer.can_never_run && !grows && !resources.is_empty() {
        true => format!("It is waiting for {} quota to come free.", listed(&resources)),
        false => sentence(&format!("it {}.", answer.message)),
    }
}

fn shortages(visit: &Visit, blockers: &[Blocker]) -> Markup {
    let rows: Vec<_> = blockers.iter().filter_map(|blocker| Some((blocker, blocker.quota?))).collect();
    if rows.is_empty() {
        return html! {};
    }
    let amount = |blocker: &Blocker, amount| rounded(blocker.resource.as_deref().unwrap_or_default(), amount);
    let table = Table::<(&Blocker, Shortage)>::new("shortages")
        .column("Resource", |(it, _)| {
            on(visit, it.resource.as_deref().unwrap_or_default(), it.flavor.as_deref().unwrap_or_default())
        })
        .column("Pod set", |(it, _)| it.pod_set.clone().unwrap_or_default())
        .only_if(rows.iter().any(|(it, _)| it.pod_set.as_ref().is_some_and(|name| name != "main")))
        .column("Needs", |(it, quota)| amount(it, quota.needed))
        .styled("number")
        .column("Free", |(it, quota)| amount(it, quota.free))
        .styled("number")
        .column("Free if idle", |(it, quota)| amount(it, quota.capacity))
        .styled("number");
    table.show(&visit.address, rows, "")
}

fn on(visit: &Visit, resource: &str, flavor: &str) -> Markup {
    html! { (resource) " " span.soft { "on " (visit.flavor_link(flavor)) } }
}

fn holders(visit: &Visit, holders: &[Holder]) -> Markup {
    let who = |holder: &&Holder| match &holder.owner {
        Some(owner) => owner_link(visit, owner),
        None => html! { (counted(holder.workloads, "other workload")) },
    };
    let table = Table::<&Holder>::new("holders")
        .column("Who", who)
        .column("Cluster queue", |it| {
            it.cluster_queue.as_ref().map_or_else(|| html! { "elsewhere in the cohort" }, |it| visit.queue_link(it))
        })
        .column("Resource", |it| on(visit, &it.resource, &it.flavor))
        .column("Holds", |it| rounded(&it.resource, it.amount))
        .styled("number");
    table.show(&visit.address, holders.iter().collect(), "")
}

fn owner_link(visit: &Visit, owner: &Reference) -> Markup {
    let is_owner =
        |row: &&Row| row.title.name == *owner.name && *row.namespace() == *owner.namespace && row.kind() == owner.kind;
    let row = visit.rows().filter(|row| row.phase.holds_quota()).find(is_owner);
    row.map_or_else(|| html! { (owner) }, |row| visit.job_link(row))
}
