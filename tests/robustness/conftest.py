from tests.canary.conftest import canary

__all__ = ["canary"]
