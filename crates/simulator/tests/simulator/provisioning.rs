//! The provisioning check.

use kuota_engine::{Name, Shared};
use kuota_lifecycle::record::CheckState::{Pending, Ready};
use kuota_lifecycle::record::ConditionType::{Admitted, Evicted};
use kuota_lifecycle::record::Verdict::{Accepted, BookingExpired, CapacityRevoked, Failed, Provisioned};
use kuota_lifecycle::record::{
    Body, Check, CheckRule, CheckStatus, Condition, Grant, Holder, Kind, MergePolicy, Origin, PodSet, PodSetSize,
    ProvisioningConfig, ProvisioningRequest, ServedCheck, StopPolicy, Verdict, Workload,
};
use kuota_lifecycle::{Action, Outcome, Request};
use kuota_simulator::cluster::objects::{labels, pod};
use kuota_simulator::cluster::{JOB, Key};

use crate::scene::{Scene, key, seconds};

/// The queue `main` is behind the provisioning check `nodes`.
fn provisioned(adjust: impl FnOnce(&mut ProvisioningConfig)) -> Scene {
    let mut scene = Scene::new();
    scene.cluster.provision("nodes");
    scene.configure(adjust);
    scene.edit_queue("main", |queue| queue.checks = vec![rule("nodes")]);
    scene
}

/// With the job `job`, whose request waits for an answer.
fn asking() -> Scene {
    let mut scene = provisioned(|_| {});
    scene.submit("job", 3);
    scene
}

fn own(check: &mut Check) -> &mut ServedCheck {
    check.served.get_or_insert_default()
}

fn rule(check: &str) -> CheckRule {
    CheckRule { check: check.into(), on_flavors: Vec::new() }
}

impl Scene {
    fn configure(&mut self, adjust: impl FnOnce(&mut ProvisioningConfig)) {
        self.cluster.edit("nodes", adjust).expect("it is accepted");
        self.settle();
    }

    /// Their names, with `JOB` for that of the Workload of `job`.
    fn named(&self, kind: Kind) -> Vec<String> {
        let workload = self.cluster.record(JOB, key("job")).map(|_| self.workload_key("job").name);
        let workload = workload.unwrap_or_else(|| "none".into());
        self.cluster.records(kind).map(|record| record.meta.name.replace(workload.as_str(), "JOB")).collect()
    }

    fn asked(&self) -> Vec<String> {
        self.named(Kind::ProvisioningRequest)
    }

    fn only_request(&self) -> (Key, &ProvisioningRequest) {
        let [(meta, request)] = self.cluster.all::<ProvisioningRequest>().collect::<Vec<_>>()[..] else {
            panic!("there is not one request: {:?}", self.asked())
        };
        (meta.into(), request)
    }

    fn rule_on_request(&mut self, verdict: Verdict, message: &str) {
        let (request, _) = self.only_request();
        self.cluster.answer_request(request, verdict, message).expect("it is accepted");
        self.settle();
    }

    fn nodes_check(&self) -> &CheckStatus {
        self.workload("job").status.checks.iter().find(|check| check.name == "nodes").expect("it is listed")
    }

    fn activity(&self) -> Option<(bool, &str, &str)> {
        let said = self.cluster.get::<Check>("nodes")?.1.condition()?;
        Some((said.holds?, &said.reason, &said.message))
    }

    fn told_workload(&self, reason: &str) -> Vec<String> {
        let name = self.workload_key("job").name;
        self.told(&name, reason).into_iter().map(|message| message.replace(name.as_str(), "JOB")).collect()
    }

    fn grants(&self) -> Vec<&Grant> {
        let statuses = self.requests.iter().filter_map(|(request, _)| match &request.action {
            Action::SetWorkloadStatus { wanted, .. } => Some(&wanted.checks),
            _ => None,
        });
        statuses.flatten().filter_map(|check| check.grant.as_deref()).collect()
    }

