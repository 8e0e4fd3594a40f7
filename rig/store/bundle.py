"""A sealed archive: files, and a manifest of their hashes whose own hash is the bundle's digest."""

import hashlib
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Literal
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from pydantic import ValidationError

from rig.errors import RigError
from rig.files import move, partial_beside
from rig.schema import Record

MANIFEST = "manifest.json"
MAX_ENTRY_BYTES = 256 << 20
MAX_BYTES = 32 << 30


class _Manifest(Record):
    format: Literal[1] = 1
    files: dict[str, str]


def seal(path: Path, files: Mapping[str, bytes | Path]) -> str:
    """Returns the digest."""
    partial, hashes = partial_beside(path), {}
    try:
        with ZipFile(partial, "w") as archive:
            for name, source in sorted(files.items()):
                content = source.read_bytes() if isinstance(source, Path) else source
                hashes[name] = hashlib.sha256(content).hexdigest()
                archive.writestr(name, content, ZIP_STORED if name.endswith(".wav") else ZIP_DEFLATED)
            manifest = _Manifest(files=hashes).model_dump_json(indent=1).encode()
            archive.writestr(MANIFEST, manifest, ZIP_DEFLATED)
        move(partial, path)
    finally:
        partial.unlink(missing_ok=True)
    return hashlib.sha256(manifest).hexdigest()


@contextmanager
def unseal(path: Path) -> Iterator[tuple[ZipFile, str]]:
    """The archive and its digest, once every entry has been checked. Nothing is extracted."""
    try:
        with ZipFile(path) as archive:
            yield archive, _check(archive, path)
    except (BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
        raise RigError(f"{path} is not a whole bundle: {error}.") from None
    except KeyError as error:
        raise RigError(f"{path} is not a whole bundle: {error.args[0]}.") from None
    except ValidationError as invalid:
        where = ".".join(map(str, invalid.errors()[0]["loc"]))
        raise RigError(
            f"{path} is not a bundle that this rig reads: {where}: {invalid.errors()[0]['msg']}."
        ) from None


def _check(archive: ZipFile, path: Path) -> str:
    sizes, names = [entry.file_size for entry in archive.infolist()], Counter(archive.namelist())
    if max(sizes, default=0) > MAX_ENTRY_BYTES or sum(sizes) > MAX_BYTES:
        raise RigError(
            f"{path} is over the limit of {MAX_ENTRY_BYTES >> 20} MB an entry, "
            f"or {MAX_BYTES >> 30} GB in all."
        )
    for name in names:
        if any(form.anchor or ".." in form.parts for form in (PurePosixPath(name), PureWindowsPath(name))):
            raise RigError(f'{path} has the entry "{name}", which points outside it.')
    manifest = archive.read(MANIFEST)
    sealed = _Manifest.model_validate_json(manifest).files
    found = [f"added: {name}" for name in names if name not in sealed and name != MANIFEST]
    found += [f"there twice: {name}" for name, times in names.items() if times > 1]
    for name, sha256 in sealed.items():
        if name not in names:
            found.append(f"missing: {name}")
        elif hashlib.sha256(archive.read(name)).hexdigest() != sha256:
            found.append(f"altered: {name}")
    if found:
        raise RigError(
            "\n".join([f"{path} has changed since it was sealed. Do not rely on it.", *found[:20]])
        )
    return hashlib.sha256(manifest).hexdigest()
