"""Checks with a filled cache, of unchanged files and after an edit."""

from benchmarks.speed.bench import (
    EFFICIENTNET,
    RESNET,
    TIMM,
    Bench,
    compare,
    comparison_heading,
    fault_in,
    replace,
)


def measure(bench: Bench) -> None:
    folder, timm = bench.libraries, EFFICIENTNET if bench.is_quick else TIMM

    def edit_a_builder() -> None:
        last_width = r"(?s)(def _gen_mnasnet_small\(.*?'ir_r1_k3_s1_e6_c)\d+"
        replace(folder / EFFICIENTNET, last_width, rf"\g<1>{144 + 8 * next(bench.numbers)}")

    def add_a_comment() -> None:
        comment = f"# note {next(bench.numbers)}"  # above the function, so that all its lines move
        replace(folder / "timm/layers/create_conv2d.py", r"\ndef create_conv2d\(", rf"\n{comment}\g<0>")

    comparison_heading()
    for path, title, name, target in ((RESNET, "resnet.py", "pyrefly", 4), (timm, timm, "torchshapeflow", 8)):
        bench.own(folder, "check", path, runs=1)
        own = bench.own(folder, "check", path, runs=9, prints=fault_in(path))
        compare(f"unchanged `{title}`", own, name, bench.peer(folder, name, path), target)
    pyrefly = bench.peer(folder, "pyrefly", timm, 3)
    for what, edit, target in (
        ("an edit to one builder in `efficientnet.py`", edit_a_builder, 3),
        ("a comment is added to `layers/create_conv2d.py`", add_a_comment, 2),
    ):
        own = bench.own(folder, "check", timm, runs=3, before=edit, prints=fault_in(timm))
        compare(f"`{timm}` after {what}", own, "pyrefly", pyrefly, target)
