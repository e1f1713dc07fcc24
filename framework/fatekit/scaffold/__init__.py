"""A new plugin package, with a small working method of any kind."""

import importlib.util
import re
import tempfile
from pathlib import Path

from fatekit.registry import Registry
from fatekit_spec import OptionError

TEMPLATES = Path(__file__).parent / "templates"


def create_plugin(kind: str, name: str, parent: Path, registry: Registry) -> Path:
    """Write the package to the folder `parent / name`, and return that."""
    if not re.fullmatch(r"[a-z][a-z0-9]*([_-][a-z0-9]+)*", name, re.IGNORECASE):
        raise OptionError(f"Name it with letters, digits, _ and -, as in my_method, not {name!r}.")
    words = re.split("[_-]", name.lower())
    module, folder = "_".join(["fatekit", *words]), parent / name
    if registry.matching(kind, name) or importlib.util.find_spec(module):
        raise OptionError(f"The {kind} {name!r} or the module {module} is installed. Pick another.")
    if folder.exists():
        raise OptionError(f"{folder} exists. Pick another name, or move it away.")

    class_name = "".join(word.title() for word in words)
    names = {
        "fatekit_my_method": module,
        "fatekit-my-method": module.replace("_", "-"),
        "my_method": name,
        "MyMethod": class_name + "Method" * (class_name in ("None", "True", "False", "Literal")),
        "KIND": kind,
    }
    files = {
        "pyproject.toml": "pyproject.toml.txt",
        "README.md": "README.md.txt",
        "tests/test_contract.py": "test_contract.py.txt",
        f"{module}/__init__.py": f"{kind}.py",
    }
    with tempfile.TemporaryDirectory(dir=parent, prefix=".partial-") as scratch:
        for target, template in files.items():
            path = Path(scratch, name, target)
            path.parent.mkdir(parents=True, exist_ok=True)
            text = (TEMPLATES / template).read_text(encoding="utf-8")
            path.write_text(re.sub("|".join(names), lambda found: names[found[0]], text), "utf-8")
        Path(scratch, name, module, "py.typed").touch()
        return Path(scratch, name).rename(folder)
