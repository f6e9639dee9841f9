"""Optional dependencies."""

from importlib.util import find_spec

from foldwise.errors import InputError


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    for module in modules:
        if find_spec(module) is None:
            raise InputError(
                f"{purpose} needs the package {module}, which is not installed. "
                f'Install it with: pip install "foldwise[{extra}]"'
            )
