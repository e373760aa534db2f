"""Tables of sorts: long, with a row for each card placed, or wide in either orientation."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bitscale import _core
from bitscale.errors import BitscaleError, listing
from bitscale.sources.layouts.cells import (
    FAILED_FORMULAS,
    REMARKS,
    as_number,
    folded,
    is_word,
    look_alikes,
    mostly_words,
)
from bitscale.sources.layouts.coded import Coded, in_order_of_appearance, joined
from bitscale.sources.layouts.tables import (
    ITEM_HEADERS,
    RATER_HEADERS,
    ROW_NAME_HEADERS,
    Body,
    Table,
    as_table,
    file_names,
)
from bitscale.sources.reading import Names, Part, distinct
from bitscale.sources.sorts import SortData, Sorts, numbered_piles

_PILES = ("pile", "category", "group", "cluster")
_ROLES = {
    "item": ITEM_HEADERS,
    "sorter": RATER_HEADERS,
    "pile": (*(word + end for end in ("id", "number", "no", "index") for word in _PILES), *_PILES),
    "pile_name": (*(word + end for end in ("label", "name") for word in _PILES), *_PILES),
    "ignore": (),
}
_PROOFREAD_SORTERS = 500
_WORD = re.compile(r"\D{2}.*(?<!\d)", re.DOTALL)
"""A pile id that can also name a group: not 3, B or g12."""


class _Sorts(NamedTuple):
    items: Names
    sorters: Sequence[str]
    piles: NDArray[Any]
    pile_names: dict[int, str]


def sorts_in(parts: Sequence[Part], reader: Sorts, notes: list[str]) -> SortData:
    """The sorts of all `parts`. Items are matched by name; each part has its own sorters."""
    found = [_sorts_in(as_table(part, reader), reader.rows, notes) for part in parts]
    notes += itertools.islice((note for each in found for note in _mistyped_piles(each)), 3)
    if len(found) == 1:
        return SortData(found[0].piles, found[0].items, found[0].sorters, found[0].pile_names)
    unnamed = any(isinstance(each.items, range) for each in found)
    if unnamed and any(each.items != found[0].items for each in found):
        raise BitscaleError("Sorts without names of items must all be unnamed, and of one size.")
    positions, items = joined([Coded(np.arange(len(f.items)), [*map(str, f.items)]) for f in found])
    sorters = [sorter for each in found for sorter in each.sorters]
    if len(set(sorters)) < len(sorters):
        notes.append("Sorters of one name in different files were taken to be different people.")
        files = zip(file_names(parts), found, strict=True)
        sorters = [f"{file}: {sorter}" for file, each in files for sorter in each.sorters]
    piles, names = np.full((len(sorters), len(items)), -1), dict[int, str]()
    top = offset = 0
    for each, position in zip(found, positions, strict=True):
        piles[top : top + len(each.piles), position] = each.piles + offset * (each.piles >= 0)
        names |= {number + offset: name for number, name in each.pile_names.items()}
        top, offset = top + len(each.piles), offset + int(each.piles.max()) + 1
    return SortData(piles, found[0].items if unnamed else items, sorters, names)


def _mistyped_piles(sorts: _Sorts) -> Iterator[str]:
    names = sorts.pile_names
    if look_alikes(names.values()):
        for sorter, piles in zip(sorts.sorters, sorts.piles[:_PROOFREAD_SORTERS], strict=False):
            if twins := look_alikes(names[pile] for pile in pd.unique(piles) if pile in names):
                yield f'{twins} were taken to be two piles of sorter "{sorter}".'


def _sorts_in(table: Table, rows: str | None, notes: list[str]) -> _Sorts:
    notes += table.notes
    roles = table.roles(_ROLES)
    mapped = set(table.reader.columns or ())
    piled = "pile" in roles or "pile_name" in roles
    if "item" in roles and piled and not rows:
        known = {name for names in _ROLES.values() for name in names}
        if "sorter" in roles or mapped or all(folded(name) in known for name in table.first):
            return _long(table, roles, notes)
    if mapped & {"pile", "pile_name"} or ("item" in roles and "sorter" in roles and not rows):
        raise table.unmapped("the items, sorters and piles", "item sorter pile")
    return _wide(table, roles, rows, notes)


def _long(table: Table, roles: dict[str, list[int]], notes: list[str]) -> _Sorts:
    at = {role: columns[0] for role, columns in roles.items() if role != "ignore"}
    by_position = {
        role for role, name in (table.reader.columns or {}).items() if name not in table.first
    }
    header = not (
        {"item", "pile"} <= by_position and table.first[at["item"]] in table.column(at["item"])
    )
    counted = "pile" in at and all(map(str.isdecimal, filter(None, table.column(at["pile"]))))
    text = [at[role] for role in at if role != "pile" or not counted]
    body = _body(table, header, text, [at["pile"]] if counted else [])
    rows, items = in_order_of_appearance([[body.required(at["item"], "item")]], notes)
    item = rows[0]
    sorter, sorters = Coded(np.zeros(len(body), np.int8), [table.name])
    if "sorter" in at:
        sorter, sorters = body.required(at["sorter"], "sorter")
    if "pile" in at:
        ids, words = _piles(body, [at["pile"]])
    else:
        notes.append(f"{table.name} has no pile ids, so a sorter's piles are told apart by name.")
        ids = body.text(at["pile_name"]).codes
    placed = np.flatnonzero(ids >= 0)
    sorter, item, ids = sorter[placed].astype(np.int64), item[placed], ids.ravel()[placed]
    pile, keys = pd.factorize(sorter * (int(ids.max(initial=0)) + 1) + ids)
    _core.require_memory(16.0 * len(sorters) * len(items), f"The sorts of {table.name}")
    piles = np.full((len(sorters), len(items)), -1, np.int32)
    piles[sorter, item] = pile
    for row in np.flatnonzero(piles[sorter, item] != pile)[:1]:
        raise BitscaleError(
            f'{body.place(placed[row])}: sorter "{sorters[sorter[row]]}" put "{items[item[row]]}" '
            "in more than one pile. Keep one; or if two cards share a label, name the column of "
            "their ids with columns= (--column item=NAME)."
        )
    given = ids
    if "pile_name" in at:
        named = body.text(at["pile_name"])
        given, words = named.codes[placed], dict(enumerate(named.names))
    name_of = np.full(len(keys), -1)
    name_of[pile[given >= 0]] = given[given >= 0]
    names = {number: words[code] for number, code in enumerate(name_of.tolist()) if code in words}
    return _Sorts(items, sorters, piles, names)


def _wide(table: Table, roles: dict[str, list[int]], rows: str | None, notes: list[str]) -> _Sorts:
    label = next((roles[role][0] for role in ("item", "sorter") if role in roles), 0)
    corner = folded(table.first[label])
    declared = table.named or bool(roles.keys() - {"ignore", "pile", "pile_name"})
    declared = declared or corner in ROW_NAME_HEADERS
    others = [at for at in range(table.width) if at != label and at not in roles.get("ignore", ())]
    body = _body(table, declared or _has_header(table), [label], others)
    body = body.without_footer(label, notes)
    names = body.text(label)
    remarks = [at for at in others if body.header and folded(table.first[at]) in REMARKS]
    # Where columns may be items, one of them may be a card called Notes.
    of_sorters = rows == "items" or (rows is None and "item" in roles and "sorter" not in roles)
    if (
        remarks
        and (of_sorters or not all(map(table.holds_words, others[:9])))
        and all(map(table.holds_words, remarks))
    ):
        notes.append(f"Left out, as they hold remarks: {listing(map(body.title, remarks))}.")
        others = [at for at in others if at not in remarks]
    worded = table.holds_words(label)
    apart = worded and not any(map(table.holds_words, others[:9]))
    unique = len(names.names) == len(body) and (worded or (body.header and len(body) > 3))
    named = bool(others) and (declared or apart or unique)
    if not unique and not rows and _is_long(body):
        raise table.unmapped("the items, sorters and piles", "item sorter pile")
    columns = others if named else sorted([label, *others])
    ids, pile_names = _piles(body, columns)
    down: Names = body.row_names(label, "row") if named else range(len(body))
    across: Names = range(len(columns))
    if body.header:
        across = distinct([body.title(at) for at in columns], table.name, "column")
    if rows is None and "sorter" in roles:
        rows = "sorters"
    elif (
        rows is None
        and "item" not in roles
        and _sorters_run_down(down, across, None if pile_names else ids)
    ):
        rows = "sorters"
        notes.append(f"{table.name} was read with a row for each sorter; see rows= (--rows).")
    if rows == "sorters":
        return _Sorts(across, [*map(str, down)], ids, pile_names)
    return _Sorts(down, [*map(str, across)], ids.T, pile_names)


def _body(table: Table, header: bool, text: list[int], piles: list[int]) -> Body:
    """A table's rows. The columns of `piles` are parsed, which is faster, if they are plain counts.

    As numbers, the piles 1.1 and 1.10 would be one, and so would 01 and 1.
    """
    body = table.body(header, text)
    if not table.delimiter:
        return body
    dtypes = body.cells.dtypes.tolist()
    parsed = [at for at in piles if dtypes[at].kind in "iuf"]
    has_reals = any(dtypes[at].kind == "f" for at in parsed)
    sampled = {row[at] for row in table.sample for at in parsed}
    padded = any(re.match(r"0\d", cell) for cell in sampled)
    if padded or (has_reals and (np.modf(body.numbers(parsed))[0] > 0).any()):
        return table.body(header, [*text, *piles])
    return body


def _piles(body: Body, columns: list[int]) -> tuple[NDArray[Any], dict[int, str]]:
    """A number for the pile in each cell, and the piles' names if they are words."""
    if body.parsed(columns):
        return numbered_piles(body.ids(columns)), {}
    ids = body.labels(columns)
    for failed in sorted(FAILED_FORMULAS.intersection(ids.names)):
        row, at = divmod(int((ids.codes == ids.names.index(failed)).argmax()), len(columns))
        raise BitscaleError(
            f'{body.place(row, columns[at])}: "{failed}" is not a pile. '
            "Mend the formula, or leave the cell empty if the item was not sorted."
        )
    ids = ids.renamed(lambda name: "" if name == "-1" else re.sub(r"^(\d+)\.0$", r"\1", name))
    if not any(map(is_word, ids.names)) and len(set(map(as_number, ids.names))) == len(ids.names):
        return numbered_piles(body.numbers(columns)), {}
    names = {number: name for number, name in enumerate(ids.names) if _WORD.fullmatch(name)}
    return ids.codes.reshape(len(body), len(columns)), names


