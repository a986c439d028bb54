//! A CSV with a job in each row.

use std::ops::RangeInclusive;
use std::time::Duration;

use anyhow::{anyhow, bail};
use csv::{Position, ReaderBuilder, StringRecord};
use kuota_engine::{Name, Shared, Span, Timestamp};

use super::cells::{Cells, length_of};
use super::columns::{Columns, Header, RunTime, TimeColumn};
use super::dates::{DateOrder, Dates, first_two, is_compact};
use super::{Options, add, quoted};
use crate::trace::LeftOut;
use crate::{Demand, Job, Priority, Sender, Trace};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// The header may follow a title and the details of an export.
const MOST_LINES_BEFORE_HEADER: usize = 50;
/// The years 2000 to 2099, as a spreadsheet counts days.
const SERIAL_DATES: RangeInclusive<f64> = 36_526.0..=73_050.0;
/// As seconds since 1970, it would be in the year 5138.
const LEAST_EPOCH_MILLIS: f64 = 1e11;
const LAST_SECOND: f64 = 253_402_300_800.0;

struct Table<'a> {
    file: &'a str,
    text: &'a str,
    /// Where the row after the header begins.
    body: usize,
    separator: u8,
    columns: Columns,
}

pub(super) fn read(file: &str, text: &str, options: &Options, trace: &mut Trace) -> anyhow::Result<()> {
    let table = Table::find(file, text, options)?;
    let columns = &table.columns;
    let cells = Cells { points_may_group: table.separator == b';' };
    let clock =
        Clock { cells, dates: Dates::new(options.date_order.or_else(|| table.date_order())), seen: Seen::default() };
    let (mut rows, mut never_ran) = (Rows { columns, cells, clock }, LeftOut::default());
    let (mut reader, mut row) = (reader(&text[table.body..], table.separator), StringRecord::new());
    while reader.read_record(&mut row).map_err(|error| anyhow!("{file}: {error}"))? {
        let fail = |problem: String| anyhow!("{}: {problem}", table.place(&row));
        if table.leaves_a_quote_open(&row, reader.position()) {
            return Err(fail("a quote is not closed".to_owned()));
        }
        if table.is_no_job(&row) {
            continue;
        }
        match rows.job(&row, trace.jobs.len() + 1).map_err(fail)? {
            Some(job) => add(trace, job).map_err(fail)?,
            None => never_ran.add(|| table.place(&row)),
        }
    }
    if rows.clock.seen.serial && !rows.clock.seen.other_number {
        let hint = "end the column's name in (days) if they are, or in (s) if they are seconds";
        bail!("{file}: its times look like a spreadsheet's dates that have lost their format: {hint}");
    }
    if rows.clock.seen.compact_dates_only == Some(true) {
        let hint = "write them as 2026-03-02 09:30:00, or end the column's name in (s) if they are seconds";
        bail!("{file}: its times look like dates without separators: {hint}");
    }
    trace.warnings.extend(never_ran.warning("the run time is missing"));
    if columns.submit.is_none() {
        trace.warnings.push(format!("{file}: no column is named submit, so all jobs arrive at the start"));
    }
    if !columns.unused.is_empty() {
        let unused = Vec::from_iter(columns.unused.iter().map(|name| quoted(name))).join(", ");
        trace.warnings.push(format!("{file}: these columns are unknown, or resources without a quota: {unused}"));
    }
    Ok(())
}

fn reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes())
}

/// After a space, quotes are still part of the field.
fn cleaned(field: &str) -> &str {
    let field = field.trim();
    field.strip_prefix('"').and_then(|field| field.strip_suffix('"')).map_or(field, str::trim)
}

fn cell(row: &StringRecord, index: usize) -> &str {
    row.get(index).map_or("", cleaned)
}

impl<'a> Table<'a> {
    fn find(file: &'a str, text: &'a str, options: &Options) -> anyhow::Result<Self> {
        let (mut body, mut first_problem) = (0, None);
        for (index, line) in text.split_inclusive('\n').take(MOST_LINES_BEFORE_HEADER).enumerate() {
            body += line.len();
            for separator in SEPARATORS {
                let Some(Ok(row)) = reader(line, separator).into_records().next() else { continue };
                let header = Header::new(row.iter().map(cleaned));
                match header.is_plausible(options).then(|| header.into_columns(options)) {
                    Some(Ok(columns)) => return Ok(Self { file, text, body, separator, columns }),
                    Some(Err(problem)) => drop(first_problem.get_or_insert(anyhow!("{file}:{}: {problem}", index + 1))),
                    None => {}
                }
            }
        }
        let example = "queue,submit,duration,cpu";
        Err(first_problem.unwrap_or_else(|| {
            anyhow!("{file} is neither a CSV with a header such as {example} nor in the Standard Workload Format")
        }))
    }

