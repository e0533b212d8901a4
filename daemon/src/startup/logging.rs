//! The runtime's log, which rotates by size.

use std::sync::Mutex;

use file_rotate::compression::Compression;
use file_rotate::suffix::AppendCount;
use file_rotate::{ContentLimit, FileRotate};
use lumbridge_home::Home;

const FILE_BYTES: usize = 2 * 1024 * 1024;
const OLD_FILES: usize = 3;

pub fn start(home: &Home) {
    let limit = ContentLimit::BytesSurpassed(FILE_BYTES);
    let file = FileRotate::new(
        home.runtime_log(),
        AppendCount::new(OLD_FILES),
        limit,
        Compression::None,
        None,
    );
    tracing_subscriber::fmt()
        .with_writer(Mutex::new(file))
        .with_max_level(tracing::Level::INFO)
        .with_target(false)
        // A log that cannot be written must not fail the work that it describes.
        .log_internal_errors(false)
        .init();
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
}
