"""Runs the program in this folder, which drives the server's own choice of version."""

import os
import sys

os.execvp("bench-choice", ["bench-choice", *sys.argv[1:]])
