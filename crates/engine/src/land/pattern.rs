//! A request for a topology, read against one flavor's levels.

use smallvec::{SmallVec, smallvec};

use crate::{Mismatch, Name, Span, TopologyRequest};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Strictness {
    Required,
    Preferred,
    /// It fills the gaps that others leave, and so keeps large domains whole.
    Loose,
}

/// Levels are numbered from the top.
pub(super) struct Pattern {
    pub strictness: Strictness,
    /// Where the search for domains begins.
    pub level: usize,
    /// The level of the outermost slices. Without slices, each pod is one on the lowest level.
    pub slice_level: usize,
    /// On each level, how many pods go to a domain together.
    pub batches: SmallVec<[u32; 4]>,
}

impl Pattern {
    /// `levels` is not empty.
    pub fn new(request: Option<&TopologyRequest>, levels: &[Name]) -> Result<Self, Mismatch> {
        let find = |name: &Name| levels.iter().position(|it| it == name).ok_or(Mismatch::UnknownLevel(name.clone()));
        let (lowest, slices) = (levels.len() - 1, request.map_or(&[][..], |request| &request.slices));
        let (strictness, level) = match request.map(|request| &request.span) {
            Some(Span::Required(level)) => (Strictness::Required, find(level)?),
            Some(Span::Preferred(level)) => (Strictness::Preferred, find(level)?),
            _ if !slices.is_empty() => (Strictness::Loose, 0),
            Some(Span::Unstated) => return Err(Mismatch::NoLevel),
            Some(Span::Unconstrained) | None => (Strictness::Loose, lowest),
        };
        let mut pattern = Self { strictness, level, slice_level: lowest, batches: smallvec![] };
        for slicing in slices {
            let (at, outer_size) = (find(&slicing.level)?, pattern.batches.last().copied());
            let outer = pattern.batches.len().checked_sub(1).unwrap_or(level);
            if slicing.size == 0 {
                return Err(Mismatch::EmptySlices(slicing.level.clone()));
            } else if at < outer || at < pattern.batches.len() {
                return Err(Mismatch::Inverted { outer: levels[outer].clone(), inner: slicing.level.clone() });
            }
            match outer_size {
                Some(outer) if outer % slicing.size != 0 => {
                    return Err(Mismatch::Indivisible { outer, inner: slicing.size });
                }
                Some(_) => {}
                None => pattern.slice_level = at,
            }
            pattern.batches.resize(at + 1, slicing.size);
        }
        pattern.batches.resize(levels.len(), 1);
        Ok(pattern)
    }

    pub fn slice_size(&self) -> u32 {
        self.batches[0]
    }
}
