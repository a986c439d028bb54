//! Internal to Kuota: the flags, tables and output that commands share.

mod api;
mod connection;
mod error;
mod format;
mod output;
mod route;
mod style;
mod table;
mod text;

pub use api::{Api, Page};
pub use connection::Connection;
pub use error::ApiError;
pub use format::{Format, to_json, to_yaml};
pub use output::{is_closed, note, print, print_line, warn};
pub use route::Route;
pub use style::{Palette, Style};
pub use table::{Cell, Table};
pub use text::{age, inert, printable, shell_word, width};
