"""Records what Curiosity's official client sends, by running it against loopback.

    pip install curiosity && python record.py > requests.json
"""
import json
import threading
from datetime import datetime, timezone
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.metadata import version
from urllib.parse import parse_qsl, urlsplit

from curiosity import Graph, Node, Query

seen = []


class Recorder(BaseHTTPRequestHandler):
    def do_POST(self):
        url = urlsplit(self.path)
        seen.append({
            "method": self.command,
            "path": url.path,
            "query": dict(parse_qsl(url.query, keep_blank_values=True)),
            "authorization": self.headers["Authorization"],
            "content_type": self.headers.get("Content-Type", ""),
            "body": json.loads(self.rfile.read(int(self.headers["Content-Length"]))),
        })
        name = seen[-1]["query"].get("userName") or seen[-1]["query"].get("teamName")
        kind = "_User" if "userName" in seen[-1]["query"] else "_AccessGroup"
        payload = f'"{kind}/{name}"' if name else {"R": {}}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"Success": True, "Message": None, "Payload": payload}).encode())

    def log_message(self, *_):
        pass


def note(**members):
    return json.dumps({"format": 1, **members}, separators=(",", ":"))


def with_fields(query, *fields):
    """The client builds this argument, but Emit drops it and EmitWithEdges raises."""
    query.query[-1]["args"]["fields"] = list(fields)
    return query


def by_uid(node_type, key):
    return Node.uid(f"{node_type}/{key}", node_type)


doc, topic = Node.key("Doc", "d"), Node.key("Topic", "t")
ann, ops, nobody = by_uid("_User", "ann"), by_uid("_AccessGroup", "ops"), by_uid("_AccessGroup", "idemgraph-nobody")
everybody = Node.uid("PUBL1CaccesSgr8up11111", "_AccessGroup")
values = {"text": 'é "q"', "n": -7, "x": 0.25, "ok": True,
          "at": datetime(2026, 3, 2, 9, 20, 0, 500000, timezone.utc), "day": datetime(2026, 3, 2, tzinfo=timezone.utc)}

calls = {
    "add or update": lambda g: g.add_or_update(topic, {**values, "none": None, "IdemNote": note(given=list(values))}),
    "add if absent": lambda g: g.try_add(Node.key("Topic", "u"), {"IdemNote": note()}),
    "delete": lambda g: g.delete(topic),
    "add hidden": lambda g: (g.try_add(doc, {"IdemNote": note(shell=True)}), g.restrict_access_to_team(doc, nobody)),
    "publish": lambda g: (g.add_or_update(doc, {"IdemNote": note()}), g.restrict_access_to_team(doc, everybody)),
    "unpublish": lambda g: g.unlink_bidirect(doc, everybody, "_OwnedBy", "_Owns"),
    "link": lambda g: g.link(doc, topic, "ABOUT"),
    "unlink": lambda g: g.unlink(doc, by_uid("Topic", "t"), "ABOUT"),
    "create user": lambda g: g.create_user("ann", "ann+x@example.com", "Ann", "O'Dea"),
    "create team": lambda g: g.create_team("ops", "On call & awake"),
    "grant to user": lambda g: g.restrict_access_to_user(doc, ann),
    "grant to team": lambda g: g.restrict_access_to_team(doc, ops),
    "revoke": lambda g: g.unlink_bidirect(doc, ann, "_OwnedBy", "_Owns"),
    "add member": lambda g: g.add_user_to_team(ann, ops),
    "remove member": lambda g: g.remove_user_from_team(ann, ops),
    "count": lambda g: g.query(Query().start_at("Doc").emit_count("count")),
    "find team": lambda g: g.query(Query().start_at([Node.key("_AccessGroup", "idemgraph-nobody")]).emit_count("count").emit("nodes")),
    "list members": lambda g: g.query(Query().start_at([ops]).out(edge_type="_HasMember").emit_count("count").emit("nodes")),
    "get, with fields added": lambda g: g.query(with_fields(
        Query().start_at([doc]).emit_count("count").emit_with_edges("nodes"), "IdemKey", "IdemNote")),
    "page, with fields added": lambda g: g.query(with_fields(
        Query().start_at("Doc").skip(0).take(256).emit_count("count").emit_with_edges("nodes"), "IdemKey", "IdemNote")),
    "keys, with fields added": lambda g: g.query(with_fields(
        Query().start_at([by_uid("Topic", "t")]).emit_count("count").emit("nodes"), "IdemKey")),
}

server = HTTPServer(("127.0.0.1", 0), Recorder)
threading.Thread(target=server.serve_forever, daemon=True).start()
lines = []
for title, call in calls.items():
    seen.clear()
    with Graph.connect(f"http://127.0.0.1:{server.server_port}", "library-token", "contract") as graph:
        call(graph)
    lines.append(f'  {json.dumps(title)}: [\n' + ",\n".join("    " + json.dumps(request) for request in seen) + "\n  ]")
print(f'{{"client": "curiosity {version("curiosity")}", "requests": {{\n' + ",\n".join(lines) + "\n}}")
