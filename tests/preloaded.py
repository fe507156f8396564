"""What `tests.forked` loads once, in the process that it forks each command from."""

import app.cli  # noqa: F401
from app.ranking.kernels import jit
from app.replica import warm_up as serving
from app.training import run  # noqa: F401
from app.training import warm_up as training

jit.load_for(serving.warm_up)
jit.load_for(training.warm_up)
