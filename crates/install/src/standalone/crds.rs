//! Writes as little of each CRD as it can, since any change to one makes the API server drop its cache of that kind.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use super::CONCURRENCY;
use crate::crds::Crd;
use crate::rest::{JSON_PATCH, MERGE_PATCH, Rest};
use crate::{Endpoint, Error};

const PATH: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/// `GENERATION/SPEC/CONVERSION`, the last two as digests. The generation shows whether anyone has edited the spec since.
const STAMP: &str = "kuota.dev/installed";

/// A second after a CRD changes, the API server ends every watch of its kind. A client that resumes too late is given
/// the objects as they are and in no order, and could take one job's end and the next one's start for an excess.
const WATCHES_RESUME: Duration = Duration::from_secs(3);

/// Returns the names of the CRDs of Kueue's API and of QueuePolicy, which are written last.
pub(super) async fn install(admin: &Rest, endpoint: &Endpoint) -> Result<Vec<&'static str>, Error> {
    let list = admin.list_metadata(PATH).await?;
    let stored: &[Value] = list["items"].as_array().map_or(&[], Vec::as_slice);
    let metadata = |name| stored.iter().map(|item| &item["metadata"]).find(|metadata| metadata["name"] == name);
    // Without our stamp, it is another operator's.
    let shared = Crd::kueue_resource();
    if metadata(shared.name).is_none_or(|metadata| metadata["annotations"][STAMP].is_string()) {
        update(admin, &shared, endpoint, metadata(shared.name)).await?;
    }
    let writes = stream::iter(Crd::all().chain([Crd::queue_policy()]).collect::<Vec<_>>())
        .map(|crd| async move { update(admin, &crd, endpoint, metadata(crd.name)).await.map(|()| crd.name) });
    writes.buffer_unordered(CONCURRENCY).try_collect().await
}

async fn update(admin: &Rest, crd: &Crd, endpoint: &Endpoint, stored: Option<&Value>) -> Result<(), Error> {
    let conversion = crd.conversion(endpoint).to_string();
    let (spec_digest, conversion_digest) = (digest(crd.spec.get()), digest(&conversion));
    let stamp = |generation: u64| format!("{generation}/{spec_digest:x}/{conversion_digest:x}");
    let Some(stored) = stored else {
        return admin.create(PATH, crd.object_for(endpoint, &json!({STAMP: stamp(1)}))).await.map(drop);
    };
    let generation = stored["generation"].as_u64().unwrap_or_default();
    let old_stamp = stored["annotations"][STAMP].as_str().unwrap_or_default();
    if old_stamp == stamp(generation) {
        return Ok(());
    }

    // Replaced rather than applied, so that nothing of another controller's conversion settings is left.
    let (field, value) = if old_stamp.starts_with(&format!("{generation}/{spec_digest:x}/")) {
        ("/spec/conversion", conversion)
    } else {
        ("/spec", crd.spec_for(endpoint))
    };
    let mut annotations = stored["annotations"].as_object().cloned().unwrap_or_default();
    annotations.insert(STAMP.to_owned(), stamp(generation + 1).into());
    let annotate = json!({"op": "add", "path": "/metadata/annotations", "value": annotations});
    let path = format!("{PATH}/{}", crd.name);
    let written = admin
        .patch(&path, JSON_PATCH, format!(r#"[{annotate},{{"op":"add","path":"{field}","value":{value}}}]"#))
        .await?;

    // The spec was already right, so the generation did not move.
    if written["metadata"]["generation"] == generation {
        admin
            .patch(&path, MERGE_PATCH, json!({"metadata": {"annotations": {STAMP: stamp(generation)}}}).to_string())
            .await?;
    } else if crd.name.starts_with("workloads.") {
        tokio::time::sleep(WATCHES_RESUME).await;
    }
    Ok(())
}

/// It may differ between builds, which costs one needless write.
fn digest(text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    hasher.finish()
}
