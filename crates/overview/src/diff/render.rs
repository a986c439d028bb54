//! A diff as text.

use kuota_terminal::{Palette, Style, Table, printable};

use super::{
    Blocked, Diff, Eviction, FieldChange, ObjectChange, QueueWaits, RequestChange, RequestEffect, Start, Wait,
    WaitChange,
};
use crate::job::counted;

const ROWS_SHOWN: usize = 10;

struct Page {
    sections: Vec<String>,
    is_wide: bool,
    palette: Palette,
}

/// The wide form shows every row, and each job's wait.
pub fn render(diff: &Diff, is_wide: bool, palette: Palette) -> String {
    if diff.changes.is_empty() {
        return "Nothing that bears on quota would change.\n".to_owned();
    }
    let changes = diff.changes.iter().map(|change| object(change, palette)).collect();
    let mut page = Page { sections: vec![changes], is_wide, palette };
    let (preempted, drained): (Vec<_>, Vec<_>) = diff.evictions.iter().partition(|it| it.preempted_by.is_some());
    page.table(Style::Green, "Would start", &["JOB", "QUEUE", "GETS"], diff.starts.iter().map(start));
    let header = ["JOB", "QUEUE", "HAS RUN", "BY", "RESTARTS"];
    page.table(Style::Yellow, "Would be preempted", &header, preempted.iter().map(|it| eviction(it)));
    page.table(Style::Yellow, "Would be drained", &header[..3], drained.iter().map(|it| eviction(it)));
    page.table(Style::Red, "Could never run", &["JOB", "WHY"], diff.never_fit.iter().map(blocked));
    page.table(Style::Yellow, "Would be held", &["JOB", "WHY"], diff.held.iter().map(blocked));
    page.table(
        Style::Yellow,
        "Requests for nodes",
        &["JOB", "CHECK", "REQUEST"],
        diff.provisioning.iter().map(request),
    );
    let header = ["QUEUE", "WAITING", "MEDIAN", "LONGEST"];
    page.table(Style::Bold, "Waits from now, if nothing else arrives", &header, diff.waits.iter().map(queue_waits));
    if is_wide {
        let jobs = diff.waits.iter().flat_map(|queue| &queue.jobs).map(|it| vec![it.job.to_string(), change(it.wait)]);
        page.table(Style::Bold, "Waits that change", &["JOB", "WAIT"], jobs);
    }
    if !diff.over_limit.is_empty() {
        let queues = printable(&diff.over_limit.join(", "));
        page.sections.push(format!("Over the new limits until jobs end, as less quota stops no job: {queues}\n"));
    }
    let counts = [
        (
            diff.starts.len() + diff.provisioning.chunk_by(|a, b| a.job == b.job).filter(|it| it[0].starts).count(),
            "would start",
        ),
        (preempted.len(), "would be preempted"),
        (drained.len(), "would be drained"),
        (diff.never_fit.len(), "could never run"),
        (diff.held.len(), "would be held"),
    ];
    page.sections.push(summary(&counts));
    page.sections.join("\n")
}

impl Page {
    fn table(&mut self, style: Style, title: &str, header: &[&str], mut rows: impl Iterator<Item = Vec<String>>) {
        let mut table = Table::new(header);
        rows.by_ref().take(if self.is_wide { usize::MAX } else { ROWS_SHOWN }).for_each(|row| table.row(row));
        if table.is_empty() {
            return;
        }
        let more =
            Some(rows.count()).filter(|more| *more > 0).map(|more| format!("and {more} more, which -o wide lists"));
        let text = table.render(self.palette);
        let lines: String = text.lines().chain(more.as_deref()).map(|line| format!("  {line}\n")).collect();
        self.sections.push(format!("{}\n{lines}", self.palette.paint(style, title)));
    }
}

fn summary(counts: &[(usize, &str)]) -> String {
    let parts = counts.iter().filter(|(count, _)| *count > 0).enumerate().map(|(index, (count, fate))| match index {
        0 => format!("{} {fate}", counted(*count, "job")),
        _ => format!("{count} {fate}"),
    });
    let parts = parts.collect::<Vec<_>>().join(", ");
    let parts = if parts.is_empty() { "No job would start or stop at once" } else { &parts };
    format!("{parts}. Nothing was written.\n")
}

