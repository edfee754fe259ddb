"""Looking for a secret, in forms chosen apart from the redactor's own."""

import base64
import json
from pathlib import Path
from urllib.parse import quote, quote_plus


def holds(data, secret):
    data, raw = data if isinstance(data, bytes) else data.encode(), secret.encode()
    forms = [
        text.encode()
        for text in (secret, quote(secret, safe=""), quote_plus(secret), json.dumps(secret)[1:-1])
    ]
    forms += [raw.hex().encode(), secret.encode("utf-16-le")]
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        forms += [encode(b"x" * shift + raw)[4:-4] for shift in range(3)]
    return any(form in data for form in forms)


def found_in(folder, secret):
    return [path for path in Path(folder).rglob("*") if path.is_file() and holds(_content(path), secret)]


def _content(path):
    data = path.read_bytes()
    if data[:4] != b"PAR1":
        return data
    import pyarrow.parquet as pq

    return data + repr(pq.read_table(path).to_pylist()).encode()
