import random

import pytest

from seatrial.checks.grounding import Source


@pytest.mark.parametrize(
    ("field", "text", "right", "wrong"),
    [
        ("days", "3 weeks off, please", [21, 21.0], [3, 15, 20, 22]),
        ("result.leave_days", "Three Weeks", [21], [3]),
        ("days", "3 weeks, or else 3 days", [3, 21], [7]),
        ("days", "a 2-week trip", [14], [2]),
        ("days", "a fortnight", [14], [1]),
        ("days", "2-3 weeks", [14, 21], [2, 3]),
        ("days", "two or three whole weeks", [14, 21], [2, 3]),
        ("days", "10 weeks", [70], [10, 69, 71]),
        ("days", "2 weeks and 3 days", [17, 14, 3], [2]),
        ("days", "1 day or 1 week", [1, 7], [8]),
        ("days", "7 days", [7], [1]),
        ("days", "half a day", [0.5], [1]),
        ("days", "a day off", [1], [2]),
        ("hours", "two and a half hours", [2.5], [3]),
        ("days", "99.5 days", [99.5], [99, 100]),
        ("days", "three months", [90], [3]),
        ("months", "2 years", [24], [2]),
        ("months", "5 years", [60], [5, 61]),
        ("term_months", "a 30-year mortgage", [360], [30, 365]),
        ("months", "4 years and 6 months", [54], [55]),
        ("days", "12 months", [360, 365], [12, 372]),
        ("age_years", "an 18 month old", [1.5], [18, 1, 2]),
        ("durationMinutes", "1h30min", [90, 30], [1]),
        ("minutes", "half an hour", [30], [60]),
        ("minutes", "an hour and a half", [90], [60]),
        ("minutes", "two and a half hours", [150], [120]),
        ("hours", "100 minutes", [1.67, 1.667], [100, 2, 1.6]),
        ("weight_kg", "1,500 g of flour", [1.5], [1500]),
        ("weight_kg", "1 500 g", [1.5], [1500]),
        ("weight_kg", "154 lbs", [70, 69.9], [154]),
        ("items.height_cm", "5ft 11 inches", [180], [5, 11]),
        ("distance_km", "5 miles in 50 minutes", [8, 50], [5]),
        ("volume_ml", "1.5L", [1500], [1.5]),
        ("days", "3 weekly reports, 4 houses", [3, 4], [21]),
        ("days", "from 2026-03-04, 2 weeks", [14], [2]),
        ("minutes", "1/2 hour", [30], [1, 2, 120]),
        ("minutes", "1 1/2 hours", [90], [1, 2, 30, 120]),
        ("minutes", "1\u00bd hours or \u00be hour", [90, 45], [60, 30]),
        ("minutes", "a quarter of an hour", [15], [60]),
        ("minutes", "three quarters of an hour", [45], [3, 15, 60]),
        ("minutes", "a half-hour call", [30], [60]),
        ("minutes", "2 and a half hours", [150], [2]),
        ("minutes", "at 14:30 hrs", [], [1800]),
        ("offset_minutes", "shifted by -2 hours", [-120], [120, -2]),
        ("days", "between 2 and 3 weeks", [14, 21], [2, 3]),
        ("days", "three (3) weeks", [21], [3, -21]),
        ("days", "3+ weeks", [21], [3]),
        ("days", "3  consecutive weeks", [21], [3]),
        ("width_mm", "30 x 20 x 10 cm", [300, 200, 100], [30, 20, 10]),
        ("minutes", "2 x 3 hours", [180], [120]),
        ("days", "Days: 5 Hours: 40", [5], [0.21]),
        ("days", "Leave: 3 weeks: from Monday", [21], [3]),
        ("revenue_mm", "Revenue was $45M", [45], [45_000]),
        ("area_sq_ft", "a flat of 80 m2", [80], [262]),
        ("area_m2", "80 m2, 5 km from town", [80], [5000]),
        ("height_cm", "5 ft 11 in tall", [180], [5, 11]),
        ("height_cm", "11 in all", [11], [28]),
        ("minutes", "it took 1h30.", [90], [1]),
        ("minutes", "1h05", [65], [1]),
        ("days", "3 days a week", [3], [7]),
        ("days", "1 day a week", [1], [7]),
        ("days", "twice a week, at $50 a day", [], [7, 1]),
        ("days", "from March 3 a week off", [7], [1]),
        ("weight_kg", "$5/500g", [0.5], [500]),
        ("weight_kg", "2.50/500 g", [0.5], [500]),
        ("months", "$99/2 years", [24], [2]),
        ("length_mm", "3/16 inch", [], [406]),
        ("days", "Option 1:3 weeks", [21], [3]),
        ("days", "Annual leave: 3 weeks: 4 May to 25 May", [21], [3]),
        ("days", "leave_days=5 hours=40", [5], [0.21]),
        ("days", "Days  5  Hours  40", [5], [0.21]),
        ("days", "Days off: 5  Week of 3 May", [5], [35]),
        ("weight_g", "Buy:\n-1.5 kg flour", [1500], [1.5, -1.5]),
        ("weight_kg", "Buy:\n  -500g flour", [0.5], [500, -500]),
        ("days", "Plan:\n-2-3 weeks off", [14, 21], [2, 3]),
        ("change_g", "-1.5 kg", [-1500], [1500]),
        ("minutes", "1 hour 15-20 minutes", [75, 80], [1]),
        ("width_cm", "2 m, 30 x 20 cm", [200, 30], [230, 220]),
        ("days", "2026-03-04 - 2 weeks", [14], [21]),
        ("days", "forty-eight hours", [2], [48, 1.67]),
        ("days", "two-three weeks", [14, 21], [35]),
        ("seconds", "twenty-thirty minutes", [1200, 1800], [3000]),
        ("minutes", "1-1/2 hours", [90], [60, 30]),
        ("minutes", "1 and 1/2 hours", [90], [30]),
        ("minutes", "two and a quarter hours", [], [15]),
        ("minutes", "one and one half hours", [], [30]),
        ("minutes", "2 and three quarters hours", [], [45]),
        ("hours", "May 3 and half a day on May 4", [12], [24]),
        ("minutes", "lunch and a half hour off", [30], [60]),
        ("minutes", "1h10.5min", [70.5], [1]),
        ("seconds", "1h30 sec", [3630], [5400]),
        ("minutes", "It took 1h30m.", [90], [1]),
        ("hours", "2h 15m of overtime", [2.25], [15]),
        ("seconds", "real 2m3.5s", [123.5], [2]),
        ("seconds", "1h2m3s", [3723], [1, 2]),
        ("length_cm", "after 2h, 30m of cable", [3000], [30]),
        ("days", "I'm a week late", [7], [1]),
        ("minutes", "Give me each day an hour of practice", [60], [1]),
        ("days", "This year a week off would do", [7], [1]),
        ("days", "500g a day, or a few hours a week", [], [1, 7]),
        ("days", "one working day a week", [1], [7]),
        ("days", "half a day a week", [0.5], [7]),
        ("days", "2-3 or 4 weeks", [14, 21, 28], [2, 3, 4]),
        ("days", "1 or 2 or 3 weeks", [7, 14, 21], [1, 2, 3]),
        ("width_mm", "30-40 x 20 cm", [300, 400, 200], [30, 40]),
        ("width_mm", "30 x 20-25 cm", [300, 200, 250], [30, 20]),
        ("days", "until 2026-03-04 or 2 weeks", [14], [21, 28]),
        ("days", "days off: 5 hours: 40", [5], [0.21]),
        ("days", "workdays: 5 hours: 37.5, rate: 20", [5], [0.21]),
        ("days", "duration=5 hours=40 rate=20", [5], [0.21]),
        ("days", "Leave: 3 weeks: 4.5.2026 to 25.5.2026", [21], [3]),
        ("leaveDays2", "3 weeks", [21], [3]),
        ("day", "in 3 weeks", [3], [21]),
        ("amount", "3 weeks", [3], [21]),
        ("days_per_year", "5 weeks", [5], [35]),
    ],
)
def test_a_number_is_grounded_in_the_unit_of_its_field(field, text, right, wrong):
    source = Source(text)
    assert [v for v in right + wrong if not source.fault(v, "number", field)] == right


