//! `lumbridge completions`, and the names of things that its scripts ask for.

use clap::{Arg, CommandFactory};
use clap_complete::Shell;
use lumbridge_api::v1;
use lumbridge_client::Start;
use lumbridge_core::Problem;
use lumbridge_core::text::one_line;

use super::{agent, elsewhere, waiting, workspace};
use crate::context::Context;
use crate::failure::Outcome;
use crate::output;

/// The shell does nothing else meanwhile.
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(3);

/// Where clap's scripts for bash and zsh begin their work.
const FUNCTION: &str = "_lumbridge() {\n";

/// Inside an open quote a name goes in as it is, so one that the shell would read is left out.
const BASH: &str = r#"    local typed=${COMP_WORDS[COMP_CWORD]} name start
    start=${typed#[\"\']}
    COMPREPLY=()
    while IFS= read -r name; do
        [[ $name == "${start//\\/}"* ]] || continue
        if [[ $typed == "$start" ]]; then
            printf -v name %q "$name"
        elif [[ $name == *[\"\'\$\`\\!]* ]]; then
            continue
        fi
        COMPREPLY+=("$name")
    done < <(lumbridge names -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
    ((${#COMPREPLY[@]} == 0)) || return 0
"#;

const ZSH: &str = r#"    local -a names
    names=(${(f)"$(lumbridge names -- "${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
    compadd -a names && return
"#;

const FISH: &str = r#"function __lumbridge_names
    set -l typed (commandline -ct)
    lumbridge names -- (commandline -opc)[2..] "$typed" 2>/dev/null
end
complete -c lumbridge -f -n 'count (__lumbridge_names) >/dev/null' -a '(__lumbridge_names)'
"#;

pub fn script(shell: Shell) -> Outcome {
    let mut bytes = Vec::new();
    clap_complete::generate(shell, &mut crate::Arguments::command(), "lumbridge", &mut bytes);
    let script = String::from_utf8_lossy(&bytes);
    let script = match shell {
        Shell::Bash => script.replacen(FUNCTION, &format!("{FUNCTION}{BASH}"), 1),
        Shell::Zsh => script.replacen(FUNCTION, &format!("{FUNCTION}{ZSH}"), 1),
        Shell::Fish => format!("{script}{FISH}"),
        _ => script.into_owned(),
    };
    output::bytes(script.as_bytes())
}

/// The command that the words name, and what its usage calls the last of them.
fn value_name(words: &[String]) -> Option<(String, String)> {
    let mut top = crate::Arguments::command();
    top.build();
    let (typed, before) = words.split_last()?;
    let (mut command, mut position, mut awaiting) = (&top, 0, None::<&Arg>);
    for word in before {
        if awaiting.take().is_some() {
            continue;
        } else if word == "--" {
            return None;
        } else if let Some(flag) = word.strip_prefix('-') {
            let is_it = |it: &&Arg| match flag.strip_prefix('-') {
                Some(long) => {
                    it.get_long_and_visible_aliases().is_some_and(|it| it.contains(&long))
                }
                None => it.get_short().is_some_and(|short| flag.chars().eq([short])),
            };
            awaiting =
                command.get_arguments().find(is_it).filter(|it| it.get_action().takes_values());
        } else if let Some(inner) = command.find_subcommand(word) {
            command = inner;
        } else {
            position += 1;
        }
    }
    let repeats = |it: &&Arg| it.get_num_args().is_some_and(|range| range.max_values() > 1);
    let positional =
        || command.get_positionals().nth(position).or(command.get_positionals().find(repeats));
    let argument = awaiting.or_else(positional).filter(|_| !typed.starts_with('-'))?;
    Some((command.get_name().to_owned(), argument.get_value_names()?.first()?.to_string()))
}

async fn candidates(context: &Context, command: &str, value: &str) -> Result<Vec<String>, Problem> {
    let mut names = Vec::new();
    let client = &context.client;
    client.connection(Start::Never).await?;
    if matches!(value, "S" | "S|C" | "C" | "T" | "W") {
        names.extend(agent::tasks(context).await?.into_iter().map(|it| it.name));
    }
    match value {
        "S" | "S|C" => names.extend(context.sessions().await?.into_iter().map(|it| it.name)),
        "C" => names.extend(agent::all(context).await?.into_iter().map(|it| it.name)),
        "W" => names.extend(workspace::list(context, false).await?.into_iter().map(|it| it.name)),
        "P" => names.extend(elsewhere::projects(context).await?.into_iter().map(|it| it.name)),
        "H" => {
            let list =
                client.call(v1::ListHostsRequest {}, async |api, it| api.hosts().list(it).await);
            names.extend(list.await?.hosts.into_iter().map(|it| it.name));
        }
        "HARNESS" => {
            let request = v1::ListHarnessesRequest::default();
            let list = client.call(request, async |api, it| api.harnesses().list(it).await);
            names.extend(list.await?.harnesses.into_iter().map(|it| it.name));
        }
        "ID" if command == "answer" => {
            names.extend(waiting::list(context).await?.items.into_iter().map(|it| it.id));
        }
        _ => {}
    }
    names.sort();
    names.dedup();
    Ok(names)
}

/// A Tab starts no runtime, and has nowhere to show an error.
pub async fn names(context: &Context, words: &[String]) -> Outcome {
    let Some((command, value)) = value_name(words) else { return Ok(()) };
    let names = tokio::time::timeout(PATIENCE, candidates(context, &command, &value)).await;
    let names = names.ok().and_then(Result::ok).unwrap_or_default();
    names.iter().try_for_each(|name| output::line(&one_line(name)))
}
