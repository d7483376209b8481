"""Skip the case study where its data are not at hand, so that no test uses the network."""

import os
from pathlib import Path

import pytest


def pytest_collection_modifyitems(items):
    if not Path(os.environ.get("RNASEQ_TEACH_DATA", "unset"), "p53").is_dir():
        for item in items:
            if item.path.name == "p53.ipynb":
                item.add_marker(
                    pytest.mark.skip("needs p53 in the folder named by RNASEQ_TEACH_DATA")
                )
