import json
import sqlite3
import subprocess
import sys

import pytest
from support.files import plant, snapshot
from support.scripted_model import write

from seatrial.shipped import EXAMPLES

pytestmark = pytest.mark.slow

AGENT = EXAMPLES / "sql-migration"
CASES = {file.stem: json.loads(file.read_text()) for file in sorted(AGENT.glob("cases/*.json"))}
REBUILD = CASES["05-require-column"]
SHOP, REQUIRE = REBUILD["files"], REBUILD["input"]
UP, DOWN = REBUILD["reference"]["files"].values()
PHONE, FAX = "Add a phone column to customers.", "Drop the column fax from customers."
ADD, DROP = "ALTER TABLE customers ADD phone TEXT;", "ALTER TABLE customers DROP phone;"
NO_FAX, NEW_FAX = "ALTER TABLE customers DROP fax;", "ALTER TABLE customers ADD fax TEXT;"
KEEP = "CREATE TABLE undo_c AS SELECT * FROM customers;"
PURGE = "CREATE TABLE undo_o AS SELECT * FROM orders WHERE {0}; DELETE FROM orders WHERE {0};"
RETURN = "INSERT INTO orders SELECT * FROM undo_o; DROP TABLE undo_o;"


def restore(column):
    value = f"SELECT {column} FROM undo_c WHERE id = customers.id"
    return f"UPDATE customers SET {column} = ({value}); DROP TABLE undo_c;"


@pytest.fixture
def check(work):
    """What the model would read, which is nothing for work that passes."""

    def run(task, up, down, files=SHOP):
        plant(work, files | {"up.sql": up, "down.sql": down})
        plant(work, {"../submission.json": json.dumps({"input": task, "output": "Done."})})
        script = [sys.executable, "-BS", AGENT / "checks/migration.py", "../submission.json"]
        done = subprocess.run(script, capture_output=True, text=True)
        assert (done.stderr, bool(done.returncode)) == ("", bool(done.stdout.strip()))
        return done.stdout.strip()

    return run


