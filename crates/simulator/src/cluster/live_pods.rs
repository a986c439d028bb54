//! Pods as objects of their own.

use std::ops::ControlFlow::{self, Break, Continue};

use kuota_engine::{Labels, Name, Shared};
use kuota_lifecycle::Outcome;
use kuota_lifecycle::record::LivePod;

/// The API server lets a gated pod's node selector grow, but not change.
pub(super) fn ungate(pod: &mut LivePod, gates_left: &[Name], added: &Labels) -> ControlFlow<Outcome> {
    let refused = |why: &str| Break(Outcome::Refused(why.to_owned()));
    let Some(post) = pod.post.as_mut() else { return refused("the pod names no Workload") };
    if !gates_left.iter().all(|gate| post.has_gate(gate)) {
        return refused("gates can only be removed");
    }
    let mut selector = Labels::clone(&post.node_selector);
    for (key, value) in added {
        let old = selector.insert(key.clone(), value.clone());
        if old.map_or(post.gates.is_empty(), |old| old != *value) {
            return refused("the nodeSelector can only be added to, and only while the pod is gated");
        }
    }
    (post.gates, post.node_selector) = (Shared::new(gates_left.to_vec()), Shared::new(selector));
    Continue(())
}
