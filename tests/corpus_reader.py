"""Reads or rewrites an exported corpus with pyarrow, and prints what it found as JSON."""

import hashlib
import json
import sys
import tarfile
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq


def kind(field: pa.Field) -> str:
    name = str(field.type).split("<")[0].split("[")[0]
    return name + ("?" if field.nullable else "")


def describe(folder: Path) -> dict[str, Any]:
    file = pq.ParquetFile(folder / "skills.parquet")
    table = file.read()
    table.validate(full=True)
    rows = table.drop_columns(["added_at", "updated_at"]).to_pylist()
    with (
        pa.input_stream(folder / "attachments.tar.zst", compression="zstd") as stream,
        tarfile.open(fileobj=stream, mode="r|") as archive,
    ):
        attachments = archive.getnames()
    return {
        "columns": [f"{field.name} {kind(field)}" for field in table.schema],
        "rows": rows,
        "about": json.loads(file.metadata.metadata[b"skillstow"]),
        "attachments": attachments,
        "sha256_of_first_body": hashlib.sha256(rows[0]["body"].encode()).hexdigest(),
    }


def rewrite(folder: Path) -> None:
    """With other bodies, and pyarrow's own compression."""
    table = pq.read_table(folder / "skills.parquet")
    bodies = pa.array(["Rewritten --- so."] * len(table))
    pq.write_table(table.set_column(3, "body", bodies), folder / "skills.parquet")


if __name__ == "__main__":
    function = {"describe": describe, "rewrite": rewrite}[sys.argv[1]]
    print(json.dumps(function(Path(sys.argv[2]))))
