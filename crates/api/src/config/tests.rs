use std::time::Duration;

use super::*;

const V1BETA1: &str = "apiVersion: config.kueue.x-k8s.io/v1beta1\n";

const EVERY_KEY: &str = r#"apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
namespace: batch-system
manageJobsWithoutQueueName: true
managedJobsNamespaceSelector:
  matchLabels: {queued: "true"}
  matchExpressions: [{key: tier, operator: NotIn, values: [infra]}]
webhook: {host: 127.0.0.1, port: 9444, certDir: /certs}
health:
  healthProbeBindAddress: :8091
  readinessEndpointName: ready
  livenessEndpointName: /live
metrics:
  bindAddress: "0"
  enableClusterQueueResources: true
  localQueueMetrics: {enable: true, localQueueSelector: {matchLabels: {watched: ""}}}
  customLabels: [{name: team, sourceLabelKey: example.com/team, sourceKind: Workload, trackedValues: [a, b]}]
pprofBindAddress: "[::1]:6060"
visibilityServer: {bindAddress: "::1", bindPort: 8092}
tls: {minVersion: VersionTLS12, cipherSuites: [TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305], curvePreferences: [29]}
internalCertManagement: {enable: false, webhookServiceName: hooks, webhookSecretName: hooks.tls}
leaderElection: {leaderElect: true, leaseDuration: 1m30s, renewDeadline: 0.5m, retryPeriod: 2500ms, resourceLock: leases, resourceName: lock, resourceNamespace: locks}
clientConnection: {qps: 12.5, burst: 20}
controller: {groupKindConcurrency: {Job.batch: 5}, cacheSyncTimeout: 3000000000}
waitForPodsReady:
  timeout: 10m
  recoveryTimeout: 0s
  blockAdmission: true
  requeuingStrategy: {timestamp: Creation, backoffLimitCount: 0, backoffBaseSeconds: 5, backoffMaxSeconds: 50}
integrations:
  frameworks: [batch/job, pod, ray.io/rayjob]
  externalFrameworks: [Pipeline.v1.example.com]
  labelKeysToCopy: [team]
multiKueue:
  gcInterval: 0s
  origin: hub
  workerLostTimeout: 1h
  dispatcherName: kueue.x-k8s.io/multikueue-dispatcher-incremental
  incrementalDispatcherConfig: {stepSize: 2}
  externalFrameworks: [{name: Pipeline.v1.example.com}]
  clusterProfile:
    accessProviders:
    - name: cloud
      execConfig: {apiVersion: client.authentication.k8s.io/v1, command: login, args: [-q], env: [{name: A, value: b}], interactiveMode: Never, installHint: ask, provideClusterInfo: true}
fairSharing: {preemptionStrategies: [LessThanInitialShare]}
admissionFairSharing: {usageHalfLifeTime: 168h, usageSamplingInterval: 1s, resourceWeights: {cpu: 0.5, memory: 0}}
resources:
  quotaCheckStrategy: BlockUndeclared
  excludeResourcePrefixes: [net.example.com/]
  transformations:
  - {input: example.com/slice, strategy: Replace, multiplyBy: example.com/cards, outputs: {credits: 0.25, memory: 5Gi}}
  - {input: example.com/card}
  deviceClassMappings:
  - name: example.com/gpu-memory
    deviceClassNames: [gpu.example.com]
    sources: [{counter: {name: memory, driver: gpu.example.com, deviceSelector: {cel: {expression: "true"}}}}]
objectRetentionPolicies: {workloads: {afterFinished: 0s, afterDeactivatedByKueue: 2h}}
featureGates: {PartialAdmission: true, PriorityBoost: false}
"#;

fn refusal(text: &str) -> String {
    parse(text).expect_err(text).to_string()
}

#[test]
fn defaults() {
    let config = Configuration::default();
    for text in ["", "# nothing\n", "{}", "kind: Configuration\nwebhook:\nfairSharing: null"] {
        assert_eq!(parse(text).unwrap(), config, "{text}");
    }
    assert_eq!(config.namespace, "kueue-system");
    assert_eq!(config.integrations.frameworks, ["batch/job"]);
    assert_eq!(config.webhook.bind_address.to_string(), ":9443");
    assert_eq!(config.client_connection, ClientConnection { qps: Some(300.0), burst: 500 });
    assert!(config.leader_election.leader_elect && config.fair_sharing.is_none());
    let wait = config.wait_for_pods_ready.unwrap();
    assert_eq!((wait.timeout, wait.recovery_timeout), (Duration::from_mins(30), Some(Duration::from_mins(30))));
    assert!(!wait.block_admission);
    assert_eq!(wait.requeuing_strategy.backoff_max, Duration::from_hours(1));
}

