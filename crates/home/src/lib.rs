//! Where an instance keeps its files, and its configuration. Knows no API and no database.

pub mod config;
pub mod durable;
pub mod executables;
mod paths;
mod short_path;
pub mod shortage;
pub mod user;

pub use paths::{Home, private_file, private_folder};
