"""Chat completions from any server that speaks OpenAI's protocol."""

import json
import os
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from kernelhub.engine import limits
from kernelhub.engine.errors import BadRequest, ModelError

Message = dict[str, str]

_RETRIES = 4
_CHARACTERS_PER_TOKEN = 3
_REPLY_SECONDS = 900.0
# The client insists on a key, though local servers want none.
_NO_KEY = "none"
_ADVICE = {
    401: "Check OPENAI_API_KEY.",
    403: "Check OPENAI_API_KEY.",
    404: "Check KERNELHUB_LLM_MODEL, and that OPENAI_BASE_URL ends in /v1.",
}


def configured_model() -> str:
    return os.environ.get("KERNELHUB_LLM_MODEL", "").strip()


@dataclass(frozen=True)
class ModelSettings:
    model: str
    base_url: str | None = None
    api_key: str = field(default="", repr=False)
    extra_body: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_environment(cls) -> "ModelSettings":
        if not configured_model():
            raise BadRequest(
                "no model is configured: set KERNELHUB_LLM_MODEL, with OPENAI_API_KEY for a "
                "hosted model or OPENAI_BASE_URL for your own server"
            )
        try:
            extra_body = {**json.loads(os.environ.get("KERNELHUB_LLM_OPTIONS") or "{}")}
        except (ValueError, TypeError):
            raise BadRequest(
                'KERNELHUB_LLM_OPTIONS must be a JSON object, such as {"max_tokens": 8000}'
            ) from None
        base_url, key = (os.environ.get(f"OPENAI_{n}", "").strip() for n in ("BASE_URL", "API_KEY"))
        if not base_url and not key:
            raise BadRequest("set OPENAI_API_KEY for a hosted model, or OPENAI_BASE_URL")
        if base_url and not base_url.lower().startswith(("http://", "https://")):
            raise BadRequest("OPENAI_BASE_URL must start with http:// or https://")
        if not (key.isascii() and key.isprintable()):
            raise BadRequest("OPENAI_API_KEY holds a character that no key has")
        return cls(configured_model(), base_url or "https://api.openai.com/v1", key, extra_body)


class Reply(BaseModel):
    text: str
    finish_reason: str = ""
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


def tokens_charged(messages: list[Message], reply: Reply) -> int:
    """What counts against a budget: an estimate where the server gave no count."""
    asked = sum(len(message["content"]) for message in messages)
    return (reply.prompt_tokens or asked // _CHARACTERS_PER_TOKEN) + (
        reply.completion_tokens or len(reply.text) // _CHARACTERS_PER_TOKEN
    )


class _Part(BaseModel):
    text: str = ""


class _Content(BaseModel):
    content: str | list[_Part] | None = None


class _Choice(BaseModel):
    message: _Content | None = None
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = Field(None, ge=0, lt=2**31)
    completion_tokens: int | None = Field(None, ge=0, lt=2**31)


class _Completion(BaseModel):
    """Only what is used, and leniently: compatible servers leave much out."""

    choices: list[_Choice] | None
    usage: _Usage | None = None


class ModelClient:
    def __init__(self, settings: ModelSettings) -> None:
        import openai  # It takes most of a second, which a site or a command should not pay.

        self.settings = settings
        self._client = openai.OpenAI(
            base_url=settings.base_url,
            api_key=settings.api_key or _NO_KEY,
            max_retries=_RETRIES,
            timeout=openai.Timeout(_REPLY_SECONDS, connect=10.0),
        )

    def close(self) -> None:
        self._client.close()

    def ask(self, messages: list[Message], temperature: float | None = None) -> Reply:
        """Sends only what the user set, since servers differ in what they refuse."""
        import openai

        chosen = {} if temperature is None else {"temperature": temperature}
        try:
            body = self._client.chat.completions.with_raw_response.create(
                model=self.settings.model,
                messages=messages,  # type: ignore[arg-type]
                extra_body=self.settings.extra_body | chosen,
            ).text
        except openai.APIStatusError as error:
            said = self._clean(error.response.text)[:500]
            advice = _ADVICE.get(error.status_code, "")
            raise ModelError(
                f"the model server answered {error.status_code}: {said} {advice}".strip()
            ) from None
        except openai.APIError as error:
            cause = self._clean(str(error.__cause__ or error))
            raise ModelError(
                f"no reply from the model server at {self._client.base_url.host} after "
                f"{_RETRIES + 1} tries: {cause}. Check OPENAI_BASE_URL."
            ) from None
        return self._reply(body)

    def _reply(self, body: str) -> Reply:
        try:
            completion = _Completion.model_validate(json.loads(body))
        except (ValueError, ValidationError):
            raise ModelError(
                f"the model server's answer is not a chat completion: {self._clean(body)[:300]}"
            ) from None
        choice = completion.choices[0] if completion.choices else _Choice()
        content = (choice.message and choice.message.content) or ""
        text = content if isinstance(content, str) else "".join(part.text for part in content)
        is_too_long = len(text) > limits.TEXT_FILE_BYTES
        return Reply(
            text=self._clean(text[: limits.TEXT_FILE_BYTES]),
            finish_reason="length" if is_too_long else self._clean(choice.finish_reason or ""),
            **(completion.usage or _Usage.model_validate({})).model_dump(),
        )

    def _clean(self, text: str) -> str:
        """Fit to store and show: servers echo keys in errors, and PostgreSQL refuses NUL."""
        text = text.encode(errors="replace").decode().replace("\0", "")
        # A shorter key is a placeholder such as "EMPTY", which source code may hold by chance.
        is_secret = len(self.settings.api_key) >= 8
        return text.replace(self.settings.api_key, "[key]") if is_secret else text
