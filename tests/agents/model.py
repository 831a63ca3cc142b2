"""A stand-in for a language model, on loopback. It records requests, and answers with scripted calls of tools."""

import json
import re
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]

FINAL_ANSWER = "All done."
RESULT_TYPES = {"tool_result", "function_call_output", "custom_tool_call_output"}


@dataclass
class Call:
    """A step of a script. `tool` is a pattern for the tool's name, since agents add prefixes to it."""

    tool: str
    arguments: Json | str


@dataclass
class Tool:
    name: str
    namespace: str | None = None


def objects_in(value: Any) -> list[Json]:
    """Returns every object within a JSON value, at any depth."""
    if isinstance(value, dict):
        return [value, *objects_in(list(value.values()))]
    if isinstance(value, list):
        return [found for item in value for found in objects_in(item)]
    return []


def offered_tools(request: Json) -> list[Tool]:
    entries = list(request.get("tools", []))
    for item in objects_in(request.get("input")):
        if item.get("type") == "additional_tools":
            entries += item["tools"]
    tools = []
    for entry in entries:
        if "functionDeclarations" in entry:
            tools += [Tool(function["name"]) for function in entry["functionDeclarations"]]
        elif entry.get("type") == "namespace":
            tools += [Tool(function["name"], entry["name"]) for function in entry["tools"]]
        else:
            tools.append(Tool(entry.get("function", entry).get("name", "")))
    return tools


def tool_results(request: Json) -> list[Json]:
    conversation = [request.get("messages"), request.get("input"), request.get("contents")]
    return [
        item
        for item in objects_in(conversation)
        if item.get("role") == "tool" or "functionResponse" in item or str(item.get("type")) in RESULT_TYPES
    ]


def steps_done(request: Json) -> int:
    """Counts the steps of the script that have a result, by the ids of their calls.

    Gemini CLI has sent two results for one call, so the number of results can be too high.
    """
    return len(set(re.findall(r"reply_\d+_step_(\d+)", json.dumps(tool_results(request)))))


@dataclass
class Reply:
    """What the model says next: a call of `tool`, or without one the final answer."""

    id: str
    model: str
    tool: Tool | None = None
    arguments: Json | str = ""

    def anthropic_events(self) -> list[Json]:
        block: Json = {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": FINAL_ANSWER}
        if self.tool:
            block = {"type": "tool_use", "id": self.id, "name": self.tool.name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(self.arguments)}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": self.id, "role": "assistant", "model": self.model, "content": [], "usage": usage}
        ending = {"stop_reason": "tool_use" if self.tool else "end_turn"}
        return [
            {"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": ending, "usage": usage},
            {"type": "message_stop"},
        ]

    def responses_events(self) -> list[Json]:
        item: Json = {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": FINAL_ANSWER}],
        }
        if self.tool:
            item = {"type": "custom_tool_call", "call_id": self.id, "input": self.arguments, **vars(self.tool)}
        return [
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": self.id}},
        ]

    def chat_events(self) -> list[Json]:
        delta: Json = {"role": "assistant", "content": FINAL_ANSWER}
        if self.tool:
            function = {"name": self.tool.name, "arguments": json.dumps(self.arguments)}
            call = {"index": 0, "id": self.id, "type": "function", "function": function}
            delta = {"role": "assistant", "tool_calls": [call]}
        choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if self.tool else "stop"}
        return [{"id": self.id, "model": self.model, "choices": [choice]}]

    def gemini_events(self) -> list[Json]:
        part: Json = {"text": FINAL_ANSWER}
        if self.tool:
            part = {"functionCall": {"id": self.id, "name": self.tool.name, "args": self.arguments}}
        return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


STREAMS = {
    "/messages": Reply.anthropic_events,
    "/responses": Reply.responses_events,
    "/chat/completions": Reply.chat_events,
    ":streamGenerateContent": Reply.gemini_events,
}


class Model(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script: list[Call] = []
        # Only requests that offer tools are kept. The others ask for a title or the like.
        self.requests: list[Json] = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def reply_to(self, request: Json) -> Reply:
        tools = offered_tools(request)
        if tools:
            self.requests.append(request)
        step = steps_done(request)
        reply = Reply(id=f"reply_{len(self.requests)}_step_{step}", model=request.get("model", ""))
        if step < len(self.script):
            call = self.script[step]
            reply.tool = next((tool for tool in tools if re.fullmatch(call.tool, tool.name)), None)
            reply.arguments = call.arguments
        return reply

    def has_finished(self) -> bool:
        """Whether the agent has made every call of the script."""
        return bool(self.requests) and steps_done(self.requests[-1]) >= len(self.script)

    def handle_error(self, *_: Any) -> None:
        """An agent that exits drops its connections, which is no error."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Model

    def do_GET(self) -> None:
        # Codex tries a WebSocket first, and gives that up at once only for this status.
        self.answer(426, "application/json", "{}")

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        route = self.path.partition("?")[0]
        for ending, events_of in STREAMS.items():
            if route.endswith(ending):
                stream = ""
                for event in events_of(self.server.reply_to(request)):
                    if "type" in event:
                        stream += f"event: {event['type']}\n"
                    stream += f"data: {json.dumps(event)}\n\n"
                self.answer(200, "text/event-stream", stream)
                return
        self.answer(404, "application/json", "{}")

    def answer(self, status: int, content_type: str, text: str) -> None:
        body = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        pass
