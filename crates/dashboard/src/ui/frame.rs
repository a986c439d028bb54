//! What surrounds every page.

use kuota_snapshot::{Notice, Topic};
use maud::{DOCTYPE, Markup, html};

use super::words::sentence;
use crate::address::Address;
use crate::assets;

#[derive(Default)]
pub struct Frame {
    /// `None` for a request that may not learn where the pages are.
    pub address: Option<Address>,
    pub viewer: Option<String>,
    pub sections: Option<Vec<Section>>,
    pub takes_tokens: bool,
}

pub struct Page {
    pub title: String,
    pub body: Markup,
    /// Whether its tab keeps it up to date.
    pub is_live: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Section {
    Overview,
    Workloads,
    ClusterQueues,
    LocalQueues,
    Cohorts,
    Flavors,
    WhatIf,
}

impl Section {
    pub const ALL: [Self; 7] = [
        Self::Overview,
        Self::Workloads,
        Self::ClusterQueues,
        Self::LocalQueues,
        Self::Cohorts,
        Self::Flavors,
        Self::WhatIf,
    ];

    pub fn segment(self) -> &'static str {
        self.names().0
    }

    pub fn title(self) -> &'static str {
        self.names().1
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Overview => ("", "Overview"),
            Self::Workloads => ("workloads", "Workloads"),
            Self::ClusterQueues => ("cluster-queues", "Cluster queues"),
            Self::LocalQueues => ("local-queues", "Local queues"),
            Self::Cohorts => ("cohorts", "Cohorts"),
            Self::Flavors => ("flavors", "Flavors"),
            Self::WhatIf => ("what-if", "What if"),
        }
    }
}

impl Page {
    pub fn new(title: impl ToString, body: Markup) -> Self {
        Self { title: title.to_string(), body, is_live: true }
    }

    /// For a form that must not change under its reader.
    pub fn still(title: impl ToString, body: Markup) -> Self {
        Self { is_live: false, ..Self::new(title, body) }
    }
}

impl Frame {
    pub fn around(&self, page: &Page, notices: &[&Notice]) -> Markup {
        let live = self.address.as_ref().filter(|_| page.is_live).map(|address| address.to(&["live"]));
        html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (page.title) " · Kuota" }
                    link rel="icon" href=(assets::path("icon.svg"));
                    @for sheet in ["frame.css", "content.css", "tables.css", "quota.css", "topology.css"] {
                        link rel="stylesheet" href=(assets::path(sheet));
                    }
                    script src=(assets::path("theme.js")) {}
                    script type="module" src=(assets::path("controls.js")) {}
                    script type="module" src=(assets::path("live.js")) {}
                }
                body data-live=[live] data-version=(assets::path("")) {
                    a.skip href="#main" { "Skip to the content" }
                    header.top { (self.bar()) }
                    #connection role="status" {}
                    main #main tabindex="-1" {
                        (notes(notices))
                        (page.body)
                    }
                    (patterns())
                }
            }
        }
    }

    fn bar(&self) -> Markup {
        let brand = html! { img src=(assets::path("icon.svg")) alt="" width="22" height="22"; "Kuota" };
        html! {
            @match &self.address {
                Some(address) => a.brand href=(address.to(&[])) { (brand) },
                None => span.brand { (brand) },
            }
            nav #sections .sections aria-label="Sections" {
                @if let Some((address, sections)) = self.address.as_ref().zip(self.sections.as_ref()) {
                    @for section in sections {
                        @let is_here = address.path.first().map_or("", String::as_str) == section.segment();
                        @let path = Vec::from_iter(Some(section.segment()).filter(|it| !it.is_empty()));
                        a href=(address.to(&path)) aria-current=[is_here.then_some("page")] { (section.title()) }
                    }
                }
            }
            .tools {
                @if let Some(viewer) = &self.viewer {
                    span.viewer title=(viewer) { (viewer) }
                    @if let Some(address) = self.address.as_ref().filter(|_| self.takes_tokens) {
                        form method="post" action=(address.to(&["sign-out"])) { button.quiet { "Sign out" } }
                    }
                }
                button #pause .quiet type="button" hidden { "Live" }
                button #theme .quiet type="button" hidden { "Theme" }
            }
        }
    }
}

/// Several are folded away, unless the page is out of date.
fn notes(notices: &[&Notice]) -> Markup {
    let list = html! { ul { @for notice in notices { li { strong { "Note: " } (sentence(&notice.message)) "." } } } };
    html! {
        @if notices.len() == 1 || notices.iter().any(|notice| notice.topic == Topic::Stale) {
            #notices .notice { (list) }
        } @else if !notices.is_empty() {
            details #notices .notice { summary { "Some answers may be off: " (notices.len()) " notes" } (list) }
        }
    }
}

/// Borrowed and lent quota differ in texture, and not only in colour.
fn patterns() -> Markup {
    html! {
        svg.patterns aria-hidden="true" {
            pattern #borrowed width="5" height="5" patternUnits="userSpaceOnUse" patternTransform="rotate(45)" {
                rect.ground width="5" height="5" {}
                rect.mark width="3" height="5" {}
            }
            pattern #lent width="5" height="5" patternUnits="userSpaceOnUse" {
                rect.ground width="5" height="5" {}
                circle.mark cx="2.5" cy="2.5" r="1.3" {}
            }
        }
    }
}
