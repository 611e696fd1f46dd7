"""The closed sets of ways in which a run ends, or goes on."""

from enum import StrEnum


class Exit(StrEnum):
    """How a run ended."""

    COMPLETED = "completed"
    WAITING = "waiting"
    ABORTED = "aborted"
    MAX_TURNS = "max_turns"
    TIME_LIMIT = "time_limit"
    COST_LIMIT = "cost_limit"
    CONTEXT_EXHAUSTED = "context_exhausted"
    NO_ACTION = "no_action"
    HOOK_STOPPED = "hook_stopped"
    FAILURE_STREAK = "failure_streak"
    STALLED = "stalled"
    WORKFLOW_FAILED = "workflow_failed"
    MODEL_ERROR = "model_error"
    AUTHORLESS_FAILURE = "authorless_failure"
    PRECONDITION_FAILED = "precondition_failed"


class Guidance(StrEnum):
    """What the harness may tell the model between turns. Each has a prompt of the same name."""

    BASELINE = "baseline"
    NUDGE = "nudge"
    DEMAND = "demand"
    REWORD = "reword"
    FINAL_WARNING = "final_warning"
    REPETITION = "repetition"
    CUT_OFF = "cut_off"
    GO_ON = "go_on"
    STOP_BLOCKED = "stop_blocked"
    PLAN = "plan"
    PLAN_REMINDER = "plan_reminder"
    PLAN_APPROVED = "plan_approved"
    PLAN_REFUSED = "plan_refused"
    TODOS = "todos"


class Continuation(StrEnum):
    """Why the model was called again."""

    NEXT_TURN = "next_turn"
    NO_ACTION_NUDGE = "no_action_nudge"
    VERIFY_FAILED = "verify_failed"
    GUIDANCE_INJECTED = "guidance_injected"
    HOOK_BLOCKING = "hook_blocking"
    SHED = "shed"
    COMPACTED = "compacted"
    MODEL_FAILOVER = "model_failover"
    OUTPUT_LIMIT_ESCALATE = "output_limit_escalate"
    OUTPUT_LIMIT_RESUME = "output_limit_resume"
