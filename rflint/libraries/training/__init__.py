"""The libraries that run a PyTorch model's training: Lightning, Fabric, accelerate, Ignite and others."""

from __future__ import annotations

from rflint.interpreter.classes import first_argument, functions, nothing
from rflint.interpreter.values import Keywords
from rflint.libraries.training import ignite, launchers, lightning, lightning_cli

_LIGHTNING = lightning.CLASSES | functions({"seed_everything": nothing})
_RANK_ZERO = functions(
    {"rank_zero_only": first_argument, "rank_zero_debug rank_zero_info rank_zero_warn": nothing}
)
_IN_LIGHTNING: dict[str, Keywords] = {
    **dict.fromkeys(("", ".core", ".core.datamodule", ".core.lightning", ".core.module"), _LIGHTNING),
    **dict.fromkeys((".trainer", ".trainer.trainer"), _LIGHTNING),
    **dict.fromkeys((".cli", ".utilities.cli"), lightning_cli.CLASSES),
    **dict.fromkeys((".utilities", ".utilities.distributed", ".utilities.rank_zero"), _RANK_ZERO),
}
_MODULES: dict[str, Keywords] = {
    **{
        package + path: members
        for package in ("lightning.pytorch", "pytorch_lightning")
        for path, members in _IN_LIGHTNING.items()
    },
    "lightning": _LIGHTNING | launchers.FABRIC,
    **dict.fromkeys(("lightning.fabric", "lightning_fabric"), launchers.FABRIC),
    "accelerate": launchers.ACCELERATE,
    "deepspeed": launchers.DEEPSPEED,
    "ignite": {},
    **dict.fromkeys(("ignite.engine", "ignite.engine.engine"), ignite.ENGINE),
    "apex": {},
    "apex.amp": launchers.APEX,
    **dict.fromkeys(("apex.parallel", "apex.parallel.distributed"), launchers.APEX_PARALLEL),
}


def module(name: str) -> Keywords | bool:
    return _MODULES.get(name, False)
