"""Finding plugins. One that is broken is listed with its reason and spoils nothing else."""

import importlib.metadata
import importlib.util
import inspect
from collections.abc import Iterator
from functools import cache
from typing import Any, Self, TypeVar

import attrs
import pluggy

from fatekit_spec import CONTRACT, KINDS, Extra, Need, OptionError, Plugin, PluginError, unknown
from fatekit_spec.hooks import GROUP, HOOK_NAMES, HOOKSPECS

LOCAL = "local"
"""The package of a class that was registered by hand."""

PluginClass = TypeVar("PluginClass", bound=type[Plugin])


@attrs.frozen
class Entry:
    """A plugin class, and the package that it came from."""

    cls: type[Plugin] = attrs.field()
    package: str = LOCAL
    version: str = ""

    @cls.validator
    def _is_a_plugin(self, _: object, cls: object) -> None:
        if not (isinstance(cls, type) and issubclass(cls, tuple(KINDS.values()))):
            bases = ", ".join(base.__name__ for base in KINDS.values())
            raise PluginError(f"{cls!r} is not a subclass of one of fatekit_spec's {bases}.")
        if not attrs.has(cls):
            raise PluginError(f"{cls.__name__} is not an attrs class. Put @attrs.frozen above it.")
        if fault := _wrong_declaration(cls):
            raise PluginError(f"{cls.__name__} {fault}")

    @property
    def qualified_name(self) -> str:
        return f"{self.package}:{self.cls.name}"

    @property
    def summary(self) -> str:
        return inspect.cleandoc(self.cls.__doc__ or "").partition("\n")[0]

    @property
    def unavailable(self) -> str | None:
        """Why the plugin cannot run here, if it cannot."""
        if self.cls.contract > CONTRACT:
            return (
                f"It was written for contract {self.cls.contract}, and this fatekit has contract "
                f"{CONTRACT}. Upgrade fatekit."
            )
        if inspect.isabstract(self.cls):
            return f"It lacks the method {', '.join(sorted(self.cls.__abstractmethods__))}."
        extra = self.cls.extra
        if extra and not all(map(_is_installed, extra.modules)):
            return f"It needs {', '.join(extra.modules)}. Install with: {extra.install}"
        return None


def _wrong_declaration(cls: type[Any]) -> str | None:
    """Catch the slips that would otherwise break a listing, or fail far from their cause."""
    if "name" in attrs.fields_dict(cls):
        return 'declares name as an option. Leave out its type: name = "my_method"'
    if not isinstance(getattr(cls, "name", None), str):
        return 'has no name. Add a line: name = "my_method"'
    if not isinstance(cls.contract, int):
        return f"must give its contract as a number: contract = {CONTRACT}"
    extra = cls.extra
    if extra is not None and not (isinstance(extra, Extra) and _is_tuple_of(str, extra.modules)):
        return 'must give its extra as Extra(("module",), "pip install module").'
    for name, item in {"citations": str, "requires": Need, "provides": str, "files": str}.items():
        value = getattr(cls, name, ())
        is_computed = hasattr(value, "__get__") and not inspect.isfunction(value)
        if not (is_computed or _is_tuple_of(item, value)):
            return f"must give {name} as a tuple of {item.__name__}; one item needs a comma: (x,)"
    return None


def _is_tuple_of(item: type, value: object) -> bool:
    return isinstance(value, tuple | list) and all(isinstance(x, item) for x in value)


def _is_installed(module: str) -> bool:
    # To look for a submodule would import its package, or raise if that is missing.
    return importlib.util.find_spec(module.partition(".")[0]) is not None


@attrs.frozen
class Failure:
    """Something that a package offers and that could not be registered."""

    package: str
    source: str
    reason: str

    def __str__(self) -> str:
        return f"{self.source} (package {self.package}) did not load: {self.reason}"


