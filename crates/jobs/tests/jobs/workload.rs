use kuota_jobs::{ComparablePodSet, Priority, PriorityClass, new_workload, pod_sets, priority_class, workload_name};
use serde_json::{Value, json};

use crate::{annotation, job, kind, label, patched};

fn workload_of(job: &Value) -> Value {
    new_workload(kind(), job, Priority::default(), &[]).expect("the job is valid")
}

fn comparable(job: &Value) -> ComparablePodSet {
    ComparablePodSet::of(&workload_of(job)["spec"]["podSets"][0])
}

fn with_container(container: Value) -> Value {
    job(json!({"spec": {"template": {"spec": {"containers": [container]}}}}))
}

#[test]
fn a_workload_is_built_whole() {
    let job = job(json!({
        "metadata": {
            "labels": {"team": "red", "other": "x", "kueue.x-k8s.io/max-exec-time-seconds": "60"},
            "annotations": {
                "note": "x",
                "provreq.kueue.x-k8s.io/maxRunDuration": "1h",
                "kueue.x-k8s.io/admission-gated-by": "example.com/a",
                "kueue.x-k8s.io/job-min-parallelism": "1",
            },
        },
        "spec": {"completions": 2},
    }));
    let priority = Priority { value: 7, class: Some(PriorityClass::Workload("high")) };
    let uid = &job["metadata"]["uid"];
    let expected = json!({
        "apiVersion": "kueue.x-k8s.io/v1beta2",
        "kind": "Workload",
        "metadata": {
            "name": "job-train-bed47",
            "namespace": "team",
            "labels": {"team": "red", "kueue.x-k8s.io/job-uid": uid},
            "annotations": {"provreq.kueue.x-k8s.io/maxRunDuration": "1h", "kueue.x-k8s.io/admission-gated-by": "example.com/a"},
            "finalizers": ["kueue.x-k8s.io/resource-in-use"],
            "ownerReferences": [
                {"apiVersion": "batch/v1", "kind": "Job", "name": "train", "uid": uid, "controller": true, "blockOwnerDeletion": true},
            ],
        },
        "spec": {
            "active": true,
            "queueName": "main",
            "priority": 7,
            "priorityClassRef": {"group": "kueue.x-k8s.io", "kind": "WorkloadPriorityClass", "name": "high"},
            "maximumExecutionTimeSeconds": 60,
            "podSets": [{
                "name": "main",
                "count": 2,
                "minCount": 1,
                "topologyRequest": {"podIndexLabel": "batch.kubernetes.io/job-completion-index"},
                "template": {
                    "metadata": {"labels": {"batch.kubernetes.io/job-name": "train"}},
                    "spec": job["spec"]["template"]["spec"],
                },
            }],
        },
    });
    assert_eq!(new_workload(kind(), &job, priority, &["team".into(), "absent".into()]).unwrap(), expected);
}

#[test]
fn a_long_name_is_cut_before_its_hash() {
    let name = |job_name: &str| workload_name(kind().identity(), job_name, "uid");
    let (one, other) = (name(&"a".repeat(252)), name(&"a".repeat(253)));
    assert_eq!((one.len(), &one[..248]), (253, &other[..248]));
    assert_ne!(one, other);
    assert!(!name(&format!("{}.b", "a".repeat(242))).contains('.'));
}

#[test]
fn an_elastic_job_that_runs_without_the_gate_is_queued_like_any_other() {
    let running = patched(&job(annotation("elastic-job", "true")), json!({"spec": {"suspend": false}}));
    assert_eq!(workload_of(&running), workload_of(&job(json!({}))));
}

#[test]
fn the_label_outranks_the_pods_priority_class() {
    let job = job(json!({"spec": {"template": {"spec": {"priorityClassName": "pods"}}}}));
    assert_eq!(priority_class(kind(), &job), Some(PriorityClass::Pod("pods")));
    let job = patched(&job, label("priority-class", "high"));
    assert_eq!(priority_class(kind(), &job), Some(PriorityClass::Workload("high")));
}

#[test]
fn a_repeated_variable_keeps_its_first_place_and_last_value() {
    let variable = |name, value| json!({"name": name, "value": value});
    let job = with_container(json!({"name": "c", "env": [variable("A", "1"), variable("B", "2"), variable("A", "3")]}));
    let pod_sets = pod_sets(kind(), &job).unwrap();
    assert_eq!(
        pod_sets[0]["template"]["spec"]["containers"][0]["env"],
        json!([variable("A", "3"), variable("B", "2")])
    );
}

