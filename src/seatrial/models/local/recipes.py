"""Which files of the hub make a model: pinned for the embedded one, chosen for any other."""

import re
from pathlib import Path

from msgspec import Struct, structs

from seatrial.models.local.checkpoint import CONFIG, TEMPLATE_FILES, TOKENIZER, parse_config
from seatrial.models.local.download import bytes_lacking
from seatrial.models.local.errors import failure, unconvertible
from seatrial.models.local.hub import Hub, RemoteFile


class Recipe(Struct, frozen=True):
    """GGUF files in their order, or a checkpoint to convert."""

    repo: str
    revision: str
    files: tuple[RemoteFile, ...]

    @property
    def converts(self) -> bool:
        return any(file.name == CONFIG for file in self.files)


READY_MADE = Recipe(
    "ggml-org/SmolLM3-3B-GGUF",
    "4965cb60b150737b68a0408c36aeefb65078f894",
    (
        RemoteFile(
            "SmolLM3-Q4_K_M.gguf",
            1_915_305_312,
            "8334b850b7bd46238c16b0c550df2138f0889bf433809008cc17a8b05761863e",
        ),
    ),
)
ORIGINAL = Recipe(
    "HuggingFaceTB/SmolLM3-3B",
    "a07cc9a04f16550a088caea529712d1d335b0ac1",
    (
        RemoteFile(
            CONFIG, 1_915, "c72b1031274ff4626e434d0019e88e95a767460135db9ee492eb80652b786af1"
        ),
        RemoteFile(
            TOKENIZER,
            17_208_819,
            "7b6a500b662a34eb3f0374db856ba4ad7de4c81040571d78dc0d357238930005",
        ),
        RemoteFile(
            "model-00001-of-00002.safetensors",
            4_966_315_264,
            "e5eed4113a925264c33e3cdf76cd9f547c06a207ef2270914a7274a2bf685ffd",
        ),
        RemoteFile(
            "model-00002-of-00002.safetensors",
            1_183_919_744,
            "6c3ad90646457295723e4da5ee8afac47006e20407b122df5174693dd8d68a43",
        ),
    ),
)

# Four bits are the usual balance of size and quality. Then come larger, and last smaller ones.
QUANTISATIONS = (
    "Q4_K_M", "Q4_K_S", "Q4_0", "IQ4_NL", "IQ4_XS", "MXFP4", "Q5_K_M", "Q5_K_S", "Q5_0", "Q6_K",
    "Q8_0", "Q3_K_L", "Q3_K_M",
)  # fmt: skip
SPLIT = re.compile(r"-\d{5}-of-(\d{5})(?=\.gguf$)", re.IGNORECASE)
# GGUF files that accompany a model and are not one.
COMPANION = re.compile(r"mmproj|imatrix", re.IGNORECASE)
WEIGHTS = re.compile(r"model(-\d+-of-\d+)?\.safetensors")


class Pinned(Struct, frozen=True):
    """A model known by the checksums of its files, so that any revision which has them will do."""

    title: str = "SmolLM3-3B"
    recipes: tuple[Recipe, ...] = (READY_MADE, ORIGINAL)

    def downloaded(self, partial: Path) -> Recipe | None:
        """A recipe that can be finished without the hub."""
        for recipe in self.recipes:
            if all((partial / file.digest).exists() for file in recipe.files):
                return recipe
        return None

    async def choose(self, hub: Hub, partial: Path) -> Recipe:
        """The recipe with the least left to download, among those that the hub serves."""
        objections = []
        for recipe in sorted(self.recipes, key=lambda each: bytes_lacking(each.files, partial)):
            # A mirror may hold only the main branch.
            for revision in (recipe.revision, "main"):
                for file in recipe.files:
                    if objection := await hub.objection(recipe.repo, revision, file):
                        objections.append(f"{recipe.repo} at {revision}, {file.name}: {objection}")
                        break
                else:
                    return structs.replace(recipe, revision=revision)
        raise failure(
            "MODEL_UNAVAILABLE",
            f"the hub does not serve {self.title}",
            details="\n".join(objections),
        )


class Repository(Struct, frozen=True):
    """Whatever model the main branch of `title`, an OWNER/REPO, holds when it is first used."""

    title: str

    def downloaded(self, partial: Path) -> Recipe | None:
        """Only the hub knows which files are needed."""
        return None

    async def choose(self, hub: Hub, partial: Path) -> Recipe:
        files = await hub.files(self.title)
        if chosen := pick_gguf(files):
            return Recipe(self.title, "main", chosen)
        names = {file.name for file in files}
        weights = {name for name in names if WEIGHTS.fullmatch(name)}
        if not weights or not {CONFIG, TOKENIZER} <= names:
            raise unconvertible(f"{self.title} lacks {CONFIG}, {TOKENIZER} or safetensors weights")
        # An architecture that we cannot convert is refused now, and not after gigabytes.
        parse_config(await hub.read(self.title, CONFIG))
        needed = {CONFIG, TOKENIZER, *TEMPLATE_FILES, *weights}
        return Recipe(self.title, "main", tuple(file for file in files if file.name in needed))


def pick_gguf(files: list[RemoteFile]) -> tuple[RemoteFile, ...]:
    """The files of the most suitable quantisation, or else of the smallest. Empty without any."""
    models: dict[str, list[RemoteFile]] = {}
    for file in sorted(files, key=lambda file: file.name):
        if file.name.lower().endswith(".gguf") and not COMPANION.search(file.name):
            models.setdefault(SPLIT.sub(r"-of-\1", file.name), []).append(file)

    def is_whole(parts: list[RemoteFile]) -> bool:
        split = SPLIT.search(parts[0].name)
        return len(parts) == (int(split[1]) if split else 1)

    def rank(parts: list[RemoteFile]) -> tuple[int, int]:
        name = parts[0].name.upper()
        places = (i for i, kind in enumerate(QUANTISATIONS) if re.search(rf"{kind}\b", name))
        return next(places, len(QUANTISATIONS)), sum(part.size for part in parts)

    whole = [parts for parts in models.values() if is_whole(parts)]
    return tuple(min(whole, key=rank)) if whole else ()
