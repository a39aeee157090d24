"""Read knowledge files (YAGO, ReVerb, RDF, plain triples) as a stream of facts and aliases."""

from .datasets import RELEASES, Release
from .detect import FORMATS
from .model import Alias, Fact, LoaderError, Options, Report
from .reader import read

__all__ = ["FORMATS", "RELEASES", "Alias", "Fact", "LoaderError", "Options", "Release", "Report", "read"]
