"""Read knowledge files (YAGO, ReVerb, RDF, plain triples) as a stream of facts and aliases."""

from .detect import FORMATS
from .model import Alias, Fact, LoaderError, Options, Report
from .reader import read
from .releases import RELEASES, Release

__all__ = ["FORMATS", "RELEASES", "Alias", "Fact", "LoaderError", "Options", "Release", "Report", "read"]