#[test]
fn the_pods_own_namespace_is_the_default_and_is_not_managed() {
    let config = Loader::default().own_namespace(Some("queues")).load(None).unwrap();
    assert_eq!(config.leader_election.resource_namespace, "queues");
    let requirement = &config.managed_jobs_namespace_selector.match_expressions.unwrap()[0];
    assert_eq!(requirement.operator, "NotIn");
    assert_eq!(requirement.values.as_deref().unwrap(), ["kube-system", "queues"]);
}

#[test]
fn every_key_is_read() {
    let config = parse(EVERY_KEY).unwrap();
    assert_eq!(config.health.bind_address, Some(BindAddress { host: String::new(), port: 8091 }));
    assert_eq!((&*config.health.readiness_path, &*config.health.liveness_path), ("/ready", "/live"));
    assert_eq!(config.metrics.bind_address, None);
    assert_eq!(config.pprof_bind_address.unwrap().host, "::1");
    assert_eq!(config.tls.cipher_suites, ["TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256"]);
    let LeaderElection { lease_duration, renew_deadline, retry_period, .. } = config.leader_election;
    assert_eq!([lease_duration, renew_deadline, retry_period].map(|it| it.as_millis()), [90_000, 30_000, 2500]);
    assert_eq!(config.controller.cache_sync_timeout, Some(Duration::from_secs(3)));
    let wait = config.wait_for_pods_ready.unwrap();
    assert_eq!((wait.recovery_timeout, wait.requeuing_strategy.backoff_limit_count), (None, Some(0)));
    assert_eq!(config.integrations.external_frameworks[0].api_version, "example.com/v1");
    assert_eq!(config.multi_kueue.incremental_step_size, 2);
    assert_eq!(config.multi_kueue.access_providers[0].env, [("A".to_owned(), "b".to_owned())]);
    assert_eq!(config.admission_fair_sharing.unwrap().resource_weights["cpu"], 0.5);
    let [slice, card] = &config.resources.transformations[..] else { panic!("two transformations") };
    assert_eq!(slice.outputs["credits"].millis_ceil(), 250);
    assert_eq!(slice.outputs["memory"].units_ceil(), 5 << 30);
    assert_eq!((slice.strategy, card.strategy), (TransformationStrategy::Replace, TransformationStrategy::Retain));
    assert_eq!(config.resources.device_class_mappings[0].sources[0].device_selector, "true");
    assert_eq!(config.workload_retention.after_finished, Some(Duration::ZERO));
}

#[test]
fn v1beta1_has_switches_and_its_own_defaults() {
    let off = parse(&format!("{V1BETA1}fairSharing: {{enable: false}}\nwaitForPodsReady: {{timeout: 1m}}")).unwrap();
    assert_eq!((off.fair_sharing, off.wait_for_pods_ready), (None, None));

    let text = "fairSharing: {enable: true}\nwaitForPodsReady: {enable: true}\n\
        queueVisibility: {clusterQueues: {maxCount: 5}, updateIntervalSeconds: 5}\n\
        integrations: {podOptions: {podSelector: {matchLabels: {a: b}}}}";
    let on = parse(&format!("{V1BETA1}{text}")).unwrap();
    assert_eq!(on.fair_sharing.unwrap().preemption_strategies.len(), 2);
    let wait = on.wait_for_pods_ready.unwrap();
    assert_eq!((wait.timeout, wait.block_admission), (Duration::from_mins(5), true));

    let keys: Vec<_> = parse(text).unwrap_err().problems.into_iter().map(|problem| problem.key).collect();
    let expected = [
        "fairSharing.enable",
        "fairSharing.preemptionStrategies",
        "waitForPodsReady.enable",
        "queueVisibility",
        "integrations.podOptions",
    ];
    assert_eq!(keys, expected);
    assert!(
        refusal(&format!("{V1BETA1}visibilityServer: {{}}")).starts_with("line 2: visibilityServer: needs apiVersion")
    );
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let expected = parse(EVERY_KEY).unwrap();
    let json = serde_saphyr::from_str::<serde_json::Value>(EVERY_KEY).unwrap();
    let utf16 = |order: fn(u16) -> [u8; 2]| format!("\u{feff}{EVERY_KEY}").encode_utf16().flat_map(order).collect();
    let variants: [Vec<u8>; 8] = [
        format!("\u{feff}{EVERY_KEY}").into(),
        EVERY_KEY.replace('\n', "\r\n").into(),
        format!("# note\n---\n---\n{EVERY_KEY}---\n# end\n").into(),
        EVERY_KEY.replace("clientConnection: {qps: 12.5,", "clientConnection: {<<: {qps: 12.5},").into(),
        json.to_string().into(),
        format!("{json:#}").replace("  ", "\t").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];
    for (index, bytes) in variants.iter().enumerate() {
        assert_eq!(Loader::default().decode(bytes).as_ref(), Ok(&expected), "variant {index}");
    }
}

