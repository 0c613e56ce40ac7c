"""Row programs with the same bits on CPU and GPU: likelihoods, their models and fits, masks and conjugate gradients.

`rowjet.programs` lists the programs, and `help(rowjet.weibull)` describes one.
"""

# The extension module comes first, since `cg` uses its Python half.
from ._programs import *

# isort: split
from . import cg as cg
