//! The annotations by which a manifest steers the sandbox.

use std::time::Duration;

use serde_json::Value;

use crate::duration::parse_duration;
use crate::object::entries;

const PREFIX: &str = "sandbox.kuota.dev/";
/// On a pod or its template: how long it runs.
const RUN_FOR: &str = "sandbox.kuota.dev/run-for";
/// On a pod or its template: the code with which its containers exit.
const EXIT_CODE: &str = "sandbox.kuota.dev/exit-code";
/// On an object in a manifest: how long after the others it is created.
const SUBMIT_AFTER: &str = "sandbox.kuota.dev/submit-after";
/// On a ResourceFlavor with a topology: how many domains each level has within the one above, and then how many nodes.
const LAYOUT: &str = "sandbox.kuota.dev/layout";
/// On such a flavor: what each of its nodes has.
const NODE_SIZE: &str = "sandbox.kuota.dev/node-size";
const MAX_NODES: usize = 1024;

pub fn run_for(pod: &Value) -> Result<Option<Duration>, String> {
    read(pod, RUN_FOR, parse_duration)
}

pub fn exit_code(pod: &Value) -> Result<Option<u8>, String> {
    read(pod, EXIT_CODE, |text| text.trim().parse().map_err(|_| format!("{text:?} is not a number from 0 to 255")))
}

pub fn submit_after(object: &Value) -> Result<Option<Duration>, String> {
    read(object, SUBMIT_AFTER, parse_duration)
}

pub fn layout(flavor: &Value) -> Result<Option<Vec<usize>>, String> {
    read(flavor, LAYOUT, |text| {
        let counts = text.split('x').map(|count| count.trim().parse().ok().filter(|count| *count > 0));
        let counts: Vec<usize> = counts.collect::<Option<_>>().ok_or_else(|| format!("{text:?} is not like 2x4x8"))?;
        if counts.iter().fold(1, |total: usize, count| total.saturating_mul(*count)) > MAX_NODES {
            return Err(format!("{text} makes more than {MAX_NODES} nodes"));
        }
        Ok(counts)
    })
}

/// Pairs of a resource and its amount, as written.
pub fn node_size(flavor: &Value) -> Result<Vec<(String, String)>, String> {
    let pairs = read(flavor, NODE_SIZE, |text| {
        let pairs = text.split(',').map(|pair| pair.split_once('='));
        let pairs = pairs.map(|pair| pair.map(|(name, amount)| (name.trim().to_owned(), amount.trim().to_owned())));
        pairs.collect::<Option<_>>().ok_or_else(|| format!("{text:?} is not like cpu=8,memory=32Gi"))
    });
    pairs.map(Option::unwrap_or_default)
}

/// Refuses annotations of ours that are misspelt, malformed or where they would do nothing.
pub fn check(object: &Value) -> Result<(), String> {
    check_level(object, true, object["kind"] == "Pod")
}

fn check_level(value: &Value, is_top: bool, is_pod: bool) -> Result<(), String> {
    for (key, _) in entries(&value["metadata"]["annotations"]).filter(|(key, _)| key.starts_with(PREFIX)) {
        match key.as_str() {
            RUN_FOR | EXIT_CODE if !is_pod => return Err(format!("annotation {key} belongs on the pod template")),
            SUBMIT_AFTER if !is_top => return Err(format!("annotation {key} belongs on the object, not its template")),
            LAYOUT | NODE_SIZE if value["kind"] != "ResourceFlavor" || value["spec"]["topologyName"].is_null() => {
                return Err(format!("annotation {key} belongs on a ResourceFlavor that has a topologyName"));
            }
            RUN_FOR | EXIT_CODE | SUBMIT_AFTER | LAYOUT | NODE_SIZE => {}
            _ if value["kind"] == "ResourceFlavor" => {
                return Err(format!("unknown annotation {key}: use {LAYOUT}, {NODE_SIZE} or {SUBMIT_AFTER}"));
            }
            _ => return Err(format!("unknown annotation {key}: use {RUN_FOR}, {EXIT_CODE} or {SUBMIT_AFTER}")),
        }
    }
    run_for(value).and(exit_code(value)).and(layout(value)).and(node_size(value))?;
    let mut children = entries(value).map(|(_, child)| child).chain(crate::object::items(value));
    children.try_for_each(|child| check_level(child, false, child["spec"]["containers"].is_array()))
}

fn read<T>(object: &Value, key: &str, parse: impl Fn(&str) -> Result<T, String>) -> Result<Option<T>, String> {
    match &object["metadata"]["annotations"][key] {
        Value::Null => Ok(None),
        Value::String(text) => parse(text).map(Some).map_err(|problem| format!("annotation {key}: {problem}")),
        other => Err(format!("annotation {key} must be a string: write \"{other}\" with the quotes")),
    }
}
