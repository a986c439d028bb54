//! A flavor's nodes, drawn domain by domain with what is free on each.

use std::collections::BTreeSet;

use kuota_engine::{Amount, Chart, Name, Plot};
use kuota_explain::counted;
use kuota_lifecycle::{amount_text, domain_noun};
use maud::{Markup, html};

use crate::cluster::reads::Found;
use crate::ui::pieces::{card, empty, forbidden};
use crate::ui::table::paged;
use crate::visit::{Part, Visit};

const TILES_ON_A_PAGE: usize = 48;
const MOST_CELLS_ON_A_TILE: usize = 256;
const MOST_NAMED: usize = 5;

/// One resource of some plots.
#[derive(Clone, Copy, Default)]
struct Room {
    all: Amount,
    placed: Amount,
    free: Amount,
}

impl Room {
    fn of<'a>(plots: impl IntoIterator<Item = &'a Plot>, resource: &str) -> Self {
        let stocks = plots.into_iter().flat_map(|plot| &plot.stocks).filter(|stock| stock.resource == resource);
        stocks.fold(Self::default(), |sum, it| Self {
            all: sum.all + it.allocatable,
            placed: sum.placed + it.placed.min(it.allocatable),
            free: sum.free + it.free,
        })
    }

    fn text(self, resource: &str) -> String {
        format!("{} of {} free", amount_text(resource, self.free), amount_text(resource, self.all))
    }
}

/// `nodes` is the viewer's own reading of them, which shows whether they have the right.
pub fn show(visit: &Visit, flavor: &str, nodes: &Part<Found>) -> Markup {
    let plain = |body| card("topology", "Topology", "", body);
    let chart = match (nodes, visit.board.chart(flavor)) {
        (Part::Forbidden(right), _) => return plain(forbidden(right)),
        (Part::Ready(found), _) if found.is_err() => return plain(empty("The nodes cannot be read just now.")),
        (_, Some(chart)) => chart,
        (_, None) => {
            return plain(empty("It is drawn once its Topology exists, and all nodes and pods can be listed."));
        }
    };
    let resources: BTreeSet<&Name> = chart.plots.iter().flat_map(|it| &it.stocks).map(|it| &it.resource).collect();
    // An extended resource, such as GPUs, is what such nodes are there for.
    let rank = |it: &&&Name| (**it != visit.address.get("resource"), !it.contains('/'), **it != "cpu");
    let Some(&resource) = resources.iter().min_by_key(rank) else {
        return plain(html! { (empty("No usable node has its labels and those of every level.")) (unlabelled(chart)) });
    };
    let choices = html! {
        nav.ranges aria-label="Resource" {
            @for own in &resources {
                a.stay href=(visit.address.with("resource", own)) aria-current=[(*own == resource).then_some("true")] { (own) } " "
            }
        }
    };
    card("topology", "Topology", choices, html! { (drawing(visit, chart, resource)) (unlabelled(chart)) })
}

/// A cell is a domain of the lowest level, a tile one of the next, and a section one of those above.
fn drawing(visit: &Visit, chart: &Chart, resource: &str) -> Markup {
    let depth = chart.levels.len();
    let share =
        |up: usize| move |a: &Plot, b: &Plot| a.path[..depth.saturating_sub(up)] == b.path[..depth.saturating_sub(up)];
    let sections = chart.plots.chunk_by(share(2));
    let tiles: Vec<_> = sections.flat_map(|all| all.chunk_by(share(1)).map(move |tile| (all, tile))).collect();
    let (shown, pager) = paged(&visit.address, "domains", tiles.len(), TILES_ON_A_PAGE);
    html! {
        .floor {
            ul.legend {
                li { strong { (Room::of(&chart.plots, resource).text(resource)) } }
                li { svg.bar aria-hidden="true" { rect.own width="100%" height="100%" {} } "Placed jobs" }
                li { svg.bar aria-hidden="true" { rect.others width="100%" height="100%" {} } "Other pods" }
                li { svg.bar aria-hidden="true" {} "Free" }
                li { svg.cell.unusable aria-hidden="true" {} "Not ready or cordoned" }
            }
            @for section in tiles[shown].chunk_by(|a, b| std::ptr::eq(a.0, b.0)) {
                @let all = section[0].0;
                @if depth > 2 {
                    h3 { (place(chart, &all[0], 0..depth - 2)) " " span.soft { (Room::of(all, resource).text(resource)) } }
                }
                ul.tiles { @for (_, plots) in section { (tile(chart, plots, resource)) } }
            }
        }
        (pager)
    }
}

/// Such as "block b1, rack r2".
fn place(chart: &Chart, plot: &Plot, levels: std::ops::Range<usize>) -> String {
    let parts = levels.map(|at| format!("{} {}", domain_noun(&chart.levels[at]), plot.path[at]));
    parts.collect::<Vec<_>>().join(", ")
}

fn tile(chart: &Chart, plots: &[Plot], resource: &str) -> Markup {
    let depth = chart.levels.len();
    html! {
        li.tile {
            .figures {
                strong { @if depth > 1 { (place(chart, &plots[0], depth - 2..depth - 1)) } @else { "All" } } " "
                span { (Room::of(plots, resource).text(resource)) }
            }
            .cells { @for plot in plots.iter().take(MOST_CELLS_ON_A_TILE) { (cell(chart, plot, resource)) } }
            @if plots.len() > MOST_CELLS_ON_A_TILE { span.soft { "and " (plots.len() - MOST_CELLS_ON_A_TILE) " more" } }
        }
    }
}

/// It fills from below.
fn cell(chart: &Chart, plot: &Plot, resource: &str) -> Markup {
    let (room, depth) = (Room::of([plot], resource), chart.levels.len());
    let top = |taken: Amount| format!("{:.0}%", 100.0 - taken.units() as f64 * 100.0 / room.all.units().max(1) as f64);
    let state = if plot.usable_nodes == 0 { "not ready or cordoned".to_owned() } else { room.text(resource) };
    html! {
        svg.cell.unusable[plot.usable_nodes == 0] role="img" {
            title { (place(chart, plot, depth - 1..depth)) ": " (state) }
            @if room.all - room.free > room.placed { rect.others y=(top(room.all - room.free)) width="100%" height="100%" {} }
            @if room.placed > Amount::ZERO { rect.own y=(top(room.placed)) width="100%" height="100%" {} }
        }
    }
}

fn unlabelled(chart: &Chart) -> Markup {
    let named = chart.unlabelled.iter().take(MOST_NAMED).map(|(node, level)| format!("{node} has no {level}"));
    html! {
        @if !chart.unlabelled.is_empty() {
            p.foot {
                "No pod is placed on " (counted(chart.unlabelled.len(), "node")) " without the label of every level: "
                (named.collect::<Vec<_>>().join(", ")) @if chart.unlabelled.len() > MOST_NAMED { ", and others" } "."
            }
        }
    }
}
