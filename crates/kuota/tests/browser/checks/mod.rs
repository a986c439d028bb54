//! Every check. One that is not listed here is dead code, which the compiler reports.

mod actions;
mod elastic;
mod guards;
mod layout;
mod lists;
mod live;
mod pages;
mod policies;
mod provisioning;
mod tenants;
mod topology;
mod what_if;
mod workload;

use crate::Check;

macro_rules! checks {
    ($($check:path,)+) => {
        &[$((stringify!($check), |sandbox, browser| Box::pin($check(sandbox, browser))),)+]
    };
}

pub const ALL: &[(&str, Check)] = checks![
    pages::the_overview_has_the_tree_with_what_is_borrowed_and_lent,
    pages::the_overview_says_what_needs_attention,
    pages::a_queue_has_its_line_in_order_with_reasons_and_estimates,
    pages::a_queue_has_its_quota_holders_and_charts,
    pages::a_local_queue_has_its_own_part_of_the_line,
    pages::cohorts_have_their_members_and_totals,
    pages::flavors_have_their_queues_and_nodes,
    pages::a_missing_object_is_said_to_be_missing,
    workload::one_that_waits_has_the_answer_of_explain,
    workload::one_that_runs_has_its_timeline_pods_events_and_yaml,
    workload::one_that_was_preempted_says_by_whom,
    workload::admission_checks_are_followed,
    provisioning::requests_are_shown_to_those_who_may_list_them,
    topology::racks_are_drawn_with_their_free_room_and_a_gang_is_told_why_it_waits,
    elastic::a_job_that_waits_to_grow_says_so_and_links_to_its_present_size,
    policies::a_spent_budget_is_shown_on_the_queue_and_on_the_job_that_waits,
    lists::queues_are_listed_searched_and_filtered,
    lists::search_filters_and_order_are_kept_in_the_address,
    lists::the_page_is_kept_in_the_address,
    layout::no_page_scrolls_sideways_on_a_phone,
    layout::the_keyboard_is_enough,
    layout::the_theme_follows_the_system_until_it_is_switched,
    live::a_change_appears_and_spares_what_is_being_typed,
    live::a_note_comes_and_goes_with_its_cause,
    live::a_tab_reconnects_after_a_restart_or_says_why_it_cannot,
    live::twenty_tabs_all_stay_live,
    what_if::it_writes_nothing_and_its_patch_does_what_it_predicts,
    what_if::a_bad_amount_is_pointed_out,
    actions::queues_are_held_and_resumed_after_a_confirmation,
    actions::a_viewer_with_the_right_deactivates_and_reactivates_a_workload,
    actions::a_viewer_without_it_has_no_button_and_is_refused,
    tenants::only_a_good_token_signs_in_and_signing_out_ends_it,
    tenants::one_with_a_token_sees_only_their_own_work,
    tenants::one_on_loopback_sees_only_their_own_work,
    tenants::an_open_tab_loses_what_its_viewer_may_no_longer_see,
    tenants::variables_are_shown_only_to_those_who_may_get_the_workload,
    guards::markup_stays_text,
    guards::the_policy_blocks_a_script_that_got_into_a_page,
    guards::a_wrong_secret_host_or_origin_is_refused,
    guards::it_stays_on_loopback_unless_viewers_sign_in,
];
