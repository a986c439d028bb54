//! When each object of a collection was first seen in some state.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::Context;
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::client::Client;
use crate::driver::PATIENCE;

pub struct Sightings {
    seen: watch::Receiver<HashMap<String, Instant>>,
    _task: JoinSet<()>,
}

impl Sightings {
    /// Watches for objects whose JSON holds `mark`. The API server writes JSON in one fixed form, so text can be
    /// searched instead of parsed.
    pub fn start(client: Client, watch_path: String, mark: &'static str) -> Self {
        let (sender, seen) = watch::channel(HashMap::new());
        let mut task = JoinSet::new();
        task.spawn(async move {
            // Without a version, the watch cache would wait for news that an old etcd never sends.
            let mut version = 0;
            loop {
                let path = format!("{watch_path}&resourceVersion={version}");
                let mut newest = Some(version);
                let read = |line: &str| {
                    // After an error, which names no version, the watch starts again from the current state.
                    newest = first(line, r#""resourceVersion":""#).and_then(|it| it.parse().ok()).map(|it: u64| {
                        // A watch begins with the existing objects, in no order.
                        it.max(newest.unwrap_or(0))
                    });
                    if let Some(name) = marked_name(line, mark) {
                        sender.send_modify(|seen| _ = seen.entry(name.to_owned()).or_insert_with(Instant::now));
                    }
                };
                let _ = client.watch(&path, read).await;
                version = newest.unwrap_or(0);
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        });
        Self { seen, _task: task }
    }

    pub async fn of(&self, name: &str) -> anyhow::Result<Instant> {
        self.until(name, |seen| seen.get(name).copied()).await
    }

    /// Waits until `find` has an answer. It is asked after each sighting.
    pub async fn until<T>(
        &self,
        what: &str,
        find: impl Fn(&HashMap<String, Instant>) -> Option<T>,
    ) -> anyhow::Result<T> {
        let mut seen = self.seen.clone();
        loop {
            if let Some(found) = find(&seen.borrow_and_update()) {
                return Ok(found);
            }
            let change = tokio::time::timeout(PATIENCE, seen.changed()).await.ok();
            change.with_context(|| format!("nothing started for {PATIENCE:?}, while waiting for {what}"))??;
        }
    }

    pub fn count(&self) -> usize {
        self.seen.borrow().len()
    }
}

fn marked_name<'a>(line: &'a str, mark: &str) -> Option<&'a str> {
    if !line.contains(mark) {
        return None;
    }
    let metadata = line.split_once(r#""metadata":{"#)?.1;
    // A custom resource has its keys in alphabetical order, so its name is the one just before its namespace.
    let before_namespace = metadata.split_once(r#"","namespace":""#)?.0;
    Some(before_namespace.rsplit_once(r#""name":""#)?.1)
}

fn first<'a>(line: &'a str, opening: &str) -> Option<&'a str> {
    Some(line.split_once(opening)?.1.split_once('"')?.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    const STARTED: &str = r#""suspend":false"#;

    #[test]
    fn only_a_job_that_is_not_suspended_has_started() {
        let event = |suspend| {
            let metadata = r#"{"name":"job-7","namespace":"load","resourceVersion":"91","managedFields":[{"fieldsV1":{"f:suspend":{}}}]}"#;
            let spec = format!(r#"{{"template":{{"metadata":{{"name":"other"}}}},"suspend":{suspend}}}"#);
            format!(r#"{{"type":"MODIFIED","object":{{"kind":"Job","metadata":{metadata},"spec":{spec}}}}}"#)
        };
        assert_eq!(marked_name(&event(false), STARTED), Some("job-7"));
        assert_eq!(marked_name(&event(true), STARTED), None);
        assert_eq!(first(&event(true), r#""resourceVersion":""#), Some("91"));
    }

    #[test]
    fn a_custom_resource_is_known_by_its_own_name() {
        let line = r#"{"object":{"metadata":{"labels":{"name":"x"},"name":"job-a-1f","namespace":"load","ownerReferences":[{"name":"a"}]},"status":{"admission":{}}}}"#;
        assert_eq!(marked_name(line, r#""admission":{"#), Some("job-a-1f"));
    }
}
