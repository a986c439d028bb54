//! Reads the user's manifests, all of them before anything is started.

mod apply;
mod fleet;
#[cfg(test)]
mod tests;

use std::io::Read;
use std::path::PathBuf;
use std::time::Duration;

use kuota_manifests::{Options, Problem, ProblemKind, Reader};
use serde_json::Value;

use crate::annotations;
use crate::error::Error;
use crate::object::{name, text};
pub use apply::Submission;

const MAX_OBJECTS: usize = 10_000;
const OPTIONS: Options = Options { search_folders: false, max_file_mib: 16, max_objects: MAX_OBJECTS };

/// Objects to apply, in the order in which they will be.
#[derive(Debug, Default)]
pub struct Manifests(Vec<Manifest>);

#[derive(Debug, Clone)]
struct Manifest {
    /// File and line.
    place: String,
    object: Value,
    delay: Duration,
}

impl Manifests {
    /// Reads files, the `.yaml`, `.yml` and `.json` files directly inside folders, and standard input for `-`.
    pub fn read(paths: &[PathBuf]) -> Result<Self, Error> {
        Self::read_after(&[], paths)
    }

    /// Reads `texts`, each a name and its manifests, and then `paths` as [`Self::read`] does.
    pub fn read_after(texts: &[(&str, &str)], paths: &[PathBuf]) -> Result<Self, Error> {
        let mut manifests = Self::default();
        for (name, text) in texts {
            manifests.add_source(name, text.as_bytes())?;
        }
        manifests.add(|reader| paths.iter().for_each(|path| reader.add_path(path)))?;
        manifests.0.sort_by_key(|manifest| (manifest.delay, manifest.rank()));
        Ok(manifests)
    }

    fn add_source(&mut self, name: &str, source: impl Read) -> Result<(), Error> {
        self.add(|reader| reader.add_source(name, source))
    }

    fn add(&mut self, read: impl FnOnce(&mut Reader)) -> Result<(), Error> {
        let mut reader = Reader::new(OPTIONS);
        read(&mut reader);
        for manifest in reader.finish().strict().map_err(refusal)? {
            let place = manifest.origin().to_string();
            match Self::check(&manifest.object) {
                Ok(delay) => self.0.push(Manifest { place, object: manifest.object, delay }),
                Err(problem) => return Err(Error::Manifest { place, problem }),
            }
        }
        Ok(())
    }

    /// Returns the object's delay if it is fit to be sent.
    fn check(object: &Value) -> Result<Duration, String> {
        for key in ["name", "generateName", "namespace"] {
            if let value @ (Value::Bool(_) | Value::Number(_)) = &object["metadata"][key] {
                return Err(format!("metadata.{key} must be a string, but reads as {value}: put it in quotes"));
            }
        }
        // These often lie beside manifests and have no name; they are skipped like any kind that the cluster lacks.
        let is_tool_input = matches!(text(&object["kind"]), "Kustomization" | "Configuration");
        if name(object).is_empty() && text(&object["metadata"]["generateName"]).is_empty() && !is_tool_input {
            return Err(format!("this {} needs metadata.name or metadata.generateName", text(&object["kind"])));
        }
        annotations::check(object)?;
        Ok(annotations::submit_after(object)?.unwrap_or_default())
    }
}

/// What others refer to comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Foundation,
    Setting,
    ClusterQueue,
    LocalQueue,
    Work,
}

impl Manifest {
    fn kind(&self) -> &str {
        text(&self.object["kind"])
    }

    fn rank(&self) -> Rank {
        let is_queueing = text(&self.object["apiVersion"]).starts_with("kueue.x-k8s.io/");
        match self.kind() {
            "Namespace" | "CustomResourceDefinition" => Rank::Foundation,
            "Kueue" | "LimitRange" | "Node" | "PriorityClass" | "ResourceQuota" | "RuntimeClass" => Rank::Setting,
            "DeviceClass" | "ResourceClaimTemplate" | "ResourceSlice" => Rank::Setting,
            "ClusterQueue" if is_queueing => Rank::ClusterQueue,
            "LocalQueue" if is_queueing => Rank::LocalQueue,
            kind if is_queueing && kind != "Workload" => Rank::Setting,
            _ => Rank::Work,
        }
    }
}

fn refusal(Problem { kind, place, message, origin }: Problem) -> Error {
    let place = match origin {
        Some(origin) => origin.to_string(),
        None if kind == ProblemKind::Unreadable => format!("cannot read {place}"),
        None => place.to_string(),
    };
    Error::Manifest { place, problem: message }
}
