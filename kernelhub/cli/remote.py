"""A hub, reached through its REST routes."""

import math
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx

from kernelhub.cli import output
from kernelhub.engine.errors import BadRequest, HostFault

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.1, 2.0
_RESTART_SECONDS = 120
_RATE_LIMIT_SECONDS = 300
_TO_GET_A_TOKEN = "Make one under API tokens on the site, or on its host: kernelhub token USER"


class NotInHub(BadRequest):
    """The hub answered 404."""


class HubAway(HostFault):
    """No hub answered, or it failed. That may pass, as when it or its database restarts."""


class RemoteHub:
    def __init__(self, project: str) -> None:
        self.url = (os.environ.get("KERNELHUB_URL") or "http://127.0.0.1:8000").strip().rstrip("/")
        token = os.environ.get("KERNELHUB_TOKEN", "").strip()
        if not token or not token.isascii():
            raise BadRequest(f"set KERNELHUB_TOKEN. {_TO_GET_A_TOKEN}")
        self._routes = f"{self.url}/api/v1/projects/{project}/"
        self._client = httpx.Client(headers={"Authorization": f"Bearer {token}"}, timeout=120)

    def call(self, method: str, route: str, **body: Any) -> dict[str, Any]:
        with self._response(method, route, **body) as response:
            return self._reply(response)

    def download(self, route: str, path: Path, query: Mapping[str, Any] | None = None) -> None:
        """An earlier file stays whole until all of the new one has come."""
        partial = path.with_name(f".{path.name}.part")
        try:
            # A large project's archive is written whole before its first byte is sent.
            with self._response("GET", route, params=query, timeout=3600) as response:
                if not response.is_success:
                    self._reply(response)
                with partial.open("wb") as file:
                    file.writelines(response.iter_bytes())
            partial.replace(path)
        except OSError as error:
            raise BadRequest(f"cannot write {path}: {error.strerror}") from None
        finally:
            partial.unlink(missing_ok=True)

    @contextmanager
    def _response(self, method: str, route: str, **body: Any) -> Iterator[httpx.Response]:
        """A rate limit is waited out: the hub did nothing, so any request may be sent again."""
        patience = _RATE_LIMIT_SECONDS
        try:
            while True:
                with self._client.stream(method, self._routes + route, **body) as response:
                    if not 0 < (pause := _pause_asked(response)) <= patience:
                        yield response
                        return
                output.note(f"The hub limits the rate of requests; trying again in {pause} s.")
                time.sleep(pause)
                patience -= pause
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise HubAway(f"cannot reach {self.url} (KERNELHUB_URL): {error}") from None

    def _reply(self, response: httpx.Response) -> dict[str, Any]:
        response.read()
        if response.is_server_error:
            raise HubAway(f"{self.url} answered {response.status_code} {response.reason_phrase}")
        try:
            reply = dict(response.json())
        except (ValueError, TypeError):
            raise HostFault(
                f"{self.url} answered {response.status_code}, and not as a hub would. "
                "Check KERNELHUB_URL, and that the hub's KERNELHUB_HOSTS has that name"
            ) from None
        if response.status_code == 401:
            raise BadRequest(f"{self.url} does not accept KERNELHUB_TOKEN. {_TO_GET_A_TOKEN}")
        if not response.is_success:
            kind = NotInHub if response.status_code == 404 else BadRequest
            raise kind(f"the hub answered {response.status_code}: {reply.get('detail')}")
        return reply

    def follow(
        self, job_id: int, tell: Callable[[dict[str, Any]], None], max_wait: float | None
    ) -> dict[str, Any]:
        """Waits for a job to end, and tells how it stands at each look."""
        deadline = time.monotonic() + (math.inf if max_wait is None else max_wait)
        pause = _FIRST_PAUSE_SECONDS
        while (job := self._polled(job_id, deadline))["state"] in ("queued", "running"):
            tell(job)
            if time.monotonic() >= deadline:
                raise HostFault(
                    f"job {job_id} is still {job['state']} after {max_wait:g} s (--max-wait). "
                    f"It stays in the hub: {self.url}{job['url']}"
                )
            time.sleep(max(0, min(pause, deadline - time.monotonic())))
            pause = min(pause * 1.2, _LONGEST_PAUSE_SECONDS)
        return job

    def _polled(self, job_id: int, deadline: float) -> dict[str, Any]:
        """A job outlasts a restart of the hub, so the wait for it does too."""
        deadline, is_away = min(deadline, time.monotonic() + _RESTART_SECONDS), False
        while True:
            try:
                return self.call("GET", f"jobs/{job_id}/")
            except HubAway as error:
                if time.monotonic() >= deadline:
                    raise HubAway(f"{error}. Job {job_id} stays in the hub") from None
                if not is_away:
                    output.note(f"{error}. Waiting for it to come back.")
                is_away = True
            time.sleep(_LONGEST_PAUSE_SECONDS)


def question(
    kernel: str, topic: str, device: str | None, sizes: list[str] | None, variant: str
) -> tuple[str, dict[str, Any]]:
    """A route of a kernel, with the query that narrows it."""
    filters = {"device": device, "sizes": ",".join(sizes or []), "variant": variant}
    return f"kernels/{quote(kernel, safe='')}/{topic}/", {k: v for k, v in filters.items() if v}


def _pause_asked(response: httpx.Response) -> int:
    """The seconds that a rate limit asks for, or 0."""
    seconds = response.headers.get("Retry-After", "")
    return max(1, int(seconds)) if response.status_code == 429 and seconds.isdecimal() else 0