#[test]
fn each_refusal_names_line_key_and_remedy() {
    let cases = [
        (
            "manageJobWithoutQueueName: true",
            "manageJobWithoutQueueName: unknown key; did you mean \"manageJobsWithoutQueueName\"?",
        ),
        ("webhook: {colour: red}", "webhook.colour: unknown key; the keys here are host, port, certDir"),
        ("webhook: {port: 70000}", "webhook.port: must be a whole number from 0 to 65535; found the number 70000"),
        ("webhook: [a]", "webhook: must be a map of keys; found a list"),
        ("namespace: no", "namespace: must be text; found the boolean false"),
        ("manageJobsWithoutQueueName: \"true\"", "manageJobsWithoutQueueName: must be true or false; found \"true\""),
        (
            "apiVersion: config.kueue.x-k8s.io/v1",
            "apiVersion: \"config.kueue.x-k8s.io/v1\" is not supported; use config",
        ),
        ("{kind: ConfigMap, apiVersion: v1, data: {}}", "kind: \"ConfigMap\" is not supported; use Configuration"),
        ("health: {healthProbeBindAddress: localhost}", "health.healthProbeBindAddress: must be host:port"),
        ("waitForPodsReady: {timeout: 30}", "waitForPodsReady.timeout: must be a duration"),
        ("waitForPodsReady: {timeout: -1s}", "waitForPodsReady.timeout: must be a duration"),
        ("waitForPodsReady: {timeout: 1d}", "waitForPodsReady.timeout: must be a duration"),
        ("waitForPodsReady: {timeout: 9999999999h}", "waitForPodsReady.timeout: must be a duration"),
        (
            "waitForPodsReady: {requeuingStrategy: {backoffLimitCount: -1}}",
            "waitForPodsReady.requeuingStrategy.backoffLimitCount: must",
        ),
        (
            "integrations: {frameworks: [batch/jobs]}",
            "integrations.frameworks[0]: \"batch/jobs\" is not supported; did you mean \"batch/job\"?",
        ),
        ("integrations: {frameworks: [pod, pod]}", "integrations.frameworks[1]: is listed twice"),
        ("integrations: {externalFrameworks: [Job.v1.batch]}", "integrations.externalFrameworks[0]: is already in"),
        (
            "integrations: {externalFrameworks: [Pipeline]}",
            "integrations.externalFrameworks[0]: must be Kind.version.group",
        ),
        ("managedJobsNamespaceSelector: {}", "managedJobsNamespaceSelector: must not select the namespace kube-system"),
        (
            "managedJobsNamespaceSelector: {matchExpressions: [{key: a, operator: In}]}",
            "managedJobsNamespaceSelector.matchExpressions[0].values: In needs",
        ),
        ("fairSharing: {}", "fairSharing.preemptionStrategies: is required"),
        (
            "fairSharing: {preemptionStrategies: [LessThanInitialShare, LessThanOrEqualToFinalShare]}",
            "fairSharing.preemptionStrategies: LessThanOrEqualToFinalShare must come first",
        ),
        (
            "admissionFairSharing: {resourceWeights: {cpu: -1}}",
            "admissionFairSharing.resourceWeights[cpu]: must be zero or more",
        ),
        (
            "resources: {transformations: [{input: a}, {input: a}]}",
            "resources.transformations[1].input: \"a\" already has",
        ),
        (
            "resources: {transformations: [{input: a, outputs: {b: 1GB}}]}",
            "resources.transformations[0].outputs[b]: must be a quantity",
        ),
        (
            "resources: {transformations: [{input: a, outputs: {b: lots}}]}",
            "resources.transformations[0].outputs[b]: must be a quantity",
        ),
        ("resources: {excludeResourcePrefixes: ['']}", "resources.excludeResourcePrefixes[0]: is required"),
        (
            "resources: {quotaCheckStrategy: IgnoreUndeclared, excludeResourcePrefixes: [a]}",
            "resources.quotaCheckStrategy: IgnoreUndeclared cannot",
        ),
        (
            "resources: {deviceClassMappings: [{name: a, deviceClassNames: [c]}, {name: b, deviceClassNames: [c]}]}",
            "resources.deviceClassMappings[1].deviceClassNames[0]: c is already charged to a",
        ),
        (
            "resources: {deviceClassMappings: [{name: a, deviceClassNames: [c], sources: [{counter: {name: m, driver: \
             a-driver-with-a-very-long-name.of-a-vendor-with-a-long-name.example.com, deviceSelector: {cel: {expression: x}}}}]}]}",
            "resources.deviceClassMappings[0].sources[0].counter.driver: may have at most 63",
        ),
        (
            "multiKueue: {incrementalDispatcherConfig: {}}",
            "multiKueue.incrementalDispatcherConfig: needs dispatcherName",
        ),
        (
            "metrics: {customLabels: [{name: a}, {name: a}]}",
            "metrics.customLabels[1]: the name \"a\" is already in use",
        ),
        ("leaderElection: {leaseDuration: 5s}", "leaderElection.leaseDuration: must be longer than renewDeadline, 10s"),
        ("leaderElection: {retryPeriod: 9s}", "leaderElection.renewDeadline: must be longer than 1.2 times"),
        ("clientConnection: {qps: 0}", "clientConnection.qps: would allow no request"),
        (
            "tls: {minVersion: VersionTLS13, cipherSuites: [TLS_AES_128_GCM_SHA256]}",
            "tls.cipherSuites: applies only to TLS 1.2",
        ),
        (
            "featureGates: {PriorityBoost: true}",
            "featureGates[PriorityBoost]: Kuota supports this gate only at its default, false",
        ),
        (
            "featureGates: {PartialAdmision: true}",
            "featureGates[PartialAdmision]: unknown feature gate; did you mean \"PartialAdmission\"?",
        ),
    ];
    for (text, expected) in cases {
        let message = refusal(&format!("# first\n{text}"));
        assert!(message.starts_with(&format!("line 2: {expected}")) && !message.contains('\n'), "{text}\n{message}");
    }
}

