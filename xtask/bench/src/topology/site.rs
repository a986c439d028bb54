//! Nodes in blocks and racks, and the driver's own account of what is free on them.

use std::collections::BTreeMap;

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use super::gangs::{Gang, Wish};

pub const GPU: &str = "example.com/gpu";
pub const BLOCK: &str = "example.com/block";
pub const RACK: &str = "example.com/rack";
pub const HOSTNAME: &str = "kubernetes.io/hostname";
pub const GPUS_OF_NODE: u32 = 8;
pub const NODES_OF_RACK: usize = 20;
pub const NODES_OF_BLOCK: usize = 200;

/// Pods by the number of their node.
pub type Placement = BTreeMap<usize, u32>;

pub struct Site {
    free_gpus: Vec<u32>,
}

impl Site {
    pub fn new(nodes: usize) -> Self {
        Self { free_gpus: vec![GPUS_OF_NODE; nodes] }
    }

    pub fn has_room(&self, gang: &Gang) -> bool {
        let holds = |domain: &[u32]| domain.iter().map(|free| free / gang.gpus).sum::<u32>() >= gang.pods;
        self.free_gpus.chunks(self.span(gang)).any(holds)
    }

    /// Fails if the placement is not one that the gang may have.
    pub fn take(&mut self, gang: &Gang, placement: &Placement) -> anyhow::Result<()> {
        ensure!(placement.values().sum::<u32>() == gang.pods, "it does not place {} pods", gang.pods);
        let domains: Vec<_> = placement.keys().map(|node| node / self.span(gang)).collect();
        ensure!(domains.first() == domains.last(), "it leaves the required domain");
        for (node, pods) in placement {
            let free = self.free_gpus.get_mut(*node).context("it names an unknown node")?;
            *free = free.checked_sub(pods * gang.gpus).with_context(|| format!("it overfills node {node}"))?;
        }
        Ok(())
    }

    pub fn give_back(&mut self, gang: &Gang, placement: &Placement) {
        placement.iter().for_each(|(node, pods)| self.free_gpus[*node] += pods * gang.gpus);
    }

    /// How many nodes the domain has that the gang must not leave.
    fn span(&self, gang: &Gang) -> usize {
        match gang.wish {
            Wish::OneRack => NODES_OF_RACK,
            Wish::OneBlock => NODES_OF_BLOCK,
            Wish::FewRacks | Wish::Anywhere => self.free_gpus.len(),
        }
    }
}

/// With about as much in it as a kubelet reports.
pub fn node(number: usize) -> Value {
    let name = format!("node-{number:05}");
    let labels = json!({
        "pool": "main", HOSTNAME: name,
        BLOCK: format!("block-{:03}", number / NODES_OF_BLOCK), RACK: format!("rack-{:04}", number / NODES_OF_RACK),
        "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64", "node.kubernetes.io/instance-type": "gpu-8",
        "topology.kubernetes.io/region": "north", "topology.kubernetes.io/zone": "north-a",
    });
    let amounts = json!({"cpu": "96", "memory": "1Ti", "ephemeral-storage": "2Ti", "pods": "110", GPU: GPUS_OF_NODE});
    let conditions =
        [("MemoryPressure", "False"), ("DiskPressure", "False"), ("PIDPressure", "False"), ("Ready", "True")];
    let conditions = conditions.map(|(kind, status)| json!({"type": kind, "status": status, "reason": "Kubelet"}));
    let image =
        |index| json!({"names": [format!("registry.example.com/team/image-{index}:1.4.2")], "sizeBytes": 1 << 30});
    let images: Value = (0..20).map(image).collect();
    let status = json!({"capacity": amounts, "allocatable": amounts, "conditions": conditions, "images": images});
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}, "status": status})
}

/// Unpacks a `topologyAssignment`, whichever way it was cut into slices.
pub fn placement(assignment: &Value) -> Option<Placement> {
    let mut placement = Placement::new();
    for slice in assignment["slices"].as_array()? {
        let (names, counts) = (slice["valuesPerLevel"].as_array()?.last()?, &slice["podCounts"]);
        for at in 0..usize::try_from(slice["domainCount"].as_u64()?).ok()? {
            let each = &names["individual"];
            let parts = [&names["universal"], &each["prefix"], &each["roots"][at], &each["suffix"]];
            let name: String = parts.into_iter().filter_map(Value::as_str).collect();
            let pods = counts["universal"].as_u64().or(counts["individual"][at].as_u64())?;
            *placement.entry(name.strip_prefix("node-")?.parse().ok()?).or_default() += u32::try_from(pods).ok()?;
        }
    }
    Some(placement)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_placement_is_the_same_however_it_is_packed() {
        let names = json!({"individual": {"prefix": "node-000", "roots": ["07", "21"]}});
        let shared = json!({"domainCount": 2, "valuesPerLevel": [names], "podCounts": {"individual": [2, 1]}});
        let single = |name, pods| json!({"domainCount": 1, "valuesPerLevel": [{"universal": name}], "podCounts": {"universal": pods}});
        for slices in [json!([shared]), json!([single("node-00021", 1), single("node-00007", 2)])] {
            assert_eq!(placement(&json!({"slices": slices})), Some([(7, 2), (21, 1)].into()));
        }
    }

    #[test]
    fn room_is_counted_within_the_required_domain_and_wrong_placements_are_refused() {
        let gang = |wish, pods| Gang { name: String::new(), wish, pods, gpus: 4 };
        let (mut site, first) = (Site::new(40), Placement::from([(0, 1), (20, 2)]));
        site.take(&gang(Wish::Anywhere, 3), &first).unwrap();
        assert_eq!([39, 40].map(|pods| site.has_room(&gang(Wish::OneRack, pods))), [true, false]);
        assert_eq!([77, 78].map(|pods| site.has_room(&gang(Wish::FewRacks, pods))), [true, false]);
        for (wrong, why) in
            [([(1, 1), (21, 1)], "required"), ([(20, 1), (21, 1)], "overfills"), ([(1, 1), (2, 2)], "2 pods")]
        {
            assert!(site.take(&gang(Wish::OneRack, 2), &wrong.into()).unwrap_err().to_string().contains(why));
        }
        site.give_back(&gang(Wish::Anywhere, 3), &first);
        assert!(site.has_room(&gang(Wish::OneBlock, 80)));
    }
}
