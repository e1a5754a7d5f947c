"""A file's findings and models are the same however, and with whatever else, it is checked."""

from tests.scratch import Project

IMPORTS = "import torch\nimport torch.nn.functional as F\nfrom torch import nn\n"


def test_one_file_does_not_change_what_the_next_finds(project: Project) -> None:
    files = {
        "shared.py": "from torch import nn\nOPTIONS = {'stride': 1}\n"
        "def conv():\n    return nn.Conv1d(1, 1, 2, **OPTIONS)\n",
        "a.py": "import shared\nshared.OPTIONS['stride'] = 2\nnet = shared.conv()\n",
        "b.py": "import shared\nnet = shared.conv()\n",
    }
    models = project.write(files).models("a.py", "b.py", "--no-cache")
    assert [model["layers"][-1]["stride"] for model in models] == [[2], [1]]


def test_each_file_depends_on_a_module_that_another_loaded_first(project: Project) -> None:
    model = f"{IMPORTS}import config\nnet = nn.Conv1d(1, 1, 2, stride=config.STRIDE)\n"
    assert project.write({"a.py": model, "b.py": model, "config.py": "STRIDE = 2"}).brief() == []
    assert project.write({"config.py": "STRIDE = 30"}).brief() == ["a.py:5 RF101", "b.py:5 RF101"]
