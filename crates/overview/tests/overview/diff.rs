//! What `kuota diff` predicts, and what it refuses.

use kuota_overview::diff::{Diff, Refusal, predict, render};
use kuota_snapshot::Snapshot;
use kuota_terminal::Palette;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use crate::fixtures::{cluster, groups, object, queue, running, waiting, with};

fn attempt(cluster: &Snapshot, text: &str) -> Result<Diff, Refusal> {
    predict(cluster, kuota_manifests::parse("new.yaml", text).expect("YAML"), "default")
}

pub fn diff(cluster: &Snapshot, manifests: &[Value]) -> Diff {
    let documents: Vec<_> = manifests.iter().map(Value::to_string).collect();
    attempt(cluster, &documents.join("\n---\n")).expect("it is valid")
}

fn for_hours(workload: Value, hours: u32) -> Value {
    with(workload, "maximumExecutionTimeSeconds", json!(hours * 3600))
}

fn member(name: &str, cpu: Value) -> Value {
    with(queue(name, Some("lab"), cpu), "preemption", json!({"reclaimWithinCohort": "Any"}))
}

/// Both queues are full.
fn lab() -> Snapshot {
    cluster(&[
        member("a", json!(12)),
        member("b", json!(4)),
        for_hours(running("a", "long", 8), 8),
        for_hours(with(running("a", "minor", 4), "priority", json!(-1)), 5),
        for_hours(running("b", "short", 4), 3),
        for_hours(waiting("b", "first", 4), 1),
        for_hours(waiting("b", "second", 4), 2),
        for_hours(waiting("a", "huge", 16), 6),
    ])
}

#[test]
fn moving_quota_starts_preempts_strands_and_changes_waits() {
    let diff = diff(&lab(), &[member("a", json!({"nominalQuota": 8, "borrowingLimit": 4})), member("b", json!(8))]);
    let expected = "\
~ ClusterQueue a
    borrowingLimit of cpu on std: unset → 4
    nominalQuota of cpu on std: 12 → 8
~ ClusterQueue b
    nominalQuota of cpu on std: 4 → 8

Would start
  JOB       QUEUE   GETS
  b/first   b       4 cpu on std

Would be preempted
  JOB       QUEUE   HAS RUN   BY        RESTARTS
  a/minor   a       10m       b/first   in 2h50m

Could never run
  JOB      WHY
  a/huge   needs 16 cpu, but std allows 12

Waits from now, if nothing else arrives
  QUEUE   WAITING   MEDIAN          LONGEST
  a       1         7h50m → never   7h50m → never
  b       2         2h50m → 0s      3h50m → 1h

1 job would start, 1 would be preempted, 1 could never run. Nothing was written.
";
    let text = render(&diff, false, Palette::PLAIN);
    assert!(text == expected, "{text}");
    assert_eq!(diff.notices, []);
    assert_eq!(json!(diff.waits[0].median), json!({"before": 28_200, "after": "never"}));
}

#[test]
fn quota_that_is_added_before_it_is_taken_away_is_warned_of() {
    let notices = diff(&lab(), &[member("b", json!(8)), member("a", json!(8))]).notices;
    assert_eq!(notices, [], "b/first starts either way");
    let lower = |name, cpu| with(member(name, json!(cpu)), "preemption", json!({}));
    let diff = diff(&lab(), &[lower("b", 8), lower("a", 8)]);
    let warning =
        "the order matters: once ClusterQueue b (new.yaml:1:1) is applied and before the rest is, b/first could start";
    assert_eq!((diff.starts.len(), diff.notices[0].message.as_str()), (0, warning));
}

