"""Names of columns that mean the same in any kind of table. They are compared `folded`."""

from __future__ import annotations

import re

from bitscale.sources.cells import folded

ITEM_HEADERS = (
    *("cardlabel", "cardname", "card", "itemlabel", "itemname", "item", "items", "cards"),
    *("stimulus", "stimuli", "object", "product", "sample", "word", "term", "name", "names"),
    *("cardid", "itemid", "cardindex"),
)
RATER_HEADERS = tuple(
    word + ending
    for ending in ("id", "")
    for word in (
        *("sorter", "rater", "participant", "subject", "user", "respondent", "judge", "assessor"),
        *("panelist", "worker", "person", "subj", "p"),
    )
    if word + ending != "p"
)
ROW_NAME_HEADERS = ("", "unnamed0", "id", "index", "rownames", *ITEM_HEADERS)

_IDS = {"id", "ids", "uid", "uuid", "idx"}
_SERIALS = {"no", "nr", "num", "number", "index", "key", "code", "serial"}
_COUNTERS = {"trial", "trials", "row", "case", "obs", "record", "rownum", "rowid", "thisn"}
_LOGGED = {"rt", "time", "timestamp", "duration", "latency", "block", "session", "order", "age"}
_LOGGED |= {"date", "year"}


def is_id(header: str) -> bool:
    """Whether a header such as CustomerID, subject or trial says that its numbers only identify."""
    words = _words(header)
    rest = set(words) - _SERIALS
    named = folded(header) in RATER_HEADERS or (len(rest) == 1 and rest <= _COUNTERS)
    return named or not _IDS.isdisjoint(words[:1] + words[-1:])


def may_be_id(header: str) -> bool:
    """Whether a header such as "sample no" is an id's, provided that no number repeats."""
    return header == "#" or folded(header).endswith("id") or bool(_SERIALS & {*_words(header)[-1:]})


def is_bookkeeping(header: str) -> bool:
    """Whether a header is one that a log keeps beside the answers, such as a trial or a time."""
    return is_id(header) or not (_LOGGED | _COUNTERS | {"index"}).isdisjoint(_words(header))


def _words(header: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).casefold())
