"""Receipts for the dashboard's forms, so that one which arrives twice is acted on once and answered the same way.

An outcome can quote users' data or set a session's cookie. So it is stored under AES-GCM, with a key that only the
same request gives again, and a deletion has nothing to find in it. The form's random id makes the key unguessable.
"""

import base64
import itertools
import re
import secrets
import zlib
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from evalyard.core.errors import Conflict
from evalyard.core.records import Record, Records
from evalyard.core.schema import digest
from evalyard.core.store import Stale

LIFETIME = timedelta(minutes=15)

_PARTITION = "form-receipts"
# A form's id starts with the time of its page, so that old receipts sort first and are found without a scan.
_FORM_ID = re.compile(r"(?P<shown>[0-9a-f]{10})[0-9a-f]{32}")
_CLOCK_SKEW = timedelta(minutes=1)
_SWEPT_AT_ONCE = 5
_NONCE_BYTES = 12
_SEALED_CHARS = 350_000  # An item takes 400,000 bytes.


class FormReceipt(Record):
    """`outcome` is None while the first request is at work, and empty if its reply was too large to keep."""

    id: str
    expires_at: datetime
    outcome: str | None = None

    KEY = _PARTITION, "{id}"


def new_form_id(now: datetime) -> str:
    return f"{int(now.timestamp()):010x}{secrets.token_hex(16)}"


@dataclass(frozen=True)
class Submission:
    """One form, sent to one address with one set of values."""

    installation: Records
    id: str
    key: bytes = field(repr=False)

    @classmethod
    def of(cls, installation: Records, form_id: str, path: str, body: bytes, now: datetime) -> "Submission | None":
        """None if no page of ours gave out such an id."""
        parts = _FORM_ID.fullmatch(form_id)
        if not parts or int(parts["shown"], 16) > (now + _CLOCK_SKEW).timestamp():
            return None
        return cls(installation, parts["shown"] + digest("id", path, body), bytes.fromhex(digest("key", path, body)))

    @classmethod
    def of_any_edit(cls, installation: Records, *edited: str) -> "Submission":
        """Stands for every form that replaces one stored thing. It is only ever claimed and released."""
        return cls(installation, "0" * 10 + digest("edit", *edited), b"")

    def receipt(self, now: datetime) -> FormReceipt | None:
        found = self.installation.find(FormReceipt, id=self.id)
        return found if found and now < found.expires_at else None

    def claim(self, now: datetime, lifetime: timedelta = LIFETIME) -> FormReceipt | None:
        """None if another request has claimed it."""
        self._sweep(now)
        found = self.installation.stored_or(FormReceipt(id=self.id, expires_at=now))
        if now < found.expires_at:
            return None
        try:
            return self.installation.save(found.changed(expires_at=now + lifetime, outcome=None))
        except Stale:
            return None

    def settle(self, claim: FormReceipt, outcome: bytes, until: datetime) -> None:
        nonce = secrets.token_bytes(_NONCE_BYTES)
        sealed = base64.b64encode(nonce + AESGCM(self.key).encrypt(nonce, zlib.compress(outcome), None)).decode()
        settled = claim.changed(expires_at=until, outcome=sealed if len(sealed) <= _SEALED_CHARS else "")
        self.installation.commit(self.installation.put(settled, inline=True))

    def release(self, claim: FormReceipt) -> None:
        self.installation.commit(self.installation.delete(claim.store_key()))

    def unsealed(self, outcome: str) -> bytes:
        try:
            sealed = base64.b64decode(outcome)
            return zlib.decompress(AESGCM(self.key).decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None))
        except (InvalidTag, ValueError):
            raise Conflict(
                "This form was already sent, and its stored outcome is damaged. Go back to see where it stands."
            ) from None

    def _sweep(self, now: datetime) -> None:
        oldest = itertools.islice(
            self.installation.query(FormReceipt, _PARTITION, batch=_SWEPT_AT_ONCE), _SWEPT_AT_ONCE
        )
        for expired in [one for one in oldest if one.expires_at <= now]:
            try:
                self.installation.commit(self.installation.delete(expired.store_key(), expired.store_version))
            except Stale:  # Another request is sweeping.
                return
