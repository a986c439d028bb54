//! The Active condition of the objects that Kuota serves for: admission checks and MultiKueueClusters.

use crate::agenda::{Lane, Plan};
use crate::record::{Condition, Verbatim};
use crate::{Action, Lifecycle, Target};

impl Lifecycle {
    /// `None` if the object's Active condition says so already.
    pub(crate) fn plan_activity(
        &self,
        target: Target,
        generation: i64,
        (stated, others): (Option<&Condition>, &Option<Verbatim>),
        (holds, reason, message): (bool, &str, &str),
    ) -> Option<Plan> {
        let condition =
            Condition { generation, ..Condition::after(stated, holds, reason, message, self.now, generation) };
        (stated != Some(&condition))
            .then(|| Plan::step(Lane::Summarise, target, Action::SetActive { condition, others: others.clone() }))
    }
}
