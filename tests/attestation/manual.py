"""The examples of docs/attestation.md, as they stand there."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/attestation.md"
MODELS, VIEWS, MCP = re.findall(r"^```python\n(.*?)^```", PAGE.read_text(), re.S | re.M)
