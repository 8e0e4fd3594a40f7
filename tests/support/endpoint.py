"""An endpoint on loopback that fails on request. Otherwise it answers as the stand-in recogniser hears."""

import contextlib
import email
import io
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import soundfile

from rig.asr.settings import RecogniserSettings
from support.stand_in import StandIn


class Service:
    def __init__(self):
        self.requests, self.at_once, self.most_at_once = [], 0, 0
        self.script = []  # answers to give first: a status, a body and headers, or a function of the handler
        self.change = lambda text: text
        self.lock, self.over = threading.Lock(), threading.Event()

    def answer(self, handler, fields):
        with self.lock:
            self.requests.append((handler.path, dict(handler.headers), fields))
            scripted = self.script.pop(0) if self.script else None
            self.at_once += 1
            self.most_at_once = max(self.most_at_once, self.at_once)
        try:
            if scripted:
                return scripted(handler) if callable(scripted) else scripted
            samples, _ = soundfile.read(io.BytesIO(fields["file"]), dtype="int16")
            return (
                200,
                {"text": self.change(StandIn(RecogniserSettings(), 1, print).transcribe(samples).text)},
                {},
            )
        finally:
            with self.lock:
                self.at_once -= 1

    def use(self, **more):
        """In the suite of the current directory."""
        settings = json.dumps({"url": self.url, "model": "ours"} | more)
        lines = [
            line for line in Path("gates.yaml").read_text().splitlines() if not line.startswith("recogniser:")
        ]
        Path("gates.yaml").write_text("\n".join([f"recogniser: {settings}", *lines, ""]))


@contextlib.contextmanager
def serving():
    service = Service()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            head = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
            parts = email.message_from_bytes(
                head + self.rfile.read(int(self.headers["Content-Length"]))
            ).get_payload()
            fields = {
                p.get_param("name", header="content-disposition"): p.get_payload(decode=True) for p in parts
            }
            with contextlib.suppress(OSError):
                if answer := service.answer(self, fields):
                    status, body, headers = answer
                    self.send_response(status)
                    for header in headers.items():
                        self.send_header(*header)
                    self.end_headers()
                    self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

        def log_message(self, *_):
            """Quiet."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        service.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield service
        finally:
            service.over.set()
            server.shutdown()
