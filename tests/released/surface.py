"""What a program can ask of the commands and routes, a line for each name."""

import typer

from kernelhub.cli.main import app
from kernelhub.web.api import api

REQUIRED = " (required)"


def surface():
    return set(_commands()) | set(_routes())


def breaks(released, current):
    """Names that are gone, and what a released name has come to require."""
    was, now = ({line.removesuffix(REQUIRED) for line in lines} for lines in (released, current))
    demands = {line for line in current - released if line.endswith(REQUIRED)}
    return sorted(was - now) + sorted(
        line for line in demands if line.removesuffix(REQUIRED).rpartition(" ")[0] in was
    )


def _commands():
    group = typer.main.get_command(app)
    for name in group.list_commands(None):
        yield name
        parameters = group.get_command(None, name).params
        arguments = [each for each in parameters if each.param_type_name == "argument"]
        for each in parameters:
            flags = [*each.opts, *each.secondary_opts]
            for word in [f"#{arguments.index(each) + 1}"] if each in arguments else flags:
                yield f"{name} {word}{REQUIRED * each.required}"


def _routes():
    described = api.get_openapi_schema()
    models = described["components"]["schemas"]
    for path, operations in described["paths"].items():
        for method, operation in operations.items():
            yield (route := f"{method.upper()} {path.removeprefix('/api/v1')}")
            for each in (each for each in operation["parameters"] if each["in"] == "query"):
                yield f"{route} ?{each['name']}{REQUIRED * each['required']}"
            for content in operation.get("requestBody", {}).get("content", {}).values():
                yield f"{route} body"
                yield from _keys(f"{route} body", content["schema"], models, REQUIRED)
            for status, reply in operation["responses"].items():
                yield f"{route} {status}"
                for content in reply.get("content", {}).values():
                    yield from _keys(f"{route} {status}", content.get("schema", {}), models, "")


def _keys(place, schema, models, required):
    if name := schema.get("$ref", "").rpartition("/")[2]:
        schema = models.get(name, {})
        models = {other: model for other, model in models.items() if other != name}  # Some recur.
    for part in [*schema.get("anyOf", []), *schema.get("allOf", []), schema.get("items")]:
        yield from _keys(place, part, models, required) if part else ()
    for key, own in schema.get("properties", {}).items():
        yield f"{place} {key}{required * (key in schema.get('required', []))}"
        yield from _keys(f"{place} {key}", own, models, required)
