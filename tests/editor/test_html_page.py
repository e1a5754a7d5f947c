"""`show --output-format html`, as headless Chromium renders it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Browser, Page, sync_playwright

from tests.editor.pictured import RESNET50, TCN, UNET
from tests.editor.support import GRIDDED, RFLINT, program, run, write

Show = Callable[[str], Page]

OUTSIDE_THEIR_PICTURE = """() => [...document.querySelectorAll("svg text, .node")].filter(part => {
    const inner = part.getBoundingClientRect(), outer = part.closest("svg").getBoundingClientRect();
    return inner.left < outer.left - 1 || inner.right > outer.right + 1
        || inner.top < outer.top - 1 || inner.bottom > outer.bottom + 1;
}).map(part => part.textContent)"""


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    executable = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def show(browser: Browser, tmp_path: Path) -> Iterator[Show]:
    page, requests, complaints = browser.new_page(viewport={"width": 1280, "height": 900}), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))

    def shown(source: str) -> Page:
        write(tmp_path, {"net.py": source})
        done = run(tmp_path, RFLINT, "show", "net.py", "--output-format", "html")
        assert done.returncode == 0, done.stderr
        write(tmp_path, {"page.html": done.stdout})
        page.goto((tmp_path / "page.html").as_uri())
        return page

    yield shown
    assert (requests, complaints) == ([(tmp_path / "page.html").as_uri()], [])
    page.close()


@pytest.mark.parametrize(
    ("source", "convolutions", "field"),
    [(TCN, 5, "87"), (UNET, 15, "100"), (RESNET50, 53, "427")],
    ids=["tcn", "unet", "resnet50"],
)
def test_the_whole_model_fits_the_page(show: Show, source: str, convolutions: int, field: str) -> None:
    page = show(source)
    assert page.locator(".node .conv").count() == convolutions
    assert page.locator(".growth .value").all_text_contents()[-1] == field
    assert page.evaluate(OUTSIDE_THEIR_PICTURE) == []
    assert page.locator(".scroll:has(svg)").evaluate("box => box.scrollWidth <= box.clientWidth")


def test_findings_and_the_target_are_marked(show: Show) -> None:
    page = show(UNET)
    assert page.locator(".report b").all_text_contents() == ["RF401", "RF301"]
    assert page.locator("text.name.faulty").all_text_contents() == ["concat"] * 3 + ["head"]
    assert page.locator(".node:has(.halo) .code").all_text_contents() == ["RF301"] * 3 + ["RF401"]
    assert page.locator("text.target").text_content() == "target 128"


def test_of_the_layers_that_a_loop_builds_the_one_at_fault_is_marked(show: Show) -> None:
    page = show(TCN.replace("min-rf=2s", ""))
    assert page.locator("text.name.faulty").all_text_contents() == ["levels.2"]


def test_gridding_shows_as_holes(show: Show) -> None:
    cells = (
        show(GRIDDED).locator(".positions rect").evaluate_all("all => all.map(c => c.getAttribute('class'))")
    )
    assert cells == ["read", "hole"] * 4 + ["read"]


def test_gridding_on_two_axes_shows_as_a_lattice(show: Show) -> None:
    page = show(GRIDDED.replace("1d", "2d"))
    assert page.locator(".positions .hole").count() == 4 + 4
    assert "5 of the field's 9 positions" in page.inner_text(".reads")


def test_an_astronomical_field_gives_a_small_page(show: Show) -> None:
    page = show(TCN.replace("(1, 2, 8, 16, 16)", "[7**i for i in range(60)]"))
    assert page.locator(".growth .value").all_text_contents()[-1] == f"{1 + (7**60 - 1) // 3:.2e}"
    assert page.locator("svg *").count() < 3000
    assert page.evaluate(OUTSIDE_THEIR_PICTURE) == []


def test_a_layer_named_script_stays_text(show: Show) -> None:
    name = "<script>alert(1)</script></title></svg><img src=x>&amp;é"
    page = show(
        "from collections import OrderedDict\nfrom torch import nn\n"
        f"net = nn.Sequential(OrderedDict((n, nn.Conv1d(1, 1, 3)) for n in ['<script>', {name!r}]))\n"
    )
    assert page.locator("script, img").count() == 0
    assert "<script>" in page.locator("text.name").all_text_contents()
    assert name in page.locator("td").all_text_contents()


def test_a_model_that_cannot_be_traced_says_why(show: Show) -> None:
    page = show(TCN.replace("level(x).relu()", "mystery(level(x))"))
    assert "net.py:12" in page.locator(".unknown").first.inner_text()
