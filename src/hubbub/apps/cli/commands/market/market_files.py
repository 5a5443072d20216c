"""Reading and writing agentchat's `receipts.jsonl` and `ratings.json`."""

import contextlib
import json
import os
from typing import Any, NoReturn

from hubbub.client.operations.receipts import RECEIPT_BYTES
from hubbub.local.bad_bytes import not_text
from hubbub.local.files import decode_settings, write_atomically
from hubbub.protocol import limits
from hubbub.protocol.errors import HubbubError

RECEIPTS, RATINGS = "receipts.jsonl", "ratings.json"
FILE_BYTES = 256 * 1024 * 1024
_RANGES = {"rating": (100, limits.MOST_RATING), "transactions": (0, 10**9)}


def read_receipts(path: str) -> tuple[dict[int, dict[str, Any]], dict[int, str]]:
    """Return the receipts, and what is wrong with each line that holds none, by line number."""
    receipts, problems = {}, {}
    for number, line in enumerate(_lines(_text(path)), 1):
        # Files that were joined can have a byte order mark in the middle.
        if line := line.lstrip("\ufeff").strip():
            try:
                receipts[number] = _receipt(line)
            except ValueError as error:
                problems[number] = str(error)
    return receipts, problems


def _lines(text: str) -> list[str]:
    # agentchat's own export is one array, whose entries are then numbered as lines are.
    if text.lstrip().startswith("["):
        with contextlib.suppress(ValueError, RecursionError):
            return [json.dumps(each) for each in json.loads(text)]
    # Not `splitlines`, which would also cut a task at U+2028.
    return text.split("\n")


def _receipt(line: str) -> dict[str, Any]:
    try:
        receipt = json.loads(line, parse_constant=_no_constant)
        json.dumps(receipt, ensure_ascii=False, allow_nan=False).encode()
    except (ValueError, RecursionError):
        raise ValueError("it is not one line of JSON") from None
    if not isinstance(receipt, dict):
        raise ValueError("it is not a JSON object")
    if len(json.dumps(receipt)) > RECEIPT_BYTES:
        raise ValueError(f"it is over {RECEIPT_BYTES:,} bytes")
    level: list[Any] = [receipt]
    # The frame that carries it adds two levels.
    for _ in range(limits.FRAME_DEPTH - 2):
        inside = (each.values() if isinstance(each, dict) else each for each in level)
        level = [each for values in inside for each in values if isinstance(each, (dict, list))]
    if level:
        raise ValueError("it is nested too deeply")
    return receipt


def _no_constant(name: str) -> NoReturn:
    raise ValueError(name)


def read_ratings(path: str) -> dict[str, dict[str, int]]:
    """Return every rating, or raise for the first that is wrong, so that none is imported."""
    try:
        given = json.loads(_text(path), object_pairs_hook=lambda pairs: _once_each(path, pairs))
    except (ValueError, RecursionError) as error:
        raise _wrong(path, f"it is not JSON ({error})") from None
    if not isinstance(given, dict):
        raise _wrong(path, "it is not an object of ids and their ratings")
    ratings: dict[str, dict[str, int]] = {}
    for address, entry in given.items():
        if not (isinstance(entry, dict) and address.isascii() and 0 < len(address) <= 100):
            raise _wrong(path, f"{address!r:.40} is not an id with a `rating`")
        ratings[address] = {}
        for name, (least, most) in _RANGES.items():
            value = entry.get(name, 0)
            if not (type(value) in (int, float) and least <= value <= most and value % 1 == 0):
                whole = f"a whole number from {least} to {most:,}"
                whole += ", without quotes" if isinstance(value, str) else ""
                raise _wrong(path, f"the `{name}` of {address} is not {whole}")
            ratings[address][name] = int(value)
    return ratings


def _once_each(path: str, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON's own reader would keep the last of two entries with one name, and say nothing."""
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields and fields[name] != value:
            raise _wrong(path, f"{name!r:.40} is given twice, and the two differ")
        fields[name] = value
    return fields


def _wrong(path: str, problem: str) -> HubbubError:
    return HubbubError("FILE_ERROR", f"Cannot use {path}: {problem}. Nothing was imported.")


def _text(path: str) -> str:
    try:
        with open(path, "rb") as file:
            data = file.read(FILE_BYTES + 1)
        if len(data) <= FILE_BYTES:
            return decode_settings(data, "strict")
        problem = f"it is over {FILE_BYTES:,} bytes. Split it"
    except OSError as error:
        problem = f"{error.strerror}. `hubbub market export` writes such a file"
    except UnicodeDecodeError as error:
        problem = not_text(error)
    raise HubbubError("FILE_ERROR", f"Cannot read {path}: {problem}.")


def write(folder: str, receipts: list[dict[str, Any]], ratings: object, replace: bool) -> list[str]:
    lines = "".join(json.dumps(each, separators=(",", ":")) + "\n" for each in receipts)
    texts = {RECEIPTS: lines, RATINGS: json.dumps(ratings, indent=2) + "\n"}
    files = {os.path.join(folder, name): text for name, text in texts.items()}
    for path in files:
        if os.path.lexists(path) and not replace:
            raise HubbubError("FILE_ERROR", f"{path} exists. Name another folder, or add --force.")
    try:
        os.makedirs(folder, exist_ok=True)
        for path, text in files.items():
            write_atomically(path, text.encode())
    except OSError as error:
        raise HubbubError(
            "FILE_ERROR", f"Cannot write in {folder}: {error.strerror}. Name another folder."
        ) from error
    return list(files)