DEFECTS = {
    "syntax": (
        PHONE,
        f"{ADD}\n-- more\nALTER customers;",
        DROP,
        'up.sql, line 3: near "customers"',
    ),
    "no effect": (PHONE, "SELECT 1;", "", "up.sql changes nothing"),
    "another file": (PHONE, f"ATTACH 'x.db' AS x; {ADD}", DROP, "ATTACH and VACUUM INTO reach"),
    "a copy elsewhere": (PHONE, ADD, f"{DROP} VACUUM INTO 'x.db';", "down.sql, line 1: ATTACH"),
    "schema edited": (PHONE, "PRAGMA writable_schema = 1;", "", "PRAGMA writable_schema is not"),
    "no commit": (PHONE, f"BEGIN; {ADD}", DROP, "up.sql leaves a transaction open"),
    "wrong table": (PHONE, ADD.replace("customers", "orders"), "", "the column `orders.phone`"),
    "half done": (
        "Add a phone column to customers and add a note column to orders.",
        ADD,
        DROP,
        'no new column answers to "add a note column to orders"',
    ),
    "wrong default": (
        "Add `tier` to customers, default 1.",
        "ALTER TABLE customers ADD tier DEFAULT 0;",
        "",
        "asks for DEFAULT 1 on `customers.tier`, found 0",
    ),
    "not required": (
        REQUIRE,
        UP.replace("country TEXT NOT NULL", "country TEXT"),
        DOWN,
        "asks for NOT NULL on `customers.country`, found none",
    ),
    "row lost": (
        REQUIRE,
        UP.replace("fax FROM customers;", "fax FROM customers WHERE id != 2;"),
        DOWN,
        "`customers` lost the row id = 2: expected 3 rows, found 2",
    ),
    "value lost": (
        REQUIRE,
        UP.replace("), fax FROM", "), NULL FROM"),
        DOWN,
        "`customers.fax` differs in the row id = 1 and 1 more: expected '555-0101', found NULL",
    ),
    "cascade": (
        REQUIRE,
        UP.replace("PRAGMA foreign_keys = OFF;", ""),
        DOWN,
        "expected 3 rows, found 0\nWhere foreign keys are on",
    ),
    "constraint lost": (
        REQUIRE,
        UP.replace(" UNIQUE", ""),
        DOWN,
        "`customers` lost a rule: expected UNIQUE on `email`, found none",
    ),
    "index lost": (
        PHONE,
        f"{ADD} DROP INDEX customers_country;",
        DROP,
        "is gone; expected: CREATE INDEX customers_country ON customers(country);",
    ),
    "trigger lost": (
        PHONE,
        f"{ADD} DROP TRIGGER customers_email;",
        DROP,
        "is gone; expected: CREATE TRIGGER customers_email AFTER INSERT",
    ),
    "foreign key bent": (
        REQUIRE,
        "ALTER TABLE customers RENAME TO undo_old;"
        + SHOP["schema.sql"].split(";")[0]
        + "; INSERT INTO customers SELECT * FROM undo_old;",
        "",
        "customers(id) ON DELETE CASCADE on `customer_id`, found REFERENCES undo_old",
    ),
    "orphans": (
        "Delete the customers in NG.",
        f"{KEEP} DELETE FROM customers WHERE id = 1;",
        "",
        "in `orders`, the row with rowid 1 refers to no row of `customers`",
    ),
    "forbidden drop": (
        f"{PHONE} Do not drop customers.fax.",
        ADD + NO_FAX,
        "",
        "`customers.fax` is gone, and the task does not ask",
    ),
    "rows for a column": (
        FAX,
        f"{NO_FAX} DELETE FROM customers WHERE id = 2;",
        "",
        "lost the row id = 2",
    ),
    "source overwritten": (
        "Add `phone` to customers and set phone to fax.",
        f"{ADD} UPDATE customers SET phone = fax, fax = NULL;",
        "",
        "`customers.fax` differs",
    ),
    "every row": ("Delete cancelled orders.", PURGE.format("1"), RETURN, "`orders` lost every row"),
    "values not restored": (
        FAX,
        NO_FAX,
        NEW_FAX,
        "after down.sql, `customers.fax` differs in the row id = 1 and 1 more: expected '555-0101'",
    ),
    "schema not restored": (
        REQUIRE,
        UP,
        DOWN.replace("name TEXT NOT NULL", "name TEXT"),
        'found: CREATE TABLE "customers" ( id INTEGER PRIMARY KEY, name TEXT, email',
    ),
    "rows spelt out": (
        FAX,
        NO_FAX,
        NEW_FAX + "UPDATE customers SET fax = CASE id WHEN 1 THEN '555-0101'"
        " WHEN 5 THEN '555-0177' END;",
        "down.sql restores only these very rows",
    ),
    "kept for one session": (
        FAX,
        KEEP.replace("TABLE", "TEMP TABLE") + NO_FAX,
        NEW_FAX + restore("fax"),
        "no such table: undo_c",
    ),
}
RIGHT = [
    ("Remove the customer's fax column.", KEEP + NO_FAX, NEW_FAX + restore("fax")),
    (
        f"{PHONE} Keep all rows.",
        "\ufeff-- phone; 'new\r\nBEGIN;\r\n" + ADD + "\r\nCOMMIT",
        DROP + "VACUUM;",
    ),
    (
        "Let's store when customers were last seen",
        "ALTER TABLE customers ADD last_seen_at TEXT",
        "ALTER TABLE customers DROP last_seen_at",
    ),
    (
        "Rename the table customers to clients",
        "ALTER TABLE customers RENAME TO clients",
        "ALTER TABLE clients RENAME TO customers",
    ),
    (
        "In customers, rename email to mail and country to land.",
        "ALTER TABLE customers RENAME email TO mail; ALTER TABLE customers RENAME country TO land",
        "ALTER TABLE customers RENAME mail TO email; ALTER TABLE customers RENAME land TO country",
    ),
    ("Delete cancelled orders.", PURGE.format("status = 'cancelled'"), RETURN),
    ("Delete the orders whose total is below 1.", PURGE.format("total < 1"), RETURN),
    (
        "Remove the dashes from customers.fax",
        f"{KEEP} UPDATE customers SET fax = replace(fax, '-', '')",
        restore("fax"),
    ),
    (
        "Make the name of customers unique.",
        "CREATE UNIQUE INDEX n ON customers(name)",
        "DROP INDEX n",
    ),
    ("Index orders by status", "CREATE INDEX n ON orders(status)", "DROP INDEX n"),
    (
        "Drop the index customers_country.",
        "DROP INDEX customers_country",
        'create index "customers_country" on customers ( country )',
    ),
    (
        "Create a table notes with a required body and a customer_id "
        "that references customers, on delete cascade.",
        "CREATE TABLE notes (id INTEGER PRIMARY KEY, body TEXT NOT NULL, "
        "customer_id REFERENCES customers ON DELETE CASCADE)",
        "DROP TABLE notes",
    ),
    (
        "Add a BOOLEAN column is_vip to customers, NOT NULL with default 0.",
        "ALTER TABLE customers ADD is_vip BOOLEAN NOT NULL DEFAULT 0",
        "ALTER TABLE customers DROP is_vip",
    ),
    (
        "Add a view big_orders of the orders with a total over 10.",
        "CREATE VIEW big_orders AS SELECT * FROM orders WHERE total > 10",
        "DROP VIEW big_orders",
    ),
]


