"""One attempt at a call through pydantic-ai. Retries are the connection's."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from pathlib import Path
from typing import TYPE_CHECKING, cast

import msgspec

from seatrial.core.budget import Usage
from seatrial.core.messages import Json, Request, Sampling
from seatrial.models import channel
from seatrial.models.adapter.library import load_model
from seatrial.models.adapter.overhearing import overhearing
from seatrial.models.adapter.translation import Call, to_call, to_reply
from seatrial.models.codecs.encoding import no_reasoning
from seatrial.models.codecs.sampling import sampled
from seatrial.models.failure import CodedFault
from seatrial.models.room import BYTES_PER_TOKEN
from seatrial.models.wire import Encoded, Fault, Reply, Target

if TYPE_CHECKING:
    from pydantic_ai.models import Model, ModelRequestParameters
    from pydantic_ai.settings import ModelSettings
    from pydantic_ai.usage import RequestUsage

_WRITTEN = ("content", "content_delta", "args", "args_delta")  # of a part, or of a piece of one


class _Meter:
    """What a reply has used so far, since one that breaks off is billed too."""

    def __init__(self) -> None:
        self.tokens = 0
        self.usage: Usage | None = None

    def count(self, event: object) -> None:
        from pydantic_ai.messages import PartDeltaEvent, PartStartEvent

        if isinstance(event, PartStartEvent | PartDeltaEvent):
            piece = event.part if isinstance(event, PartStartEvent) else event.delta
            size = sum(len(str(getattr(piece, field, None) or "")) for field in _WRITTEN)
            self.tokens += max(1, size // BYTES_PER_TOKEN)

    def take(self, reported: "RequestUsage") -> None:
        if reported.input_tokens or reported.output_tokens:
            self.usage = Usage(
                input_tokens=reported.input_tokens,
                cached_tokens=reported.cache_read_tokens,
                output_tokens=reported.output_tokens,
                cache_write_tokens=reported.cache_write_tokens,
            )


class Adapter:
    """`name` is `PROVIDER:NAME`. `folders` may hold a `.env`. `warn` gets Python's warnings."""

    def __init__(
        self, name: str, base_url: str | None, folders: Sequence[Path], warn: Callable[[str], None]
    ) -> None:
        self._name, self._base_url, self._folders, self._warn = name, base_url, folders, warn
        self._model: Model | None = None
        self._cleanup = AsyncExitStack()

    def encode(self, request: Request, target: Target) -> Encoded:
        function = "model_request_stream" if target.stream else "model_request"
        warnings: list[str] = []
        if target.reasoning and self._model and not _thinks(self._model):
            warnings.append(no_reasoning(target, "pydantic-ai does not know it to reason"))
        ignored = self._model.unsupported_settings if self._model else frozenset()
        keys = {name: name for name in Sampling.__struct_fields__ if name not in ignored}
        call = to_call(request, target, sampled(target, keys, warnings))
        return Encoded(function, (msgspec.json.encode(call),), tuple(warnings))

    def preview(self, encoded: Encoded, placeholder: str | None) -> channel.Preview:
        """The call to the library: an SDK builds no request until it has signed in."""
        function = f"pydantic_ai.direct.{encoded.path}"
        return channel.Preview("CALL", function, {}, msgspec.json.decode(encoded.body))

    async def open(self, key: str | None) -> None:
        with overhearing(self._warn):
            given = self._name, self._base_url, key, self._folders
            model = await asyncio.to_thread(load_model, *given)
            self._model = await self._cleanup.enter_async_context(model)

    async def aclose(self) -> None:
        await self._cleanup.aclose()

    async def attempt(self, request: Request, encoded: Encoded) -> Reply:
        meter = _Meter()
        try:
            with overhearing(self._warn):
                return await self._attempt(encoded, meter)
        except Fault as fault:
            fault.streamed, fault.usage = meter.tokens, meter.usage
            raise

    async def _attempt(self, encoded: Encoded, meter: _Meter) -> Reply:
        from seatrial.models.adapter.faults import fault_of

        assert self._model, "the adapter is open"
        call = msgspec.json.decode(encoded.body, type=Call)
        try:
            async with asyncio.timeout(channel.IDLE_S) as idle:
                response = await _respond(self._model, call, idle, meter)
        except Exception as error:  # an SDK's own errors pass through the library
            if idle.expired():
                said = f"nothing came for {channel.IDLE_S:g} s"
                raise CodedFault("transient", "TIMEOUT", said) from None
            raise fault_of(error, encoded.size) from None
        return to_reply(response, streamed=call.stream)


def _thinks(model: "Model") -> bool:
    profile = model.profile
    return bool(profile.get("supports_thinking") or profile.get("thinking_always_enabled"))


async def _respond(
    model: "Model", call: Call, idle: asyncio.Timeout, meter: _Meter
) -> dict[str, Json]:
    from pydantic_ai import direct
    from pydantic_ai.messages import ModelMessagesTypeAdapter as Stored

    messages = Stored.validate_json(msgspec.json.encode(call.messages))
    # The library warns of a setting that the provider has no use for.
    taken = {k: v for k, v in call.settings.items() if k not in model.unsupported_settings}
    settings, parameters = cast("ModelSettings", taken), _parameters(model, call)
    if call.stream:
        async with direct.model_request_stream(
            model, messages, model_settings=settings, model_request_parameters=parameters
        ) as stream:
            try:
                async for event in stream:
                    meter.count(event)
                    idle.reschedule(asyncio.get_running_loop().time() + channel.IDLE_S)
            finally:
                meter.take(stream.get().usage)
            response = stream.get()
    else:
        response = await direct.model_request(
            model, messages, model_settings=settings, model_request_parameters=parameters
        )
        meter.take(response.usage)
    return msgspec.json.decode(Stored.dump_json([response]), type=list[dict[str, Json]])[0]


def _parameters(model: "Model", call: Call) -> "ModelRequestParameters":
    from pydantic_ai.models import ModelRequestParameters
    from pydantic_ai.output import OutputObjectDefinition
    from pydantic_ai.tools import ToolDefinition

    if call.output_schema and model.profile.get("supports_json_schema_output"):
        answer = OutputObjectDefinition(call.output_schema, name="answer")
        return ModelRequestParameters(output_mode="native", output_object=answer)
    return ModelRequestParameters(function_tools=[ToolDefinition(**tool) for tool in call.tools])