    /// Sends requests until none is left. `intercept` may end one in its own way, or with `None` let it through.
    fn drive(&mut self, mut intercept: impl FnMut(&Request) -> Option<Outcome>) {
        let now = self.cluster.now;
        self.observe();
        while let Some(request) = self.lifecycle.next_request(now) {
            let outcome = intercept(&request).unwrap_or_else(|| self.cluster.execute(&request));
            self.lifecycle.resolve(request.ticket, outcome, now);
            self.observe();
        }
    }

    /// As `settle`, with a crash after every write.
    fn settle_by_crashes(&mut self) {
        for _ in 0..100 {
            self.restart();
            let now = self.cluster.now;
            let version = self.cluster.version();
            while self.cluster.version() == version {
                self.observe();
                let Some(request) = self.lifecycle.next_request(now) else { return };
                let outcome = self.cluster.execute(&request);
                self.lifecycle.resolve(request.ticket, outcome, now);
            }
        }
        panic!("it never comes to rest");
    }
}

#[test]
fn only_a_job_with_quota_asks_for_nodes_and_it_starts_once_they_are_there() {
    let mut scene = provisioned(|config| config.parameters = labels(&[("tier", "gold")]));
    scene.submit("job", 3);
    scene.submit("next", 3);
    assert_eq!(
        (scene.asked(), scene.named(Kind::PodTemplate)),
        (vec!["JOB-nodes-1".into()], vec!["ppt-JOB-nodes-1-main".into()])
    );
    let (name, request) = scene.only_request();
    assert_eq!(
        (request.class.as_str(), &request.parameters, request.pod_sets[0].1),
        ("bulk", &labels(&[("tier", "gold")]), 3)
    );
    let uid = scene.cluster.record(Kind::ProvisioningRequest, name).unwrap().meta.uid;
    assert!(scene.cluster.all::<Origin>().all(|(_, template)| template.holder == Holder::Request(uid)));

    scene.rule_on_request(Accepted, "ETA: 10 minutes");
    assert_eq!((scene.nodes_check().state, scene.nodes_check().message.as_str()), (Pending, "ETA: 10 minutes"));
    scene.wait(86_400);
    assert!(scene.holds_quota("job") && scene.running().is_empty(), "an accepted request may wait for any time");

    scene.rule_on_request(Provisioned, "3 nodes are up");
    assert_eq!(scene.running(), ["job"]);
    assert_eq!(scene.told_workload("ProvisioningRequestCreated"), ["Created ProvisioningRequest JOB-nodes-1"]);
    assert_eq!(
        scene.told_workload("AdmissionCheckUpdated"),
        ["Admission check nodes went from Pending to Ready: 3 nodes are up"]
    );
}

#[test]
fn a_cluster_without_a_provisioning_check_wants_none_of_its_kinds() {
    let wanted = |scene: &Scene| {
        [Kind::ProvisioningConfig, Kind::ProvisioningRequest, Kind::PodTemplate].map(|kind| scene.lifecycle.wants(kind))
    };
    let mut scene = Scene::new();
    scene.apply("budget", Body::Check(Check { controller: "example.org/checks".into(), ..Check::default() }));
    assert_eq!(wanted(&scene), [false; 3]);
    assert_eq!(wanted(&asking()), [true; 3]);
}

