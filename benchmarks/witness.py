"""An independent witness cosigns our checkpoints on loopback: python -m benchmarks.witness COMMAND

COMMAND is `aics-witness`, from the PyPI package of that name, which needs Python 3.12 and so an environment of its own.
"""

import json
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from hashlib import sha256
from pathlib import Path

import httpx

import trialbook
from tests.ledgers import noise
from tests.witnesses import Pair
from trialbook.errors import VerificationError
from trialbook.record.signed_notes import Verifier
from trialbook.server.store import schema
from trialbook.server.store.database import Database
from trialbook.server.store.embedded import postgres
from trialbook.server.witnesses.remote import Remote

ROUNDS = 40


def ask(command: str, config: Path, *arguments: str) -> str:
    return subprocess.check_output([command, *arguments, "--config", config], text=True, stderr=subprocess.DEVNULL)


@contextmanager
def independent(command: str, config: Path, log_key: str) -> Iterator[Remote]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    key = ask(command, config, "init", "--name", "example.com/independent", "--listen", address).strip()
    ask(command, config, "add-log", "--origin", Verifier.parse(log_key).name, "--vkey", log_key)
    with subprocess.Popen([command, "serve", "--config", config], stderr=subprocess.DEVNULL) as process:
        try:
            while not answers(f"http://{address}/healthz"):
                assert process.poll() is None, "the witness did not start"
                time.sleep(0.1)
            yield Remote.parse(f"{key}@http://{address}")
        finally:
            process.terminate()


def answers(url: str) -> bool:
    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False).is_success
    return False


def grow(pair: Pair, remote: Remote) -> None:
    """Batches of every length up to ROUNDS, so that the proofs have many shapes."""
    pair.api.open()
    for batch in range(1, ROUNDS + 1):
        pair.api.record_all(noise(batch, 60, seed=batch), first=batch * ROUNDS)
        pair.deliver()
        assert not pair.metric("fault"), pair.metric("fault")
    pair.api.select()
    latest = f"{remote.url}/{sha256(pair.ledger.project('default').origin.encode()).hexdigest()}/checkpoint"
    bundle = pair.export()
    kept = {"the witness's": httpx.get(latest, trust_env=False).text}
    verified = trialbook.verify(bundle, pair.key, kept, witnesses=[str(remote.key), pair.witness.key])
    sizes = pair.ledger.project("default").cosignatures.first_of_each_size(str(remote.key), verified.checkpoint.size)
    print(f"It cosigned {len(sizes)} sizes up to {verified.checkpoint.size}, and each verifies beside our witness's.")
    print(f"The selection was witnessed by {verified.witnessed[0].witnessed}.")


def main(command: str) -> None:
    with tempfile.TemporaryDirectory() as scratch, postgres.running(Path(scratch) / "postgres") as cluster:
        folder, config = Path(scratch), Path(scratch) / "witness.json"
        with closing(Database(cluster.owner_url)) as owner:
            schema.migrate(owner, postgres.SERVING_ROLE)
        with (
            closing(Pair(folder, (cluster.owner_url, cluster.serving_url))) as pair,
            independent(command, config, pair.api.get("/log-key").text) as remote,
        ):
            pair.start_witness()
            pair.start_ledger([remote, pair.remote])
            grow(pair, remote)
            pair.rewrite(3, b'"attempt":1', b'"attempt":2', cosigned_from=3)
            pair.start_ledger([remote])
            try:
                trialbook.verify(pair.export(), pair.key, witnesses=str(remote.key))
            except VerificationError as error:
                print(f"After a rewrite: {str(error).partition(': ')[2]}")
            else:
                sys.exit("The rewritten log verified.")
            assert pair.metric("fault") == {"refused": 1}
            assert json.loads(ask(command, config, "evidence"))
            print("It refused the rewritten log, and kept the evidence.")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) == 2 else sys.exit(__doc__))
