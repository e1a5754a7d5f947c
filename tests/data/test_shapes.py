"""Each line of `shapes.txt` has that shape in rflint and, where its libraries are installed, in them."""

from __future__ import annotations

import re
import struct
import wave
import zlib
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pytest

from rflint.sizes import Size
from rflint.tracing.samples import options_of
from tests.interpreter.support import interpret

# Each is bound only where a line uses it, since most of the libraries are not in the `test` extra.
NAMES = {
    "np": "import numpy as np",
    "torch": "import torch",
    "nn": "from torch import nn",
    "data": "from torch.utils import data",
    "DataLoader": "from torch.utils.data import DataLoader",
    "itertools": "import itertools",
    "random": "import random",
    "tqdm": "from tqdm import tqdm",
    **{name: f"from PIL import {name}" for name in ("Image", "ImageEnhance", "ImageOps")},
    **{name: f"import {name}" for name in ("cv2", "librosa", "soundfile", "torchvision")},
    "imageio": "import imageio.v2",
    "skimage": "import skimage.color, skimage.io, skimage.transform",
    "hsv_to_rgb": "from matplotlib.colors import hsv_to_rgb",
    "ndimage": "from scipy import ndimage",
    "wavfile": "from scipy.io import wavfile",
    "scipy": "import scipy.fft, scipy.linalg, scipy.signal, scipy.stats",
    "sklearn": "import sklearn.model_selection, sklearn.preprocessing, sklearn.utils",
    "torchaudio": "import torchaudio",
    "T": "import torchvision.transforms as T",
    "TF": "import torchvision.transforms.functional as TF",
    "v2": "from torchvision.transforms import v2",
    "A": "import albumentations as A",
    "ToTensorV2": "from albumentations.pytorch import ToTensorV2",
    "M": "import monai.transforms as M",
    "tio": "import torchio as tio",
    "monai": "import monai.data",
    "volume": "import numpy as np, torch; volume = torch.Tensor(np.load(ARRAY).reshape(2, 12, 15, 20))",
    "first": "first = lambda items: next(iter(items))",
    "n": "import random; n = random.randint(0, 3)",
    "image": "from PIL import Image; image = Image.open(PICTURE).convert('RGB').resize((60, 40))",
    "array": "import numpy as np; array = np.load(ARRAY).reshape(40, 60, 3)",
    "tensor": "import numpy as np, torch; tensor = torch.tensor(np.load(ARRAY).reshape(3, 40, 60)).float()",
    "clip": "import librosa; clip = librosa.load(CLIP)[0][:1000]",
}
LINES = [
    line.split(" ", 1)
    for line in Path(__file__).with_name("shapes.txt").read_text("utf-8").splitlines()
    if line and not line.startswith("#")
]
each_line = pytest.mark.parametrize(("shape", "expression"), LINES, ids=[line[1] for line in LINES])


def program(expression: str, folder: Path) -> str:
    files = {"PICTURE": "picture.png", "ARRAY": "array.npy", "CLIP": "clip.wav"}
    used = set(re.findall(r"(?<![\w.\"])\w+\b(?!=)", expression))
    lines = [f"{name} = {str(folder / file)!r}" for name, file in files.items()]
    return "\n".join(
        [*lines, *(line for name, line in NAMES.items() if name in used), f"result = {expression}"]
    )


@each_line
def test_in_rflint(shape: str, expression: str, tmp_path: Path) -> None:
    options = options_of(interpret(tmp_path, program(expression, tmp_path), ()))
    assert all(hasattr(option, "shape") for option in options), options
    spelled = [
        ",".join("?" if size is None else "*" if type(size) is Size else str(size) for size in option.shape)
        for option in sorted(options, key=lambda option: len(option.shape))
    ]
    assert "|".join(spelled) == shape


@each_line
def test_in_the_library(shape: str, expression: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    import numpy as np

    source = program(expression, tmp_path)
    for package in re.findall(r"(?m)^(?:from|import) (\w+)", source):
        if not find_spec(package):
            pytest.skip(f"{package} is not installed")
    monkeypatch.setenv("NO_ALBUMENTATIONS_UPDATE", "1")
    np.save(tmp_path / "array.npy", np.zeros((40, 60, 3), np.uint8))
    (tmp_path / "picture.png").write_bytes(_png(50, 70))
    with wave.open(str(tmp_path / "clip.wav"), "wb") as clip:
        clip.setparams((1, 2, 8000, 0, "NONE", ""))
        clip.writeframes(bytes(16000))
    scope: dict[str, Any] = {}
    exec(source, scope)
    pattern = re.sub(r"[?*]", r"\\d+", shape)
    assert re.fullmatch(pattern, ",".join(map(str, scope["result"].shape)))


def _png(height: int, width: int) -> bytes:
    """A black picture."""
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0),
        b"IDAT" + zlib.compress(bytes(height * (1 + 3 * width))),
        b"IEND",
    )
    framed = (
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)
