"""`openai` loads hundreds of typed models that we never use. These wait until someone does."""

import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from types import ModuleType


def defer_openai_types() -> None:
    """Call before `openai` is first imported. Its types still work for a Func that wants them."""
    if {"openai", "openai.types"} & sys.modules.keys() or not (openai := find_spec("openai")):
        return
    types = _deferred("openai.types", openai.submodule_search_locations)
    if types and (responses := _deferred("openai.types.responses", list(types.__path__))):
        vars(types)["responses"] = responses


def _deferred(name: str, path: list[str] | None) -> ModuleType | None:
    """A package whose modules can be imported one by one. It runs when a name is asked of it."""
    spec = PathFinder.find_spec(name, path)
    if not spec or not (loader := spec.loader):
        return None
    package = sys.modules[name] = module_from_spec(spec)

    def load(attribute: str) -> object:
        if vars(package).pop("__getattr__", None):
            loader.exec_module(package)
        return getattr(package, attribute)

    vars(package)["__getattr__"] = load
    return package
