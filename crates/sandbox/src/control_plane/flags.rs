//! The command lines of the Kubernetes programs. They run in the control plane's folder, so paths are relative,
//! which also keeps socket names under the kernel's length limit wherever that folder is.

/// What Jobs, Deployments and their like need. The node lifecycle controller is left out: it expects heartbeats.
pub const WORKLOAD_CONTROLLERS: &[&str] = &[
    "clusterrole-aggregation-controller",
    "cronjob-controller",
    "daemonset-controller",
    "deployment-controller",
    "garbage-collector-controller",
    "job-controller",
    "namespace-controller",
    "pod-garbage-collector-controller",
    "replicaset-controller",
    "resourceclaim-controller",
    "resourcequota-controller",
    "serviceaccount-controller",
    "statefulset-controller",
    "taint-eviction-controller",
    "ttl-after-finished-controller",
];

/// A socket in the private folder, which other users cannot reach. etcd insists on the `host:port` form.
const ETCD_SOCKET: &str = "unix://etcd.sock:0";

const CLIENT: [&str; 5] = [
    "--kubeconfig=kubeconfig",
    "--leader-elect=false",
    "--secure-port=0",
    "--kube-api-qps=200",
    "--kube-api-burst=400",
];

pub(super) fn etcd() -> Vec<String> {
    let fixed = [
        "--data-dir=etcd",
        "--listen-peer-urls=unix://etcd-peer.sock:0",
        "--enable-grpc-gateway=false",
        "--unsafe-no-fsync",
        "--quota-backend-bytes=8000000000",
    ];
    join(&fixed, [format!("--listen-client-urls={ETCD_SOCKET}"), format!("--advertise-client-urls={ETCD_SOCKET}")])
}

pub(super) fn api_server(port: u16) -> Vec<String> {
    let fixed = [
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--service-cluster-ip-range=10.96.0.0/16",
        "--tls-cert-file=serving.crt",
        "--tls-private-key-file=serving.key",
        "--authorization-mode=RBAC",
        "--token-auth-file=tokens.csv",
        "--client-ca-file=ca.crt",
        "--service-account-issuer=https://kubernetes.default.svc",
        "--service-account-key-file=accounts.pub",
        "--service-account-signing-key-file=accounts.key",
        "--requestheader-client-ca-file=front-proxy-ca.crt",
        "--requestheader-allowed-names=front-proxy",
        "--requestheader-username-headers=X-Remote-User",
        "--requestheader-group-headers=X-Remote-Group",
        "--requestheader-extra-headers-prefix=X-Remote-Extra-",
        "--proxy-client-cert-file=front-proxy.crt",
        "--proxy-client-key-file=front-proxy.key",
        // No container ever runs, so a manifest that asks for privileges can do no harm.
        "--allow-privileged=true",
        "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
    ];
    join(&fixed, [format!("--etcd-servers={ETCD_SOCKET}"), format!("--secure-port={port}")])
}

pub(super) fn controller_manager(controllers: &[&str]) -> Vec<String> {
    join(&CLIENT, [format!("--controllers={}", controllers.join(","))])
}

pub(super) fn scheduler() -> Vec<String> {
    join(&CLIENT, [])
}

fn join(fixed: &[&str], computed: impl IntoIterator<Item = String>) -> Vec<String> {
    fixed.iter().map(ToString::to_string).chain(computed).collect()
}
