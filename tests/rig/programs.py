"""The programs that tests run. `python -m tests.rig.programs [NAME...]` installs the missing ones.

Each goes into a folder of its own under .tools/, without root. Only Chromium is installed for
the whole system: by apt for root, and by Playwright for anyone else.
"""

import asyncio
import os
import re
import shutil
import ssl
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

ROOT = Path(__file__).parents[2]
TOOLS = ROOT / ".tools"
KAFKA_VERSION = re.search(r"apache/kafka:([\d.]+)", (ROOT / "docker-compose.yml").read_text())[1]
JARS = {
    "kafka": TOOLS / f"kafka-{KAFKA_VERSION}",
    "connect": TOOLS / f"connect-{KAFKA_VERSION}",
    "registry": TOOLS / "registry",
}
_OLDEST_JAVA = 17


def put_tools_on_path():
    folders = [*map(str, sorted(TOOLS.glob("*/.path"))), os.environ["PATH"]]
    os.environ["PATH"] = os.pathsep.join(folders)


def chromium():
    """None stands for Playwright's own."""
    return shutil.which("chromium") or shutil.which("google-chrome")


def _expose(program, target):
    """A package brings many programs. Only the one asked for goes on PATH."""
    link = TOOLS / program / ".path" / program
    link.parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(target)


def _from_conda_forge(package, program, own_name=None):
    from rattler import VirtualPackage, install, solve

    async def fetch():
        records = await solve(["conda-forge"], [package], virtual_packages=VirtualPackage.detect())
        await install(records, TOOLS / program, show_progress=False)

    asyncio.run(fetch())
    _expose(program, TOOLS / program / "bin" / (own_name or program))


def _promtool(program):
    """conda-forge has none. apt's package is only unpacked, with lists of our own: no root."""
    if not shutil.which("apt-get"):
        sys.exit("promtool comes with Prometheus (https://prometheus.io/download): put it on PATH")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "partial").mkdir()
        own = ["-o", f"Dir::State::Lists={folder}", "-o", f"Dir::Cache={folder}"]
        apt = partial(subprocess.run, cwd=folder, capture_output=True)
        apt(["apt-get", *own, "update"], check=True)
        # Newer releases have a package for it alone.
        if apt(["apt-get", *own, "download", "promtool"]).returncode:
            apt(["apt-get", *own, "download", "prometheus"], check=True)
        apt(["dpkg-deb", "--extract", *Path(folder).glob("*.deb"), TOOLS / program], check=True)
    _expose(program, TOOLS / program / "usr/bin/promtool")


def _chromium(program):
    if os.geteuid() or not shutil.which("apt-get"):
        command = [sys.executable, "-m", "playwright", "install", "--only-shell", "chromium"]
        subprocess.run(command, check=True)
        return
    env = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    for command in ("update -qq", "install -qqy --no-install-recommends chromium"):
        subprocess.run(["apt-get", *command.split()], check=True, env=env)
    _expose(program, "/usr/bin/chromium")


def _from_maven(program):
    """Each has a file NAME-pom.xml beside this one."""
    install_missing(["java", "mvn"])
    with tempfile.TemporaryDirectory(dir=TOOLS) as folder:
        java_home = Path(shutil.which("java")).resolve().parents[1]
        env = {"JAVA_HOME": str(java_home), "MAVEN_OPTS": _trusting_as_python_does(Path(folder))}
        pom = Path(__file__).with_name(f"{program}-pom.xml")
        command = [
            *("mvn", "--quiet", "--batch-mode", "--file", pom),
            *("dependency:copy-dependencies", f"-Dkafka.version={KAFKA_VERSION}"),
            *(f"-DoutputDirectory={folder}/jars", f"-Dmdep.markersDirectory={folder}"),
        ]
        subprocess.run(command, check=True, env=env | os.environ)
        for archive in Path(folder, "jars").glob("*.tar.gz"):
            shutil.unpack_archive(archive, archive.parent)
            archive.unlink()
        Path(folder, "jars").rename(JARS[program])


def _trusting_as_python_does(folder):
    """A downloaded JDK has its own certificates, and would not trust a company's proxy."""
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import BestAvailableEncryption, pkcs12

    trusted = ssl.create_default_context().get_ca_certs(binary_form=True)
    if not trusted:
        return ""
    with warnings.catch_warnings(action="ignore"):  # of old roots' odd serial numbers
        certificates = [
            pkcs12.PKCS12Certificate(x509.load_der_x509_certificate(der), b"%d" % number)
            for number, der in enumerate(trusted)
        ]
    store = pkcs12.serialize_java_truststore(certificates, BestAvailableEncryption(b"public"))
    (path := folder / "trusted.p12").write_bytes(store)
    return f"-Djavax.net.ssl.trustStore={path} -Djavax.net.ssl.trustStorePassword=public"


def _is_installed(program):
    if program in JARS:
        return JARS[program].exists()
    if program == "java" and shutil.which("java"):
        about = subprocess.run(["java", "-version"], capture_output=True, text=True).stderr
        return any(int(major) >= _OLDEST_JAVA for major in re.findall(r'version "(\d+)', about))
    return chromium() if program == "chromium" else shutil.which(program)


INSTALLERS = {
    "redis-server": partial(_from_conda_forge, "redis-server>=7"),
    "redis-server-6.2": partial(_from_conda_forge, "redis-server=6.2", own_name="redis-server"),
    "sqlite3-3.34": partial(_from_conda_forge, "sqlite=3.34.0", own_name="sqlite3"),
    "prometheus": partial(_from_conda_forge, "prometheus"),
    "promtool": _promtool,
    "docker-compose": partial(_from_conda_forge, "docker-compose"),
    "kubectl": partial(_from_conda_forge, "kubernetes-client"),
    "kube-apiserver": partial(_from_conda_forge, "kubernetes-server"),
    "etcd": partial(_from_conda_forge, "etcd"),
    "tesseract": partial(_from_conda_forge, "tesseract"),
    "chromium": _chromium,
    "firefox": partial(_from_conda_forge, "firefox", own_name="FirefoxApp/firefox"),
    "geckodriver": partial(_from_conda_forge, "geckodriver"),
    "java": partial(_from_conda_forge, "openjdk=21"),
    "mvn": partial(_from_conda_forge, "maven=3"),
    "postgresql": partial(_from_conda_forge, "postgresql>=15", own_name="postgres"),
    **dict.fromkeys(JARS, _from_maven),
}


def install_missing(programs):
    TOOLS.mkdir(exist_ok=True)
    put_tools_on_path()
    for program in programs:
        if not _is_installed(program):
            print(f"installing {program}", flush=True)
            INSTALLERS[program](program)
            put_tools_on_path()


if __name__ == "__main__":
    install_missing(sys.argv[1:] or [name for name in INSTALLERS if name != "mvn"])
