//! Kuota's four ports: their certificates, who may call them, and how they come and go.

pub mod call;
mod certificates;
mod deployment;
mod metrics;
mod ports;
mod standalone;

use std::fmt::Debug;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;
use tokio::time::{Instant, sleep};

const VISIBILITY: &str = "/apis/visibility.kueue.x-k8s.io/v1beta2";

/// Tries until it succeeds.
pub async fn eventually<T, E: Debug>(what: &str, attempt: impl AsyncFn() -> Result<T, E>) -> T {
    let deadline = Instant::now() + Duration::from_mins(2);
    loop {
        match attempt().await {
            Ok(outcome) => return outcome,
            Err(last) => assert!(Instant::now() < deadline, "waited in vain for {what}: {last:?}"),
        }
        sleep(Duration::from_millis(100)).await;
    }
}

fn equal<T: PartialEq>(found: T, expected: T) -> Result<(), T> {
    if found == expected { Ok(()) } else { Err(found) }
}

fn decoded(base64: &Value) -> String {
    String::from_utf8(BASE64_STANDARD.decode(base64.as_str().unwrap_or_default()).expect("base64")).expect("text")
}
