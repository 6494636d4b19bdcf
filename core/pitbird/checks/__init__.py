"""Checks: small values whose fields are their settings. The same ones score golden cases and live traffic."""
