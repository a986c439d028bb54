//! Reads the objects that occur in traces.

use kuota_engine::*;
use serde_json::Value;

/// Empty if absent.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Empty if absent.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn name(value: &Value) -> Name {
    text(value).into()
}

fn entries(value: &Value) -> impl Iterator<Item = (Name, &Value)> {
    value.as_object().into_iter().flatten().map(|(key, value)| (key.as_str().into(), value))
}

fn labels(value: &Value) -> Labels {
    entries(value).map(|(key, value)| (key, name(value))).collect()
}

fn number<T: TryFrom<i64>>(value: &Value) -> Option<T> {
    value.as_i64()?.try_into().ok()
}

fn thousandths(quantity: &Value) -> i128 {
    let quantity = text(quantity);
    let (digits, suffix) = quantity.split_at(quantity.find(char::is_alphabetic).unwrap_or(quantity.len()));
    let scale = match suffix {
        "m" => 1,
        "" => 1000,
        "Mi" => 1000 << 20,
        "Gi" => 1000 << 30,
        "G" => 1_000_000_000_000,
        _ => panic!("a trace holds the quantity {quantity}"),
    };
    digits.parse::<i128>().expect("a whole number") * scale
}

fn units(resource: &str, quantity: &Value) -> i128 {
    thousandths(quantity) / if resource == "cpu" { 1 } else { 1000 }
}

fn weight(spec: &Value) -> f64 {
    spec["fairSharing"].get("weight").map_or(1.0, |weight| thousandths(weight) as f64 / 1000.0)
}

pub fn policy(config: &Value) -> Policy {
    let strategy = |name| match text(name) {
        "LessThanInitialShare" => FairSharingStrategy::LessThanInitialShare,
        _ => FairSharingStrategy::LessThanOrEqualToFinalShare,
    };
    let strategies =
        config.get("fairSharing").map(|it| items(&it["preemptionStrategies"]).iter().map(strategy).collect());
    Policy { fair_sharing: strategies, ..Policy::default() }
}

fn taint(it: &Value) -> Taint {
    Taint { key: name(&it["key"]), value: name(&it["value"]), effect: name(&it["effect"]) }
}

pub fn flavor(spec: &Value) -> FlavorSpec {
    let topology = spec.get("topologyName").map(name);
    let taints = items(&spec["nodeTaints"]).iter().map(taint).collect();
    FlavorSpec { node_labels: labels(&spec["nodeLabels"]), taints, tolerations: Vec::new(), topology }
}

fn amounts(quantities: &Value) -> Amounts {
    let mut amounts: Amounts =
        entries(quantities).map(|(name, it)| (name.clone(), Amount::request(units(&name, it)))).collect();
    amounts.sort();
    amounts
}

pub fn node(object: &Value) -> NodeSpec {
    let (status, taints) = (&object["status"], items(&object["spec"]["taints"]).iter().map(taint).collect());
    let is_ready = status["conditions"][0]["status"] == "True";
    NodeSpec::new(labels(&object["metadata"]["labels"]), taints, amounts(&status["allocatable"]), is_ready)
}

pub fn levels(spec: &Value) -> Vec<Name> {
    items(&spec["levels"]).iter().map(|level| name(&level["nodeLabel"])).collect()
}

fn topology_request(request: &Value) -> TopologyRequest {
    let span = match (request.get("required"), request.get("preferred")) {
        (Some(level), _) => Span::Required(name(level)),
        (_, Some(level)) => Span::Preferred(name(level)),
        _ => Span::Unconstrained,
    };
    let slicing = |level: &Value, size| Some(Slicing { level: name(level), size: number(size)? });
    let layers = items(&request["podsetSliceRequiredTopologyConstraints"]).iter();
    let layers = layers.filter_map(|layer| slicing(&layer["topology"], &layer["size"]));
    let single = slicing(&request["podSetSliceRequiredTopology"], &request["podSetSliceSize"]);
    TopologyRequest { span, slices: layers.chain(single).collect() }
}

