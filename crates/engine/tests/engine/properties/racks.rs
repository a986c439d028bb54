//! Invents nodes, requests for a topology, and what befalls nodes.

use kuota_engine::*;

use super::author::Author;
use crate::build::{LEVELS, labels};
use crate::cluster::Cluster;

impl Author {
    /// Its flavors all have a topology. Their nodes overlap, unless the topology ends with racks.
    pub fn with_nodes(seed: u64) -> Self {
        let mut author = Self::new(seed);
        author.groups.truncate(1);
        author.levels = author.pick(&[&LEVELS[..], &LEVELS[..], &LEVELS[1..], &LEVELS[..2]]);
        author
    }

    fn node_name(&mut self) -> String {
        format!("b{}r{}h{}", self.pick(&[1, 2]), self.pick(&[1, 2]), self.pick(&[1, 2, 3]))
    }

    fn add_node(&mut self, cluster: &mut Cluster) {
        let name = self.node_name();
        let pool = self.pick(&["pool0", "pool1"]);
        let mut labels = labels(&[("block", &name[..2]), ("rack", &name[..4]), (HOSTNAME, &name), ("pool", pool)]);
        if self.chance(0.05) {
            labels.remove("rack");
        }
        let taint = Taint { key: "special".into(), value: "".into(), effect: "NoSchedule".into() };
        let sizes = [("cpu", self.pick(&[4, 6, 8])), ("memory", 8), ("pods", self.pick(&[3, 110]))];
        let allocatable = sizes.map(|(resource, units)| (resource.into(), Amount::request(units))).into();
        let taints = Vec::from_iter(self.chance(0.1).then_some(taint));
        cluster.set_node(&name, NodeSpec::new(labels, taints, allocatable, self.chance(0.93)));
    }

    pub fn lay_out(&mut self, cluster: &mut Cluster) {
        cluster.set_topology("dc", self.levels.iter().copied().map(Name::from).collect());
        (0..10).for_each(|_| self.add_node(cluster));
    }

    pub fn placing_flavor(&self, name: &str, plain: FlavorSpec) -> FlavorSpec {
        let node_labels = if name == "pool0" { Labels::new() } else { labels(&[("pool", "pool1")]) };
        FlavorSpec { node_labels, topology: Some("dc".into()), ..plain }
    }

    pub fn ask_for_topology(&mut self, pod_sets: &mut [PodSetShape]) {
        let (at, lowest) = (self.pick(&[0, 1, 2]).min(self.levels.len() - 1), self.levels.len() - 1);
        let level = Name::from(self.levels[at]);
        let spans = [Span::Required(level.clone()), Span::Preferred(level), Span::Unconstrained];
        let span = spans[self.pick(&[0, 0, 1, 2])].clone();
        let layers: &[(usize, u32)] = match self.pick(&[0, 0, 0, 1, 2, 3]) {
            1 => &[(lowest, 2)],
            2 => &[(at, 2)],
            3 if at < lowest => &[(at, 4), (lowest, 2)],
            _ => &[],
        };
        let slices = layers.iter().map(|&(at, size)| Slicing { level: self.levels[at].into(), size }).collect();
        let request = self.chance(0.9).then_some(TopologyRequest { span, slices });
        pod_sets.iter_mut().for_each(|set| set.topology.clone_from(&request));
        if let [leader, workers] = pod_sets
            && self.chance(0.6)
        {
            leader.count = 1;
            (leader.group, workers.group) = (Some("both".into()), Some("both".into()));
        }
    }

    /// A node comes, changes or fails, or other pods do.
    pub fn disturb_nodes(&mut self, cluster: &mut Cluster) {
        let name = self.node_name();
        match self.pick(&[0, 1, 2]) {
            0 => self.add_node(cluster),
            1 => cluster.set_other_pods(&name, vec![("cpu".into(), Amount::request(self.pick(&[0, 0, 2, 5])))]),
            _ => {
                cluster.remove_node(&name);
                let is_hit = |&uid: &Uid| {
                    cluster.is_running(uid) && cluster.domains(uid).concat().iter().any(|&(host, _)| host == name)
                };
                for uid in Vec::from_iter(cluster.jobs.keys().copied().filter(is_hit)) {
                    _ = cluster.repair(uid, &name);
                }
            }
        }
    }
}
