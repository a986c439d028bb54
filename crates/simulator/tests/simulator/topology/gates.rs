//! Which pod goes where.

use kuota_engine::{HOSTNAME, Name, Shared};
use kuota_lifecycle::record::{Arrangement, Body, Kind, LivePod, PodPhase, PodSet, PodSetSize, Workload, gate};
use kuota_lifecycle::{Action, Outcome};
use kuota_simulator::cluster::nodes::INDEX;
use kuota_simulator::cluster::objects::labels;

use super::hall;
use crate::scene::Scene;

/// Four gated pods for `a1=1 a2=2 a3=1`.
fn gang() -> Scene {
    let mut scene = hall(&[("a1", 1), ("a2", 2), ("a3", 1)]);
    scene.submit_gang("job", 4);
    scene.create_pods("job");
    scene
}

fn indexes(pairs: &[(&str, u32)]) -> Shared<Vec<(Name, u32)>> {
    Shared::new(pairs.iter().map(|(label, index)| (Name::from(*label), *index)).collect())
}

#[test]
fn pods_go_by_rank_and_those_without_a_usable_one_fill_what_is_left() {
    let cases: [([Option<u32>; 4], i32, &str); 6] = [
        ([3, 0, 2, 1].map(Some), 0, "a3 a1 a2 a2"),
        ([4, 1, 3, 2].map(Some), 1, "a3 a1 a2 a2"),
        ([None; 4], 0, "a1 a2 a2 a3"),
        ([None, Some(0), None, Some(1)], 0, "a2 a1 a3 a2"),
        ([3, 3, 0, 1].map(Some), 0, "a3 a2 a1 a2"),
        ([u32::MAX, 1, 3, 2].map(Some), 2, "a2 a3 a2 a1"),
    ];
    for (ranks, offset, hosts) in cases {
        let mut scene = gang();
        for (at, rank) in ranks.into_iter().enumerate() {
            let own = indexes(rank.map(|rank| (INDEX, rank)).as_slice());
            scene.edit_post("job", at, |post| (post.indexes, post.index_offset) = (own, Some(offset)));
        }
        scene.settle();
        assert_eq!(scene.hosts("job"), hosts, "{ranks:?}");
    }
}

#[test]
fn sub_groups_follow_one_another() {
    let mut scene = hall(&[("a1", 1), ("a2", 1), ("a3", 1), ("a4", 1)]);
    let ranked =
        Arrangement { index_label: Some(INDEX.into()), sub_groups: Some(("job".into(), 2)), ..Default::default() };
    scene.submit_with("job", 4, |_, pods| pods.arrangement = Some(Shared::new(ranked)));
    scene.create_pods("job");
    for (at, (job, index)) in [(1, 0), (0, 1), (1, 1), (0, 0)].into_iter().enumerate() {
        scene.edit_post("job", at, |post| post.indexes = indexes(&[(INDEX, index), ("job", job)]));
    }
    scene.settle();
    assert_eq!(scene.hosts("job"), "a3 a2 a4 a1");
}

#[test]
fn the_workers_of_a_group_count_on_from_their_leader() {
    let mut scene = hall(&[("a1", 1), ("a2", 1), ("a3", 1)]);
    scene.submit_gang("model", 1);
    scene.create_pods("model");
    let (pod_key, _) = scene.live_pods("model").remove(0);
    let mut pod = scene.cluster.record(Kind::Pod, pod_key).unwrap().body.clone();
    let model = scene.workload("model").pod_sets[0].clone();
    scene.finish("model");

    let set = |name: &str, count| PodSet {
        size: PodSetSize { name: name.into(), count, min_count: None },
        group: Some("g".into()),
        ..model.clone()
    };
    let pod_sets = Shared::new(vec![set("workers", 2), set("leader", 1)]);
    scene
        .cluster
        .create_workload("team/group", Workload { queue: Some("main".into()), pod_sets, ..Workload::default() });
    for (name, set, index) in [("team/x", "workers", 2), ("team/y", "workers", 1), ("team/z", "leader", 0)] {
        let Body::LivePod(body) = &mut pod else { panic!("it is a pod") };
        let post = body.post.as_mut().unwrap();
        (post.crew, post.pod_set, post.indexes) = ("group".into(), set.into(), indexes(&[(INDEX, index)]));
        scene.apply(name, pod.clone());
    }
    let host = |name| {
        let (_, pod) = scene.cluster.get::<LivePod>(name).unwrap();
        pod.post.as_ref().unwrap().node_selector[HOSTNAME].to_string()
    };
    assert_eq!(["team/z", "team/y", "team/x"].map(host), ["a1", "a2", "a3"]);
}

