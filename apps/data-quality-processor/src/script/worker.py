"""Runs a team's file for many records in one interpreter. Needs Python 3.7 or later.

A request on standard input is its length in 8 bytes, then its bytes. The first is the file.
Each later one holds records, with zero bytes between them.

Standard output has what the script printed for a record, and then a receipt: a line with a token
that the script does not know, the receipt's number, and why the run failed if it did. Receipt 0
says that the file is loaded, and whether it runs as a "script" or a "function".
"""

from __future__ import annotations

import ast
import builtins
import itertools
import json
import os
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from types import CodeType, ModuleType
from typing import TextIO


class Channel:
    """The pipes to the app, on descriptors that the script does not use."""

    def __init__(self) -> None:
        self.token = os.environ.pop("FERROFLOW_TOKEN").encode()
        self.numbers = itertools.count()
        self.input = open(os.dup(0), "rb")
        self.output = os.dup(1)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def requests(self) -> Iterator[bytes]:
        for length in iter(lambda: self.input.read(8), b""):
            yield self.input.read(int.from_bytes(length, "big"))

    def answer(self, verdict: bytes = b"", note: str = "") -> None:
        # One short write, which no other output can split.
        line = " ".join(note.split()).encode(errors="replace")[:500] if note else b""
        receipt = b"\n%b\n%b %d %b\n" % (verdict, self.token, next(self.numbers), line)
        os.write(self.output, receipt)


class Stream:
    """Standard output or error, which a script may wrap, replace or close."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.own: TextIO = getattr(sys, name)
        self.descriptor = self.own.fileno()
        self.spare = os.dup(self.descriptor)
        self.encoding, self.errors = self.own.encoding, self.own.errors

    def flush(self) -> None:
        for stream in (getattr(sys, self.name, None), self.own):
            try:
                stream.flush()  # type: ignore[union-attr]
            except (AttributeError, OSError, ValueError):
                pass

    def restore(self) -> None:
        self.flush()
        is_intact = getattr(sys, self.name, None) is self.own and not self.own.closed
        if not is_intact:
            # A wrapper closes what it wraps when it goes, so it goes first.
            setattr(sys, self.name, None)
        os.dup2(self.spare, self.descriptor)
        if not is_intact:
            self.own = open(
                self.descriptor, "w", encoding=self.encoding, errors=self.errors, closefd=False
            )
            setattr(sys, self.name, self.own)
            setattr(sys, f"__{self.name}__", self.own)


class Neighbours:
    """The team's modules beside the script, which may read RECORD as they are imported."""

    def __init__(self, script: str) -> None:
        self.folders = tuple(os.path.join(folder, "") for folder in folders_of(script))
        self.others = {"__main__", *sys.modules}

    def forget(self) -> None:
        if len(sys.modules) == len(self.others):
            return
        files = {name: self.own_file(name) for name in sys.modules.keys() - self.others}
        # Native code cannot be loaded twice, and is a library that was installed here.
        native = {name.split(".")[0] for name, file in files.items() if file.endswith(".so")}
        for name, file in files.items():
            if file and name.split(".")[0] not in native:
                del sys.modules[name]
            else:
                self.others.add(name)

    def own_file(self, name: str) -> str:
        """Empty unless the module was found through one of the script's folders."""
        attributes = getattr(sys.modules[name], "__dict__", {})
        file = str(attributes.get("__file__") or next(iter(attributes.get("__path__", [])), ""))
        places = tuple(folder + name.split(".")[0] for folder in self.folders)
        return file if file.startswith(places) else ""


