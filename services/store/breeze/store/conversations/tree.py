"""The versions of a conversation, as a tree whose root is the conversation's id."""

from collections import defaultdict
from itertools import pairwise

from bson import ObjectId

from breeze.store.database import Document
from breeze.store.documents import not_found


class Tree:
    """`line` is the root, then the shown messages. `hidden` are the others, oldest first."""

    def __init__(self, line: list[ObjectId], hidden: list[Document]) -> None:
        self._line = line
        self._places = {message: place for place, message in enumerate(line)}
        self._parents = {child: parent for parent, child in pairwise(line)}
        self._hidden = hidden
        self._children: dict[ObjectId, list[Document]] = defaultdict(list)
        for message in hidden:
            self._parents[message["_id"]] = message["parent"]
            self._children[message["parent"]].append(message)

    def showing(self, target: ObjectId) -> Document:
        """The plan that shows a message. It hides each of `hide` behind the one before it."""
        if target in self._places:
            return {}
        path = [target]
        while (fork := self._parent(path[-1])) not in self._places:
            path.append(fork)
        path.reverse()
        while children := self._children.get(path[-1]):
            path.append(max(reversed(children), key=lambda child: child.get("moved", 0))["_id"])
        return {"hide": self._line[self._places[fork] :], "show": path}

    def removing(self, target: ObjectId) -> Document:
        """The plan that removes a message, its versions and all that follows them."""
        parent = self._parent(target)
        shown = self._line[self._places.get(parent, len(self._line)) + 1 :]
        above, hidden = {parent, *shown}, []
        for message in self._hidden:
            if message["parent"] in above:
                above.add(message["_id"])
                hidden.append(message["_id"])
        return {"remove": [*reversed(hidden), *reversed(shown)]}

    def _parent(self, message: ObjectId) -> ObjectId:
        if message not in self._parents:
            raise not_found("message")
        return self._parents[message]
