"""Every code that an error may have, and the status with which the command then exits."""

from msgspec import Struct

from seatrial.core.exits import Exit


class Code(Struct, frozen=True):
    status: int
    meaning: str


STATUSES = {
    0: "success",
    1: "a bug in Seatrial",
    2: "change the call",
    3: "no such thing",
    4: "not allowed",
    5: "it exists, is locked, or changed meanwhile",
    6: "a check failed",
    7: "a limit was reached",
    8: "the environment failed",
    9: "waiting for a person",
    130: "interrupted or cancelled",
    141: "whoever read stdout has closed it",
    143: "ended by SIGTERM",
}

CODES = {
    "INTERNAL_ERROR": Code(1, "Seatrial has a bug"),
    "INVALID_ARGUMENT": Code(2, "an argument, an option or stdin is wrong"),
    "MISSING_ARGUMENT": Code(2, "an argument is missing, or `--yes` is"),
    "INVALID_AGENT": Code(2, "the agent's folder breaks its format"),
    "INVALID_SETTINGS": Code(2, "a file of settings is wrong"),
    "NOT_FOUND": Code(3, "the run, file or name does not exist"),
    "PERMISSION_DENIED": Code(4, "a path, a host or a grant is not allowed"),
    "CONFLICT": Code(5, "the target exists, is in use, or changed meanwhile"),
    "CHECK_FAILED": Code(6, "a check has findings"),
    "BUILD_FAILED": Code(6, "what the model built did not pass its gates"),
    "REPLAY_DIFFERS": Code(6, "a journal does not hold what the loop would decide"),
    "FAILURE_STREAK": Code(6, "the work failed its checks too many times in a row"),
    "STALLED": Code(6, "the model repeats itself"),
    "NO_ACTION": Code(6, "the model neither acts nor answers"),
    "HOOK_STOPPED": Code(6, "a hook ended the run"),
    "WORKFLOW_FAILED": Code(6, "a workflow cannot go on; `cause` says why"),
    "ROWS_FAILED": Code(6, "some of a batch's inputs were refused or invalid"),
    "MAX_TURNS": Code(7, "the cap on model calls was reached"),
    "COST_LIMIT": Code(7, "the cap on cost, or on a named axis, was reached"),
    "TIME_LIMIT": Code(7, "the cap on time was reached"),
    "STEP_LIMIT": Code(7, "a workflow took too many steps by itself"),
    "CONTEXT_EXHAUSTED": Code(7, "the conversation does not fit the model's window"),
    "MISSING_KEY": Code(8, "the provider's key is not set"),
    "MODEL_NOT_FOUND": Code(8, "the server has no such model"),
    "AMBIGUOUS_MODEL": Code(8, "the name fits several of the server's models"),
    "MODEL_ERROR": Code(8, "the provider rejected the request"),
    "PROVIDER_REFUSED": Code(8, "the provider refused the key or the model"),
    "QUOTA_EXCEEDED": Code(8, "the account has no credit left"),
    "RATE_LIMITED": Code(8, "too many requests; worth a retry"),
    "TIMEOUT": Code(8, "a server took too long; worth a retry"),
    "NETWORK_ERROR": Code(8, "a server is down or out of reach; worth a retry"),
    "CERTIFICATE_ERROR": Code(8, "the server's certificate was not accepted"),
    "TLS_ERROR": Code(8, "the server does not speak TLS"),
    "PROXY_ERROR": Code(8, "the proxy refused"),
    "CONSENT_REQUIRED": Code(8, "the embedded model's download needs `--yes`"),
    "MODEL_UNAVAILABLE": Code(8, "the embedded model could not be fetched"),
    "MODEL_START_FAILED": Code(8, "the embedded model's server did not start"),
    "SANDBOX_UNAVAILABLE": Code(8, "no sandbox starts on this machine"),
    "CHECK_UNAVAILABLE": Code(8, "a check cannot run"),
    "TOOL_UNAVAILABLE": Code(8, "a tool or a program that is needed cannot run"),
    "GUARD_FAILED": Code(8, "a workflow's guard crashed"),
    "DEPENDENCY_MISSING": Code(8, "a package is not installed"),
    "DISK_FULL": Code(8, "there is no room to write"),
    "IO_ERROR": Code(8, "the operating system refused"),
    "DATABASE_ERROR": Code(8, "a cluster's database refused, or has the wrong tables"),
    "UNREADABLE_RUN": Code(8, "a run's files are damaged, or of a newer version"),
    "ROWS_IN_ERROR": Code(8, "some of a batch's runs met an error; a rerun takes them up"),
    "WAITING": Code(9, "the run waits for an answer, an event or `runs apply`"),
    "ABORTED": Code(130, "a signal, `runs cancel` or a refusal ended the work"),
    "PLAN_REFUSED": Code(130, "the plan was not approved"),
}

_ENDINGS = {
    6: (Exit.FAILURE_STREAK, Exit.STALLED, Exit.NO_ACTION, Exit.HOOK_STOPPED, Exit.WORKFLOW_FAILED),
    7: (Exit.MAX_TURNS, Exit.TIME_LIMIT, Exit.COST_LIMIT, Exit.CONTEXT_EXHAUSTED),
    8: (Exit.PRECONDITION_FAILED, Exit.AUTHORLESS_FAILURE, Exit.MODEL_ERROR),
    9: (Exit.WAITING,),
    130: (Exit.ABORTED,),
}


def status_of(code: str, ending: Exit | None = None) -> int:
    """Once a run has started, its ending decides, except that a conflict is always one."""
    by_code = CODES[code].status
    if code == "CONFLICT":
        return by_code
    return next((status for status, exits in _ENDINGS.items() if ending in exits), by_code)
