"""A patient's stored name: a keyed hash of issuer and id."""

import hmac
import json
import re

from core.classes import squeeze

_PLACEHOLDER = re.compile(
    r"|0{2,}|x+|nan?|none|null|unknown|unk|missing|noid|notavailable|removed|redacted|default"
    r"|dummy|test|patient(id)?|id|anon|anonymous|anonymi[sz]ed|deidentified"
)
_STORED = re.compile(r"p-[0-9a-f]{32}")


def patient_key(secret: bytes, issuer: str, identifier: str, *, zero_is_id: bool) -> str | None:
    """None for a blank or placeholder id. A key from an export stays as it is.

    Tables often count patients from 0, while in a DICOM a 0 stands for a removed id.
    """
    identifier = re.sub(r"^(\d+)[.,]0+$", r"\1", identifier.strip())  # 17.0, from a spreadsheet.
    if _STORED.fullmatch(identifier):
        return identifier
    if _PLACEHOLDER.fullmatch(squeeze(identifier)) or (identifier == "0" and not zero_is_id):
        return None
    message = json.dumps([issuer.casefold(), identifier.casefold().lstrip("0")])
    return "p-" + hmac.new(secret, message.encode(), "sha256").hexdigest()[:32]
