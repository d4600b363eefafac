"""A state folder that is read-only, full or damaged."""

import errno
import os

import pytest

import trialbook
from tests.integrations.outages import steps
from tests.ledgers import noise
from trialbook.errors import TrialbookError, VerificationError
from trialbook.record.checkpoints import Checkpoint

pytest_plugins = ["tests.integrations.outages"]
TERMS = {"dataset": "d", "periods_per_year": 252}


@pytest.fixture(params=[errno.EROFS, errno.ENOSPC], ids=["read-only", "full"])
def spoil(request, monkeypatch, tmp_path):
    """A function after which nothing under `tmp_path` can be written. Permissions would not stop root."""

    def refusing(call, writes):
        def refuse(path, *arguments, **options):
            if str(path).startswith(str(tmp_path)) and writes(path, *arguments):
                raise OSError(request.param, os.strerror(request.param), path)
            return call(path, *arguments, **options)

        return refuse

    def spoil():
        monkeypatch.setattr(os, "open", refusing(os.open, lambda _, flags, *mode: flags & (os.O_RDWR | os.O_WRONLY)))
        monkeypatch.setattr(os, "mkdir", refusing(os.mkdir, lambda path, *_: not os.path.exists(path)))

    return spoil


@pytest.mark.parametrize("used_before", [False, True])
def test_reading_and_recording_need_no_writable_folder(api, book, spoil, caplog, cli, used_before):
    api.open()
    if used_before:
        book.search("s")
    spoil()
    with trialbook.connect() as reader:
        reader.search("s").record_many(noise(3).T)
        assert reader.search("s").report().trials.counted == 3
        assert reader.connection.checkpoints.kept().size == api.size()
    assert (cli("searches").code, caplog.text.count("TRIALBOOK_STATE_DIR")) == (0, 1)


def test_a_folder_that_cannot_be_written_still_catches_a_rewritten_log(book, spoil):
    book.search("s", **TERMS)
    checkpoints = book.connection.checkpoints
    checkpoints.path.write_text(Checkpoint(checkpoints.origin, 1, bytes(32)).text() + "\n")
    spoil()
    with trialbook.connect() as reader, pytest.raises(VerificationError, match="does not extend"):
        reader.searches()


def test_a_trial_that_can_go_nowhere_does_not_start_and_the_error_names_the_folder(book, far, line, spoil):
    search = far.search("s", **TERMS)
    line.cut()
    spoil()
    with pytest.raises(TrialbookError, match=r"not recorded.*TRIALBOOK_STATE_DIR") as told, search.trial({"n": 0}):
        pytest.fail("the trial ran")
    assert (str(book.connection.state) in str(told.value), steps(book)) == (True, [])


def test_an_export_that_cannot_be_saved_names_its_file(book, spoil, tmp_path):
    spoil()
    with pytest.raises(TrialbookError, match=r"all\.bundle"):
        book.export(tmp_path / "all.bundle")


@pytest.mark.parametrize("part", ["checkpoints", "verifiers"])
def test_a_truncated_file_is_named_and_trust_starts_anew(book, cli, part):
    book.search("s", **TERMS)
    [file] = (book.connection.state / part).iterdir()
    file.write_bytes(file.read_bytes()[:30])
    refused = cli("searches")
    assert (refused.code, str(file) in refused.err, "trialbook trust" in refused.err) == (1, True, True)
    assert [cli(command).code for command in ("trust", "searches")] == [0, 0]


def test_a_truncated_description_of_a_search_does_not_stop_a_run(book, far, line):
    far.search("s", **TERMS)
    [file] = book.connection.state.glob("outbox/*/*/search.json")
    file.write_bytes(file.read_bytes()[:30])
    line.cut()
    far.search("s", **TERMS).record_many(noise(3).T)
    assert book.sync() == 3
