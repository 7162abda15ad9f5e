"""Write argument graphs and conversations: as data for programs, and as pages for people."""

from claimbert.analyst.pages.graphs import check_graph_format, write_graphs
from claimbert.analyst.pages.threads import check_thread_format, write_threads

__all__ = ["check_graph_format", "check_thread_format", "write_graphs", "write_threads"]
