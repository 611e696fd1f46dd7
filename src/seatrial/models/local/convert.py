"""Convert a SmolLM3 checkpoint to a quantised GGUF file.

The output is a header and then slices of tensors, whose sizes are all known beforehand. Threads
compute the slices, and only the event loop appends them, in order. So the file's length says how
far the work got, and nothing writes to it after a cancellation.
"""

import asyncio
import math
import os
import tempfile
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Kind
from msgspec import Struct

from seatrial.models.local import checkpoint
from seatrial.models.local.checkpoint import Config, Tensor, Tokenizer
from seatrial.models.local.cores import usable_cores
from seatrial.models.local.errors import unconvertible

# Small, because Ctrl-C waits for the slices in hand and each thread holds one in memory.
SLICE_WEIGHTS = 1 << 20
# Four bits cost the most quality in the first and the last layer.
EIGHT_BIT = ("token_embd.weight", "output.weight")


class _Output(Struct, frozen=True):
    """A tensor as the GGUF file holds it. `head_rows` is set where its rows are reordered."""

    name: str
    source: Tensor
    kind: Kind
    head_rows: int | None

    @property
    def rows(self) -> int:
        return math.prod(self.source.shape[:-1])

    @property
    def row_bytes(self) -> int:
        weights, size = gguf.GGML_QUANT_SIZES[self.kind]
        return self.source.shape[-1] // weights * size


class _Slice(Struct, frozen=True):
    tensor: _Output
    first_row: int
    rows: int
    size: int  # with the padding that follows a tensor's last slice


async def convert(
    files: Mapping[str, Path], target: Path, *, origin: str, report: Callable[[int, int], None]
) -> None:
    """Write `target`, going on from where a conversion of the same `origin` stopped."""
    header, slices = await asyncio.to_thread(_plan, files, origin)
    total = len(header) + sum(piece.size for piece in slices)
    loop, workers = asyncio.get_running_loop(), usable_cores()
    with target.open("a+b") as out, ThreadPoolExecutor(workers) as pool:
        done, remaining = _resume(out, header, slices)
        jobs = (loop.run_in_executor(pool, _encode, piece) for piece in remaining)
        running = deque(islice(jobs, 2 * workers))
        try:
            while running:
                report(done, total)
                done += out.write(await running.popleft())
                running.extend(islice(jobs, 1))
        finally:
            for job in running:
                job.cancel()
        out.flush()
        await asyncio.to_thread(os.fsync, out.fileno())
    report(total, total)


def _resume(out: BinaryIO, header: bytes, slices: list[_Slice]) -> tuple[int, list[_Slice]]:
    """Cut the file back to its last whole slice. Return its length and the slices it lacks."""
    length = out.seek(0, os.SEEK_END)
    out.seek(0)
    if out.read(len(header)) != header:
        out.truncate(0)
        return out.write(header), slices
    done, count = len(header), 0
    while count < len(slices) and done + slices[count].size <= length:
        done += slices[count].size
        count += 1
    out.truncate(done)
    return done, slices[count:]


