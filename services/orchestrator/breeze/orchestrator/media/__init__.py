"""Decoding images and documents."""
