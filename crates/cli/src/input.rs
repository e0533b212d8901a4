//! Reads what a command is given on standard input or in a file, and never without end.

use std::io::Read;

use lumbridge_core::Problem;

/// Far above what the runtime takes, so that it is the one to state the limit.
const MAX_INPUT_BYTES: usize = 1 << 20;

/// One byte more than `limit` at most, which is enough to be refused.
pub fn bounded(source: impl Read, limit: usize) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(limit as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
}

/// A message or a comment, from standard input.
pub fn text() -> Result<String, Problem> {
    let bytes = bounded(std::io::stdin(), MAX_INPUT_BYTES);
    let bytes = bytes.map_err(|error| Problem::io("read standard input", &error))?;
    lumbridge_home::config::text_of(&bytes, "standard input".as_ref())
}
