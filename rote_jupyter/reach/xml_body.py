"""An object as XML, by the `xml` hints in its OpenAPI schema."""

from __future__ import annotations

import re
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

from ..errors import BadArgument
from ..record.values import as_text
from .schemas import Schemas


def to_xml(value: Any, schema: Any, schemas: Schemas) -> bytes:
    name = schema.get("$ref", "").rpartition("/")[2] if isinstance(schema, dict) else ""
    shape = schemas.variants(schema)[0]
    if not name and "xml" not in shape and isinstance(value, dict) and len(value) == 1:
        ((name, value),) = value.items()  # the one field is the root, as in specs made from AWS's
        schema = shape["properties"].get(name)
    holder = Element("holder")
    _add(holder, name or "root", value, schema, schemas, wrapped=True)
    return bytes(tostring(holder[0], "utf-8")) if len(holder) else b""


def _add(
    parent: Element, name: str, value: Any, schema: Any, schemas: Schemas, wrapped: bool = False
) -> None:
    if value is None:
        return
    shape = schemas.variants(schema)[0]
    hints = shape["xml"] if isinstance(shape.get("xml"), dict) else {}
    tag = ":".join(filter(None, [hints.get("prefix"), hints.get("name", name)]))
    if not re.fullmatch(r"[^\W\d][\w.:-]*", tag):
        raise BadArgument(f"{tag!r} cannot name an XML element.")
    if hints.get("attribute"):
        parent.set(tag, as_text(value))
        return
    element = parent
    if not isinstance(value, list) or wrapped or hints.get("wrapped"):
        element = SubElement(parent, tag)
        if "namespace" in hints:
            element.set(":".join(filter(None, ["xmlns", hints.get("prefix")])), hints["namespace"])
    if isinstance(value, list):
        for item in value:
            _add(element, tag, item, shape.get("items"), schemas)
    elif isinstance(value, dict):
        for key, item in value.items():
            _add(element, key, item, shape["properties"].get(key), schemas)
    else:
        element.text = as_text(value)
