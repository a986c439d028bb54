//! What the state is.

use kuota_engine::{
    Amount, Budget, CohortSpec, FairSharingStrategy, Limit, Operator, Period, QueueingStrategy, Requirement, Rules,
    Selector, Victims, WhenSpent,
};
use kuota_lifecycle::measures::Census;
use kuota_lifecycle::record::{Body, Check, CheckRule, Cohort, Kind, LocalQueue, Meta, Record, StopPolicy, Version};
use kuota_lifecycle::{Settings, UsageHistorySettings};
use kuota_metrics::Replica;
use kuota_simulator::cluster::objects::{self, labels, resource_group};

use super::{Scrape, measuring_all, text_of};
use crate::scene::{Scene, key, seconds};

fn cohort(parent: Option<&str>, cpus: i128, lends: Limit) -> Body {
    let mut group = resource_group(&["default"], &[("cpu", cpus * 1000)]);
    group.flavors[0].quotas[0].lending_limit = lends;
    let spec = CohortSpec { parent: parent.map(Into::into), resource_groups: vec![group], weight: 1.0 };
    Body::Cohort(Box::new(Cohort { spec, weighted_share: None }))
}

#[test]
fn usage_is_shown_beside_its_budget() {
    let mut scene = Scene::new();
    let budget = Budget { period: Period::Day, allowances: vec![("cpu".into(), 500_000)], when_spent: WhenSpent::Wait };
    scene.impose(Rules { budget: Some(budget), ..Rules::default() });
    scene.submit("j", 2);
    scene.wait(70);
    scene.finish("j");
    let text = text_of(&scene.lifecycle, &Replica::default()).replace('"', "").replace("replica_role=standalone,", "");
    let series: Vec<_> =
        text.lines().filter(|line| line.starts_with("kuota_") && line.contains("_resource_")).collect();
    let used = "kuota_usage_resource_seconds{cluster_queue=main,flavor=default,name=main,namespace=team,period=day,resource=cpu} 140";
    assert_eq!(series, [used, "kuota_budget_resource_seconds{cluster_queue=main,period=day,resource=cpu} 500"]);
}

fn cpus(count: i128) -> Limit {
    Limit::AtMost(Amount::quota(count * 1000))
}

/// One workload has finished, one is admitted, one waits for its check, and two wait for quota.
fn every_stage() -> Scene {
    let mut scene = Scene::with(measuring_all());
    scene.submit("done", 1);
    scene.finish("done");
    scene.submit("runs", 1);
    scene.apply(
        "budget",
        Body::Check(Check { controller: "example.org/checks".into(), active: true, ..Check::default() }),
    );
    scene.edit_queue("main", |queue| queue.checks = vec![CheckRule { check: "budget".into(), on_flavors: Vec::new() }]);
    scene.submit("reserved", 2);
    scene.submit("large", 3);
    scene.submit_with("odd", 2, |_, pods| pods.template = objects::pod(&[("cpu", 250), ("example.org/gpu", 1)]));
    scene
}

#[test]
fn workloads_and_their_resources_are_counted_by_stage() {
    every_stage().scrape().shows(
        "pending_workloads{cluster_queue=main,status=active} 0
         pending_workloads{cluster_queue=main,status=inadmissible} 2
         reserving_active_workloads{cluster_queue=main} 2
         admitted_active_workloads{cluster_queue=main} 1
         finished_workloads{cluster_queue=main} 1
         cluster_queue_nominal_quota{cluster_queue=main,cohort=,flavor=default,resource=cpu} 4
         cluster_queue_borrowing_limit{cluster_queue=main,cohort=,flavor=default,resource=cpu} +Inf
         cluster_queue_resource_reservation{cluster_queue=main,cohort=,flavor=default,resource=cpu} 3
         cluster_queue_resource_usage{cluster_queue=main,cohort=,flavor=default,resource=cpu} 1
         cluster_queue_resource_pending{cluster_queue=main,resource=cpu} 3.5
         cluster_queue_resource_pending{cluster_queue=main,resource=example.org/gpu} 2
         cluster_queue_weighted_share{cluster_queue=main,cohort=} absent
         local_queue_pending_workloads{name=main,namespace=team,status=inadmissible} 2
         local_queue_reserving_active_workloads{name=main,namespace=team} 2
         local_queue_admitted_active_workloads{name=main,namespace=team} 1
         local_queue_finished_workloads{name=main,namespace=team} 1
         local_queue_resource_reservation{flavor=default,name=main,namespace=team,resource=cpu} 3
         local_queue_resource_usage{flavor=default,name=main,namespace=team,resource=cpu} 1",
    );
}

