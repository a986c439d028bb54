//! MultiKueue objects through which no job would reach a worker, or not as they ask.

use kuota_api::keys::check_controller::MULTIKUEUE;
use serde_json::Value;

use super::wrong_parameters;
use crate::Code;
use crate::fault::Faults;
use crate::json::text;

pub(crate) fn check(object: &Value, faults: &mut Faults) {
    let spec = &object["spec"];
    match text(&object["kind"]) {
        "AdmissionCheck" if spec["controllerName"] == MULTIKUEUE => {
            if let Some((path, message)) = wrong_parameters(spec, "MultiKueueConfig") {
                faults.add(Code::UnworkableDispatch, path, message);
            }
        }
        "MultiKueueCluster" if !spec["clusterSource"]["clusterProfileRef"].is_null() => {
            let message = "Kuota cannot reach a worker through a ClusterProfile; name a kubeconfig instead";
            faults.add(Code::NotImplemented, "spec.clusterSource.clusterProfileRef", message);
        }
        "MultiKueueConfig" if spec["quotaManagement"] == "Automated" => {
            let message = "Kuota does not add up the workers' quotas, so set those of the manager's queues yourself";
            faults.add(Code::NotImplemented, "spec.quotaManagement", message);
        }
        _ => {}
    }
}
