//! The nodes of a flavor that has a topology: so many blocks of so many racks of so many nodes.

use serde_json::Value;

use super::Node;
use crate::annotations;
use crate::object::{items, text};

const HOSTNAME: &str = "kubernetes.io/hostname";

/// Splits `whole`, the one node that the flavor would have without a topology, as the flavor's annotations say.
pub fn lay_out(whole: &Node, flavor: &Value, topology: &Value) -> Result<Vec<Node>, String> {
    let levels = items(&topology["spec"]["levels"]).iter().map(|level| text(&level["nodeLabel"]));
    let levels: Vec<_> = levels.filter(|label| *label != HOSTNAME).collect();
    let counts = annotations::layout(flavor)?.unwrap_or_else(|| vec![1; levels.len() + 1]);
    if counts.len() != levels.len() + 1 {
        let parts: Vec<_> = levels.iter().map(|label| noun(label)).chain(["node"]).collect();
        return Err(format!("its layout needs one number for each of: {}", parts.join(", ")));
    }
    let total: usize = counts.iter().product();
    let sample = whole.share(total, annotations::node_size(flavor)?)?;
    let node = |index: usize| {
        let mut domains = 1;
        let labels = levels.iter().zip(&counts).map(|(label, count)| {
            domains *= count;
            let initial = noun(label).chars().next().unwrap_or('d');
            ((*label).to_owned(), format!("{initial}{}", numbered(index / (total / domains), domains)))
        });
        sample.placed(&numbered(index, total), labels)
    };
    Ok((0..total).map(node).collect())
}

/// `rack` for `cloud.provider.com/topology-rack`.
fn noun(label: &str) -> &str {
    label.rsplit(['/', '-', '.', '_']).next().unwrap_or(label)
}

/// From 1, and padded so that names sort as their numbers do.
fn numbered(index: usize, of: usize) -> String {
    format!("{:0width$}", index + 1, width = of.to_string().len())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn nodes(annotations: Value, levels: &[&str]) -> Result<Vec<Node>, String> {
        let flavor = json!({"metadata": {"name": "a", "annotations": annotations}, "spec": {"nodeLabels": {"p": "a"}}});
        let resources = json!([{"name": "example.org/gpu", "nominalQuota": 23}, {"name": "cpu", "nominalQuota": 96}]);
        let queue = json!({"spec": {"resourceGroups": [{"flavors": [{"name": "a", "resources": resources}]}]}});
        let levels: Value = levels.iter().map(|label| json!({"nodeLabel": label})).collect();
        lay_out(&Node::for_flavor(&flavor, [queue].iter()), &flavor, &json!({"spec": {"levels": levels}}))
    }

    const LEVELS: [&str; 3] = ["example.org/topology-block", "rack", HOSTNAME];

    #[test]
    fn nodes_fill_racks_and_racks_fill_blocks_and_they_share_the_quota() {
        for levels in [&LEVELS[..], &LEVELS[..2]] {
            let nodes = nodes(json!({"sandbox.kuota.dev/layout": "2x2x3"}), levels).unwrap();
            let place = |index: usize| {
                let labels = &nodes[index].object()["metadata"]["labels"];
                [LEVELS[0], LEVELS[1], HOSTNAME, "p"].map(|label| text(&labels[label])).join(" ")
            };
            assert_eq!(nodes.len(), 12);
            let expected = ["b1 r1 a-node-01 a", "b1 r2 a-node-04 a", "b2 r3 a-node-09 a", "b2 r4 a-node-12 a"];
            assert_eq!([0, 3, 8, 11].map(place), expected);
            let allocatable = &nodes[0].status("")["status"]["allocatable"];
            assert_eq!([&allocatable["example.org/gpu"], &allocatable["cpu"]], ["2", "8"]);
        }
    }

    #[test]
    fn a_stated_size_beats_the_share() {
        let nodes = nodes(json!({"sandbox.kuota.dev/node-size": "example.org/gpu=8, memory=1Gi"}), &LEVELS).unwrap();
        let [node] = &nodes[..] else { panic!("{nodes:?}") };
        let allocatable = &node.status("")["status"]["allocatable"];
        assert_eq!([&allocatable["example.org/gpu"], &allocatable["memory"], &allocatable["cpu"]], ["8", "1Gi", "96"]);
    }

    #[test]
    fn bad_layouts_are_told_apart() {
        for (key, value, problem) in [
            ("layout", "2x2", "its layout needs one number for each of: block, rack, node"),
            ("layout", "2x0x2", "is not like 2x4x8"),
            ("layout", "99999999999x99999999999x9", "more than 1024 nodes"),
            ("node-size", "cpu", "is not like cpu=8,memory=32Gi"),
            ("node-size", "cpu=lots", "\"lots\" is no amount of cpu"),
        ] {
            let message = nodes(json!({format!("sandbox.kuota.dev/{key}"): value}), &LEVELS).unwrap_err();
            assert!(message.contains(problem), "{message}");
        }
    }
}