#[test]
fn the_check_is_active_while_its_parameters_name_a_configuration() {
    let mut scene = asking();
    assert_eq!(scene.activity(), Some((true, "Active", "Asks the autoscaler for nodes of class bulk")));

    scene.cluster.delete(Kind::ProvisioningConfig, "nodes");
    scene.settle();
    assert_eq!(scene.activity(), Some((false, "BadParametersRef", "ProvisioningRequestConfig nodes does not exist")));
    assert_eq!(scene.nodes_check().message, "the check is not active: ProvisioningRequestConfig nodes does not exist");
    assert!(scene.asked().is_empty());

    scene.cluster.provision("nodes");
    scene.settle();
    assert_eq!((scene.asked(), scene.nodes_check().message.as_str()), (vec!["JOB-nodes-1".into()], ""));

    scene
        .cluster
        .edit("nodes", |check: &mut Check| own(check).parameters.as_mut().unwrap().kind = "ConfigMap".into())
        .unwrap();
    scene.settle();
    assert!(scene.activity().unwrap().2.starts_with("spec.parameters names a ConfigMap of kueue.x-k8s.io;"));
    scene.cluster.edit("nodes", |check: &mut Check| own(check).parameters = None).unwrap();
    scene.settle();
    assert!(scene.activity().unwrap().2.starts_with("spec.parameters is missing"));
}

#[test]
fn without_the_autoscalers_crd_the_check_is_inactive_unless_someone_else_vouches_for_it() {
    let mut scene = provisioned(|_| {});
    scene.lifecycle.uninstalled(Kind::ProvisioningRequest);
    scene.settle();
    scene.submit("job", 1);
    let (is_active, reason, message) = scene.activity().unwrap();
    assert!(!is_active && reason == "ProvisioningUnavailable" && message.contains("CRD"), "{message}");
    assert!(!scene.holds_quota("job"));

    let vouch = |check: &mut Check| {
        check.active = true;
        own(check).condition = Some(Condition::after(None, true, "Active", "Answered by hand", Default::default(), 0));
    };
    scene.cluster.edit("nodes", vouch).unwrap();
    scene.wait(7200);
    assert!(scene.holds_quota("job") && scene.asked().is_empty() && scene.nodes_check().message.is_empty());

    let version = scene.cluster.version();
    scene.lifecycle.begin_list(Kind::ProvisioningRequest);
    scene.lifecycle.end_list(Kind::ProvisioningRequest, version);
    scene.settle();
    assert_eq!(scene.asked(), ["JOB-nodes-1"]);
}

#[test]
fn nothing_is_decided_before_the_requests_are_listed() {
    let mut scene = provisioned(|_| {});
    scene.lifecycle.await_list(Kind::ProvisioningRequest);
    scene.submit("job", 1);
    assert!(scene.holds_quota("job") && scene.named(Kind::PodTemplate).is_empty());

    scene.lifecycle.hindered(Kind::ProvisioningRequest, "it is forbidden");
    scene.settle();
    assert_eq!(scene.nodes_check().message, "ProvisioningRequests cannot be read: it is forbidden");
}

/// A Workload of no job, with three pod sets of which the last two are alike and have a card.
fn submit_three_sets(scene: &mut Scene) {
    let set = |name: &str, count, requests: &[(&str, i128)]| PodSet {
        size: PodSetSize { name: name.into(), count, min_count: None },
        pod: pod(requests),
        ..PodSet::default()
    };
    let card = [("cpu", 500), ("example.org/card", 0)];
    let sets =
        vec![set("head", 1, &[("cpu", 1000)]), set("left", 2, &card), set("right", 3, &card), set("idle", 0, &card)];
    let workload = Workload { queue: Some("main".into()), pod_sets: Shared::new(sets), ..Workload::default() };
    scene.cluster.create_workload(key("w"), workload);
    scene.settle();
}

#[test]
fn managed_resources_and_the_merge_policy_choose_the_pod_sets() {
    let sets = |managed: &[&str], merge| {
        let mut scene = provisioned(|config| {
            (config.managed_resources, config.merge) = (managed.iter().map(|name| Name::from(*name)).collect(), merge);
        });
        submit_three_sets(&mut scene);
        let sets = scene.only_request().1.pod_sets.iter();
        let sets: Vec<_> =
            sets.map(|(template, count)| format!("{}={count}", &template["ppt-w-nodes-1-".len()..])).collect();
        assert_eq!(scene.named(Kind::PodTemplate).len(), sets.len());
        scene.rule_on_request(Provisioned, "");
        assert_eq!(scene.grants()[0].pod_sets.len(), sets.len());
        sets.join(" ")
    };
    assert_eq!(sets(&[], None), "head=1 left=2 right=3");
    assert_eq!(sets(&["example.org/card"], None), "left=2 right=3");
    assert_eq!(sets(&[], Some(MergePolicy::SameTemplate)), "head=1 left=5");
}