#[test]
fn topology_annotations_become_a_request() {
    let request = |annotations: &[(&str, &str)]| {
        let job = annotations.iter().fold(job(json!({})), |job, (key, value)| {
            patched(&job, json!({"spec": {"template": annotation(&format!("podset-{key}"), *value)}}))
        });
        pod_sets(kind(), &job).map(|sets| patched(&sets[0]["topologyRequest"], json!({"podIndexLabel": null})))
    };
    assert_eq!(
        request(&[("required-topology", "rack"), ("group-name", "g")]),
        Ok(json!({"required": "rack", "podSetGroupName": "g"}))
    );
    assert_eq!(
        request(&[("unconstrained-topology", "True"), ("slice-required-topology", "rack"), ("slice-size", "3")]),
        Ok(json!({"unconstrained": true, "podSetSliceRequiredTopology": "rack", "podSetSliceSize": 3}))
    );
    assert_eq!(
        request(&[("slice-required-topology-constraints", r#"[{"topology": "rack", "size": 3}]"#)]),
        Ok(json!({"podsetSliceRequiredTopologyConstraints": [{"topology": "rack", "size": 3}]}))
    );
    assert!(request(&[("unconstrained-topology", "maybe")]).is_err());
}

#[test]
fn containers_are_compared_by_meaning() {
    let job = with_container(json!({
        "name": "c",
        "args": [],
        "fieldFromTheFuture": 1,
        "ports": [{"containerPort": 80}],
        "resources": {"requests": {"cpu": "1000m", "memory": "1Ki"}, "limits": {}},
        "readinessProbe": {"grpc": {"port": 81}},
        "env": [{"name": "A", "value": ""}],
    }));
    let stored = json!({
        "name": "c",
        "ports": [{"containerPort": 80, "protocol": "TCP"}],
        "resources": {"requests": {"cpu": 1, "memory": "1024"}},
        "readinessProbe": {"grpc": {"port": 81, "service": ""}},
        "env": [{"name": "A"}],
    });
    let matches = |edit: Value| {
        let mut workload = workload_of(&job);
        workload["spec"]["podSets"][0]["template"]["spec"]["containers"][0] = patched(&stored, edit);
        ComparablePodSet::of(&workload["spec"]["podSets"][0]) == comparable(&job)
    };
    assert!(matches(json!({})));
    assert!(!matches(json!({"resources": {"requests": {"cpu": "1001m"}}})));
    assert!(!matches(json!({"image": "other"})));
    assert!(!matches(json!({"ports": [{"containerPort": 80, "protocol": "UDP"}]})));
}

#[test]
fn only_some_edits_part_a_job_from_its_workload() {
    let compared = |job: &Value| {
        let spec = &workload_of(job)["spec"];
        let sizes =
            [&spec["podSets"][0]["count"], &spec["podSets"][0]["minCount"], &spec["maximumExecutionTimeSeconds"]];
        (comparable(job), sizes.map(Value::clone))
    };
    let pod_spec = |spec: Value| json!({"spec": {"template": {"spec": spec}}});
    for (edit, still_matches) in [
        (pod_spec(json!({"nodeSelector": {"a": "b"}, "affinity": {"nodeAffinity": {}}})), true),
        (label("queue-name", "other"), true),
        (json!({"spec": {"completions": 9}}), true),
        (json!({"spec": {"completions": 2}}), false),
        (json!({"spec": {"parallelism": 4}}), false),
        (annotation("job-min-parallelism", "2"), false),
        (label("max-exec-time-seconds", "5"), false),
        (pod_spec(json!({"tolerations": [{"operator": "Exists"}]})), false),
        (pod_spec(json!({"initContainers": [{"name": "first"}]})), false),
    ] {
        assert_eq!(compared(&job(edit.clone())) == compared(&job(json!({}))), still_matches, "{edit}");
    }
}

#[test]
fn a_start_changes_no_container_and_only_appends_tolerations() {
    let waiting = job(json!({"spec": {"template": {"spec": {"tolerations": [{"key": "own"}]}}}}));
    let mut running = waiting.clone();
    let placement = kuota_jobs::Placement { tolerations: vec![json!({"key": "spot"})], ..Default::default() };
    kuota_jobs::start(kind(), &mut running, &[placement]).unwrap();
    assert_eq!(comparable(&running).containers, comparable(&waiting).containers);
    assert_eq!(comparable(&running).tolerations, [json!({"key": "own"}), json!({"key": "spot"})]);
}
