//! Flavors with a topology, their nodes, and the jobs that ask for a placement.

use crate::{IN_MAIN, ONE_CPU, cluster_queue, expect, job, object, quota};

fn racks(mark: &str) -> String {
    [
        object("Topology", "hall", "\nspec: {levels: [{nodeLabel: rack}, {nodeLabel: kubernetes.io/hostname}]}"),
        object("ResourceFlavor", "racked", &format!("\nspec: {{nodeLabels: {{pool: a}}, topologyName: hall}}{mark}")),
        cluster_queue("racks", &quota("cpu", "nominalQuota: 20").replace("spot", "racked")),
        object("LocalQueue", "racks", "\nspec: {clusterQueue: racks}"),
    ]
    .concat()
}

fn node(name: &str, labels: &str) -> String {
    format!(
        "---\n{{apiVersion: v1, kind: Node, metadata: {{name: {name}, labels: {{{labels}}}}}, status: {{allocatable: {{cpu: 3}}}}}}\n"
    )
}

/// `annotations` are those of its pods, and `marks` go on its queue and on them.
fn gang(pods: u32, annotations: &str, [on_queue, on_pods]: [&str; 2]) -> String {
    let annotations = annotations.replace("K/", "kueue.x-k8s.io/podset-");
    job(&(IN_MAIN.replace("main", "racks") + on_queue), [&format!("parallelism: {pods}"), "", ONE_CPU])
        .replace("  template:\n", &format!("  template:\n    metadata: {{annotations: {{{annotations}}}}}{on_pods}\n"))
}

#[test]
fn a_gang_is_judged_by_the_nodes_if_there_are_any() {
    let nodes = node("a1", "pool: a, rack: a") + &node("a2", "pool: a, rack: a") + &node("b1", "pool: a, rack: b");
    for (pods, request, nodes, mark) in [
        (6, "K/required-topology: rack", &nodes[..], ""),
        (7, "K/required-topology: rack", &nodes, " #! never-fits room for 7 pods; rack a has room for 6"),
        (7, "K/preferred-topology: rack", &nodes, ""),
        (7, "K/required-topology: rack", "", ""),
        (21, "K/required-topology: rack", "", " #! never-fits needs 21 cpu"),
        (2, "K/required-topology: row", "", " #! never-fits the level row, which the topology of racked lacks"),
    ] {
        expect(&[&racks(""), nodes, &gang(pods, request, [mark, ""])].concat());
    }
}

#[test]
fn contradictory_annotations_are_refused() {
    let request = "K/required-topology: rack, K/preferred-topology: rack";
    expect(&(racks("") + &gang(2, request, ["", " #! invalid-value"])));
}

#[test]
fn nodes_without_a_level_are_named() {
    let nodes = node("a1", "pool: a, rack: a") + &node("x", "pool: a") + &node("x2", "pool: a") + &node("z", "pool: b");
    let mark =
        " #! unplaceable-nodes node x has no label rack of Topology hall, so no pod is placed on it; 1 more node";
    expect(&(racks(mark) + &nodes));
}