#[test]
fn a_job_that_uses_no_managed_resource_passes_without_a_request() {
    let mut scene = provisioned(|config| config.managed_resources = vec!["example.org/card".into()]);
    scene.submit("job", 1);
    assert_eq!((scene.running(), scene.asked()), (vec!["job"], vec![]));
    assert_eq!((scene.nodes_check().state, &scene.nodes_check().pod_set_updates), (Ready, &None));
}

#[test]
fn a_partly_admitted_job_asks_for_the_pods_that_it_was_given() {
    let mut scene = provisioned(|_| {});
    scene.submit_with("job", 9, |job, _| job.pod_sets = kuota_simulator::cluster::objects::size(9, Some(2)));
    assert_eq!(scene.only_request().1.pod_sets[0].1, 4);
}

#[test]
fn the_details_of_a_request_become_node_selectors() {
    let wanted = [("zone", "Zone"), ("rack", "Unreported")].map(|(label, detail)| (label.into(), detail.into()));
    let mut scene = provisioned(|config| config.node_selector = wanted.into());
    scene.submit("job", 1);
    let (request, _) = scene.only_request();
    scene.cluster.edit(&request, |own: &mut ProvisioningRequest| own.details = labels(&[("Zone", "south")])).unwrap();
    scene.rule_on_request(Provisioned, "");
    let node_selector = labels(&[("zone", "south")]);
    let grant = Grant { request: request.name, class: "bulk".into(), pod_sets: vec!["main".into()], node_selector };
    assert_eq!(scene.grants(), [&grant]);
}

#[test]
fn failures_are_retried_with_a_doubling_delay_up_to_the_limit() {
    let mut scene = provisioned(|config| config.backoff_max = seconds(200));
    scene.submit("job", 1);
    for (attempt, delay) in [(1, 60), (2, 120), (3, 200)] {
        assert_eq!(scene.asked(), [format!("JOB-nodes-{attempt}")]);
        scene.rule_on_request(Failed, "out of stock");
        let eviction = scene.workload("job").status.when_true(Evicted).unwrap();
        assert!(eviction.message.ends_with("(Retrying after failure: out of stock)"), "{}", eviction.message);
        scene.restart();
        scene.wait(delay - 1);
        assert_eq!((scene.cpu_charged("main"), scene.asked()), (0, vec![]));
        scene.wait(1);
    }
    scene.rule_on_request(Failed, "out of stock");
    assert_eq!(scene.condition("job", Evicted), Some((true, "DeactivatedDueToAdmissionCheck")));
    assert_eq!(
        scene.told_workload("AdmissionCheckRejected"),
        ["Deactivated: admission check nodes rejected it (out of stock)"]
    );
    assert_eq!((scene.cpu_charged("main"), scene.asked()), (0, vec![]));

    scene.edit_workload("job", |workload| workload.deactivated = false);
    assert_eq!(scene.asked(), ["JOB-nodes-1"]);
}

#[test]
fn an_expired_booking_matters_only_before_admission() {
    let mut scene = asking();
    scene.rule_on_request(Provisioned, "");
    scene.rule_on_request(BookingExpired, "too late");
    assert_eq!((scene.running(), scene.asked().len()), (vec!["job"], 1));

    let mut scene = provisioned(|_| {});
    scene.apply(
        "budget",
        Body::Check(Check { controller: "example.org/checks".into(), active: true, ..Check::default() }),
    );
    scene.edit_queue("main", |queue| queue.checks.push(rule("budget")));
    scene.submit("job", 1);
    scene.rule_on_request(Provisioned, "");
    assert_eq!((scene.nodes_check().state, scene.condition("job", Admitted)), (Ready, None));
    scene.rule_on_request(BookingExpired, "too late");
    scene.wait(60);
    assert_eq!(scene.asked(), ["JOB-nodes-2"]);
}

