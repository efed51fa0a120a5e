"""A scripted chat completions server on loopback. Its replies are a test's, not a model's."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

API_KEY = "made-up-key-for-tests-5f1c"
TOKENS = {"prompt_tokens": 700, "completion_tokens": 300}


@dataclass
class Response:
    body: object
    status: int = 200
    headers: dict = field(default_factory=lambda: {"retry-after-ms": "1"})


def completion(content, finish_reason="stop", usage=TOKENS):
    message = {"role": "assistant", "content": content}
    choices = [{"index": 0, "message": message, "finish_reason": finish_reason}]
    return Response({"object": "chat.completion", "choices": choices, "usage": usage})


def fenced(source, idea="A rewrite.", language="c"):
    return f"{idea}\n\n```{language}\n{source.strip()}\n```\n"


class ModelServer:
    """`script` is a list of replies, served in order, or a function of the request."""

    def __init__(self):
        self.script = []
        self.requests = []
        self.released = threading.Event()
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        self.environment = {
            "OPENAI_BASE_URL": self.url,
            "OPENAI_API_KEY": API_KEY,
            "KERNELHUB_LLM_MODEL": "scripted",
        }

    def close(self):
        self.released.set()
        self._server.shutdown()
        self._server.server_close()

    def hang(self, request=None):
        """A reply that does not come while the test runs."""
        self.released.wait(200)
        return Response({"error": "too late"}, 400)

    @property
    def prompts(self):
        return [request["messages"][-1]["content"] for request in self.requests]

    def _respond(self, request, key):
        with self._lock:
            self.requests.append(request)
            if key != f"Bearer {API_KEY}":
                return Response({"error": {"message": f"Incorrect API key: {key}"}}, 401)
            reply = self.script if callable(self.script) else self._next_reply()
        reply = reply(request) if callable(reply) else reply
        return reply if isinstance(reply, Response) else completion(reply)

    def _next_reply(self):
        return self.script.pop(0) if self.script else Response({"error": "script is over"}, 400)

    def _handler(self):
        respond = self._respond

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["content-length"])))
                response = respond(request, self.headers["authorization"])
                is_text = isinstance(response.body, str)
                body = (response.body if is_text else json.dumps(response.body)).encode()
                self.send_response(response.status)
                self.send_header("content-type", "text/html" if is_text else "application/json")
                self.send_header("content-length", str(len(body)))
                for name, value in response.headers.items():
                    self.send_header(name, value)
                with suppress(ConnectionError):  # Tests kill and cancel its clients.
                    self.end_headers()
                    self.wfile.write(body)

            def log_message(self, *arguments):
                pass

        return Handler
