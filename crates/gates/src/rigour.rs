//! How hard a project's work is checked.

use lumbridge_core::Problem;
use lumbridge_core::text::one_line;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rigour {
    Off,
    Standard,
    High,
}

impl Rigour {
    pub const DEFAULT_TESTING: Self = Self::Standard;
    /// A review costs tokens, so none runs unasked.
    pub const DEFAULT_SECURITY: Self = Self::Off;

    pub fn word(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Standard => "standard",
            Self::High => "high",
        }
    }

    pub fn parse(text: &str) -> Result<Self, Problem> {
        let mut all = [Self::Off, Self::Standard, Self::High].into_iter();
        all.find(|rigour| rigour.word().eq_ignore_ascii_case(text.trim())).ok_or_else(|| {
            Problem::invalid(format!("\"{}\" is not a level of rigour", one_line(text)))
                .hint("give off, standard or high")
        })
    }
}

/// A path is split into words, so that `auth` finds `useAuth.ts` and not `author.rs`.
const WORDS: &[&str] = &[
    "acl",
    "auth",
    "authentication",
    "authn",
    "authorization",
    "authz",
    "cert",
    "cookie",
    "cors",
    "credential",
    "crypto",
    "csrf",
    "dockerfile",
    "env",
    "jwt",
    "login",
    "oauth",
    "password",
    "payment",
    "permission",
    "rbac",
    "sandbox",
    "secret",
    "security",
    "session",
    "sql",
    "ssh",
    "sso",
    "tls",
    "token",
    "upload",
    "workflow",
];

/// What brings in other people's code, runs in CI or as a script, or can hide a change from a diff.
const FILES: &[&str] = &[
    ".emdash.json",
    ".gitattributes",
    ".gitlab-ci.yml",
    ".gitmodules",
    ".lumbridge.toml",
    ".npmrc",
    "build.gradle",
    "build.rs",
    "cargo.toml",
    "composer.json",
    "gemfile",
    "go.mod",
    "go.sum",
    "package-lock.json",
    "package.json",
    "pnpm-lock.yaml",
    "pom.xml",
    "pyproject.toml",
    "requirements.txt",
    "setup.py",
];

/// Whether a change to this file calls for a security review at standard rigour.
pub fn is_sensitive(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    let mut spaced = String::new();
    let mut after_lower = false;
    for character in path.chars() {
        if after_lower && character.is_uppercase() {
            spaced.push(' ');
        }
        spaced.extend(character.to_lowercase());
        after_lower = character.is_lowercase();
    }
    let is_listed = |word: &str| {
        WORDS.contains(&word) || word.strip_suffix('s').is_some_and(|one| WORDS.contains(&one))
    };
    FILES.contains(&name.as_str())
        || name.ends_with(".lock")
        || spaced.split(|character: char| !character.is_alphabetic()).any(is_listed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sensitive_files_are_known_by_whole_words() {
        for path in
            ["src/useAuth.ts", "Cargo.lock", ".github/workflows/ci.yml", "a/OAuth2.go", ".env"]
        {
            assert!(is_sensitive(path), "{path}");
        }
        for path in ["src/author.rs", "README.md", "lexer/tokenize.py", "environment.css"] {
            assert!(!is_sensitive(path), "{path}");
        }
    }
}
