import io
import zipfile

import torch


def saved_on(location, value):
    """The checkpoint of another backend, which says where its storages were in a pickled string."""

    def pickled(text):
        return b"X" + len(text).to_bytes(4, "little") + text.encode()

    checkpoint, moved = io.BytesIO(), io.BytesIO()
    torch.save(value, checkpoint)
    with zipfile.ZipFile(checkpoint) as source, zipfile.ZipFile(moved, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(pickled("cpu"), pickled(location)))
    assert pickled(location) in moved.getvalue()
    return moved.getvalue()
