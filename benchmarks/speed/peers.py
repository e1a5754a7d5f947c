"""The commands of the tools that rflint is timed against."""

from functools import cache
from pathlib import Path

from benchmarks.packages import environment

_PINS = (
    *("torch==2.14.1", "torchvision==0.29.1"),
    *("torchshapeflow==0.7.3", "pyrefly==1.4.1", "pyrefly-torch-stubs==1.4.0"),
)
_RUN_RESNET = "import torch, torchvision; torchvision.models.resnet50()(torch.zeros(1, 3, 224, 224))"


@cache
def programs() -> Path:
    return environment("peers", *_PINS)


@cache
def _torchfix() -> Path:
    return environment("torchfix", "torchfix==0.7.0") / "torchfix"  # apart, as it pins an older libcst


def command(name: str, path: str) -> list[str | Path]:
    if name == "TorchFix":
        return [_torchfix(), "-j", "1", path]
    python = programs() / "python"
    commands: dict[str, list[str | Path]] = {
        "pyrefly": [programs() / "pyrefly", "check", "-j", "1", "--python-interpreter-path", python, path],
        "torchshapeflow": [programs() / "tsf", "check", path],
        "running the model": [python, "-P", "-c", _RUN_RESNET],
    }
    return commands[name]