    /// The first date that can be read in only one way decides for the file.
    fn date_order(&self) -> Option<DateOrder> {
        let mut times = Vec::from_iter(self.columns.submit);
        if let RunTime::Between(start, end) = self.columns.run_time {
            times.extend([start, end]);
        }
        let rows = reader(&self.text[self.body..], self.separator).into_records().map_while(Result::ok);
        let mut rows = rows.filter(|row| !self.is_no_job(row)).peekable();
        rows.peek().filter(|row| times.iter().any(|time| first_two(cell(row, time.index)).is_some()))?;
        rows.find_map(|row| times.iter().find_map(|time| DateOrder::shown_by(cell(&row, time.index))))
    }

    /// An empty row, a comment, the end of a code fence, the header once more, or totals.
    fn is_no_job(&self, row: &StringRecord) -> bool {
        let mut filled = row.iter().map(cleaned).filter(|cell| !cell.is_empty());
        let Some(first) = filled.next() else { return true };
        let is_total =
            || ["total", "totals", "sum"].iter().any(|it| first.trim_end_matches(':').eq_ignore_ascii_case(it));
        let is_undated = || self.columns.submit.is_none_or(|it| ["", first].contains(&cell(row, it.index)));
        let lacks_queue = || self.columns.queue.is_none_or(|index| ["", first].contains(&cell(row, index)));
        (first.starts_with(['#', '`']) && row.len() < self.columns.names.len())
            || row.iter().map(cleaned).eq(&self.columns.names)
            || (is_total() && is_undated() && lacks_queue())
    }

    /// The reader takes all that follows such a quote for one field.
    fn leaves_a_quote_open(&self, row: &StringRecord, end: &Position) -> bool {
        let [from, to] = [row.position().unwrap_or(end), end].map(|at| self.body + at.byte() as usize);
        row.as_slice().contains('\n') && self.text.get(from..to).is_some_and(|raw| raw.matches('"').count() % 2 == 1)
    }

    fn place(&self, row: &StringRecord) -> String {
        // The reader's position is before the empty lines that it skipped.
        let offset = self.body + row.position().map_or(0, |position| position.byte() as usize);
        let (before, after) = self.text.as_bytes().split_at(offset.min(self.text.len()));
        let is_end = |byte: &&u8| **byte == b'\n';
        format!("{}:{}", self.file, before.iter().filter(is_end).count() + after.iter().take_while(is_end).count() + 1)
    }
}

struct Rows<'a> {
    columns: &'a Columns,
    cells: Cells,
    clock: Clock,
}