#[test]
fn revoked_capacity_deactivates_a_running_job() {
    let mut scene = asking();
    scene.rule_on_request(Provisioned, "");
    scene.rule_on_request(CapacityRevoked, "its time is up");
    assert!(scene.workload("job").deactivated && scene.running().is_empty() && scene.asked().is_empty());
}

#[test]
fn a_changed_configuration_replaces_a_waiting_request_and_spares_a_running_job() {
    let mut scene = asking();
    scene.rule_on_request(Accepted, "soon");
    scene.configure(|config| config.retry_limit = 9);
    assert!(scene.only_request().1.answer.is_some(), "it asks for the same, and keeps its place");

    scene.configure(|config| config.parameters = labels(&[("tier", "gold")]));
    assert_eq!(
        (&scene.only_request().1.parameters, &scene.only_request().1.answer),
        (&labels(&[("tier", "gold")]), &None)
    );
    scene.cluster.collect_requests();
    assert_eq!(scene.named(Kind::PodTemplate), ["ppt-JOB-nodes-1-main"], "the old PodTemplate was not reused");

    scene.rule_on_request(Provisioned, "");
    scene.configure(|config| config.class = "atomic".into());
    scene.cluster.delete(Kind::ProvisioningConfig, "nodes");
    scene.settle();
    assert_eq!((scene.running(), scene.only_request().1.class.as_str()), (vec!["job"], "bulk"));
}

#[test]
fn a_parameter_that_the_workload_overrides_is_no_reason_to_ask_again() {
    let mut scene = provisioned(|config| config.parameters = labels(&[("hours", "1")]));
    scene.submit("job", 1);
    let overridden = |request: &mut ProvisioningRequest| {
        (request.parameters, request.overrides) = (labels(&[("hours", "6")]), vec!["hours".into()]);
    };
    let (request, _) = scene.only_request();
    scene.cluster.edit(request, overridden).unwrap();
    scene.settle();
    assert_eq!(scene.only_request().1.parameters, labels(&[("hours", "6")]));
}

#[test]
fn whatever_ends_a_reservation_deletes_its_request() {
    type End = fn(&mut Scene);
    let ends: [(&str, End); 7] = [
        ("finished", |scene| scene.finish("job")),
        ("preempted", |scene| {
            scene.edit_queue("main", |queue| queue.checks[0].on_flavors = vec!["default".into()]);
            scene.submit_urgent("urgent", 4);
            scene.finish("urgent");
        }),
        ("held", |scene| scene.edit_queue("main", |queue| queue.stop_policy = StopPolicy::Hold)),
        ("deactivated", |scene| scene.edit_workload("job", |workload| workload.deactivated = true)),
        ("deleted", |scene| scene.cluster.delete(JOB, key("job"))),
        ("unchecked", |scene| scene.edit_queue("main", |queue| queue.checks.clear())),
        ("force-deleted", |scene| scene.cluster.force_delete(Kind::Check, "nodes")),
    ];
    for (what, end) in ends {
        let mut scene = asking();
        let uid = scene.cluster.all::<ProvisioningRequest>().next().unwrap().0.uid;
        end(&mut scene);
        scene.settle();
        assert!(scene.cluster.all::<ProvisioningRequest>().all(|(meta, _)| meta.uid != uid), "{what}");
    }
}