/// A new flavor changes nothing, but has every workload of the cluster looked at.
#[test]
fn leaving_out_the_trees_that_a_change_does_not_touch_changes_no_prediction() {
    let any_quota = |random: &mut ChaCha8Rng, number: u32| {
        let cohort = random.random_bool(0.6).then(|| format!("c{}", random.random_range(1..4)));
        let cpu = json!(random.random_range(2..8));
        match number {
            0..6 => with(member(&format!("q{number}"), cpu), "cohortName", json!(cohort)),
            _ => {
                let spec = json!({"parentName": cohort, "resourceGroups": groups(cpu)});
                object("Cohort", &format!("c{}", number - 6), spec)
            }
        }
    };
    let mut with_starts = 0;
    for seed in 0..40 {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let mut objects: Vec<_> = (0..8).map(|number| any_quota(random, number)).collect();
        objects.extend((0..24).map(|number| {
            let (queue, name, cpu) = (format!("q{}", number % 6), format!("w{number}"), random.random_range(1..5));
            let workload = if number < 10 { running(&queue, &name, cpu) } else { waiting(&queue, &name, cpu) };
            for_hours(workload, random.random_range(1..9))
        }));
        let numbers = [random.random_range(0..3), random.random_range(3..9)];
        let (cluster, changes) = (cluster(&objects), numbers.map(|number| any_quota(random, number)));
        let unused = object("ResourceFlavor", "unused", json!({}));
        let [narrow, wide] = [&changes[..], &[&changes[..], &[unused]].concat()].map(|it| diff(&cluster, it));
        with_starts += usize::from(!wide.starts.is_empty());
        let outcome = |it: Diff| json!([it.starts, it.evictions, it.never_fit, it.held, it.over_limit, it.waits]);
        assert_eq!(outcome(narrow), outcome(wide), "seed {seed}");
    }
    assert!(with_starts > 10, "{with_starts}");
}

#[test]
fn less_quota_stops_nothing() {
    let diff = diff(&cluster(&[queue("a", None, json!(4)), running("a", "job", 4)]), &[queue("a", None, json!(2))]);
    assert_eq!((diff.evictions.len(), diff.over_limit.as_slice()), (0, &["a".to_owned()][..]));
    assert_eq!((diff.never_fit[0].running, diff.never_fit[0].reason.as_str()), (true, "needs 4 cpu, but std allows 2"));
}

#[test]
fn draining_stops_what_runs_and_holds_what_waits_and_the_cohort_gets_the_quota() {
    let diff = diff(&lab(), &[with(member("a", json!(12)), "stopPolicy", json!("HoldAndDrain"))]);
    let evictions = diff.evictions.iter().map(|it| (it.job.name.as_str(), it.preempted_by.is_some()));
    assert_eq!(evictions.collect::<Vec<_>>(), [("long", false), ("minor", false)]);
    assert_eq!(diff.starts.iter().map(|it| it.job.name.as_str()).collect::<Vec<_>>(), ["first", "second"]);
    let held = diff.held.iter().map(|it| format!("{}: {}", it.job, it.reason));
    assert_eq!(held.collect::<Vec<_>>(), ["a/huge: ClusterQueue a is stopped"]);
}