impl Rows<'_> {
    /// `None` if it never ran.
    fn job(&mut self, row: &StringRecord, number: usize) -> Result<Option<Job>, String> {
        let (columns, cells) = (self.columns, self.cells);
        let width = columns.names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        if row.len() < width || row.iter().skip(columns.names.len()).any(|extra| !extra.trim().is_empty()) {
            return Err(format!("the row has {} fields, but the header has {width}", row.len()));
        }
        let within = |index: usize| move |problem| format!("column {}: {problem}", quoted(&columns.names[index]));
        let filled = |index: Option<usize>| Some((index?, cell(row, index?))).filter(|(_, text)| !text.is_empty());
        // Slurm has these words for a time that never came.
        let timed = |column: TimeColumn| {
            filled(Some(column.index)).map(|(_, text)| text).filter(|text| !matches!(*text, "Unknown" | "None"))
        };
        let length =
            |column: TimeColumn, text| cells.length(text, column.unit.unwrap_or(1.0)).map_err(within(column.index));
        let mut moment = |column: TimeColumn, text| self.clock.read(text, column.unit).map_err(within(column.index));

        let run_time = match columns.run_time {
            RunTime::Length(column) => timed(column).map(|text| length(column, text)).transpose()?,
            RunTime::Between(start, end) => match timed(start).zip(timed(end)) {
                Some((started, ended)) => Some(Some(between(moment(start, started)?, moment(end, ended)?)?)),
                None => None,
            },
        };
        let Some(run_time) = run_time else { return Ok(None) };
        let submitted = columns.submit.map(|column| moment(column, cell(row, column.index))).transpose()?;
        let limit = columns.limit.and_then(|column| Some(length(column, timed(column)?))).transpose()?;

        let count = match filled(columns.pods) {
            Some((index, text)) => {
                let count = cells.whole::<u32>(text).map_err(within(index))?.filter(|count| *count > 0);
                count.ok_or_else(|| format!("{} is not a number of pods", quoted(text))).map_err(within(index))?
            }
            None => 1,
        };
        let mut requests = Vec::with_capacity(columns.resources.len());
        for column in &columns.resources {
            let Some((index, text)) = filled(Some(column.index)) else { continue };
            let nanos = cells.quantity(text, &column.resource, column.unit).map_err(within(index))?;
            requests.extend((nanos > 0).then(|| (column.resource.clone(), nanos)));
        }
        let priority = match filled(columns.priority) {
            Some((index, text)) => {
                let value = cells.whole(text).map_err(within(index))?;
                let class = value.is_none().then(|| Name::from(text));
                Priority { workload_class: class.clone(), pod_class: class, value }
            }
            None => Priority::default(),
        };
        let span = match columns.topology.map(|index| Some(Name::from(filled(index)?.1))) {
            [Some(_), Some(_)] => return Err("the job has both a required and a preferred topology".to_owned()),
            [required, preferred] => required.map(Span::Required).or(preferred.map(Span::Preferred)).map(Shared::new),
        };
        let [namespace, queue] = [columns.namespace, columns.queue].map(|index| Some(filled(index)?.1.into()));
        Ok(Some(Job {
            name: filled(columns.name).map_or_else(|| format!("job-{number}").into(), |(_, name)| name.into()),
            submitted: submitted.unwrap_or_default(),
            run_time,
            limit: limit.flatten().filter(|limit| !limit.is_zero()),
            sender: Shared::new(Sender { namespace, queue, priority, is_from_log: true, requeues: true }),
            demand: Shared::new(Demand::Pods { count, requests, span }),
            elastic: None,
        }))
    }
}

fn between(start: Timestamp, end: Timestamp) -> Result<Duration, String> {
    length_of((end.millis() - start.millis()) as f64 / 1000.0).map_err(|it| format!("the time from start to end {it}"))
}

/// Reads moments, and minds that those of one file go together.
struct Clock {
    cells: Cells,
    dates: Dates,
    seen: Seen,
}

#[derive(Default)]
struct Seen {
    date: bool,
    serial: bool,
    other_number: bool,
    /// `None` before the first time.
    compact_dates_only: Option<bool>,
}

impl Clock {
    fn read(&mut self, text: &str, unit: Option<f64>) -> Result<Timestamp, String> {
        let number = self.cells.number(text)?;
        let seconds = match (number, unit) {
            (Some(number), None) if number >= LEAST_EPOCH_MILLIS => Some(number / 1000.0),
            (Some(number), _) => Some(number * unit.unwrap_or(1.0)),
            (None, _) => self.cells.length(text, 1.0).ok().flatten().map(|length| length.as_secs_f64()),
        };
        let at = match seconds {
            Some(seconds @ 0.0..LAST_SECOND) => Timestamp::from_millis((seconds * 1000.0).round() as i64),
            Some(_) => return Err(format!("{} is out of range for a time in seconds", quoted(text))),
            None => self.dates.read(text)?,
        };
        let is_serial = unit.is_none() && number.is_some_and(|number| SERIAL_DATES.contains(&number));
        self.seen.date |= seconds.is_none();
        self.seen.serial |= is_serial;
        self.seen.other_number |= seconds.is_some() && !is_serial;
        self.seen.compact_dates_only =
            self.seen.compact_dates_only.or(Some(true)).map(|only| only && unit.is_none() && is_compact(text));
        if self.seen.date && (self.seen.serial || self.seen.other_number) {
            return Err(format!("{} does not go with the times before it: mix no dates with numbers", quoted(text)));
        }
        Ok(at)
    }
}
