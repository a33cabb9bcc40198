"""Where data and features are kept, the cache of features, and how a file is replaced safely."""

import errno
import hashlib
import os
import stat
import uuid
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

PathLike = str | os.PathLike[str]


def _folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or user_cache_path("affectlib") / default).expanduser().absolute()


def data_home() -> Path:
    """The folder that holds the research sets: ``AFFECTLIB_DATA``, or the user's cache folder."""
    return _folder("AFFECTLIB_DATA", "data")


def cache_home() -> Path:
    """The folder for everything that can be computed again: ``AFFECTLIB_CACHE``, or the user's cache."""
    return _folder("AFFECTLIB_CACHE", "cache")


def writable_target(path: PathLike) -> Path:
    """The file that writing to `path` changes, through any links. Raises `OSError` if that must not be replaced."""
    target = Path(os.path.realpath(os.path.expanduser(path)))
    if not target.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "Its folder is missing", str(target))
    if not os.access(target.parent, os.W_OK):
        raise PermissionError(errno.EACCES, "Its folder is read-only", str(target))
    if os.path.lexists(target):
        if not target.is_file():
            raise FileExistsError(errno.EEXIST, "It is not a plain file", str(target))
        is_marked_writable = target.stat().st_mode & 0o222  # an administrator has access whatever the mode
        if not (is_marked_writable and os.access(target, os.W_OK)):
            raise PermissionError(errno.EACCES, "The file is read-only", str(target))
    return target


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block ends without an error.

    A link stays, and its target is replaced. An earlier file's mode and group are kept.
    """
    target = writable_target(path)
    scratch = target.with_name(f".{uuid.uuid4().hex}.part")
    earlier = target.stat() if target.exists() else None
    try:
        if earlier:
            scratch.touch(0o600)  # private until it has the earlier file's mode
        yield scratch
        if earlier:
            with suppress(PermissionError, AttributeError):  # not a member of that group, or Windows
                os.chown(scratch, -1, earlier.st_gid)
            with suppress(PermissionError):  # a drive without modes
                scratch.chmod(stat.S_IMODE(earlier.st_mode))
        scratch.replace(target)
    except BaseException:
        scratch.unlink(missing_ok=True)
        raise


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
        with suppress(OSError):
            entry = self._path(key).read_bytes()
            if entry[-4:] == self._checksum(key, entry[:-4]):
                return np.frombuffer(entry[:-4], "<f4")
        return None

    def put(self, key: str, vector: np.ndarray) -> None:
        """Store `vector`. A full or read-only disk costs a warning, not the run."""
        path = self._path(key)
        content = vector.astype("<f4").tobytes()
        # Not `replacing`, whose care for a user's links and modes would slow a run on a GPU.
        scratch = path.with_name(f".{uuid.uuid4().hex}.part")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            scratch.write_bytes(content + self._checksum(key, content))
            scratch.replace(path)
        except OSError as error:
            with suppress(OSError):
                scratch.unlink()
            problem = f"Features are not being cached in {cache_home()}: {error.strerror}."
            warnings.warn(f"{problem} AFFECTLIB_CACHE sets the folder.", stacklevel=1)
