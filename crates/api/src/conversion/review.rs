//! The ConversionReview protocol.

use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::outline::Opening::{self, List, Object, Shut};
use super::outline::Outline;
use super::{ConversionError, convert, shortcut};
use crate::v1beta1;

const SHORT: Opening = Object(&[("request", Object(&[("objects", List(&shortcut::WORKLOAD))]))]);
/// Its objects are opened one at a time, since it can hold a whole list.
const LONG: Opening = Object(&[("request", Object(&[("objects", List(&Shut))]))]);
const MOST_BYTES_OF_SHORT: usize = 64 << 10;
const DOWN_TO_TEMPLATES: Opening =
    Object(&[("metadata", Object(&[])), ("spec", Object(&[("podSets", List(&Object(&[])))]))]);

/// Answers a `ConversionReview`, from JSON to JSON. It is an error only if the text is not one.
///
/// The objects come back as [`convert`] makes them, but without `managedFields`, which the API server keeps from the
/// originals.
pub fn review(text: &str) -> Result<String, ConversionError> {
    let mut review = Outline::parse(text, if text.len() <= MOST_BYTES_OF_SHORT { SHORT } else { LONG });
    let Some((uid, version, objects)) = review.as_mut().and_then(request) else {
        let lack = "it needs a request with a uid, a desiredAPIVersion and objects".to_owned();
        let problem = serde_json::from_str::<IgnoredAny>(text).map_or_else(|error| error.to_string(), |_| lack);
        return Err(ConversionError::Unreadable(problem));
    };
    let mut reply = String::with_capacity(text.len());
    reply += r#"{"apiVersion":"apiextensions.k8s.io/v1","kind":"ConversionReview","response":{"convertedObjects":["#;
    let before_objects = reply.len();
    let converted = objects.iter_mut().enumerate().try_for_each(|(at, object)| {
        reply += if at == 0 { "" } else { "," };
        write_converted(object, &version, &mut reply)
    });
    let result = converted.map(|()| r#"{"status":"Success"}"#.to_owned()).unwrap_or_else(|message| {
        reply.truncate(before_objects);
        json!({"status": "Failure", "message": message}).to_string()
    });
    reply.extend([r#"],"result":"#, &result, r#","uid":"#, &Value::from(uid).to_string(), "}}"]);
    Ok(reply)
}

fn request<'r, 'a>(review: &'r mut Outline<'a>) -> Option<(String, String, &'r mut [Outline<'a>])> {
    let request = review.get("request")?;
    let (uid, version) = (request.read("uid")?, request.read("desiredAPIVersion")?);
    let Outline::Items(objects) = request.get("objects")? else { return None };
    Some((uid, version, objects))
}

fn write_converted(object: &mut Outline<'_>, version: &str, reply: &mut String) -> Result<(), String> {
    let mut shorten = |object: &mut Outline<'_>| {
        (version == v1beta1::API_VERSION).then(|| shortcut::downgrade(object))?.map(|()| object.write(reply))
    };
    let (text, written): (&str, _) = match object {
        Outline::Text(text) => (text, Outline::parse(text, shortcut::WORKLOAD).as_mut().and_then(shorten)),
        Outline::Fields(_, text) => (*text, shorten(object)),
        Outline::Items(_) => return Err("a list is not an object".to_owned()),
    };
    written.map_or_else(|| write_in_full(text, version, reply), Ok)
}

/// Leaves out of the parse what may be nested without limit, or one object could fail a whole list.
fn write_in_full(text: &str, version: &str, reply: &mut String) -> Result<(), String> {
    const POD_SETS: [&str; 2] = ["spec", "podSets"];
    let open = |text| Outline::parse(text, DOWN_TO_TEMPLATES).ok_or("it is not JSON");
    let (mut outline, mut rest) = (open(text)?, String::new());
    outline.get("metadata").and_then(|metadata| metadata.take(shortcut::MANAGED_FIELDS));
    let templates: Vec<_> = outline.items_at(&POD_SETS).iter_mut().map(|set| set.take("template")).collect();
    outline.write(&mut rest);

    let object: Value = serde_json::from_str(&rest).map_err(|error| error.to_string())?;
    let name = object["metadata"]["name"].clone();
    let converted = convert(object, version).map_err(|error| format!("cannot convert {name}: {error}"))?.to_string();
    let mut outline = open(&converted)?;
    for (set, template) in outline.items_at(&POD_SETS).iter_mut().zip(templates) {
        template.into_iter().for_each(|template| set.put("template", template.into_owned()));
    }
    outline.write(reply);
    Ok(())
}
