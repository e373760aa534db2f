"""A data set: named items, the message about them, and what their source knows of them."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bitscale.arrays import Floats, Integers
from bitscale.data.ordering import Ordering
from bitscale.data.triplets import Triplets
from bitscale.errors import BitscaleError

Message: TypeAlias = Ordering | Triplets


class Data:
    """What `bitscale.load` returns. Treat it as read-only.

    A source returns this class, or a subclass that overrides what is peculiar to its kind.

    Attributes:
        items: The names in the order of the input, or `range(n)` if it had none.
        kind: The source that read it.
        name: A title, such as the file's name.
        paths: The files that it was read from, resolved. No result of it is written over them.
        citation: Where published data comes from.
        notes: What a user should know before trusting a result, a sentence each.
        points: One row an item, if the message is the order of their Euclidean distances.
        distances: Condensed distances, if their sizes mean something.
        raters: The sorters or raters, if the data keeps them apart.
        judged: Whether people judged the similarities, and so may have cut a continuum.
        null_name: What `null` draws, to follow "stronger than".
    """

    kind = ""
    name = ""
    paths: tuple[Path, ...] = ()
    citation = ""
    notes: tuple[str, ...] = ()
    points: Floats | None = None
    distances: NDArray[np.float32] | None = None
    raters: tuple[str, ...] = ()
    judged = True
    null_name = "shuffled pairs"

    def __init__(self, message: Message | None, items: Sequence[str] | range | None = None) -> None:
        """`message` may be `None` in a subclass that builds it when it is first needed."""
        if message is not None:
            self.message = message
        if items is None:
            items = range(self.message.n_items)
        self.items: Sequence[Any] = items if isinstance(items, range) else tuple(map(str, items))
        if message is not None and len(items) != message.n_items:
            raise BitscaleError(f"There are {len(items):,} names for {message.n_items:,} items.")

    @cached_property
    def message(self) -> Message:
        """What every coding of this data must describe."""
        raise NotImplementedError

    @property
    def n_items(self) -> int:
        """The number of items."""
        return len(self.items)

    @property
    def raw_bits(self) -> int:
        """The length of the message as it stands."""
        return self.message.raw_bits

    @property
    def codings(self) -> tuple[str, ...]:
        """The codings among which the default takes the shortest."""
        message = self.message
        if isinstance(message, Ordering) and 2 * message.n_farthest > message.n_pairs:
            return ("links",)
        return ("simplicity",)

    def null(self, rng: np.random.Generator) -> Data:
        """Data like this but with no groups, which the default's groups must beat."""
        return Data(self.message.shuffled(rng))

    def take(self, chosen: Integers) -> Data:
        """The same data about the distinct items `chosen`, in that order."""
        part = self.replaced(items=self.items_at(chosen))
        part.message = self.message.take(chosen)
        return part

    def take_raters(self, chosen: Integers) -> Data:
        """The same items as the `raters` at these positions judged them. Positions may repeat."""
        raise BitscaleError("This data does not keep its raters apart.")

    def agreed(self) -> Integers | None:
        """The grouping that the data states outright, as unanimous sorters do."""
        return None

    def copies(self) -> Integers | None:
        """For each item, the first that it duplicates; `None` if there are no duplicates.

        Rows that are alike because values are coarse enough to repeat are not duplicates.
        """
        return None

    def name_groups(self, labels: Integers) -> tuple[str, ...] | None:
        """A suggested name for each group, empty where there is none."""
        return None

    @cached_property
    def order(self) -> Integers:
        """The items in an order that does not depend on the order of the input."""
        if isinstance(self.items, range):
            return np.argsort(self.fingerprints(), kind="stable")
        return np.array(sorted(range(self.n_items), key=self.items.__getitem__))

    def fingerprints(self) -> NDArray[Any]:
        """A key by which to sort items that have no names."""
        return self.message.fingerprints

    @cached_property
    def cache(self) -> dict[Any, Any]:
        """Room for what later stages derive from this data. It is not copied or pickled."""
        return {}

    def items_at(self, chosen: Integers) -> Sequence[Any]:
        """The `items` of a data set that holds only those `chosen`."""
        if isinstance(self.items, range):
            return range(len(chosen))
        return tuple(self.items[i] for i in chosen.tolist())

    def replaced(self, **attributes: Any) -> Self:
        """A copy with other `attributes`, and without the message or any other cached property."""
        other = copy.copy(self)
        for name in list(vars(other)):
            if isinstance(getattr(type(self), name, None), cached_property):
                delattr(other, name)
        vars(other).update(attributes)
        return other

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "cache"}

    def __repr__(self) -> str:
        facts = [self.name, f"{self.n_items:,} items", self.kind]
        return f"<Data: {', '.join(filter(None, facts))}>"
