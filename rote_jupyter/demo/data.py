"""Three invented cities. Everything is drawn from seeded generators, so each run sees the same figures."""

from __future__ import annotations

import datetime as dt
from functools import cache
from random import Random
from typing import Any

Record = dict[str, Any]

FIRST_DAY = dt.date(2025, 4, 1)
DAYS = 91
# name, stations, April's warmth, the chance of rain, the share of riders that heavy rain puts off
CITIES = {
    "larkhaven": ("Larkhaven", 48, 11.0, 0.38, 0.62),
    "port-ember": ("Port Ember", 36, 17.0, 0.22, 0.80),
    "frostmere": ("Frostmere", 24, 4.0, 0.48, 0.30),
}
# Rides on a weekend day, against a weekday.
WEEKEND = {"Centre": 0.8, "Harbour": 1.3, "University": 0.5, "Parkside": 1.6}
_STREETS = ("Alder", "Beacon", "Canal", "Foundry", "Granary", "Heron", "Lantern", "Mill", "Orchard", "Quarry")
_PLACES = ("Bridge", "Gate", "Market", "Square", "Steps", "Wharf")


@cache
def stations(city: str) -> list[Record]:
    draw = Random(city)
    names = draw.sample([f"{street} {place}" for street in _STREETS for place in _PLACES], CITIES[city][1])
    found = []
    for number, name in enumerate(names, 100 * (list(CITIES).index(city) + 1) + 1):
        docks = draw.randrange(12, 42, 2)
        found.append(
            {
                "id": number,
                "name": name,
                "city": city,
                "district": draw.choice(list(WEEKEND)),
                "docks": docks,
                "bikes": {"classic": draw.randrange(docks // 2), "electric": draw.randrange(docks // 3)},
                "rides_per_day": round(docks * draw.uniform(3, 11)),
                "status": "needs_repair" if number % 11 == 4 else "open",
            }
        )
    return found


def all_stations() -> list[Record]:
    return [station for city in CITIES for station in stations(city)]


def city(id: str) -> Record:
    busiest = max(stations(id), key=lambda station: station["rides_per_day"])
    return {
        "id": id,
        "name": CITIES[id][0],
        "stations": len(stations(id)),
        "busiest_station": {"id": busiest["id"], "name": busiest["name"]},
        "districts": sorted(WEEKEND),
    }


@cache
def weather(city: str) -> list[Record]:
    draw = Random(f"weather {city}")
    _, _, warmth, wetness, _ = CITIES[city]
    days = []
    for day in range(DAYS):
        rain = round(draw.uniform(0.5, 14), 1) if draw.random() < wetness else 0.0
        days.append(
            {
                "date": str(FIRST_DAY + dt.timedelta(day)),
                "sky": "rain" if rain > 5 else "showers" if rain else draw.choice(["sun", "sun", "cloud"]),
                "temperature_c": round(warmth + day / 10 + draw.uniform(-3, 3), 1),
                "rain_mm": rain,
            }
        )
    return days


def demand(station: Record, rain_mm: float, weekend: bool) -> float:
    put_off = CITIES[station["city"]][4] * min(rain_mm / 10, 1)
    return float(station["rides_per_day"] * (WEEKEND[station["district"]] if weekend else 1) * (1 - put_off))


def rides(station: Record) -> list[Record]:
    draw = Random(station["id"])
    days = []
    for number, day in enumerate(weather(station["city"])):
        weekend = dt.date.fromisoformat(day["date"]).weekday() >= 5
        season = 0.9 + number / 250
        count = round(demand(station, day["rain_mm"], weekend) * season * draw.uniform(0.92, 1.08))
        days.append({"date": day["date"], "rides": count, "mean_minutes": round(draw.uniform(9, 21), 1)})
    return days
