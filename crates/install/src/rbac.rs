//! Kuota's identity, what it may do, and the roles for people. The names are Kueue's, so existing bindings hold.

pub(crate) mod dashboard;
pub(crate) mod serving;

use kuota_api::config::{Configuration, ExternalFramework, kueue_resource};
use kuota_api::keys::GROUP;
use kuota_api::queue_policy;
use kuota_jobs::{Identity, pods, sets};
use serde_json::{Value, json};

use crate::webhooks::CONFIGURATIONS;

pub const SERVICE_ACCOUNT: &str = "kueue-controller-manager";

const RBAC: &str = "rbac.authorization.k8s.io";
const AUTOSCALING: &str = "autoscaling.x-k8s.io";
const READ: &[&str] = &["get", "list", "watch"];
const EDIT: &[&str] = &["create", "delete", "get", "list", "patch", "update", "watch"];
const BATCH_ADMIN: &str = "rbac.kueue.x-k8s.io/batch-admin";
const BATCH_USER: &str = "rbac.kueue.x-k8s.io/batch-user";

pub fn namespace(config: &Configuration) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": config.namespace}})
}

/// The ServiceAccount, and the roles and bindings that let it run the controller and serve its ports.
pub fn controller_rbac(config: &Configuration) -> Vec<Value> {
    [for_admitting(config), serving::for_certificates(config), serving::for_delegation(config)].concat()
}

pub(crate) fn for_admitting(config: &Configuration) -> Vec<Value> {
    let election = &config.leader_election;
    let lease_rules = vec![
        // The name of an object that does not exist yet cannot be authorized.
        rule("coordination.k8s.io", &["leases"], &["create"]),
        named(
            rule("coordination.k8s.io", &["leases"], &["get", "list", "watch", "update"]),
            &[&election.resource_name],
        ),
    ];
    let mut objects = vec![service_account(config, SERVICE_ACCOUNT)];
    objects.extend(serving::granted(config, "kueue-manager-role", None, manager_rules(config)));
    objects.extend(serving::granted(
        config,
        "kueue-leader-election-role",
        Some(&election.resource_namespace),
        lease_rules,
    ));
    // What queues have consumed is kept in ConfigMaps, whose names follow those of the queues.
    let usage_rules = vec![rule("", &["configmaps"], &["create", "list", "patch", "watch"])];
    objects.extend(serving::granted(config, "kuota-usage-role", Some(&config.namespace), usage_rules));
    // The kubeconfigs of workers, whose names are the administrator's choice.
    let kubeconfig_rules = vec![rule("", &["secrets"], READ)];
    objects.extend(serving::granted(config, "kuota-kubeconfigs-role", Some(&config.namespace), kubeconfig_rules));
    objects
}

/// The kinds that decisions are made from, other than jobs.
fn followed_kind_rules(verbs: &[&str]) -> Vec<Value> {
    let own = [
        "admissionchecks",
        "clusterqueues",
        "cohorts",
        "localqueues",
        "resourceflavors",
        "topologies",
        "workloadpriorityclasses",
        "workloads",
    ];
    vec![
        // What a job is charged, and its priority, depend on these.
        rule("", &["limitranges", "namespaces"], verbs),
        rule("node.k8s.io", &["runtimeclasses"], verbs),
        rule("resource.k8s.io", &["deviceclasses", "resourceclaimtemplates", "resourceslices"], verbs),
        rule("scheduling.k8s.io", &["priorityclasses"], verbs),
        rule(GROUP, &own, verbs),
        rule(queue_policy::GROUP, &[queue_policy::PLURAL], verbs),
    ]
}

