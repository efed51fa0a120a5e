"""Asks a model for the keys that the source leaves open. They are data, checked by running."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2

from kernelhub.engine.errors import BadRequest, ModelError
from kernelhub.engine.extract.drafting.draft import Draft
from kernelhub.engine.extract.proving import Proof, Prover
from kernelhub.engine.mep.parse import parse_toml
from kernelhub.engine.optimize.answer import final_answer, read_answer
from kernelhub.engine.optimize.client import ModelClient, ModelSettings, configured_model
from kernelhub.engine.toml_text import toml_text

REQUESTS = 4
_OPEN = ("sizes", "valid", "records", "args", "original.launch", "original.defines")
_WHOLE = ("fill", "valid")
_MOST_HOST_CHARACTERS = 12_000


def completed(proof: Proof, prover: Prover, new_client: Callable[[], ModelClient] | None) -> Proof:
    """A proof that passed, or else `proof`, with a note if a model was asked."""
    if not configured_model():
        return proof
    try:
        client = new_client() if new_client else ModelClient(ModelSettings.from_environment())
        with closing(client):
            return _conversation(proof, client, prover)
    except (ModelError, BadRequest) as error:
        return replace(proof, draft=proof.draft.with_keys({}, f"The model gave no help: {error}"))


def _conversation(proof: Proof, client: ModelClient, prover: Prover) -> Proof:
    draft, model = proof.draft, client.settings.model
    source = draft.files[draft.keys["original"]["source"]].decode()
    wording = Path(__file__).with_suffix(".md.jinja").read_text()
    prompt = jinja2.Template(wording, trim_blocks=True).render(
        source=source,
        host_code=draft.host_code[:_MOST_HOST_CHARACTERS],
        keys=toml_text(draft.keys),
        gaps=draft.gaps,
        refusal=None if draft.gaps else proof.message,
    )
    messages = [{"role": "user", "content": prompt}]
    for number in range(1, REQUESTS + 1):
        prover.checkpoint()
        prover.report(f"Asking {model} to complete the MEP ({number} of {REQUESTS}).")
        reply = final_answer(client.ask(messages).text)
        try:
            values = _values_in(reply, draft)
            draft = draft.with_keys(values)
            own = {key for key in _differences(proof.draft, draft) if not key.startswith("sizes.")}
            attempt = prover.prove(replace(draft, given=draft.given | own))
        except BadRequest as error:
            attempt = Proof(draft, "refused", str(error))
        if attempt.is_whole:
            changed = ", ".join(_differences(proof.draft, draft))
            note = f"{model} supplied {changed}. Check that it matches the application."
            return replace(attempt, draft=attempt.draft.with_keys({}, note))
        again = (
            f"That failed: {attempt.message}\n\nReply with one TOML block of the keys to change."
        )
        messages += [{"role": "assistant", "content": reply}, {"role": "user", "content": again}]
    note = f"{model} did not complete it in {REQUESTS} tries. The last failed: {attempt.message}"
    return replace(proof, draft=proof.draft.with_keys({}, note))


def _values_in(reply: str, draft: Draft) -> dict[str, Any]:
    blocks = [block for block in read_answer(reply).blocks if block.label in ("toml", "")]
    if not blocks:
        raise BadRequest("the reply has no fenced TOML block")
    values = dict(_leaves(parse_toml(blocks[-1].text, "the reply"), ""))
    # A model that repeats the whole draft changes nothing by that.
    stated = dict(_leaves(draft.keys, ""))
    values = {key: value for key, value in values.items() if stated.get(key) != value}
    for key in values:
        if not any(f"{key}.".startswith(f"{part}.") for part in _OPEN):
            raise BadRequest(f"{key} may not be changed; only {', '.join(_OPEN)} may")
    return {key: value for key, value in values.items() if not draft.is_given(key)}


def _leaves(table: Mapping[str, Any], path: str) -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict) and key not in _WHOLE:
            yield from _leaves(value, f"{path}{key}.")
        else:
            yield f"{path}{key}", value


def _differences(before: Draft, after: Draft) -> list[str]:
    old = dict(_leaves(before.keys, ""))
    return [key for key, value in _leaves(after.keys, "") if old.get(key) != value] or ["no change"]
