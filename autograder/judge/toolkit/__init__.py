"""What a hidden suite calls: the `student` fixture, `expect` and the decorators.

It reaches student code only through the running trial.
"""