fn manager_rules(config: &Configuration) -> Vec<Value> {
    let statuses = ["clusterqueues/status", "cohorts/status", "localqueues/status", "workloads/status"];
    let mut rules = followed_kind_rules(READ);
    rules.extend([
        rule(GROUP, &["workloads"], &["create", "delete", "patch"]),
        rule(GROUP, &statuses, &["patch"]),
        rule(queue_policy::GROUP, &["queuepolicies/status"], &["patch"]),
        // For their finalizers.
        rule(GROUP, &["admissionchecks", "clusterqueues", "resourceflavors", "topologies"], &["patch"]),
        rule("", &["events"], &["create"]),
        // To place pods by topology.
        rule("", &["nodes"], READ),
        // To notice a framework being installed.
        rule("apiextensions.k8s.io", &["customresourcedefinitions"], READ),
        named(rule(kueue_resource::GROUP, &["kueues"], READ), &[kueue_resource::NAME]),
        named(rule(kueue_resource::GROUP, &["kueues/status"], &["patch"]), &[kueue_resource::NAME]),
    ]);
    for (plural, name) in CONFIGURATIONS {
        rules.push(named(rule("admissionregistration.k8s.io", &[plural], &["get", "list", "patch", "watch"]), &[name]));
    }
    rules.extend(queued_kind_rules());
    rules.extend(provisioning_rules());
    rules.extend([
        rule(GROUP, &["multikueueclusters", "multikueueconfigs"], READ),
        rule(GROUP, &["multikueueclusters/status"], &["patch"]),
    ]);
    let (queued, sent) = (&config.integrations.external_frameworks, &config.multi_kueue.external_frameworks);
    rules.extend(queued.iter().chain(sent).map(|framework| external_framework_rule(framework, "", READ)));
    rules.extend(sent.iter().map(|framework| external_framework_rule(framework, "/status", &["patch"])));
    rules
}

fn provisioning_rules() -> [Value; 6] {
    [
        rule(GROUP, &["provisioningrequestconfigs"], READ),
        rule(GROUP, &["admissionchecks/status"], &["patch"]),
        rule(AUTOSCALING, &["provisioningrequests"], &["create", "delete", "get", "list", "watch"]),
        rule("", &["podtemplates"], &["create", "delete", "get", "list", "patch", "watch"]),
        // Their owner references set blockOwnerDeletion.
        rule(GROUP, &["workloads/finalizers"], &["update"]),
        rule(AUTOSCALING, &["provisioningrequests/finalizers"], &["update"]),
    ]
}

/// For every kind, enabled or not, since the enabled ones can change while Kuota runs.
fn queued_kind_rules() -> Vec<Value> {
    // A Workload's owner reference sets blockOwnerDeletion, which some clusters allow only with this.
    let finalizers = |kind: &Identity| rule(kind.group, &[&format!("{}/finalizers", kind.plural)], &["update"]);
    let mut rules = Vec::new();
    for kind in kuota_jobs::kinds().iter().map(|kind| kind.identity()).chain([&pods::IDENTITY]) {
        // A pod is stopped by deleting it, and a job is deleted under `afterDeactivatedByKueue`.
        rules.push(rule(kind.group, &[kind.plural], &["delete", "get", "list", "patch", "watch"]));
        rules.push(finalizers(kind));
    }
    // To pass on the status from a worker, to let a stopped Job's template be edited, and to say why a pod is stopped.
    let sent = kuota_jobs::kinds().iter().filter(|kind| kind.delegation().is_some()).map(|kind| kind.identity());
    for kind in sent.chain([&pods::IDENTITY]) {
        rules.push(rule(kind.group, &[&format!("{}/status", kind.plural)], &["patch"]));
    }
    for kind in sets::kinds().iter().map(|kind| kind.identity()) {
        rules.extend([rule(kind.group, &[kind.plural], READ), finalizers(kind)]);
    }
    // To follow a pod's owners.
    rules.push(rule("apps", &["deployments", "replicasets"], &["get"]));
    rules.push(rule("trainer.kubeflow.org", &["clustertrainingruntimes", "trainingruntimes"], READ));
    rules
}

