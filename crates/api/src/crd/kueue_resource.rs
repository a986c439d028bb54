//! The definition of the `Kueue` resource. It checks each field alone; how fields go together is checked when they are
//! read, and reported in the status.

use serde_json::{Value, json};

use super::parts::{choice, conditions, generation, integer, list, object, text, time};
use crate::config::kueue_resource::{FRAMEWORKS, GROUP, NAME};

/// The definition of `kueues.kueue.openshift.io`, which is not among [`definitions`](super::definitions).
pub fn kueue_resource_definition() -> Value {
    let mut schema = object(
        "Kuota's settings. Edits take effect without a restart.",
        json!({
            "apiVersion": text("The API group and version of the object."),
            "kind": text("The kind of the object."),
            "metadata": {"type": "object"},
            "spec": spec(),
            "status": status(),
        }),
        &["spec"],
    );
    schema["x-kubernetes-validations"] =
        json!([{"rule": format!("self.metadata.name == '{NAME}'"), "message": format!("the name must be {NAME}")}]);
    let condition = |name: &str| json!({"name": name, "type": "string", "jsonPath": format!(".status.conditions[?(@.type=='{name}')].status")});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("kueues.{GROUP}")},
        "spec": {
            "group": GROUP,
            "scope": "Cluster",
            "names": {"kind": "Kueue", "listKind": "KueueList", "singular": "kueue", "plural": "kueues"},
            "versions": [{
                "name": "v1",
                "served": true,
                "storage": true,
                "subresources": {"status": {}},
                "additionalPrinterColumns": [
                    condition("InForce"),
                    condition("Degraded"),
                    {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
                ],
                "schema": {"openAPIV3Schema": schema},
            }],
        },
    })
}

fn spec() -> Value {
    const UNUSED: &str = "Accepted, and without effect.";
    let levels = ["", "Normal", "Debug", "Trace", "TraceAll"];
    let anything = json!({"type": "object", "description": UNUSED, "nullable": true, "x-kubernetes-preserve-unknown-fields": true});
    let policy = "QueueName, the default, queues the jobs that name a queue. None holds the others too.";
    let preemption = "Classical, the default, preempts by priority. FairSharing preempts by share of borrowed quota.";
    let config = json!({
        "integrations": integrations(),
        "workloadManagement": object(
            "Which jobs must be queued, in the namespaces labelled kueue.openshift.io/managed=true.",
            json!({"labelPolicy": choice(policy, &["", "QueueName", "None"])}),
            &[],
        ),
        "gangScheduling": gang_scheduling(),
        "preemption": object(
            "How workloads take quota from each other.",
            json!({"preemptionPolicy": choice(preemption, &["", "Classical", "FairSharing"])}),
            &[],
        ),
        "admissionFairSharing": admission_fair_sharing(),
        "resources": object("How requests become quota.", json!({"deviceClassMappings": device_class_mappings()}), &[]),
        "multiKueue": object(
            "Dispatch to other clusters.",
            json!({"externalFrameworks": external_frameworks("Further kinds to dispatch.")}),
            &[],
        ),
    });
    let fields = json!({
        "config": object("What is queued, and how.", config, &[]),
        "logLevel": choice("How much Kuota logs. Normal leaves it to the command line.", &levels),
        "managementState": choice(UNUSED, &["", "Managed", "Unmanaged", "Force", "Removed"]),
        "operatorLogLevel": choice(UNUSED, &levels),
        "observedConfig": anything,
        "unsupportedConfigOverrides": anything,
    });
    object("The settings that are asked for.", fields, &["config"])
}

fn integrations() -> Value {
    let framework = choice("A kind of job.", &FRAMEWORKS.map(|(name, _)| name));
    let label = object("A label.", json!({"key": text("Its key.")}), &["key"]);
    let fields = json!({
        "frameworks": list("The kinds to queue. The default is BatchJob alone.", framework, FRAMEWORKS.len()),
        "externalFrameworks": external_frameworks("Kinds whose Workloads another controller makes."),
        "labelKeysToCopy": list("Labels that a Workload copies from its job.", label, 64),
    });
    object("The kinds of job that are managed.", fields, &[])
}

