"""A run folder's files, and safe ways into its SQLite database."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path, PurePath
from urllib.parse import quote

from ...grammar.errors import InputError, suggestion

FORMAT = 2
APPLICATION_ID = int.from_bytes(b"Synt")
DATABASE = "run.sqlite"
LOCK = "writer.lock"
CONFIG = "config.toml"
SUMMARY = "summary.json"
CACHE_KIB = 1024


def address(path: PurePath, mode: str) -> str:
    """Slashes are escaped too, or SQLite would take the server of a Windows UNC path for a host, and refuse it."""
    return f"file:{quote(os.fsencode(path), safe='')}?mode={mode}"


def connect(path: Path | None, mode: str = "rw") -> sqlite3.Connection:
    """With no path, a private database that spills to a temporary file and is gone when closed."""
    uri = address(path.absolute(), mode) if path else ""
    connection = sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False)
    try:
        connection.execute(f"PRAGMA cache_size = -{CACHE_KIB}")
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def _reader(folder: Path) -> sqlite3.Connection:
    """Leaves the folder as it is, and needs no right to write to it."""
    if (folder / f"{DATABASE}-wal").exists():
        return connect(folder / DATABASE, "ro")  # Any other connection would move the log into the database.
    try:
        return connect(folder / DATABASE)  # A read-only one would leave behind the log files that it makes.
    except sqlite3.OperationalError as error:
        if error.sqlite_errorname not in ("SQLITE_READONLY_DIRECTORY", "SQLITE_CANTOPEN"):
            raise
        return connect(folder / DATABASE, "ro&immutable=1")  # It wants a log, and the folder is read-only.


@contextmanager
def explained(folder: Path | None) -> Iterator[None]:
    """Turns SQLite's errors into messages that say what happened to the run."""
    place = folder / DATABASE if folder else "the run's temporary database"
    try:
        yield
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN")):
            raise OSError(f"Can't use {place}: {error}. Is the disk full or read-only?") from error
        raise InputError(f"Can't use {place}: {error}.") from error


def holds_run(folder: Path) -> bool:
    """A run that was killed before its first transaction left an empty database, which is no run."""
    if not (folder / DATABASE).is_file():
        return False
    with explained(folder), closing(_reader(folder)) as connection:
        return bool(connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0])


def refuse_to_overwrite(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. A run needs a folder: choose another --out.")
    if holds_run(folder):
        raise InputError(
            f"{folder} already holds a run. Go on with `syntapse resume {folder}`, or choose another --out."
        )
    for name in (CONFIG, SUMMARY):
        if (folder / name).exists():
            raise InputError(f"A run would overwrite {folder / name}. Choose another --out.")


def open_existing(folder: Path) -> sqlite3.Connection:
    if folder.is_file():
        use = " An exported model works only with `predict`, `export` and `load_model`." * (folder.suffix == ".json")
        raise InputError(f"{folder} is a file, and this needs the folder of a run.{use}")
    if not holds_run(folder):
        if (folder / DATABASE).is_file():
            raise InputError(
                f"{folder} holds no run: its {DATABASE} is empty, as when a run is killed at its very start. "
                f"Start again with `syntapse run CONFIG --out {folder}`."
            )
        inside = sorted(str(each.parent) for each in folder.glob(f"*/{DATABASE}"))
        beside = (each.parent.name for each in folder.parent.glob(f"*/{DATABASE}"))
        hint = f" Name a folder in it, such as {inside[-1]}." if inside else suggestion(folder.name, beside)
        raise InputError(f"{folder} holds no run.{hint or f' Start one with `syntapse run CONFIG --out {folder}`.'}")
    with explained(folder):
        connection = _reader(folder)
        owner, version = connection.execute("SELECT * FROM pragma_application_id, pragma_user_version").fetchone()
    if owner == APPLICATION_ID and version <= FORMAT:
        return connection
    connection.close()
    if owner != APPLICATION_ID:
        raise InputError(f"{folder / DATABASE} is some other program's database.")
    raise InputError(
        f"{folder} holds a run of format {version}, and this Syntapse reads up to format {FORMAT}. "
        "Upgrade Syntapse to open it."
    )


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """The system releases the lock however the process ends, so it is never stale."""
    with explained(folder):
        lock = sqlite3.connect(folder / LOCK, timeout=0, isolation_level=None)
    try:
        with explained(folder):
            try:
                lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorname != "SQLITE_BUSY":
                    raise
                raise InputError(f"Another process is writing to {folder}. Wait for it, or stop it.") from None
        yield
    finally:
        lock.close()


@contextmanager
def writing(folder: Path) -> Iterator[sqlite3.Connection]:
    """A write-ahead log lets others read meanwhile, and its checksums discard a torn transaction.

    Afterwards the database is one file again, unless a reader still has it open.
    """
    with explained(folder):
        connection = connect(folder / DATABASE, "rwc")
    try:
        with explained(folder):
            connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
        yield connection
    finally:
        with suppress(sqlite3.Error):
            connection.executescript(
                "PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE); PRAGMA journal_mode = DELETE"
            )
        connection.close()


def write_whole(path: Path, text: str) -> None:
    """A reader sees the old file or the new one, never a part."""
    partial = path.with_name(f".{path.name}.partial")
    partial.write_text(text, encoding="utf-8")
    os.replace(partial, path)