@attrs.define
class Registry:
    """The plugins that pipelines can name. `Registry()` is empty."""

    entries: list[Entry] = attrs.field(factory=list)
    failures: list[Failure] = attrs.field(factory=list)

    @classmethod
    def discover(cls) -> Self:
        """Return a registry of every installed plugin."""
        registry = cls()
        for point in importlib.metadata.entry_points(group=GROUP):
            package, version = (point.dist.name, point.dist.version) if point.dist else (LOCAL, "")
            try:
                registry.add_module(point.load(), package, version)
            except (Exception, SystemExit) as error:
                reason = f"{type(error).__name__}: {error}"
                registry.failures.append(Failure(package, point.value, reason))
        return registry

    def add_module(self, module: object, package: str = LOCAL, version: str = "") -> None:
        """Register the classes that the hooks of `module` return."""
        manager = pluggy.PluginManager(GROUP)
        manager.add_hookspecs(HOOKSPECS)  # type: ignore[arg-type]
        source = manager.register(module) or repr(module)
        hooks = manager.get_hookcallers(module)
        reasons = [] if hooks else ["It has no function marked @fatekit_spec.hookimpl."]
        for hook in hooks or ():
            if not hook.has_spec():
                reasons.append(unknown("hook", hook.name, HOOK_NAMES.values()))
                continue
            for cls in (cls for offered in hook() for cls in offered):
                try:
                    self._add(Entry(cls, package, version), hook.name)
                except PluginError as error:
                    reasons.append(str(error))
        self.failures += [Failure(package, source, reason) for reason in reasons]

    def _add(self, entry: Entry, hook_name: str) -> None:
        if hook_name != (right_hook := HOOK_NAMES[entry.cls.kind]):
            raise PluginError(f"{entry.cls.__name__} belongs in {right_hook}, not {hook_name}.")
        if self.matching(entry.cls.kind, entry.qualified_name):
            raise PluginError(f"It has two of kind {entry.cls.kind} named {entry.cls.name!r}.")
        self.entries.append(entry)

    def register(self, cls: PluginClass) -> PluginClass:
        """Add a class with no package, in place of an earlier one of its name. Can decorate."""
        entry = Entry(cls)
        replaced = self.matching(cls.kind, entry.qualified_name)
        self.entries = [*(known for known in self.entries if known not in replaced), entry]
        return cls

    def of_kind(self, kind: str) -> Iterator[Entry]:
        return (entry for entry in self.entries if entry.cls.kind == kind)

    def matching(self, kind: str, name: str) -> list[Entry]:
        return [e for e in self.of_kind(kind) if name in (e.cls.name, e.qualified_name)]

    def called(self, name: str) -> list[Entry]:
        """Return the plugins of any kind called `name`, `kind.name` or `package:name`."""
        kind, _, rest = name.partition(".")
        kinds, wanted = ([kind], rest) if rest and kind in KINDS else (list(KINDS), name)
        if found := [entry for kind in kinds for entry in self.matching(kind, wanted)]:
            return found
        missing = unknown("plugin", name, dict.fromkeys(entry.cls.name for entry in self.entries))
        raise OptionError(" ".join([missing, *map(str, self.failures)]))

    def spelling(self, entry: Entry) -> str:
        """Return the plain name of a plugin, or the qualified one where that is ambiguous."""
        rivals = [e for e in self.matching(entry.cls.kind, entry.cls.name) if e != entry]
        return entry.qualified_name if rivals else entry.cls.name

    def find(self, kind: str, use: str | type[Plugin]) -> Entry:
        """Return the usable plugin with this name, `package:name` or class."""
        if isinstance(use, str):
            entry = self._named(kind, use)
        else:
            entry = next((entry for entry in self.entries if entry.cls is use), None) or Entry(use)
        if entry.cls.kind != kind:
            raise OptionError(f"{entry.cls.name!r} is of kind {entry.cls.kind}, not {kind}.")
        if entry.unavailable:
            raise PluginError(f"The {kind} {entry.cls.name!r} is unavailable. {entry.unavailable}")
        return entry

    def _named(self, kind: str, name: str) -> Entry:
        match self.matching(kind, name):
            case [entry]:
                return entry
            case []:
                missing = unknown(kind, name, map(self.spelling, self.of_kind(kind)))
                raise OptionError(" ".join([missing, *map(str, self.failures)]))
            case rivals:
                packages = " and ".join(entry.package for entry in rivals)
                names = " or ".join(repr(entry.qualified_name) for entry in rivals)
                raise OptionError(f"{packages} each have a {kind} {name!r}. Set use to {names}.")


@cache
def installed() -> Registry:
    """Return the registry that pipelines use unless they are given another."""
    return Registry.discover()


def register(cls: PluginClass) -> PluginClass:
    """Let pipelines in this process name a plugin class. Can decorate."""
    return installed().register(cls)
