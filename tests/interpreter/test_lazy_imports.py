"""Imported modules run only as far as needed, with the result that a real import would have."""

from pathlib import Path

from tests.interpreter.support import interpret


def test_a_name_is_read_as_it_was_at_that_line(tmp_path: Path) -> None:
    library = "n = 1\nbefore = n\nn = 2\nitems = [1]\ncopied = list(items)\nitems.append(2)\n"
    program = "from library import items, n, before, copied\nresult = [items, n, before, copied]"
    assert interpret(tmp_path, program, library=library) == [[1, 2], 2, 1, [1]]


def test_a_global_that_a_top_level_call_sets(tmp_path: Path) -> None:
    library = "MODE = None\ndef choose(mode):\n    global MODE\n    MODE = mode\nchoose('a')\n"
    assert interpret(tmp_path, "import library\nresult = library.MODE", library=library) == "a"


def test_star_imports_in_a_circle(tmp_path: Path) -> None:
    files = {
        "pack__INIT": "from .first import *\nfrom .second import *",
        "pack__first": "WIDTH = 3",
        "pack__second": "from pack import WIDTH\nDOUBLE = 2 * WIDTH",
    }
    assert interpret(tmp_path, "from pack import WIDTH, DOUBLE\nresult = WIDTH, DOUBLE", **files) == (3, 6)


def test_a_registry_is_filled_from_the_package_that_has_it(tmp_path: Path) -> None:
    files = {
        "pack__INIT": "from .registry import create\nfrom . import zoo",
        "pack__registry": """
            TABLE = {}
            def register(name=None):
                def add(f):
                    TABLE[name or f.__name__] = f
                    return f
                return add
            def create(name): return TABLE[name]()
            """,
        "pack__zoo": """
            from .registry import register
            @register()
            def small(): return 1
            @register("large-v2")
            def other(): return 2
            """,
    }
    assert interpret(
        tmp_path, "import pack\nresult = pack.create('small'), pack.create('large-v2')", **files
    ) == (1, 2)


def test_a_package_that_is_not_installed_takes_the_fallback(tmp_path: Path) -> None:
    program = "try:\n    from absent import size\nexcept ImportError:\n    size = 5\nresult = size"
    assert interpret(tmp_path, program) == 5


def test_a_statement_that_fails_costs_only_its_own_names(tmp_path: Path) -> None:
    assert interpret(tmp_path, "import library\nresult = library.b", library="a = 1 / 0\nb = 2") == 2
