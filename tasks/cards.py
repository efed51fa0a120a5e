"""This host's cards, its CPU among them: which have room or are broken, and where a job goes."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace

from kernelhub.engine.errors import HostFault
from kernelhub.engine.mep.languages import LANGUAGES, Language
from kernelhub.engine.runners.devices import Device, Host
from kernelhub.engine.runners.health import check_health
from kernelhub.engine.runners.process import Checkpoint
from kernelhub.engine.runners.session import Bench
from kernelhub.jobs.kinds import KINDS
from kernelhub.jobs.matching import Full
from kernelhub.jobs.models import Card, Job
from tasks.attempt import Attempt

logger = logging.getLogger(__name__)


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

    def full(self, attempts: Sequence[Attempt]) -> Full:
        """Imports have one slot of their own: they are short, and someone is waiting."""
        load, working = _load(attempts), self._working()

        def have_room(cards: Iterable[Device]) -> bool:
            return any(load[card.card] < self._slots for card in cards)

        names = {device.name for device in working}
        is_importing = any(attempt.job.kind == Job.Kind.IMPORT for attempt in attempts)
        kinds = {Job.Kind.IMPORT: is_importing, Job.Kind.PREDICT: load["cpu"] >= self._slots}
        return Full(
            devices=[n for n in names if not have_room(d for d in working if d.name == n)],
            languages=[n for n in LANGUAGES if not have_room(_best_for(n, working))],
            kinds=[kind for kind, is_full in kinds.items() if is_full],
            background=bool(attempts),
        )

    def seat(self, job: Job, attempts: Sequence[Attempt]) -> tuple[str, Host]:
        """The job's card, and the host with that card first, where the engine looks first."""
        load = _load(attempts)
        devices = sorted(self._working(), key=lambda d: (d.kind == "cpu", load[d.card]))
        if job.kind == Job.Kind.IMPORT:
            card = ""
        else:
            card = next((device.card for device in _able(job, devices)), "cpu")
        devices.sort(key=lambda d: (d.kind == "cpu", d.card != card))
        return card, replace(self._host, devices=devices)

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


def _load(attempts: Iterable[Attempt]) -> Counter[str]:
    return Counter(attempt.card for attempt in attempts)


def _best_for(language: Language, devices: list[Device]) -> list[Device]:
    """A job that names no device waits for a GPU, and does not settle for the CPU."""
    able = [d for d in devices if language in d.targets and not d.targets[language].offloaded]
    return [device for device in able if device.kind == "gpu"] or able


def _able(job: Job, devices: list[Device]) -> list[Device]:
    if not (language := job.language):
        return []
    if job.device:
        return [d for d in devices if d.name == job.device.name and language in d.targets]
    if job.variant and KINDS[job.kind].language == "variant__language":
        return [device for device in devices if device.runs(job.variant.content)]
    return _best_for(language, devices)
