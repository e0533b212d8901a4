//! The names of secrets, and of the variables that hold them.

use lumbridge_core::Problem;

const MAX_BYTES: usize = 128;

/// No error quotes the text, which may be a value given in the wrong place.
pub fn check_name(name: &str) -> Result<(), Problem> {
    let is_plain = |it: char| it.is_alphanumeric() || matches!(it, '.' | '_' | '-' | '/');
    if name.is_empty()
        || name.len() > MAX_BYTES
        || name.starts_with('-')
        || !name.chars().all(is_plain)
    {
        let message = format!("a secret's name has 1 to {MAX_BYTES} letters, digits and . _ - /");
        return Err(Problem::invalid(message).hint("choose a name such as github-token"));
    }
    Ok(())
}

pub fn check_variable(variable: &str) -> Result<(), Problem> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    if variable.len() > MAX_BYTES {
        return Err(Problem::invalid(format!("a variable's name has at most {MAX_BYTES} bytes"))
            .hint("choose a shorter one"));
    } else if !variable.starts_with(|first: char| !first.is_ascii_digit())
        || !variable.bytes().all(is_plain)
    {
        return Err(Problem::invalid(format!("{variable:?} is not a variable's name"))
            .hint("use letters, digits and underscores, as in GITHUB_TOKEN"));
    }
    // A value in one of these would be shown, stored or run.
    if variable.starts_with("LUMBRIDGE_") || matches!(variable, "HOME" | "PATH" | "PWD" | "SHELL") {
        return Err(Problem::invalid(format!("{variable} cannot hold a secret"))
            .hint("choose another variable"));
    }
    Ok(())
}

/// `github-token` goes in `GITHUB_TOKEN`.
pub fn usual_variable(name: &str) -> String {
    let plain = |it: char| if it.is_ascii_alphanumeric() { it.to_ascii_uppercase() } else { '_' };
    name.chars().map(plain).collect()
}
