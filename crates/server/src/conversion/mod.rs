//! The ConversionReview protocol.

mod parted;

use kuota_api::conversion;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use self::parted::Parted;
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
    let Parted { rest, shared } = serde_json::from_str(object.get()).map_err(|error| error.to_string())?;
    let name = rest["metadata"]["name"].clone();
    let rest = conversion::convert(rest, api_version).map_err(|error| format!("cannot convert {name}: {error}"))?;
    to_raw_value(&Parted { rest, shared }).map_err(|error| error.to_string())
}
