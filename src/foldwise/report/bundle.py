"""The chart library as one script. Bundling it is slow, so the result is kept on disk."""

import os
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

from foldwise.errors import InputError
from foldwise.runtime.files import atomic_file

VEGA_LITE = "6.1"


@cache
def chart_script() -> str:
    """Vega, Vega-Lite and Vega-Embed."""
    name = f"vega-lite-{VEGA_LITE}-{version('vl-convert-python')}.js"
    places = [folder / name for folder in cache_folders()]
    for place in places:
        with suppress(OSError, UnicodeDecodeError):
            return place.read_text(encoding="utf-8")

    import vl_convert

    script = vl_convert.javascript_bundle(vl_version=VEGA_LITE)  # type: ignore[call-arg]
    for place in places:
        with suppress(OSError, InputError):
            place.parent.mkdir(parents=True, exist_ok=True)
            with atomic_file(place) as file:
                file.write(script.encode())
            break
    return script


def cache_folders() -> list[Path]:
    """Where Numba keeps the compiled kernels, so that one setting moves every cache."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen)]
    folders = [Path(__file__).with_name("__pycache__")]
    with suppress(RuntimeError):  # The user has no home folder.
        folders.append(Path.home() / ".cache" / "foldwise")
    return folders