/// A kind's plural is not known before its CRD exists, so the rule covers its group. Kubernetes' own groups are too
/// wide for that, and their plurals are regular.
fn external_framework_rule(framework: &ExternalFramework, subresource: &str, verbs: &[&str]) -> Value {
    let group = framework.api_version.split_once('/').map_or("", |(group, _)| group);
    let is_built_in = !group.contains('.') || group.ends_with(".k8s.io");
    let resource = if is_built_in { format!("{}s", framework.kind.to_lowercase()) } else { "*".to_owned() };
    rule(group, &[&(resource + subresource)], verbs)
}

/// `kueue-batch-admin-role` and `kueue-batch-user-role`, and the editor and viewer roles that they gather.
pub fn user_roles() -> Vec<Value> {
    [for_stored_kinds(), serving::for_callers()].concat()
}

pub(crate) fn for_stored_kinds() -> Vec<Value> {
    let aggregate = |name, label: &str| {
        let mut role = object("ClusterRole", name);
        role["aggregationRule"] = json!({"clusterRoleSelectors": [{"matchLabels": {label: "true"}}]});
        role
    };
    let mut roles =
        vec![aggregate("kueue-batch-admin-role", BATCH_ADMIN), aggregate("kueue-batch-user-role", BATCH_USER)];
    for (name, plural, has_status, users) in [
        ("clusterqueue", "clusterqueues", true, Users::Nothing),
        ("cohort", "cohorts", false, Users::Nothing),
        ("localqueue", "localqueues", true, Users::View),
        ("resourceflavor", "resourceflavors", false, Users::Nothing),
        ("topology", "topologies", false, Users::Nothing),
        ("workload", "workloads", true, Users::View),
    ] {
        roles.extend(editor_and_viewer(name, GROUP, plural, has_status, users));
    }
    roles.extend(editor_and_viewer("queuepolicy", queue_policy::GROUP, queue_policy::PLURAL, true, Users::Nothing));
    // Kubernetes' own roles say who may edit pods, Deployments and StatefulSets.
    for kind in kuota_jobs::identities().filter(|kind| !["", "apps"].contains(&kind.group)) {
        roles.extend(editor_and_viewer(&kind.kind.to_lowercase(), kind.group, kind.plural, true, Users::Edit));
    }
    roles
}

/// What batch users may do with a kind. Batch admins may do everything.
#[derive(Clone, Copy, PartialEq)]
enum Users {
    Nothing,
    View,
    Edit,
}

fn editor_and_viewer(name: &str, group: &str, plural: &str, has_status: bool, users: Users) -> [Value; 2] {
    let viewed_by: &[&str] = if users == Users::Nothing { &["admin"] } else { &["admin", "edit", "view"] };
    [("editor", EDIT, users == Users::Edit, &[][..]), ("viewer", READ, users != Users::Nothing, viewed_by)].map(
        |(job, verbs, for_users, built_in_roles)| {
            let mut role = object("ClusterRole", &format!("kueue-{name}-{job}-role"));
            let labels = &mut role["metadata"]["labels"];
            labels["rbac.kueue.x-k8s.io/role"] = format!("{name}-{job}").into();
            labels[BATCH_ADMIN] = "true".into();
            if for_users {
                labels[BATCH_USER] = "true".into();
            }
            for built_in in built_in_roles {
                labels[format!("{RBAC}/aggregate-to-{built_in}")] = "true".into();
            }
            let status = has_status.then(|| rule(group, &[&format!("{plural}/status")], &["get"]));
            role["rules"] = [rule(group, &[plural], verbs)].into_iter().chain(status).collect();
            role
        },
    )
}

fn service_account(config: &Configuration, name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name, "namespace": config.namespace}})
}

fn object(kind: &str, name: &str) -> Value {
    json!({"apiVersion": format!("{RBAC}/v1"), "kind": kind, "metadata": {"name": name}})
}

fn rule(group: &str, resources: &[&str], verbs: &[&str]) -> Value {
    json!({"apiGroups": [group], "resources": resources, "verbs": verbs})
}

fn named(mut rule: Value, names: &[&str]) -> Value {
    rule["resourceNames"] = names.into();
    rule
}
