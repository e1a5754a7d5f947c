"""Habits of PyTorch code. Fields and leaks are compared with the gradients of the running model."""

from pathlib import Path
from typing import Any

import pytest

import rflint
from tests.analysis.test_user_habits import DOWN_UP, IMPORTS, SMALL, net
from tests.rules.support import TORCH, check, marks_of, take_marks

LAYERS = "self.wide, self.point = nn.Conv1d(4, 4, 3, padding=1), nn.Conv1d(4, 4, 1)"
START = "y, wide, w = self.point(x), self.wide(x), self.wide.weight\n"


@pytest.mark.parametrize(
    "body",
    [
        "z = y; z += wide; return y",
        "z = y[:, :2]; z += wide[:, :2]; return y",
        "z = y[:, 0]; z += wide[:, 0]; return y",
        "z = y[:, :2]; y += wide; return z",
        "a, b = y[:, :2], y[:, 2:]; a += wide[:, :2]; return b",
        "z = y.transpose(1, 2); z += wide.transpose(1, 2); return y",
        "z = y.transpose(1, 2).contiguous(); z += wide.transpose(1, 2); return y",
        "z = y.view(1, 2, 2, 32); z += wide.view(1, 2, 2, 32); return y",
        "z = F.pad(y, (0, 0)); z += wide; return y",
        "z = y[:, [0, 1]]; z += wide[:, :2]; return y",
        "z = y.mT; z += wide.mT; return y",
        "z = y.repeat(1, 1, 1); z += wide; return y",
        "return F.conv1d(x, 2 * F.pad(w, (2, 0)).flip(-1), padding=2)",
        "k = torch.zeros(4, 4, 5); k[..., :3] = w; return F.conv1d(x, k, padding=2)",
        "y[..., :-1].add_(x[..., 1:]); return y",
        "z = torch.zeros_like(x); z.narrow(2, 0, 31).copy_(x[..., 1:]); return z",
        "return self.wide(x[..., list(range(0, 32, 2))])",
        "return self.wide(x[:, [3, 1, 0, 2]])",
        "return F.conv1d(x, F.pad(w, (0, 2)), padding=2)",
        "return F.conv1d(x, F.pad(w, (2, 0)), padding='same')",
        "return F.conv1d(x, torch.cat([w, torch.zeros(4, 4, 2)], -1), padding=4, dilation=2)",
        "return F.conv1d(x, F.pad(w, (0, 2)) + F.pad(w, (2, 0)), padding=2)",
        "return F.pad(x, (4, 0)).unfold(2, 5, 1).mean(-1)",
        "return F.pad(x, (2, 2)).unfold(2, 5, 1)[..., 0]",
        "return self.wide(x.unfold(2, 4, 2).mean(-1))",
        "return F.unfold(x[..., None], (3, 1), dilation=2, padding=(2, 0)).sum(1, keepdim=True)",
        "return x.diff(prepend=x[..., :1])",
        "return x.diff(append=x[..., -1:])",
    ],
)
def test_field_and_leak(body: str) -> None:
    torch = pytest.importorskip("torch")
    source = TORCH + net(LAYERS, START + body, "input=(1, 4, 32) causal")
    scope: dict[str, Any] = {}
    exec(source, scope)
    x = torch.rand(1, 4, 32, requires_grad=True)
    y = scope["Net"]()(x)
    y[..., 8].sum().backward()
    read = x.grad.nonzero()[:, 2].tolist()
    (model,) = rflint.analyze("net.py", source=source, cache=False)
    assert model.report.receptive_field == (max(read) - min(read) + 1,)
    leaks = max(read) >= 9 * round(32 / y.shape[-1])
    assert [finding.code for finding in model.findings] == ["RF403"] * leaks


