from .core.errors import M21ComposeError as M21ComposeError
from .core.errors import ReadError as ReadError
from .core.notes import Role as Role
from .core.piece import Piece as Piece
from .corpus.collection import Corpus as Corpus
from .corpus.loading import load_corpus as load_corpus
from .corpus.sources import chordify as chordify

__version__: str
from .workflows.comparison import Comparison as Comparison
from .workflows.comparison import compare as compare
from .workflows.report import Report as Report
from .workflows.report import trace as trace
from .composers.lstm.composer import LSTMComposer as LSTMComposer
from .composers.model_files import load_model as load_model
