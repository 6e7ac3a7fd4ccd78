from .checkpoint import compress_checkpoint as compress_checkpoint
from .layer import CompressedLayer as CompressedLayer
from .layer import compress as compress
from .report import CheckpointReport as CheckpointReport
from .report import Report as Report
