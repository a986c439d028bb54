//! `kuota usage`: the resource-hours that LocalQueues have held, against their budgets.

mod command;
mod render;

use std::collections::BTreeMap;

use kuota_engine::{Name, Period};
use kuota_lifecycle::record::{Body, Kind, LogbookKey, resource_hours};
use kuota_lifecycle::{QueueUsage, hours_text};
use kuota_snapshot::{Notice, Snapshot};
use serde::{Serialize, Serializer};

pub use command::{Arguments, run};
pub use render::{csv, table};

#[derive(Clone, Copy, Debug, Default)]
pub struct Scope<'a> {
    pub queue: Option<&'a str>,
    pub namespace: Option<&'a str>,
    /// With `None`, that of each queue's budget, or else the month.
    pub period: Option<Period>,
    pub previous: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Report {
    pub items: Vec<Line>,
    pub notices: Vec<Notice>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Line {
    pub cluster_queue: String,
    pub namespace: String,
    pub local_queue: String,
    /// Empty for a budget of which nothing has been spent.
    pub flavor: String,
    pub resource: String,
    pub from: String,
    pub until: String,
    pub hours: Hours,
    /// Over all flavors, as the budget is.
    pub total_hours: Hours,
    /// Only if the period is that of the budget.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget_hours: Option<Hours>,
}

/// It serialises as a number of whole units times hours, and displays rounded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hours(Name, i128);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("usage is kept in the configmaps of namespace {0}, which you may not list")]
    Unread(String),
    #[error("you may not list the cluster's queuepolicies, which say whose usage is counted")]
    PoliciesUnread,
    #[error("there is no ClusterQueue {0:?}")]
    NoSuchQueue(String),
    #[error("usage is counted only where a QueuePolicy applies, and none selects {0}")]
    NotCounted(String),
}

pub fn report(snapshot: &Snapshot, scope: Scope<'_>) -> Result<Report, Error> {
    if snapshot.lacks(Kind::Policy) {
        return Err(Error::PoliciesUnread);
    }
    if let Some(queue) = scope.queue.filter(|queue| snapshot.object(Kind::ClusterQueue, "", queue).is_none()) {
        return Err(Error::NoSuchQueue(queue.to_owned()));
    }
    let lifecycle = snapshot.lifecycle();
    let queues = snapshot.records(Kind::ClusterQueue).map(|record| &record.meta.name);
    let is_counted = |name: &&Name| scope.queue.is_none_or(|it| **name == it) && lifecycle.policy_of(name).is_some();
    let queues: Vec<_> = queues.filter(is_counted).collect();
    if queues.is_empty() {
        return Err(Error::NotCounted(scope.queue.unwrap_or("any ClusterQueue").to_owned()));
    }
    if snapshot.lacks(Kind::Logbook) {
        return Err(Error::Unread(snapshot.config().namespace.clone()));
    }
    let usages = queues.into_iter().filter_map(|queue| lifecycle.usage_of(queue, snapshot.now()));
    let items = usages.flat_map(|usage| lines(snapshot, &usage, scope)).collect();
    Ok(Report { items, notices: snapshot.notices().to_vec() })
}

/// Those of one ClusterQueue, by namespace, LocalQueue, resource and flavor.
pub fn lines(snapshot: &Snapshot, usage: &QueueUsage, scope: Scope<'_>) -> Vec<Line> {
    let (logbook, period) = (&usage.logbook, scope.period.unwrap_or(usage.period()));
    let span = if scope.previous { period.before(logbook.through) } else { period.around(logbook.through) };
    let allowances = usage.budget.iter().filter(|it| it.period == period).flat_map(|budget| &budget.allowances);

    let mut flavors: BTreeMap<[&Name; 3], Vec<(&str, i128)>> = BTreeMap::new();
    for (LogbookKey { namespace, local_queue, flavor, resource }, total) in logbook.totals(period, scope.previous) {
        flavors.entry([namespace, local_queue, resource]).or_default().push((flavor, total));
    }
    let is_feeder = |body: &Body| matches!(body, Body::LocalQueue(local) if local.cluster_queue == logbook.queue);
    for feeder in snapshot.records(Kind::LocalQueue).filter(|record| is_feeder(&record.body)) {
        for (resource, _) in allowances.clone() {
            flavors.entry([&feeder.meta.namespace, &feeder.meta.name, resource]).or_insert_with(|| vec![("", 0)]);
        }
    }
    flavors.retain(|[namespace, ..], _| scope.namespace.is_none_or(|only| **namespace == only));

    let mut lines = Vec::new();
    for ([namespace, local_queue, resource], totals) in flavors {
        let hours = |total| Hours(resource.clone(), total);
        lines.extend(totals.iter().map(|&(flavor, total)| Line {
            cluster_queue: logbook.queue.to_string(),
            namespace: namespace.to_string(),
            local_queue: local_queue.to_string(),
            flavor: flavor.to_owned(),
            resource: resource.to_string(),
            from: span.start.to_string(),
            until: span.end.to_string(),
            hours: hours(total),
            total_hours: hours(totals.iter().fold(0, |sum, (_, total)| total.saturating_add(sum))),
            budget_hours: allowances.clone().find(|(own, _)| own == resource).map(|&(_, total)| hours(total)),
        }));
    }
    lines
}

impl Line {
    /// Of its budget, rounded down. It may be above 100.
    pub fn percent_spent(&self) -> Option<i128> {
        let Hours(_, allowance) = self.budget_hours.as_ref()?;
        Some(self.total_hours.1.saturating_mul(100).checked_div(*allowance).unwrap_or(100))
    }
}

impl Hours {
    /// To six decimals, which shows one second of one unit.
    pub fn number(&self) -> f64 {
        (resource_hours(&self.0, self.1) * 1e6).round() / 1e6
    }
}

impl Serialize for Hours {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.number())
    }
}

impl std::fmt::Display for Hours {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&hours_text(&self.0, self.1))
    }
}
