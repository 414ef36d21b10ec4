"""Install the package from git, as a wheel, and use it outside the checkout."""

import json
import os
import socket
import subprocess
import sys
import sysconfig
import tempfile
import time
import urllib.request
from pathlib import Path
from shutil import which

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parent.parent


def wait_for(address: str) -> None:
    for _ in range(240):
        try:
            urllib.request.urlopen(address).close()
            return
        except OSError:
            time.sleep(0.25)
    sys.exit(f"{address} never answered")


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    subprocess.run([sys.executable, "-m", "venv", folder / "env"], check=True)
    scripts, (packages,) = folder / "env/bin", (folder / "env/lib").glob("*/site-packages")
    subprocess.run(
        [scripts / "pip", "wheel", "-q", "--no-deps", "-w", folder, f"git+{ROOT.as_uri()}"], check=True
    )
    subprocess.run([scripts / "pip", "install", "-q", "--no-deps", *folder.glob("*.whl")], check=True)
    # Borrow the dependencies. A folder named in a .pth file has its own .pth files ignored, so the checkout stays out.
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    private = os.environ | {"MAPUPDATE_CACHE": str(folder / "cache"), "MAPUPDATE_DATA": str(folder / "data")}

    subprocess.run([scripts / "mapupdate", "detect", "--out", "out"], cwd=folder, env=private, check=True)
    settings = json.loads((folder / "out/town/settings.json").read_text())
    assert Path(settings["scene"]["new"]).is_relative_to(packages.resolve()), "the checkout's files were used"

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [scripts / "mapupdate", "app", "--server.port", str(port), "--server.headless", "true"]
    with subprocess.Popen(command, cwd=folder, env=private) as server:
        try:
            wait_for(f"http://127.0.0.1:{port}/_stcore/health")
            with sync_playwright() as playwright:
                page = playwright.chromium.launch(executable_path=which("chromium")).new_page()
                page.goto(f"http://127.0.0.1:{port}")
                page.locator(".leaflet-tile-loaded").first.wait_for(timeout=120_000)
                page.get_by_text("km").first.wait_for(timeout=120_000)
        finally:
            server.terminate()
print("The wheel detects and serves the app outside the checkout.")
