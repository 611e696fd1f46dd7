"""The loop runs in Harbor's process, and only its commands run in the task's container."""

from contextlib import aclosing
from pathlib import Path
from typing import Any

from harbor.agents.agent_auth_resolution import ModelConnectionSpec, ProviderAccess
from harbor.agents.base import BaseAgent
from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.installed import base as errors
from harbor.agents.options import AgentOptions
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext
from harbor.models.model_api_format import ModelApiFormat
from pydantic import Field

from seatrial.agent import Agent
from seatrial.core.budget import DEFAULT_USD, Limits
from seatrial.core.events import Started
from seatrial.core.exits import Exit
from seatrial.core.version import VERSION
from seatrial.harbor.terminal import Terminal
from seatrial.models.keys import key_variables
from seatrial.models.model import Model, Reasoning, split_name
from seatrial.models.providers import CUSTOM
from seatrial.prompts import prompt
from seatrial.runtime.past.reading import PastRun, read_run
from seatrial.store.runs import find_run

_TURNS = 200  # the usual 40 suit a repair, and these tasks are whole projects
_APIS = {
    ModelApiFormat.OPENAI_CHAT_COMPLETIONS: "openai-chat",
    ModelApiFormat.OPENAI_RESPONSES: "openai-responses",
    ModelApiFormat.ANTHROPIC_MESSAGES: "anthropic",
    ModelApiFormat.GOOGLE_GENERATE_CONTENT: "gemini",
}
# Harbor decides by an exception's name whether to retry a trial, and whether its reward counts.
_FAULTS = (Exit.PRECONDITION_FAILED, Exit.AUTHORLESS_FAILURE, Exit.MODEL_ERROR, Exit.ABORTED)
_ERRORS = {
    "MISSING_KEY": errors.AgentAuthenticationError,
    "PROVIDER_REFUSED": errors.AgentAuthenticationError,
    "MODEL_NOT_FOUND": errors.ModelNotFoundError,
    "AMBIGUOUS_MODEL": errors.ModelNotFoundError,
    "QUOTA_EXCEEDED": errors.ApiUsageLimitError,
    "RATE_LIMITED": errors.ApiRateLimitError,
    "NETWORK_ERROR": errors.NetworkConnectionError,
}


class Options(AgentOptions):
    reasoning_effort: Reasoning | None = Field(None, description="low, medium or high.")
    max_turns: int = Field(_TURNS, gt=0, description="Cap on model calls for one task.")
    max_usd: float = Field(DEFAULT_USD, gt=0, description="Cap on the cost of one task.")
    check: str | None = Field(
        None, pattern=r"\S", description="A command that must exit 0 before the agent may finish."
    )


class Seatrial(BaseAgent):
    capabilities = AgentCapabilities(base_url=True, reasoning_effort=True)
    options_model = Options
    options: Options
    MODEL_CONNECTION = ModelConnectionSpec(
        agent_provider_access=ProviderAccess([CUSTOM.key_variable]),
        supported_api_formats=list(_APIS),
        base_url_destination_names={"default": None},
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        """A wrong name is refused here, before Harbor builds a container."""
        super().__init__(*args, **kwargs)
        if not self.model_name:
            raise ValueError("Seatrial needs `--model PROVIDER/NAME`")
        connection = self.model_connection
        url = connection.user_supplied_base_url or None
        # Harbor guesses a provider from a bare name, whose key must not go to another's server.
        provider, _ = split_name(Model(self.model_name, base_url=url))
        chosen = self._model_api_key_name
        self._model = Model(
            self.model_name,
            base_url=url,
            api_key=self._get_env(*([chosen] if chosen else key_variables(provider))) or None,
            api=_APIS.get(connection.model_api_format),
            reasoning=self.options.reasoning_effort,
        )

    @staticmethod
    def name() -> str:
        return "seatrial"

    def version(self) -> str:
        return VERSION

    async def setup(self, environment: BaseEnvironment) -> None:
        """Nothing is installed in the container, but it must be able to run a command."""
        await Terminal(environment).bash("true")

    async def run(
        self, instruction: str, environment: BaseEnvironment, context: AgentContext
    ) -> None:
        run_id = None
        try:
            async with aclosing(self._agent(Terminal(environment)).events(instruction)) as events:
                async for event in events:
                    run_id = event.run_id if isinstance(event, Started) else run_id
        finally:  # at its time limit Harbor cancels this, and what was spent still counts
            past = read_run(find_run(run_id)) if run_id else None
            if past:
                _report(past, context, self.logs_dir)
        ended = past and past.state.ended
        if ended and ended.exit in _FAULTS and (problem := ended.problem):
            said = f"{problem.code}: {problem.message}" + f"\n{problem.hint}" * bool(problem.hint)
            raise _ERRORS.get(problem.code, errors.UnknownApiError)(said)

    def _agent(self, terminal: Terminal) -> Agent:
        command = self.options.check

        async def check(_answer: object) -> str | None:
            return await terminal.failure_of(command) if command else None

        return Agent(
            prompt("system/terminal"),
            model=self._model,
            tools=[terminal.bash],
            checks=[check] if command else [],
            limits=Limits(turns=self.options.max_turns, usd=self.options.max_usd),
        )


def _report(past: PastRun, context: AgentContext, logs: Path) -> None:
    state = past.state
    context.n_input_tokens = state.usage.input_tokens
    context.n_cache_tokens = state.usage.cached_tokens
    context.n_output_tokens = state.usage.output_tokens
    context.cost_usd = state.cost.rounded().usd
    context.metadata = {
        "run_id": past.folder.id,
        "exit": past.status,
        "turns": state.turns,
        "verified": past.status == Exit.COMPLETED and state.verified,
        "cost_estimated": state.cost.estimated,
    }
    # The container may write to this folder, so a link that it left there is not followed.
    logs.mkdir(parents=True, exist_ok=True)
    (copy := logs / "journal.jsonl").unlink(missing_ok=True)
    with copy.open("xb") as stream:
        stream.write(past.folder.transcript().read_bytes())