#[test]
fn a_replacement_waits_for_the_pod_whose_place_it_takes() {
    let mut scene = gang();
    scene.start_pods("job");
    scene.edit_post("job", 0, |post| post.indexes = indexes(&[(INDEX, 9)]));
    scene.create_pods("job");
    scene.settle();
    assert_eq!(scene.hosts("job").matches('-').count(), 1);
    assert_eq!(
        scene.said("TopologyGated"),
        ["Still gated: every place of its pod set is taken, until another pod ends"]
    );

    let on_a1 = scene.hosts("job").split(' ').position(|host| host == "a1").unwrap();
    scene.edit_pod("job", on_a1, |pod| pod.phase = PodPhase::Failed);
    scene.settle();
    assert_eq!(scene.hosts("job"), "a1 a2 a2 a3");
}

#[test]
fn a_write_with_an_unknown_outcome_keeps_its_place_and_is_sent_again() {
    let mut scene = hall(&[("a1", 1)]);
    scene.submit_gang("job", 1);
    scene.create_pods("job");
    scene.edit_post("job", 0, |post| post.indexes = indexes(&[(INDEX, 7)]));
    let request = scene.run_up_to(|action| matches!(action, Action::UngatePod { .. }));
    scene.reply(&request, Outcome::Unknown);
    // By its rank this one would have the place.
    scene.create_pods("job");
    scene.settle();
    assert_eq!(scene.hosts("job"), "- -");
    scene.wait(1);
    let sent = scene.live_pods("job").into_iter().filter(|(_, post)| post.gates.is_empty());
    assert_eq!(Vec::from_iter(sent.map(|(key, _)| key.name)), [request.target.name]);
}

#[test]
fn a_restart_counts_the_pods_that_were_already_sent() {
    let mut scene = gang();
    scene.edit_post("job", 3, |post| {
        (post.gates, post.node_selector) = (Shared::default(), Shared::new(labels(&[(HOSTNAME, "a1")])))
    });
    scene.restart();
    scene.settle();
    assert_eq!(scene.hosts("job"), "a3 a2 a2 a1");
}

#[test]
fn the_gates_of_others_stay_and_kuotas_own_come_first() {
    let mut scene = gang();
    for (at, other) in [(0, "example.org/gate"), (1, gate::ADMISSION)] {
        scene.edit_post("job", at, |post| post.gates = Shared::new(vec![other.into(), gate::TOPOLOGY.into()]));
    }
    scene.settle();
    let pods = scene.live_pods("job");
    assert_eq!(
        (pods[0].1.gates.as_slice(), pods[0].1.node_selector[HOSTNAME].as_str()),
        (&["example.org/gate".into()][..], "a1")
    );
    assert_eq!(pods[1].1.gates.len(), 2);
}

#[test]
fn a_pod_that_cannot_be_placed_is_told_why() {
    let mut scene = gang();
    scene.edit_post("job", 0, |post| post.node_selector = Shared::new(labels(&[(HOSTNAME, "elsewhere")])));
    scene.edit_post("job", 1, |post| post.pod_set = "other".into());
    scene.settle();
    assert_eq!(scene.hosts("job"), "- - a2 a3");
    let said = scene.said("TopologyGated");
    assert!(said[0].contains("its nodeSelector rules out") && said[1].contains("pod set \"other\""), "{said:?}");
}

#[test]
fn no_pod_of_an_evicted_workload_is_let_through() {
    let mut scene = hall(&[("a1", 2)]);
    scene.submit_gang("job", 2);
    scene.run_pods("job");
    scene.create_pods("job");
    scene.edit_workload("job", |workload| workload.deactivated = true);
    assert!(scene.holds_quota("job"));
    assert_eq!(scene.hosts("job"), "- -");
}
