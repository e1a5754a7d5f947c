"""The last line counts every model once: traced fully, in part, or not built."""

from tests.scratch import Project


def closing_line(project: Project, source: str, *options: str) -> str:
    return project.write({"net.py": "from torch import nn\n" + source}).run("check", *options).out


def test_a_class_that_raises_before_its_first_layer_is_not_built(project: Project) -> None:
    source = (
        "class Head(nn.Module):\n"
        "    def __init__(self, anchors=()):\n"
        "        super().__init__()\n"
        "        self.conv = nn.Conv2d(3, len(anchors[0]), 1)\n"
    )
    printed = closing_line(project, source, "--show-unknowns")
    assert "Head was not built" in printed
    assert "IndexError" in printed
    assert "0 models traced fully, 0 in part, 1 not built" in printed


def test_a_builder_that_raises_before_its_first_layer_is_not_built(project: Project) -> None:
    source = "def build(widths=()):\n    first = widths[0]\n    return nn.Conv1d(1, first, 3)\n"
    assert "1 not built" in closing_line(project, source)


def test_a_model_whose_layers_are_all_unknown_is_traced_in_part(project: Project) -> None:
    source = (
        "class Net(nn.Module):\n"
        "    def __init__(self, table):\n"
        "        super().__init__()\n"
        "        self.body = nn.Sequential(*[make() for make in table])\n"
        "    def forward(self, x):\n"
        "        return self.body(x)\n"
    )
    assert "0 models traced fully, 1 in part" in closing_line(project, source)


def test_a_missing_package_is_named(project: Project) -> None:
    printed = closing_line(project, "import absent_zoo\nmodel = absent_zoo.create('small')\n")
    assert "Packages not found: absent_zoo (point --python at" in printed


def test_lone_layers_and_repeats_in_a_loop_are_not_counted(project: Project) -> None:
    source = (
        "pool = nn.MaxPool1d(2)\n"
        "for fold in range(30):\n"
        "    model = nn.Sequential(nn.Conv1d(1, 1 + fold, 3))\n"
    )
    assert "1 model traced fully, 0 in part" in closing_line(project, source)


def test_an_import_of_no_name_is_no_missing_package(project: Project) -> None:
    text = "import importlib, torch\nprint(importlib.import_module(__name__.rpartition('.')[0]))\n"
    assert "Packages not found" not in project.write({"registry.py": text}).run("check").out


def test_a_class_whose_constant_does_not_fit_its_reshape_is_not_built(project: Project) -> None:
    source = (
        "import torch\n"
        "from torch import nn\n"
        "class Windows(nn.Conv2d):\n"
        "    def __init__(self, size=SIZE):\n"
        "        super().__init__(1, 1, 3)\n"
        "        self.mask = torch.zeros(size, size).view(size // 7, 7, size // 7, 7)\n"
    )
    assert "0 models traced fully, 0 in part, 1 not built" in closing_line(
        project, source.replace("SIZE", "30")
    )
    assert "not built" not in closing_line(project, source.replace("SIZE", "28"))
