//! The hosts that an ssh configuration names. Only for suggestions: ssh itself reads the real thing.

/// As in ssh.
const MAX_INCLUDE_DEPTH: usize = 16;
/// Files that include each other would otherwise be read without end.
const MAX_INCLUDES: usize = 256;
const MAX_ALIASES: usize = 1000;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Alias {
    pub name: String,
    user: Option<String>,
    host_name: Option<String>,
    port: Option<String>,
}

impl Alias {
    /// Such as `ada@10.0.0.7:2222`. Empty if the name says it all.
    pub fn detail(&self) -> String {
        let host = self
            .host_name
            .as_ref()
            .map_or(self.name.clone(), |host| host.replace("%h", &self.name));
        let user = self.user.as_ref().map(|user| format!("{user}@")).unwrap_or_default();
        let port = self.port.as_ref().map(|port| format!(":{port}")).unwrap_or_default();
        Some(format!("{user}{host}{port}"))
            .filter(|detail| *detail != self.name)
            .unwrap_or_default()
    }
}

/// `include` gives the text of each file that a pattern matches.
pub fn aliases(text: &str, include: &dyn Fn(&str) -> Vec<String>) -> Vec<Alias> {
    let mut reader = Reader { include, found: Vec::new(), includes: 0 };
    reader.read(text, Vec::new(), 0);
    reader.found
}

struct Reader<'a> {
    include: &'a dyn Fn(&str) -> Vec<String>,
    found: Vec<Alias>,
    includes: usize,
}

impl Reader<'_> {
    /// `block` is the aliases that the lines apply to, until the next `Host` or `Match`.
    fn read(&mut self, text: &str, mut block: Vec<usize>, depth: usize) {
        for line in text.trim_start_matches('\u{feff}').lines() {
            let Some((keyword, rest)) = line.trim().split_once([' ', '\t', '=']) else { continue };
            let rest = rest.trim_start();
            let words =
                shell_words::split(rest.strip_prefix('=').unwrap_or(rest)).unwrap_or_default();
            let field: fn(&mut Alias) -> &mut Option<String> = match &keyword.to_lowercase()[..] {
                "host" => {
                    block = words.iter().filter_map(|name| self.place(name)).collect();
                    continue;
                }
                "match" => {
                    block.clear();
                    continue;
                }
                "include" if depth < MAX_INCLUDE_DEPTH => {
                    words.iter().for_each(|pattern| self.follow(pattern, &block, depth));
                    continue;
                }
                "user" => |alias| &mut alias.user,
                "hostname" => |alias| &mut alias.host_name,
                "port" => |alias| &mut alias.port,
                _ => continue,
            };
            for &index in &block {
                let value = field(&mut self.found[index]);
                *value = value.take().or(words.first().cloned());
            }
        }
    }

    fn follow(&mut self, pattern: &str, block: &[usize], depth: usize) {
        self.includes += 1;
        if self.includes <= MAX_INCLUDES {
            (self.include)(pattern)
                .iter()
                .for_each(|text| self.read(text, block.to_vec(), depth + 1));
        }
    }

    /// Nothing for a pattern.
    fn place(&mut self, name: &str) -> Option<usize> {
        if name.is_empty() || name.contains(['*', '?', '!']) {
            return None;
        }
        let known = self.found.iter().position(|alias| alias.name == name);
        known.or_else(|| {
            (self.found.len() < MAX_ALIASES).then(|| {
                self.found.push(Alias { name: name.to_owned(), ..Alias::default() });
                self.found.len() - 1
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_found_as_ssh_finds_them() {
        let text = "\u{feff}Include more\r\n# Host no\r\nHOST=a \"b\" *.corp !c # note\r\n\tUser = ada\r\n\
                    Match all\n Port 1\nHost a\n User late\n HostName %h.lan\n Port 22\n";
        let found = aliases(text, &|_| vec!["Host inner\nInclude more more".into()]);
        let found: Vec<_> =
            found.iter().map(|alias| format!("{} {}", alias.name, alias.detail())).collect();
        assert_eq!(found, ["inner ", "a ada@a.lan:22", "b ada@b"]);
    }
}