def _has_header(table: Table) -> bool:
    """Whether the first row names the columns. A row of piles would recur in them."""
    names = table.first[table.width > 1 :]
    if len(set(names)) < len(names) and not mostly_words(names):
        return False
    recurring = sum(table.first[at] in table.column(at) for at in range(1, min(table.width, 99)))
    if any(map(is_word, names)):
        return 4 * recurring < min(len(names), 99)
    return len(names) > 3 and all(map(str.isdecimal, names)) and sorted(names, key=float) == names


def _is_long(body: Body) -> bool:
    """Whether two columns, as sorter and item would, each repeat but never repeat together."""
    if not 2 < body.table.width < 12 or len(body) < 8:
        return False
    columns = [body.text(at) for at in range(body.table.width)]
    repeating = [column for column in columns if 1 < len(column.names) <= len(body) / 2]
    return any(
        pd.Index(a.codes.astype(np.int64) * len(body) + b.codes).is_unique
        for a, b in itertools.combinations(repeating, 2)
    )


def _sorters_run_down(down: Names, across: Names, ids: NDArray[Any] | None) -> bool:
    """Whether the rows are named more as sorters are, unless the numbers of the piles object."""
    if isinstance(across, range) or _likeness(down) <= _likeness(across):
        return False
    return ids is None or _plausible_sorts(ids.T) - _plausible_sorts(ids) < 0.3


def _likeness(names: Names) -> int:
    """2 for names such as p1 and subject_2, 1 for other serial numbers, and 0 for words."""
    stems = {re.sub(r"\d+$", "#", folded(str(name))) for name in names[:50]}
    if len(stems) > 1 or not (stem := stems.pop()).endswith("#"):
        return 0
    return 2 if stem[:-1] in ("p", *RATER_HEADERS) else int(stem[:-1] not in ITEM_HEADERS)


def _plausible_sorts(ids: NDArray[Any]) -> float:
    """The share of rows that have both piles and a pile of several, numbered without a gap."""
    sample, plausible = ids[:: -(-len(ids) // 40)], 0
    for row in sample:
        used = np.unique(row[row >= 0])
        sized = 1 < len(used) < np.count_nonzero(row >= 0)
        plausible += bool(sized and used[0] <= 1 and used[-1] - used[0] < len(used))
    return plausible / len(sample)