#[test]
fn a_deleted_check_outlasts_its_requests() {
    let mut scene = asking();
    scene.cluster.delete(Kind::Check, "nodes");
    scene.cluster.edit("main", |queue: &mut kuota_lifecycle::record::ClusterQueue| queue.checks.clear()).unwrap();
    scene.drive(|request| (request.target.kind == Kind::ProvisioningRequest).then_some(Outcome::Busy));
    assert!(scene.cluster.record(Kind::Check, "nodes").is_some());
    scene.wait(5);
    assert!(scene.cluster.record(Kind::Check, "nodes").is_none() && scene.asked().is_empty());
}

#[test]
fn the_nodes_of_an_earlier_reservation_admit_nothing() {
    let mut scene = asking();
    scene.rule_on_request(Provisioned, "");
    // The request outlives an eviction and a new reservation, all within one second and across a restart.
    for policy in [StopPolicy::HoldAndDrain, StopPolicy::None] {
        scene
            .cluster
            .edit("main", |queue: &mut kuota_lifecycle::record::ClusterQueue| queue.stop_policy = policy)
            .unwrap();
        scene.drive(|request| (request.target.kind == Kind::ProvisioningRequest).then_some(Outcome::Busy));
    }
    assert!(scene.holds_quota("job") && scene.only_request().1.answer.is_some());
    scene.restart();
    scene.settle();
    assert_eq!((scene.running().len(), &scene.only_request().1.answer), (0, &None));
}

#[test]
fn a_request_that_kueue_made_is_seen_through() {
    let mut scene = asking();
    scene.wait(5);
    let (request, _) = scene.only_request();
    scene.cluster.edit(&request, |request: &mut ProvisioningRequest| request.origin.stamp = None).unwrap();
    let (template, workload) = (key(&format!("ppt-{}-main", request.name)), scene.workload_key("job"));
    let holder = Holder::Workload(scene.cluster.record(Kind::Workload, workload).unwrap().meta.uid);
    scene.cluster.edit(&template, |template: &mut Origin| (template.stamp, template.holder) = (None, holder)).unwrap();
    scene.cluster.answer_request(&request, Accepted, "").unwrap();
    scene.cluster.now = scene.cluster.now.plus(seconds(3600));
    scene.requests.clear();
    scene.restart();
    scene.settle();
    let actions: Vec<_> = scene.requests.iter().map(|(request, _)| &request.action).collect();
    assert!(matches!(actions[..], [Action::HandOver(_)]), "{actions:?}");
    scene.rule_on_request(Provisioned, "");
    assert_eq!(scene.running(), ["job"]);
}

#[test]
fn a_crash_after_every_write_changes_no_outcome() {
    let mut scene = provisioned(|_| {});
    let job = kuota_simulator::cluster::objects::job("main", 2);
    scene.cluster.submit(key("job"), job, pod(&[("cpu", 1000)]));
    for (attempt, verdict) in [(1, Failed), (2, Provisioned)] {
        scene.settle_by_crashes();
        scene.cluster.collect_requests();
        assert_eq!(scene.named(Kind::PodTemplate), [format!("ppt-JOB-nodes-{attempt}-main")]);
        let (request, _) = scene.only_request();
        scene.cluster.answer_request(request, verdict, "").unwrap();
        scene.settle_by_crashes();
        scene.cluster.now = scene.cluster.now.plus(seconds(60));
    }
    assert_eq!((scene.running(), scene.asked()), (vec!["job"], vec!["JOB-nodes-2".into()]));
    scene.cluster.end_job(key("job"), true);
    scene.settle_by_crashes();
    scene.cluster.collect_requests();
    assert!(scene.asked().is_empty() && scene.named(Kind::PodTemplate).is_empty());
}

#[test]
fn a_deleted_request_or_pod_template_is_made_again() {
    let mut scene = asking();
    let (request, _) = scene.only_request();
    scene.cluster.delete(Kind::PodTemplate, key(&format!("ppt-{}-main", request.name)));
    scene.settle();
    assert_eq!(scene.named(Kind::PodTemplate), ["ppt-JOB-nodes-1-main"]);
    scene.cluster.delete(Kind::ProvisioningRequest, request);
    scene.settle();
    scene.cluster.collect_requests();
    assert_eq!((scene.asked().len(), scene.named(Kind::PodTemplate).len()), (1, 1));
}

