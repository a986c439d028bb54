//! Invents workloads from a fixed seed.

use kuota_engine::*;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub const CORE: i128 = 1000;
pub const GIB: i128 = 1 << 30;
pub const LOWEST_PRIORITY: i32 = 100;
pub const CPU: &str = "cpu";
pub const MEMORY: &str = "memory";
pub const GPU: &str = "nvidia.com/gpu";
pub const SPOT: &str = "cloud.example.com/spot";
pub const ACCELERATOR: &str = "cloud.example.com/accelerator";

#[derive(Clone, Copy, PartialEq)]
pub enum Shapes {
    /// Three sizes, of 2, 4 and 8 cores in all.
    Few,
    /// No two alike, with 1 to 8 cores and, independently, 4 to 32 GiB.
    Distinct,
    /// No two alike, and each heavy in just one of CPU and memory.
    Lopsided,
}

impl Shapes {
    pub fn name(self) -> &'static str {
        match self {
            Self::Few => "few_shapes",
            Self::Distinct => "distinct_shapes",
            Self::Lopsided => "lopsided_shapes",
        }
    }
}

pub type Job = (Uid, Waiting);

pub fn queue_name(queue: usize) -> Name {
    format!("research-team-{queue:05}-batch").into()
}

pub fn namespace_name(queue: usize) -> Name {
    format!("research-team-{queue:05}").into()
}

pub struct Jobs {
    pub random: ChaCha8Rng,
    shapes: Shapes,
    made: i64,
}

impl Jobs {
    pub fn new(shapes: Shapes, seed: u64) -> Self {
        Self { random: ChaCha8Rng::seed_from_u64(seed), shapes, made: 0 }
    }

    /// Half of them tolerate spot nodes, and a quarter ask for GPUs, half of those for one model. They have three
    /// priorities.
    pub fn next(&mut self, queue: usize) -> Job {
        let random = &mut self.random;
        let count = random.random_range(1..=2);
        let mut between = |low: i128, high: i128| random.random_range(low..=high);
        let (cpu, memory) = match (self.shapes, between(0, 5)) {
            (Shapes::Few, size) => (CORE * (2 << (size % 3)), GIB * (8 << (size % 3))),
            (Shapes::Distinct, _) => (between(CORE, 8 * CORE), between(64, 512) * GIB / 16),
            (Shapes::Lopsided, 0..3) => (between(7 * CORE, 8 * CORE), between(48, 64) * GIB / 16),
            (Shapes::Lopsided, _) => (between(CORE * 3 / 4, CORE), between(448, 512) * GIB / 16),
        };
        let mut pod_set = self.pod_set(count, cpu / i128::from(count), memory / i128::from(count));
        if self.random.random_bool(0.5) {
            let toleration = Toleration { key: SPOT.into(), operator: "Exists".into(), ..Toleration::default() };
            pod_set.constraints.tolerations = vec![toleration];
        }
        if self.random.random_bool(0.25) {
            pod_set.requests = [&pod_set.requests[..], &[(GPU.into(), Amount::request(1))]].concat();
            if self.random.random_bool(0.5) {
                pod_set.constraints.node_selector.insert(ACCELERATOR.into(), "h100".into());
            }
        }
        let priority = *[LOWEST_PRIORITY, LOWEST_PRIORITY, 1_000, 10_000].choose(&mut self.random).expect("a priority");
        self.job(queue, priority, pod_set)
    }

    /// Twice the size of the largest other.
    pub fn large(&mut self, queue: usize) -> Job {
        let pod_set = self.pod_set(4, 4 * CORE, 16 * GIB);
        self.job(queue, 10_000, pod_set)
    }

    fn pod_set(&self, count: u32, cpu: i128, memory: i128) -> PodSetShape {
        // Sizes are multiples of 32 MiB, so a serial number of bytes sets each apart from all others.
        let serial = if self.shapes == Shapes::Few { 0 } else { self.made.into() };
        let requests = vec![(CPU.into(), Amount::request(cpu)), (MEMORY.into(), Amount::request(memory + serial))];
        let constraints = NodeConstraints::default();
        PodSetShape { name: "main".into(), count, requests, constraints, ..PodSetShape::default() }
    }

    fn job(&mut self, queue: usize, priority: i32, pod_set: PodSetShape) -> Job {
        self.made += 1;
        let standing = Standing {
            time_limit: Default::default(),
            queue: queue_name(queue),
            namespace: namespace_name(queue),
            local_queue: "batch".into(),
            priority,
            queued_at: Timestamp::from_seconds(self.made / 100),
        };
        let shape = Shared::new(Shape { pod_sets: vec![pod_set], ..Shape::default() });
        (Uid::new(self.random.random()), Waiting { standing, shape })
    }
}
