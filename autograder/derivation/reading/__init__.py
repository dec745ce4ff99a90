"""From typed LaTeX to a tree of what it says. It computes no value."""
