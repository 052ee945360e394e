"""The data behind the held-out tasks. None of it appears in a tuning task."""

from ..columns import decimal, moments, one_of, serial, table, whole, with_gaps, with_repeats

DONATIONS = table(101, 380, {
    "Receipt": serial("D{}", 2001),
    "Received": moments("2023-01-01", "2024-01-01"),
    "Campaign": one_of("Winter appeal", "Marathon", "Schools", "Legacy"),
    "Gift": decimal(5, 1800),
})  # fmt: skip
FLIGHTS = table(102, 750, {
    "flight": serial("F{}", 100),
    "airline": one_of("Borealis", "Kestrel", "Meridian", "Zephyr", "Condor"),
    "destination": one_of("Lisbon", "Oslo", "Athens", "Dublin", "Prague", "Malta"),
    "passengers": whole(40, 220),
    "delay_min": whole(0, 140),
})  # fmt: skip
HOMES = table(103, 320, {
    "Listing": serial("L{:04}"),
    "District": one_of("Old Town", "Riverside", "Northfield", "Hillcrest"),
    "Bedrooms": whole(1, 5),
    "Area sqft": whole(380, 2900),
    "Asking Price": whole(120_000, 950_000),
})  # fmt: skip
METERS = table(104, 480, {
    "Day": moments("2024-01-01", "2024-12-31"),
    "Building": one_of("Bibliothèque", "Mairie", "École", "Théâtre"),
    "Usage kWh": decimal(30, 780),
})  # fmt: skip
LOANS = table(105, 640, {
    "loan_id": serial("N{:05}"),
    "borrowed_on": moments("2020-01-01", "2025-01-01"),
    "book_id": one_of(*(f"K{number:03}" for number in range(1, 91))),
    "branch": one_of("Central", "Eastside", "Mobile", "Campus", "Quay"),
    "days_kept": whole(1, 42),
})  # fmt: skip
BOOKS = table(106, 90, {
    "book_id": serial("K{:03}"),
    "genre": one_of("Crime", "History", "Science", "Poetry", "Travel"),
    "pages": whole(90, 820),
})  # fmt: skip
SURVEY = table(107, 410, {
    "respondent": serial("P{:04}"),
    "age": with_gaps(whole(18, 85), 0.08),
    "town": one_of("Ayr", "Bath", "Cork", "Derry"),
    "rating": with_gaps(whole(1, 10), 0.15),
})  # fmt: skip
SCANS = with_repeats(table(108, 330, {
    "parcel": serial("PK{}", 40001),
    "depot": one_of("Luton", "Crewe", "Perth"),
    "weight_kg": decimal(0.2, 28),
}), seed=108, count=46)  # fmt: skip
JOBS = table(109, 560, {
    "time": moments("2024-10-01", "2024-10-12", "%Y-%m-%dT%H:%M:%S"),
    "job": one_of("backup", "reindex", "export", "cleanup"),
    "result": one_of("ok", "ok", "ok", "failed"),
    "seconds": whole(2, 600),
})  # fmt: skip
MEMBERS = table(110, 210, {
    "id": serial("M{:04}"),
    "tier": one_of("basic", "plus", "family"),
    "active": one_of(True, False),
    "monthly_fee": decimal(15, 90),
})  # fmt: skip
