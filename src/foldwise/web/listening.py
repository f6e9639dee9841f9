"""Runs an application on a port."""

import ipaddress
import socket
from collections.abc import Callable
from typing import Any

import uvicorn

from foldwise.errors import InputError


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def listen(application: Any, host: str, port: int, announce: Callable[[str], None]) -> None:
    """Until interrupted. `announce` gets the address once connections are accepted."""
    family, shown = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    try:
        bound = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot listen on {shown}:{port} ({error}). Give another --port, or 0 for a free one."
        ) from None
    with bound:
        # Connections inherit it. Without it, each answer on a kept connection waits 40 ms.
        bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        announce(f"http://{shown}:{bound.getsockname()[1]}")
        config = uvicorn.Config(application, log_level="warning", timeout_graceful_shutdown=2)
        uvicorn.Server(config).run([bound])
