"""Typed formulas: parsing, differentiation, evaluation and printing."""
