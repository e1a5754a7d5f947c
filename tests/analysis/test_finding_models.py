"""Which models a file has, and what is made of those that are known only in part."""

from textwrap import dedent

import pytest

import rflint
from rflint.results.reports import ModelReport
from tests.scratch import Project

IMPORTS = "import torch\nimport torch.nn.functional as F\nfrom torch import nn\n"
BLOCK = """
class Block(nn.Module):
    def __init__(self, width, kernel=3):
        super().__init__()
        self.conv = nn.Conv1d(width, width, kernel, padding=kernel // 2)
    def forward(self, x):
        return x + self.conv(x)
"""


def reports(*parts: str) -> dict[str, ModelReport]:
    source = IMPORTS + "".join(map(dedent, parts))
    return {shown.report.name: shown.report for shown in rflint.analyze("net.py", source=source, cache=False)}


def messages(*parts: str) -> list[str]:
    run = rflint.check("net.py", source=IMPORTS + "".join(map(dedent, parts)), cache=False)
    assert not run.internal_errors
    return [f"{finding.code} {finding.message}" for finding in run.findings]


def test_unknown_channels_leave_the_geometry_whole() -> None:
    (block,) = reports(BLOCK).values()
    assert (block.receptive_field, block.unknowns) == ((3,), ())


def test_a_block_is_judged_inside_the_model_that_uses_it() -> None:
    assert list(reports(BLOCK, "def net():\n    return nn.Sequential(Block(4), Block(4, 5))\n")) == ["net"]


def test_a_block_with_a_directive_is_also_judged_alone() -> None:
    block = BLOCK.replace("class", "# rflint: min-rf=3\nclass")
    assert list(reports(block, "net = nn.Sequential(Block(4), Block(4))\n")) == ["Block", "net"]


def test_a_model_built_inside_main_is_found() -> None:
    script = "def main():\n    model = Block(4, 7).cuda()\n    model(torch.randn(1, 4, 20))\n"
    assert reports(BLOCK, script)["model"].receptive_field == (7,)


def test_losses_and_dense_stacks_are_not_counted() -> None:
    assert not reports("net = nn.Sequential(nn.Linear(3, 4), nn.ReLU())\n")


def test_a_shortcut_under_an_unknown_condition_keeps_the_field() -> None:
    source = """
    class Unit(nn.Module):
        def __init__(self, cin, cout):
            super().__init__()
            self.conv = nn.Conv2d(cin, cout, 5, padding=2)
            self.project = nn.Conv2d(cin, cout, 1) if cin != cout else None
        def forward(self, x):
            return self.conv(x) + (x if self.project is None else self.project(x))
    """
    assert reports(source)["Unit"].receptive_field == (5, 5)


def test_a_fault_under_an_unknown_condition_is_not_proved() -> None:
    source = """
    class Unit(nn.Module):
        def __init__(self, residual):
            super().__init__()
            self.conv, self.residual = nn.Conv1d(4, 4, 3), residual
        def forward(self, x):
            return x + self.conv(x) if self.residual else self.conv(x)
    """
    assert messages(source) == []
    assert messages(source.replace("self, residual", "self, residual=True"))[0].startswith("RF301")


@pytest.mark.parametrize(("base", "expected"), [(2, []), (4, ["RF201 with depth=2"])])
def test_an_unknown_loop_count_is_tried_at_small_values(base: int, expected: list[str]) -> None:
    source = f"""
    def stack(depth):
        return nn.Sequential(*[nn.Conv1d(4, 4, 3, dilation={base}**i) for i in range(depth)])
    """
    assert [message.partition(",")[0] for message in messages(source)] == expected
    assert reports(source)["stack"].receptive_field in (None, (None,), ())


def test_a_dummy_forward_in_the_constructor_gives_real_sizes() -> None:
    source = """
    # rflint: input=(1, 1, 30)
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.body = nn.Sequential(nn.Conv1d(1, 2, 3), nn.Flatten())
            self.head = nn.Linear(self.body(torch.zeros(1, 1, 28)).shape[1], 10)
        def forward(self, x):
            return self.head(self.body(x))
    """
    (message,) = messages(source)
    assert message.startswith("RF304") and "52" in message and "56" in message


