//! The rules of a QueuePolicy, one at a time.

use std::time::Duration;

use kuota_engine::*;

use crate::build::{job, preempting, queue};
use crate::cluster::Cluster;

fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

fn under(rules: Rules, spec: QueueSpec) -> QueueSpec {
    QueueSpec { rules, ..spec }
}

fn limited(limit: u64, mut waiting: Waiting) -> Waiting {
    waiting.standing.time_limit = Some(seconds(limit)).into();
    waiting
}

fn backfill(after: u64) -> Rules {
    Rules { reserve_after: Some(seconds(after)), ..Rules::default() }
}

fn budget(cpu_seconds: i128, when_spent: WhenSpent) -> Rules {
    let budget = Budget { period: Period::Day, allowances: vec![("cpu".into(), cpu_seconds)], when_spent };
    Rules { budget: Some(budget), ..Rules::default() }
}

impl Cluster {
    /// Goes to the next alarm, and returns its second.
    fn ring(&mut self) -> i64 {
        self.now = self.engine.next_alarm().expect("an alarm");
        self.round();
        self.settle();
        self.now.seconds()
    }

    fn last_blocker(&self, uid: Uid) -> &Blocker {
        self.blockers(uid).last().expect("a blocker")
    }
}

#[test]
fn the_two_guarantees_are_apart_and_the_preemptor_is_told_when() {
    let rules = Rules { safe_within_queue: seconds(100), safe_from_reclaim: seconds(30), ..Rules::default() };
    let spec = |cpu| preempting(Victims::LowerPriority, Victims::Any, queue(Some("c"), &[("f", cpu)]));
    let mut cluster = Cluster::with(Policy::default(), [("ours", under(rules, spec(2))), ("lender", spec(2))]);
    let [own, borrowed] = [(); 2].map(|()| cluster.run(job("ours", 0, 2)));
    let [urgent, owner] = [job("ours", 9, 2), job("lender", 0, 2)].map(|it| cluster.run(it));
    let until = |second| Blocker::VictimsGuaranteed { until: Timestamp::from_seconds(second) };
    assert_eq!([urgent, owner].map(|uid| cluster.last_blocker(uid)), [&until(1101), &until(1031)]);

    assert_eq!((cluster.ring(), cluster.evicted()), (1031, vec![own]));
    cluster.remove(own);
    while cluster.evicted().is_empty() {
        cluster.ring();
    }
    assert_eq!((cluster.now.seconds(), cluster.evicted(), cluster.is_running(owner)), (1102, vec![borrowed], true));
}

#[test]
fn only_what_ends_in_time_or_fits_beside_it_passes_a_reservation() {
    let strict = QueueSpec { strategy: QueueingStrategy::StrictFifo, ..queue(None, &[("f", 10)]) };
    let mut cluster = Cluster::with(Policy::default(), [("q", under(backfill(20), strict))]);
    let first = cluster.run(limited(99, job("q", 0, 4)));
    let [never, large] = [job("q", 0, 11), job("q", 0, 8)].map(|it| cluster.run(it));
    let early = cluster.run(limited(500, job("q", 0, 1)));
    assert!(cluster.is_running(early) && cluster.engine.reservation_of(large).is_none());

    while cluster.engine.reservation_of(large).is_none() {
        cluster.ring();
    }
    let at = Some(Timestamp::from_seconds(1100));
    assert_eq!((cluster.now.seconds(), cluster.last_blocker(large)), (1023, &Blocker::AwaitingReservation { at }));
    let jobs =
        [limited(77, job("q", 0, 2)), limited(75, job("q", 0, 2)), job("q", 0, 1), job("q", 0, 1), job("q", 5, 1)];
    let [long, short, spare, endless, urgent] = jobs.map(|it| cluster.run(it));
    let running = [never, long, short, spare, endless, urgent].map(|uid| cluster.is_running(uid));
    assert_eq!(running, [false, false, true, true, false, true]);
    assert_eq!(cluster.blockers(endless), [Blocker::KeptFor { workload: large, from: at }]);

    [first, large].into_iter().for_each(|uid| drop(cluster.remove(uid)));
    cluster.settle();
    assert!(cluster.is_running(long) && cluster.is_running(endless));
}

#[test]
fn behind_a_run_without_a_limit_only_those_with_one_pass() {
    let mut cluster = Cluster::with(Policy::default(), [("q", under(backfill(0), queue(None, &[("f", 10)])))]);
    let jobs = [job("q", 0, 4), job("q", 0, 7), job("q", 0, 1), limited(9999, job("q", 0, 1))];
    let [_, large, endless, bounded] = jobs.map(|it| cluster.run(it));
    assert_eq!(cluster.blockers(endless), [Blocker::KeptFor { workload: large, from: None }]);
    assert!(cluster.is_running(bounded));
}

