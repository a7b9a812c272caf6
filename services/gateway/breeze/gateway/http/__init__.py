"""How a request becomes a call of a typed handler, and its answer bytes."""
