//! A board and a history, from stored objects.

mod devices;
mod panels;

use kuota_engine::Timestamp;
use kuota_snapshot::Snapshot;
use serde_json::{Value, json};

use super::board::PANELS;
use super::history::History;
use super::{Board, Measure, Phase};

const NOW: i64 = 1_893_499_200;

fn time(ago: i64) -> String {
    jiff::Timestamp::from_second(NOW - ago).unwrap().to_string()
}

/// `conditions` are each a type, a reason and how long ago. With any, it is admitted.
fn workload(name: &str, cpus: u32, ago: i64, conditions: &[(&str, &str, i64)]) -> Value {
    let container = json!({"name": "c", "resources": {"requests": {"cpu": cpus}}});
    let set = json!({"name": "main", "count": 1, "template": {"spec": {"containers": [container]}}});
    let metadata = json!({"name": name, "creationTimestamp": time(ago)});
    let mut workload = json!({"kind": "Workload", "metadata": metadata, "spec": {"queueName": "l", "podSets": [set]}});
    if !conditions.is_empty() {
        let condition = |&(kind, reason, ago): &(&str, &str, i64)| {
            let at = time(ago);
            json!({"type": kind, "status": "True", "reason": reason, "message": "", "lastTransitionTime": at})
        };
        let set = json!({"name": "main", "count": 1, "flavors": {"cpu": "f"}, "resourceUsage": {"cpu": cpus}});
        let admission = json!({"clusterQueue": "q", "podSetAssignments": [set]});
        workload["status"] =
            json!({"admission": admission, "conditions": Vec::from_iter(conditions.iter().map(condition))});
    }
    workload
}

fn snapshot() -> Snapshot {
    let flavor = json!({"name": "f", "resources": [{"name": "cpu", "nominalQuota": 4}]});
    let spec = json!({"namespaceSelector": {}, "resourceGroups": [{"coveredResources": ["cpu"], "flavors": [flavor]}]});
    let admitted = |ago| [("QuotaReserved", "QuotaReserved", ago), ("Admitted", "Admitted", ago)];
    let (mut paused, mut victim) = (workload("paused", 1, 500, &[]), workload("victim", 2, 40, &[]));
    paused["spec"]["active"] = false.into();
    let evictions =
        [("Preempted", 2), ("PodsReadyTimeout", 5)].map(|(reason, count)| json!({"reason": reason, "count": count}));
    victim["status"] = json!({"schedulingStats": {"evictions": evictions}});
    let mut snapshot = Snapshot::empty(Default::default(), Timestamp::from_seconds(NOW));
    for mut object in [
        json!({"kind": "ResourceFlavor", "metadata": {"name": "f"}}),
        json!({"kind": "ClusterQueue", "metadata": {"name": "q"}, "spec": spec}),
        json!({"kind": "LocalQueue", "metadata": {"name": "l"}, "spec": {"clusterQueue": "q"}}),
        workload("failed", 4, 100, &[&admitted(90)[..], &[("Finished", "Failed", 60)]].concat()),
        workload("huge", 5, 20, &[]),
        workload("running", 3, 80, &admitted(60)),
        paused,
        victim,
    ] {
        object["apiVersion"] = "kueue.x-k8s.io/v1beta2".into();
        snapshot.apply(&object, "ns").unwrap();
    }
    snapshot
}

#[test]
fn each_workload_has_its_phase_its_place_and_its_preemptions() {
    let board = Board::build(snapshot(), None, None, PANELS);
    let rows: Vec<_> = board.rows.iter().map(|it| (it.name.as_str(), it.phase, it.place, it.preemptions)).collect();
    let expected = [
        ("failed", Phase::Failed, None, 0),
        ("huge", Phase::NeverFits, Some(2), 0),
        ("paused", Phase::Held, None, 0),
        ("running", Phase::Running, None, 0),
        ("victim", Phase::Waiting, Some(1), 2),
    ];
    assert_eq!(rows, expected);
    assert_eq!(board.row("ns", "huge").unwrap().never_fits.as_deref(), Some("needs 5 cpu, but f allows 4"));
}

#[test]
fn the_time_before_the_start_is_worked_out_from_the_workloads() {
    let mut history = History::default();
    history.seed(&snapshot());
    for (namespace, name) in [("", "q"), ("ns", "l")] {
        let track = history.track(&(namespace.into(), name.into())).unwrap();
        let past = |measure| {
            let steps = track.series[&measure].0.iter().filter(|(at, _)| *at < NOW);
            steps.map(|(at, value)| (NOW - at, *value)).collect::<Vec<_>>()
        };
        assert_eq!((track.reach(NOW), track.sampled_since), (NOW - 100, NOW));
        assert_eq!(past(Measure::Waiting), [(100, 1.0), (90, 0.0), (80, 1.0), (60, 0.0), (40, 1.0), (20, 2.0)]);
        assert_eq!(past(Measure::Used("f".into(), "cpu".into())), [(90, 4000.0), (60, 3000.0)]);
    }
}
