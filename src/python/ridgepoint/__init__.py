"""Records a PyTorch program, and turns a GPU profiler trace into a roofline report."""

from ridgepoint._analysis import Report, analyze
from ridgepoint._command import AnalysisError
from ridgepoint._recording import Recording, profile

__all__ = ["AnalysisError", "Recording", "Report", "analyze", "profile"]
