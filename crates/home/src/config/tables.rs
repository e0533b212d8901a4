//! Counts the tables in TOML before it is parsed. One of two bytes takes over a kilobyte once it is.

use lumbridge_core::Problem;
use toml_parser::Source;
use toml_parser::lexer::TokenKind;

/// Each opening bracket or brace, and each dot outside a string. The largest plan has room for five
/// in each job.
const MAX_TABLES: usize = 100_000;

/// A refusal comes with its line.
pub fn check_tables(text: &str) -> Result<(), (usize, Problem)> {
    use TokenKind::{Dot, LeftCurlyBracket, LeftSquareBracket};
    let tokens = Source::new(text).lex();
    let mut opening =
        tokens.filter(|it| matches!(it.kind(), Dot | LeftCurlyBracket | LeftSquareBracket));
    let Some(excess) = opening.nth(MAX_TABLES) else { return Ok(()) };
    let line = text.bytes().take(excess.span().start()).filter(|byte| *byte == b'\n').count() + 1;
    let message = format!("a TOML file has at most {MAX_TABLES} tables and lists");
    Err((line, Problem::invalid(message).hint("make it shorter")))
}
