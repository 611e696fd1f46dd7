"""From a fault to how the run ends, and what the operator is to do about it."""

import re
import shlex
import ssl
from collections.abc import Iterator

from seatrial.core.budget import Cost
from seatrial.core.exits import Exit
from seatrial.core.problem import SeatrialError
from seatrial.models.model import Model
from seatrial.models.wire import Fault, Kind

_ENDINGS: dict[Kind, tuple[Exit, str]] = {
    "transient": (Exit.MODEL_ERROR, "NETWORK_ERROR"),
    "authorless": (Exit.AUTHORLESS_FAILURE, "PROVIDER_REFUSED"),
    "quota": (Exit.AUTHORLESS_FAILURE, "QUOTA_EXCEEDED"),
    "overflow": (Exit.CONTEXT_EXHAUSTED, "CONTEXT_EXHAUSTED"),
    "output_cap": (Exit.MODEL_ERROR, "MODEL_ERROR"),
    "schema": (Exit.MODEL_ERROR, "MODEL_ERROR"),
    "rejected": (Exit.MODEL_ERROR, "MODEL_ERROR"),
}
_ADVICE = {
    "PROVIDER_REFUSED": "check {key}, the model's name and the server's address",
    "QUOTA_EXCEEDED": "add credit to the account or raise its limit",
    "CONTEXT_EXHAUSTED": "shorten the task, or use a model with a larger window",
    "RATE_LIMITED": "wait, run fewer agents at once, or name a fallback model",
    "TIMEOUT": "check that the server is not overloaded",
    "NETWORK_ERROR": "check the address, that the server is running, and any proxy",
    "CERTIFICATE_ERROR": "if you trust its issuer, set `SSL_CERT_FILE` to that one's certificate",
    "TLS_ERROR": "check whether the address should start with `http://`",
    "PROXY_ERROR": "check `HTTPS_PROXY`, `HTTP_PROXY`, `ALL_PROXY` and `NO_PROXY`",
}
_OUTAGE_ADVICE = "try again later, or name a fallback model"
# A catalogue may answer although every call is refused, so only a call can examine these.
_SHOWN_BY_A_CALL = ("QUOTA_EXCEEDED", "PROVIDER_REFUSED", "MODEL_ERROR")
_CODE_OF_STATUS = {408: "TIMEOUT", 429: "RATE_LIMITED", 504: "TIMEOUT"}
_RATE_LIMITED = re.compile(r"rate.?limit|\b429\b", re.IGNORECASE)  # inside a stream


class CodedFault(Fault):
    """A fault whose cause is known more exactly than its kind says."""

    def __init__(self, kind: Kind, code: str, message: str) -> None:
        super().__init__(kind, message)
        self.problem_code = code


class ModelFailure(SeatrialError):
    """A call that failed for good. `window` and `tokens` are as in `Fault`.

    `cost` is that of the attempts for which the provider reported usage.
    """

    def __init__(
        self,
        kind: Kind,
        message: str,
        *,
        code: str | None = None,
        hint: str = "seatrial doctor",
        window: int | None = None,
        tokens: int | None = None,
    ) -> None:
        self.exit, usual = _ENDINGS[kind]
        super().__init__(code or usual, message, hint=hint)
        self.kind, self.window, self.tokens = kind, window, tokens
        self.reason = message  # without any advice to the operator
        self.cost = Cost()


def with_status(fault: Fault, status: int) -> Fault:
    if status == 407:
        return CodedFault("authorless", "PROXY_ERROR", "the proxy wants a name and a password")
    if fault.kind != "transient" or status not in _CODE_OF_STATUS:
        return fault
    coded = CodedFault(fault.kind, _CODE_OF_STATUS[status], str(fault))
    vars(coded).update(vars(fault))
    return coded


def is_rate_limit(fault: Fault) -> bool:
    if isinstance(fault, CodedFault):
        return fault.problem_code == "RATE_LIMITED"
    return fault.kind == "transient" and bool(_RATE_LIMITED.search(str(fault)))


def redirect_fault(status: int, location: str | None) -> Fault:
    """The query is left out, since it may hold a key."""
    target = f" to `{location.partition('?')[0]}`" if location else ""
    return Fault("authorless", f"HTTP {status}: the server redirects{target}")


def tls_fault(error: BaseException) -> Fault | None:
    """The fault, if what lies behind `error` is a handshake that would fail again."""
    for cause in causes(error):
        if isinstance(cause, ssl.SSLCertVerificationError):
            reason = getattr(cause, "verify_message", cause)
            said = f"the certificate was not accepted ({reason})"
            return CodedFault("authorless", "CERTIFICATE_ERROR", said)
        if getattr(cause, "reason", None) in ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE"):
            return CodedFault("authorless", "TLS_ERROR", "the server does not speak TLS")
    return None


def failure_of(fault: Fault, model: Model, server: str, key_source: str) -> ModelFailure:
    """`fault` must already be free of keys."""
    if isinstance(fault, CodedFault):
        code = fault.problem_code
    elif is_rate_limit(fault):
        code = "RATE_LIMITED"
    else:
        code = _ENDINGS[fault.kind][1]
    where = f" at `{server}`" if server else ""
    message = reason = f"`{model.name}`{where} failed: {str(fault).rstrip('.')}"
    reached = code == "NETWORK_ERROR" and not isinstance(fault, CodedFault)
    if advice := _OUTAGE_ADVICE if reached else _ADVICE.get(code):
        message += "; " + advice.format(key=f"`{key_source}`" if key_source else "the credentials")
    hint = doctor_command(model, call=code in _SHOWN_BY_A_CALL)
    failure = ModelFailure(
        fault.kind, message, code=code, hint=hint, window=fault.window, tokens=fault.tokens
    )
    failure.reason = reason
    return failure


def doctor_command(model: Model, name: str | None = None, *, call: bool = False) -> str:
    """The command that examines `model`, or another `name` at the same server."""
    options = {"--model": name or model.name, "--base-url": model.base_url, "--api": model.api}
    words = (word for option, value in options.items() if value for word in (option, value))
    return shlex.join(("seatrial", "doctor", *words, *["--call"] * call))


def causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__
