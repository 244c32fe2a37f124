"""Word the brain's two requests for lessons: to observe, and to keep a list."""

import json
from dataclasses import replace
from typing import Any

import json_repair

from brain_inject.learning._default_brain import LESSON_TO_WRITE
from brain_inject.learning._near_notes import NearNotes
from brain_inject.learning._prompts import prompt, tagged
from brain_inject.synthesis import Request, Response, Runtime, ToolSpec

_SEARCH_FIRST = "You are not shown every item, so first take one turn to search."
_DIRECTIVE = "There are no observations this time. Do what the `directive` asks, and no more."
_ABOUT_BANK_NOTES = ("repeats", "contradicts")


class LessonRuntime:
    """Puts our prompts in place of the library's, and shows the model the rest of the bank.

    The prompts are not kept in the neurons' briefs, since evolution rewrites those.
    """

    def __init__(self, model: Runtime, near_notes: NearNotes) -> None:
        self._model, self._near_notes = model, near_notes

    async def call(self, request: Request) -> Response:
        """Call the model. Any other request is passed on as it is."""
        if request.purpose == "observe":
            schema = _without_titles(request.schema)
            schema["$defs"]["Noticed"]["required"].append("items")  # which show what it rests on
            request = _reworded(replace(request, schema=schema), prompt("observe"), request.data)
            return _with_uncited_as_untrusted(await self._model.call(request), request)
        if request.purpose == "understand_list":
            request = self._for_list(request)
        return await self._model.call(request)

    def _for_list(self, request: Request) -> Request:
        """Leave out the rules and tools that this list has no use for, since each costs tokens."""
        items, given = request.data["items"], request.data.get("observations", ())
        observations = [{"number": each["number"], "text": each["text"]} for each in given]
        texts, shown = [each["text"] for each in given], [item["id"] for item in items]
        notes = self._near_notes.to(texts, shown) if texts else []
        directive, is_partial = (
            request.data.get("directive"),
            len(items) < request.data["item_count"],
        )
        rules = [
            prompt("understand_list"),
            prompt("known_items") * bool(items),
            _SEARCH_FIRST * is_partial,
            _DIRECTIVE * bool(directive),
            prompt("bank_notes") * bool(notes),
            prompt("triggers"),
        ]
        wanted = ["add_item", "done", *(["update_item", "remove_item"] if items else [])]
        tools = (each for each in request.tools if is_partial or each.name in wanted)
        request = replace(
            request, tools=tuple(_for_lessons(t, compares=bool(notes)) for t in tools)
        )
        about = {"directive": directive} if directive else {"observations": observations}
        data = {
            "items": [{"id": item["id"], "data": item["data"]} for item in items],
            **about,
            **({"bank_notes": notes} if notes else {}),
        }
        return _reworded(request, "\n\n".join(filter(None, rules)), data)


def _with_uncited_as_untrusted(response: Response, request: Request) -> Response:
    """Have a finding that cites no item cite the batch's errors, since it may rest on them."""
    items = request.data["items"]
    errors = [each["number"] for each in items if "untrusted_error" in each["data"]]
    match json_repair.loads(response.text) if errors else None:
        case {"observations": [*observations]} as answer:
            for each in (each for each in observations if isinstance(each, dict)):
                cited = each["items"] if isinstance(each.get("items"), list) else []
                if not any(str(item["number"]) in map(str, cited) for item in items):
                    each["items"] = errors
            return replace(response, text=json.dumps(answer))
    return response


def _reworded(request: Request, rules: str, data: Any) -> Request:
    system = "\n\n".join([rules, "# Your brief", request.brief, "# Data", prompt("data")])
    message = "\n\n".join(tagged(name, value) for name, value in data.items())
    return replace(request, system=system, messages=(message, *request.messages[1:]))


def _for_lessons(tool: ToolSpec, *, compares: bool) -> ToolSpec:
    """Ask for triggers with each new lesson, and for the observations behind each change."""
    parameters = _without_titles(tool.parameters)
    arguments = parameters["properties"]
    arguments.pop("significance", None)  # which nothing here reads
    if "data" in arguments:
        fields = LESSON_TO_WRITE["properties"].items()
        kept = {name: each for name, each in fields if compares or name not in _ABOUT_BANK_NOTES}
        required = LESSON_TO_WRITE["required"] if tool.name == "add_item" else []
        parameters["$defs"] = {"Triggers": kept["triggers"]}  # so that two tools send it once
        kept["triggers"] = {"$ref": "#/$defs/Triggers"}
        arguments["data"] = LESSON_TO_WRITE | {"properties": kept, "required": required}
        parameters["required"].append("observations")
    return replace(tool, parameters=parameters, description=tool.description.partition("\n")[0])


def _without_titles(schema: dict[str, Any] | None) -> dict[str, Any]:
    """Drop the titles and defaults of a schema, which cost tokens and tell the model nothing."""

    def lean(part: dict[str, Any]) -> dict[str, Any]:
        unwanted = ("title", "default") if isinstance(part.get("type"), str) else ()
        return {name: value for name, value in part.items() if name not in unwanted}

    return dict(json.loads(json.dumps(schema), object_hook=lean))
