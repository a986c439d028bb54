//! The files that every page uses. They are the same for everyone, and need no sign-in.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use hyper::StatusCode;
use hyper::header::{CACHE_CONTROL, HeaderValue};
use kuota_server::Response;

use crate::reply::reply;

const SCRIPT: &str = "text/javascript; charset=utf-8";
const STYLE: &str = "text/css; charset=utf-8";
const FILES: [(&str, &str, &str); 10] = [
    ("frame.css", STYLE, include_str!("../assets/frame.css")),
    ("content.css", STYLE, include_str!("../assets/content.css")),
    ("tables.css", STYLE, include_str!("../assets/tables.css")),
    ("quota.css", STYLE, include_str!("../assets/quota.css")),
    ("topology.css", STYLE, include_str!("../assets/topology.css")),
    ("theme.js", SCRIPT, include_str!("../assets/theme.js")),
    ("live.js", SCRIPT, include_str!("../assets/live.js")),
    ("patch.js", SCRIPT, include_str!("../assets/patch.js")),
    ("controls.js", SCRIPT, include_str!("../assets/controls.js")),
    ("icon.svg", "image/svg+xml", include_str!("../assets/icon.svg")),
];

/// It changes with any of the files, so that browsers may keep them for ever.
static FOLDER: LazyLock<String> = LazyLock::new(|| {
    let mut digest = DefaultHasher::new();
    FILES.hash(&mut digest);
    format!("/assets/{:x}/", digest.finish())
});

pub fn path(name: &str) -> String {
    format!("{}{name}", *FOLDER)
}

pub fn serve(path: &str) -> Option<Response> {
    let name = path.strip_prefix(FOLDER.as_str())?;
    let (_, content_type, body) = FILES.into_iter().find(|(own, ..)| *own == name)?;
    let mut response = reply(StatusCode::OK, content_type, body);
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("max-age=31536000, immutable"));
    Some(response)
}
