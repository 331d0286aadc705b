"""Model files with a changed document and a valid checksum."""

import hashlib
import io
import json
import zipfile

CHECKSUM_LENGTH = 64


def edited(content, change):
    """The bytes of a model file after `change` has altered its JSON document in place."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(buffer, "w") as new:
        document = json.loads(old.read("model.json"))
        change(document)
        for name in old.namelist():
            new.writestr(name, json.dumps(document) if name == "model.json" else old.read(name))
        new.comment = b" " * CHECKSUM_LENGTH
    body = buffer.getvalue()[:-CHECKSUM_LENGTH]
    return body + hashlib.sha256(body).hexdigest().encode()
