"""`breeze chat`."""

from breeze.cli.chat.command import chat

__all__ = ["chat"]
