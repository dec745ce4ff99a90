from importlib.util import find_spec

from autograder.errors import AutograderError

if not find_spec("pandas"):
    raise AutograderError("model_selection needs pandas; run `pip install 'autograder[pandas]'`")
