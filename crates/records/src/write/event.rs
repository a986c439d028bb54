//! Kubernetes Events.

use kuota_lifecycle::{Event, Severity};
use serde::Serialize;

use super::MANAGER;
use crate::Catalog;
use crate::json::timestamp_text;

/// Leaves room in a name for a dot and sixteen digits.
const LONGEST_NAME_PREFIX: usize = 236;

/// An Event to create.
pub struct Announcement {
    pub path: String,
    pub body: String,
}

/// Typed, since half of all requests carry one.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Wire<'a> {
    api_version: &'a str,
    kind: &'a str,
    metadata: Metadata<'a>,
    involved_object: Reference<'a>,
    r#type: &'a str,
    reason: &'a str,
    message: &'a str,
    source: Source,
    reporting_component: &'a str,
    first_timestamp: &'a str,
    last_timestamp: &'a str,
    count: u32,
}

#[derive(Serialize)]
struct Metadata<'a> {
    name: &'a str,
    namespace: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Reference<'a> {
    api_version: &'a str,
    kind: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    namespace: Option<&'a str>,
    name: &'a str,
    uid: String,
}

#[derive(Serialize)]
struct Source {
    component: &'static str,
}

impl Catalog {
    /// `serial` tells apart the Events about one object, and sorts those of one second.
    pub fn event(&self, event: &Event, serial: u64) -> Announcement {
        let (about, resource) = (&event.about, self.resource(event.about.kind));
        let own_namespace = Some(about.namespace.as_str()).filter(|namespace| !namespace.is_empty());
        let namespace = own_namespace.unwrap_or("default");
        let prefix = about.name[..about.name.floor_char_boundary(LONGEST_NAME_PREFIX)].trim_end_matches(['.', '-']);
        let (name, at) = (format!("{prefix}.{serial:016x}"), timestamp_text(event.at));
        let body = Wire {
            api_version: "v1",
            kind: "Event",
            metadata: Metadata { name: &name, namespace },
            involved_object: Reference {
                api_version: &resource.api_version,
                kind: &resource.kind,
                namespace: own_namespace,
                name: &about.name,
                uid: about.uid.to_string(),
            },
            r#type: if event.severity == Severity::Warning { "Warning" } else { "Normal" },
            reason: event.reason.as_str(),
            message: event.message.as_str(),
            source: Source { component: MANAGER },
            reporting_component: MANAGER,
            first_timestamp: &at,
            last_timestamp: &at,
            count: 1,
        };
        let path = ["/api/v1/namespaces/", namespace, "/events"].concat();
        Announcement { path, body: serde_json::to_string(&body).unwrap_or_default() }
    }
}
