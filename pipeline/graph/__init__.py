"""Documents and their sentence graphs: plain data and NumPy."""

from .document import OBJECT as OBJECT
from .document import OTHER as OTHER
from .document import ROLE_NAMES as ROLE_NAMES
from .document import SUBJECT as SUBJECT
from .document import Break as Break
from .document import Document as Document
from .document import KnownPhrase as KnownPhrase
from .document import Link as Link
from .document import Markable as Markable
from .document import Mention as Mention
from .document import Phrase as Phrase
from .document import Sentence as Sentence
from .sentence_graph import WINDOW as WINDOW
from .sentence_graph import DocumentGraph as DocumentGraph
from .sentence_graph import Edges as Edges
from .sentence_graph import Floats as Floats
from .sentence_graph import GraphWithMeta as GraphWithMeta
from .sentence_graph import Ints as Ints
