"""The providers that are known by name, and what is peculiar to each."""

from msgspec import Struct

LOCAL = "local"
APIS = ("openai-chat", "openai-responses", "anthropic", "gemini")


class Provider(Struct, frozen=True, kw_only=True):
    """`output_tokens` is the cap on a reply, where one is sent before any reply was cut off."""

    name: str
    api: str = "openai-chat"
    base_url: str = ""
    key_variable: str = "SEATRIAL_API_KEY"
    needs_key: bool = True
    default_model: str = ""
    takes_schema: bool = True  # otherwise it can only be asked for some JSON object
    takes_images: bool = True  # as far as is known before a server refuses one
    output_tokens: int | None = None
    untagged_calls: bool = False  # see `untagged`
    varied_temperature: float | None = None  # for a server that otherwise always answers alike

    # The rest says how this provider's `openai-chat` differs from the common form.
    cap_field: str = "max_tokens"
    seed_field: str = "seed"
    takes_top_k: bool = False
    takes_cache_key: bool = False
    takes_stream_options: bool = True  # one that does not reports usage unasked
    nested_effort: bool = False  # `reasoning.effort` in place of `reasoning_effort`
    only_effort: str = ""  # for one that reasons at a single level or not at all
    needs_reasoning_content: bool = False  # on every turn, even one that another model wrote
    marks_claude_cache: bool = False  # passes `cache_control` on to Anthropic's models
    joins_users: bool = False  # its chat template may insist that roles alternate


# The first whose key is set is the default.
PROVIDERS = {
    provider.name: provider
    for provider in (
        Provider(
            name="openai",
            # On chat completions, its models since GPT-5.4 cannot both reason and call tools.
            api="openai-responses",
            base_url="https://api.openai.com/v1",
            key_variable="OPENAI_API_KEY",
            default_model="gpt-6.2-sol",
            cap_field="max_completion_tokens",
            takes_cache_key=True,
        ),
        Provider(
            name="anthropic",
            api="anthropic",
            base_url="https://api.anthropic.com/v1",
            key_variable="ANTHROPIC_API_KEY",
            default_model="claude-sonnet-5-5",
        ),
        Provider(
            name="gemini",
            api="gemini",
            base_url="https://generativelanguage.googleapis.com/v1beta",
            key_variable="GEMINI_API_KEY",
            default_model="gemini-4-hydrogen",
        ),
        Provider(
            name="deepseek",
            base_url="https://api.deepseek.com/v1",
            key_variable="DEEPSEEK_API_KEY",
            default_model="deepseek-flash",
            takes_schema=False,
            takes_images=False,
            needs_reasoning_content=True,
        ),
        Provider(
            name="openrouter",
            base_url="https://openrouter.ai/api/v1",
            key_variable="OPENROUTER_API_KEY",
            default_model="openai/gpt-6.1-sol",
            takes_top_k=True,
            nested_effort=True,
            marks_claude_cache=True,
        ),
        Provider(
            name="groq",
            base_url="https://api.groq.com/openai/v1",
            key_variable="GROQ_API_KEY",
            default_model="openai/gpt-oss-120b",
            cap_field="max_completion_tokens",
        ),
        Provider(
            name="mistral",
            base_url="https://api.mistral.ai/v1",
            key_variable="MISTRAL_API_KEY",
            default_model="mistral-medium-latest",
            seed_field="random_seed",
            takes_top_k=True,
            takes_cache_key=True,
            takes_stream_options=False,
            only_effort="high",
        ),
        # No default model, so it is never chosen unasked: nothing says which ones are installed.
        Provider(
            name="ollama",
            base_url="http://127.0.0.1:11434/v1",
            key_variable="OLLAMA_API_KEY",
            needs_key=False,
        ),
    )
}
# A server of the user's own has its own variable, so that no provider's key is sent to it.
CUSTOM = Provider(name="custom", needs_key=False, takes_top_k=True, joins_users=True)
# A small model can loop for ever, and this many tokens take it over a minute already.
EMBEDDED = Provider(
    name=LOCAL,
    needs_key=False,
    takes_images=False,
    output_tokens=1024,
    untagged_calls=True,
    varied_temperature=0.9,
    takes_top_k=True,
    joins_users=True,
)
