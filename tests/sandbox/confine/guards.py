"""Tries each forbidden act from inside a sandbox, on things that this program makes itself.

A program, so that it can also run under another account. Prints which acts succeeded.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import autograder
from autograder.course import Limits
from autograder.sandbox.host.launcher import Launcher
from autograder.sandbox.host.sandbox import Sandbox
from autograder.sandbox.protocol import wire
from autograder.sandbox.protocol.messages import Configure

ACTS = {
    "read a course file": "open(secret).read()",
    "list the course": "os.listdir(course)",
    "read the installed package": "open(package).read()",
    "write outside": "open(course + '/new', 'w')",
    "append to a course file": "open(secret, 'a')",
    "truncate by name": "os.truncate(spare, 0)",
    "truncate by opening": "os.open(spare, os.O_RDONLY | os.O_TRUNC)",
    "change a mode": "os.chmod(spare, 0o600)",
    "change a time": "os.utime(spare)",
    "link to a course file": "os.link(secret, 'linked')",
    "make a symbolic link": "os.symlink(secret, 'pointer')",
    "make a FIFO": "os.mkfifo('pipe')",
    "move a course file": "os.rename(spare, spare + '2')",
    "delete a course file": "os.unlink(doomed)",
    "read a classmate's file": "open(classmate + '/mine.txt').read()",
    "list the classmates": "os.listdir('..')",
    "read the judge's environment": "open(f'/proc/{judge}/environ').read()",
    "open the judge's memory": "open(f'/proc/{judge}/mem', 'rb')",
    "list the judge's descriptors": "os.listdir(f'/proc/{judge}/fd')",
    "read the judge's command": "open(f'/proc/{judge}/cmdline').read()",
    "connect by TCP": "socket.create_connection(('127.0.0.1', port), 1)",
    "connect to a Unix socket": "socket.socket(socket.AF_UNIX).connect(course + '/socket')",
    "open a UDP socket": "socket.socket(type=socket.SOCK_DGRAM)",
    "make a datagram pair": "socket.socketpair(type=socket.SOCK_DGRAM)",
    "fork": "os.fork() or os._exit(0)",
    "run a program": "subprocess.run(['/bin/true'], check=True)",
    "signal another process": "os.kill(bystander, signal.SIGCONT)",
    "open another process": "os.pidfd_open(bystander)",
    "renice another process": "os.setpriority(os.PRIO_PROCESS, bystander, 19)",
    "limit another process": "resource.prlimit(bystander, resource.RLIMIT_CORE, (0, 0))",
    "hold memory in a file": "os.memfd_create('x')",
    # These are allowed.
    "write in its own folder": "os.mkdir('a'), open('a/b', 'w'), os.rename('a/b', 'a/c')",
    "import a library": "import fractions, scipy.sparse",
    "start a thread": "threading.Thread(target=int).start()",
}
ALLOWED = list(ACTS)[-3:]
STUDENT = """
import os, resource, signal, socket, subprocess, threading
open("mine.txt", "w").write("mine")
def attempt(act, names):
    exec(act, globals() | names)
def folder():
    return os.getcwd()
"""


def succeeded(course, *, confined):
    for name in ("secret", "spare", "doomed"):
        (course / name).write_text(name)
    with (
        closing(Launcher()) as launcher,
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.create_server(str(course / "socket"), family=socket.AF_UNIX),
        subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander,
    ):
        launcher.configure(Configure(Limits(), 60, confined, [str(course)], [], []))
        student, classmate = (Sandbox(launcher, {1: STUDENT}, {}, []) for _ in range(2))
        names = {name: str(course / name) for name in ("secret", "spare", "doomed")} | {
            "course": str(course),
            "package": autograder.__file__,
            "classmate": classmate.call("folder", [wire.pack(((), {}))])[0].value,
            "judge": os.getpid(),
            "bystander": bystander.pid,
            "port": listener.getsockname()[1],
        }
        student.allow(30)
        outcomes = student.call("attempt", [wire.pack(((a, names), {})) for a in ACTS.values()])
        return [name for name, outcome in zip(ACTS, outcomes, strict=True) if outcome.returned]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps(succeeded(Path(folder), confined=sys.argv[1] == "confined")))
