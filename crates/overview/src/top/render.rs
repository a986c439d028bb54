//! An overview as text.

use kuota_engine::Timestamp;
use kuota_terminal::{Palette, Style, Table, age, printable};

use super::tree::tree;
use super::{Member, MemberKind, Overview, Worker};
use crate::job::counted;

const USERS_SHOWN: usize = 5;
const WAITERS_SHOWN: usize = 3;

#[derive(Clone, Copy, Debug)]
pub struct Look {
    /// No line is longer.
    pub columns: Option<usize>,
    pub is_wide: bool,
    pub palette: Palette,
}

impl Look {
    fn waiters(self) -> usize {
        if self.is_wide { usize::MAX } else { WAITERS_SHOWN }
    }
}

pub fn render(overview: &Overview, now: Timestamp, look: Look) -> String {
    let members = &overview.items;
    let queues: Vec<_> = members.iter().filter(|member| member.kind == MemberKind::ClusterQueue).collect();
    let tree = if members.is_empty() { "There are no ClusterQueues.\n".to_owned() } else { tree(members, look) };
    let sections = [
        tree,
        remarks(overview, look.palette),
        users(&queues, look),
        workers(&queues, look),
        seekers(&queues, now, look),
        waiters(&queues, now, look),
    ];
    let text = sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n");
    let Some(columns) = look.columns else { return text };
    text.lines().map(|line| format!("{}\n", console::truncate_str(line, columns, "…"))).collect()
}

fn remarks(overview: &Overview, palette: Palette) -> String {
    let inactive = overview.items.iter().filter_map(|member| {
        let (name, why) = (palette.paint(Style::Red, &member.name), member.inactive.as_ref()?);
        Some(format!("{name} admits nothing: {}\n", printable(why)))
    });
    let strays = Some(overview.stray_workloads).filter(|count| *count > 0);
    let strays = strays.map(|count| format!("Waiting for a missing or stopped queue: {}\n", counted(count, "job")));
    inactive.chain(strays).collect()
}

fn users(queues: &[&Member], look: Look) -> String {
    let mut table = Table::new(["QUEUE", "USER", "RUNNING", "WAITING", "USES", "WAITS FOR"]).align_right([2, 3]);
    for queue in queues {
        let shown = if look.is_wide { queue.users.len() } else { queue.users.len().min(USERS_SHOWN) };
        let mut rest = queue.counts;
        for user in &queue.users[..shown] {
            table.row([
                queue.name.clone(),
                format!("{}/{}", user.namespace, user.local_queue),
                user.counts.reserving_workloads.to_string(),
                user.counts.pending_workloads.to_string(),
                user.uses.to_string(),
                user.waits_for.to_string(),
            ]);
            rest.reserving_workloads = rest.reserving_workloads.saturating_sub(user.counts.reserving_workloads);
            rest.pending_workloads = rest.pending_workloads.saturating_sub(user.counts.pending_workloads);
        }
        if rest.reserving_workloads + rest.pending_workloads > 0 {
            let who = if shown == 0 { "(all)" } else { "(others)" };
            let [running, waiting] = [rest.reserving_workloads, rest.pending_workloads].map(|count| count.to_string());
            table.row([queue.name.as_str(), who, &running, &waiting]);
        }
    }
    if table.is_empty() { String::new() } else { table.render(look.palette) }
}

fn workers(queues: &[&Member], look: Look) -> String {
    let mut table = Table::new(["QUEUE", "WORKER", "RUNNING", "USES"]).align_right([2]);
    for queue in queues {
        for Worker { name, admitted_workloads, uses } in &queue.workers {
            table.row([&queue.name, name, &admitted_workloads.to_string(), &uses.to_string()].map(String::as_str));
        }
    }
    if table.is_empty() { String::new() } else { table.render(look.palette) }
}

/// A line for each worker that has been asked.
fn seekers(queues: &[&Member], now: Timestamp, look: Look) -> String {
    let mut table = Table::new(["QUEUE", "AWAITS A WORKER", "WAITED", "WHY"]).align_right([2]);
    for queue in queues {
        for seeker in queue.seeking_workers.iter().take(look.waiters()) {
            let (first, others) = seeker.reasons.split_first().map_or(("", &[][..]), |(first, rest)| (first, rest));
            table.row([queue.name.as_str(), &seeker.job.to_string(), &waited(seeker.since, now), first]);
            others.iter().for_each(|reason| table.row(["", "", "", reason]));
        }
    }
    if table.is_empty() { String::new() } else { table.render(look.palette) }
}

fn waited(since: jiff::Timestamp, now: Timestamp) -> String {
    age((now.seconds() - since.as_second()).max(0))
}

fn waiters(queues: &[&Member], now: Timestamp, look: Look) -> String {
    let wide = |text: String| look.is_wide.then_some(text);
    let header = ["QUEUE", "#", "NEXT IN LINE", "PRIORITY", "WAITED"].map(str::to_owned).into_iter();
    let mut table = Table::new(header.chain(wide("NEEDS".to_owned())).chain(["WHY".to_owned()])).align_right([1, 3, 4]);
    for queue in queues {
        for waiter in queue.first_in_line.iter().take(look.waiters()) {
            let waited = waited(waiter.since, now);
            let [place, job, priority] =
                [waiter.place.to_string(), waiter.job.to_string(), waiter.priority.to_string()];
            let cells = [queue.name.clone(), place, job, priority, waited].into_iter();
            table.row(cells.chain(wide(waiter.needs.to_string())).chain([waiter.reason.clone()]));
        }
    }
    if table.is_empty() { String::new() } else { table.render(look.palette) }
}
