"""Reads and alters a server's database without any of nudge's code."""

import sqlite3
from contextlib import closing


def sql(database, query, *values):
    with closing(sqlite3.connect(database)) as connection, connection:
        return connection.execute(query, values).fetchall()