#[test]
fn a_silent_autoscaler_is_named_and_then_costs_no_quota() {
    let mut scene = provisioned(|config| config.retry_limit = 0);
    scene.submit("job", 3);
    scene.submit("next", 3);
    let said = |scene: &Scene| scene.nodes_check().message.replace(scene.workload_key("job").name.as_str(), "JOB");
    scene.wait(59);
    assert_eq!(said(&scene), "");
    scene.wait(1);
    assert_eq!(said(&scene), "the autoscaler has not answered ProvisioningRequest JOB-nodes-1 for over 1m");
    scene.restart();
    scene.wait(1739);
    assert!(said(&scene).ends_with("for over 16m") && scene.holds_quota("job"));

    scene.wait(1);
    let eviction = scene.workload("job").status.when_true(Evicted).unwrap();
    assert!(
        eviction.message.contains("has not answered") && eviction.message.ends_with("for 30m)"),
        "{}",
        eviction.message
    );
    assert!(scene.holds_quota("next") && !scene.asked().contains(&"JOB-nodes-1".into()));
    assert!(!scene.workload("job").deactivated, "silence is not held against the job");

    let mut patient = provisioned(|config| config.patience = None);
    patient.submit("job", 1);
    patient.wait(86_400);
    assert!(patient.holds_quota("job") && said(&patient).ends_with("for over 17h4m"), "{}", said(&patient));
}

#[test]
fn a_refused_creation_is_stated_once_and_tried_again() {
    let mut scene = provisioned(|_| {});
    let job = kuota_simulator::cluster::objects::job("main", 2);
    scene.cluster.submit(key("job"), job, pod(&[("cpu", 1000)]));
    let mut refusals = 0;
    for _ in 0..30 {
        scene.drive(|request| {
            let is_request = matches!(&request.action, Action::Provision(order) if order.pod_sets[0].exists);
            refusals += u32::from(is_request);
            is_request.then(|| Outcome::Refused(format!("denied, ticket {refusals}")))
        });
        scene.cluster.now = scene.cluster.now.plus(seconds(1));
    }
    assert!(refusals < 12, "{refusals} tries");
    assert!(scene.nodes_check().message.ends_with("-nodes-1 cannot be created: denied, ticket 1"));
    scene.wait(60);
    assert_eq!((scene.asked().len(), scene.nodes_check().message.as_str()), (1, ""));
    assert_eq!((scene.told_workload("FailedCreate").len(), scene.told_workload("FailedUpdate").len()), (1, 0));
}

#[test]
fn a_name_that_another_has_taken_is_stated_and_never_deleted() {
    for (kind, name, complaint) in [
        (Kind::ProvisioningRequest, "w-nodes-1", "one of that name exists, and is not this Workload's"),
        (Kind::PodTemplate, "ppt-w-nodes-1-left", "the name of its PodTemplate ppt-w-nodes-1-left is taken"),
    ] {
        let mut scene = provisioned(|_| {});
        let body = match kind {
            Kind::PodTemplate => Body::PodTemplate(Origin::default()),
            _ => Body::ProvisioningRequest(Box::default()),
        };
        scene.apply(&format!("team/{name}"), body);
        submit_three_sets(&mut scene);
        let status = |scene: &Scene| scene.cluster.get::<Workload>(key("w")).unwrap().1.status.clone();
        assert!(status(&scene).checks[0].message.ends_with(complaint), "{:?}", status(&scene).checks);
        scene.wait(1800);
        assert!(status(&scene).is(Evicted) && scene.cluster.record(kind, key(name)).is_some());
    }
}
