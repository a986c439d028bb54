//! The engine, driven through its public calls.

mod build;
mod checker;
mod cluster;
mod field;
mod nodes;
mod policies;
mod properties;
mod prospects;
mod refusals;
mod rules;
mod scale;
mod slices;
mod topology;
mod traces;