fn resource_groups(spec: &Value) -> Vec<ResourceGroup> {
    let quota = |it: &Value| {
        let amount = |quantity| Amount::quota(units(text(&it["name"]), quantity));
        let limit = |key| it.get(key).map_or(Limit::Unlimited, |quantity| Limit::AtMost(amount(quantity)));
        ResourceQuota {
            resource: name(&it["name"]),
            nominal: amount(&it["nominalQuota"]),
            borrowing_limit: limit("borrowingLimit"),
            lending_limit: limit("lendingLimit"),
        }
    };
    let flavor = |it: &Value| FlavorQuotas {
        flavor: name(&it["name"]),
        quotas: items(&it["resources"]).iter().map(quota).collect(),
    };
    let group = |it: &Value| ResourceGroup {
        resources: items(&it["coveredResources"]).iter().map(name).collect(),
        flavors: items(&it["flavors"]).iter().map(flavor).collect(),
    };
    items(&spec["resourceGroups"]).iter().map(group).collect()
}

pub fn cohort(spec: &Value) -> CohortSpec {
    CohortSpec {
        parent: spec.get("parentName").map(name),
        resource_groups: resource_groups(spec),
        weight: weight(spec),
    }
}

pub fn queue(spec: &Value) -> QueueSpec {
    let victims = |key| match text(&spec["preemption"][key]) {
        "LowerPriority" => Victims::LowerPriority,
        "LowerOrNewerEqualPriority" => Victims::LowerOrNewerEqualPriority,
        "Any" => Victims::Any,
        _ => Victims::Never,
    };
    let borrowing = &spec["preemption"]["borrowWithinCohort"];
    let borrow_within_cohort = match text(&borrowing["policy"]) {
        "LowerPriority" => {
            BorrowWithinCohort::LowerPriority { max_priority: number(&borrowing["maxPriorityThreshold"]) }
        }
        _ => BorrowWithinCohort::Never,
    };
    let search = |key, default| match text(&spec["flavorFungibility"][key]) {
        "MayStopSearch" => FlavorSearch::MayStop,
        "TryNextFlavor" => FlavorSearch::TryNext,
        _ => default,
    };
    QueueSpec {
        cohort: spec.get("cohortName").map(name),
        resource_groups: resource_groups(spec),
        strategy: match text(&spec["queueingStrategy"]) {
            "StrictFIFO" => QueueingStrategy::StrictFifo,
            _ => QueueingStrategy::BestEffortFifo,
        },
        namespace_selector: Some(Selector::default()),
        fungibility: Fungibility {
            when_can_borrow: search("whenCanBorrow", FlavorSearch::MayStop),
            when_can_preempt: search("whenCanPreempt", FlavorSearch::TryNext),
            preference: match text(&spec["flavorFungibility"]["preference"]) {
                "PreemptionOverBorrowing" => FlavorPreference::PreemptionOverBorrowing,
                _ => FlavorPreference::BorrowingOverPreemption,
            },
        },
        preemption: PreemptionPolicy {
            within_queue: victims("withinClusterQueue"),
            reclaim_within_cohort: victims("reclaimWithinCohort"),
            borrow_within_cohort,
        },
        weight: weight(spec),
        ..QueueSpec::default()
    }
}

pub fn workload(object: &Value, queue: &str) -> Waiting {
    let pod_set = |it: &Value| {
        let pod = &it["template"]["spec"];
        let requests = amounts(&pod["containers"][0]["resources"]["requests"]);
        let toleration =
            |it: &Value| Toleration { key: name(&it["key"]), operator: name(&it["operator"]), ..Toleration::default() };
        PodSetShape {
            name: name(&it["name"]),
            count: number(&it["count"]).expect("a count"),
            min_count: number(&it["minCount"]),
            requests,
            constraints: NodeConstraints {
                node_selector: labels(&pod["nodeSelector"]),
                affinity: Vec::new(),
                tolerations: items(&pod["tolerations"]).iter().map(toleration).collect(),
            },
            group: it["topologyRequest"].get("podSetGroupName").map(name),
            topology: it.get("topologyRequest").map(topology_request),
            on_node: None,
        }
    };
    let spec = &object["spec"];
    let standing = Standing {
        time_limit: Default::default(),
        queue: queue.into(),
        namespace: name(&object["metadata"]["namespace"]),
        local_queue: name(&spec["queueName"]),
        priority: number(&spec["priority"]).expect("a priority"),
        queued_at: Timestamp::default(),
    };
    let pod_sets = items(&spec["podSets"]).iter().map(pod_set).collect();
    Waiting { standing, shape: Shared::new(Shape { pod_sets, ..Shape::default() }) }
}
