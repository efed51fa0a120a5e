"""Which of a host's devices run a variant and the MEP's source of right answers."""

from dataclasses import dataclass

from kernelhub.engine.mep.model import Mep, Variant
from kernelhub.engine.runners.devices import Device, Host


class Unsupported(Exception):
    """This host cannot give a verdict."""


@dataclass(frozen=True)
class Placement:
    device: Device
    oracle_device: Device
    emulated: bool  # a CPU stands in for a GPU on either side, so sizes shrink and nothing is timed


def can_time(device: Device, variant: Variant) -> bool:
    return device.runs(variant) and not device.targets[variant.language].emulated


def choose_device(
    host: Host, name: str | None, original: Variant, variant: Variant
) -> Device | None:
    """Real hardware first, and then a device that also times the original, for a speed-up."""
    able = (device for device in host.named(name) if device.runs(variant))
    return min(
        able, key=lambda d: (not can_time(d, variant), not can_time(d, original)), default=None
    )


def place(host: Host, name: str | None, mep: Mep, variant: Variant) -> Placement:
    if not (device := choose_device(host, name, mep.original, variant)):
        raise Unsupported(host.why_not(variant.language, name))
    able = (other for other in (device, *host.devices) if other.runs(mep.oracle))
    if not (oracle_device := min(able, key=lambda d: not can_time(d, mep.oracle), default=None)):
        raise Unsupported(f"the original cannot run: {host.why_not(mep.oracle.language)}")
    is_timed = can_time(device, variant) and can_time(oracle_device, mep.oracle)
    return Placement(device, oracle_device, not is_timed)
