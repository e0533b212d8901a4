//! The command tree. Each file holds its commands' flags and what they do.

pub mod agent;
mod doctor;
mod harnesses;
mod history;
pub mod hook;
mod layout;
mod lifecycle;
pub mod list;
pub mod places;
mod project;
mod prompt;
mod raw_output;
mod review;
pub mod run;
mod runtime;
pub mod screen;
mod send;
mod task;
mod token;
mod wait;
pub mod waiting;
pub mod window;
mod workspace;

use clap::{CommandFactory, Subcommand};

use crate::context::Context;
use crate::failure::Outcome;
use crate::{attach, output};

#[derive(Subcommand)]
pub enum Command {
    /// Start a session: a command, or your login shell
    Run(run::Run),
    /// List sessions
    #[command(alias = "list")]
    Ls,
    /// Use a session from this terminal
    Attach(attach::Attach),
    /// Type into a session
    Send(send::Send),
    /// Print a session's visible rows
    Screen(screen::Screen),
    /// Print every retained line and then the screen, with wrapped lines joined
    History(history::History),
    /// Print a session's raw output
    Output(raw_output::Output),
    /// Search history with a regular expression
    Search(history::Search),
    /// Save a session's history, or a conversation's transcript, as text
    Export(history::Export),
    /// Wait for a session to end or to show some text
    Wait(wait::Wait),
    /// Change a session's size
    Resize(lifecycle::Resize),
    /// Give a session another name
    Rename(lifecycle::Rename),
    /// End a session's whole process tree; the history stays
    Kill(lifecycle::Kill),
    /// Forget an ended session and its history
    Rm(lifecycle::Remove),
    /// Run an ended or lost session again, below its old history
    Restart(lifecycle::Restart),
    /// Start, list, explain and resume coding agents
    #[command(subcommand)]
    Agent(agent::Agent),
    /// Queue prompts for an agent; each runs at most once
    #[command(subcommand)]
    Prompt(prompt::Prompt),
    /// List everything that needs you: approvals, questions, finished turns and failures
    Waiting(waiting::Waiting),
    /// Answer something that waits on you
    Answer(waiting::Answer),
    /// Make, review and delete tasks, each in its own git worktree
    #[command(subcommand)]
    Task(task::Task),
    /// Add repositories, and set up and trust their scripts
    #[command(subcommand)]
    Project(project::Project),
    /// List and manage the folders that Lumbridge tracks
    #[command(subcommand)]
    Workspace(workspace::Workspace),
    /// Show or arrange the window's panels
    Layout(layout::Layout),
    /// Start, stop or inspect the daemon that owns the sessions
    #[command(subcommand)]
    Runtime(runtime::Runtime),
    /// Make tokens that allow less than yours
    #[command(subcommand)]
    Token(token::Token),
    /// For an agent's hooks: pass the JSON on standard input to this session's conversation
    Hook,
    /// Check the installation
    Doctor,
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

impl Command {
    pub async fn run(self, context: &Context) -> Outcome {
        match self {
            Self::Run(command) => command.run(context).await,
            Self::Ls => list::run(context).await,
            Self::Attach(command) => command.run(context).await,
            Self::Send(command) => command.run(context).await,
            Self::Screen(command) => command.run(context).await,
            Self::History(command) => command.run(context).await,
            Self::Output(command) => command.run(context).await,
            Self::Search(command) => command.run(context).await,
            Self::Export(command) => command.run(context).await,
            Self::Wait(command) => command.run(context).await,
            Self::Resize(command) => command.run(context).await,
            Self::Rename(command) => command.run(context).await,
            Self::Kill(command) => command.run(context).await,
            Self::Rm(command) => command.run(context).await,
            Self::Restart(command) => command.run(context).await,
            Self::Agent(command) => command.run(context).await,
            Self::Prompt(command) => command.run(context).await,
            Self::Waiting(command) => command.run(context).await,
            Self::Answer(command) => command.run(context).await,
            Self::Task(command) => command.run(context).await,
            Self::Project(command) => command.run(context).await,
            Self::Workspace(command) => command.run(context).await,
            Self::Layout(command) => command.run(context).await,
            Self::Runtime(command) => command.run(context).await,
            Self::Token(command) => command.run(context).await,
            Self::Hook => unreachable!("it runs before there is a context"),
            Self::Doctor => doctor::run(context).await,
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(
                    shell,
                    &mut crate::Arguments::command(),
                    "lumbridge",
                    &mut script,
                );
                output::bytes(&script)
            }
        }
    }
}