def _encode(piece: _Slice) -> bytes:
    output, source = piece.tensor, piece.tensor.source
    width = source.shape[-1]
    stride = width * checkpoint.ITEM_BYTES[source.dtype]
    with source.file.open("rb") as file:
        file.seek(source.start + piece.first_row * stride)
        raw = file.read(piece.rows * stride)
    if source.dtype == "BF16":
        weights = (np.frombuffer(raw, "<u2").astype(np.uint32) << 16).view(np.float32)
    else:
        weights = np.frombuffer(raw, "<f2" if source.dtype == "F16" else "<f4").astype(np.float32)
    if output.head_rows:
        # llama.cpp rotates neighbouring pairs; the checkpoint keeps a head's two halves apart.
        weights = weights.reshape(-1, 2, output.head_rows // 2, width).swapaxes(1, 2)
    encoded = gguf.quants.quantize(weights.reshape(piece.rows, width), output.kind)
    return encoded.tobytes().ljust(piece.size, b"\0")


def _plan(files: Mapping[str, Path], origin: str) -> tuple[bytes, list[_Slice]]:
    config = checkpoint.parse_config(files[checkpoint.CONFIG].read_bytes())
    outputs = list(_outputs(checkpoint.read_tensors(files), config))
    writer = gguf.GGUFWriter(None, checkpoint.ARCHITECTURE)
    # Two checkpoints of one shape would otherwise have the same header, and resume each other.
    writer.add_string("seatrial.origin", origin)
    _add_shape(writer, config)
    _add_tokenizer(writer, checkpoint.read_tokenizer(files), config)
    if template := checkpoint.read_template(files):
        writer.add_chat_template(template)
    for output in outputs:
        size = output.rows * output.row_bytes
        writer.add_tensor_info(
            output.name, output.source.shape, np.dtype(np.float32), size, output.kind
        )
    with tempfile.NamedTemporaryFile() as scratch:
        writer.write_header_to_file(Path(scratch.name))
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        writer.close()
        header = scratch.read()
    header += bytes(_padding(len(header)))
    return header, [piece for output in outputs for piece in _slices(output)]


def _padding(size: int) -> int:
    return -size % gguf.GGUF_DEFAULT_ALIGNMENT


def _slices(output: _Output) -> Iterator[_Slice]:
    unit = output.head_rows or 1
    step = max(1, SLICE_WEIGHTS // (output.source.shape[-1] * unit)) * unit
    for first in range(0, output.rows, step):
        rows = min(step, output.rows - first)
        padding = _padding(output.rows * output.row_bytes) if first + rows == output.rows else 0
        yield _Slice(output, first, rows, rows * output.row_bytes + padding)


def _outputs(tensors: list[Tensor], config: Config) -> Iterator[_Output]:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.SMOLLM3, config.num_hidden_layers)
    heads = {"attn_q": config.num_attention_heads, "attn_k": config.num_key_value_heads}
    seen = set()
    for tensor in tensors:
        name = names.get_name(tensor.name, try_suffixes=(".weight",))
        if name is None or name in seen or len(tensor.shape) not in (1, 2):
            raise unconvertible(f"the tensor {tensor.name} is not expected")
        seen.add(name)
        kind = Kind.F32 if len(tensor.shape) == 1 else Kind.Q8_0 if name in EIGHT_BIT else Kind.Q4_0
        count = heads.get(name.removesuffix(".weight").rpartition(".")[2])
        if tensor.shape[-1] % gguf.GGML_QUANT_SIZES[kind][0] or (
            count and math.prod(tensor.shape[:-1]) % (2 * count)
        ):
            raise unconvertible(f"the tensor {tensor.name} has the shape {tensor.shape}")
        yield _Output(name, tensor, kind, tensor.shape[0] // count if count else None)


def _add_shape(writer: gguf.GGUFWriter, config: Config) -> None:
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_rope_freq_base((config.rope_parameters or config).rope_theta)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)


def _add_tokenizer(writer: gguf.GGUFWriter, tokenizer: Tokenizer, config: Config) -> None:
    tokens = {i: (text, gguf.TokenType.NORMAL) for text, i in tokenizer.model.vocab.items()}
    for added in tokenizer.added_tokens:
        kind = gguf.TokenType.CONTROL if added.special else gguf.TokenType.USER_DEFINED
        tokens[added.id] = (added.content, kind)
    # The embedding may have been padded with rows that no token uses.
    table = [
        tokens.get(i) or (f"[PAD{i}]", gguf.TokenType.UNUSED) for i in range(config.vocab_size)
    ]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smaug-bpe")  # llama.cpp's name for the way SmolLM3 splits words
    writer.add_token_list([text for text, _ in table])
    writer.add_token_types([kind for _, kind in table])
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer.model.merges]
    )
    if config.bos_token_id is not None:
        writer.add_bos_token_id(config.bos_token_id)
    end = config.eos_token_id
    writer.add_eos_token_id(end if isinstance(end, int) else end[0])
    writer.add_add_bos_token(False)
