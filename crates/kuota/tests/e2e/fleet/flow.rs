//! What goes out to a worker and what comes back, while nothing fails.

use serde_json::json;

use super::rig::Fleet;
use super::rig::Worker::{East, West};
use super::team::{Job, ORIGIN, check, yaml};
use crate::frameworks::condition;
use crate::overview::{data, kuota};
use crate::scenario::mismatch;
use crate::steps::TEMPLATE;

pub async fn a_job_waits_with_reasons_and_goes_where_room_comes_first(fleet: &Fleet) {
    let team = fleet.team("flow").settle(&[]).await.submit().await;
    team.expect(check("Pending", "^east: keeps it waiting: .*cpu.*\nwest: keeps it waiting: .*cpu")).await;
    team.expect(json!({"status": {"nominatedClusterNames": ["east", "west"], "clusterName": null}})).await;
    team.has_no_job_in(East).await;
    let shows = async |command: &str, pattern| {
        let answer = data(&fleet.manager, command).await;
        assert_eq!(mismatch(&pattern, &answer), None, "{answer:#}");
    };
    let says = async |command: &str, texts: &[&str]| {
        let output = kuota(&fleet.manager, command).await.output;
        assert!(texts.iter().all(|text| output.contains(text)), "{texts:?} are not all in {output}");
    };
    let (explain, top) = ("explain job/job -n flow", "top flow");
    let workers = ["east", "west"].map(|name| json!({"name": name, "message": format!("~^{name} keeps it waiting: ")}));
    shows(explain, json!({"state": "QuotaReserved", "dispatch": {"check": "workers", "workers": workers}})).await;
    shows(top, json!({"items": [{"seekingWorkers": [{"job": {"name": "set"}, "reasons": ["~^west keeps it"]}]}]}))
        .await;
    says(explain, &["has quota, and awaits a worker", "east keeps it waiting"]).await;
    says(top, &["AWAITS A WORKER", "west keeps it waiting"]).await;

    team.set_room(West, true).await;
    team.runs_only_in(West).await;
    shows(explain, json!({"message": "is admitted in the worker west", "dispatch": {"cluster": "west"}})).await;
    let worker = json!({"name": "west", "admittedWorkloads": 3});
    shows(top, json!({"items": [{"workers": [worker], "seekingWorkers": null}]})).await;
    team.finish_in(West).await;
    team.was_never_evicted().await;
    says(explain, &["has finished in the worker west: Succeeded"]).await;
}

pub async fn deactivation_eviction_and_deletion_reach_the_worker(fleet: &Fleet) {
    let team = fleet.team("stops").settle(&[East]).await.submit().await;
    team.runs_only_in(East).await;
    let activate =
        |is_active: bool| team.each(|job| json!({"patch": job.workload(), "with": {"spec": {"active": is_active}}}));
    team.at_home(activate(false)).await;
    team.expect(json!({"status": {"admission": null, "clusterName": null}})).await;
    // The quota is given back only once nothing runs.
    team.abroad(East, json!([{"expect": {"kind": "Pod"}, "count": 0, "within": 0}])).await;
    team.has_left(East).await;

    team.at_home(activate(true)).await;
    team.runs_only_in(East).await;
    let stop = |policy| json!([{"patch": {"kind": "ClusterQueue", "name": "stops"}, "with": {"spec": {"stopPolicy": policy}}}]);
    team.at_home(stop("HoldAndDrain")).await;
    team.expect(condition("QuotaReserved", "False")).await;
    team.has_left(East).await;
    team.at_home(stop("None")).await;
    team.runs_only_in(East).await;
    team.finish_in(East).await;

    let team = fleet.team("deleted").settle(&[West]).await.submit().await;
    team.runs_only_in(West).await;
    team.at_home(team.each(|job| json!({"delete": job.target()}))).await;
    team.has_no_job_in(West).await;
    // A group waits for its pods to be replaced, here as in any queue.
    team.at_home(json!([{"delete": Job::Group.workload()}])).await;
    team.has_left(West).await;
    team.at_home(json!([{"expect": {"kind": "Workload"}, "count": 0}, {"expect": {"kind": "Pod"}, "count": 0}])).await;
}

pub async fn a_job_that_its_worker_evicts_goes_to_another(fleet: &Fleet) {
    let team = fleet.team("moved").settle(&[East]).await.submit().await;
    team.runs_only_in(East).await;
    team.set_room(West, true).await;
    let (first, succeeded) = (json!({"kind": "Pod", "name": "group-0"}), json!({"status": {"phase": "Succeeded"}}));
    team.abroad(East, json!([{"patch": first, "status": succeeded}])).await;
    team.at_home(json!([{"expect": first, "match": succeeded}])).await;
    team.abroad(East, yaml("- {patch: {kind: ClusterQueue, name: moved}, with: {spec: {stopPolicy: HoldAndDrain}}}"))
        .await;
    team.runs_only_in(West).await;
    team.finish_in(West).await;
}

