"""The rule of check_reading.py as a function, which is faster."""

from __future__ import annotations

import math
import os
from typing import Any

THRESHOLD = float(os.environ["THRESHOLD"])


def validate(record: dict[str, Any]) -> bool:
    try:
        return -math.inf < float(record["value"]) < THRESHOLD
    except KeyError, TypeError, ValueError:
        return False
