//! An explanation for a terminal.

use kuota_api::Time;
use kuota_terminal::{Cell, Palette, Style, Table, age};

use crate::answer::{Blocker, Explanation, Holder, PodSet, State};
use crate::units::{counted, listed, rounded};

pub fn render(answer: &Explanation, palette: Palette) -> String {
    let style = match answer.state {
        _ if answer.can_never_run => Style::Red,
        State::Admitted => Style::Green,
        State::Finished => Style::Plain,
        _ => Style::Yellow,
    };
    let subject = palette.paint(Style::Bold, &answer.subject.to_string());
    let mut text = format!("{subject} {}\n", palette.paint(style, &answer.message));
    let cut_short = answer.search_cut_short.then_some("(the cohort is too large to try everything)");
    let remedies = answer.remedies.iter().map(|remedy| remedy.message.as_str());
    let why = if matches!(answer.state, State::NotQueued | State::Finished) { "Why" } else { "Why it waits" };
    for (heading, body) in [
        (None, facts(answer).render(palette)),
        (Some(why), blockers(&answer.blockers, palette)),
        (Some("Who holds that quota"), holders(&answer.holders, palette)),
        (Some("What would let it start"), points(remedies.chain(cut_short), palette)),
    ] {
        if let Some(heading) = heading.filter(|_| !body.is_empty()) {
            text += &format!("\n{}\n", palette.paint(Style::Bold, heading));
        }
        text.extend(body.lines().map(|line| format!("  {line}\n")));
    }
    text
}

fn facts(answer: &Explanation) -> Table {
    let from_now = |time: Time| time.0.as_second() - answer.metadata.creation_timestamp.0.as_second();
    let ago = |time: Time| format!("{} ago", age((-from_now(time)).max(0)));
    let mut table = Table::default();
    let mut row = |label: &str, value: String| table.row([Cell::styled(Style::Dim, label), value.into()]);
    answer.since.into_iter().for_each(|since| row("Since", ago(since)));
    if let Some(workload) = &answer.workload {
        let among = if workload.of > 1 { format!(", one of {}", workload.of) } else { String::new() };
        row("Workload", format!("{}{among}, with priority {}", workload.name, workload.priority));
        let queues = [&workload.local_queue, &workload.cluster_queue, &workload.cohort];
        let queues = ["LocalQueue", "ClusterQueue", "cohort"].into_iter().zip(queues);
        let queues: Vec<_> = queues.filter_map(|(kind, name)| Some(format!("{kind} {}", name.as_ref()?))).collect();
        if !queues.is_empty() {
            row("Queue", queues.join(", "));
        }
    }
    if let Some(place) = answer.place {
        let (position, length) = (place.ahead_in_cluster_queue + 1, place.waiting_in_cluster_queue);
        let local = place.ahead_in_local_queue + 1;
        row("Place", format!("{position} of {length} in the ClusterQueue, {local} in the LocalQueue"));
    }
    for PodSet { name, count, flavors, placement } in &answer.assignment {
        let on = if flavors.is_empty() { String::new() } else { format!(" on {}", listed(flavors)) };
        row("Pod set", format!("{name}: {}{on}", counted(*count as usize, "pod")));
        placement.iter().for_each(|placement| row("Placed in", placement.clone()));
    }
    answer.provisioning.iter().for_each(|own| row("Nodes", own.message.clone()));
    answer.dispatch.iter().flat_map(|it| &it.workers).for_each(|worker| row("Worker", worker.message.clone()));
    answer.terms.iter().for_each(|terms| row("Terms", terms.message.clone()));
    if let Some(eviction) = &answer.eviction {
        let times = if eviction.count > 1 { format!("{} times, last ", eviction.count) } else { String::new() };
        row(
            "Evicted",
            format!("{times}{}. {}", eviction.time.map_or_else(|| "earlier".to_owned(), ago), eviction.message),
        );
    }
    if let Some(estimate) = &answer.estimate {
        let when = match estimate.start {
            None => "unknown".to_owned(),
            Some(start) if from_now(start) <= 0 => "now".to_owned(),
            Some(start) => format!("in about {}", age(from_now(start))),
        };
        row("Start", format!("{when}: {}", estimate.message));
    }
    table
}

/// Shortages go in a table, below the rest.
fn blockers(blockers: &[Blocker], palette: Palette) -> String {
    let plain = blockers.iter().filter(|blocker| blocker.quota.is_none()).map(|blocker| blocker.message.as_str());
    let has_pod_sets = blockers.iter().any(|blocker| blocker.pod_set.as_ref().is_some_and(|name| name != "main"));
    let skipped = usize::from(!has_pod_sets);
    let header = ["POD SET", "FLAVOR", "RESOURCE", "NEEDS", "FREE", "FREE IF IDLE"];
    let mut table = Table::new(&header[skipped..]).align_right((3..6).map(|column| column - skipped));
    for (blocker, quota) in blockers.iter().filter_map(|blocker| Some((blocker, blocker.quota?))) {
        let names = [&blocker.pod_set, &blocker.flavor, &blocker.resource].map(|name| name.clone().unwrap_or_default());
        let amounts = [quota.needed, quota.free, quota.capacity].map(|amount| rounded(&names[2], amount));
        table.row(names.into_iter().chain(amounts).skip(skipped));
    }
    points(plain, palette) + &if table.is_empty() { String::new() } else { table.render(palette) }
}

fn holders(holders: &[Holder], palette: Palette) -> String {
    let mut table = Table::new(["FLAVOR", "RESOURCE", "HOLDS", "WHO", "CLUSTERQUEUE"]).align_right([2]);
    for Holder { flavor, resource, amount, workloads, owner, cluster_queue } in holders {
        let who = owner.as_ref().map_or_else(|| counted(*workloads, "other workload"), ToString::to_string);
        let queue = cluster_queue.as_deref().unwrap_or("elsewhere in the cohort");
        table.row([flavor, resource, &rounded(resource, *amount), &who, queue]);
    }
    if table.is_empty() { String::new() } else { table.render(palette) }
}

fn points<'a>(lines: impl Iterator<Item = &'a str>, palette: Palette) -> String {
    lines.map(|line| format!("- {}\n", palette.paint(Style::Plain, line))).collect()
}
