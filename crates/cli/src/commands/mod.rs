//! The command tree. Each file holds its commands' flags and what they do.

pub mod agent;
mod autostart;
mod backup;
mod browse;
mod completions;
mod doctor;
pub mod elsewhere;
mod facts;
mod forward;
mod gate;
mod git_credential;
mod harnesses;
mod history;
pub mod hook;
pub mod host;
mod job;
mod landing;
mod layout;
mod lifecycle;
pub mod list;
mod lost;
mod mcp;
mod message;
pub mod modes;
mod note;
mod pack;
pub mod places;
mod profile;
mod project;
mod prompt;
mod raw_output;
mod reference;
mod remote;
mod review;
pub mod run;
mod runtime;
pub mod screen;
mod secret;
mod send;
pub mod status_line;
mod stop;
mod task;
mod token;
mod usage;
mod wait;
pub mod waiting;
pub mod window;
mod workspace;

use clap::Subcommand;

use crate::attach;
use crate::context::Context;
use crate::failure::Outcome;

// Only the chosen command's flags are built, which is much of a quick call's time. A doc comment on
// a struct of flags would then replace its command's summary, so those have plain comments.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Start a session: a command, or your login shell
    Run(run::Run),
    /// List sessions
    #[command(alias = "list")]
    Ls,
    /// Show sessions' trust, approval and sandbox modes
    Modes(modes::Modes),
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
    /// Show tokens, costs and what is left of each account's quota, on all hosts
    Usage(usage::Usage),
    /// Name the accounts and API keys that agents run under
    #[command(subcommand)]
    Profile(profile::Profile),
    /// Make, review and delete tasks, each in its own git worktree
    #[command(subcommand)]
    Task(task::Task),
    /// List, inspect and cancel what `task land` has queued
    #[command(subcommand)]
    Landing(landing::Landing),
    /// Add repositories, and set up and trust their scripts
    #[command(subcommand)]
    Project(project::Project),
    /// List and manage the folders that Lumbridge tracks
    #[command(subcommand)]
    Workspace(workspace::Workspace),
    /// Bring a port of another host to this machine
    #[command(subcommand)]
    Forward(forward::Forward),
    /// Work on other hosts, over ssh
    #[command(subcommand)]
    Host(host::Host),
    /// For another host's runtime: reach this one's
    #[command(subcommand)]
    Remote(remote::Remote),
    /// Plan work as a graph of jobs, and have agents work through it
    #[command(subcommand)]
    Job(job::Job),
    /// Halt all unattended work on every host, until it is cleared
    Stop(stop::Stop),
    /// Choose and run the checks that a job's commit must pass, and read their evidence
    #[command(subcommand)]
    Gate(gate::Gate),
    /// List and enable bundles of role prompts, MCP servers and gates
    #[command(subcommand)]
    Pack(pack::Pack),
    /// Write to a project's agents, and read what they write
    #[command(subcommand)]
    Message(message::Message),
    /// Read and leave notes on a project or a job
    #[command(subcommand)]
    Note(note::Note),
    /// For agents: the MCP server, on standard input and output
    Mcp,
    /// Show or arrange the window's panels
    Layout(layout::Layout),
    /// Start, stop or inspect the daemon that owns the sessions
    #[command(subcommand)]
    Runtime(runtime::Runtime),
    /// Store secrets, and grant them to sessions, agents, scripts, git and hosts
    #[command(subcommand)]
    Secret(secret::Secret),
    /// For git: the credential helper of a session whose project's git is managed
    GitCredential(git_credential::GitCredential),
    /// Make tokens that allow less than yours
    #[command(subcommand)]
    Token(token::Token),
    /// For an agent's hooks: pass the JSON on standard input to this session's conversation
    Hook,
    /// For Claude Code: report its usage, and run your own status line
    #[command(hide = true)]
    StatusLine,
    /// Copy sessions' history, tasks, conversations and settings to a file, while all goes on
    Backup(backup::Backup),
    /// Check a backup, and bring its data back
    Restore(backup::Restore),
    /// Check the installation, and verify what is stored
    Doctor,
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// For completion scripts: print the names that the last of these words could be
    #[command(hide = true)]
    Names {
        #[arg(last = true)]
        words: Vec<String>,
    },
    /// For packagers: print the reference of commands as Markdown
    #[command(hide = true)]
    Reference(reference::Reference),
}

impl Command {
    pub async fn run(self, context: &Context) -> Outcome {
        match self {
            Self::Run(command) => command.run(context).await,
            Self::Ls => list::run(context).await,
            Self::Modes(command) => command.run(context).await,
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
            Self::Landing(command) => command.run(context).await,
            Self::Project(command) => command.run(context).await,
            Self::Workspace(command) => command.run(context).await,
            Self::Forward(command) => command.run(context).await,
            Self::Host(command) => command.run(context).await,
            Self::Remote(command) => command.run(context).await,
            Self::Job(command) => command.run(context).await,
            Self::Stop(command) => command.run(context).await,
            Self::Gate(command) => command.run(context).await,
            Self::Pack(command) => command.run(context).await,
            Self::Message(command) => command.run(context).await,
            Self::Note(command) => command.run(context).await,
            Self::Mcp => mcp::run().await,
            Self::Layout(command) => command.run(context).await,
            Self::Runtime(command) => command.run(context).await,
            Self::Secret(command) => command.run(context).await,
            Self::GitCredential(command) => command.run(context).await,
            Self::Token(command) => command.run(context).await,
            Self::Usage(command) => command.run(context).await,
            Self::Profile(command) => command.run(context).await,
            Self::Hook | Self::StatusLine => unreachable!("it runs before there is a context"),
            Self::Backup(command) => command.run(context).await,
            Self::Restore(command) => command.run(context).await,
            Self::Doctor => doctor::run(context).await,
            Self::Reference(command) => command.run(),
            Self::Completions { shell } => completions::script(shell),
            Self::Names { words } => completions::names(context, &words).await,
        }
    }
}
