"""A store of float32 vectors on disk that any number of processes can share."""

import contextlib
import hashlib
import uuid
import warnings
import zlib
from pathlib import Path

import numpy as np

from .files import cache_home


class Cache:
    """Vectors by content hash, for one `identity`: a text that names the model and all of its settings.

    Each entry is a file that ends in its own checksum and is renamed into place, so nothing needs a lock, and
    a half-written or damaged entry reads as a miss.
    """

    def __init__(self, identity: str) -> None:
        self.folder = cache_home() / "features" / hashlib.sha256(identity.encode()).hexdigest()[:16]

    def _path(self, key: str) -> Path:
        return Path(f"{self.folder}/{key[:2]}/{key[2:40]}")

    @staticmethod
    def _checksum(key: str, content: bytes) -> bytes:
        return zlib.crc32(content, zlib.crc32(key.encode())).to_bytes(4, "little")

    def get(self, key: str) -> np.ndarray | None:
        with contextlib.suppress(OSError):
            entry = self._path(key).read_bytes()
            if entry[-4:] == self._checksum(key, entry[:-4]):
                return np.frombuffer(entry[:-4], "<f4")
        return None

    def put(self, key: str, vector: np.ndarray) -> None:
        """Store `vector`. A full or read-only disk costs a warning, not the run."""
        path = self._path(key)
        content = vector.astype("<f4").tobytes()
        # Not `files.replacing`, whose care for a user's links and modes would slow a run on a GPU.
        scratch = path.with_name(f".{uuid.uuid4().hex}.part")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            scratch.write_bytes(content + self._checksum(key, content))
            scratch.replace(path)
        except OSError as error:
            with contextlib.suppress(OSError):
                scratch.unlink()
            warnings.warn(f"Features are not being cached in {self.folder}: {error.strerror}", stacklevel=1)
