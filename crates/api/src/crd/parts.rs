//! Pieces of the schemas that have no wire types behind them.

use serde_json::{Value, json};

pub(super) fn object(description: &str, properties: Value, required: &[&str]) -> Value {
    let mut schema = json!({"type": "object", "description": description, "properties": properties});
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    schema
}

pub(super) fn list(description: &str, items: Value, most: usize) -> Value {
    json!({"type": "array", "description": description, "items": items, "maxItems": most})
}

pub(super) fn text(description: &str) -> Value {
    json!({"type": "string", "description": description})
}

pub(super) fn choice(description: &str, values: &[&str]) -> Value {
    json!({"type": "string", "description": description, "enum": values})
}

pub(super) fn integer(description: &str, least: u32, most: u32) -> Value {
    json!({"type": "integer", "format": "int32", "description": description, "minimum": least, "maximum": most})
}

pub(super) fn time(description: &str) -> Value {
    json!({"type": "string", "format": "date-time", "description": description})
}

pub(super) fn generation() -> Value {
    json!({"type": "integer", "format": "int64", "description": "The generation that was judged."})
}

pub(super) fn conditions(description: &str, types: &str) -> Value {
    let condition = json!({
        "type": text(types),
        "status": choice("Whether it holds.", &["True", "False", "Unknown"]),
        "reason": text("The cause, in a word."),
        "message": text("The cause, for a person."),
        "lastTransitionTime": time("When the status last changed."),
        "observedGeneration": generation(),
    });
    json!({
        "type": "array",
        "description": description,
        "items": object("A condition.", condition, &["type", "status"]),
        "x-kubernetes-list-type": "map",
        "x-kubernetes-list-map-keys": ["type"],
    })
}
