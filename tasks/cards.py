"""This host's cards, its CPU among them: which have room or are broken, and where a job goes."""

import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

from django.db import DatabaseError, InterfaceError

from kernelhub.engine.errors import HostFault
from kernelhub.engine.judge.placement import choose_device
from kernelhub.engine.mep.languages import Language
from kernelhub.engine.runners.devices import Device, Host
from kernelhub.engine.runners.health import check_health
from kernelhub.engine.runners.process import Checkpoint
from kernelhub.engine.runners.session import Bench
from kernelhub.jobs.kinds import KINDS
from kernelhub.jobs.models import Card, Job
from tasks.attempt import Attempt

logger = logging.getLogger(__name__)


class Seat(NamedTuple):
    card: str
    host: Host  # with that card first, where the engine looks first


class Cards:
    def __init__(self, host: Host, slots: int) -> None:
        self._host, self._slots = host, slots
        self._faults: dict[tuple[str, Language], str] = {}

    def described(self) -> list[Card]:
        faults = dict(self._faults)
        return [
            Card(
                id=device.card,
                device=device.name,
                kind=device.kind,
                languages=_languages(device, emulated=False),
                emulated=_languages(device, emulated=True),
                faults={name: why for (card, name), why in faults.items() if card == device.card},
            )
            for device in self._working()
        ]

    def seat(self, job: Job, attempts: Sequence[Attempt]) -> Seat | None:
        """None while the job's card has no room."""
        load = Counter(attempt.card for attempt in attempts)
        if job.background and attempts:
            return None
        if job.kind == Job.Kind.IMPORT:  # One slot of their own: someone is waiting.
            return None if load[""] else Seat("", self._host)
        devices = sorted(self._working(), key=lambda d: (d.kind == "cpu", load[d.card]))
        with_room = [device.card for device in devices if load[device.card] < self._slots]
        if not with_room:  # Which spares reading the job's variants.
            return None
        if (card := _card_for(job, replace(self._host, devices=devices))) not in with_room:
            return None
        devices.sort(key=lambda d: (d.kind == "cpu", d.card != card))
        return Seat(card, replace(self._host, devices=devices))

    def is_broken(self, card: str, checkpoint: Checkpoint) -> bool:
        """Tries each language on it. One that fails gets no jobs, or it would fail them all."""
        for device in (device for device in self._host.devices if device.card == card):
            for language in device.targets:
                self._try(device, language, checkpoint)
        return any(faulty == card for faulty, _ in list(self._faults))

    def try_the_broken_again(self, checkpoint: Checkpoint) -> None:
        for card in {card for card, _ in list(self._faults)}:
            if not self.is_broken(card, checkpoint):
                logger.info("%s works again", card)

    def _try(self, device: Device, language: Language, checkpoint: Checkpoint) -> None:
        try:
            with closing((bench := Bench(checkpoint)).arena):
                check_health(bench, device, language)
        except HostFault as fault:
            if (device.card, language) not in self._faults:
                logger.warning("%s is out of service: %s", device.card, fault)
            self._faults[device.card, language] = " ".join(str(fault).split())[:300]
        else:
            self._faults.pop((device.card, language), None)

    def _working(self) -> list[Device]:
        faults = set(self._faults)
        return [
            replace(d, targets={n: t for n, t in d.targets.items() if (d.card, n) not in faults})
            for d in self._host.devices
        ]


def _languages(device: Device, *, emulated: bool) -> list[str]:
    return [name for name, target in device.targets.items() if target.emulated == emulated]


def _card_for(job: Job, host: Host) -> str:
    try:
        device = _device_for(job, host)
    except (DatabaseError, InterfaceError):
        raise
    except Exception:  # It must start, to fail for this. Or it would stay first in every queue.
        device = None
    return device.card if device else "cpu"


def _device_for(job: Job, host: Host) -> Device | None:
    """The one that the engine will choose."""
    if not (language := job.language):
        return None
    if job.device:
        named = (device for device in host.devices if device.name == job.device.name)
        return next((device for device in named if language in device.targets), None)
    if not job.variant or KINDS[job.kind].language != "variant__language":
        return host.device_for(language)
    revision, ids = job.variant.revision, [job.variant.pk, *job.options.get("also", [])]
    leads = revision.variants.filter(pk__in=ids, language=job.lead_language)[:1]
    original = revision.original.content
    chosen = (choose_device(host, None, original, each.content) for each in (*leads, job.variant))
    return next(filter(None, chosen), None)
