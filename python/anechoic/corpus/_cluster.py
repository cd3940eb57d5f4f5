"""Everything that touches Ray: starting or joining a cluster, and spreading work over it."""

import logging
import os
import pickle
import socket
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar
from unittest.mock import patch

from anechoic import Error

Item = TypeVar("Item")
Result = TypeVar("Result")

_LARGEST_BATCH = 64
# A batch that has lost its worker this often is given up.
_ATTEMPTS = 3
# Ray Data's input is a few short blocks, so there is no call for the default third of the memory.
_OBJECT_STORE_BYTES = 1 << 30
_PATIENCE_SECONDS = 20
_QUIET: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}


@contextmanager
def loopback_only() -> Iterator[None]:
    """Nodes that are started inside this block listen on loopback alone, and contact nothing else."""
    from ray._private import ray_constants, services

    environment = {"RAY_USAGE_STATS_ENABLED": "0", ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0"}
    # Even with the dashboard and usage reporting off, the API server asks the clouds' metadata addresses where it
    # runs. Ray has no setting for that, and Ray Data does not need the server.
    with (
        patch.dict(os.environ, environment),
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        patch.object(services, "start_api_server", return_value=("", None)),
    ):
        yield


@contextmanager
def connected(address: str | None, cores: int | None) -> Iterator[None]:
    """Uses the process's connection if it has one, or else the cluster at `address`, or else a new local one."""
    import ray

    if ray.is_initialized():
        if address:
            raise Error("this process is connected to Ray already, so leave the address out")
        yield
        return
    address = address or os.environ.get("RAY_ADDRESS") or "local"
    try:
        # Ray would log the command line, whose URLs may hold credentials.
        with patch("ray._private.utils.get_entrypoint_name", return_value="anechoic-corpus"):
            if address == "local":
                _start(cores)
            else:
                _join(address)
        yield
    finally:
        ray.shutdown()


def _start(cores: int | None) -> None:
    import ray

    with loopback_only():
        ray.init(
            "local",
            num_cpus=cores,
            num_gpus=0,
            resources={"TPU": 0},  # A node that finds a TPU asks a metadata address about it.
            object_store_memory=_OBJECT_STORE_BYTES,
            include_dashboard=False,
            **_QUIET,
        )


def _join(address: str) -> None:
    import ray

    host, _, port = address.removeprefix("ray://").rpartition(":")
    try:
        if port.isdigit():  # Ray would try a mistyped address for many minutes.
            socket.create_connection((host.strip("[]"), int(port)), timeout=_PATIENCE_SECONDS).close()
        ray.init(address, **_QUIET)
    except (OSError, OverflowError, ValueError, ray.exceptions.RayError) as error:
        raise Error(f"cannot join the Ray cluster at {address}: {error}") from None


def call(function: Callable[[], Result]) -> Result:
    """Runs `function` on some worker."""
    import ray

    try:
        return ray.get(ray.remote(lambda: function()).remote())
    except ray.exceptions.RayError as error:
        raise Error(f"a worker cannot run anechoic[ray], which every node needs: {_last_line(error)}") from None


def _last_line(error: Exception) -> str:
    return str(error).strip().rpartition("\n")[2]


def batches(count: int, cores: int) -> Iterator[range]:
    """Large batches hide the cost of a task. They shrink towards the end, so that all cores finish together."""
    start = 0
    while start < count:
        size = max(1, min(_LARGEST_BATCH, (count - start) // (2 * cores)))
        yield range(start, start + size)
        start += size


def spread(work: Callable[[list[Item]], list[Result]], items: Sequence[Item]) -> Iterator[tuple[int, Result]]:
    """Yields the index and result of each item once, in any order, but for items that keep killing their worker."""
    import ray

    cores = max(1, int(ray.cluster_resources().get("CPU", 0)))
    missing = set(range(len(items)))
    # The second round takes the items of lost batches singly, so that one of them cannot cost the others their result.
    for groups in (lambda: batches(len(items), cores), lambda: ([index] for index in sorted(missing))):
        if not missing:
            return
        tasks = [{"task": pickle.dumps((list(group), [items[index] for index in group]))} for group in groups()]
        for index, result in _map(work, tasks):
            if index in missing:
                missing.remove(index)
                yield index, result


def _map(work: Callable[[list[Item]], list[Result]], tasks: list[dict[str, bytes]]) -> Iterator[tuple[int, Result]]:
    import ray.data
    from ray.experimental.internal_kv import _internal_kv_del, _internal_kv_put

    run, attempts = f"anechoic/{uuid.uuid4()}/", _ATTEMPTS

    def restore(row: dict[str, bytes]) -> dict[str, bytes]:
        indices, items = pickle.loads(row["task"])
        # Ray Data repeats a task for ever if it kills its worker, so each attempt uses up a key on the cluster.
        keys = (f"{run}{indices[0]}/{attempt}" for attempt in range(attempts))
        is_given_up = all(_internal_kv_put(key, "", overwrite=False) for key in keys)
        return {"results": pickle.dumps([] if is_given_up else list(zip(indices, work(items), strict=True)))}

    dataset = ray.data.from_items(tasks, override_num_blocks=len(tasks))
    context = dataset.context
    context.execution_no_progress_timeout_s = -1  # a batch of long recordings takes hours
    context.enable_progress_bars = context.print_on_execution_start = False
    logger = logging.getLogger("ray.data")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        done = dataset.map(restore, num_cpus=1)
        for block in done.iter_batches(batch_size=None, prefetch_batches=0):
            for results in block["results"]:
                yield from pickle.loads(results)
        _internal_kv_del(run, del_by_prefix=True)
    except ray.exceptions.RayError as error:
        raise Error(f"the cluster failed ({_last_line(error)}); run again to resume") from None
    finally:
        logger.setLevel(level)
