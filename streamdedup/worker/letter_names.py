"""Finds the ids and addresses in a record that became a dead letter.

Such a record may be cut short, huge, or fatal to a parser. So nothing here parses it: patterns pick
out whatever looks like a named value.
"""

import json
import re
from contextlib import suppress
from itertools import islice

from streamdedup import limits
from streamdedup.inputs.fields import Mapper, columns
from streamdedup.worker.messages import ConsumerRecord

_LONGEST = limits.LABEL_CHARACTERS
_JSON_MEMBER = re.compile(
    rb'"([\w.@-]{1,40})"\s{0,9}:\s{0,9}("(?:[^"\\]|\\.){1,%d}+"|\d{1,40})' % _LONGEST
)
_XML_VALUE = re.compile(rb'[<\s]([\w-]{1,40})(?:="|>)([^"<>]{1,%d}+)["<]' % _LONGEST)
_MOST_VALUES = 20 * limits.REQUEST_ARTICLES
_NAMING_FIELDS = ("id", "url")


def names_in(record: ConsumerRecord, mapper: Mapper) -> set[str]:
    """Give the record's key, and the values of its fields that may be ids or addresses."""
    data, values = record.value or b"", []
    for name, value in islice(map(re.Match.groups, _JSON_MEMBER.finditer(data)), _MOST_VALUES):
        with suppress(ValueError):
            values.append((name.decode(), str(json.loads(value))))
    if not values:
        found = islice(map(re.Match.groups, _XML_VALUE.finditer(data)), _MOST_VALUES)
        values = [(name.decode(), value.decode(errors="replace")) for name, value in found]
    known = columns(tuple({name for name, _ in values}))
    wanted = {name for field in _NAMING_FIELDS for name in known.get(field, ())}
    wanted.update(mapper.paths.get(field, "").rpartition(".")[2] for field in _NAMING_FIELDS)
    key = (record.key or b"")[:_LONGEST].decode(errors="replace")
    return {key, *(value.strip() for name, value in values if name in wanted)} - {""}
