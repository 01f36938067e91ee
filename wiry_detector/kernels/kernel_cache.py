"""Keeps compiled kernels between runs, each in a file named after all that shaped it.

numba's own cache ignores a folder that it may not write, such as one filled while an image was
built. It keeps a kernel whose constants or helpers have changed in another file, and its index
can be spoilt by two processes that start together.
"""

import functools
import hashlib
import logging
import os
import pickle
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from wiry_detector.errors import InputError
from wiry_detector.util.atomic import replacing

_IMPORT = re.compile(rb"^(?:from (\S+) )?import (\([^)]*|.*)", re.MULTILINE)
_CONFIG: Any = numba.config  # whose names are made while it runs
_COMPILER = (
    sys.implementation.cache_tag,
    numba.__version__,
    np.__version__.partition(".")[0],
    bool(_CONFIG.BOUNDSCHECK),
)

used_folders: set[Path | None] = set()
"""Where this process has loaded or saved kernels. None stands for those that it could not save."""


class KernelCache(NullCache):
    """Reads from the first folder that has the kernel, and writes to the first that allows it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        # Now, since the sources may be replaced before the kernel is first called.
        self._sources = _digest_of_sources(function.__module__)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Not `context.refresh()`, which imports all that only the compiler needs, scipy included.
        rtsys.initialize(context)
        for path in self._paths(signature, context.codegen()):
            try:
                stored = pickle.loads(path.read_bytes())
            except (OSError, EOFError, pickle.UnpicklingError):
                continue
            used_folders.add(path.parent)
            return CompileResult._rebuild(context, *stored)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # addresses that hold only in this process
            return
        for path in self._paths(signature, compiled.codegen):
            try:
                with replacing(path) as temporary:
                    temporary.write_bytes(dumps(compiled._reduce()))
            except (InputError, OSError):
                continue
            used_folders.add(path.parent)
            return
        if None not in used_folders:
            used_folders.add(None)
            logging.getLogger("wiry_detector").warning(
                "No writable folder for compiled kernels, so start-up will be slower. "
                "Set NUMBA_CACHE_DIR to one."
            )

    def _paths(self, signature: Any, codegen: Any) -> list[Path]:
        function, source = self._function, Path(self._function.__code__.co_filename)
        place = function.__module__, function.__code__.co_firstlineno
        enclosed = [dumps(cell.cell_contents) for cell in function.__closure__ or ()]
        key = _COMPILER, codegen.magic_tuple(), self._sources, place, enclosed, signature
        digest = hashlib.sha256(repr(key).encode()).hexdigest()[:24]
        name = f"{source.stem}.{function.__name__}-{digest}.nbc"
        own = Path(_CONFIG.CACHE_DIR or source.with_name("__pycache__"))
        user = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
        # A user with no home would otherwise get a folder named "~".
        return [own / name, user / "wiry_detector" / name] if user.is_absolute() else [own / name]


@functools.cache
def _digest_of_sources(module: str) -> str:
    """Of a module, and of all that it reaches in its own package."""
    digest, reached = hashlib.sha256(), [module]
    for name in reached:
        source, imports = _read(name)
        digest.update(source)
        reached += [one for one in imports if one not in reached]
    return digest.hexdigest()


@functools.cache
def _read(module: str) -> tuple[bytes, list[str]]:
    """A loaded module's source, and the modules of its own package that it imports at the top."""
    source = Path(sys.modules[module].__file__ or "").read_bytes()
    names = []
    for origin, members in _IMPORT.findall(source):
        paths = [b".".join(filter(None, (origin, one))) for one in re.findall(rb"[\w.]+", members)]
        names += [path.decode() for path in (origin, *paths)]
    package = module.partition(".")[0] + "."
    return source, [name for name in names if name.startswith(package) and name in sys.modules]