@pytest.mark.parametrize(
    ("field", "text", "value", "due"),
    [("months", "30 years", 30, "360 months"), ("days", "3 months", 3, "90 days")],
)
def test_the_conversion_that_is_asked_for_is_the_usual_one(field, text, value, due):
    assert Source(text).fault(value, "number", field).endswith(f"`{text}`, and that is {due}")


def test_a_number_in_the_fields_own_unit_passes_whatever_surrounds_it():
    chance = random.Random(1)
    pieces = ["3 weeks", "a month", "twelve", "2-4 hours", "half an hour", "1,5 h", "and", "or"]
    for _ in range(300):
        days, around = chance.randint(1, 40), chance.choices(pieces, k=4)
        text = f"{' '.join(around[:2])}; {days} days {' '.join(around[2:])}"
        assert Source(text).fault(days, "number", "days") is None, text


@pytest.mark.parametrize("value", [0, -3, 1e308, 10**400, float("inf"), 5e-324])
def test_an_extreme_value_is_refused(value):
    assert Source("3 weeks, " + "9" * 60 + " years").fault(value, "number", "days")


def test_the_model_is_told_the_conversion(cli, server, work):
    (work / "leave").mkdir()
    (work / "leave/instructions.md").write_text("Say how long the leave is.")
    (work / "leave/agent.toml").write_text(
        'format = 1\nname = "leave"\npurpose = "Read a request for leave"\n'
        'output = { type = "object", required = ["days"], properties.days.type = "integer" }\n'
        'checks = [{ kind = "grounded", field = "days", match = "number" }]\n'
    )
    server.plays({"days": 3}, {"days": 21})
    assert cli("run", "leave", "I am off for 3 weeks", *server.options).data["output"] == {
        "days": 21
    }
    assert "the input says `3 weeks`, and that is 21 days" in server.said()
