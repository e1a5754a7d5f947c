"""Checks with an empty cache, against TorchFix."""

from benchmarks.speed.bench import (
    EFFICIENTNET,
    RESNET,
    TIMM,
    TORCHVISION,
    Bench,
    compare,
    comparison_heading,
    fault_in,
)

# Each with its title, the runs of rflint and of TorchFix, and the ratio to reach.
_PATHS = {
    RESNET: ("resnet.py", 9, 5, 2),
    EFFICIENTNET: ("efficientnet.py", 3, 3, 2),
    TORCHVISION: (TORCHVISION, 3, 1, 10),
    TIMM: (TIMM, 1, 1, 6),
}


def measure(bench: Bench) -> None:
    comparison_heading()
    for path, (title, runs, peer_runs, target) in _PATHS.items():
        if path == TIMM and bench.is_quick:
            continue
        own = bench.cold(bench.libraries, "check", path, runs=runs, prints=fault_in(path))
        compare(
            f"cold `{title}`",
            own,
            "TorchFix",
            bench.peer(bench.libraries, "TorchFix", path, peer_runs),
            target,
        )
        if path == RESNET:
            name = "running the model"
            compare(f"cold `{title}`", own, name, bench.peer(bench.libraries, name, path, 3), None)
