//! Random objects, drawn from the CRDs' schemas so that a new field is covered as soon as it is declared.

use kuota_api::conversion::{convert, review};
use kuota_api::v1beta1::API_VERSION as OLD;
use kuota_api::v1beta2::API_VERSION as NEW;
use kuota_api::{crd, defaults, v1beta1, v1beta2, validation};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, from_value, json};

const SEEDS: u64 = 150;

struct Generator(ChaCha8Rng);

impl Generator {
    fn object(seed: u64, definition: &Value, api_version: &str) -> Value {
        let mut object = Self(ChaCha8Rng::seed_from_u64(seed)).value("", schema(definition, api_version));
        object["apiVersion"] = json!(api_version);
        object["kind"] = definition["spec"]["names"]["kind"].clone();
        object["metadata"] = json!({ "name": "a" });
        object
    }

    fn pick(&mut self, choices: &[Value]) -> Value {
        choices[self.0.random_range(0..choices.len())].clone()
    }

    fn name(&mut self) -> String {
        format!("n{}", self.0.random::<u32>())
    }

    /// Short text from few letters, so that values often share their ends.
    fn fragment(&mut self) -> String {
        (0..self.0.random_range(0..3)).map(|_| ['a', 'é', 'è'][self.0.random_range(0..3)]).collect()
    }

    fn value(&mut self, field: &str, schema: &Value) -> Value {
        // These have CEL rules that tie their fields together.
        match field {
            "priorityClassRef" => {
                return self.pick(&[
                    json!({ "group": "kueue.x-k8s.io", "kind": "WorkloadPriorityClass", "name": "a" }),
                    json!({ "group": "scheduling.k8s.io", "kind": "PriorityClass", "name": "b" }),
                ]);
            }
            "clusterSource" => {
                let source = if self.0.random() { "kubeConfig" } else { "clusterProfileRef" };
                return json!({ source: self.value(source, &schema["properties"][source]) });
            }
            "topologyAssignment" => return self.placement(schema["properties"].get("slices").is_some()),
            _ => {}
        }
        if let Some(choices) = schema["enum"].as_array() {
            return self.pick(choices);
        }
        match schema["type"].as_str() {
            None => self.pick(&[json!(2), json!("1000m"), json!("1.5Gi"), json!("-1e3")]),
            Some("boolean") => json!(self.0.random::<bool>()),
            Some("integer") => json!(self.0.random_range(1..10)),
            Some("string") if schema["format"] == "date-time" => json!("2030-01-01T00:00:00Z"),
            Some("string") => json!(self.name()),
            Some("array") => (0..self.0.random_range(1..3)).map(|_| self.value("", &schema["items"])).collect(),
            _ => {
                let mut object = json!({});
                for (name, child) in schema["properties"].as_object().into_iter().flatten() {
                    let required = schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
                    if required || child.get("default").is_some() || self.0.random_ratio(3, 4) {
                        object[name] = self.value(name, child);
                    }
                }
                if let Some(values) = schema.get("additionalProperties") {
                    object[self.name()] = self.value("", values);
                }
                object
            }
        }
    }

    fn placement(&mut self, packed: bool) -> Value {
        let runs = 0..self.0.random_range(0..4);
        if packed {
            return json!({ "levels": ["a", "b"], "slices": runs.map(|_| self.slice()).collect::<Value>() });
        }
        let domain = |_| json!({ "values": [self.fragment(), self.fragment()], "count": self.0.random_range(1..3) });
        json!({ "levels": ["a", "b"], "domains": runs.map(domain).collect::<Value>() })
    }

    fn slice(&mut self) -> Value {
        let count = self.0.random_range(1..4);
        let levels = [(); 2].map(|()| {
            let mut values = json!({ "roots": (0..count).map(|_| self.fragment()).collect::<Value>() });
            for (affix, text) in [("prefix", self.fragment()), ("suffix", self.fragment())] {
                if !text.is_empty() {
                    values[affix] = json!(text);
                }
            }
            if self.0.random() { json!({ "individual": values }) } else { json!({ "universal": self.fragment() }) }
        });
        let counts: Value = (0..count).map(|_| self.0.random_range(1..3)).collect();
        let pod_counts = self.pick(&[json!({ "universal": 2 }), json!({ "individual": counts })]);
        json!({ "domainCount": count, "valuesPerLevel": levels, "podCounts": pod_counts })
    }
}

fn schema<'a>(definition: &'a Value, api_version: &str) -> &'a Value {
    &definition["spec"]["versions"][usize::from(api_version == NEW)]["schema"]["openAPIV3Schema"]
}

/// Converts an object, and fails if the API server would prune anything from the result.
fn converted(definition: &Value, object: &Value, api_version: &str) -> Value {
    fn assert_known(value: &Value, schema: &Value) {
        value.as_array().into_iter().flatten().for_each(|item| assert_known(item, &schema["items"]));
        if let (Some(fields), Some(known)) = (value.as_object(), schema.get("properties")) {
            for (name, value) in fields {
                assert!(known.get(name).is_some(), "{name} is not in the schema");
                assert_known(value, &known[name]);
            }
        }
    }
    let result = convert(object.clone(), api_version).expect("it converts");
    assert_known(&result, schema(definition, api_version));
    result
}

#[test]
fn a_stored_object_comes_back_from_v1beta1_unchanged() {
    for definition in crd::definitions() {
        for seed in 0..SEEDS {
            let stored = Generator::object(seed, &definition, NEW);
            assert_eq!(converted(&definition, &converted(&definition, &stored, OLD), NEW), stored, "seed {seed}");
        }
    }
}