def test_layers_changed_after_construction() -> None:
    script = "net = nn.Sequential(nn.Conv1d(1, 1, 3))\nfor m in net.modules():\n"
    script += "    if isinstance(m, nn.Conv1d):\n        m.dilation = (4,)\n"
    assert reports(script)["net"].receptive_field == (9,)


def test_a_size_that_the_code_insists_on_is_used() -> None:
    source = """
    class Patches(nn.Module):
        def __init__(self):
            super().__init__()
            self.embed = nn.Conv2d(3, 8, 16, 16)
        def forward(self, x):
            assert x.shape[2] == 64 and x.shape[3] == 32
            return self.embed(x)
    """
    assert reports(source)["Patches"].layers[-1].size == (4, 2)


def test_a_branch_on_the_size_is_followed_for_every_size() -> None:
    source = """
    class Net(nn.Module):
        def forward(self, x):
            y = F.interpolate(F.max_pool2d(x, 2), scale_factor=2)
            if y.shape != x.shape:
                y = F.interpolate(y, size=x.shape[2:])
            return x + y
    """
    assert messages(source) == []
    assert messages(source.replace("y.shape != x.shape", "y.shape[2] != x.shape[2]"))[0].startswith("RF301")


def test_lightning_hyperparameters() -> None:
    source = """
    import lightning
    class Net(lightning.LightningModule):
        def __init__(self, kernel=9):
            super().__init__()
            self.save_hyperparameters()
            self.conv = nn.Conv1d(1, 1, self.hparams.kernel)
        def forward(self, x):
            return self.conv(x)
    """
    assert reports(source)["Net"].receptive_field == (9,)


def test_keras_layers_taken_by_name() -> None:
    source = """
    import keras
    def backbone():
        x = keras.Input((None, 1))
        early = keras.layers.ReLU(name="early")(keras.layers.Conv1D(2, 3)(x))
        return keras.Model(x, keras.layers.Conv1D(2, 9)(early))
    def head():
        base = backbone()
        return keras.Model(base.input, keras.layers.Conv1D(1, 3)(base.get_layer("early").output))
    """
    assert reports(source)["head"].receptive_field == (5,)


@pytest.mark.parametrize(
    ("arguments", "files"),
    [
        ("cfg.kernel=7", {}),
        ('cfg=file("c.yaml")', {"c.yaml": "kernel: 7"}),
        ('cfg=file("c.json")', {"c.json": '{"kernel": 7}'}),
        ('cfg=file("c.toml"), cfg.kernel=7', {"c.toml": "kernel = 3"}),
    ],
)
def test_declared_configurations(project: Project, arguments: str, files: dict[str, str]) -> None:
    source = f"{IMPORTS}# rflint: args=({arguments})\ndef net(cfg):\n    return nn.Conv1d(1, 1, cfg.kernel)\n"
    (model,) = project.write({"net.py": source, **files}).models("net.py")
    assert model["receptive_field"] == [7]


def test_one_file_does_not_change_what_the_next_finds(project: Project) -> None:
    files = {
        "shared.py": "from torch import nn\nOPTIONS = {'stride': 1}\n"
        "def conv():\n    return nn.Conv1d(1, 1, 2, **OPTIONS)\n",
        "a.py": "import shared\nshared.OPTIONS['stride'] = 2\nnet = shared.conv()\n",
        "b.py": "import shared\nnet = shared.conv()\n",
    }
    models = project.write(files).models("a.py", "b.py", "--no-cache")
    assert [model["layers"][-1]["stride"] for model in models] == [[2], [1]]


UNET = """
# rflint: input=(1, 1, 2*n)
class Net(nn.Module):
    def forward(self, x):
        return x + F.interpolate(F.max_pool1d(x, 2), scale_factor=2)
"""


@pytest.mark.parametrize(
    "use", ["net = Net()", "def make():\n    return Net()", "Net()(torch.zeros(1, 1, 8))"]
)
def test_a_declared_input_holds_wherever_the_class_is_built(use: str) -> None:
    assert messages(UNET, use) == []