pub async fn a_new_priority_reaches_the_copies(fleet: &Fleet) {
    let (team, class) = (fleet.team("ranked").only(&[Job::Batch]).settle(&[]).await, "WorkloadPriorityClass");
    let mut job = Job::Batch.objects().remove(0);
    job["metadata"]["labels"] = json!({"kueue.x-k8s.io/queue-name": "main", "kueue.x-k8s.io/priority-class": "rising"});
    team.at_home(json!([{"create": [{"kind": class, "metadata": {"name": "rising"}, "value": 1}, job]}])).await;
    team.expect_in(West, json!({"spec": {"priority": 1}})).await;
    team.at_home(json!([{"patch": {"kind": class, "name": "rising"}, "with": {"value": 7}}])).await;
    team.expect_in(West, json!({"metadata": {"generation": 2}, "spec": {"priority": 7}})).await;
}

pub async fn only_this_managers_strays_are_collected(fleet: &Fleet) {
    let team = fleet.team("strays").settle(&[]).await;
    let objects = [("theirs", "another"), ("ours", "multikueue")].map(|(name, origin)| {
        let (metadata, template) = (json!({"name": name, "labels": {ORIGIN: origin}}), yaml(TEMPLATE));
        [
            json!({"kind": "Workload", "metadata": metadata, "spec": {"podSets": [{"template": template}]}}),
            json!({"kind": "Job", "metadata": metadata, "spec": {"suspend": true, "template": template}}),
        ]
    });
    let left =
        |kind| json!({"expect": {"kind": kind}, "count": 1, "match": {"metadata": {"name": "theirs"}}, "stays": 1});
    team.abroad(West, json!([{"create": objects.concat()}, left("Workload"), left("Job")])).await;
}

pub async fn a_second_name_for_a_worker_disturbs_nothing(fleet: &Fleet) {
    let source = json!({"clusterSource": {"kubeConfig": {"locationType": "Secret", "location": "east"}}});
    let (alias, team) = (json!({"kind": "MultiKueueCluster", "name": "alias"}), fleet.team("alias"));
    team.settle(&[East]).await.submit().await.runs_only_in(East).await;
    let creation = json!({"create": [{"kind": "MultiKueueCluster", "metadata": {"name": "alias"}, "spec": source}]});
    let connection = json!({"expect": alias, "match": condition("Active", "True"), "stays": 1});
    // Made anew at once, it is connected anew.
    team.at_home(json!([creation, connection, {"delete": alias}, creation, connection])).await;
    team.finish_in(East).await;
    team.was_never_evicted().await;
    team.at_home(json!([{"delete": alias}])).await;
}

pub async fn unsafe_kubeconfigs_are_refused_with_the_reason(fleet: &Fleet) {
    let (team, sound) = (fleet.team("default"), fleet.kubeconfig(East, "multikueue").await);
    let source = json!({"clusterSource": {"kubeConfig": {"locationType": "Secret", "location": "doubtful"}}});
    let parameters = json!({"apiGroup": "kueue.x-k8s.io", "kind": "MultiKueueConfig", "name": "doubtful"});
    let objects = [
        ("MultiKueueCluster", source),
        ("MultiKueueConfig", json!({"clusters": ["doubtful"]})),
        ("AdmissionCheck", json!({"controllerName": "kueue.x-k8s.io/multikueue", "parameters": parameters})),
    ];
    let says = |kind: &str, reason: &str, message: &str| {
        let active = json!({"type": "Active", "reason": reason, "message": format!("~{message}")});
        json!({"expect": {"kind": kind, "name": "doubtful"}, "match": {"status": {"conditions": [active]}}})
    };
    let objects = objects.map(|(kind, spec)| json!({"kind": kind, "metadata": {"name": "doubtful"}, "spec": spec}));
    let unusable = says("AdmissionCheck", "NoUsableClusters", "not connected: doubtful");
    team.at_home(json!([{"create": objects}, says("MultiKueueCluster", "BadKubeConfig", "does not exist"), unusable]))
        .await;

    let witness = fleet.manager.folder().join("plugin-ran");
    let plugin = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "touch", "args": [witness]});
    for (holder, key, value) in [
        ("/users/0/user", "exec", plugin),
        ("/users/0/user", "tokenFile", json!(fleet.manager.folder().join("tokens.csv"))),
        ("/clusters/0/cluster", "insecure-skip-tls-verify", true.into()),
    ] {
        let mut kubeconfig = sound.clone();
        kubeconfig.pointer_mut(holder).expect("a kubeconfig")[key] = value;
        fleet.store_kubeconfig("doubtful", &kubeconfig).await;
        team.at_home(json!([says("MultiKueueCluster", "InsecureKubeConfig", key)])).await;
    }
    assert!(!witness.exists());
    let deletion = json!({"delete": {"kind": "MultiKueueConfig", "name": "doubtful"}});
    team.at_home(json!([deletion, says("AdmissionCheck", "BadConfig", "doubtful does not exist")])).await;
}
