"""Which counterexamples are fair, and their pictures."""

from autograder import domain, picture

from ..diagrams import draw_dag
from .networks import is_clear


@domain("is_independent")
def keeps_the_promise(joint, xs, ys, given):
    return is_clear(joint, xs, ys, given)


@picture("naive_bayes")
@picture("hidden_markov")
@picture("fully_connected")
def needed_network(got, needed, *_):
    lacking = [edge for edge in needed.edges if not got.has_edge(*edge)]
    return draw_dag(needed, marked=lacking, meaning="an edge that yours lacks")
