"""Macro expansion that remembers which macros each part of a file used."""

import re
from dataclasses import dataclass

from kernelhub.engine.errors import BadRequest
from kernelhub.engine.extract.reading.arithmetic import integer_value
from kernelhub.engine.extract.reading.tokens import Token, after_group, depth_change

MOST_TOKENS = 3_000_000
_HIDDEN_PER_TOKEN = 32  # A long chain of macros costs time, though it makes few tokens.


@dataclass(eq=False)
class Macro:
    name: str
    parameters: list[str] | None
    is_variadic: bool
    body: list[Token]
    line: list[Token]

    @property
    def text(self) -> str:
        return self.line[0].source.text[self.line[0].start : self.line[-1].end]


def read_definition(line: list[Token]) -> Macro:
    name, rest = line[2], line[3:]
    if not rest or rest[0].text != "(" or rest[0].start != name.end:
        return Macro(name.text, None, False, rest, line)
    end = after_group(rest, 0)
    words = [token.text for token in rest[1 : end - 1] if token.text != ","]
    is_variadic = words[-1:] == ["..."]
    if is_variadic:
        is_named = end > 3 and rest[end - 3].is_name
        words[-1:] = [] if is_named else ["__VA_ARGS__"]
    return Macro(name.text, words, is_variadic, rest[end:], line)


class Expander:
    def __init__(self) -> None:
        self.macros: dict[str, Macro] = {}
        self.tokens_made = 0

    def charge(self, count: int) -> None:
        self.tokens_made += count
        if self.tokens_made > MOST_TOKENS:
            raise BadRequest(
                f"with includes and macros expanded, the sources pass {MOST_TOKENS:,} tokens; "
                "name only the files with the kernel and its launch"
            )

    def expand(self, tokens: list[Token]) -> list[Token]:
        done, pending = [], tokens[::-1]
        while pending:
            token = pending.pop()
            macro = None if token.text in token.hidden else self.macros.get(token.text)
            call = self._take_call(pending) if macro and macro.parameters is not None else []
            if not macro or (macro.parameters is not None and not call):
                done.append(token)
                continue
            token.source.macro_uses.append((token.start, macro))
            last = call[-1] if call else token
            end = max(token.end, last.end) if last.source is token.source else token.end
            hidden = (token.hidden & last.hidden) | {macro.name}
            made = _in_place_of(token, self._replacement(macro, call, token))
            self.charge(1 + len(hidden) // _HIDDEN_PER_TOKEN)
            pending += (
                new._replace(
                    source=token.source,
                    start=token.start,
                    end=end,
                    hidden=new.hidden | hidden if new.hidden else hidden,
                )
                for new in reversed(made)
            )
        return done

    def _take_call(self, pending: list[Token]) -> list[Token]:
        if not pending or pending[-1].text != "(":
            return []
        depth = 0
        for index in range(len(pending) - 1, -1, -1):
            depth += (pending[index].text == "(") - (pending[index].text == ")")
            if not depth:
                call = pending[index:][::-1]
                del pending[index:]
                self.charge(len(call))
                return call
        self.charge(len(pending))
        return []

    def _replacement(self, macro: Macro, call: list[Token], at: Token) -> list[Token]:
        if macro.parameters is None and (number := _number_in(macro.body)):
            return [at._replace(text=number, hidden=frozenset(), constant=macro.name)]
        arguments = _arguments(macro, call)
        made: list[Token] = []
        texts = [token.text for token in macro.body]
        was_empty = False
        for index, token in enumerate(macro.body):
            before, after = texts[index - 1] if index else "", texts[index + 1 : index + 2]
            if token.text == "##" or (token.text == "#" and after and after[0] in arguments):
                continue
            part = arguments.get(token.text, [token])
            if token.text in arguments and before == "#":
                self.charge(sum(len(word.text) for word in part))
                part = [macro.body[index - 1]._replace(text=_quoted(part))]
            elif token.text in arguments and "##" not in (before, *after):
                part = _in_place_of(token, self.expand(part))
            self.charge(len(part) or 1)
            if before == "##" and made and made[-1].text == ",":
                made[-1:] = [made[-1], *part] if part else []
            elif before == "##" and made and part and not was_empty:
                made[-1:] = [token._replace(text=made[-1].text + part[0].text), *part[1:]]
                self.charge(len(made[-len(part)].text))
            else:
                made += part
            was_empty = not part
        return made


def _in_place_of(token: Token, made: list[Token]) -> list[Token]:
    return [made[0]._replace(follows_space=token.follows_space), *made[1:]] if made else []


def _quoted(tokens: list[Token]) -> str:
    words = "".join(" " * token.follows_space + token.text for token in tokens).lstrip()
    return '"' + re.sub(r'(["\\])', r"\\\1", words) + '"'


def _number_in(body: list[Token]) -> str:
    """A macro for one whole number stays one token, so that it can become a size."""
    if len(body) == 1:
        return body[0].text if body[0].text[0].isdigit() else ""
    words = [token.text for token in body]
    is_product = all(word == "*" for word in words[1::2])
    is_closed = words[:1] == ["("] and after_group(body, 0) == len(body)
    is_plain = not any(token.is_name or token.text.endswith("'") for token in body)
    if not (words and is_plain and (is_product or is_closed)):
        return ""
    value = integer_value(words)
    is_unsigned = any("u" in word.lower() for word in words)
    # Outside `#if`, an unsigned number may wrap at 32 bits.
    if value is None or value < 0 or (is_unsigned and not {"-", "~"}.isdisjoint(words)):
        return ""
    return str(value) + "u" * is_unsigned


def _arguments(macro: Macro, call: list[Token]) -> dict[str, list[Token]]:
    names = macro.parameters or []
    parts: list[list[Token]] = [[]]
    depth = 0
    for token in call[1:-1]:
        depth += depth_change(token) if token.text in "()" else 0
        if token.text == "," and not depth and not (macro.is_variadic and len(parts) == len(names)):
            parts.append([])
        else:
            parts[-1].append(token)
    return {name: parts[index] if index < len(parts) else [] for index, name in enumerate(names)}
