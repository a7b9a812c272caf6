"""A reply as it grows."""

from collections.abc import Callable

from breeze.v1.chat_pb2 import Admitted, Done, Event

# Takes a reply's events, and never makes the model wait.
Listener = Callable[[Event], None]


class Reply:
    def __init__(self, listener: Listener, message_id: str = "") -> None:
        self.text = ""
        self.reasoning = ""
        # Filled in as the turn goes, so that a stopped reply has its model and sources too.
        self.done = Done()
        self._tell = listener
        listener(Event(admitted=Admitted(message_id=message_id)))

    def status(self, status: str) -> None:
        self._tell(Event(status=status))

    def warn(self, code: str, message: str) -> None:
        if all(given.code != code for given in self.done.warnings):
            self.done.warnings.add(code=code, message=message)

    def add(self, reasoning: str, text: str) -> None:
        if reasoning:
            self.reasoning += reasoning
            self._tell(Event(reasoning=reasoning))
        if text:
            self.text += text
            self._tell(Event(text=text))

    def finish(self) -> None:
        self._tell(Event(done=self.done))
