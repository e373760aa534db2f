"""The first stage: from a file or a library's object to an array, or to cells with no roles yet."""
