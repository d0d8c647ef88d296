"""The Spark data source "chevron".

Spark finds it without being told, as the DefaultSource of an installed package whose name starts with pyspark_.
"""

from .source import ChevronDataSource

DefaultSource = ChevronDataSource

__all__ = ["ChevronDataSource", "DefaultSource"]
