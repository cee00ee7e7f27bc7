"""A script as analysts write it: one record in RECORD, and the verdict on the last line."""

import json
import math
import os

reading = json.loads(os.environ["RECORD"])
threshold = float(os.environ["THRESHOLD"])
print("Checking", reading.get("tagId"))
try:
    value = float(reading["value"])
except KeyError, TypeError, ValueError:
    value = math.nan
print("VALID" if math.isfinite(value) and value < threshold else "INVALID")
