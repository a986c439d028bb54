//! `kuota sandbox --workers`, and the dashboard of its manager.

use kuota_sandbox::Signal;

use crate::terminal::Terminal;

/// One cluster has room for one of these Jobs.
fn manifests() -> String {
    let queues = "
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: main}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: main}, spec: {clusterQueue: main}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: main}
spec:
  namespaceSelector: {}
  resourceGroups: [{coveredResources: [cpu], flavors: [{name: main, resources: [{name: cpu, nominalQuota: 3}]}]}]
";
    let job = |(name, run_for)| {
        format!(
            "---
apiVersion: batch/v1
kind: Job
metadata: {{name: {name}, labels: {{kueue.x-k8s.io/queue-name: main}}}}
spec:
  template:
    metadata: {{annotations: {{sandbox.kuota.dev/run-for: {run_for}}}}}
    spec: {{restartPolicy: Never, containers: [{{name: c, image: i, resources: {{requests: {{cpu: 2}}}}}}]}}
"
        )
    };
    queues.to_owned() + &[("a", "infinity"), ("b", "infinity"), ("c", "1s")].map(job).concat()
}

#[cfg(feature = "dashboard")]
async fn await_page(url: &str, texts: &[&str]) {
    #[expect(deprecated, reason = "ring is the workspace's one provider")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().expect("a client");
    crate::serving::eventually(&format!("{texts:?}"), async || {
        let page = client.get(url).send().await.expect("an answer").text().await.expect("text");
        if texts.iter().all(|text| page.contains(text)) { Ok(()) } else { Err(page) }
    })
    .await;
}

#[tokio::test]
async fn two_workers_share_the_jobs_and_the_dashboard_says_where_each_is() {
    let mut terminal = Terminal::start(&["-f", "-", "--workers", "2"], &manifests()).await;
    terminal.line_with("To look into worker-2, give kubectl --kubeconfig=").await;
    terminal.line_with("started default/a in worker-").await;
    terminal.line_with("started default/b in worker-").await;
    terminal.line_with("waiting default/c for a worker: worker-1: keeps it waiting").await;
    let mut workers: Vec<_> = terminal.jobs("started").into_iter().map(|(_, place)| place).collect();
    workers.sort_unstable();
    assert_eq!(workers, ["in worker-1", "in worker-2"]);

    #[cfg(feature = "dashboard")]
    {
        let address = terminal.line_with("Dashboard: ").await.replace("Dashboard: ", "");
        let name = terminal.shell("kubectl get workloads -o name | grep -o 'job-c-.*'").await;
        for (page, texts) in [
            ("workloads".to_owned(), ["worker-1 runs it", "worker-2 runs it", "worker-1 keeps it waiting"]),
            (format!("workloads/default/{name}"), ["awaits a worker", "What the workers say", "worker-1 keeps it"]),
            ("cluster-queues/main".to_owned(), ["Where its jobs run", "worker-1", "worker-2"]),
        ] {
            await_page(&format!("{}/{page}", address.trim_end_matches('/')), &texts).await;
        }
    }

    terminal.shell("kubectl delete job a").await;
    terminal.line_with("finished default/c").await;
    terminal.signal(Signal::INT);
    let (status, errors) = terminal.exit().await;
    assert_eq!((status.code(), errors.as_str()), (Some(0), ""));
}
