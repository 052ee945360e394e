"""The data behind the tuning tasks."""

from ..columns import decimal, moments, one_of, serial, table, whole, with_gaps, with_repeats

ORDERS = table(1, 600, {
    "order_id": serial("A{}", 1001),
    "order_date": moments("2024-01-01", "2025-01-01"),
    "customer_id": one_of(*(f"C{number:03}" for number in range(1, 61))),
    "region": one_of("North", "South", "East", "West"),
    "product": one_of("Lamp", "Chair", "Desk", "Shelf", "Monitor", "Rug"),
    "quantity": whole(1, 12),
    "unit_price": decimal(5, 300),
})  # fmt: skip
CUSTOMERS = table(2, 80, {
    "customer_id": serial("C{:03}"),
    "company": serial("Company {}", 201),
    "segment": one_of("Retail", "Wholesale", "Public sector"),
})  # fmt: skip
STAFF = table(3, 240, {
    "Employee ID": serial("E{:04}"),
    "Department": one_of("Engineering", "Sales", "Support", "Finance", "Legal"),
    "Office": one_of("Leeds", "Bristol", "Glasgow"),
    "Hire Date": moments("2015-01-01", "2025-01-01"),
    "Annual Salary": whole(28_000, 120_000),
})  # fmt: skip
EXPENSES = table(4, 350, {
    "Claim": serial("X{}", 5001),
    "Date": moments("2024-01-01", "2024-07-01"),
    "Category": one_of("Travel", "Meals", "Hotels", "Software", "Training"),
    "Amount": decimal(8, 2400),
})  # fmt: skip
SHOPS = table(5, 420, {
    "Date": moments("2024-03-01", "2024-09-01"),
    "City": one_of("München", "Köln", "Zürich", "Düsseldorf", "Wien"),
    "Visitors": whole(40, 900),
    "Turnover": decimal(200, 9000),
})  # fmt: skip
WEATHER = table(6, 500, {
    "reading_id": serial("R{:04}"),
    "station": one_of("Harbour", "Airport", "Ridge", "Valley"),
    "temp_f": decimal(20, 95, 1),
    "humidity": with_gaps(decimal(25, 99, 1), 0.12),
    "wind_kmh": with_gaps(decimal(0, 70, 1), 0.07),
})  # fmt: skip
TICKETS = table(7, 450, {
    "ticket": serial("T-{}", 7001),
    "opened": moments("2024-01-01", "2024-10-01"),
    "priority": one_of("low", "normal", "high", "urgent"),
    "status": one_of("closed", "open", "waiting"),
    "agent": one_of("Noor", "Felix", "Amara", "Tomas", "Ingrid", "Kenji"),
    "hours_spent": decimal(0.2, 16, 1),
})  # fmt: skip
TRIPS = table(14, 900, {
    "trip_id": serial("B{:05}"),
    "start_station": one_of("Market", "University", "Museum", "Docks", "Stadium", "Park"),
    "rider_type": one_of("member", "casual"),
    "duration_min": decimal(2, 75, 1),
    "distance_km": decimal(0.3, 18, 3),
})  # fmt: skip
SIGNUPS = with_repeats(table(9, 260, {
    "email": serial("user{}@example.com", 100),
    "plan": one_of("free", "team", "business"),
    "country": one_of("UK", "Spain", "Kenya", "Japan", "Chile"),
}), seed=9, count=57)  # fmt: skip
INVOICES = with_repeats(table(10, 300, {
    "Invoice No": serial("INV-{}", 3001),
    "Supplier": one_of("Brightway", "Corvid", "Delta Paper", "Eastgate"),
    "Net": decimal(40, 950),
}), seed=10, count=34)  # fmt: skip
REQUESTS = table(11, 800, {
    "host": whole(2, 60),
    "time": moments("2024-05-06", "2024-05-08", "%d/%b/%Y:%H:%M:%S"),
    "path": one_of("/", "/search", "/cart", "/login", "/api/items"),
    "status": one_of(200, 200, 200, 200, 302, 404, 500),
    "size": whole(380, 520),
})  # fmt: skip
EVENTS = table(12, 700, {
    "time": moments("2024-08-12", "2024-08-15", "%Y-%m-%d %H:%M:%S"),
    "level": one_of("INFO", "DEBUG", "WARNING", "ERROR"),
    "message": one_of("request handled", "cache refreshed", "slow query", "connection reset"),
})  # fmt: skip
STOCK = table(13, 180, {
    "sku": serial("SKU-{:04}"),
    "category": one_of("tools", "garden", "paint", "lighting"),
    "price": decimal(2, 150),
    "in_stock": whole(0, 80),
})  # fmt: skip

REVENUE = ORDERS["quantity"] * ORDERS["unit_price"]
