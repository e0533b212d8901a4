//! Suggests hosts from the user's ssh configuration, which is only read.

use std::io::Read;
use std::path::Path;

use lumbridge_api::v1;
use lumbridge_core::text::{self, one_line};
use lumbridge_remote::{Route, Way, check_name, ssh_config};

const MAX_FILE_BYTES: u64 = 1024 * 1024;
const MAX_FILES_PER_PATTERN: usize = 256;

fn read(path: &Path) -> Option<String> {
    // Opening a named pipe would wait for a writer.
    let file = path.is_file().then(|| std::fs::File::open(path).ok())??;
    let mut bytes = Vec::new();
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// It blocks.
pub fn suggestions(user_home: &Path, added: &[v1::Host]) -> Vec<v1::HostSuggestion> {
    let home = glob::Pattern::escape(&user_home.to_string_lossy());
    let include = |pattern: &str| {
        let pattern = match pattern.strip_prefix("~/") {
            Some(rest) => format!("{home}/{rest}"),
            None if pattern.starts_with('/') => pattern.to_owned(),
            None => format!("{home}/.ssh/{pattern}"),
        };
        let paths = glob::glob(&pattern).into_iter().flatten().flatten();
        paths.take(MAX_FILES_PER_PATTERN).filter_map(|path| read(&path)).collect()
    };
    let config = read(&user_home.join(".ssh/config")).unwrap_or_default();
    let suggest = |alias: ssh_config::Alias| {
        let way = Way::Ssh(alias.name.clone());
        Route { way, ssh_args: Vec::new(), remote_bin: None, remote_home: None }.check().ok()?;
        if added.iter().any(|host| host.way() == format!("ssh {}", alias.name)) {
            return None;
        }
        let base = if check_name(&alias.name).is_ok() {
            alias.name.clone()
        } else {
            text::slug(&alias.name)
        };
        let is_taken = |name: &str| name == "local" || added.iter().any(|host| host.name == name);
        let (name, detail) = (text::free_name(&base, is_taken), one_line(&alias.detail()));
        Some(v1::HostSuggestion { name, detail, destination: alias.name })
    };
    ssh_config::aliases(&config, &include).into_iter().filter_map(suggest).collect()
}