#[test]
fn a_follower_shows_the_same_gauges_under_its_own_role_and_counts_nothing() {
    let scene = every_stage();
    let (mut led, follower) = (scene.scrape(), scene.follower());
    led.0.retain(|series, _| !["_total{", "_seconds_", "_skips{"].iter().any(|part| series.contains(part)));
    assert_eq!(Scrape::of(&follower), led);

    let replica = Replica { lease: Some("lease".to_owned()), ..Replica::default() };
    for (lifecycle, role, leads) in [(&scene.lifecycle, "leader", 1), (&follower, "follower", 0)] {
        let text = text_of(lifecycle, &replica);
        let mut of_queues = text.lines().filter(|line| line.starts_with("kueue_") && !line.starts_with("kueue_build"));
        assert!(of_queues.all(|line| line.contains(&format!("replica_role=\"{role}\""))), "{text}");
        assert!(text.contains(&format!("\nkuota_leader {leads}\n")), "{text}");
    }
}

#[test]
fn a_strict_line_stays_active_until_its_queue_stops() {
    let mut scene = Scene::with(measuring_all());
    scene.edit_queue("main", |queue| queue.spec.strategy = QueueingStrategy::StrictFifo);
    scene.submit("runs", 1);
    scene.submit("large", 4);
    scene.scrape().shows(
        "pending_workloads{cluster_queue=main,status=active} 1
         cluster_queue_status{cluster_queue=main,status=active} 1
         local_queue_status{active=True,name=main,namespace=team} 1",
    );
    scene.edit_queue("main", |queue| queue.stop_policy = StopPolicy::Hold);
    scene.scrape().shows(
        "pending_workloads{cluster_queue=main,status=active} 0
         pending_workloads{cluster_queue=main,status=inadmissible} 1
         cluster_queue_status{cluster_queue=main,status=active} 0
         cluster_queue_status{cluster_queue=main,status=pending} 1
         local_queue_status{active=False,name=main,namespace=team} 1",
    );
    scene.cluster.delete(Kind::ClusterQueue, "main");
    scene.settle();
    scene.scrape().shows("cluster_queue_status{cluster_queue=main,status=terminating} 1");
}

#[test]
fn a_cohort_sums_up_what_is_lent_and_held_below_it() {
    let mut settings = measuring_all();
    settings.policy.fair_sharing = Some(vec![FairSharingStrategy::LessThanInitialShare]);
    let mut scene = Scene::with(settings);
    scene.add_queue("lender", 10, Some("lab"));
    scene.edit_queue("lender", |queue| queue.spec.resource_groups[0].flavors[0].quotas[0].lending_limit = cpus(2));
    scene.edit_queue("main", |queue| queue.spec.cohort = Some("lab".into()));
    scene.apply("lab", cohort(Some("all"), 1, cpus(3)));
    scene.submit("borrows", 5);
    scene.scrape().shows(
        "cohort_subtree_quota{cohort=lab,flavor=default,resource=cpu} 7
         cohort_subtree_quota{cohort=all,flavor=default,resource=cpu} 3
         cohort_subtree_resource_reservations{cohort=all,flavor=default,resource=cpu} 5
         cohort_subtree_admitted_active_workloads{cohort=all} 1
         cohort_subtree_admitted_workloads_total{cohort=all,priority_class=} 1
         cohort_info{cohort=lab,parent_cohort=all,root_cohort=all} 1
         cohort_info{cohort=all,parent_cohort=,root_cohort=all} 1
         cluster_queue_info{cluster_queue=main,parent_cohort=lab,root_cohort=all} 1
         cluster_queue_lending_limit{cluster_queue=lender,cohort=lab,flavor=default,resource=cpu} 2
         cluster_queue_weighted_share{cluster_queue=main,cohort=lab} 142.85714285714286
         cohort_weighted_share{cohort=lab} 0",
    );
    scene.wait(5);
    Scrape::of(&scene.follower()).shows("cluster_queue_weighted_share{cluster_queue=main,cohort=lab} 143");
    scene.edit_queue("main", |queue| queue.spec.weight = 0.0);
    scene.scrape().shows("cluster_queue_weighted_share{cluster_queue=main,cohort=lab} NaN");

    scene.apply("all", cohort(Some("lab"), 0, Limit::Unlimited));
    scene.scrape().shows(
        "cohort_info{cohort=all,parent_cohort=lab,root_cohort=} 1
         cohort_subtree_quota{cohort=lab,flavor=default,resource=cpu} absent",
    );
}

#[test]
fn a_head_whose_victim_another_queue_took_is_a_skip_until_its_next_turn() {
    let mut scene = Scene::with(measuring_all());
    scene.edit_queue("main", |queue| queue.spec.cohort = Some("lab".into()));
    for name in ["left", "right"] {
        scene.add_queue(name, 2, Some("lab"));
        scene.edit_queue(name, |queue| queue.spec.preemption.reclaim_within_cohort = Victims::Any);
    }
    scene.submit("borrows", 8);
    scene.run_pods("borrows");
    for name in ["left", "right"] {
        scene.cluster.submit(key(name), objects::job(name, 2), objects::pod(&[("cpu", 1000)]));
    }
    scene.settle();
    let skips = |scene: &Scene| scene.scrape().containing("_skips").iter().filter(|line| line.ends_with(" 1")).count();
    assert_eq!(skips(&scene), 1);
    scene.run_pods("borrows");
    assert_eq!((scene.running(), skips(&scene)), (vec!["left", "right"], 0));
}