@pytest.mark.parametrize(
    "body", ["z = x[..., [5, 1, 7, 2]]", "z = x[..., :4] + 0; z.index_add_(2, torch.arange(4), x[..., 4:8])"]
)
def test_uneven_positions_leave_the_field_unknown(body: str) -> None:
    source = IMPORTS + net(LAYERS, f"{body}\nreturn self.wide(z)", "input=(1, 4, 32)")
    (model,) = rflint.analyze("net.py", source=source, cache=False)
    assert model.report.layers[-1].size == (4,)
    assert model.report.receptive_field is None


def gridded(setup: str, rates: str) -> str:
    return f"{setup}\nmodel = nn.Sequential(*[nn.Conv1d(1, 1, 3, dilation=d) for d in {rates}])  # RF201"


HABITS = {
    "numpy guard": net(
        DOWN_UP, "np.testing.assert_equal([n % 2 for n in x.shape[2:]], 0)\nreturn x + self.body(x)"
    ),
    "weak torch guard": net(
        DOWN_UP, "torch.testing.assert_close(x.size(2) % 2, 0)\nreturn x + self.body(x)  # RF301"
    ),
    "rounding up by bits": net(
        DOWN_UP, "x = F.pad(x, (0, (x.size(3) - 1 | 3) + 1 - x.size(3)))\nreturn x + self.body(x)  # RF301"
    ),
    "written into a buffer": net(
        DOWN_UP, "y = torch.empty_like(x)\ny[:, :3] = self.body(x)  # RF301\nreturn y"
    ),
    "length of the input": net(
        DOWN_UP, "y = torch.zeros(len(x), *x.shape[1:]) + x\nreturn y + self.body(y)  # RF301"
    ),
    "list of maps": net(DOWN_UP, "low, high = x\nreturn low, high + self.body(high)  # RF301"),
    "maps of unrelated sizes": net(DOWN_UP, "return x[0] + self.body(x[1])"),
    "view from another arm": net(
        DOWN_UP, "if x.sum() > 0:\n    z = x[:, :1]\nelse:\n    x += self.body[0](x).mean()\nreturn x"
    ),
    "forward by name": SMALL + "Net().forward(torch.rand(1, 1, 8, 8))",
    "thop": SMALL + "import thop\nthop.profile(Net(), inputs=(torch.rand(1, 1, 8, 8),))",
    "ptflops": SMALL + "import ptflops\nptflops.get_model_complexity_info(Net(), (1, 8, 8))",
    "Lightning example": net(
        "self.conv = nn.Conv1d(1, 1, 9)  # RF303\nself.example_input_array = torch.rand(1, 1, 8)",
        "return self.conv(x)",
    ),
    "repeated Sequential": "model = nn.Sequential(nn.Conv1d(1, 1, 3, dilation=2)) * 2  # RF201",
    "eval": gridded("", "eval('[2] + [4] * 2')"),
    "JSON": gridded("import json", """json.loads('{"d": [2, 4]}')["d"]"""),
    "YAML": gridded("import yaml", "yaml.safe_load('d: [2, 4]')['d']"),
    "OmegaConf": gridded("from omegaconf import OmegaConf", "OmegaConf.create({'a': {'d': [2, 4]}}).a.d"),
    "OmegaConf reference": "import omegaconf\nc = omegaconf.OmegaConf.create({'k': '${s}', 's': 3})\n"
    "model = nn.Conv1d(1, 1, c.k, c.s)",
    "Pydantic": gridded(
        "import pydantic\nclass C(pydantic.BaseModel):\n    a: int = 1\n    b: int = pydantic.Field(4)",
        "(C(a=2).a, C().b)",
    ),
    "EasyDict": gridded(
        "from easydict import EasyDict\nc = EasyDict(a={})\nc.a.d = [2, 4]", "getattr(c, 'd', c['a'].d)"
    ),
}


@pytest.mark.parametrize("habit", HABITS)
def test_findings(habit: str, tmp_path: Path) -> None:
    (tmp_path / "net.py").write_text(IMPORTS + HABITS[habit] + "\n")
    expected = take_marks(tmp_path)
    assert marks_of(check(tmp_path)) == expected
