"""One conversation in the terminal. Its history lives here, and is not stored."""

import re
import shlex
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Any

from rich.console import Console
from rich.text import Text

from breeze.cli.chat.client import Event, Gateway, attachment
from breeze.cli.chat.view import reply_view
from breeze.cli.errors import CommandError
from breeze.cli.gateway_calls import said
from breeze.cli.inert import inert

_ON_OFF = {"on": True, "off": False}
# A command, the request field that it sets, and the values of its words.
_MODES: dict[str, tuple[str, dict[str, Any]]] = {
    "/think": ("thinking", _ON_OFF),
    "/search": ("web_search", _ON_OFF),
    "/widgets": ("genui", {"auto": "auto", "on": "on", "off": "off"}),
}
_HELP = """\
/file FILE             attach a document to the conversation
/image FILE or URL     attach an image to the next message
/think on|off          reason before answering
/search on|off         use the web
/widgets auto|on|off   draw charts and tables
/new                   forget this conversation
/exit                  leave, as Ctrl-D does
//text                 send a message that begins with a slash"""


@dataclass
class Session:
    gateway: Gateway
    console: Console
    modes: dict[str, Any]
    # These go with the next message.
    images: list[str]
    history: list[dict[str, str]] = field(default_factory=list)
    # The ids of the uploads, which go with every message.
    files: list[str] = field(default_factory=list)

    def attach(self, name: str) -> None:
        with reply_view(self.console) as view:
            view.show("status", f"reading {name}")
            file = self.gateway.upload(name)
        self.files.append(file["id"])
        for warning in file["warnings"]:
            self._note(said(warning), "yellow")

    def close(self) -> None:
        """Deletes the uploads, since the conversation is not stored."""
        while self.files:
            try:
                self.gateway.delete(file_id := self.files.pop())
            except CommandError as error:
                self._note(f"The file {file_id} is still on the server. {error}", "yellow")

    def ask(self, message: str) -> bool:
        """False if Ctrl-C stopped the reply. What was said by then stays in the history."""
        body = {"message": message, "history": self.history, "images": self.images, **self.modes}
        body |= {"files": self.files, "footer": False}
        # Even if the turn fails: an image that is refused would fail every later one too.
        self.images = []
        pieces: list[str] = []
        done = None
        with (
            suppress(KeyboardInterrupt),
            reply_view(self.console) as view,
            closing(self.gateway.completion(body)) as events,
        ):
            for event in events:
                if event["type"] == "done":
                    done = event
                elif "status" in event:
                    view.show("status", _activity(event))
                elif event["content"]:
                    view.show(event["type"], event["content"])
                    if event["type"] == "text":
                        pieces.append(event["content"])
        if pieces:
            self.history += [
                {"role": "user", "content": message},
                {"role": "assistant", "content": "".join(pieces)},
            ]
        if done:
            self._footer(done)
        else:
            self._note("Stopped.")
        return done is not None

    def converse(self) -> None:
        # Importing it gives input() its line editing and history.
        import readline

        # A pasted text of many lines is one message.
        readline.parse_and_bind("set enable-bracketed-paste on")
        self._note("Ctrl-C stops a reply, Ctrl-D leaves, /help lists the commands.")
        while True:
            try:
                line = input("\n> ").strip()
                if line.lower() in ("/exit", "/quit"):
                    return
                if (line or self.images) and not self._obey(line):
                    self.console.print()
                    self.ask(line[1:] if line.startswith("//") else line)
            except CommandError as error:
                self._note(str(error), "red")
            except KeyboardInterrupt:
                self.console.print()
            except EOFError:
                self.console.print()
                return

    def _obey(self, line: str) -> bool:
        """False if `line` is no command, as /etc/hosts is not."""
        word, _, rest = line.partition(" ")
        command, rest = word.lower(), rest.strip()
        if command in _MODES:
            name, values = _MODES[command]
            if (choice := rest.lower() or "on") not in values:
                raise CommandError(f"{command} takes {' or '.join(values)}.")
            self.modes[name] = values[choice]
            self._note(f"{command[1:].title()} is {choice}.")
        elif command == "/image":
            if not rest:
                raise CommandError("/image takes a file or a URL.")
            self.images.append(attachment(_unquoted(rest)))
            self._note(f"Image {len(self.images)} goes with your next message.")
        elif command == "/file":
            if not rest:
                raise CommandError("/file takes the name of a file.")
            self.attach(_unquoted(rest))
            self._note(f"File {len(self.files)} is attached.")
        elif command == "/new":
            self.close()
            self.history, self.images = [], []
            self._note("A new conversation.")
        elif command == "/help":
            self._note(_HELP)
        elif re.fullmatch(r"/[\w?-]*", command):
            raise CommandError(f"There is no command {command}. /help lists them.")
        else:
            return False
        return True

    def _footer(self, done: Event) -> None:
        for number, source in enumerate(done["sources"], 1):
            where = f"(page {source['page']})" if "page" in source else source.get("url", "")
            self._note(" ".join(f"[{number}] {source['title']} {where}".split()), "cyan")
        for use in done.get("tools", ()):
            self._note(f"{'Used' if use['ok'] else 'Failed:'} {use['name']}")
        for warning in done["warnings"]:
            self._note(said(warning), "yellow")
        if self.console.is_terminal:
            self._note(done["model"])

    def _note(self, text: str, style: str = "dim") -> None:
        console = self.console if self.console.is_terminal else Console(stderr=True)
        console.print(Text(inert(text), style), soft_wrap=True)


def _activity(event: Event) -> str:
    if progress := event.get("progress"):
        return f"{event['status']}, step {progress['step']} of {progress['steps']}"
    return f"running {event['tool']}" if "tool" in event else str(event["status"])


def _unquoted(name: str) -> str:
    """A terminal quotes or escapes the name of a file that is dropped on it."""
    with suppress(ValueError):
        if len(words := shlex.split(name)) == 1:
            return words[0]
    return name
