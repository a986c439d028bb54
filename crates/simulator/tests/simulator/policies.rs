//! QueuePolicies in the life of a cluster: their status, the terms of runs, and the count of what is used.

use kuota_engine::{Budget, Period, Rules, Selector, Timestamp, WhenSpent};
use kuota_lifecycle::record::ConditionType::{Evicted, OverBudget, TimeLimited};
use kuota_lifecycle::record::{Body, Kind, Logbook, QueuePolicy, Workload};
use kuota_lifecycle::{Action, Outcome};
use kuota_simulator::cluster::JOB;

use crate::scene::{Scene, key, seconds};

const LOGBOOK: &str = "kuota-usage-main";

fn budget(cpu_seconds: i128, when_spent: WhenSpent) -> Rules {
    let allowances = vec![("cpu".into(), cpu_seconds * 1000)];
    Rules { budget: Some(Budget { period: Period::Day, allowances, when_spent }), ..Rules::default() }
}

impl Scene {
    pub fn impose(&mut self, rules: Rules) {
        self.apply(
            "rules",
            Body::Policy(Box::new(QueuePolicy { queues: vec!["main".into()], rules, ..Default::default() })),
        );
    }

    fn logbook(&self) -> &Logbook {
        let Body::Logbook(logbook) = &self.cluster.record(Kind::Logbook, LOGBOOK).expect("a logbook").body else {
            panic!()
        };
        logbook.as_ref().as_ref().expect("it can be read")
    }

    fn stored_cpu_seconds(&self) -> i128 {
        self.logbook().totals(Period::Month, false).map(|(_, total)| total / 1000).sum()
    }

    fn verdict_on(&self, policy: &str) -> String {
        let Body::Policy(policy) = &self.cluster.record(Kind::Policy, policy).expect("a policy").body else { panic!() };
        policy.status.active.as_ref().map(|it| format!("{}: {}", it.reason, it.message)).expect("a status")
    }
}

#[test]
fn a_name_goes_before_a_selector_and_then_the_older_policy() {
    let mut scene = Scene::new();
    scene.add_queue("side", 1, None);
    let all = |second| QueuePolicy {
        created_at: Timestamp::from_seconds(second),
        selector: Some(Selector::default()),
        ..Default::default()
    };
    scene.apply("a-new", Body::Policy(Box::new(all(2))));
    scene.apply("b-old", Body::Policy(Box::new(all(1))));
    scene.apply("named", Body::Policy(Box::new(QueuePolicy { queues: vec!["main".into()], selector: None, ..all(3) })));
    assert_eq!(
        ["named", "b-old", "a-new"].map(|name| scene.verdict_on(name)),
        [
            "InForce: Governs 1 ClusterQueue",
            "PartlyOverruled: Governs 1 ClusterQueue; QueuePolicy named overrules it on main",
            "Overruled: Governs 0 ClusterQueues; QueuePolicy named overrules it on main, and 1 more",
        ]
    );
    scene.cluster.delete(Kind::Policy, "b-old");
    scene.cluster.force_delete(Kind::ClusterQueue, "main");
    scene.settle();
    assert_eq!(
        ["named", "a-new"].map(|name| scene.verdict_on(name)),
        ["NoClusterQueues: Selects no ClusterQueue", "InForce: Governs 1 ClusterQueue"]
    );
}

#[test]
fn a_default_limit_binds_the_runs_that_begin_under_it_for_as_long_as_there_is_one() {
    let limit = |count| Rules { default_time_limit: Some(seconds(count)), ..Rules::default() };
    let mut scene = Scene::new();
    scene.submit("before", 1);
    scene.impose(limit(60));
    scene.submit("first", 1);
    scene.submit_with("own", 1, |job, _| job.max_execution_seconds = Some(500));
    scene.wait(30);
    scene.submit("second", 1);
    scene.impose(limit(5));
    scene.restart();
    scene.wait(29);
    assert_eq!(scene.running(), ["before", "first", "own", "second"]);
    scene.wait(1);
    assert_eq!(scene.condition("first", Evicted), Some((true, "DeactivatedDueToMaximumExecutionTimeExceeded")));
    assert_eq!(scene.condition("first", TimeLimited), None);

    scene.cluster.delete(Kind::Policy, "rules");
    scene.wait(100);
    assert_eq!(scene.running(), ["before", "own", "second"]);
}