#[test]
fn all_problems_are_reported_in_the_order_of_their_lines() {
    let text = "webhook:\n  prot: 1\nintegrations:\n  frameworks:\n  - pod\n  - pods\nnamespace: Upper\n";
    let mut error = parse(text).unwrap_err();
    error.file = Some("kuota.yaml".into());
    let places: Vec<_> = error.to_string().lines().map(|it| it.splitn(3, ' ').take(2).collect::<String>()).collect();
    assert_eq!(
        places,
        ["kuota.yaml:2:webhook.prot:", "kuota.yaml:6:integrations.frameworks[1]:", "kuota.yaml:7:namespace:"]
    );
}

#[test]
fn a_broken_file_is_refused_with_its_place() {
    assert!(refusal("namespace: a\nwebhook: {port: 1\nhealth: }}").starts_with("line "));
    let twice = refusal("namespace: a\nnamespace: b");
    assert!(twice.starts_with("line 2: ") && twice.contains("namespace"), "{twice}");
    assert!(refusal("namespace: a\n---\nnamespace: b").starts_with("line 3: a second document"));
    assert_eq!(refusal("- a"), "line 1: must be a map of keys; found a list");
    assert!(load("no-such-file.yaml").unwrap_err().to_string().starts_with("no-such-file.yaml: cannot read"));
}

#[test]
fn limits_hold() {
    assert_eq!(refusal(&"#".repeat(MAX_BYTES + 1)), "a Configuration may be at most 1 MiB");
    let only_problem = |text: &str| match &parse(text).unwrap_err().problems[..] {
        [problem] => assert_eq!(problem.key, "", "{problem:?}"),
        problems => panic!("{} problems", problems.len()),
    };
    only_problem(&format!("namespace: {}{}", "[".repeat(40), "]".repeat(40)));
    only_problem(&format!("namespace: [{}]", "a,".repeat(60_000)));
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    only_problem(&format!("a0: &a0 [x]\n{}", (1..12).map(level).collect::<String>()));
}

#[test]
fn feature_gates() {
    assert_eq!(gates::defaults().count(), 89);
    let at_defaults: Vec<_> = gates::defaults().map(|(name, on)| format!("{name}={on}")).collect();
    let with =
        |flag: &str, text: &str| Loader::default().feature_gates(Some(flag)).parse(text).map_err(|it| it.to_string());
    assert_eq!(with(&at_defaults.join(", "), ""), Ok(Configuration::default()));
    assert_eq!(with("DisableWaitForPodsReady=true", "").unwrap().wait_for_pods_ready, None);
    assert_eq!(with("", "featureGates: {DisableWaitForPodsReady: true}").unwrap().wait_for_pods_ready, None);
    let spark = "integrations: {frameworks: [sparkoperator.k8s.io/sparkapplication]}";
    assert_eq!(with("SparkApplicationIntegration=true", spark).unwrap().integrations.frameworks.len(), 1);
    assert!(with("", spark).unwrap_err().ends_with("[0]: needs the feature gate SparkApplicationIntegration: true"));
    assert_eq!(
        with("MultiKueue=false,PartialAdmission", "").unwrap_err(),
        "--feature-gates[MultiKueue]: Kuota supports this gate only at its default, true\n\
         --feature-gates[PartialAdmission]: must be followed by =true or =false"
    );
    assert!(
        with("MultiKueue=true", "featureGates: {}")
            .unwrap_err()
            .starts_with("line 1: featureGates: cannot be combined")
    );
}
