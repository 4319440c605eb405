"""Reads and makes the data frames of pandas, Polars and Arrow, without importing any of them."""

from typing import Any

from streamdedup.model.errors import InvalidArticleError


def is_frame(given: object) -> bool:
    return hasattr(type(given), "columns")


def rows_in(frame: Any) -> list[dict[Any, Any]]:
    """Give each row by its columns' names. A pandas index that has a name counts as a column."""
    if not is_frame(frame):
        raise InvalidArticleError("shape", f"expected a data frame, found {type(frame).__name__}")
    if not hasattr(frame, "index"):
        return list(frame.to_pylist() if hasattr(frame, "to_pylist") else frame.to_dicts())
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return list((frame.reset_index(levels) if levels else frame).to_dict("records"))


def frame_like(frame: Any, columns: dict[str, list[Any]]) -> Any:
    """Give a frame of the same library, and in pandas with the same index."""
    if hasattr(frame, "index"):
        return type(frame)(columns, index=frame.index)
    return getattr(type(frame), "from_pydict", type(frame))(columns)
