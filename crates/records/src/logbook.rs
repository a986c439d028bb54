//! A logbook as a ConfigMap. `docs/policies.md` describes the format, which later releases must go on reading.

use kuota_engine::Name;
use kuota_lifecycle::record::{Logbook, LogbookKey, Totals};
use serde_json::{Value, json};

use crate::json::{name, text, timestamp, timestamp_text};

pub(crate) const LABEL: &str = "kuota.dev/usage";
const VERSION: &str = "1";
const TABLE: &str = "usage.csv";
/// None of these names can hold a comma or a quote.
const HEADER: &str = "namespace,localQueue,flavor,resource,day,previousDay,week,previousWeek,month,previousMonth";

pub(crate) fn data(logbook: &Logbook) -> Value {
    let row = |(key, totals): (&LogbookKey, &Totals)| {
        let totals = totals.as_flattened().iter().map(|total| format!(",{total}")).collect::<String>();
        format!("{},{},{},{}{totals}\n", key.namespace, key.local_queue, key.flavor, key.resource)
    };
    json!({
        "version": VERSION,
        "clusterQueue": logbook.queue.as_str(),
        "through": timestamp_text(logbook.through),
        TABLE: format!("{HEADER}\n{}", logbook.entries.iter().map(row).collect::<String>()),
    })
}

pub(crate) fn read(data: &Value) -> Result<Logbook, String> {
    if data["version"] != VERSION {
        return Err(format!("its version is {}, and this release reads \"{VERSION}\"", data["version"]));
    }
    let through = timestamp(&data["through"]).ok_or("its through is not a time")?;
    let table = text(&data[TABLE]).trim_start_matches('\u{feff}');
    let mut lines = table.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty());
    if lines.next().is_none_or(|(first, _)| first != HEADER) {
        return Err(format!("its {TABLE} does not begin with {HEADER}"));
    }
    let entry = |(line, number): (&str, usize)| {
        row(line).ok_or_else(|| format!("line {number} of its {TABLE} is not four names and six whole numbers"))
    };
    Ok(Logbook { queue: name(&data["clusterQueue"]), through, entries: lines.map(entry).collect::<Result<_, _>>()? })
}

fn row(line: &str) -> Option<(LogbookKey, Totals)> {
    let mut cells = line.split(',').map(str::trim);
    let mut name = || cells.next().map(Name::from);
    let key = LogbookKey { namespace: name()?, local_queue: name()?, flavor: name()?, resource: name()? };
    let mut totals = Totals::default();
    for total in totals.as_flattened_mut() {
        *total = cells.next()?.parse().ok().filter(|total| *total >= 0)?;
    }
    cells.next().is_none().then_some((key, totals))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_version() -> Value {
        let table = "namespace,localQueue,flavor,resource,day,previousDay,week,previousWeek,month,previousMonth\n\
            vision,main,a100,memory,1,2,3,4,50000000000000000000,6\n";
        json!({"version": "1", "clusterQueue": "gpus", "through": "2027-02-01T00:00:10Z", "usage.csv": table})
    }

    #[test]
    fn the_first_version_is_read_whole_and_written_back_the_same() {
        let logbook = read(&first_version()).unwrap();
        assert_eq!(Vec::from_iter(logbook.entries.values()), [&[[1, 2], [3, 4], [50_000_000_000_000_000_000, 6]]]);
        assert_eq!(data(&logbook), first_version());

        let mut edited = first_version();
        edited[TABLE] = format!("\u{feff}{}\r\n", text(&edited[TABLE]).replace('\n', " \r\n")).into();
        assert_eq!(read(&edited), Ok(logbook));
    }

    #[test]
    fn what_cannot_be_read_is_named() {
        let cases = [
            ("version", "2".to_owned(), "its version is \"2\""),
            ("through", "today".to_owned(), "its through"),
            (TABLE, String::new(), "its usage.csv does not begin"),
            (TABLE, format!("{HEADER}\n\na,b,c,d,1,2,3,4,5,-6"), "line 3 of"),
            (TABLE, format!("{HEADER}\na,b,c,d,1,2,3,4,5,6,7"), "line 2 of"),
        ];
        for (field, value, problem) in cases {
            let mut data = first_version();
            data[field] = value.into();
            assert!(read(&data).unwrap_err().starts_with(problem), "{problem}");
        }
    }
}