def test_an_example_outside_the_declared_input_is_still_checked() -> None:
    assert messages(UNET, "net = Net()\nnet(torch.zeros(1, 1, 9))")[0].startswith("RF301")


@pytest.mark.parametrize("directive", ["", "# rflint: input=(1, None, 4) min-rf=5"])
def test_a_function_of_tensors_is_a_model(directive: str) -> None:
    source = f"""
    from keras import layers
    {directive}
    def block(filters, x):
        for _ in range(2):
            x = layers.Conv1D(filters, 3, dilation_rate=2)(x)
        return x
    """
    assert reports(source)["block"].receptive_field == (9,)
    assert [message[:5] for message in messages(source)] == ["RF201"]


def test_each_file_depends_on_a_module_that_another_loaded_first(project: Project) -> None:
    model = f"{IMPORTS}import config\nnet = nn.Conv1d(1, 1, 2, stride=config.STRIDE)\n"
    assert project.write({"a.py": model, "b.py": model, "config.py": "STRIDE = 2"}).brief() == []
    assert project.write({"config.py": "STRIDE = 30"}).brief() == ["a.py:5 RF101", "b.py:5 RF101"]


@pytest.mark.parametrize(
    "loop", ["while x.shape[-1] > 4:", "while True:\n                if x.shape[-1] <= 4: break"]
)
def test_a_loop_until_the_map_is_small(loop: str) -> None:
    source = f"""\
    class Net(nn.Module):
        def forward(self, x):
            {loop}
                x = F.max_pool1d(x, 2)
            return x
    """
    assert messages(source) == []
    assert [spot.kind for spot in reports(source)["Net"].unknowns] == ["free-size"]
    assert reports("# rflint: input=(1, 1, 256)\n", source)["Net"].receptive_field == (64,)


def test_tests_are_no_models_but_builders_with_such_a_name_are() -> None:
    source = """
    def test_refusal():
        net = nn.Conv1d(1, 1, 2, stride=3)
    def test_net():
        return nn.Conv1d(1, 1, 3)
    class TestNet(nn.Module):
        def forward(self, x):
            return F.max_pool1d(x, 2)
    """
    assert list(reports(source)) == ["test_net", "TestNet"]


@pytest.mark.parametrize(("base", "expected"), [(2, []), (3, ["RF201 with len(widths)=2"])])
def test_a_required_list_is_tried_at_small_lengths(base: int, expected: list[str]) -> None:
    source = f"""
    def stack(widths):
        return nn.Sequential(*[nn.Conv1d(w, w, 2, dilation={base}**i) for i, w in enumerate(widths)])
    """
    assert [message.partition(",")[0] for message in messages(source)] == expected


@pytest.mark.parametrize(("amounts", "expected"), [("0, dw, 0, dh", []), ("0, dh, 0, dw", ["RF301"])])
def test_swapped_padding_shows_on_input_that_is_not_square(amounts: str, expected: list[str]) -> None:
    source = f"""
    class Net(nn.Module):
        def forward(self, x):
            y = F.interpolate(F.max_pool2d(x, 2), scale_factor=2)
            dh, dw = x.size(2) - y.size(2), x.size(3) - y.size(3)
            return x + F.pad(y, [{amounts}])
    """
    assert [message[:5] for message in messages(source)] == expected


def test_a_made_up_count_is_not_blamed_for_being_small() -> None:
    source = """
    def net(length):
        return nn.Sequential(*[nn.Conv1d(1, 1, 1, dilation=length // 8) for _ in range(length)])
    """
    assert messages(source) == []


@pytest.mark.parametrize(("taps", "expected"), [("1., 1., 0.", []), ("0., 1., 1.", ["RF403"])])
def test_zeros_at_the_end_of_a_literal_kernel_read_nothing(taps: str, expected: list[str]) -> None:
    source = f"""
    # rflint: input=(1, 1, None) causal
    class Filter(nn.Module):
        def forward(self, x):
            return F.conv1d(x, torch.tensor([[[{taps}]]]), padding=1)
    """
    assert [message[:5] for message in messages(source)] == expected