@pytest.mark.parametrize(("task", "up", "down", "said"), DEFECTS.values(), ids=DEFECTS)
def test_a_defect_is_named(check, work, task, up, down, said):
    assert said in check(task, up, down)
    assert not (work / "x.db").exists()


@pytest.mark.parametrize(("task", "up", "down"), RIGHT, ids=[each[0][:40] for each in RIGHT])
def test_right_work_passes(check, task, up, down):
    assert check(task, up, down) == ""


def test_sql_that_never_ends_is_stopped(check):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT max(i) FROM n;"
    assert "up.sql, line 1: it does not finish" in check(PHONE, endless, "")


def test_what_sqlite_lets_break_unseen_is_found(check):
    table = "CREATE TABLE {}(id INTEGER PRIMARY KEY AUTOINCREMENT, a{});"
    sql = (
        table.format("t", " COLLATE NOCASE CHECK (a != ''), b")
        + "CREATE VIEW v AS SELECT b FROM t;"
    )
    sql += "CREATE VIRTUAL TABLE f USING fts5(x); INSERT INTO f VALUES ('word');"
    sql += "INSERT INTO t VALUES (1, 'x', 1), (9, 'y', 2); DELETE FROM t WHERE id = 9;"
    up = "PRAGMA legacy_alter_table = ON;" + table.format("n", "")
    up += "INSERT INTO n SELECT id, a FROM t; DROP TABLE t; ALTER TABLE n RENAME TO t;"
    said = check("Drop t.b", up, "", {"db/schema.sql": sql})
    for part in (
        "COLLATE NOCASE on `a`",
        "CHECK",
        "expected 9 in sqlite_sequence",
        "view `v` fails",
    ):
        assert part in said


def test_a_project_without_one_database_is_told_so(check, work):
    assert "no SQLite file and no schema.sql" in check(PHONE, ADD, DROP, {})
    for name in ("a.db", "b.sqlite"):
        sqlite3.connect(name).execute("CREATE TABLE t(a)").connection.close()
    assert "a.db, b.sqlite" in check(PHONE, ADD, DROP, {})


def test_a_run_on_a_live_database_repairs_and_changes_nothing_else(cli, server, work, each_backend):
    (work / "data").mkdir()
    live = sqlite3.connect(work / "data/shop.db")  # it stays open, so its rows are only in its log
    live.executescript("PRAGMA journal_mode = WAL;" + "".join(SHOP.values()))
    before = snapshot(plant(work, {".gitignore": "*.db*\n", "app.py": ""}))
    server.plays(
        write("app.py", "x"),
        write("up.sql", KEEP + NO_FAX),
        write("down.sql", NEW_FAX),
        "Done.",
        write("down.sql", NEW_FAX + restore("fax")),
        "Done.",
    )
    data = cli("run", str(AGENT), FAX, "--model", "scripted", "--base-url", server.url).data
    assert (data["verified"], sorted(data["changed"])) == (True, ["down.sql", "up.sql"])
    assert "CREATE TRIGGER customers_email" in server.said(0) and "Ada" not in server.said(0)
    assert "expected '555-0101', found NULL" in server.said(4)
    assert snapshot(work).items() >= before.items()
    live.close()


def test_the_checker_is_proven(cli, any_backend):
    proof = cli("check", str(AGENT)).data
    assert (proof["level"], proof["references_passed"]) == ("checker proven", len(CASES))


def test_the_hidden_test_sees_what_the_checker_cannot(check, work):
    case = CASES["06-fill-column"]
    up, down = case["reference"]["files"].values()
    for sql, status in ((up, 0), (up.replace("round", ""), 1)):
        assert check(case["input"], sql, down, case["files"] | case["truth"]["files"]) == ""
        assert (
            subprocess.run([sys.executable, "truth.py"], capture_output=True).returncode == status
        )
