//! The one list of everything that needs the user. It owns none of its items: each is read from
//! its conversation, workspace or other source, and answered there. Knows nothing of links to other hosts.

mod announce;
mod answer;
mod items;
mod list;
mod service;
mod source;

pub use list::Waiting;
pub use source::{Answer, Source, id_for, options};
