//! `lumbridge reference`: the manual's page of commands, and the man pages, from the command tree.

use std::path::PathBuf;

use clap::{Arg, Command, CommandFactory};
use lumbridge_core::Problem;

use crate::failure::Outcome;
use crate::output;

const FILES: &str = "The manual is in share/doc/lumbridge/docs, beside these pages; begin with \
    getting-started.md. Settings are in ~/.config/lumbridge/config.toml and data in \
    ~/.local/share/lumbridge, or both in the folder that LUMBRIDGE_HOME names.";

#[derive(clap::Args)]
pub struct Reference {
    /// Write man pages into this folder instead
    #[arg(long, value_name = "DIR")]
    man: Option<PathBuf>,
}

impl Reference {
    pub fn run(self) -> Outcome {
        let mut top = crate::Arguments::command().disable_help_subcommand(true);
        top.build();
        if let Some(folder) = self.man {
            let written = clap_mangen::generate_to(top.after_long_help(FILES), &folder);
            let failed = |error| Problem::io(format!("write in {}", folder.display()), &error);
            return Ok(written.map_err(failed)?);
        }
        let mut page = format!("## Everywhere\n{}", table(top.get_arguments()));
        for command in shown(&top) {
            describe(command, "##", &mut page);
        }
        output::bytes(page.as_bytes())
    }
}

fn shown(command: &Command) -> impl Iterator<Item = &Command> {
    command.get_subcommands().filter(|it| !it.is_hide_set() && it.get_name() != "help")
}

fn describe(command: &Command, heading: &str, page: &mut String) {
    let name = command.get_bin_name().unwrap_or_default().trim_start_matches("lumbridge ");
    let about = command.get_long_about().or(command.get_about()).unwrap_or_default().to_string();
    *page += &format!("\n{heading} {name}\n\n{}.\n", about.trim_end_matches('.'));
    if !command.is_subcommand_required_set() {
        let usage = command.clone().render_usage().to_string();
        *page += &format!("\n```text\n{}\n```\n", usage.trim_start_matches("Usage: "));
        *page += &table(command.get_arguments().filter(|it| !it.is_global_set()));
    }
    if let Some(more) = command.get_after_long_help().or(command.get_after_help()) {
        *page += &format!("\n```text\n{}\n```\n", more.to_string().trim_end());
    }
    shown(command).for_each(|command| describe(command, "###", page));
}

fn table<'a>(arguments: impl Iterator<Item = &'a Arg>) -> String {
    let rows: String = arguments.filter_map(row).collect();
    if rows.is_empty() { rows } else { format!("\n| | |\n|---|---|\n{rows}") }
}

fn row(argument: &Arg) -> Option<String> {
    if argument.is_hide_set() || argument.get_id() == "help" {
        return None;
    }
    let help = argument.get_long_help().or(argument.get_help()).unwrap_or_default().to_string();
    let mut parts: Vec<String> = help.split_whitespace().map(str::to_owned).collect();
    if argument.get_action().takes_values() {
        let choices = argument.get_possible_values();
        let choices: Vec<_> = choices.iter().map(|it| it.get_name()).collect();
        parts.extend((!choices.is_empty()).then(|| format!("[{}]", choices.join(", "))));
        let defaults = argument.get_default_values().iter();
        parts.extend(defaults.map(|value| format!("[default: {}]", value.display())));
    }
    let short = argument.get_short().map_or(String::new(), |letter| format!("-{letter}, "));
    let cells = [format!("`{short}{argument}`"), parts.join(" ")].map(|it| it.replace('|', "\\|"));
    (!parts.is_empty()).then(|| format!("| {} |\n", cells.join(" | ")))
}
