//! Jobs that are placed on nodes.

use crate::desk::Desk;

/// Two racks of three nodes with 8 GPUs each.
const CLUSTER: &str = include_str!("../../../../examples/racks/cluster.yaml");
const GANGS: &str = "name,queue,submit,duration,pods,gpu,Required topology,Preferred topology
a,main,0,100,2,8,rack,
b,main,1,200,2,8,example.org/rack,
c,main,2,100,2,8,Rack,
";

fn starts(cluster: &str, log: &str) -> Vec<String> {
    let events =
        Desk::with(&[("cluster.yaml", cluster), ("log.csv", log)]).events("-f cluster.yaml --jobs log.csv", "started");
    events.iter().map(|event| event.split(' ').take(2).collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn a_gang_waits_for_a_rack_although_the_quota_is_there() {
    assert_eq!(starts(CLUSTER, GANGS), ["0 a", "1 b", "100 c"]);
    assert_eq!(starts(CLUSTER, &GANGS.replace("Rack,", ",rack")), ["0 a", "1 b", "2 c"]);
    assert_eq!(starts(&CLUSTER.replace("2x3", "3x2"), GANGS), ["0 a", "1 b", "2 c"]);
}

#[test]
fn queues_of_different_cohorts_share_the_nodes() {
    let queues = &CLUSTER[CLUSTER.find("---\napiVersion: kueue.x-k8s.io/v1beta2\nkind: ClusterQueue").unwrap()..];
    // The nodes are sized to hold the quota of both.
    let side =
        queues.replace("training", "tuning").replace("name: main", "name: side").replace("Quota: 48", "Quota: 16");
    let cluster = CLUSTER.replace("Quota: 48", "Quota: 32") + &side;
    assert_eq!(starts(&cluster, &GANGS.replace("c,main", "c,side")), ["0 a", "1 b", "100 c"]);
}

#[test]
fn nodes_may_be_listed_and_without_any_only_quota_decides() {
    let bare = CLUSTER.replace("  annotations:\n    sandbox.kuota.dev/layout: 2x3\n", "");
    let node = "---\n{apiVersion: v1, kind: Node, metadata: {name: big, labels: {pool: gpu, example.org/rack: r}}, \
        status: {capacity: {nvidia.com/gpu: 16}}}\n";
    assert_eq!(starts(&(bare.clone() + node), GANGS), ["0 a", "100 b", "300 c"]);
    assert_eq!(starts(&bare, GANGS), ["0 a", "1 b", "2 c"]);
    let report = Desk::with(&[("cluster.yaml", &bare), ("log.csv", GANGS)]).run("-f cluster.yaml --jobs log.csv");
    assert_eq!(report.warnings, ["no node of the flavor gpu is known, so only quota decides there"]);
}

#[test]
fn a_gang_too_large_for_any_rack_is_told_so_and_other_racks_can_be_compared() {
    let log = "name,duration,pods,gpu,required_topology\nlarge,60,4,8,rack\n";
    let desk = Desk::with(&[("log.csv", log), ("wide.yaml", &CLUSTER.replace("2x3", "1x6"))]);
    let report = desk.run("-f examples/racks/cluster.yaml --jobs log.csv --compare wide.yaml");
    let reason = &report.runs[0].stuck[0].reason;
    assert!(reason.contains("no rack of gpu has room for 4 pods; rack r1 has room for 3"), "{reason}");
    assert_eq!(report.runs[1].total.finished, 1);
}

#[test]
fn contradictions_are_refused_with_their_place() {
    let desk = Desk::with(&[
        ("both.csv", &GANGS.replace("Rack,", "rack,rack")),
        ("flat.yaml", &CLUSTER.replace("2x3", "'6'")),
    ]);
    let refusal = desk.try_run("-f examples/racks --jobs both.csv").unwrap_err();
    assert_eq!(refusal, "both.csv:4: the job has both a required and a preferred topology");
    let refusal = desk.try_run("-f flat.yaml").unwrap_err();
    assert!(
        refusal.starts_with("flat.yaml:11") && refusal.ends_with("one number for each of: rack, node"),
        "{refusal}"
    );
}