#[test]
fn each_second_is_counted_once_across_restarts_and_outlives_its_workload() {
    let mut scene = Scene::new();
    scene.impose(Rules::default());
    scene.submit("deleted", 1);
    scene.submit("finished", 2);
    scene.wait(70);
    scene.restart();
    scene.wait(20);
    let workload = scene.workload_key("deleted");
    scene.cluster.delete(JOB, key("deleted"));
    scene.cluster.force_delete(Kind::Workload, workload);
    scene.wait(2);
    assert_eq!(scene.stored_cpu_seconds(), 3 * 90);

    // It ends before the next write is due, and its leader ends with it.
    scene.finish("finished");
    for _ in 0..2 {
        scene.restart();
        scene.wait(100);
        assert_eq!(scene.stored_cpu_seconds(), 90 + 2 * 92);
    }
}

#[test]
fn a_workload_that_is_reactivated_before_it_lets_go_is_counted_once() {
    let mut scene = Scene::new();
    scene.impose(Rules::default());
    scene.submit("model", 9);
    let standalone = Workload { ownership: Default::default(), ..scene.workload("model").clone() };
    scene.cluster.delete(JOB, key("model"));
    scene.cluster.create_workload("team/alone", standalone);
    scene.add_queue("main", 9, None);
    for deactivated in [true, false] {
        scene.wait(2);
        scene.cluster.edit(key("alone"), |it: &mut Workload| it.deactivated = deactivated).unwrap();
    }
    scene.wait(1);
    assert_eq!(scene.stored_cpu_seconds(), 9 * 5);
}

#[test]
fn a_write_that_lands_unnoticed_is_not_added_again() {
    let mut scene = Scene::new();
    scene.impose(Rules::default());
    scene.submit("j", 2);
    scene.wait(59);
    scene.cluster.now = scene.cluster.now.plus(seconds(1));
    let now = scene.cluster.now;
    let request = scene.lifecycle.next_request(now).unwrap();
    assert!(matches!(request.action, Action::StoreLogbook(_)));
    scene.lifecycle.resolve(request.ticket, Outcome::Unknown, now);
    scene.cluster.execute(&request);
    scene.wait(60);
    assert_eq!(scene.stored_cpu_seconds(), 2 * 120);
}

#[test]
fn a_spent_budget_holds_across_a_restart_until_the_day_turns_or_its_logbook_is_deleted() {
    let mut scene = Scene::new();
    scene.impose(budget(100, WhenSpent::Wait));
    scene.submit("first", 2);
    scene.wait(50);
    scene.finish("first");
    scene.restart();
    scene.submit("second", 2);
    let why = "its LocalQueue has spent this day's budget of cpu, which is renewed at 2027-01-16T00:00:00Z";
    assert_eq!(scene.why_waiting("second"), why);
    scene.wait(16 * 3600 - 51);
    assert!(!scene.holds_quota("second"));
    scene.wait(1);
    assert_eq!(scene.running(), ["second"]);

    scene.wait(60);
    scene.submit("third", 1);
    assert!(!scene.holds_quota("third"));
    scene.cluster.delete(Kind::Logbook, LOGBOOK);
    scene.settle();
    assert_eq!((scene.running(), scene.stored_cpu_seconds()), (vec!["second", "third"], 0));
}

#[test]
fn a_run_beyond_its_budget_is_still_the_first_victim_after_a_restart() {
    let mut scene = Scene::new();
    scene.impose(budget(10, WhenSpent::Preemptible));
    scene.submit("within", 2);
    scene.wait(5);
    scene.submit_urgent("beyond", 2);
    assert_eq!(scene.condition("beyond", OverBudget), Some((true, "BudgetSpent")));
    scene.restart();
    scene.apply("team/other", Body::LocalQueue(Box::new(kuota_simulator::cluster::objects::local_queue("main"))));
    scene.submit_with("humble", 2, |job, _| job.queue = Some("other".into()));
    assert_eq!((scene.running(), scene.condition("beyond", OverBudget)), (vec!["humble", "within"], None));
}

#[test]
fn a_logbook_that_cannot_be_read_is_left_alone_and_holds_back_only_a_budget() {
    let (mut scene, unreadable) = (Scene::new(), Body::Logbook(Box::new(Err("its version is \"2\"".into()))));
    scene.apply(LOGBOOK, unreadable.clone());
    scene.impose(budget(100, WhenSpent::Wait));
    scene.submit("j", 1);
    assert!(scene.why_waiting("j").ends_with("kuota-usage-main cannot be read: its version is \"2\""));
    scene.impose(Rules::default());
    scene.wait(100);
    assert_eq!(
        (scene.running(), &scene.cluster.record(Kind::Logbook, LOGBOOK).unwrap().body),
        (vec!["j"], &unreadable)
    );
}
