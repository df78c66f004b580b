"""A result's measurements as a table for people."""

import csv
import unicodedata
from pathlib import Path

from cardioseg.results import Measurement, Result


def write_table(result: Result, path: Path) -> None:
    def text(measurement: Measurement) -> str:
        return "" if measurement.value is None else f"{measurement.value:.2f}"

    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["measurement", "value", "unit", "reason", "edited", "automatic", "note"])
        for key, measurement in result.measurements.items():
            edit = (
                ["yes", text(result.automatic.measurements[key])]
                if result.automatic and result.is_edited(key)
                else ["no", ""]
            )
            # A spreadsheet would garble the superscript of a unit.
            reason, note = (unicodedata.normalize("NFKC", own or "") for own in (measurement.reason, measurement.note))
            writer.writerow([key, text(measurement), measurement.unit, reason, *edit, note])
