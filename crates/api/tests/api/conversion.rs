use kuota_api::conversion::{ConversionError, convert, review};
use kuota_api::keys::annotation::CONVERSION;
use kuota_api::v1beta1::API_VERSION as OLD;
use kuota_api::v1beta2::API_VERSION as NEW;
use kuota_api::validation::validate_status_untouched;
use serde_json::{Value, json};

use crate::{patched, yaml};

const PLACEMENT: &str = "/status/admission/podSetAssignments/0/topologyAssignment";

fn object(version: &str, kind: &str, body: &str) -> Value {
    patched(&json!({ "apiVersion": version, "kind": kind, "metadata": { "name": "a" } }), body)
}

fn converted(object: &Value, version: &str) -> Value {
    convert(object.clone(), version).expect("it converts")
}

fn placed(version: &str, placement: &str) -> Value {
    let assignment = format!("{{name: main, topologyAssignment: {{levels: [hall, rack], {placement}}}}}");
    object(version, "Workload", &format!("status: {{admission: {{podSetAssignments: [{assignment}]}}}}"))
}

fn two_slices() -> Value {
    placed(
        NEW,
        "slices: [{domainCount: 2, podCounts: {individual: [3, 1]},
                   valuesPerLevel: [{universal: east},
                                    {individual: {prefix: rack-, roots: ['1', '20'], suffix: -top}}]},
                  {domainCount: 1, podCounts: {universal: 1},
                   valuesPerLevel: [{universal: west}, {universal: spare}]}]",
    )
}

fn gated() -> Value {
    object(
        NEW,
        "Workload",
        "{spec: {preemptionGates: [{name: g}], podSets: [{name: main, topologyRequest:
                   {podsetSliceRequiredTopologyConstraints: [{topology: rack, size: 2}]}}]},
          status: {preemptionGates: [{name: g, position: Closed, lastTransitionTime: '2030-01-01T00:00:00Z'}]}}",
    )
}

fn edit_annotation(object: &Value, from: &str, to: &str) -> Value {
    let mut object = object.clone();
    let annotation = &mut object["metadata"]["annotations"][CONVERSION];
    assert!(annotation.as_str().is_some_and(|text| text.contains(from)), "{annotation}");
    *annotation = json!(annotation.as_str().map(|text| text.replace(from, to)));
    object
}

#[test]
fn renamed_fields_cross_both_ways_without_an_annotation() {
    for (kind, old, new) in [
        ("ClusterQueue", "spec: {cohort: a, other: 1000m}", "spec: {cohortName: a, other: 1000m}"),
        ("Cohort", "spec: {parentName: a}", "spec: {parentName: a}"),
        ("LocalQueue", "status: {flavorUsage: [{name: a}]}", "status: {flavorsUsage: [{name: a}]}"),
        (
            "MultiKueueCluster",
            "spec: {kubeConfig: {location: a}}",
            "spec: {clusterSource: {kubeConfig: {location: a}}}",
        ),
        (
            "MultiKueueCluster",
            "spec: {kubeConfig: {location: '', locationType: Secret}, clusterProfileRef: {name: a}}",
            "spec: {clusterSource: {clusterProfileRef: {name: a}}}",
        ),
        (
            "Workload",
            "spec: {priorityClassName: a, priorityClassSource: scheduling.k8s.io/priorityclass}",
            "spec: {priorityClassRef: {group: scheduling.k8s.io, kind: PriorityClass, name: a}}",
        ),
        (
            "Workload",
            "spec: {priorityClassName: a, priorityClassSource: kueue.x-k8s.io/workloadpriorityclass}",
            "spec: {priorityClassRef: {group: kueue.x-k8s.io, kind: WorkloadPriorityClass, name: a}}",
        ),
        (
            "Workload",
            "status: {accumulatedPastExexcutionTimeSeconds: 5}",
            "status: {accumulatedPastExecutionTimeSeconds: 5}",
        ),
    ] {
        let (old, new) = (object(OLD, kind, old), object(NEW, kind, new));
        assert_eq!(converted(&old, NEW), new);
        assert_eq!(converted(&new, OLD), old);
    }
}

