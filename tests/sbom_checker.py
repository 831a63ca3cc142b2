"""Fails unless a file is valid by the schema of CycloneDX 1.6, and has valid package URLs."""

import json
import sys
from pathlib import Path

from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from packageurl import PackageURL

text = Path(sys.argv[1]).read_text(encoding="utf-8")
if error := JsonStrictValidator(SchemaVersion.V1_6).validate_str(text):
    sys.exit(str(error))
for component in json.loads(text)["components"]:
    if "purl" in component:
        PackageURL.from_string(component["purl"])