fn object(change: &ObjectChange, palette: Palette) -> String {
    let (mark, style) = if change.created { ('+', Style::Green) } else { ('~', Style::Yellow) };
    let scope = if change.namespace.is_empty() { String::new() } else { format!("{}/", change.namespace) };
    let title = palette.paint(style, &format!("{mark} {} {scope}{}", change.kind, change.name));
    let line = |FieldChange { field, before, after }: &FieldChange| {
        let name = match field.flavor.as_str() {
            "" => field.path.strip_prefix("spec.").unwrap_or(&field.path).to_owned(),
            flavor => format!("{} of {} on {flavor}", field.path, field.resource),
        };
        let [before, after] = [before, after].map(|value| value.as_deref().unwrap_or("unset"));
        let values = if change.created { after.to_owned() } else { format!("{before} → {after}") };
        format!("    {}\n", printable(&format!("{name}: {values}")))
    };
    format!("{title}\n{}", change.fields.iter().map(line).collect::<String>())
}

fn start(start: &Start) -> Vec<String> {
    let flavors = if start.flavors.is_empty() { String::new() } else { format!(" on {}", start.flavors.join(", ")) };
    let checks = if start.awaits_checks { ", then awaits its admission checks" } else { "" };
    let more = if start.grows { " more" } else { "" };
    vec![start.job.to_string(), start.cluster_queue.clone(), format!("{}{more}{flavors}{checks}", start.resources)]
}

fn eviction(eviction: &Eviction) -> Vec<String> {
    let mut row = vec![eviction.job.to_string(), eviction.cluster_queue.clone(), span(eviction.ran_seconds)];
    if let Some(preemptor) = &eviction.preempted_by {
        let restart = match eviction.restarts_in_seconds {
            Some(0) => "at once".to_owned(),
            Some(seconds) => format!("in {}", span(seconds)),
            None => "-".to_owned(),
        };
        row.extend([preemptor.to_string(), restart]);
    }
    row
}

fn blocked(blocked: &Blocked) -> Vec<String> {
    let running = if blocked.running { "runs now, but could not start again: " } else { "" };
    vec![blocked.job.to_string(), format!("{running}{}", blocked.reason)]
}

fn request(change: &RequestChange) -> Vec<String> {
    let effect = match change.effect {
        RequestEffect::Made if change.running => "would be made, though the job runs already",
        RequestEffect::Made => "would be made",
        RequestEffect::Replaced => "would be deleted and made anew, so its wait for nodes starts again",
        RequestEffect::Withdrawn if change.running => "would be deleted while the job runs",
        RequestEffect::Withdrawn if change.starts => "would be deleted, and the job would start without it",
        RequestEffect::Withdrawn => "would be deleted",
    };
    vec![change.job.to_string(), change.check.clone(), effect.to_owned()]
}

fn queue_waits(waits: &QueueWaits) -> Vec<String> {
    vec![waits.cluster_queue.clone(), waits.pending_workloads.to_string(), change(waits.median), change(waits.longest)]
}

fn change(WaitChange { before, after }: WaitChange) -> String {
    let text = |wait| match wait {
        Wait::Seconds(seconds) => span(seconds),
        Wait::Unknown => "unknown".to_owned(),
        Wait::Never => "never".to_owned(),
    };
    if before == after { text(before) } else { format!("{} → {}", text(before), text(after)) }
}

/// To the second, minute or hour, as suits its length: `45s`, `2h50m`, `3d4h`.
pub fn span(seconds: u64) -> String {
    let [minutes, hours] = [60, 3600].map(|unit| seconds.saturating_add(unit / 2) / unit);
    let parts = match seconds {
        0 => return "0s".to_owned(),
        1..600 => [(seconds / 60, 'm'), (seconds % 60, 's')],
        600..172_800 => [(minutes / 60, 'h'), (minutes % 60, 'm')],
        _ => [(hours / 24, 'd'), (hours % 24, 'h')],
    };
    parts.iter().filter(|(count, _)| *count > 0).map(|(count, unit)| format!("{count}{unit}")).collect()
}
