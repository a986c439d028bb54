//! A flavor with a topology, and the workloads on its nodes.

use kuota_sandbox::KUEUE;
use serde_json::{Value, json};

use crate::objects::{team, workload};
use crate::{Browser, Sandbox};

const RACK: &str = "example.org/rack";
const CELLS: &str = "[...document.querySelectorAll('.cell title')].map(title => title.textContent)";

fn gang(name: &str, pods: u32) -> Value {
    let mut gang = workload("racked", name, 2);
    let set = &mut gang["spec"]["podSets"][0];
    (set["count"], set["topologyRequest"]) = (pods.into(), json!({"required": RACK}));
    gang
}

pub async fn racks_are_drawn_with_their_free_room_and_a_gang_is_told_why_it_waits(
    sandbox: &mut Sandbox,
    browser: &Browser,
) {
    let levels = ["example.org/block", RACK, "kubernetes.io/hostname"].map(|label| json!({"nodeLabel": label}));
    let annotations = json!({"sandbox.kuota.dev/layout": "1x2x2", "sandbox.kuota.dev/node-size": "cpu=4"});
    let mut objects = team("racked", 16);
    objects[1]["spec"]["resourceGroups"][0]["flavors"][0]["name"] = "racked".into();
    objects.extend([
        json!({"apiVersion": KUEUE, "kind": "Topology", "metadata": {"name": "hall"}, "spec": {"levels": levels}}),
        json!({
            "apiVersion": KUEUE,
            "kind": "ResourceFlavor",
            "metadata": {"name": "racked", "annotations": annotations},
            "spec": {"nodeLabels": {"pool": "racked"}, "topologyName": "hall"},
        }),
    ]);
    sandbox.create(&objects).await;
    browser.open_once_there(&sandbox.page("flavors/racked")).await;
    browser.lists(".tile .figures", &["rack r1 8 of 8 free", "rack r2 8 of 8 free"]).await;

    sandbox.create(&[gang("first", 3)]).await;
    browser.lists(".tile .figures", &["rack r1 2 of 8 free", "rack r2 8 of 8 free"]).await;
    sandbox.shell("kubectl cordon racked-node-4").await;
    let states = ["0 of 4 free", "2 of 4 free", "4 of 4 free", "not ready or cordoned"];
    let cells: Vec<_> =
        (1..).zip(states).map(|(number, state)| format!("node racked-node-{number}: {state}")).collect();
    browser.until_value(CELLS, |shown: &Vec<String>| *shown == cells).await;
    browser.shows("#topology", &["block b1 6 of 12 free"]).await;

    sandbox.create(&[gang("second", 3)]).await;
    browser.open_once_there(&sandbox.page("workloads/racked/second")).await;
    browser
        .shows(
            "#explanation",
            &["The quota is there, but no rack of racked has room for 3 pods; rack r2 has room for 2"],
        )
        .await;
    browser.open(&sandbox.page("workloads/racked/first")).await;
    browser.lists(".placement", &["In rack r1: node racked-node-1 (2), node racked-node-2 (1)"]).await;
    sandbox.shell("kubectl delete workloads --all -n racked; kubectl delete clusterqueue racked; kubectl delete resourceflavor racked").await;
}