class Script:
    """Runs the file from its top for each record, as an interpreter of its own would."""

    def __init__(self, code: CodeType, channel: Channel) -> None:
        self.code = code
        self.channel = channel
        self.streams = [Stream("stdout"), Stream("stderr")]
        self.neighbours = Neighbours(code.co_filename)
        self.process = os.getpid()
        self.folder = os.open(".", os.O_PATH)
        self.path = list(sys.path)
        self.threshold = os.environb.get(b"THRESHOLD")

    def judge(self, record: bytes) -> None:
        module = self.set_up(record)
        status: object = None
        try:
            exec(self.code, vars(module))
        except SystemExit as request:
            status = request.code
        except BaseException as error:
            status = report(error)
        if self.may_print_later():
            # That output must not count for the next record, so this interpreter takes no other.
            sys.exit(status)  # type: ignore[arg-type]
        self.tear_down(module)
        self.channel.answer(note="" if status in (None, 0) else f"it ended with {status!r}")

    def set_up(self, record: bytes) -> ModuleType:
        os.environb[b"RECORD"] = record
        if self.threshold is not None:
            os.environb[b"THRESHOLD"] = self.threshold
        os.fchdir(self.folder)
        sys.argv, sys.path[:] = [self.code.co_filename], self.path
        return new_module("__main__", self.code)

    def may_print_later(self) -> bool:
        if threading.active_count() > 1 or os.getpid() != self.process:
            return True
        try:
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        except ChildProcessError:
            return False
        return True

    def tear_down(self, module: ModuleType) -> None:
        for stream in self.streams:
            stream.flush()
        # Each run would add its handlers to those of all earlier runs.
        logging = sys.modules.get("logging")
        if logging:
            for logger in (logging.root, *logging.root.manager.loggerDict.values()):
                getattr(logger, "handlers", []).clear()
        vars(module).clear()
        self.neighbours.forget()
        for stream in self.streams:
            stream.restore()


class Function:
    """Loads the file once, and calls its `validate` for each record."""

    def __init__(self, code: CodeType, channel: Channel) -> None:
        self.channel = channel
        # Nothing that it prints is a verdict.
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        module = new_module("__validator__", code)
        exec(code, vars(module))
        self.validate: Callable[[object], object] = module.validate
        self.decode = json.JSONDecoder().decode

    def judge(self, record: bytes) -> None:
        try:
            verdict = verdict_of(self.validate(self.decode(record.decode())))
        except BaseException as error:
            self.channel.answer(note=f"it ended with {report(error)!r}")
        else:
            self.channel.answer(verdict)


def verdict_of(result: object) -> bytes:
    # By name, since NumPy has a boolean of its own.
    if type(result).__name__ in ("bool", "bool_"):
        return b"VALID" if result else b"INVALID"
    if isinstance(result, str) and result in ("VALID", "INVALID"):
        return result.encode()
    raise TypeError(f"validate returned {type(result).__name__}, not True or False")


def folders_of(script: str) -> list[str]:
    """Python looks behind a link, but that folder of a ConfigMap goes when the map changes."""
    return [os.path.dirname(path) for path in (os.path.realpath(script), os.path.abspath(script))]


def new_module(name: str, code: CodeType) -> ModuleType:
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(__file__=code.co_filename, __builtins__=builtins)
    return module


def report(error: BaseException) -> str:
    """Logs the traceback from the team's own code on, and gives its summary."""
    frames = error.__traceback__ and error.__traceback__.tb_next
    lines = traceback.format_exception(type(error), error, frames)
    os.write(2, "".join(lines).encode(errors="replace"))
    return traceback.format_exception_only(type(error), error)[-1].strip()


def defines_validate(tree: ast.Module) -> bool:
    """A script that reads RECORD may have a helper of that name, which is not ours to call."""
    parameters = [
        [parameter.arg for parameter in node.args.args]
        for node in tree.body
        if isinstance(node, ast.FunctionDef) and node.name == "validate"
    ]
    words = {
        value
        for node in ast.walk(tree)
        for _, value in ast.iter_fields(node)
        if isinstance(value, str)
    }
    if "RECORD" in words:
        return "__main__" in words and ["record"] in parameters
    return bool(parameters)


def main() -> None:
    channel = Channel()
    requests = channel.requests()
    path = sys.argv.pop()
    try:
        tree = ast.parse(next(requests), path)
        code = compile(tree, os.path.abspath(path), "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        sys.exit(f"SyntaxError: {error}. For Python 2, use --command='python2 {path}'")
    sys.argv = [path]
    sys.path[:0] = folders_of(path)
    runner = Function(code, channel) if defines_validate(tree) else Script(code, channel)
    channel.answer(note=type(runner).__name__.lower())
    for request in requests:
        for record in request.split(b"\0"):
            runner.judge(record)


if __name__ == "__main__":
    main()
