//! Internal to Kuota: when an object is submitted, how long its pods run and on which nodes, for the sandbox and for
//! `simulate`.

pub mod annotations;
mod duration;
pub mod nodes;
mod object;
mod script;

pub use duration::{FOREVER, parse_duration};
pub use script::Script;