#[test]
fn old_spellings_are_normalised_and_dead_fields_dropped() {
    for (kind, old, new) in [
        (
            "ClusterQueue",
            "spec: {admissionChecks: [a, b, a], flavorFungibility: {whenCanBorrow: Borrow, whenCanPreempt: Preempt}}",
            "spec: {admissionChecksStrategy: {admissionChecks: [{name: a}, {name: b}]},
                    flavorFungibility: {whenCanBorrow: MayStopSearch, whenCanPreempt: MayStopSearch}}",
        ),
        ("ClusterQueue", "status: {pendingWorkloadsStatus: {}}", "status: {}"),
        ("Cohort", "status: {fairSharing: {admissionFairSharingStatus: {}}}", "status: {fairSharing: {}}"),
        ("LocalQueue", "status: {flavors: []}", "status: {}"),
        ("AdmissionCheck", "spec: {retryDelayMinutes: 15}", "spec: {}"),
        ("Workload", "spec: {priorityClassName: a, priorityClassSource: ''}", "spec: {}"),
    ] {
        assert_eq!(converted(&object(OLD, kind, old), NEW), object(NEW, kind, new));
    }
}

#[test]
fn newer_fields_survive_an_edit_in_v1beta1() {
    let queue =
        object(NEW, "ClusterQueue", "spec: {concurrentAdmissionPolicy: {migration: {mode: RetainFirstAdmission}}}");
    let config = object(NEW, "MultiKueueConfig", "spec: {quotaManagement: Automated}");
    for stored in [gated(), two_slices(), queue, config] {
        let edit = "metadata: {annotations: {mine: a}}";
        assert_eq!(converted(&patched(&converted(&stored, OLD), edit), NEW), patched(&stored, edit));
    }
}

#[test]
fn slices_are_listed_and_what_the_client_changes_wins() {
    let mut view = converted(&two_slices(), OLD);
    let domains = "[{values: [east, rack-1-top], count: 3}, {values: [east, rack-20-top], count: 1}, \
        {values: [west, spare], count: 1}]";
    assert_eq!(view.pointer(PLACEMENT).unwrap()["domains"], yaml(domains));
    view.pointer_mut(PLACEMENT).unwrap()["domains"][1]["values"][0] = json!("north");
    assert_eq!(converted(&converted(&view, NEW), OLD)["status"], view["status"]);

    let mut view = converted(&gated(), OLD);
    view["spec"]["podSets"][0]["topologyRequest"] = yaml("{podSetSliceRequiredTopology: hall, podSetSliceSize: 4}");
    assert_eq!(converted(&view, NEW)["spec"]["podSets"], view["spec"]["podSets"]);
}

#[test]
fn the_annotation_cannot_store_what_the_schema_refuses() {
    let view = converted(&gated(), OLD);
    for (from, to, pointer) in [
        ("\"size\":2", "\"size\":0", "/spec/podSets/0/topologyRequest/podsetSliceRequiredTopologyConstraints"),
        ("Closed", "Ajar", "/status/preemptionGates"),
        ("[{\"name\":\"g\"}]", "[{\"name\":\"g\"},{\"name\":\"g\"}]", "/spec/preemptionGates"),
        ("[{\"name\":\"g\"}]", "7", "/spec/preemptionGates"),
    ] {
        let stored = converted(&edit_annotation(&view, from, to), NEW);
        assert!(gated().pointer(pointer).is_some());
        assert_eq!((stored.pointer(pointer), stored.pointer("/metadata/annotations")), (None, None));
    }
}