fn external_frameworks(description: &str) -> Value {
    let fields =
        json!({"group": text("Its API group."), "resource": text("Its plural name."), "version": text("Its version.")});
    list(description, object("A kind.", fields, &["group", "resource", "version"]), 32)
}

fn gang_scheduling() -> Value {
    let requeuing = json!({
        "timeReference": choice("Eviction, the default, sends it to the back. Creation keeps its place.", &["", "Eviction", "Creation"]),
        "retryLimit": integer("Retries before it is deactivated. The default is no limit.", 1, 200),
        "backoffBaseSeconds": integer("The first wait, which doubles with each retry. The default is 60.", 30, 3600),
        "backoffMaxSeconds": integer("The longest wait. The default is 3600.", 30, 7200),
    });
    let by_workload = json!({
        "admission": choice("Sequential admits nothing while an admitted workload is not ready.", &["", "Parallel", "Sequential"]),
        "timeoutSeconds": integer("Time for all pods to become ready. The default is 1800.", 30, 86_400),
        "recoveryTimeoutSeconds": integer("Time for a pod to become ready again. The default is timeoutSeconds, and 0 is for ever.", 0, 86_400),
        "requeuingStrategy": object("How a workload that ran out of time queues again.", requeuing, &[]),
    });
    let policy =
        "ByWorkloadDefaults, the default, allows 30 minutes, None a year, and ByWorkload what byWorkload says.";
    let fields = json!({
        "policy": choice(policy, &["", "ByWorkloadDefaults", "ByWorkload", "None"]),
        "byWorkload": object("Required with policy ByWorkload, and otherwise not allowed.", by_workload, &[]),
    });
    object("Evicts a workload whose pods do not all become ready.", fields, &[])
}

fn admission_fair_sharing() -> Value {
    let weight = json!({"name": text("The resource."), "weight": text("A number of zero or more, in quotes.")});
    let custom = json!({
        "usageHalfLifeTimeSeconds": integer("The time in which past usage halves.", 1, 31_536_000),
        "usageSamplingIntervalSeconds": integer("How often usage is sampled. The default is 300.", 1, 3600),
        "resourceWeights": list("A resource that is not listed weighs 1.", object("A weight.", weight, &["name", "weight"]), 16),
    });
    let fields = json!({
        "configuration": choice("Default halves past usage in 30 minutes.", &["Default", "Custom"]),
        "custom": object("Required with configuration Custom, and otherwise not allowed.", custom, &["usageHalfLifeTimeSeconds"]),
    });
    object("Orders workloads by the past usage of their LocalQueues. Off when absent.", fields, &["configuration"])
}

fn device_class_mappings() -> Value {
    let cel = object("The selector.", json!({"expression": text("At most 1024 characters.")}), &["expression"]);
    let selector = json!({"type": choice("The language.", &["CEL"]), "cel": cel});
    let counter = json!({
        "name": text("The counter."),
        "driver": text("The driver that publishes the devices."),
        "deviceSelector": object("The devices that count.", selector, &["type", "cel"]),
    });
    let source = json!({
        "type": choice("What is charged.", &["Counter"]),
        "counter": object("What a device consumes of a counter.", counter, &["name", "driver", "deviceSelector"]),
    });
    let mapping = json!({
        "name": text("The resource that is charged."),
        "deviceClassNames": list("Classes that are in no other mapping.", text("A DeviceClass."), 8),
        "sources": list("Without one, devices are charged by number.", object("A source.", source, &["type", "counter"]), 1),
    });
    list("Charges devices to resources.", object("A mapping.", mapping, &["name", "deviceClassNames"]), 16)
}

fn status() -> Value {
    let fields = json!({
        "conditions": conditions("Whether the spec is in force, and if not, why.", "Available, InForce or Degraded."),
        "observedGeneration": generation(),
        "sparesJobsCreatedUntil": time("Jobs created up to this time that run without a Workload are left to finish."),
    });
    object("What Kuota has made of the spec.", fields, &[])
}
