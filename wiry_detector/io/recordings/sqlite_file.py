"""The SQLite files of rosbag2. rosbags refuses one that is cut off."""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path

from wiry_detector.errors import InputError
from wiry_detector.io.recordings.storage import OnWarning, Stored, Topic, add_topic, topic_name


class SqliteFile:
    def __init__(self, path: Path, warn: OnWarning) -> None:
        self._path, self._warn = path, warn
        self._whole = True
        try:
            with closing(self._connect()) as database:
                query = "SELECT id, name, type, serialization_format FROM topics"
                rows = database.execute(query).fetchall()
                counts = self._count(database)
        except sqlite3.Error as error:
            raise InputError(f"is not a rosbag2 database, or too damaged ({error})") from error
        self._names = {key: topic_name(str(name)) for key, name, _, _ in rows}
        self.topics: dict[str, Topic] = {}
        for key, _, kind, encoding in rows:
            add_topic(self.topics, self._names[key], Topic(kind, counts.get(key, 0), encoding))

    def messages(self, topics: Collection[str]) -> Iterator[Stored]:
        keys = [key for key, name in self._names.items() if name in topics]
        # The index of times lies all over the file, so a cut one is read as it was written.
        query = (
            "SELECT topic_id, timestamp, data FROM messages "
            f"WHERE topic_id IN ({', '.join('?' * len(keys))}) "
            f"ORDER BY {'timestamp, id' if self._whole else 'id'}"
        )
        try:
            with closing(self._connect()) as database:
                for key, recorded, data in database.execute(query, keys):
                    yield Stored(self._names[key], recorded, data)
        except sqlite3.DatabaseError:
            self._damaged()

    def _connect(self) -> sqlite3.Connection:
        # Immutable, or SQLite would leave its lock and log files beside the input.
        address = f"{self._path.absolute().as_uri()}?immutable=1"
        # One thread may read ahead, and another close it.
        database = sqlite3.connect(address, uri=True, check_same_thread=False)
        with suppress(sqlite3.Error):
            # This makes it accept a file that is shorter than its header says.
            database.execute("PRAGMA writable_schema = ON")
        return database

    def _count(self, database: sqlite3.Connection) -> dict[int, int]:
        with open(self._path, "rb") as file:
            header = file.read(32)
        page_size, n_pages = (
            int.from_bytes(header[16:18], "big"),
            int.from_bytes(header[28:], "big"),
        )
        if self._path.stat().st_size < n_pages * (65536 if page_size == 1 else page_size):
            self._damaged()
        counts: dict[int, int] = {}
        try:
            for (key,) in database.execute("SELECT topic_id FROM messages"):
                counts[key] = counts.get(key, 0) + 1
        except sqlite3.DatabaseError:
            self._damaged()
        return counts

    def _damaged(self) -> None:
        self._whole = False
        self._warn("is cut off or damaged; sqlite3's `.recover` may save more of it")
