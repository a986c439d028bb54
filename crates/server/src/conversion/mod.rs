//! The ConversionReview protocol.

use kuota_api::conversion;
use kuota_jobs::Detail;
use serde::de::DeserializeSeed;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use crate::http::{self, Failure, Response};

#[derive(Deserialize)]
struct Review<'a> {
    #[serde(borrow)]
    request: Request<'a>,
}

#[derive(Deserialize)]
struct Request<'a> {
    uid: String,
    #[serde(rename = "desiredAPIVersion")]
    desired_api_version: String,
    /// Parsed one at a time, since a batch can be a whole list.
    #[serde(borrow)]
    objects: Vec<&'a RawValue>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Reply {
    api_version: &'static str,
    kind: &'static str,
    response: Outcome,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Outcome {
    uid: String,
    result: Value,
    converted_objects: Vec<Box<RawValue>>,
}

pub(crate) fn review(body: &[u8]) -> Result<Response, Failure> {
    let Review { request } =
        serde_json::from_slice(body).map_err(|error| Failure::bad_request("a ConversionReview", error))?;
    let converted = request.objects.iter().map(|object| convert(object, &request.desired_api_version)).collect();
    let (result, converted_objects) = match converted {
        Ok(objects) => (json!({"status": "Success"}), objects),
        Err(message) => (json!({"status": "Failure", "message": message}), Vec::new()),
    };
    let response = Outcome { uid: request.uid, result, converted_objects };
    http::json(&Reply { api_version: "apiextensions.k8s.io/v1", kind: "ConversionReview", response })
}

fn convert(object: &RawValue, api_version: &str) -> Result<Box<RawValue>, String> {
    // This leaves out `managedFields`, which are half of an object and which the API server keeps from the original.
    let mut text = serde_json::Deserializer::from_str(object.get());
    let object = Detail::Whole.deserialize(&mut text).map_err(|error| error.to_string())?;
    let name = object["metadata"]["name"].clone();
    let converted =
        conversion::convert(object, api_version).map_err(|error| format!("cannot convert {name}: {error}"))?;
    to_raw_value(&converted).map_err(|error| error.to_string())
}
