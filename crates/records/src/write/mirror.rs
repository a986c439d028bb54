//! The status of a job or a pod that runs in a worker.

use kuota_jobs::delegation::idle_pod_status;
use kuota_lifecycle::Target;
use serde_json::{Value, json};

use super::{Call, Method};
use crate::Catalog;
use crate::catalog::Role;
use crate::json::from_verbatim;

impl Catalog {
    /// `own` is the status that it has, if an earlier run may have left its mark on that.
    pub(super) fn mirror_status(&self, target: &Target, status: &str, own: &Value) -> Call {
        let mut status = from_verbatim(status);
        if let Some(Role::Suspendable(kind)) = self.role_of(target.kind) {
            kind.fit_status(&mut status, own);
        }
        self.replace_status(target, status)
    }

    pub(super) fn forget_run(&self, target: &Target) -> Call {
        match self.role_of(target.kind) {
            Some(Role::Suspendable(kind)) => self.patch(target, "/status", json!({"status": kind.idle_status()})),
            _ => self.replace_status(target, idle_pod_status()),
        }
    }

    /// A merge would keep the fields that the new status lacks.
    fn replace_status(&self, target: &Target, status: Value) -> Call {
        let version = target.version.0.to_string();
        let mut body = json!([{"op": "replace", "path": "/metadata/resourceVersion", "value": version}, {"op": "add", "path": "/status"}]);
        body[1]["value"] = status;
        Call { method: Method::JsonPatch, body, ..self.patch(target, "/status", Value::Null) }
    }
}
