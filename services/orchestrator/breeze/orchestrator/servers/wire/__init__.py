"""The way from the openai SDK to a model server. Only this folder sees the socket."""
