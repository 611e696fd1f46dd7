"""Read a Transformers checkpoint of the SmolLM3 architecture, and refuse any other."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from seatrial.models.local.errors import unconvertible

ARCHITECTURE = "smollm3"
CONFIG = "config.json"
TOKENIZER = "tokenizer.json"
TEMPLATE_FILES = ("chat_template.jinja", "tokenizer_config.json")
# The safetensors package cannot give numpy a bfloat16, so the format is read here.
ITEM_BYTES = {"BF16": 2, "F16": 2, "F32": 4}

T = TypeVar("T")
Index = Annotated[int, Meta(ge=0, lt=2**32)]
Count = Annotated[int, Meta(gt=0, lt=2**32)]


class _Kind(Struct):
    model_type: str = "unknown"


class _Rope(Struct, frozen=True):
    rope_theta: float
    rope_type: Literal["default"] = "default"


class Config(Struct, frozen=True):
    """A field with one allowed value is a variant that the converted model would not follow."""

    num_hidden_layers: Count
    max_position_embeddings: Count
    hidden_size: Count
    intermediate_size: Count
    num_attention_heads: Count
    num_key_value_heads: Count
    vocab_size: Count
    rms_norm_eps: float
    eos_token_id: Index | Annotated[list[Index], Meta(min_length=1)]
    bos_token_id: Index | None = None
    rope_theta: float = 2_000_000.0  # the architecture's default
    rope_parameters: _Rope | None = None  # where Transformers 5 puts the same number
    rope_scaling: None = None
    no_rope_layer_interval: Literal[4] = 4
    quantization_config: None = None


class AddedToken(Struct, frozen=True):
    id: Index
    content: str
    special: bool


class _Pairs(Struct, frozen=True):
    type: Literal["BPE"]
    vocab: dict[str, Index]
    merges: list[str | tuple[str, str]]


class Tokenizer(Struct, frozen=True):
    model: _Pairs
    added_tokens: list[AddedToken]


class _TokenizerConfig(Struct):
    chat_template: str | None = None


class _Stored(Struct):
    dtype: str
    shape: tuple[Count, ...]
    data_offsets: tuple[int, int]


class Tensor(Struct, frozen=True):
    """Where a tensor's bytes are: `start` counts from the beginning of `file`."""

    name: str
    dtype: str
    shape: tuple[int, ...]
    file: Path
    start: int


def _decode(name: str, data: bytes | msgspec.Raw, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise unconvertible(f"{name}: {error}") from error


def parse_config(data: bytes) -> Config:
    kind = _decode(CONFIG, data, _Kind).model_type
    if kind != ARCHITECTURE:
        raise unconvertible(f"its architecture is {kind}, and only {ARCHITECTURE} is supported")
    return _decode(CONFIG, data, Config)


def read_tokenizer(files: Mapping[str, Path]) -> Tokenizer:
    return _decode(TOKENIZER, files[TOKENIZER].read_bytes(), Tokenizer)


def read_template(files: Mapping[str, Path]) -> str | None:
    alone, settings = TEMPLATE_FILES
    if alone in files:
        return files[alone].read_text(encoding="utf-8", errors="replace")
    if settings in files:
        return _decode(settings, files[settings].read_bytes(), _TokenizerConfig).chat_template
    return None


def read_tensors(files: Mapping[str, Path]) -> list[Tensor]:
    shards = sorted(name for name in files if name.endswith(".safetensors"))
    return [tensor for shard in shards for tensor in _read_shard(shard, files[shard])]


def _read_shard(shard: str, path: Path) -> list[Tensor]:
    size = path.stat().st_size
    with path.open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        if length > size:
            raise unconvertible(f"{shard} is not a safetensors file")
        header = _decode(shard, file.read(length), dict[str, msgspec.Raw])
        data = file.tell()
    header.pop("__metadata__", None)
    tensors = []
    for name, raw in header.items():
        stored = _decode(shard, raw, _Stored)
        if stored.dtype not in ITEM_BYTES:
            raise unconvertible(f"{name} is stored as {stored.dtype}")
        low, high = stored.data_offsets
        expected = math.prod(stored.shape) * ITEM_BYTES[stored.dtype]
        if low < 0 or high - low != expected or data + high > size:
            raise unconvertible(f"{shard} does not hold all of {name}")
        tensors.append(Tensor(name, stored.dtype, stored.shape, path, data + low))
    return sorted(tensors, key=lambda tensor: tensor.start)
