"""A scripted OpenAI-compatible server on the loopback interface.

    with ChatServer([failure(429, "Slow down"), "Actions: [1, 2]"]) as server:
        ...  # give server.url as the base URL, then read server.requests

A script is a list, whose last reply repeats, or a function from a `Request` to a reply.
A reply is a `Response`, or a string, which stands for `completion(string)`.
`calling(("add", {"a": 1}), ...)` is a reply of tool calls; the next request's `results` has their outcomes.
"""

import contextlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict  # names in lower case
    body: dict

    @property
    def prompt(self):
        return "\n".join(message["content"] or "" for message in self.body["messages"])

    @property
    def results(self):
        """Of every tool call so far."""
        return [json.loads(each["content"]) for each in self.body["messages"] if each["role"] == "tool"]


@dataclass(frozen=True)
class Response:
    """A `body` of bytes is sent as it is, and any other as JSON.

    `fault` is "drop" (close with no answer), "hang" (never answer) or "drip" (send spaces without end).
    """

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    fault: str | None = None


USAGE = {"prompt_tokens": 1000, "completion_tokens": 20}


def completion(content, *, finish_reason="stop", usage=USAGE, model="scripted", **message):
    """A successful reply. `usage=None` leaves usage out, and other keywords go into the message."""
    message = {"role": "assistant", "content": content, **message}
    body = {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 0,
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
    }
    return Response(body if usage is None else {**body, "usage": usage})


def calling(*calls, **others):
    """Each call is a tool's name and its arguments: a dict, or text to send as it is."""
    functions = [
        {"name": name, "arguments": given if isinstance(given, str) else json.dumps(given)}
        for name, given in calls
    ]
    listed = [{"id": f"call_{n}", "type": "function", "function": each} for n, each in enumerate(functions)]
    return completion(None, **{"finish_reason": "tool_calls", "tool_calls": listed} | others)


def failure(status, message="No.", *, headers=None, **error):
    """An error in OpenAI's form. Unless `headers` is given, it asks for a retry with no wait."""
    headers = {"retry-after-ms": "0"} if headers is None else headers
    return Response({"error": {"message": message, **error}}, status, headers)


class ChatServer:
    def __init__(self, script):
        self.requests = []
        self._script = script
        self._closing = threading.Event()
        self._lock = threading.Lock()

    def __enter__(self):
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.chat = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"
        self._thread = threading.Thread(target=self._http.serve_forever, args=(0.005,), daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()
        self._thread.join()

    def _answer(self, request):
        with self._lock:
            self.requests.append(request)
            count = len(self.requests)
        script = self._script
        reply = script(request) if callable(script) else script[min(count, len(script)) - 1]
        return completion(reply) if isinstance(reply, str) else reply


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.chat._answer(Request(self.path, headers, body))
        with contextlib.suppress(ConnectionError):  # the client gave up, or was killed
            self._send(response)

    def _send(self, response):
        closing = self.server.chat._closing
        if response.fault == "hang":
            closing.wait()
        if response.fault in ("drop", "hang"):
            return
        self.send_response(response.status)
        for name, value in {"content-type": "application/json", **response.headers}.items():
            self.send_header(name, value)
        if response.fault == "drip":
            self.end_headers()
            while not closing.wait(0.01):
                self.wfile.write(b" ")
            return
        data = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        """Stay off standard error, which tests read."""