fn assert_text_converts_alike(object: &Value, api_version: &str) {
    let mut sent = object.clone();
    if let Some(metadata) = sent.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.insert("managedFields".to_owned(), json!([{"manager": "a"}]));
    }
    let request = json!({"request": {"uid": "1", "desiredAPIVersion": api_version, "objects": [sent]}});
    let expected = convert(object.clone(), api_version);
    // A Workload in a long review is taken apart in another way.
    let padding = "x".repeat(if object["kind"] == "Workload" { 64 << 10 } else { 0 });
    for text in [request.to_string(), format!(r#"{{"padding": "{padding}", "request": {:#}}}"#, request["request"])] {
        let response =
            serde_json::from_str::<Value>(&review(&text).expect("a review")).expect("JSON")["response"].take();
        assert_eq!(response["convertedObjects"], Value::from_iter(expected.clone()), "{request}");
        assert_eq!(response["result"]["status"], if expected.is_ok() { "Success" } else { "Failure" });
    }
}

#[test]
fn text_is_converted_as_its_object_would_be() {
    for definition in crd::definitions() {
        for (seed, (from, to)) in
            (0..SEEDS).flat_map(|seed| [(seed, (OLD, NEW)), (seed, (NEW, OLD)), (seed, (NEW, NEW))])
        {
            let mut object = Generator::object(seed, &definition, from);
            object["metadata"] = match seed % 3 {
                0 => json!({"name": "a"}),
                1 => json!({"annotations": {"mine": "\"é\""}}),
                _ => json!({"annotations": {"kuota.dev/conversion": "{}"}}),
            };
            assert_text_converts_alike(&object, to);
            // Few Workloads have slice constraints, and those without take a shorter way.
            for set in object.pointer_mut("/spec/podSets").and_then(Value::as_array_mut).into_iter().flatten() {
                set.as_object_mut().unwrap().remove("topologyRequest");
            }
            assert_text_converts_alike(&object, to);
        }
    }
}

#[test]
fn a_v1beta1_object_keeps_its_domains_and_needs_no_annotation() {
    for definition in crd::definitions() {
        for seed in 0..SEEDS {
            let written = Generator::object(seed, &definition, OLD);
            let read = converted(&definition, &converted(&definition, &written, NEW), OLD);
            assert_eq!(read["status"]["admission"], written["status"]["admission"], "seed {seed}");
            assert_eq!(read["metadata"], written["metadata"], "seed {seed}");
        }
    }
}

#[test]
fn more_domains_than_one_slice_holds_are_split() {
    let domains: Value = (0..100_001).map(|index| json!({ "values": [format!("n{index}")], "count": 1 })).collect();
    let mut workload = json!({ "apiVersion": OLD, "kind": "Workload" });
    workload["status"]["admission"]["podSetAssignments"] = json!([{ "topologyAssignment": { "levels": ["a"] } }]);
    workload["status"]["admission"]["podSetAssignments"][0]["topologyAssignment"]["domains"] = domains;
    let stored = convert(workload, NEW).unwrap();
    let slices = &stored["status"]["admission"]["podSetAssignments"][0]["topologyAssignment"]["slices"];
    assert_eq!((&slices[0]["domainCount"], &slices[1]["domainCount"]), (&json!(100_000), &json!(1)));
}

#[test]
fn whatever_the_schema_describes_decodes_and_encodes() {
    macro_rules! check {
        ($($kind:ident),+) => {
            let mut definitions = crd::definitions().into_iter();
            $(
                let definition = definitions.next().unwrap();
                for seed in 0..20 {
                    let old: v1beta1::$kind = from_value(Generator::object(seed, &definition, OLD)).unwrap();
                    assert_eq!(old, from_value(json!(old)).unwrap());
                    let new: v1beta2::$kind = from_value(Generator::object(seed, &definition, NEW)).unwrap();
                    assert_eq!(new, from_value(json!(new)).unwrap());
                    assert_eq!(json!(new)["kind"], definition["spec"]["names"]["kind"]);
                }
            )+
        };
    }
    check!(
        AdmissionCheck,
        ClusterQueue,
        Cohort,
        LocalQueue,
        MultiKueueCluster,
        MultiKueueConfig,
        ProvisioningRequestConfig,
        ResourceFlavor,
        Topology,
        WorkloadPriorityClass,
        Workload
    );
}

#[test]
fn a_value_of_the_wrong_type_never_causes_a_panic() {
    fn damage(value: &mut Value, random: &mut Generator) {
        match value {
            _ if random.0.random_ratio(1, 15) => {
                *value = random.pick(&[json!(null), json!(-1), json!("a"), json!([]), json!({}), json!([[1e300]])]);
            }
            Value::Array(items) => items.iter_mut().for_each(|item| damage(item, random)),
            Value::Object(fields) => fields.values_mut().for_each(|field| damage(field, random)),
            _ => {}
        }
    }
    let (mut refused, mut unconverted) = (0, 0);
    for definition in crd::definitions().iter().filter(|definition| crd::needs_conversion_webhook(definition)) {
        let kind = definition["spec"]["names"]["kind"].as_str().unwrap();
        for (seed, (from, to)) in (0..SEEDS).zip([(OLD, NEW), (NEW, OLD)].into_iter().cycle()) {
            let old = Generator::object(seed, definition, from);
            let mut new = old.clone();
            damage(&mut new, &mut Generator(ChaCha8Rng::seed_from_u64(seed)));
            defaults::apply(kind, &mut new);
            refused +=
                validation::validate(kind, &new, Some(&old)).len() + validation::validate(kind, &old, Some(&new)).len();
            assert_text_converts_alike(&new, to);
            unconverted += usize::from(convert(new, to).is_err());
        }
    }
    assert!(refused > 0 && unconverted > 0, "the damage must reach the error paths");
}
