//! Finds a thing by id, name or unique id prefix, in that order.

use crate::Problem;
use crate::text::one_line;

const LISTED_CANDIDATES: usize = 10;

pub trait Named {
    /// What users call this kind of thing.
    const KIND: &'static str;
    /// The command that lists them.
    const LIST_COMMAND: &'static str;

    fn id(&self) -> &str;
    fn name(&self) -> &str;
}

pub fn find<'a, T: Named>(
    things: impl Iterator<Item = &'a T> + Clone,
    query: &str,
) -> Result<&'a T, Problem> {
    let rules: [fn(&T, &str) -> bool; 3] = [
        |thing, query| thing.id() == query,
        |thing, query| thing.name() == query,
        |thing, query| !query.is_empty() && thing.id().starts_with(query),
    ];
    let shown = one_line(query);
    for rule in rules {
        let found: Vec<&T> = things.clone().filter(|thing| rule(thing, query)).collect();
        match found[..] {
            [] => {}
            [thing] => return Ok(thing),
            _ => {
                let mut list: Vec<String> = (found.iter().take(LISTED_CANDIDATES))
                    .map(|thing| format!("{} ({})", thing.id(), thing.name()))
                    .collect();
                if found.len() > LISTED_CANDIDATES {
                    list.push(format!("and {} more", found.len() - LISTED_CANDIDATES));
                }
                let list = list.join(", ");
                return Err(Problem::invalid(format!("\"{shown}\" is ambiguous: {list}"))
                    .hint(format!("name the {} by its id", T::KIND)));
            }
        }
    }
    Err(Problem::not_found(format!("no {} is called \"{shown}\"", T::KIND))
        .hint(format!("`{}` lists them", T::LIST_COMMAND)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug)]
    struct Thing(&'static str, &'static str);

    impl Named for Thing {
        const KIND: &'static str = "thing";
        const LIST_COMMAND: &'static str = "ls";

        fn id(&self) -> &str {
            self.0
        }

        fn name(&self) -> &str {
            self.1
        }
    }

    const THINGS: [Thing; 3] = [Thing("abc", "web"), Thing("abd", "web"), Thing("xyz", "ab")];

    #[test]
    fn a_name_beats_a_prefix() {
        assert_eq!(find(THINGS.iter(), "ab").unwrap().0, "xyz");
        assert_eq!(find(THINGS.iter(), "x").unwrap().0, "xyz");
    }

    #[test]
    fn ambiguity_lists_the_candidates() {
        let problem = find(THINGS.iter(), "web").unwrap_err();
        assert_eq!(problem.message, "\"web\" is ambiguous: abc (web), abd (web)");
    }

    #[test]
    fn an_empty_query_finds_nothing() {
        assert!(find(THINGS[..1].iter(), "").is_err());
    }
}
