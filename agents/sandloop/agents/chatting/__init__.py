"""Chats between agents: their messages and histories, how they start, run, nest and end."""
