"""The pluggy hooks. Each returns `{name: factory}`; a user's options become its keywords."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import pluggy

from bitscale.plugins.protocols import (
    Coding,
    Definition,
    ErrorCode,
    Form,
    PartitionCode,
    Search,
    Source,
)

hookspec = pluggy.HookspecMarker("bitscale")
hookimpl = pluggy.HookimplMarker("bitscale")


@hookspec
def bitscale_sources() -> Mapping[str, Callable[..., Source]]:
    """Kinds of input."""
    raise NotImplementedError


@hookspec
def bitscale_definitions() -> Mapping[str, Callable[..., Definition]]:
    """Definitions of a cluster, for the `simplicity` coding."""
    raise NotImplementedError


@hookspec
def bitscale_error_codes() -> Mapping[str, Callable[..., ErrorCode]]:
    """Codes for the broken constraints, for the `simplicity` coding."""
    raise NotImplementedError


@hookspec
def bitscale_partition_codes() -> Mapping[str, Callable[..., PartitionCode]]:
    """Codes for the partition itself, which are also priors."""
    raise NotImplementedError


@hookspec
def bitscale_codings() -> Mapping[str, Callable[..., Coding]]:
    """Whole descriptions of the message."""
    raise NotImplementedError


@hookspec
def bitscale_searches() -> Mapping[str, Callable[..., Search]]:
    """Ways to look for a short description."""
    raise NotImplementedError


@hookspec
def bitscale_forms() -> Mapping[str, Callable[..., Form]]:
    """Kinds of structure, such as trees and rings."""
    raise NotImplementedError
