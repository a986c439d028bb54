//! A report for a terminal, and for a spreadsheet.

use kuota_terminal::{Cell, Palette, Style, Table, inert};

use super::{Line, Report};

pub fn table(report: &Report, palette: Palette) -> String {
    let header =
        ["CLUSTERQUEUE", "NAMESPACE", "LOCALQUEUE", "RESOURCE", "FLAVOR", "HOURS", "BUDGET", "SPENT", "PERIOD"];
    let mut table = Table::new(header).align_right(5..8);
    let or_dash = |text: Option<String>| text.filter(|text| !text.is_empty()).unwrap_or_else(|| "-".to_owned());
    let day = |time: &str| time.split('T').next().unwrap_or_default().to_owned();
    for line in &report.items {
        let spent = line.percent_spent();
        let style = if spent >= Some(100) { Style::Red } else { Style::Plain };
        let names = [&line.cluster_queue, &line.namespace, &line.local_queue, &line.resource, &line.flavor];
        let figures = [Some(line.hours.to_string()), line.budget_hours.as_ref().map(ToString::to_string)];
        let texts = names.map(|name| Some(name.clone())).into_iter().chain(figures).map(or_dash).map(Cell::from);
        let spent = Cell::styled(style, &or_dash(spent.map(|percent| format!("{percent}%"))));
        table.row(texts.chain([spent, format!("{} until {}", day(&line.from), day(&line.until)).into()]));
    }
    if table.is_empty() { "Nothing was used in this period.\n".to_owned() } else { table.render(palette) }
}

pub fn csv(report: &Report) -> anyhow::Result<String> {
    let mut writer = ::csv::Writer::from_writer(Vec::new());
    let header = "clusterQueue,namespace,localQueue,flavor,resource,from,until,hours,totalHours,budgetHours";
    writer.write_record(header.split(','))?;
    for line @ Line { cluster_queue, namespace, local_queue, flavor, resource, from, until, .. } in &report.items {
        let names = [cluster_queue, namespace, local_queue, flavor, resource, from, until].map(|name| inert(name));
        let figures = [Some(&line.hours), Some(&line.total_hours), line.budget_hours.as_ref()];
        let figures = figures.map(|hours| hours.map(|hours| hours.number().to_string()).unwrap_or_default());
        writer.write_record(names.into_iter().chain(figures))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}
