"""Compares rflint with the running frameworks. Nothing here uses rflint's own formulas."""

import os

os.environ["KERAS_BACKEND"] = "torch"