#[test]
fn a_local_queue_shows_its_usage_over_its_weight() {
    let history = UsageHistorySettings { half_life: seconds(10), sampling_interval: seconds(10), weights: [].into() };
    let mut scene = Scene::with(Settings { usage_history: Some(history), ..measuring_all() });
    scene.cluster.edit("team/main", |queue: &mut LocalQueue| queue.weight = 2.0).unwrap();
    scene.submit("runs", 4);
    scene.wait(10);
    scene.scrape().shows("local_queue_admission_fair_sharing_usage{cluster_queue=main,name=main,namespace=team} 1");
}

#[test]
fn the_configuration_chooses_which_series_exist() {
    let mut scene = Scene::new();
    scene.submit("runs", 1);
    let scrape = scene.scrape();
    assert_eq!([scrape.containing("local_queue"), scrape.containing("resource=")], [[""; 0]; 2]);
    scrape.shows("admitted_workloads_total{cluster_queue=main,priority_class=} 1");

    let mut settings = measuring_all();
    let watched = Requirement { key: "watched".into(), operator: Operator::Exists, values: Vec::new() };
    settings.metrics.local_queues = Some(Selector(vec![watched]));
    let mut scene = Scene::with(settings);
    let submit_under = |scene: &mut Scene, job, own| {
        scene.cluster.edit("team/main", |queue: &mut LocalQueue| queue.labels = labels(own)).unwrap();
        scene.submit(job, 1);
        scene.scrape()
    };
    let counted = "local_queue_admitted_workloads_total{name=main,namespace=team,priority_class=} 1";
    submit_under(&mut scene, "first", &[("watched", "")]).shows(counted);
    assert_eq!(submit_under(&mut scene, "second", &[]).containing("local_queue"), [""; 0]);
    submit_under(&mut scene, "third", &[("watched", "")]).shows(counted);
}

#[test]
fn a_census_of_many_slices_misses_nothing_and_repeats_nothing() {
    const QUEUES: usize = 700;
    let mut scene = Scene::with(measuring_all());
    for name in (0..QUEUES).map(|index| format!("q{index}")) {
        let mut queue = objects::cluster_queue(resource_group(&["default"], &[("cpu", 1000)]));
        queue.spec.cohort = Some(name.as_str().into());
        scene.cluster.apply(name.as_str(), Body::ClusterQueue(Box::new(queue))).unwrap();
        scene.cluster.apply(name.as_str(), cohort(None, 0, Limit::Unlimited)).unwrap();
        scene.cluster.apply(key(&name), Body::LocalQueue(Box::new(objects::local_queue(&name)))).unwrap();
        scene.cluster.submit(key(&name), objects::job(&name, 1), objects::pod(&[("cpu", 1000)]));
    }
    scene.settle();
    let mut census = Census::default();
    let slices = std::iter::repeat_with(|| census.take_slice(&scene.lifecycle)).take_while(|done| !done).count();
    assert!(slices >= 7 * QUEUES / 512, "{slices}");

    let scrape = scene.scrape();
    for name in ["admitted_active_workloads{", "admitted_workloads_total{"] {
        let ones = scrape.containing(name).iter().filter(|line| line.ends_with(" 1")).count();
        assert_eq!(ones, 3 * QUEUES, "one for each ClusterQueue, LocalQueue and cohort");
    }
}

#[test]
fn an_unreadable_object_is_counted_until_it_is_mended_or_gone() {
    let mut scene = Scene::new();
    let version = scene.cluster.version().0;
    let meta = |later| Meta { name: "odd".into(), version: Version(version + later), ..Meta::default() };
    let odd = |later| Record { meta: meta(later), body: Body::Unreadable { kind: Kind::Cohort, problem: "no".into() } };
    let counted = |scene: &Scene| {
        text_of(&scene.lifecycle, &Replica::default()).contains("kuota_unreadable_objects{kind=\"Cohort\"} 1")
    };
    type Ending<'a> = &'a dyn Fn(&mut Scene, u64);
    let endings: [Ending<'_>; 3] = [
        &|scene, later| scene.lifecycle.deleted(Kind::Cohort, meta(later)),
        &|scene, _| scene.lifecycle.uninstalled(Kind::Cohort),
        &|scene, later| scene.lifecycle.changed(Record { meta: meta(later), body: Body::Cohort(Box::default()) }),
    ];
    for (later, end) in (1..).step_by(2).zip(endings) {
        scene.lifecycle.changed(odd(later));
        assert!(counted(&scene));
        end(&mut scene, later + 1);
        assert!(!counted(&scene));
    }
}
