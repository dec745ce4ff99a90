"""Parses typed mathematics and marks it by its meaning.

Text passes through these modules in order: `markdown` finds an equation, `tokens` spells it one
way, `chain` splits it into links, `parser` and `meaning` make a tree of each, `evaluation` gives
the tree a value, and `marking` compares that with the target that `declaration` holds.
"""
