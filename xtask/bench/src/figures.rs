//! The figures of the suites `load`, `failover`, `topology` and `fleet`.

use std::time::Duration;

#[derive(Clone, Copy)]
pub struct Figure {
    pub key: &'static str,
    pub name: &'static str,
    pub unit: &'static str,
}

macro_rules! figures {
    ($($constant:ident: $key:literal, $name:literal, $unit:literal;)*) => {
        $(pub const $constant: Figure = Figure { key: $key, name: $name, unit: $unit };)*
        /// In the order of the table.
        pub const ALL: &[Figure] = &[$($constant),*];
    };
}

figures! {
    IDLE_MEMORY: "idle_rss_mib", "Memory when idle", "MiB";
    BACKLOG_MEMORY: "backlog_peak_rss_mib", "Peak memory, with the backlog waiting", "MiB";
    RESTART_MEMORY: "restart_peak_rss_mib", "Peak memory, restarting on the backlog", "MiB";
    DRAIN_MEMORY: "drain_peak_rss_mib", "Peak memory, draining the backlog", "MiB";
    CPU: "cpu_ms_per_job", "Controller CPU for each Job", "ms";
    API_SERVER_CPU: "api_server_cpu_ms_per_job", "API server CPU for each Job", "ms";
    ETCD_CPU: "etcd_cpu_ms_per_job", "etcd CPU for each Job", "ms";
    DRAIN_RATE: "drain_starts_per_s", "Starts a second, draining", "";
    SUBMISSION: "submit_to_start_ms", "From submission to start", "ms";
    HANDOVER: "finish_to_next_start_ms", "From a Job's end to the next start", "ms";
    RESTART: "restart_to_next_start_s", "From a restart to the next start", "s";
    BYSTANDER: "quiet_queue_start_ms", "A quiet queue's start during the drain, median", "ms";
    BYSTANDER_WORST: "quiet_queue_worst_start_ms", "A quiet queue's start during the drain, worst", "ms";
    WRITES: "writes_per_job", "Writes for each Job, Events aside", "";
    EVENTS: "events_per_job", "Events for each Job", "";
    TIMED_OUT: "timed_out_writes", "Writes that timed out", "";
    REFUSED: "refused_writes", "Writes answered with 429 or 5xx", "";
    WRONG_STATUSES: "wrong_queue_statuses", "Queues whose final counts are wrong", "";
    WRONG_ADMISSIONS: "wrong_admissions", "Stored admissions more or fewer than starts", "";
    REST_CPU: "rest_cpu_percent", "Share of a core at rest with the backlog", "%";
    REST_WRITES: "rest_writes", "Writes at rest, leases aside", "";
    AFTER_STOP: "stop_to_admission_s", "From the leader's SIGTERM to the next admission, worst", "s";
    AFTER_EXPIRY: "expiry_to_admission_s", "From a killed leader's lease expiring to the next admission, worst", "s";
    NODES_MEMORY: "topology.nodes_rss_mib", "Topology: memory with the nodes alone", "MiB";
    TOPOLOGY_MEMORY: "topology.peak_rss_mib", "Topology: peak memory", "MiB";
    TOPOLOGY_CPU: "topology.cpu_s", "Topology: controller CPU for the nodes and the stream", "s";
    GANG_CPU: "topology.cpu_ms_per_gang", "Topology: controller CPU for each gang", "ms";
    GANG_WRITES: "topology.writes_per_gang", "Topology: writes for each gang, Events aside", "";
    GANGS_WAITED: "topology.gangs_waited", "Topology: gangs that waited for room", "";
    OTHER_PLACEMENTS: "topology.other_placements", "Topology: gangs placed otherwise than by Kueue", "";
    FLEET_MEMORY: "fleet.peak_rss_mib", "Fleet: the manager's peak memory", "MiB";
    FLEET_CPU: "fleet.cpu_ms_per_job", "Fleet: the manager's CPU for each Job", "ms";
    FLEET_RATE: "fleet.starts_per_s", "Fleet: starts a second", "";
    FLEET_WRITES: "fleet.writes_per_job", "Fleet: writes in all clusters for each Job, Events aside", "";
    FLEET_WRONG_STARTS: "fleet.wrong_starts", "Fleet: starts in the workers more or fewer than Jobs", "";
}

/// Anything but 0 here is a bug, whatever the machine.
pub const FAULTS: [Figure; 4] = [WRONG_STATUSES, WRONG_ADMISSIONS, OTHER_PLACEMENTS, FLEET_WRONG_STARTS];

/// The middle one of an odd number of times.
pub fn median(times: &mut [Duration]) -> Duration {
    times.sort_unstable();
    times.get(times.len() / 2).copied().unwrap_or_default()
}

/// Three significant digits, or all that come before the point, in groups of three.
pub fn number(value: f64) -> String {
    let size = value.abs();
    if size < 99.95 {
        let decimals = if value.fract() == 0.0 { 0 } else { (2.0 - size.log10().floor()).min(6.0) as usize };
        return format!("{value:.decimals$}");
    }
    let mut text = format!("{size:.0}");
    for position in (1..text.len()).rev().skip(2).step_by(3) {
        text.insert(position, ',');
    }
    if value < 0.0 { format!("-{text}") } else { text }
}

pub fn amount(value: f64, unit: &str) -> String {
    let space = if matches!(unit, "" | "%") { "" } else { " " };
    format!("{}{space}{unit}", number(value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_three_digits() {
        let values = [0.0, 4.0, 0.04217, 4.204, 28.46, 99.97, 470.2, 1071.0, 1_234_567.0, -0.25, -123_456.0];
        let expected = ["0", "4", "0.0422", "4.20", "28.5", "100", "470", "1,071", "1,234,567", "-0.250", "-123,456"];
        assert_eq!(values.map(number), expected);
    }

    #[test]
    fn the_median_ignores_an_outlier() {
        assert_eq!(median(&mut [900, 1, 3].map(Duration::from_secs)), Duration::from_secs(3));
    }
}
