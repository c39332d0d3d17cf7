"""Stands in for Slurm: a daemon outside Ciel's process tree starts the tasks that a client asks for.

mock_srun.py daemon SOCKET [HIDDEN]    paths under HIDDEN cannot be executed, as on a node that lacks that folder
mock_srun.py SOCKET OPTION... COMMAND...
"""

import getopt
import json
import os
import socket
import subprocess
import sys


def start(request, hidden):
    options, command = getopt.getopt(request["args"], "n:N:D:o:l", ["ntasks=", "chdir=", "quiet", "export="])
    given = dict(options)
    if hidden and command[0].startswith(hidden):
        return {"status": 2, "stdout": "", "stderr": f"error: execve(): {command[0]}: No such file or directory\n"}
    env = {} if given.get("--export") == "NONE" else request["env"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL, "text": True}
    tasks = [
        subprocess.Popen(
            command, cwd=given.get("--chdir", request["cwd"]), env={**env, "SLURM_PROCID": str(n)}, **pipes
        )
        for n in range(int(given.get("-n") or given.get("--ntasks") or 1))
    ]
    stdout, stderr = map("".join, zip(*(task.communicate() for task in tasks), strict=True))
    return {"status": max(abs(task.returncode) for task in tasks), "stdout": stdout, "stderr": stderr}


def daemon(path, hidden=None):
    import socketserver

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            self.wfile.write(json.dumps(start(json.loads(self.rfile.readline()), hidden)).encode())

    with socketserver.ThreadingUnixStreamServer(path, Handler) as server:
        print("ready", flush=True)
        server.serve_forever()


def client(path, *args):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(path)
        connection.sendall(json.dumps({"args": args, "env": dict(os.environ), "cwd": os.getcwd()}).encode() + b"\n")  # noqa: PTH109
        reply = json.load(connection.makefile())
    sys.stdout.write(reply["stdout"])
    sys.stderr.write(reply["stderr"])
    sys.exit(reply["status"])


if __name__ == "__main__":
    daemon(*sys.argv[2:]) if sys.argv[1] == "daemon" else client(*sys.argv[1:])
