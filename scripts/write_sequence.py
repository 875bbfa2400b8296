"""Write benchmarks/notes/sequence.pdf, a made-up sequence of operations for the labelled notes' site."""

from pathlib import Path

from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import PageBreak, Paragraph, SimpleDocTemplate, Table

# A title, a paragraph, a table, or None for a new page.
CONTENT = [
    "1 General",
    "This sequence covers air handler AHU-1, its terminal units, and the chilled and hot water plant. All "
    "setpoints "
    "shall be adjustable from the operator's workstation.",
    "1.1 Zone requirements",
    "Table 1: Space temperature limits",
    [
        ("Zone", "Minimum (°F)", "Maximum (°F)", "Days"),
        ("Lab", "68", "72", ""),
        ("Server Room", "64", "77", ""),
        ("Archive", "60", "66", ""),
        ("Library", "69", "75", "Mon-Sat"),
    ],
    "The Gym shall not be allowed to rise above 70 °F on Saturdays from 8:00 am to 2:00 pm, which is the "
    "slot that the "
    "sports club has hired.",
    None,
    "2 Air handler",
    "2.1 Supply air temperature",
    "The supply air temperature setpoint shall be reset from 55 °F to 65 °F by the demand of the zones.",
    "The unit serving the Lab shall maintain 58 °F.",
    "Table 2: Reset limits by terminal",
    [
        ("Zone", "Minimum (°F)", "Maximum (°F)"),
        ("Lab", "55", "85"),
        ("Library", "56", "86"),
        ("Reception", "57", "88"),
    ],
    "2.2 Terminal units",
    "The reheat valve of each terminal shall modulate to hold its space at setpoint. Discharge air to the "
    "Open Office "
    "shall be kept below 88 °F, so that warm air does not stay at the ceiling.",
    [("Zone", "SAT (°F)", "Airflow (cfm)"), ("Kitchen", "60", "800"), ("Room 1", "62", "350")],
    None,
    "3 Chilled water",
    "The chiller shall supply water at 44 °F, reset up to 54 °F when every valve is less than 80% open.",
    "The loop serving the Server Room shall stay between 58 °F and 62 °F.",
    "Table 3: Branch design temperatures",
    [("Branch", "Entering (°F)", "Leaving (°F)"), ("Server Room", "58", "68"), ("Archive", "55", "65")],
    None,
    "4 Safeties",
    "The freeze stat shall stop the fan if the air at the coil falls below 38 °F.",
    "An alarm shall be raised if the Server Room is above 85 °F for ten minutes.",
    "The economizer shall be disabled when the outdoor air is above 70 °F.",
]


def flowable(item):
    styles = getSampleStyleSheet()
    if isinstance(item, list):
        return Table(
            item, colWidths=110, style=[("GRID", (0, 0), (-1, -1), 0.5, "grey")], spaceBefore=8, spaceAfter=8
        )
    return Paragraph(item, styles["Heading2" if item[0].isdigit() else "BodyText"]) if item else PageBreak()


path = Path(__file__).parents[1] / "benchmarks/notes/sequence.pdf"
SimpleDocTemplate(str(path), title="Sequence of operations", invariant=1).build([*map(flowable, CONTENT)])
