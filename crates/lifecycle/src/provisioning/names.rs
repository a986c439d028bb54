//! The names of requests and PodTemplates, which are Kueue's, and the stamp that ties them to one reservation.

use std::time::Duration;

use kuota_engine::Name;
use sha1::{Digest, Sha1};

use crate::record::{CheckStatus, ConditionType, Origin, WorkloadStatus};

/// A longer name is cut to this, and gets a hyphen and five digits of its hash.
const LONGEST_PLAIN_NAME: usize = 247;
/// How far the API server's clock may be behind that of the controller which made a reservation.
const CLOCK_SKEW: Duration = Duration::from_secs(10);

pub(super) fn request_name(workload: &str, check: &str, attempt: u32) -> Name {
    shortened(format!("{workload}-{check}-{attempt}"))
}

pub(super) fn template_name(request: &str, pod_set: &str) -> Name {
    shortened(format!("ppt-{request}-{pod_set}"))
}

pub(super) fn next_attempt(check: &CheckStatus) -> u32 {
    check.retry_count.unwrap_or(0).saturating_add(1)
}

/// `None` if the request is not for this check. A name that was cut hides its number, so only `likely` is tried.
pub(super) fn attempt_of(request: &str, workload: &str, check: &str, likely: u32) -> Option<u32> {
    let written = request.rsplit_once('-').and_then(|(_, number)| number.parse().ok());
    written.into_iter().chain([likely]).find(|attempt| request_name(workload, check, *attempt) == request)
}

/// It differs between any two reservations of one Workload that call for different requests.
pub(super) fn stamp_of(status: &WorkloadStatus) -> Name {
    let since = status.condition(ConditionType::QuotaReserved).map_or(0, |reserved| reserved.since.seconds());
    let evictions: u64 = status.evictions.iter().map(|counted| u64::from(counted.count)).sum();
    let mut assigned = Vec::new();
    for set in status.admission.iter().flat_map(|admission| &admission.pod_sets) {
        let (name, count) = (&set.name, set.count.unwrap_or(0));
        assigned.extend(set.flavors.iter().map(|(resource, flavor)| format!("{name} {count} {resource} {flavor}")));
    }
    assigned.sort();
    format!("{since}-{evictions}-{}", short_hash(&assigned.join("\n"))).into()
}

/// Whether an object was made for the reservation that the Workload has now.
pub(super) fn is_fresh(origin: &Origin, status: &WorkloadStatus) -> bool {
    match &origin.stamp {
        Some(stamp) => *stamp == stamp_of(status),
        None => status
            .condition(ConditionType::QuotaReserved)
            .is_some_and(|reserved| origin.created_at.plus(CLOCK_SKEW) >= reserved.since),
    }
}

fn shortened(name: String) -> Name {
    if name.len() <= LONGEST_PLAIN_NAME {
        return name.into();
    }
    format!("{}-{}", &name[..name.floor_char_boundary(LONGEST_PLAIN_NAME)], short_hash(&name)).into()
}

fn short_hash(text: &str) -> String {
    let digest = Sha1::digest(text);
    format!("{:02x}{:02x}{:x}", digest[0], digest[1], digest[2] >> 4)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_name_is_cut_and_still_recognised() {
        let workload = "w".repeat(245);
        let name = request_name(&workload, "nodes", 2);
        assert_eq!(name.as_str(), format!("{workload}-n-4fae2"));
        assert_eq!([2, 3].map(|likely| attempt_of(&name, &workload, "nodes", likely)), [Some(2), None]);
        assert_eq!(template_name(&name, "main").as_str(), format!("ppt-{}-8e830", &workload[..243]));
    }

    #[test]
    fn a_request_belongs_to_one_check() {
        let of = |check| attempt_of("job-gpu-1-12", "job", check, 1);
        assert_eq!([of("gpu-1"), of("gpu"), of("pu-1")], [Some(12), None, None]);
    }
}
