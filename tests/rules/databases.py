"""Runs a query on a DataFrame in each of the real engines."""

import os
import sqlite3
from contextlib import closing

import duckdb
import pandas as pd
import psycopg
import pytest
from psycopg import sql

DIALECTS = ["sqlite", "duckdb", "postgresql"]
every_dialect = pytest.mark.parametrize("dialect", DIALECTS)
_TYPES = {"f": "DOUBLE PRECISION", "i": "BIGINT", "b": "BOOLEAN"}


def in_database(dialect, query, rows, table="data"):
    if dialect == "sqlite":
        with closing(sqlite3.connect(":memory:")) as database:
            rows.to_sql(table, database, index=False)
            return pd.read_sql(query, database)
    if dialect == "duckdb":
        with duckdb.connect(config={"threads": 1}) as database:
            database.from_df(rows).create_view("given")
            name = table.replace('"', '""')
            database.execute(f'CREATE TABLE "{name}" AS FROM given')
            return database.execute(query).df()
    return _in_postgresql(query, rows, table)


def _in_postgresql(query, rows, table):
    if not (server := os.environ.get("RULEKIT_TEST_POSTGRES")):
        pytest.skip("RULEKIT_TEST_POSTGRES names no server")
    types = (sql.SQL(_TYPES.get(dtype.kind, "TEXT")) for dtype in rows.dtypes)
    columns = (
        sql.Identifier(name) + sql.SQL(" ") + kind for name, kind in zip(rows, types, strict=True)
    )
    name = sql.Identifier(table)
    with psycopg.connect(server) as database, database.cursor() as cursor:
        cursor.execute(
            sql.SQL("CREATE TEMP TABLE {} ({})").format(name, sql.SQL(",").join(columns))
        )
        with cursor.copy(sql.SQL("COPY {} FROM STDIN").format(name)) as copy:
            for row in rows.astype(object).where(rows.notna(), None).itertuples(index=False):
                copy.write_row(row)
        cursor.execute(query)
        return pd.DataFrame(cursor.fetchall(), columns=[c.name for c in cursor.description])
