//! Tests of kuota-explain. The engine's tests lend their replay of traces, and their independent arithmetic of quota.

#[expect(dead_code, reason = "the engine's tests use the rest")]
#[path = "../../../engine/tests/engine/checker.rs"]
mod checker;
#[expect(dead_code, reason = "the engine's tests use the rest")]
#[path = "../../../engine/tests/engine/cluster.rs"]
mod cluster;
#[expect(dead_code, reason = "the engine's tests use the rest")]
#[path = "../../../engine/tests/engine/nodes.rs"]
mod nodes;
#[path = "../../../engine/tests/engine/traces/objects.rs"]
mod objects;
#[path = "../../../engine/tests/engine/traces/replay.rs"]
mod replay;

mod devices;
mod elastic;
mod policies;
mod provisioning;
mod scene;
mod scenes;
mod topology;
mod traces;
