import asyncio

import pytest

from seatrial.core.problem import SeatrialError

pytestmark = pytest.mark.slow
gguf, np = pytest.importorskip("gguf"), pytest.importorskip("numpy")

from seatrial.models.local.convert import SLICE_WEIGHTS, convert  # noqa: E402


@pytest.fixture
def run(tmp_path):
    """Convert the files into `tmp_path / name`, and return the progress that was reported."""

    def run(files, name="out.gguf", origin="one"):
        for file, data in files.items():
            (tmp_path / file).write_bytes(data)
        steps, paths = [], {file: tmp_path / file for file in files}
        asyncio.run(
            convert(paths, tmp_path / name, origin=origin, report=lambda *step: steps.append(step))
        )
        return steps

    return run


def tensors(path):
    return {
        tensor.name: gguf.quants.dequantize(tensor.data, tensor.tensor_type)
        for tensor in gguf.GGUFReader(path).tensors
    }


@pytest.mark.parametrize("dtype", ["BF16", "F16", "F32"])
def test_weights_survive_within_the_error_of_their_quantisation(
    run, make_checkpoint, tmp_path, dtype
):
    source = make_checkpoint()
    run(source.files(dtype))
    got = tensors(tmp_path / "out.gguf")
    assert len(got) == len(source.weights)
    for ours, theirs, error in [
        ("output_norm", "norm", 0),
        ("token_embd", "embed_tokens", 0.002),
        ("blk.0.ffn_down", "layers.0.mlp.down_proj", 0.032),
    ]:
        expected = source.weights[f"model.{theirs}.weight"]
        np.testing.assert_allclose(got[f"{ours}.weight"], expected, atol=error)


def test_the_halves_of_each_head_are_interleaved_across_slices(run, make_checkpoint, tmp_path):
    source = make_checkpoint(width=1152)
    assert SLICE_WEIGHTS < 1152 * 1152
    run(source.files())
    got, head = tensors(tmp_path / "out.gguf"), 1152 // 4
    for ours, theirs in [("attn_q", "q_proj"), ("attn_k", "k_proj")]:
        weight = source.weights[f"model.layers.0.self_attn.{theirs}.weight"]
        order = [
            row // head * head + row % head // 2 + row % 2 * head // 2 for row in range(len(weight))
        ]
        np.testing.assert_allclose(got[f"blk.0.{ours}.weight"], weight[order], atol=0.032)


def test_the_newer_forms_of_a_checkpoint_are_read(run, make_checkpoint, tmp_path):
    source = make_checkpoint()
    del source.config["rope_theta"]
    source.config |= {"rope_parameters": {"rope_theta": 1234.0}, "eos_token_id": [257, 3]}
    files = source.files() | {"tokenizer_config.json": b'{"chat_template": "inline"}'}
    del files["chat_template.jinja"]
    run(files)
    fields = gguf.GGUFReader(tmp_path / "out.gguf").fields
    assert fields["smollm3.rope.freq_base"].contents() == 1234.0
    assert fields["tokenizer.ggml.eos_token_id"].contents() == 257
    assert fields["tokenizer.chat_template"].contents() == "inline"


@pytest.mark.parametrize("share", [0.001, 0.5, 0.999, 1])
def test_a_file_cut_anywhere_is_completed_to_the_same_bytes(run, make_checkpoint, tmp_path, share):
    files = make_checkpoint().files()
    fresh = run(files)
    whole = (tmp_path / "out.gguf").read_bytes()
    cut = int(len(whole) * share)
    (tmp_path / "cut.gguf").write_bytes(whole[:cut])
    resumed = run(files, "cut.gguf")
    assert (tmp_path / "cut.gguf").read_bytes() == whole
    assert resumed[0] == max((step for step in fresh if step[0] <= cut), default=fresh[0])
    assert resumed[-1] == (len(whole), len(whole))


def test_the_remains_of_another_checkpoint_are_not_resumed(run, make_checkpoint, tmp_path):
    run(make_checkpoint(seed=1).files(), origin="one")
    run(make_checkpoint(seed=2).files(), origin="two")
    run(make_checkpoint(seed=2).files(), "fresh.gguf", origin="two")
    assert (tmp_path / "out.gguf").read_bytes() == (tmp_path / "fresh.gguf").read_bytes()


SHARD = "model-00002-of-00002.safetensors"


@pytest.mark.parametrize(
    ("name", "damage", "reason"),
    [
        (SHARD, lambda data: data[:-1], "does not hold all of model.norm.weight"),
        (SHARD, lambda data: b"<html>not found</html>", "is not a safetensors file"),
        (SHARD, lambda data: data.replace(b'"BF16"', b'"BOOL"'), "is stored as BOOL"),
        (SHARD, lambda data: data.replace(b"up_proj", b"up_what"), "up_what.weight is not expect"),
        (SHARD, lambda data: data.replace(b"[64, 96]", b"[384,16]"), r"the shape \(384, 16\)"),
        ("tokenizer.json", lambda data: data.replace(b"BPE", b"Unigram"), "tokenizer.json"),
        ("config.json", lambda data: data[:-1] + b', "rope_scaling": {}}', "rope_scaling"),
    ],
)
def test_a_checkpoint_that_would_convert_wrongly_is_refused(
    run, make_checkpoint, name, damage, reason
):
    files = make_checkpoint().files()
    with pytest.raises(SeatrialError, match=reason) as caught:
        run(files | {name: damage(files[name])})
    assert caught.value.problem.code == "INVALID_ARGUMENT"