#[test]
fn a_reservation_stops_a_neighbour_from_borrowing_but_not_from_using_its_own() {
    let spec = |cpu| queue(Some("c"), &[("f", cpu)]);
    let mut cluster = Cluster::with(Policy::default(), [("ours", under(backfill(0), spec(6))), ("other", spec(2))]);
    let jobs = [limited(50, job("ours", 0, 3)), job("ours", 0, 6), job("other", 9, 2), job("other", 9, 1)];
    let [_, large, own, borrower] = jobs.map(|it| cluster.run(it));
    let short = cluster.run(limited(10, job("other", 0, 1)));
    assert!(cluster.is_running(own) && cluster.is_running(short));
    assert!(matches!(cluster.blockers(borrower), [Blocker::KeptFor { workload, .. }] if *workload == large));
}

#[test]
fn a_limit_above_the_ceiling_holds_up_nobody_and_none_becomes_the_ceiling() {
    let rules = Rules { longest_time_limit: Some(seconds(60)), ..Rules::default() };
    let strict = QueueSpec { strategy: QueueingStrategy::StrictFifo, ..queue(None, &[("f", 10)]) };
    let mut cluster = Cluster::with(Policy::default(), [("q", under(rules, strict))]);
    let [long, own, none] =
        [limited(61, job("q", 0, 1)), limited(60, job("q", 0, 1)), job("q", 0, 1)].map(|it| cluster.run(it));
    cluster.set_namespace("team", Labels::default());
    let refusal = [Blocker::TimeLimitTooLong { longest: seconds(60) }];
    assert_eq!(cluster.blockers(long), refusal);
    assert_eq!(cluster.engine.lasting_refusal(&limited(61, job("q", 0, 1))).unwrap().blockers, refusal);
    assert_eq!([own, none].map(|uid| cluster.assignment(uid).proviso.time_limit.get()), [None, Some(seconds(60))]);
}

#[test]
fn a_spent_budget_holds_back_one_local_queue_until_the_period_turns() {
    let mut cluster =
        Cluster::with(Policy::default(), [("q", under(budget(100, WhenSpent::Wait), queue(None, &[("f", 4)])))]);
    let [first, second] = [job("q", 0, 3), job("q", 0, 2)].map(|it| cluster.run(it));
    assert_eq!(cluster.ring(), 1035);
    let until = Some(Timestamp::from_seconds(86_400));
    assert_eq!(cluster.blockers(second), [Blocker::BudgetSpent { resource: "cpu".into(), period: Period::Day, until }]);

    cluster.remove(first);
    let mut neighbour = job("q", 0, 1);
    neighbour.standing.local_queue = "other".into();
    let [neighbour, free] = [neighbour, job("q", 0, 0)].map(|it| cluster.run(it));
    assert_eq!([second, neighbour, free].map(|uid| cluster.is_running(uid)), [false, true, true]);
    while !cluster.is_running(second) {
        cluster.ring();
    }
    assert_eq!(cluster.now.seconds(), 86_400);
}

#[test]
fn work_beyond_its_budget_stands_last_preempts_nothing_and_yields_first() {
    let rules = Rules { safe_within_queue: seconds(500), ..budget(100, WhenSpent::Preemptible) };
    let spec = preempting(Victims::LowerPriority, Victims::Never, queue(None, &[("f", 4)]));
    let mut cluster = Cluster::with(Policy::default(), [("q", under(rules, spec))]);
    let spent = [(("team".into(), "spent".into()), [("cpu".into(), 100)].into())].into();
    cluster.engine.set_spending("q", &spent, cluster.now);
    let beyond = |cpu| {
        let mut waiting = job("q", 99, cpu);
        waiting.standing.local_queue = "spent".into();
        waiting
    };
    let [_, extra, stuck] = [job("q", 0, 2), beyond(2), beyond(2)].map(|it| cluster.run(it));
    assert!(cluster.assignment(extra).proviso.over_budget && cluster.evicted().is_empty());

    let humble = cluster.run(job("q", -5, 2));
    assert_eq!(cluster.evicted(), [extra]);
    cluster.release(extra);
    cluster.settle();
    assert_eq!([humble, extra, stuck].map(|uid| cluster.is_running(uid)), [true, false, false]);
}
