//! Everything that the window can be told to do, by key, by palette or by click. Draws nothing.

mod bindings;
mod controls;
pub mod letters;
mod perform;

pub use bindings::Bindings;
pub use controls::{action_button, action_icon};
use lumbridge_layout::Side;

use crate::chat::{AgentSetting, ChatAction};
use crate::plan::{PlanAction, Tab};
use crate::prompt::PromptAction;
use crate::review::ReviewAction;
use crate::surface_action::SurfaceAction;
use crate::tasks::TaskAction;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Palette,
    Overview,
    PanelMenu,
    NewTerminal,
    NewTask,
    AddProject,
    AddHost,
    Usage,
    AddProfile,
    Unpark,
    ResendAfterLimit(bool),
    AddSecret,
    Secrets,
    Hosts,
    NewLocalTerminal,
    /// On the task that the panel belongs to.
    Task(TaskAction),
    RestoreTask,
    Prune,
    StartAgent,
    ResumeAll,
    Split(Side),
    OpenMarkdown,
    Select(Side),
    Move(Side),
    /// To the overview's entry of this number, from 1.
    Jump(usize),
    NextWaiting,
    Zoom,
    Wider,
    Narrower,
    Taller,
    Shorter,
    Balance,
    Detach,
    Reattach,
    Rename,
    Restart,
    End,
    Remove,
    RemoveEnded,
    Surface(SurfaceAction),
    InReview(ReviewAction),
    /// Opens that of the project in view.
    ShowPlan,
    InPlan(PlanAction),
    InChat(ChatAction),
    InPrompt(PromptAction),
    /// A step of the terminal's font size, or back to the configured one with 0.
    ZoomFont(i32),
    Sidebar,
    EditSettings,
    BackUp,
    Autostart,
    StartRuntime,
    Halt,
    LiftHalt,
    Quit,
}

/// An action, its name in `config.toml`, its title, and its default keys.
///
/// `app` stands for Ctrl+Shift, and for Cmd on macOS. Ctrl+Shift+- is left to programs, as Ctrl+_.
pub struct Definition(pub Action, pub &'static str, pub &'static str, pub &'static [&'static str]);

