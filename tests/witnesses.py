"""A ledger with a witness, both on loopback."""

import time
from contextlib import ExitStack

import psycopg
from prometheus_client.parser import text_string_to_metric_families

from tests.ledgers import Api
from trialbook.record.signed_notes import Verifier
from trialbook.record.tree import leaf_hash
from trialbook.server import service
from trialbook.server.witnesses import couriers
from trialbook.server.witnesses.remote import Remote
from trialbook.witness import service as witness_service


class Pair:
    """Either can be stopped and started again. `now` is the witness's clock, if it is not the real one."""

    def __init__(self, folder, urls):
        self.folder, self.data, self.urls, self.now = folder, folder / "data", urls, None
        self._ledger, self._witness, self._port = ExitStack(), ExitStack(), 0
        self.start_ledger(remotes=[])
        self.key = self.api.get("/verifier-key").text

    def start_witness(self, *keys, name="witness"):
        self.stop_witness()
        keys = list(map(Verifier.parse, keys or [self.key]))
        running = witness_service.running(self.folder / name, keys, port=self._port, clock=self._clock)
        self.witness = self._witness.enter_context(running)
        self._port = int(self.witness.url.rpartition(":")[2])
        self.remote = Remote.parse(f"{self.witness.key}@{self.witness.url}")

    def _clock(self):
        return self.now or time.time()

    def start_ledger(self, remotes=None, **options):
        self.stop_ledger()
        remotes = [self.remote] if remotes is None else remotes
        running = self._ledger.enter_context(
            service.running(self.data, database_url=self.urls[1], witnesses=remotes, **options)
        )
        self.ledger = running.ledger
        self.api = self._ledger.enter_context(Api(running.url, (self.data / "admin.key").read_text().strip()))

    def stop_witness(self):
        self._witness.close()

    def stop_ledger(self):
        self._ledger.close()

    def close(self):
        self.stop_ledger()
        self.stop_witness()

    def deliver(self):
        """Wait for a whole round, however slow the machine."""
        for courier in self.ledger.couriers:
            assert courier.hurry().wait(6 * couriers.ROUND_SECONDS)

    def export(self, name="audit.bundle"):
        self.deliver()
        (self.folder / name).write_bytes(self.api.get("/bundle").raise_for_status().content)
        return self.folder / name

    def rewrite(self, position, old, new, cosigned_from=None):
        """Stop the ledger and change an entry as its database's owner. Cosignatures from a size on may go too."""
        self.stop_ledger()
        with psycopg.connect(self.urls[0]) as owner:
            for table in ("entries", "cosignatures"):
                owner.execute(f"ALTER TABLE {table} DISABLE TRIGGER append_only")
            (data,) = owner.execute("SELECT data FROM entries WHERE position = %s", [position]).fetchone()
            data = data.replace(old, new)
            owner.execute(
                "UPDATE entries SET data = %s, leaf = %s WHERE position = %s", [data, leaf_hash(data), position]
            )
            owner.execute("DELETE FROM cosignatures WHERE size >= %s", [cosigned_from])

    def metric(self, name):
        """Its values for the default project, by reason where it has one."""
        families = text_string_to_metric_families(self.api.get(f"{self.api.url}/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        return {
            sample.labels.get("reason", sample.labels["witness"]): sample.value
            for sample in samples
            if sample.name == f"trialbook_witness_{name}" and sample.labels["project"] == "default"
        }
