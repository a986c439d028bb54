use kuota_engine::{Amount, Shared, Toleration};
use kuota_lifecycle::record::{Body, JobKind, Kind, PodSetRequests, Record, WorkloadStatus};
use kuota_lifecycle::{Action, PodSetStart, Start, Target};
use kuota_records::{Call, Method, Prepared};
use serde_json::{Value, json};

use crate::{admitted_status, catalog, condition, read, stored, workload};

fn call(record: &Record, action: &Action) -> Call {
    match catalog().prepare(&Target::new(record.body.kind(), &record.meta), action, &[]).expect("an identity") {
        Prepared::Write(call) => call,
        Prepared::Settled(outcome) => panic!("nothing to write: {outcome:?}"),
    }
}

fn apply(status: WorkloadStatus) -> Call {
    call(
        &read(Kind::Workload, &stored(json!({}))),
        &Action::SetWorkloadStatus { stored: Box::default(), wanted: Box::new(status) },
    )
}

fn full_status() -> Value {
    let mut status = admitted_status();
    status["admission"]["podSetAssignments"][0]["delayedTopologyRequest"] = "Pending".into();
    status["admissionChecks"] = json!([{
        "name": "c", "state": "Ready", "message": "", "lastTransitionTime": "2030-01-31T12:00:01Z", "retryCount": 2,
        "requeueAfterSeconds": 9, "podSetUpdates": [{"name": "main", "labels": {"a": "b"}}],
    }]);
    status["requeueState"] = json!({"count": 1, "requeueAt": "2030-01-31T12:01:00Z"});
    status["accumulatedPastExecutionTimeSeconds"] = 7.into();
    status["schedulingStats"] = json!({"evictions": [{"reason": "Preempted", "underlyingCause": "", "count": 3}]});
    status["resourceRequests"] = json!([{"name": "main", "resources": {"cpu": "300m", "memory": "6Gi"}}]);
    status["clusterName"] = "east".into();
    status
}

#[test]
fn a_status_is_applied_again_exactly_as_it_was_stored() {
    let call = apply(workload(json!({"status": full_status()})).status);
    assert_eq!((call.method, call.manager), (Method::Apply, "kueue-admission"));
    assert_eq!(call.body["metadata"]["resourceVersion"], "41");
    assert_eq!(call.body["status"], full_status());
}

#[test]
fn what_an_apply_leaves_behind_is_removed_and_others_conditions_stay() {
    let mut wanted = workload(json!({"status": full_status()})).status;
    let unchanged = apply(wanted.clone());
    (wanted.admission, wanted.requeue_at, wanted.checks[0].pod_set_updates) = (None, None, None);
    let call = apply(wanted);
    let mut reply = stored(json!({"status": full_status()}));
    let theirs = condition("example.org/Audited", "True");
    reply["status"]["conditions"] = json!([condition("QuotaReserved", "True"), theirs]);
    assert_eq!(catalog().follow_up(&unchanged, &reply), None);

    reply["status"]["conditions"].as_array_mut().unwrap().push(condition("DeactivationTarget", "True"));
    let expected = json!({
        "admission": null,
        "requeueState": {"count": 1, "requeueAt": null},
        "admissionChecks": call.body["status"]["admissionChecks"],
        "conditions": [condition("QuotaReserved", "True"), theirs],
    });
    assert_eq!(catalog().follow_up(&call, &reply).unwrap().body["status"], expected);
    let (outline, _) = catalog().read(Kind::Workload, reply.to_string().as_bytes()).unwrap();
    assert_eq!(catalog().follow_up(&call, &outline).unwrap().body["status"], expected);
}

#[test]
fn amounts_of_any_size_come_back_as_they_were_written() {
    for units in [0, 1, 999, 1024, 2_000_000_000, 6000 << 40, 1 << 64, (1 << 96) - 1, 1 << 96] {
        let resources = ["cpu", "example.org/gpu", "memory"].map(|name| (name.into(), Amount::request(units))).to_vec();
        let requests = Some(Shared::new(vec![PodSetRequests { name: "main".into(), resources }]));
        let status = WorkloadStatus { requests, ..WorkloadStatus::default() };
        assert_eq!(workload(apply(status.clone()).body).status, status, "{units}");
    }
}