#[rustfmt::skip]
pub const DEFINITIONS: &[Definition] = {
    use Action::*;
    use Side::*;
    use SurfaceAction as T;
    &[
        Definition(NewTask, "new_task", "New task", &["app-n"]),
        Definition(NewTerminal, "new_terminal", "New terminal", &["app-t"]),
        Definition(StartAgent, "start_agent", "Start an agent", &["app-i"]),
        Definition(Task(TaskAction::Review), "review", "Review changes", &["app-e"]),
        Definition(Split(Right), "split_right", "Split right", &["app-d"]),
        Definition(Split(Below), "split_down", "Split down", &["app-s"]),
        Definition(OpenMarkdown, "open_markdown", "Open a Markdown file", &["app-m"]),
        Definition(Overview, "overview", "Show overview", &["app-o"]),
        Definition(NextWaiting, "next_waiting", "Go to what is waiting", &["app-j"]),
        Definition(AddProject, "add_project", "Add project", &[]),
        Definition(Usage, "usage", "Show usage", &[]),
        Definition(AddProfile, "add_profile", "Add a profile", &[]),
        Definition(Unpark, "unpark", "Go on before the limit resets", &[]),
        Definition(ResendAfterLimit(true), "resend_after_limit", "Resend prompts after a limit", &[]),
        Definition(ResendAfterLimit(false), "stop_resending", "Stop resending after a limit", &[]),
        Definition(AddSecret, "add_secret", "Add a secret", &[]),
        Definition(Secrets, "secrets", "Show secrets", &[]),
        Definition(AddHost, "add_host", "Add host", &[]),
        Definition(Hosts, "hosts", "Show hosts", &[]),
        Definition(NewLocalTerminal, "new_local_terminal", "New terminal on this machine", &[]),
        Definition(Task(TaskAction::Forward), "forward_port", "Forward the task's port", &[]),
        Definition(Task(TaskAction::Menu), "task_menu", "Show task menu", &[]),
        Definition(Task(TaskAction::Terminal), "task_terminal", "Open a terminal in the task", &[]),
        Definition(Task(TaskAction::RunAgain), "run_again", "Run the failed script again", &[]),
        Definition(Task(TaskAction::Vouch), "trust_workspace", "Trust what the sandbox wrote", &[]),
        Definition(Task(TaskAction::Trust), "trust", "Review and trust scripts", &[]),
        Definition(Task(TaskAction::Finish), "finish_task", "Finish creating the task", &[]),
        Definition(Task(TaskAction::Refresh), "refresh_task", "Refresh change counts", &[]),
        Definition(Task(TaskAction::Land), "land_task", "Land the task on its base", &[]),
        Definition(Task(TaskAction::Resolve), "resolve_conflicts", "Ask the agent to resolve conflicts", &[]),
        Definition(Task(TaskAction::Queue), "landing_queue", "Show the landing queue", &[]),
        Definition(ShowPlan, "plan", "Show the plan", &["app-alt-g"]),
        Definition(Task(TaskAction::Rename), "rename_task", "Rename task", &[]),
        Definition(Task(TaskAction::Clean), "clean_task", "Free the task's ignored files", &[]),
        Definition(Task(TaskAction::Archive), "archive_task", "Archive task", &[]),
        Definition(Task(TaskAction::Delete), "delete_task", "Delete task", &[]),
        Definition(Task(TaskAction::Forget), "forget_task", "Forget task and leave its files", &[]),
        Definition(Task(TaskAction::Restore), "restore_this_task", "Restore this task", &[]),
        Definition(Task(TaskAction::Purge), "purge_task", "Purge task and its saved work", &[]),
        Definition(RestoreTask, "restore_task", "Restore a task", &[]),
        Definition(Prune, "prune", "Prune merged and finished tasks", &[]),
        Definition(ResumeAll, "resume_all", "Resume all that was lost", &[]),
        Definition(Reattach, "reattach", "Reattach session", &[]),
        Definition(Zoom, "zoom", "Zoom panel", &["app-enter"]),
        Definition(Rename, "rename", "Rename session", &["app-l"]),
        Definition(Restart, "restart", "Restart session", &["app-r"]),
        Definition(Detach, "detach", "Detach panel", &["app-w"]),
        Definition(End, "end", "End session", &["app-k"]),
        Definition(Remove, "remove", "Remove session and its history", &[]),
        Definition(RemoveEnded, "remove_ended", "Remove all ended sessions", &[]),
        Definition(Surface(T::Find), "find", "Find", &["app-f"]),
        Definition(Surface(T::FindNext), "find_next", "Find next", &["app-g"]),
        Definition(Surface(T::FindPrevious), "find_previous", "Find previous", &["app-h"]),
        Definition(Surface(T::Copy), "copy", "Copy", &["app-c"]),
        Definition(Surface(T::Paste), "paste", "Paste", &["app-v"]),
        Definition(Surface(T::PastePrimary), "paste_selection", "Paste the selection", &["shift-insert"]),
        Definition(Surface(T::SelectAll), "select_all", "Select all", &["app-a"]),
        Definition(Surface(T::PreviousPrompt), "previous_prompt", "Scroll to previous prompt", &["app-z"]),
        Definition(Surface(T::NextPrompt), "next_prompt", "Scroll to next prompt", &["app-x"]),
        Definition(Surface(T::ScrollPageUp), "page_up", "Scroll up a page", &["app-pageup", "shift-pageup"]),
        Definition(Surface(T::ScrollPageDown), "page_down", "Scroll down a page", &["app-pagedown", "shift-pagedown"]),
        Definition(Surface(T::ScrollLineUp), "line_up", "Scroll up a line", &["app-alt-pageup"]),
        Definition(Surface(T::ScrollLineDown), "line_down", "Scroll down a line", &["app-alt-pagedown"]),
        Definition(Surface(T::ScrollToTop), "scroll_to_top", "Scroll to top", &["app-home"]),
        Definition(Surface(T::ScrollToBottom), "scroll_to_bottom", "Scroll to bottom", &["app-end"]),
        Definition(Surface(T::TakeOver), "take_over", "Take over the input", &["app-y"]),
        Definition(InPrompt(PromptAction::Write), "write_prompt", "Write a prompt, or go back to the terminal", &["app-;"]),
        Definition(InPrompt(PromptAction::Allow), "allow", "Allow what the agent asks", &["app-alt-y"]),
        Definition(InPrompt(PromptAction::Deny), "deny", "Deny what the agent asks", &["app-alt-n"]),
        Definition(InPrompt(PromptAction::Stop), "stop_turn", "Stop the agent's turn", &[]),
        Definition(InChat(ChatAction::Details), "chat_details", "Chat: Open or fold all tool calls and thoughts", &["app-u"]),
        Definition(InChat(ChatAction::Plan), "chat_plan", "Chat: Show or fold the plan", &["app-alt-p"]),
        Definition(InChat(ChatAction::Choose(AgentSetting::Mode)), "chat_mode", "Chat: Choose the mode", &["app-alt-o"]),
        Definition(InChat(ChatAction::Choose(AgentSetting::Effort)), "chat_effort", "Chat: Choose how hard the model thinks", &[]),
        Definition(InChat(ChatAction::Choose(AgentSetting::Model)), "chat_model", "Chat: Choose the model", &["app-alt-m"]),
        Definition(InReview(ReviewAction::Commit), "review_commit", "Review: Commit", &[]),
        Definition(InReview(ReviewAction::Stage), "review_stage", "Review: Stage or unstage the hunk or file", &[]),
        Definition(InReview(ReviewAction::StageAll), "review_stage_all", "Review: Stage or unstage everything", &[]),
        Definition(InReview(ReviewAction::Discard), "review_discard", "Review: Discard the hunk or file", &[]),
        Definition(InReview(ReviewAction::UndoDiscard), "review_undo_discard", "Review: Undo the last discard", &[]),
        Definition(InReview(ReviewAction::Viewed), "review_viewed", "Review: Mark the file as viewed", &[]),
        Definition(InReview(ReviewAction::Comment), "review_comment", "Review: Comment on the line", &[]),
        Definition(InReview(ReviewAction::SendComments), "review_send_comments", "Review: Send comments to the agent", &[]),
        Definition(InReview(ReviewAction::Update), "review_update", "Review: Update from the base", &[]),
        Definition(InReview(ReviewAction::Push), "review_push", "Review: Push", &[]),
        Definition(InReview(ReviewAction::PullRequest), "review_pull_request", "Review: Open a pull request", &[]),
        Definition(InReview(ReviewAction::Edit), "review_edit", "Review: Edit the file", &[]),
        Definition(InReview(ReviewAction::Scope), "review_scope", "Review: Show all or uncommitted changes", &[]),
        Definition(InReview(ReviewAction::SideBySide), "review_side_by_side", "Review: Show side by side or unified", &[]),
        Definition(InReview(ReviewAction::FileList), "review_file_list", "Review: Show or hide the file list", &[]),
        Definition(InReview(ReviewAction::Fold), "review_fold", "Review: Fold or unfold the file", &[]),
        Definition(InReview(ReviewAction::NextHunk), "review_next_hunk", "Review: Next hunk", &[]),
        Definition(InReview(ReviewAction::PreviousHunk), "review_previous_hunk", "Review: Previous hunk", &[]),
        Definition(InReview(ReviewAction::NextFile), "review_next_file", "Review: Next file", &[]),
        Definition(InReview(ReviewAction::PreviousFile), "review_previous_file", "Review: Previous file", &[]),
        Definition(InReview(ReviewAction::Refresh), "review_refresh", "Review: Refresh changes and checks", &[]),
        Definition(InPlan(PlanAction::Add), "plan_add", "Plan: Add a job", &[]),
        Definition(InPlan(PlanAction::Import), "plan_import", "Plan: Import a plan", &[]),
        Definition(InPlan(PlanAction::Link), "plan_link", "Plan: Link the job", &[]),
        Definition(InPlan(PlanAction::Accept), "plan_accept", "Plan: Accept the job", &[]),
        Definition(InPlan(PlanAction::AcceptAll), "plan_accept_all", "Plan: Accept all proposed jobs", &[]),
        Definition(InPlan(PlanAction::Requeue), "plan_requeue", "Plan: Requeue the job", &[]),
        Definition(InPlan(PlanAction::Land), "plan_land", "Plan: Land the job", &[]),
        Definition(InPlan(PlanAction::Remove), "plan_remove", "Plan: Remove the job, or cancel the landing", &[]),
        Definition(InPlan(PlanAction::Conversation), "plan_conversation", "Plan: Open the conversation", &[]),
        Definition(InPlan(PlanAction::Diff), "plan_diff", "Plan: Show the diff", &[]),
        Definition(InPlan(PlanAction::Evidence), "plan_evidence", "Plan: Show the evidence", &[]),
        Definition(InPlan(PlanAction::Run), "plan_run", "Plan: Run or pause", &[]),
        Definition(InPlan(PlanAction::Find), "plan_find", "Plan: Find a job", &[]),
        Definition(InPlan(PlanAction::Next), "plan_next", "Plan: Go to the next job that needs you", &[]),
        Definition(InPlan(PlanAction::HideDone), "plan_hide_done", "Plan: Hide or show done jobs", &[]),
        Definition(InPlan(PlanAction::Show(Tab::Jobs)), "plan_jobs", "Plan: Show the jobs", &[]),
        Definition(InPlan(PlanAction::Show(Tab::Lanes)), "plan_lanes", "Plan: Show the lanes", &[]),
        Definition(InPlan(PlanAction::Show(Tab::Landings)), "plan_landings", "Plan: Show the landings", &[]),
        Definition(InPlan(PlanAction::Back), "plan_back", "Plan: Go back", &[]),
        Definition(InReview(ReviewAction::Land), "review_land", "Review: Land the task", &[]),
        Definition(InReview(ReviewAction::Resolve), "review_resolve", "Review: Ask the agent to resolve conflicts", &[]),
        Definition(Select(Left), "select_left", "Select panel to the left", &["app-left"]),
        Definition(Select(Right), "select_right", "Select panel to the right", &["app-right"]),
        Definition(Select(Above), "select_up", "Select panel above", &["app-up"]),
        Definition(Select(Below), "select_down", "Select panel below", &["app-down"]),
        Definition(Move(Left), "move_left", "Move panel left", &["app-alt-left"]),
        Definition(Move(Right), "move_right", "Move panel right", &["app-alt-right"]),
        Definition(Move(Above), "move_up", "Move panel up", &["app-alt-up"]),
        Definition(Move(Below), "move_down", "Move panel down", &["app-alt-down"]),
        Definition(Wider, "wider", "Make panel wider", &["app-]"]),
        Definition(Narrower, "narrower", "Make panel narrower", &["app-["]),
        Definition(Taller, "taller", "Make panel taller", &["app-alt-]"]),
        Definition(Shorter, "shorter", "Make panel shorter", &["app-alt-["]),
        Definition(Balance, "balance", "Even out panel sizes", &[]),
        Definition(ZoomFont(1), "larger_text", "Larger text", &["ctrl-=", "app-=", "app-+"]),
        Definition(ZoomFont(-1), "smaller_text", "Smaller text", &[if cfg!(target_os = "macos") { "app--" } else { "ctrl--" }]),
        Definition(ZoomFont(0), "reset_text", "Reset text size", &["ctrl-0", "app-0"]),
        Definition(Sidebar, "sidebar", "Show or hide sidebar", &["app-b"]),
        Definition(EditSettings, "edit_settings", "Edit settings in config.toml", &["app-,"]),
        Definition(PanelMenu, "panel_menu", "Show panel menu", &["app-."]),
        Definition(Palette, "palette", "Show palette", &["app-p"]),
        Definition(Halt, "stop", "STOP: Halt all unattended work", &["app-alt-s"]),
        Definition(LiftHalt, "lift_halt", "Lift the halt", &[]),
        Definition(BackUp, "back_up", "Back up to a file", &[]),
        Definition(Autostart, "autostart", "Turn starting at login on or off", &[]),
        Definition(StartRuntime, "start_runtime", "Start the runtime", &[]),
        Definition(Quit, "quit", "Close window", &["app-q"]),
        Definition(Jump(1), "jump_1", "Go to overview entry 1", &["app-1"]),
        Definition(Jump(2), "jump_2", "Go to overview entry 2", &["app-2"]),
        Definition(Jump(3), "jump_3", "Go to overview entry 3", &["app-3"]),
        Definition(Jump(4), "jump_4", "Go to overview entry 4", &["app-4"]),
        Definition(Jump(5), "jump_5", "Go to overview entry 5", &["app-5"]),
        Definition(Jump(6), "jump_6", "Go to overview entry 6", &["app-6"]),
        Definition(Jump(7), "jump_7", "Go to overview entry 7", &["app-7"]),
        Definition(Jump(8), "jump_8", "Go to overview entry 8", &["app-8"]),
        Definition(Jump(9), "jump_9", "Go to overview entry 9", &["app-9"]),
    ]
};

impl Action {
    pub fn title(self) -> &'static str {
        DEFINITIONS
            .iter()
            .find(|definition| definition.0 == self)
            .map_or("", |definition| definition.2)
    }

    pub fn named(name: &str) -> Option<Self> {
        DEFINITIONS.iter().find(|definition| definition.1 == name).map(|definition| definition.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_lists_every_action() {
        let manual = concat!(
            include_str!("../../../docs/window.md"),
            include_str!("../../../docs/prompts.md"),
            include_str!("../../../docs/window-tasks.md"),
            include_str!("../../../docs/window-hosts.md"),
            include_str!("../../../docs/review.md"),
            include_str!("../../../docs/plan-panel.md"),
            include_str!("../../../docs/landing.md"),
            include_str!("../../../docs/chat-agents.md")
        );
        for Definition(_, name, ..) in DEFINITIONS {
            let listed = if name.starts_with("jump_") { "jump_1" } else { name };
            assert!(manual.contains(&format!("`{listed}`")), "{name}");
        }
    }
}
