//! A plan as a Markdown checklist. It is read by lines and not as CommonMark, which takes no
//! `•`, `-[ ]` or `[]`, and makes code of a list that is indented.

use std::sync::LazyLock;

use lumbridge_core::Problem;
use regex::Regex;

use super::{Fault, Item};

const KEYS: &str = "id|after|depends on|agent|gates?";

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is fixed")
}

/// A bullet or a number, a box, and the rest.
static ITEM: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:(?<bullet>[-*+•◦▪●‣·–—]|(?<label>\d+)[.)])\s*)?(?:\[(?<mark>[^\[\]]{0,3})\]|(?<drawn>[☐☑☒]))(?<rest>.*)$",
    )
});
/// A box that has lost one of its brackets.
static BROKEN: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:[-*+•]|\d+[.)])\s*(?:\[[ xX]?(?:\s[^\]]*)?|[xX]?\s?\].*)$"));
/// `after: a` on a line of its own, with a bullet or without.
static FIELD: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"(?i)^(?:[-*+•]\s+)?(?<key>{KEYS})\s*:(?<value>.*)$")));
/// `(after: a; gate: b)` at the end of a title. A value may have brackets of its own.
static TRAILING: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"(?i)\(\s*((?:{KEYS})\s*:(?:[^()]|\([^()]*\))*)\)\s*$")));
static UNCLOSED: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"(?i)\(\s*(?:{KEYS})\s*:")));
static KEY: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"(?i)(?:^|[;,])\s*({KEYS})\s*:")));

#[derive(Default)]
struct Reader {
    items: Vec<Item>,
    /// The items that a line could be inside, outermost first, each with its indentation.
    open: Vec<(usize, usize)>,
    /// How far the first line of each item's prompt was indented.
    margins: Vec<Option<usize>>,
}

pub(super) fn read(text: &str) -> Result<Vec<Item>, Fault> {
    let mut reader = Reader::default();
    // What ends the code or the comment that is open, and the line where that began.
    let mut closer: Option<(&str, usize)> = None;
    for (whole, line) in text.lines().zip(1..) {
        let content = whole.trim();
        let blanks = whole.chars().take_while(|it| it.is_whitespace());
        let indent = blanks.fold(0, |at, it| if it == '\t' { at / 4 * 4 + 4 } else { at + 1 });
        let marks = content.len() - content.trim_start_matches(['`', '~']).len();
        if let Some((end, _)) = closer {
            let is_comment = end == "-->";
            closer.take_if(|_| {
                if is_comment { content.contains(end) } else { content.starts_with(end) }
            });
            if !is_comment {
                reader.say(content, indent);
            }
        } else if content.starts_with("<!--") {
            closer = (!content.contains("-->")).then_some(("-->", line));
        } else if content.is_empty() {
            reader.say("", indent);
        } else {
            reader.open.retain(|(_, outer)| *outer < indent);
            if marks >= 3 && !content[marks..].contains('`') {
                closer = Some((&content[..marks], line));
            }
            reader.take(content, indent, line).map_err(|problem| (line, problem))?;
            // It will be refused, and the rest could be a million more.
            if reader.items.len() > crate::MAX_JOBS {
                return Ok(reader.items);
            }
        }
    }
    match closer {
        Some((end, line)) => Err((
            line,
            Problem::invalid("this is never closed, so it would hide the rest of the plan")
                .hint(format!("end it with {end}")),
        )),
        None => Ok(reader.items),
    }
}

impl Reader {
    fn take(&mut self, content: &str, indent: usize, line: usize) -> Result<(), Problem> {
        let bad_box = |message| {
            Problem::invalid(message)
                .hint("write `- [ ] Title`, or `- [x] Title` for one that is done")
        };
        if let Some(found) = ITEM.captures(content) {
            let mark =
                found.name("mark").or(found.name("drawn")).map_or("", |it| it.as_str().trim());
            let rest = &found["rest"];
            let is_link = rest.starts_with(['(', '[', ':']);
            match mark {
                _ if is_link && !mark.is_empty() => {}
                "" | "☐" | "x" | "X" | "✓" | "✔" | "☑" | "☒" => {
                    let label = found.name("label").map_or("", |it| it.as_str()).to_owned();
                    let is_done = !matches!(mark, "" | "☐");
                    return self.begin(
                        Item { line, label, is_done, ..Item::default() },
                        rest,
                        indent,
                    );
                }
                // Such as a footnote's number, or a tag.
                _ if found.name("bullet").is_none()
                    || mark.chars().count() > 1
                    || mark.parse::<u8>().is_ok() => {}
                _ => {
                    return Err(bad_box(format!(
                        "[{mark}] is neither an empty box nor a ticked one"
                    )));
                }
            }
        } else if BROKEN.is_match(content) {
            return Err(bad_box("this box has only one of its brackets".into()));
        }
        match (FIELD.captures(content), self.open.last()) {
            (Some(field), Some(&(index, _))) => {
                set(&mut self.items[index], &field["key"], &field["value"], line)
            }
            _ => {
                self.say(content, indent);
                Ok(())
            }
        }
    }

    fn begin(&mut self, mut item: Item, mut title: &str, indent: usize) -> Result<(), Problem> {
        let line = item.line;
        while let Some(fields) = TRAILING.captures(title) {
            let keys: Vec<_> = KEY.captures_iter(&fields[1]).collect();
            for (key, value) in keys.iter().zip(KEY.split(&fields[1]).skip(1)) {
                set(&mut item, &key[1], value, line)?;
            }
            title = &title[..fields.get_match().start()];
        }
        if UNCLOSED.is_match(title) {
            return Err(Problem::invalid("a job's fields must end its line, in closed brackets")
                .hint("write `- [ ] Title (after: Other; gate: reviewer)`"));
        }
        item.job.title = title.trim().to_owned();
        let index = self.items.len();
        if let Some(&(parent, _)) = self.open.last() {
            item.is_done |= self.items[parent].is_done;
            self.items[parent].parts.push(index);
        }
        self.open.push((index, indent));
        self.items.push(item);
        self.margins.push(None);
        Ok(())
    }

    /// Text under an item is its prompt. Any other is for the plan's readers.
    fn say(&mut self, content: &str, indent: usize) {
        let Some(&(index, _)) = self.open.last() else { return };
        let prompt = &mut self.items[index].job.prompt;
        if !content.is_empty() {
            let margin = *self.margins[index].get_or_insert(indent);
            prompt.extend(std::iter::repeat_n(' ', indent.saturating_sub(margin)));
        }
        prompt.push_str(content);
        prompt.push('\n');
    }
}

fn set(item: &mut Item, key: &str, value: &str, line: usize) -> Result<(), Problem> {
    let value = value.trim_matches(|it: char| it.is_whitespace() || it == ';');
    if value.is_empty() {
        return Err(Problem::invalid(format!("`{key}:` names nothing"))
            .hint("give it a value, or remove it"));
    }
    let plain = |name: &str| name.trim().trim_matches('`').to_owned();
    match key.to_lowercase().as_str() {
        "id" => item.job.name = plain(value),
        "agent" => item.job.agent = plain(value),
        "gate" | "gates" => {
            item.job.gates.extend(value.split(',').map(plain).filter(|it| !it.is_empty()))
        }
        _ => item.after.push((line, value.to_owned())),
    }
    Ok(())
}
