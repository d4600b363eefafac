"""The signing key: its file, and the database's record of its public half.

A key is staged under another name, then recorded, then moved into place. After a crash at any point, the key that
the database names is in one of the two files.
"""

import secrets
from pathlib import Path

from trialbook import files
from trialbook.errors import InvalidError, SetupError
from trialbook.record.checkpoints import handover_text
from trialbook.record.signed_notes import Signer, Verifier
from trialbook.server.store.directory import Directory

KEY = "signing.key"
_STAGED = "signing.key.next"


def read(path: Path) -> Signer | None:
    try:
        return Signer.parse(path.read_text(errors="replace"))
    except FileNotFoundError:
        return None
    except (InvalidError, OSError):
        raise SetupError(f"{path} cannot be read as a signing key. Put it back from a backup.") from None


def stage(folder: Path, signer: Signer) -> None:
    files.write(folder / _STAGED, signer.secret() + "\n")


def _settle(folder: Path, verifier: str | None) -> None:
    if (staged := read(folder / _STAGED)) and str(staged.verifier) == verifier:
        (folder / _STAGED).replace(folder / KEY)
        files.sync_folder(folder)


def load(folder: Path, verifier: str | None) -> Signer:
    """The folder's key, which must be the one that the database names."""
    _settle(folder, verifier)
    if not (signer := read(path := folder / KEY)):
        raise SetupError(
            f"The signing key {path} is missing. Put it back from a backup or another API process. "
            "If it is lost for good, run `trialbook rotate-key --lost`."
        )
    if str(signer.verifier) != verifier:
        raise SetupError(f"{path} is a different signing key: this ledger's is {verifier}. Put that one back.")
    return signer


def refuse_stranded(folder: Path) -> None:
    """A key that went on to sign an empty log would contradict every checkpoint that it has signed."""
    if (folder / KEY).exists():
        raise SetupError(
            f"{folder / KEY} belongs to a ledger that this database does not hold. Set TRIALBOOK_DATABASE_URL to "
            "its database, run `trialbook restore`, or start a new ledger in another --data-dir."
        )


def establish(folder: Path, directory: Directory) -> Signer:
    """The ledger's key, made on the first start."""
    with directory.database.exclusive():
        if not directory.current_signer():
            refuse_stranded(folder)
            _replace(folder, directory, f"trialbook/{secrets.token_hex(8)}")
    return load(folder, directory.current_signer())


def rotate(folder: Path, directory: Directory, lost: bool = False) -> list[str]:
    """Replace the key and return every verifier key, oldest first. A lost key cannot vouch for the next."""
    with directory.database.exclusive():
        # One that ran on would sign with the old key, which clients give up once they have seen the new.
        if directory.database.has_company():
            raise SetupError("Another trialbook uses this database. Stop every API process and Dask worker first.")
        _settle(folder, current := directory.current_signer())
        if lost and (folder / KEY).exists():
            raise SetupError(f"{folder / KEY} is there. Rotate without --lost, or move that file away first.")
        # The name stays, since it is a part of each log's origin.
        _replace(folder, directory, Verifier.parse(current or "").name, None if lost else load(folder, current))
    load(folder, directory.current_signer())
    return [verifier for verifier, _ in directory.signers()]


def _replace(folder: Path, directory: Directory, name: str, old: Signer | None = None) -> None:
    stage(folder, new := Signer.generate(name))
    directory.add_signer(str(new.verifier), old.sign(handover_text(new.verifier)) if old else None)
