import itertools

import pytest


@pytest.fixture
def saved(tmp_path):
    """Saves text or rows to a file."""
    numbers = itertools.count()

    def save(content, delimiter=",", name=None, encoding="utf-8"):
        if not isinstance(content, str):
            content = "".join(delimiter.join(map(str, row)) + "\n" for row in content)
        path = tmp_path / (name or f"table{next(numbers)}.csv")
        path.write_bytes(content.encode(encoding))
        return path

    return save
