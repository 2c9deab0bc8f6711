"""A fast, sound verifier for neural networks.

Start with `verify`. The names load on first use, so that the `taut` command does not wait for
NumPy.
"""

from ._native import VERSION as __version__  # noqa: F401
from ._native import InputError, InternalError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._abstract import IntervalReduction, Outline, Reduction, abstract
    from ._check import Check, check
    from ._network import Network
    from ._property import Box, Constraint, Linear, Property, all_of, any_of, largest
    from ._robust import Certification, robust
    from ._verify import Bounds, Result, Witness, bounds, verify
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        # All at once: a process that forks while another thread imports a part cannot use it.
        from . import _abstract, _check, _network, _property, _robust, _verify

        for part in _abstract, _check, _network, _property, _robust, _verify:
            globals().update({key: vars(part)[key] for key in __all__ if key in vars(part)})
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "Bounds",
    "Box",
    "Certification",
    "Check",
    "Constraint",
    "InputError",
    "InternalError",
    "IntervalReduction",
    "Linear",
    "Network",
    "Outline",
    "Property",
    "Reduction",
    "Result",
    "Witness",
    "abstract",
    "all_of",
    "any_of",
    "bounds",
    "check",
    "largest",
    "robust",
    "verify",
]
