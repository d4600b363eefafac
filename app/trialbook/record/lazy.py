"""A value that is worked out on first use."""

import functools
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    lazy = functools.cached_property
else:

    class lazy(functools.cached_property):
        """Without the lock that Python 3.11 shares between all instances, where one large search stalls the rest."""

        def __get__(self, instance: Any, owner: Any = None) -> Any:
            if instance is None:
                return self
            return instance.__dict__.setdefault(self.attrname, self.func(instance))
