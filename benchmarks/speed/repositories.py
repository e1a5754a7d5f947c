"""Cold checks of whole repositories, scripts and configurations included, against TorchFix."""

from benchmarks.speed import peers
from benchmarks.speed.bench import Bench
from benchmarks.speed.tables import at_least, heading, row


def measure(bench: Bench) -> None:
    assert bench.repositories
    packages = str(
        peers.programs() / "python"
    )  # torchvision is read from there, as from a user's environment
    heading("Cold repository", "CPU s", "MB", "TorchFix's CPU s", "Ratio", "Target")
    own_total = other_total = 0.0
    for folder in sorted(each for each in bench.repositories.iterdir() if each.is_dir()):
        own = bench.cold(folder, "check", "--python", packages, runs=1, prints=r"findings? in [\d,]+ file")
        other = bench.peer(folder, "TorchFix", ".", 1).cpu
        row(folder.name, own.cpu, f"{own.megabytes:.0f}", other, *at_least(other / own.cpu, None))
        own_total, other_total = own_total + own.cpu, other_total + other
    if own_total:
        row("in total", own_total, "", other_total, *at_least(other_total / own_total, 2))
