"""Helpers for the tests of reading."""

import json


def texts(records):
    return [record.text for record in records]


def lines(*values):
    return "".join(json.dumps(value) + "\n" for value in values)