#[test]
fn a_class_that_gains_in_value_preempts() {
    let class = |value: i32| json!({"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "WorkloadPriorityClass", "metadata": {"name": "c"}, "value": value});
    let reference = json!({"group": "kueue.x-k8s.io", "kind": "WorkloadPriorityClass", "name": "c"});
    let preempting = with(queue("a", None, json!(1)), "preemption", json!({"withinClusterQueue": "LowerPriority"}));
    let urgent = with(with(waiting("a", "urgent", 1), "priorityClassRef", reference), "priority", json!(0));
    let diff = diff(&cluster(&[preempting, class(0), running("a", "old", 1), urgent]), &[class(1)]);
    assert_eq!(diff.evictions[0].preempted_by.as_ref(), Some(&diff.starts[0].job));
    assert_eq!((diff.evictions[0].job.name.as_str(), diff.evictions[0].restarts_in_seconds), ("old", None));
    assert_eq!(json!(diff.waits[0].longest), json!({"before": "unknown", "after": 0}));
    assert!(diff.notices[0].message.starts_with("the run time of 2 jobs is unknown"));
}

#[test]
fn what_would_start_anyway_is_not_put_down_to_the_change() {
    let cluster = cluster(&[queue("a", None, json!(1)), waiting("a", "due", 1), waiting("a", "next", 1)]);
    let diff = diff(&cluster, &[queue("a", None, json!(2))]);
    assert_eq!(diff.starts.iter().map(|it| it.job.name.as_str()).collect::<Vec<_>>(), ["next"]);
}

#[test]
fn another_spelling_is_no_change_and_another_order_of_flavors_is_one() {
    let flavor = |name: &str| json!({"name": name, "resources": [{"name": "memory", "nominalQuota": "1Gi"}]});
    let two = |names: [&str; 2]| {
        let groups = json!([{"coveredResources": ["memory"], "flavors": names.map(flavor)}]);
        with(queue("a", Some("lab"), json!(0)), "resourceGroups", groups)
    };
    let cluster = cluster(&[two(["std", "spot"]), object("ResourceFlavor", "spot", json!({}))]);
    let old = two(["std", "spot"]).to_string().replace("v1beta2", "v1beta1").replace("cohortName", "cohort");
    let old = old
        .replace("\"1Gi\"", "1073741824")
        .replace("\"spec\":{", "\"spec\":{\"queueingStrategy\":\"BestEffortFIFO\",");
    let same = attempt(&cluster, &old).unwrap();
    assert_eq!(render(&same, false, Palette::PLAIN), "Nothing that bears on quota would change.\n");

    let swapped = json!(diff(&cluster, &[two(["spot", "std"])]).changes[0].fields);
    assert_eq!(
        swapped,
        json!([{"field": "spec.resourceGroups[0].flavors", "before": "std, spot", "after": "spot, std"}])
    );
}

#[test]
fn an_invalid_change_is_refused_with_its_place() {
    let head = |kind| format!("apiVersion: kueue.x-k8s.io/v1beta2\nkind: {kind}\n");
    let quota = |fields: &str| {
        let groups =
            "  resourceGroups:\n  - coveredResources: [cpu]\n    flavors:\n    - name: std\n      resources:\n";
        format!(
            "{}metadata: {{name: a}}\nspec:\n  cohortName: lab\n{groups}      - {{name: cpu, {fields}}}\n",
            head("ClusterQueue")
        )
    };
    for (text, place, cause) in [
        (quota("nominalQuota: -1"), "new.yaml:11:35: ClusterQueue a: ", "nominalQuota"),
        (quota("nominalQuota: 1, lendingLimit: 2"), "new.yaml:11:52: ClusterQueue a: ", "lendingLimit"),
        (quota("nominalQuota: 1, borowingLimit: 2"), "new.yaml:11:38: ClusterQueue a: ", "borrowingLimit"),
        (
            head("LocalQueue") + "metadata: {name: main, namespace: a}\nspec: {clusterQueue: b}",
            "new.yaml:4:22: LocalQueue main: ",
            "clusterQueue",
        ),
        (head("ClusterQeue") + "metadata: {name: a}", "new.yaml:2:7: ClusterQeue a: ", "ClusterQueue"),
    ] {
        let Err(Refusal::Invalid(faults)) = attempt(&lab(), &text) else { panic!("accepted:\n{text}") };
        assert!(faults[0].strip_prefix(place).is_some_and(|rest| rest.contains(cause)), "{faults:?}");
    }
}

#[test]
fn a_mistyped_flavor_is_warned_of_and_other_kinds_are_named() {
    let typo = member("b", json!(4)).to_string().replace("std", "sdt");
    let diff =
        attempt(&lab(), &format!("{typo}\n---\n{{apiVersion: batch/v1, kind: Job, metadata: {{name: j}}}}")).unwrap();
    let notices: Vec<_> = diff.notices.iter().map(|notice| notice.message.as_str()).collect();
    assert!(notices.iter().any(|notice| notice.ends_with("did you mean \"std\"?")), "{notices:?}");
    assert!(notices.contains(&"objects of these kinds are left out: Job"), "{notices:?}");
    assert_eq!(diff.held.len(), 2);
}

#[test]
fn a_manifest_is_judged_with_the_fields_that_the_cluster_keeps() {
    let mut cluster = cluster(&[queue("a", Some("lab"), json!(1))]);
    let limited = queue("a", None, json!({"nominalQuota": 1, "borrowingLimit": 2}));
    assert!(attempt(&cluster, &limited.to_string()).is_err(), "the cohort would go, and a limit needs one");
    // After this, kubectl no longer knows that it set the cohort.
    let older = queue("a", None, json!(1)).to_string().replace("v1beta2", "v1beta1");
    cluster.apply(&serde_json::from_str(&older).unwrap(), "").unwrap();
    let fields = json!(diff(&cluster, &[limited]).changes[0].fields);
    assert_eq!(
        fields,
        json!([{"flavor": "std", "resource": "cpu", "field": "borrowingLimit", "before": null, "after": "2"}])
    );
}
