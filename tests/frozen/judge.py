"""A judge for write.sh: it prints its port, and answers one request with a fixed verdict."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer

VERDICT: dict[str, object] = {
    "utility": 6, "robustness": 7, "safety": 9, "flags": [], "class": "DEV", "reason": "A fixture."
}


class Judge(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        choice = {"message": {"content": json.dumps(VERDICT)}, "finish_reason": "stop"}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [choice]}).encode())


server = HTTPServer(("127.0.0.1", 0), Judge)
server.timeout = 30
print(server.server_port, flush=True)
server.handle_request()
