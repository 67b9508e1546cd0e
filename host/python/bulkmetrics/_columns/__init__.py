"""Converts arrays, Arrow columns and tensors to the engine's columns, without copies if it can."""