#[test]
fn a_queue_status_keeps_the_conditions_of_others() {
    let usage = json!([{"name": "f", "resources": [{"name": "memory", "total": "2000Mi", "borrowed": "0"}]}]);
    let status = json!({
        "conditions": [condition("Active", "True"), condition("Audited", "False")],
        "pendingWorkloads": 1, "reservingWorkloads": 2, "admittedWorkloads": 3,
        "flavorsReservation": usage, "flavorsUsage": usage, "fairSharing": {"weightedShare": i64::MAX},
    });
    let record = read(Kind::ClusterQueue, &stored(json!({"status": status})));
    let Body::ClusterQueue(queue) = &record.body else { panic!("not a ClusterQueue") };
    assert_eq!(call(&record, &Action::SetQueueStatus(Box::new(queue.status.clone()))).body["status"], status);
}

#[test]
fn a_delete_names_the_object_and_its_version() {
    let record = read(Kind::Workload, &stored(json!({})));
    let preconditions = json!({"uid": record.meta.uid.to_string(), "resourceVersion": "41"});
    assert_eq!(call(&record, &Action::Delete).body["preconditions"], preconditions);
}

#[test]
fn characters_that_yaml_refuses_are_escaped() {
    let call = Call { body: json!("é\u{7f}\u{85}\u{2028}🚀"), ..apply(WorkloadStatus::default()) };
    assert_eq!(call.encoded_body(), r#""é\u007f\u0085\u2028🚀""#);
}

#[test]
fn a_job_starts_from_its_outline_exactly_as_from_the_whole() {
    let kind = Kind::Job(JobKind(0));
    let partial = json!({
        "kueue.x-k8s.io/job-min-parallelism": "1",
        "kueue.x-k8s.io/job-completions-equal-parallelism": "true",
    });
    let edits = [
        ("/metadata/annotations", partial),
        ("/spec/template/metadata", json!({"labels": {"app": "a"}, "annotations": {"note": "n"}})),
        ("/spec/template/metadata", json!({"labels": {"kueue.x-k8s.io/podset": "main"}})),
        ("/spec/template/metadata", json!({"annotations": {"kueue.x-k8s.io/workload": "another"}})),
        ("/spec/template/spec/nodeSelector", json!({"zone": "b"})),
        ("/spec/template/spec/nodeSelector", json!({"pool": "other"})),
        ("/spec/template/spec/tolerations", json!([{"key": "own", "operator": "Exists"}])),
        ("/spec/template/spec/tolerations", json!([{"key": "gpu"}])),
        ("/spec/template/spec/schedulingGates", json!([{"name": "example.org/gate"}])),
    ];
    let mut contradictions = 0;
    for choice in 0..1_u32 << edits.len() {
        let spec =
            json!({"containers": [{"name": "c"}], "nodeSelector": null, "tolerations": null, "schedulingGates": null});
        let mut job = stored(json!({
            "metadata": {"labels": {"kueue.x-k8s.io/queue-name": "q"}, "annotations": null},
            "spec": {"suspend": true, "parallelism": 3, "completions": 3, "template": {"metadata": {}, "spec": spec}},
        }));
        for (_, (pointer, value)) in edits.iter().enumerate().filter(|(bit, _)| choice >> bit & 1 == 1) {
            *job.pointer_mut(pointer).unwrap() = value.clone();
        }
        let Record { meta, body: Body::Job(record) } = read(kind, &job) else { panic!("not a job") };
        let prepare = |outline, inputs: &[Value]| {
            let set = PodSetStart {
                name: "main".into(),
                count: 2,
                node_selector: [("pool".into(), "main".into())].into(),
                tolerations: vec![Toleration { key: "gpu".into(), ..Toleration::default() }],
                is_placed: true,
                implies_unconstrained: true,
            };
            let [workload, local_queue, cluster_queue] = ["w", "q", "cq"].map(Into::into);
            let start = Start {
                venue: kuota_lifecycle::Venue::Here,
                workload,
                local_queue,
                cluster_queue,
                pod_sets: vec![set],
                check_updates: vec![],
                outline,
                first_slice: None,
            };
            catalog().prepare(&Target::new(kind, &meta), &Action::StartJob(Box::new(start)), inputs).unwrap()
        };
        let whole = prepare(None, std::slice::from_ref(&job));
        assert_eq!(prepare(record.outline, &[]), whole, "{job}");
        contradictions += u32::from(matches!(whole, Prepared::Settled(_)));
    }
    assert_eq!(contradictions, 384);
}
