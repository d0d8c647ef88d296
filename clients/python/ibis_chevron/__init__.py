"""The Ibis backend "chevron". Ibis finds it through the package's entry point, as ibis.chevron."""

from .backend import Backend

__all__ = ["Backend"]
