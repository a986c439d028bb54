//! What the queues under a QueuePolicy have consumed, and their budgets.

use kuota_lifecycle::measures::Census;
use kuota_lifecycle::record::resource_hours;

use crate::page::{Page, Type};

pub(crate) fn write(page: &mut Page, census: &Census) {
    let usages = || census.cluster_queues.iter().filter_map(|queue| queue.usage.as_ref());
    let in_seconds = |resource: &str, total| (resource_hours(resource, total) * 3_600_000.0).round() / 1000.0;

    let help = "Quota held, times seconds, in the present period of the budget or else the present month.";
    let mut family = page.family("kuota_usage_resource_seconds", Type::Gauge, help);
    for usage in usages() {
        for (key, total) in usage.logbook.totals(usage.period(), false) {
            let labels = [
                ("cluster_queue", usage.logbook.queue.as_str()),
                ("flavor", &key.flavor),
                ("name", &key.local_queue),
                ("namespace", &key.namespace),
                ("period", usage.period().noun()),
                ("resource", &key.resource),
            ];
            family.sample(&labels, in_seconds(&key.resource, total));
        }
    }
    let help = "What each LocalQueue of the ClusterQueue may hold, times seconds, in one period.";
    let mut family = page.family("kuota_budget_resource_seconds", Type::Gauge, help);
    for usage in usages() {
        for (resource, allowance) in usage.budget.iter().flat_map(|budget| &budget.allowances) {
            let (queue, period) = (usage.logbook.queue.as_str(), usage.period().noun());
            let labels = [("cluster_queue", queue), ("period", period), ("resource", resource)];
            family.sample(&labels, in_seconds(resource, *allowance));
        }
    }
}