#[test]
fn the_annotation_cannot_change_the_status() {
    let view = converted(&gated(), OLD);
    let refusal = |view: &Value| validate_status_untouched("Workload", &converted(view, NEW), &gated());
    assert_eq!(refusal(&view), None);
    assert_eq!(refusal(&patched(&view, "metadata: {annotations: null}")), None);
    let forged = edit_annotation(&view, "Closed", "Open");
    assert_eq!(refusal(&forged).unwrap().path.as_str(), "metadata.annotations[kuota.dev/conversion]");
    // The API server drops the status of a new object.
    assert_eq!(converted(&patched(&forged, "status: null"), NEW).get("status"), None);

    let mut planted = gated();
    planted["metadata"] = forged["metadata"].clone();
    assert_eq!(converted(&planted, OLD), view);
}

#[test]
fn annotations_stay_within_their_limit() {
    let mut stored = two_slices();
    stored["spec"] = yaml("preemptionGates: [{name: g}]");
    for (room, expected) in [(100, json!(r#"{"preemptionGates":[{"name":"g"}]}"#)), (10, Value::Null)] {
        stored["metadata"]["annotations"] = json!({ "a": "b".repeat((256 << 10) - room) });
        assert_eq!(converted(&stored, OLD)["metadata"]["annotations"][CONVERSION], expected);
    }
}

#[test]
fn malformed_and_oversized_assignments_are_errors() {
    let slice = |count: i32, values: &str| {
        let levels = format!("[{{universal: a}}, {values}]");
        placed(
            NEW,
            &format!("slices: [{{domainCount: {count}, podCounts: {{universal: 1}}, valuesPerLevel: {levels}}}]"),
        )
    };
    for (object, version, words) in [
        (slice(i32::MAX, "{universal: b}"), OLD, "at most 150000"),
        (slice(2, "{individual: {roots: [a]}}"), OLD, "domainCount"),
        (placed(OLD, "domains: [{values: [a], count: 1}]"), NEW, "one value for each"),
        (placed(OLD, &format!("domains: [{{values: [a, {}], count: 1}}]", "b".repeat(200))), NEW, "63"),
    ] {
        let error = convert(object, version).unwrap_err().to_string();
        assert!(error.contains("podSetAssignments[0].topologyAssignment") && error.contains(words), "{error}");
    }
}

#[test]
fn unknown_versions_and_kinds_are_errors() {
    assert_eq!(convert(gated(), "v1"), Err(ConversionError::UnknownVersion("v1".into())));
    assert_eq!(convert(json!([]), NEW), Err(ConversionError::UnknownVersion(String::new())));
    assert_eq!(convert(object(OLD, "Job", "{}"), NEW), Err(ConversionError::UnknownKind("Job".into())));
    assert_eq!(convert(gated(), NEW), Ok(gated()));
}

#[test]
fn deep_templates_and_managed_fields_do_not_fail_a_review() {
    let deep = "[".repeat(200) + &"]".repeat(200);
    let mut workload = gated();
    workload["spec"]["podSets"][0]["template"] = json!("DEEP");
    for (from, to) in [(NEW, OLD), (OLD, NEW)] {
        let objects = [converted(&workload, from), object(from, "LocalQueue", "{}")];
        let objects = objects.map(|object| patched(&object, "metadata: {managedFields: DEEP}"));
        let request = json!({"request": {"uid": "1", "desiredAPIVersion": to, "objects": objects}});
        let reply = review(&request.to_string().replace("\"DEEP\"", &deep)).unwrap().replace(&deep, "\"DEEP\"");
        let expected = json!([converted(&workload, to), object(to, "LocalQueue", "{}")]);
        assert_eq!(serde_json::from_str::<Value>(&reply).unwrap()["response"]["convertedObjects"], expected);
    }
}

#[test]
fn a_text_that_is_no_review_is_told_why() {
    let problem = |text| review(text).unwrap_err().to_string();
    assert!(problem("{\"request\": {\n]").contains("line 2"));
    assert!(problem(r#"{"request": {"uid": "1", "objects": []}}"#).contains("desiredAPIVersion"));
}

#[test]
fn an_empty_cohort_is_none() {
    let queue = object(OLD, "ClusterQueue", "spec: {cohort: '', queueingStrategy: StrictFIFO}");
    assert_eq!(converted(&queue, NEW)["spec"], json!({"queueingStrategy": "StrictFIFO"}));
}
