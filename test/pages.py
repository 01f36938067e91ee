"""Takes commands from the docs, so that what is tested is what users type."""

import re

from test.checkout import ROOT


def commands(page, heading):
    """The lines of shell in the section whose heading starts so."""
    _, section = (ROOT / "docs" / page).read_text().split(f"\n## {heading}")
    blocks = re.findall(r"^```sh\n(.*?)^```", section.split("\n## ")[0], re.MULTILINE | re.DOTALL)
    assert blocks, f"{page} has no commands under {heading}"
    return "".join(blocks).replace("\\\n", "").splitlines()
