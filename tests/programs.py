"""The programs that tests run. `python -m tests.programs [NAME...]` installs the missing ones.

They come from conda-forge into .tools/, without root. Chromium is not there: it comes from
Debian for root, and from Playwright for anyone else.
"""

import asyncio
import os
import shutil
import subprocess
import sys
from pathlib import Path

TOOLS = Path(__file__).parent.parent / ".tools"
CONDA_PACKAGES = {
    "redis-server": "redis-server",
    "prometheus": "prometheus",
    "promtool": "prometheus",
    "docker-compose": "docker-compose",
    "tesseract": "tesseract",
}


def put_tools_on_path():
    folders = [os.environ["PATH"], *map(str, sorted(TOOLS.glob("*/bin")))]
    os.environ["PATH"] = os.pathsep.join(folders)


def chromium():
    """None stands for Playwright's own."""
    return shutil.which("chromium") or shutil.which("google-chrome")


async def install_from_conda_forge(package):
    from rattler import VirtualPackage, install, solve

    records = await solve(["conda-forge"], [package], virtual_packages=VirtualPackage.detect())
    await install(records, TOOLS / package, show_progress=False)


def install_chromium():
    if os.geteuid() == 0 and shutil.which("apt-get"):
        subprocess.run(["apt-get", "update", "-qq"], check=True)
        command = ["apt-get", "install", "-qqy", "--no-install-recommends", "chromium"]
    else:
        command = [sys.executable, "-m", "playwright", "install", "--only-shell", "chromium"]
    subprocess.run(command, check=True, env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"})


def install_missing(programs):
    for program in programs:
        put_tools_on_path()
        if program == "chromium":
            if not chromium():
                install_chromium()
        elif not shutil.which(program):
            print(f"installing {program} into {TOOLS.name}/", flush=True)
            asyncio.run(install_from_conda_forge(CONDA_PACKAGES[program]))


if __name__ == "__main__":
    install_missing(sys.argv[1:] or [*CONDA_PACKAGES, "chromium"])
