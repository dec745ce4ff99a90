"""Turns a cell into trees, and computes no value. The stages are `markdown`, `lexer`, `tokens`,
`chain`, `parser` and `semantics`, which uses `calls` and `scope`.
"""
