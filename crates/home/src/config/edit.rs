//! Changes one setting, and leaves the rest of the file as the user wrote it.

use std::io::Write;
use std::path::Path;

use lumbridge_core::Problem;
pub use toml_edit::Value;
use toml_edit::{DocumentMut, Item};

use super::Config;
use crate::Home;

impl Config {
    /// Sets `section.key`, or removes it with `None`. A broken file is left alone.
    pub fn set(home: &Home, section: &str, key: &str, value: Option<Value>) -> Result<(), Problem> {
        let loaded = Self::load(home);
        if let Some(problem) = loaded.problem {
            return Err(problem);
        }
        let path = home.config_file();
        let mut text = edit(&loaded.text, section, key, value).ok_or_else(|| {
            Problem::refused(format!("cannot set {section}.{key} in {}", path.display()))
                .hint("change it in an editor")
        })?;
        if std::fs::read(path).is_ok_and(|bytes| bytes.contains(&b'\r')) {
            text = text.replace('\n', "\r\n");
        }
        replace(path, &text)
            .map_err(|error| Problem::io(format!("write {}", path.display()), &error))
    }
}

fn edit(text: &str, section: &str, key: &str, value: Option<Value>) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok()?;
    if !document.contains_key(section) && value.is_some() {
        // As text, so that comments at the end of the file stay above the new section.
        let gap = if text.trim().is_empty() { "" } else { "\n\n" };
        document = format!("{}{gap}[{section}]\n", text.trim_end()).parse().ok()?;
    }
    if let Some(item) = document.get_mut(section) {
        let table = item.as_table_like_mut()?;
        match (table.get_mut(key).and_then(Item::as_value_mut), value) {
            (Some(old), Some(mut new)) => {
                *new.decor_mut() = old.decor().clone();
                *old = new;
            }
            (None, Some(new)) => drop(table.insert(key, Item::Value(new))),
            (_, None) => drop(table.remove(key)),
        }
    }
    Some(document.to_string())
}

/// Whole or not at all, and through a symbolic link, as people keep their dotfiles.
fn replace(path: &Path, text: &str) -> std::io::Result<()> {
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().unwrap_or(Path::new("/"));
    crate::durable::folder(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    if let Ok(metadata) = path.metadata() {
        if metadata.permissions().readonly() {
            return Err(std::io::ErrorKind::PermissionDenied.into());
        }
        file.as_file().set_permissions(metadata.permissions())?;
    }
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    crate::durable::sync_entry(&path)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compact(text: &str) -> String {
        edit(text, "appearance", "density", Some("compact".into())).unwrap()
    }

    #[test]
    fn comments_and_order_stay() {
        let text = "# Mine\n[appearance]\n# Roomy\ndensity  = \"comfortable\" # why\ncolumns = 2\n";
        assert_eq!(compact(text), text.replace("comfortable", "compact"));
        assert_eq!(compact("# Mine"), "# Mine\n\n[appearance]\ndensity = \"compact\"\n");
        assert_eq!(compact(""), "[appearance]\ndensity = \"compact\"\n");
    }

    #[test]
    fn any_way_of_writing_a_table_is_kept() {
        for text in ["appearance.columns = 2\n", "appearance = { columns = 2 }\n"] {
            let config: Config = toml::from_str(&compact(text)).unwrap();
            assert_eq!(config.appearance.columns, Some(2));
            assert_eq!(config.appearance.density, super::super::Density::Compact);
        }
    }

    #[test]
    fn a_linked_file_stays_linked_and_a_broken_one_untouched() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path().to_owned());
        let real = folder.path().join("dotfile");
        std::fs::write(&real, "[appearance]\r\ncolumns = 2\r\nsidebar = false\r\n").unwrap();
        std::os::unix::fs::symlink(&real, home.config_file()).unwrap();
        Config::set(&home, "appearance", "columns", None).unwrap();
        assert!(home.config_file().is_symlink());
        assert_eq!(std::fs::read_to_string(&real).unwrap(), "[appearance]\r\nsidebar = false\r\n");

        std::fs::write(&real, "oops").unwrap();
        assert!(Config::set(&home, "appearance", "columns", Some(3.into())).is_err());
        assert_eq!(std::fs::read_to_string(&real).unwrap(), "oops");
    }
}
