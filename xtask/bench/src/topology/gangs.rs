//! The Jobs of the stream.

use rand::Rng;
use serde_json::{Value, json};

use super::site::{BLOCK, GPU, RACK};

pub const QUEUE: &str = "gangs";

#[derive(Clone, Copy)]
pub enum Wish {
    OneRack,
    OneBlock,
    FewRacks,
    Anywhere,
}

pub struct Gang {
    pub name: String,
    pub wish: Wish,
    pub pods: u32,
    /// For each pod.
    pub gpus: u32,
}

impl Gang {
    /// Each fits an empty block.
    pub fn draw(number: u32, dice: &mut impl Rng) -> Self {
        let (wish, sizes) = match dice.random_range(0..4) {
            0 => (Wish::OneRack, 4..=20),
            1 => (Wish::OneBlock, 32..=128),
            2 => (Wish::FewRacks, 8..=96),
            _ => (Wish::Anywhere, 8..=64),
        };
        let (pods, gpus) = (dice.random_range(sizes), [8, 8, 4, 2][dice.random_range(0..4)]);
        Self { name: format!("gang-{number}"), wish, pods, gpus }
    }

    pub fn job(&self) -> Value {
        let (mode, value) = match self.wish {
            Wish::OneRack => ("required", RACK),
            Wish::OneBlock => ("required", BLOCK),
            Wish::FewRacks => ("preferred", RACK),
            Wish::Anywhere => ("unconstrained", "true"),
        };
        let amounts = json!({"cpu": 8 * self.gpus, "memory": format!("{}Gi", 64 * self.gpus), GPU: self.gpus});
        let container = json!({
            "name": "train",
            "image": "registry.example.com/team/trainer:1.4.2",
            "resources": {"requests": amounts, "limits": amounts},
        });
        let template = json!({
            "metadata": {"annotations": {format!("kueue.x-k8s.io/podset-{mode}-topology"): value}},
            "spec": {"restartPolicy": "Never", "containers": [container]},
        });
        json!({
            "apiVersion": "batch/v1",
            "kind": "Job",
            "metadata": {"name": self.name, "labels": {"kueue.x-k8s.io/queue-name": QUEUE}},
            "spec": {"parallelism": self.pods, "completions": self.pods, "template": template},
        })
    }
}
