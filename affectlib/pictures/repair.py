"""A second try at a JPEG or PNG that Pillow turns down over its metadata or a missing end marker."""

import contextlib
import io
import re
import zlib
from collections.abc import Iterator

from PIL import ImageFile

from .formats import DECODERS, check_pixels
from .jpeg import split_jpeg

MAX_PROFILE_BYTES = 2**26
END_OF_JPEG = b"\xff\xd9"


def _png_chunks(content: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each chunk's kind, and the whole chunk."""
    start = 8
    while start < len(content):
        end = start + 12 + int.from_bytes(content[start : start + 4])
        yield content[start + 4 : start + 8], content[start:end]
        start = end


def repaired_png(content: bytes) -> ImageFile.ImageFile:
    """From the chunks that hold pixels, with the profile and EXIF put back afterwards."""
    kept = [content[:8]]
    metadata = {}
    for kind, chunk in _png_chunks(content):
        body = chunk[8:-4]
        if kind in (b"IHDR", b"PLTE", b"tRNS", b"IDAT"):
            kept.append(chunk)
        elif kind == b"eXIf":
            metadata["exif"] = body
        elif kind == b"iCCP":
            packed = body.partition(b"\0")[2][1:]
            with contextlib.suppress(zlib.error):
                metadata["icc_profile"] = zlib.decompressobj().decompress(packed, MAX_PROFILE_BYTES)
        elif not kind.isalpha() or kind == b"IEND":
            break
    image = DECODERS["PNG"](io.BytesIO(b"".join(kept)))
    image.info.update(metadata)
    return image


def _decides_pixels(segment: bytes) -> bool:
    is_metadata = segment[1] >= 0xE0
    describes_color = re.match(rb"JFIF.{10}|ICC_PROFILE\0..|Adobe.{7}", segment[4:], re.DOTALL)
    return bool(describes_color) or not is_metadata


def _has_every_scan(scans: bytes, components: int) -> bool:
    """Whether a progressive JPEG has begun to send the last bit of all 64 coefficients of each component."""
    finished: set[tuple[int, int]] = set()
    for marker in re.finditer(rb"\xff\xda\0.([\x01-\x04])", scans, re.DOTALL):
        end = marker.end() + 2 * ord(marker[1])
        first, last, bits = scans[end : end + 3]
        if bits % 16 == 0:
            for component in scans[marker.end() : end : 2]:
                finished.update((component, number) for number in range(first, last + 1))
    return len(finished) == 64 * components


def _lacks_only_its_end(header: bytes, scans: bytes) -> bool:
    """No pixel of a whole picture depends on what follows the file, so decode it with two different endings."""
    checksums = set()
    for ending in (b"\x00" * 16, b"\xb6\x6d" * 8):
        image = DECODERS["JPEG"](io.BytesIO(header + scans + ending))
        check_pixels(*image.size)
        if image.info.get("progressive"):  # which shows nothing until it meets the marker
            if not _has_every_scan(scans, len(image.getbands())):
                return False
            image = DECODERS["JPEG"](io.BytesIO(header + scans + ending + END_OF_JPEG))
        checksums.add(zlib.crc32(image.tobytes()))
    return len(checksums) == 1


def repaired_jpeg(content: bytes) -> ImageFile.ImageFile:
    """From the segments that decide the pixels, with EXIF put back afterwards."""
    segments, scans = split_jpeg(content)
    kept = [segment for segment in segments if _decides_pixels(segment)]
    header = content[:2] + b"".join(kept)
    if END_OF_JPEG not in scans and _lacks_only_its_end(header, scans):
        scans += END_OF_JPEG
    image = DECODERS["JPEG"](io.BytesIO(header + scans))
    for segment in segments:
        if segment[4:].startswith(b"Exif\0\0"):
            image.info.setdefault("exif", segment[4:])
    return image


REPAIRS = {"JPEG": repaired_jpeg, "PNG": repaired_png}
