"""Execute every notebook. With --write, store the static figures in them."""

import os
import sys
import tempfile
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient

for path in sorted((Path(__file__).parent.parent / "notebooks").glob("*.ipynb")):
    notebook, started = nbformat.read(path, as_version=4), time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MAPUPDATE_CACHE"] = os.environ["MAPUPDATE_DATA"] = str(Path(folder, "private"))
        options = {
            "record_timing": False,
            "resources": {"metadata": {"path": folder}},
        }
        NotebookClient(notebook, timeout=600, kernel_name="python3", **options).execute()
    print(f"{path.name}: ran in {time.monotonic() - started:.0f} s")
    if "--write" in sys.argv:
        notebook.metadata.pop("widgets", None)
        for cell in notebook.cells:
            if "interactive" in cell.metadata.get("tags", []):
                cell.outputs = []
        nbformat.write(notebook, path)
