"""Hashes of restricted words. Anybody could check a guessed sentence against a plain one.

The key comes from the fixture's own samples. So there is no secret to hand round or lose, and whoever can
make the key could listen to the words anyway.
"""

import hashlib
import hmac

_KEYED = "k"  # starts a hash that has been keyed, and is no hex digit


def key_of(pcm: bytes) -> bytes:
    """It cannot be worked out from the hash of the samples that fixtures.yaml holds."""
    return hashlib.sha256(b"key for restricted words" + pcm).digest()


def is_plain(digest: str) -> bool:
    return bool(digest) and not digest.startswith(_KEYED)


def keyed(digest: str, key: bytes) -> str:
    """It is made from the plain hash, so that one which was stored before the restriction can follow."""
    return _KEYED + hmac.new(key, digest.encode(), "sha256").hexdigest()[:15] if is_plain(digest) else digest
