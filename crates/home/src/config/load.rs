//! Reads the configuration file as people and their editors save it.

use std::io::Read;
use std::path::Path;

use lumbridge_core::Problem;
use lumbridge_core::text::one_line;

use super::Config;
use crate::Home;

const MAX_BYTES: u64 = 1 << 20;

/// Further unknown keys are passed over in silence.
const MAX_WARNINGS: usize = 20;

#[derive(Clone, Debug, Default)]
pub struct Loaded {
    pub config: Config,
    /// One for each key that this release does not know.
    pub warnings: Vec<String>,
    /// The file's text, as UTF-8.
    pub text: String,
    /// Why the file could not be used. `config` is then the last good one.
    pub problem: Option<Problem>,
}

impl Config {
    /// Never fails: a broken file gives the last good settings and says what is wrong.
    pub fn load(home: &Home) -> Loaded {
        read(home.config_file()).unwrap_or_else(|problem| {
            let config = read(&home.last_good_config()).unwrap_or_default().config;
            Loaded { config, problem: Some(problem), ..Loaded::default() }
        })
    }
}

fn read(path: &Path) -> Result<Loaded, Problem> {
    let mut bytes = Vec::new();
    match std::fs::File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
    {
        Ok(length) if length as u64 > MAX_BYTES => {
            Err(Problem::invalid(format!("{} is over {} MiB", path.display(), MAX_BYTES >> 20))
                .hint("move it away, and keep only your settings there"))
        }
        Ok(_) => parse(&bytes, path),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(Loaded::default()),
        Err(error) => Err(Problem::io(format!("read {}", path.display()), &error)),
    }
}

fn parse(bytes: &[u8], path: &Path) -> Result<Loaded, Problem> {
    let text = text_of(bytes, path)?;
    let (config, warnings) = parse_toml(&text, path)?;
    Ok(Loaded { config, warnings, text, problem: None })
}

/// As `decode`, with an error that names the file.
pub fn text_of(bytes: &[u8], path: &Path) -> Result<String, Problem> {
    decode(bytes).ok_or_else(|| {
        Problem::invalid(format!("{} is not UTF-8 text", path.display())).hint("save it as UTF-8")
    })
}

/// With a warning for each unknown key. An error names the file and line.
pub fn parse_toml<T: serde::de::DeserializeOwned>(
    text: &str,
    path: &Path,
) -> Result<(T, Vec<String>), Problem> {
    let path = path.display();
    super::check_tables(text).map_err(|(line, problem)| Problem {
        message: format!("{path}:{line}: {problem}"),
        ..problem
    })?;
    let mut warnings = Vec::new();
    let parsed = toml::Deserializer::parse(text).and_then(|deserializer| {
        serde_ignored::deserialize(deserializer, |key| {
            if warnings.len() < MAX_WARNINGS {
                let key = one_line(&key.to_string().replace(".?", ""));
                warnings.push(format!("{path}: unknown key `{key}`"));
            }
        })
    });
    let value = parsed.map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start).min(text.len());
        let line = text.as_bytes()[..offset].iter().filter(|&&byte| byte == b'\n').count();
        let shown: String = text.lines().nth(line).unwrap_or_default().chars().take(80).collect();
        let advice = if shown.contains('\\') && shown.contains('"') {
            "put text with a backslash in single quotes"
        } else {
            "correct or remove this line"
        };
        Problem::invalid(format!("{path}:{}: {}", line + 1, one_line(error.message())))
            .hint(format!("{advice}: {}", one_line(shown.trim())))
    })?;
    Ok((value, warnings))
}

/// UTF-8, or the UTF-16 that Windows editors write, with any line ends.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = rest.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16(&units).ok()
    };
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes)?,
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes)?,
        _ => std::str::from_utf8(bytes).ok()?.to_owned(),
    };
    Some(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

#[cfg(test)]
mod tests {
    use bytesize::ByteSize;

    use super::*;

    fn parsed(text: impl AsRef<[u8]>) -> Result<Loaded, Problem> {
        parse(text.as_ref(), Path::new("config.toml"))
    }

    #[test]
    fn windows_encodings_are_read() {
        let text = "\u{feff}[history]\r\nsession_limit = \"8 MiB\"\r\n";
        let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.as_bytes(), &utf16] {
            assert_eq!(parsed(bytes).unwrap().config.history.session_limit, ByteSize::mib(8));
        }
    }

    #[test]
    fn an_unknown_key_is_named() {
        let warnings = parsed("[attach]\nprefx = 1").unwrap().warnings;
        assert_eq!(warnings, ["config.toml: unknown key `attach.prefx`"]);
    }

    #[test]
    fn a_bad_value_names_its_line() {
        for text in ["[history]\nsession_limit = 256", "[attach]\nprefix = \"a\"", "\n[attach"] {
            let message = parsed(text).unwrap_err().message;
            assert!(message.starts_with("config.toml:2: "), "{message}");
        }
    }

    #[test]
    fn a_broken_file_keeps_the_last_good_settings() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path().to_owned());
        home.prepare().unwrap();
        std::fs::write(home.last_good_config(), "history.total_limit = \"1 TiB\"").unwrap();
        std::fs::write(home.config_file(), "oops").unwrap();
        let loaded = Config::load(&home);
        assert!(loaded.problem.is_some());
        assert_eq!(loaded.config.history.total_limit, ByteSize::tib(1));
    }
}
