//! What a workload's provisioning checks are waiting for.

use kuota_engine::Timestamp;
use kuota_lifecycle::record::{Answer, Verdict};
use kuota_lifecycle::{self as lifecycle, ProvisioningStage};
use kuota_terminal::age;

use crate::answer::Provisioning;
use crate::units::time;

pub(crate) fn describe(own: &lifecycle::Provisioning, now: Timestamp) -> Provisioning {
    let mut described = Provisioning {
        check: own.check.to_string(),
        request: own.request.to_string(),
        attempt: own.attempt,
        last_attempt: own.last_attempt,
        ..Provisioning::default()
    };
    let [since, until] = [-1, 1].map(|sign| move |at: Timestamp| age((sign * (at.seconds() - now.seconds())).max(0)));
    let (state, news) = match &own.stage {
        ProvisioningStage::Retrying(at) => {
            described.retry_at = at.map(time);
            let delay = at.map(|at| format!("in {}, ", until(at))).unwrap_or_default();
            ("Retrying", format!("is made {delay}once it has quota again"))
        }
        ProvisioningStage::Unseen => ("Unseen", String::new()),
        ProvisioningStage::Silent { since: made, until: end } => {
            (described.silent_since, described.gives_up_at) = (Some(time(*made)), end.map(time));
            let end = end.map(|end| format!("; without one, the quota is given back in {}", until(end)));
            let silence =
                format!("has had no answer for {}: see whether the autoscaler runs and serves its class", since(*made));
            ("Unanswered", silence + &end.unwrap_or_default())
        }
        ProvisioningStage::Answered(Answer { verdict, message }) => {
            described.answer = Some(message.to_string()).filter(|message| !message.is_empty());
            let (state, words) = match verdict {
                Verdict::Accepted => ("Accepted", "is accepted, and its nodes are not there yet"),
                Verdict::Provisioned => ("Provisioned", "is provisioned"),
                Verdict::BookingExpired => ("BookingExpired", "was provisioned, and its booking has expired"),
                Verdict::CapacityRevoked => ("CapacityRevoked", "has lost its nodes"),
                Verdict::Failed => ("Failed", "has failed"),
            };
            let said = described.answer.as_ref().map(|said| format!("; the autoscaler says: {said}"));
            (state, format!("{words}{}", said.unwrap_or_default()))
        }
    };
    let of = own.last_attempt.map(|last| format!(" of {last}")).unwrap_or_default();
    let message = format!("ProvisioningRequest {} (attempt {}{of}) {news}", own.request, own.attempt);
    Provisioning { state: state.to_owned(), message: message.trim_end().to_owned(), ..described }
}
