"""The events, and what a hook may do on each."""

from enum import StrEnum


class HookEvent(StrEnum):
    SESSION_START = "SessionStart"
    SESSION_END = "SessionEnd"
    SETUP = "Setup"
    USER_PROMPT_SUBMIT = "UserPromptSubmit"
    PRE_TOOL_USE = "PreToolUse"
    POST_TOOL_USE = "PostToolUse"
    POST_TOOL_USE_FAILURE = "PostToolUseFailure"
    PERMISSION_REQUEST = "PermissionRequest"
    PERMISSION_DENIED = "PermissionDenied"
    STOP = "Stop"
    STOP_FAILURE = "StopFailure"
    SUBAGENT_START = "SubagentStart"
    SUBAGENT_STOP = "SubagentStop"
    TASK_CREATED = "TaskCreated"
    TASK_COMPLETED = "TaskCompleted"
    TEAMMATE_IDLE = "TeammateIdle"
    PRE_COMPACT = "PreCompact"
    POST_COMPACT = "PostCompact"
    NOTIFICATION = "Notification"
    ELICITATION = "Elicitation"
    ELICITATION_RESULT = "ElicitationResult"
    CONFIG_CHANGE = "ConfigChange"
    INSTRUCTIONS_LOADED = "InstructionsLoaded"
    CWD_CHANGED = "CwdChanged"
    FILE_CHANGED = "FileChanged"
    WORKTREE_CREATE = "WorktreeCreate"
    WORKTREE_REMOVE = "WorktreeRemove"


# Valid in Claude Code's settings, so they are not misspellings, but never fired here.
NOT_FIRED = ("UserPromptExpansion", "PostToolBatch", "MessageDisplay", "DirectoryAdded")

# A hook that gives no usable answer on one of these denies the call.
PERMISSION = frozenset({HookEvent.PRE_TOOL_USE, HookEvent.PERMISSION_REQUEST})
# The tool has run, so a block is only feedback for the model.
AFTER_TOOL = frozenset({HookEvent.POST_TOOL_USE, HookEvent.POST_TOOL_USE_FAILURE})
# These have a call for an `if` rule to match.
ABOUT_TOOL = PERMISSION | AFTER_TOOL | {HookEvent.PERMISSION_DENIED}
# A block buys another turn, which is the opposite of `continue: false`.
FINISHING = frozenset({HookEvent.STOP, HookEvent.SUBAGENT_STOP, HookEvent.TEAMMATE_IDLE})
ELICITING = frozenset({HookEvent.ELICITATION, HookEvent.ELICITATION_RESULT})
BLOCKING = (PERMISSION | FINISHING | ELICITING) | {
    HookEvent.USER_PROMPT_SUBMIT,
    HookEvent.PRE_COMPACT,
    HookEvent.TASK_CREATED,
    HookEvent.TASK_COMPLETED,
    HookEvent.CONFIG_CHANGE,
    HookEvent.WORKTREE_CREATE,
}
WORKTREE = (HookEvent.WORKTREE_CREATE, HookEvent.WORKTREE_REMOVE)
# On these, plain output is kept: as text for the model, or as the path of a checkout.
PLAIN_CONTEXT = frozenset(
    {HookEvent.SESSION_START, HookEvent.USER_PROMPT_SUBMIT, HookEvent.WORKTREE_CREATE}
)


def default_timeout(event: HookEvent) -> float:
    """Seconds. It is short where a person is waiting."""
    return {HookEvent.USER_PROMPT_SUBMIT: 30.0, HookEvent.SESSION_END: 1.5}.get(event, 600.0)
