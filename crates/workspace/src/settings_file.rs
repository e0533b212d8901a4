//! Reads `.lumbridge.toml`, or `.emdash.json` where there is none.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lumbridge_core::Problem;
use lumbridge_core::text::one_line;
use lumbridge_git::Git;
use lumbridge_home::config::{parse_toml, text_of};
use serde::Deserialize;

use crate::activation::Script;
use crate::settings::Key;

const OWN: &str = ".lumbridge.toml";
const EMDASH: &str = ".emdash.json";
pub const NAMES: [&str; 2] = [OWN, EMDASH];
const MAX_BYTES: u64 = 256 << 10;

#[derive(Debug, Default)]
pub struct SettingsFile {
    pub path: PathBuf,
    pub values: BTreeMap<Key, Vec<String>>,
    pub warnings: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Content {
    #[serde(alias = "preservePatterns")]
    preserve: Option<OneOrMore>,
    #[serde(alias = "shellSetup", alias = "shell-setup")]
    shell_setup: Option<String>,
    scripts: Option<Scripts>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Scripts {
    prepare: Option<String>,
    setup: Option<String>,
    run: Option<String>,
    teardown: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "give a list of patterns, such as [\".env\"]")]
enum OneOrMore {
    One(String),
    More(Vec<String>),
}

impl SettingsFile {
    pub fn is_emdash(&self) -> bool {
        self.path.ends_with(EMDASH)
    }

    /// The workspace's own, or else the repository's. An edit that is not yet committed in the
    /// repository's checkout applies to every workspace that has the committed text.
    pub fn find(workspace: &Path, repository: &Git) -> Result<Option<Self>, Problem> {
        for name in NAMES {
            let (own_path, main_path) = (workspace.join(name), repository.folder().join(name));
            let committed =
                || repository.call(["cat-file", "blob", &format!("HEAD:{name}")]).run().ok();
            let (path, bytes) = match (read(&own_path)?, read(&main_path)?) {
                (Some(own), Some(main)) if own == main || committed().as_ref() == Some(&own) => {
                    (main_path, main)
                }
                (Some(own), _) => (own_path, own),
                (None, Some(main)) => (main_path, main),
                (None, None) => continue,
            };
            return Self::parse(path, &bytes).map(Some);
        }
        Ok(None)
    }

    fn parse(path: PathBuf, bytes: &[u8]) -> Result<Self, Problem> {
        let text = text_of(bytes, &path)?;
        let mut file = Self { path, ..Self::default() };
        let content: Content;
        if file.is_emdash() {
            content = parse_json(&text, &file.path)?;
        } else {
            (content, file.warnings) = parse_toml(&text, &file.path)?;
        }
        let Scripts { prepare, setup, run, teardown } = content.scripts.unwrap_or_default();
        let scripts = Script::ALL.map(Key::Script).into_iter().zip([prepare, setup, run, teardown]);
        for (key, text) in scripts.chain([(Key::ShellSetup, content.shell_setup)]) {
            file.values
                .extend(text.filter(|text| !text.trim().is_empty()).map(|text| (key, vec![text])));
        }
        file.values.extend(content.preserve.map(|patterns| match patterns {
            OneOrMore::One(pattern) => (Key::Preserve, vec![pattern]),
            OneOrMore::More(patterns) => (Key::Preserve, patterns),
        }));
        Ok(file)
    }
}

fn read(path: &Path) -> Result<Option<Vec<u8>>, Problem> {
    match path.metadata() {
        Err(_) => Ok(None),
        Ok(found) if !found.is_file() || found.len() > MAX_BYTES => {
            Err(Problem::invalid(format!("{} is not a file of at most 256 KiB", path.display()))
                .hint("move long scripts to files of their own"))
        }
        Ok(_) => (std::fs::read(path).map(Some))
            .map_err(|error| Problem::io(format!("read {}", path.display()), &error)),
    }
}

/// Comments and trailing commas are allowed. The keys that only Emdash knows are passed over.
fn parse_json(text: &str, path: &Path) -> Result<Content, Problem> {
    let parsed = jsonc_parser::parse_to_serde_value::<Option<Content>>(text, &Default::default());
    parsed.map(Option::unwrap_or_default).map_err(|error| {
        let (line, reason) = (error.line_display(), one_line(&error.kind().to_string()));
        Problem::invalid(format!("{}:{line}: {reason}", path.display()))
            .hint("correct or remove this line")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(name: &str, text: impl AsRef<[u8]>) -> Result<SettingsFile, Problem> {
        SettingsFile::parse(name.into(), text.as_ref())
    }

    #[test]
    fn both_formats_are_read_as_people_save_them() {
        let toml = "\u{feff}preserve = '.env'\r\nshell_setup = ''\r\n[scripts]\r\nsetup = '''\r\na\r\nb'''\r\n";
        let json = "\u{feff}{ // ours\r\n\"preservePatterns\": [\".env\",], \"tmux\": true, \"shellSetup\": null,\r\n\"scripts\": {\"setup\": \"a\\nb\", \"run\": \"\"},}";
        let expected = BTreeMap::from([
            (Key::Preserve, vec![".env".to_owned()]),
            (Key::Script(Script::Setup), vec!["a\nb".into()]),
        ]);
        for (name, text) in [(OWN, toml), (EMDASH, json)] {
            let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
            for bytes in [text.as_bytes(), &utf16] {
                let file = parsed(name, bytes).unwrap();
                assert_eq!((file.values, file.warnings), (expected.clone(), vec![]), "{name}");
            }
            assert!(parsed(name, "").unwrap().values.is_empty());
        }
    }

    #[test]
    fn a_fault_names_its_line_or_key() {
        assert!(
            parsed(OWN, "\npreserve = 3").unwrap_err().message.starts_with(".lumbridge.toml:2: ")
        );
        assert!(
            parsed(EMDASH, "{\n\"scripts\": {\"run\": 3}}")
                .unwrap_err()
                .message
                .starts_with(".emdash.json:2: ")
        );
        let warnings = parsed(OWN, "[scripts]\npreserve = []").unwrap().warnings;
        assert_eq!(warnings, [".lumbridge.toml: unknown key `scripts.preserve`"]);
    }
}
