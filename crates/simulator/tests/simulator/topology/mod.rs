//! Placement on nodes: what is known of them, the gates of pods, failed nodes and the second pass.

mod failures;
mod gates;
mod nodes;
mod second_pass;

use kuota_engine::{HOSTNAME, Span};
use kuota_lifecycle::record::{Body, Flavor, Job, Kind, LivePod, Post};
use kuota_simulator::cluster::nodes::{RACK, arrangement, node, topology};
use kuota_simulator::cluster::{Key, objects};

use crate::scene::{Scene, key};

/// The queue's only flavor has a topology, and quota to spare. Each node is given with its CPUs.
fn hall(hosts: &[(&str, i128)]) -> Scene {
    let mut scene = Scene::new();
    scene.apply("hall", topology());
    hosts.iter().for_each(|(host, cpus)| scene.add_node(host, *cpus));
    let mut flavor = Flavor::default();
    (flavor.spec.node_labels, flavor.spec.topology) = (objects::labels(&[("pool", "racked")]), Some("hall".into()));
    scene.apply("racked", Body::Flavor(Box::new(flavor)));
    let quota = objects::resource_group(&["racked"], &[("cpu", 100_000)]);
    scene.edit_queue("main", |queue| queue.spec.resource_groups = vec![quota]);
    scene
}

impl Scene {
    fn add_node(&mut self, host: &str, cpus: i128) {
        self.apply(host, Body::Node(node(host, "racked", &[("cpu", cpus * 1000)])));
    }

    fn remove_node(&mut self, host: &str) {
        self.cluster.delete(Kind::Node, host);
        self.settle();
    }

    /// A job whose pods take a CPU each, and must share a rack.
    fn submit_gang(&mut self, name: &str, pods: u32) {
        self.submit_with(name, pods, |_, pods| pods.arrangement = arrangement(Some(Span::Required(RACK.into()))));
    }

    /// As `a1=2 a2=1`.
    fn placement(&self, job: &str) -> String {
        let sets = self.workload(job).status.admission.iter().flat_map(|admission| &admission.pod_sets);
        let domains = sets.flat_map(|set| &set.placement).flat_map(|placement| &placement.domains);
        domains.map(|domain| format!("{}={}", domain.values[0], domain.pods)).collect::<Vec<_>>().join(" ")
    }

    /// Nothing sees them before the scene next settles.
    fn create_pods(&mut self, job: &str) {
        while self.cluster.create_pod(key(job)) {}
    }

    /// The job gets the pods that it lacks, and those that are let through run.
    fn start_pods(&mut self, job: &str) {
        self.create_pods(job);
        self.settle();
        self.live_pods(job).iter().for_each(|(key, _)| self.cluster.step_pod(key));
        self.run_pods(job);
    }

    /// In order of index, without those that have ended.
    fn live_pods(&self, job: &str) -> Vec<(Key, Post)> {
        let (meta, _) = self.cluster.get::<Job>(key(job)).expect("the job exists");
        let pods = self.cluster.pods_of(meta).filter(|(_, pod, _)| !pod.has_ended());
        pods.map(|(meta, _, post)| (Key::from(meta), post.clone())).collect()
    }

    /// The host that each pod was sent to, or `-` while it is gated.
    fn hosts(&self, job: &str) -> String {
        let pods = self.live_pods(job);
        let hosts = pods
            .iter()
            .map(|(_, post)| if post.gates.is_empty() { post.node_selector[HOSTNAME].as_str() } else { "-" });
        hosts.collect::<Vec<_>>().join(" ")
    }

    fn edit_pod(&mut self, job: &str, at: usize, edit: impl FnOnce(&mut LivePod)) {
        let (key, _) = self.live_pods(job).remove(at);
        self.cluster.edit(key, edit).expect("it is accepted");
    }

    fn edit_post(&mut self, job: &str, at: usize, edit: impl FnOnce(&mut Post)) {
        self.edit_pod(job, at, |pod| edit(pod.post.as_mut().expect("it names a Workload")));
    }

    /// The messages of all Events with this reason.
    fn said(&self, reason: &str) -> Vec<&str> {
        self.events.iter().filter(|event| event.reason == reason).map(|event| event.message.as_str()).collect()
    }
}
