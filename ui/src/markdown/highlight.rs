//! Finds the keywords, strings and comments in code.

use std::sync::LazyLock;
use std::time::Duration;

use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use super::document::{Format, Inline, Token};
use crate::clock::cpu_time;

/// Grammars backtrack badly on long lines. One ends the highlighting of its block.
const MAX_LINE_BYTES: usize = 1000;
/// For one document. Code after this is plain.
const PATIENCE: Duration = Duration::from_secs(3);

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_newlines);

/// The first that matches a scope wins. With no token, the text is plain.
static SCOPES: LazyLock<Vec<(Scope, Option<Token>)>> = LazyLock::new(|| {
    let named = [
        ("comment", Some(Token::Comment)),
        ("markup.inserted", Some(Token::Inserted)),
        ("markup.deleted", Some(Token::Deleted)),
        ("meta.diff.range", Some(Token::Function)),
        ("markup.heading", Some(Token::Function)),
        ("string", Some(Token::String)),
        ("constant", Some(Token::Constant)),
        ("keyword.operator", None),
        ("keyword", Some(Token::Keyword)),
        ("storage", Some(Token::Keyword)),
        ("variable.language", Some(Token::Keyword)),
        ("entity.name.function", Some(Token::Function)),
        ("entity.name.tag", Some(Token::Function)),
        ("variable.function", Some(Token::Function)),
        ("support.function", Some(Token::Function)),
        ("support.macro", Some(Token::Function)),
        ("entity", Some(Token::Type)),
        ("support", Some(Token::Type)),
    ];
    named.into_iter().filter_map(|(name, token)| Some((Scope::new(name).ok()?, token))).collect()
});

/// Languages with no grammar of their own borrow a relative's.
fn grammar_name(language: &str) -> &str {
    match language {
        "ts" | "tsx" | "typescript" | "jsx" | "mjs" => "js",
        "shell" | "console" | "zsh" | "dockerfile" => "sh",
        "jsonc" | "jsonl" | "json5" => "json",
        "toml" | "ini" => "py",
        "kotlin" | "kt" | "proto" | "protobuf" => "java",
        "golang" => "go",
        "csharp" => "cs",
        other => other,
    }
}

pub struct Highlighter {
    /// In CPU time, so that a busy machine does not take the colours away.
    deadline: Duration,
}

impl Highlighter {
    pub fn new() -> Self {
        Self { deadline: cpu_time() + PATIENCE }
    }

    /// Each line of the code, coloured if the language is known.
    pub fn lines(&self, code: &str, language: &str) -> impl Iterator<Item = Inline> {
        let language = language.to_ascii_lowercase();
        // A document with no named language never loads the grammars.
        let syntax =
            (!language.is_empty()).then(|| SYNTAXES.find_syntax_by_token(grammar_name(&language)));
        let mut parser =
            syntax.flatten().map(|syntax| (ParseState::new(syntax), ScopeStack::new()));
        code.lines().map(move |line| {
            parser.take_if(|_| line.len() > MAX_LINE_BYTES || cpu_time() > self.deadline);
            let colored = parser.as_mut().and_then(|(state, stack)| color(line, state, stack));
            colored.unwrap_or_else(|| Inline { text: line.to_owned(), runs: Vec::new() })
        })
    }
}

fn color(line: &str, state: &mut ParseState, stack: &mut ScopeStack) -> Option<Inline> {
    let mut inline = Inline::default();
    let mut advance = |stack: &ScopeStack, to: usize| {
        let known = |scope: &Scope| SCOPES.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope));
        let token = stack.as_slice().iter().rev().find_map(known).and_then(|&(_, token)| token);
        let text = line.get(inline.text.len()..to.min(line.len())).unwrap_or_default();
        inline.push(text, &Format { token, ..Format::default() });
    };
    for (offset, operation) in state.parse_line(&format!("{line}\n"), &SYNTAXES).ok()? {
        advance(stack, offset);
        stack.apply(&operation).ok()?;
    }
    advance(stack, line.len());
    Some(inline)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tokens(code: &str, language: &str) -> Vec<(String, Token)> {
        let patient = Highlighter { deadline: Duration::MAX };
        let of_line = |line: Inline| {
            let runs = line.runs.into_iter();
            runs.map(move |(range, format)| (line.text[range].to_owned(), format.token.unwrap()))
        };
        patient.lines(code, language).flat_map(of_line).collect()
    }

    #[test]
    fn a_comment_goes_on_across_lines() {
        let found = tokens("/* a\nb */ return \"c\";", "C");
        let expected = [
            ("/* a", Token::Comment),
            ("b */", Token::Comment),
            ("return", Token::Keyword),
            ("\"c\"", Token::String),
        ];
        assert_eq!(found, expected.map(|(text, token)| (text.to_owned(), token)));
    }

    #[test]
    fn an_unknown_language_or_a_huge_line_stays_plain() {
        assert_eq!(tokens("return 1;", "no-such-language"), []);
        assert_eq!(tokens(&"return 1;".repeat(1000), "c"), []);
    }
}
