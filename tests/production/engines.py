"""Real databases. Each loads a polars frame as a table, with the row's number first, and runs a query on it."""

import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb
import polars as pl
import psycopg

from morula._sql.text import identifier
from tests.conftest import need

ROW = "row number"


def _create(frame, table):
    kinds = {pl.Boolean: "BOOLEAN", pl.Date: "DATE"}
    columns = []
    for name, dtype in frame.schema.items():
        kind = "BIGINT" if dtype.is_integer() else "DOUBLE PRECISION" if dtype.is_float() else kinds.get(dtype, "TEXT")
        columns.append(f"{identifier(name)} {kind}")
    return f"CREATE TABLE {identifier(table)} ({', '.join(columns)})"


def _as_frame(cursor):
    names = [column[0] for column in cursor.description]
    return pl.DataFrame(cursor.fetchall(), schema=names, orient="row", infer_schema_length=None).sort(ROW).drop(ROW)


def run_sqlite(frame, table, query):
    frame = frame.with_row_index(ROW)
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(_create(frame, table))
        rows = frame.cast({pl.Date: pl.String}).rows()
        connection.executemany(f"INSERT INTO {identifier(table)} VALUES ({', '.join('?' * frame.width)})", rows)
        return _as_frame(connection.execute(query))


def run_duckdb(frame, table, query):
    with duckdb.connect() as connection:
        connection.register("given", frame.with_row_index(ROW).to_arrow())
        connection.execute(f"CREATE TABLE {identifier(table)} AS SELECT * FROM given")
        return _as_frame(connection.execute(query))


def run_postgres(port, frame, table, query):
    frame = frame.with_row_index(ROW)
    with psycopg.connect(host="127.0.0.1", port=port, user="tester", dbname="postgres") as connection:
        connection.execute(_create(frame, table))
        with connection.cursor().copy(f"COPY {identifier(table)} FROM STDIN") as copy:
            for row in frame.rows():
                copy.write_row(row)
        scored = _as_frame(connection.execute(query))
        connection.rollback()
    return scored


@contextmanager
def postgres_server():
    """Gives the port of a new server on loopback."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    need(initdb, "needs PostgreSQL's initdb on PATH")
    programs = Path(initdb).parent
    as_user = {"user": "nobody", "cwd": "/"} if os.geteuid() == 0 else {}  # the server will not run as root
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]

    def run(program, *words):
        subprocess.run([programs / program, "-D", data, *words], check=True, stdout=subprocess.DEVNULL, **as_user)

    with tempfile.TemporaryDirectory() as data:
        if as_user:
            shutil.chown(data, "nobody")
        run("initdb", "--username=tester", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
        options = f"-p {port} -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c fsync=off"
        run("pg_ctl", "--wait", "--log", f"{data}/log", "--options", options, "start")
        try:
            yield port
        finally:
            run("pg_ctl", "--mode=immediate", "stop")


def as_stored(path):
    """A tidy CSV file as a warehouse would hold it: numbers as numbers, and an empty cell as NULL."""
    return pl.read_csv(path, infer_schema_length=None, null_values=["", "NA"])


def n_wrong(model, frame, labels):
    """How many rows get another label than `predict` gives, and how many of those are no tie."""
    memberships = model.predict_proba(frame)
    differ = [row for row, (own, other) in enumerate(zip(model.predict(frame), labels, strict=True)) if own != other]
    return len(differ), sum(memberships[row].max() - memberships[row, labels[row]] > 1e-9 for row in differ)
