//! The one list of everything that needs the user. It owns none of its items: each is read from
//! its conversation or workspace, and answered there.

mod announce;
mod answer;
mod items;
mod list;
mod service;

pub use list::Waiting;
