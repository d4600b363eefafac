"""Recording the same trials without trialbook: in MLflow's server, and by a bare COPY."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import httpx
import numpy as np
import psycopg

from benchmarks.bench import Bench, params, returns, seconds

os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true"}


def bare_copy(bench: Bench, trials: int) -> float:
    """Seconds to COPY the series' bytes, durably, into a table with no index, hash or trigger."""
    rows = np.ascontiguousarray(returns(trials).T)
    with psycopg.connect(bench.cluster.owner_url, autocommit=True) as connection:
        connection.execute(
            "CREATE TABLE IF NOT EXISTS bare (data bytea); ALTER TABLE bare ALTER data SET STORAGE EXTERNAL"
        )

        def copy() -> None:
            with connection.cursor().copy("COPY bare FROM STDIN BINARY") as stream:
                stream.set_types(["bytea"])
                for row in rows:
                    stream.write_row([row.data.cast("B")])

        return seconds(copy)


@contextmanager
def mlflow_server(bench: Bench) -> Iterator[Callable[[int], float]]:
    """Yields a function that times recording so many trials: a run, its parameters, its series as an artifact."""
    from mlflow import MlflowClient
    from mlflow.entities import Param

    with psycopg.connect(bench.cluster.owner_url, autocommit=True) as connection:
        connection.execute("CREATE DATABASE mlflow")
    with socket.create_server(("127.0.0.1", 0)) as free:
        url = f"http://127.0.0.1:{(port := free.getsockname()[1])}"
    store = bench.cluster.owner_url.replace("postgresql:", "postgresql+psycopg:").replace("/trialbook?", "/mlflow?")
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    command += ["--backend-store-uri", store, "--artifacts-destination", str(bench.folder / "artifacts")]
    settings = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with (bench.folder / "mlflow.log").open("wb") as log:
        server = subprocess.Popen(
            command, cwd=bench.folder, env=settings, stdout=log, stderr=log, start_new_session=True
        )
    try:
        _wait_for(f"{url}/health")
        client, file = MlflowClient(url), bench.folder / "returns.npy"
        experiment = client.create_experiment("benchmark")

        def record(series: np.ndarray) -> None:
            for chosen, values in zip(params(len(series)), series, strict=True):
                run = client.create_run(experiment).info.run_id
                client.log_batch(run, params=[Param(name, str(value)) for name, value in chosen.items()])
                np.save(file, values)
                client.log_artifact(run, str(file))
                client.set_terminated(run)

        yield lambda trials: seconds(record, returns(trials).T)
    finally:
        os.killpg(server.pid, signal.SIGTERM)
        server.wait()


def _wait_for(url: str) -> None:
    for _ in range(240):
        with suppress(httpx.TransportError):
            if httpx.get(url).is_success:
                return
        time.sleep(0.5)
    raise TimeoutError("MLflow's server did not start.")
