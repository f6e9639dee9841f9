"""Maps a function over a Dask cluster's workers, each of which holds the shared data.

The data travels as a worker plugin. Scattered data would not do: Dask thins it out to one copy,
which dies with its worker. A plugin stays on every worker, and reaches those that join later.
"""

import asyncio
import threading
import uuid
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from dask.base import tokenize
from distributed import KilledWorker, SchedulerPlugin, WorkerPlugin, as_completed, get_worker

from foldwise.errors import InputError
from foldwise.runtime.threads import thread_limit


class _Parcel(WorkerPlugin):
    def __init__(self, contents: Any) -> None:
        self.contents = contents


class _Sweeper(SchedulerPlugin):
    """Removes the parcels of a client that has left, however it left."""

    name = "foldwise-sweeper"
    idempotent = True

    def __init__(self) -> None:
        self.removals: set[asyncio.Future[Any]] = set()

    def remove_client(self, scheduler: Any, client: str) -> None:
        for name in scheduler.worker_plugins:
            if name.startswith(f"foldwise-{client}-"):
                removal = asyncio.ensure_future(scheduler.unregister_worker_plugin(None, name))
                self.removals.add(removal)  # The event loop holds its tasks only weakly.
                removal.add_done_callback(self.removals.discard)


def _nothing() -> None:
    return None


@dataclass
class _Receipt:
    original: Callable[[], Any] = _nothing  # A weak reference, if the parcel may be wanted again.
    users: int = 0


class _Depot:
    """Knows which parcels the workers hold for one client."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.receipts: dict[str, _Receipt] = {}

    @contextmanager
    def lend(self, client: Any, contents: Any, *, keep: bool) -> Iterator[str]:
        """Have every worker hold `contents`, under the name that is yielded."""
        name = f"foldwise-{client.id}-{tokenize(contents) if keep else uuid.uuid4().hex}"
        with self.lock:
            for receipt in self.receipts.values():
                if receipt.original() is contents:  # It may have been edited since.
                    receipt.original = _nothing
            if name not in self.receipts:
                _deliver(client, name, contents)
            receipt = self.receipts.setdefault(name, _Receipt())
            receipt.users += 1
            if keep:
                with suppress(TypeError):  # A list, for one, has no weak references.
                    receipt.original = weakref.ref(contents)
        try:
            yield name
        finally:
            with self.lock:
                receipt.users -= 1
                self._recall_unwanted(client)

    def _recall_unwanted(self, client: Any) -> None:
        for name, receipt in list(self.receipts.items()):
            if receipt.users == 0 and receipt.original() is None:
                del self.receipts[name]
                with suppress(OSError):  # A worker has died, and its copy with it.
                    client.unregister_worker_plugin(name)


def _deliver(client: Any, name: str, contents: Any) -> None:
    try:
        client.register_plugin(_Parcel(contents), name=name)
    except OSError:  # A worker died meanwhile, and the scheduler has now dropped it.
        client.register_plugin(_Parcel(contents), name=name)


_depots: weakref.WeakKeyDictionary[Any, _Depot] = weakref.WeakKeyDictionary()


@dataclass(frozen=True)
class _Call:
    """Wraps an item, which Dask would otherwise search for tasks and keys."""

    item: Any
    parcels: Sequence[str]

    def __call__(self) -> Any:
        worker = get_worker()
        function, *data = (worker.plugins[name].contents for name in self.parcels)
        with thread_limit(worker.state.nthreads):
            return function(self.item, *data)


def map_workers(
    client: Any,
    function: Callable[..., Any],
    items: Sequence[Any],
    data: Sequence[Any],
    on_done: Callable[[Any, Any], object],
) -> list[Any]:
    """`[function(item, *data) for item in items]`. Dask reruns the items of a worker that dies."""
    client.register_plugin(_Sweeper())
    depot = _depots.setdefault(client, _Depot())
    with ExitStack() as held:
        parcels = [held.enter_context(depot.lend(client, function, keep=False))]
        parcels += [held.enter_context(depot.lend(client, part, keep=True)) for part in data]
        futures = [
            client.submit(_Call(item, parcels), key=f"foldwise-{uuid.uuid4().hex}", pure=False)
            for item in items
        ]
        held.callback(client.cancel, futures)
        positions = {future.key: position for position, future in enumerate(futures)}
        results: list[Any] = [None] * len(items)
        for future in as_completed(futures):
            position = positions[future.key]
            try:
                results[position] = future.result()
            except KilledWorker as error:
                raise InputError(
                    "Every worker that took one of the jobs died, most likely for want of memory. "
                    "Give the workers more memory or fewer threads, and see their logs."
                ) from error
            on_done(items[position], results[position])
        return results
