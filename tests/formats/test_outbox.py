"""An outbox that release 0.1.0 left is found and sent. Its files are never made again."""

import shutil
from hashlib import sha256
from pathlib import Path


def hashed(text):
    return sha256(text.encode()).hexdigest()[:24]


def test_it_is_sent_in_order(api, book):
    folder = book.connection.state / "outbox" / hashed(f"{api.key} {api.project}") / hashed("sweep")
    shutil.copytree(Path(__file__).parent / "1" / "outbox", folder)
    assert book.sync() == 5
    rows = [(row.key, row.status, row.retracted) for row in book.search("sweep").trials()]
    assert rows == [(f"n={number}", "completed", number == 0) for number in range(4)]
    assert (book.entries().items[-1].kind, list(folder.glob("*.parcel"))) == ("note", [])
