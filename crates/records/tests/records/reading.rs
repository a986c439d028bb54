use kuota_engine::Amount;
use kuota_lifecycle::record::{Body, Kind, Ownership};
use kuota_records::parse_object;
use serde_json::{Value, json};

use crate::{admitted_status, catalog, read, stored, workload};

fn with_container(container: Value) -> Value {
    json!({"spec": {"podSets": [{"name": "main", "template": {"spec": {"containers": [container]}}}]}})
}

#[test]
fn a_workload_that_cannot_be_read_keeps_its_admission() {
    let deep = (0..200).fold(json!(1), |inner, _| json!([inner]));
    let spoilt = [
        json!({"resources": {"requests": {"cpu": "lots"}}}),
        json!({"resources": {"limits": 3}}),
        json!({"env": deep}),
    ];
    for container in spoilt {
        let mut object = with_container(container);
        object["status"] = admitted_status();
        let workload = workload(object);
        assert!(workload.defect.is_some());
        let admission = workload.status.reservation().unwrap();
        assert_eq!(admission.pod_sets[0].usage, [("cpu".into(), Amount::request(1500))]);
    }
}

#[test]
fn a_queue_that_cannot_be_read_names_the_field() {
    let group = json!({"coveredResources": ["cpu"], "flavors": [{"name": "f", "resources": [{"name": "cpu", "nominalQuota": "1x"}]}]});
    let Body::Unreadable { problem, .. } =
        read(Kind::ClusterQueue, &stored(json!({"spec": {"resourceGroups": [group]}}))).body
    else {
        panic!("it was read");
    };
    assert!(problem.starts_with("spec.resourceGroups[0].flavors[0].resources[0].nominalQuota: "), "{problem}");
}

#[test]
fn digests_follow_meaning_and_not_spelling() {
    let catalog = catalog();
    let digest = |container| match catalog.record(Kind::Workload, &stored(with_container(container))).unwrap().body {
        Body::Workload(workload) => workload.digests,
        _ => unreachable!(),
    };
    let typed = digest(json!({"ports": [{"containerPort": 80}], "resources": {"limits": {"cpu": "1000m"}}}));
    let kept =
        digest(json!({"ports": [{"containerPort": 80, "protocol": "TCP"}], "resources": {"limits": {"cpu": "1"}}}));
    assert_eq!(typed, kept);
    assert_ne!(typed, digest(json!({"ports": [{"containerPort": 80}], "resources": {"limits": {"cpu": "1001m"}}})));
}

#[test]
fn only_a_controller_of_an_enabled_kind_makes_a_workload_ours() {
    let owned_by = |version: &str, kind: &str, controller: bool| {
        let reference =
            json!({"apiVersion": version, "kind": kind, "name": "x", "uid": "nonsense", "controller": controller});
        workload(json!({"metadata": {"ownerReferences": [reference]}})).ownership
    };
    assert!(matches!(owned_by("batch/v1", "Job", true), Ownership::Job(_)));
    assert!(matches!(owned_by("v1", "Pod", true), Ownership::Job(_)));
    assert!(matches!(owned_by("batch/v1", "Job", false), Ownership::Foreign { controller: None, .. }));
    assert!(matches!(
        owned_by("batch.volcano.sh/v1alpha1", "Job", true),
        Ownership::Foreign { controller: Some(_), .. }
    ));
    let orphan = workload(json!({"metadata": {"labels": {"kueue.x-k8s.io/job-uid": "1"}}}));
    assert_eq!(orphan.ownership, Ownership::Orphaned);
}

#[test]
fn managed_fields_are_dropped_and_nothing_else() {
    let parsed = parse_object(br#"{"metadata": {"name": "a", "managedFields": [{}]}, "spec": {"managedFields": 1}}"#);
    assert_eq!(parsed.unwrap(), json!({"metadata": {"name": "a"}, "spec": {"managedFields": 1}}));
}

#[test]
fn names_stay_within_their_path_segment() {
    let path = catalog().resource(Kind::Workload).object_path("n", "a/../b?c#d");
    assert_eq!(path, "/apis/kueue.x-k8s.io/v1beta2/namespaces/n/workloads/a%2F..%2Fb%3Fc%23d");
}

#[test]
fn a_record_is_the_same_whether_or_not_its_object_was_skimmed() {
    let catalog = catalog();
    for variable in
        [json!({"name": "A"}), json!({"name": ""}), json!({"name": "A", "valueFrom": [], "new": ""}), json!(1)]
    {
        let template = json!({"spec": {"containers": [{"name": "c", "env": [variable]}]}});
        let object = stored(json!({"spec": {"podSets": [{"template": template}]}}));
        let skimmed = catalog.skim(Kind::Workload, object.to_string().as_bytes()).unwrap();
        let [whole, skimmed] = [object, skimmed].map(|object| catalog.record(Kind::Workload, &object).unwrap());
        assert_eq!(whole, skimmed, "{variable}");
    }
}

#[test]
fn a_workload_read_from_text_is_the_same_whatever_was_read_before() {
    let catalog = catalog();
    let nested = |depth| (0..depth).fold(json!(1), |inner, _| json!([inner]));
    let container = |cpu: &str| json!({"name": "c", "env": [{"name": "A"}], "resources": {"requests": {"cpu": cpu}}});
    let sets =
        |cpu: &str| json!([{"name": "main", "count": 2, "template": {"spec": {"containers": [container(cpu)]}}}]);
    let mut parts = vec![sets("1"), sets("2"), sets("much"), sets(&"1".repeat(40_000)), json!(sets("1").to_string())];
    parts.extend([json!(null), json!([]), json!({}), json!(7), nested(125), nested(126), nested(127)]);
    parts.extend([admitted_status()["admission"].take(), json!([{"name": "main", "resources": {"cpu": "2"}}])]);
    for (section, field) in [("spec", "podSets"), ("status", "admission"), ("status", "resourceRequests")] {
        for part in parts.iter().chain(&parts) {
            let mut object =
                stored(json!({"spec": {"queueName": "q", "podSets": sets("1")}, "status": admitted_status()}));
            object[section][field] = part.clone();
            let text = object.to_string().into_bytes();
            let expected = catalog.record(Kind::Workload, &parse_object(&text).unwrap()).unwrap();
            assert_eq!(catalog.read(Kind::Workload, &text).unwrap().1, expected, "{field}: {part}");
        }
    }
}

#[test]
fn a_byte_that_is_not_text_does_not_hide_a_node_or_a_pod() {
    let clean = stored(json!({"metadata": {"managedFields": "~"}})).to_string();
    let text: Vec<u8> = clean.bytes().map(|byte| if byte == b'~' { 0xff } else { byte }).collect();
    for kind in [Kind::Node, Kind::Pod] {
        assert_eq!(catalog().read(kind, &text).unwrap(), catalog().read(kind, clean.as_bytes()).unwrap());
    }
}

#[test]
fn our_finalizer_is_told_from_others() {
    let (ours, theirs) = ("kueue.x-k8s.io/resource-in-use", "example.org/keep");
    for (finalizers, expected) in [
        (Value::Null, (false, false)),
        (json!([ours]), (true, false)),
        (json!([theirs]), (false, true)),
        (json!([theirs, ours]), (true, true)),
        (json!(["kueue.x-k8s.io/managed"]), (false, true)),
    ] {
        let meta = read(Kind::Workload, &stored(json!({"metadata": {"finalizers": finalizers}}))).meta;
        assert_eq!((meta.has_finalizer, meta.has_other_finalizers), expected, "{finalizers}");
    }
}
