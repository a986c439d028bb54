//! The definition of `QueuePolicy`. Its schema and rules refuse every invalid one, so it needs no webhook.

use serde_json::{Value, json};

use super::parts::{choice, conditions, integer, list, object, text};
use crate::queue_policy::{GROUP, KIND, LONGEST_WAIT_SECONDS, PLURAL};

const LONGEST_RUN_SECONDS: u32 = i32::MAX.unsigned_abs();
const LABEL_KEY: &str = r"^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$";

/// The definition of `queuepolicies.kuota.dev`, which is not among [`definitions`](super::definitions).
pub fn queue_policy_definition() -> Value {
    let fields = json!({
        "apiVersion": text("The API group and version of the object."),
        "kind": text("The kind of the object."),
        "metadata": {"type": "object"},
        "spec": spec(),
        "status": status(),
    });
    let schema = object("Minimum run times, backfill, time limits and budgets for ClusterQueues.", fields, &["spec"]);
    let column = |name: &str, field: &str| json!({"name": name, "type": "string", "jsonPath": format!(".status.conditions[?(@.type=='Active')].{field}")});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{PLURAL}.{GROUP}")},
        "spec": {
            "group": GROUP,
            "scope": "Cluster",
            "names": {"kind": KIND, "listKind": "QueuePolicyList", "singular": "queuepolicy", "plural": PLURAL},
            "versions": [{
                "name": "v1alpha1",
                "served": true,
                "storage": true,
                "subresources": {"status": {}},
                "additionalPrinterColumns": [
                    column("Active", "status"),
                    column("Message", "message"),
                    {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
                ],
                "schema": {"openAPIV3Schema": schema},
            }],
        },
    })
}

fn spec() -> Value {
    let wait = |description| integer(description, 0, LONGEST_WAIT_SECONDS);
    let minimum = json!({
        "withinQueueSeconds": wait("How long a run is safe from the workloads of its own ClusterQueue."),
        "reclaimSeconds": wait("How long a run is safe from the workloads of other ClusterQueues."),
    });
    let backfill = json!({"reserveAfterSeconds": wait("How long a workload waits before it may get a reservation.")});
    let mut name = matching(text("A ClusterQueue."), "^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$");
    name["maxLength"] = 253.into();
    let fields = json!({
        "clusterQueues": list("The ClusterQueues that it applies to, by name.", name, 256),
        "clusterQueueSelector": selector(),
        "minimumRunTime": object("Keeps a workload from being preempted until it has run this long.", minimum, &[]),
        "backfill": object(
            "Gives the first in line a reservation, which others pass only if they cannot delay it. Replaces queueingStrategy.",
            backfill,
            &["reserveAfterSeconds"],
        ),
        "executionTime": execution_time(),
        "budget": budget(),
    });
    ruled(
        object("Which ClusterQueues it applies to, and what it adds to them.", fields, &[]),
        "(has(self.clusterQueues) && size(self.clusterQueues) > 0) || has(self.clusterQueueSelector)",
        (".clusterQueues", "name some ClusterQueues, or set clusterQueueSelector"),
    )
}

fn selector() -> Value {
    let expression = json!({
        "key": matching(text("The label."), LABEL_KEY),
        "operator": choice("How it is compared.", &["In", "NotIn", "Exists", "DoesNotExist"]),
        "values": list("For In and NotIn.", text("A value."), 64),
    });
    let expression = ruled(
        object("A requirement.", expression, &["key", "operator"]),
        "(self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) && size(self.values) > 0)",
        (".values", "In and NotIn need values, and the other operators take none"),
    );
    let fields = json!({
        "matchLabels": {"type": "object", "description": "Labels that must all match.", "additionalProperties": {"type": "string"}},
        "matchExpressions": list("Requirements that must all hold.", expression, 64),
    });
    object("Further ClusterQueues, by label. An empty selector selects all.", fields, &[])
}

fn execution_time() -> Value {
    let limit = |description| integer(description, 1, LONGEST_RUN_SECONDS);
    let fields = json!({
        "defaultSeconds": limit("The limit of each run of a workload that has none. Without it, maximumSeconds."),
        "maximumSeconds": limit("A workload that may run longer than this is not admitted."),
    });
    ruled(
        object("Bounds the maximum execution time of workloads.", fields, &[]),
        "!has(self.defaultSeconds) || !has(self.maximumSeconds) || self.defaultSeconds <= self.maximumSeconds",
        (".defaultSeconds", "must not be above maximumSeconds"),
    )
}

fn budget() -> Value {
    let quantity = json!({
        "x-kubernetes-int-or-string": true,
        "anyOf": [{"type": "integer"}, {"type": "string"}],
        "minimum": 0,
        "maxLength": 32,
        "pattern": r"^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE])?$",
    });
    let when_spent = "With Wait, the default, new work waits for the next period. With Preemptible it yields first.";
    let fields = json!({
        "period": choice("Of the calendar, in UTC. A week begins on Monday.", &["Day", "Week", "Month"]),
        "hours": {
            "type": "object",
            "description": "By resource, what each LocalQueue may hold times for how many hours.",
            "additionalProperties": quantity,
            "minProperties": 1,
            "maxProperties": 16,
        },
        "whenSpent": choice(when_spent, &["Wait", "Preemptible"]),
    });
    object("Resource-hours for each LocalQueue.", fields, &["period", "hours"])
}

fn status() -> Value {
    let all = |description: &str, items: Value| json!({"type": "array", "description": description, "items": items});
    let overruled = json!({"clusterQueue": text("The ClusterQueue."), "by": text("The policy that governs it.")});
    let overruled = object("A ClusterQueue.", overruled, &["clusterQueue", "by"]);
    let fields = json!({
        "conditions": conditions("Whether it governs any ClusterQueue.", "Active."),
        "clusterQueues": all("The ClusterQueues that it governs.", text("A ClusterQueue.")),
        "overruled": all("Those that it selects, and another policy governs.", overruled),
    });
    object("Where the policy is in force.", fields, &[])
}

fn matching(mut schema: Value, pattern: &str) -> Value {
    schema["pattern"] = pattern.into();
    schema
}

fn ruled(mut schema: Value, rule: &str, (field, message): (&str, &str)) -> Value {
    schema["x-kubernetes-validations"] = json!([{"rule": rule, "fieldPath": field, "message": message}]);
    schema
}
