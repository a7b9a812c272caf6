"""Teaches a model the widget grammar, and checks what it writes."""
