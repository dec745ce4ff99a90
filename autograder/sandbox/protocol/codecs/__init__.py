"""How each type of value is taken apart and put together. A library is imported only when met.

`build` is given whatever the sandbox sent, so it must refuse parts that are costly or unsafe.
"""

from autograder.sandbox.protocol.codecs import arrays, frames, graphs, standard, tensors
from autograder.sandbox.protocol.codecs.base import Codec, UnsupportedError, codec_named, codec_of

__all__ = [
    "Codec",
    "UnsupportedError",
    "arrays",
    "codec_named",
    "codec_of",
    "frames",
    "graphs",
    "standard",
    "tensors",
]
