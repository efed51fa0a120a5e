"""The deployment files, read as what they would start."""

import json
import re
import shlex
from dataclasses import dataclass

import yaml

from kernelhub.paths import ASSETS

DOCKERFILE = (ASSETS / "Dockerfile").read_text()
COMPOSE_TEXT = (ASSETS / "compose.yaml").read_text()
COMPOSE = yaml.safe_load(COMPOSE_TEXT)["services"]
ENVIRONMENT_FILE = (ASSETS / "deploy" / "kernelhub.env").read_text()


@dataclass
class Start:
    command: list[str]
    environment: dict[str, str | None]


def unit(role):
    """Each key's values."""
    keys = {}
    text = (ASSETS / "deploy" / f"kernelhub-{role}.service").read_text()
    for key, value in re.findall(r"^(\w+)=(.*)", text, re.M):
        keys.setdefault(key, []).append(value)
    return keys


def _instructions(name):
    return re.findall(rf"^{name} (.*)", DOCKERFILE, re.M)


def _assigned(lines):
    return dict(line.split("=", 1) for line in lines)


def in_container(service=None):
    (entry_point,), (default,) = (map(json.loads, _instructions(n)) for n in ("ENTRYPOINT", "CMD"))
    keys = COMPOSE[service] if service else {"command": default, "environment": {}}
    environment = _assigned(_instructions("ENV")) | keys["environment"]
    del environment["PATH"]
    return Start([*entry_point, *keys["command"]], environment)


def under_systemd(role):
    keys = unit(role)
    from_file = _assigned(re.findall(r"^\w+=.*", ENVIRONMENT_FILE, re.M))
    return Start(shlex.split(keys["ExecStart"][0]), _assigned(keys["Environment"]) | from_file)


def build_context():
    """What .dockerignore lets through."""
    return re.findall(r"^!(.*)", (ASSETS / ".dockerignore").read_text(), re.M)


STARTS = {
    "image": in_container(),
    **{f"compose {name}": in_container(name) for name in COMPOSE if "build" in COMPOSE[name]},
    **{f"systemd {role}": under_systemd(role) for role in ("site", "worker")},
}
