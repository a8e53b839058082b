"""Checks an agent's report against its role, and names the outcome. No verdict is ever guessed."""

import copy
from functools import cache
from typing import Annotated, Any

import msgspec
from msgspec.structs import replace

from andon.core.flow import Step
from andon.core.results import Finding, Report
from andon.core.values import as_text, dig
from andon.project.flows import BUILTIN

_LONGEST_TEXT, _MOST_ITEMS, _LARGEST_OUTPUTS = 8000, 100, 100_000
_TYPES: dict[str, tuple[str, Any]] = {
    "text": ("string", str),
    "number": ("number", int | float),
    "boolean": ("boolean", bool),
    "list": ("array", list),
    "object": ("object", dict),
}


class Claimed(msgspec.Struct):
    tokens: Annotated[int, msgspec.Meta(ge=0, le=10**12)] = 0
    usd: Annotated[float, msgspec.Meta(ge=0, le=10**9)] | None = None


def schema(step: Step, may_refer: bool = False) -> dict[str, Any]:
    """The role's report, with the step's outputs beside its other fields."""
    plain = _plain_schema(step.report)
    outputs: dict[str, Any] = {name: {"type": _TYPES[kind.rstrip("?")][0]} for name, kind in step.outputs.items()}
    outputs |= {"wrong_test": {"type": "string"}} if may_refer else {}
    if step.restarts:
        outputs["findings"] = findings = copy.deepcopy(plain["properties"]["findings"])
        findings["items"]["properties"] |= {"role": {"enum": list(step.restarts)}, "component": {"type": "string"}}
    for path, value in step.matches.items():
        first, *rest = path.split(".")
        field = outputs[first]
        for key in rest:
            field.update(type="object", required=list(dict.fromkeys([*field.get("required", ()), key])))
            field = field.setdefault("properties", {}).setdefault(key, {})
        field["const"] = value
    return plain | {"properties": plain["properties"] | outputs}


@cache
def _plain_schema(kind: str) -> dict[str, Any]:
    return msgspec.json.decode((BUILTIN / f"schemas/{kind}.json").read_bytes(), type=dict[str, Any])


def claimed_usage(raw: object) -> Claimed:
    """Read apart from the rest: a malformed report was paid for too."""
    try:
        return msgspec.convert(_tidy(raw["usage"]) if isinstance(raw, dict) else {}, Claimed)
    except (KeyError, msgspec.ValidationError):
        return Claimed()


def read_outputs(raw: object, step: Step) -> dict[str, Any]:
    """Raises ValueError, worded for the agent, if one is missing or of another type."""
    outputs = {}
    for name, kind in step.outputs.items():
        value = raw.get(name) if isinstance(raw, dict) else None
        if value is None and kind.endswith("?"):
            continue
        try:
            outputs[name] = msgspec.convert(value, _TYPES[kind.rstrip("?")][1])
        except msgspec.ValidationError:
            raise ValueError(f"`{name}` must be given, as {kind.rstrip('?')}") from None
    for path, value in step.matches.items():
        if as_text(dig(outputs, path)) != value:
            raise ValueError(f"`{path}` must be '{value}'")
    if len(msgspec.json.encode(outputs)) > _LARGEST_OUTPUTS:
        raise ValueError(f"its outputs are over {_LARGEST_OUTPUTS // 1000} KB; put what is long in a file")
    return outputs


def read_report(raw: object, step: Step) -> tuple[Report, dict[str, Any]]:
    """With the step's outputs. Raises ValueError, worded for the agent, if it is malformed."""
    # Only a review has a verdict: a writer cannot approve its own work.
    others = {*step.outputs, *("verdict", "findings") * (step.report == "work")}
    fields = {key: value for key, value in raw.items() if key not in others} if isinstance(raw, dict) else raw
    report = _read_fields(fields, step)
    if report.status != "done" or report.install:
        return report, {}
    verdict = {"verdict": "refuse" if report.serious_findings else report.verdict} if report.verdict else {}
    return report, read_outputs(raw, step) | verdict


def _read_fields(raw: object, step: Step) -> Report:
    try:
        report = msgspec.convert(_tidy(raw), Report)
    except msgspec.ValidationError as error:
        raise ValueError(str(error)) from None
    if report.status == "question" and not (report.question or report.summary):
        raise ValueError("its status is `question`, and it asks none")
    if step.report == "work":
        return _bounded(report)
    if report.status == "done" and not report.verdict:
        raise ValueError("a review needs a `verdict`")
    if report.status == "done" and report.verdict == "refuse" and not report.findings:
        report = replace(report, findings=(Finding("major", report.summary or "No reason was given."),))
    return _bounded(replace(report, install=False))


def outcome_of(report: Report, may_refer: bool = False) -> tuple[str, str]:
    """The outcome, and what a human would be told if it stopped the run."""
    if report.status == "question":
        return "question", report.question or report.summary
    if report.status == "limit":
        return "usage-limit", report.summary or "The provider's usage limit is reached."
    if report.install:
        return "install", "It asked for an install again and again."
    if may_refer and report.wrong_test.strip():
        return "referred", report.wrong_test
    if report.status == "blocked":
        return "blocked", report.summary or "The agent says that it is blocked, and not why."
    if report.verdict == "refuse" or report.serious_findings:
        return "refused", f"The reviewer refuses: {report.findings[0]}"
    return ("minors" if report.findings else "approved") if report.verdict else "done", ""


def _tidy(value: Any, depth: int = 0) -> Any:
    """Models write null for a field that they have nothing to say in."""
    if isinstance(value, dict) and depth < 4:
        return {key: _tidy(item, depth + 1) for key, item in value.items() if item is not None}
    if isinstance(value, list) and depth < 4:
        return [_tidy(item, depth + 1) for item in value]
    return f"{value[:_LONGEST_TEXT]}…" if isinstance(value, str) and len(value) > _LONGEST_TEXT else value


def _bounded(report: Report) -> Report:
    gravest_first = sorted(report.findings, key=lambda finding: finding.severity)
    return replace(
        report,
        findings=tuple(gravest_first[:_MOST_ITEMS]),
        choices=report.choices[:_MOST_ITEMS],
        unverified=report.unverified[:_MOST_ITEMS],
    )
